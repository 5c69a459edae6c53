//! Scratch memory has no atomics, so one through a flat pointer that may point into the stack first asks where it does.

use amdc_ir::{Edge, Function, Op, Space, Terminator, Type, Value};

use crate::middle::edit::Splicer;

const PRIVATE: Type = Type::ptr(Space::Private);

/// Gives each flat atomic a private twin, if the kernel makes any flat pointer into its stack. Says whether it did.
pub fn branch_on_private(function: &mut Function) -> bool {
    let applies = |function: &Function, value: Value, op: fn(Op) -> bool, to: Type| {
        op(function[value].op) && function.ty(function[value].args[0]).lane() == to
    };
    let is_flat_atomic = |function: &Function, value| {
        applies(function, value, |op| matches!(op, Op::Atomic(_) | Op::Cmpxchg(_)), Type::ptr(Space::Flat))
    };
    let insts = || function.blocks.values().flat_map(|block| block.insts.iter().copied());
    if !insts().any(|value| is_flat_atomic(function, value))
        || !insts().any(|value| applies(function, value, |op| op == Op::SpaceCast, PRIVATE))
    {
        return false;
    }
    for mut block in function.blocks.keys() {
        let mut insts = Vec::new();
        for value in std::mem::take(&mut function[block].insts) {
            if !is_flat_atomic(function, value) {
                insts.push(value);
                continue;
            }
            let node = function[value].clone();
            let [private, other, done] = [(); 3].map(|()| function.add_block());
            let mut splicer = Splicer { function, insts: &mut insts, pos: node.pos };
            let is_private = splicer.push(Op::InSpace(Space::Private), Type::BOOL, &node.args[..1]);
            let branch = Terminator::Branch(is_private, [private, other].map(|arm| Edge::new(arm, &[])));
            splicer.function[block].insts = std::mem::take(splicer.insts);
            splicer.function[done].terminator = std::mem::replace(&mut splicer.function[block].terminator, branch);
            for arm in [private, other] {
                let mut args = node.args.clone();
                if arm == private {
                    args[0] = splicer.push(Op::SpaceCast, PRIVATE, &node.args[..1]);
                }
                let old = splicer.push(node.op, node.ty, &args);
                splicer.function[arm].insts = std::mem::take(splicer.insts);
                splicer.function[arm].terminator = Terminator::Jump(Edge::new(done, &[old]));
            }
            let old = splicer.function.add_param(done, node.ty);
            splicer.redefine(value, old);
            block = done;
        }
        function[block].insts = insts;
    }
    true
}
