//! Square roots, exponentials, medians and the divisions that selection leaves alone, from what the hardware has.

use amdc_ir::{Denormals, Flags, FloatCond, Op, Type, Value};

use super::single_denormals;
use crate::middle::analysis::power_of_two;
use crate::middle::rewrite::{Builder, Inst};

/// `fclass` masks.
const ZERO_OR_POSITIVE_INFINITY: i32 = 1 << 5 | 1 << 6 | 1 << 9;
const NORMAL: i32 = 1 << 3 | 1 << 8;

pub(super) fn expand_float(builder: &mut Builder, inst: Inst) -> Value {
    let (ty, a) = (inst.ty, inst.args[0]);
    let native = ty == Type::F16 || ty == Type::F32 && inst.flags.has(Flags::APPROX);
    let relaxed = inst.flags.has(Flags::LOOSE);
    let denormals = single_denormals(builder);
    match inst.op {
        Op::Fmuladd => builder.build(Inst { op: Op::Fma, ..inst }),
        Op::Fmedian => median(builder, a, inst.args[1], inst.args[2]),
        Op::Fdiv => fdiv(builder, inst, a, inst.args[1]),
        Op::Sqrt if native || relaxed && ty == Type::F32 && denormals.flushes_inputs() => {
            builder.unary(Op::NativeSqrt, a)
        }
        Op::Sqrt if ty == Type::F64 => scaled_root(builder, a, -767, 256, refined_root),
        Op::Sqrt if relaxed => scaled_root(builder, a, -126, 32, |builder, a| builder.unary(Op::NativeSqrt, a)),
        Op::Sqrt if denormals.flushes_inputs() => scaled_root(builder, a, -96, 32, refined_root),
        Op::Sqrt if denormals.flushes_outputs() => scaled_root(builder, a, -96, 64, refined_root),
        Op::Sqrt => scaled_root(builder, a, -96, 32, nearest_root),
        Op::Exp2 if native || denormals.flushes_outputs() => builder.unary(Op::NativeExp2, a),
        Op::Log2 if native || denormals.flushes_inputs() => builder.unary(Op::NativeLog2, a),
        Op::Exp2 => {
            let tiny = builder.fcmp_immediate(FloatCond::Lt, a, -126.0);
            let raised = add_if(builder, tiny, a, 64.0);
            let power = builder.unary(Op::NativeExp2, raised);
            ldexp_if(builder, tiny, power, -64)
        }
        _ => {
            let tiny = builder.fcmp_immediate(FloatCond::Lt, a, power_of_two(-126));
            let raised = ldexp_if(builder, tiny, a, 32);
            let logarithm = builder.unary(Op::NativeLog2, raised);
            add_if(builder, tiny, logarithm, -32.0)
        }
    }
}

fn median(builder: &mut Builder, a: Value, b: Value, c: Value) -> Value {
    let (low, high) = (builder.binary(Op::Fmin, a, b), builder.binary(Op::Fmax, a, b));
    let capped = builder.binary(Op::Fmin, high, c);
    let (middle, least) = (builder.binary(Op::Fmax, low, capped), builder.binary(Op::Fmin, low, c));
    let (first, second) = (builder.fcmp(FloatCond::Uno, a, b), builder.fcmp(FloatCond::Uno, c, c));
    let has_nan = builder.binary(Op::Or, first, second);
    builder.select(has_nan, least, middle)
}

/// `1 / sqrt(a)` for an `f32`, within 1 ulp.
pub fn inverse_root(builder: &mut Builder, a: Value, flags: Flags) -> Value {
    if flags.has(Flags::APPROX) || single_denormals(builder).flushes_inputs() {
        return builder.unary(Op::NativeRsqrt, a);
    }
    let tiny = builder.fcmp_immediate(FloatCond::Lt, a, power_of_two(-126));
    let raised = ldexp_if(builder, tiny, a, 24);
    let inverse = builder.unary(Op::NativeRsqrt, raised);
    ldexp_if(builder, tiny, inverse, 12)
}

fn add_if(builder: &mut Builder, condition: Value, a: Value, number: f32) -> Value {
    let addend = builder.select_constant(condition, Type::F32, number.to_bits().into(), 0);
    builder.binary(Op::Fadd, a, addend)
}

fn ldexp_if(builder: &mut Builder, condition: Value, a: Value, power: i32) -> Value {
    let power = builder.select_constant(condition, Type::I32, power as u64, 0);
    builder.binary(Op::Ldexp, a, power)
}

fn is_class(builder: &mut Builder, a: Value, mask: i32) -> Value {
    let mask = builder.int(mask);
    builder.emit(Op::Fclass, Type::BOOL, &[a, mask])
}

/// Takes the `root` of `a`, which is first scaled up by `2^power` if it is below `2^least`.
fn scaled_root(
    builder: &mut Builder,
    a: Value,
    least: i32,
    power: i32,
    root: fn(&mut Builder, Value) -> Value,
) -> Value {
    let tiny = builder.fcmp_immediate(FloatCond::Lt, a, power_of_two(least));
    let raised = ldexp_if(builder, tiny, a, power);
    let root = root(builder, raised);
    ldexp_if(builder, tiny, root, -power / 2)
}

/// The hardware's root or one of its neighbours, by the signs of the residuals. For zeros and infinity those are
/// NaN or zero, and the hardware's answer stands.
fn nearest_root(builder: &mut Builder, a: Value) -> Value {
    let guess = builder.unary(Op::NativeSqrt, a);
    let bits = builder.bitcast(Type::I32, guess);
    [(u64::MAX, FloatCond::Le), (1, FloatCond::Gt)].into_iter().fold(guess, |best, (step, cond)| {
        let neighbour = builder.immediate(Op::Iadd, bits, step);
        let neighbour = builder.bitcast(Type::F32, neighbour);
        let residual = builder.residual(neighbour, guess, a);
        let better = builder.fcmp_immediate(cond, residual, 0.0);
        builder.select(better, neighbour, best)
    })
}

/// A Goldschmidt step from the reciprocal root, and then Newton steps on the residual.
fn refined_root(builder: &mut Builder, a: Value) -> Value {
    let ty = builder.ty(a);
    let (inverse, half) = (builder.unary(Op::NativeRsqrt, a), builder.float(ty, 0.5));
    let (root, slope) = (builder.binary(Op::Fmul, a, inverse), builder.binary(Op::Fmul, inverse, half));
    let error = builder.residual(slope, root, half);
    let (mut root, slope) = (builder.fma(root, error, root), builder.fma(slope, error, slope));
    for _ in 0..ty.bits() / 32 {
        let residual = builder.residual(root, root, a);
        root = builder.fma(residual, slope, root);
    }
    let is_own_root = is_class(builder, a, ZERO_OR_POSITIVE_INFINITY);
    builder.select(is_own_root, a, root)
}

fn fdiv(builder: &mut Builder, inst: Inst, a: Value, b: Value) -> Value {
    let (ty, flags) = (inst.ty, inst.flags);
    let is_reciprocal = builder.as_float(a).is_some_and(|number| number.abs() == 1.0);
    let rough = flags.has(Flags::APPROX) || ty == Type::F16 && flags.has(Flags::ARCP);
    let flushes = ty == Type::F32 && single_denormals(builder) == Denormals::Flush;
    if ty == Type::F64 {
        approximate_wide_quotient(builder, a, b)
    } else if rough || is_reciprocal && flushes {
        let reciprocal = builder.unary(Op::NativeRcp, b);
        times(builder, a, reciprocal, flags & Flags::CONTRACT)
    } else if ty == Type::F16 {
        half_quotient(builder, a, b)
    } else if flushes {
        // The reciprocal of a huge divisor would be flushed.
        let magnitude = builder.unary(Op::Fabs, b);
        let huge = builder.fcmp_immediate(FloatCond::Gt, magnitude, power_of_two(96));
        let scale =
            builder.select_constant(huge, ty, (power_of_two(-32) as f32).to_bits().into(), 1f32.to_bits().into());
        let b = builder.binary(Op::Fmul, b, scale);
        let reciprocal = builder.unary(Op::NativeRcp, b);
        let quotient = builder.binary(Op::Fmul, a, reciprocal);
        builder.binary(Op::Fmul, quotient, scale)
    } else {
        let (x, y) = (if is_reciprocal { (a, builder.int(0)) } else { frexp(builder, a) }, frexp(builder, b));
        let reciprocal = builder.unary(Op::NativeRcp, y.0);
        let (mantissa, exponent) = (times(builder, x.0, reciprocal, Flags::NONE), builder.binary(Op::Isub, x.1, y.1));
        builder.binary(Op::Ldexp, mantissa, exponent)
    }
}

/// The product with a result of `native_rcp`, which is flushed already.
fn times(builder: &mut Builder, a: Value, reciprocal: Value, flags: Flags) -> Value {
    if builder.as_float(a) == Some(1.0) { reciprocal } else { builder.flagged(Op::Fmul, flags, &[a, reciprocal]) }
}

fn frexp(builder: &mut Builder, a: Value) -> (Value, Value) {
    (builder.unary(Op::FrexpMant, a), builder.cast(Op::FrexpExp, Type::I32, a))
}

/// A quotient of two `f16` is a tie or at least 2^-23 from one, so one refinement in `f32` settles its rounding.
fn half_quotient(builder: &mut Builder, a: Value, b: Value) -> Value {
    let [a, b] = [a, b].map(|half| builder.cast(Op::Fconvert, Type::F32, half));
    let reciprocal = builder.unary(Op::NativeRcp, b);
    let guess = builder.binary(Op::Fmul, a, reciprocal);
    let residual = builder.residual(b, guess, a);
    let (refined, ordinary) = (builder.fma(residual, reciprocal, guess), is_class(builder, guess, NORMAL));
    let quotient = builder.select(ordinary, refined, guess);
    builder.cast(Op::Fconvert, Type::F16, quotient)
}

fn approximate_wide_quotient(builder: &mut Builder, a: Value, b: Value) -> Value {
    let (mut reciprocal, one) = (builder.unary(Op::NativeRcp, b), builder.float(Type::F64, 1.0));
    for _ in 0..2 {
        let error = builder.residual(b, reciprocal, one);
        reciprocal = builder.fma(error, reciprocal, reciprocal);
    }
    let guess = builder.binary(Op::Fmul, a, reciprocal);
    let residual = builder.residual(b, guess, a);
    builder.fma(residual, reciprocal, guess)
}
