//! The hazards of gfx11: results that the VALU forwards too early, and in waves of 64, masks that it reads twice.

use amdc_isa::{Flags, Type, Unit, WaveSize};

use crate::abi::Mode;
use crate::machine::finish::flow::{self, Analysis, grow};
use crate::machine::physical::{Code, Cures, EXEC, GENERAL, Node, RegSet, VCC, scalar_bits};

/// A transcendental result is safe after this many other VALU instructions, or after two other transcendental ones.
const TRANSCENDENTAL_REACH: u8 = 6;
/// A change of EXEC is safe after this many VALU instructions.
const EXEC_CHANGE_REACH: u8 = 8;

pub fn run(mode: &Mode, code: &mut Code) {
    if mode.target.has_transcendental_use_hazard() && code.nodes.iter().any(Node::is_transcendental) {
        flow::solve(&TranscendentalUse, code);
    }
    if mode.target.has_wave64_hazards() && mode.wave == WaveSize::Wave64 {
        flow::solve(&PartialForwarding, code);
        flow::solve(&MaskWrite, code);
    }
}

/// Whether every earlier VALU result has been written before `node` starts.
fn drains_valu(node: &Node) -> bool {
    matches!(node.unit, Unit::Vmem | Unit::Ds) || node.before.has(Cures::VA_VDST)
}

/// Registers that are unsafe for some more VALU instructions.
#[derive(Clone, Copy, Default)]
struct Fresh {
    registers: RegSet,
    left: u8,
}

impl Fresh {
    const WORST: Fresh = Fresh { registers: RegSet::ALL, left: EXEC_CHANGE_REACH };

    fn join(&mut self, other: &Fresh) -> bool {
        let longer = other.left > self.left;
        self.left = self.left.max(other.left);
        grow(&mut self.registers, other.registers) | longer
    }

    fn age(&mut self) {
        match self.left {
            0 => {}
            1 => *self = Fresh::default(),
            _ => self.left -= 1,
        }
    }
}

/// `fixVALUTransUseHazard`. A wait, once placed, stays: on a later visit it only hides more.
struct TranscendentalUse;

impl Analysis for TranscendentalUse {
    /// The results of the last two transcendental instructions.
    type State = [Fresh; 2];

    fn join(into: &mut Self::State, from: &Self::State) -> bool {
        into[0].join(&from[0]) | into[1].join(&from[1])
    }

    fn worst() -> Self::State {
        [Fresh::WORST; 2]
    }

    fn step(&self, state: &mut Self::State, nodes: &mut [Node], at: usize) {
        let node = &mut nodes[at];
        if node.unit == Unit::Valu && state.iter().any(|fresh| fresh.registers.meets_in_vectors(&node.reads)) {
            node.before.set(Cures::VA_VDST, true);
        }
        if state[0].left > 0 && drains_valu(node) {
            *state = Self::State::default();
        }
        if node.unit == Unit::Valu {
            state.iter_mut().for_each(Fresh::age);
            if node.is_transcendental() {
                *state = [Fresh { registers: RegSet::of(&node.writes), left: TRANSCENDENTAL_REACH }, state[0]];
            }
        }
    }
}

/// `fixVALUPartialForwardingHazard`: one source was written just before the SALU changed EXEC, and another just after.
/// We take "just before" to be any time since the VALU last drained.
struct PartialForwarding;

#[derive(Clone, Copy, Default)]
struct Forwarded {
    written: RegSet,
    before_change: Fresh,
    after_change: RegSet,
}

impl Analysis for PartialForwarding {
    type State = Forwarded;

    fn join(into: &mut Forwarded, from: &Forwarded) -> bool {
        grow(&mut into.written, from.written)
            | into.before_change.join(&from.before_change)
            | grow(&mut into.after_change, from.after_change)
    }

    fn worst() -> Forwarded {
        Forwarded { written: RegSet::ALL, before_change: Fresh::WORST, after_change: RegSet::ALL }
    }

    fn step(&self, state: &mut Forwarded, nodes: &mut [Node], at: usize) {
        let node = &mut nodes[at];
        let reads = |registers: &RegSet| registers.meets_in_vectors(&node.reads);
        if node.unit == Unit::Valu
            && reads(&state.before_change.registers)
            && reads(&state.after_change)
            && RegSet::of(&node.reads).vector_count() > 1
        {
            node.before.set(Cures::VA_VDST, true);
        }
        if drains_valu(node) {
            *state = Forwarded::default();
        }
        if node.unit == Unit::Valu {
            state.written.insert(&node.writes);
            state.before_change.age();
            match state.before_change.left {
                0 => state.after_change = RegSet::NONE,
                _ => state.after_change.insert(&node.writes),
            }
        }
        if node.writes.scalar & EXEC != 0 {
            state.before_change = Fresh { registers: state.written, left: EXEC_CHANGE_REACH };
        }
    }
}

/// `fixVALUMaskWriteHazard`: once the VALU has read an SGPR as a mask, the next write of it must complete before any
/// SGPR is read.
struct MaskWrite;

#[derive(Clone, Copy, Default)]
struct Masks {
    read: u128,
    written_by_salu: u128,
    written_by_valu: u128,
}

impl Analysis for MaskWrite {
    type State = Masks;

    fn join(into: &mut Masks, from: &Masks) -> bool {
        grow(&mut into.read, from.read)
            | grow(&mut into.written_by_salu, from.written_by_salu)
            | grow(&mut into.written_by_valu, from.written_by_valu)
    }

    fn worst() -> Masks {
        Masks { read: GENERAL, written_by_salu: GENERAL, written_by_valu: GENERAL }
    }

    fn step(&self, state: &mut Masks, nodes: &mut [Node], at: usize) {
        let node = &mut nodes[at];
        if node.reads.scalar & GENERAL != 0 {
            let wait = super::rdna4::await_writes(state.written_by_salu, state.written_by_valu);
            node.before.choose(Cures::SA_SDST | Cures::VA_SDST | Cures::VA_VCC, wait);
            (state.written_by_salu, state.written_by_valu) = (0, 0);
        }
        let overwritten = state.read & node.writes.scalar;
        match node.unit {
            Unit::Salu => state.written_by_salu |= overwritten,
            Unit::Valu => state.written_by_valu |= overwritten,
            _ => return,
        }
        state.read &= !overwritten;
        let info = node.info();
        if node.unit == Unit::Valu && info.srcs[2] == Type::Mask {
            state.read |= scalar_bits(node.inst.srcs[2]) & GENERAL;
        } else if node.unit == Unit::Valu && info.has(Flags::READS_VCC) {
            state.read |= VCC;
        }
    }
}
