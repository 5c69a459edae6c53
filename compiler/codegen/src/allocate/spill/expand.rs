//! Gives spill slots their homes: VGPRs go to scratch, and SGPRs to lanes of the VGPRs that are left, then to scratch.
//!
//! Nothing here changes SCC, and EXEC is as it was after each sequence.

use amdc_ir::{Access, Space};
use amdc_isa::{self as isa, Format, Op, WaveSize, slot};

use crate::abi::Mode;
use crate::allocate::problem::File;
use crate::mir::{Bank, Inst, InstId, Kernel, Kind, Memory, Operand};

/// The first of three SGPRs at the top of a file of `size`: a pair for EXEC, and one for a large offset.
pub fn first_scalar_temporary(size: u16) -> u16 {
    (size - 3) & !1
}

/// Where one file's slots are.
#[derive(Clone, Copy, Default)]
pub struct Slots {
    pub count: u32,
    /// The first slots of SGPRs are the lanes of the VGPRs from `first_vgpr`.
    in_lanes: u32,
    first_vgpr: u32,
    /// The byte of each lane's scratch at which the others start.
    offset: u32,
    temporaries: u8,
    /// A VGPR that only carries SGPRs to scratch and back, if one is free.
    ferry: Option<u8>,
}

impl Slots {
    /// Finds room for `count` slots. For SGPRs, `vgprs` are in use.
    pub fn new(kernel: &mut Kernel, mode: &Mode, file: File, count: u32, vgprs: u16) -> Slots {
        let (lanes, first_vgpr) = (mode.wave.lanes(), u32::from(vgprs));
        let free = if file.bank == Bank::Scalar { mode.max_vgprs - first_vgpr } else { 0 };
        let ferry = (free > 0 && count > free * lanes).then(|| (mode.max_vgprs - 1) as u8);
        let in_lanes = (free - u32::from(ferry.is_some())) * lanes;
        let dwords = match file.bank {
            Bank::Vector => count,
            Bank::Scalar if count <= in_lanes => 0,
            Bank::Scalar => 1 + (count - in_lanes).div_ceil(lanes),
        };
        let offset = kernel.scratch_bytes.saturating_add(3) & !3;
        if dwords > 0 {
            kernel.scratch_bytes = offset.saturating_add(dwords.saturating_mul(4));
        }
        Slots {
            count,
            in_lanes,
            first_vgpr,
            offset,
            ferry,
            temporaries: first_scalar_temporary(mode.max_sgprs() as u16) as u8,
        }
    }
}

/// Replaces the allocator's pseudo-instructions by real ones.
#[inline(never)]
pub fn expand(kernel: &mut Kernel, file: File, slots: Slots) {
    let mut expander = Expander { kernel, file, slots, out: Vec::new() };
    for block in expander.kernel.blocks.keys() {
        for id in std::mem::take(&mut expander.kernel[block].insts) {
            match expander.kernel[id] {
                Inst { kind: Kind::Spill(slot), srcs, .. } => expander.transfer(Way::Out, srcs[0], slot),
                Inst { kind: Kind::Reload(slot), defs, .. } => expander.transfer(Way::In, defs[0], slot),
                Inst { kind: Kind::Undefined(_), .. } => {}
                _ => expander.out.push(id),
            }
        }
        expander.kernel[block].insts = std::mem::take(&mut expander.out);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Out,
    In,
}

struct Expander<'a> {
    kernel: &'a mut Kernel,
    file: File,
    slots: Slots,
    out: Vec<InstId>,
}

fn small(number: u32) -> Operand {
    isa::Operand::Int(number as i8).into()
}

impl Expander<'_> {
    fn emit(&mut self, inst: Inst) {
        self.out.push(self.kernel.insts.push(inst));
    }

    fn transfer(&mut self, way: Way, register: Operand, slot: u32) {
        let lanes = self.file.wave.lanes();
        match slot.checked_sub(self.slots.in_lanes) {
            _ if self.file.bank == Bank::Vector => self.scratch(way, register, slot),
            None => {
                let vgpr = isa::Operand::Vgpr((self.slots.first_vgpr + slot / lanes) as u8, 1);
                self.lane(way, register, vgpr.into(), slot % lanes);
            }
            Some(beyond) => self.through_scratch(way, register, 1 + beyond / lanes, beyond % lanes),
        }
    }

    fn lane(&mut self, way: Way, sgpr: Operand, vgpr: Operand, lane: u32) {
        self.emit(match way {
            Way::Out => Inst::new(Op::v_writelane_b32, &[vgpr], &[sgpr, small(lane), vgpr]),
            Way::In => Inst::new(Op::v_readlane_b32, &[sgpr], &[vgpr, small(lane)]),
        });
    }

    /// Moves an SGPR through one lane of the ferry; or of v0, whose own value waits in the first dword meanwhile.
    fn through_scratch(&mut self, way: Way, sgpr: Operand, dword: u32, lane: u32) {
        let wave = self.file.wave;
        let (mov, one_bit) = match wave {
            WaveSize::Wave32 => (Op::s_mov_b32, Op::s_bfm_b32),
            WaveSize::Wave64 => (Op::s_mov_b64, Op::s_bfm_b64),
        };
        let saved = isa::Operand::Sgpr(self.slots.temporaries, wave.mask_dwords()).into();
        let (exec, vgpr) =
            (isa::Operand::exec(wave).into(), isa::Operand::Vgpr(self.slots.ferry.unwrap_or(0), 1).into());
        self.emit(Inst::new(mov, &[saved], &[exec]));
        self.emit(Inst::new(one_bit, &[exec], &[small(1), small(lane)]));
        if self.slots.ferry.is_none() {
            self.scratch(Way::Out, vgpr, 0);
        }
        if way == Way::Out {
            self.lane(way, sgpr, vgpr, lane);
        }
        self.scratch(way, vgpr, dword);
        if way == Way::In {
            self.lane(way, sgpr, vgpr, lane);
        }
        if self.slots.ferry.is_none() {
            self.scratch(Way::In, vgpr, 0);
        }
        self.emit(Inst::new(mov, &[exec], &[saved]));
    }

    fn scratch(&mut self, way: Way, vgpr: Operand, dword: u32) {
        let target = self.file.target;
        let (format, store, load) = match target.has_architected_scratch() {
            true => (Format::Scratch, Op::scratch_store_b32, Op::scratch_load_b32),
            false => (Format::Buffer, Op::buffer_store_b32, Op::buffer_load_b32),
        };
        let mut inst = match way {
            Way::Out => Inst::new(store, &[], &[Operand::None, vgpr]),
            Way::In => Inst::new(load, &[vgpr], &[]),
        };
        let byte = self.slots.offset.saturating_add(dword.saturating_mul(4));
        let near = byte & *target.offset_range(format).end() as u32;
        if format == Format::Buffer {
            inst.srcs[slot::BASE] = isa::Operand::Sgpr(0, 4).into();
            // The scalar offset counts the bytes of the whole wave.
            inst.srcs[slot::OFFSET] =
                self.far_offset((byte - near).saturating_mul(self.file.wave.lanes())).unwrap_or(small(0));
        } else {
            inst.srcs[slot::BASE] = self.far_offset(byte - near).unwrap_or_default();
        }
        inst.mods.offset = near as i32;
        inst.memory = Some(Memory { access: Access::aligned(4), space: Space::Private, region: Memory::ANYWHERE });
        self.emit(inst);
    }

    /// An SGPR that holds `bytes`, unless that is zero.
    fn far_offset(&mut self, bytes: u32) -> Option<Operand> {
        let sgpr = match self.file.bank {
            _ if bytes == 0 => return None,
            Bank::Vector => self.kernel.new_reg(Bank::Scalar).into(),
            Bank::Scalar => isa::Operand::Sgpr(self.slots.temporaries + 2, 1).into(),
        };
        self.emit(Inst::new(Op::s_mov_b32, &[sgpr], &[isa::Operand::Literal(bytes).into()]));
        Some(sgpr)
    }
}
