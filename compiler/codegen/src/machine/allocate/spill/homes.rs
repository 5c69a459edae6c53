//! Where slots are. VGPRs go to the AGPRs that are left, and SGPRs to lanes of the VGPRs that are left. The rest goes to
//! scratch.

use super::Policy;
use crate::abi::{CallRegisters, Mode};
use crate::machine::allocate::file::File;
use crate::machine::mir::{Bank, Kernel};

/// The SGPRs of the scratch descriptor, on targets that have one.
const DESCRIPTOR: usize = 4;

/// Where one file's slots are.
pub struct Homes {
    file: File,
    /// The registers of the other file that can hold slots.
    free: std::ops::Range<u32>,
    pub slots: u32,
    /// The first slots are in those registers.
    pub(super) near: u32,
    /// The byte of each lane's scratch at which the others start.
    pub(super) offset: u32,
    /// Three SGPRs at the top of their file, for SGPRs on their way to scratch: a pair for EXEC, and a large offset.
    pub(super) temporaries: u8,
    /// What places in a function's frame are counted from.
    pub(super) calls: CallRegisters,
    /// A VGPR that only holds one dword of the SGPRs' scratch at a time, if one is free.
    pub(super) staging: Option<u8>,
}

impl Homes {
    /// `used` counts the registers that each bank has taken so far.
    pub fn new(mode: &Mode, file: File, used: [u16; Bank::COUNT]) -> Homes {
        let free = match file.bank {
            Bank::Scalar => used[Bank::Vector as usize].into()..mode.max_vgprs,
            Bank::Vector => used[Bank::Accumulator as usize].into()..mode.max_agprs,
            Bank::Accumulator => 0..0,
        };
        let temporaries = (mode.max_sgprs() as u8 - 3) & !1;
        Homes { file, free, slots: 0, near: 0, offset: 0, temporaries, calls: mode.call_registers(), staging: None }
    }

    pub(super) fn first_free(&self) -> u32 {
        self.free.start
    }

    pub(super) fn free_agprs(&self) -> u16 {
        if self.file.bank == Bank::Vector { self.free.len() as u16 } else { 0 }
    }

    /// The registers of the file that hold no value once the kernel has scratch.
    pub(super) fn most_reserved(&self) -> usize {
        if self.file.bank == Bank::Scalar && !self.file.target.has_architected_scratch() { DESCRIPTOR } else { 0 }
    }

    /// Those that hold none in any case.
    pub(super) fn reserved(&self, kernel: &Kernel) -> usize {
        if kernel.scratch_bytes > 0 || kernel.flat_scratch || kernel.interface.is_some() {
            self.most_reserved()
        } else {
            0
        }
    }

    /// What is left of `size` beside the registers that spill code may need.
    pub(super) fn size_while_spilling(&self, size: u16) -> u16 {
        match self.file.bank {
            // One more comes after them, for cycles of copies.
            Bank::Scalar => u16::from(self.temporaries) - 1,
            // One is left for SGPRs to be spilled to, unless every one counts.
            Bank::Vector => size - u16::from(size >= 30),
            Bank::Accumulator => size,
        }
    }

    /// How to spill from `limit` registers, where `demand` are wanted.
    pub(super) fn policy(&self, limit: usize, demand: usize) -> Policy {
        // A move from a lane or an AGPR needs only a few wait states. The slack lets tuples find their places.
        let near = Policy { slack: limit / 32, lead: 4, is_wide: false };
        if self.file.bank == Bank::Scalar || demand + near.slack <= limit + usize::from(self.free_agprs()) {
            return near;
        }
        Policy { slack: (limit / 8).min(16), lead: 256, is_wide: self.file.target.has_architected_scratch() }
    }

    /// Makes room for `count` slots, of which the first `in_agprs` have their places.
    pub(super) fn settle(&mut self, kernel: &mut Kernel, count: u32, in_agprs: u32) {
        let (lanes, free) = (self.file.wave.lanes(), self.free.len() as u32);
        let mut dwords = count - in_agprs;
        (self.slots, self.near) = (count, in_agprs);
        if self.file.bank == Bank::Scalar {
            self.staging = (free > 0 && count > free * lanes).then(|| (self.free.end - 1) as u8);
            self.near = (free - u32::from(self.staging.is_some())) * lanes;
            dwords = if count <= self.near { 0 } else { 1 + (count - self.near).div_ceil(lanes) };
        }
        self.offset = kernel.scratch_bytes.saturating_add(3) & !3;
        if dwords > 0 {
            kernel.scratch_bytes = self.offset.saturating_add(dwords.saturating_mul(4));
        }
    }
}
