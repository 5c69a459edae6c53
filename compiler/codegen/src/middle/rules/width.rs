//! Extensions and truncations, and 64-bit arithmetic that can be done in 32 bits.
//!
//! A conversion between `i64` and a type below `i32` goes through `i32`.

use amdc_ir::{Flags, Op, Type, Value};

use crate::middle::analysis::{Known, low_bits};
use crate::middle::rewrite::{Builder, Inst};

pub(super) fn resize_rule(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let (op, ty, a) = (inst.op, inst.ty, inst.args[0]);
    let (from, known) = (builder.ty(a), builder.known(a));
    if builder.op(a) == Op::Undef {
        return Some(if op == Op::Trunc { builder.undef(ty) } else { builder.constant(ty, 0) });
    }
    if from.bits().max(ty.bits()) == 64 && from.bits().min(ty.bits()) < 32 {
        let middle = builder.cast(op, Type::I32, a);
        return Some(builder.cast(op, ty, middle));
    }
    match (op, builder.op(a)) {
        (Op::Trunc, inner @ (Op::Zext | Op::Sext)) => Some(builder.resize(inner, ty, builder.arg(a, 0))),
        (Op::Trunc, _) if from == Type::I64 => low_rule(builder, a),
        (Op::Trunc, Op::And) if !builder.known(builder.arg(a, 1)).one & ty.lane_mask() == 0 => {
            Some(builder.cast(op, ty, builder.arg(a, 0)))
        }
        (Op::Trunc, Op::Bitcast) if !ty.is_bool() && builder.op(builder.arg(a, 0)) == Op::Vector => {
            Some(builder.part(a, 0, ty))
        }
        (Op::Trunc, _) => None,
        (Op::Sext, _) if known.is_non_negative() => Some(builder.cast(Op::Zext, ty, a)),
        (_, inner) if inner == op && ty != Type::I64 => Some(builder.cast(op, ty, builder.arg(a, 0))),
        (_, Op::Trunc) if builder.ty(builder.arg(a, 0)) == ty => {
            let whole = builder.arg(a, 0);
            let known = builder.known(whole);
            let needed = if op == Op::Zext { known.unsigned_width() } else { known.signed_width() };
            match op {
                _ if needed <= from.bits() => Some(whole),
                Op::Zext if ty != Type::I64 => Some(builder.immediate(Op::And, whole, from.lane_mask())),
                _ => None,
            }
        }
        _ => None,
    }
}

/// Whether the halves of an `i64` are at hand without looking into its register pair.
fn has_loose_halves(builder: &Builder, value: Value) -> bool {
    matches!(builder.op(builder.uncast(value)), Op::Const(_) | Op::Zext | Op::Sext | Op::Vector)
}

fn low_rule(builder: &mut Builder, a: Value) -> Option<Value> {
    match builder.op(a) {
        Op::Bitcast
            if builder.op(builder.arg(a, 0)) == Op::Vector || builder.ty(builder.arg(a, 0)).lane_bits() <= 32 =>
        {
            Some(builder.part(a, 0, Type::I32))
        }
        _ => None,
    }
}

/// The low half of the 64-bit `inst`, from its operands' low halves, if it depends on nothing else.
pub(super) fn low_half_of(builder: &mut Builder, inst: Inst) -> Option<Value> {
    match (inst.op, inst.args) {
        (Op::Shl, &[_, count]) if builder.known(count).max() & 32 != 0 => None,
        (Op::Iadd | Op::Isub | Op::Imul | Op::And | Op::Or | Op::Xor | Op::Shl, &[a, b]) => {
            let (a, b) = (builder.low(a), builder.low(b));
            Some(builder.binary(inst.op, a, b))
        }
        (Op::Select, &[condition, a, b]) => {
            let (a, b) = (builder.low(a), builder.low(b));
            Some(builder.select(condition, a, b))
        }
        _ => None,
    }
}

pub(super) fn narrow_rule(builder: &mut Builder, inst: Inst, known: Known) -> Option<Value> {
    if inst.ty != Type::I64 {
        return None;
    }
    if let Some(extension) = extension_from_32(known)
        && let Some(low) = low_half_of(builder, inst)
    {
        return Some(builder.cast(extension, Type::I64, low));
    }
    let &[a, b] = inst.args else { return None };
    let (x, y) = (builder.known(a), builder.known(b));
    let extension = match inst.op {
        Op::Udiv | Op::Urem | Op::Umin | Op::Umax if x.unsigned_width().max(y.unsigned_width()) <= 32 => Op::Zext,
        Op::Srem | Op::Smin | Op::Smax if x.signed_width().max(y.signed_width()) <= 32 => Op::Sext,
        // The least `i32` over -1 needs 33 bits.
        Op::Sdiv if x.signed_width() < 32 && y.signed_width() <= 32 => Op::Sext,
        Op::Ushr if x.unsigned_width() <= 32 && y.max() & 32 == 0 => Op::Zext,
        Op::Sshr if x.signed_width() <= 32 && y.max() & 32 == 0 => Op::Sext,
        _ => return halves_rule(builder, inst.op, a, b),
    };
    let (a, b) = (builder.low(a), builder.low(b));
    let narrow = builder.flagged(inst.op, inst.flags & Flags::EXACT, &[a, b]);
    Some(builder.cast(extension, Type::I64, narrow))
}

/// 64-bit operations in which the halves do not meet.
fn halves_rule(builder: &mut Builder, op: Op, a: Value, b: Value) -> Option<Value> {
    let is_high_only = |value: Value| builder.known(value).trailing_zeros() >= 32;
    let is_trivial = |half: u64| half == 0 || half == low_bits(32);
    let splits = match op {
        Op::Iadd => is_high_only(a) || is_high_only(b),
        Op::And | Op::Or | Op::Xor => match builder.as_const(b) {
            Some(mask) if is_trivial(mask >> 32) != is_trivial(mask & low_bits(32)) => true,
            _ => has_loose_halves(builder, a) && has_loose_halves(builder, b),
        },
        Op::Shl | Op::Ushr | Op::Sshr => return wide_shift_rule(builder, op, a, builder.as_const(b)? % 64),
        _ => false,
    };
    splits.then(|| {
        let (x, y) = (builder.halves(a), builder.halves(b));
        let (low, high) = (builder.binary(op, x.0, y.0), builder.binary(op, x.1, y.1));
        builder.pair(low, high)
    })
}

fn wide_shift_rule(builder: &mut Builder, op: Op, a: Value, count: u64) -> Option<Value> {
    if op == Op::Shl {
        let count = count.checked_sub(32)?;
        let low = builder.low(a);
        let (zero, high) = (builder.int(0), builder.immediate(op, low, count));
        return Some(builder.pair(zero, high));
    }
    if count < 32 && builder.known(a).trailing_zeros() < 32 {
        return None;
    }
    let high = builder.part(a, 32, Type::I32);
    let high = builder.immediate(op, high, count.saturating_sub(32));
    let wide = builder.cast(if op == Op::Ushr { Op::Zext } else { Op::Sext }, Type::I64, high);
    Some(builder.immediate(Op::Shl, wide, 32u64.saturating_sub(count)))
}

/// The extension that gives a 64-bit value from its low half, if one does.
pub fn extension_from_32(known: Known) -> Option<Op> {
    if known.unsigned_width() <= 32 { Some(Op::Zext) } else { (known.signed_width() <= 32).then_some(Op::Sext) }
}
