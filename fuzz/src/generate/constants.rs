//! Numbers that tend to find faults: inline constants and their neighbours, masks, limits and special floats.

use amdc_ir::Type;

use super::Generator;

fn fraction_bits(ty: Type) -> u32 {
    match ty.lane() {
        Type::F16 => 10,
        Type::BF16 => 7,
        Type::F32 => 23,
        _ => 52,
    }
}

fn infinity(ty: Type) -> u64 {
    ty.lane_mask() >> 1 >> fraction_bits(ty) << fraction_bits(ty)
}

pub(crate) fn is_nan(ty: Type, bits: u64) -> bool {
    ty.is_float() && bits & ty.lane_mask() >> 1 > infinity(ty)
}

impl Generator {
    /// The bits of one lane. It is never a signalling NaN.
    pub(super) fn lane_bits(&mut self, ty: Type) -> u64 {
        (if ty.is_float() { self.float_bits(ty) } else { self.integer_bits(ty) }) & ty.lane_mask()
    }

    fn integer_bits(&mut self, ty: Type) -> u64 {
        let power = 1u64 << self.rng.u32(..ty.lane_bits());
        match self.rng.u8(..12) {
            0 | 1 => self.rng.u64(..5),
            2 => self.rng.i64(-18..67) as u64,
            3 => power,
            4 => power - 1,
            5 => power.wrapping_neg(),
            6 => self.mask(ty),
            7 => (ty.lane_mask() >> 1).wrapping_add(self.rng.u64(..3)),
            8 => self.pick(&[
                !0,
                0x3c00,
                0x3f80_0000,
                0x3c00_3c00,
                0x4000 << 48,
                0x8000_0000,
                0xffff_ffff,
                0x1_0001,
                0x7fff,
            ]),
            9 => self.rng.u64(..) % power,
            _ => self.rng.u64(..),
        }
    }

    /// Whole bytes, or a run of ones.
    pub(super) fn mask(&mut self, ty: Type) -> u64 {
        ty.lane_mask()
            & match self.rng.u8(..5) {
                0 | 1 => self.pick(&[0xff, 0xffff, 0xff_ffff, 0xff00, 0xffff_0000, 0xffff_ffff, 0x00ff_00ff, 0x7f]),
                2 => u64::from_le_bytes([(); 8].map(|()| if self.rng.bool() { 0xff } else { 0 })),
                3 => ty.lane_mask() >> self.shift_count(ty),
                _ => ty.lane_mask() >> self.shift_count(ty) << self.shift_count(ty),
            }
    }

    pub(super) fn shift_count(&mut self, ty: Type) -> u32 {
        let count = self.rng.u32(..ty.lane_bits());
        match self.rng.u8(..8) {
            0..4 => count / 8 * 8,
            4 => ty.lane_bits() - 1,
            5 => count % 5,
            _ => count,
        }
    }

    fn float_bits(&mut self, ty: Type) -> u64 {
        let unit = 1u64 << fraction_bits(ty);
        let one = infinity(ty) >> 1 & !(unit - 1);
        let fraction = self.rng.u64(..unit);
        let near_one = one - 4 * unit + self.rng.u64(..12) * unit;
        let magnitude = match self.rng.u8(..16) {
            0 => 0,
            1 | 2 => one - unit + self.rng.u64(..4) * unit,
            3 => self.pick(&[
                infinity(ty),
                infinity(ty) | (unit / 2),
                infinity(ty) - 1,
                1,
                unit,
                unit - 1,
                one - 1,
                one + 1,
            ]),
            4 => fraction,
            5 => self.rng.u64(..infinity(ty)),
            6..10 => near_one | (fraction / (unit / 8) * (unit / 8)),
            _ => near_one | fraction,
        };
        magnitude | u64::from(self.chance(35)) << (ty.lane_bits() - 1)
    }

    /// A constant of the type, in the text's syntax.
    pub(super) fn constant(&mut self, ty: Type) -> String {
        let lanes = if self.rng.bool() { 1 } else { ty.lanes() };
        let spell = |bits: u64| match () {
            _ if ty.is_bool() => (bits == 1).to_string(),
            _ if ty.is_float() => format!("bits({bits:#x})"),
            _ => format!("{bits:#x}"),
        };
        format!("{ty}({})", (0..lanes).map(|_| spell(self.lane_bits(ty))).collect::<Vec<_>>().join(", "))
    }

    /// The bytes of `count` lanes.
    pub(super) fn data(&mut self, ty: Type, count: u32) -> Vec<u8> {
        (0..count).flat_map(|_| self.lane_bits(ty).to_le_bytes().into_iter().take(ty.lane().bytes() as usize)).collect()
    }
}
