//! One machine instruction: an [`Op`], the encoding to use, physical operands and modifiers.
//!
//! An instruction means the same on every target that has it. Where the hardware differs in the order of operands or
//! the sense of a bit, the encoder translates.

use crate::{Flags, Kind, Op, Operand};

/// Where the operands of a memory instruction are in [`Inst::srcs`]. What is loaded or returned is `defs[0]`.
///
/// | format | `ADDRESS` | `DATA` | `BASE` | `OFFSET`, `DATA2`, `SAMPLER` |
/// | --- | --- | --- | --- | --- |
/// | SMEM | | | SGPR pair, or descriptor | SGPR, M0 or none |
/// | DS | VGPR | VGPRs | | second data |
/// | flat | VGPR pair | VGPRs | | |
/// | global | VGPR pair, or one VGPR with a `BASE` | VGPRs | SGPR pair or none | |
/// | scratch | VGPR or none | VGPRs | SGPR or none | |
/// | buffer | index and offset, as `idxen` and `offen` say | VGPRs | descriptor | SGPR or inline integer |
/// | image | coordinates, then any level | a VGPR for each bit of `dmask` | descriptor | sampler |
///
/// A flat, global or buffer atomic returns the old value exactly when it has a `defs[0]`; the encoder sets the bit
/// that says so. A buffer atomic returns it in the first registers of its `DATA`. Compare-and-swap has the new value
/// first and the expected one second: in one tuple, or for DS in `DATA` and `DATA2`, on every target.
pub mod slot {
    /// The per-lane address.
    pub const ADDRESS: usize = 0;
    /// What is stored, or the operand of an atomic.
    pub const DATA: usize = 1;
    /// The scalar base address or the descriptor.
    pub const BASE: usize = 2;
    /// The scalar offset.
    pub const OFFSET: usize = 3;
    /// The second data of a DS instruction.
    pub const DATA2: usize = 3;
    /// The descriptor of a sampler.
    pub const SAMPLER: usize = 3;
}

/// A machine instruction.
///
/// The operands of an ALU instruction are in assembly order. VCC is explicit even where a short form implies it, as in
/// carries, selects and compares; SCC, and the registers that [`Flags`](crate::Flags) names, are not. A source that
/// shares its register with the result ([`OpInfo::tied_source`](crate::OpInfo::tied_source)) is present and equals
/// `defs[0]`. For memory instructions, see [`slot`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// How it is encoded.
    pub form: Form,
    /// The result, and the carry or another second result.
    pub defs: [Operand; 2],
    /// The sources.
    pub srcs: [Operand; 4],
    /// Modifiers and immediate fields.
    pub mods: Mods,
}

impl Inst {
    /// An instruction in its native form, without modifiers. Slots beyond those given are unused.
    #[inline]
    pub fn new(op: Op, defs: &[Operand], srcs: &[Operand]) -> Inst {
        fn padded<const N: usize>(given: &[Operand]) -> [Operand; N] {
            debug_assert!(given.len() <= N);
            std::array::from_fn(|index| given.get(index).copied().unwrap_or_default())
        }
        Inst { op, form: Form::Native, defs: padded(defs), srcs: padded(srcs), mods: Mods::default() }
    }

    /// An instruction whose only operand is its 16-bit immediate.
    pub fn with_imm(op: Op, imm: u16) -> Inst {
        Inst { mods: Mods { imm, ..Mods::default() }, ..Inst::new(op, &[], &[]) }
    }

    /// The VGPRs that an image instruction's address has, going by its `dim`.
    pub fn image_addresses(&self) -> u8 {
        let info = self.op.info();
        let coordinates = if info.kind == Kind::ImageSize { 0 } else { self.mods.dim.coordinates() };
        coordinates + u8::from(info.has(Flags::IMAGE_LEVEL))
    }

    /// The literal that follows the instruction.
    #[inline]
    pub fn literal(&self) -> Option<u32> {
        self.srcs.iter().find_map(|src| if let Operand::Literal(bits) = src { Some(*bits) } else { None })
    }
}

/// Which of its encodings an instruction takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Form {
    /// VOP1, VOP2 or VOPC for a VALU instruction that has one on the target, and else the only encoding there is.
    #[default]
    Native,
    /// The 64-bit encoding of a VALU instruction. For one without a short form this is the same as `Native`, which
    /// is what the decoder reports.
    Vop3,
    /// The short form with sub-dword selects.
    Sdwa,
    /// The short form with source 0 taken from another lane.
    Dpp,
    /// VOP3 or VOP3P with source 0 taken from another lane.
    Vop3Dpp,
    /// The first half of a dual-issue pair.
    DualX,
    /// The second half of a dual-issue pair. Both halves read their sources before either writes.
    DualY,
    /// An image instruction whose coordinates are not in consecutive registers; see [`Mods::more_addresses`].
    ScatteredAddress,
}

/// The modifiers and immediate fields of every format. The default is "no modifier" in all of them.
///
/// In the masks, bit `i` stands for `srcs[i]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mods {
    /// Negates sources, after `abs`. In a packed instruction, their low lanes. In `v_dot*_iu*`, makes them signed.
    pub neg: u8,
    /// Clears the signs of sources.
    pub abs: u8,
    /// Negates the high lanes of packed sources.
    pub neg_hi: u8,
    /// Takes the high half of 16-bit sources; [`Mods::DST_HI`] writes the high half of the result. In a packed
    /// instruction, gives the low lane the source's high half. In `v_permlane*`, bit 0 fetches from inactive lanes
    /// and bit 1 is `bound_ctrl`.
    pub op_sel: u8,
    /// In a packed instruction, gives the high lane the source's low half: the inverse of `op_sel_hi`.
    pub hi_from_lo: u8,
    /// In `v_fma_mix*` and `v_mad_mix*`, the sources that are f16, in the half that `op_sel` picks.
    pub mix_f16: u8,
    /// Clamps a float result to [0, 1], or saturates an integer one.
    pub clamp: bool,
    /// Scales a float result, before `clamp`.
    pub omod: Omod,
    /// SDWA: the field of sources 0 and 1 that is read.
    pub src_sel: [Sel; 2],
    /// SDWA: the sources whose field is sign-extended.
    pub sext: u8,
    /// SDWA: the field of the result that is written.
    pub dst_sel: Sel,
    /// SDWA: what becomes of the result's other bits.
    pub dst_unused: DstUnused,
    /// DPP: which lane source 0 comes from.
    pub dpp: Dpp,
    /// The 16-bit immediate of SOPP and SOPK, the message of `s_sendmsg_rtn_*`, the truth table of `v_bitop3_*`
    /// or the [`Broadcast`](crate::Broadcast) of an MFMA. A branch counts signed dwords from the next instruction.
    pub imm: u16,
    /// The byte offset of a memory access; the first offset of a two-address DS access, in its units; the pattern of
    /// `ds_swizzle_b32`.
    pub offset: i32,
    /// The second offset of a two-address DS access.
    pub offset1: u8,
    /// The cache policy.
    pub cache: Cache,
    /// Buffer: the address holds an offset.
    pub offen: bool,
    /// Buffer: the address holds an index, before the offset.
    pub idxen: bool,
    /// DS: goes to the global data share. GWS instructions need it.
    pub gds: bool,
    /// Image: the channels that are moved.
    pub dmask: u8,
    /// Image: the shape. Before gfx10 only "is an array" is encoded, and the decoder gives `D1` or `D1Array`.
    pub dim: Dim,
    /// Image: coordinates are not normalised. On gfx12 only sampling has the bit.
    pub unorm: bool,
    /// Image, in [`Form::ScatteredAddress`]: the VGPRs of the address after the first.
    pub more_addresses: [u8; 3],
}

impl Mods {
    /// The bit of `op_sel` that stands for the result.
    pub const DST_HI: u8 = 8;

    /// Whether it equals the default. This is several times faster than `==`.
    #[inline]
    pub fn is_none(&self) -> bool {
        let Mods {
            neg,
            abs,
            neg_hi,
            op_sel,
            hi_from_lo,
            mix_f16,
            clamp,
            omod,
            src_sel,
            sext,
            dst_sel,
            dst_unused,
            dpp,
            imm,
            offset,
            offset1,
            cache,
            offen,
            idxen,
            gds,
            dmask,
            dim,
            unorm,
            more_addresses,
        } = *self;
        let Cache { glc, slc, dlc, sc1, th, scope } = cache;
        let masks = neg | abs | neg_hi | op_sel | hi_from_lo | mix_f16 | sext | offset1 | dmask | th;
        let choices = omod as u8 | dst_unused as u8 | dim as u8 | scope as u8;
        let switches = clamp | offen | idxen | gds | unorm | glc | slc | dlc | sc1;
        let is_whole = (src_sel == [Sel::Dword; 2]) & (dst_sel == Sel::Dword);
        i32::from(masks | choices | u8::from(switches)) | i32::from(imm) | offset == 0
            && is_whole
            && more_addresses == [0; 3]
            && dpp == Dpp::default()
    }

    /// The modifiers after sources 0 and 1 have changed places.
    pub fn commuted(self) -> Mods {
        let swap = |mask: u8| mask & !3 | (mask & 1) << 1 | mask >> 1 & 1;
        Mods {
            neg: swap(self.neg),
            abs: swap(self.abs),
            neg_hi: swap(self.neg_hi),
            op_sel: swap(self.op_sel),
            hi_from_lo: swap(self.hi_from_lo),
            mix_f16: swap(self.mix_f16),
            sext: swap(self.sext),
            src_sel: [self.src_sel[1], self.src_sel[0]],
            ..self
        }
    }
}

/// The output modifier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Omod {
    /// Leaves the result alone.
    #[default]
    None,
    /// Doubles it.
    Mul2,
    /// Quadruples it.
    Mul4,
    /// Halves it.
    Div2,
}

/// A field of a dword, for SDWA.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Sel {
    /// Bits 0 to 7.
    Byte0,
    /// Bits 8 to 15.
    Byte1,
    /// Bits 16 to 23.
    Byte2,
    /// Bits 24 to 31.
    Byte3,
    /// Bits 0 to 15.
    Word0,
    /// Bits 16 to 31.
    Word1,
    /// All of it.
    #[default]
    Dword,
}

impl Sel {
    /// Every field, in the order of the encodings.
    pub const ALL: [Sel; 7] = [Sel::Byte0, Sel::Byte1, Sel::Byte2, Sel::Byte3, Sel::Word0, Sel::Word1, Sel::Dword];

    /// The field's first bit and its width.
    pub const fn field(self) -> (u32, u32) {
        match self {
            Sel::Dword => (0, 32),
            Sel::Word0 => (0, 16),
            Sel::Word1 => (16, 16),
            byte => (8 * byte as u32, 8),
        }
    }

    /// The inverse of [`Sel::field`].
    pub fn from_field(first_bit: u32, width: u32) -> Option<Sel> {
        Sel::ALL.into_iter().find(|sel| sel.field() == (first_bit, width))
    }
}

/// What SDWA does with the bits of the result outside `dst_sel`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum DstUnused {
    /// Zeroes them.
    #[default]
    Pad,
    /// Zeroes those below and fills those above with the sign.
    Sext,
    /// Keeps them, so the instruction also reads its result register.
    Preserve,
}

/// The fields of a DPP instruction. A row is 16 lanes; a bank is four lanes of each row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dpp {
    /// The pattern.
    pub control: DppControl,
    /// The rows that are not written: the inverse of `row_mask`.
    pub rows_off: u8,
    /// The banks that are not written: the inverse of `bank_mask`.
    pub banks_off: u8,
    /// A lane whose source lane is out of range or inactive reads zero, instead of not being written.
    pub bound_ctrl: bool,
    /// Inactive lanes may be read. From gfx10.
    pub fetch_inactive: bool,
}

/// Which lane `i` reads in a DPP instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DppControl {
    /// Within each four lanes, the one named by bits `2i` and `2i + 1`.
    Quad(u8),
    /// Lane `i + n` of the row, for `n` from 1 to 15.
    RowShl(u8),
    /// Lane `i - n` of the row.
    RowShr(u8),
    /// Lane `i - n` of the row, wrapping.
    RowRor(u8),
    /// Lane `i + 1` of the wave.
    WaveShl,
    /// Lane `i + 1` of the wave, wrapping.
    WaveRol,
    /// Lane `i - 1` of the wave.
    WaveShr,
    /// Lane `i - 1` of the wave, wrapping.
    WaveRor,
    /// Lane `15 - i` of the row.
    RowMirror,
    /// Lane `7 - i` of the half row.
    RowHalfMirror,
    /// The last lane of the row before.
    RowBcast15,
    /// Lane 31, for rows 2 and 3.
    RowBcast31,
    /// Lane `n` of the row.
    RowShare(u8),
    /// Lane `i ^ n` of the row.
    RowXmask(u8),
    /// DPP8: within each eight lanes, the one named by bits `3i` to `3i + 2` of these little-endian bytes. It has no
    /// masks and no `bound_ctrl`.
    Octet([u8; 3]),
}

impl Default for DppControl {
    /// Every lane reads itself.
    fn default() -> DppControl {
        DppControl::Quad(0b11_10_01_00)
    }
}

/// The cache policy of a memory access. The bit that makes an atomic return is not here; see [`slot`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cache {
    /// `glc`, which gfx942 calls `sc0`.
    pub glc: bool,
    /// `slc`, which gfx942 calls `nt`.
    pub slc: bool,
    /// `dlc`, on gfx10 and gfx11.
    pub dlc: bool,
    /// `sc1` on gfx942, and `scc` on gfx90a.
    pub sc1: bool,
    /// The temporal hint of gfx12. For loads and stores, 1 is non-temporal, 2 high-temporal and 3 last use or bypass;
    /// for atomics, 2 is non-temporal.
    pub th: u8,
    /// The scope of gfx12.
    pub scope: CacheScope,
}

/// How far a gfx12 access is coherent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CacheScope {
    /// The compute unit.
    #[default]
    Cu,
    /// The shader engine.
    Se,
    /// The device.
    Device,
    /// The system.
    System,
}

/// The shape of an image, in the order of the encodings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dim {
    /// One dimension.
    #[default]
    D1,
    /// Two dimensions.
    D2,
    /// Three dimensions.
    D3,
    /// A cube map.
    Cube,
    /// An array of one-dimensional images.
    D1Array,
    /// An array of two-dimensional images.
    D2Array,
}

impl Dim {
    /// Every shape, in the order of the encodings.
    pub const ALL: [Dim; 6] = [Dim::D1, Dim::D2, Dim::D3, Dim::Cube, Dim::D1Array, Dim::D2Array];

    /// The coordinates that name a texel.
    pub const fn coordinates(self) -> u8 {
        match self {
            Dim::D1 => 1,
            Dim::D2 | Dim::D1Array => 2,
            Dim::D3 | Dim::Cube | Dim::D2Array => 3,
        }
    }

    /// Whether the last coordinate picks a layer.
    pub const fn is_array(self) -> bool {
        matches!(self, Dim::Cube | Dim::D1Array | Dim::D2Array)
    }
}
