//! Arithmetic across the lanes of a wave.
//!
//! An instruction runs in three stages: its sources are brought into plain numbers, a kernel computes every lane,
//! and the result is finished and put in its place. So a kernel knows nothing of encodings, modifiers or packing,
//! and one serves every width. Integer kernels compute exactly, in 64 bits, which is what saturation needs.

/// A kernel that computes each lane from that lane's sources, as `u64`s, and from the shared [`Lanes`].
macro_rules! each {
    (|$lanes:ident, $lane:ident; $($source:ident),*| $value:expr) => {
        |$lanes: &mut Lanes| {
            for $lane in 0..$lanes.count.min(64) {
                let [$($source,)* ..] = [$lanes.sources[0][$lane], $lanes.sources[1][$lane], $lanes.sources[2][$lane]];
                $lanes.results[$lane] = $value;
            }
        }
    };
    (|$lanes:ident; $($source:ident),*| $value:expr) => { each!(|$lanes, lane; $($source),*| $value) };
    (|$($source:ident),*| $value:expr) => { each!(|lanes, lane; $($source),*| $value) };
}

mod direct;
mod dpp;
mod integer;
mod operands;
mod plan;
mod real;

pub(crate) use direct::Direct;
pub(crate) use integer::{bit_field, leading_signs, leading_zeros, trailing_zeros};
pub(crate) use plan::{Plan, Relative};

use amdc_isa::Cond;

use crate::float::{Format, NanRule, Rounding};

type Column = [u64; 64];
type Kernel = fn(&mut Lanes);

/// What a kernel works on.
pub(crate) struct Lanes {
    sources: [Column; 3],
    results: Column,
    count: usize,
    /// VCC on the way in; on the way out, the lane mask that the kernel makes.
    mask: u64,
    /// The width of the result, in bits.
    width: u32,
    /// The format of the first source if that is a float, or else of the result.
    format: Format,
    result_format: Format,
    nan_rule: NanRule,
    /// Of conversions between floats.
    rounding: Rounding,
    condition: Cond,
    /// A truth table, or which factors are signed.
    immediate: u16,
    clamp: bool,
    /// The elements of a matrix instruction.
    pub matrices: Vec<f64>,
    pub direct: direct::Room,
}

impl Default for Lanes {
    fn default() -> Self {
        Self {
            sources: [[0; 64]; 3],
            results: [0; 64],
            count: 0,
            mask: 0,
            width: 32,
            format: Format::F32,
            result_format: Format::F32,
            nan_rule: NanRule::Ignore,
            rounding: Rounding::NearestEven,
            condition: Cond::Eq,
            immediate: 0,
            clamp: false,
            matrices: Vec::new(),
            direct: direct::Room::default(),
        }
    }
}

impl Lanes {
    /// Sets one lane's bit of the mask, and hands `value` on.
    #[inline]
    fn flag(&mut self, lane: usize, bit: bool, value: u64) -> u64 {
        self.mask = self.mask & !(1 << lane) | u64::from(bit) << lane;
        value
    }
}

/// What an instruction does with denormals.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Denormals {
    /// What the MODE register says.
    ByMode,
    /// Sources are kept; the result follows the MODE register.
    KeepSources,
    Keep,
    Flush,
}

/// The meaning of an instruction, whatever its width.
#[derive(Clone, Copy)]
struct Meaning {
    kernel: Kernel,
    /// Its integer sources are sign-extended, and it saturates as a signed number.
    signed: bool,
    denormals: Denormals,
    /// Its result depends on the rounding mode, of which the kernel knows only the default.
    rounds: bool,
}

impl Meaning {
    const fn new(kernel: Kernel) -> Self {
        Self { kernel, signed: false, denormals: Denormals::ByMode, rounds: false }
    }

    const fn signed(kernel: Kernel) -> Self {
        Self { signed: true, ..Self::new(kernel) }
    }
}

/// `value`, with bit `width - 1` copied to all above it.
#[inline]
pub(crate) fn sign_extend(value: u64, width: u32) -> u64 {
    ((value << (64 - width)) as i64 >> (64 - width)) as u64
}

/// The `width` lowest bits, of at most 64.
#[inline]
pub(crate) fn low_bits(width: u32) -> u64 {
    u64::MAX.checked_shr(64 - width).unwrap_or(0)
}
