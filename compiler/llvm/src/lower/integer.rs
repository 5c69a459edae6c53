//! Arithmetic and comparisons on every type, and the integer intrinsics on every width up to 64 bits.

use amdc_ir::{Flags, FloatCond, IntCond, Op, Result, Type, Value};

use super::{Builder, Operand, low_mask};
use crate::types::Ty;

impl Builder {
    /// `a` in an integer type of our IR, its spare bits filled as `extend` (`Zext` or `Sext`) says.
    pub(super) fn extended(&mut self, extend: Op, a: Operand) -> Value {
        match a.ty {
            Ty::Plain(ty) if ty.is_bool() => self.resize(extend, a.value, Type::I8),
            Ty::Odd(..) if extend == Op::Sext => {
                let (top, spare) = self.at_top(a);
                self.shift(Op::Sshr, top, spare)
            }
            _ => a.value,
        }
    }

    /// The low bits of `a`, as a `ty`.
    pub fn narrowed(&mut self, a: Value, ty: Ty) -> Value {
        match ty {
            Ty::Plain(plain) => self.resize(Op::Zext, a, plain),
            Ty::Odd(holder, bits) => {
                let held = self.resize(Op::Zext, a, holder);
                self.binary(Op::And, held, low_mask(bits.into()))
            }
            _ => a,
        }
    }

    /// `a` in the high bits of an integer of our IR, where it overflows as it should, and the bits to spare.
    fn at_top(&mut self, a: Operand) -> (Value, u32) {
        let held = self.extended(Op::Zext, a);
        let spare = self.ty(held).lane_bits() - a.ty.lane_bits();
        (self.shift(Op::Shl, held, spare), spare)
    }

    fn back_from_top(&mut self, top: Value, spare: u32, ty: Ty) -> Value {
        let low = self.shift(Op::Ushr, top, spare);
        self.resize(Op::Zext, low, ty.single().unwrap_or(Type::I64))
    }

    /// One of LLVM's binary instructions, on two operands of one type.
    #[inline]
    pub fn arithmetic(&mut self, op: Op, flags: Flags, a: Operand, b: Operand) -> Result<Value> {
        match a.ty {
            Ty::Plain(ty) if !ty.is_bool() => Ok(self.flagged(op, flags, ty, &[a.value, b.value])),
            _ => self.unusual_arithmetic(op, flags, a, b),
        }
    }

    fn unusual_arithmetic(&mut self, op: Op, flags: Flags, a: Operand, b: Operand) -> Result<Value> {
        match a.ty {
            Ty::Aggregate(_) => self.refuse("arithmetic needs numbers, not structs or arrays"),
            Ty::Long(..) => self.per_lane(a.ty, &[a, b], |builder, x| builder.arithmetic(op, flags, x[0], x[1])),
            Ty::Wide(_) if matches!(op, Op::Fadd | Op::Fsub | Op::Fmul | Op::Fdiv) => {
                self.refuse("this instruction needs floats")
            }
            Ty::Wide(_) => Ok(self.wide_arithmetic(op, a, b)),
            _ if matches!(op, Op::And | Op::Or | Op::Xor) => Ok(self.binary(op, a.value, b.value)),
            _ => {
                let divides = matches!(op, Op::Sdiv | Op::Srem);
                let left = self.extended(if divides || op == Op::Sshr { Op::Sext } else { Op::Zext }, a);
                let right = self.extended(if divides { Op::Sext } else { Op::Zext }, b);
                let result = self.binary(op, left, right);
                Ok(self.narrowed(result, a.ty))
            }
        }
    }

    pub fn compare_ints(&mut self, cond: IntCond, a: Operand, b: Operand) -> Result<Value> {
        match a.ty {
            Ty::Plain(_) => Ok(self.icmp(cond, a.value, b.value)),
            Ty::Odd(..) => {
                let extend = if cond.is_signed() { Op::Sext } else { Op::Zext };
                let (a, b) = (self.extended(extend, a), self.extended(extend, b));
                Ok(self.icmp(cond, a, b))
            }
            Ty::Wide(_) => Ok(self.wide_compare(cond, a, b)),
            Ty::Long(..) => self.per_lane(a.ty, &[a, b], |builder, x| builder.compare_ints(cond, x[0], x[1])),
            ty if self.types.is_buffer_pointer(ty) => {
                let [a, b] = [a, b].map(|pointer| self.buffer_pointer_bits(pointer.value));
                Ok(self.wide_compare(cond, a, b))
            }
            Ty::Aggregate(_) => self.refuse("structs and arrays cannot be compared"),
        }
    }

    /// `outcomes` is as for [`FloatCond::outcomes`].
    pub fn compare_floats(&mut self, outcomes: u8, flags: Flags, a: Operand, b: Operand) -> Result<Value> {
        match (a.ty.compared(), FloatCond::from_outcomes(outcomes)) {
            (Ty::Plain(ty), Some(cond)) => Ok(self.flagged(Op::Fcmp(cond), flags, ty, &[a.value, b.value])),
            (Ty::Plain(ty), None) => Ok(self.int(ty, (outcomes != 0).into())),
            _ => self.per_lane(a.ty, &[a, b], |builder, x| builder.compare_floats(outcomes, flags, x[0], x[1])),
        }
    }

    /// A minimum, maximum, absolute value or saturating sum or difference.
    pub(super) fn clamping(&mut self, op: Op, operands: &[Operand]) -> Value {
        let (first, spare) = self.at_top(operands[0]);
        let result = match operands.get(1) {
            Some(&second) => {
                let second = self.at_top(second).0;
                self.binary(op, first, second)
            }
            None => self.unary(op, first),
        };
        self.back_from_top(result, spare, operands[0].ty)
    }

    /// `Clz`, `Ctz`, `Popcount`, `Bitreverse` or `Bswap`.
    pub(super) fn bit_function(&mut self, op: Op, flags: Flags, a: Operand) -> Value {
        if let Ty::Plain(ty) = a.ty
            && !ty.is_bool()
        {
            return self.flagged(op, flags, ty, &[a.value]);
        }
        let bits = a.ty.lane_bits();
        let input = if matches!(op, Op::Ctz | Op::Popcount) { self.extended(Op::Zext, a) } else { self.at_top(a).0 };
        let result = self.unary(op, input);
        let result =
            if matches!(op, Op::Clz | Op::Ctz) { self.binary(Op::Umin, result, u64::from(bits)) } else { result };
        self.narrowed(result, a.ty)
    }

    /// `Fshl` or `Fshr`.
    pub(super) fn funnel(&mut self, op: Op, [high, low, count]: [Operand; 3]) -> Value {
        if let Ty::Plain(ty) = high.ty
            && !ty.is_bool()
        {
            return self.op(op, ty, &[high.value, low.value, count.value]);
        }
        let ty = high.ty;
        let [high, low, count] = [high, low, count].map(|operand| self.extended(Op::Zext, operand));
        let bits = self.int(self.ty(high), ty.lane_bits().into());
        let count = self.binary(Op::Urem, count, bits);
        let rest = self.binary(Op::Isub, bits, count);
        let (up, down) = if op == Op::Fshl { (count, rest) } else { (rest, count) };
        let (high, low) = (self.binary(Op::Shl, high, up), self.binary(Op::Ushr, low, down));
        let both = self.binary(Op::Or, high, low);
        self.narrowed(both, ty)
    }

    /// The wrapped result of `Iadd`, `Isub` or `Imul`, and whether it overflowed. `extend` gives the signedness.
    pub(super) fn with_overflow(&mut self, op: Op, extend: Op, a: Operand, b: Operand) -> Value {
        let (x, spare) = self.at_top(a);
        let y = if op == Op::Imul { self.extended(extend, b) } else { self.at_top(b).0 };
        let result = self.binary(op, x, y);
        let overflow = match (op, extend) {
            (Op::Iadd, Op::Zext) => self.icmp(IntCond::Ult, result, x),
            (Op::Isub, Op::Zext) => self.icmp(IntCond::Ult, x, y),
            (Op::Imul, Op::Zext) => {
                let high = self.binary(Op::Umulhi, x, y);
                self.icmp(IntCond::Ne, high, 0)
            }
            (Op::Imul, _) => {
                let high = self.binary(Op::Smulhi, x, y);
                let sign = self.shift(Op::Sshr, result, self.ty(x).lane_bits().saturating_sub(1));
                self.icmp(IntCond::Ne, high, sign)
            }
            _ => {
                let fell = self.icmp(IntCond::Slt, result, x);
                let should_fall = self.icmp(if op == Op::Iadd { IntCond::Slt } else { IntCond::Sgt }, y, 0);
                self.binary(Op::Xor, fell, should_fall)
            }
        };
        let result = self.back_from_top(result, spare, a.ty);
        self.bundle(&[result, overflow])
    }

    /// A left shift that saturates. `back` is `Ushr` or `Sshr`.
    pub(super) fn saturating_shift(&mut self, back: Op, a: Operand, count: Operand) -> Value {
        let (x, spare) = self.at_top(a);
        let count = self.extended(Op::Zext, count);
        let shifted = self.binary(Op::Shl, x, count);
        let undone = self.binary(back, shifted, count);
        let lost = self.icmp(IntCond::Ne, undone, x);
        let ty = self.ty(x);
        let limit = if back == Op::Sshr {
            let sign = self.shift(Op::Sshr, x, ty.lane_bits().saturating_sub(1));
            self.binary(Op::Xor, sign, ty.lane_mask() >> 1)
        } else {
            self.int(ty, u64::MAX)
        };
        let result = self.select(lost, limit, shifted);
        self.back_from_top(result, spare, a.ty)
    }

    /// -1, 0 or 1, as `a` is below, at or above `b`. `less` gives the signedness.
    pub(super) fn three_way(&mut self, less: IntCond, a: Operand, b: Operand, ty: Ty) -> Result<Value> {
        if let Ty::Wide(_) = ty {
            let byte = Ty::Plain(Type::I8);
            let value = self.three_way(less, a, b, byte)?;
            return Ok(self.cast_int(Op::Sext, Operand { value, ty: byte }, ty));
        }
        let (below, above) = (self.compare_ints(less, a, b)?, self.compare_ints(less, b, a)?);
        let above = self.resize(Op::Zext, above, ty.single().unwrap_or(Type::I8));
        Ok(self.select(below, low_mask(ty.lane_bits()), above))
    }
}
