//! Integer operations that the hardware lacks at their width.

use amdc_ir::{Flags, IntCond, Op, Type, Value, Values};

use crate::middle::simplify::{Builder, Inst, sign_bit};

impl Builder<'_> {
    /// An operation on `i8` or `i16`, done in 32 bits.
    pub(super) fn promote(&mut self, inst: Inst) -> Value {
        let (op, ty) = (inst.op, inst.ty);
        let (width, sign) = (u64::from(ty.bits()), sign_bit(ty));
        let signed = matches!(op, Op::Smulhi | Op::Sdiv | Op::Srem | Op::Iabs | Op::SaddSat | Op::SsubSat);
        let args: Values =
            inst.args.iter().map(|&arg| self.cast(if signed { Op::Sext } else { Op::Zext }, Type::I32, arg)).collect();
        let (a, b) = (args[0], args[args.len() - 1]);
        let (first, last, bits) = match op {
            Op::Umulhi | Op::Smulhi => (self.binary(Op::Imul, a, b), Op::Ushr, width),
            Op::UaddSat => (self.binary(Op::Iadd, a, b), Op::Umin, ty.lane_mask()),
            Op::UsubSat => (self.binary(Op::Isub, a, b), Op::Smax, 0),
            Op::SaddSat | Op::SsubSat => {
                let exact = self.binary(if op == Op::SaddSat { Op::Iadd } else { Op::Isub }, a, b);
                (self.immediate(Op::Smax, exact, sign.wrapping_neg()), Op::Smin, sign - 1)
            }
            Op::Clz => (self.flagged(op, inst.flags, &args), Op::Isub, 32 - width),
            Op::Ctz => {
                let bounded = self.immediate(Op::Or, a, 1 << width);
                (self.flagged(op, Flags::NONZERO, &[bounded]), Op::Or, 0)
            }
            Op::Bitreverse | Op::Bswap => (self.unary(op, a), Op::Ushr, 32 - width),
            Op::Fshl | Op::Fshr => {
                let (high, count) = (self.immediate(Op::Shl, a, width), self.immediate(Op::And, b, width - 1));
                let both = self.binary(Op::Or, high, args[1]);
                let (shift, rest) = if op == Op::Fshl { (Op::Shl, width) } else { (Op::Ushr, 0) };
                (self.binary(shift, both, count), Op::Ushr, rest)
            }
            _ => (self.flagged(op, inst.flags, &args), Op::Or, 0),
        };
        let result = self.immediate(last, first, bits);
        self.cast(Op::Trunc, ty, result)
    }

    /// An operation on `i32` or `i64`.
    pub(super) fn expand_integer(&mut self, inst: Inst) -> Value {
        let (op, a, b) = (inst.op, inst.args[0], inst.args[inst.args.len() - 1]);
        match op {
            Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem => self.divide(inst, a, b),
            Op::Umulhi => self.wide_umulhi(a, b),
            Op::Smulhi => [(a, b), (b, a)].into_iter().fold(self.wide_umulhi(a, b), |high, (x, y)| {
                let negative = self.sign_mask(x);
                let excess = self.binary(Op::And, negative, y);
                self.binary(Op::Isub, high, excess)
            }),
            Op::Iabs => {
                let negative = self.sign_mask(a);
                self.negate_if(a, negative)
            }
            Op::Bswap | Op::Bitreverse => {
                let (low, high) = self.halves(a);
                let (low, high) = (self.unary(op, high), self.unary(op, low));
                self.pair(low, high)
            }
            Op::Fshl | Op::Fshr => self.funnel_shift(op, a, inst.args[1], b),
            _ => self.saturate(op, a, b),
        }
    }

    /// `-a` where `mask` is all ones, and `a` where it is 0.
    pub(super) fn negate_if(&mut self, a: Value, mask: Value) -> Value {
        let flipped = self.binary(Op::Xor, a, mask);
        self.binary(Op::Isub, flipped, mask)
    }

    /// The full product of two `i32`, plus an `i32`.
    fn multiply_add(&mut self, a: Value, b: Value, addend: Value) -> (Value, Value) {
        let [a, b, addend] = [a, b, addend].map(|half| self.cast(Op::Zext, Type::I64, half));
        let product = self.binary(Op::Imul, a, b);
        let sum = self.binary(Op::Iadd, product, addend);
        self.halves(sum)
    }

    fn wide_umulhi(&mut self, a: Value, b: Value) -> Value {
        let (a, b) = (self.halves(a), self.halves(b));
        let lowest = self.binary(Op::Umulhi, a.0, b.0);
        let (middle, first_carry) = self.multiply_add(a.1, b.0, lowest);
        let (_, second_carry) = self.multiply_add(a.0, b.1, middle);
        let (low, high) = self.multiply_add(a.1, b.1, first_carry);
        let (top, carry) = (self.pair(low, high), self.cast(Op::Zext, Type::I64, second_carry));
        self.binary(Op::Iadd, top, carry)
    }

    fn funnel_shift(&mut self, op: Op, high: Value, low: Value, count: Value) -> Value {
        if let (Op::Fshr, Some(bits)) = (op, self.as_const(count)) {
            let (low, high, count) = (self.halves(low), self.halves(high), self.constant(Type::I32, bits % 32));
            let words = if bits % 64 < 32 { [low.0, low.1, high.0] } else { [low.1, high.0, high.1] };
            let [low, high] = [0, 1].map(|at| self.flagged(Op::Fshr, Flags::NONE, &[words[at + 1], words[at], count]));
            return self.pair(low, high);
        }
        if self.ty(high) == Type::I32 && high == low {
            let count = self.negate(count);
            return self.flagged(Op::Fshr, Flags::NONE, &[high, low, count]);
        }
        // Shifting the other half by 1 and then by the complement avoids a shift by the whole width.
        let (near, far, towards, away) =
            if op == Op::Fshl { (high, low, Op::Shl, Op::Ushr) } else { (low, high, Op::Ushr, Op::Shl) };
        let (far, complement) = (self.immediate(away, far, 1), self.not(count));
        let (near, far) = (self.binary(towards, near, count), self.binary(away, far, complement));
        self.binary(Op::Or, near, far)
    }

    fn saturate(&mut self, op: Op, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        let wrapped = self.binary(if matches!(op, Op::UaddSat | Op::SaddSat) { Op::Iadd } else { Op::Isub }, a, b);
        let (overflows, limit) = match op {
            Op::UaddSat => (self.icmp(IntCond::Ult, wrapped, a), self.constant(ty, u64::MAX)),
            Op::UsubSat => (self.icmp(IntCond::Ult, a, b), self.constant(ty, 0)),
            _ => {
                let fell = self.icmp(IntCond::Slt, wrapped, a);
                let should_fall =
                    self.icmp_immediate(if op == Op::SaddSat { IntCond::Slt } else { IntCond::Sgt }, b, 0);
                let negative = self.sign_mask(wrapped);
                (self.binary(Op::Xor, fell, should_fall), self.immediate(Op::Xor, negative, sign_bit(ty)))
            }
        };
        self.select(overflows, limit, wrapped)
    }
}
