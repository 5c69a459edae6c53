//! Promises and permissions that an operation may carry.

use std::ops::{BitAnd, BitOr, BitOrAssign};

/// A set of flags. Where a promise is broken, the result is poison, and so is all that is computed from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u16);

macro_rules! flags {
    ($($(#[$doc:meta])* $constant:ident = $bit:literal $word:literal,)*) => {
        impl Flags {
            $($(#[$doc])* pub const $constant: Flags = Flags(1 << $bit);)*

            /// Each flag, with its word in IR text.
            pub const NAMED: &[(Flags, &str)] = &[$((Flags::$constant, $word)),*];
        }
    };
}

flags! {
    /// `iadd`, `isub`, `imul`, `shl`, `trunc`: no signed overflow. `ptr_add`: the address plus the signed offset does
    /// not wrap.
    NSW = 0 "nsw",
    /// `iadd`, `isub`, `imul`, `shl`, `trunc`, `ptr_add`: no unsigned overflow.
    NUW = 1 "nuw",
    /// `udiv`, `sdiv`, `ushr`, `sshr`: nothing is left over.
    EXACT = 2 "exact",
    /// `or`: the operands share no set bit.
    DISJOINT = 3 "disjoint",
    /// `zext`, `uitofp`: the operand is not negative.
    NNEG = 4 "nneg",
    /// `ptr_add`: the pointer and the result lie in one object.
    INBOUNDS = 5 "inbounds",
    /// `clz`, `ctz`: the operand is not zero.
    NONZERO = 6 "nonzero",
    /// No operand or result is a NaN.
    NNAN = 7 "nnan",
    /// No operand or result is infinite.
    NINF = 8 "ninf",
    /// The sign of a zero does not matter.
    NSZ = 9 "nsz",
    /// `fdiv` may multiply by the reciprocal.
    ARCP = 10 "arcp",
    /// A multiplication and an addition that both have it may be fused.
    CONTRACT = 11 "contract",
    /// Operations that have it may be regrouped.
    REASSOC = 12 "reassoc",
    /// `fdiv`, `sqrt`, `exp2`, `log2`: the hardware's approximation will do, with denormals flushed.
    APPROX = 13 "approx",
    /// `fdiv`, `sqrt` on `f32`: OpenCL's accuracy will do, which is 2.5 and 3 ulps.
    LOOSE = 14 "loose",
}

impl Flags {
    /// No flag.
    pub const NONE: Flags = Flags(0);

    /// Whether every flag of `other` is set.
    pub const fn has(self, other: Flags) -> bool {
        self.0 & other.0 == other.0
    }

    /// These flags, less those of `other`.
    pub const fn without(self, other: Flags) -> Flags {
        Flags(self.0 & !other.0)
    }
}

impl BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

impl BitOrAssign for Flags {
    fn bitor_assign(&mut self, other: Flags) {
        self.0 |= other.0;
    }
}

impl BitAnd for Flags {
    type Output = Flags;

    fn bitand(self, other: Flags) -> Flags {
        Flags(self.0 & other.0)
    }
}
