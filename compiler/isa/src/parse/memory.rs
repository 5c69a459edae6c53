//! The operands and modifiers of memory instructions.

use super::line::{Binder, Modifier, Setting, Value};
use super::{Result, refuse};
use crate::encoding::{TO_LDS, expected_comes_first, is_gws};
use crate::print::{DIMS, SCOPES, hint_names};
use crate::slot::{ADDRESS, BASE, DATA, DATA2, OFFSET, SAMPLER};
use crate::{CacheScope, Dim, Form, Format, Generation, Kind, Operand, Type};

const ANY_OFFSET: std::ops::RangeInclusive<i64> = i32::MIN as i64..=i32::MAX as i64;

impl Binder<'_> {
    pub fn memory(&mut self) -> Result<()> {
        let (op, info) = (self.inst.op, self.inst.op.info());
        // A load into LDS may share its name with a plain one.
        if u32::from(op.opcode(self.target)) >= TO_LDS && !self.flag("lds")? {
            return refuse(self.line.at, "a load into LDS ends with `lds`");
        }
        let returns = self.cache()?;
        match info.format {
            _ if info.kind == Kind::CacheControl => return Ok(()),
            Format::Smem => return self.smem(),
            Format::Image => return self.image(),
            Format::Buffer => self.buffer(returns)?,
            _ => {
                let is_optional = matches!(info.kind, Kind::Atomic(..)) && info.format != Format::Ds;
                if info.defs[0] != Type::None && (returns || !is_optional) {
                    self.def(0)?;
                }
                let swapped = expected_comes_first(op, self.target);
                let slots = if swapped { [ADDRESS, DATA2, DATA, BASE] } else { [ADDRESS, DATA, DATA2, BASE] };
                slots
                    .into_iter()
                    .filter(|&slot| info.srcs[slot] != Type::None)
                    .try_for_each(|slot| self.source(slot))?;
                self.inst.mods.gds = is_gws(op) && self.flag("gds").map(|_| true)?;
            }
        }
        if info.has_two_addresses() {
            self.inst.mods.offset = self.byte("offset0", 0..=255)?.unwrap_or(0).into();
            self.inst.mods.offset1 = self.byte("offset1", 0..=255)?.unwrap_or(0);
            return Ok(());
        }
        self.offset()
    }

    fn offset(&mut self) -> Result<()> {
        self.inst.mods.offset = self.number("offset", ANY_OFFSET)?.unwrap_or(0) as i32;
        Ok(())
    }

    /// Returns whether the policy asks an atomic for the old value, which an [`Inst`](crate::Inst) says by its result.
    fn cache(&mut self) -> Result<bool> {
        let info = self.inst.op.info();
        let mut cache = self.inst.mods.cache;
        if self.target.has_temporal_hints() {
            let scopes = [CacheScope::Cu, CacheScope::Se, CacheScope::Device, CacheScope::System];
            cache.scope = scopes[self.choice("scope", "SCOPE_", &SCOPES)?.unwrap_or(0)];
            let (prefix, names) = hint_names(info, cache.scope);
            if !matches!(self.modifier("th"), Some(Modifier { setting: Setting::Word("TH_DEFAULT"), .. })) {
                cache.th = self.choice("th", prefix, &names)?.unwrap_or(0) as u8;
            }
        } else {
            let scoped = self.target.has_scope_cache_bits() && info.format != Format::Smem;
            cache.glc = self.flag(if scoped { "sc0" } else { "glc" })?;
            cache.slc = self.flag(if scoped { "nt" } else { "slc" })?;
            (cache.dlc, cache.sc1) = (self.flag("dlc")?, self.flag("sc1")?);
        }
        let returns =
            matches!(info.kind, Kind::Atomic(..)) && info.format != Format::Ds && (cache.glc || cache.th & 1 != 0);
        if returns {
            (cache.glc, cache.th) = (false, cache.th & !1);
        }
        self.inst.mods.cache = cache;
        Ok(returns)
    }

    fn smem(&mut self) -> Result<()> {
        self.def(0)?;
        if !self.inst.op.info().loads() {
            return Ok(());
        }
        self.source(BASE)?;
        if self.arguments_left() == 0 {
            return self.offset();
        }
        let argument = self.argument()?;
        match argument.value {
            Value::Integer(offset) if ANY_OFFSET.contains(&offset) => self.inst.mods.offset = offset as i32,
            Value::Register(Operand::Null) => self.offset()?,
            _ => self.set_source(OFFSET, argument).and_then(|()| self.offset())?,
        }
        Ok(())
    }

    /// The one operand that a buffer or image instruction has for its data and for its result.
    fn data(&mut self) -> Result<()> {
        if self.inst.op.info().stores() { self.source(DATA) } else { self.def(0) }
    }

    fn buffer(&mut self, returns: bool) -> Result<()> {
        let info = self.inst.op.info();
        if !matches!(info.kind, Kind::LoadToLds(_)) {
            self.data()?;
        }
        [ADDRESS, BASE, OFFSET].into_iter().try_for_each(|slot| self.source(slot))?;
        (self.inst.mods.idxen, self.inst.mods.offen) = (self.flag("idxen")?, self.flag("offen")?);
        if self.inst.srcs[OFFSET] == Operand::Null {
            self.inst.srcs[OFFSET] = Operand::Int(0);
        }
        let dwords = info.defs[0].dwords(self.wave);
        self.def_places[0] = if returns { self.source_places[DATA] } else { self.def_places[0] };
        match self.inst.srcs[DATA] {
            Operand::Vgpr(first, _) if returns => self.inst.defs[0] = Operand::Vgpr(first, dwords),
            Operand::Agpr(first, _) if returns => self.inst.defs[0] = Operand::Agpr(first, dwords),
            _ => {}
        }
        Ok(())
    }

    fn image(&mut self) -> Result<()> {
        self.inst.mods.dmask = self.byte("dmask", 1..=15)?.unwrap_or(1);
        self.inst.mods.unorm = self.flag("unorm")?;
        self.inst.mods.dim = match self.target.has_image_dim() {
            true if let Some(index) = self.choice("dim", "SQ_RSRC_IMG_", &DIMS)? => Dim::ALL[index],
            true => return refuse(self.line.end, "an image instruction names its shape, as in `dim:SQ_RSRC_IMG_2D`"),
            false if self.flag("da")? => Dim::D1Array,
            false => Dim::D1,
        };
        self.data()?;
        let address = self.argument()?;
        match &address.value {
            Value::List(registers) => self.scattered_address(address.at, registers)?,
            _ => self.set_source(ADDRESS, address)?,
        }
        self.source(BASE)?;
        if self.inst.op.info().kind == Kind::Sample { self.source(SAMPLER) } else { Ok(()) }
    }

    fn scattered_address(&mut self, at: usize, registers: &[Operand]) -> Result<()> {
        let number = |register: &Operand| if let Operand::Vgpr(number, 1) = *register { Some(number) } else { None };
        let count = self.inst.image_addresses();
        let numbers = registers.iter().map(number).collect::<Option<Vec<u8>>>();
        let Some([first, more @ ..]) = numbers.as_deref().filter(|numbers| numbers.len() == count.into()) else {
            return refuse(at, format!("this address is a list of {count} VGPRs"));
        };
        self.source_places[ADDRESS] = at;
        // gfx12 has one encoding for both.
        let is_tuple = more.iter().zip(1..).all(|(&next, step)| first.checked_add(step) == Some(next));
        if more.is_empty() || (is_tuple && self.target.generation() == Generation::Gfx12) {
            self.inst.srcs[ADDRESS] = Operand::Vgpr(*first, count);
        } else {
            (self.inst.form, self.inst.srcs[ADDRESS]) = (Form::ScatteredAddress, Operand::Vgpr(*first, 1));
            self.inst.mods.more_addresses[..more.len()].copy_from_slice(more);
        }
        Ok(())
    }
}
