//! What is known of one register file while it is being allocated.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};

use super::rows::{Cell, Rows};
use super::segments::{Point, Step};
use crate::machine::mir::{Block, InstId, Kernel, Operand, Reg};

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
    /// The register that the instruction names for it.
    pub fixed: Option<u8>,
    /// It is a copy in any case: its instruction names registers, which may disagree with the values' other demands.
    pub is_copied: bool,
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
    /// The file is nearly full, so no life is made longer to save an instruction or a wait.
    pub is_crowded: bool,
    /// The number of registers up to the last that an instruction names or clobbers.
    pub named: u16,
    /// The steps that clobber registers, with how many.
    pub clobbers: Vec<(Step, u32)>,
    /// The results that must be in named registers, and are tied to no source.
    pub fixed_results: Vec<(Cell, Step)>,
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
    pub fn reset(&mut self, kernel: &Kernel, is_crowded: bool) {
        (self.is_crowded, self.named) = (is_crowded, 0);
        self.clobbers.clear();
        self.fixed_results.clear();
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

    /// The gathers of `step`, which is the last that has any so far.
    pub fn gathers_of_last(&self, step: Step) -> impl Iterator<Item = &Gather> {
        self.gathers.iter().rev().take_while(move |gather| gather.step == step)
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
