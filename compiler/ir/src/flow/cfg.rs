//! The reachable blocks in reverse postorder, and their predecessors.

use cranelift_entity::EntityRef;

use super::{NONE, Table, table};
use crate::{Block, Function};

/// The control-flow graph of the blocks that the entry reaches.
#[derive(Clone, Debug)]
pub struct Cfg {
    order: Table<Block>,
    numbers: Table<u32>,
    /// Those of block `b` are at `starts[b]..starts[b + 1]`.
    predecessors: Table<Block>,
    starts: Table<u32>,
    /// The depth-first search behind `order`: each block as it was found, with its parent's place in this list.
    pub(super) search: Table<(Block, u32)>,
}

impl Cfg {
    /// The graph of `function`, whose edges must lead to blocks that it has.
    pub fn new(function: &Function) -> Cfg {
        let count = function.blocks.len();
        let mut cfg = Cfg {
            order: table(Function::ENTRY, count),
            numbers: table(NONE, count),
            predecessors: Table::new(),
            starts: table(0, count + 1),
            search: table((Function::ENTRY, 0), count),
        };
        let reached = cfg.search_from_entry(function);
        cfg.order.truncate(reached);
        cfg.search.truncate(reached);

        let (order, numbers, starts) = (&mut cfg.order[..], &mut cfg.numbers[..], &mut cfg.starts[..]);
        let mut edges = 0;
        for start in &mut *starts {
            edges += *start;
            *start = edges;
        }
        cfg.predecessors = table(Function::ENTRY, edges as usize);
        let predecessors = &mut cfg.predecessors[..];
        for (number, &from) in (0..reached as u32).rev().zip(&*order) {
            numbers[from.index()] = number;
            for edge in function[from].terminator.edges() {
                starts[edge.block.index()] -= 1;
                predecessors[starts[edge.block.index()] as usize] = from;
            }
        }
        order.reverse();
        cfg
    }

    /// Fills `search`, puts the postorder in `order` and each block's number of predecessors in `starts`, and returns the
    /// number of blocks that it reached.
    fn search_from_entry(&mut self, function: &Function) -> usize {
        let (order, search) = (&mut self.order[..], &mut self.search[..]);
        let (seen, entries) = (&mut self.numbers[..], &mut self.starts[..]);
        // For each place in the search, how many of the block's edges have been followed.
        let followed = &mut table(0u8, search.len())[..];
        let (mut place, mut found, mut finished) = (0, 1, 0);
        seen[0] = 0;
        while finished < found {
            let (block, parent) = search[place];
            // The last edge is followed first, so that the first one's target comes first in the end.
            let Some(edge) = function[block].terminator.edges().iter().nth_back(followed[place].into()) else {
                order[finished] = block;
                (place, finished) = (parent as usize, finished + 1);
                continue;
            };
            followed[place] += 1;
            entries[edge.block.index()] += 1;
            if std::mem::replace(&mut seen[edge.block.index()], 0) == NONE {
                search[found] = (edge.block, place as u32);
                (place, found) = (found, found + 1);
            }
        }
        found
    }

    /// The reachable blocks in reverse postorder. The entry is first.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// Whether the entry reaches `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.numbers[block.index()] != NONE
    }

    /// The place of `block` in [`order`](Cfg::order); `u32::MAX` if it is unreachable.
    #[inline]
    pub fn number(&self, block: Block) -> u32 {
        self.numbers[block.index()]
    }

    /// The reachable blocks that branch to `block`, in reverse postorder, once for each edge.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        let starts = &self.starts[block.index()..][..2];
        &self.predecessors[starts[0] as usize..starts[1] as usize]
    }

    /// The size of a table that has room for every block, reachable or not.
    pub(super) fn capacity(&self) -> usize {
        self.numbers.len()
    }
}
