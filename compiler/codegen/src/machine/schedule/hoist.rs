//! Moves nodes up from a base order to hide latency, by following one wave through the block cycle by cycle.
//!
//! A node may go early only if the registers that it takes are free all the way from here to its old place. So the next
//! node of the base order can always go, and the pressure never exceeds the cap or that of the base order.

use super::graph::{Graph, NONE, Pressure, SCALAR, Span, VECTOR};
use super::timing::BRANCH;

/// No node moves up by more places than this.
const WINDOW: usize = 512;

/// The ready nodes of each kind that are considered at each step.
const CHOICES: usize = 8;

/// A chain must be longer by more than one instruction to go first, so that a compare stays beside its branch.
const LONGER: u32 = 5;

/// A block with fewer nodes has nothing to reorder; only in one with many do long chains decide the time.
const FEW_NODES: usize = 3;
const MANY_NODES: usize = 64;

/// This many SGPRs, with gaps and the special ones, cost no occupancy.
const SGPR_CAP: i32 = 64;

/// The VGPRs that early nodes may fill.
#[derive(Clone, Copy)]
pub struct Caps {
    /// For loads, and what they wait for.
    pub loads: i32,
    /// For the rest, which may also use what loads have taken somewhere.
    pub others: i32,
}

#[derive(Clone, Copy)]
pub struct Outcome {
    pub vgprs: i32,
    pub cycles: u32,
    /// The cycles in which the wave waited though something was held back for want of VGPRs.
    pub stalls: u32,
    /// The least cap that would have let more through, or `i32::MAX`.
    pub wanted: i32,
}

/// A node, by its place in the base order.
#[derive(Clone, Copy)]
struct Entry {
    node: u32,
    waits: u32,
    /// When its operands are there.
    ready_at: u32,
    /// Whether one of them comes from a scalar load. Those return in any order, so it waits for all.
    awaits_scalar: bool,
    is_done: bool,
    /// When the base order issues it, were there no stalls.
    due: i32,
    /// When the base order gets near enough to a load that waits for it, or that it is.
    urgent_from: i32,
    /// Its place in `by_urgency`, or [`NONE`].
    rank: u32,
    /// The longest chain of arithmetic latencies from it to the end of the block.
    height: u32,
}

/// A set of small numbers.
#[derive(Default)]
struct Bits(Vec<u64>);

impl Bits {
    fn reset(&mut self, count: usize) {
        self.0.clear();
        self.0.resize(count / 64 + 1, 0);
    }

    fn toggle(&mut self, number: usize) {
        self.0[number / 64] ^= 1 << (number % 64);
    }

    /// The least member from `start`, unless it is much more than a window away.
    fn next(&self, start: usize) -> Option<usize> {
        let mut index = start / 64;
        let mut word = self.0[index] & !0 << (start % 64);
        while word == 0 {
            index += 1;
            word = *self.0.get(index).filter(|_| index <= (start + WINDOW) / 64)?;
        }
        Some(64 * index + word.trailing_zeros() as usize)
    }
}

fn sum(a: Pressure, b: Pressure) -> Pressure {
    [a[0] + b[0], a[1] + b[1]]
}

#[derive(Default)]
pub struct Hoister {
    entries: Vec<Entry>,
    place_of: Vec<u32>,
    /// For each value, its readers that are not done, and the place of the last of all.
    readers: Vec<(u32, u32)>,
    /// At most this much is live before each place.
    profile: Vec<Pressure>,
    /// A bound on all of `profile`, which often spares a look at it.
    ceiling: Pressure,
    by_urgency: Vec<u32>,
    ready: Bits,
    ready_urgent: Bits,
    /// The first place that is not done.
    head: usize,
    /// The same, in `by_urgency`.
    urgent_head: usize,
    now: u32,
    scalars_back_at: u32,
    live: i32,
    peak: i32,
    wanted: i32,
}

impl Hoister {
    /// Appends the block's nodes to `order`. In the `base` order they need `vgprs`.
    pub fn run(
        &mut self,
        graph: &Graph,
        span: &Span,
        (base, vgprs): (&[u32], i32),
        caps: Caps,
        order: &mut Vec<u32>,
    ) -> Outcome {
        let nodes = base.iter().map(|&node| &graph.nodes[node as usize]);
        if base.len() < FEW_NODES || !(graph.is_pipelined || nodes.clone().any(|node| node.timing.lead > 0)) {
            order.extend_from_slice(base);
            let cycles = nodes.map(|node| node.timing.issue.max(node.timing.latency)).sum::<u32>() + BRANCH;
            return Outcome { vgprs, cycles, stalls: 0, wanted: i32::MAX };
        }
        self.prepare(graph, span, base);
        self.rank_urgent(graph);
        let (mut stalls, mut wanted) = (0, i32::MAX);
        for _ in base {
            self.wanted = i32::MAX;
            let place = self.choose(graph, caps);
            if self.wanted < i32::MAX {
                stalls += self.start_of(place) - self.now;
                wanted = wanted.min(self.wanted);
            }
            order.push(self.entries[place].node);
            self.issue(graph, place);
        }
        Outcome { vgprs: self.peak, cycles: self.now + BRANCH, stalls, wanted }
    }

    fn prepare(&mut self, graph: &Graph, span: &Span, base: &[u32]) {
        self.place_of.resize(graph.nodes.len(), 0);
        self.readers.resize(graph.values.len(), (0, 0));
        self.count_readers(graph, span);
        self.entries.clear();
        self.profile.clear();
        let (mut live, mut due) = (span.at_entry, 0);
        for (place, &node) in (0..).zip(base) {
            let (data, waits) = (&graph.nodes[node as usize], graph.before(node).len() as u32);
            let urgent_from = if data.timing.lead > 0 { due - data.timing.lead as i32 } else { i32::MAX };
            let (ready_at, rank) = (0, NONE);
            self.entries.push(Entry {
                node,
                waits,
                ready_at,
                awaits_scalar: false,
                is_done: false,
                due,
                urgent_from,
                rank,
                height: 0,
            });
            self.place_of[node as usize] = place;
            due += data.timing.issue as i32;
            self.profile.push(live);
            live = sum(live, data.makes);
            for &value in graph.reads(node) {
                let (left, last) = &mut self.readers[value as usize];
                (*left, *last) = (*left - 1, place);
                live[graph.values[value as usize].bank as usize] -= i32::from(*left == 0);
            }
        }
        self.count_readers(graph, span);
        (self.head, self.urgent_head, self.now, self.scalars_back_at) = (0, 0, 0, 0);
        (self.live, self.peak) = (span.at_entry[VECTOR], span.at_entry[VECTOR]);
        self.ceiling = self.profile.iter().fold(live, |most, live| [most[0].max(live[0]), most[1].max(live[1])]);
    }

    fn count_readers(&mut self, graph: &Graph, span: &Span) {
        for ((left, _), value) in self.readers[span.values()].iter_mut().zip(&graph.values[span.values()]) {
            *left = value.readers;
        }
    }

    fn rank_urgent(&mut self, graph: &Graph) {
        self.by_urgency.clear();
        for place in (0..self.entries.len()).rev() {
            let Entry { node, urgent_from: from, height, .. } = self.entries[place];
            let timing = graph.nodes[node as usize].timing;
            let height = height + if timing.lead == 0 { timing.latency } else { 0 };
            self.entries[place].height = height;
            if from < i32::MAX {
                self.by_urgency.push(place as u32);
            }
            for edge in graph.before(node) {
                let earlier = &mut self.entries[self.place_of[edge.node as usize] as usize];
                earlier.urgent_from = earlier.urgent_from.min(from);
                earlier.height = earlier.height.max(height);
            }
        }
        // It is nearly in order, which the sort then finds out at once.
        self.by_urgency.reverse();
        self.by_urgency.sort_unstable_by_key(|&place| (self.entries[place as usize].urgent_from, place));
        for (rank, &place) in (0..).zip(&self.by_urgency) {
            self.entries[place as usize].rank = rank;
        }
        self.ready.reset(self.entries.len());
        self.ready_urgent.reset(self.by_urgency.len());
        for place in 0..self.entries.len() {
            self.mark_if_ready(place);
        }
    }

    fn mark_if_ready(&mut self, place: usize) {
        if let Entry { waits: 0, rank, .. } = self.entries[place] {
            self.ready.toggle(place);
            if rank != NONE {
                self.ready_urgent.toggle(rank as usize);
            }
        }
    }

    fn start_of(&self, place: usize) -> u32 {
        let entry = &self.entries[place];
        self.now.max(entry.ready_at).max(if entry.awaits_scalar { self.scalars_back_at } else { 0 })
    }

    /// The node that can start soonest. Among equals, loads go first, then the longest chain, then the base order.
    fn choose(&mut self, graph: &Graph, caps: Caps) -> usize {
        let (mut best, mut best_start) = (self.head, self.start_of(self.head));
        let (mut next, mut is_urgent) = (self.urgent_head, false);
        let mut is_full = [false; 2];
        for _ in 0..CHOICES {
            let Some(rank) = self.ready_urgent.next(next) else { break };
            let place = self.by_urgency[rank] as usize;
            if self.entries[place].urgent_from > self.entries[self.head].due {
                break;
            }
            let start = self.start_of(place);
            if start < best_start + u32::from(!is_urgent) && self.fits(graph, place, caps.loads, &mut is_full) {
                if start == self.now {
                    return place;
                }
                (best, best_start, is_urgent) = (place, start, true);
            }
            next = rank + 1;
        }

        let cap = caps.others.max(self.peak);
        let minds_chains = graph.is_pipelined && !is_urgent && self.entries.len() >= MANY_NODES;
        next = self.head + 1;
        for _ in 0..CHOICES {
            let Some(place) = self.ready.next(next).filter(|_| best_start > self.now || minds_chains) else {
                break;
            };
            let start = self.start_of(place);
            let is_longer = minds_chains && self.entries[place].height > self.entries[best].height + LONGER;
            if start < best_start + u32::from(is_longer) && self.fits(graph, place, cap, &mut is_full.clone()) {
                (best, best_start) = (place, start);
            }
            next = place + 1;
        }
        best
    }

    /// Whether the node at `place` may go now. A bank that is full takes nothing more, so that loads keep their order.
    #[inline]
    fn fits(&mut self, graph: &Graph, place: usize, vgpr_cap: i32, is_full: &mut [bool; 2]) -> bool {
        place == self.head || self.fits_early(graph, place, vgpr_cap, is_full)
    }

    fn fits_early(&mut self, graph: &Graph, place: usize, vgpr_cap: i32, is_full: &mut [bool; 2]) -> bool {
        let node = self.entries[place].node;
        let data = &graph.nodes[node as usize];
        if place - self.head > WINDOW || self.replaces_too_soon(graph, place) {
            return false;
        }
        let mut growth: Pressure = data.makes;
        for &value in graph.reads(node) {
            growth[graph.values[value as usize].bank as usize] -= i32::from(self.readers[value as usize].0 == 1);
        }
        let mut fits_bank = |bank: usize, cap: i32| {
            if growth[bank] <= 0 || is_full[bank] {
                return growth[bank] <= 0;
            }
            if self.ceiling[bank] + growth[bank] <= cap {
                return true;
            }
            let need = self.profile[self.head..=place].iter().fold(0, |most, live| most.max(live[bank])) + growth[bank];
            if need > cap {
                is_full[bank] = true;
                self.wanted = self.wanted.min(if bank == VECTOR { need } else { i32::MAX });
            }
            need <= cap
        };
        fits_bank(SCALAR, SGPR_CAP) && fits_bank(VECTOR, vgpr_cap)
    }

    /// Whether going now would cost a copy that the base order avoids.
    fn replaces_too_soon(&self, graph: &Graph, place: usize) -> bool {
        let node = self.entries[place].node;
        let replaced = graph.nodes[node as usize].replaces;
        self.readers.get(replaced as usize).is_some_and(|&(left, last)| {
            last as usize <= place && left > u32::from(graph.reads(node).contains(&replaced))
        })
    }

    fn issue(&mut self, graph: &Graph, place: usize) {
        let Entry { node, rank, .. } = self.entries[place];
        let (data, start) = (&graph.nodes[node as usize], self.start_of(place));
        self.entries[place].is_done = true;
        self.ready.toggle(place);
        if rank != NONE {
            self.ready_urgent.toggle(rank as usize);
            let is_done = |place: &&u32| self.entries[**place as usize].is_done;
            self.urgent_head += self.by_urgency[self.urgent_head..].iter().take_while(is_done).count();
        }
        self.now = start + data.timing.issue;
        if data.is_scalar_load {
            self.scalars_back_at = start + data.timing.latency;
        }
        for edge in graph.after(node) {
            let later = self.place_of[edge.node as usize] as usize;
            let entry = &mut self.entries[later];
            entry.waits -= 1;
            if edge.is_data {
                entry.ready_at = entry.ready_at.max(start + data.timing.latency);
                entry.awaits_scalar |= data.is_scalar_load;
            }
            self.mark_if_ready(later);
        }
        // What it frees is free from here to its old place, and then as far as its last reader in the base order.
        let mut growth = data.makes;
        for &value in graph.reads(node) {
            let ((left, last), bank) = (&mut self.readers[value as usize], graph.values[value as usize].bank as usize);
            *left -= 1;
            if *left == 0 {
                growth[bank] -= 1;
                self.profile[place + 1..=*last as usize].iter_mut().for_each(|live| live[bank] -= 1);
            }
        }
        if place > self.head && growth != [0; 2] {
            self.profile[self.head..=place].iter_mut().for_each(|live| *live = sum(*live, growth));
            self.ceiling = sum(self.ceiling, growth.map(|growth| growth.max(0)));
        }
        self.live += growth[VECTOR];
        self.peak = self.peak.max(self.live);
        self.head += self.entries[self.head..].iter().take_while(|entry| entry.is_done).count();
    }
}
