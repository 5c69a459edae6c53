//! Instructions as the text that `llvm-mc` assembles to the encoder's bytes, given [`Target::assembler_features`].
//!
//! Any `Inst` prints, also one that has no encoding.

mod control;
mod memory;
mod raw;
mod vector;

use std::fmt::{self, Display, Formatter};

use crate::encoding::always_literal;
use crate::{Flags, InlineFloat, Inst, Kind, Number, Op, Operand, Target, Type, Unit, WaveSize};

pub(crate) use control::unused_alu_bits;
pub(crate) use memory::{DIMS, SCOPES, hint_names};
pub(crate) use vector::{SELS, UNUSED};

/// An instruction in a target's assembly syntax.
#[derive(Clone, Copy, Debug)]
pub struct Assembly<'a> {
    inst: &'a Inst,
    target: Target,
    label: Option<&'a str>,
    dual: Option<&'a Inst>,
}

impl Inst {
    /// The instruction in the target's assembly syntax.
    pub fn display(&self, target: Target) -> Assembly<'_> {
        Assembly { inst: self, target, label: None, dual: None }
    }
}

impl<'a> Assembly<'a> {
    /// Prints `label` in place of a branch's distance, or of a literal.
    pub fn with_label(self, label: &'a str) -> Assembly<'a> {
        Assembly { label: Some(label), ..self }
    }

    /// Prints the second half of a dual-issue pair too.
    pub fn with_dual(self, second: &'a Inst) -> Assembly<'a> {
        Assembly { dual: Some(second), ..self }
    }
}

impl Target {
    /// The value of `-mattr` with which LLVM's tools read and write our syntax.
    pub const fn assembler_features(self, wave: WaveSize) -> &'static str {
        match (wave, self.has_true16()) {
            (WaveSize::Wave32, true) => "+wavefrontsize32,+real-true16",
            (WaveSize::Wave64, true) => "+wavefrontsize64,+real-true16",
            (WaveSize::Wave32, false) => "+wavefrontsize32",
            (WaveSize::Wave64, false) => "+wavefrontsize64",
        }
    }
}

/// One line being written.
struct Line<'a, 'f> {
    out: &'a mut Formatter<'f>,
    inst: &'a Inst,
    target: Target,
    label: Option<&'a str>,
    has_operand: bool,
}

impl Line<'_, '_> {
    fn operand(&mut self, text: impl Display) -> fmt::Result {
        let comma = if std::mem::replace(&mut self.has_operand, true) { "," } else { "" };
        write!(self.out, "{comma} {text}")
    }

    fn modifier(&mut self, is_set: bool, text: impl Display) -> fmt::Result {
        if is_set { write!(self.out, " {text}") } else { Ok(()) }
    }

    fn defs(&mut self) -> fmt::Result {
        self.inst.defs.iter().filter(|def| !def.is_none()).try_for_each(|def| self.operand(def))
    }

    fn scalar(&mut self) -> fmt::Result {
        let (inst, info) = (self.inst, self.inst.op.info());
        let imm_is_first = matches!(inst.op, Op::s_setreg_b32 | Op::s_setreg_imm32_b32);
        self.out.write_str(inst.op.mnemonic(self.target))?;
        self.defs()?;
        if imm_is_first {
            self.immediate()?;
        }
        for index in 0..info.encoded_sources() {
            match self.label.filter(|_| matches!(inst.srcs[index], Operand::Literal(_))) {
                Some(label) => self.operand(label)?,
                None => self.operand(source(inst, index))?,
            }
        }
        if info.has(Flags::IMM) && !imm_is_first { self.immediate() } else { Ok(()) }
    }
}

/// The type by which the assembler reads a source's constants.
pub(crate) fn spelt_type(inst: &Inst, index: usize) -> Type {
    let info = inst.op.info();
    match info.kind {
        Kind::Matrix(matrix) => matrix.constant_type(),
        Kind::Class(Number::F16) => Type::F16,
        _ if info.has(Flags::MIX) => Type::F16,
        _ => info.srcs[index],
    }
}

/// Whether the assembler would make an inline constant of this literal.
fn could_be_inline(bits: u32, ty: Type) -> bool {
    let readings = [Some(bits.into()), Operand::Literal(bits).value(ty)];
    readings.into_iter().flatten().any(|bits| Operand::inline(bits, ty).is_some())
}

/// A source, spelt so that the assembler picks the same code.
fn source(inst: &Inst, index: usize) -> impl Display {
    let (operand, ty) = (inst.srcs[index], spelt_type(inst, index));
    let is_wide = matches!(ty, Type::B64 | Type::I64 | Type::F64);
    fmt::from_fn(move |f| match operand {
        // The assembler puts no modifier on a double that is written as bits.
        Operand::Literal(bits) if ty == Type::F64 && (inst.mods.neg | inst.mods.abs) >> index & 1 != 0 => {
            write!(f, "{:.17e}", f64::from_bits(u64::from(bits) << 32))
        }
        Operand::Literal(bits) if could_be_inline(bits, ty) && !always_literal(inst.op, index) => {
            write!(f, "lit({bits:#x})")
        }
        Operand::Float(InlineFloat::InvTwoPi) if is_wide => f.write_str("0.15915494309189532"),
        _ => operand.fmt(f),
    })
}

impl Display for Assembly<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        raw::prefix(out, self.inst, self.target)?;
        let mut line = Line { out, inst: self.inst, target: self.target, label: self.label, has_operand: false };
        match self.inst.op.info().unit() {
            Unit::Salu | Unit::Control => line.scalar()?,
            Unit::Valu => line.vector()?,
            Unit::Smem | Unit::Ds | Unit::Vmem => line.memory()?,
        }
        self.dual.map_or(Ok(()), |second| write!(out, " :: {}", second.display(self.target)))
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut range = |file: &str, first: u8, count: u8| match count {
            1 => write!(f, "{file}{first}"),
            _ => write!(f, "{file}[{first}:{}]", i32::from(first) + i32::from(count) - 1),
        };
        let name = match *self {
            Operand::Sgpr(first, count) => return range("s", first, count),
            Operand::Vgpr(first, count) => return range("v", first, count),
            Operand::Agpr(first, count) => return range("a", first, count),
            Operand::Ttmp(first, count) => return range("ttmp", first, count),
            Operand::Int(int) => return write!(f, "{int}"),
            Operand::Literal(bits) => return write!(f, "{bits:#x}"),
            Operand::Float(float) => {
                ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"][float as usize]
            }
            Operand::None => "off",
            Operand::Vcc => "vcc",
            Operand::VccLo => "vcc_lo",
            Operand::VccHi => "vcc_hi",
            Operand::Exec => "exec",
            Operand::ExecLo => "exec_lo",
            Operand::ExecHi => "exec_hi",
            Operand::FlatScratch => "flat_scratch",
            Operand::FlatScratchLo => "flat_scratch_lo",
            Operand::FlatScratchHi => "flat_scratch_hi",
            Operand::M0 => "m0",
            Operand::Null => "null",
            Operand::Scc => "src_scc",
            Operand::SharedBase => "src_shared_base",
            Operand::SharedLimit => "src_shared_limit",
            Operand::PrivateBase => "src_private_base",
            Operand::PrivateLimit => "src_private_limit",
        };
        f.write_str(name)
    }
}
