//! Turns each value's uses into the segments in which it is live, without a matrix of blocks and values.
//!
//! The layout is topological and loops are contiguous, so a value lives from its definition to its last use, where a use
//! in a loop that the definition is outside of counts as one at the loop's end. Blocks in between that lead to no use
//! are holes. They are found exactly in the last [`EXACT_BLOCKS`] of a life; before those the value counts as live.

use cranelift_entity::packed_option::PackedOption;

use super::problem::{Problem, Value};
use super::rows::Cell;
use super::segments::{Point, Segment};
use crate::mir::{Block, BlockData, Kernel, Terminator};

const EXACT_BLOCKS: u32 = 64;

/// The last use of a value in a block that does not define it.
struct FarUse {
    block: u32,
    /// `None` for the block's end.
    end: Option<Point>,
    previous: Option<u32>,
}

/// What is asked about a block again and again.
struct Edges {
    /// One that is missing is the entry, into which nothing lives.
    successors: [u32; 2],
    latch: PackedOption<Block>,
}

#[derive(Default)]
pub struct Liveness {
    edges: Vec<Edges>,
    far_uses: Vec<FarUse>,
    /// The first and last block of the loops around the block being scanned, outermost first.
    loops: Vec<(u32, u32)>,
    /// For each block, the value that was last found live into it.
    live_in: Vec<PackedOption<Cell>>,
    /// The segments of one value, last first.
    found: Vec<Segment>,
    wide_loads: Vec<(Cell, usize)>,
}

impl Liveness {
    pub fn reset(&mut self, kernel: &Kernel) {
        self.edges.clear();
        self.far_uses.clear();
        self.loops.clear();
        self.wide_loads.clear();
        self.live_in.clear();
        self.live_in.resize(kernel.blocks.len(), None.into());
    }

    pub fn enter(&mut self, block: Block, data: &BlockData) {
        while self.loops.pop_if(|&mut (_, last)| last < block.as_u32()).is_some() {}
        if let Some(latch) = data.latch {
            self.loops.push((block.as_u32(), latch.as_u32()));
        }
        let successor = |side: usize| data.terminator.successors().get(side).map_or(0, |next| next.as_u32());
        self.edges.push(Edges { successors: [successor(0), successor(1)], latch: data.latch.into() });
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
        let last = next_use.map_or(value.block, |far| far.block);
        let inexact = value.block.max(last.saturating_sub(EXACT_BLOCKS));
        let lives_out = |live_in: &[PackedOption<Cell>], block: u32| {
            let is_live_at = |next: u32| match next > block {
                true => live_in[next as usize] == cell.into(),
                false => value.block < next && next <= inexact,
            };
            let [first, second] = self.edges[block as usize].successors;
            is_live_at(first) | is_live_at(second)
        };
        self.found.clear();
        for block in (inexact + 1..=last).rev() {
            let used = next_use.take_if(|far| far.block == block);
            if let Some(far) = used {
                next_use = far.previous.map(|index| &self.far_uses[index as usize]);
            }
            let mut end = match used {
                _ if lives_out(&self.live_in, block) => start_of(block + 1),
                Some(far) => far.end.unwrap_or(start_of(block + 1)),
                None => continue,
            };
            self.live_in[block as usize] = cell.into();
            if let Some(latch) = self.edges[block as usize].latch.expand() {
                end = start_of(latch.as_u32() + 1);
            }
            while let Some(covered) = self.found.pop_if(|later| later.from <= end) {
                end = end.max(covered.to);
            }
            self.found.push(Segment { from: start_of(block), to: end });
        }
        let leaves = inexact > value.block || lives_out(&self.live_in, value.block);
        self.found.push(Segment { from: value.start, to: if leaves { start_of(inexact + 1) } else { value.end } });
    }
}
