//! Dominance frontiers, searched for when they are needed. Written out, those of a ladder or a nest square its size.
//!
//! An edge puts its target in the frontier of each block from its source up to the target's depth in the dominator
//! tree. With the edges in the preorder of their sources, those that a block dominates are one run. A tree of bounds over
//! them finds the ones that count, at a logarithmic cost for each.

use std::ops::Range;

use cranelift_entity::EntityRef;

use super::{Cfg, Dominators, NONE, Table, table};
use crate::Block;

/// What is known of a run of edges.
#[derive(Clone, Copy)]
struct Bounds {
    /// The least depth of a dominator for which one of them counts.
    reach: u32,
    /// The greatest depth of a target.
    deepest: u32,
}

impl Bounds {
    const EMPTY: Bounds = Bounds { reach: NONE, deepest: 0 };

    fn and(self, other: Bounds) -> Bounds {
        Bounds { reach: self.reach.min(other.reach), deepest: self.deepest.max(other.deepest) }
    }
}

/// Finds iterated dominance frontiers, one set of blocks after another.
pub struct Frontiers<'a> {
    dominators: &'a Dominators,
    /// For each place in the preorder, and for its end: the first edge that starts there or later.
    firsts: Table<u32>,
    targets: Table<Block>,
    /// Node `n` covers nodes `2n` and `2n + 1`. The edges are the second half.
    tree: Table<Bounds>,
    /// The leaves that have been emptied, as they were.
    taken: Table<(usize, Bounds)>,
}

impl<'a> Frontiers<'a> {
    /// The frontiers of `cfg`.
    pub fn new(cfg: &Cfg, dominators: &'a Dominators) -> Self {
        let preorder = dominators.preorder();
        let mut edges = Table::<(u32, Block)>::new();
        for &join in preorder.iter().filter(|&&block| cfg.predecessors(block).len() > 1) {
            edges.extend(cfg.predecessors(join).iter().map(|&from| (dominators.span(from).start, join)));
        }
        edges.sort_unstable();
        let (mut firsts, mut tree) = (Table::new(), table(Bounds::EMPTY, 2 * edges.len()));
        let (mut ancestors, mut last_source, mut next) = (Table::<u32>::new(), table(NONE, cfg.capacity()), 0);
        for (place, &block) in (0..).zip(preorder) {
            ancestors.truncate(dominators.depth(block) as usize);
            ancestors.push(place);
            firsts.push(next as u32);
            while let Some(&(_, join)) = edges.get(next).filter(|edge| edge.0 == place) {
                // A block that also dominates an earlier edge to this join finds the join by that one.
                let earlier = std::mem::replace(&mut last_source[join.index()], place);
                let shared = if earlier == NONE { 0 } else { ancestors.partition_point(|&above| above <= earlier) };
                let deepest = dominators.depth(join);
                tree[edges.len() + next] = Bounds { reach: deepest.max(shared as u32), deepest };
                next += 1;
            }
        }
        firsts.push(next as u32);
        (1..edges.len()).rev().for_each(|node| tree[node] = tree[2 * node].and(tree[2 * node + 1]));
        Frontiers { dominators, firsts, targets: edges.iter().map(|edge| edge.1).collect(), tree, taken: Table::new() }
    }

    /// Calls `found` with the blocks of `block`'s frontier that lie at least `least_depth` deep in the dominator tree.
    /// Those that were found since the last [`restart`](Frontiers::restart) may be left out.
    pub fn take(&mut self, block: Block, least_depth: u32, mut found: impl FnMut(Block)) {
        let (Range { start, end }, depth) = (self.dominators.span(block), self.dominators.depth(block));
        let [mut low, mut high] = [start, end].map(|place| self.targets.len() + self.firsts[place as usize] as usize);
        let mut pending = Table::new();
        while low < high {
            pending.extend((low % 2 == 1).then_some(low));
            pending.extend((high % 2 == 1).then(|| high - 1));
            (low, high) = (low.div_ceil(2), high / 2);
        }
        while let Some(node) = pending.pop() {
            let bounds = self.tree[node];
            if bounds.reach > depth || bounds.deepest < least_depth {
                continue;
            }
            if let Some(edge) = node.checked_sub(self.targets.len()) {
                found(self.targets[edge]);
                self.taken.push((node, bounds));
                self.set(node, Bounds::EMPTY);
            } else {
                pending.extend([2 * node, 2 * node + 1]);
            }
        }
    }

    /// Starts on another set of blocks.
    pub fn restart(&mut self) {
        while let Some((leaf, bounds)) = self.taken.pop() {
            self.set(leaf, bounds);
        }
    }

    fn set(&mut self, mut node: usize, bounds: Bounds) {
        self.tree[node] = bounds;
        while node > 1 {
            node /= 2;
            self.tree[node] = self.tree[2 * node].and(self.tree[2 * node + 1]);
        }
    }
}
