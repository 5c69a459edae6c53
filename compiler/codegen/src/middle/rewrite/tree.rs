//! A dominator tree that grows as blocks are made, each after all its forward predecessors.
//!
//! Every node has a second, longer link upwards, placed so that any ancestor is a logarithmic number of links away.

use amdc_ir::{Block, Function};
use cranelift_entity::PrimaryMap;

#[derive(Clone, Copy)]
struct Links {
    parent: Block,
    far: Block,
    depth: u32,
}

/// The dominators of the blocks so far.
pub struct Tree(PrimaryMap<Block, Links>);

impl Tree {
    /// A tree with the entry alone.
    pub fn with_capacity(blocks: usize) -> Tree {
        let mut links = PrimaryMap::with_capacity(blocks);
        links.push(Links { parent: Function::ENTRY, far: Function::ENTRY, depth: 0 });
        Tree(links)
    }

    /// Adds the next block.
    pub fn push(&mut self, parent: Block) {
        let near = self.0[parent];
        let middle = self.0[near.far];
        let even = near.depth - middle.depth == middle.depth - self.0[middle.far].depth;
        self.0.push(Links { parent, far: if even { middle.far } else { parent }, depth: near.depth + 1 });
    }

    /// Whether every path to `b` passes `a`.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        a == b || a == Function::ENTRY || self.ancestor(b, self.0[a].depth) == a
    }

    /// The nearest block that dominates both.
    pub fn common(&self, a: Block, b: Block) -> Block {
        let (mut a, mut b) = (self.ancestor(a, self.0[b].depth), self.ancestor(b, self.0[a].depth));
        while a != b {
            let (x, y) = (self.0[a], self.0[b]);
            (a, b) = if x.far == y.far { (x.parent, y.parent) } else { (x.far, y.far) };
        }
        a
    }

    fn ancestor(&self, mut block: Block, depth: u32) -> Block {
        while self.0[block].depth > depth {
            let links = self.0[block];
            block = if self.0[links.far].depth >= depth { links.far } else { links.parent };
        }
        block
    }
}
