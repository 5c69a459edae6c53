//! Where each memory format keeps its fields, in each generation.

use super::words::{Field, bit, field};
use crate::{Format, Kind, OpInfo, Revision, Target};

/// The fields of a memory format. Those that it lacks have no bits.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub prefix: u32,
    /// The bits of the first dword that tell the format.
    prefix_mask: u32,
    pub dwords: usize,
    /// A bit that is always set.
    pub one: Field,
    pub opcode: Field,
    pub def: Field,
    pub address: Field,
    /// Whether a scratch instruction has a vector address.
    pub has_address: Field,
    pub data: Field,
    pub data2: Field,
    /// Whether `def` and the data are AGPRs.
    pub accumulator: Field,
    pub base: Field,
    /// How many low bits of the base's code are left out.
    pub base_shift: u32,
    /// The code of a base that is `off`.
    pub no_base: u32,
    pub soffset: Field,
    /// SMEM before gfx10: whether `offset` is an immediate and not a register's code.
    pub has_offset: Field,
    /// SMEM on gfx9: whether `soffset` is used.
    pub has_soffset: Field,
    pub offset: Field,
    pub glc: Field,
    pub slc: Field,
    pub dlc: Field,
    pub sc1: Field,
    pub th: Field,
    pub scope: Field,
    pub gds: Field,
    /// Whether a load goes to LDS, where that is no opcode of its own.
    pub to_lds: Field,
    pub offen: Field,
    pub idxen: Field,
    pub dmask: Field,
    pub dim: Field,
    pub is_array: Field,
    pub unorm: Field,
    /// It leaves out as many bits as the base.
    pub sampler: Field,
    /// Whether a dword of further address registers follows.
    pub scattered: Field,
}

const NONE: Field = Field::NONE;

#[rustfmt::skip]
const EMPTY: Layout = Layout {
    prefix: 0, prefix_mask: 0xfc00_0000, dwords: 2, one: NONE, opcode: NONE, def: NONE, address: NONE, has_address: NONE,
    data: NONE, data2: NONE, accumulator: NONE, base: NONE, base_shift: 0, no_base: 0, soffset: NONE, has_offset: NONE,
    has_soffset: NONE, offset: NONE, glc: NONE, slc: NONE, dlc: NONE, sc1: NONE, th: NONE, scope: NONE, gds: NONE,
    offen: NONE, idxen: NONE, dmask: NONE, dim: NONE, is_array: NONE, unorm: NONE, scattered: NONE, to_lds: NONE,
    sampler: NONE,
};

/// Defines layouts, each as its differences from an earlier one.
macro_rules! layouts {
    ($($name:ident = $parent:ident { $($field:ident: $value:expr),* })*) => {
        $(const $name: Layout = Layout { $($field: $value,)* ..$parent };)*
    };
}

layouts! {
    SMEM8 = EMPTY { prefix: 0xc000_0000, opcode: field(18, 8), def: field(6, 7), base: field(0, 6), base_shift: 1,
        glc: bit(16), has_offset: bit(17), offset: field(32, 20) }
    SMEM9 = SMEM8 { has_soffset: bit(14), soffset: field(57, 7), offset: field(32, 21) }
    SMEM10 = SMEM9 { prefix: 0xf400_0000, has_offset: NONE, has_soffset: NONE, dlc: bit(14) }
    SMEM11 = SMEM10 { glc: bit(14), dlc: bit(13) }
    SMEM12 = SMEM10 { opcode: field(13, 6), glc: NONE, dlc: NONE, scope: field(21, 2), th: field(23, 2), offset: field(32, 24) }

    DS8 = EMPTY { prefix: 0xd800_0000, opcode: field(17, 8), gds: bit(16), offset: field(0, 16), address: field(32, 8),
        data: field(40, 8), data2: field(48, 8), def: field(56, 8) }
    DS90A = DS8 { accumulator: bit(25) }
    DS10 = DS8 { opcode: field(18, 8), gds: bit(17) }

    FLAT8 = EMPTY { prefix: 0xdc00_0000, prefix_mask: 0xfc00_c000, opcode: field(18, 7), glc: bit(16), slc: bit(17),
        address: field(32, 8), data: field(40, 8), def: field(56, 8) }
    FLAT9 = FLAT8 { offset: field(0, 13), base: field(48, 7), no_base: 0x7f, to_lds: bit(13) }
    FLAT90A = FLAT9 { sc1: bit(25), accumulator: bit(55) }
    FLAT942 = FLAT90A { has_address: bit(13), to_lds: NONE }
    FLAT10 = FLAT9 { offset: field(0, 12), dlc: bit(12), no_base: 0x7d }
    FLAT11 = FLAT9 { prefix_mask: 0xfc03_0000, dlc: bit(13), glc: bit(14), slc: bit(15), has_address: bit(55), no_base: 0x7c,
        to_lds: NONE }
    WIDE12 = EMPTY { dwords: 3, opcode: field(14, 8), def: field(32, 8), scope: field(50, 2), th: field(52, 3), address: field(64, 8) }
    FLAT12 = WIDE12 { prefix: 0xec00_0000, prefix_mask: 0xff00_0000, base: field(0, 7), no_base: 0x7c, has_address: bit(49),
        data: field(55, 8), offset: field(72, 24) }

    DESCRIBED8 = EMPTY { opcode: field(18, 7), address: field(32, 8), data: field(40, 8), def: field(40, 8),
        base: field(48, 5), base_shift: 2 }
    DESCRIBED12 = WIDE12 { data: field(32, 8), base: field(41, 9) }

    BUFFER8 = DESCRIBED8 { prefix: 0xe000_0000, offset: field(0, 12), offen: bit(12), idxen: bit(13), glc: bit(14),
        slc: bit(17), soffset: field(56, 8), to_lds: bit(16) }
    BUFFER90A = BUFFER8 { sc1: bit(15), accumulator: bit(55) }
    BUFFER10 = BUFFER8 { opcode: field(18, 8), dlc: bit(15), slc: bit(54) }
    BUFFER11 = BUFFER10 { slc: bit(12), dlc: bit(13), offen: bit(54), idxen: bit(55), to_lds: NONE }
    BUFFER12 = DESCRIBED12 { prefix: 0xc400_0000, one: bit(55), soffset: field(0, 7), offen: bit(62), idxen: bit(63),
        offset: field(72, 24) }

    IMAGE8 = DESCRIBED8 { prefix: 0xf000_0000, dmask: field(8, 4), unorm: bit(12), glc: bit(13), is_array: bit(14), slc: bit(25),
        sampler: field(53, 5) }
    IMAGE90A = IMAGE8 { sc1: bit(7), accumulator: bit(16) }
    IMAGE10 = IMAGE8 { scattered: bit(1), dim: field(3, 3), dlc: bit(7), is_array: NONE }
    IMAGE11 = IMAGE10 { opcode: field(18, 8), scattered: bit(0), dim: field(2, 3), unorm: bit(7), slc: bit(12), dlc: bit(13), glc: bit(14),
        sampler: field(58, 5) }
    IMAGE12 = DESCRIBED12 { prefix: 0xd000_0000, dim: field(0, 3), dmask: field(22, 4) }
    SAMPLE12 = IMAGE12 { prefix: 0xe400_0000, unorm: bit(13), sampler: field(55, 9) }
}

/// The layouts of SMEM, DS, flat, global, scratch, buffer and image instructions. The field that tells the three
/// kinds of flat instruction apart starts at bit `segment`.
const fn formats([smem, ds, flat, buffer, image]: [Layout; 5], segment: u32) -> [Layout; 7] {
    let plain =
        Layout { no_base: if flat.no_base == FLAT9.no_base { 0 } else { flat.no_base }, has_address: NONE, ..flat };
    let global = Layout { prefix: flat.prefix | 2 << segment, has_address: NONE, ..flat };
    let scratch = Layout { prefix: flat.prefix | 1 << segment, ..flat };
    [smem, ds, plain, global, scratch, buffer, image]
}

static GFX8: [Layout; 7] = formats([SMEM8, DS8, FLAT8, BUFFER8, IMAGE8], 14);
static GFX9: [Layout; 7] = formats([SMEM9, DS8, FLAT9, BUFFER8, IMAGE8], 14);
static GFX90A: [Layout; 7] = formats([SMEM9, DS90A, FLAT90A, BUFFER90A, IMAGE90A], 14);
static GFX942: [Layout; 7] = formats([SMEM9, DS90A, FLAT942, BUFFER90A, IMAGE90A], 14);
static GFX10: [Layout; 7] = formats([SMEM10, DS10, FLAT10, BUFFER10, IMAGE10], 14);
static GFX11: [Layout; 7] = formats([SMEM11, DS10, FLAT11, BUFFER11, IMAGE11], 16);
static GFX12: [Layout; 7] = formats([SMEM12, DS10, FLAT12, BUFFER12, IMAGE12], 24);

impl Layout {
    /// The layout of a memory instruction.
    pub fn of(info: &OpInfo, target: Target) -> Option<&'static Layout> {
        if matches!(info.kind, Kind::Sample) && target.revision() == Revision::Gfx1200 {
            return Some(&SAMPLE12);
        }
        Layout::FORMATS.iter().position(|known| *known == info.format).map(|index| &Layout::all(target)[index])
    }

    /// The format and the layout of the memory instruction that starts with this dword.
    pub fn begun_by(dword: u32, target: Target) -> Option<(Format, &'static Layout)> {
        let sample = (target.revision() == Revision::Gfx1200).then_some((Format::Image, &SAMPLE12));
        let mut layouts = Layout::FORMATS.into_iter().zip(Layout::all(target)).chain(sample);
        layouts.find(|(_, layout)| dword & layout.prefix_mask == layout.prefix)
    }

    fn all(target: Target) -> &'static [Layout; 7] {
        use Revision::*;
        match target.revision() {
            Gfx803 => &GFX8,
            Gfx900 | Gfx906 | Gfx908 => &GFX9,
            Gfx90a => &GFX90A,
            Gfx942 | Gfx950 => &GFX942,
            Gfx1010 | Gfx1030 => &GFX10,
            Gfx1100 | Gfx1150 => &GFX11,
            Gfx1200 => &GFX12,
        }
    }

    /// The memory formats, in the order of the tables.
    const FORMATS: [Format; 7] =
        [Format::Smem, Format::Ds, Format::Flat, Format::Global, Format::Scratch, Format::Buffer, Format::Image];
}
