//! Square roots, exponentials, medians and the divisions that selection leaves alone, from what the hardware has.

use amdc_ir::{Denormals, Flags, FloatCond, Op, Type, Value};

use crate::middle::simplify::{Builder, Inst, power_of_two};

/// `fclass` masks.
const ZERO_OR_POSITIVE_INFINITY: i32 = 1 << 5 | 1 << 6 | 1 << 9;
const NORMAL: i32 = 1 << 3 | 1 << 8;

impl Builder<'_> {
    pub(super) fn expand_float(&mut self, inst: Inst) -> Value {
        let (ty, a) = (inst.ty, inst.args[0]);
        let native = ty == Type::F16 || ty == Type::F32 && inst.flags.has(Flags::APPROX);
        let relaxed = inst.flags.has(Flags::LOOSE);
        let denormals = self.single_denormals();
        match inst.op {
            Op::Fmuladd => self.build(Inst { op: Op::Fma, ..inst }),
            Op::Fmedian => self.median(a, inst.args[1], inst.args[2]),
            Op::Fdiv => self.fdiv(inst, a, inst.args[1]),
            Op::Sqrt if native || relaxed && ty == Type::F32 && denormals.flushes_inputs() => {
                self.unary(Op::NativeSqrt, a)
            }
            Op::Sqrt if ty == Type::F64 => self.scaled_root(a, -767, 256, Self::refined_root),
            Op::Sqrt if relaxed => self.scaled_root(a, -126, 32, |this, a| this.unary(Op::NativeSqrt, a)),
            Op::Sqrt if denormals.flushes_inputs() => self.scaled_root(a, -96, 32, Self::refined_root),
            Op::Sqrt if denormals.flushes_outputs() => self.scaled_root(a, -96, 64, Self::refined_root),
            Op::Sqrt => self.scaled_root(a, -96, 32, Self::nearest_root),
            Op::Exp2 if native || denormals.flushes_outputs() => self.unary(Op::NativeExp2, a),
            Op::Log2 if native || denormals.flushes_inputs() => self.unary(Op::NativeLog2, a),
            Op::Exp2 => {
                let tiny = self.fcmp_immediate(FloatCond::Lt, a, -126.0);
                let raised = self.add_if(tiny, a, 64.0);
                let power = self.unary(Op::NativeExp2, raised);
                self.ldexp_if(tiny, power, -64)
            }
            _ => {
                let tiny = self.fcmp_immediate(FloatCond::Lt, a, power_of_two(-126));
                let raised = self.ldexp_if(tiny, a, 32);
                let logarithm = self.unary(Op::NativeLog2, raised);
                self.add_if(tiny, logarithm, -32.0)
            }
        }
    }

    fn median(&mut self, a: Value, b: Value, c: Value) -> Value {
        let (low, high) = (self.binary(Op::Fmin, a, b), self.binary(Op::Fmax, a, b));
        let capped = self.binary(Op::Fmin, high, c);
        let (middle, least) = (self.binary(Op::Fmax, low, capped), self.binary(Op::Fmin, low, c));
        let (first, second) = (self.fcmp(FloatCond::Uno, a, b), self.fcmp(FloatCond::Uno, c, c));
        let has_nan = self.binary(Op::Or, first, second);
        self.select(has_nan, least, middle)
    }

    /// `1 / sqrt(a)` for an `f32`, within 1 ulp.
    pub(crate) fn inverse_root(&mut self, a: Value, flags: Flags) -> Value {
        if flags.has(Flags::APPROX) || self.single_denormals().flushes_inputs() {
            return self.unary(Op::NativeRsqrt, a);
        }
        let tiny = self.fcmp_immediate(FloatCond::Lt, a, power_of_two(-126));
        let raised = self.ldexp_if(tiny, a, 24);
        let inverse = self.unary(Op::NativeRsqrt, raised);
        self.ldexp_if(tiny, inverse, 12)
    }

    fn add_if(&mut self, condition: Value, a: Value, number: f32) -> Value {
        let addend = self.select_constant(condition, Type::F32, number.to_bits().into(), 0);
        self.binary(Op::Fadd, a, addend)
    }

    fn ldexp_if(&mut self, condition: Value, a: Value, power: i32) -> Value {
        let power = self.select_constant(condition, Type::I32, power as u64, 0);
        self.binary(Op::Ldexp, a, power)
    }

    fn is_class(&mut self, a: Value, mask: i32) -> Value {
        let mask = self.int(mask);
        self.emit(Op::Fclass, Type::BOOL, &[a, mask])
    }

    /// Takes the `root` of `a`, which is first scaled up by `2^power` if it is below `2^least`.
    fn scaled_root(&mut self, a: Value, least: i32, power: i32, root: fn(&mut Self, Value) -> Value) -> Value {
        let tiny = self.fcmp_immediate(FloatCond::Lt, a, power_of_two(least));
        let raised = self.ldexp_if(tiny, a, power);
        let root = root(self, raised);
        self.ldexp_if(tiny, root, -power / 2)
    }

    /// The hardware's root or one of its neighbours, by the signs of the residuals. For zeros and infinity those are
    /// NaN or zero, and the hardware's answer stands.
    fn nearest_root(&mut self, a: Value) -> Value {
        let guess = self.unary(Op::NativeSqrt, a);
        let bits = self.bitcast(Type::I32, guess);
        [(u64::MAX, FloatCond::Le), (1, FloatCond::Gt)].into_iter().fold(guess, |best, (step, cond)| {
            let neighbour = self.immediate(Op::Iadd, bits, step);
            let neighbour = self.bitcast(Type::F32, neighbour);
            let residual = self.residual(neighbour, guess, a);
            let better = self.fcmp_immediate(cond, residual, 0.0);
            self.select(better, neighbour, best)
        })
    }

    /// A Goldschmidt step from the reciprocal root, and then Newton steps on the residual.
    fn refined_root(&mut self, a: Value) -> Value {
        let ty = self.ty(a);
        let (inverse, half) = (self.unary(Op::NativeRsqrt, a), self.float(ty, 0.5));
        let (root, slope) = (self.binary(Op::Fmul, a, inverse), self.binary(Op::Fmul, inverse, half));
        let error = self.residual(slope, root, half);
        let (mut root, slope) = (self.fma(root, error, root), self.fma(slope, error, slope));
        for _ in 0..ty.bits() / 32 {
            let residual = self.residual(root, root, a);
            root = self.fma(residual, slope, root);
        }
        let is_own_root = self.is_class(a, ZERO_OR_POSITIVE_INFINITY);
        self.select(is_own_root, a, root)
    }

    fn fdiv(&mut self, inst: Inst, a: Value, b: Value) -> Value {
        let (ty, flags) = (inst.ty, inst.flags);
        let is_reciprocal = self.as_float(a).is_some_and(|number| number.abs() == 1.0);
        let rough = flags.has(Flags::APPROX) || ty == Type::F16 && flags.has(Flags::ARCP);
        let flushes = ty == Type::F32 && self.single_denormals() == Denormals::Flush;
        if ty == Type::F64 {
            self.approximate_wide_quotient(a, b)
        } else if rough || is_reciprocal && flushes {
            let reciprocal = self.unary(Op::NativeRcp, b);
            self.times(a, reciprocal, flags & Flags::CONTRACT)
        } else if ty == Type::F16 {
            self.half_quotient(a, b)
        } else if flushes {
            // The reciprocal of a huge divisor would be flushed.
            let magnitude = self.unary(Op::Fabs, b);
            let huge = self.fcmp_immediate(FloatCond::Gt, magnitude, power_of_two(96));
            let scale =
                self.select_constant(huge, ty, (power_of_two(-32) as f32).to_bits().into(), 1f32.to_bits().into());
            let b = self.binary(Op::Fmul, b, scale);
            let reciprocal = self.unary(Op::NativeRcp, b);
            let quotient = self.binary(Op::Fmul, a, reciprocal);
            self.binary(Op::Fmul, quotient, scale)
        } else {
            let (x, y) = (if is_reciprocal { (a, self.int(0)) } else { self.frexp(a) }, self.frexp(b));
            let reciprocal = self.unary(Op::NativeRcp, y.0);
            let (mantissa, exponent) = (self.times(x.0, reciprocal, Flags::NONE), self.binary(Op::Isub, x.1, y.1));
            self.binary(Op::Ldexp, mantissa, exponent)
        }
    }

    /// The product with a result of `native_rcp`, which is flushed already.
    fn times(&mut self, a: Value, reciprocal: Value, flags: Flags) -> Value {
        if self.as_float(a) == Some(1.0) { reciprocal } else { self.flagged(Op::Fmul, flags, &[a, reciprocal]) }
    }

    fn frexp(&mut self, a: Value) -> (Value, Value) {
        (self.unary(Op::FrexpMant, a), self.cast(Op::FrexpExp, Type::I32, a))
    }

    /// A quotient of two `f16` is a tie or at least 2^-23 from one, so one refinement in `f32` settles its rounding.
    fn half_quotient(&mut self, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|half| self.cast(Op::Fconvert, Type::F32, half));
        let reciprocal = self.unary(Op::NativeRcp, b);
        let guess = self.binary(Op::Fmul, a, reciprocal);
        let residual = self.residual(b, guess, a);
        let (refined, ordinary) = (self.fma(residual, reciprocal, guess), self.is_class(guess, NORMAL));
        let quotient = self.select(ordinary, refined, guess);
        self.cast(Op::Fconvert, Type::F16, quotient)
    }

    fn approximate_wide_quotient(&mut self, a: Value, b: Value) -> Value {
        let (mut reciprocal, one) = (self.unary(Op::NativeRcp, b), self.float(Type::F64, 1.0));
        for _ in 0..2 {
            let error = self.residual(b, reciprocal, one);
            reciprocal = self.fma(error, reciprocal, reciprocal);
        }
        let guess = self.binary(Op::Fmul, a, reciprocal);
        let residual = self.residual(b, guess, a);
        self.fma(residual, reciprocal, guess)
    }
}
