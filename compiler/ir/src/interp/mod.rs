//! The interpreter, which defines what a program means.
//!
//! The lanes of a wave run in lockstep. Two lanes run an instruction together exactly when they are in the same call
//! and in the same iteration of every natural loop around it. Waves and workgroups take turns, so those that wait for
//! one another make progress. Memory is sequentially consistent, so fences do nothing.
//!
//! It shares no arithmetic with the constant folder or the emulator, so that each can judge the others.

mod access;
mod call;
mod elements;
mod floats;
mod image;
mod integers;
mod launch;
mod matrix;
mod memory;
mod plan;
mod sample;
mod step;
mod wave;

pub use image::{Channel, Image};
pub use launch::run;
pub use memory::{Buffer, Memory, initial_bytes};

use crate::{Error, FloatMode, Pos};

/// Is told each instruction that a work-item runs: its position, and its operands and result as text.
pub type Tracer<'a> = &'a mut dyn FnMut(Pos, &str);

/// How to run a kernel.
#[non_exhaustive]
pub struct Launch<'a> {
    /// The number of work-items. The last workgroup along an axis may be partial.
    pub grid: [u32; 3],
    /// The size of a workgroup.
    pub block: [u32; 3],
    /// The number of axes that the dispatch packet names. By default, up to the last that has several work-items.
    pub dimensions: u32,
    /// The explicit arguments, as they lie in the kernarg segment.
    pub arguments: &'a [u8],
    /// Bytes of LDS for `ptr.local` arguments and for LDS variables of size 0. They start at address 0.
    pub dynamic_lds: u32,
    /// 32 or 64, the default. A kernel's own `wave_size` goes before it.
    pub wave_size: u32,
    /// The name of the GPU for which `has_mma` answers. Without one, it is false.
    pub gpu: &'a str,
    /// What holds for floats where the kernel does not say.
    pub float_mode: FloatMode,
    /// The launch faults after this many wave instructions.
    pub step_limit: u64,
    /// With a seed, every unspecified value and the bits of every computed NaN are drawn from it. Results that differ
    /// between seeds depend on something unspecified. Without one, a broken promise gives the plain result.
    pub noise: Option<u64>,
    /// The global id of a work-item to follow.
    pub trace: Option<([u32; 3], Tracer<'a>)>,
    /// The address of each global, by its index, where the caller keeps it in its [`Memory`] from launch to launch. One
    /// that is missing or 0 starts afresh. See [`initial_bytes`].
    pub globals: &'a [u64],
    /// The hidden argument for calls to the host.
    pub hostcall_buffer: u64,
    /// The hidden argument for buffered printing.
    pub printf_buffer: u64,
    /// Is asked now and then whether to give up.
    pub stop: Option<&'a dyn Fn() -> bool>,
}

impl<'a> Launch<'a> {
    /// A launch with the defaults.
    pub fn new(grid: [u32; 3], block: [u32; 3], arguments: &'a [u8]) -> Self {
        Launch {
            grid,
            block,
            dimensions: grid.iter().rposition(|&size| size > 1).map_or(1, |axis| axis as u32 + 1),
            arguments,
            dynamic_lds: 0,
            wave_size: 64,
            gpu: "",
            float_mode: FloatMode::default(),
            step_limit: 100_000_000,
            noise: None,
            trace: None,
            globals: &[],
            hostcall_buffer: 0,
            printf_buffer: 0,
            stop: None,
        }
    }
}

/// What a launch did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Instructions and terminators run, each counted once for a wave.
    pub steps: u64,
    /// The first place where an unspecified value arose, and why. It need not have reached memory.
    pub unspecified: Option<Error>,
}

/// One lane of a result.
#[derive(Clone, Copy)]
struct Outcome {
    bits: u64,
    /// Why the language leaves these bits open.
    unspecified: Option<&'static str>,
}

impl Outcome {
    fn exact(bits: u64) -> Outcome {
        Outcome { bits, unspecified: None }
    }

    fn unless(self, open: bool, cause: &'static str) -> Outcome {
        if open { Outcome { unspecified: Some(cause), ..self } } else { self }
    }
}

const BROKEN_PROMISE: &str = "the promise of a flag is broken";

/// The lanes of a mask, lowest first.
fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
