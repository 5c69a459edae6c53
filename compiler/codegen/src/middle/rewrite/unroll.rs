//! Decides which loops the rewriting walk unrolls, and watches over it while it does.

use amdc_ir::flow::Loop;
use amdc_ir::{Block, Error, Op, Result, Terminator, Type, Unroll, Value};
use smallvec::SmallVec;

use super::rewriter::{Rewriter, Stage};
use crate::middle::analysis::{evaluate, exits, loop_size};

/// The most instructions and blocks that inlining and unrolling may grow a kernel to.
pub const MOST_INSTRUCTIONS: usize = 2_000_000;

/// The largest slot for whose sake an unmarked loop is unrolled.
const LARGEST_INDEXED: u32 = 512;
/// The most instructions that an unmarked loop may unroll to, and the most if that can free a stack slot.
const SMALL: usize = 320;
const FREEING_A_SLOT: usize = 4000;
/// Unmarked loops that free no slot stay, once the kernel is this many times as large as it and one such loop were.
const MOST_UNASKED_GROWTH: usize = 4;
/// The most for a loop that is marked "if possible".
const REQUESTED: usize = 20_000;
/// The most values that an exit's condition may depend on.
const LARGEST_SLICE: usize = 32;

/// The state of a loop that is being unrolled.
pub struct Unrolling {
    /// Whether this iteration has met an exit that it certainly does not take.
    passed_exit: bool,
}

/// The values that an exit's condition depends on, operands first, each with its bits in the current iteration.
#[derive(Default)]
struct Slice(SmallVec<[(Value, u64); 8]>);

impl Slice {
    fn bits(&self, value: Value) -> Option<u64> {
        self.0.iter().find(|entry| entry.0 == value).map(|entry| entry.1)
    }
}

impl Rewriter<'_> {
    /// Whether to unroll the loop whose header's parameters have just been given their first values.
    #[inline(never)]
    pub(super) fn plan_unrolling(&mut self, of: Loop) -> Result<Option<Unrolling>> {
        let (source, flow) = (self.source, self.flow);
        let blocks = flow.loops.blocks(of);
        let unrolls = match (self.stage, source[blocks[0]].unroll) {
            (Stage::Late(..), _) | (_, Unroll::Never) => false,
            (_, Unroll::Full) => true,
            // What is optional stops well before the limit, so that the loops around it can finish.
            _ if self.growth() > MOST_INSTRUCTIONS / 8 => false,
            (_, Unroll::IfPossible) => {
                let most = REQUESTED / loop_size(source, flow, of);
                exits(source, flow, of).take(4).any(|exit| self.ends_within(of, exit, most))
            }
            (_, Unroll::By(count)) => {
                let (mut exits, most) =
                    (exits(source, flow, of), (REQUESTED / loop_size(source, flow, of)).min(count.into()));
                matches!((exits.next(), exits.next()), (Some(only), None) if self.ends_within(of, only, most))
            }
            (_, Unroll::Auto) if blocks.len() > SMALL => false,
            (_, Unroll::Auto) => {
                let is_innermost = blocks.iter().all(|&block| flow.loops.innermost(block) == Some(of));
                if !is_innermost && source.slots.is_empty() {
                    return Ok(None);
                }
                let has_room = is_innermost && self.growth() <= MOST_UNASKED_GROWTH * (source.values.len() + SMALL);
                let budget = if self.indexes_a_slot(of) { FREEING_A_SLOT } else { SMALL * usize::from(has_room) };
                let (mut exits, most) = (exits(source, flow, of), (budget / loop_size(source, flow, of)).max(1));
                matches!((exits.next(), exits.next()), (Some(only), None) if self.ends_within(of, only, most))
            }
        };
        Ok(unrolls.then_some(Unrolling { passed_exit: false }))
    }

    fn growth(&self) -> usize {
        self.work.max(self.builder.function.values.len())
    }

    /// Whether the loop computes an address in a slot that could live in registers.
    fn indexes_a_slot(&self, of: Loop) -> bool {
        let (source, loops) = (self.source, &self.flow.loops);
        let outer = |&pointer: &Value| {
            matches!(source[pointer].op, Op::PtrAdd | Op::SpaceCast).then(|| source[pointer].args[0])
        };
        let is_in_slot = |pointer: Value| {
            let mut chain = std::iter::successors(Some(pointer), outer).take(6);
            chain.any(
                |pointer| matches!(source[pointer].op, Op::Stack(slot) if source.slots[slot].bytes <= LARGEST_INDEXED),
            )
        };
        let mut nodes = loops.blocks(of).iter().flat_map(|&block| &source[block].insts).map(|&value| &source[value]);
        !source.slots.is_empty()
            && nodes.any(|node| {
                node.op == Op::PtrAdd && loops.contains(of, self.homes[node.args[1]]) && is_in_slot(node.args[0])
            })
    }

    /// Whether every iteration passes `exit`, and constants say that it leaves there after at most `most` of them.
    fn ends_within(&mut self, of: Loop, (exit, target): (Block, Block), most: usize) -> bool {
        self.simulate(of, exit, most).is_some() && self.may_fold(target, exit) && self.may_fold(exit, target)
    }

    fn simulate(&mut self, of: Loop, exit: Block, most: usize) -> Option<()> {
        let (source, flow) = (self.source, self.flow);
        let header = flow.loops.header(of);
        let mut latches = flow.cfg.predecessors(header).iter().filter(|&&from| flow.loops.contains(of, from));
        let (Some(&latch), None) = (latches.next(), latches.next()) else { return None };
        let Terminator::Branch(condition, edges) = &source[exit].terminator else { return None };
        let back = source[latch].terminator.edges().iter().find(|edge| edge.block == header)?;
        if flow.loops.innermost(exit) != Some(of) || !flow.dominators.dominates(exit, latch) {
            return None;
        }
        let mut slice = Slice::default();
        self.add_to_slice(of, *condition, &mut slice, LARGEST_SLICE)?;
        let mut carried: SmallVec<[(usize, Value); 4]> = SmallVec::new();
        let mut at = 0;
        while let Some(&(value, _)) = slice.0.get(at) {
            if self.homes[value] == header && source[value].op == Op::Param {
                let next = back.args[source[header].params.iter().position(|&param| param == value)?];
                self.add_to_slice(of, next, &mut slice, LARGEST_SLICE)?;
                carried.push((at, next));
            }
            at += 1;
        }
        // A loop that tests first passes its header once more than its body.
        for _ in 0..most + usize::from(exit != latch) {
            for at in 0..slice.0.len() {
                let (value, node) = (slice.0[at].0, &source[slice.0[at].0]);
                if node.op != Op::Param && flow.loops.contains(of, self.homes[value]) {
                    let args: SmallVec<[u64; 3]> = node.args.iter().filter_map(|&arg| slice.bits(arg)).collect();
                    slice.0[at].1 =
                        evaluate(node.op, node.ty, source.ty(node.args[0]), &args, self.builder.mode.floats)?;
                }
            }
            if !flow.loops.contains(of, edges[usize::from(slice.bits(*condition)? == 0)].block) {
                return Some(());
            }
            let next: SmallVec<[u64; 4]> = carried.iter().filter_map(|&(_, next)| slice.bits(next)).collect();
            carried.iter().zip(next).for_each(|(&(at, _), bits)| slice.0[at].1 = bits);
        }
        None
    }

    /// Adds `value` and what it is computed from, if all of that starts from constants.
    fn add_to_slice(&mut self, of: Loop, value: Value, slice: &mut Slice, depth: usize) -> Option<()> {
        let (node, home) = (&self.source[value], self.homes[value]);
        if slice.bits(value).is_some() {
            return Some(());
        }
        let bits = if !self.flow.loops.contains(of, home) || node.op == Op::Param && home == self.flow.loops.header(of)
        {
            let mapped = self.operand(value);
            self.builder.as_const(mapped)?
        } else {
            let computable =
                node.op.is_pure() && !node.args.is_empty() && !node.ty.is_vector() && node.ty != Type::VOID;
            let depth = depth.checked_sub(1).filter(|_| computable)?;
            node.args.iter().try_for_each(|&arg| self.add_to_slice(of, arg, slice, depth)).map(|()| 0)?
        };
        slice.0.push((value, bits));
        (slice.0.len() <= LARGEST_SLICE).then_some(())
    }

    /// Notes that a branch certainly does not go to `dropped`.
    pub(super) fn note_folded_branch(&mut self, dropped: Block) {
        for open in self.open.iter_mut().rev().take_while(|open| !self.flow.loops.contains(open.of, dropped)) {
            open.unrolling.iter_mut().for_each(|unrolling| unrolling.passed_exit = true);
        }
    }

    /// Checks that the innermost open loop, which goes round again, is on its way to an end.
    pub(super) fn next_iteration(&mut self) -> Result<()> {
        let Some(open) = self.open.last_mut() else { return Ok(()) };
        let pos = self.source[self.flow.loops.header(open.of)].end_pos;
        if !open.unrolling.as_mut().is_some_and(|unrolling| std::mem::take(&mut unrolling.passed_exit)) {
            let error = Error::new(pos, "this loop cannot be unrolled: its trip count is not a constant");
            return Err(error.with_help("make its bounds constants, or do not ask for unrolling"));
        }
        if self.growth() > MOST_INSTRUCTIONS {
            return Err(Error::new(
                pos,
                format!("unrolling this loop makes the kernel larger than {MOST_INSTRUCTIONS} instructions"),
            ));
        }
        Ok(())
    }
}
