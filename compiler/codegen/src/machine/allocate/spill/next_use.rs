//! When each value is used next, and how many registers each step and each loop needs.
//!
//! Distances are counted along the layout, so no block has a table of its live values, and the time stays linear.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use crate::machine::allocate::file::File;
use crate::machine::allocate::liveness::Liveness;
use crate::machine::allocate::problem::Problem;
use crate::machine::allocate::segments::{Point, Segments, Step};
use crate::machine::mir::{Block, Constraint, InstRef, Kernel, Reg, Terminator};

/// A use is looked for in this many of the loops around a step. One further out counts as after them all.
const NEAREST_LOOPS: usize = 4;

/// The later, the greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct NextUse {
    /// How many loops are left first.
    pub exits: u8,
    /// A use in the next iteration counts on from the loop's end.
    pub step: u32,
}

impl NextUse {
    /// The value is wanted only in a slot.
    pub const NEVER: NextUse = NextUse { exits: u8::MAX, step: 0 };
}

#[derive(Clone, Default)]
pub struct Loop {
    /// The steps from its header to its latch.
    pub first: u32,
    pub last: u32,
    /// The most values that are live in it, and those that are at its header.
    pub peak: usize,
    pub entering: usize,
    /// How many values from before it it uses. While it is open, the inner loops' share is missing.
    pub used: isize,
    /// Those that its own blocks use.
    pub invariants: Vec<Reg>,
}

#[derive(Default)]
pub struct Uses {
    steps: SecondaryMap<Reg, SmallVec<[u32; 4]>>,
    pub lives: SecondaryMap<Reg, Segments>,
    /// By header.
    pub loops: SecondaryMap<Block, Loop>,
    /// The most registers that any step may need.
    pub demand: usize,
}

impl Uses {
    pub fn new(kernel: &Kernel, file: File, problem: &Problem, liveness: &mut Liveness) -> Uses {
        let mut uses = Uses::default();
        let mut changes = vec![0isize; problem.points() as usize + 1];
        for reg in (0..kernel.reg_count()).map(Reg::new) {
            let Some(cell) = problem.value(reg) else { continue };
            uses.lives[reg] = liveness.life(problem, cell);
            for segment in uses.lives[reg].as_slice() {
                changes[segment.from as usize] += 1;
                changes[segment.to as usize] -= 1;
            }
        }
        (1..changes.len()).for_each(|point| changes[point] += changes[point - 1]);
        let live_at = |step: Step| changes[step.start() as usize] as usize;

        let mut open: Vec<Block> = Vec::new();
        for (block, data) in kernel.blocks.iter() {
            let (first, last) = (problem.first_step(block), problem.terminator_step(block));
            if let Some(latch) = data.latch {
                let (last, entering) = (problem.terminator_step(latch).0, live_at(first));
                uses.loops[block] = Loop { first: first.0, last, entering, ..Loop::default() };
                open.push(block);
            }
            for (&id, step) in data.insts.iter().zip((first.0..).map(Step)) {
                let inst = kernel.inst(id);
                kernel.for_each_reg(inst.srcs, |reg| uses.note(problem, &open, reg, step));
                uses.demand = uses.demand.max(live_at(step) + uses.extra_registers(kernel, file, inst, step));
            }
            let read = kernel.terminator_uses(&data.terminator);
            read.iter().for_each(|&reg| uses.note(problem, &open, reg, last));
            let copies = if let Terminator::Branch(..) = data.terminator { read.len() } else { 0 };
            let peak = (first.0..=last.0).map(|step| live_at(Step(step))).max().unwrap_or(0);
            uses.demand = uses.demand.max(peak + copies);
            if let Some(&header) = open.last() {
                uses.loops[header].peak = uses.loops[header].peak.max(peak);
            }
            while let Some(inner) = open.pop_if(|header| uses.loops[*header].last == last.0) {
                let Loop { peak, used, .. } = uses.loops[inner];
                if let Some(outer) = open.last().map(|&outer| &mut uses.loops[outer]) {
                    (outer.peak, outer.used) = (outer.peak.max(peak), outer.used + used);
                }
            }
        }
        uses
    }

    fn note(&mut self, problem: &Problem, open: &[Block], reg: Reg, step: Step) {
        let Some(cell) = problem.value(reg) else { return };
        let latest = self.steps[reg].last().copied();
        if latest == Some(step.0) {
            return;
        }
        self.steps[reg].push(step.0);
        // It is the first use in those of the open loops that have had neither a use nor the definition.
        let defined = problem.values[cell].block;
        let is_known = |header: &Block| header.as_u32() <= defined || latest >= Some(self.loops[*header].first);
        let known = open.partition_point(is_known);
        if let Some(&innermost) = open[known..].last() {
            self.loops[innermost].used += 1;
            self.loops[innermost].invariants.push(reg);
            open[..known].last().into_iter().for_each(|&outer| self.loops[outer].used -= 1);
        }
    }

    pub fn is_unused(&self, value: Reg) -> bool {
        self.steps[value].is_empty()
    }

    pub fn is_live(&self, value: Reg, point: Point) -> bool {
        !self.is_unused(value) && self.lives[value].at(point).is_some()
    }

    /// The first use of `value` from `step` on, within these `loops`, innermost first.
    pub fn next<'a>(&self, value: Reg, step: Step, loops: impl Iterator<Item = &'a Loop>) -> NextUse {
        let steps = &self.steps[value];
        let first_from = |from: u32| steps.get(steps.partition_point(|&step| step < from)).copied();
        let (ahead, defined, mut exits) = (first_from(step.0), self.lives[value].hull().from, 0);
        for around in loops.take(NEAREST_LOOPS) {
            if let Some(step) = ahead.filter(|&step| step <= around.last) {
                return NextUse { exits, step };
            }
            if defined < Step(around.first).start()
                && let Some(again) = first_from(around.first).filter(|&step| step <= around.last)
            {
                return NextUse { exits, step: around.last + (again - around.first) };
            }
            exits += 1;
        }
        NextUse { exits, step: ahead.unwrap_or(u32::MAX) }
    }

    /// A bound on the registers that `inst` takes beyond what is live before it: for its results, and for copies of the
    /// sources that must lie together. A value that ends in its one copy hands its register on.
    pub fn extra_registers(&self, kernel: &Kernel, file: File, inst: InstRef, step: Step) -> usize {
        let ends_here = |reg: Reg| self.lives[reg].hull().to == step.write();
        extra_registers(kernel, file, inst, ends_here)
    }
}

/// [`Uses::extra_registers`], where `ends_here` knows the sources that nothing after `inst` in the layout reads.
pub fn extra_registers(kernel: &Kernel, file: File, inst: InstRef, ends_here: impl Fn(Reg) -> bool) -> usize {
    let regs = |slot: usize| kernel.regs(&inst.srcs[slot]);
    let is_first = |slot: &usize| file.holds(kernel, inst.srcs[*slot]) && (0..*slot).all(|it| regs(it) != regs(*slot));
    let distinct = || (0..inst.srcs.len()).filter(is_first);
    let is_read_once = |reg: Reg| distinct().flat_map(regs).filter(|&&other| other == reg).count() == 1;
    let gathered = distinct().filter(|&slot| file.is_gathered(inst, slot)).flat_map(regs);
    let copies = gathered.filter(|&&reg| reg == Reg::UNDEF || !ends_here(reg) || !is_read_once(reg)).count();
    let results = inst.defs.iter().enumerate().map(|(slot, &def)| match inst.def_constraint(slot) {
        Constraint::Clobber => file.numbers(def).len(),
        _ if file.holds(kernel, def) && !file.holds(kernel, inst.tied_to(slot)) => kernel.regs(&def).len(),
        _ => 0,
    });
    copies + results.sum::<usize>()
}
