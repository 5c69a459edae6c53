//! The cycle model: one compute unit, with fixed issue costs and latencies.
//!
//! The ALUs' figures are columns of the instruction table, and those of branches and memory are LLVM's;
//! `docs/emulator.md` lists all. They are the same for every compiler's code, and are not to be tuned.

use amdc_isa::{Inst, Kind, Pipe, Timing};

use crate::effects::{Effects, Sgprs, Span, Unit, bits};
use crate::hardware::Hardware;

const SMEM_LATENCY: u16 = 20;
const LDS_LATENCY: u16 = 20;
const VMEM_LATENCY: u16 = 320;
pub(crate) const TAKEN_BRANCH: u64 = 32;
/// The cycles in a unit of `s_sleep`.
pub(crate) const SLEEP: u64 = 64;
/// The dwords that LDS moves in a cycle.
const LDS_DWORDS: usize = 32;
/// The most workgroups of more than one wave on a compute unit, which has that many barriers.
const BARRIERS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cost {
    pipe: Pipe,
    /// Cycles for which the pipe takes nothing else.
    busy: u16,
    /// Cycles for which a matrix instruction also holds the VALU.
    holds_valu: u16,
    /// Cycles until the wave may issue again.
    pub issue: u16,
    /// Cycles until the result is there.
    pub latency: u16,
}

impl Cost {
    /// Of a hint, or of padding.
    pub const FREE: Self = Self { pipe: Pipe::Control, busy: 0, holds_valu: 0, issue: 0, latency: 0 };

    pub fn of(inst: &Inst, effects: &Effects, hardware: &Hardware) -> Self {
        let (target, info) = (hardware.target, inst.op.info());
        let Timing { busy, holds_valu, issue, latency } = match inst.op.matrix().and_then(|m| m.resolved(&inst.mods)) {
            Some(matrix) => matrix.timing(target, hardware.wave),
            None => inst.op.timing(target, hardware.wave),
        };
        let data = [inst.defs[0], inst.srcs[1], inst.srcs[3]].into_iter().filter(|operand| operand.is_vector());
        let per_lane = match info.kind {
            Kind::LoadToLds(transfer) => usize::from(transfer.bytes / 4),
            _ => data.map(|operand| usize::from(operand.dwords())).sum(),
        };
        let dwords = hardware.lanes * per_lane.max(1);
        let memory = |busy: usize, latency: u16| (busy as u16, busy as u16 + latency);
        let (busy, latency) = match effects.unit {
            Unit::Control => return Self { issue: issue * u16::from(effects.wait_states), ..Self::FREE },
            Unit::Valu | Unit::Salu => (busy, latency),
            Unit::Smem => memory(1, SMEM_LATENCY),
            Unit::Lds => memory(dwords / LDS_DWORDS, LDS_LATENCY),
            _ => memory(dwords / if hardware.is_rdna() { 32 } else { 16 }, VMEM_LATENCY),
        };
        Self { pipe: inst.op.pipe(target), busy, holds_valu, issue, latency }
    }
}

/// On RDNA, the cycle at which each ALU result of a wave is there. Before RDNA the next instruction can always have it.
pub(crate) struct Scoreboard {
    /// The SGPRs, then the rows.
    ready: Vec<u64>,
}

impl Scoreboard {
    pub fn new(hardware: &Hardware) -> Self {
        Self { ready: vec![0; if hardware.is_rdna() { 128 + hardware.rows } else { 0 }] }
    }

    /// The cycle from which the instruction has its operands.
    #[inline]
    pub fn operands_at(&self, registers: &Registers) -> u64 {
        registers.read.iter().fold(0, |latest, &entry| self.ready[usize::from(entry)].max(latest))
    }

    #[inline]
    pub fn record(&mut self, registers: &Registers, ready: u64) {
        registers.written.iter().for_each(|&entry| self.ready[usize::from(entry)] = ready);
    }
}

/// An instruction's entries in the [`Scoreboard`].
pub(crate) struct Registers {
    read: Vec<u16>,
    written: Vec<u16>,
}

impl Registers {
    pub fn of(effects: &Effects, hardware: &Hardware) -> Self {
        let entries = |counts: bool, sgprs: Sgprs, spans: &[Span]| {
            let rows = spans.iter().flat_map(|span| span.rows()).map(|row| 128 + row);
            bits(sgprs).chain(rows).filter(|_| counts && hardware.is_rdna()).map(|entry| entry as u16).collect()
        };
        let is_alu = matches!(effects.unit, Unit::Valu | Unit::Salu);
        Self {
            read: entries(true, effects.sgpr_reads, &effects.vgpr_reads),
            written: entries(is_alu, effects.sgpr_writes, &effects.vgpr_writes),
        }
    }
}

/// The pipes of the compute unit, which serve instructions in the order that they become ready.
pub(crate) struct ComputeUnit {
    /// For each SIMD, the cycle from which each pipe is free. The shared pipes are those of the first.
    free: [[u64; Pipe::COUNT]; 4],
    /// The waves on each SIMD.
    waves: Vec<usize>,
}

impl ComputeUnit {
    pub fn new(hardware: &Hardware) -> Self {
        Self { free: [[0; Pipe::COUNT]; 4], waves: vec![0; if hardware.is_rdna() { 2 } else { 4 }] }
    }

    /// How many workgroups fit at once. One always does.
    pub fn resident_groups(&self, hardware: &Hardware, group_waves: usize, lds_bytes: u32) -> usize {
        let (target, descriptor) = (hardware.target, &hardware.descriptor);
        let per_simd =
            target.waves_with_vgprs(descriptor.vgprs, hardware.wave).min(target.waves_with_sgprs(descriptor.sgprs));
        let by_lds = (target.max_lds_bytes() / lds_bytes.max(1)) as usize;
        let by_barriers = if group_waves > 1 { BARRIERS } else { usize::MAX };
        (per_simd as usize * self.waves.len() / group_waves).min(by_lds).min(by_barriers).max(1)
    }

    /// Puts a new wave on the emptiest SIMD, and returns that.
    pub fn add_wave(&mut self) -> usize {
        let simd = (0..self.waves.len()).min_by_key(|&simd| self.waves[simd]).unwrap_or(0);
        self.waves[simd] += 1;
        simd
    }

    pub fn remove_wave(&mut self, simd: usize) {
        self.waves[simd] -= 1;
    }

    /// The cycle at which an instruction that is ready at `ready` issues.
    #[inline]
    pub fn issue(&mut self, simd: usize, cost: Cost, ready: u64) -> u64 {
        let owner = match cost.pipe {
            Pipe::Control => return ready,
            Pipe::Smem | Pipe::Lds | Pipe::Vmem => 0,
            _ => simd,
        };
        let free = &mut self.free[owner];
        let mut start = ready.max(free[cost.pipe as usize]);
        if cost.pipe == Pipe::Matrix {
            // Its turn on the VALU is booked in order of arrival, so that waiting for the matrix core stalls no other wave.
            let valu = &mut free[Pipe::Valu as usize];
            start = start.max(*valu);
            let from = if cost.holds_valu == cost.busy { start } else { ready.max(*valu) };
            *valu = from + u64::from(cost.holds_valu);
        }
        free[cost.pipe as usize] = start + u64::from(cost.busy);
        start
    }
}
