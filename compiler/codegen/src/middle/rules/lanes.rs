//! Splits vector operations into the pieces that the hardware has.

use amdc_ir::{IntCond, Op, Type, Value, Values};

use crate::middle::edit::bits_type;
use crate::middle::rewrite::{Builder, Inst, lanes_at_once, moves_whole_vectors, pieces};

#[inline(always)]
pub(super) fn lanes_rule(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let Inst { op, ty, args, .. } = inst;
    match op {
        Op::Bitcast => Some(builder.bitcast(ty, args[0])),
        Op::Vector => Some(builder.vector(ty, args)),
        Op::Extract => Some(extract(builder, args[0], args[1])),
        Op::Insert => Some(insert(builder, args[0], args[1], args[2])),
        _ if ty.is_vector() && !moves_whole_vectors(op) => split(builder, inst),
        _ => None,
    }
}

#[inline(never)]
fn split(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let lane_wise_select = inst.op == Op::Select && builder.ty(inst.args[0]).is_vector();
    let mut size = if lane_wise_select { 1 } else { lanes_at_once(inst.op, inst.ty, builder.mode) };
    if size == inst.ty.lanes() {
        if pays_packed(builder, inst) {
            return None;
        }
        size = 1;
    }
    let mut results = Values::new();
    for (lane, ty) in pieces(inst.ty, size) {
        let piece = |&arg: &Value| if builder.ty(arg).is_vector() { builder.piece(arg, lane, ty.lanes()) } else { arg };
        let args: Values = inst.args.iter().map(piece).collect();
        results.push(builder.build(Inst { ty, args: &args, ..inst }));
    }
    Some(builder.join(inst.ty, &results))
}

/// Constants fold lane by lane, and a pair of `f32` that has to be copied together costs what packing saves.
fn pays_packed(builder: &Builder, inst: Inst) -> bool {
    // Loads that have been merged give integers.
    let uncast = |lane: Value| builder.as_unary(lane, Op::Bitcast).unwrap_or(lane);
    let is_scattered = |&arg: &Value| match builder.as_binary(arg, Op::Vector) {
        Some((a, b)) if inst.ty.lane() == Type::F32 && a != b => {
            match (builder.as_immediate(uncast(a), Op::Extract), builder.as_immediate(uncast(b), Op::Extract)) {
                (Some((x, i)), Some((y, j))) => x != y || i / 2 != j / 2,
                // Loads can deliver straight into the pair.
                _ => ![a, b].iter().all(|&lane| matches!(builder.op(lane), Op::Load(_))),
            }
        }
        _ => false,
    };
    !inst.args.iter().all(|&arg| builder.op(arg) == Op::ConstVector) && !inst.args.iter().any(is_scattered)
}

#[inline(never)]
fn extract(builder: &mut Builder, vector: Value, index: Value) -> Value {
    let ty = builder.ty(vector);
    if let Some(index) = builder.as_const(index) {
        return builder.piece(vector, index as u32 % ty.lanes(), 1);
    }
    if !ty.is_bool() && ty.lane_bits() < 32 && ty.bits() <= 64 && ty.bits().is_power_of_two() {
        let whole = builder.bitcast(bits_type(ty.bits()), vector);
        let count = builder.immediate(Op::Imul, index, ty.lane_bits().into());
        let count = builder.resize(Op::Zext, builder.ty(whole), count);
        let shifted = builder.binary(Op::Ushr, whole, count);
        let lane = builder.cast(Op::Trunc, ty.lane().as_int(), shifted);
        return builder.bitcast(ty.lane(), lane);
    }
    let mut chosen = builder.piece(vector, 0, 1);
    for lane in 1..ty.lanes() {
        let (here, candidate) =
            (builder.icmp_immediate(IntCond::Eq, index, lane.into()), builder.piece(vector, lane, 1));
        chosen = builder.select(here, candidate, chosen);
    }
    chosen
}

#[inline(never)]
fn insert(builder: &mut Builder, vector: Value, new: Value, index: Value) -> Value {
    let ty = builder.ty(vector);
    let lane = |lane: u32| match builder.as_const(index) {
        Some(index) if index == lane.into() => new,
        Some(_) => builder.piece(vector, lane, 1),
        None => {
            let (here, old) = (builder.icmp_immediate(IntCond::Eq, index, lane.into()), builder.piece(vector, lane, 1));
            builder.select(here, new, old)
        }
    };
    let lanes: Values = (0..ty.lanes()).map(lane).collect();
    builder.vector(ty, &lanes)
}
