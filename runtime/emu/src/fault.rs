//! What stops a launch, and where.

use std::fmt;

const SHOWN_CALLERS: usize = 4;

/// The kinds of mistake that the emulator stops at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// The launch does not fit the kernel, or the kernel does not fit the target.
    Launch,
    /// Bytes that are no instruction, or an instruction that the emulator does not have.
    Unsupported,
    /// A register beyond the descriptor's count, or a misaligned tuple.
    Register,
    /// A missing wait for a memory instruction.
    Wait,
    /// Missing wait states, or another pipeline hazard.
    Hazard,
    /// An access outside a buffer, the LDS allocation or the private segment, or an address that is illegally formed.
    Access,
    /// An access just beyond the private segment, by a function or a frame of unknown size.
    StackOverflow,
    /// A scalar load of what the launch has written, which the scalar cache may not have seen.
    StaleScalarLoad,
    /// A barrier that cannot complete.
    Barrier,
    /// The kernel trapped.
    Trap,
    /// The launch ran into its step limit.
    StepLimit,
}

/// The instruction and the wave that a fault arose in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// The instruction's address in the code object, as a disassembler shows it.
    pub address: u64,
    /// The instruction as text, if it could be decoded.
    pub instruction: Option<String>,
    /// The addresses of the calls that led there, innermost first.
    pub callers: Vec<u64>,
    /// The workgroup's id.
    pub workgroup: [u32; 3],
    /// The wave's place in its workgroup.
    pub wave: u32,
}

/// Why a launch did not finish.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The kind of mistake.
    pub kind: FaultKind,
    /// What went wrong.
    pub message: String,
    /// Where, if the kernel had started.
    pub site: Option<Box<Site>>,
    /// The lane, if one alone is at fault.
    pub lane: Option<u32>,
}

pub(crate) type Outcome<T = ()> = Result<T, Fault>;

impl Fault {
    #[cold]
    pub(crate) fn new(kind: FaultKind, message: fmt::Arguments) -> Self {
        Self { kind, message: message.to_string(), site: None, lane: None }
    }

    pub(crate) fn in_lane(self, lane: usize) -> Self {
        Self { lane: Some(lane as u32), ..self }
    }
}

/// An `Err` with a fault of the named kind and a formatted message.
macro_rules! fault {
    ($kind:ident, $($message:tt)*) => {
        Err($crate::fault::Fault::new($crate::fault::FaultKind::$kind, format_args!($($message)*)))
    };
}
pub(crate) use fault;

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        let Some(site) = &self.site else { return Ok(()) };
        write!(f, "\n  at {:#x}", site.address)?;
        if let Some(instruction) = &site.instruction {
            write!(f, ": {instruction}")?;
        }
        for (index, caller) in site.callers.iter().take(SHOWN_CALLERS).enumerate() {
            write!(f, "{} {caller:#x}", if index == 0 { "\n  called from" } else { "," })?;
        }
        if site.callers.len() > SHOWN_CALLERS {
            write!(f, " and {} more", site.callers.len() - SHOWN_CALLERS)?;
        }
        let [x, y, z] = site.workgroup;
        write!(f, "\n  in workgroup ({x}, {y}, {z}), wave {}", site.wave)?;
        self.lane.map_or(Ok(()), |lane| write!(f, ", lane {lane}"))
    }
}

impl std::error::Error for Fault {}
