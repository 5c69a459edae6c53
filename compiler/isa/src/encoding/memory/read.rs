//! Decodes memory instructions.

use super::{MORE_ADDRESSES, MORE_ADDRESSES_GFX12, NO_SCRATCH_ADDRESS, PAIR_OFFSETS, TO_LDS};
use super::{address_dwords, data_dwords, expected_comes_first, is_gws, may_return};
use crate::encoding::layout::Layout;
use crate::encoding::words::Words;
use crate::encoding::{Decoder, codes};
use crate::slot::{ADDRESS, BASE, DATA, DATA2, OFFSET, SAMPLER};
use crate::{Cache, CacheScope, Dim, Form, Format, Inst, Kind, Mods, Op, Operand};

fn vector(first: u8, dwords: u8, accumulator: bool) -> Operand {
    match dwords {
        0 => Operand::None,
        _ if accumulator => Operand::Agpr(first, dwords),
        _ => Operand::Vgpr(first, dwords),
    }
}

impl Decoder {
    /// Where the hardware has two spellings of one meaning, this rewrites `words` to the encoder's.
    pub(in crate::encoding) fn memory(&self, format: Format, layout: &Layout, words: &mut Words) -> Option<Inst> {
        let mut inst = self.blank(format, words.get(layout.opcode) + TO_LDS * words.get(layout.to_lds))?;
        let info = inst.op.info();
        if info.loads()
            && layout.has_soffset.exists()
            && !words.flag(layout.has_offset)
            && !words.flag(layout.has_soffset)
        {
            words.replace(layout.soffset, words.get(layout.offset));
            words.replace(layout.offset, 0);
            words.put(layout.has_offset, true);
            words.put(layout.has_soffset, true);
        }
        if format == Format::Buffer
            && words.get(layout.soffset) == codes::null(self.target)
            && layout.soffset.mask() > codes::ZERO
        {
            words.replace(layout.soffset, codes::ZERO);
        }
        // LLVM sets gfx942's scope bits on gfx90a too, where the write-back has only one scope.
        if inst.op == Op::buffer_wbl2 && !self.target.has_scope_cache_bits() {
            words.replace(layout.glc, 0);
            words.replace(layout.sc1, 0);
        }
        inst.mods = self.modifiers(format, layout, words)?;
        if info.kind == Kind::CacheControl {
            return Some(inst);
        }
        if info.has_two_addresses() {
            (inst.mods.offset, inst.mods.offset1) = (words.byte(PAIR_OFFSETS[0]).into(), words.byte(PAIR_OFFSETS[1]));
        }
        let base = words.get(layout.base);
        let is_off =
            matches!(format, Format::Global | Format::Scratch) && [layout.no_base, NO_SCRATCH_ADDRESS].contains(&base);
        if !is_off {
            inst.srcs[BASE] = self.operand(base << layout.base_shift, info.srcs[BASE].dwords(self.wave), 0);
        }
        if format == Format::Smem {
            self.smem(&mut inst, layout, words);
        } else if is_gws(inst.op) {
            inst.srcs[DATA] = vector(words.byte(layout.address), data_dwords(&inst, info.srcs[DATA], self.wave), false);
        } else {
            self.data(&mut inst, layout, words);
            self.address(&mut inst, layout, words);
        }
        Some(inst)
    }

    fn modifiers(&self, format: Format, layout: &Layout, words: &Words) -> Option<Mods> {
        let scopes = [CacheScope::Cu, CacheScope::Se, CacheScope::Device, CacheScope::System];
        let cache = Cache {
            glc: words.flag(layout.glc),
            slc: words.flag(layout.slc),
            dlc: words.flag(layout.dlc),
            sc1: words.flag(layout.sc1),
            th: words.byte(layout.th),
            scope: scopes[words.get(layout.scope) as usize],
        };
        let is_signed = *self.target.offset_field(format).start() < 0;
        Some(Mods {
            cache,
            offset: if is_signed { words.signed(layout.offset) } else { words.get(layout.offset) as i32 },
            gds: words.flag(layout.gds),
            offen: words.flag(layout.offen),
            idxen: words.flag(layout.idxen),
            dmask: words.byte(layout.dmask),
            dim: if words.flag(layout.is_array) {
                Dim::D1Array
            } else {
                *Dim::ALL.get(words.get(layout.dim) as usize)?
            },
            unorm: words.flag(layout.unorm),
            ..Mods::default()
        })
    }

    fn smem(&self, inst: &mut Inst, layout: &Layout, words: &Words) {
        let info = inst.op.info();
        inst.defs[0] = self.operand(words.get(layout.def), info.defs[0].dwords(self.wave), 0);
        let code = match (layout.has_offset.exists(), words.flag(layout.has_offset)) {
            _ if !info.loads() => return,
            (true, false) => std::mem::take(&mut inst.mods.offset) as u32,
            (true, true) if !words.flag(layout.has_soffset) => return,
            _ => words.get(layout.soffset),
        };
        inst.srcs[OFFSET] =
            Some(self.operand(code, 1, 0)).filter(|offset| *offset != Operand::Null).unwrap_or_default();
    }

    fn data(&self, inst: &mut Inst, layout: &Layout, words: &Words) {
        let info = inst.op.info();
        let operand =
            |field, ty| vector(words.byte(field), data_dwords(inst, ty, self.wave), words.flag(layout.accumulator));
        let (def, data) = (operand(layout.def, info.defs[0]), operand(layout.data, info.srcs[DATA]));
        inst.srcs[DATA2] = match info.format {
            Format::Ds => operand(layout.data2, info.srcs[DATA2]),
            Format::Buffer if words.get(layout.soffset) == codes::null(self.target) => Operand::Int(0),
            Format::Buffer => self.operand(words.get(layout.soffset), 1, 0),
            Format::Image => {
                self.operand(words.get(layout.sampler) << layout.base_shift, info.srcs[SAMPLER].dwords(self.wave), 0)
            }
            _ => Operand::None,
        };
        (inst.defs[0], inst.srcs[DATA]) = (def, data);
        if expected_comes_first(inst.op, self.target) {
            inst.srcs.swap(DATA, DATA2);
        }
        if may_return(inst.op) {
            let cache = &mut inst.mods.cache;
            if !cache.glc && cache.th & 1 == 0 {
                inst.defs[0] = Operand::None;
            }
            (cache.glc, cache.th) = (false, cache.th & !1);
        }
    }

    fn address(&self, inst: &mut Inst, layout: &Layout, words: &Words) {
        let first = words.byte(layout.address);
        let dwords = match inst.op.info().format {
            Format::Scratch if layout.has_address.exists() => words.byte(layout.has_address),
            Format::Scratch => (words.get(layout.base) == layout.no_base).into(),
            Format::Image if !layout.dim.exists() => 1,
            Format::Image => image_address(inst, first, layout, words),
            _ => address_dwords(inst),
        };
        inst.srcs[ADDRESS] = vector(first, dwords, false);
    }
}

/// Reads the coordinates that are not consecutive, and returns how many registers the address operand keeps.
fn image_address(inst: &mut Inst, first: u8, layout: &Layout, words: &Words) -> u8 {
    let count = inst.image_addresses();
    let more = usize::from(count - 1);
    let fields = if layout.scattered.exists() { MORE_ADDRESSES } else { MORE_ADDRESSES_GFX12 };
    let registers = &fields.map(|field| words.byte(field))[..more];
    let consecutive = registers.iter().zip(1..).all(|(&register, step)| first.checked_add(step) == Some(register));
    if if layout.scattered.exists() { !words.flag(layout.scattered) } else { consecutive } {
        return count;
    }
    inst.form = Form::ScatteredAddress;
    inst.mods.more_addresses[..more].copy_from_slice(registers);
    1
}
