//! The pieces in which the hardware takes a vector.

use amdc_ir::{Op, Scalar, Type};

use crate::abi::Mode;

/// How many lanes of `ty` travel together through a block parameter or a select.
pub fn lanes_in_piece(ty: Type, mode: &Mode) -> u32 {
    match ty.lane_bits() {
        8 => 4,
        16 => 2,
        _ if ty.scalar() == Scalar::F32 && mode.target.has_packed_f32() => 2,
        _ => 1,
    }
}

/// The first lane and the type of each piece of `ty`: `size` lanes at a time, and the rest one by one.
pub fn pieces(ty: Type, size: u32) -> impl Iterator<Item = (u32, Type)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (first, lanes) = (next, if next + size <= ty.lanes() { size } else { 1 });
        next += lanes;
        (first < ty.lanes()).then(|| (first, ty.with_lanes(lanes)))
    })
}

/// How many lanes of `ty` one `op` can work on.
pub fn lanes_at_once(op: Op, ty: Type, mode: &Mode) -> u32 {
    use Op::*;
    let packed = match (op, ty.scalar()) {
        (And | Or | Xor | Select | Freeze | Opaque | BroadcastFirst | Broadcast | Shuffle | PerLane, _) => true,
        (Fadd | Fsub | Fmul | Fma | Fmuladd, Scalar::F32) => true,
        (Fadd | Fsub | Fmul | Fma | Fmuladd | Fmin | Fmax | Fneg | Fabs | Canonicalize, Scalar::F16)
        | (Iadd | Isub | Imul | Shl | Ushr | Sshr | Umin | Umax | Smin | Smax, Scalar::I16)
        | (UaddSat | SaddSat | UsubSat | SsubSat, Scalar::I16) => mode.target.has_packed_math(),
        _ => false,
    };
    if packed { lanes_in_piece(ty, mode) } else { 1 }
}

/// Whether `op` takes or gives vectors of any size.
pub fn moves_whole_vectors(op: Op) -> bool {
    op.access().is_some()
        || matches!(op, Op::Mma(_) | Op::LoadTransposed(_) | Op::Dpp(_) | Op::SwapRows(_))
        || matches!(op, Op::ImageRead(_) | Op::ImageWrite(_) | Op::ImageSample(_) | Op::ImageSize(_))
        || op.has_results()
        || matches!(op, Op::Result(_))
        || matches!(op, Op::ImageLoad | Op::ImageStore | Op::Bitcast | Op::Extract | Op::Vector)
}
