//! An order that needs few registers, whatever that costs in time.
//!
//! What frees as many registers as it takes is done as soon as it can be. What only takes them is put off until its
//! result is demanded, and then operands are made in the order of Sethi and Ullman: the one that needs most first.

use super::graph::{ACCUMULATOR, Graph, NONE, Pressure, SCALAR, Span, VECTOR};
use crate::machine::mir::Bank;

/// With more SGPRs live than this, they count for more than VGPRs.
const MANY_SGPRS: i32 = 64;

/// A block that needs no more VGPRs than this is not worth a second order.
const FEW_VGPRS: i32 = 12;

/// A block that adds this many VGPRs to those that enter it may be a tile of sums, and is worth a third.
const TILE_VGPRS: i32 = 48;

/// The order in which results are demanded.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Strategy {
    /// The author's. Loads, constants and chains from them are put off.
    Source,
    /// Depth first, from each effect: everything else is put off. It suits expressions that share little.
    Trees,
    /// Breadth first, between effects. Long chains that share their operands then use each up together.
    Levels,
}

#[derive(Clone, Copy, Default)]
struct NodeState {
    /// The edges into it from nodes that are not done.
    waits: u32,
    /// Its Sethi-Ullman number: roughly, the VGPRs that it takes to compute it from nothing.
    need: i32,
    /// The longest chain to it from a load, above all that precedes the last effect.
    level: u32,
    is_done: bool,
}

#[derive(Default)]
pub struct PressureScheduler {
    nodes: Vec<NodeState>,
    /// For each value, the number and the sum of the readers that are not done.
    readers: Vec<(u32, u32)>,
    /// A stack of nodes, each with how urgent it is among those that were pushed with it.
    demanded: Vec<(i32, u32)>,
    eager: Vec<u32>,
    roots: Vec<u32>,
    order: Vec<u32>,
    live: Pressure,
    peak: Pressure,
}

/// Many SGPRs spill to VGPRs.
fn cost(peak: Pressure) -> i32 {
    peak[VECTOR] + peak[ACCUMULATOR] + (peak[SCALAR] - MANY_SGPRS - MANY_SGPRS / 2).max(0)
}

impl PressureScheduler {
    /// Fills `order` with the nodes of all blocks.
    pub fn order(&mut self, graph: &Graph, order: &mut Vec<u32>) {
        self.nodes.clear();
        for node in 0..graph.nodes.len() as u32 {
            let operands = graph.before(node).iter().filter(|edge| edge.is_data());
            let (most, next) = operands
                .map(|edge| self.nodes[edge.node as usize].need)
                .fold((0, 0), |(most, next), it| (most.max(it), next.max(most.min(it))));
            let need = graph.nodes[node as usize].makes[VECTOR].max(most).max(next + next.signum());
            self.nodes.push(NodeState { need, ..NodeState::default() });
        }
        self.readers.resize(graph.values.len(), (0, 0));
        order.clear();
        let mut vgprs = 0;
        for span in &graph.blocks {
            if span.nodes().is_empty() {
                vgprs = vgprs.max(span.at_entry[VECTOR]);
                continue;
            }
            let mut peak = self.block(graph, span, Strategy::Source);
            order.extend_from_slice(&self.order);
            for (strategy, least_growth) in [(Strategy::Trees, 2), (Strategy::Levels, TILE_VGPRS)] {
                let could_gain = peak[VECTOR] > vgprs.max(FEW_VGPRS).max(span.at_entry[VECTOR] + least_growth)
                    || strategy == Strategy::Trees && peak[SCALAR] > MANY_SGPRS;
                if could_gain && cost(self.block(graph, span, strategy)) < cost(peak) {
                    peak = self.peak;
                    order[span.nodes()].copy_from_slice(&self.order);
                }
            }
            vgprs = vgprs.max(peak[VECTOR]);
        }
    }

    fn block(&mut self, graph: &Graph, span: &Span, strategy: Strategy) -> Pressure {
        let nodes = span.nodes().map(|node| node as u32);
        for node in nodes.clone() {
            let state = &mut self.nodes[node as usize];
            (state.waits, state.is_done) = (graph.before(node).len() as u32, false);
        }
        for index in span.values() {
            self.readers[index] = (graph.values[index].readers, graph.values[index].reader_sum);
        }
        self.order.clear();
        (self.live, self.peak) = (span.at_entry, span.at_entry);
        let mut roots = std::mem::take(&mut self.roots);
        roots.clear();
        roots.extend(nodes.clone());
        if strategy == Strategy::Levels {
            self.find_levels(graph, span);
            roots.sort_by_key(|&node| self.nodes[node as usize].level);
        }
        for &node in &roots {
            if !self.nodes[node as usize].is_done && !self.can_wait(graph, node, strategy) {
                self.demand(graph, node);
            }
        }
        self.roots = roots;
        for node in nodes.filter(|&node| graph.after(node).is_empty()) {
            self.demand(graph, node);
        }
        self.peak
    }

    fn find_levels(&mut self, graph: &Graph, span: &Span) {
        let (mut floor, mut highest) = (0, 0);
        for node in span.nodes() {
            let (data, earlier) = (&graph.nodes[node], graph.before(node as u32).iter());
            if data.has_effect {
                floor = highest;
            }
            let level = match data.cost.source {
                Some(_) => floor,
                None => earlier.fold(floor, |level, edge| level.max(self.nodes[edge.node as usize].level + 1)),
            };
            (self.nodes[node].level, highest) = (level, highest.max(level));
        }
    }

    fn can_wait(&self, graph: &Graph, node: u32, strategy: Strategy) -> bool {
        if graph.nodes[node as usize].has_effect || self.is_eager(graph, node) {
            return false;
        }
        let is_made = |maker: u32| maker == NONE || self.nodes[maker as usize].is_done;
        let frees = |&value: &u32| {
            let data = &graph.values[value as usize];
            data.bank != Bank::Scalar && self.readers[value as usize].0 == 1 && is_made(data.maker)
        };
        let unmade = graph
            .before(node)
            .iter()
            .filter(|edge| edge.is_data() && !is_made(edge.node) && graph.nodes[edge.node as usize].makes[VECTOR] > 0);
        strategy == Strategy::Trees || (!graph.reads(node).iter().any(frees) && unmade.count() < 2)
    }

    /// Whether it can be done now, and frees no less than it takes.
    #[inline]
    fn is_eager(&self, graph: &Graph, node: u32) -> bool {
        let state = &self.nodes[node as usize];
        state.waits == 0 && !state.is_done && self.frees_enough(graph, node)
    }

    fn frees_enough(&self, graph: &Graph, node: u32) -> bool {
        let mut frees = Pressure::default();
        for &value in graph.reads(node) {
            frees[graph.values[value as usize].bank as usize] += i32::from(self.readers[value as usize].0 == 1);
        }
        let (scalar, vector) = if self.live[SCALAR] > MANY_SGPRS { (2, 1) } else { (1, 16) };
        let worth = |count: Pressure| scalar * count[SCALAR] + vector * (count[VECTOR] + count[ACCUMULATOR]);
        // A carry that is read at once is no burden.
        let slack = if self.live[SCALAR] > MANY_SGPRS || frees[VECTOR] == 0 { 0 } else { 2 };
        worth(frees) > 0 && worth(frees) + slack >= worth(graph.nodes[node as usize].makes)
    }

    fn demand(&mut self, graph: &Graph, root: u32) {
        self.demanded.push((0, root));
        while let Some((_, node)) = self.demanded.pop() {
            let state = self.nodes[node as usize];
            if state.is_done {
                continue;
            }
            if state.waits == 0 {
                self.take(graph, node);
                while let Some(next) = self.eager.pop() {
                    if self.is_eager(graph, next) {
                        self.take(graph, next);
                    }
                }
                continue;
            }
            self.demanded.push((0, node));
            let first = self.demanded.len();
            for edge in graph.before(node).iter().filter(|edge| !self.nodes[edge.node as usize].is_done) {
                // What is only to come first keeps its order, and operands go by need.
                self.demanded
                    .push((if edge.is_data() { self.nodes[edge.node as usize].need } else { i32::MAX }, edge.node));
            }
            if self.demanded.len() > first + 1 {
                self.demanded[first..].sort_unstable_by_key(|&(urgency, node)| (urgency, !node));
            }
        }
    }

    fn take(&mut self, graph: &Graph, node: u32) {
        self.nodes[node as usize].is_done = true;
        self.order.push(node);
        for edge in graph.after(node).iter().rev() {
            let waits = &mut self.nodes[edge.node as usize].waits;
            *waits -= 1;
            if *waits == 0 {
                self.eager.push(edge.node);
            }
        }
        for &value in graph.reads(node) {
            let (count, sum) = &mut self.readers[value as usize];
            (*count, *sum) = (*count - 1, *sum ^ node);
            self.live[graph.values[value as usize].bank as usize] -= i32::from(*count == 0);
            if *count == 1 && *sum != NONE {
                self.eager.push(*sum);
            }
        }
        for bank in 0..Bank::COUNT {
            self.live[bank] += graph.nodes[node as usize].makes[bank];
            self.peak[bank] = self.peak[bank].max(self.live[bank]);
        }
    }
}
