//! Atomics. Those that our IR lacks become compare-and-swap loops.

use amdc_ir::{Access, Combine, Flags, IntCond, Op, Ordering, Result, Rmw, Scope, Space, Sync, Type, Value};

use super::buffer::update_named;
use super::{Builder, Call, Operand, Region};
use crate::types::Ty;

/// What an `atomicrmw` stores.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Update {
    Like(Combine),
    Nand,
    Fsub,
    /// `Fmin` or `Fmax`, but a NaN wins.
    Extremum(Op),
    /// `Fmin` or `Fmax`, but even a signalling NaN loses.
    Number(Op),
    SubtractIfPossible,
    SubtractSaturating,
}

impl Builder {
    fn atomic_type(&self, a: Operand) -> Result<Type> {
        match a.ty {
            Ty::Plain(ty) if matches!(ty.bits(), 8 | 16 | 32 | 64) && !ty.is_bool() => Ok(ty),
            _ => self.refuse("an atomic operation needs a value of 8, 16, 32 or 64 bits"),
        }
    }

    /// `atomicrmw`.
    pub fn atomic(&mut self, update: Update, at: Region, a: Operand) -> Result<Value> {
        let ty = self.atomic_type(a)?;
        let direct = !ty.is_vector() || (ty.is_float() && self.is_buffer_pointer(at.pointer));
        let rmw = |combine| Op::Atomic(Rmw { combine, access: at.access });
        Ok(match update {
            Update::Like(Combine::Xchg) if !ty.is_vector() => {
                let bits = self.as_int(a.value);
                let old = self.update(rmw(Combine::Xchg), ty.as_int(), at.pointer, &[bits]);
                self.convert(Op::Bitcast, old, ty)
            }
            Update::Like(combine) if direct => self.update(rmw(combine), ty, at.pointer, &[a.value]),
            Update::Fsub if direct => {
                let negated = self.unary(Op::Fneg, a.value);
                self.update(rmw(Combine::Fadd), ty, at.pointer, &[negated])
            }
            _ => self.swap_loop(at, ty, |builder, old| builder.updated(update, old, a.value)),
        })
    }

    /// `cmpxchg`: what was there, and whether that was `expected`.
    pub fn compare_and_swap(&mut self, at: Region, expected: Operand, new: Value) -> Result<Value> {
        let ty = self.atomic_type(expected)?;
        let (expected, new) = (self.as_int(expected.value), self.as_int(new));
        let old = self.update(Op::Cmpxchg(at.access), ty.as_int(), at.pointer, &[expected, new]);
        let equal = self.icmp(IntCond::Eq, old, expected);
        let old = self.convert(Op::Bitcast, old, ty);
        Ok(self.bundle(&[old, equal]))
    }

    /// Atomically replaces a `ty` by `change` of it, and gives what was there.
    fn swap_loop(&mut self, at: Region, ty: Type, change: impl FnOnce(&mut Builder, Value) -> Value) -> Value {
        let int = Type::int(ty.bits()).unwrap_or(Type::I32);
        let access = Access { coarse: false, ..at.access };
        let relaxed = access.sync.map(|sync| Sync { ordering: Ordering::Relaxed, ..sync });
        let first = self.load_plain(Region { access: Access { sync: relaxed, ..access }, ..at }, int);
        let mut result = first;
        self.repeat(first, |builder, seen| {
            result = builder.convert(Op::Bitcast, seen, ty);
            let changed = change(builder, result);
            let new = builder.convert(Op::Bitcast, changed, int);
            let found = builder.update(Op::Cmpxchg(access), int, at.pointer, &[seen, new]);
            (builder.icmp(IntCond::Ne, found, seen), found)
        });
        result
    }

    /// `atomicrmw elementwise`.
    pub fn atomic_lanes(&mut self, update: Update, at: Region, a: Operand) -> Result<Value> {
        let mut offsets = (0..).step_by(a.ty.lane_bits().div_ceil(8).max(1) as usize);
        self.per_lane(a.ty, &[a], |builder, lane| {
            let at = builder.within(at, offsets.next().unwrap_or(0));
            builder.atomic(update, at, lane[0])
        })
    }

    /// The intrinsics that `atomicrmw` has replaced, with the meaning that LLVM gives them when it reads an old file.
    pub(super) fn atomic_intrinsic(&mut self, call: Call) -> Result<Option<Value>> {
        let prefixes: [&[u8]; 4] = [b"atomic.", b"global.atomic.", b"flat.atomic.", b"ds."];
        let update = prefixes.iter().find_map(|prefix| update_named(call.name.strip_prefix(*prefix)?));
        let (Some(update), &[pointer, mut a, ref rest @ ..]) = (update, call.args) else { return Ok(None) };
        let (Some(space), Some(ty)) = (pointer.ty.space(), a.ty.single()) else { return Ok(None) };
        let known = |index: usize| rest.get(index).and_then(|arg| self.function.as_const(arg.value));
        let ordering = match known(0) {
            Some(2) => Ordering::Relaxed,
            Some(4) => Ordering::Acquire,
            Some(5) => Ordering::Release,
            Some(6) => Ordering::AcqRel,
            _ => Ordering::SeqCst,
        };
        let (sync, volatile) = (Some(Sync::new(ordering, Scope::Agent)), rest.len() > 2 && known(2) != Some(0));
        let access = Access { sync, volatile, coarse: space != Space::Local, ..Access::aligned(ty.bytes()) };
        // Before LLVM had `bfloat`, a pair of them was a pair of `i16`.
        if update == Update::Like(Combine::Fadd) && ty == Type::I16.with_lanes(2) {
            let pair = Type::BF16.with_lanes(2);
            a = Operand { value: self.op(Op::Bitcast, pair, &[a.value]), ty: Ty::Plain(pair) };
        }
        let old = self.atomic(update, Region { pointer: pointer.value, access }, a)?;
        Ok(Some(self.convert(Op::Bitcast, old, ty)))
    }

    fn updated(&mut self, update: Update, old: Value, a: Value) -> Value {
        let op = match update {
            Update::Like(Combine::Xchg) => return a,
            Update::Like(Combine::Inc) => {
                let (wraps, more) = (self.icmp(IntCond::Uge, old, a), self.binary(Op::Iadd, old, 1));
                return self.select(wraps, 0, more);
            }
            Update::Like(Combine::Dec) => {
                // One less than 0 is above everything, as is one less than anything above `a`.
                let less = self.binary(Op::Isub, old, 1);
                return self.binary(Op::Umin, less, a);
            }
            Update::Nand => {
                let both = self.binary(Op::And, old, a);
                return self.binary(Op::Xor, both, u64::MAX);
            }
            Update::SubtractIfPossible => {
                let (short, less) = (self.icmp(IntCond::Ult, old, a), self.binary(Op::Isub, old, a));
                return self.select(short, old, less);
            }
            Update::Extremum(op) => return self.extremum(op, old, a),
            Update::Number(op) => return self.extreme_number(op, Flags::NONE, old, a),
            Update::SubtractSaturating => Op::UsubSat,
            Update::Fsub => Op::Fsub,
            Update::Like(Combine::Add) => Op::Iadd,
            Update::Like(Combine::Sub) => Op::Isub,
            Update::Like(Combine::And) => Op::And,
            Update::Like(Combine::Or) => Op::Or,
            Update::Like(Combine::Xor) => Op::Xor,
            Update::Like(Combine::Smin) => Op::Smin,
            Update::Like(Combine::Smax) => Op::Smax,
            Update::Like(Combine::Umin) => Op::Umin,
            Update::Like(Combine::Umax) => Op::Umax,
            Update::Like(Combine::Fadd) => Op::Fadd,
            Update::Like(Combine::Fmin) => Op::Fmin,
            Update::Like(Combine::Fmax) => Op::Fmax,
        };
        self.binary(op, old, a)
    }
}
