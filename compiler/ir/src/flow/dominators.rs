//! The dominator tree, by Semi-NCA.
//!
//! The search for a nearest common ancestor follows skew-binary jump pointers, since climbing one parent at a time is
//! quadratic on combs.

use cranelift_entity::EntityRef;

use super::{Cfg, NONE, Table, table};
use crate::Block;

/// Which blocks lie on every path from the entry to which.
#[derive(Clone, Debug)]
pub struct Dominators {
    places: Table<Place>,
    preorder: Table<Block>,
}

/// A block's place in the tree. Its subtree is `preorder[first..first + size]`.
#[derive(Clone, Copy, Debug)]
struct Place {
    parent: u32,
    depth: u32,
    first: u32,
    size: u32,
}

impl Dominators {
    /// The dominator tree of `cfg`.
    pub fn new(cfg: &Cfg) -> Dominators {
        let (order, search) = (cfg.order(), &cfg.search[..]);
        let mut dominators = Dominators {
            places: table(Place { parent: NONE, depth: 0, first: NONE, size: 0 }, cfg.capacity()),
            preorder: table(order[0], order.len()),
        };
        let (places, preorder) = (&mut dominators.places[..], &mut dominators.preorder[..]);
        let vertices = &mut table(Vertex::default(), search.len())[..];
        find_semidominators(cfg, vertices);
        find_dominators(search, vertices);
        for (&(block, _), vertex) in search.iter().zip(&*vertices).skip(1).rev() {
            let parent = search[vertex.dominator as usize].0;
            let place = &mut places[block.index()];
            (place.parent, place.size) = (parent.as_u32(), place.size + 1);
            places[parent.index()].size += places[block.index()].size;
        }
        places[order[0].index()] = Place { parent: NONE, depth: 0, first: 0, size: order.len() as u32 };
        // For each block, the first place in its subtree that no child has yet.
        let free = &mut table(1, places.len())[..];
        for &block in &order[1..] {
            let Place { parent, size, .. } = places[block.index()];
            let (first, depth) = (free[parent as usize], places[parent as usize].depth + 1);
            places[block.index()] = Place { parent, depth, first, size };
            (free[parent as usize], free[block.index()]) = (first + size, first + 1);
            preorder[first as usize] = block;
        }
        dominators
    }

    /// The immediate dominator. The entry and unreachable blocks have none.
    pub fn idom(&self, block: Block) -> Option<Block> {
        Some(self.places[block.index()].parent).filter(|&parent| parent != NONE).map(Block::from_u32)
    }

    /// The number of blocks that strictly dominate `block`.
    pub fn depth(&self, block: Block) -> u32 {
        self.places[block.index()].depth
    }

    /// The reachable blocks, each followed at once by all that it dominates. Siblings are in reverse postorder.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// Where the blocks that `block` dominates lie in [`preorder`](Dominators::preorder).
    pub(crate) fn span(&self, block: Block) -> std::ops::Range<u32> {
        let Place { first, size, .. } = self.places[block.index()];
        first..first + size
    }

    /// Whether every path from the entry to `b` passes `a`. True if they are one block, false if either is unreachable.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (self.places[a.index()], self.places[b.index()]);
        b.first.wrapping_sub(a.first) < a.size
    }
}

/// A block during the construction. Blocks are named by their place in the depth-first search.
#[derive(Clone, Copy, Default)]
struct Vertex {
    semi: u32,
    /// An ancestor in the search tree, and the least semidominator on the way there.
    ancestor: u32,
    least: u32,
    dominator: u32,
    /// A dominator further up, and how many steps up it is.
    jump: (u32, u32),
}

fn find_semidominators(cfg: &Cfg, vertices: &mut [Vertex]) {
    let (found, search) = (&mut table(NONE, cfg.capacity())[..], &cfg.search[..]);
    for ((place, &(block, parent)), vertex) in (0..).zip(search).zip(&mut *vertices) {
        found[block.index()] = place;
        (vertex.semi, vertex.ancestor, vertex.least) = (parent, parent, NONE);
    }
    let mut path = Table::new();
    for place in (1..vertices.len()).rev() {
        let mut semi = vertices[place].semi;
        for predecessor in cfg.predecessors(search[place].0) {
            let from = found[predecessor.index()] as usize;
            if from <= place {
                semi = semi.min(from as u32);
                continue;
            }
            let mut top = from;
            while vertices[top].ancestor as usize > place {
                path.push(top);
                top = vertices[top].ancestor as usize;
            }
            while let Some(below) = path.pop() {
                vertices[below].least = vertices[below].least.min(vertices[top].least);
                vertices[below].ancestor = vertices[top].ancestor;
                top = below;
            }
            semi = semi.min(vertices[from].least);
        }
        (vertices[place].semi, vertices[place].least) = (semi, semi);
    }
}

fn find_dominators(search: &[(Block, u32)], vertices: &mut [Vertex]) {
    for (place, &(_, parent)) in search.iter().enumerate().skip(1) {
        let (semi, mut dominator) = (vertices[place].semi, parent);
        while dominator > semi {
            let Vertex { dominator: near, jump: (far, _), .. } = vertices[dominator as usize];
            dominator = if far > semi { far } else { near };
        }
        let (far, length) = vertices[dominator as usize].jump;
        let (farther, next_length) = vertices[far as usize].jump;
        vertices[place].jump = if length == next_length { (farther, 2 * length + 1) } else { (dominator, 1) };
        vertices[place].dominator = dominator;
    }
}
