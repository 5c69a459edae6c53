//! Algebra on integers and booleans. A rewritten instruction keeps only the promises that still hold.

use amdc_ir::{Flags, Op, Type, Value};

use super::compare::always;
use crate::middle::analysis::sign_bit;
use crate::middle::rewrite::{Builder, Inst};

pub(super) fn integer_rule(builder: &mut Builder, inst: Inst) -> Option<Value> {
    match (inst.op, inst.args) {
        (Op::Iadd, &[a, b]) => iadd_rule(builder, inst, a, b),
        (Op::Isub, &[a, b]) => isub_rule(builder, inst, a, b),
        (Op::Imul, &[a, b]) => imul_rule(builder, inst, a, builder.as_const(b)?),
        (Op::And | Op::Or | Op::Xor, &[a, b]) => logic_rule(builder, inst, a, b),
        (Op::Shl | Op::Ushr | Op::Sshr, &[a, count]) => shift_rule(builder, inst, a, count),
        (Op::Fshl | Op::Fshr, &[high, low, count]) => funnel_rule(builder, inst, high, low, builder.as_const(count)?),
        (Op::Umin | Op::Umax | Op::Smin | Op::Smax, &[a, b]) => extreme_rule(builder, inst.op, a, b),
        (Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem, &[a, b]) => division_rule(builder, inst, a, b),
        (Op::Iabs, &[a]) => builder.known(a).is_non_negative().then_some(a),
        (Op::Bswap | Op::Bitreverse, &[a]) => builder.as_unary(a, inst.op),
        _ => None,
    }
}

/// The operands and the promises of an addition, or of an `or` that acts as one.
pub(super) fn as_sum(builder: &Builder, value: Value) -> Option<(Value, Value, Flags)> {
    let (op, flags) = (builder.op(value), builder.flags(value));
    let (a, b) = builder.as_binary(value, Op::Iadd).or(builder.as_binary(value, Op::Or))?;
    if flags.has(Flags::DISJOINT) || builder.known(a).max() & builder.known(b).max() == 0 {
        return Some((a, b, Flags::NSW | Flags::NUW));
    }
    (op == Op::Iadd).then_some((a, b, flags))
}

fn as_negation(builder: &Builder, value: Value) -> Option<Value> {
    builder
        .as_binary(value, Op::Isub)
        .filter(|&(zero, _)| builder.as_const(zero) == Some(0))
        .map(|(_, negated)| negated)
}

fn iadd_rule(builder: &mut Builder, inst: Inst, a: Value, b: Value) -> Option<Value> {
    let Some(outer) = builder.as_const(b) else {
        return [(a, b), (b, a)].into_iter().find_map(|(x, y)| match builder.as_binary(x, Op::Isub) {
            Some((whole, part)) if part == y => Some(whole),
            _ => as_negation(builder, x).map(|negated| builder.binary(Op::Isub, y, negated)),
        });
    };
    if outer == 0 {
        return Some(a);
    }
    let (x, inner, promises) = as_sum(builder, a)?;
    let (ty, inner) = (inst.ty, builder.as_const(inner)?);
    let total = inner.wrapping_add(outer);
    let overflows = ty.signed(inner).checked_add(ty.signed(outer)) != Some(ty.signed(total));
    let flags = (inst.flags & promises).without(if overflows { Flags::NSW } else { Flags::NONE });
    let total = builder.constant(ty, total);
    Some(builder.flagged(Op::Iadd, flags, &[x, total]))
}

fn isub_rule(builder: &mut Builder, inst: Inst, a: Value, b: Value) -> Option<Value> {
    if a == b {
        return Some(builder.constant(inst.ty, 0));
    }
    if let Some(bits) = builder.as_const(b) {
        let flags = if bits == sign_bit(inst.ty) { Flags::NONE } else { inst.flags & Flags::NSW };
        let negated = builder.constant(inst.ty, bits.wrapping_neg());
        return Some(builder.flagged(Op::Iadd, flags, &[a, negated]));
    }
    match (builder.as_binary(a, Op::Iadd), builder.as_binary(b, Op::Isub)) {
        (Some((x, y)), _) if x == b => Some(y),
        (Some((x, y)), _) if y == b => Some(x),
        (_, Some((x, y))) if x == a => Some(y),
        _ => as_negation(builder, b).map(|negated| builder.binary(Op::Iadd, a, negated)),
    }
}

fn imul_rule(builder: &mut Builder, inst: Inst, a: Value, factor: u64) -> Option<Value> {
    if let Some((x, inner)) = builder.as_immediate(a, Op::Imul) {
        return Some(scale_again(builder, inst, a, x, inner, factor));
    }
    if factor.is_power_of_two() {
        let flags = if factor == sign_bit(inst.ty) { inst.flags & Flags::NUW } else { inst.flags };
        let count = builder.constant(inst.ty, factor.trailing_zeros().into());
        return Some(builder.flagged(Op::Shl, flags, &[a, count]));
    }
    (factor == inst.ty.lane_mask()).then(|| builder.negate(a))
}

/// `x * inner * outer`, where `first` is the inner product.
fn scale_again(builder: &mut Builder, inst: Inst, first: Value, x: Value, inner: u64, outer: u64) -> Value {
    let exact = inner.checked_mul(outer).is_some_and(|product| product < sign_bit(inst.ty));
    let flags = if exact { inst.flags & builder.flags(first) } else { Flags::NONE };
    let factor = builder.constant(inst.ty, inner.wrapping_mul(outer));
    builder.flagged(Op::Imul, flags, &[x, factor])
}

fn logic_rule(builder: &mut Builder, inst: Inst, a: Value, b: Value) -> Option<Value> {
    let (op, ty) = (inst.op, inst.ty);
    for (x, y) in [(a, b), (b, a)] {
        let (kept, other) = (builder.known(x), builder.known(y));
        let changes_nothing = match op {
            Op::And => kept.max() & !other.one == 0,
            Op::Or => other.max() & !kept.one == 0,
            _ => other.max() == 0,
        };
        let repeats = op != Op::Xor && (x == y || builder.as_binary(x, op).is_some_and(|(p, q)| p == y || q == y));
        if changes_nothing || repeats {
            return Some(x);
        }
        if builder.as_not(x) == Some(y) {
            return Some(builder.constant(ty, if op == Op::And { 0 } else { u64::MAX }));
        }
    }
    let Some(mask) = builder.as_const(b) else {
        return if a == b { Some(builder.constant(ty, 0)) } else { rotation_rule(builder, inst, a, b) };
    };
    if let Some((x, inner)) = builder.as_binary(a, op).filter(|&(_, inner)| builder.as_const(inner).is_some()) {
        let both = builder.binary(op, inner, b);
        return Some(builder.binary(op, x, both));
    }
    match (op, builder.op(a)) {
        (Op::Xor, Op::Icmp(cond)) => Some(builder.icmp(cond.negated(), builder.arg(a, 0), builder.arg(a, 1))),
        (Op::Xor, Op::Fcmp(cond)) => Some(builder.fcmp(cond.negated(), builder.arg(a, 0), builder.arg(a, 1))),
        // Bits that the mask clears need not be set first.
        (Op::And, Op::Or | Op::Xor) if builder.known(builder.arg(a, 1)).max() & mask == 0 => {
            Some(builder.binary(Op::And, builder.arg(a, 0), b))
        }
        _ => None,
    }
}

/// Two opposite shifts that make up a funnel shift, which only the vector unit has.
fn rotation_rule(builder: &mut Builder, inst: Inst, a: Value, b: Value) -> Option<Value> {
    if inst.op == Op::And || inst.ty != Type::I32 || !builder.is_varying(a) {
        return None;
    }
    let (left, right) = if builder.op(a) == Op::Shl { (a, b) } else { (b, a) };
    let ((high, up), (low, down)) = (builder.as_immediate(left, Op::Shl)?, builder.as_immediate(right, Op::Ushr)?);
    (up + down == 32).then(|| builder.flagged(Op::Fshr, Flags::NONE, &[high, low, builder.arg(right, 1)]))
}

fn shift_rule(builder: &mut Builder, inst: Inst, a: Value, amount: Value) -> Option<Value> {
    let (op, width) = (inst.op, u64::from(inst.ty.bits()));
    if op == Op::Sshr && builder.known(a).is_non_negative() {
        return Some(builder.flagged(Op::Ushr, inst.flags, inst.args));
    }
    let Some(count) = builder.as_const(amount) else {
        let (amount, mask) = builder.as_immediate(amount, Op::And)?;
        return (width > 8 && !mask & (width - 1) == 0).then(|| builder.flagged(op, inst.flags, &[a, amount]));
    };
    if count == 0 || op == Op::Sshr && builder.known(a).signed_width() == 1 {
        return Some(a);
    }
    if count >= width {
        return Some(builder.immediate(op, a, count % width));
    }
    let (x, inner) = [Op::Shl, Op::Ushr, Op::Sshr, Op::Imul].into_iter().find_map(|op| builder.as_immediate(a, op))?;
    let known = builder.known(x);
    match (op, builder.op(a)) {
        (Op::Shl, Op::Imul) => Some(scale_again(builder, inst, a, x, inner, 1 << count)),
        (_, Op::Imul) => None,
        (_, first) if first == op => {
            // Had all bits left, the result would be a known 0.
            let total = builder.constant(inst.ty, (inner + count).min(width - 1));
            (inner < width).then(|| builder.flagged(op, inst.flags & builder.flags(a), &[x, total]))
        }
        (Op::Shl, _)
            if inner <= count && (builder.flags(a).has(Flags::EXACT) || u64::from(known.trailing_zeros()) >= inner) =>
        {
            Some(builder.immediate(Op::Shl, x, count - inner))
        }
        (Op::Shl, _) if inner == count => Some(builder.immediate(Op::And, x, u64::MAX << count)),
        (Op::Ushr, Op::Shl) if inner == count => Some(builder.immediate(Op::And, x, inst.ty.lane_mask() >> count)),
        (Op::Ushr, Op::Shl) if u64::from(known.unsigned_width()) + inner <= width => {
            Some(net_shift(builder, op, x, inner, count))
        }
        (Op::Sshr, Op::Shl) if u64::from(known.sign_bits) > inner => Some(net_shift(builder, op, x, inner, count)),
        _ => None,
    }
}

/// `x` shifted `left` without loss, and then by `right_op`.
fn net_shift(builder: &mut Builder, right_op: Op, x: Value, left: u64, right: u64) -> Value {
    builder.immediate(if left > right { Op::Shl } else { right_op }, x, left.abs_diff(right))
}

fn funnel_rule(builder: &mut Builder, inst: Inst, high: Value, low: Value, count: u64) -> Option<Value> {
    let width = u64::from(inst.ty.bits());
    match (inst.op, count % width) {
        (Op::Fshl, 0) => Some(high),
        (_, 0) => Some(low),
        (Op::Fshl, count) => {
            let count = builder.constant(inst.ty, width - count);
            Some(builder.flagged(Op::Fshr, Flags::NONE, &[high, low, count]))
        }
        _ => None,
    }
}

fn extreme_rule(builder: &mut Builder, op: Op, a: Value, b: Value) -> Option<Value> {
    let cond = match op {
        Op::Umin => amdc_ir::IntCond::Ule,
        Op::Umax => amdc_ir::IntCond::Uge,
        Op::Smin => amdc_ir::IntCond::Sle,
        _ => amdc_ir::IntCond::Sge,
    };
    [(a, b), (b, a)].into_iter().find(|&(x, y)| always(builder, cond, x, y)).map(|(x, _)| x)
}

fn division_rule(builder: &mut Builder, inst: Inst, a: Value, b: Value) -> Option<Value> {
    let divisor = builder.as_const(b);
    let unsigned = builder.known(a).is_non_negative() && builder.known(b).is_non_negative();
    match inst.op {
        _ if divisor == Some(0) => Some(builder.undef(inst.ty)),
        Op::Sdiv if unsigned => Some(builder.flagged(Op::Udiv, inst.flags, inst.args)),
        Op::Srem if unsigned => Some(builder.binary(Op::Urem, a, b)),
        Op::Urem if builder.known(a).max() < builder.known(b).one => Some(a),
        Op::Udiv if divisor?.is_power_of_two() => {
            Some(builder.immediate(Op::Ushr, a, divisor?.trailing_zeros().into()))
        }
        Op::Urem if divisor?.is_power_of_two() => Some(builder.immediate(Op::And, a, divisor? - 1)),
        _ => None,
    }
}
