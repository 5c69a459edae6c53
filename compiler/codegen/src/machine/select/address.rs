//! Addressing modes: which part of an address goes in a VGPR, in SGPRs and in the immediate offset.

use amdc_ir::{self as ir, Flags, Space, Value};
use amdc_isa::{self as isa, Format, Mods, slot};

use super::Selector;
use super::word::{Pair, Word, pair_of};
use crate::machine::mir::{Draft, Operand};

/// The operands of a memory instruction that say where it goes.
#[derive(Clone, Copy, Default)]
pub struct Address {
    vector: Operand,
    base: Operand,
    scalar_offset: Operand,
    offset: i32,
}

impl Address {
    pub fn fill(self, format: Format, inst: &mut Draft) {
        inst.srcs[slot::ADDRESS] = self.vector;
        inst.srcs[slot::BASE] = self.base;
        inst.srcs[slot::OFFSET] = self.scalar_offset;
        inst.mods =
            Mods { offset: self.offset, offen: format == Format::Buffer && !self.vector.is_none(), ..inst.mods };
    }
}

impl Selector<'_> {
    /// The instructions that reach `space` from each lane.
    pub fn format_for(&self, space: Space) -> Format {
        let target = self.e.target;
        match space {
            Space::Global | Space::Constant if target.has_global_instructions() => Format::Global,
            Space::Global | Space::Constant | Space::Flat => Format::Flat,
            Space::Local => Format::Ds,
            Space::Private if target.has_architected_scratch() => Format::Scratch,
            Space::Private => Format::Buffer,
        }
    }

    /// The address `extra` bytes after the one that `args` begin with: a pointer, or a buffer and its two offsets.
    pub fn address(&mut self, format: Format, args: &[Value], extra: u32) -> Address {
        match (self.function.ty(args[0]).space(), format) {
            (None, _) => self.buffer_address(args, Some(extra)),
            (_, Format::Smem) => self.scalar_address(args[0], extra),
            (_, Format::Global | Format::Flat) => self.wide_address(format, args[0], extra),
            _ => self.narrow_address(format, args[0], extra),
        }
    }

    /// Likewise with nothing in the immediate offset, in global memory or a buffer.
    pub fn whole_address(&mut self, format: Format, args: &[Value]) -> Address {
        if format == Format::Buffer {
            return self.buffer_address(args, None);
        }
        let (vector, base) = match self.base_and_offset(args[0]) {
            Some((scalar, vector)) => (self.e.vgprs(&[vector]), self.e.sgprs(&scalar)),
            None => {
                let pointer = self.pair(args[0]);
                (self.e.vgprs(&pointer), Operand::None)
            }
        };
        Address { vector, base, ..Address::default() }
    }

    /// Splits `offset` into what the immediate holds and the rest, so that neighbouring accesses have the same rest.
    fn fit_offset(&self, format: Format, offset: i64) -> (i32, i64) {
        let range = self.e.target.offset_range(format);
        let folded = match i32::try_from(offset) {
            Ok(offset) if range.contains(&offset) => offset,
            _ if offset > 0 => (offset & i64::from(*range.end())) as i32,
            _ => 0,
        };
        (folded, offset - i64::from(folded))
    }

    /// `pointer` as another one plus a constant, if the addition has `flags`.
    fn strip_constant(&self, pointer: Value, flags: Flags) -> (Value, i64) {
        let node = &self.function[pointer];
        match node.args.last().and_then(|&offset| self.function.as_const(offset)) {
            Some(offset) if node.op == ir::Op::PtrAdd && node.flags.has(flags) => (node.args[0], offset as i64),
            _ => (pointer, 0),
        }
    }

    /// `pointer` as a scalar base plus an unsigned 32-bit offset.
    fn base_and_offset(&mut self, pointer: Value) -> Option<(Pair, Word)> {
        let node = &self.function[pointer];
        if node.op == ir::Op::PtrAdd {
            let (base, [offset, high]) = (self.pair(node.args[0]), self.pair(node.args[1]));
            if high == Word::ZERO && self.e.all_scalar(&base) {
                return Some((base, offset));
            }
        }
        Some((self.pair(pointer), Word::ZERO)).filter(|(base, _)| self.e.all_scalar(base))
    }

    fn wide_address(&mut self, format: Format, pointer: Value, extra: u32) -> Address {
        // A flat access takes its address space from the register alone, which must so point into the object.
        let is_flat = self.function.ty(pointer).space() == Some(Space::Flat);
        let (base, constant) = self.strip_constant(pointer, if is_flat { Flags::INBOUNDS } else { Flags::NONE });
        let (offset, rest) = self.fit_offset(format, constant.wrapping_add(extra.into()));
        if format == Format::Global
            && let Some((scalar, vector)) = self.base_and_offset(base)
        {
            let scalar = self.e.add_wide(scalar, pair_of(rest as u64));
            return Address {
                vector: self.e.vgprs(&[vector]),
                base: self.e.sgprs(&scalar),
                offset,
                ..Address::default()
            };
        }
        let (base, rest) = if rest == constant { (pointer, 0) } else { (base, rest) };
        let base = self.pair(base);
        let base = self.e.add_wide(base, pair_of(rest as u64));
        Address { vector: self.e.vgprs(&base), offset, ..Address::default() }
    }

    fn scalar_address(&mut self, pointer: Value, extra: u32) -> Address {
        let (mut base, constant) = self.strip_constant(pointer, Flags::NONE);
        let mut offset = constant.wrapping_add(extra.into());
        // Each part must be aligned by itself, since the hardware drops their low bits one by one.
        if constant % 4 != 0 || self.fit_offset(Format::Smem, offset).1 != 0 || offset < 0 {
            (base, offset) = (pointer, extra.into());
        }
        let may_add_both = offset == 0 || self.e.target.has_smem_offset_pair();
        let split = self.base_and_offset(base).filter(|&(_, word)| {
            may_add_both && matches!(word, Word::Reg(_)) && self.e.is_scalar(word) && self.e.zeros(word) & 3 == 3
        });
        let (base, scalar_offset) = match split {
            Some((base, word)) => (base, self.e.sgprs(&[word])),
            None => (self.pair(base), Operand::None),
        };
        Address { base: self.e.sgprs(&base), scalar_offset, offset: offset as i32, ..Address::default() }
    }

    /// An address in LDS or scratch.
    fn narrow_address(&mut self, format: Format, pointer: Value, extra: u32) -> Address {
        let whole = self.word(pointer);
        let (mut base, mut constant) = self.e.split_offset(whole);
        // These check the register's part by itself, as an unsigned number.
        let needs_sound_base = match format {
            Format::Scratch => !self.e.target.has_signed_scratch_base(),
            Format::Buffer => self.e.target.checks_scratch_buffer_base(),
            _ => false,
        };
        if needs_sound_base && !self.e.fits_unsigned(base, 31) || (constant as i32) < 0 {
            (base, constant) = (whole, 0);
        }
        let (offset, rest) = self.fit_offset(format, i64::from(constant) + i64::from(extra));
        let base = self.e.add(base, Word::Const(rest as u32));
        let address = Address { offset, ..Address::default() };
        let in_lanes = |this: &mut Self| {
            if base == Word::ZERO && format != Format::Ds { Operand::None } else { this.e.vgprs(&[base]) }
        };
        match format {
            Format::Scratch if base != Word::ZERO && self.e.is_scalar(base) => {
                Address { base: self.e.sgprs(&[base]), ..address }
            }
            Format::Buffer => {
                let descriptor = isa::Operand::Sgpr(0, 4).into();
                Address { vector: in_lanes(self), base: descriptor, scalar_offset: self.no_scalar_offset(), ..address }
            }
            _ => Address { vector: in_lanes(self), ..address },
        }
    }

    pub fn no_scalar_offset(&self) -> Operand {
        if self.e.target.has_constant_soffset() { isa::Operand::Int(0) } else { isa::Operand::Null }.into()
    }

    /// Without `extra`, the immediate offset is 0.
    fn buffer_address(&mut self, args: &[Value], extra: Option<u32>) -> Address {
        let (descriptor, mut checked, mut uniform) = (self.words(args[0]), self.word(args[1]), self.word(args[2]));
        if !self.e.is_scalar(uniform) {
            (checked, uniform) = (self.e.add(checked, uniform), Word::ZERO);
        }
        // The hardware's sum does not wrap, so the immediate may only take a part of one that does not either.
        let (mut base, mut constant) = self.e.split_offset(checked);
        if extra.is_none() || !self.e.fits_unsigned(base, 31) || (constant as i32) < 0 {
            (base, constant) = (checked, 0);
        }
        let (offset, rest) = self.fit_offset(Format::Buffer, i64::from(constant) + i64::from(extra.unwrap_or(0)));
        let base = self.e.add(base, Word::Const(rest as u32));
        Address {
            vector: if base == Word::ZERO { Operand::None } else { self.e.vgprs(&[base]) },
            base: self.e.sgprs(&descriptor),
            scalar_offset: match uniform.constant() {
                Some(0) => self.no_scalar_offset(),
                Some(small @ 1..=64) if self.e.target.has_constant_soffset() => isa::Operand::Int(small as i8).into(),
                _ => self.e.sgprs(&[uniform]),
            },
            offset,
        }
    }
}
