//! The contract between a kernel and the HSA runtime: its settings, the registers that it starts with, and what its
//! descriptor and metadata say. The rules are those of LLVM's `AMDGPUUsage`, for code object version 5.

mod calls;
mod describe;
mod inputs;
mod mode;
mod services;

pub use calls::{CallRegisters, Interface};
pub use describe::{Footprint, Registers, denormal_mode, descriptor, metadata};
pub use inputs::{HiddenSet, Input, Inputs, Needs, Place};
pub use mode::{Mode, ModeError};
pub use services::services_read;
