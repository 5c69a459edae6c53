//! Wave operations on types that the hardware's lane moves and 32-bit scans do not cover.

use amdc_ir::{Combine, Flags, IntCond, Op, Type, Value, Values};

use super::singles_hold_bf16;
use crate::middle::rewrite::{Builder, Inst};

pub(super) fn expand_wave(builder: &mut Builder, inst: Inst) -> Value {
    let (op, ty, a) = (inst.op, inst.ty, inst.args[0]);
    let combine = if let Op::Reduce(combine) | Op::Scan(combine) = op { Some(combine) } else { None };
    match combine {
        _ if ty.bits() < 32 => {
            let (widen, wide, narrow) = match combine {
                _ if ty == Type::BF16 && !singles_hold_bf16(builder) => (Op::Fconvert, Type::F64, Op::Fconvert),
                _ if ty.is_float() => (Op::Fconvert, Type::F32, Op::Fconvert),
                Some(Combine::Smin | Combine::Smax) => (Op::Sext, Type::I32, Op::Trunc),
                _ => (Op::Zext, Type::I32, Op::Trunc),
            };
            let mut args = Values::from_slice(inst.args);
            args[0] = builder.cast(widen, wide, a);
            let result = builder.emit(op, wide, &args);
            builder.cast(narrow, ty, result)
        }
        Some(Combine::And | Combine::Or | Combine::Xor) => {
            let (low, high) = builder.halves(a);
            let (low, high) = (builder.unary(op, low), builder.unary(op, high));
            builder.pair(low, high)
        }
        // Sums of 24-bit digits cannot overflow, and the last digit may.
        Some(Combine::Add) => [0, 24, 48].into_iter().fold(builder.constant(ty, 0), |total, shift| {
            let shifted = builder.immediate(Op::Ushr, a, shift);
            let digit = builder.low(shifted);
            let digit = builder.immediate(Op::And, digit, 0xff_ffff);
            let sum = builder.unary(op, digit);
            let sum = builder.cast(Op::Zext, ty, sum);
            let sum = builder.immediate(Op::Shl, sum, shift);
            builder.binary(Op::Iadd, total, sum)
        }),
        _ => scan_by_shuffles(
            builder,
            op,
            combine.and_then(super::combining_op).expect("a reduction has an operation"),
            a,
        ),
    }
}

/// Each lane links to the active lane before it; every step combines along the links and doubles their length.
fn scan_by_shuffles(builder: &mut Builder, op: Op, combine: Op, mut value: Value) -> Value {
    let (yes, one, lane) =
        (builder.constant(Type::BOOL, 1), builder.constant(Type::I64, 1), builder.emit(Op::LaneId, Type::I32, &[]));
    let (active, wide_lane) = (builder.emit(Op::Ballot, Type::I64, &[yes]), builder.cast(Op::Zext, Type::I64, lane));
    let own = builder.binary(Op::Shl, one, wide_lane);
    let below = builder.immediate(Op::Isub, own, 1);
    let earlier = builder.binary(Op::And, active, below);
    let mut link = last_lane(builder, earlier, Flags::NONE);
    for _ in 0..builder.mode.wave.lanes().trailing_zeros() {
        let linked = builder.icmp_immediate(IntCond::Sge, link, 0);
        let source = builder.select(linked, link, lane);
        let other = builder.binary(Op::Shuffle, value, source);
        let both = builder.binary(combine, other, value);
        (value, link) = (builder.select(linked, both, value), builder.binary(Op::Shuffle, link, source));
    }
    if let Op::Scan(_) = op {
        return value;
    }
    let last = last_lane(builder, active, Flags::NONZERO);
    builder.binary(Op::Broadcast, value, last)
}

/// The highest lane in `mask`, or -1.
fn last_lane(builder: &mut Builder, mask: Value, flags: Flags) -> Value {
    let zeros = builder.flagged(Op::Clz, flags, &[mask]);
    let (top, zeros) = (builder.int(63), builder.low(zeros));
    builder.binary(Op::Isub, top, zeros)
}
