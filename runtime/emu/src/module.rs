//! A code object in device memory, and the description of a launch.

use std::sync::Arc;

use amdc_isa::Target;
use amdc_isa::code_object::{CodeObject, Kernel, ReadError, Variable};
use thiserror::Error;

use crate::fault::fault;
use crate::memory::Buffer;
use crate::{Dispatch, Fault, Memory, MemoryError, Stats};

/// The most bytes that a loaded code object may span.
const MAX_IMAGE_SIZE: u64 = 256 << 20;

/// Why a code object could not be loaded.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoadError {
    /// The file is no loadable code object.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// It would take this many bytes, more than 256 MiB.
    #[error("the code object would take {0} bytes of memory; the emulator allows 256 MiB")]
    TooLarge(u64),
    /// There is no room for it.
    #[error(transparent)]
    Memory(#[from] MemoryError),
}

/// One wave of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TracedWave {
    /// The id of its workgroup.
    pub workgroup: [u32; 3],
    /// Its place in the workgroup.
    pub wave: u32,
}

/// What to run, and how.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Launch<'a> {
    /// The kernel's name.
    pub kernel: &'a str,
    /// Work-items in the grid. The last workgroup of a dimension may be partial.
    pub grid: [u32; 3],
    /// Work-items in a workgroup.
    pub block: [u32; 3],
    /// The dimensions that the kernel is told of, 1 to 3.
    pub dimensions: u16,
    /// The explicit arguments, laid out as the metadata says. The emulator fills in the hidden ones.
    pub arguments: &'a [u8],
    /// Bytes of LDS behind the kernel's own.
    pub dynamic_lds: u32,
    /// The most wave instructions that the launch may execute.
    pub step_limit: u64,
    /// The wave whose instructions [`Dispatch::take_trace`] lists.
    pub trace: Option<TracedWave>,
    /// Also check for the hardware faults that LLVM 22 does not know of, and that its code may run into.
    pub newer_errata: bool,
    /// The [`Host`](crate::Host)'s buffer for calls, or 0.
    pub hostcall_buffer: u64,
    /// Its buffer for records, or 0.
    pub printf_buffer: u64,
}

impl<'a> Launch<'a> {
    /// The step limit of a new launch.
    pub const DEFAULT_STEP_LIMIT: u64 = 200_000_000;

    /// A launch without dynamic LDS or a trace, with as many dimensions as the grid uses.
    pub fn new(kernel: &'a str, grid: [u32; 3], block: [u32; 3], arguments: &'a [u8]) -> Self {
        let dimensions = grid.iter().rposition(|&size| size > 1).unwrap_or(0) as u16 + 1;
        let step_limit = Self::DEFAULT_STEP_LIMIT;
        Self {
            kernel,
            grid,
            block,
            dimensions,
            arguments,
            dynamic_lds: 0,
            step_limit,
            trace: None,
            newer_errata: false,
            hostcall_buffer: 0,
            printf_buffer: 0,
        }
    }
}

/// A code object, loaded into a [`Memory`].
#[derive(Clone, Debug)]
pub struct Module {
    target: Target,
    kernels: Vec<Kernel>,
    variables: Vec<Variable>,
    printf: Vec<String>,
    /// Where the code object's address 0 lies.
    base: u64,
    segments: Vec<u64>,
    code: Vec<Arc<Buffer>>,
}

impl Module {
    /// Maps the segments of a code object and applies its relocations.
    pub fn load(memory: &mut Memory, file: &[u8]) -> Result<Self, LoadError> {
        let object = CodeObject::read(file)?;
        if object.image_size() > MAX_IMAGE_SIZE {
            return Err(LoadError::TooLarge(object.image_size()));
        }
        let base = memory.reserve(object.image_size(), false)?;
        let image = object.load(base);
        let (mut segments, mut code) = (Vec::new(), Vec::new());
        for segment in object.segments.iter().filter(|segment| segment.size > 0) {
            let (base, bytes) = (base + segment.address, &image[segment.address as usize..][..segment.size as usize]);
            if segment.executable {
                code.push(Arc::new(Buffer { base, bytes: bytes.to_vec(), writable: false }));
            }
            memory.map(base, bytes.to_vec(), segment.writable);
            segments.push(base);
        }
        let CodeObject { target, kernels, variables, printf, .. } = object;
        Ok(Self { target, kernels, variables, printf, base, segments, code })
    }

    /// Unmaps it from the memory that it was loaded into.
    pub fn unload(self, memory: &mut Memory) -> Result<(), MemoryError> {
        self.segments.into_iter().try_for_each(|segment| memory.free(segment))
    }

    /// The GPU that it was built for, and that the emulator plays.
    pub fn target(&self) -> Target {
        self.target
    }

    /// Its kernels.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// The kernel with this name.
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.metadata.name == name)
    }

    /// The address and the size of the variable with this name.
    pub fn variable(&self, name: &str) -> Option<(u64, u64)> {
        let variable = self.variables.iter().find(|variable| variable.name == name)?;
        Some((self.base + variable.address, variable.size))
    }

    /// The entries of its `amdhsa.printf`.
    pub fn printf_formats(&self) -> &[String] {
        &self.printf
    }

    /// Checks a launch and sets it up, without running it yet.
    pub fn start(&self, launch: &Launch) -> Result<Dispatch, Fault> {
        let Some(kernel) = self.kernel(launch.kernel) else {
            return fault!(Launch, "the code object has no kernel `{}`", launch.kernel);
        };
        match self.code.iter().find(|code| code.offset_of(self.base + kernel.entry, 4).is_some()) {
            Some(code) if kernel.entry.is_multiple_of(256) => {
                Dispatch::new(self.target, kernel, self.base, Arc::clone(code), launch)
            }
            _ => fault!(Launch, "the kernel does not start in its code at a multiple of 256 bytes"),
        }
    }

    /// Runs a launch to its end.
    pub fn run(&self, memory: &mut Memory, launch: &Launch) -> Result<Stats, Fault> {
        Ok(crate::run_together(memory, vec![self.start(launch)?])?.remove(0))
    }
}
