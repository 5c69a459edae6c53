//! The header of a loop that stays: which parameters change, and what is known of those that count.

use amdc_ir::flow::Loop;
use amdc_ir::{Block, Edge, Flags, IntCond, Op, Terminator, Value, Values};
use smallvec::SmallVec;

use super::rewriter::{Rewriter, Stage};
use crate::middle::analysis::{Facts, Known, Object, edges_into};

/// How many steps back from a back edge's argument its parameter is looked for.
const LONGEST_CHAIN: usize = 8;

impl Rewriter<'_> {
    /// Ends the current block with a jump to a new header, and replaces each piece of `values` that the loop changes.
    #[inline(never)]
    pub(super) fn enter_loop(&mut self, of: Loop, values: &mut Values) {
        let (source, loops) = (self.source, &self.flow.loops);
        let (header, preheader) = (loops.header(of), self.builder.block);
        let back: SmallVec<[(Block, &Edge); 2]> =
            edges_into(source, &self.flow.cfg, header).filter(|&(from, _)| loops.contains(of, from)).collect();
        self.builder.start_block(preheader);
        self.builder.recent.clear();
        self.builder.function.blocks[self.builder.block].unroll = source[header].unroll;
        let (mut args, mut present) = (Values::new(), SmallVec::new());
        for (index, &param) in source[header].params.iter().enumerate() {
            let changes = back.iter().any(|(_, edge)| edge.args[index] != param);
            for (_, ty) in self.pieces_of(param) {
                let value = &mut values[present.len()];
                present.push(changes);
                if changes {
                    let mut facts = Facts {
                        known: Known::any(ty),
                        object: Object::Unknown,
                        varying: true,
                        ..self.builder.facts[*value]
                    };
                    let certain = match (&back[..], source.ty(param).is_vector()) {
                        ([(latch, edge)], false) => {
                            self.learn_counter(&mut facts, of, *latch, param, edge.args[index], *value)
                        }
                        _ => facts.known,
                    };
                    args.push(*value);
                    *value = self.builder.param(ty, facts.known, facts.object, facts.varying);
                    self.builder.set_certain(*value, certain);
                }
            }
        }
        self.builder.function[preheader].terminator = Terminator::Jump(Edge { block: self.builder.block, args });
        self.headers[header] = Some((self.builder.block, present));
    }

    /// What a value of the source has become, if the loop does not change it.
    fn outside(&mut self, of: Loop, value: Value) -> Option<Value> {
        (!self.flow.loops.contains(of, self.homes[value])).then(|| self.operand(value))
    }

    fn known_outside(&mut self, of: Loop, value: Value) -> Option<Known> {
        self.outside(of, value).map(|value| self.builder.known(value))
    }

    /// Improves the `facts` of `param`, which starts as `first` and becomes `next` along the only back edge.
    /// Returns what holds of it even if it is poison.
    fn learn_counter(
        &mut self,
        facts: &mut Facts,
        of: Loop,
        latch: Block,
        param: Value,
        next: Value,
        first: Value,
    ) -> Known {
        let (source, start) = (self.source, self.builder.facts[first]);
        let (mut link, mut zeros, mut varying) = (next, self.builder.certain(first).trailing_zeros(), start.varying);
        for _ in 0..LONGEST_CHAIN {
            let (op @ (Op::Iadd | Op::Isub | Op::PtrAdd | Op::Shl | Op::Ushr), &[mut a, mut b]) =
                (source[link].op, &source[link].args[..])
            else {
                break;
            };
            if op == Op::Iadd && (b == param || !self.flow.loops.contains(of, self.homes[a])) {
                (a, b) = (b, a);
            }
            let step = self.outside(of, b);
            zeros = zeros
                .min(step.filter(|_| op != Op::Ushr).map_or(0, |step| self.builder.certain(step).trailing_zeros()));
            (link, varying) = (a, varying || step.is_none_or(|step| self.builder.is_varying(step)));
            if link == param {
                (facts.known, facts.object, facts.varying) =
                    (facts.known.aligned(zeros.min(16)), start.object, varying);
                break;
            }
        }
        // Bounds rest on every bit of the arithmetic, which a partly unused counter does not keep.
        let whole = match self.stage {
            Stage::Late(demand, _) => demand.is_whole(param, source.ty(param)),
            Stage::Early => true,
        };
        let mut certain = facts.known;
        if whole && source.ty(param).is_int() {
            let [by_test, by_promise] = self.upper_bounds(of, latch, param, next, start.known);
            certain = certain.at_most(by_test.max(self.builder.certain(first).max()));
            facts.known = facts.known.at_most(by_test.min(by_promise).max(start.known.max()));
        }
        certain
    }

    /// Two unsigned bounds on what the back edge brings to `param`. The first is certain, since no branch may test
    /// poison. The second rests on a promise.
    fn upper_bounds(&mut self, of: Loop, latch: Block, param: Value, next: Value, start: Known) -> [u64; 2] {
        let (source, ty) = (self.source, self.source.ty(param));
        let (update, signed_limit) = (&source[next], ty.lane_mask() >> 1);
        let step = match (update.op, &update.args[..]) {
            (Op::Ushr, &[a, _]) if a == param => return [0; 2],
            (Op::Iadd, &[a, b] | &[b, a]) if a == param => {
                self.known_outside(of, b).filter(|step| step.is_non_negative())
            }
            _ => None,
        };
        let rises = step.is_some() && start.is_non_negative();
        let by_promise = (rises && update.flags.has(Flags::NSW)).then_some(signed_limit);
        let header = self.flow.loops.header(of);
        let by_test = [latch, header].into_iter().find_map(|block| {
            let (cond, tested, limit) = self.staying_condition(of, block, [param, next])?;
            let beyond = if tested == param { step?.max() } else { 0 };
            let last = match cond {
                IntCond::Ult | IntCond::Slt => limit.max().checked_sub(1)?,
                IntCond::Ule | IntCond::Sle => limit.max(),
                IntCond::Ne => {
                    let (distance, step) = (limit.constant()?.checked_sub(start.constant()?)?, step?.constant()?);
                    (distance > 0 && distance.is_multiple_of(step)).then(|| limit.max() - step)?
                }
                _ => return None,
            };
            let bound = last.checked_add(beyond).filter(|&bound| bound <= ty.lane_mask())?;
            let stays_positive =
                || rises && step.is_some_and(|step| bound.max(start.max()).saturating_add(step.max()) <= signed_limit);
            (!cond.is_signed() || stays_positive()).then_some(bound)
        });
        [by_test, by_promise].map(|bound| bound.unwrap_or(u64::MAX))
    }

    /// If `block` may leave the loop: the comparison of one of `counters` with a limit under which it does not.
    fn staying_condition(&mut self, of: Loop, block: Block, counters: [Value; 2]) -> Option<(IntCond, Value, Known)> {
        let Terminator::Branch(condition, edges) = &self.source[block].terminator else { return None };
        let (Op::Icmp(cond), &[a, b]) = (self.source[*condition].op, &self.source[*condition].args[..]) else {
            return None;
        };
        let cond = match [0, 1].map(|index| self.flow.loops.contains(of, edges[index].block)) {
            [true, false] => cond,
            [false, true] => cond.negated(),
            _ => return None,
        };
        let (cond, tested, limit) =
            [(cond, a, b), (cond.swapped(), b, a)].into_iter().find(|(_, tested, _)| counters.contains(tested))?;
        Some((cond, tested, self.known_outside(of, limit)?))
    }
}
