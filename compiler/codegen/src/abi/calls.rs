//! How functions are called. No other code ever calls ours, so the convention is our own.
//!
//! Arguments and results go in the first VGPRs. A function puts back every other register that it writes, in all lanes, so a
//! call costs its caller no registers. Frames lie in scratch, each above its caller's.

use amdc_isa::Operand;

use super::Mode;

/// The SGPRs that a kernel with calls keeps from allocation.
#[derive(Clone, Copy, Debug)]
pub struct CallRegisters {
    /// Where the function returns to.
    pub link: Operand,
    /// The lanes that it was called with.
    pub lanes: Operand,
    /// The start of its frame, in [`Mode::frame_unit`]s.
    pub frame: Operand,
    /// Holds a place that is too far into the frame for an instruction's offset.
    pub far_place: Operand,
}

/// How many VGPRs a function takes and gives.
#[derive(Clone, Copy, Debug)]
pub struct Interface {
    /// Those of its arguments.
    pub arguments: u8,
    /// Those of its results.
    pub results: u8,
}

impl Mode {
    /// The SGPRs of a kernel that has calls.
    pub fn call_registers(&self) -> CallRegisters {
        let first = self.max_sgprs() as u8;
        CallRegisters {
            link: Operand::Sgpr(first, 2),
            lanes: Operand::Sgpr(first + 2, self.wave.mask_dwords()),
            frame: Operand::Sgpr(first + 4, 1),
            far_place: Operand::Sgpr(first + 5, 1),
        }
    }

    /// The size of a frame that holds `bytes`.
    pub fn frame_bytes(&self, bytes: u32) -> u32 {
        bytes.checked_next_multiple_of(self.frame_align.unwrap_or(1)).unwrap_or(u32::MAX)
    }

    /// What one byte for each lane adds to a scalar offset into scratch. That of a buffer counts the whole wave's.
    pub fn frame_unit(&self) -> u32 {
        if self.target.has_architected_scratch() { 1 } else { self.wave.lanes() }
    }
}
