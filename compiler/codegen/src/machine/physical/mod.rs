//! A kernel after register allocation, in the one form that it has from there on: a flat list of [`Node`]s.
//!
//! Allocation's last step writes the nodes through a [`Writer`], `finish` changes them in place, and `emit` reads them.
//! Every operand is a physical register or a constant.

mod assembly;
mod before;
mod frame;
mod memory_model;
mod node;
mod registers;
mod writer;

use amdc_ir::{Pos, Symbol};
use amdc_isa::{Inst, Target};
use smallvec::SmallVec;

pub(crate) use self::before::{Before, Cures, FREE_VGPRS};
pub use self::node::{Node, Role};
pub(crate) use self::registers::{EXEC, GENERAL, M0, RegSet, Span, Touched, VCC, pairs, scalar_bits};
pub use self::writer::Writer;
pub(crate) use self::writer::{EVERYTHING, get_pc};
use crate::abi::{Mode, Needs, Registers};

/// A kernel's code, and what it needs to run.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// How it is compiled.
    pub mode: Mode,
    /// The inputs that its code expects, in the registers that [`Inputs`](crate::abi::Inputs) names.
    pub needs: Needs,
    /// Its code.
    pub code: Code,
    /// The registers that it needs, once it is finished.
    pub registers: Registers,
    /// Bytes of LDS for each workgroup.
    pub lds_bytes: u32,
    /// Bytes of scratch for each work-item.
    pub scratch_bytes: u32,
    /// How many SGPRs were spilled.
    pub sgpr_spills: u32,
    /// How many VGPRs were spilled.
    pub vgpr_spills: u32,
}

/// Nodes in layout order. Control falls from each to the next, except after `s_branch`, `s_endpgm` and a return,
/// and never off the end.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub(crate) nodes: Vec<Node>,
    /// The second halves of dual-issue pairs.
    pub(crate) duals: Vec<Inst>,
    /// One more than the largest label.
    pub(crate) labels: usize,
    /// The largest number of a [`Role::AwaitMarks`].
    pub(crate) most_marks: u8,
    /// What its [`Role::Data`]s refer to.
    pub(crate) symbols: Vec<Symbol>,
    /// The names of the functions that follow the kernel. They have the first labels.
    pub(crate) functions: Vec<String>,
}

impl Code {
    /// Visits each label and instruction in order, with the waits and no-ops before it as [`Role::Plain`] instructions.
    /// A dual-issue pair is visited once, as its first half.
    #[inline]
    pub fn spell(&self, target: Target, mut visit: impl FnMut(&Inst, Role)) {
        self.spell_with_positions(target, |inst, role, _| visit(inst, role));
    }

    /// [`Code::spell`], with the position of each.
    #[inline]
    pub fn spell_with_positions(&self, target: Target, mut visit: impl FnMut(&Inst, Role, Pos)) {
        for node in &self.nodes {
            if !node.before.is_nothing() {
                node.before.spell(&node.inst, target, &mut |inst| visit(&inst, Role::Plain, node.pos));
            }
            if node.is_inst() || node.label().is_some() {
                visit(&node.inst, node.role, node.pos);
            }
        }
    }

    /// The second half of the pair that has this [`Role::Dual`].
    pub fn second_half(&self, pair: u32) -> &Inst {
        &self.duals[pair as usize]
    }

    /// Removes the nodes that are gone.
    pub(crate) fn sweep(&mut self) {
        self.nodes.retain(|node| !matches!(node.role, Role::Gone));
    }

    /// For each label that heads a loop, the index of the last branch back to it. Empty if there is no loop.
    pub(crate) fn loop_ends(&self) -> Vec<Option<usize>> {
        let (mut seen, mut ends) = (SmallVec::<[bool; 64]>::from_elem(false, self.labels), Vec::new());
        for (at, node) in self.nodes.iter().enumerate() {
            match node.role {
                Role::Label(label) => seen[label as usize] = true,
                Role::Branch(label) if seen[label as usize] => {
                    ends.resize(self.labels, None);
                    ends[label as usize] = Some(at);
                }
                _ => {}
            }
        }
        ends
    }
}
