//! Short ways to inspect values and to build common instructions, for writing rules.

use amdc_ir::{Flags, FloatCond, IntCond, Op, Type, Value, Values};

use super::builder::{Builder, Inst};
use crate::middle::analysis::{Known, fold};

impl Builder<'_> {
    pub fn op(&self, value: Value) -> Op {
        self.function[value].op
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    pub fn flags(&self, value: Value) -> Flags {
        self.function[value].flags
    }

    pub fn arg(&self, value: Value, index: usize) -> Value {
        self.function[value].args[index]
    }

    pub fn known(&self, value: Value) -> Known {
        self.facts[value].known
    }

    pub fn is_varying(&self, value: Value) -> bool {
        self.facts[value].varying
    }

    pub fn is_used_once(&self, value: Value) -> bool {
        self.facts[value].uses == 1
    }

    pub fn as_const(&self, value: Value) -> Option<u64> {
        self.function.as_const(value)
    }

    /// The number, if `value` is a float constant with the same one in every lane.
    pub fn as_float(&self, value: Value) -> Option<f64> {
        let node = &self.function[value];
        let is_splat = node.op == Op::ConstVector && node.args.iter().all(|&lane| lane == node.args[0]);
        Some(fold::decode(node.ty, self.as_const(if is_splat { node.args[0] } else { value })?))
    }

    /// Whether `value` is `op`, which has no details.
    fn is(&self, value: Value, op: Op) -> bool {
        std::mem::discriminant(&self.function[value].op) == std::mem::discriminant(&op)
    }

    /// The operand, if `value` is the unary `op`.
    pub fn as_unary(&self, value: Value, op: Op) -> Option<Value> {
        self.is(value, op).then(|| self.arg(value, 0))
    }

    /// The operands, if `value` is the binary `op`.
    pub fn as_binary(&self, value: Value, op: Op) -> Option<(Value, Value)> {
        self.is(value, op).then(|| (self.arg(value, 0), self.arg(value, 1)))
    }

    /// The operands, if `value` is `op` with a constant on the right.
    pub fn as_immediate(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let (a, b) = self.as_binary(value, op)?;
        Some((a, self.as_const(b)?))
    }

    /// The constant with `bits`, cut to size, in every lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let lane = self.floating(Op::Const(bits & ty.lane_mask()), ty.lane(), &[]);
        if ty.is_vector() {
            self.floating(Op::ConstVector, ty, &Values::from_elem(lane, ty.lanes() as usize))
        } else {
            lane
        }
    }

    pub fn int(&mut self, number: i32) -> Value {
        self.constant(Type::I32, number as u64)
    }

    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        self.constant(ty, fold::encode(ty, number))
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.floating(Op::Undef, ty, &[])
    }

    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.build(Inst { op, ty, flags: Flags::NONE, args })
    }

    /// An operation whose result has its first operand's type.
    pub fn flagged(&mut self, op: Op, flags: Flags, args: &[Value]) -> Value {
        self.build(Inst { op, ty: self.ty(args[0]), flags, args })
    }

    pub fn unary(&mut self, op: Op, a: Value) -> Value {
        self.flagged(op, Flags::NONE, &[a])
    }

    pub fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.flagged(op, Flags::NONE, &[a, b])
    }

    pub fn immediate(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a).as_int(), bits);
        self.binary(op, a, b)
    }

    pub fn negate(&mut self, a: Value) -> Value {
        let zero = self.constant(self.ty(a), 0);
        self.binary(Op::Isub, zero, a)
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.immediate(Op::Xor, a, u64::MAX)
    }

    /// All ones if `a` is negative, else 0.
    pub fn sign_mask(&mut self, a: Value) -> Value {
        self.immediate(Op::Sshr, a, u64::from(self.ty(a).bits()) - 1)
    }

    pub fn scale(&mut self, a: Value, factor: f64) -> Value {
        let factor = self.float(self.ty(a), factor);
        self.binary(Op::Fmul, a, factor)
    }

    pub fn fma(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.flagged(Op::Fma, Flags::NONE, &[a, b, c])
    }

    /// `c - a * b`, rounded once.
    pub fn residual(&mut self, a: Value, b: Value, c: Value) -> Value {
        let negated = self.unary(Op::Fneg, a);
        self.fma(negated, b, c)
    }

    pub fn cast(&mut self, op: Op, ty: Type, a: Value) -> Value {
        self.emit(op, ty, &[a])
    }

    /// The integer `a` as `ty`: as it is, truncated, or widened by `extension`.
    pub fn resize(&mut self, extension: Op, ty: Type, a: Value) -> Value {
        match ty.bits().cmp(&self.ty(a).bits()) {
            std::cmp::Ordering::Less => self.cast(Op::Trunc, ty, a),
            std::cmp::Ordering::Equal => a,
            std::cmp::Ordering::Greater => self.cast(extension, ty, a),
        }
    }

    pub fn icmp(&mut self, cond: IntCond, a: Value, b: Value) -> Value {
        self.emit(Op::Icmp(cond), Type::BOOL, &[a, b])
    }

    pub fn icmp_immediate(&mut self, cond: IntCond, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.icmp(cond, a, b)
    }

    pub fn fcmp(&mut self, cond: FloatCond, a: Value, b: Value) -> Value {
        self.emit(Op::Fcmp(cond), Type::BOOL, &[a, b])
    }

    pub fn fcmp_immediate(&mut self, cond: FloatCond, a: Value, number: f64) -> Value {
        let b = self.float(self.ty(a), number);
        self.fcmp(cond, a, b)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(Op::Select, self.ty(a), &[condition, a, b])
    }

    /// One of two constants of `ty`.
    pub fn select_constant(&mut self, condition: Value, ty: Type, a: u64, b: u64) -> Value {
        let (a, b) = (self.constant(ty, a), self.constant(ty, b));
        self.select(condition, a, b)
    }

    /// The low half of an `i64`.
    pub fn low(&mut self, a: Value) -> Value {
        self.cast(Op::Trunc, Type::I32, a)
    }

    /// The low and the high half of an `i64`.
    pub fn halves(&mut self, a: Value) -> (Value, Value) {
        (self.low(a), self.part(a, 32, Type::I32))
    }

    /// The `i64` with these halves.
    pub fn pair(&mut self, low: Value, high: Value) -> Value {
        if self.as_const(high) == Some(0) {
            self.cast(Op::Zext, Type::I64, low)
        } else {
            self.join(Type::I64, &[low, high])
        }
    }

    /// The operand of a bitwise negation.
    pub fn as_not(&self, value: Value) -> Option<Value> {
        self.as_immediate(value, Op::Xor)
            .filter(|&(_, mask)| mask == self.ty(value).lane_mask())
            .map(|(inner, _)| inner)
    }
}
