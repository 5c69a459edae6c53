//! The flow analyses against petgraph and against their definitions.

use std::collections::BTreeSet;

use amdc_ir::flow::{Cfg, Dominators, Frontiers, Loops};
use amdc_ir::{Block, Edge, Function, Terminator, Type};
use petgraph::algo::{dominators::simple_fast, is_cyclic_directed};
use petgraph::graph::{DiGraph, NodeIndex};

fn function_of(successors: &[Vec<u32>]) -> Function {
    let mut function = Function::new("f");
    let condition = function.undef(Type::BOOL);
    let edge = |to: u32| Edge::new(Block::from_u32(to), &[]);
    for _ in 1..successors.len() {
        function.add_block();
    }
    for (block, targets) in function.blocks.values_mut().zip(successors) {
        block.terminator = match targets[..] {
            [to] => Terminator::Jump(edge(to)),
            [a, b] => Terminator::Branch(condition, [edge(a), edge(b)]),
            _ => Terminator::Unreachable,
        };
    }
    function
}

fn graph_of(nodes: usize, edges: impl Iterator<Item = (Block, Block)>) -> DiGraph<(), ()> {
    let mut graph = DiGraph::from_edges(edges.map(|(from, to)| (from.as_u32(), to.as_u32())));
    while graph.node_count() < nodes {
        graph.add_node(());
    }
    graph
}

fn node(block: Block) -> NodeIndex {
    block.as_u32().into()
}

#[test]
fn random_graphs_match_the_definitions() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..600 {
        let size = random.u32(2..30);
        let successors: Vec<Vec<u32>> =
            (0..size).map(|_| (0..random.u32(0..8).min(2)).map(|_| random.u32(1..size)).collect()).collect();
        let function = function_of(&successors);
        let cfg = Cfg::new(&function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let edges: Vec<_> = (cfg.order().iter())
            .flat_map(|&from| function.blocks[from].terminator.edges().iter().map(move |edge| (from, edge.block)))
            .collect();
        let oracle = simple_fast(&graph_of(size as usize, edges.iter().copied()), node(Function::ENTRY));
        for b in function.blocks.keys() {
            assert_eq!(dominators.idom(b).map(node), oracle.immediate_dominator(node(b)));
            let above: Vec<_> = oracle.dominators(node(b)).into_iter().flatten().collect();
            assert!(function.blocks.keys().all(|a| dominators.dominates(a, b) == above.contains(&node(a))));

            let mut body: Vec<_> =
                cfg.predecessors(b).iter().copied().filter(|&from| dominators.dominates(b, from)).collect();
            assert_eq!(loops.headed_by(b).is_some(), !body.is_empty());
            let Some(own) = loops.headed_by(b) else { continue };
            let mut members = vec![b];
            while let Some(block) = body.pop() {
                if !members.contains(&block) {
                    members.push(block);
                    body.extend(cfg.predecessors(block));
                }
            }
            assert!(function.blocks.keys().all(|block| loops.contains(own, block) == members.contains(&block)));
            assert_eq!(loops.depth(own) as usize, loops.iter().filter(|&outer| loops.contains(outer, b)).count());
        }
        let mut frontiers = Frontiers::new(&cfg, &dominators);
        let reachable = |random: &mut fastrand::Rng| cfg.order()[random.usize(..cfg.order().len())];
        for _ in 0..8 {
            let (blocks, least_depth) = ([(); 2].map(|()| reachable(&mut random)), random.u32(..3));
            let is_frontier = |&(from, to): &(Block, Block)| {
                blocks.iter().any(|&a| dominators.dominates(a, from) && (a == to || !dominators.dominates(a, to)))
                    && dominators.depth(to) >= least_depth
            };
            let mut found = BTreeSet::new();
            frontiers.restart();
            blocks.iter().for_each(|&block| frontiers.take(block, least_depth, |join| _ = found.insert(join)));
            assert_eq!(found, edges.iter().copied().filter(is_frontier).map(|(_, to)| to).collect());
        }
        let mut forward = edges.iter().copied().filter(|&(from, to)| !dominators.dominates(to, from));
        assert_eq!(loops.is_irreducible(), is_cyclic_directed(&graph_of(size as usize, forward.clone())));
        assert_eq!(loops.is_irreducible(), forward.any(|(from, to)| loops.position(to) <= loops.position(from)));
    }
}

#[test]
fn deep_nests_need_no_stack() {
    let depth = 50_000;
    let headers = (0..=depth).map(|block| vec![block + 1]);
    let latches = (1..=depth).map(|n| vec![depth + 1 - n, depth + n + 1]);
    let function = function_of(&headers.chain(latches).chain([vec![]]).collect::<Vec<_>>());
    let cfg = Cfg::new(&function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    assert_eq!(loops.block_depth(Block::from_u32(depth)), depth);
}
