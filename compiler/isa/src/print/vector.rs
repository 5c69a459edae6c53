//! The syntax of VALU instructions.

use std::fmt::{self, Display};

use super::{Line, source};
use crate::op::Short;
use crate::{Broadcast, Conversion, DppControl, Flags, Form, Format, Generation, Kind, Mods, Omod, Operand, Type};

pub(crate) const SELS: [&str; 7] = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
pub(crate) const UNUSED: [&str; 3] = ["PAD", "SEXT", "PRESERVE"];

/// `name:[a,b,...]`, with `width` bits of `bits` in each of `count` elements.
fn list(name: &str, bits: u32, width: usize, count: usize) -> impl Display {
    fmt::from_fn(move |f| {
        write!(f, "{name}:")?;
        for index in 0..count {
            write!(f, "{}{}", if index == 0 { '[' } else { ',' }, bits >> (index * width) & ((1 << width) - 1))?;
        }
        f.write_str("]")
    })
}

impl Line<'_, '_> {
    pub(super) fn vector(&mut self) -> fmt::Result {
        let (inst, info) = (self.inst, self.inst.op.info());
        let is_dual = matches!(inst.form, Form::DualX | Form::DualY);
        let mnemonic = inst.op.mnemonic(self.target);
        if is_dual {
            write!(self.out, "v_dual_{}", &mnemonic[2..])?;
        } else {
            write!(self.out, "{mnemonic}{}", self.suffix())?;
        }
        if !inst.defs[0].is_none() && (self.target.cmpx_writes_sdst() || !info.has(Flags::WRITES_EXEC)) {
            self.operand(format_args!("{}{}", inst.defs[0], self.half(inst.defs[0], info.defs[0], Mods::DST_HI)))?;
        }
        if !inst.defs[1].is_none() {
            self.operand(inst.defs[1])?;
        }
        // A swap reads the two registers that it writes, and a pair's select names no mask.
        let count = if info.has(Flags::SWAPS) { 0 } else { info.encoded_sources() };
        for index in (0..count).filter(|&index| !(is_dual && info.srcs[index] == Type::Mask)) {
            self.vector_source(index)?;
        }
        match info.kind {
            Kind::Matrix(_) if self.target.has_agprs() => self.mfma_modifiers(),
            Kind::Convert(conversion) => self.field(conversion),
            _ if info.has(Flags::SWAPS) => {
                self.modifier(inst.mods.op_sel & 2 != 0, "bound_ctrl:1")?;
                self.modifier(inst.mods.op_sel & 1 != 0, "fi:1")
            }
            _ if info.format == Format::Vop3p => self.packed_modifiers(),
            _ => self.plain_modifiers(),
        }?;
        match inst.form {
            Form::Sdwa => self.sdwa(),
            Form::Dpp | Form::Vop3Dpp => self.dpp(),
            _ => Ok(()),
        }
    }

    fn suffix(&self) -> &'static str {
        let op = self.inst.op;
        let has_both = op.has_short_form(self.target) && op.has_form(Form::Vop3, self.target);
        match self.inst.form {
            Form::Native if has_both => "_e32",
            Form::Vop3 if has_both => "_e64",
            Form::Sdwa => "_sdwa",
            Form::Dpp => "_dpp",
            Form::Vop3Dpp => "_e64_dpp",
            _ => "",
        }
    }

    /// What follows a register to name its half.
    fn half(&self, operand: Operand, ty: Type, op_sel: u8) -> &'static str {
        match self.inst.mods.op_sel & op_sel {
            _ if !(self.target.has_true16() && ty.is_16_bit() && operand.is_vector()) => "",
            0 => ".l",
            _ => ".h",
        }
    }

    fn vector_source(&mut self, index: usize) -> fmt::Result {
        let (inst, info) = (self.inst, self.inst.op.info());
        let is_set = |mask: u8| mask >> index & 1 != 0 && (info.format != Format::Vop3p || info.has(Flags::MIX));
        let bar = if is_set(inst.mods.abs) { "|" } else { "" };
        let (open, close) = match is_set(inst.mods.neg) {
            // A minus would become part of the constant.
            true if inst.srcs[index].is_constant() && bar.is_empty() => ("neg(", ")"),
            true => ("-", ""),
            false if is_set(inst.mods.sext) => ("sext(", ")"),
            false => ("", ""),
        };
        let half = self.half(inst.srcs[index], info.srcs[index], 1 << index);
        self.operand(format_args!("{open}{bar}{}{half}{bar}{close}", source(inst, index)))
    }

    fn plain_modifiers(&mut self) -> fmt::Result {
        let (inst, info, mods) = (self.inst, self.inst.op.info(), self.inst.mods);
        self.modifier(info.has(Flags::IMM), format_args!("bitop3:{:#x}", mods.imm))?;
        // With true16 the names of vector registers say it all.
        let is_named = |index: usize| !self.half(inst.srcs[index], info.srcs[index], 0).is_empty();
        let unnamed = (0..3).any(|index| mods.op_sel >> index & 1 != 0 && !is_named(index));
        if unnamed || mods.op_sel != 0 && !self.target.has_true16() {
            let count = info.source_count().min(3);
            let def = u32::from(mods.op_sel & Mods::DST_HI != 0);
            let bits = u32::from(mods.op_sel & 7) | def << count | def << info.tied_source().unwrap_or(count);
            let has_halves = info.srcs.iter().chain(&info.defs).any(|ty| ty.is_16_bit());
            self.modifier(true, list("op_sel", bits, 1, if has_halves { count + 1 } else { 2 }))?;
        }
        self.modifier(mods.clamp, "clamp")?;
        self.modifier(mods.omod != Omod::None, ["", "mul:2", "mul:4", "div:2"][mods.omod as usize])
    }

    fn mfma_modifiers(&mut self) -> fmt::Result {
        let Broadcast { cbsz, abid, blgp } = Broadcast::from_imm(self.inst.mods.imm);
        for (name, value) in [("cbsz", cbsz), ("abid", abid), ("blgp", blgp)] {
            self.modifier(value != 0, format_args!("{name}:{value}"))?;
        }
        self.modifier(self.inst.mods.neg != 0, list("neg", self.inst.mods.neg.into(), 1, 3))
    }

    /// Which field of its register a conversion works on.
    fn field(&mut self, conversion: Conversion) -> fmt::Result {
        let (op_sel, sources) = (self.inst.mods.op_sel, self.inst.op.info().encoded_sources());
        let selectors = conversion.selectors(self.target).unwrap_or_default();
        let index = selectors.iter().position(|&selector| selector == op_sel).unwrap_or(0);
        match (conversion.narrows(), conversion.field_bits()) {
            _ if op_sel == 0 => Ok(()),
            (_, 8) if self.target.has_true16() => self.modifier(true, format_args!("byte_sel:{index}")),
            (false, _) if self.target.has_true16() && self.inst.srcs[0].is_vector() => Ok(()),
            (false, _) => self.modifier(true, list("op_sel", op_sel.into(), 1, sources + 1)),
            (true, 8) => self.modifier(true, list("op_sel", op_sel.into(), 1, 4)),
            (true, _) => self.modifier(true, list("op_sel", 1 << sources, 1, sources + 1)),
        }
    }

    fn packed_modifiers(&mut self) -> fmt::Result {
        let (info, mods) = (self.inst.op.info(), self.inst.mods);
        let bits = |name, mask: u8| list(name, mask.into(), 1, info.source_count());
        self.modifier(mods.op_sel != 0, bits("op_sel", mods.op_sel))?;
        self.modifier(mods.mix_f16 != 0, bits("op_sel_hi", mods.mix_f16))?;
        self.modifier(mods.hi_from_lo != 0, bits("op_sel_hi", !mods.hi_from_lo))?;
        self.modifier(mods.neg != 0 && !info.has(Flags::MIX), bits("neg_lo", mods.neg))?;
        self.modifier(mods.neg_hi != 0, bits("neg_hi", mods.neg_hi))?;
        self.modifier(mods.clamp, "clamp")
    }

    fn sdwa(&mut self) -> fmt::Result {
        let (mods, short) = (self.inst.mods, self.inst.op.short(self.target));
        let unused = UNUSED[mods.dst_unused as usize];
        self.modifier(
            short != Some(Short::Vopc) && !matches!(self.inst.op.info().kind, Kind::Convert(_)),
            format_args!("dst_sel:{} dst_unused:UNUSED_{unused}", SELS[mods.dst_sel as usize]),
        )?;
        self.modifier(true, format_args!("src0_sel:{}", SELS[mods.src_sel[0] as usize]))?;
        self.modifier(short != Some(Short::Vop1), format_args!("src1_sel:{}", SELS[mods.src_sel[1] as usize]))
    }

    fn dpp(&mut self) -> fmt::Result {
        let dpp = self.inst.mods.dpp;
        let share = if self.target.generation() == Generation::Gfx9 { "row_newbcast" } else { "row_share" };
        match dpp.control {
            DppControl::Quad(lanes) => write!(self.out, " {}", list("quad_perm", lanes.into(), 2, 4)),
            DppControl::Octet([a, b, c]) => {
                write!(self.out, " {}", list("dpp8", u32::from_le_bytes([a, b, c, 0]), 3, 8))
            }
            DppControl::RowShl(count) => write!(self.out, " row_shl:{count}"),
            DppControl::RowShr(count) => write!(self.out, " row_shr:{count}"),
            DppControl::RowRor(count) => write!(self.out, " row_ror:{count}"),
            DppControl::RowShare(lane) => write!(self.out, " {share}:{lane}"),
            DppControl::RowXmask(mask) => write!(self.out, " row_xmask:{mask}"),
            DppControl::WaveShl => self.out.write_str(" wave_shl:1"),
            DppControl::WaveRol => self.out.write_str(" wave_rol:1"),
            DppControl::WaveShr => self.out.write_str(" wave_shr:1"),
            DppControl::WaveRor => self.out.write_str(" wave_ror:1"),
            DppControl::RowMirror => self.out.write_str(" row_mirror"),
            DppControl::RowHalfMirror => self.out.write_str(" row_half_mirror"),
            DppControl::RowBcast15 => self.out.write_str(" row_bcast:15"),
            DppControl::RowBcast31 => self.out.write_str(" row_bcast:31"),
        }?;
        let has_masks = !matches!(dpp.control, DppControl::Octet(_));
        self.modifier(
            has_masks,
            format_args!("row_mask:{:#x} bank_mask:{:#x}", dpp.rows_off ^ 15, dpp.banks_off ^ 15),
        )?;
        self.modifier(dpp.bound_ctrl, "bound_ctrl:1")?;
        self.modifier(dpp.fetch_inactive, "fi:1")
    }
}
