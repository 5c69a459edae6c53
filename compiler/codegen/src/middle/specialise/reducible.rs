//! Makes control flow reducible without copying code: a tangle gets one new header, which is told where to go on.
//!
//! A tangle is a set of siblings in the dominator tree whose subtrees reach each other. Every cycle with several entries
//! runs through one. A subtree is entered only at its root, so tangles inside it are dealt with apart, its natural loops
//! stay as they are, and every value still dominates its uses.

use amdc_ir::flow::{Cfg, Dominators};
use amdc_ir::{Block, Edge, Error, Function, IntCond, Node, Op, Result, Terminator, Type, Value, Values};
use cranelift_entity::{EntityRef, SecondaryMap};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

/// How many arguments the edges to new headers may have in all. Each has as many as the widest entry needs.
const MOST_ARGUMENTS: usize = 1 << 22;

/// An edge that is not the back edge of a natural loop.
#[derive(Clone, Copy)]
struct Way {
    from: Block,
    /// The target's sibling that dominates `from`. It is `None` for the target's dominator itself.
    sibling: Option<Block>,
}

type Ways = SecondaryMap<Block, Vec<Way>>;

/// Gives every cycle one entry.
#[inline(never)]
pub fn make_reducible(function: &mut Function, cfg: &Cfg) -> Result<()> {
    let ways = find_ways(function, &Dominators::new(cfg));
    let (mut tangle_of, mut arguments) = (SecondaryMap::<Block, usize>::new(), 0);
    for (number, mut tangle) in (1..).zip(find_tangles(function, &ways)) {
        tangle.iter().for_each(|&block| tangle_of[block] = number);
        // What is left inside runs forwards, and so has no cycle.
        let runs_forwards = |way: &Way, to: Block| {
            way.sibling.is_some_and(|from| tangle_of[from] == number && cfg.number(from) < cfg.number(to))
        };
        tangle.retain(|&block| !ways[block].iter().all(|way| runs_forwards(way, block)));
        tangle.sort_unstable();
        let header = Header::new(function, &tangle);
        arguments += header.params.len() * tangle.iter().map(|&entry| ways[entry].len()).sum::<usize>();
        if arguments > MOST_ARGUMENTS {
            let message = format!("the loops of `{}` have too many ways in to be untangled", function.name);
            return Err(Error::new(function.pos, message).with_help("enter each loop at one block"));
        }
        header.dispatch(function, &tangle, &ways);
    }
    Ok(())
}

/// The ways into each block.
fn find_ways(function: &Function, dominators: &Dominators) -> Ways {
    let (mut ways, mut ancestors) = (Ways::new(), Vec::new());
    for &from in dominators.preorder() {
        ancestors.truncate(dominators.depth(from) as usize);
        ancestors.push(from);
        for edge in function[from].terminator.edges() {
            let sibling = ancestors.get(dominators.depth(edge.block) as usize).copied();
            if sibling != Some(edge.block) {
                ways[edge.block].push(Way { from, sibling });
            }
        }
    }
    ways
}

fn find_tangles(function: &Function, ways: &Ways) -> Vec<Vec<Block>> {
    let mut graph = DiGraph::<Block, ()>::with_capacity(function.blocks.len(), 0);
    function.blocks.keys().for_each(|block| _ = graph.add_node(block));
    for (block, ways) in ways.iter() {
        for sibling in ways.iter().filter_map(|way| way.sibling) {
            graph.add_edge(NodeIndex::new(sibling.index()), NodeIndex::new(block.index()), ());
        }
    }
    let sets = petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|set| set.len() > 1);
    sets.map(|set| set.into_iter().map(|node| graph[node]).collect()).collect()
}

/// The new header of a tangle. Its entries share its parameters, type by type.
struct Header {
    block: Block,
    params: Values,
    /// For each entry, the places in `params` of its own.
    places: Vec<Vec<usize>>,
}

impl Header {
    fn new(function: &mut Function, entries: &[Block]) -> Header {
        let mut header = Header { block: function.add_block(), params: Values::new(), places: Vec::new() };
        let mut shared = FxHashMap::<(Type, usize), usize>::default();
        for &entry in entries {
            let mut counts = FxHashMap::<Type, usize>::default();
            let places = function[entry].params.clone().into_iter().map(|param| {
                let ty = function.ty(param);
                let count = *counts.entry(ty).and_modify(|count| *count += 1).or_default();
                *shared.entry((ty, count)).or_insert_with(|| {
                    header.params.push(function.add_param(header.block, ty));
                    header.params.len() - 1
                })
            });
            header.places.push(places.collect());
        }
        header
    }

    /// Sends the ways into `entries` through the header, with the entry's number as a last argument.
    fn dispatch(&self, function: &mut Function, entries: &[Block], ways: &Ways) {
        let undefined: Values = self.params.iter().map(|&param| function.undef(function.ty(param))).collect();
        for (number, (&entry, places)) in entries.iter().zip(&self.places).enumerate() {
            let number = function.constant(Type::I32, number as u64);
            for way in &ways[entry] {
                for edge in function[way.from].terminator.edges_mut().iter_mut().filter(|edge| edge.block == entry) {
                    let mut args = undefined.clone();
                    places.iter().zip(&edge.args).for_each(|(&place, &arg)| args[place] = arg);
                    args.push(number);
                    *edge = Edge { block: self.block, args };
                }
            }
        }
        let selector = function.add_param(self.block, Type::I32);
        self.search(function, self.block, selector, entries, 0..entries.len());
    }

    /// Ends `block` with a binary search among the entries of `numbers`, so that a wave skips idle ones in bulk.
    fn search(
        &self,
        function: &mut Function,
        block: Block,
        selector: Value,
        entries: &[Block],
        numbers: std::ops::Range<usize>,
    ) {
        let middle = numbers.start.midpoint(numbers.end);
        let bound = function.constant(Type::I32, middle as u64);
        let is_low = function.append(block, Node::new(Op::Icmp(IntCond::Ult), Type::BOOL, &[selector, bound]));
        let edges = [numbers.start..middle, middle..numbers.end].map(|half| {
            if half.len() == 1 {
                let args = self.places[half.start].iter().map(|&place| self.params[place]).collect();
                return Edge { block: entries[half.start], args };
            }
            let next = function.add_block();
            self.search(function, next, selector, entries, half);
            Edge::new(next, &[])
        });
        function[block].terminator = Terminator::Branch(is_low, edges);
    }
}
