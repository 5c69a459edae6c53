//! Turns the lane's graph into the wave's: divergent branches become changes of EXEC.
//!
//! The wave walks the layout as [`Waiting`](crate::middle::shape::Waiting) describes. Lanes that branch ahead are turned off,
//! and turned on again where they wait, in the cheapest of the ways that [`Rejoin`] lists. Saved masks are ordinary
//! SGPR values. VGPRs have been allocated by now, so an edge that needs no copies costs nothing.

mod gathered;
mod route;
mod tags;

use amdc_ir::Pos;
use amdc_isa::{self as isa, Op, WaveSize};
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use crate::machine::mir::{Bank, Block, BlockData, Draft, InstId, Kernel, Kind, Operand, Reg, Regs, Terminator, Test};
use crate::middle::shape::Shape;
use gathered::{Gathered, List};
use route::{Rejoin, Route};
pub use tags::reserve_tags;

/// `uses` counts the readers of each lane mask.
#[inline(never)]
pub fn insert_masks(kernel: &mut Kernel, shape: &mut Shape, uses: &SecondaryMap<Reg, u32>, mode: &crate::abi::Mode) {
    if !shape.diverges.values().any(|&diverges| diverges) {
        return;
    }
    let route = Route::new(kernel, shape, tags::are_reserved(shape));
    let lane_blocks = std::mem::take(&mut kernel.blocks);
    kernel.blocks = PrimaryMap::with_capacity(2 * lane_blocks.len());
    let mut masker = Masker {
        exec: isa::Operand::exec(mode.wave).into(),
        mode,
        kernel,
        shape,
        route: &route,
        uses,
        states: lane_blocks.keys().map(|_| State::default()).collect(),
        gathered: Gathered::default(),
        list: List::EMPTY,
        current: Block::new(0),
    };
    for (block, data) in lane_blocks.into_iter().filter(|(block, _)| !route[*block].is_dropped) {
        masker.enter(block, data.params, data.loop_depth);
        let entering = std::mem::replace(&mut masker.kernel[masker.current].insts, data.insts);
        if !entering.is_empty() {
            masker.kernel[masker.current].insts.splice(0..0, entering);
        }
        masker.leave(block, data.terminator);
    }
}

/// An edge of the wave's graph whose target has not been made yet.
#[derive(Clone, Copy)]
struct Arrival {
    from: Block,
    successor: usize,
    list: List,
}

/// What is kept for a block of the lane's graph.
#[derive(Default)]
struct State {
    arrivals: SmallVec<[Arrival; 2]>,
    /// A register with the lanes that run the block.
    lanes: Option<Operand>,
    /// For [`Rejoin::Remainder`]: the branch's mask, and whether it is set in the lanes that come here.
    condition: Option<(Operand, bool)>,
    /// For a header: where it is in the wave's graph.
    start: Option<Block>,
}

struct Masker<'a> {
    kernel: &'a mut Kernel,
    shape: &'a Shape,
    route: &'a Route,
    uses: &'a SecondaryMap<Reg, u32>,
    mode: &'a crate::abi::Mode,
    exec: Operand,
    states: PrimaryMap<Block, State>,
    gathered: Gathered,
    /// The masks gathered so far on the path to `current`.
    list: List,
    /// The block of the wave's graph that is being filled.
    current: Block,
}

impl Masker<'_> {
    fn enter(&mut self, block: Block, params: Regs, loop_depth: u32) {
        let step = self.route[block];
        self.current = self.kernel.blocks.push(BlockData { params, loop_depth, ..BlockData::default() });
        self.connect_arrivals(block);
        self.states[block].start = Some(self.current);
        self.states[block].lanes = step.same_lanes_as.and_then(|earlier| self.states[earlier].lanes);
        match step.rejoin {
            Rejoin::Nobody if block.index() == 0 && self.route.has_tags => self.clear_all_tags(),
            Rejoin::Nobody => {}
            Rejoin::Tagged(tag) => self.wake(tag, step.is_entered_directly, loop_depth > 0),
            Rejoin::All(earlier) => _ = self.emit(MOV, self.exec, &[self.lanes_of(earlier)]),
            Rejoin::Remainder(branch) => {
                let (mask, is_set) = self.states[block].condition.expect("the branch came first");
                self.emit(if is_set { AND } else { AND_NOT }, self.exec, &[self.lanes_of(branch), mask]);
            }
            Rejoin::Gathered => {
                let waiting = self.gathered.take_first(&mut self.list, block).unwrap_or(NO_LANES);
                match step.is_entered_directly {
                    true => self.emit(OR, self.exec, &[self.exec, waiting]),
                    false => self.emit(MOV, self.exec, &[waiting]),
                };
            }
        }
        if let Some(nearest) = step.skip_on_entry {
            let test = self.current;
            self.kernel[test].terminator = Terminator::Branch(Test::Exec, [test; 2]);
            self.branch_to(test, 1, nearest);
            self.current = self.new_block_after(test, 0);
        }
        // A divergent branch can save them for free.
        if self.must_save(block) && !self.shape.diverges[block] {
            self.states[block].lanes = Some(self.compute(MOV, &[self.exec]));
        }
    }

    fn must_save(&self, block: Block) -> bool {
        self.route[block].saves_lanes && self.states[block].lanes.is_none()
    }

    /// Points the edges that lead to `block` at it, with parameters for the gathered masks in which they differ.
    fn connect_arrivals(&mut self, block: Block) {
        let arrivals = std::mem::take(&mut self.states[block].arrivals);
        for arrival in &arrivals {
            self.kernel[arrival.from].terminator.successors_mut()[arrival.successor] = self.current;
        }
        if let ([only], []) = (&arrivals[..], self.route.gathered_exits(block)) {
            self.list = only.list;
            return;
        }
        let mut lists: SmallVec<[List; 4]> = arrivals.iter().map(|arrival| arrival.list).collect();
        let mut merged: SmallVec<[(Block, Operand); 4]> = SmallVec::new();
        while let Some(target) = self.gathered.first_difference(&lists) {
            let masks: SmallVec<[Option<Operand>; 4]> =
                lists.iter_mut().map(|list| self.gathered.take_first(list, target)).collect();
            let common = masks[0].filter(|_| masks.iter().all(|&mask| mask == masks[0]));
            let passed = arrivals.iter().map(|arrival| arrival.from).zip(masks);
            merged.push((target, common.unwrap_or_else(|| self.add_mask_param(passed))));
        }
        let tail = lists.first().copied().unwrap_or(List::EMPTY);
        self.list = merged.iter().rfold(tail, |list, &(target, mask)| self.gathered.with(list, target, mask));
        for &exit in self.route.gathered_exits(block) {
            let initial = (arrivals[0].from, self.gathered.get(self.list, exit));
            let param = self.add_mask_param([initial].into_iter());
            self.list = self.gathered.with(self.list, exit, param);
        }
    }

    fn add_mask_param(&mut self, passed: impl Iterator<Item = (Block, Option<Operand>)>) -> Operand {
        passed.for_each(|(from, mask)| self.pass_mask(from, mask));
        let param = self.new_mask();
        let regs = Regs::from_slice(self.kernel.regs(&param));
        self.kernel[self.current].params.extend(regs);
        param
    }

    fn pass_mask(&mut self, from: Block, mask: Option<Operand>) {
        let here = std::mem::replace(&mut self.current, from);
        let mask = mask.unwrap_or_else(|| self.compute(MOV, &[NO_LANES]));
        self.current = here;
        let regs = Regs::from_slice(self.kernel.regs(&mask));
        if let Terminator::Jump(_, args) = &mut self.kernel[from].terminator {
            args.extend(regs);
        }
    }

    fn leave(&mut self, block: Block, terminator: Terminator) {
        let step = self.route[block];
        match (terminator, step.next) {
            (Terminator::Branch(Test::Lanes(mask), successors), Some(next)) => {
                self.split_lanes(block, mask, successors, next)
            }
            (Terminator::Jump(target, args), Some(next)) => {
                if target != next {
                    self.gather(target, |masker| masker.exec);
                    self.tag_active_lanes(target);
                    self.clear_foreign_lanes(next);
                }
                self.jump_to(next, args);
            }
            (Terminator::Jump(header, args), None) => self.close_loop(header, args, step.nearest),
            (Terminator::Branch(test, successors), _) => {
                let from = self.current;
                self.kernel[from].terminator = Terminator::Branch(test, [from; 2]);
                (0..2).for_each(|side| self.branch_to(from, side, successors[side]));
            }
            (Terminator::Return, _) => {}
        }
    }

    /// A divergent branch.
    fn split_lanes(&mut self, block: Block, mask: Operand, mut successors: [Block; 2], next: Block) {
        // The mask is best set in the lanes that are gathered, or else in those that go on.
        let gathers = |successor: Block| successor != next && self.route[successor].rejoin == Rejoin::Gathered;
        let favoured = successors.into_iter().find(|&successor| gathers(successor)).unwrap_or(next);
        let compare = self.compare_in_block(mask);
        if successors[1] == favoured && compare.is_some_and(|compare| self.negate(compare, mask)) {
            successors.reverse();
        }
        for (successor, is_set) in successors.into_iter().zip([true, false]).filter(|&(successor, _)| successor != next)
        {
            self.states[successor].condition = Some((mask, is_set));
            self.gather(successor, |masker| match is_set {
                true if compare.is_some() => mask,
                _ => masker.compute(if is_set { AND } else { AND_NOT }, &[masker.exec, mask]),
            });
        }
        self.tag_lanes(mask, successors, next);
        let must_save = self.must_save(block);
        let goes_on = successors.iter().position(|&successor| successor == next);
        let narrows = goes_on.filter(|_| !matches!(self.route[next].rejoin, Rejoin::All(_)));
        let saving_op = narrows
            .map(|side| [AND_SAVE, AND_NOT_SAVE][side])
            .filter(|ops| must_save && ops[1].is_on(self.mode.target));
        if must_save {
            let saved = saving_op.map_or((MOV, self.exec), |ops| (ops, mask));
            self.states[block].lanes = Some(self.compute(saved.0, &[saved.1]));
        }
        match narrows {
            Some(side) if saving_op.is_none() => _ = self.emit([AND, AND_NOT][side], self.exec, &[self.exec, mask]),
            None if goes_on.is_none() => self.clear_foreign_lanes(next),
            _ => {}
        }
        let Some(nearest) = self.route[block].skip_after else { return self.jump_to(next, Regs::new()) };
        let from = self.current;
        self.kernel[from].terminator = Terminator::Branch(Test::Exec, [from; 2]);
        self.branch_to(from, 1, nearest);
        self.branch_to(from, 0, next);
    }

    /// The compare in the current block that gives `mask`, which is then clear in all inactive lanes.
    fn compare_in_block(&self, mask: Operand) -> Option<InstId> {
        let defines = |id: &InstId| self.kernel.regs(&self.kernel.inst(*id).def(0)) == self.kernel.regs(&mask);
        let definition = self.kernel[self.current].insts.iter().copied().rfind(defines);
        definition.filter(|&id| self.kernel[id].info().is_some_and(|info| info.defs[0] == isa::Type::Mask))
    }

    fn negate(&mut self, compare: InstId, mask: Operand) -> bool {
        let is_only_use = self.uses[self.kernel.regs(&mask)[0]] == 1;
        let negated = self.kernel[compare].op().and_then(Op::negated).filter(|_| is_only_use);
        negated.map(|op| self.kernel[compare].kind = Kind::Op(op)).is_some()
    }

    /// Adds `lanes` to those that wait at `target`, if it keeps a mask of them.
    fn gather(&mut self, target: Block, lanes: impl FnOnce(&mut Self) -> Operand) {
        if self.route[target].rejoin != Rejoin::Gathered {
            return;
        }
        let lanes = lanes(self);
        let mask = match self.gathered.get(self.list, target) {
            Some(earlier) => self.compute(OR, &[earlier, lanes]),
            None if lanes == self.exec => self.compute(MOV, &[lanes]),
            None => lanes,
        };
        self.list = self.gathered.with(self.list, target, mask);
    }

    /// The active lanes are bound elsewhere, and `next` may add its own to them.
    fn clear_foreign_lanes(&mut self, next: Block) {
        if self.route[next].rejoin.collects() && self.route[next].is_entered_directly {
            self.emit(MOV, self.exec, &[NO_LANES]);
        }
    }

    /// A divergent loop goes round until no lane is left in it.
    fn close_loop(&mut self, header: Block, args: Regs, nearest: Option<Block>) {
        let start = self.states[header].start.expect("the header came first");
        let test = self.current;
        let after = nearest.filter(|_| self.shape.waiting.is_divergent_loop(header));
        if after.is_some() {
            self.kernel[test].terminator = Terminator::Branch(Test::Exec, [test; 2]);
            self.current = self.new_block_after(test, 0);
        }
        self.kernel[self.current].terminator = Terminator::Jump(start, args);
        self.kernel[start].latch = Some(self.current);
        for &exit in self.route.gathered_exits(header) {
            self.pass_mask(self.current, self.gathered.get(self.list, exit));
        }
        if let Some(after) = after {
            self.current = self.new_block_after(test, 1);
            self.kernel[self.current].loop_depth -= 1;
            self.jump_to(after, Regs::new());
        }
    }

    fn jump_to(&mut self, target: Block, args: Regs) {
        self.kernel[self.current].terminator = Terminator::Jump(self.current, args);
        self.states[target].arrivals.push(Arrival { from: self.current, successor: 0, list: self.list });
    }

    /// Makes `target` a successor of the branch that ends `from`, through a block of its own if others lead there too.
    fn branch_to(&mut self, from: Block, successor: usize, target: Block) {
        if self.shape.waiting.is_waited_at(target) || self.shape.layout[target].entries > 1 {
            self.current = self.new_block_after(from, successor);
            self.jump_to(target, Regs::new());
        } else {
            self.states[target].arrivals.push(Arrival { from, successor, list: self.list });
        }
    }

    fn new_block_after(&mut self, from: Block, successor: usize) -> Block {
        let block =
            self.kernel.blocks.push(BlockData { loop_depth: self.kernel[from].loop_depth, ..BlockData::default() });
        self.kernel[from].terminator.successors_mut()[successor] = block;
        block
    }

    fn lanes_of(&self, block: Block) -> Operand {
        self.states[block].lanes.expect("the route has the block save its lanes")
    }

    fn new_mask(&mut self) -> Operand {
        self.kernel.new_operand(Bank::Scalar, self.mode.wave.mask_dwords().into())
    }

    fn compute(&mut self, ops: MaskOp, sources: &[Operand]) -> Operand {
        let result = self.new_mask();
        self.emit(ops, result, sources)
    }

    fn emit(&mut self, ops: MaskOp, result: Operand, sources: &[Operand]) -> Operand {
        let op = ops[usize::from(self.mode.wave == WaveSize::Wave64)];
        self.kernel.append(self.current, &Draft::new(op, &[result], sources), Pos::NONE);
        result
    }
}

/// An instruction for waves of 32 lanes, and for those of 64.
type MaskOp = [Op; 2];

const MOV: MaskOp = [Op::s_mov_b32, Op::s_mov_b64];
const OR: MaskOp = [Op::s_or_b32, Op::s_or_b64];
const AND: MaskOp = [Op::s_and_b32, Op::s_and_b64];
const AND_NOT: MaskOp = [Op::s_and_not1_b32, Op::s_and_not1_b64];
const AND_SAVE: MaskOp = [Op::s_and_saveexec_b32, Op::s_and_saveexec_b64];
const OR_SAVE: MaskOp = [Op::s_or_saveexec_b32, Op::s_or_saveexec_b64];
const AND_NOT_SAVE: MaskOp = [Op::s_and_not0_saveexec_b32, Op::s_and_not0_saveexec_b64];
const NO_LANES: Operand = Operand::Fixed(isa::Operand::Int(0));
