//! A list scheduler that follows one wave through a block cycle by cycle, and fills its waits with later nodes.
//!
//! It starts from the order of least pressure. A node may go early only if the registers that it takes are free all the
//! way from here to its old place. So the first node that is not done can always go, and the pressure never exceeds the
//! limit or what it was. Nodes move a bounded way and few are considered at each step, so time is linear.

use amdc_isa::Pipe;

use super::budget::Limits;
use super::graph::{Graph, NONE, Node, Pressure, Span, VECTOR};
use super::latency::{Clock, Source};
use super::profile::{BlockProfile, Profile};
use super::ready::{ReadySet, Room, WINDOW};
use crate::machine::mir::Bank;

/// The ready nodes of each queue that are considered at each step.
const CHOICES: usize = 8;

/// A chain must be longer by more than one instruction to go first, so that a compare stays beside its branch.
const LONGER: u32 = 5;

/// Long chains decide the time only in a block with this many nodes, and if they are a good part of its work.
const MANY_NODES: usize = 64;

/// A node, by its place in the block's old order.
#[derive(Clone, Copy)]
struct Entry {
    node: u32,
    waits: u32,
    /// When its operands are there.
    ready_at: u32,
    /// Whether one of them comes from a scalar load. Those return in any order, so it waits for all.
    awaits_scalar: bool,
    is_done: bool,
    /// Whether it lets the readers of the values that it replaces go first.
    stays_in_place: bool,
    /// When the old order gets near enough to a load that waits for it, or that it is.
    urgent_from: i32,
    /// Its place in `by_urgency`, or [`NONE`].
    rank: u32,
    /// The longest chain of arithmetic latencies from it to the end of the block.
    height: u32,
}

/// One block, and what is known about it.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub graph: &'a Graph,
    pub profile: &'a Profile,
    pub span: &'a Span,
    pub block: &'a BlockProfile,
    pub limits: Limits,
}

impl Job<'_> {
    /// A place of the profile, counted within the block.
    fn local(&self, place: u32) -> usize {
        (place as usize).saturating_sub(self.span.nodes().start)
    }

    fn place_of(&self, node: u32) -> usize {
        self.local(self.profile.place_of[node as usize])
    }

    fn due(&self, place: usize) -> i32 {
        self.profile.places[self.span.nodes().start + place].due
    }

    /// Whether `node` had better wait for the last reader of what it replaces, which saves a copy. For a load round a
    /// loop that also saves a wait at the loop's end, but the load must still have time before the next first reader.
    fn stays_in_place(&self, node: u32, data: &Node) -> bool {
        self.graph.replaces(node).iter().any(|&value| {
            let (first, last) = self.profile.read_from[value as usize];
            if first == NONE || self.local(last) > self.place_of(node) {
                return false;
            }
            let (busy, in_use) = (self.block.busy as i32, self.due(self.local(last)) - self.due(self.local(first)));
            data.cost.source != Some(Source::Global) || busy - in_use >= (busy / 2).min(data.cost.latency.into())
        })
    }
}

#[derive(Default)]
pub struct ListScheduler {
    entries: Vec<Entry>,
    /// For each value, its readers that are not done.
    readers: Vec<u32>,
    room: [Room; Bank::COUNT],
    /// Loads and what they wait for.
    by_urgency: Vec<u32>,
    /// The ready nodes: the urgent ones by rank, and by place the matrix instructions and all the others.
    urgent: ReadySet,
    matrix: ReadySet,
    others: ReadySet,
    /// The first place that is not done, and the same in `by_urgency`.
    head: usize,
    urgent_head: usize,
    clock: Clock,
    scalars_back_at: u32,
    minds_chains: bool,
    live_vgprs: i32,
    /// The most VGPRs so far in the kernel, which arithmetic may use as well.
    pub peak_vgprs: i32,
}

/// The best node so far, and when it would start.
#[derive(Clone, Copy)]
struct Choice {
    place: usize,
    start: u32,
    is_urgent: bool,
}

impl ListScheduler {
    /// Calls `emit` with the block's nodes, in their new order.
    pub fn run(&mut self, job: &Job, mut emit: impl FnMut(u32)) {
        self.prepare(job);
        self.prioritise(job);
        for _ in job.span.nodes() {
            let choice = self.choose(job);
            emit(self.entries[choice.place].node);
            self.issue(job, choice);
        }
    }

    fn prepare(&mut self, job: &Job) {
        let Job { graph, span, block, .. } = *job;
        let places = &job.profile.places[span.nodes()];
        self.readers.resize(graph.values.len(), 0);
        for (left, value) in self.readers[span.values()].iter_mut().zip(&graph.values[span.values()]) {
            *left = value.readers;
        }
        // What an iteration does not cover of a load's latency is left for the next.
        let prefetched_at = u32::from(Source::Global.latency()).saturating_sub(block.busy);
        self.entries.clear();
        self.entries.extend(places.iter().map(|place| {
            let data = &graph.nodes[place.node as usize];
            Entry {
                node: place.node,
                waits: graph.before(place.node).len() as u32,
                ready_at: if data.reads_prefetched { prefetched_at } else { 0 },
                awaits_scalar: false,
                is_done: false,
                stays_in_place: job.stays_in_place(place.node, data),
                urgent_from: data.cost.source.map_or(i32::MAX, |source| place.due - source.lead()),
                rank: NONE,
                height: 0,
            }
        }));
        for (bank, room) in self.room.iter_mut().enumerate() {
            room.reset(places.iter().map(|place| job.limits.loads[bank] - place.live[bank]));
        }
        (self.head, self.urgent_head, self.clock, self.scalars_back_at) = (0, 0, Clock::default(), 0);
        self.live_vgprs = span.at_entry[VECTOR];
        self.minds_chains = block.stalls > 0 && places.len() >= MANY_NODES && block.critical_path > block.busy / 4;
    }

    fn prioritise(&mut self, job: &Job) {
        self.by_urgency.clear();
        for place in (0..self.entries.len()).rev() {
            let Entry { node, urgent_from, height, .. } = self.entries[place];
            if urgent_from < i32::MAX {
                self.by_urgency.push(place as u32);
            }
            for edge in job.graph.before(node) {
                let is_load = job.graph.nodes[edge.node as usize].cost.source.is_some();
                let earlier = &mut self.entries[job.place_of(edge.node)];
                earlier.urgent_from = earlier.urgent_from.min(urgent_from);
                earlier.height = earlier.height.max(height + if is_load { 0 } else { edge.latency.into() });
            }
        }
        // It is nearly in order, which the sort then finds out at once.
        self.by_urgency.reverse();
        self.by_urgency.sort_unstable_by_key(|&place| (self.entries[place as usize].urgent_from, place));
        for (rank, &place) in (0..).zip(&self.by_urgency) {
            self.entries[place as usize].rank = rank;
        }
        self.urgent.reset(self.by_urgency.len());
        self.matrix.reset(self.entries.len());
        self.others.reset(self.entries.len());
        for place in 0..self.entries.len() {
            if self.entries[place].waits == 0 {
                self.toggle_ready(job, place);
            }
        }
    }

    #[inline]
    fn toggle_ready(&mut self, job: &Job, place: usize) {
        let Entry { node, rank, .. } = self.entries[place];
        let cost = &job.graph.nodes[node as usize].cost;
        match cost.pipe {
            Pipe::Matrix => self.matrix.toggle(place),
            _ if cost.source.is_some() => {}
            _ => self.others.toggle(place),
        }
        if rank != NONE {
            self.urgent.toggle(rank as usize);
        }
    }

    #[inline]
    fn start_of(&self, job: &Job, place: usize) -> u32 {
        let entry = &self.entries[place];
        let ready = entry.ready_at.max(if entry.awaits_scalar { self.scalars_back_at } else { 0 });
        self.clock.start(&job.graph.nodes[entry.node as usize].cost, ready)
    }

    /// The node that can start soonest. Among equals, matrix instructions go first, since their pipe takes longest,
    /// then loads, then the longest chain, then the old order.
    fn choose(&self, job: &Job) -> Choice {
        let now = self.clock.now;
        let mut best = Choice { place: self.head, start: self.start_of(job, self.head), is_urgent: false };
        // What is left for arithmetic is less than `room` says by this much.
        let withheld = (job.limits.loads[VECTOR] - job.limits.arithmetic.max(self.peak_vgprs)).max(0);
        let mut is_full = [false; Bank::COUNT];
        for place in self.matrix.from(self.head).take(CHOICES) {
            let start = self.start_of(job, place);
            if start < best.start + u32::from(!best.is_urgent) && self.fits(job, place, withheld, &mut is_full.clone())
            {
                best = Choice { place, start, is_urgent: true };
            }
        }
        // A bank that is too full for one load takes no later one, so that loads stay in the order of their uses.
        for place in self.urgent.from(self.urgent_head).take(CHOICES).map(|rank| self.by_urgency[rank] as usize) {
            if best.is_urgent && best.start == now || self.entries[place].urgent_from > job.due(self.head) {
                break;
            }
            let start = self.start_of(job, place);
            if start < best.start + u32::from(!best.is_urgent) && self.fits(job, place, 0, &mut is_full) {
                best = Choice { place, start, is_urgent: true };
            }
        }
        let minds_chains = self.minds_chains && !best.is_urgent;
        for place in self.others.from(self.head + 1).take(CHOICES) {
            if best.start == now && !minds_chains {
                break;
            }
            let start = self.start_of(job, place);
            let is_longer = minds_chains && self.entries[place].height > self.entries[best.place].height + LONGER;
            if start < best.start + u32::from(is_longer) && self.fits(job, place, withheld, &mut is_full.clone()) {
                best = Choice { place, start, is_urgent: false };
            }
        }
        best
    }

    /// Whether the node at `place` may go now, and leave `withheld` VGPRs. Notes the bank that is too full for it.
    fn fits(&self, job: &Job, place: usize, withheld: i32, is_full: &mut [bool; Bank::COUNT]) -> bool {
        if place == self.head {
            return true;
        }
        let (Entry { node, stays_in_place, .. }, graph) = (self.entries[place], job.graph);
        let is_needed = |value: &u32| self.readers[*value as usize] > u32::from(graph.reads(node).contains(value));
        if place - self.head > WINDOW || stays_in_place && graph.replaces(node).iter().any(is_needed) {
            return false;
        }
        let mut growth: Pressure = graph.nodes[node as usize].makes;
        for &value in graph.reads(node) {
            growth[graph.values[value as usize].bank as usize] -= i32::from(self.readers[value as usize] == 1);
        }
        (0..Bank::COUNT).filter(|&bank| growth[bank] > 0).all(|bank| {
            let needed = growth[bank] + if bank == VECTOR { withheld } else { 0 };
            is_full[bank] = is_full[bank] || !self.room[bank].has(self.head..place + 1, needed);
            !is_full[bank]
        })
    }

    fn issue(&mut self, job: &Job, Choice { place, start, .. }: Choice) {
        let (Entry { node, rank, .. }, graph) = (self.entries[place], job.graph);
        let data = &graph.nodes[node as usize];
        self.entries[place].is_done = true;
        self.toggle_ready(job, place);
        if rank != NONE {
            let is_done = |place: &&u32| self.entries[**place as usize].is_done;
            self.urgent_head += self.by_urgency[self.urgent_head..].iter().take_while(is_done).count();
        }
        self.clock.issue(&data.cost, start);
        let is_scalar_load = data.cost.source == Some(Source::Scalar);
        if is_scalar_load {
            self.scalars_back_at = start + u32::from(data.cost.latency);
        }
        for edge in graph.after(node) {
            let later = job.place_of(edge.node);
            let entry = &mut self.entries[later];
            entry.waits -= 1;
            entry.ready_at = entry.ready_at.max(start + u32::from(edge.latency));
            entry.awaits_scalar |= is_scalar_load && edge.is_data();
            if entry.waits == 0 {
                self.toggle_ready(job, later);
            }
        }
        // What it frees is free from here to its old place, and then as far as its last reader in the old order.
        let mut growth = data.makes;
        for &value in graph.reads(node) {
            self.readers[value as usize] -= 1;
            if self.readers[value as usize] == 0 {
                let (bank, (_, last)) =
                    (graph.values[value as usize].bank as usize, job.profile.read_from[value as usize]);
                growth[bank] -= 1;
                self.room[bank].take(place + 1..job.local(last) + 1, -1);
            }
        }
        if place > self.head {
            for (room, growth) in self.room.iter_mut().zip(growth).filter(|&(_, growth)| growth != 0) {
                room.take(self.head..place + 1, growth);
            }
        }
        self.live_vgprs += growth[VECTOR];
        self.peak_vgprs = self.peak_vgprs.max(self.live_vgprs);
        self.head += self.entries[self.head..].iter().take_while(|entry| entry.is_done).count();
    }
}
