//! The flow analyses that the passes share while the graph stays as it is.

use amdc_ir::flow::{Cfg, Dominators, Loop, Loops};
use amdc_ir::{Block, BlockData, Edge, Function, Node, Op, Value};
use cranelift_entity::SecondaryMap;

/// A function's graph, dominators and loops.
pub struct Flow {
    /// The graph.
    pub cfg: Cfg,
    /// Its dominators.
    pub dominators: Dominators,
    /// Its loops.
    pub loops: Loops,
}

impl Flow {
    /// Analyses `function`.
    pub fn new(function: &Function) -> Flow {
        Flow::of(Cfg::new(function))
    }

    /// Completes the analysis of `cfg`.
    pub fn of(cfg: Cfg) -> Flow {
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        Flow { cfg, dominators, loops }
    }

    /// The block of each value; the entry for those that live in none.
    pub fn homes(&self, function: &Function) -> SecondaryMap<Value, Block> {
        let mut homes = SecondaryMap::with_default(Function::ENTRY);
        homes.resize(function.values.len());
        for &block in self.cfg.order() {
            function[block].params.iter().chain(&function[block].insts).for_each(|&value| homes[value] = block);
        }
        homes
    }
}

/// Whether two functions have the same blocks and edges, and so the same [`Flow`].
pub fn have_same_graph(a: &Function, b: &Function) -> bool {
    let have_same_edges = |(a, b): (&BlockData, &BlockData)| match (a.terminator.edges(), b.terminator.edges()) {
        ([], []) => true,
        ([a], [b]) => a.block == b.block,
        ([a, c], [b, d]) => (a.block, c.block) == (b.block, d.block),
        _ => false,
    };
    a.blocks.len() == b.blocks.len() && a.blocks.values().zip(b.blocks.values()).all(have_same_edges)
}

/// The edges that lead to `block`, each with its source. One of two parallel edges may come twice.
pub fn edges_into<'a>(function: &'a Function, cfg: &'a Cfg, block: Block) -> impl Iterator<Item = (Block, &'a Edge)> {
    let edges = move |&from: &Block| function[from].terminator.edges().iter().map(move |edge| (from, edge));
    cfg.predecessors(block).iter().flat_map(edges).filter(move |(_, edge)| edge.block == block)
}

/// The source and the target of each edge that leaves a loop.
pub fn exits<'a>(function: &'a Function, flow: &'a Flow, of: Loop) -> impl Iterator<Item = (Block, Block)> + 'a {
    let edges = move |&block: &Block| function[block].terminator.edges().iter().map(move |edge| (block, edge.block));
    flow.loops.blocks(of).iter().flat_map(edges).filter(move |&(_, target)| !flow.loops.contains(of, target))
}

/// About how many instructions an iteration of a loop leaves behind.
pub fn loop_size(function: &Function, flow: &Flow, of: Loop) -> usize {
    let cost = |node: &Node| match node.op {
        Op::Bitcast | Op::Freeze | Op::Extract | Op::Insert | Op::Vector | Op::Sext | Op::Zext | Op::PtrAdd => 0,
        Op::Fdiv | Op::Sqrt | Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem => 8 * node.ty.lanes() as usize,
        op if op.is_pure() => node.ty.lanes() as usize,
        _ => 1,
    };
    loop_nodes(function, flow, of).map(cost).sum::<usize>().saturating_sub(2).max(1)
}

/// The instructions of a loop.
pub fn loop_nodes<'a>(function: &'a Function, flow: &'a Flow, of: Loop) -> impl Iterator<Item = &'a Node> {
    flow.loops.blocks(of).iter().flat_map(|&block| &function[block].insts).map(|&value| &function[value])
}

/// The loops that have no other inside.
pub fn innermost_loops(flow: &Flow) -> impl Iterator<Item = Loop> {
    let loops = &flow.loops;
    loops.iter().filter(|&of| loops.blocks(of).iter().all(|&block| loops.innermost(block) == Some(of)))
}
