//! Algebra on integers and booleans. A rewritten instruction keeps only the promises that still hold.

use amdc_ir::{Flags, Op, Type, Value};

use super::builder::{Builder, Inst};
use super::fold::sign_bit;

impl Builder<'_> {
    pub(super) fn integer_rule(&mut self, inst: Inst) -> Option<Value> {
        match (inst.op, inst.args) {
            (Op::Iadd, &[a, b]) => self.iadd_rule(inst, a, b),
            (Op::Isub, &[a, b]) => self.isub_rule(inst, a, b),
            (Op::Imul, &[a, b]) => self.imul_rule(inst, a, self.as_const(b)?),
            (Op::And | Op::Or | Op::Xor, &[a, b]) => self.logic_rule(inst, a, b),
            (Op::Shl | Op::Ushr | Op::Sshr, &[a, count]) => self.shift_rule(inst, a, count),
            (Op::Fshl | Op::Fshr, &[high, low, count]) => self.funnel_rule(inst, high, low, self.as_const(count)?),
            (Op::Umin | Op::Umax | Op::Smin | Op::Smax, &[a, b]) => self.extreme_rule(inst.op, a, b),
            (Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem, &[a, b]) => self.division_rule(inst, a, b),
            (Op::Iabs, &[a]) => self.known(a).is_non_negative().then_some(a),
            (Op::Bswap | Op::Bitreverse, &[a]) => self.as_unary(a, inst.op),
            _ => None,
        }
    }

    /// The operands and the promises of an addition, or of an `or` that acts as one.
    pub(super) fn as_sum(&self, value: Value) -> Option<(Value, Value, Flags)> {
        let (op, flags) = (self.op(value), self.flags(value));
        let (a, b) = self.as_binary(value, Op::Iadd).or(self.as_binary(value, Op::Or))?;
        if flags.has(Flags::DISJOINT) || self.known(a).max() & self.known(b).max() == 0 {
            return Some((a, b, Flags::NSW | Flags::NUW));
        }
        (op == Op::Iadd).then_some((a, b, flags))
    }

    fn as_negation(&self, value: Value) -> Option<Value> {
        self.as_binary(value, Op::Isub).filter(|&(zero, _)| self.as_const(zero) == Some(0)).map(|(_, negated)| negated)
    }

    /// The operand of a bitwise negation.
    pub(crate) fn as_not(&self, value: Value) -> Option<Value> {
        self.as_immediate(value, Op::Xor)
            .filter(|&(_, mask)| mask == self.ty(value).lane_mask())
            .map(|(inner, _)| inner)
    }

    fn iadd_rule(&mut self, inst: Inst, a: Value, b: Value) -> Option<Value> {
        let Some(outer) = self.as_const(b) else {
            return [(a, b), (b, a)].into_iter().find_map(|(x, y)| match self.as_binary(x, Op::Isub) {
                Some((whole, part)) if part == y => Some(whole),
                _ => self.as_negation(x).map(|negated| self.binary(Op::Isub, y, negated)),
            });
        };
        if outer == 0 {
            return Some(a);
        }
        let (x, inner, promises) = self.as_sum(a)?;
        let (ty, inner) = (inst.ty, self.as_const(inner)?);
        let total = inner.wrapping_add(outer);
        let overflows = ty.signed(inner).checked_add(ty.signed(outer)) != Some(ty.signed(total));
        let flags = (inst.flags & promises).without(if overflows { Flags::NSW } else { Flags::NONE });
        let total = self.constant(ty, total);
        Some(self.flagged(Op::Iadd, flags, &[x, total]))
    }

    fn isub_rule(&mut self, inst: Inst, a: Value, b: Value) -> Option<Value> {
        if a == b {
            return Some(self.constant(inst.ty, 0));
        }
        if let Some(bits) = self.as_const(b) {
            let flags = if bits == sign_bit(inst.ty) { Flags::NONE } else { inst.flags & Flags::NSW };
            let negated = self.constant(inst.ty, bits.wrapping_neg());
            return Some(self.flagged(Op::Iadd, flags, &[a, negated]));
        }
        match (self.as_binary(a, Op::Iadd), self.as_binary(b, Op::Isub)) {
            (Some((x, y)), _) if x == b => Some(y),
            (Some((x, y)), _) if y == b => Some(x),
            (_, Some((x, y))) if x == a => Some(y),
            _ => self.as_negation(b).map(|negated| self.binary(Op::Iadd, a, negated)),
        }
    }

    fn imul_rule(&mut self, inst: Inst, a: Value, factor: u64) -> Option<Value> {
        if let Some((x, inner)) = self.as_immediate(a, Op::Imul) {
            return Some(self.scale_again(inst, a, x, inner, factor));
        }
        if factor.is_power_of_two() {
            let flags = if factor == sign_bit(inst.ty) { inst.flags & Flags::NUW } else { inst.flags };
            let count = self.constant(inst.ty, factor.trailing_zeros().into());
            return Some(self.flagged(Op::Shl, flags, &[a, count]));
        }
        (factor == inst.ty.lane_mask()).then(|| self.negate(a))
    }

    /// `x * inner * outer`, where `first` is the inner product.
    fn scale_again(&mut self, inst: Inst, first: Value, x: Value, inner: u64, outer: u64) -> Value {
        let exact = inner.checked_mul(outer).is_some_and(|product| product < sign_bit(inst.ty));
        let flags = if exact { inst.flags & self.flags(first) } else { Flags::NONE };
        let factor = self.constant(inst.ty, inner.wrapping_mul(outer));
        self.flagged(Op::Imul, flags, &[x, factor])
    }

    fn logic_rule(&mut self, inst: Inst, a: Value, b: Value) -> Option<Value> {
        let (op, ty) = (inst.op, inst.ty);
        for (x, y) in [(a, b), (b, a)] {
            let (kept, other) = (self.known(x), self.known(y));
            let changes_nothing = match op {
                Op::And => kept.max() & !other.one == 0,
                Op::Or => other.max() & !kept.one == 0,
                _ => other.max() == 0,
            };
            let repeats = op != Op::Xor && (x == y || self.as_binary(x, op).is_some_and(|(p, q)| p == y || q == y));
            if changes_nothing || repeats {
                return Some(x);
            }
            if self.as_not(x) == Some(y) {
                return Some(self.constant(ty, if op == Op::And { 0 } else { u64::MAX }));
            }
        }
        let Some(mask) = self.as_const(b) else {
            return if a == b { Some(self.constant(ty, 0)) } else { self.rotation_rule(inst, a, b) };
        };
        if let Some((x, inner)) = self.as_binary(a, op).filter(|&(_, inner)| self.as_const(inner).is_some()) {
            let both = self.binary(op, inner, b);
            return Some(self.binary(op, x, both));
        }
        match (op, self.op(a)) {
            (Op::Xor, Op::Icmp(cond)) => Some(self.icmp(cond.negated(), self.arg(a, 0), self.arg(a, 1))),
            (Op::Xor, Op::Fcmp(cond)) => Some(self.fcmp(cond.negated(), self.arg(a, 0), self.arg(a, 1))),
            // Bits that the mask clears need not be set first.
            (Op::And, Op::Or | Op::Xor) if self.known(self.arg(a, 1)).max() & mask == 0 => {
                Some(self.binary(Op::And, self.arg(a, 0), b))
            }
            _ => None,
        }
    }

    /// Two opposite shifts that make up a funnel shift, which only the vector unit has.
    fn rotation_rule(&mut self, inst: Inst, a: Value, b: Value) -> Option<Value> {
        if inst.op == Op::And || inst.ty != Type::I32 || !self.is_varying(a) {
            return None;
        }
        let (left, right) = if self.op(a) == Op::Shl { (a, b) } else { (b, a) };
        let ((high, up), (low, down)) = (self.as_immediate(left, Op::Shl)?, self.as_immediate(right, Op::Ushr)?);
        (up + down == 32).then(|| self.flagged(Op::Fshr, Flags::NONE, &[high, low, self.arg(right, 1)]))
    }

    fn shift_rule(&mut self, inst: Inst, a: Value, amount: Value) -> Option<Value> {
        let (op, width) = (inst.op, u64::from(inst.ty.bits()));
        if op == Op::Sshr && self.known(a).is_non_negative() {
            return Some(self.flagged(Op::Ushr, inst.flags, inst.args));
        }
        let Some(count) = self.as_const(amount) else {
            let (amount, mask) = self.as_immediate(amount, Op::And)?;
            return (width > 8 && !mask & (width - 1) == 0).then(|| self.flagged(op, inst.flags, &[a, amount]));
        };
        if count == 0 || op == Op::Sshr && self.known(a).signed_width() == 1 {
            return Some(a);
        }
        if count >= width {
            return Some(self.immediate(op, a, count % width));
        }
        let (x, inner) = [Op::Shl, Op::Ushr, Op::Sshr, Op::Imul].into_iter().find_map(|op| self.as_immediate(a, op))?;
        let known = self.known(x);
        match (op, self.op(a)) {
            (Op::Shl, Op::Imul) => Some(self.scale_again(inst, a, x, inner, 1 << count)),
            (_, Op::Imul) => None,
            (_, first) if first == op => {
                // Had all bits left, the result would be a known 0.
                let total = self.constant(inst.ty, (inner + count).min(width - 1));
                (inner < width).then(|| self.flagged(op, inst.flags & self.flags(a), &[x, total]))
            }
            (Op::Shl, _)
                if inner <= count
                    && (self.flags(a).has(Flags::EXACT) || u64::from(known.trailing_zeros()) >= inner) =>
            {
                Some(self.immediate(Op::Shl, x, count - inner))
            }
            (Op::Shl, _) if inner == count => Some(self.immediate(Op::And, x, u64::MAX << count)),
            (Op::Ushr, Op::Shl) if inner == count => Some(self.immediate(Op::And, x, inst.ty.lane_mask() >> count)),
            (Op::Ushr, Op::Shl) if u64::from(known.unsigned_width()) + inner <= width => {
                Some(self.net_shift(op, x, inner, count))
            }
            (Op::Sshr, Op::Shl) if u64::from(known.sign_bits) > inner => Some(self.net_shift(op, x, inner, count)),
            _ => None,
        }
    }

    /// `x` shifted `left` without loss, and then by `right_op`.
    fn net_shift(&mut self, right_op: Op, x: Value, left: u64, right: u64) -> Value {
        self.immediate(if left > right { Op::Shl } else { right_op }, x, left.abs_diff(right))
    }

    fn funnel_rule(&mut self, inst: Inst, high: Value, low: Value, count: u64) -> Option<Value> {
        let width = u64::from(inst.ty.bits());
        match (inst.op, count % width) {
            (Op::Fshl, 0) => Some(high),
            (_, 0) => Some(low),
            (Op::Fshl, count) => {
                let count = self.constant(inst.ty, width - count);
                Some(self.flagged(Op::Fshr, Flags::NONE, &[high, low, count]))
            }
            _ => None,
        }
    }

    fn extreme_rule(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let cond = match op {
            Op::Umin => amdc_ir::IntCond::Ule,
            Op::Umax => amdc_ir::IntCond::Uge,
            Op::Smin => amdc_ir::IntCond::Sle,
            _ => amdc_ir::IntCond::Sge,
        };
        [(a, b), (b, a)].into_iter().find(|&(x, y)| self.always(cond, x, y)).map(|(x, _)| x)
    }

    fn division_rule(&mut self, inst: Inst, a: Value, b: Value) -> Option<Value> {
        let divisor = self.as_const(b);
        let unsigned = self.known(a).is_non_negative() && self.known(b).is_non_negative();
        match inst.op {
            _ if divisor == Some(0) => Some(self.undef(inst.ty)),
            Op::Sdiv if unsigned => Some(self.flagged(Op::Udiv, inst.flags, inst.args)),
            Op::Srem if unsigned => Some(self.binary(Op::Urem, a, b)),
            Op::Urem if self.known(a).max() < self.known(b).one => Some(a),
            Op::Udiv if divisor?.is_power_of_two() => {
                Some(self.immediate(Op::Ushr, a, divisor?.trailing_zeros().into()))
            }
            Op::Urem if divisor?.is_power_of_two() => Some(self.immediate(Op::And, a, divisor? - 1)),
            _ => None,
        }
    }
}
