//! A fast compiler back end and JIT for AMD GPUs, from gfx803 to gfx12, without LLVM.
//!
//! A [`Source`] is text in amdc's IR or LLVM's. It parses to a [`Program`], which a [`Compiler`] turns into a loadable
//! [`CodeObject`].
//!
//! ```
//! use amdc::{Compiler, Options, Source};
//!
//! let text = "kernel fill(out: ptr.global, value: f32) { store out[global_id x], value }";
//! let program = Source::new("fill.ir", text).parse()?;
//! let code = Compiler::new().compile(&program, "gfx90a".parse()?, &Options::default())?;
//! assert!(code.bytes().starts_with(b"\x7fELF"));
//! assert_eq!(code.kernels()[0].arguments[1].offset, 8);
//! # Ok::<(), amdc::Error>(())
//! ```
//!
//! An [`Error`] has its cause, its position and often its cure.
//!
//! ```
//! let error = amdc::Source::new("bad.ir", "kernel k(out: ptr.global) { store ott, i32(1) }").parse().unwrap_err();
//! assert_eq!(error.to_string(), "bad.ir:1:35: `ott` is not defined here; did you mean `out`?");
//! ```
//!
//! A front end that has no text makes its [`Program`] with the [builder](build). A [`Jit`] compiles programs for a
//! [`Device`] and keeps them.
//!
//! ```
//! use amdc::{Device, Grid, Jit, Source};
//!
//! let text = "kernel fill(out: ptr.global, value: f32) { store out[global_id x], value }";
//! let device = Device::emulator("gfx1201".parse()?);
//! let fill = Jit::new(&device).kernel(&Source::new("fill.ir", text).parse()?, "fill")?;
//! let out = device.allocate(3 * size_of::<f32>())?;
//! let cost = fill.measure(Grid::new([3], [64]), &[(&out).into(), 0.5f32.into()])?;
//! assert_eq!(out.to_vec::<f32>()?, [0.5; 3]);
//! assert!(cost.cycles > cost.instructions);
//! # Ok::<(), amdc::Error>(())
//! ```
//!
//! # Features
//! - `runtime` (default): devices and the JIT. Without it, amdc only compiles.
//! - `cli` (default): the `amdc` command. A library leaves it out.
//!
//! # Stability
//! All that this crate exports keeps working in later releases; the `amdc-*` crates beneath it may change. The one other
//! crate in its signatures is `bytemuck` 1, whose `Pod` says which types a buffer can hold.

#[cfg(feature = "cli")]
mod command;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use command::run_command;

pub use amdc_api::{
    ArgumentInfo, ArgumentKind, CodeObject, Compiler, Denormals, Error, KernelInfo, KernelOptions, Location, Options,
    Program, Result, Source, Target, build,
};
#[cfg(feature = "runtime")]
pub use amdc_jit::{Arg, Buffer, Device, GpuOptions, Grid, Jit, Kernel, Library, Measurement, Stream};

/// Fills and copies of device memory, with the kernels of `std:blit`.
#[cfg(feature = "runtime")]
pub mod blit {
    pub use amdc_jit::{Blitter, Rect};
}

/// Whole convolutions, with the kernels of `std:winograd_conv`.
#[cfg(feature = "runtime")]
pub mod convolution {
    pub use amdc_jit::{Convolution, Element, Layout, PostOp, PreparedConvolution};
}

/// Matrix products, with the `gemm` kernel of `std:matrix`.
#[cfg(feature = "runtime")]
pub mod matrix {
    pub use amdc_jit::{Gemm, GemmType, PreparedGemm};
}

/// The Rust in the README and in the manual runs as doctests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/embedding.md")]
#[doc = include_str!("../docs/library.md")]
struct Manual;
