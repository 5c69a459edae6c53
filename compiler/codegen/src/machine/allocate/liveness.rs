//! Turns each value's uses into the segments in which it is live, without a matrix of blocks and values.
//!
//! The layout is topological and loops are contiguous, so a value lives from its definition to its last use, where a use
//! in a loop that the definition is outside of counts as one at the loop's end. Blocks in between that lead to no use
//! are holes. A walk back from the uses finds them; where it gives up, the value counts as live.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;

use super::problem::{Problem, Value};
use super::rows::Cell;
use super::segments::{Point, Segment, Segments};
use crate::machine::mir::{Block, BlockData, Kernel, Terminator};

/// The walk follows at most this many edges for one value, which keeps the time linear. After spilling, few values are
/// live at once, and the walk goes all the way.
const MOST_EDGES: u32 = 96;

/// The last use of a value in a block that does not define it.
struct FarUse {
    block: u32,
    /// `None` for the block's end.
    end: Option<Point>,
    previous: Option<u32>,
}

/// A forward edge, in the list of those that lead to one block.
#[derive(Clone, Copy)]
struct Entrance {
    from: u32,
    previous: Option<u32>,
}

#[derive(Clone, Copy, Default)]
struct BlockFacts {
    last_entrance: Option<u32>,
    latch: PackedOption<Block>,
    is_in_loop: bool,
}

#[derive(Default)]
pub struct Liveness {
    blocks: Vec<BlockFacts>,
    entrances: Vec<Entrance>,
    far_uses: Vec<FarUse>,
    /// The first and last block of the loops around the block being scanned, outermost first.
    loops: Vec<(u32, u32)>,
    /// The blocks that one value lives out of, and that the walk has yet to visit, in rising order.
    exits: Vec<u32>,
    /// The segments of one value, last first.
    found: Vec<Segment>,
    wide_loads: Vec<(Cell, usize)>,
}

impl Liveness {
    pub fn reset(&mut self, kernel: &Kernel) {
        self.entrances.clear();
        self.far_uses.clear();
        self.loops.clear();
        self.wide_loads.clear();
        self.blocks.clear();
        self.blocks.resize(kernel.blocks.len(), BlockFacts::default());
    }

    pub fn enter(&mut self, block: Block, data: &BlockData) {
        while self.loops.pop_if(|&mut (_, last)| last < block.as_u32()).is_some() {}
        if let Some(latch) = data.latch {
            self.loops.push((block.as_u32(), latch.as_u32()));
        }
        let own = &mut self.blocks[block.index()];
        (own.latch, own.is_in_loop) = (data.latch.into(), !self.loops.is_empty());
        for next in data.terminator.successors().iter().filter(|&&next| next > block) {
            let previous = self.blocks[next.index()].last_entrance.replace(self.entrances.len() as u32);
            self.entrances.push(Entrance { from: block.as_u32(), previous });
        }
    }

    pub fn far_use(&mut self, value: &mut Value, block: Block, end: Point) {
        let (block, end) = match self.loops.get(self.loops.partition_point(|&(header, _)| header <= value.block)) {
            Some(&(_, last)) => (last, None),
            None => (block.as_u32(), Some(end)),
        };
        match value.far_use.map(|last| &mut self.far_uses[last as usize]) {
            Some(last) if last.block == block => last.end = end,
            _ => {
                let previous = value.far_use.replace(self.far_uses.len() as u32);
                self.far_uses.push(FarUse { block, end, previous });
            }
        }
    }

    pub fn wide_load(&mut self, first: Cell, width: usize) {
        self.wide_loads.push((first, width));
    }

    /// Gives each cell its segments.
    pub fn finish(&mut self, kernel: &Kernel, problem: &mut Problem) {
        self.keep_unread_dwords(problem);
        for cell in problem.values.keys() {
            let Value { start, end, far_use, .. } = problem.values[cell];
            let Some(far_use) = far_use else {
                problem.rows.live_mut(cell).insert(Segment { from: start, to: end });
                continue;
            };
            self.find_segments(problem, cell);
            let live = problem.rows.live_mut(cell);
            self.found.iter().rev().for_each(|&segment| live.insert(segment));
            problem.values[cell].end = self.found[0].to;
            let last = self.far_uses[far_use as usize].block;
            problem.values[cell].last_block_start = problem.block_starts[last as usize].start();
        }
        for (block, data) in kernel.blocks.iter() {
            if let Terminator::Jump(target, _) = data.terminator {
                let passing = problem.terminator_step(block).edge_copy();
                for &param in &kernel[target].params {
                    problem.value(param).into_iter().for_each(|cell| problem.rows.live_mut(cell).insert(passing));
                }
            }
        }
    }

    /// The life of one value, as it was before any cells merged.
    pub fn life(&mut self, problem: &Problem, cell: Cell) -> Segments {
        let (Value { start, end, far_use, .. }, mut life) = (problem.values[cell], Segments::default());
        if far_use.is_some() {
            self.find_segments(problem, cell);
            self.found.iter().rev().for_each(|&segment| life.insert(segment));
        } else {
            life.insert(Segment { from: start, to: end });
        }
        life
    }

    /// Writing over a dword that a load has yet to deliver forces a wait, so one that nothing reads stays taken until
    /// the load has been waited for anyway.
    fn keep_unread_dwords(&self, problem: &mut Problem) {
        for &(first, width) in &self.wide_loads {
            let block_end = problem.block_starts[problem.values[first].block as usize + 1].start();
            let cells = first.and_following(width);
            let uses = cells.clone().map(|cell| problem.values[cell].first_use).filter(|&end| end != 0);
            let arrival = uses.min().unwrap_or(block_end);
            for cell in cells {
                let value = &mut problem.values[cell];
                if value.first_use == 0 && value.far_use.is_none() {
                    (value.end, value.needed) = (arrival, arrival);
                }
            }
        }
    }

    fn find_segments(&mut self, problem: &Problem, cell: Cell) {
        let value = &problem.values[cell];
        let start_of = |block: u32| problem.block_starts[block as usize].start();
        let mut next_use = value.far_use.map(|index| &self.far_uses[index as usize]);
        let mut edges_left = if problem.is_crowded { u32::MAX } else { MOST_EDGES };
        self.found.clear();
        self.exits.clear();
        while let Some(block) = self.exits.last().copied().max(next_use.map(|far| far.block)) {
            let (facts, mut end) = (self.blocks[block as usize], 0);
            if let Some(far) = next_use.take_if(|far| far.block == block) {
                end = far.end.unwrap_or(start_of(block + 1));
                next_use = far.previous.map(|index| &self.far_uses[index as usize]);
            }
            if self.exits.pop_if(|last| *last == block).is_some() {
                end = start_of(block + 1);
            }
            if let Some(latch) = facts.latch.expand() {
                end = start_of(latch.as_u32() + 1);
            }
            add_earlier(&mut self.found, Segment { from: start_of(block), to: end });
            let mut next = facts.last_entrance;
            while let Some(Entrance { from, previous }) = next.map(|at| self.entrances[at as usize]) {
                if edges_left == 0 {
                    // A loop around this block may bring the value round again, and ends before the last use.
                    let solid_end = if facts.is_in_loop { self.found[0].to } else { start_of(block) };
                    return add_earlier(&mut self.found, Segment { from: value.start, to: solid_end });
                }
                if from > value.block {
                    add_exit(&mut self.exits, from);
                }
                (next, edges_left) = (previous, edges_left - 1);
            }
        }
        add_earlier(&mut self.found, Segment { from: value.start, to: start_of(value.block + 1) });
    }
}

/// Adds a segment that starts before all in `found`, which are in falling order.
fn add_earlier(found: &mut Vec<Segment>, mut segment: Segment) {
    while let Some(covered) = found.pop_if(|later| later.from <= segment.to) {
        segment.to = segment.to.max(covered.to);
    }
    found.push(segment);
}

/// The new one is nearly always the last.
#[inline]
fn add_exit(exits: &mut Vec<u32>, block: u32) {
    if exits.last().is_none_or(|&last| last < block) {
        exits.push(block);
    } else if let Err(place) = exits.binary_search(&block) {
        exits.insert(place, block);
    }
}
