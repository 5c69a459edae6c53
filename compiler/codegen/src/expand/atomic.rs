//! Atomics that the hardware cannot do: private ones become plain, and the others compare-and-exchange loops.

use amdc_ir::{
    Access, Block, Combine, Edge, Function, IntCond, Node, Op, Ordering, Rmw, Scope, Space, Sync, Terminator, Type,
    Value,
};
use amdc_isa::{Revision, Target};

use super::combining_op;
use crate::simplify::Splicer;

/// Whether the hardware's instruction for this atomic exists and gives the right result.
fn is_native(target: Target, rmw: Rmw, ty: Type, space: Space) -> bool {
    use Revision::*;
    let revision = target.revision();
    let cdna2 = (Gfx90a..=Gfx950).contains(&revision);
    let newest = matches!(revision, Gfx942 | Gfx950 | Gfx1200);
    let local = space == Space::Local;
    let exists = match (rmw.combine, ty.lane(), ty.lanes()) {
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
        let space = || function.ty(node.args[0]).space().unwrap_or(Space::Flat);
        match node.op {
            Op::Atomic(rmw) => space() == Space::Private || !is_native(target, rmw, node.ty, space()),
            Op::Cmpxchg(access) | Op::Load(access) | Op::Store(access) => {
                access.sync.is_some() && space() == Space::Private
            }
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
            match splicer.function[value].op {
                _ if !expands => insts.push(value),
                Op::Atomic(rmw)
                    if splicer.function.ty(splicer.function[value].args[0]) != Type::ptr(Space::Private) =>
                {
                    block = splicer.exchange_loop(block, value, rmw);
                }
                _ => splicer.make_plain(value),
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

    /// No other work-item sees private memory.
    fn make_plain(&mut self, value: Value) {
        let node = self.function[value].clone();
        let access = Access { sync: None, ..node.op.access().expect("an access") };
        if let Op::Store(_) = node.op {
            self.push(Op::Store(access), Type::VOID, &node.args);
            return;
        }
        let old = self.push(Op::Load(access), node.ty, &node.args[..1]);
        let new = match node.op {
            Op::Atomic(rmw) => Some(self.combined(rmw.combine, old, node.args[1])),
            Op::Cmpxchg(_) => {
                let bits = crate::simplify::bits_type(node.ty.bits());
                let compared = [old, node.args[1]].map(|value| self.bitcast(bits, value));
                let equal = self.push(Op::Icmp(IntCond::Eq), Type::BOOL, &compared);
                Some(self.push(Op::Select, node.ty, &[equal, node.args[2], old]))
            }
            _ => None,
        };
        new.map(|new| self.push(Op::Store(access), Type::VOID, &[node.args[0], new]));
        self.redefine(value, old);
    }

    /// Ends `block` with the loop for the atomic `value`, and returns the block that follows it.
    fn exchange_loop(&mut self, block: Block, value: Value, rmw: Rmw) -> Block {
        let (ty, pointer, operand) =
            (self.function.ty(value), self.function[value].args[0], self.function[value].args[1]);
        let (bits, again, done) =
            (crate::simplify::bits_type(ty.bits()), self.function.add_block(), self.function.add_block());
        // A stale first guess only costs another round.
        let guessing =
            Access { sync: Some(Sync::new(Ordering::Relaxed, Scope::Thread)), ..Access::aligned(ty.bytes()) };
        let guess = self.push(Op::Load(guessing), bits, &[pointer]);
        self.function[block].insts = std::mem::take(self.insts);
        self.function[done].terminator =
            std::mem::replace(&mut self.function[block].terminator, Terminator::Jump(Edge::new(again, &[guess])));

        let expected = self.function.add_param(again, bits);
        let old = self.bitcast(ty, expected);
        let new = self.combined(rmw.combine, old, operand);
        let new = self.bitcast(bits, new);
        let found = self.push(Op::Cmpxchg(rmw.access), bits, &[pointer, expected, new]);
        let stored = self.push(Op::Icmp(IntCond::Eq), Type::BOOL, &[found, expected]);
        self.function[again].insts = std::mem::take(self.insts);
        self.function[again].terminator =
            Terminator::Branch(stored, [Edge::new(done, &[]), Edge::new(again, &[found])]);
        self.redefine(value, found);
        done
    }
}
