//! Moves a loop's test from its top to its bottom, so that going round takes one branch instead of two.
//!
//! The header stays as a guard before the loop, and the back edges lead to a copy of it. It only computes and loads, so no
//! wave operation changes its loop or its iteration.

use amdc_ir::{Block, BlockData, Function, Node, Op, Result, Terminator, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{demote, promote, slots};
use crate::middle::analysis::Flow;
use crate::middle::edit::{sink, sweep};

/// The most instructions that are copied.
const LONGEST_TEST: usize = 8;

/// A quick look at a rewritten function: whether some back edge is a jump to a branch.
fn may_test_first(function: &Function) -> bool {
    function.blocks.iter().any(|(block, data)| match &data.terminator {
        Terminator::Jump(edge) => {
            edge.block < block && matches!(function[edge.block].terminator, Terminator::Branch(..))
        }
        _ => false,
    })
}

/// Rotates the loops that test first. If there are any, returns the new flow.
pub fn rotate_loops(function: &mut Function) -> Result<Option<Flow>> {
    if may_test_first(function) { rotate(function) } else { Ok(None) }
}

#[inline(never)]
fn rotate(function: &mut Function) -> Result<Option<Flow>> {
    let flow = &Flow::new(function);
    // What the test does not need should not be copied.
    sweep(function, &flow.cfg, false);
    sink(function, flow);
    let mut bodies: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    flow.loops.iter().for_each(|of| bodies[flow.loops.header(of)] = body(function, flow, of));
    let rotated: Vec<_> = flow.loops.iter().filter_map(|of| Some((of, bodies[flow.loops.header(of)]?))).collect();
    if rotated.is_empty() {
        return Ok(None);
    }
    demote::demote(function, flow, |home, user| home != user && bodies[home].is_some());
    for (of, body) in rotated {
        let header = flow.loops.header(of);
        let copy = copy_block(function, header);
        function[body].unroll = std::mem::take(&mut function[header].unroll);
        for &latch in flow.cfg.predecessors(header).iter().filter(|&&from| flow.loops.contains(of, from)) {
            function[latch].terminator.edges_mut()[0].block = copy;
        }
    }
    let flow = Flow::new(function);
    if let Some(plan) = slots::Plan::new(function, &flow, slots::Indexing::Constant) {
        promote::promote(function, &flow, &plan, &[])?;
    }
    Ok(Some(flow))
}

/// The block that would head the loop after rotation, if that is possible and saves a branch.
fn body(function: &Function, flow: &Flow, of: amdc_ir::flow::Loop) -> Option<Block> {
    let (header, inside) = (flow.loops.header(of), |block: Block| flow.loops.contains(of, block));
    let data = &function[header];
    let Terminator::Branch(_, [first, second]) = &data.terminator else { return None };
    let body = if inside(first.block) { first.block } else { second.block };
    let mut latches = flow.cfg.predecessors(header).iter().filter(|&&from| inside(from));
    let is_short = data.insts.len() <= LONGEST_TEST && data.insts.iter().all(|&value| may_copy(function[value].op));
    let jumps_back = latches.all(|&latch| matches!(function[latch].terminator, Terminator::Jump(_)));
    (is_short && jumps_back && inside(first.block) != inside(second.block)).then_some(body)
}

fn may_copy(op: Op) -> bool {
    op.is_pure() || matches!(op, Op::Load(access) if access.is_plain())
}

fn copy_block(function: &mut Function, block: Block) -> Block {
    let BlockData { params, insts, mut terminator, end_pos, .. } = function[block].clone();
    let copy = function.add_block();
    let mut copies: FxHashMap<Value, Value> =
        params.iter().map(|&param| (param, function.add_param(copy, function.ty(param)))).collect();
    for value in insts {
        let args = function[value].args.iter().map(|arg| *copies.get(arg).unwrap_or(arg)).collect();
        copies.insert(value, function.append(copy, Node { args, ..function[value] }));
    }
    terminator.map_uses(|value| *copies.get(&value).unwrap_or(&value));
    (function[copy].terminator, function[copy].end_pos) = (terminator, end_pos);
    copy
}
