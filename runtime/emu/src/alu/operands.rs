//! Between registers and plain numbers: halves, SDWA fields, packing and the sign modifiers.

use amdc_isa::{DstUnused, Flags, Form, Inst, Op, Operand, Sel, Type};

use super::{Column, low_bits, sign_extend};
use crate::analyse::{result_half, source_half};
use crate::float::Format;
use crate::hardware::{Family, Hardware};
use crate::wave::{Place, Wave, lanes};

/// One number of an operand, which may hold two.
#[derive(Clone, Copy, Debug)]
pub(super) struct Element {
    pub width: u32,
    pub format: Option<Format>,
}

impl Element {
    pub const DWORD: Self = Self { width: 32, format: None };

    pub fn of(ty: Type) -> Self {
        let (width, format) = match ty {
            Type::B16 | Type::B16x2 => (16, None),
            Type::F16 | Type::F16x2 => (16, Some(Format::F16)),
            Type::Bf16 | Type::Bf16x2 => (16, Some(Format::Bf16)),
            Type::F32 | Type::F32x2 => (32, Some(Format::F32)),
            Type::B64 | Type::I64 => (64, None),
            Type::F64 => (64, Some(Format::F64)),
            _ => (32, None),
        };
        Self { width, format }
    }
}

/// How to get one element of a source.
#[derive(Clone, Copy, Debug)]
pub(super) struct Source {
    place: Place,
    /// Each lane gets its bit of the operand.
    is_mask: bool,
    pub element: Element,
    /// The field of the operand: its first bit, its bits, and its sign bit if that is extended.
    first: u32,
    field: u64,
    field_sign: u64,
    /// The bits of the element that `abs` leaves, and those that `neg` then flips.
    keep: u64,
    flip: u64,
    /// Whether the element is the operand as it is.
    plain: bool,
}

impl Source {
    /// Source `index`; of a packed one, what the `high` or low lane gets.
    pub fn new(inst: &Inst, index: usize, mut place: Place, high: bool, hardware: &Hardware) -> Self {
        let (info, mods) = (inst.op.info(), &inst.mods);
        let bit = |mask: u8| mask >> index & 1 != 0;
        let ty = if bit(mods.mix_f16) { Type::F16 } else { info.srcs[index] };
        if let Some(value) = inst.srcs[index].value(ty) {
            place = Place::Constant(value);
        }
        let element = Element::of(ty);
        // From gfx11 this one instruction gives an inline constant to both its lanes.
        let splat = inst.op == Op::v_pk_fmac_f16
            && hardware.family >= Family::Rdna3
            && matches!(inst.srcs[index], Operand::Float(_) | Operand::Int(_));
        let (first, bits) = match mods.src_sel.get(index) {
            Some(sel) if inst.form == Form::Sdwa => sel.field(),
            _ if high && ty.is_packed() => (if bit(mods.hi_from_lo) || splat { 0 } else { element.width }, 64),
            _ if ty.is_packed() => (if bit(mods.op_sel) { element.width } else { 0 }, 64),
            _ => (if source_half(inst, index) == Some(true) { 16 } else { 0 }, 64),
        };
        let takes_signs = element.format.is_some() || info.has(Flags::SIGN_MODIFIERS);
        let sign = |mask: u8| u64::from(takes_signs && bit(mask)) << (element.width - 1);
        let (cleared, flip) = (sign(mods.abs), sign(if high && ty.is_packed() { mods.neg_hi } else { mods.neg }));
        Self {
            place,
            is_mask: ty == Type::Mask,
            element,
            first,
            field: low_bits(bits),
            field_sign: u64::from(bit(mods.sext)) << (bits - 1),
            keep: low_bits(element.width) & !cleared,
            flip,
            plain: element.width >= 32 && !ty.is_packed() && bits >= 32 && cleared | flip == 0,
        }
    }

    /// The operand of each lane, with VGPRs taken `offset` rows further on. Hardware reads v0 for one that is not there.
    #[inline]
    pub fn fetch(&self, wave: &Wave, offset: usize, into: &mut [u64]) {
        let row = |row: usize| wave.vgprs.get(row + offset).unwrap_or(&wave.vgprs[0]);
        match self.place {
            Place::Rows(first, 1) => {
                into.iter_mut().zip(row(first.into())).for_each(|(into, &value)| *into = value.into())
            }
            Place::Rows(first, _) => {
                let pairs = row(first.into()).iter().zip(row(usize::from(first) + 1));
                into.iter_mut()
                    .zip(pairs)
                    .for_each(|(into, (&low, &high))| *into = u64::from(low) | u64::from(high) << 32);
            }
            place if self.is_mask => {
                let mask = wave.get(place);
                into.iter_mut().enumerate().for_each(|(lane, into)| *into = mask >> lane & 1);
            }
            place => into.fill(wave.get(place)),
        }
    }

    /// Turns operands into elements.
    #[inline]
    pub fn select(&self, values: &mut [u64]) {
        if !self.plain {
            let Self { first, field, field_sign, keep, flip, .. } = *self;
            values.iter_mut().for_each(|value| {
                *value = (*value >> first & field ^ field_sign).wrapping_sub(field_sign) & keep ^ flip
            });
        }
    }
}

/// Where a result goes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Destination {
    place: Place,
    /// The field of the register that gets the result.
    first: u32,
    bits: u32,
    /// The bits above the field get its sign.
    extends: bool,
    /// The bits of the register that stay.
    kept: u32,
}

impl Destination {
    pub fn new(inst: &Inst, place: Place, hardware: &Hardware) -> Self {
        let sdwa = inst.form == Form::Sdwa;
        let (first, bits) = match result_half(inst) {
            Some(_) if sdwa && inst.mods.dst_sel == Sel::Dword => (0, 16),
            _ if sdwa => inst.mods.dst_sel.field(),
            Some(high) => (16 * u32::from(high), 16),
            None => (0, 32),
        };
        let partial = inst.mods.dst_sel != Sel::Dword;
        let keeps = if sdwa {
            partial && inst.mods.dst_unused == DstUnused::Preserve
        } else {
            !zeroes_high_half(inst.op, hardware)
        };
        let kept = if keeps { !(low_bits(bits) << first) as u32 } else { 0 };
        Self { place, first, bits, extends: partial && inst.mods.dst_unused == DstUnused::Sext, kept }
    }

    /// Writes the results of the `enabled` lanes, `offset` rows further on. Hardware drops a write to a missing VGPR.
    #[inline]
    pub fn write(&self, wave: &mut Wave, offset: usize, enabled: u64, results: &Column) {
        let Place::Rows(first, count) = self.place else {
            return wave.set(self.place, results[0] & low_bits(self.bits));
        };
        let rows = wave.vgprs.iter_mut().skip(usize::from(first) + offset).take(count.into());
        for (row, shift) in rows.zip([0, 32]) {
            // The usual mask is a run of lanes from the first, which makes a loop without tests.
            if self.bits == 32 && enabled & enabled.wrapping_add(1) == 0 {
                let run = row.iter_mut().zip(results).take(enabled.trailing_ones() as usize);
                run.for_each(|(register, result)| *register = (result >> shift) as u32);
                continue;
            }
            for lane in lanes(enabled) {
                let result = results[lane] >> shift;
                let field = if self.extends { sign_extend(result, self.bits) } else { result & low_bits(self.bits) };
                row[lane] = row[lane] & self.kept | (field << self.first) as u32;
            }
        }
    }
}

/// Whether a 16-bit result clears the rest of its register, as LLVM's `zeroesHigh16BitsOfDest` has measured.
fn zeroes_high_half(op: Op, hardware: &Hardware) -> bool {
    match op {
        _ if hardware.is_rdna() => false,
        _ if hardware.family == Family::Gcn3 => true,
        Op::v_mac_f16 | Op::v_madak_f16 | Op::v_madmk_f16 => false,
        _ => op.has_short_form(hardware.target) || op.is_legacy_16_bit(),
    }
}
