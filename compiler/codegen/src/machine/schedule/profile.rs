//! What the order of least pressure costs: where registers are full, and where a wave waits.

use std::ops::Range;

use super::graph::{Graph, NONE, Pressure, Span, VECTOR};
use super::latency::{Clock, Source};

/// What a block's terminator takes.
const BRANCH: u32 = 16;

/// A node, by its place in the order.
#[derive(Clone, Copy)]
pub struct Place {
    pub node: u32,
    /// What is live before it.
    pub live: Pressure,
    /// When it would issue if nothing waited.
    pub due: i32,
}

/// A load into VGPRs.
#[derive(Clone, Copy)]
pub struct Load {
    pub source: Source,
    pub width: i32,
    pub due: i32,
    /// The most VGPRs that are live since the load before it.
    pub pressure_before: i32,
    /// The last load whose result it waits for, counted within the block, or [`NONE`].
    pub awaits: u32,
}

pub struct BlockProfile {
    pub peak: Pressure,
    loads: Range<usize>,
    /// The cycles of issue.
    pub busy: u32,
    /// The cycles of waiting for arithmetic: for its results, its hazards and its pipes.
    pub stalls: u32,
    /// The cycles of the longest chain of arithmetic.
    pub critical_path: u32,
    /// Whether it has anything to wait for in memory.
    pub has_loads: bool,
}

/// What a walk knows of a node that it has passed.
#[derive(Clone, Copy, Default)]
struct Passed {
    start: u32,
    depth: u32,
    /// One more than the last load that it waits for, and than itself if it is a load.
    awaits: u32,
    load: u32,
}

#[derive(Default)]
pub struct Profile {
    pub places: Vec<Place>,
    pub blocks: Vec<BlockProfile>,
    /// For each node, its place.
    pub place_of: Vec<u32>,
    /// For each value, the places of its first and last reader, or [`NONE`] and 0.
    pub read_from: Vec<(u32, u32)>,
    loads: Vec<Load>,
    passed: Vec<Passed>,
    readers: Vec<u32>,
}

impl Profile {
    pub fn measure(&mut self, graph: &Graph, order: &[u32]) {
        self.places.clear();
        self.blocks.clear();
        self.loads.clear();
        self.place_of.resize(graph.nodes.len(), 0);
        self.passed.resize(graph.nodes.len(), Passed::default());
        self.read_from.clear();
        self.read_from.resize(graph.values.len(), (NONE, 0));
        self.readers.clear();
        self.readers.extend(graph.values.iter().map(|value| value.readers));
        for span in &graph.blocks {
            self.measure_block(graph, span, &order[span.nodes()]);
        }
    }

    pub fn loads(&self, block: &BlockProfile) -> &[Load] {
        &self.loads[block.loads.clone()]
    }

    fn measure_block(&mut self, graph: &Graph, span: &Span, order: &[u32]) {
        let (first_load, mut clock) = (self.loads.len(), Clock::default());
        let (mut live, mut peak, mut pressure_before) = (span.at_entry, span.at_entry, 0);
        let (mut due, mut critical_path, mut has_loads) = (0, 0, false);
        for &node in order {
            let (data, place) = (&graph.nodes[node as usize], self.places.len() as u32);
            self.place_of[node as usize] = place;
            self.places.push(Place { node, live, due });
            pressure_before = pressure_before.max(live[VECTOR]);

            let mut own = Passed::default();
            for edge in graph.before(node) {
                let (earlier, is_load) = (self.passed[edge.node as usize], graph.nodes[edge.node as usize].cost.source);
                let latency = if is_load.is_some() { 0 } else { edge.latency.into() };
                own.start = own.start.max(earlier.start + latency);
                own.depth = own.depth.max(earlier.depth + latency);
                let waits = edge.is_data() || data.has_effect;
                own.awaits = own.awaits.max(earlier.awaits).max(if waits { earlier.load } else { 0 });
            }
            own.start = clock.start(&data.cost, own.start);
            clock.issue(&data.cost, own.start);
            has_loads |= data.cost.source.is_some();
            if let Some(source @ (Source::Global | Source::Lds)) = data.cost.source {
                let (width, awaits) = (data.makes[VECTOR], own.awaits.wrapping_sub(1));
                self.loads.push(Load { source, width, due, pressure_before, awaits });
                (own.load, pressure_before) = ((self.loads.len() - first_load) as u32, 0);
            }
            self.passed[node as usize] = own;
            (due, critical_path) = (due + i32::from(data.cost.issue), critical_path.max(own.depth));

            for &value in graph.reads(node) {
                let (first, last) = &mut self.read_from[value as usize];
                (*first, *last) = (place.min(*first), place);
                self.readers[value as usize] -= 1;
                live[graph.values[value as usize].bank as usize] -= i32::from(self.readers[value as usize] == 0);
            }
            live = std::array::from_fn(|bank| live[bank] + data.makes[bank]);
            peak = std::array::from_fn(|bank| peak[bank].max(live[bank]));
        }
        let (loads, busy, stalls) = (first_load..self.loads.len(), due as u32 + BRANCH, clock.now - due as u32);
        self.blocks.push(BlockProfile { peak, loads, busy, stalls, critical_path, has_loads });
    }
}
