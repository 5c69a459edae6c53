//! One interface to the interpreter, the emulator and a GPU.

use std::fmt;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use amdc_api::{CodeObject, Error, Result, Target};

use crate::backend::emulator::Emulator;
use crate::backend::hip::Hip;
use crate::backend::interpreter::Interpreter;
use crate::backend::simulated::Simulated;
use crate::backend::{Backend, Code};
use crate::{GpuOptions, Library, Stream};

/// Something that runs kernels: it has memory, loads code and takes launches in order.
///
/// A clone is the same device. Any thread may use it; calls take turns.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

type Output = Box<dyn FnMut(Stream, &[u8]) + Send>;

struct Shared {
    name: String,
    target: Target,
    runs_ir: bool,
    step_limit: AtomicU64,
    interruptions: AtomicU64,
    output: Mutex<Output>,
    libraries_loaded: AtomicU64,
    backend: Mutex<Box<dyn Backend>>,
}

impl Device {
    /// The step limit of a new device.
    pub const DEFAULT_STEP_LIMIT: u64 = 200_000_000;

    /// The IR's interpreter, which defines what a program means. It takes its wave size and features from `target`.
    pub fn interpreter(target: Target) -> Device {
        Device::new(Box::new(Simulated::new(Interpreter::new(target))), "interpreter".into(), target, true)
    }

    /// A strict emulator of `target`, which runs a code object's real bytes and reports what hardware would get wrong.
    pub fn emulator(target: Target) -> Device {
        Device::new(Box::new(Simulated::new(Emulator::default())), "emulator".into(), target, false)
    }

    /// A GPU, through HIP's runtime library, which is loaded now.
    ///
    /// Nothing there checks a kernel's accesses, and a stray one can reach any memory that the GPU has mapped, the
    /// host's included. Try a new kernel on the emulator first.
    pub fn gpu(options: &GpuOptions) -> Result<Device> {
        let (hip, name, target) = Hip::open(options)?;
        Ok(Device::new(Box::new(hip), name, target, false))
    }

    fn new(backend: Box<dyn Backend>, name: String, target: Target, runs_ir: bool) -> Device {
        let (step_limit, libraries_loaded) = (Device::DEFAULT_STEP_LIMIT.into(), 0.into());
        let (interruptions, backend) = (0.into(), Mutex::new(backend));
        let output = Mutex::<Output>::new(Box::new(print_on_the_host));
        Device(Arc::new(Shared { name, target, runs_ir, step_limit, interruptions, output, libraries_loaded, backend }))
    }

    /// `interpreter`, `emulator`, or the card's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What to compile for.
    pub fn target(&self) -> Target {
        self.0.target
    }

    /// Makes the interpreter and the emulator stop a launch, with an error, after this many wave instructions.
    pub fn set_step_limit(&self, steps: u64) {
        self.0.step_limit.store(steps, Ordering::Relaxed);
    }

    /// Ends, with an error, every launch on the interpreter or the emulator that other threads are in now. It does not
    /// wait for them, and later launches run as usual. Memory stays as they left it. A GPU cannot be interrupted.
    pub fn interrupt(&self) {
        self.0.interruptions.fetch_add(1, Ordering::Relaxed);
    }

    /// Gives `output` what kernels print on the interpreter or the emulator, one `printf` at a time, in place of the
    /// process's own streams. On a GPU it is HIP that prints.
    ///
    /// It is called during the launch, on its thread, and must not use the device.
    pub fn set_output(&self, output: impl FnMut(Stream, &[u8]) + Send + 'static) {
        *self.0.output.lock().unwrap_or_else(PoisonError::into_inner) = Box::new(output);
    }

    /// Loads a code object. The interpreter runs programs instead, which a [`Jit`](crate::Jit) loads.
    pub fn load(&self, code: &CodeObject) -> Result<Library> {
        let (wanted, own) = (code.target(), self.target());
        if !self.runs_ir() && !wanted.runs_on(own) {
            return Err(Error::new(format!("the code object is for {wanted}, and the device is a {own}")));
        }
        self.load_code(Code::Machine(code), code.notes().to_vec())
    }

    /// Returns once every launch so far has ended. A kernel's fault on a GPU shows here, or at the next copy.
    pub fn wait(&self) -> Result<()> {
        self.backend()?.wait()
    }

    pub(crate) fn load_code(&self, code: Code, notes: Vec<String>) -> Result<Library> {
        let id = self.0.libraries_loaded.fetch_add(1, Ordering::Relaxed);
        let kernels = self.backend()?.load(id, code)?;
        Ok(Library::new(self.clone(), id, kernels, notes))
    }

    pub(crate) fn backend(&self) -> Result<MutexGuard<'_, Box<dyn Backend>>> {
        self.0.backend.lock().map_err(|_| Error::new("the device is lost: an earlier call on it panicked"))
    }

    pub(crate) fn runs_ir(&self) -> bool {
        self.0.runs_ir
    }

    pub(crate) fn step_limit(&self) -> u64 {
        self.0.step_limit.load(Ordering::Relaxed)
    }

    pub(crate) fn print(&self, stream: Stream, text: &[u8]) {
        self.0.output.lock().unwrap_or_else(PoisonError::into_inner)(stream, text);
    }

    /// Tells whether the device has been interrupted since this call.
    pub(crate) fn watch_interruptions(&self) -> impl Fn() -> bool {
        let count = || self.0.interruptions.load(Ordering::Relaxed);
        let before = count();
        move || count() != before
    }

    pub(crate) fn is(&self, other: &Device) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// As with C's `printf`, text that cannot be written is lost.
fn print_on_the_host(stream: Stream, text: &[u8]) {
    match stream {
        Stream::Out => io::stdout().write_all(text).and_then(|()| io::stdout().flush()).ok(),
        Stream::Err => io::stderr().write_all(text).ok(),
    };
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.name(), self.target())
    }
}
