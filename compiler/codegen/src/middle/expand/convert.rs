//! Conversions that take several steps, and arithmetic on `bf16`. No result is rounded twice: an intermediate one is
//! exact, or rounded to odd, which keeps the knowledge that bits were lost.

use amdc_ir::{FloatCond, IntCond, Op, Type, Value, Values};

use crate::middle::simplify::{Builder, Inst, power_of_two};

impl Builder<'_> {
    pub(super) fn convert(&mut self, inst: Inst) -> Value {
        let (op, ty, a) = (inst.op, inst.ty, inst.args[0]);
        match (op, self.ty(a)) {
            (Op::Fconvert, Type::BF16) => {
                let single = self.bf16_as_f32(a);
                match ty {
                    Type::F32 if self.single_denormals().flushes_outputs() => self.unary(Op::Canonicalize, single),
                    Type::F32 => single,
                    Type::F64 if self.single_denormals().flushes_inputs() => self.widen_unflushed(single),
                    _ => self.cast(op, ty, single),
                }
            }
            (Op::Fconvert, Type::F32) => {
                let a = if self.single_denormals().flushes_inputs() { self.unary(Op::Canonicalize, a) } else { a };
                self.round_to_bf16(a)
            }
            (Op::Fconvert, Type::F64) if ty == Type::BF16 && !self.singles_hold_bf16() => self.narrow_unflushed(a),
            (Op::Fconvert, from) => {
                let single = if from == Type::F64 { self.narrow_to_odd(a) } else { self.cast(op, Type::F32, a) };
                self.cast(op, ty, single)
            }
            (Op::Uitofp | Op::Sitofp, _) => self.integer_to_float(op, ty, a),
            _ => self.float_to_integer(op, ty, a),
        }
    }

    fn bf16_as_f32(&mut self, a: Value) -> Value {
        let bits = self.bitcast(Type::I16, a);
        let bits = self.cast(Op::Zext, Type::I32, bits);
        let bits = self.immediate(Op::Shl, bits, 16);
        self.bitcast(Type::F32, bits)
    }

    /// An `f32` as an `f64`, even where a conversion would flush it.
    fn widen_unflushed(&mut self, single: Value) -> Value {
        let bits = self.bitcast(Type::I32, single);
        let magnitude = self.immediate(Op::And, bits, 0x7fff_ffff);
        let (normal, steps) = (self.cast(Op::Fconvert, Type::F64, single), self.cast(Op::Uitofp, Type::F64, magnitude));
        let denormal = self.scale(steps, power_of_two(-149));
        let (denormal, tiny) =
            (self.binary(Op::Copysign, denormal, normal), self.icmp_immediate(IntCond::Ult, magnitude, 1 << 23));
        self.select(tiny, denormal, normal)
    }

    /// An `f64` as a `bf16`, even where the way through `f32` would flush it.
    fn narrow_unflushed(&mut self, a: Value) -> Value {
        let (single, magnitude) = (self.narrow_to_odd(a), self.unary(Op::Fabs, a));
        let (normal, steps) = (self.round_to_bf16(single), self.scale(magnitude, power_of_two(133)));
        let steps = self.unary(Op::Nearest, steps);
        let bits = self.cast(Op::Fptoui, Type::I16, steps);
        let denormal = self.bitcast(Type::BF16, bits);
        let denormal = self.binary(Op::Copysign, denormal, normal);
        let tiny = self.fcmp_immediate(FloatCond::Lt, magnitude, power_of_two(-126));
        self.select(tiny, denormal, normal)
    }

    fn round_to_bf16(&mut self, a: Value) -> Value {
        let bits = self.bitcast(Type::I32, a);
        let kept = self.immediate(Op::Ushr, bits, 16);
        let odd = self.immediate(Op::And, kept, 1);
        let biased = self.binary(Op::Iadd, bits, odd);
        let (rounded, quiet) = (self.immediate(Op::Iadd, biased, 0x7fff), self.immediate(Op::Or, bits, 1 << 22));
        let is_nan = self.fcmp(FloatCond::Uno, a, a);
        let chosen = self.select(is_nan, quiet, rounded);
        self.part(chosen, 16, Type::BF16)
    }

    /// An `f64` as an `f32`, rounded to odd.
    fn narrow_to_odd(&mut self, a: Value) -> Value {
        let nearest = self.cast(Op::Fconvert, Type::F32, a);
        let back = self.cast(Op::Fconvert, Type::F64, nearest);
        let (exact, rounded) = (self.unary(Op::Fabs, a), self.unary(Op::Fabs, back));
        let (went_up, inexact) = (self.fcmp(FloatCond::Gt, rounded, exact), self.fcmp(FloatCond::One, a, back));
        self.make_odd(nearest, went_up, inexact)
    }

    /// Turns a result that was rounded to nearest into one that is rounded to odd.
    fn make_odd(&mut self, nearest: Value, grew: Value, inexact: Value) -> Value {
        let ty = self.ty(nearest);
        let bits = self.bitcast(ty.as_int(), nearest);
        let [grew, inexact] = [grew, inexact].map(|flag| self.cast(Op::Zext, ty.as_int(), flag));
        let truncated = self.binary(Op::Isub, bits, grew);
        let odd = self.binary(Op::Or, truncated, inexact);
        self.bitcast(ty, odd)
    }

    fn integer_to_float(&mut self, op: Op, ty: Type, a: Value) -> Value {
        let (known, signed) = (self.known(a), op == Op::Sitofp);
        let (extension, width) =
            if signed { (Op::Sext, known.signed_width()) } else { (Op::Zext, known.unsigned_width()) };
        match ty {
            Type::F16 if width <= 16 => {
                let a = self.resize(extension, Type::I16, a);
                self.cast(op, ty, a)
            }
            // What `f32` cannot hold exactly is infinite in `f16` anyway.
            Type::F16 | Type::BF16 => {
                let exact = if ty == Type::F16 || width <= 24 { Type::F32 } else { Type::F64 };
                let a = if exact == Type::F64 && width > 53 { self.shorten_to_odd(a, signed) } else { a };
                let wide = self.cast(op, exact, a);
                self.cast(Op::Fconvert, ty, wide)
            }
            _ if width <= 32 => {
                let a = self.resize(extension, Type::I32, a);
                self.cast(op, ty, a)
            }
            Type::F64 => {
                let (low, high) = self.halves(a);
                let (low, high) = (self.cast(Op::Uitofp, ty, low), self.cast(op, ty, high));
                let weight = self.float(ty, power_of_two(32));
                self.fma(high, weight, low)
            }
            _ => self.wide_integer_to_f32(a, signed),
        }
    }

    /// An `i64` that `f64` holds exactly, and that rounds to `bf16` as `a` does.
    fn shorten_to_odd(&mut self, a: Value, signed: bool) -> Value {
        let lost = self.immediate(Op::And, a, 0x7ff);
        let sticky = self.immediate(Op::Iadd, lost, 0x7ff);
        let marked = self.binary(Op::Or, a, sticky);
        let (short, magnitude) =
            (self.immediate(Op::And, marked, !0x7ff), if signed { self.unary(Op::Iabs, a) } else { a });
        let long = self.icmp_immediate(IntCond::Uge, magnitude, 1 << 53);
        self.select(long, short, a)
    }

    /// Converts the magnitude's leading 32 bits, with the rest as a sticky bit, and scales the result back.
    fn wide_integer_to_f32(&mut self, a: Value, signed: bool) -> Value {
        let high = self.part(a, 32, Type::I32);
        if signed {
            let magnitude = self.unary(Op::Iabs, a);
            let (magnitude, sign) = (self.cast(Op::Uitofp, Type::F32, magnitude), self.bitcast(Type::F32, high));
            return self.binary(Op::Copysign, magnitude, sign);
        }
        let count = self.unary(Op::Clz, high);
        let wide_count = self.cast(Op::Zext, Type::I64, count);
        let normalised = self.binary(Op::Shl, a, wide_count);
        let (rest, leading) = self.halves(normalised);
        let sticky = self.immediate(Op::Umin, rest, 1);
        let (leading, all) = (self.binary(Op::Or, leading, sticky), self.int(32));
        let (rounded, power) = (self.cast(Op::Uitofp, Type::F32, leading), self.binary(Op::Isub, all, count));
        self.binary(Op::Ldexp, rounded, power)
    }

    fn float_to_integer(&mut self, op: Op, ty: Type, a: Value) -> Value {
        let from = self.ty(a);
        if from == Type::BF16 || from == Type::F16 && ty.bits() > 16 {
            let single = self.cast(Op::Fconvert, Type::F32, a);
            let narrow = self.cast(op, if from == Type::F16 { Type::I32 } else { ty }, single);
            return self.resize(if op == Op::Fptosi { Op::Sext } else { Op::Zext }, ty, narrow);
        }
        if ty != Type::I64 {
            let wide = self.cast(op, if from == Type::F16 { Type::I16 } else { Type::I32 }, a);
            return self.cast(Op::Trunc, ty, wide);
        }
        // The low half of a negative `f32` would need more digits than it has, so its magnitude is converted.
        if op == Op::Fptosi && from == Type::F32 {
            let (magnitude, bits) = (self.unary(Op::Fabs, a), self.bitcast(Type::I32, a));
            let (magnitude, negative) = (self.cast(Op::Fptoui, ty, magnitude), self.sign_mask(bits));
            let negative = self.pair(negative, negative);
            return self.negate_if(magnitude, negative);
        }
        let whole = self.unary(Op::Ftrunc, a);
        let scaled = self.scale(whole, power_of_two(-32));
        let (high, weight) = (self.unary(Op::Floor, scaled), self.float(from, -power_of_two(32)));
        let low = self.fma(high, weight, whole);
        let (low, high) = (self.cast(Op::Fptoui, Type::I32, low), self.cast(op, Type::I32, high));
        self.pair(low, high)
    }

    /// An operation on `bf16`. Those that round work in `f32`, which has more than twice the digits.
    pub(super) fn expand_bf16(&mut self, inst: Inst) -> Value {
        let a = inst.args[0];
        if matches!(inst.op, Op::Fneg | Op::Fabs | Op::Copysign) {
            let bits = self.bitcast(Type::I16, a);
            let mut bits = if inst.op == Op::Fneg {
                self.immediate(Op::Xor, bits, 0x8000)
            } else {
                self.immediate(Op::And, bits, 0x7fff)
            };
            if let Some(&sign) = inst.args.get(1) {
                let sign = self.bitcast(Type::I16, sign);
                let sign = self.immediate(Op::And, sign, 0x8000);
                bits = self.binary(Op::Or, bits, sign);
            }
            return self.bitcast(Type::BF16, bits);
        }
        let only_single =
            matches!(inst.op, Op::Exp2 | Op::Log2 | Op::NativeExp2 | Op::NativeLog2 | Op::NativeSin | Op::NativeCos);
        if inst.op == Op::Fclass {
            let single = self.bf16_as_f32(a);
            return self.build(Inst { args: &[single, inst.args[1]], ..inst });
        }
        let wide = if inst.op == Op::Fma || !self.singles_hold_bf16() && !only_single { Type::F64 } else { Type::F32 };
        let widen = |&arg: &Value| if self.ty(arg) == Type::BF16 { self.cast(Op::Fconvert, wide, arg) } else { arg };
        let args: Values = inst.args.iter().map(widen).collect();
        if inst.ty != Type::BF16 {
            return self.build(Inst { args: &args, ..inst });
        }
        let mut result = match inst.op {
            Op::Fma => self.fma_to_odd(args[0], args[1], args[2]),
            _ => self.build(Inst { ty: wide, args: &args, ..inst }),
        };
        if inst.op == Op::Fract {
            let below_one = self.float(wide, 1.0 - power_of_two(-8));
            let too_high = self.fcmp(FloatCond::Gt, result, below_one);
            result = self.select(too_high, below_one, result);
        }
        self.cast(Op::Fconvert, Type::BF16, result)
    }

    /// `a * b + c` for an exact product, rounded to odd by the error of Knuth's two-sum.
    fn fma_to_odd(&mut self, a: Value, b: Value, c: Value) -> Value {
        let product = self.binary(Op::Fmul, a, b);
        let sum = self.binary(Op::Fadd, product, c);
        let c_share = self.binary(Op::Fsub, sum, product);
        let product_share = self.binary(Op::Fsub, sum, c_share);
        let (first, second) = (self.binary(Op::Fsub, product, product_share), self.binary(Op::Fsub, c, c_share));
        let error = self.binary(Op::Fadd, first, second);
        let direction = self.binary(Op::Fmul, error, sum);
        let (grew, inexact) =
            (self.fcmp_immediate(FloatCond::Lt, direction, 0.0), self.fcmp_immediate(FloatCond::One, error, 0.0));
        self.make_odd(sum, grew, inexact)
    }
}
