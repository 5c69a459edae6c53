//! Division, intrinsics and conversions to and from floats, on integers of more than 64 bits. All are said in terms of
//! the arithmetic in [`wide`](super::wide).

use amdc_ir::{FloatCond, IntCond, Op, Result, Type, Value};

use super::{Builder, Call, Operand};
use crate::types::Ty;

impl Builder {
    /// An integer of our IR, zero-extended to `ty`.
    fn widened(&mut self, value: Value, ty: Ty) -> Operand {
        Operand { value: self.cast_int(Op::Zext, Operand { value, ty: Ty::Plain(self.ty(value)) }, ty), ty }
    }

    /// `number`, sign-extended to `ty`.
    fn wide_number(&mut self, number: i64, ty: Ty) -> Operand {
        let limb = |index| self.int(Type::I64, (if index == 0 { number } else { number >> 63 }) as u64);
        let limbs = (0..ty.bits().div_ceil(64)).map(limb).collect();
        Operand { value: self.join_limbs(limbs, ty), ty }
    }

    /// An operation that needs no loop.
    fn wide(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
        Operand { value: self.wide_arithmetic(op, a, b), ty: a.ty }
    }

    fn wide_with(&mut self, op: Op, a: Operand, b: i64) -> Operand {
        let b = self.wide_number(b, a.ty);
        self.wide(op, a, b)
    }

    fn wide_select(&mut self, condition: Value, a: Operand, b: Operand) -> Operand {
        Operand { value: self.select_whole(condition, a.value, b.value, a.ty), ty: a.ty }
    }

    fn compare_with_zero(&mut self, cond: IntCond, a: Operand) -> Value {
        let zero = self.wide_number(0, a.ty);
        self.wide_compare(cond, a, zero)
    }

    fn negated_if(&mut self, condition: Value, a: Operand) -> Operand {
        let zero = self.wide_number(0, a.ty);
        let negated = self.wide(Op::Isub, zero, a);
        self.wide_select(condition, negated, a)
    }

    /// The size of `a`, and whether it is negative.
    fn magnitude(&mut self, signed: bool, a: Operand) -> (Operand, Value) {
        if !signed {
            return (a, self.int(Type::BOOL, 0));
        }
        let negative = self.compare_with_zero(IntCond::Slt, a);
        (self.negated_if(negative, a), negative)
    }

    /// The greatest number of `ty`; where `low` holds, the least.
    fn limit(&mut self, signed: bool, low: Value, ty: Ty) -> Operand {
        let ones = self.wide_number(-1, ty);
        let greatest = self.wide_with(Op::Ushr, ones, signed.into());
        let least = self.wide(Op::Xor, greatest, ones);
        self.wide_select(low, least, greatest)
    }

    /// `Clz`, `Ctz` or `Popcount`, as an `i64`.
    fn count_bits(&mut self, op: Op, a: Operand) -> Value {
        let mut limbs = self.parts(a.value);
        if op == Op::Ctz {
            limbs.reverse();
        }
        let held = 64 * limbs.len() as u64;
        let mut count = self.int(Type::I64, 0);
        // Each limb is nearer to the end that is counted from than the last, which counts only if this one is zero.
        for limb in limbs {
            let own = self.unary(op, limb);
            let sum = self.binary(Op::Iadd, count, own);
            let goes_on = if op == Op::Popcount { self.int(Type::BOOL, 1) } else { self.icmp(IntCond::Eq, limb, 0) };
            count = self.select(goes_on, sum, own);
        }
        match op {
            Op::Clz => self.binary(Op::Isub, count, held - u64::from(a.ty.bits())),
            _ => self.binary(Op::Umin, count, u64::from(a.ty.bits())),
        }
    }

    /// Long division, a bit a round from the dividend's highest. The quotient comes in where the dividend leaves.
    pub(super) fn wide_division(&mut self, op: Op, a: Operand, b: Operand) -> Value {
        let (ty, signed) = (a.ty, matches!(op, Op::Sdiv | Op::Srem));
        let ((dividend, a_negative), (divisor, b_negative)) = (self.magnitude(signed, a), self.magnitude(signed, b));
        let nonzero = self.wide_with(Op::Or, dividend, 1);
        let skipped = self.count_bits(Op::Clz, nonzero);
        let (distance, zero) = (self.widened(skipped, ty), self.wide_number(0, ty));
        let first =
            [Operand { value: skipped, ty: Ty::Plain(Type::I64) }, self.wide(Op::Shl, dividend, distance), zero];
        let [_, quotient, remainder] = self.repeat_with(first, |builder, [done, bits, rest]| {
            // The rest is never more than the bits taken so far, so doubling it cannot overflow.
            let (next, doubled) =
                (builder.wide_with(Op::Ushr, bits, i64::from(ty.bits()) - 1), builder.wide_with(Op::Shl, rest, 1));
            let rest = builder.wide(Op::Or, doubled, next);
            let (fits, less) =
                (builder.wide_compare(IntCond::Uge, rest, divisor), builder.wide(Op::Isub, rest, divisor));
            let (digit, bits) = (builder.widened(fits, ty), builder.wide_with(Op::Shl, bits, 1));
            let done = Operand { value: builder.binary(Op::Iadd, done.value, 1), ..done };
            let again = builder.icmp(IntCond::Ult, done.value, u64::from(ty.bits()));
            (again, [done, builder.wide(Op::Or, bits, digit), builder.wide_select(fits, less, rest)])
        });
        let result = match op {
            Op::Udiv => quotient,
            Op::Urem => remainder,
            Op::Srem => self.negated_if(a_negative, remainder),
            _ => {
                let negative = self.binary(Op::Xor, a_negative, b_negative);
                self.negated_if(negative, quotient)
            }
        };
        result.value
    }

    /// `Uitofp` or `Sitofp`. The highest 64 bits, with a last one that stands for all below, round as the whole does.
    pub(super) fn wide_to_float(&mut self, op: Op, a: Operand, to: Type) -> Value {
        let (size, negative) = self.magnitude(op == Op::Sitofp, a);
        let (leading, trailing) = (self.count_bits(Op::Clz, size), self.count_bits(Op::Ctz, size));
        let most = self.int(Type::I64, u64::from(a.ty.bits() - 64));
        let excess = self.binary(Op::UsubSat, most, leading);
        let distance = self.widened(excess, a.ty);
        let top = self.wide(Op::Ushr, size, distance);
        let (top, inexact) = (self.parts(top.value)[0], self.icmp(IntCond::Ult, trailing, excess));
        let sticky = self.resize(Op::Zext, inexact, Type::I64);
        let top = self.binary(Op::Or, top, sticky);
        let (number, power) = (self.op(Op::Uitofp, to, &[top]), self.resize(Op::Zext, excess, Type::I32));
        let number = self.binary(Op::Ldexp, number, power);
        let negated = self.unary(Op::Fneg, number);
        self.select(negative, negated, number)
    }

    /// `Fptoui` or `Fptosi`.
    pub(super) fn float_to_wide(&mut self, op: Op, a: Value, to: Ty, saturates: bool) -> Value {
        let (number, signed) = (self.convert(Op::Fconvert, a, Type::F64), op == Op::Fptosi);
        let (size, exponent) = (self.unary(Op::Fabs, number), self.op(Op::FrexpExp, Type::I32, &[number]));
        let excess = self.binary(Op::Isub, exponent, 64);
        let (excess, zero) = (self.binary(Op::Smax, excess, 0), self.int(Type::I32, 0));
        let power = self.binary(Op::Isub, zero, excess);
        let top = self.binary(Op::Ldexp, size, power);
        let top = self.op(Op::Fptoui, Type::I64, &[top]);
        let (top, distance) = (self.widened(top, to), self.widened(excess, to));
        let (whole, negative) = (self.wide(Op::Shl, top, distance), self.fcmp(FloatCond::Lt, number, 0.0));
        let mut result = if signed { self.negated_if(negative, whole) } else { whole };
        if saturates {
            let mut outside = self.fcmp(FloatCond::Ge, size, 2f64.powi((to.bits() - u32::from(signed)) as i32));
            if !signed {
                outside = self.binary(Op::Or, outside, negative);
            }
            let (limit, zero) = (self.limit(signed, negative, to), self.wide_number(0, to));
            result = self.wide_select(outside, limit, result);
            let is_nan = self.fcmp(FloatCond::Uno, number, number);
            result = self.wide_select(is_nan, zero, result);
        }
        result.value
    }

    /// The wrapped result of `Iadd`, `Isub` or `Imul`, whether it overflowed, and whether the true one is negative.
    fn checked(&mut self, op: Op, signed: bool, a: Operand, b: Operand) -> (Operand, Value, Value) {
        let extend = if signed { Op::Sext } else { Op::Zext };
        let ty = Ty::Wide((a.ty.bits() + if op == Op::Imul { a.ty.bits() } else { 2 }) as u16);
        let [x, y] = [a, b].map(|operand| Operand { value: self.cast_int(extend, operand, ty), ty });
        let exact = self.wide(op, x, y);
        let wrapped = Operand { value: self.cast_int(Op::Zext, exact, a.ty), ty: a.ty };
        let back = Operand { value: self.cast_int(extend, wrapped, ty), ty };
        (wrapped, self.wide_compare(IntCond::Ne, exact, back), self.compare_with_zero(IntCond::Slt, exact))
    }

    pub(super) fn wide_intrinsic(&mut self, call: Call) -> Result<Option<Value>> {
        let (ty, signed) = (call.args[0].ty, call.name.starts_with(b"s"));
        let result = match (call.name, call.args) {
            (b"abs", &[a, _]) => self.magnitude(true, a).0,
            (b"expect" | b"expect.with.probability", &[a, ..]) => a,
            (b"ctlz" | b"cttz", &[a, _]) | (b"ctpop", &[a]) => {
                let op = match call.name {
                    b"ctlz" => Op::Clz,
                    b"cttz" => Op::Ctz,
                    _ => Op::Popcount,
                };
                let count = self.count_bits(op, a);
                self.widened(count, ty)
            }
            _ if call.args.iter().any(|arg| arg.ty != ty) => return Ok(None),
            (b"bswap" | b"bitreverse", &[a]) => {
                let op = if call.name == b"bswap" { Op::Bswap } else { Op::Bitreverse };
                let limbs: Vec<Value> = self.parts(a.value).iter().rev().map(|&limb| self.unary(op, limb)).collect();
                let whole = Operand { value: self.bundle(&limbs), ty: Ty::Wide(64 * limbs.len() as u16) };
                let low = self.wide_with(Op::Ushr, whole, (whole.ty.bits() - ty.bits()).into());
                Operand { value: self.cast_int(Op::Zext, low, ty), ty }
            }
            (b"fshl" | b"fshr", &[high, low, count]) => self.wide_funnel(call.name == b"fshl", high, low, count),
            ([b'u' | b's', rest @ ..], &[a, b]) => return self.wide_binary_intrinsic(rest, signed, a, b, call.result),
            _ => return Ok(None),
        };
        Ok(Some(result.value))
    }

    fn wide_funnel(&mut self, left: bool, high: Operand, low: Operand, count: Operand) -> Operand {
        let bits = i64::from(high.ty.bits());
        let count = match bits.count_ones() {
            1 => self.wide_with(Op::And, count, bits - 1),
            _ => self.wide_with(Op::Urem, count, bits),
        };
        let width = self.wide_number(bits, high.ty);
        let rest = self.wide(Op::Isub, width, count);
        let (up, down, unmoved) = if left { (count, rest, high) } else { (rest, count, low) };
        let (high, low) = (self.wide(Op::Shl, high, up), self.wide(Op::Ushr, low, down));
        let (both, stays) = (self.wide(Op::Or, high, low), self.compare_with_zero(IntCond::Eq, count));
        self.wide_select(stays, unmoved, both)
    }

    /// `name` lacks the letter that says whether it is `signed`.
    fn wide_binary_intrinsic(
        &mut self,
        name: &[u8],
        signed: bool,
        a: Operand,
        b: Operand,
        ty: Ty,
    ) -> Result<Option<Value>> {
        let less = if signed { IntCond::Slt } else { IntCond::Ult };
        let op = match name.first_chunk() {
            Some(b"add") => Op::Iadd,
            Some(b"sub") => Op::Isub,
            _ => Op::Imul,
        };
        let result = match name {
            b"cmp" => return self.three_way(less, a, b, ty).map(Some),
            b"min" | b"max" => {
                let is_less = self.wide_compare(less, a, b);
                if name == b"min" { self.wide_select(is_less, a, b) } else { self.wide_select(is_less, b, a) }
            }
            b"add.with.overflow" | b"sub.with.overflow" | b"mul.with.overflow" => {
                let (wrapped, overflows, _) = self.checked(op, signed, a, b);
                return Ok(Some(self.bundle(&[wrapped.value, overflows])));
            }
            b"add.sat" | b"sub.sat" => {
                let (wrapped, overflows, negative) = self.checked(op, signed, a, b);
                let limit = self.limit(signed, negative, a.ty);
                self.wide_select(overflows, limit, wrapped)
            }
            b"shl.sat" => {
                let shifted = self.wide(Op::Shl, a, b);
                let undone = self.wide(if signed { Op::Sshr } else { Op::Ushr }, shifted, b);
                let (lost, negative) = (self.wide_compare(IntCond::Ne, undone, a), self.compare_with_zero(less, a));
                let limit = self.limit(signed, negative, a.ty);
                self.wide_select(lost, limit, shifted)
            }
            _ => return Ok(None),
        };
        Ok(Some(result.value))
    }
}
