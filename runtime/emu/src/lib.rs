//! A strict emulator for AMDGPU code objects, from gfx803 to gfx12.
//!
//! It runs a code object's own bytes, set up from the kernel descriptor and the metadata alone, and stops with a
//! [`Fault`] at what hardware would let pass in silence: a missing wait or wait state, a register beyond the
//! descriptor's count, an access outside every buffer. Registers, LDS and scratch start as junk. It shares no
//! arithmetic with the IR interpreter, and no wait or hazard logic with the compiler.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use amdc_emu::{Launch, Memory, Module};
//!
//! let mut memory = Memory::new();
//! let module = Module::load(&mut memory, &std::fs::read("fill.hsaco")?)?;
//! let buffer = memory.allocate(1024)?;
//! let stats = module.run(&mut memory, &Launch::new("fill", [256, 1, 1], [64, 1, 1], &buffer.to_le_bytes()))?;
//! println!("{:?} after {} instructions", memory.read(buffer, 4)?, stats.instructions);
//! # Ok(())
//! # }
//! ```

mod alu;
mod analyse;
mod check;
mod dispatch;
mod effects;
mod exec;
mod fault;
mod float;
mod hardware;
mod host;
mod image;
mod matrix;
mod memory;
mod module;
mod program;
mod sampler;
mod setup;
mod simd;
mod spaces;
mod texel;
mod timing;
mod turns;
mod wave;

pub use dispatch::{Dispatch, Stats, run_together};
pub use fault::{Fault, FaultKind, Site};
pub use host::{Doorbell, Host, HostError, Stream};
pub use image::{Image, ImageError, ImageView};
pub use memory::{Memory, MemoryError};
pub use module::{Launch, LoadError, Module, TracedWave};
pub use sampler::Sampler;
pub use texel::{ImageFormat, Numeric};
