//! Physical operands, their types, and the rules of constants.
//!
//! [`Operand::constant`] and [`Operand::value`] are inverses: a constant made for a type reads back as the same bits.

use crate::WaveSize;

/// How an instruction reads or writes an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// No operand in this slot.
    None,
    /// A 16-bit integer.
    B16,
    /// An IEEE half.
    F16,
    /// A bfloat16.
    Bf16,
    /// Two 16-bit integers.
    B16x2,
    /// Two IEEE halves.
    F16x2,
    /// Two bfloat16s.
    Bf16x2,
    /// A 32-bit integer.
    B32,
    /// An IEEE single.
    F32,
    /// A 64-bit integer whose literals are zero-extended.
    B64,
    /// A 64-bit integer whose literals are sign-extended.
    I64,
    /// An IEEE double. A literal is its high dword.
    F64,
    /// Two IEEE singles in a pair of registers.
    F32x2,
    /// Three dwords.
    B96,
    /// Four dwords.
    B128,
    /// Eight dwords.
    B256,
    /// Sixteen dwords.
    B512,
    /// Thirty-two dwords.
    B1024,
    /// 256 bytes across the wave: two dwords in a wave of 32, and one in a wave of 64.
    Wave256,
    /// 512 bytes across the wave.
    Wave512,
    /// One bit a lane, in one or two SGPRs.
    Mask,
    /// The width depends on the other operands or the modifiers; see [`slot`](crate::slot) and
    /// [`Matrix::dwords`](crate::Matrix::dwords).
    Varies,
}

impl Type {
    /// The registers that the operand takes; 0 for `None` and `Varies`.
    pub const fn dwords(self, wave: WaveSize) -> u8 {
        match self {
            Type::None | Type::Varies => 0,
            Type::B16 | Type::F16 | Type::Bf16 | Type::B16x2 | Type::F16x2 | Type::Bf16x2 | Type::B32 | Type::F32 => 1,
            Type::B64 | Type::I64 | Type::F64 | Type::F32x2 => 2,
            Type::B96 => 3,
            Type::B128 => 4,
            Type::B256 => 8,
            Type::B512 => 16,
            Type::B1024 => 32,
            Type::Wave256 => 2 / wave.mask_dwords(),
            Type::Wave512 => 4 / wave.mask_dwords(),
            Type::Mask => wave.mask_dwords(),
        }
    }

    /// Whether it is a single 16-bit value.
    pub const fn is_16_bit(self) -> bool {
        matches!(self, Type::B16 | Type::F16 | Type::Bf16)
    }

    /// Whether it is one float or a pair.
    pub const fn is_float(self) -> bool {
        matches!(self, Type::F16 | Type::Bf16 | Type::F16x2 | Type::Bf16x2 | Type::F32 | Type::F64 | Type::F32x2)
    }

    /// Whether it is a pair of values.
    pub const fn is_packed(self) -> bool {
        matches!(self, Type::B16x2 | Type::F16x2 | Type::Bf16x2 | Type::F32x2)
    }
}

/// A float that needs no literal, in the order of the encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InlineFloat {
    /// 0.5
    Half,
    /// -0.5
    MinusHalf,
    /// 1.0
    One,
    /// -1.0
    MinusOne,
    /// 2.0
    Two,
    /// -2.0
    MinusTwo,
    /// 4.0
    Four,
    /// -4.0
    MinusFour,
    /// 1 / 2π
    InvTwoPi,
}

impl InlineFloat {
    /// Every one, in the order of the encodings.
    pub const ALL: [InlineFloat; 9] = {
        use InlineFloat::*;
        [Half, MinusHalf, One, MinusOne, Two, MinusTwo, Four, MinusFour, InvTwoPi]
    };

    /// What an operand of the type reads. 16-bit integer operands get the bits of the single, not of the half.
    const fn bits(self, ty: Type) -> u64 {
        let (half, exponent_one, sign, inv_two_pi): (u64, u64, u64, u64) = match ty {
            Type::F16 | Type::F16x2 => (0x3800, 1 << 10, 1 << 15, 0x3118),
            Type::Bf16 | Type::Bf16x2 => (0x3f00, 1 << 7, 1 << 15, 0x3e22),
            Type::B64 | Type::I64 | Type::F64 => (0x3fe << 52, 1 << 52, 1 << 63, 0x3fc4_5f30_6dc9_c882),
            _ => (0x3f00_0000, 1 << 23, 1 << 31, 0x3e22_f983),
        };
        match self {
            InlineFloat::InvTwoPi => inv_two_pi,
            _ => half + self as u64 / 2 * exponent_one + self as u64 % 2 * sign,
        }
    }
}

/// A register range or a constant. A range is its first register and its length in dwords.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Operand {
    /// An unused slot, or an address that is `off`.
    #[default]
    None,
    /// Scalar registers.
    Sgpr(u8, u8),
    /// Vector registers.
    Vgpr(u8, u8),
    /// Accumulation registers.
    Agpr(u8, u8),
    /// Trap registers.
    Ttmp(u8, u8),
    /// All 64 bits of VCC. In a wave of 32 the mask is `VccLo`; see [`Operand::vcc`].
    Vcc,
    /// The low dword of VCC.
    VccLo,
    /// The high dword of VCC.
    VccHi,
    /// All 64 bits of EXEC. In a wave of 32 the mask is `ExecLo`; see [`Operand::exec`].
    Exec,
    /// The low dword of EXEC.
    ExecLo,
    /// The high dword of EXEC.
    ExecHi,
    /// The scratch base, an operand before gfx10.
    FlatScratch,
    /// Its low dword.
    FlatScratchLo,
    /// Its high dword.
    FlatScratchHi,
    /// M0.
    M0,
    /// Reads as zero and drops what is written, at any width. From gfx10.
    Null,
    /// SCC as a source.
    Scc,
    /// The first flat address of LDS. Read it as 64 bits.
    SharedBase,
    /// The last flat address of LDS.
    SharedLimit,
    /// The first flat address of scratch. Read it as 64 bits.
    PrivateBase,
    /// The last flat address of scratch.
    PrivateLimit,
    /// An inline integer, -16 to 64.
    Int(i8),
    /// An inline float.
    Float(InlineFloat),
    /// A dword that follows the instruction.
    Literal(u32),
}

impl Operand {
    /// VCC as a lane mask.
    pub const fn vcc(wave: WaveSize) -> Operand {
        match wave {
            WaveSize::Wave32 => Operand::VccLo,
            WaveSize::Wave64 => Operand::Vcc,
        }
    }

    /// EXEC as a lane mask.
    pub const fn exec(wave: WaveSize) -> Operand {
        match wave {
            WaveSize::Wave32 => Operand::ExecLo,
            WaveSize::Wave64 => Operand::Exec,
        }
    }

    /// The registers in the operand; 0 for what has no width of its own.
    pub const fn dwords(self) -> u8 {
        use Operand::*;
        match self {
            Sgpr(_, count) | Vgpr(_, count) | Agpr(_, count) | Ttmp(_, count) => count,
            Vcc | Exec | FlatScratch => 2,
            VccLo | VccHi | ExecLo | ExecHi | FlatScratchLo | FlatScratchHi | M0 => 1,
            _ => 0,
        }
    }

    /// Whether the slot is unused.
    pub const fn is_none(self) -> bool {
        matches!(self, Operand::None)
    }

    /// Whether it is a range of VGPRs or AGPRs.
    pub const fn is_vector(self) -> bool {
        matches!(self, Operand::Vgpr(..) | Operand::Agpr(..))
    }

    /// Whether it is an inline constant or a literal.
    pub const fn is_constant(self) -> bool {
        matches!(self, Operand::Int(_) | Operand::Float(_) | Operand::Literal(_))
    }

    /// Whether a VALU instruction reads it over the constant bus.
    pub const fn uses_constant_bus(self) -> bool {
        !self.is_vector() && !matches!(self, Operand::None | Operand::Null | Operand::Int(_) | Operand::Float(_))
    }

    /// The inline constant that an operand of type `ty` reads as `bits`. Bits beyond the type's width are ignored.
    ///
    /// The constant of a packed operand is the whole register, before `op_sel`: an integer is sign-extended through
    /// both halves, and a float sits in the low one. For the same value in both lanes, ask with the lane's type and
    /// set [`Mods::hi_from_lo`](crate::Mods::hi_from_lo). A `Mask` is taken to have 64 bits.
    ///
    /// The one exception is `v_pk_fmac_f16` from gfx11, which copies an inline constant to both halves.
    pub fn inline(bits: u64, ty: Type) -> Option<Operand> {
        let unused = 64 - constant_width(ty);
        let signed = (bits << unused) as i64 >> unused;
        if (-16..=64).contains(&signed) {
            return Some(Operand::Int(signed as i8));
        }
        let bits = bits << unused >> unused;
        InlineFloat::ALL.into_iter().find(|float| float.bits(ty) == bits && ty != Type::Mask).map(Operand::Float)
    }

    /// [`Operand::inline`], or else the literal that reads as `bits`. The rules are the same on every target, but
    /// not every encoding takes a literal.
    pub fn constant(bits: u64, ty: Type) -> Option<Operand> {
        Operand::inline(bits, ty).or_else(|| {
            let literal = match ty {
                Type::F64 => (bits as u32 == 0).then_some((bits >> 32) as u32),
                Type::B64 => u32::try_from(bits).ok(),
                // The manuals disagree on which operands extend the sign, so rely on it for none.
                Type::I64 => i32::try_from(bits).ok().map(i32::cast_unsigned),
                _ if ty.is_16_bit() => Some(u32::from(bits as u16)),
                _ => (constant_width(ty) == 32).then_some(bits as u32),
            };
            literal.map(Operand::Literal)
        })
    }

    /// What an operand of type `ty` reads from this constant, before modifiers: 64 bits for a 64-bit type or a mask,
    /// else a dword, of which a 16-bit operand takes one half.
    pub fn value(self, ty: Type) -> Option<u64> {
        let bits = match (self, ty) {
            (Operand::Int(int), _) => i64::from(int) as u64,
            (Operand::Float(float), _) => float.bits(ty),
            (Operand::Literal(bits), Type::F64) => u64::from(bits) << 32,
            (Operand::Literal(bits), Type::I64) => i64::from(bits as i32) as u64,
            (Operand::Literal(bits), _) => bits.into(),
            _ => return None,
        };
        Some(if constant_width(ty) == 64 { bits } else { bits & 0xffff_ffff })
    }
}

const fn constant_width(ty: Type) -> u32 {
    match ty.dwords(WaveSize::Wave64) {
        _ if ty.is_16_bit() => 16,
        0 | 1 => 32,
        _ => 64,
    }
}
