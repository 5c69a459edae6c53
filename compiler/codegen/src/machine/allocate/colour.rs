//! regalloc2 assigns the single registers, around the rows that are already placed.
//!
//! It knows 64 registers a class, so it is run once for each window of 64. It sees one block in which each cell is
//! defined and used once, in `Any` place. Such a value is never split and evicts nothing: it gets a free register, or a
//! stack slot, which here means "not in this window".

use std::cell::RefCell;
use std::ops::Range;

use regalloc2::{
    Block, Ctx, Function, Inst, InstRange, MachineEnv, Operand, OperandConstraint, OperandKind, OperandPos, Output,
    PReg, PRegSet, RegAllocError, RegClass, RegallocOptions, VReg,
};

use super::segments::{Point, Segment};

/// The class that we use. It has all of its 64 registers, which `Int` has not.
pub const CLASS: RegClass = RegClass::Float;

/// The most registers in one run.
pub const WINDOW: u16 = 64;

/// A register that is taken for up to this many instructions is cheaper to model by clobbers than by a value.
const LONGEST_CLOBBER: u32 = 6;

thread_local! {
    /// Only buffers. They cannot move between threads, so a compiler that owned them could not either.
    static CONTEXT: RefCell<Ctx> = RefCell::default();
}

/// A machine of `count` registers.
pub fn machine(count: u16) -> MachineEnv {
    let mut preferred = [PRegSet::empty(); 3];
    preferred[CLASS as usize] = (0..count).map(|number| PReg::new(number.into(), CLASS)).collect();
    MachineEnv {
        preferred_regs_by_class: preferred,
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

/// Runs regalloc2, and hands its answer to `read`.
pub fn run<R>(function: &impl Function, env: &MachineEnv, read: impl FnOnce(&Output) -> R) -> Result<R, RegAllocError> {
    CONTEXT.with_borrow_mut(|context| {
        regalloc2::run_with_ctx(function, env, &RegallocOptions::default(), context).map(read)
    })
}

/// One window's problem. Its instructions are only the moments at which some life ends after another has begun.
#[derive(Default)]
pub struct Window {
    /// For each 64 points: those where lives start, and those where they end.
    events: Vec<[u64; 2]>,
    /// The instruction of each such point.
    inst_at: Vec<u32>,
    /// The operands of instruction `i` are at `bounds[i]..bounds[i + 1]`.
    bounds: Vec<u32>,
    operands: Vec<Operand>,
    unsorted: Vec<(u32, Operand)>,
    clobbers: Vec<PRegSet>,
    values: usize,
}

impl Window {
    /// Calls `assign` with the index and register of each of `wanted` that finds room in `window`, where `taken` lists
    /// what is occupied already.
    pub fn colour(
        &mut self,
        points: Point,
        window: Range<u16>,
        wanted: &[Segment],
        taken: &[(u16, Segment)],
        mut assign: impl FnMut(usize, u16),
    ) -> Result<(), RegAllocError> {
        let taken = taken.iter().filter(|(register, _)| window.contains(register));
        let insts = self.number(points, wanted.iter().chain(taken.clone().map(|(_, segment)| segment)));
        self.clobbers.clear();
        self.clobbers.resize(insts, PRegSet::empty());
        self.unsorted.clear();
        self.values = 0;
        for &segment in wanted {
            self.add_value(segment, OperandConstraint::Any);
        }
        for &(register, segment) in taken {
            let register = PReg::new(usize::from(register - window.start), CLASS);
            let (first, end) = (self.inst_at[segment.from as usize], self.inst_at[segment.to as usize]);
            if end - first <= LONGEST_CLOBBER {
                self.clobbers[first as usize..end as usize].iter_mut().for_each(|set| set.add(register));
            } else {
                self.add_value(segment, OperandConstraint::FixedReg(register));
            }
        }
        self.sort_operands(insts);
        run(self, &machine(window.end - window.start), |output| {
            assert!(output.edits.is_empty(), "regalloc2 split a value that may be anywhere");
            for (operand, place) in self.operands.iter().zip(&output.allocs) {
                let index = operand.vreg().vreg();
                if let Some(register) = place.as_reg()
                    && index < wanted.len()
                    && operand.kind() == OperandKind::Def
                {
                    assign(index, window.start + register.hw_enc() as u16);
                }
            }
        })
    }

    /// Fills `inst_at`, and returns the number of instructions.
    fn number<'a>(&mut self, points: Point, segments: impl Iterator<Item = &'a Segment>) -> usize {
        self.events.clear();
        self.events.resize(points as usize / 64 + 1, [0; 2]);
        self.inst_at.resize(self.inst_at.len().max(points as usize + 1), 0);
        segments.for_each(|segment| {
            self.events[segment.from as usize / 64][0] |= 1 << (segment.from % 64);
            self.events[segment.to as usize / 64][1] |= 1 << (segment.to % 64);
        });
        let (mut inst, mut started) = (0, false);
        for (&[starts, ends], insts) in self.events.iter().zip(self.inst_at.chunks_mut(64)) {
            let mut left = starts | ends;
            while left != 0 {
                let at = left.trailing_zeros();
                let one_ends = ends >> at & 1 != 0;
                inst += u32::from(one_ends & started);
                started = (started & !one_ends) | (starts >> at & 1 != 0);
                insts[at as usize] = inst;
                left &= left - 1;
            }
        }
        inst as usize + 1
    }

    fn add_value(&mut self, segment: Segment, constraint: OperandConstraint) {
        let value = VReg::new(self.values, CLASS);
        self.values += 1;
        self.unsorted.extend([
            (self.inst_at[segment.from as usize], Operand::new(value, constraint, OperandKind::Def, OperandPos::Late)),
            (self.inst_at[segment.to as usize], Operand::new(value, constraint, OperandKind::Use, OperandPos::Early)),
        ]);
    }

    /// A counting sort by instruction.
    fn sort_operands(&mut self, insts: usize) {
        self.bounds.clear();
        self.bounds.resize(insts + 1, 0);
        for &(inst, _) in &self.unsorted {
            self.bounds[inst as usize] += 1;
        }
        for inst in 0..insts {
            self.bounds[inst + 1] += self.bounds[inst];
        }
        self.operands.clear();
        self.operands.extend(self.unsorted.iter().map(|&(_, operand)| operand));
        for &(inst, operand) in &self.unsorted {
            self.bounds[inst as usize] -= 1;
            self.operands[self.bounds[inst as usize] as usize] = operand;
        }
    }
}

impl Function for Window {
    fn num_insts(&self) -> usize {
        self.clobbers.len()
    }

    fn num_blocks(&self) -> usize {
        1
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, _: Block) -> InstRange {
        InstRange::new(Inst::new(0), Inst::new(self.num_insts()))
    }

    fn block_succs(&self, _: Block) -> &[Block] {
        &[]
    }

    fn block_preds(&self, _: Block) -> &[Block] {
        &[]
    }

    fn block_params(&self, _: Block) -> &[VReg] {
        &[]
    }

    fn is_ret(&self, inst: Inst) -> bool {
        inst.index() + 1 == self.num_insts()
    }

    fn is_branch(&self, _: Inst) -> bool {
        false
    }

    fn branch_blockparams(&self, _: Block, _: Inst, _: usize) -> &[VReg] {
        &[]
    }

    #[inline]
    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.bounds[inst.index()] as usize..self.bounds[inst.index() + 1] as usize]
    }

    #[inline]
    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.clobbers[inst.index()]
    }

    fn num_vregs(&self) -> usize {
        self.values
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }
}
