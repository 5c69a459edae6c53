//! Integer operations that the hardware lacks at their width.

use amdc_ir::{Flags, IntCond, Op, Type, Value, Values};

use super::divide::divide;
use crate::middle::analysis::sign_bit;
use crate::middle::rewrite::{Builder, Inst};

/// An operation on `i8` or `i16`, done in 32 bits.
pub(super) fn promote(builder: &mut Builder, inst: Inst) -> Value {
    let (op, ty) = (inst.op, inst.ty);
    let (width, sign) = (u64::from(ty.bits()), sign_bit(ty));
    let signed = matches!(op, Op::Smulhi | Op::Sdiv | Op::Srem | Op::Iabs | Op::SaddSat | Op::SsubSat);
    let args: Values =
        inst.args.iter().map(|&arg| builder.cast(if signed { Op::Sext } else { Op::Zext }, Type::I32, arg)).collect();
    let (a, b) = (args[0], args[args.len() - 1]);
    let (first, last, bits) = match op {
        Op::Umulhi | Op::Smulhi => (builder.binary(Op::Imul, a, b), Op::Ushr, width),
        Op::UaddSat => (builder.binary(Op::Iadd, a, b), Op::Umin, ty.lane_mask()),
        Op::UsubSat => (builder.binary(Op::Isub, a, b), Op::Smax, 0),
        Op::SaddSat | Op::SsubSat => {
            let exact = builder.binary(if op == Op::SaddSat { Op::Iadd } else { Op::Isub }, a, b);
            (builder.immediate(Op::Smax, exact, sign.wrapping_neg()), Op::Smin, sign - 1)
        }
        Op::Clz => (builder.flagged(op, inst.flags, &args), Op::Isub, 32 - width),
        Op::Ctz => {
            let bounded = builder.immediate(Op::Or, a, 1 << width);
            (builder.flagged(op, Flags::NONZERO, &[bounded]), Op::Or, 0)
        }
        Op::Bitreverse | Op::Bswap => (builder.unary(op, a), Op::Ushr, 32 - width),
        Op::Fshl | Op::Fshr => {
            let (high, count) = (builder.immediate(Op::Shl, a, width), builder.immediate(Op::And, b, width - 1));
            let both = builder.binary(Op::Or, high, args[1]);
            let (shift, rest) = if op == Op::Fshl { (Op::Shl, width) } else { (Op::Ushr, 0) };
            (builder.binary(shift, both, count), Op::Ushr, rest)
        }
        _ => (builder.flagged(op, inst.flags, &args), Op::Or, 0),
    };
    let result = builder.immediate(last, first, bits);
    builder.cast(Op::Trunc, ty, result)
}

/// An operation on `i32` or `i64`.
pub(super) fn expand_integer(builder: &mut Builder, inst: Inst) -> Value {
    let (op, a, b) = (inst.op, inst.args[0], inst.args[inst.args.len() - 1]);
    match op {
        Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem => divide(builder, inst, a, b),
        Op::Umulhi => wide_umulhi(builder, a, b),
        Op::Smulhi => [(a, b), (b, a)].into_iter().fold(wide_umulhi(builder, a, b), |high, (x, y)| {
            let negative = builder.sign_mask(x);
            let excess = builder.binary(Op::And, negative, y);
            builder.binary(Op::Isub, high, excess)
        }),
        Op::Iabs => {
            let negative = builder.sign_mask(a);
            negate_if(builder, a, negative)
        }
        Op::Bswap | Op::Bitreverse => {
            let (low, high) = builder.halves(a);
            let (low, high) = (builder.unary(op, high), builder.unary(op, low));
            builder.pair(low, high)
        }
        Op::Fshl | Op::Fshr => funnel_shift(builder, op, a, inst.args[1], b),
        _ => saturate(builder, op, a, b),
    }
}

/// `-a` where `mask` is all ones, and `a` where it is 0.
pub(super) fn negate_if(builder: &mut Builder, a: Value, mask: Value) -> Value {
    let flipped = builder.binary(Op::Xor, a, mask);
    builder.binary(Op::Isub, flipped, mask)
}

/// The full product of two `i32`, plus an `i32`.
fn multiply_add(builder: &mut Builder, a: Value, b: Value, addend: Value) -> (Value, Value) {
    let [a, b, addend] = [a, b, addend].map(|half| builder.cast(Op::Zext, Type::I64, half));
    let product = builder.binary(Op::Imul, a, b);
    let sum = builder.binary(Op::Iadd, product, addend);
    builder.halves(sum)
}

fn wide_umulhi(builder: &mut Builder, a: Value, b: Value) -> Value {
    let (a, b) = (builder.halves(a), builder.halves(b));
    let lowest = builder.binary(Op::Umulhi, a.0, b.0);
    let (middle, first_carry) = multiply_add(builder, a.1, b.0, lowest);
    let (_, second_carry) = multiply_add(builder, a.0, b.1, middle);
    let (low, high) = multiply_add(builder, a.1, b.1, first_carry);
    let (top, carry) = (builder.pair(low, high), builder.cast(Op::Zext, Type::I64, second_carry));
    builder.binary(Op::Iadd, top, carry)
}

fn funnel_shift(builder: &mut Builder, op: Op, high: Value, low: Value, count: Value) -> Value {
    if let (Op::Fshr, Some(bits)) = (op, builder.as_const(count)) {
        let (low, high, count) = (builder.halves(low), builder.halves(high), builder.constant(Type::I32, bits % 32));
        let words = if bits % 64 < 32 { [low.0, low.1, high.0] } else { [low.1, high.0, high.1] };
        let [low, high] = [0, 1].map(|at| builder.flagged(Op::Fshr, Flags::NONE, &[words[at + 1], words[at], count]));
        return builder.pair(low, high);
    }
    if builder.ty(high) == Type::I32 && high == low {
        let count = builder.negate(count);
        return builder.flagged(Op::Fshr, Flags::NONE, &[high, low, count]);
    }
    // Shifting the other half by 1 and then by the complement avoids a shift by the whole width.
    let (near, far, towards, away) =
        if op == Op::Fshl { (high, low, Op::Shl, Op::Ushr) } else { (low, high, Op::Ushr, Op::Shl) };
    let (far, complement) = (builder.immediate(away, far, 1), builder.not(count));
    let (near, far) = (builder.binary(towards, near, count), builder.binary(away, far, complement));
    builder.binary(Op::Or, near, far)
}

fn saturate(builder: &mut Builder, op: Op, a: Value, b: Value) -> Value {
    let ty = builder.ty(a);
    let wrapped = builder.binary(if matches!(op, Op::UaddSat | Op::SaddSat) { Op::Iadd } else { Op::Isub }, a, b);
    let (overflows, limit) = match op {
        Op::UaddSat => (builder.icmp(IntCond::Ult, wrapped, a), builder.constant(ty, u64::MAX)),
        Op::UsubSat => (builder.icmp(IntCond::Ult, a, b), builder.constant(ty, 0)),
        _ => {
            let fell = builder.icmp(IntCond::Slt, wrapped, a);
            let should_fall = builder.icmp_immediate(if op == Op::SaddSat { IntCond::Slt } else { IntCond::Sgt }, b, 0);
            let negative = builder.sign_mask(wrapped);
            (builder.binary(Op::Xor, fell, should_fall), builder.immediate(Op::Xor, negative, sign_bit(ty)))
        }
    };
    builder.select(overflows, limit, wrapped)
}
