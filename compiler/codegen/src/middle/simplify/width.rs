//! Extensions and truncations, and 64-bit arithmetic that can be done in 32 bits.
//!
//! A conversion between `i64` and a type below `i32` goes through `i32`.

use amdc_ir::{Flags, Op, Type, Value};

use super::builder::{Builder, Inst};
use super::known::{Known, low_bits};

impl Builder<'_> {
    pub(super) fn resize_rule(&mut self, inst: Inst) -> Option<Value> {
        let (op, ty, a) = (inst.op, inst.ty, inst.args[0]);
        let (from, known) = (self.ty(a), self.known(a));
        if self.op(a) == Op::Undef {
            return Some(if op == Op::Trunc { self.undef(ty) } else { self.constant(ty, 0) });
        }
        if from.bits().max(ty.bits()) == 64 && from.bits().min(ty.bits()) < 32 {
            let middle = self.cast(op, Type::I32, a);
            return Some(self.cast(op, ty, middle));
        }
        match (op, self.op(a)) {
            (Op::Trunc, inner @ (Op::Zext | Op::Sext)) => Some(self.resize(inner, ty, self.arg(a, 0))),
            (Op::Trunc, _) if from == Type::I64 => self.low_rule(a),
            (Op::Trunc, Op::And) if !self.known(self.arg(a, 1)).one & ty.lane_mask() == 0 => {
                Some(self.cast(op, ty, self.arg(a, 0)))
            }
            (Op::Trunc, Op::Bitcast) if !ty.is_bool() && self.op(self.arg(a, 0)) == Op::Vector => {
                Some(self.part(a, 0, ty))
            }
            (Op::Trunc, _) => None,
            (Op::Sext, _) if known.is_non_negative() => Some(self.cast(Op::Zext, ty, a)),
            (_, inner) if inner == op && ty != Type::I64 => Some(self.cast(op, ty, self.arg(a, 0))),
            (_, Op::Trunc) if self.ty(self.arg(a, 0)) == ty => {
                let whole = self.arg(a, 0);
                let known = self.known(whole);
                let needed = if op == Op::Zext { known.unsigned_width() } else { known.signed_width() };
                match op {
                    _ if needed <= from.bits() => Some(whole),
                    Op::Zext if ty != Type::I64 => Some(self.immediate(Op::And, whole, from.lane_mask())),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Whether the halves of an `i64` are at hand without looking into its register pair.
    fn has_loose_halves(&self, value: Value) -> bool {
        matches!(self.op(self.uncast(value)), Op::Const(_) | Op::Zext | Op::Sext | Op::Vector)
    }

    fn low_rule(&mut self, a: Value) -> Option<Value> {
        match self.op(a) {
            Op::Bitcast if self.op(self.arg(a, 0)) == Op::Vector || self.ty(self.arg(a, 0)).lane_bits() <= 32 => {
                Some(self.part(a, 0, Type::I32))
            }
            _ => None,
        }
    }

    /// The high half of an `i64`.
    pub(super) fn high(&mut self, a: Value) -> Value {
        let known = self.known(a);
        if (known.zero | known.one) >> 32 == low_bits(32) {
            return self.constant(Type::I32, known.one >> 32);
        }
        if self.op(a) == Op::Sext {
            let low = self.low(a);
            return self.sign_mask(low);
        }
        self.opaque_lane(a, Type::I32, 1)
    }

    /// The low half of the 64-bit `inst`, from its operands' low halves, if it depends on nothing else.
    pub(super) fn low_half_of(&mut self, inst: Inst) -> Option<Value> {
        match (inst.op, inst.args) {
            (Op::Shl, &[_, count]) if self.known(count).max() & 32 != 0 => None,
            (Op::Iadd | Op::Isub | Op::Imul | Op::And | Op::Or | Op::Xor | Op::Shl, &[a, b]) => {
                let (a, b) = (self.low(a), self.low(b));
                Some(self.binary(inst.op, a, b))
            }
            (Op::Select, &[condition, a, b]) => {
                let (a, b) = (self.low(a), self.low(b));
                Some(self.select(condition, a, b))
            }
            _ => None,
        }
    }

    pub(super) fn narrow_rule(&mut self, inst: Inst, known: Known) -> Option<Value> {
        if inst.ty != Type::I64 {
            return None;
        }
        if let Some(extension) = extension_from_32(known)
            && let Some(low) = self.low_half_of(inst)
        {
            return Some(self.cast(extension, Type::I64, low));
        }
        let &[a, b] = inst.args else { return None };
        let (x, y) = (self.known(a), self.known(b));
        let extension = match inst.op {
            Op::Udiv | Op::Urem | Op::Umin | Op::Umax if x.unsigned_width().max(y.unsigned_width()) <= 32 => Op::Zext,
            Op::Srem | Op::Smin | Op::Smax if x.signed_width().max(y.signed_width()) <= 32 => Op::Sext,
            // The least `i32` over -1 needs 33 bits.
            Op::Sdiv if x.signed_width() < 32 && y.signed_width() <= 32 => Op::Sext,
            Op::Ushr if x.unsigned_width() <= 32 && y.max() & 32 == 0 => Op::Zext,
            Op::Sshr if x.signed_width() <= 32 && y.max() & 32 == 0 => Op::Sext,
            _ => return self.halves_rule(inst.op, a, b),
        };
        let (a, b) = (self.low(a), self.low(b));
        let narrow = self.flagged(inst.op, inst.flags & Flags::EXACT, &[a, b]);
        Some(self.cast(extension, Type::I64, narrow))
    }

    /// 64-bit operations in which the halves do not meet.
    fn halves_rule(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let is_high_only = |value: Value| self.known(value).trailing_zeros() >= 32;
        let is_trivial = |half: u64| half == 0 || half == low_bits(32);
        let splits = match op {
            Op::Iadd => is_high_only(a) || is_high_only(b),
            Op::And | Op::Or | Op::Xor => match self.as_const(b) {
                Some(mask) if is_trivial(mask >> 32) != is_trivial(mask & low_bits(32)) => true,
                _ => self.has_loose_halves(a) && self.has_loose_halves(b),
            },
            Op::Shl | Op::Ushr | Op::Sshr => return self.wide_shift_rule(op, a, self.as_const(b)? % 64),
            _ => false,
        };
        splits.then(|| {
            let (x, y) = (self.halves(a), self.halves(b));
            let (low, high) = (self.binary(op, x.0, y.0), self.binary(op, x.1, y.1));
            self.pair(low, high)
        })
    }

    fn wide_shift_rule(&mut self, op: Op, a: Value, count: u64) -> Option<Value> {
        if op == Op::Shl {
            let count = count.checked_sub(32)?;
            let low = self.low(a);
            let (zero, high) = (self.int(0), self.immediate(op, low, count));
            return Some(self.pair(zero, high));
        }
        if count < 32 && self.known(a).trailing_zeros() < 32 {
            return None;
        }
        let high = self.part(a, 32, Type::I32);
        let high = self.immediate(op, high, count.saturating_sub(32));
        let wide = self.cast(if op == Op::Ushr { Op::Zext } else { Op::Sext }, Type::I64, high);
        Some(self.immediate(Op::Shl, wide, 32u64.saturating_sub(count)))
    }
}

/// The extension that gives a 64-bit value from its low half, if one does.
pub fn extension_from_32(known: Known) -> Option<Op> {
    if known.unsigned_width() <= 32 { Some(Op::Zext) } else { (known.signed_width() <= 32).then_some(Op::Sext) }
}
