//! Keeps poison, and what is proved from promises, away from the values that made none.
//!
//! A value's facts hold unless it is poison, and a rule may use them only for a result that would be poison too. Selection
//! cannot keep to that: it shares registers between values, and packs lanes into them. So the late walk also works out
//! what is *certain*, whatever promises are broken, and hands on only that. Then no `freeze` is needed any more.

use amdc_ir::{Block, Flags, Function, Op, Value, Values};
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use super::builder::{Builder, Inst};
use crate::middle::analysis::Known;

impl Builder<'_> {
    /// What holds of the bits of `value` even if it is poison. Only the late walk tells this from what is known.
    pub fn certain(&self, value: Value) -> Known {
        if !self.facts[value].promised {
            return self.known(value);
        }
        self.certain[self.certain.partition_point(|&(other, _)| other < value)].1
    }

    /// Records what is `certain` of the newest value.
    pub fn set_certain(&mut self, value: Value, certain: Known) {
        if self.expanding && certain != self.known(value) {
            self.facts[value].promised = true;
            self.certain.push((value, certain));
        }
    }

    pub fn infer_certain(&self, inst: Inst) -> Known {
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

    /// `value`, for a choice between it and `undef`. Poison may do more than an unspecified value may.
    pub fn in_place_of_undef(&mut self, value: Value) -> Value {
        if self.op(value).is_floating() { value } else { self.unary(Op::Freeze, value) }
    }

    /// A value that lives in no block, with 0 wherever it has `undef`.
    pub fn without_undef(&mut self, value: Value) -> Value {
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
    pub fn leave_promises_behind(&mut self) {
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
