//! The late walk: builds only what is needed of each value, and copies what no rule has anything new to say about.

use amdc_ir::{Flags, Op, Value};

use super::builder::Inst;
use super::rewriter::Rewriter;
use crate::middle::analysis::Facts;
use crate::middle::edit::{Demand, everything};

/// How a value of the late walk's result compares with the source's.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// It is a plain copy, so no rule has anything new to say about its users.
    #[default]
    None,
    /// It has the same bits, but is computed in another way.
    Form,
    /// It may differ in bits that nothing uses.
    UnusedBits,
}

impl Rewriter<'_> {
    /// Builds what is needed of the source's `value`, of which the early walk found `facts`.
    pub(super) fn build_demanded(
        &mut self,
        value: Value,
        mut inst: Inst,
        demand: &Demand,
        facts: Option<&Facts>,
    ) -> Value {
        let operands = self.source[value].args.iter().fold(Change::None, |most, &arg| most.max(self.changes[arg]));
        // Promises were made about the operands as they were.
        if operands == Change::UnusedBits {
            inst.flags = inst.flags.without(Flags::NSW | Flags::NUW | Flags::EXACT | Flags::DISJOINT | Flags::NNEG);
        }
        let rules = self.builder.rules;
        let wanted = (demand.bits(value) & everything(inst.ty)).max(1);
        let is_whole = wanted == everything(inst.ty);
        let (result, change) =
            match (if is_whole { None } else { (rules.build_partly)(&mut self.builder, inst, wanted) }, facts) {
                (Some(partial), _) => (partial, Change::UnusedBits),
                (None, Some(facts)) if operands == Change::None && (rules.is_settled)(&self.builder, inst) => {
                    // What stands in for it may lack a flag, and then its users must not keep what followed from that.
                    let result = self.builder.place(inst, facts.known);
                    (result, if self.builder.known(result) == facts.known { Change::None } else { Change::Form })
                }
                _ => {
                    let result = self.builder.build(inst);
                    let same_load = matches!(inst.op, Op::Load(_))
                        && self.builder.op(result) == inst.op
                        && facts.is_some_and(|facts| facts.known == self.builder.known(result));
                    let change = if same_load { Change::None } else { Change::Form };
                    (result, if operands == Change::UnusedBits && !is_whole { operands } else { change })
                }
            };
        self.changes[value] = change;
        let uses = &mut self.builder.facts[result].uses;
        *uses = uses.saturating_add(demand.uses(value));
        result
    }
}
