//! What the table records about an instruction, whatever the target.

use std::ops::BitOr;

use crate::pipe::Rate;
use crate::{Conversion, Matrix, Op, Pipe, Revision, Type};

/// A family of encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// Scalar ALU, one source.
    Sop1,
    /// Scalar ALU, two sources.
    Sop2,
    /// Scalar ALU with a 16-bit immediate.
    Sopk,
    /// Scalar compare.
    Sopc,
    /// Program control.
    Sopp,
    /// Scalar memory.
    Smem,
    /// Vector ALU: VOP1, VOP2, VOPC or VOP3, by target and [`Form`](crate::Form).
    Vop,
    /// Packed and mixed-precision vector ALU.
    Vop3p,
    /// LDS, and the lane shuffles that use its crossbar.
    Ds,
    /// Vector memory in any address space.
    Flat,
    /// Vector memory in the global address space.
    Global,
    /// Vector memory in the private address space.
    Scratch,
    /// Vector memory through a buffer descriptor.
    Buffer,
    /// Vector memory through an image descriptor.
    Image,
}

/// The part of the compute unit that runs an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// The scalar ALU.
    Salu,
    /// Branches, waits, messages and hints: all of SOPP.
    Control,
    /// Scalar memory.
    Smem,
    /// The vector ALU.
    Valu,
    /// The local data share.
    Ds,
    /// Vector memory.
    Vmem,
}

impl Format {
    /// The unit that runs instructions of this format.
    pub const fn unit(self) -> Unit {
        match self {
            Format::Sop1 | Format::Sop2 | Format::Sopk | Format::Sopc => Unit::Salu,
            Format::Sopp => Unit::Control,
            Format::Smem => Unit::Smem,
            Format::Vop | Format::Vop3p => Unit::Valu,
            Format::Ds => Unit::Ds,
            Format::Flat | Format::Global | Format::Scratch | Format::Buffer | Format::Image => Unit::Vmem,
        }
    }
}

/// A set of facts about an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u64);

macro_rules! flags {
    ($($(#[$doc:meta])* $name:ident = $bit:literal,)*) => {
        impl Flags {
            $($(#[$doc])* pub const $name: Flags = Flags(1 << $bit);)*
        }
    };
}

flags! {
    /// Reads SCC.
    READS_SCC = 0,
    /// Writes SCC.
    WRITES_SCC = 1,
    /// Depends on EXEC without naming it, as all vector instructions but `v_readlane` and `v_writelane` do.
    READS_EXEC = 2,
    /// Writes EXEC without naming it.
    WRITES_EXEC = 3,
    /// Reads VCC without naming it: `v_div_fmas_*` and the branches on VCC.
    READS_VCC = 4,
    /// Reads M0 without naming it. See also [`Target::lds_needs_m0`](crate::Target::lds_needs_m0).
    READS_M0 = 5,
    /// Writes M0 without naming it.
    WRITES_M0 = 6,
    /// Sources 0 and 1 may change places.
    COMMUTES = 7,
    /// The last source is the old value of the result, and is not encoded.
    TIED = 8,
    /// Writes half of its result register and keeps the rest: `v_*_mixlo`, `v_*_mixhi` and, where
    /// [`Target::d16_preserves_other_half`](crate::Target::d16_preserves_other_half), d16 loads.
    WRITES_HALF = 9,
    /// Runs on the transcendental unit.
    TRANSCENDENTAL = 10,
    /// An integer multiplication that runs at a quarter of the full rate.
    QUARTER_RATE = 11,
    /// Jumps by `imm` dwords, always or on a condition.
    BRANCH = 12,
    /// Has a 16-bit immediate.
    IMM = 13,
    /// A VALU instruction whose result is an SGPR, though it is no lane mask.
    SCALAR_RESULT = 14,
    /// Source 1 is always a literal, even if an inline constant has its value.
    LITERAL_1 = 15,
    /// Source 2 is always a literal.
    LITERAL_2 = 16,
    /// Has no VOP3 form where it has a short one.
    NO_VOP3 = 17,
    /// Has no SDWA form.
    NO_SDWA = 18,
    /// Has no DPP form.
    NO_DPP = 19,
    /// Its sources are vector registers, apart from those of `SCALAR_SELECT`.
    VGPR_SOURCE = 20,
    /// Its sources are scalar or constant, apart from source 0 with `VGPR_SOURCE`.
    SCALAR_SELECT = 21,
    /// Takes `clamp`.
    CLAMP = 22,
    /// Takes `omod`.
    OMOD = 23,
    /// Its sources are f32 or f16, as `mix_f16` says.
    MIX = 24,
    /// Takes `neg` and `abs` on sources that are not floats.
    SIGN_MODIFIERS = 25,
    /// Takes neither `neg` nor `abs`, though it has float sources.
    NO_SIGN_MODIFIERS = 26,
    /// Reads or writes the lane that it names, active or not.
    ANY_LANE = 27,
    /// Has a VOP3 form only before gfx10.
    NO_RDNA_VOP3 = 28,
    /// Runs on the dot-product unit.
    DOT = 29,
    /// Runs at the rate of conversions.
    CONVERTS = 30,
    /// Permutes lanes on the VALU.
    PERMLANE = 31,
    /// Moves a value to, from or between AGPRs.
    AGPR_MOVE = 32,
    /// A 64-bit shift by source 0.
    SHIFT64 = 33,
    /// Writes both registers that it reads: its sources are `[defs[1], defs[0]]`. The text names `defs[0]` first.
    SWAPS = 34,
    /// The address of an image instruction ends with a mip level.
    IMAGE_LEVEL = 35,
}

impl Flags {
    /// The empty set.
    pub const NONE: Flags = Flags(0);

    /// The facts of both sets.
    pub const fn union(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }

    /// Whether the sets share a fact.
    pub const fn intersects(self, other: Flags) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        self.union(other)
    }
}

/// The outcome that a compare tests for. Bits 0 to 3 of the value are "true if less, equal, greater, unordered".
///
/// Integers use `Lt` to `Ge`, with `Lg` for "not equal".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cond {
    /// Less.
    Lt = 1,
    /// Equal.
    Eq,
    /// Less or equal.
    Le,
    /// Greater.
    Gt,
    /// Less or greater.
    Lg,
    /// Greater or equal.
    Ge,
    /// Ordered.
    O,
    /// Unordered.
    U,
    /// Unordered or less.
    Nge,
    /// Unordered or equal.
    Nlg,
    /// Unordered, less or equal.
    Ngt,
    /// Unordered or greater.
    Nle,
    /// Unordered, less or greater.
    Neq,
    /// Unordered, greater or equal.
    Nlt,
}

impl Cond {
    /// Every condition, by value.
    pub const ALL: [Cond; 14] = {
        use Cond::*;
        [Lt, Eq, Le, Gt, Lg, Ge, O, U, Nge, Nlg, Ngt, Nle, Neq, Nlt]
    };

    /// Whether it is true of two values that compare like this; `None` is unordered.
    #[inline]
    pub const fn holds(self, ordering: Option<std::cmp::Ordering>) -> bool {
        let bit = match ordering {
            Some(ordering) => ordering as i8 + 1,
            None => 3,
        };
        self as u8 >> bit & 1 != 0
    }

    /// The condition with the operands exchanged.
    pub const fn swapped(self) -> Cond {
        let bits = self as usize;
        Cond::ALL[(bits & 0b1010 | (bits & 1) << 2 | bits >> 2 & 1) - 1]
    }

    /// The condition that holds when this one does not, for operands of the type.
    pub const fn negated(self, ty: Number) -> Cond {
        let outcomes = if ty.is_float() || self as u8 >= Cond::O as u8 { 15 } else { 7 };
        Cond::ALL[(self as usize ^ outcomes) - 1]
    }
}

/// The kind of number that a compare or an atomic works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants are type names")]
pub enum Number {
    I16,
    U16,
    F16,
    I32,
    U32,
    F32,
    I64,
    U64,
    F64,
    F16x2,
    Bf16x2,
}

impl Number {
    /// Its size.
    pub const fn bytes(self) -> u8 {
        match self {
            Number::I16 | Number::U16 | Number::F16 => 2,
            Number::I32 | Number::U32 | Number::F32 | Number::F16x2 | Number::Bf16x2 => 4,
            Number::I64 | Number::U64 | Number::F64 => 8,
        }
    }

    /// Whether it is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Number::I16 | Number::I32 | Number::I64)
    }

    /// Whether it is one float or a pair.
    pub const fn is_float(self) -> bool {
        !self.is_signed() && !matches!(self, Number::U16 | Number::U32 | Number::U64)
    }
}

/// What an atomic makes of the `old` value in memory and its `data`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// `data`
    Swap,
    /// `if old == expected { data } else { old }`
    CompareSwap,
    /// `old + data`
    Add,
    /// `old - data`
    Sub,
    /// `data - old`
    ReverseSub,
    /// `old.saturating_sub(data)`
    SubClamp,
    /// `if old >= data { old - data } else { old }`
    CondSub,
    /// `old.min(data)`
    Min,
    /// `old.max(data)`
    Max,
    /// `old & data`
    And,
    /// `old | data`
    Or,
    /// `old ^ data`
    Xor,
    /// `old & !data | data2`
    MaskOr,
    /// `if old >= data { 0 } else { old + 1 }`
    Inc,
    /// `if old == 0 || old > data { data } else { old - 1 }`
    Dec,
}

/// Which part of the registers a load fills or a store takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// A load fills whole registers, and a store takes their low bytes.
    Whole,
    /// A load fills the low half.
    Low,
    /// A load fills the high half, and a store takes from it.
    High,
}

/// A plain load or store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transfer {
    /// The bytes moved for each lane and address.
    pub bytes: u8,
    /// A load of 1 or 2 bytes extends the sign.
    pub signed: bool,
    /// The part of the registers.
    pub part: Part,
    /// For a two-address DS access, the elements in a unit of its offsets: 1 or 64. Otherwise 0.
    pub pair_stride: u8,
}

impl Transfer {
    /// That many bytes at one address, to or from whole registers.
    pub const fn of(bytes: u8) -> Transfer {
        Transfer { bytes, signed: false, part: Part::Whole, pair_stride: 0 }
    }

    /// The same, with the sign extended.
    pub const fn signed(self) -> Transfer {
        Transfer { signed: true, ..self }
    }

    /// The same, into the low half of a register.
    pub const fn low(self) -> Transfer {
        Transfer { part: Part::Low, ..self }
    }

    /// The same, to or from the high half of a register.
    pub const fn high(self) -> Transfer {
        Transfer { part: Part::High, ..self }
    }

    /// The same, at two addresses.
    pub const fn pair(self, pair_stride: u8) -> Transfer {
        Transfer { pair_stride, ..self }
    }
}

/// The meaning of an instruction that belongs to a regular family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Known by its name alone.
    Other,
    /// Gives the result of that instruction with sources 0 and 1 exchanged.
    Mirrors(Op),
    /// `v_cmp*`, `v_cmpx*`, `s_cmp*` and `s_cmpk*`.
    Compare(Cond, Number),
    /// `v_cmp_class*` and `v_cmpx_class*`.
    Class(Number),
    /// A load.
    Load(Transfer),
    /// A load whose elements, of this many bits, change places between the lanes. Every lane has to be active.
    LoadTransposed(u8),
    /// A load into LDS, at M0 plus the offset plus a slot for each lane: of 4 bytes, or of 16 if it moves more. It has
    /// no result, and counts as a vector memory load.
    LoadToLds(Transfer),
    /// A store.
    Store(Transfer),
    /// An atomic. Those that ignore the sign are on `U32` and `U64`.
    Atomic(AtomicOp, Number),
    /// A load that converts channels as its descriptor says.
    FormatLoad,
    /// A store that converts channels as its descriptor says.
    FormatStore,
    /// A load of an image through a sampler, at float coordinates.
    Sample,
    /// Reads the width, the height, the depth or layers, and the number of levels from an image's descriptor.
    ImageSize,
    /// Writes back or invalidates a cache.
    CacheControl,
    /// An MFMA or a WMMA.
    Matrix(Matrix),
    /// A conversion to or from floats of at most eight bits.
    Convert(Conversion),
}

/// A row of the instruction table.
#[derive(Debug)]
pub struct OpInfo {
    /// The name of the [`Op`].
    pub name: &'static str,
    /// The family of encodings.
    pub format: Format,
    pub(crate) unit: Unit,
    pub(crate) pipe: Pipe,
    pub(crate) rate: Rate,
    /// The types of the results.
    pub defs: [Type; 2],
    /// The types of the sources.
    pub srcs: [Type; 4],
    /// Implicit operands, and other facts.
    pub flags: Flags,
    /// For a vector ALU instruction, the source that is a lane mask. One that reads VCC unnamed has it in slot 3.
    pub mask_source: Option<u8>,
    /// For a vector ALU instruction, the result that is a lane mask.
    pub mask_result: Option<u8>,
    /// Its place in a regular family.
    pub kind: Kind,
    /// The opcode in each revision. A VALU instruction has that of its VOP3 form, which implies the short one.
    pub(crate) opcodes: [u16; Revision::COUNT],
    pub(crate) spans: &'static [Span],
    /// The source slots up to the last that is used.
    pub(crate) source_count: u8,
}

/// An instruction's opcode and mnemonic from one revision on, until the next span.
#[derive(Debug)]
pub(crate) struct Span {
    pub from: Revision,
    pub opcode: u16,
    /// Empty if it is the name of the `Op`.
    pub mnemonic: &'static str,
}

/// The opcode of an instruction that a revision lacks.
pub(crate) const ABSENT: u16 = u16::MAX;

impl OpInfo {
    /// Whether any of the flags is set.
    #[inline]
    pub const fn has(&self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }

    /// The unit that runs it.
    #[inline]
    pub const fn unit(&self) -> Unit {
        self.unit
    }

    /// The source slots up to the last that is used.
    #[inline]
    pub const fn source_count(&self) -> usize {
        self.source_count as usize
    }

    /// The source that is the old value of `defs[0]`, such as the accumulator of `v_fmac_f32`.
    #[inline]
    pub const fn tied_source(&self) -> Option<usize> {
        if self.has(Flags::TIED) { Some(self.source_count() - 1) } else { None }
    }

    /// The sources up to a tied one, which has no field and no place in the text.
    #[inline]
    pub(crate) const fn encoded_sources(&self) -> usize {
        self.source_count() - self.has(Flags::TIED.union(Flags::SWAPS)) as usize
    }

    /// Whether it is a DS access with two offsets.
    pub const fn has_two_addresses(&self) -> bool {
        matches!(self.kind, Kind::Load(transfer) | Kind::Store(transfer) if transfer.pair_stride != 0)
    }

    /// Whether it reads memory, atomics included.
    pub const fn loads(&self) -> bool {
        matches!(
            self.kind,
            Kind::Load(_)
                | Kind::LoadTransposed(_)
                | Kind::LoadToLds(_)
                | Kind::FormatLoad
                | Kind::Sample
                | Kind::ImageSize
                | Kind::Atomic(..)
        )
    }

    /// Whether it writes memory, atomics included.
    pub const fn stores(&self) -> bool {
        matches!(self.kind, Kind::Store(_) | Kind::FormatStore | Kind::Atomic(..))
    }

    /// Whether it runs at the rate of f64 arithmetic.
    pub const fn is_f64(&self) -> bool {
        matches!(self.defs[0], Type::F64) || matches!(self.srcs[0], Type::F64)
    }
}
