//! Chooses the lane masks that live in VCC, and throws away those that nothing reads.
//!
//! VCC stays free wherever an instruction requires it for a mask that lives elsewhere, so that the mask can be copied
//! through it there.

use cranelift_entity::EntitySet;
use smallvec::{SmallVec, smallvec};

use super::file::{File, NULL, VCC};
use super::matrix::RegisterMatrix;
use super::problem::{Problem, VccWish};
use super::rows::{Cell, Rows, Start};
use super::segments::Point;
use crate::machine::mir::Kernel;

#[derive(Default)]
pub struct VccChooser {
    /// Each mask's first cell, with how much it wants VCC and for how long.
    candidates: Vec<(VccWish, Point, Cell)>,
    /// The points at which VCC is required, in order, each with the first cell of its mask.
    required: Vec<(Point, Option<Cell>)>,
    /// Cells that are written otherwise than as a whole mask by the ALU.
    unfit: EntitySet<Cell>,
    matrix: RegisterMatrix,
}

impl VccChooser {
    pub fn choose(&mut self, kernel: &Kernel, file: File, problem: &mut Problem) {
        if problem.masks.is_empty() {
            return;
        }
        self.collect(kernel, file, problem);
        self.find_unfit(file, problem);
        self.matrix.reset(problem.points());
        self.candidates.sort_unstable();
        for &(_, _, first) in &self.candidates {
            let Some(cells) = whole_mask(&problem.rows, file, first) else { continue };
            let rows = &mut problem.rows;
            let is_free = |&cell: &Cell| {
                let is_wanted_by_another = rows.live(cell).as_slice().iter().any(|segment| {
                    let later = &self.required[self.required.partition_point(|&(point, _)| point < segment.from)..];
                    later.iter().take_while(|(point, _)| *point < segment.to).any(|&(_, owner)| owner != Some(first))
                });
                !self.unfit.contains(cell) && self.matrix.is_free(0, rows.live(cell)) && !is_wanted_by_another
            };
            if rows.register(first).is_none() && cells.iter().all(is_free) {
                for (&cell, register) in cells.iter().zip(VCC..) {
                    self.matrix.take(0, rows.live(cell));
                    rows.set_register(cell, register);
                }
            }
        }
        if file.target.has_null() {
            discard_unread(kernel, file, problem);
        }
    }

    fn collect(&mut self, kernel: &Kernel, file: File, problem: &mut Problem) {
        self.candidates.clear();
        self.required.clear();
        for mask in &problem.masks {
            let gathers = if mask.is_def { &[] } else { problem.gathers_at(mask.step) };
            let cell = problem.first_cell(kernel, gathers, &mask.operand).map(|cell| problem.rows.find(cell));
            if mask.wish == VccWish::Required {
                self.required.push((if mask.is_def { mask.step.write() } else { mask.step.read() }, cell));
            }
            if let Some(cell) = cell.filter(|_| mask.wish != VccWish::Indifferent || !file.target.has_null()) {
                let hull = problem.rows.live(cell).hull();
                self.candidates.push((mask.wish, hull.to - hull.from, cell));
            }
        }
    }

    /// Before gfx10, writing half of VCC leaves the flag that branches test as it was. A load's result comes too late.
    fn find_unfit(&mut self, file: File, problem: &mut Problem) {
        self.unfit.clear();
        let width = usize::from(file.wave.mask_dwords());
        for &(first, width) in &problem.unlike_masks {
            first.and_following(width.into()).for_each(|cell| _ = self.unfit.insert(problem.rows.find(cell)));
        }
        for each in problem.moves.iter().filter(|_| width > 1) {
            self.unfit.insert(problem.rows.find(each.to));
        }
    }
}

/// The cells of the mask that starts at `first`, unless they are part of something wider.
fn whole_mask(rows: &Rows, file: File, first: Cell) -> Option<SmallVec<[Cell; 4]>> {
    let cells = match rows.position(first) {
        None => smallvec![first],
        Some((row, 0)) if rows.rows[row].start != Start::First => rows.rows[row].cells.clone(),
        Some(_) => return None,
    };
    (cells.len() == usize::from(file.wave.mask_dwords())).then_some(cells)
}

fn discard_unread(kernel: &Kernel, file: File, problem: &mut Problem) {
    for mask in problem.masks.iter().filter(|mask| mask.is_def && mask.wish != VccWish::Required) {
        let Some(first) = problem.first_cell(kernel, &[], &mask.operand) else { continue };
        let first = problem.rows.find(first);
        let Some(cells) = whole_mask(&problem.rows, file, first) else { continue };
        let rows = &mut problem.rows;
        let is_unread = |&cell: &Cell| {
            let hull = rows.live(cell).hull();
            (hull.from, hull.to) == (mask.step.write(), mask.step.end()) && rows.register(cell).is_none()
        };
        if cells.iter().all(is_unread) {
            cells.iter().for_each(|&cell| rows.set_register(cell, NULL));
        }
    }
}
