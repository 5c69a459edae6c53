//! What the liveness of scalar registers allows: removes dead scalar instructions, such as EXEC restores before the end or
//! before another restore; discards unused carries; and lets a compare write EXEC itself.

use amdc_isa::{Flags, Form, Inst, Kind, Op, Operand, Type, Unit};

use crate::abi::Mode;
use crate::machine::physical::{Code, EXEC, Node, Role, VCC, scalar_bits};

/// After this many sweeps, everything is taken to be live around loops.
const MAX_SWEEPS: usize = 6;
/// Before gfx10, the most wait states that a VALU write of EXEC can cost.
const EXEC_HAZARD_REACH: usize = 5;

/// Returns whether it removed anything.
pub fn run(mode: &Mode, code: &mut Code) -> bool {
    let mut live_at = live_at_labels(code);
    let (nodes, mut live) = (&mut code.nodes, 0);
    let mut removed = false;
    for at in (0..nodes.len()).rev() {
        if is_dead(&nodes[at], live) {
            nodes[at].remove();
            removed = true;
            continue;
        }
        if let Some(compare) = narrowing_compare(mode, nodes, at, live) {
            nodes[at - 1].inst = compare;
            nodes[at - 1].survey(mode);
            nodes[at].remove();
            removed = true;
            continue;
        }
        discard_carry(mode, &mut nodes[at], live);
        live = live_before(&nodes[at], live, &mut live_at);
    }
    if removed {
        code.sweep();
    }
    removed
}

/// For each node, at least the scalar registers that are live after it.
pub fn live_after(code: &Code) -> Vec<u128> {
    let (mut live_at, mut live, mut after) = (live_at_labels(code), 0, vec![0; code.nodes.len()]);
    for (node, after) in code.nodes.iter().zip(&mut after).rev() {
        *after = live;
        live = live_before(node, live, &mut live_at);
    }
    after
}

/// What is live at each label that heads a loop. A backward sweep finds it for the others as it goes.
fn live_at_labels(code: &Code) -> Vec<u128> {
    let mut live_at = vec![0; code.labels];
    let loop_ends = code.loop_ends();
    if loop_ends.is_empty() {
        return live_at;
    }
    for _ in 0..MAX_SWEEPS {
        let (mut live, mut again) = (0, false);
        for node in code.nodes.iter().rev() {
            if let Role::Label(label) = node.role {
                again |= loop_ends[label as usize].is_some() && live & !live_at[label as usize] != 0;
            }
            if !is_dead(node, live) {
                live = live_before(node, live, &mut live_at);
            }
        }
        if !again {
            return live_at;
        }
    }
    loop_ends.iter().map(|end| if end.is_some() { !0 } else { 0 }).collect()
}

fn live_before(node: &Node, live: u128, live_at: &mut [u128]) -> u128 {
    let mut live = if node.ends_path() { 0 } else { live };
    match node.role {
        Role::Label(label) => live_at[label as usize] |= live,
        Role::Branch(label) => live |= live_at[label as usize],
        _ => {}
    }
    live & !node.writes.scalar | node.reads.scalar
}

fn is_dead(node: &Node, live: u128) -> bool {
    node.unit == Unit::Salu && node.writes.scalar & live == 0 && !node.is_fixed()
}

/// A write of an SGPR by the VALU is a hazard from gfx11, which a write of `null` is not.
fn discard_carry(mode: &Mode, node: &mut Node, live: u128) {
    if node.unit != Unit::Valu || node.writes.scalar == 0 || node.writes.scalar & live != 0 || !mode.target.has_null() {
        return;
    }
    let may_shorten = node.writes.scalar & VCC != 0 && node.inst.op.has_short_form(mode.target);
    let worth_it = !may_shorten || mode.target.has_sgpr_read_hazard();
    if node.info().defs[1] == Type::Mask && node.inst.form == Form::Vop3 && worth_it && !node.is_verbatim {
        node.inst.defs[1] = Operand::Null;
        node.writes.scalar = 0;
    }
}

/// The `v_cmpx` that does the work of the node at `at`, which narrows EXEC, and of the compare before it.
fn narrowing_compare(mode: &Mode, nodes: &[Node], at: usize, live: u128) -> Option<Inst> {
    let (narrow, target, exec) = (&nodes[at], mode.target, Operand::exec(mode.wave));
    if narrow.unit != Unit::Salu || narrow.writes.scalar & EXEC == 0 || narrow.writes.scalar & !EXEC & live != 0 {
        return None;
    }
    let compare = &nodes[..at].last().filter(|compare| !compare.is_verbatim && !narrow.is_verbatim)?.inst;
    let (info, mask) = (compare.op.info(), compare.defs[0]);
    let Kind::Compare(cond, number) = info.kind else { return None };
    let is_plain = info.unit() == Unit::Valu && matches!(compare.form, Form::Native | Form::Vop3);
    if !is_plain || info.has(Flags::WRITES_EXEC) || scalar_bits(mask) & live != 0 {
        return None;
    }
    let [a, b, ..] = narrow.inst.srcs;
    let negated = match narrow.inst.op {
        Op::s_and_saveexec_b32 | Op::s_and_saveexec_b64 if a == mask => false,
        _ if narrow.inst.defs[0] != exec => return None,
        Op::s_mov_b32 | Op::s_mov_b64 if a == mask => false,
        Op::s_and_b32 | Op::s_and_b64 if [a, b] == [exec, mask] || [b, a] == [exec, mask] => false,
        Op::s_and_not1_b32 | Op::s_and_not1_b64 if [a, b] == [exec, mask] => true,
        _ => return None,
    };
    let waits_for_exec = |node: &Node| {
        node.unit == Unit::Vmem
            || node.inst.form == Form::Dpp
            || node.is_matrix()
            || node.info().has(Flags::SCALAR_RESULT | Flags::ANY_LANE | Flags::PERMLANE)
    };
    let costs_more = target.has_write_after_read_hazards()
        || (target.needs_wait_states() && nodes[at + 1..].iter().take(EXEC_HAZARD_REACH).any(waits_for_exec));
    let op = Op::v_cmpx(if negated { cond.negated(number) } else { cond }, number)?;
    let defs = [if target.cmpx_writes_sdst() { mask } else { Operand::None }, Operand::None];
    (op.is_on(target) && !costs_more).then_some(Inst { op, defs, ..*compare })
}
