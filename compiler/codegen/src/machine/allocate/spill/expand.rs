//! Replaces the allocator's pseudo-instructions by real ones.
//!
//! Nothing here changes SCC, and EXEC is as it was after each sequence. Where a register of a file that is allocated
//! later is needed, it is a new virtual one.

use amdc_ir::{Access, Pos, Result, Space};
use amdc_isa::{self as isa, Format, Op, Transfer, WaveSize, slot};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{Homes, check_size};
use crate::machine::allocate::file::File;
use crate::machine::mir::{Bank, Block, Draft, InstId, Kernel, Kind, Memory, Operand};

#[inline(never)]
pub fn expand(kernel: &mut Kernel, file: File, homes: &Homes) -> Result<()> {
    let mut expander = Expander { kernel, file, homes, pos: Pos::NONE, page: None, out: Vec::new() };
    // A block is entered with the page that its first edge had.
    let mut pages: SecondaryMap<Block, Option<Option<u32>>> = SecondaryMap::new();
    for block in expander.kernel.blocks.keys() {
        expander.page = pages[block].flatten();
        for id in std::mem::take(&mut expander.kernel[block].insts) {
            let inst = expander.kernel.inst(id);
            expander.pos = inst.pos;
            check_size(expander.kernel)?;
            match (inst.kind, inst.def(0), inst.src(0)) {
                (Kind::Spill, Operand::Slot(slot), registers) => expander.transfer(Way::Out, registers, slot),
                (Kind::Reload, registers, Operand::Slot(slot)) => expander.transfer(Way::In, registers, slot),
                (Kind::Undefined(_), ..) => {}
                (Kind::Op(op @ Op::v_accvgpr_mov_b32), to, from) if !op.is_on(file.target) => {
                    expander.through_vgpr(Op::v_accvgpr_read_b32, to, from);
                }
                (Kind::Op(Op::v_accvgpr_write_b32), to, from) if from.is_literal() => {
                    expander.through_vgpr(Op::v_mov_b32, to, from);
                }
                _ => expander.out.push(id),
            }
        }
        for next in SmallVec::<[Block; 2]>::from(expander.kernel[block].terminator.successors()) {
            let page = *pages[next].get_or_insert(expander.page);
            expander.turn_to(page);
        }
        expander.kernel[block].insts = std::mem::take(&mut expander.out);
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Out,
    In,
}

struct Expander<'a> {
    kernel: &'a mut Kernel,
    file: File,
    homes: &'a Homes,
    pos: Pos,
    /// The dword of scratch that the staging VGPR holds.
    page: Option<u32>,
    out: Vec<InstId>,
}

fn small(number: u32) -> Operand {
    isa::Operand::Int(number as i8).into()
}

impl Expander<'_> {
    fn emit(&mut self, inst: Draft) {
        self.out.push(self.kernel.add(&inst, self.pos));
    }

    /// Writes an AGPR with what `op` reads.
    fn through_vgpr(&mut self, op: Op, agpr: Operand, source: Operand) {
        let vgpr = self.kernel.new_reg(Bank::Vector).into();
        self.emit(Draft::new(op, &[vgpr], &[source]));
        self.emit(Draft::new(Op::v_accvgpr_write_b32, &[agpr], &[vgpr]));
    }

    fn transfer(&mut self, way: Way, registers: Operand, first_slot: u32) {
        let (numbers, far) = (self.file.numbers(registers), first_slot.checked_sub(self.homes.near));
        // A buffer interleaves the lanes' scratch dword by dword, so only `scratch_*` can move more at once.
        if let Some(dword) =
            far.filter(|_| self.file.bank != Bank::Scalar && self.file.target.has_architected_scratch())
        {
            return self.scratch(way, registers, numbers.len() as u8, dword);
        }
        for (number, slot) in numbers.zip(first_slot..) {
            self.transfer_one(way, self.file.registers(number, 1), slot);
        }
    }

    fn transfer_one(&mut self, way: Way, register: Operand, slot: u32) {
        let (lanes, first_free) = (self.file.wave.lanes(), self.homes.first_free());
        match (self.file.bank, slot.checked_sub(self.homes.near)) {
            (Bank::Scalar, None) => {
                let vgpr = isa::Operand::Vgpr((first_free + slot / lanes) as u8, 1);
                self.lane(way, register, vgpr.into(), slot % lanes);
            }
            (Bank::Scalar, Some(beyond)) => self.through_scratch(way, register, 1 + beyond / lanes, beyond % lanes),
            (_, None) => self.accumulator(way, register, isa::Operand::Agpr((first_free + slot) as u8, 1).into()),
            (Bank::Accumulator, Some(dword)) if !self.file.target.has_unified_agprs() => {
                let vgpr = self.kernel.new_reg(Bank::Vector).into();
                if way == Way::Out {
                    self.accumulator(Way::In, vgpr, register);
                }
                self.scratch(way, vgpr, 1, dword);
                if way == Way::In {
                    self.accumulator(Way::Out, vgpr, register);
                }
            }
            (_, Some(dword)) => self.scratch(way, register, 1, dword),
        }
    }

    fn accumulator(&mut self, way: Way, vgpr: Operand, agpr: Operand) {
        self.emit(match way {
            Way::Out => Draft::new(Op::v_accvgpr_write_b32, &[agpr], &[vgpr]),
            Way::In => Draft::new(Op::v_accvgpr_read_b32, &[vgpr], &[agpr]),
        });
    }

    fn lane(&mut self, way: Way, sgpr: Operand, vgpr: Operand, lane: u32) {
        self.emit(match way {
            Way::Out => Draft::new(Op::v_writelane_b32, &[vgpr], &[sgpr, small(lane), vgpr]),
            Way::In => Draft::new(Op::v_readlane_b32, &[sgpr], &[vgpr, small(lane)]),
        });
    }

    /// Moves an SGPR to or from a lane of a dword of scratch. The staging VGPR holds one such page at a time.
    fn through_scratch(&mut self, way: Way, sgpr: Operand, page: u32, lane: u32) {
        if let Some(staging) = self.staging() {
            self.turn_to(Some(page));
            return self.lane(way, sgpr, staging, lane);
        }
        // With no VGPR to spare, v0 stands in, and its own value waits in the first dword meanwhile.
        let vgpr = isa::Operand::Vgpr(0, 1).into();
        self.in_all_lanes(|this| {
            this.scratch(Way::Out, vgpr, 1, 0);
            this.scratch(Way::In, vgpr, 1, page);
            this.lane(way, sgpr, vgpr, lane);
            if way == Way::Out {
                this.scratch(Way::Out, vgpr, 1, page);
            }
            this.scratch(Way::In, vgpr, 1, 0);
        });
    }

    fn staging(&self) -> Option<Operand> {
        self.homes.staging.map(|vgpr| isa::Operand::Vgpr(vgpr, 1).into())
    }

    /// Writes back the page that the staging VGPR holds, and reads another.
    fn turn_to(&mut self, page: Option<u32>) {
        let held = std::mem::replace(&mut self.page, page);
        let Some(staging) = self.staging().filter(|_| held != page) else { return };
        self.in_all_lanes(|this| {
            held.into_iter().for_each(|held| this.scratch(Way::Out, staging, 1, held));
            page.into_iter().for_each(|page| this.scratch(Way::In, staging, 1, page));
        });
    }

    fn in_all_lanes(&mut self, body: impl FnOnce(&mut Self)) {
        let wave = self.file.wave;
        let mov = if wave == WaveSize::Wave32 { Op::s_mov_b32 } else { Op::s_mov_b64 };
        let saved = isa::Operand::Sgpr(self.homes.temporaries, wave.mask_dwords()).into();
        let exec = isa::Operand::exec(wave).into();
        self.emit(Draft::new(mov, &[saved], &[exec]));
        self.emit(Draft::new(mov, &[exec], &[isa::Operand::Int(-1).into()]));
        body(self);
        self.emit(Draft::new(mov, &[exec], &[saved]));
    }

    fn scratch(&mut self, way: Way, registers: Operand, dwords: u8, dword: u32) {
        let target = self.file.target;
        let format = if target.has_architected_scratch() { Format::Scratch } else { Format::Buffer };
        let op = |kind: fn(Transfer) -> isa::Kind| {
            Op::memory(format, kind(Transfer::of(4 * dwords))).expect("it is no wider than a bundle")
        };
        let mut inst = match way {
            Way::Out => Draft::new(op(isa::Kind::Store), &[], &[Operand::None, registers]),
            Way::In => Draft::new(op(isa::Kind::Load), &[registers], &[]),
        };
        let byte = self.homes.offset.saturating_add(dword.saturating_mul(4));
        let near = byte & *target.offset_range(format).end() as u32;
        if format == Format::Buffer {
            inst.srcs[slot::BASE] = isa::Operand::Sgpr(0, 4).into();
            // The scalar offset counts the bytes of the whole wave.
            inst.srcs[slot::OFFSET] = self.far_offset(byte - near, self.file.wave.lanes()).unwrap_or(small(0));
        } else {
            inst.srcs[slot::BASE] = self.far_offset(byte - near, 1).unwrap_or_default();
        }
        inst.mods.offset = near as i32;
        inst.memory = Some(Memory { access: Access::aligned(4), space: Space::Private, region: Memory::ANYWHERE });
        self.emit(inst);
    }

    /// An SGPR that holds the place `bytes` into the frame, with `unit` for each byte, unless that is zero.
    fn far_offset(&mut self, bytes: u32, unit: u32) -> Option<Operand> {
        let is_function = self.kernel.interface.is_some();
        let sgpr = match self.file.bank {
            _ if is_function && bytes == 0 => return Some(self.homes.calls.frame.into()),
            _ if is_function => {
                self.emit(Draft::of_kind(Kind::FarFramePlace(bytes), &[], &[]));
                return Some(self.homes.calls.far_place.into());
            }
            _ if bytes == 0 => return None,
            Bank::Vector | Bank::Accumulator => self.kernel.new_reg(Bank::Scalar).into(),
            Bank::Scalar => isa::Operand::Sgpr(self.homes.temporaries + 2, 1).into(),
        };
        self.emit(Draft::new(Op::s_mov_b32, &[sgpr], &[isa::Operand::Literal(bytes.saturating_mul(unit)).into()]));
        Some(sgpr)
    }
}
