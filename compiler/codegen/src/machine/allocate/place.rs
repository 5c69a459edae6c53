//! Gives every cell a register: rows first-fit, then single cells by regalloc2, then a tightening if gaps are left.

use std::cmp::Reverse;

use super::colour::{WINDOW, Window};
use super::matrix::RegisterMatrix;
use super::problem::Problem;
use super::rows::{Cell, RowId, Rows, Start};
use super::segments::{Point, Segment, Step};

/// In points. A longer chain would seldom fit between the rows.
const LONGEST_CHAIN: Point = 128;

/// The orders in which rows are tried. None of them wins on every kernel.
#[derive(Clone, Copy)]
enum Order {
    WidestThenFirst,
    First,
    WidestThenLongest,
    WidestThenLast,
}

const ORDERS: [Order; 4] = [Order::WidestThenFirst, Order::First, Order::WidestThenLongest, Order::WidestThenLast];

#[derive(Clone, Copy)]
struct WaitingRow {
    row: RowId,
    hull: Segment,
    /// The row of the inputs counts as the widest.
    width: u8,
    base: u16,
}

/// How many registers the cells need.
#[derive(Clone, Copy)]
pub struct Pressure {
    /// The most that are live at once.
    pub peak: u32,
    /// The most that one step has, if its results share none with its sources. With so many, any step can be placed.
    pub demand: u32,
}

#[derive(Default)]
pub struct Placer {
    /// The number of lives that start at each point, and that end there.
    changes: Vec<[u32; 2]>,
    rows: Vec<WaitingRow>,
    /// By first point, each with its register in the plan at hand.
    singles: Vec<(Cell, Segment, Option<u16>)>,
    /// The rows of the plan at hand.
    rows_matrix: RegisterMatrix,
    matrix: RegisterMatrix,
    window: Window,
    /// What regalloc2 is asked to place, and the last single cell of each.
    chains: Vec<Segment>,
    chain_ends: Vec<u32>,
    /// For each single cell, the one before it in its chain.
    previous: Vec<Option<u32>>,
    /// For each step, a chain that ends in it.
    ending_at: Vec<Option<u32>>,
    taken: Vec<(u16, Segment)>,
}

impl Placer {
    /// Finds what waits for a register.
    pub fn survey(&mut self, problem: &Problem) -> Pressure {
        let rows = &problem.rows;
        self.changes.clear();
        self.changes.resize(problem.points() as usize + 1, [0; 2]);
        for &(step, count) in &problem.clobbers {
            self.changes[step.read() as usize][0] += count;
            self.changes[step.end() as usize][1] += count;
        }
        self.singles.clear();
        for cell in rows.live_cells().filter(|&cell| rows.register(cell).is_none()) {
            for segment in rows.live(cell).as_slice() {
                self.changes[segment.from as usize][0] += 1;
                self.changes[segment.to as usize][1] += 1;
            }
            if rows.position(cell).is_none() {
                self.singles.push((cell, rows.live(cell).hull(), None));
            }
        }
        self.singles.sort_unstable_by_key(|&(cell, hull, _)| (hull.from, cell));
        self.rows.clear();
        for (id, row) in rows.rows.iter() {
            if row.cells.first().is_some_and(|&cell| rows.register(cell).is_none()) {
                let hulls = row.cells.iter().map(|&cell| rows.live(cell).hull()).filter(|hull| hull.to != 0);
                let hull = hulls.reduce(|a, b| Segment { from: a.from.min(b.from), to: a.to.max(b.to) });
                let width = if row.start == Start::First { u8::MAX } else { row.cells.len() as u8 };
                self.rows.push(WaitingRow { row: id, hull: hull.unwrap_or_default(), width, base: 0 });
            }
        }
        let (mut live, mut peak, mut demand) = (0, 0, 0);
        for step in self.changes.chunks_exact(Step(1).start() as usize) {
            let mut count = |[starts, ends]: [u32; 2]| {
                live = live + starts - ends;
                peak = peak.max(live);
                live
            };
            let [_, _, reading, _] = [0, 1, 2, 3].map(|point| count(step[point]));
            demand = demand.max(reading + step[3][0]);
        }
        Pressure { peak, demand: demand.max(peak) }
    }

    /// The cells that [`Placer::place`] has given a register.
    pub fn placed<'a>(&'a self, rows: &'a Rows) -> impl Iterator<Item = Cell> + 'a {
        let in_rows = self.rows.iter().flat_map(|waiting| &rows.rows[waiting.row].cells).copied();
        in_rows.chain(self.singles.iter().map(|single| single.0))
    }

    /// Places what [`Placer::survey`] found, and returns the number of registers. Up to `enough` of them cost nothing.
    pub fn place(&mut self, rows: &mut Rows, peak: u16, enough: u16) -> u16 {
        let enough = enough.max(peak);
        self.place_rows(rows, ORDERS[0]);
        self.colour(rows, peak, enough);
        let mut top = self.fit_singles(rows);
        self.commit(rows);
        for (index, order) in ORDERS.into_iter().enumerate() {
            if top <= enough {
                break;
            }
            let is_new = index == 0 || self.place_rows(rows, order);
            if !is_new || self.rows_matrix.top() >= top {
                continue;
            }
            self.singles.iter_mut().for_each(|single| single.2 = None);
            let tighter = self.fit_singles(rows);
            if tighter < top {
                top = tighter;
                self.commit(rows);
            }
        }
        top
    }

    fn points(&self) -> Point {
        self.changes.len() as Point - 1
    }

    /// Returns whether any row has moved.
    fn place_rows(&mut self, rows: &Rows, order: Order) -> bool {
        self.rows.sort_unstable_by_key(|&WaitingRow { row, hull, width, .. }| match order {
            Order::WidestThenFirst => (Reverse(width), hull.from, row.as_u32()),
            Order::First => (Reverse(width / u8::MAX), hull.from, row.as_u32()),
            Order::WidestThenLongest => (Reverse(width), !(hull.to - hull.from), row.as_u32()),
            Order::WidestThenLast => (Reverse(width), !hull.to, row.as_u32()),
        });
        self.rows_matrix.reset(self.points());
        let mut has_moved = false;
        for waiting in &mut self.rows {
            let base = self.rows_matrix.fit_row(rows, &rows.rows[waiting.row]);
            has_moved |= std::mem::replace(&mut waiting.base, base) != base;
        }
        has_moved
    }

    /// Lets regalloc2 assign the single cells, to no more registers than the `peak` needs or than are free of cost. Some may
    /// find no room.
    fn colour(&mut self, rows: &Rows, peak: u16, enough: u16) {
        self.chain_waiting();
        let above = self.rows_matrix.top();
        let roomy = above + self.chains.len().min(peak.into()) as u16;
        // Above the rows there is nothing to steer around, which makes the run much cheaper.
        let (first, count) = if roomy <= enough { (above, roomy) } else { (0, peak.max(above)) };
        self.taken.clear();
        for waiting in self.rows.iter().filter(|_| first < above) {
            for (&cell, register) in rows.rows[waiting.row].cells.iter().zip(waiting.base..) {
                self.taken.extend(rows.live(cell).as_slice().iter().map(|&segment| (register, segment)));
            }
        }
        for base in (first..count).step_by(WINDOW.into()) {
            if base > first {
                self.chain_waiting();
            }
            if self.chains.is_empty() {
                return;
            }
            let (points, window) = (self.points(), base..count.min(base + WINDOW));
            let assign = |chain: usize, register| {
                let mut next = Some(self.chain_ends[chain]);
                while let Some(index) = next {
                    self.singles[index as usize].2 = Some(register);
                    next = self.previous[index as usize];
                }
            };
            // It refuses more than 65,535 lives that start together; then they all count as having found no room.
            if self.window.colour(points, window, &self.chains, &self.taken, assign).is_err() {
                return;
            }
        }
    }

    /// Joins the single cells that have no register into chains, each cell starting where the one before ends. A result
    /// then takes its operand's register, and regalloc2 has far fewer values to handle.
    fn chain_waiting(&mut self) {
        self.chains.clear();
        self.chain_ends.clear();
        self.previous.clear();
        self.ending_at.clear();
        self.ending_at.resize(self.changes.len() / 4 + 1, None);
        for (index, &(_, hull, register)) in (0..).zip(&self.singles) {
            let mut previous = None;
            if register.is_none() {
                let continues = |chain: &mut u32| {
                    let chain = self.chains[*chain as usize];
                    chain.to == hull.from && hull.to - chain.from <= LONGEST_CHAIN
                };
                let chain = self.ending_at[hull.from as usize / 4].take_if(continues);
                self.ending_at[hull.to as usize / 4] = chain.or(Some(self.chains.len() as u32));
                if let Some(chain) = chain {
                    self.chains[chain as usize].to = hull.to;
                    previous = Some(std::mem::replace(&mut self.chain_ends[chain as usize], index));
                } else {
                    self.chains.push(hull);
                    self.chain_ends.push(index);
                }
            }
            self.previous.push(previous);
        }
    }

    /// Puts the single cells that have no register in the lowest gap, and returns the number of registers.
    fn fit_singles(&mut self, rows: &Rows) -> u16 {
        if let Some(top) = self.singles.iter().try_fold(0, |top, single| Some(top.max(single.2? + 1))) {
            return top.max(self.rows_matrix.top());
        }
        self.matrix.copy_from(&self.rows_matrix);
        for &(cell, _, register) in &self.singles {
            if let Some(register) = register {
                self.matrix.take(register, rows.live(cell));
            }
        }
        for (cell, _, register) in &mut self.singles {
            register.get_or_insert_with(|| self.matrix.fit(rows.live(*cell)));
        }
        self.matrix.top()
    }

    fn commit(&self, rows: &mut Rows) {
        for waiting in &self.rows {
            for index in 0..rows.rows[waiting.row].cells.len() {
                rows.set_register(rows.rows[waiting.row].cells[index], waiting.base + index as u16);
            }
        }
        for &(cell, _, register) in &self.singles {
            rows.set_register(cell, register.expect("every single cell has been fitted"));
        }
    }
}
