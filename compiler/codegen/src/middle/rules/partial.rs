//! Rules for a result of which only a part is used.

use amdc_ir::{Access, Op, Type, Value, Values};

use super::width::low_half_of;
use crate::middle::edit::is_packed_f32;
use crate::middle::rewrite::{Builder, Inst};

/// Builds something that agrees with `inst` in the `wanted` bits, if that is cheaper.
pub(super) fn build_partly(builder: &mut Builder, inst: Inst, wanted: u64) -> Option<Value> {
    match (inst.op, inst.args) {
        (Op::And, &[a, mask]) if builder.as_const(mask).is_some_and(|mask| wanted & !mask == 0) => Some(a),
        (Op::Load(access), &[pointer]) if access.is_plain() => shorten_load(builder, inst.ty, access, pointer, wanted),
        _ if is_packed_f32(inst.op, inst.ty) && (wanted as u32 == 0 || wanted >> 32 == 0) => {
            let lane = u32::from(wanted as u32 == 0);
            let args: Values = inst.args.iter().map(|&arg| builder.piece(arg, lane, 1)).collect();
            let result = builder.build(Inst { ty: Type::F32, args: &args, ..inst });
            Some(builder.join(inst.ty, &[result, result]))
        }
        _ if inst.ty == Type::I64 && wanted >> 32 == 0 => {
            let low = low_half_of(builder, inst)?;
            Some(builder.cast(Op::Zext, inst.ty, low))
        }
        _ => None,
    }
}

/// Loads only from the first to the last dword that is wanted.
fn shorten_load(builder: &mut Builder, ty: Type, access: Access, pointer: Value, wanted: u64) -> Option<Value> {
    let dwords = ty.bits() / 32;
    let wanted = if dwords > 2 { wanted } else { u64::from(wanted as u32 != 0) | u64::from(wanted >> 32 != 0) << 1 };
    let (first, end) = (wanted.trailing_zeros(), 64 - wanted.leading_zeros());
    if !ty.bits().is_multiple_of(32) || ty.lane_bits() > 64 || dwords > Type::MAX_LANES || end - first == dwords {
        return None;
    }
    let access = Access { align_log2: access.align_log2.min((4 * first).trailing_zeros() as u8), ..access };
    let pointer = builder.immediate(Op::PtrAdd, pointer, u64::from(4 * first));
    let loaded = builder.emit(Op::Load(access), Type::I32.with_lanes(end - first), &[pointer]);
    let dword = |at: u32| {
        if (first..end).contains(&at) { builder.piece(loaded, at - first, 1) } else { builder.undef(Type::I32) }
    };
    let parts: Values = (0..dwords).map(dword).collect();
    Some(builder.join(ty, &parts))
}
