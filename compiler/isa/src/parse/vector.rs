//! The operands and modifiers of VALU instructions.

use super::line::{Argument, Binder};
use super::{Result, refuse};
use crate::print::{SELS, UNUSED};
use crate::{
    Broadcast, Conversion, Dpp, DppControl, DstUnused, Flags, Form, Format, Kind, Mods, Omod, Op, Operand, Sel, Type,
};

impl Binder<'_> {
    /// Returns the forms to try, the shorter first. `asked` is the one that the mnemonic names.
    pub fn vector(&mut self, asked: Option<Form>) -> Result<[Form; 2]> {
        let (op, info) = (self.inst.op, self.inst.op.info());
        self.vector_operands(matches!(asked, Some(Form::DualX | Form::DualY)))?;
        let has_dpp = self.dpp()?;
        let has_sdwa = self.sdwa()?;
        match info.kind {
            Kind::Matrix(_) if self.target.has_agprs() => self.mfma_modifiers(),
            Kind::Convert(conversion) => self.field(conversion),
            _ if info.format == Format::Vop3p => self.packed_modifiers(),
            _ => self.plain_modifiers(),
        }?;
        self.inst.mods.clamp = self.flag("clamp")?;
        let long = if op.has_short_form(self.target) { Form::Vop3 } else { Form::Native };
        Ok(match asked {
            Some(Form::Dpp | Form::Vop3Dpp) if !has_dpp => {
                return refuse(self.line.end, "DPP needs a pattern, such as `row_shr:1`");
            }
            Some(Form::Dpp) | None if has_dpp => [Form::Dpp, Form::Vop3Dpp],
            Some(Form::Vop3) if has_dpp => [Form::Vop3Dpp; 2],
            Some(Form::Vop3) => [long; 2],
            Some(form) => [form; 2],
            None if has_sdwa => [Form::Sdwa; 2],
            None => [Form::Native, long],
        })
    }

    fn vector_operands(&mut self, is_dual: bool) -> Result<()> {
        let (op, info) = (self.inst.op, self.inst.op.info());
        let writes_only_exec = info.has(Flags::WRITES_EXEC) && !self.target.cmpx_writes_sdst();
        let defs = info.defs.iter().filter(|&&ty| ty != Type::None && !writes_only_exec).count();
        let sources = if info.has(Flags::SWAPS) { 0 } else { info.encoded_sources() };
        // A compare and a select may leave VCC unsaid.
        let has_one_mask = info.defs[0] == Type::Mask || op == Op::v_cndmask_b32;
        let implies_vcc = is_dual || (has_one_mask && self.arguments_left() + 1 == defs + sources);
        for slot in 0..defs {
            if implies_vcc && info.defs[slot] == Type::Mask {
                self.inst.defs[slot] = Operand::vcc(self.wave);
                continue;
            }
            let argument = self.any_argument()?;
            if argument.neg || argument.abs || argument.sext {
                return refuse(argument.at, "a result takes no modifier");
            }
            self.set_def(slot, argument)?;
            self.half(argument, info.defs[slot], Mods::DST_HI)?;
        }
        for slot in 0..sources {
            if implies_vcc && info.srcs[slot] == Type::Mask {
                self.inst.srcs[slot] = Operand::vcc(self.wave);
                continue;
            }
            let argument = self.any_argument()?;
            self.set_source(slot, argument)?;
            self.half(argument, info.srcs[slot], 1 << slot)?;
            if argument.neg && info.format == Format::Vop3p && !info.has(Flags::MIX) {
                return refuse(argument.at, "this instruction negates by `neg_lo` and `neg_hi`");
            }
            let mods = &mut self.inst.mods;
            mods.neg |= u8::from(argument.neg) << slot;
            mods.abs |= u8::from(argument.abs) << slot;
            mods.sext |= u8::from(argument.sext) << slot;
        }
        if info.has(Flags::SWAPS) {
            (self.inst.srcs[0], self.inst.srcs[1]) = (self.inst.defs[1], self.inst.defs[0]);
            self.source_places[..2].copy_from_slice(&[self.def_places[1], self.def_places[0]]);
        }
        Ok(())
    }

    fn half(&mut self, argument: &Argument, ty: Type, op_sel: u8) -> Result<()> {
        match argument.is_high {
            Some(_) if !self.target.has_true16() || !ty.is_16_bit() => {
                return refuse(argument.at, "this operand is a whole register");
            }
            Some(true) => self.inst.mods.op_sel |= op_sel,
            _ => {}
        }
        Ok(())
    }

    fn bits(&mut self, name: &str) -> Result<Option<u8>> {
        Ok(self.packed(name, 1, 1..=4)?.map(|bits| bits as u8))
    }

    fn plain_modifiers(&mut self) -> Result<()> {
        let info = self.inst.op.info();
        if info.has(Flags::IMM) {
            self.inst.mods.imm = self.byte("bitop3", 0..=255)?.unwrap_or(0).into();
        }
        if info.has(Flags::SWAPS) {
            let (fetches, bounds) = (self.byte("fi", 0..=1)?, self.bound_ctrl()?);
            self.inst.mods.op_sel = fetches.unwrap_or(0) | u8::from(bounds) << 1;
        }
        // The result's element follows those of the sources, among which an accumulator repeats it.
        let (bits, count) = (self.bits("op_sel")?.unwrap_or(0), info.source_count().min(3));
        let result = if bits >> count != 0 { Mods::DST_HI } else { 0 };
        self.inst.mods.op_sel |= bits & ((1 << info.encoded_sources()) - 1) & !Mods::DST_HI | result;
        self.inst.mods.omod = match (self.byte("mul", 1..=4)?, self.byte("div", 1..=2)?) {
            (None | Some(1), None | Some(1)) => Omod::None,
            (Some(2), None) => Omod::Mul2,
            (Some(4), None) => Omod::Mul4,
            (None, _) => Omod::Div2,
            _ => {
                return refuse(
                    self.modifier("mul").map_or(0, |it| it.at),
                    "a result is scaled by one of `mul:2`, `mul:4` and `div:2`",
                );
            }
        };
        Ok(())
    }

    fn packed_modifiers(&mut self) -> Result<()> {
        let op = self.inst.op;
        self.inst.mods.op_sel = self.bits("op_sel")?.unwrap_or(0);
        let high = self.bits("op_sel_hi")?;
        if op.info().has(Flags::MIX) {
            self.inst.mods.mix_f16 = high.unwrap_or(0);
            return Ok(());
        }
        self.inst.mods.hi_from_lo = !high.unwrap_or(!0) & op.accepts(Form::Vop3, self.target).op_sel;
        (self.inst.mods.neg, self.inst.mods.neg_hi) =
            (self.bits("neg_lo")?.unwrap_or(0), self.bits("neg_hi")?.unwrap_or(0));
        Ok(())
    }

    fn mfma_modifiers(&mut self) -> Result<()> {
        let mut field = |name, most| self.byte(name, 0..=most).map(Option::unwrap_or_default);
        let broadcast = Broadcast { cbsz: field("cbsz", 7)?, abid: field("abid", 15)?, blgp: field("blgp", 7)? };
        (self.inst.mods.imm, self.inst.mods.neg) = (broadcast.imm(), self.bits("neg")?.unwrap_or(0));
        Ok(())
    }

    /// Which field of its register a conversion works on.
    fn field(&mut self, conversion: Conversion) -> Result<()> {
        let (selectors, sources) = (conversion.selectors(self.target), self.inst.op.info().encoded_sources());
        if let Some(selectors @ [_, _, _, _]) = selectors.filter(|_| self.target.has_true16()) {
            self.inst.mods.op_sel = selectors[usize::from(self.byte("byte_sel", 0..=3)?.unwrap_or(0))];
        }
        let bits = self.bits("op_sel")?.unwrap_or(0);
        let is_half = conversion.narrows() && conversion.field_bits() == 16 && bits >> sources != 0;
        self.inst.mods.op_sel |= if is_half { bits & ((1 << sources) - 1) | Mods::DST_HI } else { bits };
        Ok(())
    }

    /// Returns whether anything asks for SDWA.
    fn sdwa(&mut self) -> Result<bool> {
        let [dst, first, second] = ["dst_sel", "src0_sel", "src1_sel"].map(|name| self.choice(name, "", &SELS));
        let (sels, unused) = ([dst?, first?, second?], self.choice("dst_unused", "UNUSED_", &UNUSED)?);
        let mods = &mut self.inst.mods;
        [mods.dst_sel, mods.src_sel[0], mods.src_sel[1]] =
            sels.map(|sel| sel.map_or(Sel::Dword, |index| Sel::ALL[index]));
        mods.dst_unused = match unused {
            Some(index) => [DstUnused::Pad, DstUnused::Sext, DstUnused::Preserve][index],
            None if mods.dst_sel == Sel::Dword => DstUnused::Pad,
            None => DstUnused::Preserve,
        };
        Ok(sels != [None; 3] || unused.is_some() || mods.sext != 0)
    }

    /// Returns whether there is a pattern.
    fn dpp(&mut self) -> Result<bool> {
        let Some(control) = self.dpp_control()? else { return Ok(false) };
        let mut off = |name| self.byte(name, 0..=15).map(|mask| mask.unwrap_or(15) ^ 15);
        self.inst.mods.dpp = Dpp {
            control,
            rows_off: off("row_mask")?,
            banks_off: off("bank_mask")?,
            bound_ctrl: self.bound_ctrl()?,
            fetch_inactive: self.byte("fi", 0..=1)? == Some(1),
        };
        Ok(true)
    }

    /// Before gfx11 both values set it: 0 is the older spelling.
    fn bound_ctrl(&mut self) -> Result<bool> {
        let zero_sets = self.target.generation() < crate::Generation::Gfx11;
        Ok(self.byte("bound_ctrl", 0..=1)?.is_some_and(|value| value == 1 || zero_sets))
    }

    fn dpp_control(&mut self) -> Result<Option<DppControl>> {
        use DppControl::*;
        for name in self.line.modifiers.iter().map(|modifier| modifier.name) {
            let mut count = |range| self.byte(name, range).map(Option::unwrap_or_default);
            return Ok(Some(match name {
                "row_shl" => RowShl(count(1..=15)?),
                "row_shr" => RowShr(count(1..=15)?),
                "row_ror" => RowRor(count(1..=15)?),
                "row_share" | "row_newbcast" => RowShare(count(0..=15)?),
                "row_xmask" => RowXmask(count(0..=15)?),
                "wave_shl" => count(1..=1).map(|_| WaveShl)?,
                "wave_rol" => count(1..=1).map(|_| WaveRol)?,
                "wave_shr" => count(1..=1).map(|_| WaveShr)?,
                "wave_ror" => count(1..=1).map(|_| WaveRor)?,
                "row_bcast" => match count(0..=255)? {
                    15 => RowBcast15,
                    31 => RowBcast31,
                    _ => return refuse(self.modifier(name).map_or(0, |it| it.at), "`row_bcast` is 15 or 31"),
                },
                "row_mirror" => self.flag(name).map(|_| RowMirror)?,
                "row_half_mirror" => self.flag(name).map(|_| RowHalfMirror)?,
                "quad_perm" => Quad(self.packed(name, 2, 4..=4)?.unwrap_or(0) as u8),
                "dpp8" => {
                    let [low, middle, high, _] = self.packed(name, 3, 8..=8)?.unwrap_or(0).to_le_bytes();
                    Octet([low, middle, high])
                }
                _ => continue,
            }));
        }
        Ok(None)
    }
}
