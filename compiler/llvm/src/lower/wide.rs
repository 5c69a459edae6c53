//! Integers of more than 64 bits, as `i64` limbs. LLVM makes them of small vectors and structs, and for high products.

use amdc_ir::{IntCond, Op, Type, Value};

use super::{Builder, Operand};
use crate::types::Ty;

impl Builder {
    /// The limbs of an integer of any width, cut or extended to `count`. `extend` is `Zext` or `Sext`.
    pub(super) fn limbs(&mut self, extend: Op, a: Operand, count: usize) -> Vec<Value> {
        let mut limbs = self.parts(a.value).to_vec();
        let last = limbs.len() - 1;
        let ty = if last == 0 { a.ty } else { self.types.member(a.ty, last as u64).0 };
        let top = self.extended(extend, Operand { value: limbs[last], ty });
        limbs[last] = self.resize(extend, top, Type::I64);
        if count > limbs.len() {
            let fill = if extend == Op::Sext { self.shift(Op::Sshr, limbs[last], 63) } else { self.int(Type::I64, 0) };
            limbs.resize(count, fill);
        }
        limbs.truncate(count);
        limbs
    }

    /// The integer of any width that has these limbs.
    pub fn join_limbs(&mut self, mut limbs: Vec<Value>, ty: Ty) -> Value {
        let last = limbs.len() - 1;
        if last == 0 {
            return self.narrowed(limbs[0], ty);
        }
        limbs[last] = self.narrowed(limbs[last], self.types.member(ty, last as u64).0);
        self.bundle(&limbs)
    }

    pub(super) fn wide_arithmetic(&mut self, op: Op, a: Operand, b: Operand) -> Value {
        let count = a.ty.bits().div_ceil(64) as usize;
        let x = self.limbs(if op == Op::Sshr { Op::Sext } else { Op::Zext }, a, count + 1);
        let y = self.limbs(Op::Zext, b, count);
        let limbs = match op {
            Op::And | Op::Or | Op::Xor => x.iter().zip(&y).map(|(&x, &y)| self.binary(op, x, y)).collect(),
            Op::Iadd | Op::Isub => self.carry_chain(op, &x[..count], &y),
            Op::Imul => self.long_product(&x[..count], &y),
            Op::Shl | Op::Ushr | Op::Sshr => self.wide_shift(op, x, y[0]),
            _ => return self.wide_division(op, a, b),
        };
        self.join_limbs(limbs, a.ty)
    }

    fn carry_chain(&mut self, op: Op, x: &[Value], y: &[Value]) -> Vec<Value> {
        let wrapped = if op == Op::Iadd { IntCond::Ult } else { IntCond::Ugt };
        let mut carry = self.int(Type::I64, 0);
        let limb = |(&x, &y)| {
            let partial = self.binary(op, x, y);
            let whole = self.binary(op, partial, carry);
            let (first, second) = (self.icmp(wrapped, partial, x), self.icmp(wrapped, whole, partial));
            let either = self.binary(Op::Or, first, second);
            carry = self.resize(Op::Zext, either, Type::I64);
            whole
        };
        x.iter().zip(y).map(limb).collect()
    }

    fn long_product(&mut self, x: &[Value], y: &[Value]) -> Vec<Value> {
        let mut sum: Vec<Value> = x.iter().map(|&x| self.binary(Op::Imul, x, y[0])).collect();
        for place in 1..x.len() {
            for (op, factor) in [(Op::Umulhi, y[place - 1]), (Op::Imul, y[place])] {
                let row: Vec<Value> = x[..x.len() - place].iter().map(|&x| self.binary(op, x, factor)).collect();
                let upper = self.carry_chain(Op::Iadd, &sum[place..], &row);
                sum[place..].copy_from_slice(&upper);
            }
        }
        sum
    }

    /// `x` ends with one more limb, which is what a right shift brings in.
    fn wide_shift(&mut self, op: Op, mut x: Vec<Value>, count: Value) -> Vec<Value> {
        let fill = x.pop().unwrap_or(count);
        // A left shift is a right shift of the limbs in reverse.
        if op == Op::Shl {
            x.reverse();
        }
        let limb = |x: &[Value], index: usize| x.get(index).copied().unwrap_or(fill);
        let known = self.function.as_const(count);
        if let Some(bits) = known {
            x = (0..x.len()).map(|index| limb(&x, index + (bits / 64).min(64) as usize)).collect();
        } else {
            for step in (0..x.len().next_power_of_two().ilog2()).map(|power| 1 << power) {
                let bit = self.binary(Op::And, count, 64 * step as u64);
                let moves = self.icmp(IntCond::Ne, bit, 0);
                x = (0..x.len()).map(|index| self.select(moves, limb(&x, index + step), x[index])).collect();
            }
        }
        if known.is_none_or(|bits| bits % 64 != 0) {
            let funnel = |index| match op {
                Op::Shl => self.op(Op::Fshl, Type::I64, &[x[index], limb(&x, index + 1), count]),
                _ => self.op(Op::Fshr, Type::I64, &[limb(&x, index + 1), x[index], count]),
            };
            x = (0..x.len()).map(funnel).collect();
        }
        if op == Op::Shl {
            x.reverse();
        }
        x
    }

    pub(super) fn wide_compare(&mut self, cond: IntCond, a: Operand, b: Operand) -> Value {
        let count = a.ty.bits().div_ceil(64) as usize;
        let extend = if cond.is_signed() { Op::Sext } else { Op::Zext };
        let (x, y) = (self.limbs(extend, a, count), self.limbs(extend, b, count));
        let unsigned = match cond {
            IntCond::Slt => IntCond::Ult,
            IntCond::Sle => IntCond::Ule,
            IntCond::Sgt => IntCond::Ugt,
            IntCond::Sge => IntCond::Uge,
            _ => cond,
        };
        let mut result = self.icmp(unsigned, x[0], y[0]);
        for index in 1..count {
            let same = self.icmp(IntCond::Eq, x[index], y[index]);
            let decided = self.icmp(if index == count - 1 { cond } else { unsigned }, x[index], y[index]);
            result = self.select(same, result, decided);
        }
        result
    }
}
