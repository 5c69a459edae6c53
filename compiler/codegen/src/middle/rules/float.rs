//! Algebra on floats. No rule changes a result, a NaN's bits aside, unless a flag allows it.

use amdc_ir::{Denormals, Flags, Op, Type, Value};

use crate::middle::analysis::fold;
use crate::middle::expand::inverse_root;
use crate::middle::rewrite::{Builder, Inst};

/// Whether arithmetic on `ty` flushes operands or results, so that not even a multiplication by 1 is idle.
pub fn flushes(builder: &Builder, ty: Type) -> bool {
    builder.mode.floats.denormals(ty) != Denormals::Keep
}

pub(super) fn float_rule(builder: &mut Builder, inst: Inst) -> Option<Value> {
    match (inst.op, inst.args) {
        (Op::Fneg, &[a]) => builder.as_unary(a, Op::Fneg),
        (Op::Fabs, &[a]) if matches!(builder.op(a), Op::Fneg | Op::Fabs | Op::Copysign) => {
            Some(builder.unary(Op::Fabs, builder.arg(a, 0)))
        }
        (Op::Copysign, &[a, sign]) => {
            let negative = builder.as_const(sign)? & fold::sign_bit(inst.ty) != 0;
            let magnitude = builder.unary(Op::Fabs, a);
            Some(if negative { builder.unary(Op::Fneg, magnitude) } else { magnitude })
        }
        (Op::Fadd | Op::Fsub, &[a, b]) => sum_rule(builder, inst, a, b).or_else(|| fusion_rule(builder, inst, a, b)),
        (Op::Fmul, &[a, b]) if !flushes(builder, inst.ty) => match builder.as_float(b)? {
            1.0 => Some(a),
            -1.0 => Some(builder.unary(Op::Fneg, a)),
            _ => None,
        },
        (Op::Fma | Op::Fmuladd, &[a, b, c]) => fma_rule(builder, inst, a, b, c),
        (Op::Fdiv, &[a, b]) if builder.op(b) == Op::Sqrt => inverse_root_rule(builder, inst, a, b),
        (Op::Fdiv, &[a, b]) => reciprocal_rule(builder, inst, a, builder.as_float(b)?),
        (Op::Canonicalize, &[a]) => is_canonical(builder, a).then_some(a),
        (Op::Ldexp, &[a, power]) if !flushes(builder, inst.ty) => (builder.as_const(power) == Some(0)).then_some(a),
        (Op::Fconvert, &[a]) => {
            let original = builder.as_unary(a, Op::Fconvert)?;
            let exact = builder.ty(a).bits() > inst.ty.bits() && !flushes(builder, inst.ty) && inst.ty != Type::BF16;
            (exact && builder.ty(original) == inst.ty).then_some(original)
        }
        _ => None,
    }
}

/// Whether `value` is the result of arithmetic, and so quiet and flushed already.
fn is_canonical(builder: &Builder, value: Value) -> bool {
    use Op::*;
    match builder.op(value) {
        Canonicalize | Uitofp | Sitofp => true,
        Fadd | Fsub | Fmul | Fdiv | Fma | Fmuladd => {
            builder.mode.floats.denormals(builder.ty(value)) != Denormals::FlushInputs
        }
        _ => false,
    }
}

fn sum_rule(builder: &mut Builder, inst: Inst, a: Value, b: Value) -> Option<Value> {
    let subtracts = inst.op == Op::Fsub;
    if let Some(negated) = builder.as_unary(b, Op::Fneg) {
        return Some(builder.flagged(if subtracts { Op::Fadd } else { Op::Fsub }, inst.flags, &[a, negated]));
    }
    let is_zero = |value: Value, negative: bool| {
        builder.as_float(value).is_some_and(|number| {
            number == 0.0 && (number.is_sign_negative() == negative || inst.flags.has(Flags::NSZ))
        })
    };
    if is_zero(b, !subtracts) && (!flushes(builder, inst.ty) || is_canonical(builder, a)) {
        return Some(a);
    }
    (subtracts && is_zero(a, true) && !flushes(builder, inst.ty)).then(|| builder.unary(Op::Fneg, b))
}

fn fusion_rule(builder: &mut Builder, inst: Inst, a: Value, b: Value) -> Option<Value> {
    let fuses = |value: Value| {
        builder.op(value) == Op::Fmul
            && (builder.flags(value) & inst.flags).has(Flags::CONTRACT)
            && builder.is_used_once(value)
    };
    let (product, mut addend) = [(b, a), (a, b)].into_iter().find(|&(product, _)| fuses(product))?;
    let mut factor = builder.arg(product, 0);
    if inst.op == Op::Fsub {
        let negated = if product == b { &mut factor } else { &mut addend };
        *negated = builder.unary(Op::Fneg, *negated);
    }
    Some(builder.flagged(Op::Fmuladd, inst.flags & builder.flags(product), &[factor, builder.arg(product, 1), addend]))
}

fn fma_rule(builder: &mut Builder, inst: Inst, a: Value, b: Value, c: Value) -> Option<Value> {
    let (factor, number) = [(a, b), (b, a)].into_iter().find_map(|(x, y)| Some((x, builder.as_float(y)?))).unzip();
    match number {
        Some(1.0) => Some(builder.flagged(Op::Fadd, inst.flags, &[factor?, c])),
        Some(-1.0) => Some(builder.flagged(Op::Fsub, inst.flags, &[c, factor?])),
        _ => {
            let addend = builder.as_float(c)?;
            let idle = addend == 0.0 && (addend.is_sign_negative() || inst.flags.has(Flags::NSZ));
            idle.then(|| builder.flagged(Op::Fmul, inst.flags, &[a, b]))
        }
    }
}

/// `1 / sqrt(x)` in one step, where both may be fused and neither has to be exact.
fn inverse_root_rule(builder: &mut Builder, inst: Inst, one: Value, root: Value) -> Option<Value> {
    let flags = inst.flags & builder.flags(root);
    let inexact = flags.has(Flags::LOOSE) || flags.has(Flags::APPROX);
    (inst.ty == Type::F32 && inexact && flags.has(Flags::CONTRACT) && builder.as_float(one) == Some(1.0))
        .then(|| inverse_root(builder, builder.arg(root, 0), flags))
}

/// Division by a constant whose reciprocal is exact, or may be used anyway.
fn reciprocal_rule(builder: &mut Builder, inst: Inst, a: Value, divisor: f64) -> Option<Value> {
    let bits = fold::encode(inst.ty, 1.0 / divisor);
    let is_normal = |number: f64| fold::is_normal(inst.ty, fold::encode(inst.ty, number));
    let exact = divisor.to_bits() << 12 == 0;
    // Rounding the reciprocal and the product stays within OpenCL's 2.5 ulps.
    let allowed = inst.flags & (Flags::ARCP | Flags::APPROX | Flags::LOOSE) != Flags::NONE;
    ((exact || allowed) && is_normal(divisor) && is_normal(1.0 / divisor)).then(|| {
        let reciprocal = builder.constant(inst.ty, bits);
        builder.flagged(Op::Fmul, inst.flags.without(Flags::LOOSE | Flags::APPROX | Flags::ARCP), &[a, reciprocal])
    })
}
