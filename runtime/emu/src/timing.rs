//! The cycle model: one compute unit, with fixed issue costs and latencies.
//!
//! The ALUs' figures are columns of the instruction table, and those of branches and memory are LLVM's;
//! `docs/emulator.md` lists all. They are the same for every compiler's code, and are not to be tuned.

use amdc_isa::{Inst, Kind, Pipe, Timing};
use smallvec::SmallVec;

use crate::effects::{Effects, Sgprs, Span, Unit, bits};
use crate::hardware::Hardware;

const SMEM_LATENCY: u16 = 20;
const LDS_LATENCY: u16 = 20;
const VMEM_LATENCY: u16 = 320;
pub(crate) const TAKEN_BRANCH: u32 = 32;
/// The cycles in a unit of `s_sleep`.
pub(crate) const SLEEP: u64 = 64;
/// The most instructions that a wave runs ahead of their turns.
pub(crate) const RUN_AHEAD: usize = 64;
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

// The entries of a scoreboard: two that pad an instruction's lists, the SGPRs, and the rows.
const NEVER_WRITTEN: u16 = 0;
const NEVER_READ: u16 = 1;
const FIRST_SGPR: usize = 2;
const FIRST_ROW: usize = FIRST_SGPR + 128;

/// What the model needs to know of an instruction.
pub(crate) struct Usage {
    pub cost: Cost,
    /// Its entries in the scoreboard. Lists of one length need no branches.
    read: [u16; 6],
    written: [u16; 2],
    /// The reads and the writes that those have no room for.
    more: Option<Box<[Vec<u16>; 2]>>,
}

impl Usage {
    pub fn of(cost: Cost, effects: &Effects) -> Self {
        let entries = |sgprs: Sgprs, spans: &[Span]| -> SmallVec<[u16; 8]> {
            let rows = spans.iter().flat_map(|span| span.rows()).map(|row| FIRST_ROW + row);
            bits(sgprs).map(|sgpr| FIRST_SGPR + sgpr).chain(rows).map(|entry| entry as u16).collect()
        };
        let mut reads = entries(effects.sgpr_reads, &effects.vgpr_reads);
        let is_alu = matches!(effects.unit, Unit::Valu | Unit::Salu);
        let mut writes = if is_alu { entries(effects.sgpr_writes, &effects.vgpr_writes) } else { SmallVec::new() };
        let read = std::array::from_fn(|_| reads.pop().unwrap_or(NEVER_WRITTEN));
        let written = std::array::from_fn(|_| writes.pop().unwrap_or(NEVER_READ));
        let more = (reads.len() + writes.len() > 0).then(|| Box::new([reads.to_vec(), writes.to_vec()]));
        Self { cost, read, written, more }
    }
}

/// An instruction that has run ahead of its turn.
#[derive(Clone, Copy)]
pub(crate) struct Pending {
    pub number: u32,
    /// The cycles from its issue to the wave's next turn.
    pub delay: u32,
    /// The end of the wait that it is, or 0.
    pub until: u64,
}

/// A wave as the model sees it.
#[repr(align(64))]
pub(crate) struct Agenda {
    pub simd: usize,
    /// On RDNA, the cycle at which each ALU result is there. Before RDNA the next instruction can always have it.
    scoreboard: Option<Box<[u64]>>,
    /// In order. The first `issued` of them have had their turn.
    pending: Vec<Pending>,
    issued: usize,
}

impl Agenda {
    pub fn new(hardware: &Hardware) -> Self {
        let scoreboard = hardware.is_rdna().then(|| vec![0; FIRST_ROW + hardware.rows].into());
        Self { simd: 0, scoreboard, pending: Vec::with_capacity(RUN_AHEAD), issued: 0 }
    }

    /// The cycle from which the instruction has its operands.
    #[inline(always)]
    pub fn operands_at(&self, usage: &Usage) -> u64 {
        let Some(ready) = &self.scoreboard else { return 0 };
        let latest = |latest: u64, &entry: &u16| latest.max(ready[usize::from(entry)]);
        let first = usage.read.iter().fold(0, latest);
        usage.more.as_ref().map_or(first, |more| more[0].iter().fold(first, latest))
    }

    /// Issues an instruction that has its operands at `ready`, and returns the cycle of that.
    #[inline(always)]
    pub fn issue(&mut self, usage: &Usage, ready: u64, unit: &mut ComputeUnit) -> u64 {
        let now = unit.issue(self.simd, usage.cost, ready);
        if let Some(ready) = &mut self.scoreboard {
            let mut record = |&entry: &u16| ready[usize::from(entry)] = now + u64::from(usage.cost.latency);
            usage.written.iter().for_each(&mut record);
            usage.more.iter().for_each(|more| more[1].iter().for_each(&mut record));
        }
        now
    }

    /// Starts a new run of pending instructions, once all have had their turn.
    pub fn clear(&mut self) {
        self.pending.clear();
        self.issued = 0;
    }

    #[inline]
    pub fn push(&mut self, pending: Pending) {
        self.pending.push(pending);
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.issued == self.pending.len()
    }

    /// Issues pending instructions from the cycle `ready` on, and returns that of the wave's next turn. If it
    /// `has_turn`, the first may take a pipe. The others go at once only if they need none.
    #[inline(always)]
    pub fn advance(&mut self, mut ready: u64, has_turn: bool, usages: &[Usage], unit: &mut ComputeUnit) -> u64 {
        if has_turn {
            let Pending { number, delay, until } = self.pending[self.issued];
            ready = until.max(self.issue(&usages[number as usize], ready, unit) + u64::from(delay));
            self.issued += 1;
        }
        while let Some(&Pending { number, delay, until }) = self.pending.get(self.issued) {
            let usage = &usages[number as usize];
            ready = ready.max(self.operands_at(usage));
            if usage.cost.pipe != Pipe::Control {
                break;
            }
            ready = until.max(self.issue(usage, ready, unit) + u64::from(delay));
            self.issued += 1;
        }
        ready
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
    #[inline(always)]
    fn issue(&mut self, simd: usize, cost: Cost, ready: u64) -> u64 {
        let owner = match cost.pipe {
            Pipe::Control => return ready,
            Pipe::Smem | Pipe::Lds | Pipe::Vmem => 0,
            _ => simd,
        };
        let free = &mut self.free[owner % 4];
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
