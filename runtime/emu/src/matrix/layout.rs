//! Which lane and which bits hold each element of a matrix, as AMD's matrix instruction calculator has it.

use amdc_isa::{Element, Matrix};

use crate::hardware::{Family, Hardware};

/// An element's lane, and its number among that lane's elements of the operand.
pub(super) type Home = (usize, usize);

/// A part of an instruction's work that is a whole product: a block of an MFMA, or on gfx11 the rows that 16 lanes
/// compute from their own copy of the factors.
#[derive(Clone, Copy)]
pub(super) struct Panel<'a> {
    pub matrix: Matrix,
    pub hardware: &'a Hardware,
    pub index: usize,
}

impl Panel<'_> {
    /// How many panels there are, and how many rows each has.
    pub fn count_and_rows(matrix: Matrix, hardware: &Hardware) -> (usize, usize) {
        match hardware.family {
            Family::Rdna3 => (hardware.lanes / 16, 16 / (hardware.lanes / 16)),
            _ => (matrix.blocks.into(), matrix.m.into()),
        }
    }

    /// Of `A[row][k]`, with the row counted within the panel.
    pub fn a(self, row: usize, k: usize) -> Home {
        let row = if self.hardware.family == Family::Rdna3 { row * self.hardware.lanes / 16 + self.index } else { row };
        self.factor(self.matrix.a, row, k)
    }

    /// Of `B[k][column]`.
    pub fn b(self, k: usize, column: usize) -> Home {
        self.factor(self.matrix.b, column, k)
    }

    fn factor(self, element: Element, line: usize, k: usize) -> Home {
        let [side, depth, blocks] = [self.matrix.m, self.matrix.k, self.matrix.blocks].map(usize::from);
        let bits = element.bits() as usize;
        // Groups of lanes take turns to hold `run` elements along k.
        let in_turns = |run: usize, groups: usize| (k / run % groups, k / (run * groups) * run + k % run);
        let (group, number) = match self.hardware.family {
            Family::Rdna3 => return (16 * self.index + line, k),
            Family::Rdna4 if self.hardware.lanes == 32 => in_turns((64 / bits).min(depth / 2), 2),
            Family::Rdna4 if bits == 16 || depth * bits == 64 => in_turns(if bits == 16 { 4 } else { 8 }, 4),
            Family::Rdna4 => {
                let (group, number) = in_turns(depth / 4, 4);
                (group % 2 * 2 + group / 2, number)
            }
            _ => {
                let groups = 64 / (side * blocks);
                in_turns(if bits == 8 { 16.min(depth / groups) } else { depth / groups }, groups)
            }
        };
        ((group * blocks + self.index) * side + line, number)
    }

    /// Of `C[row][column]` and `D[row][column]`. On gfx11 the number is that of the register.
    pub fn result(self, row: usize, column: usize) -> Home {
        let side = usize::from(self.matrix.m);
        match self.hardware.family {
            Family::Rdna3 => (16 * self.index + column, row),
            Family::Rdna4 if self.hardware.lanes == 32 => (row / 8 * 16 + column, row % 8),
            Family::Rdna4 => (row / 4 % 2 * 32 + row / 8 * 16 + column, row % 4),
            _ if side == 4 && self.matrix.c == Element::F64 => (16 * row + 4 * self.index + column, 0),
            _ if side == 4 => (4 * self.index + column, row),
            _ => {
                let (run, groups) = (if self.matrix.c == Element::F64 { 1 } else { 4 }, 64 / side);
                let number = self.index * side / groups + row / (run * groups) * run + row % run;
                (row / run % groups * side + column, number)
            }
        }
    }
}

/// The lane whose B an MFMA reads in place of `lane`'s.
pub(super) fn lane_of_b(blgp: u8, lane: usize) -> usize {
    match blgp {
        0 => lane,
        1 => lane % 32,
        2 => lane % 32 + 32,
        3 => (lane + 16) % 64,
        group => usize::from(group - 4) * 16 + lane % 16,
    }
}
