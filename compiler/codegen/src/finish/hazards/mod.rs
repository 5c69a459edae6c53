//! The dependencies that the hardware does not check, and what keeps each safe. This runs after the waits are placed, as
//! they count as instructions here. A name in a comment is that of the rule in LLVM 22's GCNHazardRecognizer.cpp.

mod rdna1;
mod rdna3;
mod rdna4;
mod wait_states;

use amdc_isa::{Form, Op, Revision, Unit};

use super::flow::{self, Analysis, grow};
use super::node::{EXEC, Node, Program};
use crate::abi::Mode;

pub fn run(mode: &Mode, program: &mut Program) {
    let target = mode.target;
    let has = |program: &Program, test: fn(Op) -> bool| program.nodes.iter().any(|node| test(node.inst.op));
    let revision = target.revision();
    match revision {
        Revision::Gfx1010 => flow::solve(&rdna1::Hazards, program),
        Revision::Gfx1100 | Revision::Gfx1150 => rdna3::run(mode, program),
        Revision::Gfx1200 => flow::solve(&rdna4::Hazards, program),
        _ => {}
    }
    if revision <= Revision::Gfx1010 || (revision == Revision::Gfx1030 && has(program, |op| op == Op::s_denorm_mode)) {
        let has_dpp = program.nodes.iter().any(|node| node.inst.form == Form::Dpp);
        flow::solve(&wait_states::Hazards { target, has_dpp }, program);
    }
    if target.has_permlane16() && revision != Revision::Gfx1030 && has(program, is_permlane) {
        flow::solve(&CompareThenPermute, program);
    }
}

fn is_permlane(op: Op) -> bool {
    use Op::{v_permlane16_b32, v_permlane16_var_b32, v_permlane64_b32, v_permlanex16_b32, v_permlanex16_var_b32};
    matches!(op, v_permlane16_b32 | v_permlanex16_b32 | v_permlane16_var_b32 | v_permlanex16_var_b32 | v_permlane64_b32)
}

/// `fixVcmpxPermlaneHazards`: another VALU instruction must lie between a `v_cmpx` and a `v_permlane`.
struct CompareThenPermute;

impl Analysis for CompareThenPermute {
    /// The last VALU instruction may have written EXEC.
    type State = bool;

    fn join(into: &mut bool, from: &bool) -> bool {
        grow(into, *from)
    }

    fn worst() -> bool {
        true
    }

    fn step(&self, wrote_exec: &mut bool, nodes: &mut [Node], at: usize) {
        let node = &mut nodes[at];
        if node.unit == Unit::Valu && node.inst.op != Op::v_nop {
            node.before.vector_filler = *wrote_exec && is_permlane(node.inst.op);
            *wrote_exec = node.writes.scalar & EXEC != 0;
        }
    }
}
