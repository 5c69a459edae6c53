//! The JIT of amdc and its devices: the interpreter, the emulator, and a GPU through HIP.
//!
//! The `amdc` crate re-exports what is stable of this.

mod argument;
mod backend;
mod blit;
mod buffer;
mod convolution;
mod device;
mod grid;
mod image;
mod jit;
mod kernel;
mod matrix;

pub use amdc_emu::Stream;
pub use argument::Arg;
pub use backend::hip::GpuOptions;
pub use blit::{Blitter, Rect};
pub use buffer::Buffer;
pub use convolution::{Convolution, Element, Layout, PostOp, PreparedConvolution};
pub use device::Device;
pub use grid::Grid;
pub use image::{Image, ImageShape, sampler_descriptor};
pub use jit::Jit;
pub use kernel::{Kernel, Library, Measurement};
pub use matrix::{Gemm, GemmType, PreparedGemm};
