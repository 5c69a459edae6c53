//! Puts addresses in the shape that selects best: base, plus a uniform part, plus a varying part, plus a constant.
//!
//! An offset is read as a sum of scaled terms. A narrow sum is opened up only where it provably does not wrap, and only
//! if that frees a constant, or leaves a varying part that fits the 32-bit offset register.

use amdc_ir::{Flags, Op, Space, Type, Value};
use smallvec::SmallVec;

use super::integer::as_sum;
use crate::middle::rewrite::{Builder, Inst};

/// How far into an offset's expression the search goes, and how many values it may visit in all.
const DEEPEST: u32 = 6;
const MOST_VISITS: u32 = 24;

/// `value`, widened by `extension` if it is narrower than the pointer, times `scale`.
#[derive(Clone, Copy)]
struct Term {
    value: Value,
    extension: Option<Op>,
    scale: u64,
}

/// An offset, modulo the size of the address space.
#[derive(Default)]
struct Sum {
    terms: SmallVec<[Term; 4]>,
    constant: u64,
    visits: u32,
}

pub(super) fn space_rule(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let pointer = inst.args[0];
    let from = builder.ty(pointer).space()?;
    let origin = builder.as_unary(pointer, Op::SpaceCast).filter(|_| from == Space::Flat);
    if let Op::InSpace(space) = inst.op {
        // A null pointer lies in no space, so only the answer "no" is certain without more knowledge.
        let same = builder.ty(origin?).space() == Some(space);
        let in_object = matches!(builder.op(root(builder, origin?)), Op::Global(_) | Op::Stack(_));
        return (!same || in_object).then(|| builder.constant(Type::BOOL, same.into()));
    }
    if builder.as_const(pointer) == Some(from.null()) {
        return Some(builder.constant(inst.ty, inst.ty.space()?.null()));
    }
    match origin.map(|origin| (origin, builder.ty(origin))) {
        Some((origin, ty)) if ty == inst.ty => Some(origin),
        Some((origin, ty)) if ty.bits() == 64 && inst.ty.bits() == 64 => {
            Some(builder.cast(Op::SpaceCast, inst.ty, origin))
        }
        _ => (builder.op(pointer) == Op::Undef).then(|| builder.undef(inst.ty)),
    }
}

/// `pointer` without the offsets of its canonical shape.
fn root(builder: &Builder, pointer: Value) -> Value {
    (0..3).fold(pointer, |pointer, _| builder.as_unary(pointer, Op::PtrAdd).unwrap_or(pointer))
}

/// The pointer that a cast hides, if the cast leads to a space that says less.
pub(super) fn before_cast(builder: &Builder, pointer: Value) -> Option<Value> {
    let origin = builder.as_unary(pointer, Op::SpaceCast)?;
    (builder.ty(pointer).space() == Some(Space::Flat) || builder.ty(origin).space() == Some(Space::Constant))
        .then_some(origin)
}

pub(super) fn address_rule(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let (mut base, offset) = (inst.args[0], inst.args[1]);
    if let Some(origin) = before_cast(builder, base) {
        let offset = builder.resize(Op::Sext, builder.ty(origin).as_int(), offset);
        let moved = builder.flagged(Op::PtrAdd, inst.flags & Flags::INBOUNDS, &[origin, offset]);
        return Some(builder.cast(Op::SpaceCast, inst.ty, moved));
    }
    if builder.as_const(offset).is_some() && builder.as_immediate(base, Op::PtrAdd).is_none() {
        return Some(add_offset(builder, base, offset, inst.flags));
    }
    let (ty, mut flags) = (inst.ty.as_int(), inst.flags);
    let mut sum = Sum::default();
    gather(builder, Term { value: offset, extension: None, scale: 1 }, DEEPEST, &mut sum);
    let as_given = sum.terms.iter().map(|term| term.value).eq(builder.as_const(offset).is_none().then_some(offset));
    if let Some((inner, constant)) = builder.as_immediate(base, Op::PtrAdd) {
        flags = if sum.terms.is_empty() {
            flags & builder.flags(base) & (Flags::INBOUNDS | Flags::NUW)
        } else {
            Flags::NONE
        };
        (base, sum.constant) = (inner, sum.constant.wrapping_add(constant));
    }
    // A varying part joins the one that is there, or stays outside a new uniform one.
    if let Some((inner, varying)) = builder.as_binary(base, Op::PtrAdd)
        && builder.is_varying(varying)
        && !builder.is_varying(inner)
        && !sum.terms.is_empty()
        && sum.terms.iter().all(|term| !builder.is_varying(term.value) || fits_offset(builder, [*term, whole(varying)]))
    {
        sum.terms.insert(0, whole(varying));
        (base, flags) = (inner, Flags::NONE);
    }
    if !as_given {
        flags = Flags::NONE;
    }
    for varying in [false, true] {
        let terms: SmallVec<[Term; 4]> =
            sum.terms.iter().copied().filter(|term| builder.is_varying(term.value) == varying).collect();
        if let Some(part) = total(builder, &terms, ty) {
            base = add_offset(builder, base, part, flags);
        }
    }
    let constant = builder.constant(ty, sum.constant);
    Some(add_offset(builder, base, constant, flags))
}

fn add_offset(builder: &mut Builder, base: Value, offset: Value, flags: Flags) -> Value {
    if builder.as_const(offset) == Some(0) {
        return base;
    }
    builder.keep(Inst { op: Op::PtrAdd, ty: builder.ty(base), flags, args: &[base, offset] })
}

/// Adds `term` to `sum`, opened up as far as that pays.
fn gather(builder: &Builder, term: Term, depth: u32, sum: &mut Sum) {
    if let Some(bits) = builder.as_const(term.value) {
        sum.constant = sum.constant.wrapping_add(widened(builder, term, term.value, bits).wrapping_mul(term.scale));
        return;
    }
    let (count, constant) = (sum.terms.len(), sum.constant);
    sum.visits += 1;
    if depth > 0
        && sum.visits < MOST_VISITS
        && open(builder, term, depth - 1, sum)
        && pays(builder, &sum.terms[count..], sum.constant != constant)
    {
        return;
    }
    sum.terms.truncate(count);
    sum.terms.push(term);
    sum.constant = constant;
}

/// The constant `bits` of `value`, as the term's extension reads them.
fn widened(builder: &Builder, term: Term, value: Value, bits: u64) -> u64 {
    if term.extension == Some(Op::Sext) { builder.ty(value).signed(bits) as u64 } else { bits }
}

/// Gathers the operands of a term, if it is linear in them.
fn open(builder: &Builder, term: Term, depth: u32, sum: &mut Sum) -> bool {
    let (value, op) = (term.value, builder.op(term.value));
    match op {
        Op::Zext | Op::Sext if term.extension.is_none() && builder.ty(builder.arg(value, 0)) == Type::I32 => {
            // A zero extension of a non-negative value is a sign extension too, which suits `nsw` sums.
            let inner = builder.arg(value, 0);
            let non_negative = builder.flags(value).has(Flags::NNEG) || builder.known(inner).is_non_negative();
            let signed = op == Op::Sext || non_negative && !builder.flags(inner).has(Flags::NUW);
            gather(
                builder,
                Term { value: inner, extension: Some(if signed { Op::Sext } else { Op::Zext }), ..term },
                depth,
                sum,
            );
        }
        Op::Iadd | Op::Or => {
            let Some((a, b, flags)) = as_sum(builder, value) else { return false };
            if !cannot_wrap(builder, term, flags, Op::Iadd, a, b) {
                return false;
            }
            gather(builder, Term { value: a, ..term }, depth, sum);
            gather(builder, Term { value: b, ..term }, depth, sum);
        }
        Op::Shl | Op::Imul => {
            let (a, b) = (builder.arg(value, 0), builder.arg(value, 1));
            let Some(bits) = builder.as_const(b).filter(|_| cannot_wrap(builder, term, builder.flags(value), op, a, b))
            else {
                return false;
            };
            let factor = if op == Op::Shl {
                1 << (bits % u64::from(builder.ty(a).bits()))
            } else {
                widened(builder, term, b, bits)
            };
            gather(builder, Term { value: a, scale: term.scale.wrapping_mul(factor), ..term }, depth, sum);
        }
        _ => return false,
    }
    true
}

/// Whether the term's extension may be applied to the operands instead of the result.
fn cannot_wrap(builder: &Builder, term: Term, flags: Flags, op: Op, a: Value, b: Value) -> bool {
    let Some(extension) = term.extension else { return true };
    let apply = |a: i128, b: i128| match op {
        Op::Iadd => a + b,
        Op::Imul => a * b,
        _ => a << (b & 31),
    };
    let (x, y) = (builder.known(a), builder.known(b));
    if extension == Op::Zext {
        return flags.has(Flags::NUW) || apply(x.max().into(), y.max().into()) <= u32::MAX.into();
    }
    let (x, y) = (x.signed_range(), y.signed_range());
    flags.has(Flags::NSW)
        || [(x.0, y.0), (x.1, y.1)].into_iter().all(|(a, b)| i32::try_from(apply(a.into(), b.into())).is_ok())
}

/// Whether `terms` are better than the one value that they came from.
fn pays(builder: &Builder, terms: &[Term], found_constant: bool) -> bool {
    let varying = terms.iter().copied().filter(|term| builder.is_varying(term.value));
    let separates = (1..terms.len()).contains(&varying.clone().count());
    if terms.iter().all(|term| term.extension.is_none() && builder.ty(term.value) == Type::I32) {
        return found_constant;
    }
    found_constant && terms.len() <= 1 || (found_constant || separates) && fits_offset(builder, varying)
}

/// Whether the sum of `terms` is an unsigned 32-bit number.
fn fits_offset(builder: &Builder, terms: impl IntoIterator<Item = Term>) -> bool {
    let largest = |term: Term| {
        let known = builder.known(term.value);
        let negative = term.extension == Some(Op::Sext) && !known.is_non_negative();
        if negative { u64::MAX } else { known.max().saturating_mul(term.scale) }
    };
    terms.into_iter().map(largest).fold(0, u64::saturating_add) <= u32::MAX.into()
}

/// Builds the sum of `terms`, with their common power of two applied last.
fn total(builder: &mut Builder, terms: &[Term], ty: Type) -> Option<Value> {
    let shift = terms.iter().map(|term| term.scale.trailing_zeros()).min()?.min(ty.bits() - 1);
    let mut total = None;
    for term in terms {
        let wide = builder.resize(term.extension.unwrap_or(Op::Zext), ty, term.value);
        let scaled = if term.scale >> shift == 1 {
            wide
        } else {
            builder.immediate(Op::Imul, wide, ((term.scale as i64) >> shift) as u64)
        };
        total = Some(total.map_or(scaled, |total| builder.binary(Op::Iadd, total, scaled)));
    }
    total.map(|total| if shift == 0 { total } else { builder.immediate(Op::Shl, total, shift.into()) })
}

fn whole(value: Value) -> Term {
    Term { value, extension: None, scale: 1 }
}
