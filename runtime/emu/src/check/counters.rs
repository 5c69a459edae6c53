//! Outstanding memory instructions and the waits that retire them.
//!
//! Memory is accessed when an instruction issues, but its result counts as missing until a wait proves that it has
//! arrived. A wait for at most N outstanding proves that for all but the last N instructions of an in-order queue.
//! Instructions that may overtake others prove nothing about them, and are themselves retired only by a wait for zero.

use crate::effects::{Effects, RowSet, Sgprs, Span, bits, row_name, sgpr_name};
use crate::fault::{Outcome, fault};

/// Memory instructions that complete in the same way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Queue {
    /// Vector memory loads, and the stores too where they have no counter of their own.
    #[default]
    Load,
    Store,
    Lds,
    /// Scalar loads, and before gfx10 flat instructions that reach LDS.
    Unordered,
    /// On gfx12, loads through a sampler.
    Sample,
}

const QUEUES: [Queue; 5] = [Queue::Load, Queue::Store, Queue::Lds, Queue::Unordered, Queue::Sample];

/// An instruction's place in its queue, counted from 1. The default is never outstanding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ticket(Queue, u32);

/// For each queue, how many instructions a wait lets stay outstanding, if it limits them at all.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Limits(pub [Option<u8>; QUEUES.len()]);

/// The last load into half a register.
#[derive(Clone, Copy, Default)]
struct Arrival {
    /// One for each queue that it returns through.
    tickets: [Ticket; 2],
    address: u32,
}

/// No counter goes higher, so no wait can name an older instruction.
const DEPTH: usize = 64;

const SGPRS: u8 = 1;
const ROWS: u8 = 2;

/// A set of the two register files.
pub(crate) fn files(sgprs: bool, rows: bool) -> u8 {
    u8::from(sgprs) * SGPRS + u8::from(rows) * ROWS
}

pub(crate) struct Counters {
    /// The row of `a0`.
    first_agpr: usize,
    issued: [u32; QUEUES.len()],
    retired: [u32; QUEUES.len()],
    /// The cycle by which each recent instruction and all before it have completed.
    complete: Box<[[u64; DEPTH]; QUEUES.len()]>,
    halves: Vec<Arrival>,
    /// The rows that are not known to have arrived in both halves.
    in_doubt: RowSet,
    sgprs: Sgprs,
    /// Those of `SGPRS` and `ROWS` of which some may be missing.
    missing: u8,
    sgpr_loads: Box<[u32; 128]>,
}

impl Counters {
    pub fn new(rows: usize, first_agpr: usize) -> Self {
        Self {
            first_agpr,
            issued: [0; QUEUES.len()],
            retired: [0; QUEUES.len()],
            complete: Box::new([[0; DEPTH]; QUEUES.len()]),
            halves: vec![Arrival::default(); 2 * rows],
            in_doubt: RowSet::default(),
            sgprs: 0,
            missing: 0,
            sgpr_loads: Box::new([0; 128]),
        }
    }

    /// Adds an instruction that will complete at cycle `complete`.
    #[inline]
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
        let both = [0, 1].map(|index| tickets.get(index).copied().unwrap_or_default());
        let arrival = Arrival { tickets: both, address: effects.address };
        let harmless = match tickets {
            &[Ticket(queue, _)] if in_order && queue != Queue::Unordered => Some(queue),
            _ => None,
        };
        let is_in_doubt = self.in_doubt.meets(&effects.rows);
        for &span in &effects.vgpr_writes {
            if is_in_doubt {
                self.check_vgprs(span, "overwritten", harmless)?;
            }
            self.halves[span.halves()].fill(arrival);
            self.in_doubt.add(span);
        }
        self.sgprs |= effects.sgpr_writes;
        self.missing |= files(effects.sgpr_writes != 0, !effects.vgpr_writes.is_empty());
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
            (self.sgprs, self.missing) = (0, self.missing & !SGPRS);
        }
        if self.is_idle() {
            (self.in_doubt, self.missing) = (RowSet::default(), 0);
        }
        end
    }

    #[inline]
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

    /// Whether an instruction that touches these [`files`] needs a [`check`](Self::check).
    #[inline]
    pub fn concerns(&self, files: u8) -> bool {
        self.missing & files != 0
    }

    /// Checks that the instruction touches no missing result. What a vector load overwrites is left to `expect`.
    #[inline]
    pub fn check(&mut self, effects: &Effects) -> Outcome {
        let is_clear = self.sgprs & (effects.sgpr_reads | effects.sgpr_writes) == 0;
        if is_clear && !self.in_doubt.meets(&effects.rows) { Ok(()) } else { self.check_registers(effects) }
    }

    #[inline(never)]
    fn check_registers(&mut self, effects: &Effects) -> Outcome {
        if let Some(sgpr) = bits(self.sgprs & (effects.sgpr_reads | effects.sgpr_writes)).next() {
            let verb = if effects.sgpr_reads >> sgpr & 1 == 0 { "overwritten" } else { "read" };
            return missing(&sgpr_name(sgpr), verb, self.sgpr_loads[sgpr]);
        }
        let (halves, retired) = (self.halves.as_chunks::<2>().0, &self.retired);
        let is_late = |&Ticket(queue, place): &Ticket| place > retired[queue as usize];
        self.in_doubt.retain(&effects.rows, |row| halves[row].iter().any(|half| half.tickets.iter().any(is_late)));
        if !self.in_doubt.meets(&effects.rows) {
            return Ok(());
        }
        effects.vgpr_reads.iter().try_for_each(|&span| self.check_vgprs(span, "read", None))?;
        if effects.unit.is_vector_memory() {
            return Ok(());
        }
        effects.vgpr_writes.iter().try_for_each(|&span| self.check_vgprs(span, "overwritten", None))
    }

    fn check_vgprs(&self, span: Span, verb: &str, harmless: Option<Queue>) -> Outcome {
        let is_late = |&ticket: &Ticket| !self.is_retired(ticket) && Some(ticket.0) != harmless;
        match span.halves().find(|&half| self.halves[half].tickets.iter().any(is_late)) {
            Some(half) => missing(&row_name(half / 2, self.first_agpr), verb, self.halves[half].address),
            None => Ok(()),
        }
    }
}

fn missing(register: &str, verb: &str, load: u32) -> Outcome {
    fault!(Wait, "{register} is {verb} before a wait for the load at {load:#x}")
}
