//! The state of one wave: what the hardware holds, and what the checks and the cycle model remember.

use std::sync::LazyLock;

use crate::check::counters::Counters;
use crate::check::history::HistoryId;
use crate::check::races::Unfinished;
use crate::effects::EXEC;
use crate::float::{Format, Rounding};
use crate::hardware::{Family, Hardware};
use crate::memory::junk;
use crate::spaces::Scratch;
use crate::timing::Agenda;

/// The lanes of one vector register. A wave of 32 uses the first half.
pub(crate) type Row = [u32; 64];

/// Where an operand is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Place {
    /// Reads as zero and drops what is written.
    #[default]
    None,
    /// One scalar register, or the first of more than two.
    Sgpr(u8),
    SgprPair(u8),
    /// Rows of the vector file: the first, and how many.
    Rows(u16, u8),
    Constant(u64),
    Scc,
}

/// The MODE register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mode(pub u32);

impl Mode {
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const FP16_OVERFLOW: u32 = 1 << 23;
    pub const GPR_INDEX: u32 = 1 << 27;

    fn new(hardware: &Hardware) -> Self {
        let descriptor = &hardware.descriptor;
        let flag = |set, bit| if set { bit } else { 0 };
        let rounding = descriptor.round_mode_32 | descriptor.round_mode_16_64 << 2;
        let denormals = descriptor.denormal_mode_32 as u32 | (descriptor.denormal_mode_16_64 as u32) << 2;
        let clamp = flag(descriptor.dx10_clamp || hardware.family == Family::Rdna4, Self::DX10_CLAMP);
        let others = flag(descriptor.ieee_mode, Self::IEEE) | flag(descriptor.fp16_overflow, Self::FP16_OVERFLOW);
        Self(rounding | denormals << 4 | clamp | others)
    }

    pub fn has(self, bit: u32) -> bool {
        self.0 & bit != 0
    }

    /// Whether f32 arithmetic rounds to nearest and keeps denormals, as the host's does.
    pub fn is_plain_for_f32(self) -> bool {
        self.field(0, Format::F32) == 0 && self.field(4, Format::F32) == 3
    }

    fn field(self, first: u32, format: Format) -> u32 {
        self.0 >> (first + if format == Format::F32 { 0 } else { 2 }) & 3
    }

    pub fn rounding(self, format: Format) -> Rounding {
        [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::TowardZero][self.field(0, format) as usize]
    }

    pub fn flushes_operands(self, format: Format) -> bool {
        self.field(4, format) & 1 == 0 && format != Format::Bf16
    }

    pub fn flushes_results(self, format: Format) -> bool {
        self.field(4, format) & 2 == 0 && format != Format::Bf16
    }
}

/// Where a wave is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Running,
    /// At the barrier wait with this address.
    Blocked(u64),
    Ended,
}

pub(crate) struct Wave {
    /// Its place in the workgroup.
    pub index: u32,
    pub state: State,
    pub pc: u64,
    pub sgprs: [u32; 128],
    pub scc: bool,
    pub vgprs: Vec<Row>,
    pub mode: Mode,
    /// From gfx10, where it is no longer among the SGPRs.
    pub flat_scratch: u64,
    pub scratch: Scratch,
    /// How many of its workgroup's barriers it has signalled, and how many it has waited out.
    pub signalled: u64,
    pub passed: u64,

    /// Where the calls that it is in return to, outermost first. Only the reports of faults use them.
    pub returns: Vec<u64>,
    pub counters: Counters,
    pub unfinished: Unfinished,
    /// Its loads into LDS.
    pub incoming: Unfinished,
    pub history: HistoryId,
    /// Some recent global reads, by instruction and address. To repeat one is to poll.
    pub reads: [(u32, u64); 4],

    pub agenda: Agenda,
}

impl Wave {
    /// A wave whose registers hold junk.
    pub fn new(hardware: &Hardware, pc: u64, index: u32) -> Self {
        static JUNK: LazyLock<Vec<Row>> = LazyLock::new(|| {
            (0..512).map(|row| std::array::from_fn(|lane| junk(128 + 64 * row + lane as u32))).collect()
        });
        Self {
            index,
            state: State::Running,
            pc,
            sgprs: std::array::from_fn(|sgpr| junk(sgpr as u32)),
            scc: index.is_multiple_of(2),
            vgprs: JUNK[..hardware.rows].to_vec(),
            mode: Mode::new(hardware),
            flat_scratch: junk(0).into(),
            scratch: Scratch::default(),
            signalled: 0,
            passed: 0,
            returns: Vec::new(),
            counters: Counters::new(hardware.rows, hardware.vgprs),
            unfinished: Unfinished::default(),
            incoming: Unfinished::default(),
            history: HistoryId::default(),
            reads: [(0, 0); 4],
            agenda: Agenda::new(hardware),
        }
    }

    #[inline]
    pub fn pair(&self, first: usize) -> u64 {
        u64::from(self.sgprs[first]) | u64::from(self.sgprs[first + 1]) << 32
    }

    #[inline]
    pub fn set_pair(&mut self, first: usize, value: u64) {
        self.sgprs[first] = value as u32;
        self.sgprs[first + 1] = (value >> 32) as u32;
    }

    /// The active lanes.
    #[inline]
    pub fn exec(&self, hardware: &Hardware) -> u64 {
        self.pair(EXEC) & hardware.all_lanes()
    }

    /// Writes a lane mask to one or two SGPRs, as the wave's size has it.
    pub fn set_mask(&mut self, first: usize, mask: u64, hardware: &Hardware) {
        self.set(if hardware.lanes == 64 { Place::SgprPair(first as u8) } else { Place::Sgpr(first as u8) }, mask);
    }

    /// The first 64 bits of an operand, as one lane sees them.
    #[inline]
    pub fn lane(&self, place: Place, lane: usize) -> u64 {
        match place {
            Place::None => 0,
            Place::Sgpr(sgpr) => self.sgprs[usize::from(sgpr)].into(),
            Place::SgprPair(first) => self.pair(first.into()),
            Place::Rows(row, 1) => self.vgprs[usize::from(row)][lane].into(),
            Place::Rows(first, _) => {
                u64::from(self.vgprs[usize::from(first)][lane])
                    | u64::from(self.vgprs[usize::from(first) + 1][lane]) << 32
            }
            Place::Constant(value) => value,
            Place::Scc => self.scc.into(),
        }
    }

    /// The value of a scalar operand.
    #[inline]
    pub fn get(&self, place: Place) -> u64 {
        // These tests are quicker than a jump through a table.
        if let Place::Sgpr(sgpr) = place {
            return self.sgprs[usize::from(sgpr % 128)].into();
        }
        if let Place::Constant(value) = place { value } else { self.lane(place, 0) }
    }

    /// Writes a scalar operand.
    #[inline]
    pub fn set(&mut self, place: Place, value: u64) {
        match place {
            Place::Sgpr(sgpr) => self.sgprs[usize::from(sgpr)] = value as u32,
            Place::SgprPair(first) => self.set_pair(first.into(), value),
            _ => {}
        }
    }

    /// The first `N` dwords of a descriptor. `null` reads as zeros.
    pub fn descriptor<const N: usize>(&self, place: Place) -> [u32; N] {
        std::array::from_fn(|word| match place {
            Place::Sgpr(first) => self.sgprs.get(usize::from(first) + word).copied().unwrap_or(0),
            _ => 0,
        })
    }
}

/// The lanes of a mask, from the lowest.
#[inline]
pub(crate) fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}
