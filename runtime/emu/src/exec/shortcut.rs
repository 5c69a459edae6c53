//! The common instructions that need nothing but their wave, each with all that can be worked out when it is decoded.

use amdc_isa::Op::*;
use amdc_isa::{Inst, Wait};

use super::Flow;
use super::scalar::Scalar;
use crate::alu::{Direct, Lanes};
use crate::analyse::Operands;
use crate::check::counters::Limits;
use crate::hardware::Hardware;
use crate::wave::Wave;

#[repr(u8)]
pub(crate) enum Shortcut {
    /// It takes the general way.
    None,
    /// A no-op or a hint.
    Idle,
    Wait(Limits),
    Scalar(Scalar),
    Vector(Box<[Direct]>),
}

impl Shortcut {
    /// `direct` covers all of the instruction, or is empty.
    pub fn of(inst: &Inst, operands: &Operands, direct: Vec<Direct>, hardware: &Hardware) -> Self {
        if !direct.is_empty() {
            return Self::Vector(direct.into());
        }
        if let Some(Wait { load, store, ds, km, sample, .. }) = Wait::of(inst, hardware.target) {
            return Self::Wait(Limits([load, store, ds, km, sample]));
        }
        match inst.op {
            s_nop | s_clause | s_delay_alu | s_set_inst_prefetch_distance | s_waitcnt_depctr => Self::Idle,
            // Nothing that the first counts is ever outstanding.
            s_wait_bvhcnt | s_setprio | s_wakeup | s_icache_inv => Self::Idle,
            _ => Scalar::new(inst, operands).map_or(Self::None, Self::Scalar),
        }
    }

    /// Runs the instruction, or does nothing and leaves it to the general way.
    #[inline(always)]
    pub fn run(&self, wave: &mut Wave, lanes: &mut Lanes, hardware: &Hardware) -> Option<Flow> {
        match self {
            Self::None => return None,
            Self::Idle => {}
            Self::Wait(limits) => return Some(Flow::Stall(wave.counters.wait(*limits))),
            Self::Scalar(scalar) => scalar.run(wave),
            Self::Vector(parts) => Direct::run(parts, wave, &mut lanes.direct, hardware).then_some(())?,
        }
        Some(Flow::Next)
    }
}
