//! Moves what a loop does not change to just before it, while the registers that this ties up are few.

use amdc_ir::flow::Loop;
use amdc_ir::{Block, Function, Node, Op, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::middle::analysis::{Flow, Simplified};

/// The most dwords, uniform and varying, that hoisting may add to what lives through a nest of loops.
const MOST_DWORDS: [i32; 2] = [32, 24];

/// Whether selection makes `node` part of its users, so that it gains nothing from moving without them.
pub fn is_free(function: &Function, node: &Node) -> bool {
    match node.op {
        Op::Bitcast | Op::Extract | Op::Trunc | Op::Fneg | Op::Fabs | Op::SpaceCast => true,
        Op::Zext => !function.ty(node.args[0]).is_bool(),
        Op::PtrAdd => function.as_const(node.args[1]).is_some(),
        _ => false,
    }
}

/// Hoists out of every loop. Each has a block that only jumps to its header, and dominates it.
#[inline(never)]
pub fn hoist(simplified: &mut Simplified, flow: &Flow) {
    let Simplified { function, facts } = simplified;
    let loops = &flow.loops;
    if loops.iter().len() == 0 {
        return;
    }
    let mut homes = flow.homes(function);
    let mut open: SmallVec<[Loop; 4]> = SmallVec::new();
    let (mut chosen, mut spent) = (Vec::new(), [0; 2]);
    for &block in loops.order() {
        while open.last().is_some_and(|&of| !loops.contains(of, block)) {
            open.pop();
        }
        if open.is_empty() {
            spent = [0; 2];
        }
        open.extend(loops.headed_by(block));
        let Some(&innermost) = open.last() else { continue };
        for &value in function[block].insts.iter().filter(|&&value| function[value].op.is_pure()) {
            let node = &function[value];
            let latest = node.args.iter().map(|&arg| loops.position(homes[arg])).max().unwrap_or(0);
            if latest >= loops.position(loops.header(innermost)) {
                continue;
            }
            if !is_free(function, node) {
                // An operand with no other use gives its registers up.
                let size = |value: Value| function.ty(value).bits().div_ceil(32) as i32;
                let dying =
                    node.args.iter().filter(|&&arg| facts[arg].uses == 1 && facts[arg].varying == facts[value].varying);
                let cost = size(value)
                    - dying.filter(|&&arg| !function[arg].op.is_floating()).map(|&arg| size(arg)).sum::<i32>();
                let class = usize::from(facts[value].varying && !node.ty.is_bool());
                if spent[class] + cost > MOST_DWORDS[class] {
                    continue;
                }
                spent[class] += cost;
            }
            let outermost = open[open.partition_point(|&of| loops.position(loops.header(of)) <= latest)];
            homes[value] = flow.dominators.idom(loops.header(outermost)).expect("the entry heads no loop");
            chosen.push((value, block));
        }
    }
    // A free instruction moves only as far as a user that moves.
    let mut needed_by: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
    for &(value, block) in chosen.iter().rev() {
        if is_free(function, &function[value]) {
            homes[value] =
                needed_by[value].filter(|&user| loops.position(user) < loops.position(block)).unwrap_or(block);
        }
        for &arg in &function[value].args {
            needed_by[arg] = needed_by[arg].into_iter().chain([homes[value]]).min_by_key(|&user| loops.position(user));
        }
    }
    for run in chosen.chunk_by(|a, b| a.1 == b.1) {
        let block = run[0].1;
        function[block].insts.retain(|&value| homes[value] == block);
        run.iter()
            .filter(|&&(value, _)| homes[value] != block)
            .for_each(|&(value, _)| function[homes[value]].insts.push(value));
    }
}
