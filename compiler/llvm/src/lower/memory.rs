//! Addresses, stack slots, and loads and stores of every type.

use amdc_ir::{Access, Flags, Op, Type, Value, Values};

use super::{Builder, Operand};
use crate::types::Ty;

/// Memory from an address on, and how it is accessed.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub pointer: Value,
    pub access: Access,
}

/// An index of `getelementptr` that is known only at run time.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub index: Operand,
    pub stride: u64,
}

/// The integers, widest first, that cover `bytes`, and their offsets.
pub(super) fn covering(bytes: u64) -> impl Iterator<Item = (Type, u64)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let size = 1 << (bytes - done).checked_ilog2()?.min(3);
        done += size;
        Some((Type::int(8 * size as u32)?, done - size))
    })
}

impl Builder {
    /// The type of what is added to `pointer`.
    pub(super) fn offset_type(&self, pointer: Value) -> Type {
        if self.is_buffer_pointer(pointer) { Type::I32 } else { self.ty(pointer).as_int() }
    }

    #[inline]
    pub(super) fn advanced(&mut self, flags: Flags, pointer: Value, offset: Value) -> Value {
        if !self.is_buffer_pointer(pointer) {
            return self.flagged(Op::PtrAdd, flags, self.ty(pointer), &[pointer, offset]);
        }
        let mut parts = self.parts(pointer);
        parts[0] = self.binary(Op::Iadd, parts[0], offset);
        self.bundle(&parts)
    }

    /// An atomic update, whose operands are `pointer` and then `data`.
    pub(super) fn update(&mut self, op: Op, ty: Type, pointer: Value, data: &[Value]) -> Value {
        if self.is_buffer_pointer(pointer) {
            return self.buffer_access(op, ty, pointer, data);
        }
        self.op(op, ty, &[&[pointer], data].concat())
    }

    /// `base`, plus each step, plus `constant`. The flags hold for each of these sums.
    pub fn address(&mut self, flags: Flags, base: Value, steps: &[Step], constant: u64) -> Value {
        let (int, mut pointer) = (self.offset_type(base), base);
        for step in steps.iter().filter(|step| step.stride != 0) {
            let mut offset = self.cast_int(Op::Sext, step.index, Ty::Plain(int));
            if step.stride > 1 {
                let (op, by) = match step.stride.is_power_of_two() && step.stride <= int.lane_mask() >> 1 {
                    true => (Op::Shl, step.stride.ilog2().into()),
                    false => (Op::Imul, step.stride),
                };
                let by = self.int(int, by);
                offset = self.flagged(op, flags.without(Flags::INBOUNDS), int, &[offset, by]);
            }
            pointer = self.advanced(flags, pointer, offset);
        }
        if constant == 0 {
            return pointer;
        }
        let constant = self.int(int, constant);
        self.advanced(flags, pointer, constant)
    }

    /// What lies `offset` bytes into `region`.
    pub(super) fn within(&mut self, region: Region, offset: u64) -> Region {
        let pointer = self.address(Flags::INBOUNDS | Flags::NUW | Flags::NSW, region.pointer, &[], offset);
        let align_log2 = region.access.align_log2.min(offset.trailing_zeros() as u8);
        Region { pointer, access: Access { align_log2, ..region.access } }
    }

    pub(super) fn load_plain(&mut self, from: Region, ty: Type) -> Value {
        if self.is_buffer_pointer(from.pointer) {
            return self.buffer_access(Op::Load(from.access), ty, from.pointer, &[]);
        }
        self.op(Op::Load(from.access), ty, &[from.pointer])
    }

    pub(super) fn store_plain(&mut self, to: Region, value: Value) -> Value {
        if self.is_buffer_pointer(to.pointer) {
            return self.buffer_access(Op::Store(to.access), Type::VOID, to.pointer, &[value]);
        }
        self.op(Op::Store(to.access), Type::VOID, &[to.pointer, value])
    }

    pub fn load(&mut self, from: Region, ty: Ty) -> Value {
        match ty {
            Ty::Plain(plain) if !plain.is_bool() => self.load_plain(from, plain),
            _ if is_accessed_by_member(ty) => {
                let mut members = Values::new();
                for index in 0..self.types.count(ty) {
                    let (member, offset) = self.types.member(ty, index);
                    let region = self.within(from, offset);
                    members.push(self.load(region, member));
                }
                self.bundle(&members)
            }
            _ => {
                let piece = |(int, offset): (Type, u64)| {
                    let region = self.within(from, offset);
                    (self.load_plain(region, int), int.bits())
                };
                let pieces: Vec<_> = covering(ty.bits().div_ceil(8).into()).map(piece).collect();
                self.join_pieces(&pieces, ty)
            }
        }
    }

    pub fn store(&mut self, to: Region, a: Operand) {
        match a.ty {
            Ty::Plain(plain) if !plain.is_bool() => _ = self.store_plain(to, a.value),
            _ if is_accessed_by_member(a.ty) => {
                for index in 0..self.types.count(a.ty) {
                    let (ty, offset) = self.types.member(a.ty, index);
                    let region = self.within(to, offset);
                    self.store(region, Operand { value: self.function[a.value].args[index as usize], ty });
                }
            }
            _ => {
                let (ints, offsets): (Vec<_>, Vec<_>) =
                    covering(a.ty.bits().div_ceil(8).into()).map(|(int, offset)| (Ty::Plain(int), offset)).unzip();
                let pieces = self.pieces(a);
                for (value, offset) in self.regroup(&pieces, &ints).into_iter().zip(offsets) {
                    let region = self.within(to, offset);
                    self.store_plain(region, value);
                }
            }
        }
    }
}

/// Otherwise it lies in memory as a packed string of bits.
fn is_accessed_by_member(ty: Ty) -> bool {
    matches!(ty, Ty::Aggregate(_)) || matches!(ty, Ty::Long(_, _, bits) if bits.is_multiple_of(8))
}
