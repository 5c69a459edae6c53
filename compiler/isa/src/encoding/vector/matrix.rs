//! MFMA and WMMA: VOP3P, with operands of many registers, and in an MFMA other uses for the modifiers' fields.

use std::mem::take;

use super::long::{CLAMP, NEG, SOURCES, VDST, layout};
use crate::encoding::codes::{self, FIRST_VGPR};
use crate::encoding::words::{Field, Words, bit, field};
use crate::encoding::{Decoder, Encoder, Problem, require};
use crate::{Broadcast, Element, Form, Format, Inst, Matrix, Operand};

const CBSZ: Field = field(8, 3);
const ABID: Field = field(11, 4);
const BLGP: Field = NEG;
/// Whether A, B, and C with D, are AGPRs. gfx908 lacks the last bit.
const ACCUMULATORS: [Field; 3] = [bit(59), bit(60), bit(15)];

fn is_agpr(operand: Operand) -> bool {
    matches!(operand, Operand::Agpr(..))
}

impl Encoder<'_> {
    pub(super) fn matrix(&mut self, matrix: Matrix) -> Result<(), Problem> {
        let (inst, target) = (self.inst, self.target);
        let dwords = inst.matrix_dwords(target, self.wave).ok_or(Problem::Modifier)?;
        let (prefix, _, opcode) = layout(Format::Vop3p, target);
        self.words.begin(prefix, 2);
        self.words.put(opcode, self.opcode());
        let is_mfma = target.has_agprs();
        let only_agprs = is_mfma && !target.has_unified_agprs();
        let in_agprs = [inst.srcs[0], inst.srcs[1], inst.defs[0]].map(|operand| is_mfma && is_agpr(operand));
        let def = codes::vector(inst.defs[0], dwords[2], in_agprs[2] || only_agprs, target).ok_or(Problem::Def(0))?;
        self.words.put(VDST, def);
        for (index, field) in SOURCES.into_iter().enumerate() {
            let code = match inst.srcs[index] {
                // gfx908 gives the constant to the first register only.
                constant @ (Operand::Int(_) | Operand::Float(_)) if index == 2 && !only_agprs => {
                    codes::scalar(constant, 1, target)
                }
                source => codes::vector(source, dwords[index], in_agprs[index], target).map(|first| FIRST_VGPR + first),
            };
            self.words.put(field, code.ok_or(Problem::Source(index))?);
        }
        if !is_mfma {
            self.words.put(NEG, take(&mut self.rest.neg));
            self.words.put(CLAMP, take(&mut self.rest.clamp));
            require(self.rest.hi_from_lo == 0 && (self.rest.neg_hi == 0 || !matrix.a.is_integer()), Problem::Modifier)?;
            self.packed_modifiers();
            return Ok(());
        }
        let apart = self.words.get(SOURCES[2]).abs_diff(FIRST_VGPR + def);
        let overlaps = inst.srcs[2].is_vector() && (1..dwords[2].into()).contains(&apart);
        require(!(overlaps && matrix.clobbers_early(target)), Problem::Source(2))?;
        for (field, is_set) in ACCUMULATORS.into_iter().zip(in_agprs).take(if only_agprs { 2 } else { 3 }) {
            self.words.put(field, is_set);
        }
        self.broadcast(matrix)
    }

    fn broadcast(&mut self, matrix: Matrix) -> Result<(), Problem> {
        require(self.rest.imm >> 10 == 0, Problem::Modifier)?;
        let Broadcast { cbsz, abid, blgp } = Broadcast::from_imm(take(&mut self.rest.imm));
        let negates = self.inst.op.accepts(Form::Native, self.target).neg != 0;
        require((blgp == 0 || !negates) && (abid == 0 || matrix.a != Element::F8F6F4), Problem::Modifier)?;
        self.words.put(CBSZ, cbsz);
        self.words.put(ABID, abid);
        self.words.put(BLGP, blgp | take(&mut self.rest.neg));
        Ok(())
    }
}

impl Decoder {
    pub(super) fn matrix(&self, mut inst: Inst, words: &Words) -> Option<Inst> {
        let mut in_agprs = [false; 3];
        if self.target.has_agprs() {
            in_agprs = ACCUMULATORS.map(|field| words.flag(field));
            in_agprs[2] |= !self.target.has_unified_agprs();
            let mut broadcast = Broadcast { cbsz: words.byte(CBSZ), abid: words.byte(ABID), blgp: words.byte(BLGP) };
            if inst.op.accepts(Form::Native, self.target).neg != 0 {
                inst.mods.neg = take(&mut broadcast.blgp);
            }
            inst.mods.imm = broadcast.imm();
        } else {
            self.long_modifiers(&mut inst, words);
            inst.mods.hi_from_lo = 0;
        }
        let dwords = inst.matrix_dwords(self.target, self.wave)?;
        let operand = |code: u32, index: usize| match self.operand(code, dwords[index], 0) {
            Operand::Vgpr(first, count) if in_agprs[index] => Operand::Agpr(first, count),
            other => other,
        };
        inst.defs[0] = operand(FIRST_VGPR + words.get(VDST), 2);
        for (index, field) in SOURCES.into_iter().enumerate() {
            inst.srcs[index] = operand(words.get(field), index);
        }
        Some(inst)
    }
}
