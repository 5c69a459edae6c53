//! What an instruction keeps busy, and how long others must wait for its result.
//!
//! The figures of the ALUs and the matrix core are columns of the instruction table. Those of memory are estimates.
//! A hazard counts as latency, so that other work fills the wait states. `finish` alone answers for their being there.

use amdc_isa::{Flags, Form, Format, HazardClass, Mods, Op, OpInfo, Pipe, Sel, Target, Unit};

use crate::abi::Mode;
use crate::machine::mir::{Bank, InstRef, Kernel};

/// The cycles of a wait state, before RDNA.
const WAIT_STATE: u16 = 4;

/// The memories that loads come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Global,
    Lds,
    Scalar,
}

impl Source {
    /// The cycles until a load is back, once its data has moved.
    pub fn latency(self) -> u16 {
        match self {
            Source::Global => 320,
            Source::Lds => 28,
            Source::Scalar => 24,
        }
    }

    /// How long before its use a load is worth issuing. Caches miss and pipes queue, so this is generous.
    pub fn lead(self) -> i32 {
        match self {
            Source::Global => 500,
            Source::Lds => 64,
            Source::Scalar => 1000,
        }
    }
}

/// In cycles.
#[derive(Clone, Copy)]
pub struct Cost {
    pub op: Option<Op>,
    pub pipe: Pipe,
    /// For a load with a result: where that comes from.
    pub source: Option<Source>,
    hazard: HazardClass,
    /// Whether its result goes to a field of a register, and so is not forwarded.
    writes_field: bool,
    /// Until the wave may issue again.
    pub issue: u16,
    /// Until its pipe is free.
    pub busy: u16,
    /// Until a matrix instruction lets others use the vector ALU.
    pub holds_valu: u16,
    /// Until the result is there.
    pub latency: u16,
}

impl Cost {
    pub const FREE: Cost = Cost {
        op: None,
        pipe: Pipe::Control,
        source: None,
        hazard: HazardClass::Plain,
        writes_field: false,
        issue: 0,
        busy: 0,
        holds_valu: 0,
        latency: 0,
    };

    #[inline]
    pub fn of(kernel: &Kernel, inst: InstRef, mode: &Mode) -> Cost {
        let (Some(op), target) = (inst.op(), mode.target) else { return Cost::FREE };
        let (timing, pipe) = (op.timing(target, mode.wave), op.pipe(target));
        let cost = Cost {
            op: Some(op),
            pipe,
            source: None,
            hazard: op.hazard_class(target),
            writes_field: target.has_forwarding_hazards() && writes_field(inst, op.info()),
            issue: timing.issue,
            busy: timing.busy,
            holds_valu: timing.holds_valu,
            latency: timing.latency,
        };
        let (source, dwords_a_cycle) = match pipe {
            Pipe::Vmem => (Source::Global, if target.has_pipelined_valu() { 32 } else { 16 }),
            Pipe::Lds => (Source::Lds, 32),
            Pipe::Smem => (Source::Scalar, u16::MAX),
            _ => return cost,
        };
        let data = inst.defs.first().copied().unwrap_or(inst.src(amdc_isa::slot::DATA));
        let transfer = kernel.regs(&data).len().max(1) as u16 * mode.wave.lanes() as u16 / dwords_a_cycle;
        // Vector memory queues its work, and its caches do best if neighbouring accesses stay together.
        let busy = if source == Source::Lds { transfer } else { 0 };
        let latency = source.latency() + transfer;
        Cost { source: Some(source).filter(|_| !inst.defs.is_empty()), busy, latency, ..cost }
    }

    /// The cost of `self` and then `next`, which nothing comes between.
    pub fn then(self, next: Cost) -> Cost {
        Cost { issue: self.issue.saturating_add(next.issue), latency: self.issue.saturating_add(next.latency), ..next }
    }

    /// The cycles from its issue until `reader` can have its result, which is in `bank`.
    #[inline]
    pub fn until(&self, reader: InstRef, bank: Bank, target: Target) -> u16 {
        match (self.pipe, reader.op()) {
            (Pipe::Valu | Pipe::Matrix, Some(op)) if target.needs_wait_states() => {
                self.latency + WAIT_STATE * self.wait_states(reader, op, bank, target)
            }
            _ => self.latency,
        }
    }

    fn wait_states(&self, reader: InstRef, op: Op, bank: Bank, target: Target) -> u16 {
        let (info, forwards) = (op.info(), !target.has_forwarding_hazards());
        let is_valu = info.unit() == Unit::Valu;
        match self.hazard {
            _ if bank == Bank::Scalar => match info.unit() {
                Unit::Vmem => 5,
                Unit::Valu if info.has(Flags::READS_VCC | Flags::ANY_LANE) => 4,
                Unit::Valu if !forwards => 2,
                _ => 0,
            },
            // A product or a dot product that adds to the last one gets the sum forwarded.
            HazardClass::Dot | HazardClass::Xdl | HazardClass::Sgemm | HazardClass::Dgemm if self.op == Some(op) => 0,
            HazardClass::Xdl | HazardClass::Sgemm | HazardClass::Dgemm => 3,
            HazardClass::Dot if target.has_dot_hazards() => 3,
            _ if reader.form == Form::Dpp || op.pipe(target) == Pipe::Matrix => 2,
            _ if forwards || !is_valu => 0,
            HazardClass::Transcendental => u16::from(!info.has(Flags::TRANSCENDENTAL)),
            _ => u16::from(self.writes_field || info.has(Flags::SCALAR_RESULT)),
        }
    }
}

fn writes_field(inst: InstRef, info: &OpInfo) -> bool {
    match (inst.form, info.format) {
        (Form::Sdwa, _) => inst.mods().dst_sel != Sel::Dword,
        (_, Format::Vop3p) if info.has(Flags::MIX) => info.has(Flags::WRITES_HALF) || inst.mods().mix_f16 & 1 != 0,
        (_, Format::Vop3p) => !info.has(Flags::AGPR_MOVE) && inst.mods().hi_from_lo & 1 == 0,
        (_, Format::Vop) => inst.mods().op_sel & Mods::DST_HI != 0,
        _ => false,
    }
}

/// One wave's time, and when each pipe is free for it.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub now: u32,
    free: [u32; Pipe::COUNT],
}

impl Clock {
    /// When an instruction can issue whose operands are there at `ready`.
    #[inline]
    pub fn start(&self, cost: &Cost, ready: u32) -> u32 {
        self.now.max(ready).max(self.free[cost.pipe as usize])
    }

    #[inline]
    pub fn issue(&mut self, cost: &Cost, start: u32) {
        self.now = start + u32::from(cost.issue);
        self.free[cost.pipe as usize] = start + u32::from(cost.busy);
        if cost.holds_valu > 0 {
            self.free[Pipe::Valu as usize] = start + u32::from(cost.holds_valu);
        }
    }
}
