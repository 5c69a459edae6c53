//! Pairs independent VALU instructions into one VOPD encoding, in waves of 32 from gfx11.
//!
//! Each instruction takes the nearest partner that it can be moved down to, or that can be moved up to it.

use amdc_isa::{Form, Inst, Op, Operand, Target, Unit, WaveSize, can_dual};

use super::node::{Node, Program, RegSet, Role};
use super::shorten::commuted;
use crate::abi::Mode;

/// How far ahead a partner is looked for.
const WINDOW: usize = 24;

#[inline(never)]
pub fn run(mode: &Mode, program: &mut Program) {
    if !mode.target.has_dual_issue() || mode.wave != WaveSize::Wave32 {
        return;
    }
    let Program { nodes, duals, .. } = program;
    let mut free: Vec<bool> = nodes.iter().map(|node| is_candidate(node, mode.target)).collect();
    for first in 0..nodes.len() {
        if !free[first] {
            continue;
        }
        let Some(Pair { second, sinks, x, y }) = find_partner(nodes, &free, first, mode.target) else { continue };
        let (reads, writes) = (nodes[first].reads | nodes[second].reads, nodes[first].writes | nodes[second].writes);
        let (stays, goes) = if sinks { (second, first) } else { (first, second) };
        let pair = &mut nodes[stays];
        (pair.inst, pair.role, pair.reads, pair.writes) = (x, Role::Dual(duals.len() as u32), reads, writes);
        nodes[goes].remove();
        duals.push(y);
        free[second] = false;
    }
    if !program.duals.is_empty() {
        program.sweep();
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
    let (mut reads, mut writes) = (RegSet::default(), RegSet::default());
    // Moving up past an access could bring a wait with it, and hold the access back.
    let (mut may_sink, mut may_rise) = (true, true);
    for (second, late) in nodes.iter().enumerate().skip(first + 1).take(WINDOW) {
        if late.role == Role::Gone {
            continue;
        }
        if free[second]
            && parity(early) != parity(late)
            && !late.reads.meets_in_vgprs(&early.writes)
            && (may_sink || late.may_cross(&reads, &writes))
            && let Some((x, y)) = encodable(early, late, target)
        {
            return Some(Pair { second, sinks: may_sink, x, y });
        }
        may_sink &= early.may_cross(&late.reads, &late.writes);
        may_rise &= !late.is_memory();
        if late.is_fixed() || !(may_sink || may_rise) {
            return None;
        }
        reads |= late.reads;
        writes |= late.writes;
    }
    None
}

/// The two halves, in the first spelling and order that the register banks allow.
fn encodable(early: &Node, late: &Node, target: Target) -> Option<(Inst, Inst)> {
    // Mesa's ACO keeps the same order.
    let may_swap = !target.dual_issue_is_ordered() || !late.writes.meets_in_vgprs(&early.reads);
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
