//! The rules that hardware leaves to the compiler. Each check follows the instructions that one wave executes, so it
//! sees across branches and calls, and reports only what this run would have risked.

pub(crate) mod counters;
pub(crate) mod matrix;
pub(crate) mod races;
pub(crate) mod rdna;
pub(crate) mod wait_states;

use crate::effects::Role;
use crate::fault::{Outcome, fault};
use crate::hardware::Hardware;
use crate::program::Step;
use crate::wave::Wave;

/// Checks that the wave may now execute step `number`, and remembers that it has.
#[inline]
pub(crate) fn before(wave: &mut Wave, steps: &[Step], number: u32, hardware: &Hardware) -> Outcome {
    let Step { effects, places, .. } = &steps[number as usize];
    wave.counters.check(effects)?;
    wave.recent.step(number, *places, |number| &steps[number as usize].effects, hardware)?;
    wave.running.step(effects, hardware)?;
    wave.hazards.step(effects, hardware)?;
    let (previous, address) = std::mem::replace(&mut wave.previous, (effects.role, effects.address));
    match (previous, effects.role) {
        (Role::Gws, Role::Wait { all: true, .. }) | (Role::Nop, Role::DeallocVgprs) => Ok(()),
        (Role::Gws, _) => {
            hazard(format_args!("s_waitcnt 0 must follow a GWS instruction"), address, "bundleInstWithWaitcnt")
        }
        (_, Role::DeallocVgprs) => {
            hazard(format_args!("s_nop must precede the release of the VGPRs"), address, "SIInsertWaitcnts")
        }
        _ => Ok(()),
    }
}

/// The fault for a hazard. `source` names the function of LLVM that guards against it.
fn hazard(what: std::fmt::Arguments, earlier: u32, source: &str) -> Outcome {
    fault!(Hazard, "hazard with the instruction at {earlier:#x}: {what} (see LLVM's {source})")
}
