//! On gfx12, moves short-lived scalar values to SGPRs that the VALU has not read, so that they need no `s_wait_alu`.
//!
//! See `hazards::rdna4`. SGPRs cost no occupancy there, so all that allocation left over may be used. A value that the VALU
//! reads spoils its pair for good, which is worth it only outside loops; the others share a few pairs.

use amdc_isa::{Flags, Form, Operand, Unit};

use super::{registers, scalar};
use crate::abi::{Inputs, Mode};
use crate::machine::physical::{Code, GENERAL, Node, Role, pairs, scalar_bits};

/// The longest life of a value that is moved, in nodes.
const LONGEST_LIFE: usize = 48;
/// The pairs that are kept for values which only the SALU reads.
const QUIET_PAIRS: usize = 3;

pub fn run(mode: &Mode, inputs: &Inputs, code: &mut Code) {
    if !mode.target.has_sgpr_read_hazard() {
        return;
    }
    let read_by_valu = |node: &Node| if node.unit == Unit::Valu { pairs(node.reads.scalar & GENERAL) } else { 0 };
    let ever_watched = code.nodes.iter().fold(0, |all, node| all | read_by_valu(node));
    let touched = code.nodes.iter().fold(0, |all, node| all | node.reads.scalar | node.writes.scalar);
    let first_free = registers::sgprs(mode.target, inputs, touched);
    let live_after = scalar::live_after(code);
    let loop_ends = code.loop_ends();
    let mut fresh = (first_free.next_multiple_of(2) as u8..mode.max_sgprs() as u8).step_by(2);
    // Each quiet pair, with the last node that reads it.
    let mut quiet: Vec<(u8, usize)> = fresh.by_ref().take(QUIET_PAIRS).map(|pair| (pair, 0)).collect();
    let (nodes, mut watched, mut loop_end) = (&mut code.nodes, 0, None);
    for at in 0..nodes.len() {
        if let Role::Label(label) = nodes[at].role {
            loop_end = loop_end.max(loop_ends.get(label as usize).copied().flatten());
        }
        let in_loop = loop_end > Some(at);
        watched |= read_by_valu(&nodes[at]);
        if nodes[at].writes.scalar & if in_loop { ever_watched } else { watched } == 0 {
            continue;
        }
        let Some(value) = Value::defined_at(nodes, &live_after, at) else { continue };
        let pair = match (value.read_by_valu, nodes[at].unit) {
            (true, _) if !in_loop => fresh.next(),
            (false, Unit::Salu) if value.read_by_salu => {
                quiet.iter_mut().find(|(_, end)| *end <= at).map(|(pair, end)| {
                    *end = value.last_use;
                    *pair
                })
            }
            _ => None,
        };
        if let Some(pair) = pair {
            value.move_to(Operand::Sgpr(pair, value.register.dwords()), &mut nodes[at..=value.last_use], mode);
        }
    }
}

/// A result that lives within straight code, and that every instruction names whole and could as well find elsewhere.
struct Value {
    register: Operand,
    /// Its place among the results.
    def: usize,
    last_use: usize,
    read_by_valu: bool,
    read_by_salu: bool,
}

impl Value {
    fn defined_at(nodes: &[Node], live_after: &[u128], at: usize) -> Option<Value> {
        let is_general = |def: &Operand| scalar_bits(*def) & GENERAL != 0;
        let def = nodes[at].inst.defs.iter().position(is_general).filter(|_| !nodes[at].is_memory())?;
        let register = nodes[at].inst.defs[def];
        let bits = scalar_bits(register);
        if !is_flexible(&nodes[at], register) || live_after[at] & bits == 0 {
            return None;
        }
        let mut value = Value { register, def, last_use: at, read_by_valu: false, read_by_salu: false };
        for node in nodes[at + 1..].iter().take(LONGEST_LIFE) {
            value.last_use += 1;
            if matches!(node.role, Role::Label(_) | Role::Branch(_)) {
                return None;
            }
            if node.reads.scalar & bits != 0 {
                let is_whole = |source: &Operand| *source == register || scalar_bits(*source) & bits == 0;
                if !is_flexible(node, register) || !node.inst.srcs.iter().all(is_whole) {
                    return None;
                }
                value.read_by_valu |= node.unit == Unit::Valu;
                value.read_by_salu |= node.unit == Unit::Salu;
            }
            if live_after[value.last_use] & !node.writes.scalar & bits == 0 {
                return Some(value);
            }
            if node.writes.scalar & bits != 0 {
                return None;
            }
        }
        None
    }

    fn move_to(&self, new: Operand, life: &mut [Node], mode: &Mode) {
        for (index, node) in life.iter_mut().enumerate() {
            let mut inst = node.inst;
            match index {
                0 => inst.defs[self.def] = new,
                _ => inst.srcs = inst.srcs.map(|source| if source == self.register { new } else { source }),
            }
            if inst != node.inst {
                node.inst = inst;
                node.survey(mode);
            }
        }
    }
}

/// Whether the instruction has room for any SGPR where it names `register`.
fn is_flexible(node: &Node, register: Operand) -> bool {
    let info = node.info();
    let is_tied = info.has(Flags::TIED | Flags::WRITES_HALF) && node.inst.defs[0] == register;
    let may_imply_vcc = node.unit == Unit::Valu && (node.inst.form != Form::Vop3 || info.has(Flags::READS_VCC));
    !is_tied && !node.is_verbatim && (!may_imply_vcc || matches!(register, Operand::Sgpr(..)))
}
