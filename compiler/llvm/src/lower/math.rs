//! Floating-point functions that our IR has no operation for, as accurate as LLVM makes them on AMDGPU.

use std::f64::consts::{LOG2_10, LOG2_E, TAU};

use amdc_ir::{Flags, FloatCond, IntCond, Op, Result, Type, Value};

use super::{Builder, Literal, Operand};

/// The base of an exponential or a logarithm.
#[derive(Clone, Copy)]
pub(super) struct Base {
    log2: f64,
    /// Outside this range, an `f32` power rounds to zero or overflows.
    range: [f64; 2],
}

pub(super) const E: Base = Base { log2: LOG2_E, range: [-104.0, 89.0] };
pub(super) const TEN: Base = Base { log2: LOG2_10, range: [-46.0, 39.0] };

impl Builder {
    pub(super) fn at_least_f32(&mut self, a: Value) -> Value {
        let ty = self.ty(a);
        if ty.lane_bits() < 32 { self.op(Op::Fconvert, ty.with_lane(Type::F32), &[a]) } else { a }
    }

    /// Applies `function` in `f32`, if `a` is narrower.
    fn through_f32(&mut self, a: Value, function: impl FnOnce(&mut Builder, Value) -> Value) -> Value {
        let wide = self.at_least_f32(a);
        let result = function(self, wide);
        self.convert(Op::Fconvert, result, self.ty(a))
    }

    fn fma(&mut self, a: Value, b: impl Literal, c: Value) -> Value {
        let ty = self.ty(a);
        let b = b.typed(self, ty);
        self.op(Op::Fma, ty, &[a, b, c])
    }

    /// The `f32` product of `a` and a constant, and what rounding took from it.
    fn split_product(&mut self, a: Value, constant: f64) -> (Value, Value) {
        let leading = f64::from(constant as f32);
        let high = self.binary(Op::Fmul, a, leading);
        let negated = self.unary(Op::Fneg, high);
        let error = self.fma(a, leading, negated);
        (high, self.fma(a, constant - leading, error))
    }

    /// Whether one multiplication and the hardware's function are accurate enough.
    fn may_approximate(&self, flags: Flags, a: Value) -> bool {
        flags.has(Flags::APPROX) || self.ty(a).lane() == Type::F16
    }

    pub(super) fn exponential(&mut self, base: Base, flags: Flags, a: Value) -> Value {
        let rough = self.may_approximate(flags, a);
        self.through_f32(a, |builder, x| {
            if rough {
                let power = builder.binary(Op::Fmul, x, base.log2);
                return builder.unary(Op::NativeExp2, power);
            }
            let (high, low) = builder.split_product(x, base.log2);
            let whole = builder.unary(Op::Nearest, high);
            let fraction = builder.binary(Op::Fsub, high, whole);
            let fraction = builder.binary(Op::Fadd, fraction, low);
            let mantissa = builder.unary(Op::NativeExp2, fraction);
            let exponent = builder.op(Op::Fptosi, builder.ty(x).as_int(), &[whole]);
            let result = builder.binary(Op::Ldexp, mantissa, exponent);
            let tiny = builder.fcmp(FloatCond::Lt, x, base.range[0]);
            let result = builder.select(tiny, 0.0, result);
            if flags.has(Flags::NINF) {
                return result;
            }
            let huge = builder.fcmp(FloatCond::Gt, x, base.range[1]);
            builder.select(huge, f64::INFINITY, result)
        })
    }

    pub(super) fn logarithm(&mut self, base: Base, flags: Flags, a: Value) -> Value {
        let rough = self.may_approximate(flags, a);
        self.through_f32(a, |builder, x| {
            if rough {
                let log2 = builder.unary(Op::NativeLog2, x);
                return builder.binary(Op::Fmul, log2, base.log2.recip());
            }
            let log2 = builder.unary(Op::Log2, x);
            let (high, low) = builder.split_product(log2, base.log2.recip());
            let result = builder.binary(Op::Fadd, high, low);
            let size = builder.unary(Op::Fabs, log2);
            let finite = builder.fcmp(FloatCond::Lt, size, f64::INFINITY);
            builder.select(finite, result, log2)
        })
    }

    /// `NativeSin` or `NativeCos` of radians.
    pub(super) fn circular(&mut self, op: Op, a: Value) -> Value {
        self.through_f32(a, |builder, x| {
            let turns = builder.binary(Op::Fmul, x, TAU.recip());
            let whole = builder.unary(Op::Nearest, turns);
            let rest = builder.binary(Op::Fsub, turns, whole);
            builder.unary(op, rest)
        })
    }

    pub(super) fn power(&mut self, a: Value, b: Value) -> Value {
        let exponent = self.at_least_f32(b);
        self.through_f32(a, |builder, x| {
            let log2 = builder.unary(Op::Log2, x);
            let product = builder.legacy_product(exponent, log2);
            builder.unary(Op::Exp2, product)
        })
    }

    /// A product in which zero times anything is zero.
    pub(super) fn legacy_product(&mut self, a: Value, b: Value) -> Value {
        let (first, second) = (self.fcmp(FloatCond::Eq, a, 0.0), self.fcmp(FloatCond::Eq, b, 0.0));
        let (zero, product) = (self.binary(Op::Or, first, second), self.binary(Op::Fmul, a, b));
        self.select(zero, 0.0, product)
    }

    pub(super) fn whole_power(&mut self, a: Value, exponent: i64) -> Value {
        let one = 1.0.typed(self, self.ty(a));
        let (mut result, size) = (if exponent == 0 { one } else { a }, exponent.unsigned_abs());
        for bit in (0..size.checked_ilog2().unwrap_or(0)).rev() {
            result = self.binary(Op::Fmul, result, result);
            if size >> bit & 1 == 1 {
                result = self.binary(Op::Fmul, result, a);
            }
        }
        if exponent < 0 { self.binary(Op::Fdiv, one, result) } else { result }
    }

    /// To the nearest whole number, ties away from zero.
    pub(super) fn round(&mut self, a: Value) -> Value {
        let whole = self.unary(Op::Ftrunc, a);
        let rest = self.binary(Op::Fsub, a, whole);
        let rest = self.unary(Op::Fabs, rest);
        let (away, zero) = (self.fcmp(FloatCond::Ge, rest, 0.5), self.int(self.ty(a), 0));
        let step = self.select(away, 1.0, zero);
        let step = self.binary(Op::Copysign, step, a);
        self.binary(Op::Fadd, whole, step)
    }

    /// `Fmin` or `Fmax`, but a NaN wins.
    pub(super) fn extremum(&mut self, op: Op, a: Value, b: Value) -> Value {
        let (nan, result) = (self.fcmp(FloatCond::Uno, a, b), self.binary(op, a, b));
        self.select(nan, f64::NAN, result)
    }

    /// `a` as an `f16`, rounded towards zero.
    pub(super) fn half_towards_zero(&mut self, a: Value) -> Value {
        let nearest = self.op(Op::Fconvert, Type::F16, &[a]);
        let back = self.at_least_f32(nearest);
        let (rounded, exact) = (self.unary(Op::Fabs, back), self.unary(Op::Fabs, a));
        let grew = self.fcmp(FloatCond::Gt, rounded, exact);
        let (bits, excess) = (self.as_int(nearest), self.resize(Op::Zext, grew, Type::I16));
        let bits = self.binary(Op::Isub, bits, excess);
        self.op(Op::Bitcast, Type::F16, &[bits])
    }

    /// `frem`.
    pub fn remainder(&mut self, flags: Flags, a: Operand, b: Operand) -> Result<Value> {
        self.per_lane(a.ty, &[a, b], |builder, lanes| {
            let y = builder.at_least_f32(lanes[1].value);
            Ok(builder.through_f32(lanes[0].value, |builder, x| {
                if !flags.has(Flags::APPROX) {
                    return builder.exact_remainder(x, y);
                }
                let quotient = builder.flagged(Op::Fdiv, flags, builder.ty(x), &[x, y]);
                let whole = builder.unary(Op::Ftrunc, quotient);
                let negated = builder.unary(Op::Fneg, whole);
                builder.fma(negated, y, x)
            }))
        })
    }

    /// Long division: each round takes away the largest doubling of the divisor that fits, which is exact.
    fn exact_remainder(&mut self, a: Value, b: Value) -> Value {
        let (dividend, divisor) = (self.unary(Op::Fabs, a), self.unary(Op::Fabs, b));
        let (infinite, zero) =
            (self.fcmp(FloatCond::Eq, dividend, f64::INFINITY), self.fcmp(FloatCond::Ule, divisor, 0.0));
        let undefined = self.binary(Op::Or, infinite, zero);
        let first = self.select(undefined, f64::NAN, dividend);
        let (scale, mantissa) = (self.op(Op::FrexpExp, Type::I32, &[divisor]), self.unary(Op::FrexpMant, divisor));
        let mut result = first;
        self.repeat(first, |builder, rest| {
            result = rest;
            let (size, leading) = (builder.op(Op::FrexpExp, Type::I32, &[rest]), builder.unary(Op::FrexpMant, rest));
            let short = builder.fcmp(FloatCond::Lt, leading, mantissa);
            let (short, gap) = (builder.resize(Op::Zext, short, Type::I32), builder.binary(Op::Isub, size, scale));
            let doublings = builder.binary(Op::Isub, gap, short);
            let multiple = builder.binary(Op::Ldexp, divisor, doublings);
            (builder.fcmp(FloatCond::Ge, rest, divisor), builder.binary(Op::Fsub, rest, multiple))
        });
        self.binary(Op::Copysign, result, a)
    }

    /// `ldexp`, with an exponent of any width.
    pub(super) fn scale(&mut self, flags: Flags, a: Value, exponent: Operand) -> Value {
        let mut power = self.extended(Op::Sext, exponent);
        if exponent.ty.lane_bits() > 32 {
            for (beyond, limit) in [(IntCond::Sgt, i32::MAX), (IntCond::Slt, i32::MIN)] {
                let outside = self.icmp(beyond, power, limit as u64);
                power = self.select(outside, limit as u64, power);
            }
        }
        let power = self.resize(Op::Sext, power, Type::I32);
        self.flagged(Op::Ldexp, flags, self.ty(a), &[a, power])
    }
}
