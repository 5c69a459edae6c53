//! What the table records about matrix instructions, and about the conversions of the narrow floats that feed them.

use crate::{Form, Format, Generation, Inst, Kind, Mods, Op, Revision, Sel, Target, Type, WaveSize};

/// The type of a matrix's elements, or of what a [`Conversion`] takes or gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// An IEEE double.
    F64,
    /// An IEEE single.
    F32,
    /// A single of which ten bits of the mantissa count.
    Xf32,
    /// An IEEE half.
    F16,
    /// A bfloat16.
    Bf16,
    /// E4M3, in the dialect that [`Target::has_ocp_fp8`] tells.
    Fp8,
    /// E5M2, likewise.
    Bf8,
    /// E2M3.
    Fp6,
    /// E3M2.
    Bf6,
    /// E2M1.
    Fp4,
    /// The one of [`Element::SMALL_FLOATS`] that [`Broadcast`] names.
    F8F6F4,
    /// A 32-bit integer.
    I32,
    /// A byte: signed in an MFMA, and in a WMMA if [`Mods::neg`] says so.
    I8,
    /// Half a byte, signed if [`Mods::neg`] says so.
    I4,
}

impl Element {
    /// What [`Element::F8F6F4`] may stand for, in the order of the encodings.
    pub const SMALL_FLOATS: [Element; 5] = [Element::Fp8, Element::Bf8, Element::Fp6, Element::Bf6, Element::Fp4];

    /// Its width; that of the widest for `F8F6F4`.
    pub const fn bits(self) -> u32 {
        match self {
            Element::F64 => 64,
            Element::F32 | Element::Xf32 | Element::I32 => 32,
            Element::F16 | Element::Bf16 => 16,
            Element::Fp8 | Element::Bf8 | Element::F8F6F4 | Element::I8 => 8,
            Element::Fp6 | Element::Bf6 => 6,
            Element::Fp4 | Element::I4 => 4,
        }
    }

    /// Whether it is an integer.
    pub const fn is_integer(self) -> bool {
        matches!(self, Element::I32 | Element::I8 | Element::I4)
    }
}

/// The product `D = A * B + C` that a wave computes together, for each of `blocks` independent sets of matrices.
///
/// The sources are A, B and C. A and B are VGPRs, or AGPRs where there are any. C and D are in one file, on gfx908 the
/// AGPRs. C may be an inline constant of [`Matrix::constant_type`], which every element gets, except on gfx908.
///
/// An MFMA's modifiers are its [`Broadcast`], and for f64 from gfx942 `neg`. In a WMMA on 16-bit floats, `neg` and
/// `neg_hi` negate the even and odd elements of A and B; in any on floats, `neg_hi` clears the signs of C and `neg` then
/// negates it. On integers `neg` makes A or B signed, and `clamp` saturates. On gfx11, 16-bit elements of C and D take
/// a register each: the high half with bit 2 of `op_sel`. The other half of D is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Matrix {
    /// The rows of A, C and D.
    pub m: u8,
    /// The columns of B, C and D.
    pub n: u8,
    /// The columns of A and the rows of B.
    pub k: u8,
    /// How many products there are.
    pub blocks: u8,
    /// The elements of A.
    pub a: Element,
    /// The elements of B.
    pub b: Element,
    /// The elements of C and D.
    pub c: Element,
}

impl Matrix {
    /// The target's instruction for this product. Its factors are `F8F6F4` where the instruction's are.
    pub fn op(self, target: Target) -> Option<Op> {
        Op::matrix_ops(target).find(|op| op.matrix() == Some(self))
    }

    /// The same, with `F8F6F4` replaced by the types that the modifiers name. `None` if they name none.
    pub fn resolved(self, mods: &Mods) -> Option<Matrix> {
        if self.a != Element::F8F6F4 {
            return Some(self);
        }
        let Broadcast { cbsz, blgp, .. } = Broadcast::from_imm(mods.imm);
        let named = |code: u8| Element::SMALL_FLOATS.get(usize::from(code)).copied();
        Some(Matrix { a: named(cbsz)?, b: named(blgp)?, ..self })
    }

    /// The registers of A, of B, and of C or D.
    pub const fn dwords(self, target: Target, wave: WaveSize) -> [u8; 3] {
        // gfx11 repeats the factors in every 16 lanes, and packs no results.
        let is_gfx11 = matches!(target.generation(), Generation::Gfx11);
        let factor_bits = 32 * if is_gfx11 { 16 } else { wave.lanes() };
        let (m, n, depth) = (self.m as u32, self.n as u32, self.k as u32 * self.blocks as u32);
        let result_bits = if is_gfx11 { 32 } else { self.c.bits() };
        [
            (m * depth * self.a.bits()).div_ceil(factor_bits) as u8,
            (n * depth * self.b.bits()).div_ceil(factor_bits) as u8,
            (m * n * self.blocks as u32 * result_bits / (32 * wave.lanes())) as u8,
        ]
    }

    /// The type by which C reads an inline constant.
    pub const fn constant_type(self) -> Type {
        match self.c {
            Element::F64 => Type::F64,
            Element::F16 => Type::F16,
            Element::Bf16 => Type::Bf16,
            Element::I32 => Type::B32,
            _ => Type::F32,
        }
    }

    /// Whether D is written before the sources have all been read. If so it may share no register with A or B, nor
    /// with C unless it is C.
    pub const fn clobbers_early(self, target: Target) -> bool {
        !target.has_agprs() || self.dwords(target, WaveSize::Wave64)[2] > 4
    }

    /// The cycles for which it holds the matrix pipe, as AMD's matrix instruction calculator gives them, and for
    /// gfx950 LLVM's `SISchedule.td`. `F8F6F4` counts as its slowest.
    pub const fn cycles(self, target: Target) -> u16 {
        use {Element::*, Revision::*};
        let bits = if self.a.bits() > self.b.bits() { self.a.bits() } else { self.b.bits() };
        match (target.revision(), self.a) {
            (Gfx1200, _) => bits.next_multiple_of(8) as u16,
            (Gfx1100 | Gfx1150, I4) => 16,
            (Gfx1100 | Gfx1150, _) => 32,
            (_, F64) if self.m == 4 => 16,
            (Gfx950, F64) => 64,
            (Gfx950, _) if self.m as u32 * self.k as u32 == 2048 && bits == 8 => 2 * self.m as u16,
            (Gfx942 | Gfx950, _) if self.blocks == 1 && !matches!(self.a, F32 | F64) => self.m as u16,
            _ => 2 * self.m as u16,
        }
    }
}

/// The modifiers of an MFMA, which are its [`Mods::imm`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Broadcast {
    /// Each `1 << cbsz` blocks share one block of A. With `F8F6F4`, the type of A. Three bits.
    pub cbsz: u8,
    /// Which of them that is. Four bits.
    pub abid: u8,
    /// The pattern by which lanes read B from other lanes. With `F8F6F4`, the type of B. Three bits.
    pub blgp: u8,
}

impl Broadcast {
    /// As an immediate.
    pub const fn imm(self) -> u16 {
        self.cbsz as u16 | (self.abid as u16) << 3 | (self.blgp as u16) << 7
    }

    /// The inverse of [`Broadcast::imm`].
    pub const fn from_imm(imm: u16) -> Broadcast {
        Broadcast { cbsz: imm as u8 & 7, abid: imm as u8 >> 3 & 15, blgp: (imm >> 7) as u8 }
    }
}

/// A conversion to or from floats of at most eight bits, which are one field of a register; see [`Op::with_field`].
///
/// The sources are the values (two for a pair of singles), the random bits if `stochastic`, the scale if `scaled`, and,
/// where the result is the narrow one, the register whose other fields are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Conversion {
    /// What it takes.
    pub from: Element,
    /// What it gives.
    pub to: Element,
    /// How many values: one or two.
    pub count: u8,
    /// The narrow value stands for itself times the power of two in a single's exponent.
    pub scaled: bool,
    /// Random bits are added to the mantissa first.
    pub stochastic: bool,
}

impl Conversion {
    /// The target's instruction for it.
    pub fn op(self, target: Target) -> Option<Op> {
        Op::of_format(Format::Vop).iter().copied().find(|op| op.info().kind == Kind::Convert(self) && op.is_on(target))
    }

    /// Whether the result is the narrow one.
    pub const fn narrows(self) -> bool {
        self.to.bits() < self.from.bits()
    }

    /// The width of the field that holds the narrow values: 8 or 16.
    pub const fn field_bits(self) -> u32 {
        self.count as u32 * if self.narrows() { self.to.bits() } else { self.from.bits() }
    }

    /// The `op_sel` that picks each field. `None` where SDWA does.
    pub(crate) fn selectors(self, target: Target) -> Option<&'static [u8]> {
        Some(match (self.narrows(), self.field_bits()) {
            (true, 16) => &[0, 8],
            (true, _) => &[0, 4, 8, 12],
            _ if !self.scaled && target.has_sdwa() => return None,
            (false, 16) => &[0, 1],
            _ if self.scaled => &[0, 1, 2, 3],
            _ => &[0, 2, 1, 3],
        })
    }
}

impl Op {
    /// The product that it computes, if it is a matrix instruction.
    #[inline]
    pub const fn matrix(self) -> Option<Matrix> {
        if let Kind::Matrix(matrix) = self.info().kind { Some(matrix) } else { None }
    }

    /// The target's matrix instructions.
    pub fn matrix_ops(target: Target) -> impl Iterator<Item = Op> {
        Op::of_format(Format::Vop3p).iter().copied().filter(move |op| op.matrix().is_some() && op.is_on(target))
    }

    /// The form and modifiers with which a [`Conversion`] works on field `index`, counted from the low bits.
    pub fn with_field(self, index: u8, target: Target) -> Option<(Form, Mods)> {
        let Kind::Convert(conversion) = self.info().kind else { return None };
        let (bits, mut mods) = (conversion.field_bits(), Mods::default());
        let form = match conversion.selectors(target) {
            _ if index == 0 => Form::Native,
            Some(selectors) => {
                mods.op_sel = *selectors.get(usize::from(index))?;
                if self.has_short_form(target) { Form::Vop3 } else { Form::Native }
            }
            None => {
                mods.src_sel[0] = Sel::from_field(bits * u32::from(index), bits)?;
                Form::Sdwa
            }
        };
        Some((form, mods))
    }
}

impl Inst {
    /// The registers of a matrix instruction's A, B and C. `None` for others, and where the modifiers name no type.
    pub fn matrix_dwords(&self, target: Target, wave: WaveSize) -> Option<[u8; 3]> {
        Some(self.op.matrix()?.resolved(&self.mods)?.dwords(target, wave))
    }
}
