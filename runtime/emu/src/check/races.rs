//! Writes that cross a barrier unfinished.
//!
//! A barrier orders execution, not memory. A write that its wave has not waited for when it arrives may still be on
//! its way afterwards, so another wave of the group must not read those bytes.

use super::counters::{Counters, Ticket};
use crate::fault::{Outcome, fault};

/// The most unfinished runs of bytes that are remembered for a wave. Forgetting one can only hide a fault.
const REMEMBERED: usize = 512;

/// A run of bytes that one instruction wrote. LDS has the addresses of its flat aperture.
#[derive(Clone, Copy)]
pub(crate) struct Write {
    pub start: u64,
    pub end: u64,
    pub ticket: Ticket,
    pub instruction: u32,
    pub atomic: bool,
}

impl Write {
    #[inline]
    fn overlaps(&self, start: u64, len: usize) -> bool {
        self.start < start.saturating_add(len as u64) && start < self.end
    }
}

/// The writes of one wave that it may not have waited for.
#[derive(Default)]
pub(crate) struct Unfinished(Vec<Write>);

impl Unfinished {
    pub fn record(&mut self, write: Write) {
        self.0.push(write);
        if self.0.len() > REMEMBERED {
            self.0.drain(..REMEMBERED / 2);
        }
    }

    /// Forgets those that the wave has waited for.
    pub fn retire(&mut self, counters: &Counters) {
        self.0.retain(|write| !counters.is_retired(write.ticket));
    }

    #[inline]
    pub fn touches(&self, start: u64, len: usize) -> bool {
        self.0.iter().any(|write| write.overlaps(start, len))
    }

    /// Given the wave's loads into LDS, checks its own access there, which does not queue behind them.
    #[inline]
    pub fn check_access(&self, start: u64, len: usize) -> Outcome {
        match self.0.iter().find(|write| write.overlaps(start, len)) {
            None => Ok(()),
            Some(load) => fault!(Wait, "LDS is accessed before a wait for the load into it at {:#x}", load.instruction),
        }
    }
}

/// The unfinished writes of a workgroup, each with its wave.
#[derive(Default)]
pub(crate) struct Races {
    /// Brought to the barrier that is filling.
    arriving: Vec<(u32, Write)>,
    /// Taken across the last barrier.
    crossed: Vec<(u32, Write)>,
}

impl Races {
    pub fn arrive(&mut self, wave: u32, writes: &mut Unfinished, counters: &Counters) {
        writes.retire(counters);
        self.arriving.extend(writes.0.iter().map(|&write| (wave, write)));
    }

    pub fn complete_barrier(&mut self) {
        self.crossed = std::mem::take(&mut self.arriving);
    }

    /// Notes that `wave` writes again. That may be a flag, which publishes all that it has waited for by now.
    pub fn publish(&mut self, wave: u32, counters: &Counters) {
        self.crossed.retain(|(writer, write)| *writer != wave || !counters.is_retired(write.ticket));
    }

    #[inline]
    pub fn may_race(&self, wave: u32, start: u64, len: usize) -> bool {
        self.crossed.iter().any(|(writer, write)| *writer != wave && write.overlaps(start, len))
    }

    /// Checks a read by `wave`. Two atomics may come in either order.
    #[inline]
    pub fn check_read(&self, wave: u32, start: u64, len: usize, atomic: bool) -> Outcome {
        let races = |write: &Write| write.overlaps(start, len) && !(atomic && write.atomic);
        match self.crossed.iter().find(|(writer, write)| *writer != wave && races(write)) {
            None => Ok(()),
            Some((writer, Write { instruction, .. })) => fault!(
                Wait,
                "a read of what wave {writer} wrote at {instruction:#x} and did not wait for before the barrier"
            ),
        }
    }
}
