//! Memory accesses: their true address space and alignment, loads from constant data, and loads of what is at hand.

use amdc_ir::{Access, Contents, Op, Space, Type, Value, Values};

use super::address::before_cast;
use super::launch::launch_load;
use crate::middle::analysis::{Object, Place};
use crate::middle::rewrite::{Builder, Inst};

pub(super) fn memory_rule(builder: &mut Builder, inst: Inst) -> Option<Value> {
    match inst.op {
        Op::Load(access) if access.is_plain() => Some(load(builder, inst, access)),
        Op::Store(access) if access.is_plain() => Some(store(builder, inst, access)),
        Op::Load(_) | Op::Store(_) | Op::Atomic(_) | Op::Cmpxchg(_) => {
            builder.recent.clear();
            let mut args = Values::from_slice(inst.args);
            args[0] = true_pointer(builder, args[0], inst.op.writes_memory());
            Some(builder.keep(Inst { args: &args, ..inst }))
        }
        op => {
            if op.has_effect() {
                builder.recent.clear();
            }
            None
        }
    }
}

/// `pointer` in the narrowest address space that it is known to lie in.
fn true_pointer(builder: &Builder, pointer: Value, writes: bool) -> Value {
    before_cast(builder, pointer)
        .filter(|&origin| !writes || builder.ty(origin).space() != Some(Space::Constant))
        .unwrap_or(pointer)
}

fn with_known_alignment(builder: &Builder, access: Access, pointer: Value) -> Access {
    Access { align_log2: access.align_log2.max(builder.known(pointer).trailing_zeros().min(4) as u8), ..access }
}

fn load(builder: &mut Builder, inst: Inst, access: Access) -> Value {
    let pointer = true_pointer(builder, inst.args[0], false);
    let place = Place::new(&builder.function, &builder.facts, pointer, inst.ty.bytes());
    if let Some(value) = constant_data(builder, place, inst.ty).or_else(|| launch_load(builder, place, inst.ty)) {
        return value;
    }
    let invariant = access.invariant || is_never_written(builder, place);
    if !invariant && let Some(value) = at_hand(builder, place, inst.ty) {
        return value;
    }
    let access = Access { invariant, ..with_known_alignment(builder, access, pointer) };
    let value = builder.keep(Inst { op: Op::Load(access), args: &[pointer], ..inst });
    if !invariant {
        builder.recent.remember(place, value);
    }
    value
}

fn store(builder: &mut Builder, inst: Inst, access: Access) -> Value {
    let (pointer, value) = (true_pointer(builder, inst.args[0], true), inst.args[1]);
    let place = Place::new(&builder.function, &builder.facts, pointer, builder.ty(value).bytes());
    if builder.op(value) == Op::Undef {
        return value;
    }
    builder.recent.forget(place, &builder.function);
    builder.recent.remember(place, value);
    let op = Op::Store(with_known_alignment(builder, access, pointer));
    builder.keep(Inst { op, args: &[pointer, value], ..inst })
}

fn is_never_written(builder: &Builder, place: Place) -> bool {
    match (place.object, &builder.function.kernel) {
        _ if place.space == Space::Constant => true,
        (Object::Parameter(index), Some(kernel)) => {
            let parameter = &kernel.parameters[index as usize];
            parameter.noalias && parameter.readonly
        }
        _ => false,
    }
}

fn at_hand(builder: &mut Builder, place: Place, ty: Type) -> Option<Value> {
    let (offset, value) = builder.recent.iter().find_map(|(old, value)| {
        let offset = u32::try_from(place.offset.wrapping_sub(old.offset)).ok().filter(|_| old.base == place.base)?;
        let inside = offset.checked_add(place.bytes)? <= old.bytes;
        let simple = old.bytes == place.bytes
            || old.bytes.is_power_of_two() && ty.lane_bits().max(builder.ty(value).lane_bits()) <= 64;
        (inside && simple && offset.is_multiple_of(ty.lane().bytes())).then_some((offset, value))
    })?;
    Some(builder.part(value, 8 * offset, ty))
}

fn constant_data(builder: &mut Builder, place: Place, ty: Type) -> Option<Value> {
    let Op::Global(global) = builder.op(place.base) else { return None };
    let Contents::Data(data) = &builder.module.globals[global].contents else { return None };
    let bytes = data
        .get(usize::try_from(place.offset).ok()?..)?
        .get(..place.bytes as usize)
        .filter(|_| ty.lane_bits() <= 64)?;
    // The loader writes the addresses.
    let addresses = &builder.module.addresses[global];
    let next = addresses.get(addresses.partition_point(|address| i64::from(address.offset) + 8 <= place.offset));
    if next.is_some_and(|address| i64::from(address.offset) < place.offset + i64::from(place.bytes)) {
        return None;
    }
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let lanes: Values =
        bytes.chunks(ty.lane().bytes() as usize).map(|lane| builder.constant(ty.lane(), number(lane))).collect();
    Some(builder.join(ty, &lanes))
}
