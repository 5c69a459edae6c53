//! Natural loops.
//!
//! A back edge leads to a block that dominates its source. All back edges to one header make one loop, of the blocks
//! that reach one of them without passing the header. A cycle with no such header is irreducible, and is no loop.

use cranelift_entity::{EntityRef, entity_impl};

use super::{Cfg, Dominators, NONE, Table, table};
use crate::Block;

/// A natural loop. Loops are numbered from 0, inner ones before those around them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

/// A loop's blocks are `order[first..first + size]`.
#[derive(Clone, Copy, Debug)]
struct LoopData {
    header: Block,
    parent: u32,
    depth: u32,
    first: u32,
    size: u32,
}

/// The forest of a function's natural loops.
#[derive(Clone, Debug)]
pub struct Loops {
    loops: Table<LoopData>,
    innermost: Table<u32>,
    order: Table<Block>,
    positions: Table<u32>,
    irreducible: bool,
}

impl Loops {
    /// The loops of `cfg`.
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let mut loops = Loops {
            loops: Table::new(),
            innermost: table(NONE, cfg.capacity()),
            order: table(cfg.order()[0], cfg.order().len()),
            positions: table(NONE, cfg.capacity()),
            irreducible: false,
        };
        let (mut pending, mut outermost) = (Table::new(), Table::new());
        for &header in cfg.order().iter().rev() {
            for &from in
                cfg.predecessors(header).iter().rev().take_while(|&&from| cfg.number(from) >= cfg.number(header))
            {
                if dominators.dominates(header, from) {
                    pending.push(from);
                } else {
                    loops.irreducible = true;
                }
            }
            if !pending.is_empty() {
                loops.collect(cfg, header, &mut pending, &mut outermost);
            }
        }
        loops.lay_out(cfg);
        loops
    }

    /// Makes a loop of all that reaches the `pending` blocks. `outermost` is a union-find forest over the loops so far.
    fn collect(&mut self, cfg: &Cfg, header: Block, pending: &mut Table<Block>, outermost: &mut Table<u32>) {
        let this = self.loops.len() as u32;
        outermost.push(this);
        self.innermost[header.index()] = this;
        let mut size = 1;
        while let Some(block) = pending.pop() {
            let mut inner = self.innermost[block.index()];
            if inner == NONE {
                self.innermost[block.index()] = this;
                size += 1;
                pending.extend_from_slice(cfg.predecessors(block));
                continue;
            }
            while outermost[inner as usize] != inner {
                outermost[inner as usize] = outermost[outermost[inner as usize] as usize];
                inner = outermost[inner as usize];
            }
            if inner != this {
                outermost[inner as usize] = this;
                let inner = &mut self.loops[inner as usize];
                inner.parent = this;
                size += inner.size;
                pending.extend_from_slice(cfg.predecessors(inner.header));
            }
        }
        self.loops.push(LoopData { header, parent: NONE, depth: 1, first: 0, size });
    }

    /// Hands out places in reverse postorder; a header reserves room for its whole loop.
    fn lay_out(&mut self, cfg: &Cfg) {
        let (loops, innermost) = (&mut self.loops[..], &self.innermost[..]);
        let (order, positions) = (&mut self.order[..], &mut self.positions[..]);
        let outside = loops.len();
        let next = &mut table(0, outside + 1)[..];
        for &block in cfg.order() {
            let own = (innermost[block.index()] as usize).min(outside);
            if let Some(&LoopData { header, parent, size, .. }) = loops.get(own)
                && header == block
            {
                let parent = (parent as usize).min(outside);
                loops[own].depth += loops.get(parent).map_or(0, |parent| parent.depth);
                (loops[own].first, next[own]) = (next[parent], next[parent]);
                next[parent] += size;
            }
            positions[block.index()] = next[own];
            order[next[own] as usize] = block;
            next[own] += 1;
        }
    }

    /// Every loop, inner ones before those around them.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        (0..self.loops.len() as u32).map(Loop)
    }

    /// Whether some cycle can be entered at two blocks.
    pub fn is_irreducible(&self) -> bool {
        self.irreducible
    }

    /// The innermost loop around `block`.
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        Some(self.innermost[block.index()]).filter(|&number| number != NONE).map(Loop)
    }

    /// The loop that `block` is the header of.
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&own| self.header(own) == block)
    }

    /// The block where the loop is entered.
    pub fn header(&self, of: Loop) -> Block {
        self.loops[of.index()].header
    }

    /// The innermost loop around this one.
    pub fn parent(&self, of: Loop) -> Option<Loop> {
        Some(self.loops[of.index()].parent).filter(|&number| number != NONE).map(Loop)
    }

    /// 1 for an outermost loop.
    pub fn depth(&self, of: Loop) -> u32 {
        self.loops[of.index()].depth
    }

    /// The number of loops around `block`.
    pub fn block_depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |own| self.depth(own))
    }

    /// Whether `block` is in the loop, or in one inside it.
    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        let LoopData { first, size, .. } = self.loops[outer.index()];
        self.position(block).wrapping_sub(first) < size
    }

    /// The loop's blocks, those of inner loops included: a run of [`order`](Loops::order) that starts with the header.
    pub fn blocks(&self, of: Loop) -> &[Block] {
        let LoopData { first, size, .. } = self.loops[of.index()];
        &self.order[first as usize..(first + size) as usize]
    }

    /// The reachable blocks, with each loop in one run. In a reducible graph only back edges lead backwards.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The place of `block` in [`order`](Loops::order); `u32::MAX` if it is unreachable.
    pub fn position(&self, block: Block) -> u32 {
        self.positions[block.index()]
    }
}
