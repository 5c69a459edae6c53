//! Floating-point functions that our IR has no operation for, at least as accurate as LLVM makes them on AMDGPU.

use std::f64::consts::{LN_2, LN_10, LOG2_10, LOG2_E, LOG10_2, LOG10_E, TAU};

use amdc_ir::{Flags, FloatCond, IntCond, Op, Result, Type, Value};

use super::{Builder, Literal, Operand};
use crate::types::Ty;

/// The base of an exponential or a logarithm.
#[derive(Clone, Copy)]
pub(super) struct Base {
    pub log2: f64,
    pub ln: f64,
    pub log_of_e: f64,
    /// The logarithm of 2 to this base, and what rounding took from it.
    pub log_of_two: [f64; 2],
    /// Outside this range, an `f32` power rounds to zero or overflows.
    range: [f64; 2],
}

pub(super) const TWO: Base =
    Base { log2: 1.0, ln: LN_2, log_of_e: LOG2_E, log_of_two: [1.0, 0.0], range: [-150.0, 128.0] };
pub(super) const E: Base = Base {
    log2: LOG2_E,
    ln: 1.0,
    log_of_e: 1.0,
    log_of_two: [LN_2, 2.319_046_813_846_299_6e-17],
    range: [-104.0, 89.0],
};
pub(super) const TEN: Base = Base {
    log2: LOG2_10,
    ln: LN_10,
    log_of_e: LOG10_E,
    log_of_two: [LOG10_2, -2.803_728_127_785_170_4e-18],
    range: [-46.0, 39.0],
};

/// Where a number goes that lies between two floats.
#[derive(Clone, Copy)]
pub(crate) enum Rounding {
    TiesToEven,
    TiesAway,
    TowardsZero,
    Up,
    Down,
}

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

    pub(super) fn fma(&mut self, a: Value, b: impl Literal, c: Value) -> Value {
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
        if self.ty(a).lane() == Type::F64 {
            return self.double_exponential(base, a);
        }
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
        if self.ty(a).lane() == Type::F64 {
            return self.double_logarithm(base, a);
        }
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

    /// C's `pow`. The exponent multiplies the logarithm's error, so an accurate power is made in `f64`.
    pub(super) fn power(&mut self, flags: Flags, a: Value, b: Value) -> Value {
        let (rough, y) = (self.may_approximate(flags, a), self.at_least_f32(b));
        self.through_f32(a, |builder, x| {
            let (ty, size) = (builder.ty(x), builder.unary(Op::Fabs, x));
            let power = if rough {
                let log2 = builder.unary(Op::Log2, size);
                let product = builder.legacy_product(y, log2);
                builder.unary(Op::Exp2, product)
            } else {
                let [size, y] = [size, y].map(|number| builder.op(Op::Fconvert, ty.with_lane(Type::F64), &[number]));
                let log2 = builder.double_logarithm(TWO, size);
                let product = builder.legacy_product(y, log2);
                let power = builder.double_exponential(TWO, product);
                builder.op(Op::Fconvert, ty, &[power])
            };
            let half = builder.binary(Op::Fmul, y, 0.5);
            let [fractional, uneven] = [y, half].map(|number| {
                let whole = builder.unary(Op::Ftrunc, number);
                builder.fcmp(FloatCond::Ne, whole, number)
            });
            let signed = builder.binary(Op::Copysign, power, x);
            let of_whole = builder.select(uneven, signed, power);
            let (negative, finite) =
                (builder.fcmp(FloatCond::Lt, x, 0.0), builder.fcmp(FloatCond::Lt, size, f64::INFINITY));
            let has_no_root = builder.binary(Op::And, negative, finite);
            let of_fraction = builder.select(has_no_root, f64::NAN, power);
            builder.select(fractional, of_fraction, of_whole)
        })
    }

    pub(super) fn either_is_zero(&mut self, a: Value, b: Value) -> Value {
        let (first, second) = (self.fcmp(FloatCond::Eq, a, 0.0), self.fcmp(FloatCond::Eq, b, 0.0));
        self.binary(Op::Or, first, second)
    }

    /// A product in which zero times anything is zero.
    pub(super) fn legacy_product(&mut self, a: Value, b: Value) -> Value {
        let (zero, product) = (self.either_is_zero(a, b), self.binary(Op::Fmul, a, b));
        self.select(zero, 0.0, product)
    }

    /// `powi` by an exponent that is known only at run time: a round for each of its bits.
    pub(super) fn looped_power(&mut self, a: Operand, exponent: Operand) -> Value {
        let (exponent, one) = (self.extended(Op::Sext, exponent), 1.0.typed(self, self.ty(a.value)));
        let size = Operand { value: self.unary(Op::Iabs, exponent), ty: Ty::Plain(self.ty(exponent)) };
        let [_, _, power] =
            self.repeat_with([size, a, Operand { value: one, ..a }], |builder, [bits, square, power]| {
                let (odd, product) = (
                    builder.resize(Op::Zext, bits.value, Type::BOOL),
                    builder.binary(Op::Fmul, power.value, square.value),
                );
                let power = Operand { value: builder.select(odd, product, power.value), ..power };
                let square = Operand { value: builder.binary(Op::Fmul, square.value, square.value), ..square };
                let bits = Operand { value: builder.shift(Op::Ushr, bits.value, 1), ..bits };
                (builder.icmp(IntCond::Ne, bits.value, 0), [bits, square, power])
            });
        let (negative, inverse) = (self.icmp(IntCond::Slt, exponent, 0), self.binary(Op::Fdiv, one, power.value));
        self.select(negative, inverse, power.value)
    }

    /// `modf`: the fraction and the whole part, both with the sign of `a`.
    pub(super) fn split_at_point(&mut self, a: Value) -> Value {
        let whole = self.unary(Op::Ftrunc, a);
        let (fraction, is_whole) = (self.binary(Op::Fsub, a, whole), self.fcmp(FloatCond::Eq, a, whole));
        let fraction = self.select(is_whole, 0.0, fraction);
        let fraction = self.binary(Op::Copysign, fraction, a);
        self.bundle(&[fraction, whole])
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

    /// `Fmin` or `Fmax`, but even a signalling NaN loses.
    pub(super) fn extreme_number(&mut self, op: Op, flags: Flags, a: Value, b: Value) -> Value {
        let quiet = [a, b].map(|operand| self.unary(Op::Canonicalize, operand));
        self.flagged(op, flags, self.ty(a), &quiet)
    }

    /// The scalar `a` as the narrower float `ty`. Where the nearest is on the wrong side, its neighbour is right.
    pub fn rounded(&mut self, rounding: Rounding, a: Value, ty: Type) -> Value {
        let nearest = self.op(Op::Fconvert, ty, &[a]);
        let (bits, back) = (self.as_int(nearest), self.op(Op::Fconvert, self.ty(a), &[nearest]));
        let (rounded, exact) = (self.unary(Op::Fabs, back), self.unary(Op::Fabs, a));
        let grew = self.fcmp(FloatCond::Gt, rounded, exact);
        let (wrong, neighbour) = match rounding {
            Rounding::TiesToEven => return nearest,
            Rounding::TowardsZero => (grew, self.binary(Op::Isub, bits, 1)),
            Rounding::TiesAway => {
                let larger = self.binary(Op::Iadd, bits, 1);
                let other = self.op(Op::Bitcast, ty, &[larger]);
                let other = self.op(Op::Fconvert, self.ty(a), &[other]);
                let (below, above) = (self.binary(Op::Fsub, a, back), self.binary(Op::Fsub, other, a));
                (self.fcmp(FloatCond::Eq, below, above), larger)
            }
            Rounding::Up | Rounding::Down => {
                let wrong = self.fcmp(if let Rounding::Up = rounding { FloatCond::Lt } else { FloatCond::Gt }, back, a);
                let (smaller, larger) = (self.binary(Op::Isub, bits, 1), self.binary(Op::Iadd, bits, 1));
                (wrong, self.select(grew, smaller, larger))
            }
        };
        let bits = self.select(wrong, neighbour, bits);
        self.op(Op::Bitcast, ty, &[bits])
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
