//! gfx12's SGPR hazard, as in LLVM's AMDGPUWaitSGPRHazards.cpp: once the VALU has read a pair of SGPRs, every later
//! write of either must complete before an ALU reads it.

use amdc_isa::{Format, Unit};

use crate::machine::finish::flow::{Analysis, grow};
use crate::machine::physical::{Cures, GENERAL, Node, VCC, pairs};

pub struct Hazards;

#[derive(Clone, Copy, Default)]
pub struct State {
    /// The pairs that the VALU has read.
    watched: u128,
    /// Watched registers whose write may not have completed.
    written_by_salu: u128,
    written_by_valu: u128,
}

/// The wait for writes of these registers.
pub fn await_writes(by_salu: u128, by_valu: u128) -> Cures {
    Cures::SA_SDST.when(by_salu != 0)
        | Cures::VA_SDST.when(by_valu & !VCC != 0)
        | Cures::VA_VCC.when(by_valu & VCC != 0)
}

impl Analysis for Hazards {
    type State = State;

    fn join(into: &mut State, from: &State) -> bool {
        grow(&mut into.watched, from.watched)
            | grow(&mut into.written_by_salu, from.written_by_salu)
            | grow(&mut into.written_by_valu, from.written_by_valu)
    }

    fn worst() -> State {
        State { watched: GENERAL, written_by_salu: GENERAL, written_by_valu: GENERAL }
    }

    fn step(&self, state: &mut State, nodes: &mut [Node], at: usize) {
        let node = &mut nodes[at];
        if node.is_memory() {
            // These wait for all SGPR writes themselves.
            if matches!(node.info().format, Format::Smem | Format::Buffer | Format::Image) {
                (state.written_by_salu, state.written_by_valu) = (0, 0);
            }
            return;
        }
        let (is_valu, mut reads) = (node.unit == Unit::Valu, node.reads.scalar & state.watched);
        if reads & VCC != 0 {
            reads |= VCC;
        }
        // So does the SALU, for the VALU's writes.
        if !is_valu && reads & !VCC != 0 {
            state.written_by_valu &= VCC;
        }
        if !is_valu && reads & VCC != 0 {
            state.written_by_valu &= !VCC;
        }
        node.before.set(Cures::ALU_WAIT, false);
        if reads & (state.written_by_salu | state.written_by_valu) != 0 {
            // Waiting for all of them costs no more instructions now, and may save one later.
            node.before.set(await_writes(state.written_by_salu, state.written_by_valu), true);
            (state.written_by_salu, state.written_by_valu) = (0, 0);
        }
        if is_valu {
            state.watched |= pairs(node.reads.scalar & GENERAL);
            state.written_by_valu |= node.writes.scalar & state.watched;
        } else {
            state.written_by_salu |= node.writes.scalar & state.watched;
        }
    }
}
