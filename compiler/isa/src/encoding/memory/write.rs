//! Encodes memory instructions.

use std::mem::take;

use super::{MORE_ADDRESSES, MORE_ADDRESSES_GFX12, NO_SCRATCH_ADDRESS, PAIR_OFFSETS, TO_LDS};
use super::{address_dwords, data_dwords, expected_comes_first, is_gws, may_return};
use crate::encoding::codes;
use crate::encoding::layout::Layout;
use crate::encoding::{Encoder, Problem, require};
use crate::slot::{ADDRESS, BASE, DATA, DATA2, OFFSET, SAMPLER};
use crate::{Form, Format, Generation, Kind, Op, Operand, Revision, Type};

/// The bit of an atomic's temporal hint that defers it to an outer cache.
const CASCADE: u8 = 4;
const RESERVED_LOAD_HINT: u8 = 7;

impl Encoder<'_> {
    pub(in crate::encoding) fn memory(&mut self) -> Result<(), Problem> {
        let format = self.info.format;
        let layout = Layout::of(self.info, self.target).ok_or(Problem::Form)?;
        self.words.begin(layout.prefix, layout.dwords);
        self.words.put(layout.opcode, self.opcode() % TO_LDS);
        self.words.put(layout.to_lds, self.opcode() / TO_LDS);
        self.words.put(layout.one, layout.one.exists());
        self.cache(layout)?;
        if format == Format::Smem {
            return self.smem(layout);
        }
        if is_gws(self.inst.op) {
            return self.gws(layout);
        }
        if self.info.kind == Kind::CacheControl {
            self.words.put(layout.base, layout.no_base);
            return Ok(());
        }
        self.data(layout)?;
        self.offset(layout)?;
        match format {
            Format::Ds => self.address(layout, 1),
            Format::Buffer => self.buffer(layout),
            Format::Image => self.image(layout),
            _ => self.flat(layout),
        }
    }

    fn cache(&mut self, layout: &Layout) -> Result<(), Problem> {
        let (op, info) = (self.inst.op, self.info);
        let takes_policy = match op {
            Op::buffer_wbl2 | Op::buffer_inv => self.target.has_scope_cache_bits() && !self.rest.cache.slc,
            Op::global_inv | Op::global_wb | Op::global_wbinv => self.rest.cache.th == 0,
            _ => info.loads() || info.stores(),
        };
        if !takes_policy {
            return Ok(());
        }
        let mut cache = take(&mut self.rest.cache);
        if may_return(op) {
            let returns = !self.inst.defs[0].is_none();
            require(returns || !cache.glc && cache.th & 1 == 0, Problem::Modifier)?;
            // Nothing that returns can cascade, and gfx10 has no `dlc` on buffer atomics.
            let lacks_dlc = info.format == Format::Buffer && self.target.generation() == Generation::Gfx10;
            require(!(returns && cache.th >= CASCADE || lacks_dlc && cache.dlc), Problem::Modifier)?;
            require(op.can_return(returns, self.target), Problem::Def(0))?;
            if layout.th.exists() { cache.th |= u8::from(returns) } else { cache.glc = returns }
        }
        require(info.stores() || cache.th != RESERVED_LOAD_HINT, Problem::Modifier)?;
        // gfx90a has the bit, but no meaning for it.
        require(!cache.sc1 || self.target.revision() != Revision::Gfx90a, Problem::Modifier)?;
        self.words.put(layout.glc, cache.glc);
        self.words.put(layout.slc, cache.slc);
        self.words.put(layout.dlc, cache.dlc);
        self.words.put(layout.sc1, cache.sc1);
        self.words.put(layout.th, cache.th);
        self.words.put(layout.scope, cache.scope as u8);
        Ok(())
    }

    fn offset(&mut self, layout: &Layout) -> Result<(), Problem> {
        let offset = take(&mut self.rest.offset);
        if self.info.has_two_addresses() {
            self.words.put(PAIR_OFFSETS[0], u8::try_from(offset).or(Err(Problem::Offset))?);
            self.words.put(PAIR_OFFSETS[1], take(&mut self.rest.offset1));
            return Ok(());
        }
        let is_described = self.info.srcs[BASE] == Type::B128;
        let fits = self.target.offset_field(self.info.format).contains(&offset) && (offset >= 0 || !is_described);
        self.words.put(layout.offset, offset as u32 & layout.offset.mask());
        require(fits, Problem::Offset)
    }

    fn base(&mut self, layout: &Layout) -> Result<(), Problem> {
        let is_special =
            matches!(self.inst.srcs[BASE], Operand::Null | Operand::Exec | Operand::ExecLo | Operand::ExecHi);
        require(!is_special, Problem::Source(BASE))?;
        self.words.put(layout.base, self.register_source(BASE)? >> layout.base_shift);
        Ok(())
    }

    fn smem(&mut self, layout: &Layout) -> Result<(), Problem> {
        if self.info.defs[0] != Type::None {
            let def = self.inst.defs[0];
            require(
                matches!(def, Operand::Sgpr(..) | Operand::Ttmp(..) | Operand::Vcc | Operand::VccLo | Operand::VccHi),
                Problem::Def(0),
            )?;
            self.words.put(layout.def, self.scalar_def(0)?);
        }
        if !self.info.loads() {
            return Ok(());
        }
        self.base(layout)?;
        let register = match self.inst.srcs[OFFSET] {
            Operand::None | Operand::Null => None,
            _ => Some(self.register_source(OFFSET)?),
        };
        if !self.target.has_smem_offset_pair()
            && let Some(code) = register
        {
            self.words.put(layout.offset, code);
            return require(self.rest.offset == 0, Problem::Offset);
        }
        if layout.has_offset.exists() {
            self.words.put(layout.has_offset, true);
            self.words.put(layout.has_soffset, register.is_some());
            self.words.put_or_ignore(layout.soffset, register);
        } else {
            self.words.put(layout.soffset, register.unwrap_or(codes::null(self.target)));
        }
        self.offset(layout)
    }

    fn gws(&mut self, layout: &Layout) -> Result<(), Problem> {
        self.rest.gds = false;
        self.words.put(layout.gds, true);
        if self.info.srcs[DATA] != Type::None {
            let number = codes::vector(self.inst.srcs[DATA], 1, false, self.target);
            let aligned = number.filter(|number| number % 2 == 0 || !self.target.needs_aligned_vgprs());
            self.words.put(layout.address, aligned.ok_or(Problem::Source(DATA))?);
        }
        self.offset(layout)
    }

    /// Places the result and the data, which are all VGPRs or all AGPRs.
    fn data(&mut self, layout: &Layout) -> Result<(), Problem> {
        let (inst, info, target, wave) = (self.inst, self.info, self.target, self.wave);
        let accumulator = [inst.defs[0], inst.srcs[DATA]].iter().any(|operand| matches!(operand, Operand::Agpr(..)))
            && layout.accumulator.exists();
        let number = |operand, ty, problem| match ty {
            Type::None => Ok(None),
            _ => codes::vector(operand, data_dwords(inst, ty, wave), accumulator, target).map(Some).ok_or(problem),
        };
        let unwanted = may_return(inst.op) && inst.defs[0].is_none();
        let def = number(inst.defs[0], if unwanted { Type::None } else { info.defs[0] }, Problem::Def(0))?;
        let mut data = [number(inst.srcs[DATA], info.srcs[DATA], Problem::Source(DATA))?, None];
        if info.format == Format::Ds {
            data[1] = number(inst.srcs[DATA2], info.srcs[DATA2], Problem::Source(DATA2))?;
            data.rotate_left(expected_comes_first(inst.op, target).into());
        }
        self.words.put(layout.accumulator, accumulator);
        if matches!(info.format, Format::Buffer | Format::Image) {
            self.words.put_or_ignore(layout.data, def.or(data[0]));
            return require(def.zip(data[0]).is_none_or(|(def, data)| def == data), Problem::Def(0));
        }
        self.words.put_or_ignore(layout.def, def);
        self.words.put_or_ignore(layout.data, data[0]);
        self.words.put_or_ignore(layout.data2, data[1]);
        Ok(())
    }

    fn address(&mut self, layout: &Layout, dwords: u8) -> Result<(), Problem> {
        let address = self.inst.srcs[ADDRESS];
        let number = codes::vector(address, dwords, false, self.target);
        self.words.put_or_ignore(layout.address, number);
        require(if dwords == 0 { address.is_none() } else { number.is_some() }, Problem::Source(ADDRESS))
    }

    fn flat(&mut self, layout: &Layout) -> Result<(), Problem> {
        let (has_address, has_base) = (!self.inst.srcs[ADDRESS].is_none(), !self.inst.srcs[BASE].is_none());
        let (mut dwords, mut no_base) = (address_dwords(self.inst), layout.no_base);
        if self.info.format == Format::Scratch {
            let exists = match (has_address, has_base) {
                (true, true) => self.target.has_scratch_with_both_addresses(),
                (false, false) => self.target.has_scratch_without_address(),
                _ => true,
            };
            require(exists, Problem::Source(BASE))?;
            dwords = has_address.into();
            if layout.has_address.exists() {
                self.words.put(layout.has_address, has_address);
            } else if !has_address {
                no_base = NO_SCRATCH_ADDRESS;
            }
        }
        if has_base {
            self.base(layout)?;
        } else {
            self.words.put(layout.base, no_base);
        }
        self.address(layout, dwords)
    }

    fn buffer(&mut self, layout: &Layout) -> Result<(), Problem> {
        let takes_constants = self.target.generation() < Generation::Gfx12;
        let soffset = match self.inst.srcs[OFFSET] {
            Operand::None | Operand::Null | Operand::Int(0) if takes_constants => codes::ZERO,
            Operand::None | Operand::Null | Operand::Int(0) => codes::null(self.target),
            Operand::Int(_) if takes_constants => self.scalar_source(OFFSET)?,
            _ => self.register_source(OFFSET)?,
        };
        self.words.put(layout.soffset, soffset);
        self.words.put(layout.offen, take(&mut self.rest.offen));
        self.words.put(layout.idxen, take(&mut self.rest.idxen));
        self.base(layout)?;
        self.address(layout, address_dwords(self.inst))
    }

    fn image(&mut self, layout: &Layout) -> Result<(), Problem> {
        let (dim, unorm) = (take(&mut self.rest.dim), take(&mut self.rest.unorm));
        require(self.rest.dmask != 0, Problem::Modifier)?;
        self.words.put(layout.dmask, take(&mut self.rest.dmask));
        self.words.put(layout.unorm, unorm && layout.unorm.exists());
        self.base(layout)?;
        if self.info.kind == Kind::Sample {
            self.words.put(layout.sampler, self.register_source(SAMPLER)? >> layout.base_shift);
        }
        if !layout.dim.exists() {
            // The descriptor says how many coordinates are read.
            self.words.put(layout.is_array, dim.is_array());
            return self.address(layout, self.inst.srcs[ADDRESS].dwords().clamp(1, 4));
        }
        self.words.put(layout.dim, dim as u8);
        let count = self.inst.image_addresses();
        let (more, mut registers) = (usize::from(count - 1), [0; 3]);
        if self.inst.form == Form::ScatteredAddress {
            require(more > 0, Problem::Form)?;
            self.address(layout, 1)?;
            self.words.begin(0, 3);
            self.words.put(layout.scattered, layout.scattered.exists());
            registers[..more].swap_with_slice(&mut self.rest.more_addresses[..more]);
        } else {
            self.address(layout, count)?;
            if layout.scattered.exists() {
                return Ok(());
            }
            let first = self.words.byte(layout.address);
            registers = [1, 2, 3].map(|step| first.wrapping_add(step));
        }
        let fields = if layout.scattered.exists() { MORE_ADDRESSES } else { MORE_ADDRESSES_GFX12 };
        for (index, field) in fields.into_iter().enumerate() {
            self.words.put_or_ignore(field, (index < more).then_some(registers[index].into()));
        }
        Ok(())
    }
}
