//! A kernel after register allocation: what `allocate` makes and `finish` takes.
//!
//! Every operand is a physical register or a constant. There are no waits, no-ops or cache bits yet, and no prologue.
//! VALU instructions are in `Form::Vop3` where they have it, unless they need another form. Finishing owns the two
//! SGPRs above [`Mode::max_sgprs`] and, where LDS accesses need it set, M0. An AGPR is an `Operand::Agpr`: of a
//! `v_accvgpr_*` in its native form, or where the files are one, the result or data of a load or store.

use amdc_ir::{Access, Fence, Space};
use amdc_isa::{Inst, Op, Operand};

use crate::abi::{Mode, Needs};

/// One step of a kernel. Control falls from each item to the next, except after `s_branch` and [`Item::Return`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    /// The start of a block. Blocks have small, distinct numbers, in any order. A branch to an earlier one makes a loop.
    Label(u32),
    /// An instruction that needs nothing from the memory model: arithmetic, a shuffle, a spill, a load of arguments.
    Inst(Inst),
    /// A load, a store or an atomic, with its cache bits clear. A returning atomic is one with a result.
    Memory(Inst, Access, Space),
    /// A fence.
    Fence(Fence),
    /// Waits for the workgroup's other waves, and orders no memory.
    Barrier,
    /// `s_branch` or an `s_cbranch_*`, to a block. A skip (`s_cbranch_execz`) is dropped if all that it skips is a little
    /// vector arithmetic.
    Branch(Op, u32),
    /// Puts the address of a byte of the module's constant data into a pair of SGPRs. Clobbers SCC.
    DataAddress {
        /// The first register of the pair.
        sgpr: u8,
        /// The byte.
        offset: u32,
    },
    /// Sets global wave sync resource 0 to the value in this VGPR. Clobbers SCC and M0.
    GwsInit(Operand),
    /// Ends the launch with an error. Some lane must be active.
    Trap {
        /// A pair of SGPRs with the address of the queue, where the target needs that.
        queue: Operand,
    },
    /// Ends the wave.
    Return,
}

/// A kernel that is ready to be finished.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// How it is compiled.
    pub mode: Mode,
    /// The inputs that its code expects, in the registers that [`Inputs`](crate::abi::Inputs) names.
    pub needs: Needs,
    /// Its code, in layout order. Control never falls off the end.
    pub items: Vec<Item>,
    /// Bytes of LDS for each workgroup.
    pub lds_bytes: u32,
    /// Bytes of scratch for each work-item.
    pub scratch_bytes: u32,
    /// How many SGPRs were spilled.
    pub sgpr_spills: u32,
    /// How many VGPRs were spilled.
    pub vgpr_spills: u32,
}

impl Kernel {
    /// A kernel of this code that uses neither LDS nor scratch.
    pub fn new(mode: Mode, needs: Needs, items: Vec<Item>) -> Self {
        Kernel { mode, needs, items, lds_bytes: 0, scratch_bytes: 0, sgpr_spills: 0, vgpr_spills: 0 }
    }
}
