//! Moves the blocks that only leave a loop out of its stretch of the layout.
//!
//! Masking puts such a block beside its branch. All that a loop uses counts as live in all its blocks, which would leave
//! no registers for the spill code of that edge.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};

use crate::machine::mir::{Block, Kernel, Terminator};

/// Puts each directly before its target, and returns whether there were any.
pub fn sink_exit_edges(kernel: &mut Kernel) -> bool {
    let (mut latches, mut order, mut any) = (Vec::new(), Vec::new(), false);
    for (block, data) in kernel.blocks.iter() {
        while latches.pop_if(|latch| *latch < block).is_some() {}
        latches.extend(data.latch);
        order.push(match data.terminator {
            Terminator::Jump(target, _) if latches.last().is_some_and(|&latch| latch < target) => {
                any = true;
                (target, false, block)
            }
            _ => (block, true, block),
        });
    }
    if !any {
        return false;
    }
    order.sort_unstable();
    let mut numbers: SecondaryMap<Block, Block> = SecondaryMap::with_default(Block::new(0));
    order.iter().enumerate().for_each(|(number, &(.., block))| numbers[block] = Block::new(number));
    let mut blocks = PrimaryMap::with_capacity(order.len());
    for (.., block) in order {
        let mut data = std::mem::take(&mut kernel[block]);
        data.terminator.successors_mut().iter_mut().chain(&mut data.latch).for_each(|next| *next = numbers[*next]);
        blocks.push(data);
    }
    kernel.blocks = blocks;
    true
}
