//! Turns short branches without side effects into selects.

use amdc_ir::flow::Cfg;
use amdc_ir::{Block, Edge, Function, Node, Op, Terminator, Type};
use cranelift_entity::SecondaryMap;

/// The most instructions that may run needlessly. Changing and restoring the mask costs about half as many.
const BUDGET: u32 = 8;

/// Flattens what it can, and says whether it changed the graph. Emptied blocks are left unreachable.
#[inline(never)]
pub fn flatten_branches(function: &mut Function, cfg: &Cfg) -> bool {
    let mut entries: SecondaryMap<Block, usize> = SecondaryMap::new();
    entries.resize(function.blocks.len());
    cfg.order().iter().for_each(|&block| entries[block] = cfg.predecessors(block).len());
    let mut changed = false;
    for &block in cfg.order().iter().rev() {
        let Terminator::Branch(condition, edges) = &function[block].terminator else { continue };
        // An arm is a block of its own, or just the edge.
        let arms = edges.each_ref().map(|edge| match &function[edge.block].terminator {
            Terminator::Jump(onward) if entries[edge.block] == 1 && edge.args.is_empty() => (Some(edge.block), onward),
            _ => (None, edge),
        });
        let (condition, join) = (*condition, arms[0].1.block);
        if arms[1].1.block != join
            || arms.iter().filter_map(|arm| arm.0).map(|arm| cost(function, arm)).sum::<u32>() > BUDGET
        {
            continue;
        }
        let [(first, yes), (second, no)] = arms.map(|(arm, edge)| (arm, edge.args.clone()));
        for arm in first.into_iter().chain(second) {
            let moved = std::mem::take(&mut function[arm]).insts;
            function[block].insts.extend(moved);
        }
        let pos = function[block].end_pos;
        let choose = |(&a, &b)| {
            function.append(block, Node { pos, ..Node::new(Op::Select, function.ty(a), &[condition, a, b]) })
        };
        let args = yes.iter().zip(&no).map(choose).collect();
        function[block].terminator = Terminator::Jump(Edge { block: join, args });
        entries[join] -= 1;
        if entries[join] == 1 && cost(function, join) <= BUDGET {
            absorb(function, block, join);
        }
        changed = true;
    }
    changed
}

/// Appends `next` to `block`, its only predecessor, so that the two can be one arm of an outer branch.
fn absorb(function: &mut Function, block: Block, next: Block) {
    let data = std::mem::take(&mut function[next]);
    let jump = std::mem::replace(&mut function[block].terminator, data.terminator);
    for (&param, arg) in data.params.iter().zip(jump.uses()) {
        function[param] = Node::new(Op::Bitcast, function.ty(param), &[arg]);
    }
    function[block].insts.extend(data.params.into_iter().chain(data.insts));
}

/// About how many instructions `block` takes; more than the budget if it must not run needlessly.
fn cost(function: &Function, block: Block) -> u32 {
    let mut total = 0;
    for node in function[block].insts.iter().map(|&value| &function[value]) {
        total += match node.op {
            op if !op.is_pure() => BUDGET + 1,
            Op::Fdiv | Op::Sqrt | Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem => BUDGET + 1,
            Op::Exp2 | Op::Log2 => 4,
            Op::Bitcast | Op::Freeze | Op::Extract | Op::Vector | Op::Trunc | Op::Fneg | Op::Fabs => 0,
            _ if node.ty == Type::I64 || node.ty == Type::F64 => 2,
            _ => 1,
        };
        if total > BUDGET || function[block].insts.len() > 4 * BUDGET as usize {
            return BUDGET + 1;
        }
    }
    total
}
