//! Makes control flow reducible without copying code: a cycle with several entries gets one new header, which is told
//! where to go on.

use amdc_ir::flow::Cfg;
use amdc_ir::{Block, Edge, Error, Function, IntCond, Node, Op, Result, Terminator, Type, Values};
use cranelift_entity::SecondaryMap;
use petgraph::graph::{DiGraph, NodeIndex};

/// How many blocks and edge arguments may be handled in all. Every level of nested cycles visits its blocks again.
const MOST_WORK: usize = 20_000_000;

/// Gives every cycle one entry. Values may no longer dominate their uses afterwards.
#[inline(never)]
pub fn make_reducible(function: &mut Function, cfg: &Cfg) -> Result<()> {
    let mut regions = vec![cfg.order().to_vec()];
    let mut sources: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
    cfg.order().iter().for_each(|&block| sources[block] = cfg.predecessors(block).to_vec());
    let (mut cycle_of, mut cycles, mut work) = (SecondaryMap::<Block, usize>::new(), 0, 0);
    while let Some(region) = regions.pop() {
        for mut cycle in find_cycles(function, &region) {
            cycles += 1;
            cycle.iter().for_each(|&block| cycle_of[block] = cycles);
            let mut entries: Vec<Block> = cycle
                .iter()
                .copied()
                .filter(|&block| sources[block].iter().any(|&from| cycle_of[from] != cycles))
                .collect();
            entries.sort();
            let edges: usize = entries.iter().map(|&entry| sources[entry].len()).sum();
            work += cycle.len() + edges * entries.iter().map(|&entry| function[entry].params.len()).sum::<usize>();
            if work > MOST_WORK {
                let message = format!("the loops of `{}` have too many ways in to be untangled", function.name);
                return Err(Error::new(function.pos, message).with_help("enter each loop at one block"));
            }
            match *entries {
                [header] => cycle.retain(|&block| block != header),
                _ => dispatch(function, &entries, &mut sources),
            }
            regions.push(cycle);
        }
    }
    Ok(())
}

/// The strongly connected sets of two or more blocks within `region`.
fn find_cycles(function: &Function, region: &[Block]) -> Vec<Vec<Block>> {
    let mut graph = DiGraph::<Block, ()>::with_capacity(region.len(), 2 * region.len());
    let nodes: rustc_hash::FxHashMap<Block, NodeIndex> =
        region.iter().map(|&block| (block, graph.add_node(block))).collect();
    for &block in region {
        for &target in function[block].terminator.edges().iter().filter_map(|edge| nodes.get(&edge.block)) {
            graph.add_edge(nodes[&block], target, ());
        }
    }
    let sets = petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|set| set.len() > 1);
    sets.map(|set| set.into_iter().map(|node| graph[node]).collect()).collect()
}

/// Sends every edge to one of `entries` through a new header, whose parameters are an entry's number and all of theirs.
fn dispatch(function: &mut Function, entries: &[Block], sources: &mut SecondaryMap<Block, Vec<Block>>) {
    let header = function.add_block();
    let types: Vec<Type> =
        entries.iter().flat_map(|&entry| &function[entry].params).map(|&param| function.ty(param)).collect();
    let params: Values = types.iter().map(|&ty| function.add_param(header, ty)).collect();
    let undefined: Values = types.iter().map(|&ty| function.undef(ty)).collect();
    let selector = function.add_param(header, Type::I32);
    let (mut test, mut first) = (header, 0);
    for (number, &entry) in entries.iter().enumerate() {
        let own = first..first + function[entry].params.len();
        let number_value = function.constant(Type::I32, number as u64);
        for from in std::mem::replace(&mut sources[entry], vec![test]) {
            for edge in function[from].terminator.edges_mut().iter_mut().filter(|edge| edge.block == entry) {
                let mut args = undefined.clone();
                args[own.clone()].copy_from_slice(&edge.args);
                args.push(number_value);
                *edge = Edge { block: header, args };
            }
        }
        let (onward, here) = (Edge::new(entry, &params[own.clone()]), test);
        function[here].terminator = if number + 1 == entries.len() {
            Terminator::Jump(onward)
        } else {
            let chosen = function.append(here, Node::new(Op::Icmp(IntCond::Eq), Type::BOOL, &[selector, number_value]));
            test = function.add_block();
            Terminator::Branch(chosen, [onward, Edge::new(test, &[])])
        };
        first = own.end;
    }
}
