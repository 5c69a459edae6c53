//! Gives the control-flow graph its normal form: one empty block that returns, a preheader and one latch for each loop,
//! no critical edge, and no arguments on a branch.

use amdc_ir::flow::Cfg;
use amdc_ir::{Block, Edge, Function, Op, Terminator, Values};
use cranelift_entity::SecondaryMap;

pub fn normalise(function: &mut Function, cfg: &Cfg) {
    function.blocks.reserve(cfg.order().len() + 1);
    let mut blocks = cfg.order().to_vec();
    if function.results.is_empty() {
        join_ends(function, &blocks);
    } else {
        join_returns(function, &blocks);
    }
    funnel_loop_edges(function, cfg, &mut blocks);
    split_branch_edges(function, &blocks);
}

fn join_returns(function: &mut Function, blocks: &[Block]) {
    let (exit, types) = (function.add_block(), function.results.clone());
    function[exit].terminator = Terminator::Return(types.iter().map(|&ty| function.add_param(exit, ty)).collect());
    for &block in blocks {
        let args = match &mut function[block].terminator {
            Terminator::Return(results) => std::mem::take(results),
            Terminator::Unreachable => types.iter().map(|&ty| function.floating(Op::Undef, ty, &[])).collect(),
            _ => continue,
        };
        function[block].terminator = Terminator::Jump(Edge { block: exit, args });
    }
}

/// [`join_returns`] without results, where an edge to an empty end can go straight to the exit.
fn join_ends(function: &mut Function, blocks: &[Block]) {
    let exit = function.add_block();
    function[exit].terminator = Terminator::Return(Values::new());
    let ends = |function: &Function, block: Block| function[block].terminator.edges().is_empty();
    for &block in blocks {
        for index in 0..function[block].terminator.edges().len() {
            let target = function[block].terminator.edges()[index].block;
            if function[target].insts.is_empty() && ends(function, target) {
                function[block].terminator.edges_mut()[index] = Edge::new(exit, &[]);
            }
        }
    }
    for &block in blocks {
        if ends(function, block) && (block == Function::ENTRY || !function[block].insts.is_empty()) {
            function[block].terminator = Terminator::Jump(Edge::new(exit, &[]));
        }
    }
}

fn funnel_loop_edges(function: &mut Function, cfg: &Cfg, blocks: &mut Vec<Block>) {
    for &header in cfg.order() {
        // The graph is reducible, so the edges that go back in its order are the loops' own.
        let sources = cfg.predecessors(header);
        let (entering, back) = sources.split_at(sources.partition_point(|&from| cfg.number(from) < cfg.number(header)));
        if back.is_empty() {
            continue;
        }
        blocks.extend(funnel(function, entering, header));
        blocks.extend(funnel(function, back, header));
    }
}

/// Makes the edges from `sources` reach `target` through one jump, and returns the block that this took.
fn funnel(function: &mut Function, sources: &[Block], target: Block) -> Option<Block> {
    if let [source] = *sources {
        if matches!(function[source].terminator, Terminator::Jump(_)) {
            return None;
        }
        let index = function[source].terminator.edges().iter().position(|edge| edge.block == target)?;
        return Some(split_edge(function, source, index));
    }
    let block = function.add_block();
    let params = function[target].params.clone();
    let args: Values = params.iter().map(|&param| function.add_param(block, function.ty(param))).collect();
    function[block].terminator = Terminator::Jump(Edge { block: target, args });
    for &source in sources {
        for edge in function[source].terminator.edges_mut().iter_mut().filter(|edge| edge.block == target) {
            edge.block = block;
        }
    }
    Some(block)
}

fn split_branch_edges(function: &mut Function, blocks: &[Block]) {
    let mut entries: SecondaryMap<Block, u32> = SecondaryMap::new();
    entries.resize(function.blocks.len());
    for edge in blocks.iter().flat_map(|&block| function[block].terminator.edges()) {
        entries[edge.block] += 1;
    }
    for &block in blocks {
        for index in 0..2 {
            if let Terminator::Branch(_, edges) = &function[block].terminator
                && (entries[edges[index].block] > 1
                    || !edges[index].args.is_empty()
                    || returns(function, &edges[index]))
            {
                split_edge(function, block, index);
            }
        }
    }
}

fn returns(function: &Function, edge: &Edge) -> bool {
    matches!(function[edge.block].terminator, Terminator::Return(_))
}

fn split_edge(function: &mut Function, source: Block, index: usize) -> Block {
    let block = function.add_block();
    let edge = std::mem::replace(&mut function[source].terminator.edges_mut()[index], Edge::new(block, &[]));
    function[block].terminator = Terminator::Jump(edge);
    function[block].end_pos = function[source].end_pos;
    block
}
