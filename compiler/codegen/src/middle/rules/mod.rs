//! The rules: functions that take an instruction, and may build something better through the [`Builder`].
//!
//! Each file has those for one kind of operation, and [`improve`] tries them in order. A rule may rest on flags and known
//! bits only for a result that would be poison if they were false, and keeps only the promises that still hold.

mod address;
mod compare;
mod float;
mod freeze;
mod integer;
mod lanes;
mod launch;
mod memory;
mod partial;
mod width;

use amdc_ir::{Flags, Op, Value};

use crate::middle::analysis::{Known, fold};
use crate::middle::expand::{expand, needs_expanding};
use crate::middle::rewrite::{Builder, Inst, Rules};
use address::{address_rule, space_rule};
use compare::{fcmp_rule, icmp_rule, select_rule};
use float::float_rule;
use freeze::freeze_rule;
use integer::integer_rule;
use lanes::lanes_rule;
use launch::launch_rule;
use memory::memory_rule;
use partial::build_partly;
use width::{narrow_rule, resize_rule};

/// All rules, for [`rewrite`](super::rewrite::rewrite).
pub const RULES: Rules = Rules { build: improve, build_partly, is_settled };

/// How deeply rules may build on each other before the optional ones stand back.
const DEEPEST_RULE: u32 = 24;

/// Tries the rules in their order. What none improves is built as it is.
fn improve(builder: &mut Builder, inst: Inst) -> Value {
    if inst.args.is_empty() && inst.op.has_effect() {
        builder.recent.clear();
        return builder.append(inst, Known::any(inst.ty));
    }
    if let Some(value) = lanes_rule(builder, inst) {
        return value;
    }
    if let Some(bits) = constant_result(builder, inst) {
        return builder.constant(inst.ty, bits);
    }
    if let Op::Freeze | Op::Opaque = inst.op {
        return freeze_rule(builder, inst);
    }
    if let Some(value) = if inst.args.is_empty() { launch_rule(builder, inst) } else { memory_rule(builder, inst) } {
        return value;
    }
    let known = builder.infer(inst);
    if let Some(bits) = known.constant().filter(|_| inst.ty.is_int() && !inst.ty.is_vector() && inst.op.is_pure()) {
        return builder.constant(inst.ty, bits);
    }
    if builder.depth < DEEPEST_RULE
        && let Some(value) = algebra(builder, inst, known)
    {
        return value;
    }
    if builder.expanding
        && let Some(value) = expand(builder, inst)
    {
        return value;
    }
    builder.place(inst, known)
}

fn algebra(builder: &mut Builder, inst: Inst, known: Known) -> Option<Value> {
    match inst.op {
        Op::PtrAdd => address_rule(builder, inst),
        Op::SpaceCast | Op::InSpace(_) => space_rule(builder, inst),
        Op::Select => select_rule(builder, inst).or_else(|| narrow_rule(builder, inst, known)),
        Op::Icmp(cond) => icmp_rule(builder, cond, inst.args[0], inst.args[1]),
        Op::Fcmp(cond) => fcmp_rule(builder, cond, inst),
        _ if inst.ty.is_float() => float_rule(builder, inst),
        _ if inst.ty.is_vector() => None,
        Op::Zext | Op::Sext | Op::Trunc => resize_rule(builder, inst),
        _ => integer_rule(builder, inst).or_else(|| narrow_rule(builder, inst, known)),
    }
}

#[inline]
fn constant_result(builder: &Builder, inst: Inst) -> Option<u64> {
    builder.as_const(*inst.args.first()?)?;
    let mut bits = [0; 3];
    for (slot, &arg) in bits.iter_mut().zip(inst.args) {
        *slot = builder.as_const(arg)?;
    }
    let args = bits.get(..inst.args.len()).filter(|args| !args.is_empty() && !inst.ty.is_vector())?;
    fold::evaluate(inst.op, inst.ty, builder.ty(inst.args[0]), args, builder.mode.floats)
}

/// Whether the early walk has had the last word on `inst`, as long as its operands are the same.
fn is_settled(builder: &Builder, inst: Inst) -> bool {
    match inst.op {
        Op::Bitcast => builder.ty(inst.args[0]) != inst.ty,
        Op::Freeze | Op::Opaque => false,
        Op::Fadd | Op::Fsub if inst.flags.has(Flags::CONTRACT) => false,
        op => op.is_pure() && !needs_expanding(builder, inst),
    }
}
