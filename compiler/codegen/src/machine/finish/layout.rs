//! Spells the nodes out as lines, and gives every branch its offset. One that cannot reach becomes a computed jump.

use amdc_isa::{AluWait, Delay, Form, Inst, Mods, Op, Operand, Target, Wait, size, slot};

use super::branches::inverse;
use super::lower::get_pc;
use super::node::{Node, Program, Role};
use super::{Finished, Line};
use crate::abi::{Input, Inputs, Mode};
use crate::machine::physical::Kernel;

/// The bytes that firmware which preloads arguments skips.
const PRELOAD_HEADER_BYTES: usize = 256;
/// The message that gives a wave's VGPRs back.
const FREE_VGPRS: u16 = 3;
/// At least the bytes that a branch can grow to.
const LONGEST_BRANCH: i64 = 40;
/// gfx1010 mishandles a branch by this many dwords (`hasOffset3fBug` in LLVM).
const BAD_OFFSET: i64 = 0x3f;

pub fn run(kernel: &Kernel, program: &Program, finished: &mut Finished) {
    let Finished { lines, registers } = finished;
    let mode = &kernel.mode;
    lines.clear();
    preload_header(mode, &Inputs::new(mode, &kernel.needs), lines);
    let mut has_branch = false;
    lines.reserve(program.nodes.len() + program.nodes.len() / 4);
    for node in &program.nodes {
        if !node.before.is_nothing() {
            spell_before(node, mode, &mut |inst| lines.push(Line::Inst(inst)));
        }
        match node.role {
            Role::Drain(_) | Role::Gone => {}
            Role::Label(label) => lines.push(Line::Label(label)),
            Role::Branch(label) => {
                lines.push(Line::Branch(node.inst, label));
                has_branch = true;
            }
            Role::Data { offset, high } => lines.push(Line::Data { inst: node.inst, offset, high }),
            Role::Dual(second) => lines.extend([node.inst, program.duals[second as usize]].map(Line::Inst)),
            Role::Plain | Role::Generic | Role::MutableLoad => lines.push(Line::Inst(node.inst)),
        }
    }
    if !has_branch {
        return;
    }
    let mut places = Places::of(lines, program.labels, mode.target, |_, _| None);
    if mode.target.has_branch_offset_bug() || !places.fill_in(lines) {
        // No allocated register lies in this pair, so it is free everywhere and the VALU has never read it.
        let pair = registers.sgprs.next_multiple_of(2);
        if rewrite_branches(lines, program.labels, mode, pair as u8) {
            registers.sgprs = pair + 2;
        }
        places = Places::of(lines, program.labels, mode.target, |_, _| None);
        assert!(places.fill_in(lines), "the branches that are left are in range");
    }
}

fn spell_before(node: &Node, mode: &Mode, push: &mut impl FnMut(Inst)) {
    let before = &node.before;
    let wait = before.wait.and(Wait { store: before.drain_stores.then_some(0), ..Wait::default() });
    if !wait.is_none() {
        wait.insts(mode.target).for_each(&mut *push);
    }
    let mut push_if = |wanted: bool, inst: &dyn Fn() -> Inst| {
        if wanted {
            push(inst());
        }
    };
    // The message needs a no-op before it (`requiresNopBeforeDeallocVGPRs` in LLVM).
    push_if(before.free_vgprs, &|| Inst::with_imm(Op::s_nop, 0));
    push_if(before.free_vgprs, &|| Inst::with_imm(Op::s_sendmsg, FREE_VGPRS));
    push_if(before.scalar_filler, &|| Inst::new(Op::s_mov_b32, &[Operand::Null], &[Operand::Int(0)]));
    push_if(before.refresh_vcc, &|| Inst::new(Op::s_mov_b64, &[Operand::Vcc], &[Operand::Vcc]));
    push_if(before.alu != AluWait::default(), &|| Inst::with_imm(Op::s_waitcnt_depctr, before.alu.pack()));
    // `v_nop` would be discarded before it reached the VALU.
    push_if(before.vector_filler, &|| Inst::new(Op::v_mov_b32, &node.inst.srcs[..1], &node.inst.srcs[..1]));
    push_if(before.nops > 0, &|| Inst::with_imm(Op::s_nop, u16::from(before.nops) - 1));
    push_if(before.clause > 0, &|| Inst::with_imm(Op::s_clause, u16::from(before.clause) - 1));
    push_if(before.delay != Delay::default(), &|| Inst::with_imm(Op::s_delay_alu, before.delay.pack()));
}

/// Loads the preloaded arguments for firmware that does not, and pads to where other firmware starts.
fn preload_header(mode: &Mode, inputs: &Inputs, lines: &mut Vec<Line>) {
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
    lines.extend(insts.into_iter().map(Line::Inst));
}

/// Where lines and labels lie, in bytes.
struct Places {
    /// The end of each line.
    ends: Vec<i64>,
    labels: Vec<i64>,
}

impl Places {
    /// `resized` may give a line, by its index, another size than its own.
    fn of(lines: &[Line], labels: usize, target: Target, resized: impl Fn(usize, &Line) -> Option<i64>) -> Places {
        let mut places = Places { ends: Vec::with_capacity(lines.len()), labels: vec![0; labels] };
        let mut end = 0;
        for (at, line) in lines.iter().enumerate() {
            if let Line::Label(label) = *line {
                places.labels[label as usize] = end;
            }
            end += resized(at, line).unwrap_or_else(|| line_size(lines, at, target));
            places.ends.push(end);
        }
        places
    }

    /// The bytes from the end of a line to a label.
    fn distance(&self, at: usize, label: u32) -> i64 {
        self.labels[label as usize] - self.ends[at]
    }

    fn offset(&self, at: usize, label: u32) -> Option<i16> {
        i16::try_from(self.distance(at, label) / 4).ok()
    }

    /// Returns whether every branch reaches.
    fn fill_in(&self, lines: &mut [Line]) -> bool {
        lines.iter_mut().enumerate().all(|(at, line)| match line {
            Line::Branch(inst, label) => self.offset(at, *label).map(|offset| inst.mods.imm = offset as u16).is_some(),
            _ => true,
        })
    }
}

/// The size of a pair counts at its first half.
fn line_size(lines: &[Line], at: usize, target: Target) -> i64 {
    match &lines[at] {
        Line::Label(_) | Line::Inst(Inst { form: Form::DualY, .. }) => 0,
        Line::Inst(Inst { form: Form::DualX, .. }) => {
            let has_literal =
                lines[at..at + 2].iter().any(|half| matches!(half, Line::Inst(inst) if inst.literal().is_some()));
            if has_literal { 12 } else { 8 }
        }
        Line::Inst(inst) | Line::Branch(inst, _) | Line::Data { inst, .. } => size(inst, target) as i64,
    }
}

/// Replaces each branch that might not reach, and pads those that gfx1010 would get wrong. Returns whether any was far.
#[inline(never)]
fn rewrite_branches(lines: &mut Vec<Line>, labels: usize, mode: &Mode, pair: u8) -> bool {
    let target = mode.target;
    let branch = |line: &Line| if let Line::Branch(inst, label) = *line { Some((inst.op, label)) } else { None };
    let longest = Places::of(lines, labels, target, |_, line| branch(line).map(|_| LONGEST_BRANCH));
    let far: Vec<bool> =
        (0..lines.len()).map(|at| branch(&lines[at]).is_some_and(|(_, to)| longest.offset(at, to).is_none())).collect();

    // From the end, as a forward branch's offset depends on the code after it alone.
    let (mut sizes, mut to_end, mut label_to_end) = (vec![0; lines.len()], 0, vec![None; labels]);
    for at in (0..lines.len()).rev() {
        sizes[at] = match lines[at] {
            Line::Branch(inst, _) if far[at] => far_branch(inst.op, i32::MAX.into(), mode, pair).1,
            Line::Branch(_, to)
                if target.has_branch_offset_bug() && label_to_end[to as usize] == Some(to_end - 4 * BAD_OFFSET) =>
            {
                8
            }
            _ => line_size(lines, at, target),
        };
        to_end += sizes[at];
        if let Line::Label(label) = lines[at] {
            label_to_end[label as usize] = Some(to_end);
        }
    }
    let places = Places::of(lines, labels, target, |at, _| Some(sizes[at]));
    for (at, line) in std::mem::take(lines).into_iter().enumerate() {
        match branch(&line) {
            Some((op, to)) if far[at] => {
                lines.extend(far_branch(op, places.distance(at, to), mode, pair).0.into_iter().map(Line::Inst))
            }
            Some(_) if sizes[at] > 4 => lines.extend([line, Line::Inst(Inst::with_imm(Op::s_nop, 0))]),
            _ => lines.push(line),
        }
    }
    far.contains(&true)
}

/// The instructions that branch by `distance` bytes from their own end, and their size.
///
/// SCC may be live. The first addition carries it into bit 0 of the address, which is otherwise clear, and it is read back
/// from there.
fn far_branch(op: Op, distance: i64, mode: &Mode, pair: u8) -> (Vec<Inst>, i64) {
    let bytes = |insts: &[Inst]| insts.iter().map(|inst| size(inst, mode.target) as i64).sum::<i64>();
    let (low, high, zero) = (Operand::Sgpr(pair, 1), Operand::Sgpr(pair + 1, 1), Operand::Int(0));
    let jump = |from_pc: i64| {
        let rest = [
            Inst::new(Op::s_addc_u32, &[low], &[low, Operand::Literal(from_pc as u32)]),
            Inst::new(Op::s_addc_u32, &[high], &[high, Operand::Int((from_pc >> 32) as i8)]),
            Inst::new(Op::s_bitcmp1_b32, &[], &[low, zero]),
            Inst::new(Op::s_bitset0_b32, &[low], &[zero, low]),
            Inst::new(Op::s_setpc_b64, &[], &[Operand::Sgpr(pair, 2)]),
        ];
        get_pc(pair, mode).chain(rest).collect::<Vec<_>>()
    };
    let mut insts = jump(distance + bytes(&jump(i32::MAX.into())[1..]));
    if let Some(inverse) = inverse(op) {
        insts.insert(0, Inst::with_imm(inverse, (bytes(&insts) / 4) as u16));
    }
    let size = bytes(&insts);
    (insts, size)
}
