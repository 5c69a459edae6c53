//! The types of values.

use std::fmt;

use crate::Space;

/// The type of one lane of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// What an instruction without a result has.
    Void,
    /// True or false. It has no form in memory.
    Bool,
    /// An 8-bit integer. Operations, not types, have a signedness.
    I8,
    /// A 16-bit integer.
    I16,
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer.
    I64,
    /// IEEE binary16.
    F16,
    /// The upper half of a binary32.
    Bf16,
    /// IEEE binary32.
    F32,
    /// IEEE binary64.
    F64,
    /// A pointer.
    Ptr(Space),
    /// A 16-byte buffer descriptor.
    Buffer,
    /// A 32-byte image descriptor.
    Image,
}

impl Scalar {
    /// In the order of their codes. The length is a power of two, so that a masked code needs no check.
    const BY_CODE: [Scalar; 32] = {
        use Scalar::*;
        let mut all = [Void; 32];
        let plain = [Void, Bool, I8, I16, I32, I64, F16, Bf16, F32, F64, Buffer, Image];
        all.split_at_mut(plain.len()).0.copy_from_slice(&plain);
        let mut space = 0;
        while space < Space::ALL.len() {
            all[plain.len() + space] = Ptr(Space::ALL[space]);
            space += 1;
        }
        all
    };

    const fn code(self) -> u8 {
        match self {
            Scalar::Void => 0,
            Scalar::Bool => 1,
            Scalar::I8 => 2,
            Scalar::I16 => 3,
            Scalar::I32 => 4,
            Scalar::I64 => 5,
            Scalar::F16 => 6,
            Scalar::Bf16 => 7,
            Scalar::F32 => 8,
            Scalar::F64 => 9,
            Scalar::Buffer => 10,
            Scalar::Image => 11,
            Scalar::Ptr(space) => 12 + space as u8,
        }
    }

    const fn bits(self) -> u16 {
        match self {
            Scalar::Void => 0,
            Scalar::Bool => 1,
            Scalar::I8 => 8,
            Scalar::I16 | Scalar::F16 | Scalar::Bf16 => 16,
            Scalar::I32 | Scalar::F32 => 32,
            Scalar::I64 | Scalar::F64 => 64,
            Scalar::Ptr(space) => space.pointer_bits() as u16,
            Scalar::Buffer => 128,
            Scalar::Image => 256,
        }
    }
}

/// A scalar, or a vector of 2 to 16 lanes.
///
/// It is one number, since every pass compares and measures types: the scalar's code, and above it the lanes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u16);

macro_rules! scalar_types {
    ($($constant:ident = $scalar:ident $word:literal,)*) => {
        impl Type {
            $(#[doc = concat!("`", $word, "`.")] pub const $constant: Type = Type::of(Scalar::$scalar);)*
        }

        impl Scalar {
            fn from_name(word: &str) -> Option<Scalar> {
                match word {
                    $($word => Some(Scalar::$scalar),)*
                    _ => Space::from_name(word.strip_prefix("ptr.")?).map(Scalar::Ptr),
                }
            }
        }

        impl fmt::Display for Scalar {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                match self {
                    $(Scalar::$scalar => f.write_str($word),)*
                    Scalar::Ptr(space) => f.write_str("ptr.").and_then(|()| f.write_str(space.name())),
                }
            }
        }
    };
}

scalar_types! {
    VOID = Void "void", BOOL = Bool "bool", I8 = I8 "i8", I16 = I16 "i16", I32 = I32 "i32", I64 = I64 "i64",
    F16 = F16 "f16", BF16 = Bf16 "bf16", F32 = F32 "f32", F64 = F64 "f64", BUFFER = Buffer "buffer", IMAGE = Image "image",
}

impl Type {
    /// The most lanes that a vector has.
    pub const MAX_LANES: u32 = 16;

    /// The type of one lane of `scalar`.
    #[inline]
    pub const fn of(scalar: Scalar) -> Type {
        Type::pack(scalar.code(), 1)
    }

    const fn pack(code: u8, lanes: u8) -> Type {
        Type(u16::from_le_bytes([code, lanes]))
    }

    const fn code(self) -> u8 {
        self.0 as u8
    }

    /// Whether its lanes are one of the scalars from `first` to `last`.
    const fn is_among(self, first: Scalar, last: Scalar) -> bool {
        first.code() <= self.code() && self.code() <= last.code()
    }

    /// A pointer into `space`.
    #[inline]
    pub const fn ptr(space: Space) -> Type {
        Type::of(Scalar::Ptr(space))
    }

    /// The integer of this width, if there is one. A width of 1 gives `bool`.
    #[inline]
    pub const fn int(bits: u32) -> Option<Type> {
        match bits {
            1 => Some(Type::BOOL),
            8 => Some(Type::I8),
            16 => Some(Type::I16),
            32 => Some(Type::I32),
            64 => Some(Type::I64),
            _ => None,
        }
    }

    /// The type that IR text calls `word`, such as `f16x2` or `ptr.global`.
    pub fn from_name(word: &str) -> Option<Type> {
        let ty = Scalar::from_name(word).map(Type::of).or_else(|| {
            let (scalar, lanes) = word.rsplit_once('x')?;
            Some(Type::pack(Scalar::from_name(scalar)?.code(), lanes.parse().ok().filter(|&lanes| lanes > 1)?))
        })?;
        ty.is_valid().then_some(ty)
    }

    /// Whether a value can have this type: not `void`, at most 16 lanes, and no vector of descriptors.
    pub fn is_valid(self) -> bool {
        let most = if self.is_among(Scalar::Buffer, Scalar::Image) { 1 } else { Type::MAX_LANES };
        self.lane() != Type::VOID && (1..=most).contains(&self.lanes())
    }

    /// The same kind of lane, `lanes` times. One lane gives the scalar.
    #[inline]
    pub const fn with_lanes(self, lanes: u32) -> Type {
        Type::pack(self.code(), if lanes > 255 { 255 } else { lanes as u8 })
    }

    /// The same number of lanes, each of type `lane`.
    #[inline]
    pub const fn with_lane(self, lane: Type) -> Type {
        Type::pack(lane.code(), self.lanes() as u8)
    }

    /// The kind of its lanes.
    #[inline]
    pub const fn scalar(self) -> Scalar {
        Scalar::BY_CODE[self.code() as usize % Scalar::BY_CODE.len()]
    }

    /// The type of its lanes.
    #[inline]
    pub const fn lane(self) -> Type {
        Type::pack(self.code(), 1)
    }

    /// The number of lanes; 1 for a scalar.
    pub const fn lanes(self) -> u32 {
        self.0 as u32 >> 8
    }

    /// The width of one lane.
    #[inline]
    pub const fn lane_bits(self) -> u32 {
        const BITS: &[u16; Scalar::BY_CODE.len()] = &{
            let (mut bits, mut code) = ([0; _], 0);
            while code < Scalar::BY_CODE.len() {
                bits[code] = Scalar::BY_CODE[code].bits();
                code += 1;
            }
            bits
        };
        BITS[self.code() as usize % BITS.len()] as u32
    }

    /// A mask of one lane's bits.
    #[inline]
    pub const fn lane_mask(self) -> u64 {
        if self.lane_bits() >= 64 { u64::MAX } else { (1 << self.lane_bits()) - 1 }
    }

    /// One lane's `bits`, read as a signed integer.
    #[inline]
    pub const fn signed(self, bits: u64) -> i64 {
        let spare = 64u32.saturating_sub(self.lane_bits()) % 64;
        ((bits << spare) as i64) >> spare
    }

    /// The width of all lanes.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.lane_bits() * self.lanes()
    }

    /// The bytes that a load or store moves: 12 for `f32x3`.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Whether it has more than one lane.
    #[inline]
    pub const fn is_vector(self) -> bool {
        self.lanes() > 1
    }

    /// Whether its lanes are `bool`.
    #[inline]
    pub const fn is_bool(self) -> bool {
        self.code() == Scalar::Bool.code()
    }

    /// Whether its lanes are `i8` to `i64`.
    #[inline]
    pub const fn is_int(self) -> bool {
        self.is_among(Scalar::I8, Scalar::I64)
    }

    /// Whether its lanes are floating-point numbers.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.is_among(Scalar::F16, Scalar::F64)
    }

    /// The address space, if its lanes are pointers.
    #[inline]
    pub const fn space(self) -> Option<Space> {
        if let Scalar::Ptr(space) = self.scalar() { Some(space) } else { None }
    }

    /// Integer lanes of the same width and number. Descriptors stay as they are.
    #[inline]
    pub const fn as_int(self) -> Type {
        match Type::int(self.lane_bits()) {
            Some(lane) => self.with_lane(lane),
            None => self,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.scalar().fmt(f)?;
        if self.is_vector() { write!(f, "x{}", self.lanes()) } else { Ok(()) }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_gives_its_scalar_back() {
        let named = ["bool", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64", "buffer", "image"];
        let named = named.iter().map(|name| Scalar::from_name(name).unwrap());
        for scalar in named.chain(Space::ALL.iter().copied().map(Scalar::Ptr)) {
            let ty = Type::of(scalar).with_lanes(3);
            assert_eq!((ty.scalar(), ty.lanes(), ty.lane_bits()), (scalar, 3, scalar.bits().into()));
        }
    }
}
