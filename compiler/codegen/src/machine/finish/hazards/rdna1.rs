//! The hazards of gfx1010. Each is a write that overtakes an earlier read by another unit.

use amdc_isa::{Format, Unit};

use crate::machine::finish::flow::{Analysis, grow};
use crate::machine::physical::{Cures, EXEC, Node, Role};

pub struct Hazards;

const LDS: u8 = 1;
const VECTOR_MEMORY: u8 = 2;

#[derive(Clone, Copy, Default)]
pub struct State {
    /// What vector memory and LDS instructions may not have read yet.
    read_by_vector_memory: u128,
    /// What scalar loads may not have read yet.
    read_by_scalar_memory: u128,
    /// Something other than the VALU may not have read EXEC yet.
    exec_read: bool,
    /// The kinds that the last access may have been of.
    last_access: u8,
    /// Those of them that a branch has followed.
    last_access_before_branch: u8,
}

impl Analysis for Hazards {
    type State = State;

    fn join(into: &mut State, from: &State) -> bool {
        grow(&mut into.read_by_vector_memory, from.read_by_vector_memory)
            | grow(&mut into.read_by_scalar_memory, from.read_by_scalar_memory)
            | grow(&mut into.exec_read, from.exec_read)
            | grow(&mut into.last_access, from.last_access)
            | grow(&mut into.last_access_before_branch, from.last_access_before_branch)
    }

    fn worst() -> State {
        let (any, all) = (LDS | VECTOR_MEMORY, !0);
        State {
            read_by_vector_memory: all,
            read_by_scalar_memory: all,
            exec_read: true,
            last_access: any,
            last_access_before_branch: any,
        }
    }

    fn step(&self, state: &mut State, nodes: &mut [Node], at: usize) {
        let node = &mut nodes[at];
        let (reads, writes, wait) = (node.reads.scalar, node.writes.scalar, node.before.wait);
        if wait.km == Some(0) || wait.ds == Some(0) {
            state.read_by_scalar_memory = 0;
        }
        let mut alu = Cures::NONE;
        match node.unit {
            Unit::Valu => {
                // `fixSMEMtoVectorWriteHazards`
                node.before.set(Cures::SCALAR_FILLER, writes & state.read_by_scalar_memory != 0);
                if node.before.has(Cures::SCALAR_FILLER) {
                    state.read_by_scalar_memory = 0;
                }
                // `fixVcmpxExecWARHazard`
                alu = Cures::SA_SDST.when(state.exec_read && writes & EXEC != 0);
                state.exec_read &= writes == 0;
                state.read_by_vector_memory = 0;
            }
            Unit::Salu | Unit::Smem => {
                // `fixVMEMtoScalarWriteHazards`
                if writes & state.read_by_vector_memory != 0 {
                    (alu, state.read_by_vector_memory) = (Cures::VM_VSRC, 0);
                }
                state.read_by_scalar_memory =
                    if node.unit == Unit::Smem { state.read_by_scalar_memory | reads } else { 0 };
            }
            Unit::Ds | Unit::Vmem => state.read_by_vector_memory |= reads,
            Unit::Control => {}
        }
        node.before.choose(Cures::ALU_WAIT, alu);
        state.exec_read |= node.unit != Unit::Valu && reads & EXEC != 0;
        separate_accesses(state, node);
    }
}

/// `fixLdsBranchVmemWARHazard`: stores must drain between an LDS and a vector memory access that a branch divides.
fn separate_accesses(state: &mut State, node: &mut Node) {
    if node.before.wait.store == Some(0) {
        (state.last_access, state.last_access_before_branch) = (0, 0);
    }
    let kind = match node.unit {
        Unit::Ds => LDS,
        Unit::Vmem if node.info().format != Format::Flat => VECTOR_MEMORY,
        Unit::Vmem => {
            // A flat access may be of either kind, and so parts no others.
            node.before.set(Cures::DRAIN_STORES, state.last_access_before_branch & LDS != 0);
            state.last_access |= VECTOR_MEMORY;
            return;
        }
        _ => {
            if matches!(node.role, Role::Branch(_)) {
                state.last_access_before_branch |= state.last_access;
            }
            return;
        }
    };
    node.before.set(Cures::DRAIN_STORES, state.last_access_before_branch & !kind != 0);
    (state.last_access, state.last_access_before_branch) = (kind, 0);
}
