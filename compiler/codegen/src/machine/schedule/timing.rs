//! How long instructions take, roughly. The figures follow LLVM's `SISchedule.td`.

use amdc_isa::{Flags, Type, Unit};

use crate::abi::Mode;
use crate::machine::mir::InstRef;

/// What a block's terminator takes.
pub const BRANCH: u32 = 16;

/// In cycles.
#[derive(Clone, Copy, Default)]
pub struct Timing {
    /// Until the wave may issue again.
    pub issue: u32,
    /// Until the result is there.
    pub latency: u32,
    /// For a load: how long before its use it is worth issuing. Caches miss and pipes queue, so this is generous.
    pub lead: u32,
}

impl Timing {
    pub fn of(inst: InstRef, mode: &Mode) -> Timing {
        // Before RDNA a wave issues every fourth cycle, and arithmetic has no latency beyond that.
        let is_pipelined = mode.target.has_wave32();
        let turn = if is_pipelined { 1 } else { 4 };
        let load = |latency, lead| Timing { issue: turn, latency, lead: if inst.defs.is_empty() { 0 } else { lead } };
        let Some(info) = inst.info() else { return Timing { issue: 4 * turn, ..Timing::default() } };
        match info.unit() {
            Unit::Vmem => load(330, 500),
            Unit::Ds => load(28, 64),
            Unit::Smem => load(24, 1000),
            Unit::Salu | Unit::Control => Timing { issue: turn, latency: 2, lead: 0 },
            Unit::Valu => {
                let is_wide = matches!(info.defs[0], Type::B64 | Type::I64);
                let (passes, latency) = match () {
                    () if info.is_f64() => (if mode.target.has_packed_f32() { 1 } else { 16 }, 22),
                    () if info.has(Flags::TRANSCENDENTAL) => (if is_pipelined { 1 } else { 4 }, 10),
                    () if info.has(Flags::QUARTER_RATE) => (4, 8),
                    () if is_wide => (2, 6),
                    () => (1, 5),
                };
                match is_pipelined {
                    true => Timing { issue: passes * u32::from(mode.wave.mask_dwords()), latency, lead: 0 },
                    false => Timing { issue: 4 * passes, latency: 0, lead: 0 },
                }
            }
        }
    }
}
