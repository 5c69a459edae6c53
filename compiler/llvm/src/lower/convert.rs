//! LLVM's casts, and vector lanes chosen at run time.

use amdc_ir::{Flags, FloatCond, IntCond, Op, Result, Space, Type, Value};

use super::{Builder, Operand, low_mask};
use crate::types::Ty;

/// A cast instruction.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cast {
    /// One with the meaning of this operation.
    Like(Op),
    /// `ptrtoint` and `ptrtoaddr`.
    ToInt,
    /// `inttoptr`.
    ToPointer,
}

/// An integer or `bool`, and how many of its low bits count. The others are zero.
pub(super) type Piece = (Value, u32);

impl Builder {
    pub fn cast(&mut self, cast: Cast, flags: Flags, a: Operand, to: Ty) -> Result<Value> {
        let from = a.ty;
        let possible = match cast {
            Cast::Like(Op::Bitcast) if from.bits() == to.bits() && from.bits() > 0 => {
                return Ok(self.reinterpret(a, to));
            }
            Cast::Like(Op::SpaceCast) if from == Ty::Plain(Type::BUFFER) && self.types.is_buffer_pointer(to) => {
                return Ok(self.buffer_start(a.value));
            }
            Cast::ToInt if self.types.is_buffer_pointer(from) && to.is_int() && to.lanes() == 1 => {
                let bits = self.buffer_pointer_bits(a.value);
                return Ok(self.cast_int(Op::Zext, bits, to));
            }
            Cast::ToPointer if from.is_int() && from.lanes() == 1 && self.types.is_buffer_pointer(to) => {
                return Ok(self.buffer_pointer_of(a));
            }
            Cast::Like(Op::Zext | Op::Sext) => from.is_int() && to.is_int() && from.bits() < to.bits(),
            Cast::Like(Op::Trunc) => from.is_int() && to.is_int() && from.bits() > to.bits(),
            Cast::Like(Op::Uitofp | Op::Sitofp) => from.is_int() && to.is_float(),
            Cast::Like(Op::Fptoui | Op::Fptosi) => from.is_float() && to.is_int(),
            Cast::Like(Op::Fconvert) => from.is_float() && to.is_float(),
            Cast::Like(Op::SpaceCast) => from.space().is_some() && to.space().is_some(),
            Cast::ToInt => (from.space().is_some() || from == Ty::Plain(Type::BUFFER)) && to.is_int(),
            Cast::ToPointer => from.is_int() && (to.space().is_some() || to == Ty::Plain(Type::BUFFER)),
            Cast::Like(_) => false,
        };
        if !possible || from.lanes() != to.lanes() {
            return self.refuse("this cast cannot be made between these types");
        }
        let address = |pointer: Ty| Ty::int(pointer.lane_bits().into()).and_then(|lane| lane.vector(to.lanes().into()));
        Ok(match (cast, from, to) {
            (_, Ty::Long(..), _) | (_, _, Ty::Long(..)) => {
                self.per_lane(to, &[a], |builder, x| builder.cast(cast, flags, x[0], to.lane()))?
            }
            (Cast::Like(op @ (Op::Zext | Op::Sext | Op::Trunc | Op::Fconvert)), Ty::Plain(_), Ty::Plain(ty)) => {
                self.flagged(op, flags, ty, &[a.value])
            }
            (Cast::Like(op @ (Op::Zext | Op::Sext)), ..) => self.cast_int(op, a, to),
            (Cast::Like(Op::Trunc), ..) => self.cast_int(Op::Zext, a, to),
            (Cast::Like(Op::SpaceCast), _, Ty::Plain(ty)) => self.space_cast(a.value, ty),
            (Cast::Like(op @ (Op::Uitofp | Op::Sitofp)), Ty::Plain(_) | Ty::Odd(..), Ty::Plain(ty)) => {
                let number = self.extended(if op == Op::Sitofp { Op::Sext } else { Op::Zext }, a);
                self.flagged(op, flags, ty, &[number])
            }
            (Cast::Like(op @ (Op::Fptoui | Op::Fptosi)), _, Ty::Plain(ty) | Ty::Odd(ty, _)) => {
                let number = self.op(op, if ty.is_bool() { ty.with_lane(Type::I32) } else { ty }, &[a.value]);
                self.narrowed(number, to)
            }
            (Cast::ToInt, ..) => {
                let ty = address(from).unwrap_or(to);
                let value = self.reinterpret(a, ty);
                self.cast_int(Op::Zext, Operand { value, ty }, to)
            }
            (Cast::ToPointer, ..) => {
                let ty = address(to).unwrap_or(from);
                let value = self.cast_int(Op::Zext, a, ty);
                self.reinterpret(Operand { value, ty }, to)
            }
            (Cast::Like(op), Ty::Wide(_), Ty::Plain(ty)) => self.wide_to_float(op, a, ty),
            (Cast::Like(op), ..) => self.float_to_wide(op, a.value, to, false),
        })
    }

    /// An integer at another width. `extend` is `Zext` or `Sext`.
    pub fn cast_int(&mut self, extend: Op, a: Operand, to: Ty) -> Value {
        match (a.ty, to.single()) {
            (Ty::Plain(_), Some(ty)) if to == Ty::Plain(ty) => self.resize(extend, a.value, ty),
            (Ty::Plain(_) | Ty::Odd(..), Some(ty)) => {
                let held = self.extended(extend, a);
                let resized = self.resize(extend, held, ty);
                self.narrowed(resized, to)
            }
            _ => {
                let limbs = self.limbs(extend, a, to.bits().div_ceil(64) as usize);
                self.join_limbs(limbs, to)
            }
        }
    }

    pub fn space_cast(&mut self, pointer: Value, to: Type) -> Value {
        let from = self.ty(pointer);
        match (from.space(), to.space()) {
            // This is how clang spells the null pointers of LDS and the stack.
            (Some(from), Some(space)) if self.function.as_const(pointer) == Some(from.null()) => {
                self.int(to, space.null())
            }
            _ => self.convert(Op::SpaceCast, pointer, to),
        }
    }

    pub(super) fn as_flat(&mut self, pointer: Value) -> Value {
        self.space_cast(pointer, Type::ptr(Space::Flat))
    }

    /// The same bits, as a type of the same size.
    fn reinterpret(&mut self, a: Operand, to: Ty) -> Value {
        let quad = Ty::Plain(Type::I64.with_lanes(2));
        match (a.ty, to) {
            _ if a.ty == to => a.value,
            (Ty::Plain(from), Ty::Plain(ty)) if !from.is_bool() && !ty.is_bool() => {
                self.op(Op::Bitcast, ty, &[a.value])
            }
            (Ty::Plain(Type::BUFFER), _) | (_, Ty::Plain(Type::BUFFER)) => {
                let value = self.reinterpret(a, quad);
                self.reinterpret(Operand { value, ty: quad }, to)
            }
            _ => {
                let pieces = self.pieces(a);
                self.join_pieces(&pieces, to)
            }
        }
    }

    /// The bits of anything but an aggregate, lowest first.
    pub(super) fn pieces(&mut self, a: Operand) -> Vec<Piece> {
        let parts = if a.ty.single().is_some() { self.lanes(a) } else { self.parts(a.value).into_vec() };
        parts.into_iter().zip(self.scalars(a.ty)).map(|(part, ty)| (self.as_int(part), ty.bits())).collect()
    }

    /// The types of the lanes, or of their limbs.
    fn scalars(&self, ty: Ty) -> Vec<Ty> {
        let limbs = (0..self.types.count(ty.lane()).max(1)).map(|index| self.types.member(ty.lane(), index).0);
        limbs.collect::<Vec<Ty>>().repeat(ty.lanes() as usize)
    }

    /// The value, of any type but an aggregate, that starts with these bits.
    pub(super) fn join_pieces(&mut self, pieces: &[Piece], to: Ty) -> Value {
        let scalars = self.regroup(pieces, &self.scalars(to));
        if to.single().is_some() {
            return self.vector(&scalars);
        }
        let mut next = scalars.iter();
        self.assemble(to, &mut |_, _, _| *next.next().unwrap_or(&scalars[0]))
    }

    /// Deals a string of bits out to single scalars of these types. Zeros follow the last piece.
    pub(super) fn regroup(&mut self, mut pieces: &[Piece], scalars: &[Ty]) -> Vec<Value> {
        let mut used = 0;
        let mut fill = |scalar: &Ty| {
            let ty = scalar.single().unwrap_or(Type::I64);
            let (mut sum, mut filled) = (None, 0);
            while let Some(&(piece, bits)) = pieces.first().filter(|_| filled < scalar.bits()) {
                let rest = self.shift(Op::Ushr, piece, used);
                let resized = self.resize(Op::Zext, rest, ty.as_int());
                let placed = self.shift(Op::Shl, resized, filled);
                sum = Some(sum.map_or(placed, |sum| self.binary(Op::Or, sum, placed)));
                let taken = (bits - used).min(scalar.bits() - filled);
                (filled, used) = (filled + taken, (used + taken) % bits);
                pieces = &pieces[usize::from(used == 0)..];
            }
            let sum = sum.unwrap_or_else(|| self.int(ty.as_int(), 0));
            if let Ty::Odd(..) = scalar { self.narrowed(sum, *scalar) } else { self.convert(Op::Bitcast, sum, ty) }
        };
        scalars.iter().map(&mut fill).collect()
    }

    /// `Fptoui` or `Fptosi` that clamps to the range of `to`, and gives 0 for a NaN.
    pub(super) fn saturating_conversion(&mut self, op: Op, a: Value, to: Ty) -> Value {
        if let Ty::Wide(_) = to {
            return self.float_to_wide(op, a, to, true);
        }
        let (bits, signed) = (to.lane_bits().max(1), op == Op::Fptosi);
        let top = if signed { low_mask(bits) >> 1 } else { low_mask(bits) };
        let mut result;
        if bits <= 32 {
            result = self.op(op, self.ty(a).with_lane(Type::I32), &[a]);
            if bits < 32 {
                result = self.binary(if signed { Op::Smin } else { Op::Umin }, result, top);
                result = if signed { self.binary(Op::Smax, result, !top) } else { result };
            }
        } else {
            let a = self.at_least_f32(a);
            let beyond = 2f64.powi((bits - u32::from(signed)) as i32);
            result = self.op(op, self.ty(a).with_lane(Type::I64), &[a]);
            let above = self.fcmp(FloatCond::Ge, a, beyond);
            result = self.select(above, top, result);
            let below = self.fcmp(FloatCond::Le, a, if signed { -beyond } else { 0.0 });
            result = self.select(below, if signed { !top } else { 0 }, result);
            let nan = self.fcmp(FloatCond::Uno, a, a);
            result = self.select(nan, 0, result);
        }
        self.narrowed(result, to)
    }

    /// `extractelement`, with an `i32` index.
    pub fn extract(&mut self, vector: Operand, index: Value) -> Value {
        match (vector.ty.single(), self.function.as_const(index)) {
            (_, Some(index)) if index < vector.ty.lanes().into() => self.lane(vector, index as u32),
            (_, Some(_)) => self.undef(vector.ty.lane()),
            (Some(ty), _) if ty.is_vector() => self.op(Op::Extract, ty.lane(), &[vector.value, index]),
            _ => (1..vector.ty.lanes()).fold(self.lane(vector, 0), |chosen, place| {
                let (here, lane) = (self.icmp(IntCond::Eq, index, u64::from(place)), self.lane(vector, place));
                self.select_whole(here, lane, chosen, vector.ty.lane())
            }),
        }
    }

    /// `insertelement`, with an `i32` index.
    pub fn insert(&mut self, vector: Operand, lane: Value, index: Value) -> Value {
        match vector.ty {
            _ if vector.ty.lanes() == 1 => lane,
            Ty::Plain(ty) | Ty::Odd(ty, _) => self.op(Op::Insert, ty, &[vector.value, lane, index]),
            _ => {
                let mut lanes = self.lanes(vector);
                for (old, place) in lanes.iter_mut().zip(0u64..) {
                    match self.function.as_const(index) {
                        Some(index) if index == place => *old = lane,
                        Some(_) => {}
                        None => {
                            let here = self.icmp(IntCond::Eq, index, place);
                            *old = self.select_whole(here, lane, *old, vector.ty.lane());
                        }
                    }
                }
                self.vector(&lanes)
            }
        }
    }

    /// `shufflevector`.
    pub fn shuffle(&mut self, a: Operand, b: Operand, mask: Operand) -> Result<Value> {
        let count = u64::from(a.ty.lanes());
        self.per_lane(mask.ty, &[mask], |builder, x| match builder.function[x[0].value].op {
            Op::Const(index) if index < 2 * count => {
                Ok(builder.lane(if index < count { a } else { b }, (index % count) as u32))
            }
            Op::Undef => Ok(builder.undef(a.ty.lane())),
            _ => builder.refuse("a shuffle's mask must be constant lane numbers"),
        })
    }
}
