//! Fixed moves between lanes, as shuffles, and loads into LDS, as loads and stores.

use amdc_ir::{Access, Counter, Dpp, IntCond, LdsCopy, Op, Type, Value, Wait};
use amdc_isa::{self as isa, DppControl, Format, Kind, Target, Transfer};

use crate::middle::rewrite::{Builder, Inst};

/// The pattern with this number, if the target has it.
pub fn dpp_control(control: u16, target: Target) -> Option<DppControl> {
    use DppControl::*;
    let count = control as u8 & 15;
    Some(match control {
        ..=0xff => Quad(control as u8),
        0x101..=0x10f => RowShl(count),
        0x111..=0x11f => RowShr(count),
        0x121..=0x12f => RowRor(count),
        0x140 => RowMirror,
        0x141 => RowHalfMirror,
        // CDNA has this one only for 64-bit operations.
        0x150..0x160 if target.has_dpp8() => RowShare(count),
        0x160..0x170 if target.has_dpp8() => RowXmask(count),
        _ if !target.has_dpp_wave_shifts() => return None,
        0x130 => WaveShl,
        0x134 => WaveRol,
        0x138 => WaveShr,
        0x13c => WaveRor,
        0x142 => RowBcast15,
        0x143 => RowBcast31,
        _ => return None,
    })
}

/// The target's instruction for `swap_rows`.
pub fn swap_instruction(lanes: u8, target: Target) -> Option<isa::Op> {
    let op = if lanes == 16 { isa::Op::v_permlane16_swap_b32 } else { isa::Op::v_permlane32_swap_b32 };
    op.is_on(target).then_some(op)
}

/// The target's instruction for a load into LDS.
pub fn lds_load_instruction(op: Op, target: Target) -> Option<isa::Op> {
    let format = if op.takes_descriptor() { Format::Buffer } else { Format::Global };
    isa::Op::memory(format, Kind::LoadToLds(Transfer::of(op.lds_copy()?.bytes))).filter(|op| op.is_on(target))
}

pub(super) fn expand_move(builder: &mut Builder, inst: Inst) -> Value {
    let own = builder.emit(Op::LaneId, Type::I32, &[]);
    match inst.op {
        Op::Dpp(dpp) => shuffled(builder, dpp, own, inst.args[0], inst.args[1]),
        Op::SwapRows(lanes) if u32::from(lanes) == builder.mode.wave.lanes() => inst.args[0],
        Op::SwapRows(lanes) => {
            let [first, second] = [0, 1].map(|at| builder.piece(inst.args[0], at, 1));
            let [row, partner] = [Op::And, Op::Xor].map(|op| builder.immediate(op, own, lanes.into()));
            let is_odd = builder.icmp_immediate(IntCond::Ne, row, 0);
            let sent = builder.select(is_odd, first, second);
            let received = shuffle_or(builder, sent, partner, sent);
            let pair = [builder.select(is_odd, received, first), builder.select(is_odd, second, received)];
            builder.join(inst.ty, &pair)
        }
        Op::LoadToLds(copy) => load_and_store(builder, Op::Load(copy.access), copy, own, inst.args),
        Op::BufferLoadToLds(copy) => load_and_store(builder, Op::BufferLoad(copy.access), copy, own, inst.args),
        _ => unreachable!("`{}` is no fixed move", inst.op.name()),
    }
}

fn bit_of(builder: &mut Builder, mask: Value, lane: Value) -> Value {
    let lane = builder.cast(Op::Zext, Type::I64, lane);
    let shifted = builder.binary(Op::Ushr, mask, lane);
    builder.cast(Op::Trunc, Type::BOOL, shifted)
}

/// `a` as `lane` has it, or `fallback` if that lane is inactive.
fn shuffle_or(builder: &mut Builder, a: Value, lane: Value, fallback: Value) -> Value {
    let (fetched, everyone) = (builder.binary(Op::Shuffle, a, lane), builder.constant(Type::BOOL, 1));
    let active = builder.emit(Op::Ballot, Type::I64, &[everyone]);
    let present = bit_of(builder, active, lane);
    builder.select(present, fetched, fallback)
}

/// Only the patterns that some target lacks come here.
fn shuffled(builder: &mut Builder, dpp: Dpp, own: Value, old: Value, a: Value) -> Value {
    let (size, count) = (builder.mode.wave.lanes(), u64::from(dpp.control & 15));
    let (kept, op, operand) = match dpp.control {
        0x130 | 0x134 => (u64::MAX, Op::Iadd, 1),
        0x138 | 0x13c => (u64::MAX, Op::Isub, 1),
        0x142 => (!15, Op::Isub, 1),
        0x143 => (!31, Op::Isub, 1),
        0x150..0x160 => (!15, Op::Or, count),
        _ => (u64::MAX, Op::Xor, count),
    };
    let start = builder.immediate(Op::And, own, kept);
    let lane = builder.immediate(op, start, operand);
    let lane = builder.immediate(Op::And, lane, u64::from(size) - 1);
    let fallback = if dpp.zero { builder.constant(builder.ty(old), 0) } else { old };
    let mut result = shuffle_or(builder, a, lane, fallback);
    let lanes_where = |holds: &dyn Fn(u32) -> bool| (0..size).filter(|&lane| holds(lane)).map(|lane| 1 << lane).sum();
    let (fed, written): (u64, u64) =
        (lanes_where(&|lane| dpp.source(lane, size).is_some()), lanes_where(&|lane| dpp.writes(lane)));
    for (mask, other) in [(fed, fallback), (written, old)].into_iter().filter(|(mask, _)| mask.count_ones() < size) {
        let mask = builder.constant(Type::I64, mask);
        let here = bit_of(builder, mask, own);
        result = builder.select(here, result, other);
    }
    result
}

fn load_and_store(builder: &mut Builder, load: Op, copy: LdsCopy, own: Value, args: &[Value]) -> Value {
    let (from, to, bits) = (&args[..args.len() - 1], args[args.len() - 1], 8 * u32::from(copy.bytes));
    let loaded = builder.emit(load, Type::int(bits).unwrap_or(Type::I32.with_lanes(bits / 32)), from);
    let data = if bits < 32 { builder.cast(Op::Zext, Type::I32, loaded) } else { loaded };
    let offset = builder.immediate(Op::Imul, own, copy.stride().into());
    let place = builder.binary(Op::PtrAdd, to, offset);
    builder.emit(Op::Store(Access::aligned(4)), Type::VOID, &[place, data]);
    // The program's own waits count on a load, and would not cover the store.
    builder.emit(Op::Wait(Wait { counter: Counter::Lds, count: 0 }), Type::VOID, &[])
}
