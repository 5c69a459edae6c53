//! Keeps poison, and what is proved from promises, away from the values that made none.
//!
//! A value's facts hold unless it is poison, and a rule may use them only for a result that would be poison too. Selection
//! cannot keep to that: it shares registers between values, and packs lanes into them. So the late walk also works out
//! what is *certain*, whatever promises are broken, and hands on only that. Then no `freeze` is needed any more.

use amdc_ir::{Block, Flags, Function, Op, Space, Value, Values};
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use super::builder::{Builder, Inst};
use super::known::Known;

/// How many values are looked at to show that one is specified.
const MOST_VISITS: u32 = 24;

impl Builder<'_> {
    /// What holds of the bits of `value` even if it is poison. Only the late walk tells this from what is known.
    pub(super) fn certain(&self, value: Value) -> Known {
        if !self.facts[value].promised {
            return self.known(value);
        }
        self.certain[self.certain.partition_point(|&(other, _)| other < value)].1
    }

    /// Records what is `certain` of the newest value.
    pub(super) fn set_certain(&mut self, value: Value, certain: Known) {
        if self.expanding && certain != self.known(value) {
            self.facts[value].promised = true;
            self.certain.push((value, certain));
        }
    }

    pub(super) fn infer_certain(&self, inst: Inst) -> Known {
        if inst.op == Op::Freeze {
            return self.certain(inst.args[0]);
        }
        // Only this flag changes what the hardware computes: it counts -1 zeros in 0.
        let flags = inst.flags & Flags::NONZERO;
        if flags != Flags::NONE && self.certain(inst.args[0]).one == 0 {
            return Known::any(inst.ty);
        }
        self.infer_from(Inst { flags, ..inst }, |value| self.certain(value))
    }

    /// Builds a `freeze` or an `opaque`.
    #[inline(never)]
    pub(super) fn freeze_rule(&mut self, inst: Inst) -> Value {
        let (a, any) = (inst.args[0], Known::any(inst.ty));
        let known = match inst.op {
            Op::Opaque => any,
            _ if self.is_specified(a) => return a,
            _ if matches!(self.op(a), Op::Undef | Op::ConstVector) && inst.ty.lane_bits() <= 64 => {
                return self.without_undef(a);
            }
            // A later walk may find poison where this one sees a load, and rewrite the operand by its promises.
            _ if !self.expanding => any,
            _ => self.certain(a),
        };
        let value = self.place(inst, known);
        self.freezes.push(value);
        value
    }

    /// `value`, for a choice between it and `undef`. Poison may do more than an unspecified value may.
    pub(super) fn in_place_of_undef(&mut self, value: Value) -> Value {
        if self.op(value).is_floating() { value } else { self.unary(Op::Freeze, value) }
    }

    /// Whether `value` is neither unspecified nor poison, and no later walk can make it so.
    fn is_specified(&self, value: Value) -> bool {
        let mut pending: SmallVec<[Value; 8]> = SmallVec::from_elem(value, 1);
        for _ in 0..MOST_VISITS {
            let Some(value) = pending.pop() else { return true };
            let node = &self.function[value];
            match node.op {
                Op::Freeze | Op::Opaque => {}
                Op::Param if self.facts[value].block == Function::ENTRY => {}
                // Other loads may yet give way to what was stored.
                Op::Load(access)
                    if self.expanding
                        || access.invariant
                            && matches!(self.ty(node.args[0]).space(), Some(Space::Global | Space::Constant)) => {}
                Op::Undef => return false,
                Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem if self.known(node.args[1]).one == 0 => return false,
                op if op.is_pure() && self.keeps_promises(value) => pending.extend_from_slice(&node.args),
                _ => return false,
            }
        }
        false
    }

    /// Whether the operands of `value` are too small to break the promises that it makes.
    fn keeps_promises(&self, value: Value) -> bool {
        let node = &self.function[value];
        let largest = |index: usize| self.known(node.args[index]).max();
        let bound = match node.op {
            _ if node.flags == Flags::NONE => return true,
            _ if node.ty.is_vector() => return false,
            Op::Or => return largest(0) & largest(1) == 0,
            Op::Zext => return self.known(node.args[0]).is_non_negative(),
            Op::Iadd => largest(0).saturating_add(largest(1)),
            Op::Imul => largest(0).saturating_mul(largest(1)),
            Op::Shl => largest(0).saturating_mul(1 << largest(1).min(63)),
            Op::Trunc => largest(0),
            _ => return false,
        };
        bound <= node.ty.lane_mask() >> 1
    }

    /// A value that lives in no block, with 0 wherever it has `undef`.
    fn without_undef(&mut self, value: Value) -> Value {
        match (self.op(value), self.ty(value)) {
            (Op::Undef, ty) if ty.lane_bits() <= 64 => self.constant(ty, 0),
            (Op::ConstVector, ty) => {
                let lanes: Values =
                    self.function[value].args.clone().into_iter().map(|lane| self.without_undef(lane)).collect();
                self.floating(Op::ConstVector, ty, &lanes)
            }
            _ => value,
        }
    }

    /// Ends the late walk: leaves only facts that are certain, and no use of a `freeze`.
    pub(super) fn leave_promises_behind(&mut self) {
        for (value, known) in self.certain.drain(..) {
            (self.facts[value].known, self.facts[value].promised) = (known, false);
        }
        if !self.freezes.is_empty() {
            self.define_what_is_frozen();
            bypass_freezes(&mut self.function);
        }
    }

    /// Puts 0 for each `undef` that a frozen value is made from. It would get no register, and so have no one value.
    #[cold]
    fn define_what_is_frozen(&mut self) {
        let mut entries: SecondaryMap<Block, SmallVec<[(Block, usize); 2]>> = SecondaryMap::new();
        let mut places: SecondaryMap<Value, usize> = SecondaryMap::new();
        for (block, data) in &self.function.blocks {
            data.params.iter().enumerate().for_each(|(place, &param)| places[param] = place);
            data.terminator.edges().iter().enumerate().for_each(|(at, edge)| entries[edge.block].push((block, at)));
        }
        let (mut pending, mut seen) = (std::mem::take(&mut self.freezes), EntitySet::new());
        while let Some(value) = pending.pop() {
            if !seen.insert(value) || self.op(value).is_floating() || self.op(value).reads_memory() {
                continue;
            }
            for at in 0..self.function[value].args.len() {
                pending.push(self.arg(value, at));
                self.function[value].args[at] = self.without_undef(self.arg(value, at));
            }
            if self.op(value) == Op::Param {
                for &(from, at) in &entries[self.facts[value].block] {
                    let arg = self.function[from].terminator.edges()[at].args[places[value]];
                    pending.push(arg);
                    self.function[from].terminator.edges_mut()[at].args[places[value]] = self.without_undef(arg);
                }
            }
        }
    }
}

/// Gives each user of a `freeze` its operand instead.
#[cold]
fn bypass_freezes(function: &mut Function) {
    let thawed = |function: &Function, value: Value| match function[value].op {
        Op::Freeze => function[value].args[0],
        _ => value,
    };
    for value in function.values.keys() {
        for at in 0..function[value].args.len() {
            function[value].args[at] = thawed(function, function[value].args[at]);
        }
    }
    for block in function.blocks.keys() {
        let mut terminator = std::mem::take(&mut function[block].terminator);
        terminator.map_uses(|value| thawed(function, value));
        function[block].terminator = terminator;
    }
}
