//! VOP3 and VOP3P, alone or with a DPP dword.

use std::mem::take;

use super::{OMODS, vgpr_number};
use crate::encoding::codes::{FIRST_VGPR, LITERAL};
use crate::encoding::words::{Field, Words, bit, field};
use crate::encoding::{Decoder, Encoder, Problem, dpp, require};
use crate::{Flags, Form, Format, Generation, Inst, Target, Type};

pub(super) const VDST: Field = field(0, 8);
/// In VOP3P, `neg_hi`, or `abs` for the mixed-precision instructions.
const ABS: Field = field(8, 3);
const SDST: Field = field(8, 7);
const OP_SEL: Field = field(11, 4);
pub(super) const CLAMP: Field = bit(15);
pub(super) const SOURCES: [Field; 3] = [field(32, 9), field(41, 9), field(50, 9)];
const OMOD: Field = field(59, 2);
pub(super) const NEG: Field = field(61, 3);
const PACKED_OP_SEL: Field = field(11, 3);
/// The bits of `op_sel_hi` for sources 0 and 1, and for source 2.
const OP_SEL_HI: [Field; 2] = [field(59, 2), bit(14)];

/// The fixed bits, how many they are, and the opcode's field.
pub(super) fn layout(format: Format, target: Target) -> (u32, u32, Field) {
    match (format, target.generation() >= Generation::Gfx10) {
        (Format::Vop3p, false) => (0xd380_0000, 9, field(16, 7)),
        (Format::Vop3p, true) => (0xcc00_0000, 9, field(16, 7)),
        (_, false) => (0xd000_0000, 6, field(16, 10)),
        (_, true) => (0xd400_0000, 6, field(16, 10)),
    }
}

impl Encoder<'_> {
    pub(super) fn long(&mut self) -> Result<(), Problem> {
        let (prefix, _, opcode) = layout(self.info.format, self.target);
        self.words.begin(prefix, 2);
        self.words.put(opcode, self.opcode());
        self.words.put(VDST, self.vector_def()?);
        if self.info.has(Flags::SWAPS) {
            self.check_implied()?;
        }
        for (index, field) in SOURCES.into_iter().enumerate() {
            let code = (index < self.info.encoded_sources()).then(|| self.long_source(index)).transpose()?;
            self.words.put_or_ignore(field, code);
        }
        self.words.put(NEG, take(&mut self.rest.neg));
        self.words.put(CLAMP, take(&mut self.rest.clamp));
        if self.info.format == Format::Vop3p {
            self.packed_modifiers();
        } else if self.info.defs[1] == Type::Mask {
            self.words.put(SDST, self.scalar_def(1)?);
            self.words.put(OMOD, take(&mut self.rest.omod) as u8);
        } else {
            self.vop3_modifiers();
        }
        Ok(())
    }

    fn long_source(&mut self, index: usize) -> Result<u32, Problem> {
        let code = self.vector_source(index)?;
        let has_dpp = self.inst.form == Form::Vop3Dpp;
        require(code != LITERAL || self.target.has_vop3_literal() && !has_dpp, Problem::Source(index))?;
        match index {
            0 if has_dpp => self.dpp(2, vgpr_number(code, 0)?),
            1 if has_dpp && (!self.target.has_dpp_scalar_source() || self.info.has(Flags::MIX)) => {
                vgpr_number(code, 1).map(|_| code)
            }
            _ => Ok(code),
        }
    }

    fn vop3_modifiers(&mut self) {
        self.words.put(OP_SEL, take(&mut self.rest.op_sel));
        if self.info.has(Flags::IMM) {
            // The truth table is spread over the fields of the float modifiers.
            let table = take(&mut self.rest.imm);
            self.words.put(NEG, table & 7);
            self.words.put(ABS, table >> 3 & 7);
            self.words.put(OMOD, table >> 6);
        } else {
            self.words.put(ABS, take(&mut self.rest.abs));
            self.words.put(OMOD, take(&mut self.rest.omod) as u8);
        }
    }

    pub(super) fn packed_modifiers(&mut self) {
        let (high_signs, op_sel_hi) = if self.info.has(Flags::MIX) {
            (take(&mut self.rest.abs), take(&mut self.rest.mix_f16))
        } else {
            (take(&mut self.rest.neg_hi), take(&mut self.rest.hi_from_lo) ^ 7)
        };
        self.words.put(ABS, high_signs);
        self.words.put(PACKED_OP_SEL, take(&mut self.rest.op_sel));
        self.words.put(OP_SEL_HI[0], op_sel_hi & 3);
        self.words.put(OP_SEL_HI[1], op_sel_hi >> 2);
        let unused = !u32::from(self.inst.op.accepts(Form::Vop3, self.target).op_sel);
        self.words.ignore(OP_SEL_HI[0], unused);
        self.words.ignore(OP_SEL_HI[1], unused >> 2);
    }
}

impl Decoder {
    pub(super) fn long(&self, words: &Words) -> Option<Inst> {
        let mut inst = [Format::Vop3p, Format::Vop].into_iter().find_map(|format| {
            let (prefix, bits, opcode) = layout(format, self.target);
            self.blank(format, words.get(opcode)).filter(|_| (words.dword(0) ^ prefix) >> (32 - bits) == 0)
        })?;
        let (op, info) = (inst.op, inst.op.info());
        if op.matrix().is_some() {
            return self.matrix(inst, words);
        }
        let mut codes = SOURCES.map(|field| words.get(field));
        if dpp::is_marker(codes[0]) {
            inst.form = Form::Vop3Dpp;
            inst.mods.dpp = dpp::read(words, 2, codes[0], self.target)?;
            codes[0] = FIRST_VGPR + words.get(dpp::SOURCE.after(2));
        } else if op.has_short_form(self.target) {
            inst.form = Form::Vop3;
        }
        inst.defs =
            [self.vector_def(op, words.get(VDST)), self.operand(words.get(SDST), info.defs[1].dwords(self.wave), 0)];
        for (index, code) in codes.into_iter().enumerate() {
            inst.srcs[index] = self.operand(code, info.srcs[index].dwords(self.wave), words.dword(2));
        }
        if info.has(Flags::SWAPS) {
            (inst.defs[1], inst.srcs[1]) = (inst.srcs[0], inst.defs[0]);
        }
        self.long_modifiers(&mut inst, words);
        Some(inst)
    }

    pub(super) fn long_modifiers(&self, inst: &mut Inst, words: &Words) {
        let (info, mods) = (inst.op.info(), &mut inst.mods);
        let (neg, abs, omod) = (words.byte(NEG), words.byte(ABS), words.byte(OMOD));
        mods.clamp = words.flag(CLAMP);
        if info.format == Format::Vop3p {
            let op_sel_hi = words.byte(OP_SEL_HI[0]) | words.byte(OP_SEL_HI[1]) << 2;
            (mods.neg, mods.op_sel) = (neg, words.byte(PACKED_OP_SEL));
            if info.has(Flags::MIX) {
                (mods.abs, mods.mix_f16) = (abs, op_sel_hi);
            } else {
                (mods.neg_hi, mods.hi_from_lo) = (abs, !op_sel_hi & inst.op.accepts(Form::Vop3, self.target).op_sel);
            }
        } else if info.has(Flags::IMM) {
            (mods.op_sel, mods.imm) = (words.byte(OP_SEL), (omod << 6 | abs << 3 | neg).into());
        } else {
            (mods.neg, mods.omod) = (neg, OMODS[usize::from(omod)]);
            if info.defs[1] != Type::Mask {
                (mods.abs, mods.op_sel) = (abs, words.byte(OP_SEL));
            }
        }
    }
}
