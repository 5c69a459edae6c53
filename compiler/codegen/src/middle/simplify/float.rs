//! Algebra on floats. No rule changes a result, a NaN's bits aside, unless a flag allows it.

use amdc_ir::{Denormals, Flags, Op, Type, Value};

use super::builder::{Builder, Inst};
use super::fold;

impl Builder<'_> {
    /// Whether arithmetic on `ty` flushes operands or results, so that not even a multiplication by 1 is idle.
    pub(crate) fn flushes(&self, ty: Type) -> bool {
        self.mode.floats.denormals(ty) != Denormals::Keep
    }

    pub(super) fn float_rule(&mut self, inst: Inst) -> Option<Value> {
        match (inst.op, inst.args) {
            (Op::Fneg, &[a]) => self.as_unary(a, Op::Fneg),
            (Op::Fabs, &[a]) if matches!(self.op(a), Op::Fneg | Op::Fabs | Op::Copysign) => {
                Some(self.unary(Op::Fabs, self.arg(a, 0)))
            }
            (Op::Copysign, &[a, sign]) => {
                let negative = self.as_const(sign)? & fold::sign_bit(inst.ty) != 0;
                let magnitude = self.unary(Op::Fabs, a);
                Some(if negative { self.unary(Op::Fneg, magnitude) } else { magnitude })
            }
            (Op::Fadd | Op::Fsub, &[a, b]) => self.sum_rule(inst, a, b).or_else(|| self.fusion_rule(inst, a, b)),
            (Op::Fmul, &[a, b]) if !self.flushes(inst.ty) => match self.as_float(b)? {
                1.0 => Some(a),
                -1.0 => Some(self.unary(Op::Fneg, a)),
                _ => None,
            },
            (Op::Fma | Op::Fmuladd, &[a, b, c]) => self.fma_rule(inst, a, b, c),
            (Op::Fdiv, &[a, b]) if self.op(b) == Op::Sqrt => self.inverse_root_rule(inst, a, b),
            (Op::Fdiv, &[a, b]) => self.reciprocal_rule(inst, a, self.as_float(b)?),
            (Op::Canonicalize, &[a]) => self.is_canonical(a).then_some(a),
            (Op::Ldexp, &[a, power]) if !self.flushes(inst.ty) => (self.as_const(power) == Some(0)).then_some(a),
            (Op::Fconvert, &[a]) => {
                let original = self.as_unary(a, Op::Fconvert)?;
                let exact = self.ty(a).bits() > inst.ty.bits() && !self.flushes(inst.ty) && inst.ty != Type::BF16;
                (exact && self.ty(original) == inst.ty).then_some(original)
            }
            _ => None,
        }
    }

    /// Whether `value` is the result of arithmetic, and so quiet and flushed already.
    fn is_canonical(&self, value: Value) -> bool {
        use Op::*;
        match self.op(value) {
            Canonicalize | Uitofp | Sitofp => true,
            Fadd | Fsub | Fmul | Fdiv | Fma | Fmuladd => {
                self.mode.floats.denormals(self.ty(value)) != Denormals::FlushInputs
            }
            _ => false,
        }
    }

    fn sum_rule(&mut self, inst: Inst, a: Value, b: Value) -> Option<Value> {
        let subtracts = inst.op == Op::Fsub;
        if let Some(negated) = self.as_unary(b, Op::Fneg) {
            return Some(self.flagged(if subtracts { Op::Fadd } else { Op::Fsub }, inst.flags, &[a, negated]));
        }
        let is_zero = |value: Value, negative: bool| {
            self.as_float(value).is_some_and(|number| {
                number == 0.0 && (number.is_sign_negative() == negative || inst.flags.has(Flags::NSZ))
            })
        };
        if is_zero(b, !subtracts) && (!self.flushes(inst.ty) || self.is_canonical(a)) {
            return Some(a);
        }
        (subtracts && is_zero(a, true) && !self.flushes(inst.ty)).then(|| self.unary(Op::Fneg, b))
    }

    fn fusion_rule(&mut self, inst: Inst, a: Value, b: Value) -> Option<Value> {
        let fuses = |value: Value| {
            self.op(value) == Op::Fmul
                && (self.flags(value) & inst.flags).has(Flags::CONTRACT)
                && self.is_used_once(value)
        };
        let (product, mut addend) = [(b, a), (a, b)].into_iter().find(|&(product, _)| fuses(product))?;
        let mut factor = self.arg(product, 0);
        if inst.op == Op::Fsub {
            let negated = if product == b { &mut factor } else { &mut addend };
            *negated = self.unary(Op::Fneg, *negated);
        }
        Some(self.flagged(Op::Fmuladd, inst.flags & self.flags(product), &[factor, self.arg(product, 1), addend]))
    }

    fn fma_rule(&mut self, inst: Inst, a: Value, b: Value, c: Value) -> Option<Value> {
        let (factor, number) = [(a, b), (b, a)].into_iter().find_map(|(x, y)| Some((x, self.as_float(y)?))).unzip();
        match number {
            Some(1.0) => Some(self.flagged(Op::Fadd, inst.flags, &[factor?, c])),
            Some(-1.0) => Some(self.flagged(Op::Fsub, inst.flags, &[c, factor?])),
            _ => {
                let addend = self.as_float(c)?;
                let idle = addend == 0.0 && (addend.is_sign_negative() || inst.flags.has(Flags::NSZ));
                idle.then(|| self.flagged(Op::Fmul, inst.flags, &[a, b]))
            }
        }
    }

    /// `1 / sqrt(x)` in one step, where both may be fused and neither has to be exact.
    fn inverse_root_rule(&mut self, inst: Inst, one: Value, root: Value) -> Option<Value> {
        let flags = inst.flags & self.flags(root);
        let inexact = flags.has(Flags::LOOSE) || flags.has(Flags::APPROX);
        (inst.ty == Type::F32 && inexact && flags.has(Flags::CONTRACT) && self.as_float(one) == Some(1.0))
            .then(|| self.inverse_root(self.arg(root, 0), flags))
    }

    /// Division by a constant whose reciprocal is exact, or may be used anyway.
    fn reciprocal_rule(&mut self, inst: Inst, a: Value, divisor: f64) -> Option<Value> {
        let bits = fold::encode(inst.ty, 1.0 / divisor);
        let is_normal = |number: f64| fold::is_normal(inst.ty, fold::encode(inst.ty, number));
        let exact = divisor.to_bits() << 12 == 0;
        // Rounding the reciprocal and the product stays within OpenCL's 2.5 ulps.
        let allowed = inst.flags & (Flags::ARCP | Flags::APPROX | Flags::LOOSE) != Flags::NONE;
        ((exact || allowed) && is_normal(divisor) && is_normal(1.0 / divisor)).then(|| {
            let reciprocal = self.constant(inst.ty, bits);
            self.flagged(Op::Fmul, inst.flags.without(Flags::LOOSE | Flags::APPROX | Flags::ARCP), &[a, reciprocal])
        })
    }
}
