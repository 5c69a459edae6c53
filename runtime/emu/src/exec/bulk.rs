//! A short cut for plain global and LDS accesses: one check covers the bytes from the lowest lane's to the highest's.
//!
//! Where that check fails, nothing has happened yet, and the lanes go one by one, which finds the one at fault, if any.

use amdc_isa::{Format, Part, Transfer, slot};

use super::Context;
use super::address::{Reach, Space};
use super::memory::{Trail, extend, flat_address};
use crate::fault::Outcome;
use crate::hardware::Family;
use crate::wave::{Place, Row, lanes};

/// Where the lanes of an access go.
struct Spread {
    space: Space,
    /// The lowest address of an active lane, without the immediate offset.
    start: u64,
    /// How far above it each active lane is, and the farthest.
    distances: Row,
    farthest: usize,
}

impl Context<'_> {
    #[inline]
    fn spread(&self, transfer: Transfer) -> Option<Spread> {
        let (exec, Place::Rows(first, count)) = (self.exec(), self.step.operands.srcs[slot::ADDRESS]) else {
            return None;
        };
        let space = match self.step.inst.op.info().format {
            _ if transfer.part != Part::Whole || exec == 0 => return None,
            Format::Global => Space::Global,
            // These have rules on alignment.
            Format::Ds if !matches!(self.hardware.family, Family::Gcn3 | Family::Rdna1) => Space::Lds,
            _ => return None,
        };
        let rows = &self.wave.vgprs[first.into()..][..count.into()];
        let (lows, highs) = (&rows[0], rows.get(1).unwrap_or(&[0; 64]));
        let (mut least, mut most) = (u64::MAX, 0);
        for lane in lanes(exec) {
            let address = u64::from(lows[lane % 64]) | u64::from(highs[lane % 64]) << 32;
            (least, most) = (least.min(address), most.max(address));
        }
        let farthest = u32::try_from(most - least).ok()? as usize;
        let distances = lows.map(|low| low.wrapping_sub(least as u32));
        Some(Spread { space, start: least.wrapping_add(self.source(slot::BASE)), distances, farthest })
    }

    /// Whether all `len` bytes at `start` may be accessed.
    #[inline]
    fn is_clear(&mut self, space: Space, start: u64, len: usize, writes: bool) -> bool {
        let flat = flat_address(space, start);
        let is_there = match space {
            Space::Lds => start + len as u64 <= self.group.lds.len() as u64 && !self.wave.incoming.touches(flat, len),
            _ => self.global.holds(start, len, writes),
        };
        is_there && (writes || !self.group.races.may_race(self.wave.index, flat, len))
    }

    /// The start of each of the instruction's one or two accesses, if all of them are clear.
    #[inline]
    fn starts(&mut self, spread: &Spread, transfer: Transfer, writes: bool) -> Option<[Option<u64>; 2]> {
        let mut starts = [None; 2];
        for (start, offset) in starts.iter_mut().zip(self.offsets(transfer)) {
            let address = spread.start.wrapping_add_signed(offset.into());
            let len = spread.farthest + usize::from(transfer.bytes);
            *start = Some(self.is_clear(spread.space, address, len, writes).then_some(address)?);
        }
        Some(starts)
    }

    /// Loads all lanes, or none. Returns which.
    pub(super) fn load_all(&mut self, transfer: Transfer, trail: &mut Trail) -> Outcome<bool> {
        let (Some(spread), Place::Rows(first, _)) = (self.spread(transfer), self.step.operands.defs[0]) else {
            return Ok(false);
        };
        let Some(starts) = self.starts(&spread, transfer, false) else { return Ok(false) };
        let (exec, len) = (self.exec(), usize::from(transfer.bytes));
        for (index, start) in starts.into_iter().flatten().enumerate() {
            if index == 0 {
                self.note_poll(start + u64::from(spread.distances[exec.trailing_zeros() as usize]));
            }
            let bytes = match spread.space {
                Space::Lds => &self.group.lds[start as usize..],
                _ => self.global.read(start, spread.farthest + len)?,
            };
            let rows = &mut self.wave.vgprs[usize::from(first) + index * len / 4..][..len.div_ceil(4)];
            let extended = |word: u32| extend(word, transfer.bytes, transfer.signed);
            for (word, row) in rows.iter_mut().enumerate() {
                let bytes = &bytes[4 * word..];
                match len {
                    1 => gather(row, exec, &spread.distances, bytes, |[byte]| extended(byte.into())),
                    2 => gather(row, exec, &spread.distances, bytes, |half| extended(u16::from_le_bytes(half).into())),
                    _ => gather(row, exec, &spread.distances, bytes, u32::from_le_bytes),
                }
            }
        }
        trail.reach(spread.space);
        Ok(true)
    }

    /// Stores all lanes, or none. Returns which. Lanes that follow one another in memory make one write.
    pub(super) fn store_all(&mut self, transfer: Transfer, trail: &mut Trail) -> Outcome<bool> {
        let Some(spread) = self.spread(transfer) else { return Ok(false) };
        let Some([Some(start), None]) = self.starts(&spread, transfer, true) else { return Ok(false) };
        let (len, mut data) = (usize::from(transfer.bytes), [0; 65 * 16]);
        let mut run = Reach::new(spread.space, 0, 0);
        for lane in lanes(self.exec()) {
            let address = start + u64::from(spread.distances[lane]);
            if address != run.address + run.valid as u64 {
                self.write(run, &data, trail)?;
                run = Reach::new(spread.space, address, 0);
            }
            data[run.valid..][..16].copy_from_slice(&self.data(slot::DATA, lane).to_le_bytes());
            run.valid += len;
        }
        self.write(run, &data, trail).map(|()| true)
    }
}

#[inline(always)]
fn gather<const N: usize>(row: &mut Row, exec: u64, distances: &Row, bytes: &[u8], word: impl Fn([u8; N]) -> u32) {
    let at = |distance: u32| word(bytes[distance as usize..][..N].try_into().unwrap_or([0; N]));
    // The usual mask is a run of lanes from the first, which makes a loop without tests.
    if exec & exec.wrapping_add(1) == 0 {
        let run = row[..exec.trailing_ones() as usize].iter_mut().zip(distances);
        run.for_each(|(register, &distance)| *register = at(distance));
    } else {
        lanes(exec).for_each(|lane| row[lane] = at(distances[lane]));
    }
}
