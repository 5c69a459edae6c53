//! Outstanding memory instructions and the waits that retire them.
//!
//! Memory is accessed when an instruction issues, but its result counts as missing until a wait proves that it has
//! arrived. A wait for at most N outstanding proves that for all but the last N instructions of an in-order queue.
//! Instructions that may overtake others prove nothing about them, and are themselves retired only by a wait for zero.

use crate::effects::{Effects, Sgprs, Span, bits, row_name, sgpr_name};
use crate::fault::{Outcome, fault};

/// Memory instructions that complete in the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Queue {
    /// Vector memory loads, and the stores too where they have no counter of their own.
    Load,
    Store,
    Lds,
    /// Scalar loads, and before gfx10 flat instructions that reach LDS.
    Unordered,
    /// On gfx12, loads through a sampler.
    Sample,
}

const QUEUES: [Queue; 5] = [Queue::Load, Queue::Store, Queue::Lds, Queue::Unordered, Queue::Sample];

/// An instruction's place in its queue, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticket(Queue, u32);

/// For each queue, how many instructions a wait lets stay outstanding, if it limits them at all.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Limits(pub [Option<u8>; QUEUES.len()]);

/// The last load into half a register.
#[derive(Clone, Copy, Default)]
struct Arrival {
    /// Its place in each queue that it returns through, or 0.
    places: [u32; QUEUES.len()],
    address: u32,
}

/// No counter goes higher, so no wait can name an older instruction.
const DEPTH: usize = 64;

pub(crate) struct Counters {
    /// The row of `a0`.
    first_agpr: usize,
    issued: [u32; QUEUES.len()],
    retired: [u32; QUEUES.len()],
    /// The cycle by which each recent instruction and all before it have completed.
    complete: [[u64; DEPTH]; QUEUES.len()],
    halves: Vec<Arrival>,
    /// For each row, false only if both halves are known to have arrived.
    in_doubt: Vec<bool>,
    sgprs: Sgprs,
    sgpr_loads: [u32; 128],
}

impl Counters {
    pub fn new(rows: usize, first_agpr: usize) -> Self {
        Self {
            first_agpr,
            issued: [0; QUEUES.len()],
            retired: [0; QUEUES.len()],
            complete: [[0; DEPTH]; QUEUES.len()],
            halves: vec![Arrival::default(); 2 * rows],
            in_doubt: vec![false; rows],
            sgprs: 0,
            sgpr_loads: [0; 128],
        }
    }

    /// Adds an instruction that will complete at cycle `complete`.
    pub fn issue(&mut self, queue: Queue, complete: u64) -> Ticket {
        let (issued, times) = (&mut self.issued[queue as usize], &mut self.complete[queue as usize]);
        let before = times[*issued as usize % DEPTH];
        *issued = issued.wrapping_add(1);
        times[*issued as usize % DEPTH] = complete.max(before);
        Ticket(queue, *issued)
    }

    /// Marks the results of an instruction as missing until all its `tickets` are retired. An earlier load into the
    /// same register may be outstanding only if `in_order` and both return through one and the same queue.
    pub fn expect(&mut self, effects: &Effects, tickets: &[Ticket], in_order: bool) -> Outcome {
        let mut arrival = Arrival { places: [0; QUEUES.len()], address: effects.address };
        for &Ticket(queue, place) in tickets {
            arrival.places[queue as usize] = place;
        }
        let harmless = match tickets {
            &[Ticket(queue, _)] if in_order && queue != Queue::Unordered => Some(queue),
            _ => None,
        };
        for &span in &effects.vgpr_writes {
            self.check_vgprs(span, "overwritten", harmless)?;
            self.halves[span.halves()].fill(arrival);
            self.in_doubt[span.rows()].fill(true);
        }
        self.sgprs |= effects.sgpr_writes;
        bits(effects.sgpr_writes).for_each(|sgpr| self.sgpr_loads[sgpr] = effects.address);
        Ok(())
    }

    /// Retires what the wait proves complete, and returns the cycle at which it ends.
    pub fn wait(&mut self, limits: Limits) -> u64 {
        let mut end = 0;
        for (index, limit) in limits.0.into_iter().enumerate() {
            let Some(limit) = limit.filter(|&limit| limit == 0 || QUEUES[index] != Queue::Unordered) else { continue };
            let last = self.issued[index].saturating_sub(limit.into());
            if last > self.retired[index] {
                self.retired[index] = last;
                end = end.max(self.complete[index][last as usize % DEPTH]);
            }
        }
        if self.is_empty(Queue::Unordered) {
            self.sgprs = 0;
        }
        end
    }

    pub fn is_retired(&self, Ticket(queue, place): Ticket) -> bool {
        place <= self.retired[queue as usize]
    }

    fn is_empty(&self, queue: Queue) -> bool {
        self.issued[queue as usize] == self.retired[queue as usize]
    }

    pub fn is_idle(&self) -> bool {
        self.issued == self.retired
    }

    /// The cycle by which everything issued has completed.
    pub fn drained_at(&self) -> u64 {
        self.complete.iter().zip(self.issued).map(|(times, last)| times[last as usize % DEPTH]).max().unwrap_or(0)
    }

    /// Checks that the instruction touches no missing result. What a vector load overwrites is left to `expect`.
    #[inline]
    pub fn check(&mut self, effects: &Effects) -> Outcome {
        let has_rows = !effects.vgpr_reads.is_empty() || !effects.vgpr_writes.is_empty();
        if self.sgprs == 0 && !has_rows || self.is_idle() { Ok(()) } else { self.check_registers(effects) }
    }

    fn check_registers(&mut self, effects: &Effects) -> Outcome {
        if let Some(sgpr) = bits(self.sgprs & (effects.sgpr_reads | effects.sgpr_writes)).next() {
            let verb = if effects.sgpr_reads >> sgpr & 1 == 0 { "overwritten" } else { "read" };
            return missing(&sgpr_name(sgpr), verb, self.sgpr_loads[sgpr]);
        }
        effects.vgpr_reads.iter().try_for_each(|&span| self.check_vgprs(span, "read", None))?;
        if effects.unit.is_vector_memory() {
            return Ok(());
        }
        effects.vgpr_writes.iter().try_for_each(|&span| self.check_vgprs(span, "overwritten", None))
    }

    #[inline]
    fn check_vgprs(&mut self, span: Span, verb: &str, harmless: Option<Queue>) -> Outcome {
        let rows = span.rows();
        if rows.len() > 1 || self.in_doubt[rows.start] { self.check_halves(span, verb, harmless) } else { Ok(()) }
    }

    #[inline(never)]
    fn check_halves(&mut self, span: Span, verb: &str, harmless: Option<Queue>) -> Outcome {
        if self.in_doubt[span.rows()].iter().all(|doubt| !doubt) {
            return Ok(());
        }
        for half in span.halves() {
            let Arrival { places, address } = &self.halves[half];
            let late = |queue: Queue| places[queue as usize] > self.retired[queue as usize] && Some(queue) != harmless;
            if late(Queue::Load) || late(Queue::Lds) || late(Queue::Unordered) || late(Queue::Sample) {
                return missing(&row_name(half / 2, self.first_agpr), verb, *address);
            }
        }
        if harmless.is_none() && span.halves().len() > 1 {
            self.in_doubt[span.rows()].fill(false);
        }
        Ok(())
    }
}

fn missing(register: &str, verb: &str, load: u32) -> Outcome {
    fault!(Wait, "{register} is {verb} before a wait for the load at {load:#x}")
}
