//! Puts addresses in the shape that selects best: base, plus a uniform part, plus a varying part, plus a constant.
//!
//! An offset is read as a sum of scaled terms. A narrow sum is opened up only where it provably does not wrap, and only
//! if that frees a constant, or leaves a varying part that fits the 32-bit offset register.

use amdc_ir::{Flags, Op, Space, Type, Value};
use smallvec::SmallVec;

use super::builder::{Builder, Inst};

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

impl Builder<'_> {
    pub(super) fn space_rule(&mut self, inst: Inst) -> Option<Value> {
        let pointer = inst.args[0];
        let from = self.ty(pointer).space()?;
        let origin = self.as_unary(pointer, Op::SpaceCast).filter(|_| from == Space::Flat);
        if let Op::InSpace(space) = inst.op {
            // A null pointer lies in no space, so only the answer "no" is certain without more knowledge.
            let same = self.ty(origin?).space() == Some(space);
            let in_object = matches!(self.op(self.root(origin?)), Op::Global(_) | Op::Stack(_));
            return (!same || in_object).then(|| self.constant(Type::BOOL, same.into()));
        }
        if self.as_const(pointer) == Some(from.null()) {
            return Some(self.constant(inst.ty, inst.ty.space()?.null()));
        }
        match origin.map(|origin| (origin, self.ty(origin))) {
            Some((origin, ty)) if ty == inst.ty => Some(origin),
            Some((origin, ty)) if ty.bits() == 64 && inst.ty.bits() == 64 => {
                Some(self.cast(Op::SpaceCast, inst.ty, origin))
            }
            _ => (self.op(pointer) == Op::Undef).then(|| self.undef(inst.ty)),
        }
    }

    /// `pointer` without the offsets of its canonical shape.
    fn root(&self, pointer: Value) -> Value {
        (0..3).fold(pointer, |pointer, _| self.as_unary(pointer, Op::PtrAdd).unwrap_or(pointer))
    }

    /// The pointer that a cast hides, if the cast leads to a space that says less.
    pub(super) fn before_cast(&self, pointer: Value) -> Option<Value> {
        let origin = self.as_unary(pointer, Op::SpaceCast)?;
        (self.ty(pointer).space() == Some(Space::Flat) || self.ty(origin).space() == Some(Space::Constant))
            .then_some(origin)
    }

    pub(super) fn address_rule(&mut self, inst: Inst) -> Option<Value> {
        let (mut base, offset) = (inst.args[0], inst.args[1]);
        if let Some(origin) = self.before_cast(base) {
            let offset = self.resize(Op::Sext, self.ty(origin).as_int(), offset);
            let moved = self.flagged(Op::PtrAdd, inst.flags & Flags::INBOUNDS, &[origin, offset]);
            return Some(self.cast(Op::SpaceCast, inst.ty, moved));
        }
        if self.as_const(offset).is_some() && self.as_immediate(base, Op::PtrAdd).is_none() {
            return Some(self.add_offset(base, offset, inst.flags));
        }
        let (ty, mut flags) = (inst.ty.as_int(), inst.flags);
        let mut sum = Sum::default();
        self.gather(Term { value: offset, extension: None, scale: 1 }, DEEPEST, &mut sum);
        let as_given = sum.terms.iter().map(|term| term.value).eq(self.as_const(offset).is_none().then_some(offset));
        if let Some((inner, constant)) = self.as_immediate(base, Op::PtrAdd) {
            flags = if sum.terms.is_empty() {
                flags & self.flags(base) & (Flags::INBOUNDS | Flags::NUW)
            } else {
                Flags::NONE
            };
            (base, sum.constant) = (inner, sum.constant.wrapping_add(constant));
        }
        // A varying part joins the one that is there, or stays outside a new uniform one.
        if let Some((inner, varying)) = self.as_binary(base, Op::PtrAdd)
            && self.is_varying(varying)
            && !self.is_varying(inner)
            && !sum.terms.is_empty()
            && sum.terms.iter().all(|term| !self.is_varying(term.value) || self.fits_offset([*term, whole(varying)]))
        {
            sum.terms.insert(0, whole(varying));
            (base, flags) = (inner, Flags::NONE);
        }
        if !as_given {
            flags = Flags::NONE;
        }
        for varying in [false, true] {
            let terms: SmallVec<[Term; 4]> =
                sum.terms.iter().copied().filter(|term| self.is_varying(term.value) == varying).collect();
            if let Some(part) = self.total(&terms, ty) {
                base = self.add_offset(base, part, flags);
            }
        }
        let constant = self.constant(ty, sum.constant);
        Some(self.add_offset(base, constant, flags))
    }

    fn add_offset(&mut self, base: Value, offset: Value, flags: Flags) -> Value {
        if self.as_const(offset) == Some(0) {
            return base;
        }
        self.keep(Inst { op: Op::PtrAdd, ty: self.ty(base), flags, args: &[base, offset] })
    }

    /// Adds `term` to `sum`, opened up as far as that pays.
    fn gather(&self, term: Term, depth: u32, sum: &mut Sum) {
        if let Some(bits) = self.as_const(term.value) {
            sum.constant = sum.constant.wrapping_add(self.widened(term, term.value, bits).wrapping_mul(term.scale));
            return;
        }
        let (count, constant) = (sum.terms.len(), sum.constant);
        sum.visits += 1;
        if depth > 0
            && sum.visits < MOST_VISITS
            && self.open(term, depth - 1, sum)
            && self.pays(&sum.terms[count..], sum.constant != constant)
        {
            return;
        }
        sum.terms.truncate(count);
        sum.terms.push(term);
        sum.constant = constant;
    }

    /// The constant `bits` of `value`, as the term's extension reads them.
    fn widened(&self, term: Term, value: Value, bits: u64) -> u64 {
        if term.extension == Some(Op::Sext) { self.ty(value).signed(bits) as u64 } else { bits }
    }

    /// Gathers the operands of a term, if it is linear in them.
    fn open(&self, term: Term, depth: u32, sum: &mut Sum) -> bool {
        let (value, op) = (term.value, self.op(term.value));
        match op {
            Op::Zext | Op::Sext if term.extension.is_none() && self.ty(self.arg(value, 0)) == Type::I32 => {
                // A zero extension of a non-negative value is a sign extension too, which suits `nsw` sums.
                let inner = self.arg(value, 0);
                let non_negative = self.flags(value).has(Flags::NNEG) || self.known(inner).is_non_negative();
                let signed = op == Op::Sext || non_negative && !self.flags(inner).has(Flags::NUW);
                self.gather(
                    Term { value: inner, extension: Some(if signed { Op::Sext } else { Op::Zext }), ..term },
                    depth,
                    sum,
                );
            }
            Op::Iadd | Op::Or => {
                let Some((a, b, flags)) = self.as_sum(value) else { return false };
                if !self.cannot_wrap(term, flags, Op::Iadd, a, b) {
                    return false;
                }
                self.gather(Term { value: a, ..term }, depth, sum);
                self.gather(Term { value: b, ..term }, depth, sum);
            }
            Op::Shl | Op::Imul => {
                let (a, b) = (self.arg(value, 0), self.arg(value, 1));
                let Some(bits) = self.as_const(b).filter(|_| self.cannot_wrap(term, self.flags(value), op, a, b))
                else {
                    return false;
                };
                let factor = if op == Op::Shl {
                    1 << (bits % u64::from(self.ty(a).bits()))
                } else {
                    self.widened(term, b, bits)
                };
                self.gather(Term { value: a, scale: term.scale.wrapping_mul(factor), ..term }, depth, sum);
            }
            _ => return false,
        }
        true
    }

    /// Whether the term's extension may be applied to the operands instead of the result.
    fn cannot_wrap(&self, term: Term, flags: Flags, op: Op, a: Value, b: Value) -> bool {
        let Some(extension) = term.extension else { return true };
        let apply = |a: i128, b: i128| match op {
            Op::Iadd => a + b,
            Op::Imul => a * b,
            _ => a << (b & 31),
        };
        let (x, y) = (self.known(a), self.known(b));
        if extension == Op::Zext {
            return flags.has(Flags::NUW) || apply(x.max().into(), y.max().into()) <= u32::MAX.into();
        }
        let (x, y) = (x.signed_range(), y.signed_range());
        flags.has(Flags::NSW)
            || [(x.0, y.0), (x.1, y.1)].into_iter().all(|(a, b)| i32::try_from(apply(a.into(), b.into())).is_ok())
    }

    /// Whether `terms` are better than the one value that they came from.
    fn pays(&self, terms: &[Term], found_constant: bool) -> bool {
        let varying = terms.iter().copied().filter(|term| self.is_varying(term.value));
        let separates = (1..terms.len()).contains(&varying.clone().count());
        if terms.iter().all(|term| term.extension.is_none() && self.ty(term.value) == Type::I32) {
            return found_constant;
        }
        found_constant && terms.len() <= 1 || (found_constant || separates) && self.fits_offset(varying)
    }

    /// Whether the sum of `terms` is an unsigned 32-bit number.
    fn fits_offset(&self, terms: impl IntoIterator<Item = Term>) -> bool {
        let largest = |term: Term| {
            let known = self.known(term.value);
            let negative = term.extension == Some(Op::Sext) && !known.is_non_negative();
            if negative { u64::MAX } else { known.max().saturating_mul(term.scale) }
        };
        terms.into_iter().map(largest).fold(0, u64::saturating_add) <= u32::MAX.into()
    }

    /// Builds the sum of `terms`, with their common power of two applied last.
    fn total(&mut self, terms: &[Term], ty: Type) -> Option<Value> {
        let shift = terms.iter().map(|term| term.scale.trailing_zeros()).min()?.min(ty.bits() - 1);
        let mut total = None;
        for term in terms {
            let wide = self.resize(term.extension.unwrap_or(Op::Zext), ty, term.value);
            let scaled = if term.scale >> shift == 1 {
                wide
            } else {
                self.immediate(Op::Imul, wide, ((term.scale as i64) >> shift) as u64)
            };
            total = Some(total.map_or(scaled, |total| self.binary(Op::Iadd, total, scaled)));
        }
        total.map(|total| if shift == 0 { total } else { self.immediate(Op::Shl, total, shift.into()) })
    }
}

fn whole(value: Value) -> Term {
    Term { value, extension: None, scale: 1 }
}
