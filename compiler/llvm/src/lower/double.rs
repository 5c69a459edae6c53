//! Exponentials and logarithms of `double`, for which the hardware has nothing. Each is within 2 ulps.

use std::f64::consts::FRAC_1_SQRT_2;

use amdc_ir::{FloatCond, Op, Type, Value};

use super::math::Base;
use super::{Builder, Literal};

impl Builder {
    /// The polynomial with these coefficients, highest first.
    fn polynomial(&mut self, x: Value, mut coefficients: impl Iterator<Item = f64>) -> Value {
        let highest = coefficients.next().unwrap_or(0.0).typed(self, self.ty(x));
        coefficients.fold(highest, |sum, coefficient| {
            let coefficient = coefficient.typed(self, self.ty(x));
            self.fma(sum, x, coefficient)
        })
    }

    /// Takes a power of two out, and leaves Taylor's series an argument of at most half the logarithm of 2.
    pub(super) fn double_exponential(&mut self, base: Base, mut x: Value) -> Value {
        for (beyond, doublings) in [(FloatCond::Gt, 1100.0), (FloatCond::Lt, -1100.0)] {
            let outside = self.fcmp(beyond, x, doublings / base.log2);
            x = self.select(outside, doublings / base.log2, x);
        }
        let doublings = self.binary(Op::Fmul, x, base.log2);
        let doublings = self.unary(Op::Nearest, doublings);
        let rest = base.log_of_two.into_iter().fold(x, |rest, part| self.fma(doublings, -part, rest));
        let rest = self.binary(Op::Fmul, rest, base.ln);
        let series = (0..=13).rev().map(|power| (1..=power).map(f64::from).product::<f64>().recip());
        let mantissa = self.polynomial(rest, series);
        let exponent = self.op(Op::Fptosi, self.ty(x).with_lane(Type::I32), &[doublings]);
        self.binary(Op::Ldexp, mantissa, exponent)
    }

    /// With the mantissa as `1 + f` and `s = f / (2 + f)`, its logarithm is `2 atanh s`, and `2 s` is `f - s f`.
    pub(super) fn double_logarithm(&mut self, base: Base, x: Value) -> Value {
        let ty = self.ty(x);
        let (mantissa, exponent) = (self.unary(Op::FrexpMant, x), self.op(Op::FrexpExp, ty.with_lane(Type::I32), &[x]));
        let is_low = self.fcmp(FloatCond::Lt, mantissa, FRAC_1_SQRT_2);
        let doubling = self.resize(Op::Zext, is_low, Type::I32);
        let (mantissa, exponent) =
            (self.binary(Op::Ldexp, mantissa, doubling), self.binary(Op::Isub, exponent, doubling));
        let (f, divisor) = (self.binary(Op::Fsub, mantissa, 1.0), self.binary(Op::Fadd, mantissa, 1.0));
        let s = self.binary(Op::Fdiv, f, divisor);
        let square = self.binary(Op::Fmul, s, s);
        let series = self.polynomial(square, (1..=11).rev().map(|term| 2.0 / f64::from(2 * term + 1)));
        let negated = self.unary(Op::Fneg, f);
        let correction = self.fma(series, square, negated);
        let natural = self.fma(s, correction, f);
        let small = self.binary(Op::Fmul, natural, base.log_of_e);
        let exponent = self.op(Op::Sitofp, ty, &[exponent]);
        let mut result = base.log_of_two.into_iter().rfold(small, |sum, part| self.fma(exponent, part, sum));
        let specials = [
            (FloatCond::Eq, f64::INFINITY, f64::INFINITY),
            (FloatCond::Eq, 0.0, f64::NEG_INFINITY),
            (FloatCond::Lt, 0.0, f64::NAN),
        ];
        for (cond, bound, special) in specials {
            let applies = self.fcmp(cond, x, bound);
            result = self.select(applies, special, result);
        }
        result
    }
}
