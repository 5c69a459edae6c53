//! How a kernel's float operations treat denormals and overflow.

use crate::keyword::keywords;
use crate::{KernelOptions, Scalar, Type};

keywords! {
    /// What float operations do with denormals. One that is flushed counts as a zero of its sign.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Denormals {
        /// Operands and results keep them.
        #[default]
        Keep = "keep",
        /// Operands are flushed, and results are not.
        FlushInputs = "flush_inputs",
        /// Results are flushed, and operands are not.
        FlushOutputs = "flush_outputs",
        /// Both are flushed.
        Flush = "flush",
    }
}

impl Denormals {
    /// The mode that flushes these.
    #[doc(hidden)]
    pub const fn flushing(inputs: bool, outputs: bool) -> Denormals {
        match (inputs, outputs) {
            (false, false) => Denormals::Keep,
            (true, false) => Denormals::FlushInputs,
            (false, true) => Denormals::FlushOutputs,
            (true, true) => Denormals::Flush,
        }
    }

    /// Whether operands are flushed.
    #[doc(hidden)]
    pub const fn flushes_inputs(self) -> bool {
        matches!(self, Denormals::FlushInputs | Denormals::Flush)
    }

    /// Whether results are flushed.
    #[doc(hidden)]
    pub const fn flushes_outputs(self) -> bool {
        matches!(self, Denormals::FlushOutputs | Denormals::Flush)
    }
}

/// The settings that hold for all float operations of a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatMode {
    /// For `f32`.
    pub f32: Denormals,
    /// For `f16` and `f64`, which the hardware does not set apart.
    pub f16_f64: Denormals,
    /// An `f16` result that is finite before rounding stays finite.
    pub saturate_f16: bool,
}

impl FloatMode {
    /// What `options` ask for, with this mode filling in what they leave open.
    #[must_use]
    pub fn with(self, options: &KernelOptions) -> FloatMode {
        let both = options.flush_denormals.map(|flush| Denormals::flushing(flush, flush));
        FloatMode {
            f32: options.f32_denormals.or(both).unwrap_or(self.f32),
            f16_f64: options.f16_f64_denormals.unwrap_or(self.f16_f64),
            saturate_f16: options.saturate_f16.unwrap_or(self.saturate_f16),
        }
    }

    /// What holds for the lanes of `ty`.
    pub fn denormals(self, ty: Type) -> Denormals {
        match ty.scalar() {
            Scalar::F32 => self.f32,
            Scalar::F16 | Scalar::F64 => self.f16_f64,
            _ => Denormals::Keep,
        }
    }
}
