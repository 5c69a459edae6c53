//! Moves pure work into the branch that alone uses it.

use amdc_ir::{Block, Function, Terminator, Value};
use cranelift_entity::SecondaryMap;

use crate::middle::analysis::Flow;

/// How many branches one instruction may pass, which bounds the time that it takes.
const FURTHEST: usize = 8;

/// Sinks within each loop, never into or out of one.
pub fn sink(function: &mut Function, flow: &Flow) {
    let Flow { cfg, dominators, loops } = flow;
    let mut numbers: SecondaryMap<Block, u32> = SecondaryMap::new();
    numbers.resize(function.blocks.len());
    (0..).zip(dominators.preorder()).for_each(|(number, &block)| numbers[block] = number);
    // A block dominates all of a value's uses if it dominates the first and the last in preorder.
    let mut spans: SecondaryMap<Value, (u32, u32)> = SecondaryMap::with_default((u32::MAX, 0));
    spans.resize(function.values.len());
    let note = |span: &mut (u32, u32), number: u32| *span = (span.0.min(number), span.1.max(number));
    let mut sunk: Vec<(Block, Value)> = Vec::new();
    for &block in cfg.order().iter().rev() {
        let number = numbers[block];
        function[block].terminator.uses().for_each(|value| note(&mut spans[value], number));
        let before = sunk.len();
        for &value in function[block].insts.iter().rev() {
            let (node, (first, last)) = (&function[value], spans[value]);
            let movable = first > number && first <= last && node.op.is_pure() && !node.args.is_empty();
            let step = |&from: &Block| {
                let Terminator::Branch(_, edges) = &function[from].terminator else { return None };
                edges.iter().map(|edge| edge.block).find(|&arm| {
                    let covers = |number: u32| dominators.dominates(arm, dominators.preorder()[number as usize]);
                    cfg.predecessors(arm).len() == 1
                        && loops.innermost(arm) == loops.innermost(from)
                        && covers(first)
                        && covers(last)
                })
            };
            let home = if movable {
                std::iter::successors(Some(block), step).take(FURTHEST).last().unwrap_or(block)
            } else {
                block
            };
            node.args.iter().for_each(|&arg| note(&mut spans[arg], numbers[home]));
            if home != block {
                sunk.push((home, value));
            }
        }
        if sunk.len() > before {
            let mut moved = sunk[before..].iter().rev().map(|&(_, value)| value).peekable();
            function[block].insts.retain(|value| moved.next_if_eq(value).is_none());
        }
    }
    sunk.reverse();
    sunk.sort_by_key(|&(home, _)| home);
    for run in sunk.chunk_by(|a, b| a.0 == b.0) {
        function[run[0].0].insts.splice(0..0, run.iter().map(|&(_, value)| value));
    }
}
