//! Atomics that the hardware cannot do: private ones become plain, and the others compare-and-exchange loops. For 8
//! and 16 bits the loop works on the dword around them, and puts its other bytes back as it found them.

use amdc_ir::{
    Access, Block, Combine, Edge, Function, IntCond, Node, Op, Ordering, Rmw, Scope, Space, Sync, Terminator, Type,
    Value, Values,
};
use amdc_isa::{Revision, Target};

use super::combining_op;
use crate::middle::simplify::{Splicer, bits_type};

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

/// Expands every such atomic, and says whether there was one.
pub fn expand_atomics(function: &mut Function, target: Target) -> bool {
    let is_atomic = |node: &Node| node.op.access().is_some_and(|access| access.sync.is_some());
    function.values.values().any(is_atomic) && expand_each(function, target)
}

#[inline(never)]
fn expand_each(function: &mut Function, target: Target) -> bool {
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
                splicer.make_plain(value);
            } else {
                block = splicer.exchange_loop(block, value);
            }
        }
        function[block].insts = insts;
    }
    changed
}

impl Splicer<'_> {
    /// What an atomic stores, where it finds `old`.
    fn combined(&mut self, combine: Combine, old: Value, operand: Value) -> Value {
        let ty = self.function.ty(old);
        if let Some(op) = combining_op(combine) {
            return self.push(op, ty, &[old, operand]);
        }
        if combine == Combine::Xchg {
            return operand;
        }
        let (zero, one, flag) =
            (self.function.constant(ty, 0), self.function.constant(ty, 1), ty.with_lane(Type::BOOL));
        let (stepped, tested, restart) = if combine == Combine::Inc {
            (self.push(Op::Iadd, ty, &[old, one]), old, zero)
        } else {
            // One less than 0 wraps, and is then out of range too.
            let less = self.push(Op::Isub, ty, &[old, one]);
            (less, less, operand)
        };
        let wraps = self.push(Op::Icmp(IntCond::Uge), flag, &[tested, operand]);
        self.push(Op::Select, ty, &[wraps, restart, stepped])
    }

    /// What the atomic update `node` leaves in memory, where it finds `old`.
    fn updated(&mut self, node: &Node, old: Value) -> Value {
        match (node.op, &node.args[..]) {
            (Op::Atomic(rmw) | Op::BufferAtomic(rmw), &[.., operand]) => self.combined(rmw.combine, old, operand),
            (_, &[.., expected, new]) => {
                let compared = [old, expected].map(|value| self.bitcast(bits_type(node.ty.bits()), value));
                let equal = self.push(Op::Icmp(IntCond::Eq), Type::BOOL, &compared);
                self.push(Op::Select, node.ty, &[equal, new, old])
            }
            _ => unreachable!("an atomic update has operands"),
        }
    }

    /// No other work-item sees private memory.
    fn make_plain(&mut self, value: Value) {
        let node = self.function[value].clone();
        let access = Access { sync: None, ..node.op.access().expect("an access") };
        if let Op::Store(_) = node.op {
            self.push(Op::Store(access), Type::VOID, &node.args);
            return;
        }
        let old = self.push(Op::Load(access), node.ty, &node.args[..1]);
        if node.op.is_atomic_update() {
            let new = self.updated(&node, old);
            self.push(Op::Store(access), Type::VOID, &[node.args[0], new]);
        }
        self.redefine(value, old);
    }

    fn with_constant(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let ty = self.function.ty(a);
        let constant = self.function.constant(ty, bits);
        self.push(op, ty, &[a, constant])
    }

    /// The address of the aligned dword that `pointer` points into, and the `i32` number of its bits before that place.
    fn enclosing_dword(&mut self, pointer: Value) -> (Value, Value) {
        let (ty, int) = (self.function.ty(pointer), self.function.ty(pointer).as_int());
        let (address, zero) = (self.bitcast(int, pointer), self.function.constant(int, 0));
        let byte = self.with_constant(Op::And, address, 3);
        let back = self.push(Op::Isub, int, &[zero, byte]);
        let byte = if int == Type::I32 { byte } else { self.push(Op::Trunc, Type::I32, &[byte]) };
        (self.push(Op::PtrAdd, ty, &[pointer, back]), self.with_constant(Op::Shl, byte, 3))
    }

    /// Ends `block` with the loop for the atomic `value`, and returns the block that follows it.
    fn exchange_loop(&mut self, block: Block, value: Value) -> Block {
        let node = self.function[value].clone();
        let (own_bits, bits) = (bits_type(node.ty.bits()), bits_type(node.ty.bits().max(32)));
        let mut access = node.op.access().expect("an access");
        let mut place = Values::from_slice(&node.args[..if node.op.takes_descriptor() { 3 } else { 1 }]);
        let shift = (own_bits != bits).then(|| {
            let (dword, shift) = self.enclosing_dword(place[0]);
            (place[0], access.align_log2) = (dword, 2);
            shift
        });
        // A stale first guess only costs another round.
        let guessing =
            Access { sync: Some(Sync::new(Ordering::Relaxed, Scope::Thread)), ..Access::aligned(bits.bytes()) };
        let (load, exchange) = match node.op.takes_descriptor() {
            true => (Op::BufferLoad(guessing), Op::BufferCmpxchg(access)),
            false => (Op::Load(guessing), Op::Cmpxchg(access)),
        };
        let guess = self.push(load, bits, &place);
        let (again, done) = (self.function.add_block(), self.function.add_block());
        self.function[block].insts = std::mem::take(self.insts);
        self.function[done].terminator =
            std::mem::replace(&mut self.function[block].terminator, Terminator::Jump(Edge::new(again, &[guess])));

        let expected = self.function.add_param(again, bits);
        let own_part = |this: &mut Self, whole: Value| {
            let Some(shift) = shift else { return whole };
            let shifted = this.push(Op::Ushr, bits, &[whole, shift]);
            this.push(Op::Trunc, own_bits, &[shifted])
        };
        let old_bits = own_part(self, expected);
        let old = self.bitcast(node.ty, old_bits);
        let new = self.updated(&node, old);
        let mut new = self.bitcast(own_bits, new);
        if let Some(shift) = shift {
            let changed = self.push(Op::Xor, own_bits, &[old_bits, new]);
            let changed = self.push(Op::Zext, bits, &[changed]);
            let changed = self.push(Op::Shl, bits, &[changed, shift]);
            new = self.push(Op::Xor, bits, &[expected, changed]);
        }
        place.extend([expected, new]);
        let found = self.push(exchange, bits, &place);
        let stored = self.push(Op::Icmp(IntCond::Eq), Type::BOOL, &[found, expected]);
        self.function[again].insts = std::mem::take(self.insts);
        self.function[again].terminator =
            Terminator::Branch(stored, [Edge::new(done, &[]), Edge::new(again, &[found])]);
        let found = own_part(self, found);
        self.redefine(value, found);
        done
    }
}
