//! What may not cross what, apart from data and memory: scheduling barriers, and changes of the wave's state.

use amdc_isa::{Flags, Pipe, Target};

use super::graph::NONE;
use crate::machine::mir::{InstRef, Kind, Operand};

/// The kinds of instruction that a scheduling barrier tells apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Valu,
    Salu,
    Matrix,
    Transcendental,
    VmemRead,
    VmemWrite,
    LdsRead,
    LdsWrite,
    /// It crosses no barrier.
    Other,
}

const CLASSES: usize = Class::Other as usize + 1;

/// For each class, the bits of a barrier's mask that let it cross: its own, and that of its group.
const CROSSES_WITH: [u16; CLASSES] = [0x3, 0x5, 0x9, 0x401, 0x30, 0x50, 0x180, 0x280, 0];

impl Class {
    pub fn of(inst: InstRef, target: Target) -> Class {
        let Some(op) = inst.op() else { return Class::Other };
        match (op.pipe(target), op.info().stores()) {
            (Pipe::Valu | Pipe::Transcendental, _) if inst.has(Flags::TRANSCENDENTAL) => Class::Transcendental,
            (Pipe::Valu | Pipe::Transcendental, _) => Class::Valu,
            (Pipe::Salu, _) => Class::Salu,
            (Pipe::Matrix, _) => Class::Matrix,
            (Pipe::Vmem, false) => Class::VmemRead,
            (Pipe::Vmem, true) => Class::VmemWrite,
            (Pipe::Lds, false) => Class::LdsRead,
            (Pipe::Lds, true) => Class::LdsWrite,
            (Pipe::Smem | Pipe::Control, _) => Class::Other,
        }
    }
}

/// If `inst` keeps others from crossing it, the mask of those that still may.
#[inline]
pub fn mask_of(inst: InstRef) -> Option<u16> {
    let is_fixed = |def: &Operand| matches!(def, Operand::Fixed(fixed) if !matches!(fixed, amdc_isa::Operand::Null));
    match inst.kind {
        Kind::SchedulingBarrier(mask) => Some(mask),
        // These stop only memory accesses.
        Kind::Fence(_) | Kind::Barrier | Kind::Wait(_) | Kind::AsyncMark => None,
        _ => {
            let uses_temp =
                inst.srcs.iter().any(|source| matches!(source, Operand::WaveTemp(_) | Operand::WaveSum { .. }));
            (inst.changes_state() || uses_temp || inst.defs.iter().any(is_fixed)).then_some(0)
        }
    }
}

/// The last barrier of a block that has stopped each class.
#[derive(Clone, Copy)]
pub struct Barriers {
    first_node: u32,
    last: [u32; CLASSES],
}

impl Barriers {
    pub fn new(first_node: u32) -> Barriers {
        Barriers { first_node, last: [NONE; CLASSES] }
    }

    /// The barrier that a new node of `class` must follow.
    #[inline]
    pub fn last(&self, class: Class) -> Option<u32> {
        Some(self.last[class as usize]).filter(|&node| node != NONE)
    }

    /// Makes `node` a barrier. Returns the first node that it may have to follow, and a test of whether it must.
    pub fn add(&mut self, node: u32, mask: u16) -> (u32, impl Fn(u32, Class) -> bool + use<>) {
        let mut since = [NONE; CLASSES];
        for class in (0..CLASSES).filter(|&class| mask & CROSSES_WITH[class] == 0) {
            let last = std::mem::replace(&mut self.last[class], node);
            since[class] = if last == NONE { self.first_node } else { last };
        }
        (since.into_iter().fold(node, u32::min), move |earlier, class| earlier >= since[class as usize])
    }
}
