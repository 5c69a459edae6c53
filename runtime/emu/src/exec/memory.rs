//! Loads, stores and atomics. They take effect as they issue; the counters then decide when a result may be used.

use amdc_isa::{AtomicOp, Format, Kind, Number, Op, Part, Transfer, slot};
use smallvec::SmallVec;

use super::address::{Reach, Space};
use super::{Context, atomic, unsupported};
use crate::alu::{low_bits, sign_extend};
use crate::check::counters::{Queue, Ticket};
use crate::check::races::Write;
use crate::fault::{Outcome, fault};
use crate::hardware::Family;
use crate::spaces::SHARED_APERTURE;
use crate::wave::{Place, lanes};

/// What the rest of a buffer's last dword reads as.
const BEYOND_BUFFER: u8 = 0xa7;

/// The address spaces that an instruction has reached, and the runs of bytes it wrote that other waves could race for.
#[derive(Default)]
pub(super) struct Trail {
    lds: bool,
    other: bool,
    writes: SmallVec<[(Space, u64, usize); 4]>,
}

/// An address that tells LDS from global memory.
pub(super) fn flat_address(space: Space, address: u64) -> u64 {
    if space == Space::Lds { u64::from(SHARED_APERTURE) << 32 | address } else { address }
}

impl Context<'_> {
    pub(super) fn scalar_memory(&mut self) -> Outcome {
        let inst = &self.step.inst;
        match inst.op.info().kind {
            Kind::Load(Transfer { bytes, signed, .. }) => {
                let (address, valid) = self.reach_scalar(bytes.into())?;
                let mut data = [0; 64];
                if valid > 0 {
                    self.global.read_scalar(address, &mut data[..valid], inst.mods.cache.glc)?;
                    self.note_poll(address);
                }
                if let Place::Sgpr(first) | Place::SgprPair(first) = self.step.operands.defs[0] {
                    let words = data.as_chunks().0.iter().take(usize::from(bytes).div_ceil(4));
                    for (sgpr, &word) in self.wave.sgprs[first.into()..].iter_mut().zip(words) {
                        *sgpr = extend(u32::from_le_bytes(word), bytes, signed);
                    }
                }
            }
            Kind::CacheControl => {}
            _ => return self.return_clock(),
        }
        self.expect(&[Queue::Unordered]).map(drop)
    }

    #[inline(never)]
    pub(super) fn vector_memory(&mut self) -> Outcome {
        let (inst, mut trail) = (&self.step.inst, Trail::default());
        let (kind, exec) = (inst.op.info().kind, self.exec());
        if inst.mods.gds {
            return unsupported();
        }
        if self.step.effects.stores {
            self.group.races.publish(self.wave.index, &self.wave.counters);
        }
        self.wave.incoming.retire(&self.wave.counters);
        match kind {
            Kind::Load(transfer) if self.load_all(transfer, &mut trail)? => return self.count(&trail),
            Kind::Store(transfer) if self.store_all(transfer, &mut trail)? => return self.count(&trail),
            _ if inst.op.info().format == Format::Image => self.image(&mut trail)?,
            Kind::FormatLoad | Kind::FormatStore => self.formatted_buffer(&mut trail)?,
            Kind::LoadTransposed(bits) => self.load_transposed(bits.into(), &mut trail)?,
            _ => {}
        }
        for lane in lanes(exec) {
            match kind {
                Kind::Load(transfer) => self.load(lane, transfer, &mut trail),
                Kind::LoadToLds(transfer) => self.load_to_lds(lane, transfer, &mut trail),
                Kind::Store(transfer) => self.store(lane, transfer, &mut trail),
                Kind::Atomic(op, number) => self.atomic(lane, op, number, &mut trail),
                _ => break,
            }
            .map_err(|fault| fault.in_lane(lane))?;
        }
        self.count(&trail)
    }

    /// The immediate byte offsets of the one or two places that a lane accesses.
    #[inline]
    pub(super) fn offsets(&self, transfer: Transfer) -> impl Iterator<Item = i32> + use<> {
        let (mods, unit) = (&self.step.inst.mods, i32::from(transfer.bytes) * i32::from(transfer.pair_stride));
        [mods.offset * unit.max(1), i32::from(mods.offset1) * unit].into_iter().take(if unit == 0 { 1 } else { 2 })
    }

    #[inline]
    fn load(&mut self, lane: usize, transfer: Transfer, trail: &mut Trail) -> Outcome {
        let (len, mut data) = (usize::from(transfer.bytes), [0; 16]);
        for (index, offset) in self.offsets(transfer).enumerate() {
            self.read(self.reach(lane, offset, len)?, &mut data[index * len..], trail)?;
        }
        let mut words =
            data.as_chunks().0.iter().map(|&word| extend(u32::from_le_bytes(word), transfer.bytes, transfer.signed));
        let Place::Rows(first, count) = self.step.operands.defs[0] else { return Ok(()) };
        // With error correction, a load of half a register zeroes the other half.
        let kept = if self.hardware.target.sramecc().may_be_on() { 0 } else { u32::MAX };
        for (row, word) in self.wave.vgprs[first.into()..][..count.into()].iter_mut().zip(&mut words) {
            row[lane] = match transfer.part {
                Part::Whole => word,
                Part::Low => row[lane] & kept & 0xffff_0000 | word & 0xffff,
                Part::High => row[lane] & kept & 0xffff | word << 16,
            };
        }
        Ok(())
    }

    #[inline]
    fn store(&mut self, lane: usize, transfer: Transfer, trail: &mut Trail) -> Outcome {
        for (offset, source) in self.offsets(transfer).zip([slot::DATA, slot::DATA2]) {
            let data = self.data(source, lane) >> if transfer.part == Part::High { 16 } else { 0 };
            self.write(self.reach(lane, offset, transfer.bytes.into())?, &data.to_le_bytes(), trail)?;
        }
        Ok(())
    }

    fn atomic(&mut self, lane: usize, op: AtomicOp, number: Number, trail: &mut Trail) -> Outcome {
        let (len, bits) = (usize::from(number.bytes()), 8 * u32::from(number.bytes()));
        let mut reach = self.reach(lane, self.step.inst.mods.offset, len)?;
        if reach.space == Space::Scratch || !reach.address.is_multiple_of(len as u64) {
            return fault!(
                Access,
                "an atomic of {len} bytes at {:#x} is misaligned or in private memory",
                reach.address
            );
        }
        reach.valid -= reach.valid % len;
        let data = self.data(slot::DATA, lane);
        let second =
            if self.step.inst.op.info().format == Format::Ds { self.data(slot::DATA2, lane) } else { data >> bits };
        let mut old = [0; 8];
        self.read(reach, &mut old, trail)?;
        let old = u64::from_le_bytes(old);
        // LDS additions obey the denormal mode, as LLVM's lowering of them relies on.
        let single = crate::float::Format::F32;
        let obeys = reach.space == Space::Lds && (op, number) == (AtomicOp::Add, Number::F32);
        let flush = |bits, flushes: bool| if obeys && flushes { single.flush(bits) } else { bits };
        let [a, b] =
            [old, data as u64 & low_bits(bits)].map(|bits| flush(bits, self.wave.mode.flushes_operands(single)));
        let new = atomic::apply(op, number, a, b, second as u64 & low_bits(bits));
        let new = flush(new, self.wave.mode.flushes_results(single));
        if reach.space == Space::Global
            && let Some(held) = self.global.partial_dword(reach.address, reach.valid)
            && (old ^ new) as u32 >> (8 * held) == 0
        {
            reach.valid = held;
        }
        self.write(reach, &new.to_le_bytes(), trail)?;
        self.set_data(lane, [old as u32, (old >> 32) as u32]);
        Ok(())
    }

    /// The first four dwords of one lane's source.
    #[inline]
    pub(super) fn data(&self, source: usize, lane: usize) -> u128 {
        let Place::Rows(first, count) = self.step.operands.srcs[source] else { return 0 };
        self.wave.vgprs[first.into()..][..count.into()].iter().rfold(0, |data, row| data << 32 | u128::from(row[lane]))
    }

    /// Writes one lane of the result, if there is one.
    pub(super) fn set_data(&mut self, lane: usize, words: impl IntoIterator<Item = u32>) {
        if let Place::Rows(first, count) = self.step.operands.defs[0] {
            self.wave.vgprs[first.into()..][..count.into()]
                .iter_mut()
                .zip(words)
                .for_each(|(row, word)| row[lane] = word);
        }
    }

    #[inline]
    pub(super) fn read(&mut self, reach: Reach, into: &mut [u8], trail: &mut Trail) -> Outcome {
        if reach.space != Space::Scratch {
            let (start, atomic) = (flat_address(reach.space, reach.address), self.step.effects.stores);
            self.group.races.check_read(self.wave.index, start, reach.valid, atomic)?;
            if !trail.lds && !trail.other {
                self.note_poll(reach.address);
            }
        }
        trail.reach(reach.space);
        for (address, part) in pieces(reach) {
            let into = &mut into[part];
            match reach.space {
                Space::Global => match self.global.read(address, into.len()) {
                    Ok(bytes) => into.copy_from_slice(bytes),
                    Err(outside) => {
                        let held = self.global.partial_dword(address, into.len()).ok_or(outside)?;
                        into.fill(BEYOND_BUFFER);
                        into[..held].copy_from_slice(self.global.read(address, held)?);
                    }
                },
                _ => into.copy_from_slice(self.on_chip(reach.space, address, into.len())?),
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn write(&mut self, reach: Reach, data: &[u8], trail: &mut Trail) -> Outcome {
        trail.reach(reach.space);
        for (address, part) in pieces(reach) {
            match reach.space {
                Space::Global => self.global.write(address, &data[part])?,
                _ => self.on_chip(reach.space, address, part.len())?.copy_from_slice(&data[part]),
            }
        }
        // Waves that share a first-level cache see each other's global accesses in order.
        let may_race = reach.space == Space::Lds || reach.space == Space::Global && self.hardware.spreads_workgroups();
        match trail.writes.last_mut() {
            _ if !may_race || self.group.waves == 1 && !self.loads_to_lds() || reach.valid == 0 => {}
            Some((space, start, len)) if *space == reach.space && *start + *len as u64 == reach.address => {
                *len += reach.valid
            }
            _ => trail.writes.push((reach.space, reach.address, reach.valid)),
        }
        Ok(())
    }

    /// Bytes of LDS or of the wave's scratch.
    #[inline]
    fn on_chip(&mut self, space: Space, address: u64, len: usize) -> Outcome<&mut [u8]> {
        if space == Space::Scratch {
            return self.wave.scratch.bytes(address, len, self.hardware.lanes, self.wave.returns.len());
        }
        if !self.loads_to_lds() {
            self.wave.incoming.check_access(flat_address(space, address), len)?;
        }
        let size = self.group.lds.len();
        match self.group.lds.get_mut(address as usize..address as usize + len) {
            Some(bytes) => Ok(bytes),
            None => fault!(
                Access,
                "an access of {len} bytes at LDS address {address:#x}, beyond the workgroup's {size} bytes"
            ),
        }
    }

    fn loads_to_lds(&self) -> bool {
        matches!(self.step.inst.op.info().kind, Kind::LoadToLds(_))
    }

    /// Counts a read that this instruction has just made before as a poll.
    pub(super) fn note_poll(&mut self, address: u64) {
        let read = (self.step.effects.address, address);
        let last = &mut self.wave.reads[read.0 as usize / 4 % 4];
        self.global.footprint.polls +=
            u32::from(std::mem::replace(last, read) == read && self.step.inst.op.info().format != Format::Ds);
    }

    /// Enters the instruction in its counters.
    fn count(&mut self, trail: &Trail) -> Outcome {
        let (inst, hardware) = (&self.step.inst, self.hardware);
        let returns = self.step.operands.defs[0] != Place::None || inst.op == Op::global_inv || self.loads_to_lds();
        let vmem = if returns || !hardware.is_rdna() { Queue::Load } else { Queue::Store };
        let lds = if hardware.is_rdna() { Queue::Lds } else { Queue::Unordered };
        let queues: &[Queue] = match inst.op.info().format {
            // Invalidating a first-level cache is not counted.
            Format::Buffer if inst.op.info().kind == Kind::CacheControl && inst.op != Op::buffer_wbl2 => &[],
            Format::Ds => &[Queue::Lds],
            Format::Image if inst.op.info().kind == Kind::Sample && hardware.family == Family::Rdna4 => {
                &[Queue::Sample]
            }
            Format::Flat if trail.lds && trail.other => &[vmem, lds],
            Format::Flat if trail.lds => &[lds],
            _ => &[vmem],
        };
        let tickets = self.expect(queues)?;
        // From gfx10 a flat instruction keeps its place in both counters, wherever it has gone.
        if inst.op.info().format == Format::Flat && hardware.is_rdna() && queues.len() == 1 {
            self.wave.counters.issue(if trail.lds { vmem } else { lds }, self.now);
        }
        for &(space, start, len) in &trail.writes {
            let ticket = if space == Space::Lds { tickets[queues.len() - 1] } else { tickets[0] };
            let (start, instruction, atomic) = (
                flat_address(space, start),
                self.step.effects.address,
                matches!(inst.op.info().kind, Kind::Atomic(..)),
            );
            let write = Write { start, end: start + len as u64, ticket, instruction, atomic };
            self.wave.unfinished.record(write);
            if self.loads_to_lds() {
                self.wave.incoming.record(write);
            }
        }
        Ok(())
    }

    /// Enters the instruction in these queues, and marks its results as missing until they have retired it.
    pub(super) fn expect(&mut self, queues: &[Queue]) -> Outcome<[Ticket; 2]> {
        let (counters, complete) = (&mut self.wave.counters, self.now + u64::from(self.step.cost.latency));
        let mut tickets = [Ticket::default(); 2];
        tickets.iter_mut().zip(queues).for_each(|(ticket, &queue)| *ticket = counters.issue(queue, complete));
        // gfx12's vector loads report in order, but may write their registers in any.
        let in_order = self.hardware.family < Family::Rdna4 || queues == [Queue::Lds];
        counters.expect(&self.step.effects, &tickets[..queues.len()], in_order)?;
        Ok(tickets)
    }
}

impl Trail {
    #[inline]
    pub(super) fn reach(&mut self, space: Space) {
        *if space == Space::Lds { &mut self.lds } else { &mut self.other } = true;
    }
}

/// The contiguous runs of an access: the address of each, and its place in the data.
#[inline]
fn pieces(Reach { mut address, valid, stride, .. }: Reach) -> impl Iterator<Item = (u64, std::ops::Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let end = if stride == 4 { valid } else { valid.min(done + 4 - address as usize % 4) };
        let piece = (done < valid).then_some((address, done..end));
        (address, done) = ((address & !3).wrapping_add(stride), end);
        piece
    })
}

/// A loaded value of `bytes` bytes as a dword.
#[inline]
pub(super) fn extend(word: u32, bytes: u8, signed: bool) -> u32 {
    if signed { sign_extend(word.into(), 8 * u32::from(bytes)) as u32 } else { word }
}
