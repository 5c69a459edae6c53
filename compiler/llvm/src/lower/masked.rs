//! `llvm.masked.*`: one access for each lane whose bit is set, and none at all for the others.

use amdc_ir::{Access, Flags, Op, Type, Value};

use super::{Builder, Call, Operand, Region, Step};
use crate::types::Ty;

/// Where the lanes lie.
#[derive(Clone, Copy, PartialEq)]
enum Places {
    /// Each in its place of the vector.
    InPlace,
    /// Each at its own pointer.
    Scattered,
    /// Those that are accessed, side by side.
    Packed,
}

impl Builder {
    pub(super) fn masked_access(&mut self, call: Call) -> Option<Value> {
        let (stores, places) = match call.name {
            b"load" => (false, Places::InPlace),
            b"store" => (true, Places::InPlace),
            b"gather" => (false, Places::Scattered),
            b"scatter" => (true, Places::Scattered),
            b"expandload" => (false, Places::Packed),
            b"compressstore" => (true, Places::Packed),
            _ => return None,
        };
        // Up to LLVM 21 the alignment is an argument.
        let (data, pointer, align, mask) = match (stores, call.args) {
            (false, &[pointer, mask, data]) | (true, &[data, pointer, mask]) => {
                (data, pointer, call.aligns[usize::from(stores)], mask)
            }
            (false, &[pointer, align, mask, data]) | (true, &[data, pointer, align, mask]) => {
                let align = self.function.as_const(align.value)?.clamp(1, amdc_ir::limits::ALIGNMENT.into());
                (data, pointer, align as u32, mask)
            }
            _ => return None,
        };
        let (ty, count) = (data.ty.lane(), data.ty.lanes());
        let is_pointer = pointer.ty.space().is_some() || self.types.is_buffer_pointer(pointer.ty);
        let pointers = if places == Places::Scattered { count } else { 1 };
        let is_bytes = ty.bits() > 0 && ty.bits().is_multiple_of(8);
        if !is_pointer || !is_bytes || pointer.ty.lanes() != pointers || mask.ty != data.ty.compared() {
            return None;
        }
        let (stride, access) = (u64::from(ty.bits() / 8), Access::aligned(align));
        let (mut lanes, mut packed) = (self.lanes(data), self.int(Type::I32, 0));
        for (lane, index) in lanes.iter_mut().zip(0..) {
            let (wanted, base) = (self.lane(mask, index), self.lane(pointer, index));
            let (step, offset, align_log2) = match places {
                Places::InPlace => (None, stride * u64::from(index), (stride * u64::from(index)).trailing_zeros()),
                Places::Scattered => (None, 0, u64::BITS),
                Places::Packed => {
                    (Some(Step { index: Operand { value: packed, ty: Ty::I32 }, stride }), 0, stride.trailing_zeros())
                }
            };
            // Lanes that are left out may lie outside the object, so no address is promised to be inside.
            let pointer = self.address(Flags::NONE, base, step.as_slice(), offset);
            let at =
                Region { pointer, access: Access { align_log2: access.align_log2.min(align_log2 as u8), ..access } };
            let own = Operand { value: *lane, ty };
            *lane = self.only_if(wanted, own, |builder| {
                if stores {
                    builder.store(at, own);
                    return own.value;
                }
                builder.load(at, ty)
            });
            if places == Places::Packed {
                let one = self.resize(Op::Zext, wanted, Type::I32);
                packed = self.binary(Op::Iadd, packed, one);
            }
        }
        Some(self.vector(&lanes))
    }
}
