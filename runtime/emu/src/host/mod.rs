//! The host's side of `printf` and `assert`, as ROCclr serves them. The emulator and the interpreter share it.
//!
//! A kernel finds two buffers among its hidden arguments. Through one it calls the host and waits for the answer. In
//! the other it leaves records, which the host prints when the launch has ended.

mod buffered;
mod format;
mod hostcall;

use thiserror::Error;

pub use self::hostcall::Doorbell;
use self::hostcall::Hostcalls;
use crate::{Memory, MemoryError};

/// The most text for standard error that is kept back until the launch ends.
const HELD_BYTES: usize = 1 << 20;

/// Where a kernel prints to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Out,
    /// Standard error.
    Err,
}

/// Why the host cannot serve a kernel.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum HostError {
    /// The kernel has not kept to the protocol.
    #[error("the kernel's printing is malformed: {0}")]
    Protocol(&'static str),
    /// The kernel asks for something else than printing.
    #[error("the kernel calls the host for service {0}, and only printing (2) is served here")]
    Service(u32),
    /// There is no room for the buffers, or the kernel names a place outside them.
    #[error("the kernel's printing has failed: {0}")]
    Memory(#[from] MemoryError),
}

type Served<T = ()> = Result<T, HostError>;

/// The host of one launch.
pub struct Host<'a> {
    hostcalls: Option<Hostcalls>,
    printf_buffer: Option<u64>,
    formats: &'a [String],
    console: Console<'a>,
    /// The memory's addresses before the buffers were made.
    mark: (u64, u64),
}

impl<'a> Host<'a> {
    /// A host for a kernel with these entries of `amdhsa.printf`. It serves calls if it is told how it learns of them.
    pub fn new(
        memory: &mut Memory,
        calls: Option<Doorbell>,
        formats: &'a [String],
        print: &'a dyn Fn(Stream, &[u8]),
    ) -> Served<Self> {
        let console = Console { print, held: Vec::new(), held_bytes: 0, complaint: None };
        let mark = memory.mark();
        let printf_buffer = (!formats.is_empty()).then(|| buffered::allocate(memory)).transpose()?;
        let hostcalls = calls.map(|doorbell| Hostcalls::allocate(memory, doorbell)).transpose();
        if let (Err(_), Some(buffer)) = (&hostcalls, printf_buffer) {
            memory.free(buffer)?;
        }
        Ok(Self { hostcalls: hostcalls?, printf_buffer, formats, console, mark })
    }

    /// The hidden argument for calls, or 0.
    pub fn hostcall_buffer(&self) -> u64 {
        self.hostcalls.as_ref().map_or(0, Hostcalls::address)
    }

    /// The hidden argument for records, or 0.
    pub fn printf_buffer(&self) -> u64 {
        self.printf_buffer.unwrap_or(0)
    }

    /// Whether a write to `address` rings the doorbell.
    pub fn is_doorbell(&self, address: u64) -> bool {
        self.hostcalls.as_ref().is_some_and(|hostcalls| hostcalls.doorbell() == address)
    }

    /// Answers the calls that are ready.
    pub fn serve(&mut self, memory: &mut Memory) -> Served {
        self.hostcalls.as_mut().map_or(Ok(()), |hostcalls| hostcalls.serve(memory, &mut self.console))
    }

    /// Prints what is left, and frees the buffers. If the kernel has `trapped`, what it last said on standard error is
    /// the message of an assertion: that is returned, and not printed.
    pub fn finish(mut self, memory: &mut Memory, trapped: bool) -> Served<Option<String>> {
        let printed = self.printf_buffer.map(|at| buffered::print(memory, at, self.formats, &mut self.console));
        let complaint = self.console.complaint.take().filter(|_| trapped);
        self.console.held.retain(|text| Some(text) != complaint.as_ref());
        self.console.release();
        for buffer in [self.hostcall_buffer(), self.printf_buffer()].into_iter().filter(|&buffer| buffer != 0) {
            memory.free(buffer)?;
        }
        memory.rewind(self.mark);
        // A launch that is cut short may leave a record unwritten, which must not hide the assertion.
        printed.filter(|_| !trapped).transpose()?;
        Ok(complaint.map(|text| String::from_utf8_lossy(&text).trim_end().into()))
    }
}

/// Passes text on. That for standard error waits, since every lane of a failed assertion repeats its message.
struct Console<'a> {
    print: &'a dyn Fn(Stream, &[u8]),
    held: Vec<Vec<u8>>,
    held_bytes: usize,
    /// The last text for standard error; of several lanes that spoke together, the first one's.
    complaint: Option<Vec<u8>>,
}

impl Console<'_> {
    fn write(&mut self, stream: Stream, text: Vec<u8>, is_first_lane: bool) {
        if text.is_empty() {
            return;
        }
        if stream == Stream::Out {
            return (self.print)(stream, &text);
        }
        if is_first_lane {
            self.complaint = Some(text.clone());
        }
        self.held_bytes += text.len();
        self.held.push(text);
        if self.held_bytes > HELD_BYTES {
            self.release();
        }
    }

    fn release(&mut self) {
        self.held.drain(..).for_each(|text| (self.print)(Stream::Err, &text));
        self.held_bytes = 0;
    }
}

impl Stream {
    /// The stream that the lowest bit of a control word names.
    fn of(control: u64) -> Stream {
        if control & 1 == 0 { Stream::Out } else { Stream::Err }
    }
}

/// The number in up to eight bytes.
fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}
