//! What an instruction reads and writes, in the form that the checks and the cycle model share.
//!
//! Scalar registers are bits of a mask, numbered as in gfx10's encoding. Vector registers are rows of the wave's
//! file, with the AGPRs behind the VGPRs.

use std::ops::Range;

use amdc_isa::HazardClass;
use smallvec::SmallVec;

use crate::check::matrix::Mma;
use crate::wave::lanes;

pub(crate) const FLAT_SCRATCH: usize = 102;
pub(crate) const VCC: usize = 106;
pub(crate) const TTMP: usize = 108;
pub(crate) const M0: usize = 124;
pub(crate) const EXEC: usize = 126;

/// A set of scalar registers.
pub(crate) type Sgprs = u128;

pub(crate) const VCC_BITS: Sgprs = 3 << VCC;
pub(crate) const M0_BIT: Sgprs = 1 << M0;
pub(crate) const EXEC_BITS: Sgprs = 3 << EXEC;

/// The positions of the set bits, from the lowest.
pub(crate) fn bits<T: Into<u128>>(set: T) -> impl Iterator<Item = usize> {
    let mut rest: u128 = set.into();
    std::iter::from_fn(move || {
        let bit = (rest != 0).then(|| rest.trailing_zeros() as usize)?;
        rest &= rest - 1;
        Some(bit)
    })
}

/// The name of a scalar register.
pub(crate) fn sgpr_name(index: usize) -> String {
    match index {
        VCC => "vcc_lo".into(),
        107 => "vcc_hi".into(),
        TTMP..M0 => format!("ttmp{}", index - TTMP),
        M0 => "m0".into(),
        EXEC => "exec_lo".into(),
        127 => "exec_hi".into(),
        _ => format!("s{index}"),
    }
}

/// The name of a vector register.
pub(crate) fn row_name(row: usize, first_agpr: usize) -> String {
    if row < first_agpr { format!("v{row}") } else { format!("a{}", row - first_agpr) }
}

/// Consecutive 16-bit halves of vector registers: row `r` holds halves `2r` and `2r + 1`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    start: u16,
    end: u16,
}

impl Span {
    pub fn whole(row: usize, count: usize) -> Self {
        Self { start: 2 * row as u16, end: 2 * (row + count) as u16 }
    }

    pub fn half(row: usize, high: bool) -> Self {
        let start = 2 * row as u16 + u16::from(high);
        Self { start, end: start + 1 }
    }

    pub fn halves(self) -> Range<usize> {
        self.start.into()..self.end.into()
    }

    pub fn rows(self) -> Range<usize> {
        (self.start / 2).into()..self.end.div_ceil(2).into()
    }

    /// Whether the two have a register in common, if only in different halves.
    pub fn meets(self, other: Self) -> bool {
        self.rows().start < other.rows().end && other.rows().start < self.rows().end
    }
}

pub(crate) type Spans = SmallVec<[Span; 4]>;

/// A set of rows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RowSet([u64; 8]);

impl RowSet {
    #[inline]
    pub fn add(&mut self, span: Span) {
        span.rows().for_each(|row| self.0[row / 64 % 8] |= 1 << (row % 64));
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |common, (a, b)| common | a & b) != 0
    }

    /// Removes those that are also `among` the others and fail the test.
    #[inline]
    pub fn retain(&mut self, among: &Self, stays: impl Fn(usize) -> bool) {
        for (index, (word, among)) in self.0.iter_mut().zip(among.0).enumerate() {
            *word ^= lanes(*word & among).fold(0, |gone, bit| gone | u64::from(!stays(64 * index + bit)) << bit);
        }
    }
}

/// Whether the two lists have a register in common.
pub(crate) fn meet(a: &[Span], b: &[Span]) -> bool {
    a.iter().any(|a| b.iter().any(|b| a.meets(*b)))
}

/// The part of the compute unit that runs an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Unit {
    /// Branches, waits, barriers and messages.
    #[default]
    Control,
    Salu,
    Smem,
    Valu,
    Lds,
    /// Buffer and image instructions.
    Buffer,
    /// `global_` and `scratch_` instructions.
    Segment,
    Flat,
}

impl Unit {
    pub fn is_vmem(self) -> bool {
        matches!(self, Self::Buffer | Self::Segment | Self::Flat)
    }

    pub fn is_vector_memory(self) -> bool {
        self.is_vmem() || self == Self::Lds
    }
}

/// The instructions that some hazard singles out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    #[default]
    Other,
    Transcendental,
    /// A dot product, with its opcode.
    Dot(u16),
    Mfma,
    Wmma,
    DivFmas,
    FmaF64,
    ReadLane,
    WriteLane,
    Permlane,
    VectorNop,
    AccRead,
    AccWrite,
    /// With the hardware register's number.
    SetReg(u8),
    GetReg(u8),
    DenormMode,
    FloatAtomic,
    /// An image instruction of 16 bytes or more whose addresses are scattered.
    LongScatteredImage,
    /// A buffer instruction with bit 1 or 2 of its offset set.
    OddOffsetBuffer,
    /// An instruction that reads M0 too early for the usual interlock.
    EarlyM0,
    Gws,
    DeallocVgprs,
    /// The trap that ends a launch.
    Trap,
    End,
    Branch,
    Call,
    Nop,
    /// `s_waitcnt` or one of its heirs, and which counters it takes to zero.
    Wait {
        all: bool,
        scalar: bool,
        stores: bool,
    },
    /// `s_waitcnt_depctr` or `s_wait_alu`, with its immediate.
    WaitAlu(u16),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Effects {
    /// The instruction's address in the code object.
    pub address: u32,
    pub unit: Unit,
    pub role: Role,
    /// How many wait states it is worth to the instructions around it.
    pub wait_states: u8,
    /// Implicit VCC and M0 included, but not the EXEC that every vector instruction reads.
    pub sgpr_reads: Sgprs,
    pub sgpr_writes: Sgprs,
    /// The writes that no operand names.
    pub implicit_writes: Sgprs,
    /// The reads that give each lane one bit.
    pub mask_reads: Sgprs,
    /// The read that chooses the lane of `v_readlane` or `v_writelane`.
    pub lane_select: Sgprs,
    pub vgpr_reads: Spans,
    pub vgpr_writes: Spans,
    /// The rows of both.
    pub rows: RowSet,
    /// The data of a store that fetches it over more than one cycle.
    pub late_data: Option<Span>,
    /// A buffer access takes its offset from an SGPR, which gives it a cycle more for its data.
    pub offset_in_sgpr: bool,
    pub stores: bool,
    pub dpp: bool,
    /// The result is moved within its register, by SDWA's `dst_sel` or by `op_sel`.
    pub shifts_result: bool,
    /// Of an MFMA or a WMMA.
    pub mma: Option<Box<Mma>>,
}

impl Effects {
    /// Fills in `rows`, once the reads and writes are complete.
    pub fn gather_rows(&mut self) {
        self.vgpr_reads.iter().chain(&self.vgpr_writes).for_each(|&span| self.rows.add(span));
    }

    pub fn is_valu(&self) -> bool {
        self.unit == Unit::Valu
    }

    pub fn is_dgemm(&self) -> bool {
        self.mma.as_ref().is_some_and(|mma| mma.class == HazardClass::Dgemm)
    }

    /// Whether this reads a vector register that `earlier` writes.
    pub fn uses_result_of(&self, earlier: &Self) -> bool {
        meet(&self.vgpr_reads, &earlier.vgpr_writes)
    }

    /// Whether this reads or writes a vector register that `earlier` writes.
    pub fn touches_result_of(&self, earlier: &Self) -> bool {
        self.uses_result_of(earlier) || meet(&self.vgpr_writes, &earlier.vgpr_writes)
    }
}
