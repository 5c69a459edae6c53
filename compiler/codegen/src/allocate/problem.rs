//! What is known of one register file while it is being allocated.

use amdc_isa::{self as isa, Op, Target, WaveSize};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};

use super::rows::{Cell, Rows};
use super::segments::{Point, Step};
use crate::mir::{Bank, Block, InstId, Kernel, Operand, Reg};

/// The number that stands for the low dword of VCC among the SGPRs. The high dword has the next.
pub const VCC: u16 = 106;
/// The number that stands for a scalar result that is thrown away.
pub const NULL: u16 = 125;

/// One register file of one kind of wave.
#[derive(Clone, Copy)]
pub struct File {
    pub bank: Bank,
    pub target: Target,
    pub wave: WaveSize,
}

impl File {
    /// What the first register of a tuple of `width` must be a multiple of.
    pub fn alignment(self, width: usize) -> u8 {
        match (self.bank, width) {
            (_, 0 | 1) => 1,
            (Bank::Vector, _) => 1 + u8::from(self.target.needs_aligned_vgprs()),
            (Bank::Scalar, 2) => 2,
            (Bank::Scalar, _) => 4,
        }
    }

    /// `count` registers from `first`.
    #[inline]
    pub fn registers(self, first: u16, count: usize) -> Operand {
        Operand::Fixed(match (self.bank, first) {
            (Bank::Vector, _) => isa::Operand::Vgpr(first as u8, count as u8),
            (Bank::Scalar, ..VCC) => isa::Operand::Sgpr(first as u8, count as u8),
            (Bank::Scalar, VCC) if count == 2 => isa::Operand::Vcc,
            (Bank::Scalar, VCC) => isa::Operand::VccLo,
            (Bank::Scalar, NULL) => isa::Operand::Null,
            (Bank::Scalar, _) => isa::Operand::VccHi,
        })
    }

    /// The instruction that copies one register.
    pub fn mov(self) -> Op {
        if self.bank == Bank::Vector { Op::v_mov_b32 } else { Op::s_mov_b32 }
    }

    /// Whether `operand` is virtual registers of this file.
    #[inline]
    pub fn holds(self, kernel: &Kernel, operand: Operand) -> bool {
        kernel.bank_of(operand) == Some(self.bank)
    }
}

/// A virtual register. It is known by the cell that it started in.
#[derive(Clone, Copy, Default)]
pub struct Value {
    /// Where it is defined.
    pub block: u32,
    pub start: Point,
    /// The end of its last use.
    pub end: Point,
    /// The start of the block of its last use.
    pub last_block_start: Point,
    /// The end of its first use in its own block, or 0.
    pub first_use: Point,
    /// The end of the last use that is known to read its own register, or 0.
    pub needed: Point,
    /// Its definition and uses, those in loops counting more.
    pub weight: u32,
    /// The last of its uses in other blocks.
    pub far_use: Option<u32>,
    /// Its bits, if it is made by moving a constant.
    pub constant: Option<u32>,
    /// The latest copy of it that was made for a tuple.
    pub last_copy: Option<(Cell, Step)>,
    /// For a constant: nothing reads it, so it is not made.
    pub dropped: bool,
}

/// An operand that is read from consecutive registers, or from those of the result that it is tied to.
#[derive(Clone, Copy)]
pub struct Gather {
    pub step: Step,
    pub block_start: Step,
    pub operand: Operand,
    pub alignment: u8,
    /// Its first cell: for a tie from the start, otherwise after coalescing.
    pub first: PackedOption<Cell>,
    pub is_tie: bool,
}

/// A part of the parallel copy before a step.
#[derive(Clone, Copy)]
pub struct Move {
    pub step: Step,
    pub to: Cell,
    pub from: Source,
}

#[derive(Clone, Copy)]
pub enum Source {
    Cell(Cell),
    Constant(u32),
}

/// A place where a lane mask is read or written, and where VCC is required or gives a shorter instruction.
#[derive(Clone, Copy)]
pub struct MaskOperand {
    pub step: Step,
    pub operand: Operand,
    pub is_def: bool,
    pub wish: VccWish,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum VccWish {
    Required,
    Shorter,
    /// A result that may as well be thrown away, if it is dead.
    Indifferent,
}

#[derive(Default)]
pub struct Problem {
    pub rows: Rows,
    /// One for each of the first cells.
    pub values: PrimaryMap<Cell, Value>,
    pub value_of: Vec<PackedOption<Cell>>,
    /// The first step of each block, and the step after the last.
    pub block_starts: Vec<Step>,
    /// In order of their steps; a tie comes before the other operands of its instruction.
    pub gathers: Vec<Gather>,
    pub moves: Vec<Move>,
    /// In order of their steps, reads before writes.
    pub masks: Vec<MaskOperand>,
    /// A result and an operand that would make a shorter instruction in the same register.
    pub affinities: Vec<(Cell, Cell)>,
    /// The first value and the width of each constant.
    pub constants: Vec<(Cell, u8)>,
    /// The same for each scalar result that is loaded, or not as wide as a lane mask.
    pub unlike_masks: Vec<(Cell, u8)>,
    /// Empty, and kept for its memory.
    pub spare_list: Vec<InstId>,
}

impl Problem {
    pub fn reset(&mut self, kernel: &Kernel) {
        self.rows.clear(kernel.reg_count());
        self.values.clear();
        self.values.reserve(kernel.reg_count());
        self.value_of.clear();
        self.value_of.resize(kernel.reg_count(), None.into());
        self.gathers.clear();
        self.moves.clear();
        self.masks.clear();
        self.affinities.clear();
        self.constants.clear();
        self.unlike_masks.clear();
        self.block_starts.clear();
        let mut next = 0;
        for block in kernel.blocks.values() {
            self.block_starts.push(Step(next));
            next += block.insts.len() as u32 + 1;
        }
        self.block_starts.push(Step(next));
    }

    /// The value of `reg`, unless it is undefined or of the other bank.
    #[inline]
    pub fn value(&self, reg: Reg) -> Option<Cell> {
        self.value_of[reg.index()].expand()
    }

    pub fn first_step(&self, block: Block) -> Step {
        self.block_starts[block.index()]
    }

    pub fn terminator_step(&self, block: Block) -> Step {
        Step(self.block_starts[block.index() + 1].0 - 1)
    }

    pub fn points(&self) -> Point {
        self.block_starts.last().map_or(0, |step| step.start())
    }

    /// The gathers of one step.
    pub fn gathers_at(&self, step: Step) -> &[Gather] {
        let rest = &self.gathers[self.gathers.partition_point(|gather| gather.step < step)..];
        &rest[..rest.iter().take_while(|gather| gather.step == step).count()]
    }

    /// The first cell of `operand`, where `gathers` are those of its step if it is read, and none if it is written.
    #[inline]
    pub fn first_cell(&self, kernel: &Kernel, gathers: &[Gather], operand: &Operand) -> Option<Cell> {
        let regs = kernel.regs(operand);
        match gathers.iter().find(|gather| kernel.regs(&gather.operand) == regs) {
            Some(gather) => gather.first.expand(),
            None => self.value(*regs.first()?),
        }
    }
}
