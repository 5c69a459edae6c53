//! The syntax of memory instructions.

use std::fmt;

use super::Line;
use crate::encoding::{TO_LDS, expected_comes_first, is_gws};
use crate::slot::{ADDRESS, BASE, DATA, DATA2, OFFSET, SAMPLER};
use crate::{CacheScope, Form, Format, Generation, Kind, OpInfo, Operand, Type};

pub(crate) const DIMS: [&str; 6] = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY"];
pub(crate) const SCOPES: [&str; 4] = ["CU", "SE", "DEV", "SYS"];

/// What the names of an instruction's temporal hints start with, and how each goes on. A reserved one has no name.
pub(crate) fn hint_names(info: &OpInfo, scope: CacheScope) -> (&'static str, [&'static str; 8]) {
    let third = |name| if scope == CacheScope::System { "BYPASS" } else { name };
    match (info.loads(), info.stores()) {
        (true, true) => ("TH_ATOMIC_", ["RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "", "CASCADE_NT", ""]),
        (false, true) => ("TH_STORE_", ["RT", "NT", "HT", third("WB"), "NT_RT", "RT_NT", "NT_HT", "NT_WB"]),
        _ => ("TH_LOAD_", ["RT", "NT", "HT", third("LU"), "NT_RT", "RT_NT", "NT_HT", ""]),
    }
}

impl Line<'_, '_> {
    pub(super) fn memory(&mut self) -> fmt::Result {
        let (inst, info) = (self.inst, self.inst.op.info());
        self.out.write_str(inst.op.mnemonic(self.target))?;
        match info.format {
            _ if info.kind == Kind::CacheControl => {}
            Format::Smem => self.smem()?,
            Format::Buffer => self.buffer()?,
            Format::Image => self.image()?,
            _ => {
                let swapped = expected_comes_first(inst.op, self.target);
                let slots = if swapped { [ADDRESS, DATA2, DATA, BASE] } else { [ADDRESS, DATA, DATA2, BASE] };
                self.defs()?;
                slots
                    .into_iter()
                    .filter(|&slot| info.srcs[slot] != Type::None)
                    .try_for_each(|slot| self.operand(inst.srcs[slot]))?;
                let name = if info.has_two_addresses() { "offset0" } else { "offset" };
                self.modifier(inst.mods.offset != 0, format_args!("{name}:{}", inst.mods.offset))?;
                self.modifier(inst.mods.offset1 != 0, format_args!("offset1:{}", inst.mods.offset1))?;
                self.modifier(is_gws(inst.op), "gds")?;
            }
        }
        if self.target.has_temporal_hints() {
            self.hint_and_scope()?
        } else {
            self.cache_bits()?
        }
        self.modifier(inst.op.is_on(self.target) && u32::from(inst.op.opcode(self.target)) >= TO_LDS, "lds")?;
        self.modifier(self.target.generation() < Generation::Gfx10 && inst.mods.dim.is_array(), "da")
    }

    fn smem(&mut self) -> fmt::Result {
        let inst = self.inst;
        self.defs()?;
        if !inst.op.info().loads() {
            return Ok(());
        }
        let sign = if inst.mods.offset < 0 { "-" } else { "" };
        let offset = format_args!("{sign}{:#x}", inst.mods.offset.unsigned_abs());
        self.operand(inst.srcs[BASE])?;
        if matches!(inst.srcs[OFFSET], Operand::None | Operand::Null) {
            return self.operand(offset);
        }
        self.operand(inst.srcs[OFFSET])?;
        self.modifier(self.target.has_smem_offset_pair() || inst.mods.offset != 0, format_args!("offset:{offset}"))
    }

    /// The one register operand that a buffer or image instruction has for both its data and its result.
    fn data(&mut self) -> fmt::Result {
        self.operand(if self.inst.op.info().stores() { self.inst.srcs[DATA] } else { self.inst.defs[0] })
    }

    fn buffer(&mut self) -> fmt::Result {
        let inst = self.inst;
        if !matches!(inst.op.info().kind, Kind::LoadToLds(_)) {
            self.data()?;
        }
        self.operand(inst.srcs[ADDRESS])?;
        self.operand(inst.srcs[BASE])?;
        let zero = if self.target.generation() == Generation::Gfx12 { Operand::Null } else { Operand::Int(0) };
        let is_zero = matches!(inst.srcs[OFFSET], Operand::None | Operand::Null | Operand::Int(0));
        self.operand(if is_zero { zero } else { inst.srcs[OFFSET] })?;
        self.modifier(inst.mods.idxen, "idxen")?;
        self.modifier(inst.mods.offen, "offen")?;
        self.modifier(inst.mods.offset != 0, format_args!("offset:{}", inst.mods.offset))
    }

    fn image(&mut self) -> fmt::Result {
        let (inst, mods, generation) = (self.inst, self.inst.mods, self.target.generation());
        let more = usize::from(inst.image_addresses() - 1);
        self.data()?;
        match inst.srcs[ADDRESS] {
            Operand::Vgpr(first, _)
                if more > 0 && (inst.form == Form::ScatteredAddress || generation == Generation::Gfx12) =>
            {
                let consecutive = [1, 2, 3].map(|step| first.wrapping_add(step));
                let others = if inst.form == Form::ScatteredAddress { mods.more_addresses } else { consecutive };
                self.operand(format_args!("[v{first}"))?;
                others[..more].iter().try_for_each(|register| write!(self.out, ", v{register}"))?;
                self.out.write_str("]")?;
            }
            address => self.operand(address)?,
        }
        self.operand(inst.srcs[BASE])?;
        let samples = inst.op.info().kind == Kind::Sample;
        if samples {
            self.operand(inst.srcs[SAMPLER])?;
        }
        self.modifier(true, format_args!("dmask:{:#x}", mods.dmask))?;
        let dim = DIMS[mods.dim as usize];
        self.modifier(generation >= Generation::Gfx10, format_args!("dim:SQ_RSRC_IMG_{dim}"))?;
        self.modifier(mods.unorm && (samples || self.target.has_image_unorm()), "unorm")
    }

    fn returns(&self) -> bool {
        let info = self.inst.op.info();
        matches!(info.kind, Kind::Atomic(..)) && info.format != Format::Ds && !self.inst.defs[0].is_none()
    }

    fn cache_bits(&mut self) -> fmt::Result {
        let cache = self.inst.mods.cache;
        let scoped = self.target.has_scope_cache_bits() && self.inst.op.info().format != Format::Smem;
        self.modifier(cache.glc || self.returns(), if scoped { "sc0" } else { "glc" })?;
        self.modifier(cache.slc, if scoped { "nt" } else { "slc" })?;
        self.modifier(cache.dlc, "dlc")?;
        self.modifier(cache.sc1, "sc1")
    }

    fn hint_and_scope(&mut self) -> fmt::Result {
        let (info, cache) = (self.inst.op.info(), self.inst.mods.cache);
        let (prefix, names) = hint_names(info, cache.scope);
        let hint = cache.th | u8::from(self.returns());
        self.modifier(hint != 0, format_args!("th:{prefix}{}", names[usize::from(hint & 7)]))?;
        self.modifier(cache.scope != CacheScope::Cu, format_args!("scope:SCOPE_{}", SCOPES[cache.scope as usize]))
    }
}
