//! Adds what depends on where the code lies: the header for preloaded arguments, and a computed jump for each branch that
//! cannot reach and for each call. Afterwards every branch that is left can be given its offset.

use amdc_ir::Pos;
use amdc_isa::{Inst, Mods, Op, Operand, Target, Wait, size, slot};

use super::branches::inverse;
use crate::abi::{Input, Inputs, Mode, Registers};
use crate::machine::physical::{Before, Code, Node, Role, get_pc};

/// The bytes that firmware which preloads arguments skips.
const PRELOAD_HEADER_BYTES: usize = 256;
/// A branch reaches across any code of this many nodes. The longest instruction has 16 bytes.
const ALWAYS_NEAR: usize = 4 * i16::MAX as usize / (Before::MOST_BYTES + 16);
/// At least the bytes that a branch can grow to.
const LONGEST_BRANCH: u8 = 40;
/// gfx1010 mishandles a branch by this many dwords (`hasOffset3fBug` in LLVM).
const BAD_OFFSET: i64 = 0x3f;

pub fn run(mode: &Mode, inputs: &Inputs, code: &mut Code, registers: &mut Registers) {
    let target = mode.target;
    let may_be_far = code.nodes.len() > ALWAYS_NEAR || !code.functions.is_empty();
    if code.labels > 0
        && (may_be_far || target.has_branch_offset_bug())
        && code.nodes.iter().any(|node| goal(node).is_some())
    {
        let sizes: Vec<_> = code.nodes.iter().map(|node| Size::of(node, code, target)).collect();
        let places = Places::of(code, &sizes);
        if target.has_branch_offset_bug() || (0..sizes.len()).any(|at| places.is_far(code, at)) {
            // No allocated register lies in this pair, so it is free everywhere and the VALU has never read it.
            let pair = registers.sgprs.next_multiple_of(2);
            if rewrite_branches(code, sizes, mode, pair as u8) {
                registers.sgprs = pair + 2;
            }
        }
    }
    preload_header(mode, inputs, code);
}

/// Loads the preloaded arguments for firmware that does not, and pads to where other firmware starts.
fn preload_header(mode: &Mode, inputs: &Inputs, code: &mut Code) {
    let place = |input| inputs.place(input).map(|place| place.register);
    let (Some(Operand::Sgpr(first, _)), Some(base)) = (place(Input::Kernarg(0)), place(Input::KernargPtr)) else {
        return;
    };
    let mut insts = Vec::new();
    let mut done = 0;
    while done < inputs.preload_dwords {
        let (sgpr, left) = (first + done, inputs.preload_dwords - done);
        let (op, dwords) = match left {
            4.. if sgpr % 4 == 0 => (Op::s_load_b128, 4),
            2.. if sgpr % 2 == 0 => (Op::s_load_b64, 2),
            _ => (Op::s_load_b32, 1),
        };
        let mut load = Inst::new(op, &[Operand::Sgpr(sgpr, dwords)], &[]);
        (load.srcs[slot::BASE], load.mods) = (base, Mods { offset: 4 * i32::from(done), ..Mods::default() });
        insts.push(load);
        done += dwords;
    }
    insts.extend(Wait { km: Some(0), ..Wait::default() }.insts(mode.target));
    let used: usize = insts.iter().map(|inst| size(inst, mode.target)).sum();
    let padding = (PRELOAD_HEADER_BYTES - used) / 4 - 1;
    insts.push(Inst::with_imm(Op::s_branch, padding as u16));
    insts.resize(insts.len() + padding, Inst::with_imm(Op::s_nop, 0));
    code.nodes.splice(..0, insts.into_iter().map(|inst| Node::new(inst, Role::Plain, Pos::NONE, mode)));
}

fn goal(node: &Node) -> Option<usize> {
    if let Role::Branch(label) = node.role { Some(label as usize) } else { None }
}

/// A node's bytes.
#[derive(Clone, Copy)]
struct Size {
    before: u8,
    own: u8,
}

impl Size {
    fn of(node: &Node, code: &Code, target: Target) -> Size {
        let mut before = 0;
        if !node.before.is_nothing() {
            node.before.spell(&node.inst, target, &mut |inst| before += size(&inst, target));
        }
        let own = match node.role {
            Role::Dual(pair) if node.inst.literal().or(code.second_half(pair).literal()).is_some() => 12,
            Role::Dual(_) => 8,
            _ if node.is_inst() => size(&node.inst, target),
            _ => 0,
        };
        Size { before: before as u8, own: own as u8 }
    }
}

/// Where nodes and labels lie, in bytes.
struct Places {
    /// The end of each node.
    ends: Vec<i64>,
    labels: Vec<i64>,
}

impl Places {
    fn of(code: &Code, sizes: &[Size]) -> Places {
        let mut places = Places { ends: Vec::with_capacity(sizes.len()), labels: vec![0; code.labels] };
        let mut end = 0;
        for (node, size) in code.nodes.iter().zip(sizes) {
            end += i64::from(size.before + size.own);
            places.ends.push(end);
            if let Some(label) = node.label() {
                places.labels[label as usize] = end;
            }
        }
        places
    }

    /// The bytes from the end of a node to a label.
    fn distance(&self, at: usize, label: usize) -> i64 {
        self.labels[label] - self.ends[at]
    }

    /// Whether the node is a call, or a branch that does not reach.
    fn is_far(&self, code: &Code, at: usize) -> bool {
        goal(&code.nodes[at])
            .is_some_and(|label| code.nodes[at].is_call() || i16::try_from(self.distance(at, label) / 4).is_err())
    }
}

/// Replaces each branch that might not reach, and pads those that gfx1010 would get wrong. Returns whether any was far.
fn rewrite_branches(code: &mut Code, mut sizes: Vec<Size>, mode: &Mode, pair: u8) -> bool {
    for (node, size) in code.nodes.iter().zip(&mut sizes) {
        size.own = goal(node).map_or(size.own, |_| LONGEST_BRANCH);
    }
    let longest = Places::of(code, &sizes);

    // From the end, as a forward branch's offset depends on the code after it alone.
    let (mut grown, mut to_end, mut label_to_end) = (Vec::new(), 0, vec![None; code.labels]);
    for (at, node) in code.nodes.iter().enumerate().rev() {
        if let Some(label) = goal(node) {
            let is_far = longest.is_far(code, at);
            let is_bad = mode.target.has_branch_offset_bug() && label_to_end[label] == Some(to_end - 4 * BAD_OFFSET);
            sizes[at].own = match is_far {
                true => far_branch(&node.inst, i32::MAX.into(), mode, pair).1 as u8,
                false => 4 + 4 * u8::from(is_bad),
            };
            grown.extend((is_far || is_bad).then_some((at, label, is_far)));
        } else if let Some(label) = node.label() {
            label_to_end[label as usize] = Some(to_end);
        }
        to_end += i64::from(sizes[at].before + sizes[at].own);
    }
    if grown.is_empty() {
        return false;
    }
    let places = Places::of(code, &sizes);
    let (old, mut done) = (std::mem::take(&mut code.nodes), 0);
    code.nodes.reserve(old.len() + 8 * grown.len());
    for &(at, label, is_far) in grown.iter().rev() {
        code.nodes.extend(&old[done..=at]);
        done = at + 1;
        let mut added = vec![Inst::with_imm(Op::s_nop, 0)];
        if is_far {
            // The node stays for what comes before it.
            code.nodes.last_mut().expect("the branch was just added").remove();
            added = far_branch(&old[at].inst, places.distance(at, label), mode, pair).0;
        }
        let role = |inst: &Inst| if inst.op == Op::s_swappc_b64 { Role::Call(label as u32) } else { Role::Plain };
        code.nodes.extend(added.into_iter().map(|inst| Node::new(inst, role(&inst), old[at].pos, mode)));
    }
    code.nodes.extend(&old[done..]);
    grown.iter().any(|&(_, _, is_far)| is_far)
}

/// The instructions that branch by `distance` bytes from their own end, and their size.
///
/// SCC may be live. The first addition carries it into bit 0 of the address, which is otherwise clear, and it is read back
/// from there.
fn far_branch(branch: &Inst, distance: i64, mode: &Mode, pair: u8) -> (Vec<Inst>, i64) {
    let bytes = |insts: &[Inst]| insts.iter().map(|inst| size(inst, mode.target) as i64).sum::<i64>();
    let (low, high, zero) = (Operand::Sgpr(pair, 1), Operand::Sgpr(pair + 1, 1), Operand::Int(0));
    let jump = |from_pc: i64| {
        let (distance_low, distance_high) = (Operand::Literal(from_pc as u32), Operand::Int((from_pc >> 32) as i8));
        let rest = match branch.op {
            // No SCC is live across a call.
            Op::s_swappc_b64 => vec![
                Inst::new(Op::s_add_u32, &[low], &[low, distance_low]),
                Inst::new(Op::s_addc_u32, &[high], &[high, distance_high]),
                Inst::new(Op::s_swappc_b64, &[branch.defs[0]], &[Operand::Sgpr(pair, 2)]),
            ],
            _ => vec![
                Inst::new(Op::s_addc_u32, &[low], &[low, distance_low]),
                Inst::new(Op::s_addc_u32, &[high], &[high, distance_high]),
                Inst::new(Op::s_bitcmp1_b32, &[], &[low, zero]),
                Inst::new(Op::s_bitset0_b32, &[low], &[zero, low]),
                Inst::new(Op::s_setpc_b64, &[], &[Operand::Sgpr(pair, 2)]),
            ],
        };
        get_pc(pair, mode).chain(rest).collect::<Vec<_>>()
    };
    let mut insts = jump(distance + bytes(&jump(i32::MAX.into())[1..]));
    if let Some(inverse) = inverse(branch.op) {
        insts.insert(0, Inst::with_imm(inverse, (bytes(&insts) / 4) as u16));
    }
    let size = bytes(&insts);
    (insts, size)
}
