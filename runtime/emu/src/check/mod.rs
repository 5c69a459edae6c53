//! The rules that hardware leaves to the compiler. Each check follows the instructions that one wave executes, so it
//! sees across branches and calls, and reports only what this run would have risked.

pub(crate) mod counters;
pub(crate) mod history;
pub(crate) mod matrix;
pub(crate) mod races;
mod rdna;
pub(crate) mod wait_states;

use crate::fault::{Outcome, fault};

/// The fault for a hazard. `source` names the function of LLVM that guards against it.
fn hazard(what: std::fmt::Arguments, earlier: u32, source: &str) -> Outcome {
    fault!(Hazard, "hazard with the instruction at {earlier:#x}: {what} (see LLVM's {source})")
}
