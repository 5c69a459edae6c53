//! Conversions that take several steps, and arithmetic on `bf16`. No result is rounded twice: an intermediate one is
//! exact, or rounded to odd, which keeps the knowledge that bits were lost.

use amdc_ir::{FloatCond, IntCond, Op, Type, Value, Values};

use super::integer::negate_if;
use super::{single_denormals, singles_hold_bf16};
use crate::middle::analysis::power_of_two;
use crate::middle::rewrite::{Builder, Inst};

pub(super) fn convert(builder: &mut Builder, inst: Inst) -> Value {
    let (op, ty, a) = (inst.op, inst.ty, inst.args[0]);
    match (op, builder.ty(a)) {
        (Op::Fconvert, Type::BF16) => {
            let single = bf16_as_f32(builder, a);
            match ty {
                Type::F32 if single_denormals(builder).flushes_outputs() => builder.unary(Op::Canonicalize, single),
                Type::F32 => single,
                Type::F64 if single_denormals(builder).flushes_inputs() => widen_unflushed(builder, single),
                _ => builder.cast(op, ty, single),
            }
        }
        (Op::Fconvert, Type::F32) => {
            let a = if single_denormals(builder).flushes_inputs() { builder.unary(Op::Canonicalize, a) } else { a };
            round_to_bf16(builder, a)
        }
        (Op::Fconvert, Type::F64) if ty == Type::BF16 && !singles_hold_bf16(builder) => narrow_unflushed(builder, a),
        (Op::Fconvert, from) => {
            let single = if from == Type::F64 { narrow_to_odd(builder, a) } else { builder.cast(op, Type::F32, a) };
            builder.cast(op, ty, single)
        }
        (Op::Uitofp | Op::Sitofp, _) => integer_to_float(builder, op, ty, a),
        _ => float_to_integer(builder, op, ty, a),
    }
}

fn bf16_as_f32(builder: &mut Builder, a: Value) -> Value {
    let bits = builder.bitcast(Type::I16, a);
    let bits = builder.cast(Op::Zext, Type::I32, bits);
    let bits = builder.immediate(Op::Shl, bits, 16);
    builder.bitcast(Type::F32, bits)
}

/// An `f32` as an `f64`, even where a conversion would flush it.
fn widen_unflushed(builder: &mut Builder, single: Value) -> Value {
    let bits = builder.bitcast(Type::I32, single);
    let magnitude = builder.immediate(Op::And, bits, 0x7fff_ffff);
    let (normal, steps) =
        (builder.cast(Op::Fconvert, Type::F64, single), builder.cast(Op::Uitofp, Type::F64, magnitude));
    let denormal = builder.scale(steps, power_of_two(-149));
    let (denormal, tiny) =
        (builder.binary(Op::Copysign, denormal, normal), builder.icmp_immediate(IntCond::Ult, magnitude, 1 << 23));
    builder.select(tiny, denormal, normal)
}

/// An `f64` as a `bf16`, even where the way through `f32` would flush it.
fn narrow_unflushed(builder: &mut Builder, a: Value) -> Value {
    let (single, magnitude) = (narrow_to_odd(builder, a), builder.unary(Op::Fabs, a));
    let (normal, steps) = (round_to_bf16(builder, single), builder.scale(magnitude, power_of_two(133)));
    let steps = builder.unary(Op::Nearest, steps);
    let bits = builder.cast(Op::Fptoui, Type::I16, steps);
    let denormal = builder.bitcast(Type::BF16, bits);
    let denormal = builder.binary(Op::Copysign, denormal, normal);
    let tiny = builder.fcmp_immediate(FloatCond::Lt, magnitude, power_of_two(-126));
    builder.select(tiny, denormal, normal)
}

fn round_to_bf16(builder: &mut Builder, a: Value) -> Value {
    let bits = builder.bitcast(Type::I32, a);
    let kept = builder.immediate(Op::Ushr, bits, 16);
    let odd = builder.immediate(Op::And, kept, 1);
    let biased = builder.binary(Op::Iadd, bits, odd);
    let (rounded, quiet) = (builder.immediate(Op::Iadd, biased, 0x7fff), builder.immediate(Op::Or, bits, 1 << 22));
    let is_nan = builder.fcmp(FloatCond::Uno, a, a);
    let chosen = builder.select(is_nan, quiet, rounded);
    builder.part(chosen, 16, Type::BF16)
}

/// An `f64` as an `f32`, rounded to odd.
fn narrow_to_odd(builder: &mut Builder, a: Value) -> Value {
    let nearest = builder.cast(Op::Fconvert, Type::F32, a);
    let back = builder.cast(Op::Fconvert, Type::F64, nearest);
    let (exact, rounded) = (builder.unary(Op::Fabs, a), builder.unary(Op::Fabs, back));
    let (went_up, inexact) = (builder.fcmp(FloatCond::Gt, rounded, exact), builder.fcmp(FloatCond::One, a, back));
    make_odd(builder, nearest, went_up, inexact)
}

/// Turns a result that was rounded to nearest into one that is rounded to odd.
fn make_odd(builder: &mut Builder, nearest: Value, grew: Value, inexact: Value) -> Value {
    let ty = builder.ty(nearest);
    let bits = builder.bitcast(ty.as_int(), nearest);
    let [grew, inexact] = [grew, inexact].map(|flag| builder.cast(Op::Zext, ty.as_int(), flag));
    let truncated = builder.binary(Op::Isub, bits, grew);
    let odd = builder.binary(Op::Or, truncated, inexact);
    builder.bitcast(ty, odd)
}

fn integer_to_float(builder: &mut Builder, op: Op, ty: Type, a: Value) -> Value {
    let (known, signed) = (builder.known(a), op == Op::Sitofp);
    let (extension, width) = if signed { (Op::Sext, known.signed_width()) } else { (Op::Zext, known.unsigned_width()) };
    match ty {
        Type::F16 if width <= 16 => {
            let a = builder.resize(extension, Type::I16, a);
            builder.cast(op, ty, a)
        }
        // What `f32` cannot hold exactly is infinite in `f16` anyway.
        Type::F16 | Type::BF16 => {
            let exact = if ty == Type::F16 || width <= 24 { Type::F32 } else { Type::F64 };
            let a = if exact == Type::F64 && width > 53 { shorten_to_odd(builder, a, signed) } else { a };
            let wide = builder.cast(op, exact, a);
            builder.cast(Op::Fconvert, ty, wide)
        }
        _ if width <= 32 => {
            let a = builder.resize(extension, Type::I32, a);
            builder.cast(op, ty, a)
        }
        Type::F64 => {
            let (low, high) = builder.halves(a);
            let (low, high) = (builder.cast(Op::Uitofp, ty, low), builder.cast(op, ty, high));
            let weight = builder.float(ty, power_of_two(32));
            builder.fma(high, weight, low)
        }
        _ => wide_integer_to_f32(builder, a, signed),
    }
}

/// An `i64` that `f64` holds exactly, and that rounds to `bf16` as `a` does.
fn shorten_to_odd(builder: &mut Builder, a: Value, signed: bool) -> Value {
    let lost = builder.immediate(Op::And, a, 0x7ff);
    let sticky = builder.immediate(Op::Iadd, lost, 0x7ff);
    let marked = builder.binary(Op::Or, a, sticky);
    let (short, magnitude) =
        (builder.immediate(Op::And, marked, !0x7ff), if signed { builder.unary(Op::Iabs, a) } else { a });
    let long = builder.icmp_immediate(IntCond::Uge, magnitude, 1 << 53);
    builder.select(long, short, a)
}

/// Converts the magnitude's leading 32 bits, with the rest as a sticky bit, and scales the result back.
fn wide_integer_to_f32(builder: &mut Builder, a: Value, signed: bool) -> Value {
    let high = builder.part(a, 32, Type::I32);
    if signed {
        let magnitude = builder.unary(Op::Iabs, a);
        let (magnitude, sign) = (builder.cast(Op::Uitofp, Type::F32, magnitude), builder.bitcast(Type::F32, high));
        return builder.binary(Op::Copysign, magnitude, sign);
    }
    let count = builder.unary(Op::Clz, high);
    let wide_count = builder.cast(Op::Zext, Type::I64, count);
    let normalised = builder.binary(Op::Shl, a, wide_count);
    let (rest, leading) = builder.halves(normalised);
    let sticky = builder.immediate(Op::Umin, rest, 1);
    let (leading, all) = (builder.binary(Op::Or, leading, sticky), builder.int(32));
    let (rounded, power) = (builder.cast(Op::Uitofp, Type::F32, leading), builder.binary(Op::Isub, all, count));
    builder.binary(Op::Ldexp, rounded, power)
}

fn float_to_integer(builder: &mut Builder, op: Op, ty: Type, a: Value) -> Value {
    let from = builder.ty(a);
    if from == Type::BF16 || from == Type::F16 && ty.bits() > 16 {
        let single = builder.cast(Op::Fconvert, Type::F32, a);
        let narrow = builder.cast(op, if from == Type::F16 { Type::I32 } else { ty }, single);
        return builder.resize(if op == Op::Fptosi { Op::Sext } else { Op::Zext }, ty, narrow);
    }
    if ty != Type::I64 {
        let wide = builder.cast(op, if from == Type::F16 { Type::I16 } else { Type::I32 }, a);
        return builder.cast(Op::Trunc, ty, wide);
    }
    // The low half of a negative `f32` would need more digits than it has, so its magnitude is converted.
    if op == Op::Fptosi && from == Type::F32 {
        let (magnitude, bits) = (builder.unary(Op::Fabs, a), builder.bitcast(Type::I32, a));
        let (magnitude, negative) = (builder.cast(Op::Fptoui, ty, magnitude), builder.sign_mask(bits));
        let negative = builder.pair(negative, negative);
        return negate_if(builder, magnitude, negative);
    }
    let whole = builder.unary(Op::Ftrunc, a);
    let scaled = builder.scale(whole, power_of_two(-32));
    let (high, weight) = (builder.unary(Op::Floor, scaled), builder.float(from, -power_of_two(32)));
    let low = builder.fma(high, weight, whole);
    let (low, high) = (builder.cast(Op::Fptoui, Type::I32, low), builder.cast(op, Type::I32, high));
    builder.pair(low, high)
}

/// An operation on `bf16`. Those that round work in `f32`, which has more than twice the digits.
pub(super) fn expand_bf16(builder: &mut Builder, inst: Inst) -> Value {
    let a = inst.args[0];
    if matches!(inst.op, Op::Fneg | Op::Fabs | Op::Copysign) {
        let bits = builder.bitcast(Type::I16, a);
        let mut bits = if inst.op == Op::Fneg {
            builder.immediate(Op::Xor, bits, 0x8000)
        } else {
            builder.immediate(Op::And, bits, 0x7fff)
        };
        if let Some(&sign) = inst.args.get(1) {
            let sign = builder.bitcast(Type::I16, sign);
            let sign = builder.immediate(Op::And, sign, 0x8000);
            bits = builder.binary(Op::Or, bits, sign);
        }
        return builder.bitcast(Type::BF16, bits);
    }
    let only_single =
        matches!(inst.op, Op::Exp2 | Op::Log2 | Op::NativeExp2 | Op::NativeLog2 | Op::NativeSin | Op::NativeCos);
    if inst.op == Op::Fclass {
        let single = bf16_as_f32(builder, a);
        return builder.build(Inst { args: &[single, inst.args[1]], ..inst });
    }
    let wide = if inst.op == Op::Fma || !singles_hold_bf16(builder) && !only_single { Type::F64 } else { Type::F32 };
    let widen = |&arg: &Value| if builder.ty(arg) == Type::BF16 { builder.cast(Op::Fconvert, wide, arg) } else { arg };
    let args: Values = inst.args.iter().map(widen).collect();
    if inst.ty != Type::BF16 {
        return builder.build(Inst { args: &args, ..inst });
    }
    let mut result = match inst.op {
        Op::Fma => fma_to_odd(builder, args[0], args[1], args[2]),
        _ => builder.build(Inst { ty: wide, args: &args, ..inst }),
    };
    if inst.op == Op::Fract {
        let below_one = builder.float(wide, 1.0 - power_of_two(-8));
        let too_high = builder.fcmp(FloatCond::Gt, result, below_one);
        result = builder.select(too_high, below_one, result);
    }
    builder.cast(Op::Fconvert, Type::BF16, result)
}

/// `a * b + c` for an exact product, rounded to odd by the error of Knuth's two-sum.
fn fma_to_odd(builder: &mut Builder, a: Value, b: Value, c: Value) -> Value {
    let product = builder.binary(Op::Fmul, a, b);
    let sum = builder.binary(Op::Fadd, product, c);
    let c_share = builder.binary(Op::Fsub, sum, product);
    let product_share = builder.binary(Op::Fsub, sum, c_share);
    let (first, second) = (builder.binary(Op::Fsub, product, product_share), builder.binary(Op::Fsub, c, c_share));
    let error = builder.binary(Op::Fadd, first, second);
    let direction = builder.binary(Op::Fmul, error, sum);
    let (grew, inexact) =
        (builder.fcmp_immediate(FloatCond::Lt, direction, 0.0), builder.fcmp_immediate(FloatCond::One, error, 0.0));
    make_odd(builder, sum, grew, inexact)
}
