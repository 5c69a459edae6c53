//! Merges cells so that ties, block arguments and tuples need as few copies as can be, and notes the copies that remain.
//!
//! Afterwards every tuple that is read lies in one row, and every cell holds one value at a time.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::problem::{Gather, Move, Problem, Source};
use super::rows::{Cell, Start};
use super::segments::{Segment, Step, earliest_end};
use crate::machine::mir::{Block, Kernel, Terminator, Test};

/// A copy made for one tuple is kept for another only if that is at most this many steps later.
const REUSE_DISTANCE: u32 = 64;

type Cells = SmallVec<[Cell; 16]>;

/// The values of a tuple that have no place in it yet.
type Pending = SmallVec<[Option<Cell>; 16]>;

pub fn coalesce(kernel: &Kernel, problem: &mut Problem) {
    // A result in a named register shares no cell with what its instruction reads, which another may have to be in.
    problem.fixed_results.iter().for_each(|&(cell, step)| problem.rows.live_mut(cell).insert(step.operand_copy()));
    for index in 0..problem.gathers.len() {
        if problem.gathers[index].is_tie {
            problem.gather(kernel, index);
        }
    }
    problem.pass_arguments(kernel);
    let edge_moves = problem.moves.len();
    for index in 0..problem.gathers.len() {
        if !problem.gathers[index].is_tie {
            problem.gather(kernel, index);
        }
    }
    problem.trim();
    problem.join_affinities();
    problem.fixed_results.iter().for_each(|&(cell, step)| problem.rows.live_mut(cell).remove(step.operand_copy()));
    problem.moves.sort_by_key(|each| each.step);
    if edge_moves > 0 && !problem.is_crowded {
        problem.empty_edge_blocks(kernel);
        problem.moves.sort_by_key(|each| each.step);
    }
}

impl Problem {
    fn pass_arguments(&mut self, kernel: &Kernel) {
        let has_arguments =
            |&block: &Block| matches!(&kernel[block].terminator, Terminator::Jump(_, args) if !args.is_empty());
        let mut blocks: SmallVec<[Block; 16]> = kernel.blocks.keys().filter(has_arguments).collect();
        blocks.sort_by_key(|&block| Reverse(kernel[block].loop_depth));
        for block in blocks {
            let Terminator::Jump(target, args) = &kernel[block].terminator else { continue };
            for (&param, &arg) in kernel[*target].params.iter().zip(args) {
                if let (Some(param), Some(arg)) = (self.value(param), self.value(arg))
                    && (self.values[arg].constant.is_some() || !self.rows.merge(param, arg))
                {
                    self.copy(self.terminator_step(block), param, arg);
                }
            }
        }
    }

    fn copy(&mut self, step: Step, to: Cell, from: Cell) {
        let value = &mut self.values[from];
        let from = value.constant.map(Source::Constant).unwrap_or_else(|| {
            value.needed = value.needed.max(step.copied());
            Source::Cell(from)
        });
        self.moves.push(Move { step, to, from });
    }

    fn read_in_place(&mut self, value: Cell, step: Step) {
        self.values[value].needed = self.values[value].needed.max(step.write());
    }

    /// Puts an operand's values in one row: each by merging, by an earlier copy of it, or by a new copy.
    fn gather(&mut self, kernel: &Kernel, index: usize) {
        let gather = self.gathers[index];
        let mut pending: Pending = kernel.regs(&gather.operand).iter().map(|&reg| self.value(reg)).collect();
        let first = match gather.first.expand() {
            Some(tied) => tied,
            None => {
                if !gather.is_copied
                    && let Some(first) = self.already_gathered(&pending, gather.alignment)
                {
                    pending.iter().flatten().for_each(|&value| self.read_in_place(value, gather.step));
                    self.gathers[index].first = first.into();
                    return;
                }
                let first = self.rows.next_cell();
                pending.iter().for_each(|_| _ = self.rows.new_cell());
                self.gathers[index].first = first.into();
                self.rows.new_row(first, pending.len(), Start::multiple_of(gather.alignment));
                first
            }
        };
        let places: Cells = first.and_following(pending.len()).collect();
        for (&place, _) in places.iter().zip(&pending).filter(|(_, value)| value.is_some()) {
            self.rows.live_mut(place).insert(gather.step.operand_copy());
        }
        for lane in 0..if gather.is_copied { 0 } else { places.len() } {
            self.merge_lanes(&mut pending, &places, lane, gather.step);
        }
        for (&place, value) in places.iter().zip(pending) {
            let Some(value) = value else { continue };
            if gather.is_copied || self.is_crowded || !self.reuse_copy(value, place, &gather) {
                self.copy(gather.step, place, value);
            }
            if !gather.is_tie && !gather.is_copied {
                self.values[value].last_copy = Some((place, gather.step));
            }
        }
    }

    /// The first of the cells that hold `values` in order, if there are such and they can be aligned.
    fn already_gathered(&mut self, values: &[Option<Cell>], alignment: u8) -> Option<Cell> {
        let mut start = None;
        for (lane, value) in values.iter().enumerate() {
            let Some(value) = *value else { continue };
            let here = self.row_start(value, lane)?;
            if *start.get_or_insert(here) != here {
                return None;
            }
        }
        let (row, index) = start?;
        let first = *self.rows.rows[row].cells.get(usize::try_from(index).ok()?..)?.get(..values.len())?.first()?;
        self.rows.align(first, alignment).then_some(first)
    }

    /// The row of `value`, and where in it a tuple would start that has the value in `lane`.
    fn row_start(&mut self, value: Cell, lane: usize) -> Option<(super::rows::RowId, i32)> {
        let cell = self.rows.find(value);
        self.rows.position(cell).map(|(row, index)| (row, index - lane as i32))
    }

    /// Tries to merge the value in `lane` into its place, and with it those that lie beside it already.
    fn merge_lanes(&mut self, pending: &mut Pending, places: &[Cell], lane: usize, step: Step) {
        let Some(value) = pending[lane] else { return };
        let start = self.row_start(value, lane);
        let is_beside = |&other: &usize| {
            other == lane || (start.is_some() && pending[other].is_some_and(|it| self.row_start(it, other) == start))
        };
        let lanes: SmallVec<[usize; 16]> = (0..places.len()).filter(is_beside).collect();
        if lanes[0] != lane {
            return;
        }
        lanes.iter().for_each(|&lane| self.rows.live_mut(places[lane]).remove(step.operand_copy()));
        if self.rows.merge(places[lane], value) {
            lanes.iter().filter_map(|&lane| pending[lane].take()).for_each(|value| self.read_in_place(value, step));
        } else {
            lanes.iter().for_each(|&lane| self.rows.live_mut(places[lane]).insert(step.operand_copy()));
        }
    }

    /// Tries to keep the previous copy of `value` until `gather`, as `place`.
    fn reuse_copy(&mut self, value: Cell, place: Cell, gather: &Gather) -> bool {
        let Some((copy, step)) = self.values[value].last_copy else { return false };
        let bridge = Segment { from: step.write(), to: gather.step.copied() };
        let is_near = (gather.block_start..gather.step).contains(&step) && gather.step.0 - step.0 <= REUSE_DISTANCE;
        if !is_near || self.rows.live_mut(copy).meets(bridge) {
            return false;
        }
        self.rows.live_mut(copy).insert(bridge);
        let merged = self.rows.merge(copy, place);
        if !merged {
            self.rows.live_mut(copy).remove(bridge);
        }
        merged
    }

    /// Ends each life where its register is last read, now that it is known which uses read copies.
    fn trim(&mut self) {
        for &(first, width) in &self.constants {
            let cells = first.and_following(width.into());
            if cells.clone().all(|cell| self.values[cell].needed == 0) {
                for cell in cells {
                    self.values[cell].dropped = true;
                    *self.rows.live_mut(cell) = Default::default();
                }
            }
        }
        for (cell, value) in self.values.iter() {
            let ends_at_a_read = value.end == Step(value.end / 4).write();
            if value.needed < value.end && ends_at_a_read && !value.dropped {
                let from = value.needed.max(value.last_block_start).max(earliest_end(value.start));
                self.rows.live_mut(cell).remove(Segment { from, to: value.end });
            }
        }
    }

    /// A single cell joins a row only where it fills a gap, since a longer row is harder to place.
    fn join_affinities(&mut self) {
        for &(result, addend) in &self.affinities {
            let (result, addend) = (self.rows.find(result), self.rows.find(addend));
            let fills = |inner: Cell, outer: Cell| {
                let (inner, outer) = (self.rows.live(inner).hull(), self.rows.live(outer).hull());
                outer.from <= inner.from && inner.to <= outer.to
            };
            let is_harmless = match (self.rows.position(result), self.rows.position(addend)) {
                (None, None) => true,
                (Some(_), None) => fills(addend, result),
                (None, Some(_)) => fills(result, addend),
                (Some(_), Some(_)) => false,
            };
            if is_harmless {
                self.rows.merge(result, addend);
            }
        }
    }

    /// Moves the copies of a block that has nothing else before the branch that leads to it, where all of them can go.
    /// That saves a jump, or all the work of a divergent `else`.
    fn empty_edge_blocks(&mut self, kernel: &Kernel) {
        let mut hoisted: SmallVec<[(std::ops::Range<usize>, Step); 8]> = SmallVec::new();
        for (block, data) in kernel.blocks.iter() {
            let Terminator::Branch(test, edges) = data.terminator else { continue };
            let branch = self.terminator_step(block);
            for edge in edges {
                let Terminator::Jump(target, _) = kernel[edge].terminator else { continue };
                let leaves_loop = kernel[target].loop_depth < data.loop_depth;
                if !kernel[edge].insts.is_empty() || (leaves_loop && !matches!(test, Test::Lanes(_))) {
                    continue;
                }
                let jump = self.terminator_step(edge);
                let moves = self.moves.partition_point(|each| each.step < jump)
                    ..self.moves.partition_point(|each| each.step <= jump);
                let early = [branch.edge_copy(), Segment { from: jump.start(), to: jump.copied() }];
                let is_free = |each: &Move| !early.iter().any(|&segment| self.rows.live_mut(each.to).meets(segment));
                if !moves.is_empty() && self.moves[moves.clone()].iter().all(is_free) {
                    for each in &self.moves[moves.clone()] {
                        early.iter().for_each(|&segment| self.rows.live_mut(each.to).insert(segment));
                    }
                    hoisted.push((moves, branch));
                }
            }
        }
        for (moves, branch) in hoisted {
            self.moves[moves].iter_mut().for_each(|each| each.step = branch);
        }
    }
}
