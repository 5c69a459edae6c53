//! The launch's sizes: constants where the kernel fixes them, and otherwise hidden arguments of code object version 5.

use amdc_ir::{Access, Dim, Flags, IntCond, Op, Space, Type, Value};

use crate::middle::analysis::Place;
use crate::middle::rewrite::{Builder, Inst};

/// Three `i32` counts of whole workgroups.
const WHOLE_GROUPS: i64 = 0;
/// Three `i16` sizes of a whole workgroup.
const GROUP_SIZES: i64 = 12;
/// Three `i16` sizes of the last, partial workgroup.
const REMAINDERS: i64 = 18;
/// Three `i16` sizes of a whole workgroup, in the dispatch packet.
const PACKET_GROUP_SIZES: i64 = 4;

pub fn launch_rule(builder: &mut Builder, inst: Inst) -> Option<Value> {
    Some(match inst.op {
        Op::WaveSize => builder.int(builder.mode.wave.lanes() as i32),
        Op::HasMma(product) => builder.constant(Type::BOOL, product.is_on(builder.mode.target.name()).into()),
        Op::WaveId if builder.mode.is_one_wave() => builder.int(0),
        Op::WaveId if !builder.mode.target.has_workgroup_ids_in_ttmps() => wave_id(builder),
        Op::GroupSize(dim) => hidden(builder, GROUP_SIZES, dim, Type::I16),
        Op::GlobalId(dim) => {
            let [group, local] = [Op::GroupId(dim), Op::LocalId(dim)].map(|op| builder.emit(op, Type::I32, &[]));
            whole_groups_and(builder, dim, group, local)
        }
        Op::GridSize(dim) => {
            let (whole, rest) =
                (hidden(builder, WHOLE_GROUPS, dim, Type::I32), hidden(builder, REMAINDERS, dim, Type::I16));
            whole_groups_and(builder, dim, whole, rest)
        }
        Op::GroupCount(dim) => {
            let (whole, rest) =
                (hidden(builder, WHOLE_GROUPS, dim, Type::I32), hidden(builder, REMAINDERS, dim, Type::I16));
            let partial = builder.immediate(Op::Umin, rest, 1);
            builder.binary(Op::Iadd, whole, partial)
        }
        _ => return None,
    })
}

/// Work-items fill waves in order, by the size that their workgroup really has.
fn wave_id(builder: &mut Builder) -> Value {
    let mut item = builder.emit(Op::LocalId(Dim::Z), Type::I32, &[]);
    for dim in [Dim::Y, Dim::X] {
        let [group, local] = [Op::GroupId(dim), Op::LocalId(dim)].map(|op| builder.emit(op, Type::I32, &[]));
        let count = hidden(builder, WHOLE_GROUPS, dim, Type::I32);
        let is_whole = builder.emit(Op::Icmp(IntCond::Ult), Type::BOOL, &[group, count]);
        let [whole, partial] = [GROUP_SIZES, REMAINDERS].map(|start| hidden(builder, start, dim, Type::I16));
        let size = builder.select(is_whole, whole, partial);
        let before = builder.binary(Op::Imul, item, size);
        item = builder.binary(Op::Iadd, before, local);
    }
    let first = builder.unary(Op::BroadcastFirst, item);
    builder.immediate(Op::Ushr, first, builder.mode.wave.lanes().ilog2().into())
}

/// The work-items in `groups` whole workgroups, and `rest` more. No grid is too large for 32 bits.
fn whole_groups_and(builder: &mut Builder, dim: Dim, groups: Value, rest: Value) -> Value {
    let size = hidden(builder, GROUP_SIZES, dim, Type::I16);
    let whole = builder.flagged(Op::Imul, Flags::NUW, &[groups, size]);
    builder.flagged(Op::Iadd, Flags::NUW, &[whole, rest])
}

/// The entry for `dim` in the three hidden arguments at `start`, as an `i32`.
fn hidden(builder: &mut Builder, start: i64, dim: Dim, ty: Type) -> Value {
    let base = builder.emit(Op::HiddenArgsPtr, Type::ptr(Space::Constant), &[]);
    let value = load_field(builder, base, start + dim as i64 * i64::from(ty.bytes()), ty);
    builder.resize(Op::Zext, Type::I32, value)
}

fn load_field(builder: &mut Builder, base: Value, offset: i64, ty: Type) -> Value {
    let pointer = builder.immediate(Op::PtrAdd, base, offset as u64);
    builder.emit(Op::Load(Access::aligned(ty.bytes())), ty, &[pointer])
}

/// A small load of launch data: a constant, or a part of a dword, which the scalar unit can load.
pub fn launch_load(builder: &mut Builder, place: Place, ty: Type) -> Option<Value> {
    let sizes = match builder.op(place.base) {
        Op::HiddenArgsPtr => GROUP_SIZES,
        Op::DispatchPtr => PACKET_GROUP_SIZES,
        _ => return None,
    };
    if ty != Type::I16 || place.offset % 2 != 0 {
        return None;
    }
    let index = |start: i64| usize::try_from(place.offset.wrapping_sub(start) / 2).ok().filter(|&index| index < 3);
    if let Some((index, required)) = index(sizes).zip(builder.mode.group_size) {
        return Some(builder.constant(ty, required[index].into()));
    }
    if sizes == GROUP_SIZES && index(REMAINDERS).is_some() && builder.mode.whole_groups {
        return Some(builder.constant(ty, 0));
    }
    let dword = load_field(builder, place.base, place.offset & !3, Type::I32);
    let half = builder.immediate(Op::Ushr, dword, 8 * (place.offset as u64 & 2));
    Some(builder.cast(Op::Trunc, ty, half))
}

/// Whether `group` is a workgroup's id and `count` the number of whole workgroups, in a launch with no other kind.
pub fn is_group_within_count(builder: &Builder, group: Value, count: Value) -> bool {
    let (Op::GroupId(dim), Op::Load(_)) = (builder.op(group), builder.op(count)) else { return false };
    builder.mode.whole_groups && builder.launch_field(builder.arg(count, 0)) == Some(WHOLE_GROUPS + 4 * dim as i64)
}
