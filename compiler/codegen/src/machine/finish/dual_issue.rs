//! Pairs independent VALU instructions into one VOPD encoding, in waves of 32 from gfx11.
//!
//! Each instruction takes the nearest partner that it can be moved down to, or that can be moved up to it.

use amdc_isa::{Form, Inst, Op, Operand, Target, Unit, WaveSize, can_dual};

use super::shorten::commuted;
use crate::abi::Mode;
use crate::machine::physical::{Code, Node, Role};

/// How far ahead a partner is looked for.
const WINDOW: usize = 24;

pub fn run(mode: &Mode, code: &mut Code) {
    if !mode.target.has_dual_issue() || mode.wave != WaveSize::Wave32 {
        return;
    }
    let Code { nodes, duals, .. } = code;
    let mut free: Vec<bool> = nodes.iter().map(|node| is_candidate(node, mode.target)).collect();
    for first in 0..nodes.len() {
        if !free[first] {
            continue;
        }
        let Some(Pair { second, sinks, x, y }) = find_partner(nodes, &free, first, mode.target) else { continue };
        let [stays, goes] = nodes
            .get_disjoint_mut(if sinks { [second, first] } else { [first, second] })
            .expect("a partner is a later node");
        (stays.inst, stays.role) = (x, Role::Dual(duals.len() as u32));
        stays.reads.extend(&goes.reads);
        stays.writes.extend(&goes.writes);
        goes.remove();
        duals.push(y);
        free[second] = false;
    }
    if !code.duals.is_empty() {
        code.sweep();
    }
}

fn is_candidate(node: &Node, target: Target) -> bool {
    let inst = &node.inst;
    node.unit == Unit::Valu && inst.form == Form::Native && inst.op.has_form(Form::DualY, target) && inst.mods.is_none()
}

struct Pair {
    second: usize,
    /// Whether the first moves down, rather than the second up.
    sinks: bool,
    x: Inst,
    y: Inst,
}

fn find_partner(nodes: &[Node], free: &[bool], first: usize, target: Target) -> Option<Pair> {
    let parity = |node: &Node| matches!(node.inst.defs[0], Operand::Vgpr(vgpr, _) if vgpr % 2 == 1);
    let early = &nodes[first];
    // Moving up past an access could bring a wait with it, and hold the access back.
    let (mut may_sink, mut may_rise) = (true, true);
    for (second, late) in nodes.iter().enumerate().skip(first + 1).take(WINDOW) {
        if matches!(late.role, Role::Gone) {
            continue;
        }
        if free[second]
            && parity(early) != parity(late)
            && !late.reads.meets_in_vectors(&early.writes)
            && (may_sink || nodes[first + 1..second].iter().all(|between| late.may_cross(between)))
            && let Some((x, y)) = encodable(early, late, target)
        {
            return Some(Pair { second, sinks: may_sink, x, y });
        }
        may_sink = may_sink && early.may_cross(late);
        may_rise &= !late.is_memory();
        if late.is_fixed() || !(may_sink || may_rise) {
            return None;
        }
    }
    None
}

/// The two halves, in the first spelling and order that the register banks allow.
fn encodable(early: &Node, late: &Node, target: Target) -> Option<(Inst, Inst)> {
    // Mesa's ACO keeps the same order.
    let may_swap = !target.dual_issue_is_ordered() || !late.writes.meets_in_vectors(&early.reads);
    let halves = |x: Inst, y: Inst| {
        let (x, y) = (Inst { form: Form::DualX, ..x }, Inst { form: Form::DualY, ..y });
        (x.op.has_form(Form::DualX, target) && can_dual(&x, &y, target)).then_some((x, y))
    };
    spellings(early.inst, target).find_map(|a| {
        spellings(late.inst, target).find_map(|b| halves(a, b).or_else(|| halves(b, a).filter(|_| may_swap)))
    })
}

/// The instruction, and an equal one that has its VGPR sources in other slots.
fn spellings(inst: Inst, target: Target) -> impl Iterator<Item = Inst> {
    let other = move || match inst.op {
        _ if !inst.srcs[0].is_vector() => None,
        Op::v_mov_b32 => Some(Inst::new(Op::v_add_nc_u32, &inst.defs, &[Operand::Int(0), inst.srcs[0]])),
        _ => commuted(&inst, target).filter(|other| other.op.has_form(Form::DualY, target)),
    };
    [inst].into_iter().chain(std::iter::once_with(other).flatten())
}
