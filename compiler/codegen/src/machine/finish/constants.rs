//! Drops a move of a constant into a register that has had it since before the last branch.
//!
//! Sums are cleared before a loop's guard, for the way round the loop, and then again for the loop itself.

use amdc_isa::{Flags, Form, Mods, Op, Operand, Unit};
use rustc_hash::FxHashMap;

use crate::machine::physical::{Code, EXEC, Node, Role, Span};

pub fn run(code: &mut Code) {
    let (mut held, mut has_removed) = (FxHashMap::<u16, Operand>::default(), false);
    for node in &mut code.nodes {
        let moved = constant_move(node);
        match moved {
            None if held.is_empty() => {}
            Some((register, constant)) if held.insert(register, constant) == Some(constant) => {
                node.remove();
                has_removed = true;
            }
            Some(_) => {}
            None if matches!(node.role, Role::Label(_))
                || node.is_call()
                || node.is_verbatim
                || may_add_lanes(node) =>
            {
                held.clear()
            }
            None => node.writes.spans().iter().flat_map(|span| span.range()).for_each(|it| _ = held.remove(&it)),
        }
    }
    if has_removed {
        code.sweep();
    }
}

#[inline]
fn constant_move(node: &Node) -> Option<(u16, Operand)> {
    let inst = &node.inst;
    let is_move = matches!(inst.op, Op::v_mov_b32 | Op::v_accvgpr_write_b32) && matches!(inst.srcs[0], Operand::Int(_));
    let is_plain =
        || matches!(inst.form, Form::Native | Form::Vop3) && inst.mods == Mods::default() && !node.is_verbatim;
    (is_move && is_plain()).then(|| (Span::of(inst.defs[0]).range().start, inst.srcs[0]))
}

fn may_add_lanes(node: &Node) -> bool {
    let narrows = matches!(node.inst.op, Op::s_and_saveexec_b32 | Op::s_and_saveexec_b64)
        || node.unit == Unit::Valu && node.info().has(Flags::WRITES_EXEC);
    node.writes.scalar & EXEC != 0 && !narrows
}
