//! The dependencies that the hardware does not check, and what keeps each safe. This runs after the waits are placed, as
//! they count as instructions here. A name in a comment is that of the rule in LLVM 22's GCNHazardRecognizer.cpp.

mod mfma;
mod rdna1;
mod rdna3;
mod rdna4;
mod wait_states;

use amdc_isa::{Flags, Form, Op, Unit};

use super::flow::{self, Analysis, grow};
use crate::abi::Mode;
use crate::machine::physical::{Code, Cures, EXEC, Node, RegSet, Span};

pub fn run(mode: &Mode, code: &mut Code) {
    let target = mode.target;
    let has = |code: &Code, test: fn(&Node) -> bool| code.nodes.iter().any(test);
    let has_matrix = has(code, Node::is_matrix);
    if target.has_write_after_read_hazards() {
        flow::solve(&rdna1::Hazards, code);
    }
    rdna3::run(mode, code);
    if target.has_sgpr_read_hazard() {
        flow::solve(&rdna4::Hazards, code);
    }
    if target.needs_wait_states()
        || target.xnack().may_be_on()
        || (target.has_denorm_mode_hazard() && has(code, |node| node.inst.op == Op::s_denorm_mode))
    {
        let has_mfma = has_matrix && target.has_agprs();
        let minds_fresh_vgprs = target.has_forwarding_hazards()
            || has_mfma
            || has(code, |node| node.inst.form == Form::Dpp)
            || (target.has_agpr_move_hazards() && has(code, |node| node.info().has(Flags::AGPR_MOVE)));
        flow::solve(&wait_states::Hazards { target, minds_fresh_vgprs, has_mfma }, code);
    }
    if has_matrix && !target.has_agprs() {
        flow::solve(&WmmaThenWmma, code);
    }
    if target.has_cmpx_permlane_hazard() && has(code, |node| node.info().has(Flags::PERMLANE)) {
        flow::solve(&CompareThenPermute, code);
    }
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
            node.before.set(Cures::VECTOR_FILLER, *wrote_exec && node.info().has(Flags::PERMLANE));
            *wrote_exec = node.writes.scalar & EXEC != 0;
        }
    }
}

/// `fixWMMAHazards`: another VALU instruction must lie between a WMMA and one that takes its result as a factor.
struct WmmaThenWmma;

impl Analysis for WmmaThenWmma {
    /// The result of the last VALU instruction, if that may have been a WMMA.
    type State = RegSet;

    fn join(into: &mut RegSet, from: &RegSet) -> bool {
        grow(into, *from)
    }

    fn worst() -> RegSet {
        RegSet::ALL
    }

    fn step(&self, result: &mut RegSet, nodes: &mut [Node], at: usize) {
        let node = &mut nodes[at];
        if node.is_matrix() {
            let is_factor = node.inst.srcs[..2].iter().any(|&factor| result.meets_span(Span::of(factor)));
            node.before.set(Cures::VECTOR_NOP, is_factor);
            *result = RegSet::of(&node.writes);
        } else if node.unit == Unit::Valu && !result.is_empty() {
            *result = RegSet::NONE;
        }
    }
}
