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
    let mut free: Vec<_> = nodes.iter().map(|node| Candidate::of(node, mode.target)).collect();
    for first in 0..nodes.len() {
        let Some(Pair { second, sinks, x, y }) = find_partner(nodes, &free, first, mode.target) else { continue };
        let [stays, goes] = nodes
            .get_disjoint_mut(if sinks { [second, first] } else { [first, second] })
            .expect("a partner is a later node");
        (stays.inst, stays.role) = (x, Role::Dual(duals.len() as u32));
        stays.reads.extend(&goes.reads);
        stays.writes.extend(&goes.writes);
        goes.remove();
        duals.push(y);
        free[second] = None;
    }
    if !code.duals.is_empty() {
        code.sweep();
    }
}

/// What shows at a glance that most instructions do not pair. The encoder judges the others.
#[derive(Clone, Copy)]
struct Candidate {
    has_odd_result: bool,
    is_move: bool,
    /// For each of its spellings, the banks that it reads: four bits for each source.
    banks: [u16; 2],
}

impl Candidate {
    #[inline]
    fn of(node: &Node, target: Target) -> Option<Candidate> {
        let inst = &node.inst;
        if node.unit != Unit::Valu
            || node.is_verbatim
            || inst.form != Form::Native
            || !inst.op.has_form(Form::DualY, target)
            || !inst.mods.is_none()
        {
            return None;
        }
        let bank =
            |slot: usize, banks: u8| if let Operand::Vgpr(vgpr, _) = inst.srcs[slot] { 1 << (vgpr % banks) } else { 0 };
        let banks = if target.has_dual_issue_parity_bug() { 2 } else { 4 };
        let (a, b, c) = (bank(0, banks), bank(1, banks), bank(2, 2));
        Some(Candidate {
            has_odd_result: matches!(inst.defs[0], Operand::Vgpr(vgpr, _) if vgpr % 2 == 1),
            is_move: inst.op == Op::v_mov_b32,
            banks: [a | b << 4 | c << 8, b | a << 4 | c << 8],
        })
    }

    /// The spellings of the two that the banks allow: bit `2 * own + others`.
    #[inline]
    fn spellings_with(self, other: Candidate) -> u8 {
        if self.has_odd_result == other.has_odd_result {
            return 0;
        }
        let fits =
            |own: usize, others: usize| u8::from(self.banks[own] & other.banks[others] == 0) << (2 * own + others);
        fits(0, 0) | fits(0, 1) | fits(1, 0) | fits(1, 1) | u8::from(self.is_move && other.is_move)
    }
}

struct Pair {
    second: usize,
    /// Whether the first moves down, rather than the second up.
    sinks: bool,
    x: Inst,
    y: Inst,
}

fn find_partner(nodes: &[Node], free: &[Option<Candidate>], first: usize, target: Target) -> Option<Pair> {
    let (early, candidate) = (&nodes[first], free[first]?);
    // Moving up past an access could bring a wait with it, and hold the access back.
    let (mut may_sink, mut may_rise) = (true, true);
    for (second, late) in nodes.iter().enumerate().skip(first + 1).take(WINDOW) {
        if matches!(late.role, Role::Gone) {
            continue;
        }
        let spellings = free[second].map_or(0, |other| candidate.spellings_with(other));
        if spellings != 0
            && !late.reads.meets_in_vectors(&early.writes)
            && (may_sink || nodes[first + 1..second].iter().all(|between| late.may_cross(between)))
            && let Some((x, y)) = encodable(early, late, spellings, target)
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

/// The two halves, in the first of these spellings and the first order that can be encoded.
fn encodable(early: &Node, late: &Node, spellings: u8, target: Target) -> Option<(Inst, Inst)> {
    // Mesa's ACO keeps the same order.
    let may_swap = !target.dual_issue_is_ordered() || !late.writes.meets_in_vectors(&early.reads);
    let pairs = |x: &Inst, y: &Inst| x.op.has_form(Form::DualX, target) && can_dual(x, y, target);
    for choice in (0..4).filter(|choice| spellings >> choice & 1 != 0) {
        let Some(a) = spelled(&early.inst, choice & 2 != 0, target) else { continue };
        let Some(b) = spelled(&late.inst, choice & 1 != 0, target) else { continue };
        let Some((x, y)) = [(&a, &b), (&b, &a)].into_iter().take(1 + usize::from(may_swap)).find(|(x, y)| pairs(x, y))
        else {
            continue;
        };
        return Some((Inst { form: Form::DualX, ..*x }, Inst { form: Form::DualY, ..*y }));
    }
    None
}

/// The instruction, or if `exchanged` an equal one whose first two sources have changed places.
fn spelled(inst: &Inst, exchanged: bool, target: Target) -> Option<Inst> {
    match inst.op {
        _ if !exchanged => Some(*inst),
        _ if !inst.srcs[0].is_vector() => None,
        Op::v_mov_b32 => Some(Inst::new(Op::v_add_nc_u32, &inst.defs, &[Operand::Int(0), inst.srcs[0]])),
        _ => commuted(inst, target).filter(|other| other.op.has_form(Form::DualY, target)),
    }
}
