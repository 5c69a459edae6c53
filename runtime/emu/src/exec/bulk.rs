//! A short cut for plain global and LDS accesses: one check covers the bytes from the lowest lane's to the highest's.
//!
//! Where that check fails, nothing has happened yet, and the lanes go one by one, which finds the one at fault, if any.

use amdc_isa::{Format, Part, Transfer, slot};

use super::Context;
use super::address::{Reach, Space};
use super::memory::{Trail, extend, flat_address};
use crate::fault::Outcome;
use crate::hardware::Family;
use crate::simd::{Half, lane_mask, merge, vectorised};
use crate::spaces::SHARED_APERTURE;
use crate::wave::{Place, Row, lanes};

/// Where the lanes of an access go.
struct Spread {
    space: Space,
    /// The lowest address of an active lane, without the immediate offset.
    start: u64,
    /// How far above it the farthest is.
    farthest: usize,
}

impl Context<'_> {
    /// Fills in how far above the lowest each active lane is. The others get 0.
    #[inline(always)]
    fn spread(&self, transfer: Transfer, distances: &mut Row) -> Option<Spread> {
        let (exec, Place::Rows(first, count)) = (self.exec(), self.step.operands.srcs[slot::ADDRESS]) else {
            return None;
        };
        let space = match self.step.inst.op.info().format {
            _ if transfer.part != Part::Whole || exec == 0 => return None,
            Format::Global => Space::Global,
            Format::Flat if self.hardware.family != Family::Rdna1 => Space::Global,
            // These have rules on alignment.
            Format::Ds if !matches!(self.hardware.family, Family::Gcn3 | Family::Rdna1) => Space::Lds,
            _ => return None,
        };
        let rows = &self.wave.vgprs[first.into()..][..count.into()];
        let (lows, highs) = (&rows[0], rows.get(1).unwrap_or(&[0; 64]));
        let (one, halves) = (exec.trailing_zeros() as usize % 64, self.hardware.lanes / 32);
        let (least, most, is_level) = vectorised(
            distances,
            #[inline(always)]
            |distances| {
                let (mut least, mut most, mut others) = (u32::MAX, 0, 0);
                let active = [exec as u32, (exec >> 32) as u32];
                for (half, &active) in active.iter().enumerate().take(halves) {
                    for lane in 0..32 {
                        let (low, mask) = (lows[32 * half + lane], lane_mask(active, lane));
                        (least, most) = (least.min(low | !mask), most.max(low & mask));
                        others |= (highs[32 * half + lane] ^ highs[one]) & mask;
                    }
                }
                for (half, &active) in active.iter().enumerate().take(halves) {
                    for lane in 0..32 {
                        let at = 32 * half + lane;
                        distances[at] = lows[at].wrapping_sub(least) & lane_mask(active, lane);
                    }
                }
                (least, most, others == 0)
            },
        );
        // Lanes on both sides of a 4 GiB boundary, and flat addresses of LDS or scratch, go one by one.
        let start = (u64::from(highs[one]) << 32 | u64::from(least)).wrapping_add(self.source(slot::BASE));
        (is_level && highs[one] < SHARED_APERTURE).then_some(Spread { space, start, farthest: (most - least) as usize })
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
        let mut distances = [0; 64];
        let (Some(spread), Place::Rows(first, _)) = (self.spread(transfer, &mut distances), self.step.operands.defs[0])
        else {
            return Ok(false);
        };
        let Some(starts) = self.starts(&spread, transfer, false) else { return Ok(false) };
        let (exec, len) = (self.exec(), usize::from(transfer.bytes));
        for (index, start) in starts.into_iter().flatten().enumerate() {
            if index == 0 {
                self.note_poll(start + u64::from(distances[exec.trailing_zeros() as usize % 64]));
            }
            let bytes = match spread.space {
                Space::Lds => &self.group.lds[start as usize..],
                _ => self.global.read(start, spread.farthest + len)?,
            };
            let rows = &mut self.wave.vgprs[usize::from(first) + index * len / 4..][..len.div_ceil(4)];
            let extended = |word: u32| extend(word, transfer.bytes, transfer.signed);
            let lanes = Lanes { exec, distances: &distances, bytes };
            match len {
                1 => lanes.gather(rows, |[byte]| [extended(byte.into())]),
                2 => lanes.gather(rows, |half| [extended(u16::from_le_bytes(half).into())]),
                4 => lanes.gather(rows, words::<4, 1>),
                8 => lanes.gather(rows, words::<8, 2>),
                12 => lanes.gather(rows, words::<12, 3>),
                _ => lanes.gather(rows, words::<16, 4>),
            }
        }
        trail.reach(spread.space);
        Ok(true)
    }

    /// Stores all lanes, or none. Returns which. Lanes that follow one another in memory make one write.
    pub(super) fn store_all(&mut self, transfer: Transfer, trail: &mut Trail) -> Outcome<bool> {
        let mut distances = [0; 64];
        let Some(spread) = self.spread(transfer, &mut distances) else { return Ok(false) };
        let Some([Some(start), None]) = self.starts(&spread, transfer, true) else { return Ok(false) };
        let (len, mut data) = (usize::from(transfer.bytes), [0; 65 * 16]);
        let mut run = Reach::new(spread.space, 0, 0);
        for lane in lanes(self.exec()) {
            let address = start + u64::from(distances[lane]);
            if address != run.address + run.valid as u64 {
                if run.valid > 0 {
                    self.write(run, &data, trail)?;
                }
                run = Reach::new(spread.space, address, 0);
            }
            data[run.valid..][..16].copy_from_slice(&self.data(slot::DATA, lane).to_le_bytes());
            run.valid += len;
        }
        self.write(run, &data, trail).map(|()| true)
    }
}

/// The lanes of a load, and the bytes from the lowest one's on.
#[derive(Clone, Copy)]
struct Lanes<'a> {
    exec: u64,
    distances: &'a Row,
    bytes: &'a [u8],
}

impl Lanes<'_> {
    /// Each lane's bytes are fetched in one piece, and then dealt out to the rows.
    #[inline(always)]
    fn gather<const BYTES: usize, const WORDS: usize>(
        self,
        rows: &mut [Row],
        words: impl Fn([u8; BYTES]) -> [u32; WORDS],
    ) {
        let Some(last) = self.bytes.len().checked_sub(BYTES) else { return };
        let halves = self.distances.as_chunks::<32>().0.iter().zip([self.exec as u32, (self.exec >> 32) as u32]);
        for (half, (distances, active)) in halves.enumerate().filter(|(_, (_, active))| *active != 0) {
            vectorised(
                rows,
                #[inline(always)]
                |rows| {
                    let mut loaded = [[0; WORDS]; 32];
                    // Few lanes are often the first ones.
                    let count = (32 - active.leading_zeros() as usize).div_ceil(8);
                    let eights = loaded.as_chunks_mut::<8>().0.iter_mut().zip(distances.as_chunks::<8>().0);
                    for (loaded, distances) in eights.take(count) {
                        for (loaded, &distance) in loaded.iter_mut().zip(distances) {
                            let bytes = self.bytes[last.min(distance as usize)..].first_chunk();
                            *loaded = words(bytes.copied().unwrap_or([0; BYTES]));
                        }
                    }
                    let mut dealt: [Half; WORDS] = [[0; 32]; WORDS];
                    for lane in 0..32 {
                        (0..WORDS).for_each(|word| dealt[word][lane] = loaded[lane][word]);
                    }
                    for (row, dealt) in rows.iter_mut().zip(&dealt) {
                        merge(&mut row.as_chunks_mut().0[half % 2], active, |lane| dealt[lane]);
                    }
                },
            );
        }
    }
}

#[inline(always)]
fn words<const BYTES: usize, const WORDS: usize>(bytes: [u8; BYTES]) -> [u32; WORDS] {
    let mut words = [0; WORDS];
    words.iter_mut().zip(bytes.as_chunks().0).for_each(|(word, &bytes)| *word = u32::from_le_bytes(bytes));
    words
}
