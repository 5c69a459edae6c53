//! What each kind of device does in its own way. Arguments and sizes are checked before they get here.

pub mod emulator;
pub mod hip;
pub mod interpreter;
pub mod simulated;

use amdc_api::{CodeObject, Error, KernelInfo, Options, Program, Result};

use crate::argument::Packed;
use crate::{Grid, Measurement, Stream};

/// The number by which a device knows a loaded library.
pub type LibraryId = u64;

/// What a device is given to load.
pub enum Code<'a> {
    Machine(&'a CodeObject),
    Ir(&'a Program, &'a Options),
}

impl<'a> Code<'a> {
    fn machine(self) -> Result<&'a CodeObject> {
        match self {
            Code::Machine(code) => Ok(code),
            Code::Ir(..) => Err(Error::new("only the interpreter runs a program that has not been compiled")),
        }
    }
}

/// How closely a launch is watched.
pub enum Watch<'a> {
    /// It may return before the kernel has run.
    Nothing,
    /// It waits, and measures.
    Time,
    /// It reports each step of whatever runs this work-item.
    Item([u32; 3], &'a mut dyn FnMut(&str)),
}

/// A checked launch.
pub struct Dispatch<'a> {
    pub library: LibraryId,
    pub kernel: &'a KernelInfo,
    pub grid: Grid,
    pub arguments: Packed,
    pub step_limit: u64,
    pub print: &'a dyn Fn(Stream, &[u8]),
    pub is_interrupted: &'a dyn Fn() -> bool,
}

/// A kind of device.
pub trait Backend: Send {
    fn allocate(&mut self, bytes: usize) -> Result<u64>;
    fn free(&mut self, address: u64) -> Result<()>;
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()>;
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<()>;
    /// Returns the kernels that can be launched.
    fn load(&mut self, id: LibraryId, code: Code) -> Result<Vec<KernelInfo>>;
    fn unload(&mut self, id: LibraryId) -> Result<()>;
    /// The address and the size of a library's variable, if it has one of this name.
    fn variable(&mut self, id: LibraryId, name: &str) -> Result<Option<(u64, usize)>>;
    fn launch(&mut self, dispatch: &Dispatch, watch: Watch) -> Result<Measurement>;

    /// Returns once every launch has ended.
    fn wait(&mut self) -> Result<()> {
        Ok(())
    }
}
