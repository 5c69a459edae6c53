//! Spills within one block: makes room before each instruction, and then issues the reloads as early as room allows.

use std::cmp::Reverse;

use amdc_ir::{Pos, Result};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Spiller;
use super::next_use::{NextUse, extra_registers};
use super::residents::Resident;
use super::slots::{Group, WIDEST};
use crate::machine::allocate::segments::{Point, Step};
use crate::machine::allocate::too_few_registers;
use crate::machine::mir::{Bank, Block, Draft, InstId, Kind, Operand, Reg, Terminator};

/// Neighbours in a bundle move together if their next uses are no more than this many steps apart.
const NEAR: u32 = 48;

type Values = SmallVec<[Reg; 16]>;

/// Where spill code is being made.
#[derive(Clone, Copy)]
pub struct Site {
    pub block: Block,
    pub step: Step,
    /// The earliest point at which the code may end up.
    pub point: Point,
    pub pos: Pos,
}

/// Instructions that nothing may come between, with the spill code before them.
#[derive(Default)]
struct Unit {
    stores: Vec<InstId>,
    reloads: Vec<InstId>,
    insts: std::ops::Range<usize>,
    /// The most registers in use, from its reloads to the next unit's stores.
    demand: usize,
}

impl Spiller<'_> {
    pub(super) fn block(&mut self, block: Block) -> Result<()> {
        let mut insts = std::mem::take(&mut self.kernel[block].insts);
        let first = self.problem.first_step(block);
        let mut units: Vec<Unit> = Vec::with_capacity(insts.len() + 1);
        let mut start = 0;
        while start <= insts.len() {
            let end = start + self.unit_length(&insts[start..]);
            let pos = insts.get(start).map_or(Pos::NONE, |&id| self.kernel[id].pos);
            let site = Site { block, step: Step(first.0 + start as u32), point: first.start(), pos };
            let held = self.residents.len();
            let unit = Unit { insts: start..end, ..self.unit(site, &insts[start..end])? };
            if let Some(previous) = units.last_mut().filter(|_| !unit.stores.is_empty()) {
                previous.demand = previous.demand.max(held + WIDEST);
            }
            units.push(unit);
            start = end.max(start + 1);
        }
        self.issue_early(&mut units);
        let is_remade = |id: &InstId| self.is_remade(*id);
        let spelled = units.iter().flat_map(|unit| {
            let own = insts[unit.insts.clone()].iter().filter(|id| !is_remade(id));
            unit.stores.iter().chain(&unit.reloads).chain(own).copied()
        });
        insts = spelled.collect();
        self.kernel[block].insts = insts;
        Ok(())
    }

    /// Whole-wave code is one unit, since a VGPR that is written within it would lose its inactive lanes.
    fn unit_length(&self, insts: &[InstId]) -> usize {
        let switches = |id: &InstId| self.kernel.inst(*id).switches_all_lanes();
        match insts.first().and_then(switches) {
            Some(true) if self.file.bank != Bank::Scalar => {
                insts.iter().position(|id| switches(id) == Some(false)).map_or(insts.len(), |last| last + 1)
            }
            _ => insts.len().min(1),
        }
    }

    /// A constant is made where it is first needed.
    fn is_remade(&self, id: InstId) -> bool {
        let inst = self.kernel.inst(id);
        inst.constant().is_some() && self.file.holds(self.kernel, inst.def(0))
    }

    /// Runs some instructions, or with none the block's branch.
    fn unit(&mut self, site: Site, insts: &[InstId]) -> Result<Unit> {
        let mut unit = Unit { demand: self.residents.len(), ..Unit::default() };
        if insts.first().is_some_and(|&id| self.is_remade(id)) {
            return Ok(unit);
        }
        let (kernel, file) = (&*self.kernel, self.file);
        let mask = kernel[site.block].terminator.mask().filter(|_| insts.is_empty());
        let sources = insts.iter().flat_map(|&id| kernel.inst(id).srcs).chain(mask);
        let mut read = Values::new();
        for &reg in sources.flat_map(|source| kernel.regs(source)) {
            if self.problem.value(reg).is_some() && !read.contains(&reg) {
                read.push(reg);
            }
        }
        let steps = || insts.iter().map(|&id| kernel.inst(id)).zip((site.step.0..).map(Step));
        let mask_copies = if mask.is_some() && !read.is_empty() { file.wave.mask_dwords().into() } else { 0 };
        let mut extra = steps().map(|(inst, step)| self.uses.extra_registers(kernel, file, inst, step)).sum::<usize>()
            + mask_copies;
        // In a tiny file, the sources get names that end here, so that gathering them takes no more registers.
        let is_isolated = read.len() + extra > self.limit;
        if is_isolated {
            extra = steps().map(|(inst, _)| extra_registers(kernel, file, inst, |_| true)).sum();
            if read.len() + extra > self.limit {
                return Err(too_few_registers(kernel, file, site.pos, self.limit as u16));
            }
            self.make_room(site, 0, &[], &mut unit.stores);
        }

        let room = self.goal.min(self.limit - extra).max(read.len());
        let mut kept = read.clone();
        let mut loads: SmallVec<[Group; 4]> = SmallVec::new();
        for &value in read.iter().filter(|&&value| !self.residents.contains(value)).collect::<SmallVec<[_; 8]>>() {
            if loads.iter().all(|group| !group.contains(&value)) {
                let spare = if is_isolated { 0 } else { room - kept.len() };
                loads.push(self.group_to_load(site, value, &mut kept, spare, &loads));
            }
        }
        let coming: usize = loads.iter().map(Group::len).sum();
        self.make_room(site, room - coming, &kept, &mut unit.stores);
        unit.reloads.extend(loads.iter().map(|group| self.reload(site, group)));
        unit.demand = self.residents.len() + extra;

        let name = |this: &mut Self, value| this.residents.get(value).expect("every source has been reloaded").name;
        insts.iter().for_each(|&id| self.rename_sources(id, name));
        if let Some(&mask) = self.kernel[site.block].terminator.mask().filter(|_| insts.is_empty()) {
            let mask = self.renamed(mask, name);
            self.kernel[site.block].terminator.mask_mut().into_iter().for_each(|old| *old = mask);
        } else if !insts.is_empty() {
            self.finish_unit(Step(site.step.0 + insts.len() as u32), insts, &read, is_isolated);
        }
        Ok(unit)
    }

    /// Updates what is in registers after `insts`, which have `read` these values.
    fn finish_unit(&mut self, next: Step, insts: &[InstId], read: &[Reg], is_isolated: bool) {
        for &value in read {
            if is_isolated || !self.uses.is_live(value, next.start()) {
                self.residents.remove(value);
            } else {
                let next_use = self.next_use(value, next);
                self.residents.get_mut(value).into_iter().for_each(|resident| resident.next_use = next_use);
            }
        }
        let made: Values = insts.iter().flat_map(|&id| self.kernel.all_regs(self.kernel.inst(id).defs)).collect();
        for value in made.into_iter().filter(|&value| self.uses.is_live(value, next.start())) {
            let next_use = self.next_use(value, next);
            self.residents.insert(Resident { value, name: value, is_stored: false, next_use });
        }
    }

    pub(super) fn next_use(&self, value: Reg, step: Step) -> NextUse {
        let next = self.uses.next(value, step, self.loops.iter().rev().map(|open| &self.uses.loops[open.header]));
        match self.loops.last() {
            Some(open) if next.step == self.uses.loops[open.header].last && open.is_passed_in_slot(value) => {
                NextUse::NEVER
            }
            _ => next,
        }
    }

    /// `value`, and up to `spare` of its neighbours that are needed soon. Adds those to `kept`.
    fn group_to_load(
        &mut self,
        site: Site,
        value: Reg,
        kept: &mut Values,
        mut spare: usize,
        coming: &[Group],
    ) -> Group {
        if self.constant(value).is_some() {
            return smallvec![value];
        }
        let (neighbours, place) = self.slots.neighbours(value);
        let mut joins = |&&other: &&Reg| {
            let is_away = self.uses.is_live(other, site.step.start()) && !self.residents.contains(other);
            if !is_away || coming.iter().any(|group| group.contains(&other)) || kept.contains(&other) {
                return is_away && coming.iter().all(|group| !group.contains(&other));
            }
            let is_soon =
                spare > 0 && self.next_use(other, site.step) <= NextUse { exits: 0, step: site.step.0 + NEAR };
            if is_soon {
                kept.push(other);
                spare -= 1;
            }
            is_soon
        };
        let after = neighbours[place + 1..].iter().take_while(&mut joins).count();
        let before = neighbours[..place].iter().rev().take_while(&mut joins).count();
        neighbours[place - before..=place + after].into()
    }

    /// The instruction that brings back values whose slots are consecutive, or one constant.
    pub(super) fn reload(&mut self, site: Site, group: &[Reg]) -> InstId {
        let (id, names) = self.load(site, group);
        for (&value, name) in group.iter().zip(names) {
            let next_use = self.next_use(value, site.step);
            self.residents.insert(Resident { value, name, is_stored: true, next_use });
        }
        id
    }

    /// [`Spiller::reload`], into registers that are not remembered.
    pub(super) fn load(&mut self, site: Site, group: &[Reg]) -> (InstId, Group) {
        let names = self.kernel.new_operand(self.file.bank, group.len() as u32);
        let id = match self.constant(group[0]) {
            Some(bits) => self.kernel.add(&self.file.constant(names, bits), site.pos),
            None => self.access(site, Kind::Reload, group[0], names),
        };
        (id, self.kernel.regs(&names).into())
    }

    /// An instruction of `kind` between `registers` and the slots from that of `value`.
    pub(super) fn access(&mut self, site: Site, kind: Kind, value: Reg, registers: Operand) -> InstId {
        let slot = self.slots.access(value, site.point, self.kernel[site.block].loop_depth);
        let (to, from) = if kind == Kind::Reload { (registers, slot) } else { (slot, registers) };
        let id = self.kernel.add(&Draft::of_kind(kind, &[to], &[from]), site.pos);
        self.slots.accesses.push(id);
        id
    }

    /// Evicts the values that are needed last, until only `room` are left. Those in `kept` stay.
    fn make_room(&mut self, site: Site, room: usize, kept: &[Reg], stores: &mut Vec<InstId>) {
        while self.residents.len() > room {
            let held = self.residents.len();
            let victims = self.choose_victims(site.step, kept);
            let leaving = victims.into_iter().filter_map(|value| self.residents.remove(value));
            let mut leaving: SmallVec<[Resident; WIDEST]> = leaving.collect();
            leaving.retain(|resident| !resident.is_stored);
            self.store_before_loops(&mut leaving);
            self.store(site, &mut leaving, held, stores);
        }
    }

    /// The best victim, and those that had better leave with it.
    fn choose_victims(&mut self, step: Step, kept: &[Reg]) -> Group {
        // What need not be stored costs half as much to evict, and a constant next to nothing. Among equals the oldest
        // goes, since a load that is still in flight would hold up its store.
        let rank = |resident: &Resident| {
            let factor = if self.constant(resident.value).is_some() { 8 } else { 1 + u64::from(resident.is_stored) };
            let distance = u64::from(resident.next_use.step.saturating_sub(step.0));
            (resident.next_use.exits, factor * distance, Reverse(resident.name))
        };
        let free = || self.residents.iter().filter(|resident| !kept.contains(&resident.value));
        let victim = *free().max_by_key(|resident| rank(resident)).expect("an instruction's sources fit");
        if self.constant(victim.value).is_some() {
            return smallvec![victim.value];
        }
        let is_far = |other: &&Resident| {
            let (own, others) = (victim.next_use, other.next_use);
            let leeway = NEAR.min(own.step.saturating_sub(step.0) / 2);
            others >= NextUse { step: own.step.saturating_sub(leeway), ..own } && self.constant(other.value).is_none()
        };
        let mut others: Vec<Resident> =
            free().filter(is_far).filter(|other| other.value != victim.value).copied().collect();
        if self.slots.is_loose(victim.value) {
            others.retain(|other| self.policy.is_wide && self.slots.is_loose(other.value));
            others.sort_unstable_by_key(|other| (Reverse(other.next_use), other.name));
            others.truncate(WIDEST - 1);
            others.push(victim);
            others.sort_unstable_by_key(|other| (other.next_use, other.value));
            let group: Group = others.iter().map(|other| other.value).collect();
            self.slots.bundle(&group);
            return group;
        }
        let bundle = self.slots.number(victim.value) as usize / WIDEST;
        others.retain(|other| self.slots.bundle_of(other.value) == Some(bundle));
        others.iter().chain([&victim]).map(|other| other.value).collect()
    }

    /// Stores values, in as few accesses as their slots allow. `held` registers are in use.
    pub(super) fn store(&mut self, site: Site, values: &mut [Resident], held: usize, out: &mut Vec<InstId>) {
        values.sort_by_cached_key(|resident| self.slots.number(resident.value));
        let numbered: SmallVec<[(u32, Resident); WIDEST]> =
            values.iter().map(|&it| (self.slots.number(it.value), it)).collect();
        // Gathering them may take copies, unless they still lie as they were made.
        let names: Group = values.iter().map(|resident| resident.name).collect();
        let is_wide = self.policy.is_wide && (held + WIDEST <= self.limit || self.slots.is_wide_result(&names));
        for run in numbered.chunk_by(|a, b| is_wide && b.0 == a.0 + 1 && !(b.0 as usize).is_multiple_of(WIDEST)) {
            run.iter().for_each(|(_, resident)| self.slots.fill(resident.value));
            let names: Group = run.iter().map(|(_, resident)| resident.name).collect();
            let names = self.kernel.operand_of(self.file.bank, &names);
            out.push(self.access(site, Kind::Spill, run[0].1.value, names));
        }
    }

    /// Moves each reload up, as far as registers are free and its slots have been stored. Reloads keep their order.
    fn issue_early(&mut self, units: &mut [Unit]) {
        // A file that is full to the last register leaves tuples no place but by moving others aside.
        let room = self.limit - self.policy.slack / 4;
        let (mut stored_at, mut earliest) = (FxHashMap::<u32, usize>::default(), 0);
        for at in 0..units.len() {
            for inst in units[at].stores.iter().map(|&id| self.kernel.inst(id)) {
                let (Operand::Slot(first), width) = (inst.def(0), self.kernel.regs(&inst.src(0)).len()) else {
                    continue;
                };
                stored_at.extend((first..).take(width).map(|slot| (slot, at)));
            }
            for id in std::mem::take(&mut units[at].reloads) {
                let inst = self.kernel.inst(id);
                let (mut to, width) = (at, self.kernel.regs(&inst.def(0)).len());
                if let Operand::Slot(first) = inst.src(0) {
                    let stored = (first..).take(width).filter_map(|slot| stored_at.get(&slot).copied());
                    earliest = stored.fold(earliest, usize::max).max(at.saturating_sub(self.policy.lead));
                    while to > earliest && units[to - 1].demand + width <= room {
                        to -= 1;
                        units[to].demand += width;
                    }
                    earliest = to;
                }
                units[to].reloads.push(id);
            }
        }
    }

    /// The arguments of the jump that ends `block`.
    pub(super) fn arguments(&mut self, block: Block) -> &mut crate::machine::mir::Regs {
        let Terminator::Jump(_, args) = &mut self.kernel[block].terminator else { unreachable!("no edge is critical") };
        args
    }
}
