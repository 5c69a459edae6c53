//! The cycle model: one compute unit, with fixed issue costs and latencies.
//!
//! The ALU, branch and memory figures are those of LLVM's `SISchedule.td`; `docs/emulator.md` lists all. They
//! are the same for every compiler's code, and are not to be tuned.

use amdc_isa::{Flags, Inst, Op, Type};

use crate::effects::{Effects, Unit, bits};
use crate::hardware::{Family, Hardware};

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

/// What an instruction keeps busy. The first three exist once for each SIMD.
#[derive(Clone, Copy, Debug)]
enum Pipe {
    Valu,
    Transcendental,
    Salu,
    Smem,
    Lds,
    Vmem,
}

/// The classes of VALU instruction, as `SISchedule.td` has them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Plain,
    Convert,
    Wide,
    IntMul,
    Trans,
    Double,
    DoubleAdd,
    DoubleConvert,
    DoubleTrans,
}

impl Class {
    fn of(op: Op) -> Self {
        let info = op.info();
        let converts = info.has(Flags::CONVERTS);
        let wide = |ty| matches!(ty, Type::B64 | Type::I64);
        match op {
            _ if info.has(Flags::TRANSCENDENTAL) && info.is_f64() => Self::DoubleTrans,
            _ if info.has(Flags::TRANSCENDENTAL) => Self::Trans,
            _ if info.has(Flags::QUARTER_RATE) => Self::IntMul,
            Op::v_fma_f64 | Op::v_fmac_f64 | Op::v_mul_f64 | Op::v_trig_preop_f64 => Self::Double,
            Op::v_div_scale_f64 | Op::v_div_fmas_f64 | Op::v_div_fixup_f64 => Self::Double,
            _ if info.is_f64() && converts => Self::DoubleConvert,
            _ if info.is_f64() => Self::DoubleAdd,
            _ if converts && !info.defs[0].is_packed() => Self::Convert,
            _ if wide(info.defs[0]) || wide(info.srcs[0]) => Self::Wide,
            _ => Self::Plain,
        }
    }

    /// Before RDNA, how many times four cycles it takes; from RDNA, its latency in cycles.
    fn figure(self, family: Family) -> u16 {
        let figures = match family {
            Family::Gcn3 | Family::Gcn5 | Family::Cdna1 => [1, 4, 2, 4, 4, 16, 8, 4, 16],
            Family::Cdna2 | Family::Cdna3 => [1, 4, 1, 1, 4, 1, 1, 1, 4],
            Family::Rdna1 | Family::Rdna2 => [5, 5, 6, 8, 10, 22, 22, 22, 24],
            Family::Rdna3 => [5, 5, 6, 8, 10, 38, 38, 38, 40],
            Family::Rdna4 => [5, 5, 6, 8, 9, 38, 38, 38, 40],
        };
        figures[self as usize]
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cost {
    pipe: Option<Pipe>,
    /// Cycles for which the pipe takes nothing else.
    busy: u16,
    /// Cycles until the wave may issue again.
    pub issue: u16,
    /// Cycles until the result is there.
    pub latency: u16,
}

impl Cost {
    /// Of a hint, or of padding.
    pub const FREE: Self = Self { pipe: None, busy: 0, issue: 0, latency: 0 };

    pub fn of(inst: &Inst, effects: &Effects, hardware: &Hardware) -> Self {
        // Before RDNA, each SIMD gets its turn to issue every fourth cycle.
        let turn = if hardware.is_rdna() { 1 } else { 4 };
        let data = [inst.defs[0], inst.srcs[1], inst.srcs[3]].into_iter().filter(|operand| operand.is_vector());
        let dwords = hardware.lanes * data.map(|operand| usize::from(operand.dwords())).sum::<usize>().max(1);
        let memory = |pipe, busy: usize, latency: u16| (Some(pipe), busy as u16, turn, busy as u16 + latency);
        let (pipe, busy, issue, latency) = match effects.unit {
            Unit::Valu => return Self::valu(Class::of(inst.op), hardware),
            Unit::Control => (None, 0, turn * u16::from(effects.wait_states), 0),
            Unit::Salu => {
                let info = inst.op.info();
                (Some(Pipe::Salu), turn, turn, if info.defs[0].is_float() || info.srcs[0].is_float() { 4 } else { 2 })
            }
            Unit::Smem => memory(Pipe::Smem, 1, SMEM_LATENCY),
            Unit::Lds => memory(Pipe::Lds, dwords / LDS_DWORDS, LDS_LATENCY),
            _ => memory(Pipe::Vmem, dwords / if hardware.is_rdna() { 32 } else { 16 }, VMEM_LATENCY),
        };
        Self { pipe, busy, issue, latency }
    }

    fn valu(class: Class, hardware: &Hardware) -> Self {
        let figure = class.figure(hardware.family);
        if !hardware.is_rdna() {
            return Self { pipe: Some(Pipe::Valu), busy: 4 * figure, issue: 4 * figure, latency: 0 };
        }
        let passes = hardware.lanes as u16 / 32;
        // The pipeline is four stages deeper than an instruction's issue. Transcendentals run beside it.
        let (pipe, each) = if class == Class::Trans { (Pipe::Transcendental, 4) } else { (Pipe::Valu, figure - 4) };
        let issue = if class == Class::Trans { passes } else { each * passes };
        Self { pipe: Some(pipe), busy: each * passes, issue, latency: figure }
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
    pub fn operands_at(&self, effects: &Effects) -> u64 {
        let Some((sgprs, rows)) = self.ready.split_at_checked(128) else { return 0 };
        let mut latest = bits(effects.sgpr_reads).fold(0, |latest, sgpr| sgprs[sgpr].max(latest));
        for span in &effects.vgpr_reads {
            latest = rows[span.rows()].iter().fold(latest, |latest, &ready| ready.max(latest));
        }
        latest
    }

    #[inline]
    pub fn record(&mut self, effects: &Effects, ready: u64) {
        if let (Unit::Valu | Unit::Salu, Some((sgprs, rows))) = (effects.unit, self.ready.split_at_mut_checked(128)) {
            bits(effects.sgpr_writes).for_each(|sgpr| sgprs[sgpr] = ready);
            effects.vgpr_writes.iter().for_each(|span| rows[span.rows()].fill(ready));
        }
    }
}

/// The pipes of the compute unit, which serve instructions in the order that they become ready.
pub(crate) struct ComputeUnit {
    /// For each SIMD, the cycle from which each pipe is free. The shared pipes are those of the first.
    free: [[u64; 6]; 4],
    /// The waves on each SIMD.
    waves: Vec<usize>,
}

impl ComputeUnit {
    pub fn new(hardware: &Hardware) -> Self {
        Self { free: [[0; 6]; 4], waves: vec![0; if hardware.is_rdna() { 2 } else { 4 }] }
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
        let Some(pipe) = cost.pipe else { return ready };
        let owner = if matches!(pipe, Pipe::Smem | Pipe::Lds | Pipe::Vmem) { 0 } else { simd };
        let free = &mut self.free[owner][pipe as usize];
        let start = ready.max(*free);
        *free = start + u64::from(cost.busy);
        start
    }
}
