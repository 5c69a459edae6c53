//! What the interpreter and the emulator share as devices: one kind of memory, in which a stray address faults.

use amdc_api::{Error, KernelInfo, Result};
use amdc_emu::Memory;

use super::{Backend, Code, Dispatch, LibraryId, Watch};
use crate::Measurement;

pub const RAISE_THE_LIMIT: &str = "if the kernel does end, raise the step limit (--step-limit)";

/// What runs the kernels.
pub trait Engine: Send {
    fn load(&mut self, memory: &mut Memory, id: LibraryId, code: Code) -> Result<Vec<KernelInfo>>;
    fn unload(&mut self, memory: &mut Memory, id: LibraryId) -> Result<()>;
    fn variable(&self, id: LibraryId, name: &str) -> Option<(u64, usize)>;
    fn launch(&mut self, memory: &mut Memory, dispatch: &Dispatch, watch: Watch) -> Result<Measurement>;
}

pub struct Simulated<E> {
    memory: Memory,
    engine: E,
}

impl<E: Engine> Simulated<E> {
    pub fn new(engine: E) -> Self {
        Simulated { memory: Memory::new(), engine }
    }
}

pub fn failed(error: impl std::error::Error) -> Error {
    Error::new(error.to_string())
}

impl<E: Engine> Backend for Simulated<E> {
    fn allocate(&mut self, bytes: usize) -> Result<u64> {
        self.memory.allocate(bytes as u64).map_err(failed)
    }

    fn free(&mut self, address: u64) -> Result<()> {
        self.memory.free(address).map_err(failed)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        self.memory.write(address, bytes).map_err(failed)
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(self.memory.read(address, bytes.len()).map_err(failed)?);
        Ok(())
    }

    fn load(&mut self, id: LibraryId, code: Code) -> Result<Vec<KernelInfo>> {
        self.engine.load(&mut self.memory, id, code)
    }

    fn unload(&mut self, id: LibraryId) -> Result<()> {
        self.engine.unload(&mut self.memory, id)
    }

    fn variable(&mut self, id: LibraryId, name: &str) -> Result<Option<(u64, usize)>> {
        Ok(self.engine.variable(id, name))
    }

    fn launch(&mut self, dispatch: &Dispatch, watch: Watch) -> Result<Measurement> {
        self.engine.launch(&mut self.memory, dispatch, watch)
    }
}
