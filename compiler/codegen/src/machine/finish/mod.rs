//! Everything after register allocation: from physical code to the instructions that run.
//!
//! The passes change a kernel's nodes in place. The first few rewrite them; the later ones only note on each node what must
//! come before it, so that a pass can visit a loop again and change its mind.

mod branches;
mod constants;
mod dual_issue;
mod flow;
mod hazards;
mod hints;
mod layout;
mod registers;
mod rename;
mod scalar;
mod shorten;
mod waits;

use crate::abi::Inputs;
use crate::machine::physical::Kernel;

/// Makes a kernel ready to be emitted.
///
/// `cautious` is for finding a fault: it waits for every memory access as soon as it is issued, and leaves out the passes
/// that only make the code smaller or faster.
pub fn finish(kernel: &mut Kernel, cautious: bool) {
    let Kernel { mode, needs, code, registers, .. } = kernel;
    let inputs = Inputs::new(mode, needs);
    if !cautious {
        branches::run(code);
        if scalar::run(mode, code) {
            branches::run(code);
        }
        if code.labels > 1 {
            constants::run(code);
        }
        rename::run(mode, &inputs, code);
        shorten::run(mode, code);
        dual_issue::run(mode, code);
    }
    *registers = registers::count(mode.target, &inputs, code);
    waits::run(mode, code, registers.vgprs, cautious);
    hazards::run(mode, code);
    if !cautious {
        hints::run(mode, code);
    }
    layout::run(mode, &inputs, code, registers);
}

#[cfg(test)]
mod tests;
