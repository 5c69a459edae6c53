//! Loads, stores and atomics of one lane.

use super::lanes;
use super::memory::{CONSTANTS, Cell, VARIABLES, resolve};
use super::plan::words;
use super::step::MOST_BYTES;
use super::wave::Runner;
use crate::{Error, LdsCopy, Node, Op, Result, Space, Type};

/// The bits of a buffer descriptor's first word that hold its address.
pub(super) const BASE_MASK: u64 = (1 << 48) - 1;

/// An address in a space that is not flat.
pub(super) type Place = (Space, u64);

impl Runner<'_, '_, '_> {
    pub(super) fn access(&mut self, node: &Node, result: usize, args: [usize; 5], lane: usize) -> Result<()> {
        let stored = node.args.last().filter(|_| node.ty == Type::VOID);
        let ty = stored.map_or(node.ty, |&stored| self.function.ty(stored));
        let Some(space) = self.function.ty(node.args[0]).space() else {
            return self.buffer_access(node, ty, result, args, lane);
        };
        let pointer = self.get(args[0], lane);
        let place = if space == Space::Flat { resolve(pointer) } else { (space, pointer) };
        self.check_alignment(node, lane, pointer)?;
        self.transfer(node, (ty, ty.bytes() as usize), result, &args[1..], lane, place)
    }

    /// Does what `node` does to the first `size` bytes of the `ty` at `place`. `data` are its operands after the address.
    fn transfer(
        &mut self,
        node: &Node,
        (ty, size): (Type, usize),
        result: usize,
        data: &[usize],
        lane: usize,
        place: Place,
    ) -> Result<()> {
        if node.op.reads_memory() {
            let mut bytes = [0; MOST_BYTES];
            self.read(lane, place, &mut bytes[..size])?;
            self.unpack(result, lane, ty, &bytes);
        }
        let bytes = match node.op {
            Op::Store(_) | Op::BufferStore(_) => self.pack(data[0], lane, ty),
            Op::Cmpxchg(_) | Op::BufferCmpxchg(_) if self.pack(result, lane, ty) == self.pack(data[0], lane, ty) => {
                self.pack(data[1], lane, ty)
            }
            Op::Atomic(rmw) | Op::BufferAtomic(rmw) => {
                let (mut bytes, mut bits) = ([0; MOST_BYTES], 0);
                for word in 0..words(ty) {
                    let (old, operand) = (self.get(result + word, lane), self.get(data[0] + word, lane));
                    bits |= self.combine(lane, rmw.combine, ty, old, operand) << (word as u32 * ty.lane_bits());
                }
                bytes[..8].copy_from_slice(&bits.to_le_bytes());
                bytes
            }
            _ => return Ok(()),
        };
        self.write(lane, place, &bytes[..size])
    }

    fn check_alignment(&self, node: &Node, lane: usize, address: u64) -> Result<()> {
        match node.op.access().map(|access| access.align()) {
            Some(align) if !address.is_multiple_of(align.into()) => {
                let error = self.fault(lane, &format!("address {address:#x} is not aligned to {align}"));
                Err(error.with_help("state what is known of it, as in `align 1`"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn load_to_lds(&mut self, node: &Node, copy: LdsCopy, args: [usize; 5]) -> Result<()> {
        let to = args[node.args.len() - 1];
        let (start, length) = (self.get(to, self.first_lane()), usize::from(copy.bytes));
        for lane in lanes(self.active) {
            if self.get(to, lane) != start {
                return Err(self.fault(lane, "the lanes of a load into LDS name different places"));
            }
            let (place, inside) = match node.op.takes_descriptor() {
                true => self.place_in_buffer(node, length as u64, args, lane)?,
                false => ((Space::Global, self.get(args[0], lane)), length),
            };
            let mut bytes = [0; 16];
            if inside > 0 {
                self.check_alignment(node, lane, place.1)?;
                self.read(lane, place, &mut bytes[..inside])?;
            }
            let own = start + lane as u64 * u64::from(copy.stride());
            self.write(lane, (Space::Local, own), &bytes[..length.max(4)])?;
        }
        Ok(())
    }

    /// Where an access of `length` bytes starts, and how many of them are inside the buffer.
    fn place_in_buffer(&mut self, node: &Node, length: u64, args: [usize; 5], lane: usize) -> Result<(Place, usize)> {
        let [descriptor, offset, uniform, ..] = args;
        let (base, size) = (self.get(descriptor, lane), self.get(descriptor + 1, lane) & u64::from(u32::MAX));
        if base > BASE_MASK {
            return Err(self.fault(lane, "only raw buffers, without a stride or a swizzle, are supported"));
        }
        let (offset, uniform) = (self.get(offset, lane), self.get(uniform, lane));
        // The hardware checks each dword by itself, but an atomic as a whole.
        let part = if node.op.is_atomic_update() { 0 } else { size.saturating_sub(offset) & !3 };
        let inside = if offset + length <= size { length } else { part } as usize;
        if offset < size && offset + uniform + length > size {
            self.note_unspecified(lane, "GPUs differ in how much of this buffer access they check");
        }
        Ok(((Space::Global, base + offset + uniform), inside))
    }

    fn buffer_access(&mut self, node: &Node, ty: Type, result: usize, args: [usize; 5], lane: usize) -> Result<()> {
        let (place, inside) = self.place_in_buffer(node, ty.bytes().into(), args, lane)?;
        if inside > 0 {
            self.check_alignment(node, lane, place.1)?;
            return self.transfer(node, (ty, inside), result, &args[3..], lane, place);
        }
        if node.op.reads_memory() {
            self.unpack(result, lane, ty, &[0; MOST_BYTES]);
        }
        Ok(())
    }

    fn outside(&self, lane: usize, verb: &str, (space, address): Place, length: usize) -> Error {
        let objects = match space {
            Space::Local => "LDS variable",
            Space::Private => "stack slot",
            _ => "buffer",
        };
        let bytes = crate::typing::counted(length, "byte");
        self.fault(lane, &format!("{verb} {bytes} at {address:#x}, which is not inside any {objects}"))
    }

    fn cells(&mut self, lane: usize, (space, address): Place, length: usize) -> Option<&mut [Cell]> {
        if space == Space::Local {
            return self.lds.get_mut(self.plan.lds.find(address, length)?);
        }
        self.wave.storage.stacks[lane].get_mut(self.wave.stack.find(address, length)?)
    }

    pub(super) fn read(&mut self, lane: usize, place @ (space, address): Place, bytes: &mut [u8]) -> Result<()> {
        let found = if space.pointer_bits() == 32 {
            let noise = self.machine.noise();
            let unwritten = self.cells(lane, place, bytes.len()).map(|cells| {
                for ((byte, cell), at) in bytes.iter_mut().zip(&*cells).zip(0..) {
                    *byte = cell.unwrap_or(noise.rotate_left(7 * at) as u8);
                }
                cells.contains(&None)
            });
            if unwritten == Some(true) {
                self.note_unspecified(lane, "this reads memory that was never written");
            }
            unwritten.is_some()
        } else if address >= VARIABLES {
            let range = self.plan.variables.find(address, bytes.len());
            range.map(|range| bytes.copy_from_slice(&self.machine.variable_bytes[range])).is_some()
        } else if address >= CONSTANTS {
            let range = self.plan.constants.find(address, bytes.len());
            range.map(|range| bytes.copy_from_slice(&self.plan.constant_bytes[range])).is_some()
        } else {
            self.machine.memory.read(address, bytes)
        };
        if found { Ok(()) } else { Err(self.outside(lane, "reads", place, bytes.len())) }
    }

    pub(super) fn write(&mut self, lane: usize, place @ (space, address): Place, bytes: &[u8]) -> Result<()> {
        let found = if space.pointer_bits() == 32 {
            let cells = self.cells(lane, place, bytes.len());
            cells.map(|cells| cells.iter_mut().zip(bytes).for_each(|(cell, &byte)| *cell = Some(byte))).is_some()
        } else if address >= VARIABLES {
            let range = self.plan.variables.find(address, bytes.len());
            range.map(|range| self.machine.variable_bytes[range].copy_from_slice(bytes)).is_some()
        } else if self.plan.constants.find(address, 1).is_some() {
            return Err(self.fault(lane, "writes to constant memory"));
        } else {
            self.machine.memory.write(address, bytes)
        };
        if found { Ok(()) } else { Err(self.outside(lane, "writes", place, bytes.len())) }
    }
}
