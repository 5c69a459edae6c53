//! What instructions read and write, and what they demand of its place.

use amdc_isa as isa;

use super::{Bank, Reg};

/// Registers that must be consecutive; [`Kernel::regs`](super::Kernel::regs) lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tuple {
    /// As bytes, so that an [`Operand`] has room for it in eight.
    start: [u8; 4],
    pub len: u8,
    pub bank: Bank,
}

impl Tuple {
    pub(super) fn new(start: usize, len: usize, bank: Bank) -> Tuple {
        Tuple { start: (start as u32).to_ne_bytes(), len: len as u8, bank }
    }

    #[inline]
    pub(super) fn places(self) -> std::ops::Range<usize> {
        let start = u32::from_ne_bytes(self.start) as usize;
        start..start + usize::from(self.len)
    }
}

/// What an instruction reads or writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Operand {
    #[default]
    None,
    Reg(Reg),
    Tuple(Tuple),
    /// A constant that is legal where it stands, a special register, or registers that have been allocated.
    Fixed(isa::Operand),
    /// A VGPR for code that runs in all lanes, whatever EXEC was. It is not in SSA form, and nothing else may use it.
    WaveTemp(u8),
    /// Registers of a tuple like that, for the result of a matrix instruction.
    WaveSum {
        bank: Bank,
        first: u8,
        len: u8,
    },
    /// Within allocation: the first of the spill slots that go with the instruction's other operand.
    Slot(u32),
}

impl Operand {
    /// A [`Operand::WaveSum`] starts up to this many registers into the whole-wave ones, to be aligned.
    pub const WAVE_SUM_SLACK: u8 = 2;

    #[inline]
    pub fn is_none(self) -> bool {
        matches!(self, Operand::None)
    }
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Operand {
        Operand::Reg(reg)
    }
}

impl From<isa::Operand> for Operand {
    fn from(operand: isa::Operand) -> Operand {
        Operand::Fixed(operand)
    }
}

/// What an instruction demands of an operand's registers. Equal sources are always read from the same ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Constraint {
    /// Any that are consecutive and aligned.
    #[default]
    Any,
    /// A source that must be where this result is. The result may be narrower, and is then its first registers.
    Tied(u8),
    /// A result that may share no register with a source.
    EarlyClobber,
    /// It must start at this register of its bank.
    Fixed(u8),
    /// A result in physical registers that nothing reads. Values that outlive the instruction must be elsewhere.
    Clobber,
}
