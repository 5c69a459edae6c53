//! The builder's own types and keywords, which can stay as they are while the IR's change.

use std::fmt;

/// The type of a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(pub(super) crate::Type);

macro_rules! types {
    ($($name:ident $word:literal = $inner:expr,)*) => {
        impl Type {
            $(#[doc = concat!("`", $word, "`.")] pub const $name: Type = Type($inner);)*
        }
    };
}

types! {
    BOOL "bool" = crate::Type::BOOL,
    I8 "i8" = crate::Type::I8,
    I16 "i16" = crate::Type::I16,
    I32 "i32" = crate::Type::I32,
    I64 "i64" = crate::Type::I64,
    F16 "f16" = crate::Type::F16,
    BF16 "bf16" = crate::Type::BF16,
    F32 "f32" = crate::Type::F32,
    F64 "f64" = crate::Type::F64,
    GLOBAL "ptr.global" = crate::Type::ptr(crate::Space::Global),
    CONSTANT "ptr.constant" = crate::Type::ptr(crate::Space::Constant),
    LOCAL "ptr.local" = crate::Type::ptr(crate::Space::Local),
    PRIVATE "ptr.private" = crate::Type::ptr(crate::Space::Private),
    FLAT "ptr.flat" = crate::Type::ptr(crate::Space::Flat),
    BUFFER "buffer" = crate::Type::BUFFER,
    IMAGE "image" = crate::Type::IMAGE,
}

impl Type {
    /// A vector of this type's lanes, or one lane. More than 16 are an error where the type is used.
    pub const fn with_lanes(self, lanes: u32) -> Type {
        Type(self.0.with_lanes(lanes))
    }

    /// The number of lanes; 1 for a scalar.
    pub const fn lanes(self) -> u32 {
        self.0.lanes()
    }

    /// Its size in memory.
    pub const fn bytes(self) -> u32 {
        self.0.bytes()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

macro_rules! mirrors {
    ($($(#[$doc:meta])* $name:ident for $inner:ident { $($variant:ident $(= $constant:ident)? $text:literal),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $text, "` in IR text.")] $variant,)*
        }

        impl $name {
            pub(super) fn inner(self) -> crate::$inner {
                match self {
                    $($name::$variant => mirrors!(@inner $inner $variant $($constant)?),)*
                }
            }
        }
    )*};
    (@inner $inner:ident $variant:ident) => { crate::$inner::$variant };
    (@inner $inner:ident $variant:ident $constant:ident) => { crate::$inner::$constant };
}

mirrors! {
    /// An axis of the grid.
    Dim for Dim { X "x", Y "y", Z "z" }
    /// An address space.
    Space for Space { Global "global", Constant "constant", Local "local", Private "private", Flat "flat" }
    /// A comparison of integers.
    IntCond for IntCond { Eq "eq", Ne "ne", Ult "ult", Ule "ule", Ugt "ugt", Uge "uge", Slt "slt", Sle "sle", Sgt "sgt", Sge "sge" }
    /// A comparison of floats. `Ne` and those that start with `U` hold for a NaN.
    FloatCond for FloatCond {
        Eq "eq", Ne "ne", Lt "lt", Le "le", Gt "gt", Ge "ge", One "one", Ord "ord",
        Uno "uno", Ueq "ueq", Ult "ult", Ule "ule", Ugt "ugt", Uge "uge"
    }
    /// How an atomic, a reduction or a scan combines two values.
    Combine for Combine {
        Add "add", And "and", Or "or", Xor "xor", Smin "smin", Smax "smax", Umin "umin", Umax "umax",
        Fadd "fadd", Fmin "fmin", Fmax "fmax", Sub "sub", Xchg "xchg", Inc "inc", Dec "dec"
    }
    /// An atomic ordering, as in C++.
    Ordering for Ordering { Relaxed "relaxed", Acquire "acquire", Release "release", AcqRel "acq_rel", SeqCst "seq_cst" }
    /// The work-items that an atomic or a fence synchronises with.
    Scope for Scope { Thread "thread", Wavefront "wavefront", Workgroup "workgroup", Agent "agent", System "system" }
    /// What is asked for a loop.
    Unroll for Unroll { Full "unroll", IfPossible "try_unroll", Never "no_unroll" }
    /// What is asked for the calls of a function.
    Inlining for Inlining { Always "func", UnlessLarge "try_inline", Never "noinline" }
    /// The axes of an image.
    ImageShape for ImageShape { D1 "1d", D2 "2d", D3 "3d", D1Array "1d_array", D2Array "2d_array" }
    /// A promise or a permission on an operation.
    Flag for Flags {
        Nsw = NSW "nsw", Nuw = NUW "nuw", Exact = EXACT "exact", Disjoint = DISJOINT "disjoint", Nneg = NNEG "nneg",
        Inbounds = INBOUNDS "inbounds", Nonzero = NONZERO "nonzero", Nnan = NNAN "nnan", Ninf = NINF "ninf",
        Nsz = NSZ "nsz", Arcp = ARCP "arcp", Contract = CONTRACT "contract", Reassoc = REASSOC "reassoc",
        Approx = APPROX "approx", Loose = LOOSE "loose"
    }
}
