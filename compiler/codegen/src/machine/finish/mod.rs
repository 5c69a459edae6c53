//! Everything after register allocation: from physical code to the instructions that run.
//!
//! The passes share one flat list of [`node::Node`]s. The first few rewrite it; the later ones only note on each node what
//! must come before it, so that a pass can visit a loop again and change its mind. `layout` then spells it all out.

mod branches;
mod dual_issue;
mod flow;
mod hazards;
mod hints;
mod layout;
mod lower;
mod memory_model;
mod node;
mod registers;
mod rename;
mod scalar;
mod shorten;
mod waits;

use amdc_isa::Inst;

use crate::abi::Registers;
use crate::machine::physical::Kernel;

/// One line of finished code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    /// An instruction. One in `Form::DualX` shares its encoding with the next.
    Inst(Inst),
    /// The start of a block.
    Label(u32),
    /// A branch, with its offset filled in, and its target.
    Branch(Inst, u32),
    /// An instruction whose literal is to be half of the distance from the end of the last `s_getpc_b64` to constant data.
    Data {
        /// The instruction, with any literal.
        inst: Inst,
        /// The byte of the module's data.
        offset: u32,
        /// Whether it takes the high half.
        high: bool,
    },
}

/// A kernel's finished code.
#[derive(Clone, Debug, Default)]
pub struct Finished {
    /// All of it, from the entry point on.
    pub lines: Vec<Line>,
    /// The registers that it needs.
    pub registers: Registers,
}

/// Finishes kernels, and keeps its memory from one to the next.
#[derive(Debug, Default)]
pub struct Finisher {
    /// For finding a fault: wait for every memory access as soon as it is issued, and leave out the passes that only
    /// make the code smaller or faster.
    pub cautious: bool,
    program: node::Program,
    finished: Finished,
}

impl Finisher {
    /// Finishes a kernel.
    pub fn run(&mut self, kernel: &Kernel) -> &Finished {
        let Finisher { cautious, program, finished } = self;
        let mode = &kernel.mode;
        lower::run(kernel, program);
        if !*cautious {
            branches::run(program);
            if scalar::run(mode, program) {
                branches::run(program);
            }
            rename::run(kernel, program);
            shorten::run(mode, program);
            dual_issue::run(mode, program);
        }
        finished.registers = registers::count(kernel, program);
        waits::run(mode, program, finished.registers.vgprs, *cautious);
        hazards::run(mode, program);
        if !*cautious {
            hints::run(mode, program);
        }
        layout::run(kernel, program, finished);
        finished
    }
}

#[cfg(test)]
mod tests;
