//! Wave operations on types that the hardware's lane moves and 32-bit scans do not cover.

use amdc_ir::{Combine, Flags, IntCond, Op, Type, Value, Values};

use super::combining_op;
use crate::middle::simplify::{Builder, Inst};

impl Builder<'_> {
    pub(super) fn expand_wave(&mut self, inst: Inst) -> Value {
        let (op, ty, a) = (inst.op, inst.ty, inst.args[0]);
        let combine = if let Op::Reduce(combine) | Op::Scan(combine) = op { Some(combine) } else { None };
        match combine {
            _ if ty.bits() < 32 => {
                let (widen, wide, narrow) = match combine {
                    _ if ty == Type::BF16 && !self.singles_hold_bf16() => (Op::Fconvert, Type::F64, Op::Fconvert),
                    _ if ty.is_float() => (Op::Fconvert, Type::F32, Op::Fconvert),
                    Some(Combine::Smin | Combine::Smax) => (Op::Sext, Type::I32, Op::Trunc),
                    _ => (Op::Zext, Type::I32, Op::Trunc),
                };
                let mut args = Values::from_slice(inst.args);
                args[0] = self.cast(widen, wide, a);
                let result = self.emit(op, wide, &args);
                self.cast(narrow, ty, result)
            }
            Some(Combine::And | Combine::Or | Combine::Xor) => {
                let (low, high) = self.halves(a);
                let (low, high) = (self.unary(op, low), self.unary(op, high));
                self.pair(low, high)
            }
            // Sums of 24-bit digits cannot overflow, and the last digit may.
            Some(Combine::Add) => [0, 24, 48].into_iter().fold(self.constant(ty, 0), |total, shift| {
                let shifted = self.immediate(Op::Ushr, a, shift);
                let digit = self.low(shifted);
                let digit = self.immediate(Op::And, digit, 0xff_ffff);
                let sum = self.unary(op, digit);
                let sum = self.cast(Op::Zext, ty, sum);
                let sum = self.immediate(Op::Shl, sum, shift);
                self.binary(Op::Iadd, total, sum)
            }),
            _ => self.scan_by_shuffles(op, combine.and_then(combining_op).expect("a reduction has an operation"), a),
        }
    }

    /// Each lane links to the active lane before it; every step combines along the links and doubles their length.
    fn scan_by_shuffles(&mut self, op: Op, combine: Op, mut value: Value) -> Value {
        let (yes, one, lane) =
            (self.constant(Type::BOOL, 1), self.constant(Type::I64, 1), self.emit(Op::LaneId, Type::I32, &[]));
        let (active, wide_lane) = (self.emit(Op::Ballot, Type::I64, &[yes]), self.cast(Op::Zext, Type::I64, lane));
        let own = self.binary(Op::Shl, one, wide_lane);
        let below = self.immediate(Op::Isub, own, 1);
        let earlier = self.binary(Op::And, active, below);
        let mut link = self.last_lane(earlier, Flags::NONE);
        for _ in 0..self.mode.wave.lanes().trailing_zeros() {
            let linked = self.icmp_immediate(IntCond::Sge, link, 0);
            let source = self.select(linked, link, lane);
            let other = self.binary(Op::Shuffle, value, source);
            let both = self.binary(combine, other, value);
            (value, link) = (self.select(linked, both, value), self.binary(Op::Shuffle, link, source));
        }
        if let Op::Scan(_) = op {
            return value;
        }
        let last = self.last_lane(active, Flags::NONZERO);
        self.binary(Op::Broadcast, value, last)
    }

    /// The highest lane in `mask`, or -1.
    fn last_lane(&mut self, mask: Value, flags: Flags) -> Value {
        let zeros = self.flagged(Op::Clz, flags, &[mask]);
        let (top, zeros) = (self.int(63), self.low(zeros));
        self.binary(Op::Isub, top, zeros)
    }
}
