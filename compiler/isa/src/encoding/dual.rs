//! VOPD: two short VALU instructions that issue together, from different register banks.

use super::codes::FIRST_VGPR;
use super::vector::short::second_source;
use super::vector::{bus_reads, vgpr_number};
use super::words::{Field, Words, field};
use super::{Decoder, Encoder, Problem, only_literal, require, tie};
use crate::op::DUAL_OPCODES;
use crate::{Form, Inst, Op, Operand, Target, WaveSize};

const PREFIX: u32 = 0xc800_0000;
const OPCODE: [Field; 2] = [field(22, 4), field(17, 5)];
const SRC0: [Field; 2] = [field(0, 9), field(32, 9)];
const VSRC1: [Field; 2] = [field(9, 8), field(41, 8)];
const VDST_X: Field = field(56, 8);
/// Without its last bit, which is the opposite of the other result's.
const VDST_Y: Field = field(49, 7);
/// For each source, the bits of a register's number that give its bank.
const BANKS: [u8; 3] = [3, 3, 1];
const FORMS: [Form; 2] = [Form::DualX, Form::DualY];

pub(super) fn begins(dword: u32) -> bool {
    (dword ^ PREFIX) >> 26 == 0
}

pub(super) fn words(x: &Inst, y: &Inst, target: Target) -> Result<Words, Problem> {
    let mut words = Words::default();
    let mut defs = [0; 2];
    words.begin(PREFIX, 2);
    for (half, inst) in [x, y].into_iter().enumerate() {
        require(inst.form == FORMS[half], Problem::Form)?;
        let encoder = Encoder::new(inst, target, WaveSize::Wave32)?;
        require(inst.mods.is_none(), Problem::Modifier)?;
        encoder.check_implied()?;
        let index = second_source(inst.op);
        let second = (inst.op != Op::v_mov_b32).then(|| vgpr_number(encoder.vector_source(index)?, index));
        words.put(OPCODE[half], inst.op.dual_opcode().ok_or(Problem::Form)?);
        words.put(SRC0[half], encoder.vector_source(0)?);
        words.put_or_ignore(VSRC1[half], second.transpose()?);
        defs[half] = encoder.vector_def()?;
    }
    require((defs[0] ^ defs[1]) & 1 == 1 && !share_a_bank(x, y, target), Problem::Banks)?;
    words.put(VDST_X, defs[0]);
    words.put(VDST_Y, defs[1] >> 1);
    // A select's mask is a read of its own, even where a source names VCC too.
    let sources = [x, y].map(|inst| match inst.op {
        Op::v_cndmask_b32 => [inst.srcs[0], inst.srcs[1], Operand::Vcc, Operand::None],
        _ => inst.srcs,
    });
    if let Some(literal) = only_literal(sources.as_flattened())? {
        words.push(literal);
    }
    require(bus_reads(sources.as_flattened()) <= 2, Problem::ConstantBus)?;
    Ok(words)
}

/// Whether the sources lie as the compiler needs them to, which is more than the encoding does. LLVM 22's assembler
/// refuses one VGPR in both halves.
pub(super) fn has_safe_sources(x: &Inst, y: &Inst, target: Target) -> bool {
    let banks = if target.has_dual_issue_parity_bug() { [1; 3] } else { BANKS };
    !any_sources(x, y, target, |slot, a, b| (a ^ b) & banks[slot] == 0)
}

fn share_a_bank(x: &Inst, y: &Inst, target: Target) -> bool {
    any_sources(x, y, target, |slot, a, b| {
        (a ^ b) & BANKS[slot] == 0 && !(a == b && target.dual_issue_shares_sources())
    })
}

/// Whether any two VGPRs that the halves read through one port pass the test, which gets their slot and numbers.
fn any_sources(x: &Inst, y: &Inst, target: Target, test: impl Fn(usize, u8, u8) -> bool) -> bool {
    let two_moves = x.op == Op::v_mov_b32 && y.op == Op::v_mov_b32 && target.dual_issue_shares_sources();
    let passes = |slot: usize| match (x.srcs[slot], y.srcs[slot]) {
        (Operand::Vgpr(a, _), Operand::Vgpr(b, _)) => test(slot, a, b),
        _ => false,
    };
    !two_moves && (0..BANKS.len()).any(passes)
}

impl Decoder {
    pub(super) fn dual(&self, words: &Words) -> Option<(Inst, Inst)> {
        let defs = [words.get(VDST_X), words.get(VDST_Y) << 1 | !words.get(VDST_X) & 1];
        let read = |half: usize| {
            let (op, _) = DUAL_OPCODES.into_iter().find(|&(_, opcode)| opcode == words.byte(OPCODE[half]))?;
            let mut inst = Inst { form: FORMS[half], ..Inst::new(op, &[], &[]) };
            let codes = [defs[half], words.get(SRC0[half]), FIRST_VGPR + words.get(VSRC1[half])];
            self.short_operands(&mut inst, codes, words.dword(2));
            Some(tie(inst))
        };
        read(0).zip(read(1))
    }
}
