//! Comparisons and selects.

use amdc_ir::{Flags, FloatCond, IntCond, Op, Type, Value};

use super::builder::{Builder, Inst};
use super::fold;
use super::width::extension_from_32;

impl Builder<'_> {
    /// Whether `a cond b` holds, whatever their unknown bits are.
    pub(super) fn always(&self, cond: IntCond, a: Value, b: Value) -> bool {
        let (x, y) = (self.known(a), self.known(b));
        match cond {
            IntCond::Eq => a == b,
            IntCond::Ne => x.one & y.zero | x.zero & y.one != 0,
            IntCond::Ult => x.max() < y.one || self.is_group_within_count(a, b),
            IntCond::Ule => a == b || x.max() <= y.one,
            IntCond::Slt => x.signed_range().1 < y.signed_range().0,
            IntCond::Sle => a == b || x.signed_range().1 <= y.signed_range().0,
            _ => self.always(cond.swapped(), b, a),
        }
    }

    pub(super) fn icmp_rule(&mut self, cond: IntCond, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        if self.as_const(a).is_some() {
            return Some(self.icmp(cond.swapped(), b, a));
        }
        if let Some(holds) =
            [false, true].into_iter().find(|&holds| self.always(if holds { cond } else { cond.negated() }, a, b))
        {
            return Some(self.constant(Type::BOOL, holds.into()));
        }
        if ty == Type::I64
            && let Some(extension) = extension_from_32(self.known(a).either(self.known(b)))
        {
            let (a, b) = (self.low(a), self.low(b));
            return Some(self.icmp(if extension == Op::Zext { unsigned(cond) } else { cond }, a, b));
        }
        let bits = self.as_const(b)?;
        if let Some((condition, yes, no)) = self.as_choice_of_constants(a) {
            return Some(match (fold::compare(cond, ty, yes, bits), fold::compare(cond, ty, no, bits)) {
                (true, false) => condition,
                (false, true) => self.not(condition),
                (both, _) => self.constant(Type::BOOL, both.into()),
            });
        }
        match (cond, self.op(a)) {
            (IntCond::Eq | IntCond::Ne, Op::Isub | Op::Xor) if bits == 0 => {
                Some(self.icmp(cond, self.arg(a, 0), self.arg(a, 1)))
            }
            _ if ty == Type::I64 => self.high_icmp_rule(cond, a, bits),
            _ => None,
        }
    }

    /// A 64-bit comparison that the low half cannot sway.
    fn high_icmp_rule(&mut self, cond: IntCond, a: Value, bits: u64) -> Option<Value> {
        let decides = match cond {
            IntCond::Eq | IntCond::Ne => bits as u32 == 0 && self.known(a).trailing_zeros() >= 32,
            IntCond::Ult | IntCond::Slt | IntCond::Uge | IntCond::Sge => bits as u32 == 0,
            _ => bits as u32 == u32::MAX,
        };
        decides.then(|| {
            let high = self.part(a, 32, Type::I32);
            self.icmp_immediate(cond, high, bits >> 32)
        })
    }

    /// The condition and both results, if `value` is one of two constants.
    fn as_choice_of_constants(&self, value: Value) -> Option<(Value, u64, u64)> {
        match (self.op(value), &self.function[value].args[..]) {
            (Op::Zext, &[flag]) if self.ty(flag).is_bool() => Some((flag, 1, 0)),
            (Op::Sext, &[flag]) if self.ty(flag).is_bool() => Some((flag, self.ty(value).lane_mask(), 0)),
            (Op::Select, &[flag, yes, no]) => Some((flag, self.as_const(yes)?, self.as_const(no)?)),
            _ => None,
        }
    }

    pub(super) fn fcmp_rule(&mut self, cond: FloatCond, inst: Inst) -> Option<Value> {
        let (a, b) = (inst.args[0], inst.args[1]);
        (self.as_const(a).is_some() && self.as_const(b).is_none())
            .then(|| self.build(Inst { op: Op::Fcmp(cond.swapped()), args: &[b, a], ..inst }))
    }

    pub(super) fn select_rule(&mut self, inst: Inst) -> Option<Value> {
        let (ty, condition, a, b) = (inst.ty, inst.args[0], inst.args[1], inst.args[2]);
        let is_undef = |value: Value| self.op(value) == Op::Undef;
        if a == b || self.as_const(condition) == Some(1) {
            return Some(a);
        }
        if self.as_const(condition) == Some(0) {
            return Some(b);
        }
        if is_undef(a) || is_undef(b) {
            return Some(self.in_place_of_undef(if is_undef(a) { b } else { a }));
        }
        if let Some(opposite) = self.as_not(condition) {
            return Some(self.build(Inst { args: &[opposite, b, a], ..inst }));
        }
        let settled = |value: Value, arm: usize| {
            if self.as_unary(value, Op::Select) == Some(condition) { self.arg(value, arm) } else { value }
        };
        if (settled(a, 1), settled(b, 2)) != (a, b) {
            return Some(self.select(condition, settled(a, 1), settled(b, 2)));
        }
        if let (Some(x), Some(y)) = (self.as_unary(a, Op::SpaceCast), self.as_unary(b, Op::SpaceCast))
            && self.ty(x) == self.ty(y)
            && ty == Type::ptr(amdc_ir::Space::Flat)
        {
            let chosen = self.select(condition, x, y);
            return Some(self.cast(Op::SpaceCast, ty, chosen));
        }
        match (self.as_const(a), self.as_const(b)) {
            _ if ty.is_bool() => self.bool_select_rule(condition, a, b),
            (Some(1), Some(0)) if ty.is_int() => Some(self.cast(Op::Zext, ty, condition)),
            _ => self.select_extreme_rule(inst),
        }
    }

    fn bool_select_rule(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let (op, inverts, other) = match (self.as_const(a), self.as_const(b)) {
            (_, Some(0)) => (Op::And, false, a),
            (Some(1), _) => (Op::Or, false, b),
            (Some(_), _) => (Op::And, true, b),
            (_, Some(_)) => (Op::Or, true, a),
            _ => return None,
        };
        let condition = if inverts { self.not(condition) } else { condition };
        Some(self.binary(op, condition, other))
    }

    /// A choice between the two values that were compared.
    fn select_extreme_rule(&mut self, inst: Inst) -> Option<Value> {
        let (condition, a, b) = (inst.args[0], inst.args[1], inst.args[2]);
        let op = match (self.op(condition), &self.function[condition].args[..]) {
            (op, &[x, y]) if (x, y) == (a, b) => op,
            (Op::Icmp(cond), &[x, y]) if (x, y) == (b, a) => Op::Icmp(cond.swapped()),
            (Op::Fcmp(cond), &[x, y]) if (x, y) == (b, a) => Op::Fcmp(cond.swapped()),
            _ => return None,
        };
        // A comparison never sees the sign of a zero, so only the select can say that it does not matter.
        let flags = self.flags(condition) & Flags::NNAN | inst.flags & Flags::NSZ;
        let careless = flags == Flags::NNAN | Flags::NSZ;
        let extreme = match op {
            Op::Icmp(IntCond::Ult | IntCond::Ule) if inst.ty.is_int() => Op::Umin,
            Op::Icmp(IntCond::Ugt | IntCond::Uge) if inst.ty.is_int() => Op::Umax,
            Op::Icmp(IntCond::Slt | IntCond::Sle) if inst.ty.is_int() => Op::Smin,
            Op::Icmp(IntCond::Sgt | IntCond::Sge) if inst.ty.is_int() => Op::Smax,
            Op::Fcmp(FloatCond::Lt | FloatCond::Le) if careless && !self.flushes(inst.ty) => Op::Fmin,
            Op::Fcmp(FloatCond::Gt | FloatCond::Ge) if careless && !self.flushes(inst.ty) => Op::Fmax,
            _ => return None,
        };
        Some(self.flagged(extreme, flags, &[a, b]))
    }
}

fn unsigned(cond: IntCond) -> IntCond {
    match cond {
        IntCond::Slt => IntCond::Ult,
        IntCond::Sle => IntCond::Ule,
        IntCond::Sgt => IntCond::Ugt,
        IntCond::Sge => IntCond::Uge,
        _ => cond,
    }
}
