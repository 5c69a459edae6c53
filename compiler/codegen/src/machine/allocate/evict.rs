//! Moves cells aside where the plan cannot be kept: it needs more registers than there are, or an instruction names some.
//!
//! This follows the kernel step by step, and knows which cell each register holds. A cell goes where it was planned if
//! that is free. Otherwise it takes the place that displaces the fewest others, and those go to free registers. No step
//! has more cells than the file has registers, so there always are some. A block is entered as its first edge left it,
//! and the other edges restore that.

use std::cmp::Reverse;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::file::REGISTERS;
use super::matrix::RegisterMatrix;
use super::problem::Problem;
use super::rows::{Cell, RowId, Rows};
use super::segments::{Point, Segment, Step};
use crate::machine::mir::{Block, Kernel};

/// A step has two phases, and a register may hold another cell in each.
const READING: usize = 0;
const WRITING: usize = 1;

/// What moving one register costs, beside a departure from the plan.
const MOVE: u32 = 8;

/// An operand that cannot be just anywhere.
#[derive(Clone, Copy)]
pub struct Demand {
    pub first: Cell,
    pub width: u16,
    pub alignment: u8,
    pub fixed: Option<u16>,
}

/// The demands on overlapping cells of one row, as one.
#[derive(Clone)]
struct Span {
    cells: SmallVec<[Cell; 8]>,
    row: Option<(RowId, i32)>,
    /// The cell at this index starts at a multiple of this.
    aligned: (u16, u8),
    /// The register of its first cell.
    fixed: Option<u16>,
}

/// Which cell is in which register.
type State = Vec<(Cell, u16)>;

/// The operands of a step cannot all be placed.
pub struct NoRoom;

pub struct Evictor {
    usable: Range<u16>,
    plan: RegisterMatrix,
    /// Where each cell would rather be. Those in VCC have no entry, and never move.
    wanted: SecondaryMap<Cell, Option<u16>>,
    /// Where lives start, latest first.
    starts: Vec<(Point, Cell)>,
    holders: [[Option<Cell>; 2]; REGISTERS],
    /// The registers that the step's demands have taken, in each phase.
    locked: [[bool; 2]; REGISTERS],
    /// The register of each cell that has one, and where its life ends.
    places: SecondaryMap<Cell, Option<u16>>,
    ends: SecondaryMap<Cell, Point>,
    entries: SecondaryMap<Block, Option<State>>,
    step: Step,
    /// The cells that have no register at this step yet.
    waiting: Vec<Cell>,
    /// The cells that this step has taken out of a register, each with that.
    pub moved: Vec<(Cell, u16)>,
}

impl Evictor {
    /// `placed` are the cells that the plan has put in the file.
    pub fn new(problem: &Problem, placed: impl Iterator<Item = Cell>, usable: Range<u16>) -> Box<Evictor> {
        let (mut plan, mut wanted, mut starts) = (RegisterMatrix::default(), SecondaryMap::new(), Vec::new());
        plan.reset(problem.points());
        for cell in placed {
            let (live, register) = (problem.rows.live(cell), problem.rows.register(cell));
            wanted[cell] = register.filter(|&register| register >= usable.start);
            if let Some(register) = wanted[cell] {
                starts.extend(live.as_slice().iter().map(|segment| (segment.from, cell)));
                plan.take(register, live);
            }
        }
        starts.sort_unstable_by_key(|&start| Reverse(start));
        Box::new(Evictor {
            usable,
            plan,
            wanted,
            starts,
            holders: [[None; 2]; REGISTERS],
            locked: [[false; 2]; REGISTERS],
            places: SecondaryMap::new(),
            ends: SecondaryMap::new(),
            entries: SecondaryMap::new(),
            step: Step(0),
            waiting: Vec::new(),
            moved: Vec::new(),
        })
    }

    fn state(&self) -> State {
        let held = |register: u16| Some((self.holders[usize::from(register)][WRITING]?, register));
        self.usable.clone().filter_map(held).collect()
    }

    fn clear(&mut self) {
        for cell in self.holders.iter_mut().flatten().filter_map(Option::take) {
            self.places[cell] = None;
        }
    }

    /// The wave, or the lane, reaches a block whose first step is `step`.
    pub fn enter(&mut self, kernel: &Kernel, rows: &mut Rows, block: Block, step: Step) -> Result<(), NoRoom> {
        let (earlier, start) = (self.state(), step.start());
        self.clear();
        self.step = step;
        let mut entry = self.entries[block].take().unwrap_or_default();
        entry.retain(|&(cell, _)| rows.live(cell).at(start).is_some());
        entry.iter().for_each(|&(cell, register)| self.enter_cell(rows, cell, register));
        // The kernel's inputs are here, and what only counts as live.
        let starting = std::iter::from_fn(|| self.starts.pop_if(|(from, _)| *from <= start)).collect::<Vec<_>>();
        for cell in starting.into_iter().map(|(_, cell)| cell).chain(earlier.into_iter().map(|(cell, _)| cell)) {
            if self.places[cell].is_none() && rows.live(cell).at(start).is_some() {
                self.ends[cell] = Point::MAX;
                let register = self.free_register(rows, cell, [true; 2]).ok_or(NoRoom)?;
                self.enter_cell(rows, cell, register);
            }
        }
        self.entries[block] = kernel[block].latch.map(|_| self.state());
        Ok(())
    }

    fn enter_cell(&mut self, rows: &mut Rows, cell: Cell, register: u16) {
        self.ends[cell] = rows.live(cell).at(self.step.start()).map_or(0, |segment| segment.to);
        self.put(rows, cell, register, [true; 2]);
    }

    /// Notes the state in which the block that has just ended enters `successor`, unless an earlier edge has.
    pub fn leave(&mut self, successor: Block) {
        if self.entries[successor].is_none() {
            self.entries[successor] = Some(self.state());
        }
    }

    /// For a jump at `step`: puts every cell where `target` expects it, if that is settled, and says so.
    pub fn restore(&mut self, rows: &mut Rows, step: Step, target: Block, start: Point) -> bool {
        let Some(entry) = self.entries[target].take() else { return false };
        self.begin(rows, step);
        self.waiting.clear();
        let expected = || entry.iter().filter(|&&(cell, _)| rows.live(cell).at(start).is_some());
        self.moved.extend(expected().filter_map(|&(cell, _)| Some((cell, self.places[cell]?))));
        let expected: State = expected().copied().collect();
        // What is live after the jump is found again at the next block's start.
        expected.iter().for_each(|&(cell, register)| rows.set_register(cell, register));
        self.entries[target] = Some(entry);
        true
    }

    /// Frees the registers of the cells that have ended, and finds the cells that start.
    fn begin(&mut self, rows: &Rows, step: Step) {
        self.step = step;
        self.moved.clear();
        for [reading, writing] in &mut self.holders[usize::from(self.usable.start)..self.usable.end.into()] {
            if let Some(cell) = reading.filter(|_| reading != writing) {
                self.places[cell] = self.places[cell].filter(|_| self.ends[cell] > step.start());
            }
            if let Some(cell) = writing.take_if(|cell| self.ends[*cell] <= step.copied()) {
                self.places[cell] = None;
            }
            *reading = *writing;
            writing.take_if(|cell| self.ends[*cell] <= step.write());
        }
        while let Some((from, cell)) = self.starts.pop_if(|(from, _)| *from < step.end()) {
            self.ends[cell] = rows.live(cell).at(from).map_or(0, |segment| segment.to);
            self.waiting.push(cell);
        }
    }

    /// Gives every cell of `step` a register, so that its `demands` are met and nothing outlives it in `clobbers`.
    pub fn step(
        &mut self,
        rows: &mut Rows,
        step: Step,
        demands: &[Demand],
        clobbers: &[Range<u16>],
    ) -> Result<(), NoRoom> {
        self.begin(rows, step);
        let spans = self.spans(rows, demands);
        if !spans.is_empty() || !clobbers.is_empty() {
            let mut meet = |packed| self.meet_demands(rows, &spans, clobbers, packed);
            meet(false).or_else(|NoRoom| meet(true))?;
        }
        // Those that can have their planned register go first.
        for is_planned in [true, false] {
            for index in 0..self.waiting.len() {
                let (cell, phases) = (self.waiting[index], self.phases(rows, self.waiting[index]));
                let planned = self.wanted[cell].filter(|&register| self.is_free(register, phases));
                match planned {
                    _ if self.places[cell].is_some() => {}
                    Some(register) => self.put(rows, cell, register, phases),
                    None if is_planned => {}
                    None => self.put(rows, cell, self.free_register(rows, cell, phases).ok_or(NoRoom)?, phases),
                }
            }
        }
        self.waiting.clear();
        if !spans.is_empty() || !clobbers.is_empty() {
            self.locked.fill([false; 2]);
        }
        Ok(())
    }

    fn spans(&self, rows: &Rows, demands: &[Demand]) -> SmallVec<[Span; 4]> {
        let mut spans: SmallVec<[Span; 4]> = SmallVec::new();
        for demand in demands {
            let row = rows.position(demand.first);
            let cells = row.map_or(std::slice::from_ref(&demand.first), |(row, index)| {
                &rows.rows[row].cells[index as usize..][..demand.width.into()]
            });
            if cells.iter().all(|&cell| self.wanted[cell].is_none()) {
                continue;
            }
            let mut span = Span { cells: cells.into(), row, aligned: (0, demand.alignment), fixed: demand.fixed };
            while let Some(other) = spans.iter().position(|other| other.cells.iter().any(|it| span.cells.contains(it)))
            {
                span = span.union(spans.swap_remove(other), rows);
            }
            spans.push(span);
        }
        spans.sort_by_key(|span| (span.fixed.is_none(), Reverse(span.aligned.1), Reverse(span.cells.len())));
        spans
    }

    /// Spans that go where they move least may leave no room for the next. `packed` ones go as low as they can.
    fn meet_demands(
        &mut self,
        rows: &mut Rows,
        spans: &[Span],
        clobbers: &[Range<u16>],
        packed: bool,
    ) -> Result<(), NoRoom> {
        self.locked.fill([false; 2]);
        for register in
            clobbers.iter().flat_map(Range::clone).filter(|register| self.usable.contains(register)).collect::<Vec<_>>()
        {
            for phase in [READING, WRITING] {
                self.displace(self.holders[usize::from(register)][phase]);
            }
            self.locked[usize::from(register)] = [true; 2];
        }
        for span in spans {
            let phases: SmallVec<[[bool; 2]; 8]> = span.cells.iter().map(|&cell| self.phases(rows, cell)).collect();
            let base = self.choose_base(rows, span, &phases, packed).ok_or(NoRoom)?;
            for ((&cell, &phases), register) in span.cells.iter().zip(&phases).zip(base..) {
                if self.places[cell] != Some(register) && phases != [false; 2] {
                    self.displace(self.places[cell].map(|_| cell));
                    for phase in [READING, WRITING].into_iter().filter(|&phase| phases[phase]) {
                        self.displace(self.holders[usize::from(register)][phase]);
                    }
                    self.put(rows, cell, register, phases);
                }
                // An operand is known by its first cell, even if that is undefined.
                rows.set_register(cell, register);
                let locked = &mut self.locked[usize::from(register)];
                *locked = [locked[READING] | phases[READING], locked[WRITING] | phases[WRITING]];
            }
            self.follow_span(rows, span, base);
        }
        Ok(())
    }

    /// The rest of a row would rather be beside the span, wherever that has gone.
    fn follow_span(&mut self, rows: &Rows, span: &Span, base: u16) {
        let Some((row, index)) = span.row.filter(|_| span.fixed.is_none()) else { return };
        for (&cell, register) in rows.rows[row].cells.iter().zip(i32::from(base) - index..) {
            self.wanted[cell] = self.wanted[cell].map(|wanted| u16::try_from(register).unwrap_or(wanted));
        }
    }

    fn choose_base(&self, rows: &Rows, span: &Span, phases: &[[bool; 2]], packed: bool) -> Option<u16> {
        let cost = |base: u16| self.cost(rows, span, phases, base);
        let known = |places: &SecondaryMap<Cell, Option<u16>>| {
            (0..).zip(&span.cells).find_map(|(index, &cell)| places[cell]?.checked_sub(index))
        };
        let likely = [known(&self.places), known(&self.wanted)].into_iter().flatten();
        match span.fixed {
            Some(base) => cost(base).map(|_| base),
            None if packed => self.usable.clone().find(|&base| cost(base).is_some()),
            None => likely.clone().find(|&base| cost(base).is_some_and(|cost| cost < MOVE)).or_else(|| {
                let costs = likely.chain(self.usable.clone().rev()).filter_map(|base| Some((base, cost(base)?)));
                costs.min_by_key(|&(_, cost)| cost).map(|(base, _)| base)
            }),
        }
    }

    /// What it takes to put `span` at `base`, if it can go there.
    fn cost(&self, rows: &Rows, span: &Span, phases: &[[bool; 2]], base: u16) -> Option<u32> {
        let is_within = self.usable.start <= base && base + span.cells.len() as u16 <= self.usable.end;
        if !is_within || !(base + span.aligned.0).is_multiple_of(span.aligned.1.into()) {
            return None;
        }
        let (mut moves, mut departures) = (0, 0);
        for ((&cell, phases), register) in span.cells.iter().zip(phases).zip(base..) {
            let holders = self.holders[usize::from(register)];
            for phase in [READING, WRITING].into_iter().filter(|&phase| phases[phase]) {
                if self.locked[usize::from(register)][phase] {
                    return None;
                }
                let is_counted = phase == WRITING && phases[READING] && holders[READING] == holders[WRITING];
                moves += u32::from(!is_counted && holders[phase].is_some_and(|holder| holder != cell));
            }
            if *phases != [false; 2] && self.places[cell] != Some(register) {
                moves += u32::from(self.places[cell].is_some());
                departures +=
                    u32::from(self.wanted[cell] != Some(register) && !self.is_unplanned(rows, cell, register));
            }
        }
        Some(MOVE * moves + departures.min(MOVE - 1))
    }

    /// Whether the plan has no use for `register` while `cell` lives.
    fn is_unplanned(&self, rows: &Rows, cell: Cell, register: u16) -> bool {
        let to = self.ends[cell].min(rows.live(cell).hull().to);
        self.plan.is_free_in(register, Segment { from: self.step.write().min(to - 1), to })
    }

    fn phases(&self, rows: &Rows, cell: Cell) -> [bool; 2] {
        [self.step.read(), self.step.write()].map(|point| rows.live(cell).at(point).is_some())
    }

    fn is_free(&self, register: u16, phases: [bool; 2]) -> bool {
        let at = usize::from(register);
        let is_taken = |phase: usize| phases[phase] && (self.holders[at][phase].is_some() || self.locked[at][phase]);
        self.usable.contains(&register) && !is_taken(READING) && !is_taken(WRITING)
    }

    fn free_register(&self, rows: &Rows, cell: Cell, phases: [bool; 2]) -> Option<u16> {
        let mut free = self.usable.clone().rev().filter(|&register| self.is_free(register, phases));
        let wanted = self.wanted[cell].filter(|&register| self.is_free(register, phases));
        wanted
            .or_else(|| free.clone().find(|&register| self.is_unplanned(rows, cell, register)))
            .or_else(|| free.next())
    }

    fn put(&mut self, rows: &mut Rows, cell: Cell, register: u16, phases: [bool; 2]) {
        for phase in [READING, WRITING].into_iter().filter(|&phase| phases[phase]) {
            self.holders[usize::from(register)][phase] = Some(cell);
        }
        (self.places[cell], self.wanted[cell]) = (Some(register), Some(register));
        rows.set_register(cell, register);
    }

    fn displace(&mut self, cell: Option<Cell>) {
        let Some((cell, register)) = cell.and_then(|cell| Some((cell, self.places[cell].take()?))) else { return };
        self.holders[usize::from(register)].iter_mut().for_each(|holder| _ = holder.take_if(|it| *it == cell));
        if !self.waiting.contains(&cell) {
            self.waiting.push(cell);
            self.moved.push((cell, register));
        }
    }
}

impl Span {
    fn union(self, other: Span, rows: &Rows) -> Span {
        let (Some((row, own)), Some((_, others))) = (self.row, other.row) else {
            return Span { fixed: self.fixed.or(other.fixed), ..self };
        };
        let start = own.min(others);
        let end = (own + self.cells.len() as i32).max(others + other.cells.len() as i32);
        let both = [(self, (own - start) as u16), (other, (others - start) as u16)];
        let aligned = both.iter().map(|(span, shift)| (span.aligned.0 + shift, span.aligned.1));
        Span {
            cells: rows.rows[row].cells[start as usize..end as usize].into(),
            row: Some((row, start)),
            aligned: aligned.max_by_key(|&(_, modulus)| modulus).unwrap_or((0, 1)),
            fixed: both.iter().find_map(|(span, shift)| span.fixed?.checked_sub(*shift)),
        }
    }
}
