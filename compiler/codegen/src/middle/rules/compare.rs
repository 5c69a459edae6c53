//! Comparisons and selects.

use amdc_ir::{Flags, FloatCond, IntCond, Op, Type, Value};

use super::float::flushes;
use super::launch::is_group_within_count;
use super::width::extension_from_32;
use crate::middle::analysis::fold;
use crate::middle::rewrite::{Builder, Inst};

/// Whether `a cond b` holds, whatever their unknown bits are.
pub(super) fn always(builder: &Builder, cond: IntCond, a: Value, b: Value) -> bool {
    let (x, y) = (builder.known(a), builder.known(b));
    match cond {
        IntCond::Eq => a == b,
        IntCond::Ne => x.one & y.zero | x.zero & y.one != 0,
        IntCond::Ult => x.max() < y.one || is_group_within_count(builder, a, b),
        IntCond::Ule => a == b || x.max() <= y.one,
        IntCond::Slt => x.signed_range().1 < y.signed_range().0,
        IntCond::Sle => a == b || x.signed_range().1 <= y.signed_range().0,
        _ => always(builder, cond.swapped(), b, a),
    }
}

pub(super) fn icmp_rule(builder: &mut Builder, cond: IntCond, a: Value, b: Value) -> Option<Value> {
    let ty = builder.ty(a);
    if builder.as_const(a).is_some() {
        return Some(builder.icmp(cond.swapped(), b, a));
    }
    if let Some(holds) =
        [false, true].into_iter().find(|&holds| always(builder, if holds { cond } else { cond.negated() }, a, b))
    {
        return Some(builder.constant(Type::BOOL, holds.into()));
    }
    if ty == Type::I64
        && let Some(extension) = extension_from_32(builder.known(a).either(builder.known(b)))
    {
        let (a, b) = (builder.low(a), builder.low(b));
        return Some(builder.icmp(if extension == Op::Zext { unsigned(cond) } else { cond }, a, b));
    }
    let bits = builder.as_const(b)?;
    if let Some((condition, yes, no)) = as_choice_of_constants(builder, a) {
        return Some(match (fold::compare(cond, ty, yes, bits), fold::compare(cond, ty, no, bits)) {
            (true, false) => condition,
            (false, true) => builder.not(condition),
            (both, _) => builder.constant(Type::BOOL, both.into()),
        });
    }
    match (cond, builder.op(a)) {
        (IntCond::Eq | IntCond::Ne, Op::Isub | Op::Xor) if bits == 0 => {
            Some(builder.icmp(cond, builder.arg(a, 0), builder.arg(a, 1)))
        }
        _ if ty == Type::I64 => high_icmp_rule(builder, cond, a, bits),
        _ => None,
    }
}

/// A 64-bit comparison that the low half cannot sway.
fn high_icmp_rule(builder: &mut Builder, cond: IntCond, a: Value, bits: u64) -> Option<Value> {
    let decides = match cond {
        IntCond::Eq | IntCond::Ne => bits as u32 == 0 && builder.known(a).trailing_zeros() >= 32,
        IntCond::Ult | IntCond::Slt | IntCond::Uge | IntCond::Sge => bits as u32 == 0,
        _ => bits as u32 == u32::MAX,
    };
    decides.then(|| {
        let high = builder.part(a, 32, Type::I32);
        builder.icmp_immediate(cond, high, bits >> 32)
    })
}

/// The condition and both results, if `value` is one of two constants.
fn as_choice_of_constants(builder: &Builder, value: Value) -> Option<(Value, u64, u64)> {
    match (builder.op(value), &builder.function[value].args[..]) {
        (Op::Zext, &[flag]) if builder.ty(flag).is_bool() => Some((flag, 1, 0)),
        (Op::Sext, &[flag]) if builder.ty(flag).is_bool() => Some((flag, builder.ty(value).lane_mask(), 0)),
        (Op::Select, &[flag, yes, no]) => Some((flag, builder.as_const(yes)?, builder.as_const(no)?)),
        _ => None,
    }
}

pub(super) fn fcmp_rule(builder: &mut Builder, cond: FloatCond, inst: Inst) -> Option<Value> {
    let (a, b) = (inst.args[0], inst.args[1]);
    (builder.as_const(a).is_some() && builder.as_const(b).is_none())
        .then(|| builder.build(Inst { op: Op::Fcmp(cond.swapped()), args: &[b, a], ..inst }))
}

pub(super) fn select_rule(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let (ty, condition, a, b) = (inst.ty, inst.args[0], inst.args[1], inst.args[2]);
    let is_undef = |value: Value| builder.op(value) == Op::Undef;
    if a == b || builder.as_const(condition) == Some(1) {
        return Some(a);
    }
    if builder.as_const(condition) == Some(0) {
        return Some(b);
    }
    if is_undef(a) || is_undef(b) {
        return Some(builder.in_place_of_undef(if is_undef(a) { b } else { a }));
    }
    if let Some(opposite) = builder.as_not(condition) {
        return Some(builder.build(Inst { args: &[opposite, b, a], ..inst }));
    }
    let settled = |value: Value, arm: usize| {
        if builder.as_unary(value, Op::Select) == Some(condition) { builder.arg(value, arm) } else { value }
    };
    if (settled(a, 1), settled(b, 2)) != (a, b) {
        return Some(builder.select(condition, settled(a, 1), settled(b, 2)));
    }
    if let (Some(x), Some(y)) = (builder.as_unary(a, Op::SpaceCast), builder.as_unary(b, Op::SpaceCast))
        && builder.ty(x) == builder.ty(y)
        && ty == Type::ptr(amdc_ir::Space::Flat)
    {
        let chosen = builder.select(condition, x, y);
        return Some(builder.cast(Op::SpaceCast, ty, chosen));
    }
    match (builder.as_const(a), builder.as_const(b)) {
        _ if ty.is_bool() => bool_select_rule(builder, condition, a, b),
        (Some(1), Some(0)) if ty.is_int() => Some(builder.cast(Op::Zext, ty, condition)),
        _ => select_extreme_rule(builder, inst),
    }
}

fn bool_select_rule(builder: &mut Builder, condition: Value, a: Value, b: Value) -> Option<Value> {
    let (op, inverts, other) = match (builder.as_const(a), builder.as_const(b)) {
        (_, Some(0)) => (Op::And, false, a),
        (Some(1), _) => (Op::Or, false, b),
        (Some(_), _) => (Op::And, true, b),
        (_, Some(_)) => (Op::Or, true, a),
        _ => return None,
    };
    let condition = if inverts { builder.not(condition) } else { condition };
    Some(builder.binary(op, condition, other))
}

/// A choice between the two values that were compared.
fn select_extreme_rule(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let (condition, a, b) = (inst.args[0], inst.args[1], inst.args[2]);
    let op = match (builder.op(condition), &builder.function[condition].args[..]) {
        (op, &[x, y]) if (x, y) == (a, b) => op,
        (Op::Icmp(cond), &[x, y]) if (x, y) == (b, a) => Op::Icmp(cond.swapped()),
        (Op::Fcmp(cond), &[x, y]) if (x, y) == (b, a) => Op::Fcmp(cond.swapped()),
        _ => return None,
    };
    // A comparison never sees the sign of a zero, so only the select can say that it does not matter.
    let flags = builder.flags(condition) & Flags::NNAN | inst.flags & Flags::NSZ;
    let careless = flags == Flags::NNAN | Flags::NSZ;
    let extreme = match op {
        Op::Icmp(IntCond::Ult | IntCond::Ule) if inst.ty.is_int() => Op::Umin,
        Op::Icmp(IntCond::Ugt | IntCond::Uge) if inst.ty.is_int() => Op::Umax,
        Op::Icmp(IntCond::Slt | IntCond::Sle) if inst.ty.is_int() => Op::Smin,
        Op::Icmp(IntCond::Sgt | IntCond::Sge) if inst.ty.is_int() => Op::Smax,
        Op::Fcmp(FloatCond::Lt | FloatCond::Le) if careless && !flushes(builder, inst.ty) => Op::Fmin,
        Op::Fcmp(FloatCond::Gt | FloatCond::Ge) if careless && !flushes(builder, inst.ty) => Op::Fmax,
        _ => return None,
    };
    Some(builder.flagged(extreme, flags, &[a, b]))
}

fn unsigned(cond: IntCond) -> IntCond {
    match cond {
        IntCond::Slt => IntCond::Ult,
        IntCond::Sle => IntCond::Ule,
        IntCond::Sgt => IntCond::Ugt,
        IntCond::Sge => IntCond::Uge,
        _ => cond,
    }
}
