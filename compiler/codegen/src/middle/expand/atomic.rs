//! Atomics that the hardware cannot do: private ones become plain, and the others compare-and-exchange loops. For 8
//! and 16 bits the loop works on the dword around them, and puts its other bytes back as it found them.

use amdc_ir::{
    Access, Block, Combine, Edge, Function, IntCond, Node, Op, Ordering, Rmw, Scope, Space, Sync, Terminator, Type,
    Value, Values,
};
use amdc_isa::{Revision, Target};

use super::combining_op;
use crate::middle::edit::{Splicer, bits_type};

/// Whether the hardware's instruction for this atomic exists and gives the right result.
fn is_native(target: Target, rmw: Rmw, ty: Type, space: Space) -> bool {
    use Revision::*;
    let revision = target.revision();
    let cdna2 = (Gfx90a..=Gfx950).contains(&revision);
    let newest = matches!(revision, Gfx942 | Gfx950 | Gfx1200);
    let local = space == Space::Local;
    let exists = match (rmw.combine, ty.lane(), ty.lanes()) {
        _ if ty.bits() < 32 => false,
        (Combine::Add | Combine::Xchg, ..) => return rmw.combine == Combine::Xchg || !ty.is_vector(),
        (_, Type::I32 | Type::I64, 1) => true,
        (Combine::Fadd, Type::F32, 1) => local || newest || revision >= Gfx1100 || cdna2 && space == Space::Global,
        (Combine::Fadd, Type::F64, 1) => cdna2,
        (Combine::Fadd, Type::F16, 2) => newest || cdna2 && space == Space::Global,
        (Combine::Fmin | Combine::Fmax, Type::F32, 1) => local || revision >= Gfx1010,
        (Combine::Fmin | Combine::Fmax, Type::F64, 1) => local || cdna2 || (Gfx1010..Gfx1100).contains(&revision),
        _ => false,
    };
    // Across PCIe there is only addition, exchange and compare-and-exchange; the newest chips do the rest themselves.
    let within_device = newest && rmw.access.sync.is_some_and(|sync| sync.scope < Scope::System);
    exists && (local || rmw.access.coarse || within_device)
}

pub fn has_atomics(function: &Function) -> bool {
    function.values.values().any(|node| node.op.access().is_some_and(|access| access.sync.is_some()))
}

/// Expands every such atomic, and says whether there was one.
pub fn expand_atomics(function: &mut Function, target: Target) -> bool {
    let needs_work = |function: &Function, value: Value| {
        let node = &function[value];
        let space = || function.ty(node.args[0]).space().unwrap_or(Space::Global);
        match node.op {
            Op::Atomic(rmw) | Op::BufferAtomic(rmw) => {
                space() == Space::Private || !is_native(target, rmw, node.ty, space())
            }
            Op::Cmpxchg(_) => space() == Space::Private || node.ty.bits() < 32,
            Op::Load(access) | Op::Store(access) => access.sync.is_some() && space() == Space::Private,
            _ => false,
        }
    };
    let mut changed = super::flat_atomic::branch_on_private(function);
    for mut block in function.blocks.keys() {
        if !function[block].insts.iter().any(|&value| needs_work(function, value)) {
            continue;
        }
        changed = true;
        let mut insts = Vec::new();
        for value in std::mem::take(&mut function[block].insts) {
            let (expands, pos) = (needs_work(function, value), function[value].pos);
            let mut splicer = Splicer { function, insts: &mut insts, pos };
            if !expands {
                insts.push(value);
            } else if splicer.function.ty(splicer.function[value].args[0]) == Type::ptr(Space::Private) {
                make_plain(&mut splicer, value);
            } else {
                block = exchange_loop(&mut splicer, block, value);
            }
        }
        function[block].insts = insts;
    }
    changed
}

/// What an atomic stores, where it finds `old`.
fn combined(splicer: &mut Splicer, combine: Combine, old: Value, operand: Value) -> Value {
    let ty = splicer.function.ty(old);
    if let Some(op) = combining_op(combine) {
        return splicer.push(op, ty, &[old, operand]);
    }
    if combine == Combine::Xchg {
        return operand;
    }
    let (zero, one, flag) =
        (splicer.function.constant(ty, 0), splicer.function.constant(ty, 1), ty.with_lane(Type::BOOL));
    let (stepped, tested, restart) = if combine == Combine::Inc {
        (splicer.push(Op::Iadd, ty, &[old, one]), old, zero)
    } else {
        // One less than 0 wraps, and is then out of range too.
        let less = splicer.push(Op::Isub, ty, &[old, one]);
        (less, less, operand)
    };
    let wraps = splicer.push(Op::Icmp(IntCond::Uge), flag, &[tested, operand]);
    splicer.push(Op::Select, ty, &[wraps, restart, stepped])
}

/// What the atomic update `node` leaves in memory, where it finds `old`.
fn updated(splicer: &mut Splicer, node: &Node, old: Value) -> Value {
    match (node.op, &node.args[..]) {
        (Op::Atomic(rmw) | Op::BufferAtomic(rmw), &[.., operand]) => combined(splicer, rmw.combine, old, operand),
        (_, &[.., expected, new]) => {
            let compared = [old, expected].map(|value| splicer.bitcast(bits_type(node.ty.bits()), value));
            let equal = splicer.push(Op::Icmp(IntCond::Eq), Type::BOOL, &compared);
            splicer.push(Op::Select, node.ty, &[equal, new, old])
        }
        _ => unreachable!("an atomic update has operands"),
    }
}

/// No other work-item sees private memory.
fn make_plain(splicer: &mut Splicer, value: Value) {
    let node = splicer.function[value].clone();
    let access = Access { sync: None, ..node.op.access().expect("an access") };
    if let Op::Store(_) = node.op {
        splicer.push(Op::Store(access), Type::VOID, &node.args);
        return;
    }
    let old = splicer.push(Op::Load(access), node.ty, &node.args[..1]);
    if node.op.is_atomic_update() {
        let new = updated(splicer, &node, old);
        splicer.push(Op::Store(access), Type::VOID, &[node.args[0], new]);
    }
    splicer.redefine(value, old);
}

fn with_constant(splicer: &mut Splicer, op: Op, a: Value, bits: u64) -> Value {
    let ty = splicer.function.ty(a);
    let constant = splicer.function.constant(ty, bits);
    splicer.push(op, ty, &[a, constant])
}

/// The address of the aligned dword that `pointer` points into, and the `i32` number of its bits before that place.
fn enclosing_dword(splicer: &mut Splicer, pointer: Value) -> (Value, Value) {
    let (ty, int) = (splicer.function.ty(pointer), splicer.function.ty(pointer).as_int());
    let (address, zero) = (splicer.bitcast(int, pointer), splicer.function.constant(int, 0));
    let byte = with_constant(splicer, Op::And, address, 3);
    let back = splicer.push(Op::Isub, int, &[zero, byte]);
    let byte = if int == Type::I32 { byte } else { splicer.push(Op::Trunc, Type::I32, &[byte]) };
    (splicer.push(Op::PtrAdd, ty, &[pointer, back]), with_constant(splicer, Op::Shl, byte, 3))
}

/// Ends `block` with the loop for the atomic `value`, and returns the block that follows it.
fn exchange_loop(splicer: &mut Splicer, block: Block, value: Value) -> Block {
    let node = splicer.function[value].clone();
    let (own_bits, bits) = (bits_type(node.ty.bits()), bits_type(node.ty.bits().max(32)));
    let mut access = node.op.access().expect("an access");
    let mut place = Values::from_slice(&node.args[..if node.op.takes_descriptor() { 3 } else { 1 }]);
    let shift = (own_bits != bits).then(|| {
        let (dword, shift) = enclosing_dword(splicer, place[0]);
        (place[0], access.align_log2) = (dword, 2);
        shift
    });
    // A stale first guess only costs another round.
    let guessing = Access { sync: Some(Sync::new(Ordering::Relaxed, Scope::Thread)), ..Access::aligned(bits.bytes()) };
    let (load, exchange) = match node.op.takes_descriptor() {
        true => (Op::BufferLoad(guessing), Op::BufferCmpxchg(access)),
        false => (Op::Load(guessing), Op::Cmpxchg(access)),
    };
    let guess = splicer.push(load, bits, &place);
    let (again, done) = (splicer.function.add_block(), splicer.function.add_block());
    splicer.function[block].insts = std::mem::take(splicer.insts);
    splicer.function[done].terminator =
        std::mem::replace(&mut splicer.function[block].terminator, Terminator::Jump(Edge::new(again, &[guess])));

    let expected = splicer.function.add_param(again, bits);
    let own_part = |splicer: &mut Splicer, whole: Value| {
        let Some(shift) = shift else { return whole };
        let shifted = splicer.push(Op::Ushr, bits, &[whole, shift]);
        splicer.push(Op::Trunc, own_bits, &[shifted])
    };
    let old_bits = own_part(splicer, expected);
    let old = splicer.bitcast(node.ty, old_bits);
    let new = updated(splicer, &node, old);
    let mut new = splicer.bitcast(own_bits, new);
    if let Some(shift) = shift {
        let changed = splicer.push(Op::Xor, own_bits, &[old_bits, new]);
        let changed = splicer.push(Op::Zext, bits, &[changed]);
        let changed = splicer.push(Op::Shl, bits, &[changed, shift]);
        new = splicer.push(Op::Xor, bits, &[expected, changed]);
    }
    place.extend([expected, new]);
    let found = splicer.push(exchange, bits, &place);
    let stored = splicer.push(Op::Icmp(IntCond::Eq), Type::BOOL, &[found, expected]);
    splicer.function[again].insts = std::mem::take(splicer.insts);
    splicer.function[again].terminator = Terminator::Branch(stored, [Edge::new(done, &[]), Edge::new(again, &[found])]);
    let found = own_part(splicer, found);
    splicer.redefine(value, found);
    done
}
