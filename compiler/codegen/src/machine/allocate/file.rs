//! One register file: how its registers are named, aligned and copied.

use amdc_isa::{self as isa, Format, Op, Target, Type, WaveSize};

use crate::machine::mir::{Bank, Constraint, Draft, InstRef, Kernel, Kind, Operand};

/// The number that stands for the low dword of VCC among the SGPRs. The high dword has the next.
pub const VCC: u16 = 106;
/// The number that stands for a scalar result that is thrown away.
pub const NULL: u16 = 125;
/// More than the highest register number of any file.
pub const REGISTERS: usize = 256;

/// One register file of one kind of wave.
#[derive(Clone, Copy)]
pub struct File {
    pub bank: Bank,
    pub target: Target,
    pub wave: WaveSize,
}

impl File {
    pub fn name(self) -> &'static str {
        match self.bank {
            Bank::Scalar => "SGPRs",
            Bank::Vector => "VGPRs",
            Bank::Accumulator => "AGPRs",
        }
    }

    /// What the first register of a tuple of `width` must be a multiple of.
    pub fn alignment(self, width: usize) -> u8 {
        match (self.bank, width) {
            (_, 0 | 1) => 1,
            (Bank::Scalar, 2) => 2,
            (Bank::Scalar, _) => 4,
            _ => 1 + u8::from(self.target.needs_aligned_vgprs()),
        }
    }

    /// Where tuples are aligned, so are a single address of an image access and the data of a GWS instruction.
    pub fn source_alignment(self, inst: InstRef, slot: usize, width: usize) -> u8 {
        let is_special = || inst.kind == Kind::GwsInit || inst.info().is_some_and(|info| info.format == Format::Image);
        self.alignment(if slot == 0 && self.target.needs_aligned_vgprs() && is_special() {
            width.max(2)
        } else {
            width
        })
    }

    /// Whether a source cannot be read from just any register, so that its values may have to be copied into place.
    #[inline]
    pub fn is_gathered(self, inst: InstRef, slot: usize) -> bool {
        let is_bound =
            |other: usize| inst.srcs[other] == inst.srcs[slot] && inst.src_constraint(other) != Constraint::Any;
        matches!(inst.srcs[slot], Operand::Tuple(_))
            || self.source_alignment(inst, slot, 1) > 1
            || inst.is_constrained() && (0..inst.srcs.len()).any(is_bound)
    }

    /// `count` registers from `first`.
    #[inline]
    pub fn registers(self, first: u16, count: usize) -> Operand {
        Operand::Fixed(match (self.bank, first) {
            (Bank::Vector, _) => isa::Operand::Vgpr(first as u8, count as u8),
            (Bank::Accumulator, _) => isa::Operand::Agpr(first as u8, count as u8),
            (Bank::Scalar, ..VCC) => isa::Operand::Sgpr(first as u8, count as u8),
            (Bank::Scalar, VCC) if count == 2 => isa::Operand::Vcc,
            (Bank::Scalar, VCC) => isa::Operand::VccLo,
            (Bank::Scalar, NULL) => isa::Operand::Null,
            (Bank::Scalar, _) => isa::Operand::VccHi,
        })
    }

    /// The inverse of [`File::registers`]. It is empty for an operand that names none of them.
    pub fn numbers(self, operand: Operand) -> std::ops::Range<u16> {
        let Operand::Fixed(fixed) = operand else { return 0..0 };
        let first = match (self.bank, fixed) {
            (Bank::Vector, isa::Operand::Vgpr(first, _))
            | (Bank::Accumulator, isa::Operand::Agpr(first, _))
            | (Bank::Scalar, isa::Operand::Sgpr(first, _)) => first.into(),
            (Bank::Scalar, isa::Operand::Vcc | isa::Operand::VccLo) => VCC,
            (Bank::Scalar, isa::Operand::VccHi) => VCC + 1,
            _ => return 0..0,
        };
        first..first + u16::from(fixed.dwords())
    }

    /// The instruction that copies one register.
    pub fn copy(self, to: Operand, from: Operand) -> Draft {
        let op = match self.bank {
            Bank::Scalar => Op::s_mov_b32,
            Bank::Vector => Op::v_mov_b32,
            Bank::Accumulator => Op::v_accvgpr_mov_b32,
        };
        Draft::new(op, &[to], &[from])
    }

    /// The instruction that puts `bits` in one register.
    pub fn constant(self, to: Operand, bits: u32) -> Draft {
        let source = isa::Operand::inline(bits.into(), Type::B32).unwrap_or(isa::Operand::Literal(bits)).into();
        match self.bank {
            Bank::Accumulator => Draft::new(Op::v_accvgpr_write_b32, &[to], &[source]),
            _ => self.copy(to, source),
        }
    }

    /// Whether `operand` is virtual registers of this file.
    #[inline]
    pub fn holds(self, kernel: &Kernel, operand: Operand) -> bool {
        kernel.bank_of(operand) == Some(self.bank)
    }
}
