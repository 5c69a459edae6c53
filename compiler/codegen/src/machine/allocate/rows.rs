//! Cells, each of which will be one register, and rows of cells that must be consecutive.
//!
//! Every value starts in a cell of its own. Cells merge only if they are never live together, and two rows merge by
//! laying one over the other.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

use super::segments::Segments;

/// A register to be. After a merge it stands for the cell that it went into.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell(u32);
entity_impl!(Cell, "cell");

impl Cell {
    /// It and those that were made after it, `count` in all.
    pub fn and_following(self, count: usize) -> impl Iterator<Item = Cell> + Clone {
        (self.0..self.0 + count as u32).map(Cell)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RowId(u32);
entity_impl!(RowId, "row");

/// Rows grow beyond the wider of their parts only up to this width, since wide rows pack badly.
const FREE_WIDTH: i32 = 4;

/// Where a row may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// At a register that leaves `rest` when divided by `modulus`, a power of two.
    Aligned { modulus: u8, rest: u8 },
    /// At register 0: the row holds the kernel's inputs.
    First,
}

impl Start {
    pub fn multiple_of(modulus: u8) -> Start {
        Start::Aligned { modulus, rest: 0 }
    }

    /// The same demand, on a row that starts `by` registers earlier.
    fn earlier(self, by: i32) -> Option<Start> {
        match self {
            Start::Aligned { modulus, rest } => {
                Some(Start::Aligned { modulus, rest: (i32::from(rest) - by) as u8 & (modulus - 1) })
            }
            Start::First => (by == 0).then_some(Start::First),
        }
    }

    fn and(self, other: Start) -> Option<Start> {
        match (self, other) {
            (Start::First, Start::First) => Some(Start::First),
            (Start::First, Start::Aligned { rest, .. }) | (Start::Aligned { rest, .. }, Start::First) => {
                (rest == 0).then_some(Start::First)
            }
            (Start::Aligned { modulus: a, rest: x }, Start::Aligned { modulus: b, rest: y }) => {
                ((x ^ y) & (a.min(b) - 1) == 0).then_some(if a > b { self } else { other })
            }
        }
    }
}

/// Consecutive cells. A row that has merged into another has none.
pub struct Row {
    pub cells: SmallVec<[Cell; 4]>,
    pub start: Start,
}

struct CellData {
    parent: Cell,
    row: PackedOption<RowId>,
    index: u16,
    register: Option<u16>,
    live: Segments,
}

#[derive(Default)]
pub struct Rows {
    cells: PrimaryMap<Cell, CellData>,
    pub rows: PrimaryMap<RowId, Row>,
}

impl Rows {
    /// Forgets all, and makes room for about this many cells.
    pub fn clear(&mut self, cells: usize) {
        self.cells.clear();
        self.cells.reserve(cells);
        self.rows.clear();
    }

    /// The cell that will be made next.
    pub fn next_cell(&self) -> Cell {
        self.cells.next_key()
    }

    pub fn new_cell(&mut self) -> Cell {
        let parent = self.next_cell();
        self.cells.push(CellData { parent, row: None.into(), index: 0, register: None, live: Segments::default() })
    }

    /// Makes a row of `first` and the cells after it, which are in none.
    pub fn new_row(&mut self, first: Cell, width: usize, start: Start) {
        let cells = match width {
            ..=4 => SmallVec::from_buf_and_len([0, 1, 2, 3].map(|index| Cell(first.0 + index)), width),
            _ => first.and_following(width).collect(),
        };
        let row = self.rows.push(Row { cells, start });
        self.label(row);
    }

    fn label(&mut self, row: RowId) {
        for (index, &cell) in self.rows[row].cells.iter().enumerate() {
            self.cells[cell].row = row.into();
            self.cells[cell].index = index as u16;
        }
    }

    /// The cell that `cell` has gone into. The methods that take no `&mut self` expect such a one.
    #[inline]
    pub fn find(&mut self, mut cell: Cell) -> Cell {
        loop {
            let parent = self.cells[cell].parent;
            if parent == cell {
                return cell;
            }
            let above = self.cells[parent].parent;
            self.cells[cell].parent = above;
            cell = above;
        }
    }

    /// Its row, and its place in it.
    #[inline]
    pub fn position(&self, cell: Cell) -> Option<(RowId, i32)> {
        let data = &self.cells[cell];
        Some((data.row.expand()?, i32::from(data.index)))
    }

    #[inline]
    pub fn live(&self, cell: Cell) -> &Segments {
        &self.cells[cell].live
    }

    #[inline]
    pub fn live_mut(&mut self, cell: Cell) -> &mut Segments {
        let cell = self.find(cell);
        &mut self.cells[cell].live
    }

    #[inline]
    pub fn register(&self, cell: Cell) -> Option<u16> {
        self.cells[cell].register
    }

    pub fn set_register(&mut self, cell: Cell, register: u16) {
        self.cells[cell].register = Some(register);
    }

    /// The cells that are ever live.
    pub fn live_cells(&self) -> impl Iterator<Item = Cell> {
        self.cells.iter().filter(|(_, data)| !data.live.is_empty()).map(|(cell, _)| cell)
    }

    /// Demands that `cell`, which is in a row, be a multiple of `modulus`. Changes nothing if that cannot be.
    pub fn align(&mut self, cell: Cell, modulus: u8) -> bool {
        let Some((row, index)) = self.position(cell) else { return false };
        let start = &mut self.rows[row].start;
        let both = start.and(Start::Aligned { modulus, rest: -index as u8 & (modulus - 1) });
        both.map(|both| *start = both).is_some()
    }

    /// Makes one cell of `a` and `b`, and one row of their rows. Changes nothing if that cannot be.
    pub fn merge(&mut self, a: Cell, b: Cell) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        if a == b {
            return true;
        }
        if self.live(a).overlaps(self.live(b)) {
            return false;
        }
        match (self.position(a), self.position(b)) {
            (Some((kept, at)), Some((other, other_at))) => {
                return kept != other && self.overlay(kept, other, at - other_at);
            }
            (None, Some(_)) => self.unite(b, a),
            (_, None) => self.unite(a, b),
        }
        true
    }

    fn unite(&mut self, kept: Cell, other: Cell) {
        self.cells[other].parent = kept;
        let live = std::mem::take(&mut self.cells[other].live);
        self.cells[kept].live.absorb(live);
    }

    /// Lays `right` over `left`, starting `shift` cells into it.
    fn overlay(&mut self, left: RowId, right: RowId, shift: i32) -> bool {
        if shift < 0 {
            return self.overlay(right, left, -shift);
        }
        let (a, b) = (&self.rows[left], &self.rows[right]);
        let widths = (a.cells.len() as i32, b.cells.len() as i32);
        let Some(start) = b.start.earlier(shift).and_then(|start| start.and(a.start)) else { return false };
        let clash = |(&x, &y): (&Cell, &Cell)| self.live(x).overlaps(self.live(y));
        if shift + widths.1 > FREE_WIDTH.max(widths.0).max(widths.1)
            || a.cells[shift as usize..].iter().zip(&b.cells).any(clash)
        {
            return false;
        }
        for (index, cell) in (shift as usize..).zip(std::mem::take(&mut self.rows[right].cells)) {
            match self.rows[left].cells.get(index) {
                Some(&kept) => self.unite(kept, cell),
                None => self.rows[left].cells.push(cell),
            }
        }
        self.rows[left].start = start;
        if shift + widths.1 > widths.0 {
            self.label(left);
        }
        true
    }
}
