//! VOP1, VOP2 and VOPC, alone or with an SDWA or DPP dword.

use std::mem::take;

use super::{OMODS, implied, vgpr_number, writes_only_exec};
use crate::encoding::codes::{self, FIRST_VGPR};
use crate::encoding::words::{Field, Words, bit, field};
use crate::encoding::{Decoder, Encoder, Problem, always_literal, dpp, require};
use crate::op::Short;
use crate::{DppControl, DstUnused, Flags, Form, Format, Inst, Kind, Mods, Op, Operand, Sel, Type};

const SRC0: Field = field(0, 9);
const VSRC1: Field = field(9, 8);
const VDST: Field = field(17, 8);
/// With true16, the top bit of a 16-bit operand's register number picks the high half.
const HIGH_HALF: u32 = 0x80;

const SDWA: u32 = 0xf9;
const SDWA_SRC0: Field = field(32, 8);
const SDWA_DST_SEL: Field = field(40, 3);
const SDWA_DST_UNUSED: Field = field(43, 2);
const SDWA_CLAMP: Field = bit(45);
const SDWA_OMOD: Field = field(46, 2);
const SDWA_SDST: Field = field(40, 7);
const SDWA_HAS_SDST: Field = bit(47);
const SDWA_SEL: [Field; 2] = [field(48, 3), field(56, 3)];
const SDWA_SEXT: [Field; 2] = [bit(51), bit(59)];
const SDWA_NEG: [Field; 2] = [bit(52), bit(60)];
const SDWA_ABS: [Field; 2] = [bit(53), bit(61)];
const SDWA_SCALAR: [Field; 2] = [bit(55), bit(63)];
const DPP_NEG: [Field; 2] = [bit(52), bit(54)];
const DPP_ABS: [Field; 2] = [bit(53), bit(55)];

/// The fixed bits and the opcode's field.
fn layout(short: Short) -> (u32, Field) {
    match short {
        Short::Vop1 => (0x7e00_0000, field(9, 8)),
        Short::Vopc => (0x7c00_0000, field(17, 8)),
        Short::Vop2 => (0, field(25, 6)),
    }
}

/// The source that the second field holds.
pub(in crate::encoding) fn second_source(op: Op) -> usize {
    1 + usize::from(always_literal(op, 1))
}

fn read_pair(words: &Words, fields: [Field; 2]) -> u8 {
    words.byte(fields[0]) | words.byte(fields[1]) << 1
}

impl Encoder<'_> {
    pub(super) fn short(&mut self, short: Short) -> Result<(), Problem> {
        let (prefix, opcode) = layout(short);
        self.words.begin(prefix, 1);
        self.words.put(opcode, self.opcode() - u32::from(short.base(self.target)));
        self.check_implied()?;
        if self.inst.op == Op::v_nop {
            return Ok(());
        }
        let def = self.vector_def()?;
        let first = self.short_source(0)?;
        let index = second_source(self.inst.op);
        let second = if short == Short::Vop1 { FIRST_VGPR } else { self.short_source(index)? };
        if short != Short::Vopc {
            let is_half = self.info.defs[0].is_16_bit();
            let def = self.with_half(def, is_half, Mods::DST_HI).ok_or(Problem::Def(0))?;
            self.words.put(VDST, def);
        } else if self.inst.form == Form::Sdwa && self.target.has_sdwa_sdst() && !self.has_fixed_mask(def) {
            self.words.put(SDWA_SDST, def);
            self.words.put(SDWA_HAS_SDST, true);
        } else {
            require(self.has_fixed_mask(def), Problem::Def(0))?;
        }
        if self.inst.form == Form::Sdwa {
            return self.sdwa(short, [first, second]);
        }
        self.words.put(VSRC1, vgpr_number(second, index)?);
        let first = if self.inst.form == Form::Dpp { self.short_dpp(first)? } else { first };
        self.words.put(SRC0, first);
        Ok(())
    }

    /// Whether a compare's result is the one that needs no field.
    fn has_fixed_mask(&self, def: u32) -> bool {
        def == codes::VCC || writes_only_exec(self.inst.op, self.target)
    }

    /// Checks the operands that have no field: VCC, literals, and what a swap writes back.
    pub(in crate::encoding) fn check_implied(&self) -> Result<(), Problem> {
        let (inst, info) = (self.inst, self.info);
        if info.has(Flags::SWAPS) {
            return require(inst.srcs[..2] == [inst.defs[1], inst.defs[0]], Problem::Def(1));
        }
        require(inst.defs[1] == implied(info.defs[1], self.wave), Problem::Def(1))?;
        require(info.srcs[2] != Type::Mask || inst.srcs[2] == Operand::vcc(self.wave), Problem::Source(2))?;
        let lacks_literal =
            |&index: &usize| always_literal(inst.op, index) && !matches!(inst.srcs[index], Operand::Literal(_));
        (1..3).find(lacks_literal).map_or(Ok(()), |index| Err(Problem::Source(index)))
    }

    fn short_source(&mut self, index: usize) -> Result<u32, Problem> {
        let code = self.vector_source(index)?;
        let is_half = code >= FIRST_VGPR && self.info.srcs[index].is_16_bit();
        self.with_half(code, is_half, 1 << index).ok_or(Problem::Source(index))
    }

    /// Moves a bit of `op_sel` into the code of a 16-bit VGPR operand, which true16 confines to v0 to v127.
    fn with_half(&mut self, code: u32, is_half: bool, op_sel: u8) -> Option<u32> {
        if !is_half || !self.target.has_true16() {
            return Some(code);
        }
        let high = self.rest.op_sel & op_sel != 0;
        self.rest.op_sel &= !op_sel;
        (code & HIGH_HALF == 0).then_some(if high { code | HIGH_HALF } else { code })
    }

    fn put_pair(&mut self, fields: [Field; 2], mask: u8) {
        self.words.put(fields[0], mask & 1);
        self.words.put(fields[1], mask >> 1);
    }

    fn short_dpp(&mut self, first: u32) -> Result<u32, Problem> {
        if !matches!(self.rest.dpp.control, DppControl::Octet(_)) {
            let (neg, abs) = (take(&mut self.rest.neg), take(&mut self.rest.abs));
            let marker = self.dpp(1, vgpr_number(first, 0)?)?;
            self.put_pair(DPP_NEG, neg);
            self.put_pair(DPP_ABS, abs);
            return Ok(marker);
        }
        self.dpp(1, vgpr_number(first, 0)?)
    }

    fn sdwa(&mut self, short: Short, sources: [u32; 2]) -> Result<(), Problem> {
        self.words.begin(SDWA, 2);
        for (index, field) in [SDWA_SRC0, VSRC1].into_iter().enumerate().take(if short == Short::Vop1 { 1 } else { 2 })
        {
            let is_scalar = sources[index] < FIRST_VGPR;
            require(
                !is_scalar || self.target.has_sdwa_scalar() && sources[index] != codes::LITERAL,
                Problem::Source(index),
            )?;
            self.words.put(field, sources[index] % FIRST_VGPR);
            self.words.put(SDWA_SCALAR[index], is_scalar);
            self.words.put(SDWA_SEL[index], take(&mut self.rest.src_sel[index]) as u8);
        }
        let Mods { neg, abs, sext, .. } = self.rest;
        (self.rest.neg, self.rest.abs, self.rest.sext) = (0, 0, 0);
        self.put_pair(SDWA_NEG, neg);
        self.put_pair(SDWA_ABS, abs);
        self.put_pair(SDWA_SEXT, sext);
        self.words.put(SDWA_CLAMP, take(&mut self.rest.clamp));
        if short != Short::Vopc {
            require(!self.info.has(Flags::TIED) || self.rest.dst_sel == Sel::Dword, Problem::Modifier)?;
            if matches!(self.info.kind, Kind::Convert(_)) {
                // These have no choice of where the result goes.
                self.words.put(SDWA_DST_SEL, Sel::Dword as u8);
                return Ok(());
            }
            self.words.put(SDWA_DST_SEL, take(&mut self.rest.dst_sel) as u8);
            self.words.put(SDWA_DST_UNUSED, take(&mut self.rest.dst_unused) as u8);
            self.words.put(SDWA_OMOD, take(&mut self.rest.omod) as u8);
        }
        Ok(())
    }
}

impl Decoder {
    pub(super) fn short(&self, words: &Words) -> Option<Inst> {
        let begins = |short: &Short| (words.dword(0) ^ layout(*short).0) >> 25 == 0;
        let short = [Short::Vop1, Short::Vopc].into_iter().find(begins).unwrap_or(Short::Vop2);
        let mut inst = self.blank(Format::Vop, u32::from(short.base(self.target)) + words.get(layout(short).1))?;
        let def = if short == Short::Vopc { codes::VCC } else { words.get(VDST) };
        let mut codes = [def, words.get(SRC0), FIRST_VGPR + words.get(VSRC1)];
        if codes[1] == SDWA {
            self.sdwa(&mut inst, short, words, &mut codes)?;
        } else if dpp::is_marker(codes[1]) {
            inst.form = Form::Dpp;
            inst.mods.dpp = dpp::read(words, 1, codes[1], self.target)?;
            codes[1] = FIRST_VGPR + words.get(dpp::SOURCE.after(1));
            if !matches!(inst.mods.dpp.control, DppControl::Octet(_)) {
                (inst.mods.neg, inst.mods.abs) = (read_pair(words, DPP_NEG), read_pair(words, DPP_ABS));
            }
        }
        self.short_operands(&mut inst, codes, words.dword(1));
        Some(inst)
    }

    /// Sets all operands from the codes of the result and of the two sources that have fields.
    pub(in crate::encoding) fn short_operands(&self, inst: &mut Inst, [def, first, second]: [u32; 3], literal: u32) {
        let (op, info) = (inst.op, inst.op.info());
        let mut without_half = |code: u32, is_half: bool, op_sel: u8| {
            let high = is_half && self.target.has_true16() && code & HIGH_HALF != 0;
            inst.mods.op_sel |= if high { op_sel } else { 0 };
            if high { code - HIGH_HALF } else { code }
        };
        let def = self.vector_def(op, without_half(def, info.defs[0].is_16_bit(), Mods::DST_HI));
        inst.defs = [def, implied(info.defs[1], self.wave)];
        inst.srcs = std::array::from_fn(|index| {
            if always_literal(op, index) { Operand::Literal(literal) } else { implied(info.srcs[index], self.wave) }
        });
        for (index, code) in [(0, first), (second_source(op), second)] {
            let code = without_half(code, code >= FIRST_VGPR && info.srcs[index].is_16_bit(), 1 << index);
            inst.srcs[index] = self.operand(code, info.srcs[index].dwords(self.wave), literal);
        }
        if info.has(Flags::SWAPS) {
            (inst.defs[1], inst.srcs[1]) = (inst.srcs[0], def);
        }
    }

    fn sdwa(&self, inst: &mut Inst, short: Short, words: &Words, codes: &mut [u32; 3]) -> Option<()> {
        let sel = |field| Sel::ALL.get(words.get(field) as usize).copied();
        let mods = &mut inst.mods;
        inst.form = Form::Sdwa;
        for (index, field) in [SDWA_SRC0, VSRC1].into_iter().enumerate().take(if short == Short::Vop1 { 1 } else { 2 })
        {
            codes[1 + index] = words.get(field) + if words.flag(SDWA_SCALAR[index]) { 0 } else { FIRST_VGPR };
            mods.src_sel[index] = sel(SDWA_SEL[index])?;
        }
        [mods.neg, mods.abs, mods.sext] = [SDWA_NEG, SDWA_ABS, SDWA_SEXT].map(|fields| read_pair(words, fields));
        if short != Short::Vopc {
            mods.dst_sel = sel(SDWA_DST_SEL)?;
            mods.dst_unused =
                *[DstUnused::Pad, DstUnused::Sext, DstUnused::Preserve].get(words.get(SDWA_DST_UNUSED) as usize)?;
            mods.omod = OMODS[words.get(SDWA_OMOD) as usize];
        }
        if short == Short::Vopc && words.flag(SDWA_HAS_SDST) {
            codes[0] = words.get(SDWA_SDST);
        } else {
            mods.clamp = words.flag(SDWA_CLAMP);
        }
        Some(())
    }
}
