//! Follows a wave through the layout, and tracks the blocks at which some of its lanes may be waiting.
//!
//! The wave never passes such a block. An edge that would is not taken: its lanes wait at the edge's target, and the
//! wave goes to the nearest waiting lanes instead. A block at which lanes never wait is entered only by its own edges,
//! by all lanes at once, so its parameters can be scalar.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;

use super::{Block, Layout};

pub struct Waiting {
    ahead: BinaryHeap<Reverse<Block>>,
    /// For each block where lanes wait: the block that first sent some there.
    since: SecondaryMap<Block, PackedOption<Block>>,
    /// By header: whether lanes may leave the loop in different iterations.
    divergent_loops: SecondaryMap<Block, bool>,
    /// By header: where lanes go that leave this loop, and none around it.
    exits: SecondaryMap<Block, SmallVec<[Block; 4]>>,
    /// Each loop's depth and header, sorted.
    headers: SmallVec<[(u32, Block); 4]>,
    /// The most blocks that were waited at together, in this walk.
    most_ahead: usize,
}

impl Waiting {
    pub fn new(layout: &Layout) -> Waiting {
        let headers = layout.places.iter().filter(|(_, place)| place.latch.is_some());
        let mut waiting = Waiting {
            ahead: BinaryHeap::new(),
            since: SecondaryMap::new(),
            divergent_loops: SecondaryMap::new(),
            exits: SecondaryMap::new(),
            headers: headers.map(|(header, place)| (place.loop_depth, header)).collect(),
            most_ahead: 0,
        };
        waiting.since.resize(layout.places.len());
        waiting.headers.sort_unstable();
        waiting.find_exits(layout);
        waiting
    }

    /// Notes the loops' exits, again if edges have changed.
    pub fn find_exits(&mut self, layout: &Layout) {
        self.exits.clear();
        for (from, place) in layout.places.iter().filter(|(_, place)| place.header.is_some()) {
            for &to in &place.successors {
                if let Some(header) = self.outermost_left(layout, from, to) {
                    self.exits[header].push(to);
                }
            }
        }
    }

    /// The header of the outermost loop that is left on the way from `from` to `to`, which enters none but its own.
    pub fn outermost_left(&self, layout: &Layout, from: Block, to: Block) -> Option<Block> {
        let depth = layout[to].loop_depth + 1;
        (depth <= layout[from].loop_depth)
            .then(|| self.headers[self.headers.partition_point(|&header| header <= (depth, from)) - 1].1)
    }

    /// Starts a walk at the entry. Loops that were found divergent stay so.
    pub fn restart(&mut self) {
        self.ahead.clear();
        self.since.values_mut().for_each(|since| *since = None.into());
        self.most_ahead = 0;
    }

    /// The wave reaches `block`.
    pub fn enter(&mut self, block: Block) {
        if self.nearest() == Some(block) {
            self.ahead.pop();
        }
        if self.divergent_loops[block] {
            // Lanes that left in earlier iterations are waiting already.
            for index in 0..self.exits[block].len() {
                self.park(block, self.exits[block][index]);
            }
        }
    }

    /// The wave leaves `block` forwards. Returns the block that it runs next, unless it takes a uniform branch.
    pub fn leave(&mut self, block: Block, successors: &[Block], diverges: bool) -> Option<Block> {
        let first = *successors.iter().min().filter(|&&first| first > block)?;
        if successors.len() > 1 && !diverges {
            return None;
        }
        let next = self.nearest().map_or(first, |nearest| nearest.min(first));
        for &successor in successors.iter().filter(|&&successor| successor != next) {
            self.park(block, successor);
        }
        Some(next)
    }

    fn park(&mut self, from: Block, target: Block) {
        if self.since[target].is_none() {
            self.since[target] = from.into();
            self.ahead.push(Reverse(target));
            self.most_ahead = self.most_ahead.max(self.ahead.len());
        }
    }

    /// The most blocks at which lanes may be waiting at one time.
    pub fn most_ahead(&self) -> usize {
        self.most_ahead
    }

    /// The first block ahead of the wave at which lanes may be waiting.
    pub fn nearest(&self) -> Option<Block> {
        self.ahead.peek().map(|nearest| nearest.0)
    }

    /// All the blocks ahead of the wave at which lanes may be waiting.
    pub fn ahead(&self) -> impl ExactSizeIterator<Item = Block> {
        self.ahead.iter().map(|block| block.0)
    }

    /// The block that first sent lanes to wait at `block`, if any has.
    pub fn since(&self, block: Block) -> Option<Block> {
        self.since[block].expand()
    }

    pub fn is_waited_at(&self, block: Block) -> bool {
        self.since[block].is_some()
    }

    pub fn is_divergent_loop(&self, header: Block) -> bool {
        self.divergent_loops[header]
    }

    /// Notes that lanes may leave the loop in different iterations. Returns whether that is news.
    pub fn mark_divergent_loop(&mut self, header: Block) -> bool {
        !std::mem::replace(&mut self.divergent_loops[header], true)
    }
}
