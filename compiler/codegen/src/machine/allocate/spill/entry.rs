//! Chooses the values that a block is entered with in registers. A loop keeps those that it uses, and of the others only
//! as many as it has room for throughout.

use std::cmp::Reverse;

use amdc_ir::Result;
use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::block::Site;
use super::next_use::NextUse;
use super::residents::Resident;
use super::slots::WIDEST;
use super::{Spiller, check_size};
use crate::machine::mir::{Block, Reg, Regs, Terminator};

/// Moving one slot to another takes a register, and a cycle of such moves a second.
const EDGE_REGISTERS: usize = 2;

/// What all edges into a block must bring about.
#[derive(Default)]
pub struct Entry {
    /// The parameters that it had, each with whether it arrives in its slot.
    pub params: Vec<(Reg, bool)>,
    /// The other values that are in registers.
    pub through: Vec<Resident>,
}

pub struct OpenLoop {
    pub header: Block,
    entry: Entry,
    /// The blocks that enter it, each with the names that it has for `entry.through`.
    entrances: Vec<(Block, Vec<Reg>)>,
    /// The values that the latch passes only to parameters in slots.
    passed_in_slots: FxHashSet<Reg>,
}

impl OpenLoop {
    pub fn is_passed_in_slot(&self, value: Reg) -> bool {
        self.passed_in_slots.contains(&value)
    }
}

#[derive(Clone, Copy)]
struct Candidate {
    value: Reg,
    next_use: NextUse,
    /// How many of the edges have it in a register, and whether its slot holds it on all.
    edges: usize,
    is_stored: bool,
}

impl Spiller<'_> {
    pub(super) fn enter(&mut self, block: Block) -> Result<()> {
        let (from, step) = (std::mem::take(&mut self.predecessors[block]), self.problem.first_step(block));
        let residents = match from[..] {
            [] if block.index() == 0 => {
                let input = |&(value, _)| Resident { value, name: value, is_stored: false, next_use: NextUse::NEVER };
                self.kernel.inputs.iter().map(input).collect()
            }
            [only] if let Terminator::Branch(_, edges) = self.kernel[only].terminator => match edges.iter().max() {
                Some(&last) if last == block => std::mem::take(&mut self.exits[only]),
                _ => self.exits[only].clone(),
            },
            _ => self.merge(block, &from)?,
        };
        for resident in residents.into_iter().filter(|resident| self.uses.is_live(resident.value, step.start())) {
            self.residents.insert(Resident { next_use: self.next_use(resident.value, step), ..resident });
        }
        check_size(self.kernel)
    }

    /// Settles the entry of a block that is jumped to, and returns what is in registers there.
    fn merge(&mut self, block: Block, from: &[Block]) -> Result<Vec<Resident>> {
        let is_header = self.kernel[block].latch.is_some();
        if is_header {
            let (entry, entrances, passed_in_slots) = Default::default();
            self.loops.push(OpenLoop { header: block, entry, entrances, passed_in_slots });
        }
        let mut entry = self.choose_entry(block, from);
        // What the edges add lies before the loop.
        let open = if is_header { self.loops.pop() } else { None };
        let mut entrances = Vec::new();
        for &edge in from {
            std::mem::take(&mut self.exits[edge]).into_iter().for_each(|resident| self.residents.insert(resident));
            entrances.push((edge, self.connect(edge, block, &entry)));
            check_size(self.kernel)?;
        }
        self.kernel[block].params =
            entry.params.iter().filter(|(_, in_slot)| !in_slot).map(|&(param, _)| param).collect();
        for (index, resident) in entry.through.iter_mut().enumerate() {
            let common = self.common_name(&entrances, index).filter(|_| !is_header);
            resident.name = common.unwrap_or_else(|| self.kernel.new_reg(self.file.bank));
            if common.is_none() && !is_header {
                self.add_param(block, resident.name, &entrances, index);
            }
        }
        let own = entry.params.iter().filter(|&&(param, in_slot)| !in_slot && self.problem.value(param).is_some());
        let own = own.map(|&(value, _)| Resident { value, name: value, is_stored: false, next_use: NextUse::NEVER });
        let residents = own.chain(entry.through.iter().copied()).collect();
        entry.params.iter().filter(|(_, in_slot)| *in_slot).for_each(|&(param, _)| self.slots.fill(param));
        if let Some((open, latch)) = open.zip(self.kernel[block].latch) {
            let args = || entry.params.iter().zip(self.kernel.terminator_uses(&self.kernel[latch].terminator));
            let mut passed_in_slots: FxHashSet<Reg> =
                args().filter(|(param, _)| param.1).map(|(_, &arg)| arg).collect();
            args().filter(|(param, _)| !param.1).for_each(|(_, arg)| _ = passed_in_slots.remove(arg));
            self.loops.push(OpenLoop { entry, entrances, passed_in_slots, ..open });
        }
        Ok(residents)
    }

    fn common_name(&mut self, entrances: &[(Block, Vec<Reg>)], index: usize) -> Option<Reg> {
        let mut names = entrances.iter().map(|(_, names)| self.resolve(names[index]));
        names.next().filter(|&first| names.all(|name| name == first))
    }

    fn add_param(&mut self, block: Block, param: Reg, entrances: &[(Block, Vec<Reg>)], index: usize) {
        self.kernel[block].params.push(param);
        entrances.iter().for_each(|(edge, names)| self.arguments(*edge).push(names[index]));
    }

    /// Ends the innermost loop at its `latch`. A value that never left its register needs no parameter.
    pub(super) fn close_loop(&mut self, latch: Block) {
        let open = self.loops.last_mut().expect("a back edge ends a loop");
        let (header, entry) = (open.header, std::mem::take(&mut open.entry));
        let names = self.connect(latch, header, &entry);
        let mut entrances = self.loops.pop().map(|open| open.entrances).unwrap_or_default();
        entrances.push((latch, names));
        let [forward @ .., (_, names)] = &entrances[..] else { return };
        for (index, resident) in entry.through.iter().enumerate() {
            match self.common_name(forward, index) {
                Some(name) if self.resolve(names[index]) == resident.name => self.aliases[resident.name] = name.into(),
                _ => self.add_param(header, resident.name, &entrances, index),
            }
        }
    }

    fn candidates(&self, block: Block, from: &[Block]) -> Vec<Candidate> {
        let step = self.problem.first_step(block);
        let mut all: Vec<Candidate> = Vec::new();
        let mut places: FxHashMap<Reg, usize> = FxHashMap::default();
        let mut note = |value: Reg, edges: usize, is_stored: bool| {
            let place = *places.entry(value).or_insert(all.len());
            if place == all.len() {
                all.push(Candidate { value, next_use: self.next_use(value, step), edges: 0, is_stored: true });
            }
            all[place].edges += edges;
            all[place].is_stored &= is_stored;
        };
        for &edge in from {
            let held: FxHashSet<Reg> = self.exits[edge].iter().map(|resident| resident.value).collect();
            let args = self.kernel.terminator_uses(&self.kernel[edge].terminator);
            for (&param, &arg) in
                self.kernel[block].params.iter().zip(args).filter(|it| self.problem.value(*it.0).is_some())
            {
                note(
                    param,
                    usize::from(arg == Reg::UNDEF || held.contains(&arg) || self.constant(arg).is_some()),
                    false,
                );
            }
            for resident in self.exits[edge].iter().filter(|it| self.uses.is_live(it.value, step.start())) {
                note(resident.value, 1, resident.is_stored);
            }
        }
        let invariants = self.uses.loops[block].invariants.iter();
        invariants.filter(|&&value| self.uses.is_live(value, step.start())).for_each(|&value| note(value, 0, true));
        all
    }

    fn choose_entry(&mut self, block: Block, from: &[Block]) -> Entry {
        let mut candidates = self.candidates(block, from);
        let params: Regs = self.kernel[block].params.clone();
        let is_param: FxHashSet<Reg> = params.iter().copied().collect();
        let room = self.goal.min(self.limit.saturating_sub(EDGE_REGISTERS));
        let count = if self.kernel[block].latch.is_some() {
            let facts = &self.uses.loops[block];
            candidates.retain(|it| it.next_use.exits == 0 || it.edges > 0);
            // What the loop makes for itself has first claim, or it would push the others out in every iteration.
            let temporaries = facts.peak - facts.entering;
            // An invariant is only loaded in each iteration, and a parameter is stored too.
            let cost = |it: &Candidate| (self.constant(it.value).is_some(), !is_param.contains(&it.value));
            candidates.sort_by_key(|it| (it.next_use.exits, cost(it), it.next_use));
            let used = candidates.partition_point(|it| it.next_use.exits == 0);
            let own_params = params.iter().filter(|&&param| self.problem.value(param).is_some()).count();
            match room.checked_sub(temporaries + facts.used as usize + own_params) {
                Some(spare) => room.min(used + spare),
                // Those in slots need registers too, a bundle at a time.
                None => used.min(room.saturating_sub(temporaries + WIDEST).max(room / 4)),
            }
        } else {
            let is_wanted = |it: &Candidate| 2 * it.edges >= from.len() && it.next_use.exits == 0;
            candidates.retain(|it| it.edges == from.len() || is_wanted(it) && self.constant(it.value).is_none());
            candidates.sort_by_key(|it| (it.next_use, Reverse(it.edges)));
            room
        };
        let mut left_out = candidates.split_off(count.min(candidates.len()));
        if self.policy.is_wide {
            left_out.retain(|it| self.constant(it.value).is_none() && self.slots.is_loose(it.value));
            for group in left_out.chunks(WIDEST) {
                self.slots.bundle(&group.iter().map(|it| it.value).collect::<SmallVec<[Reg; WIDEST]>>());
            }
        }
        let chosen: FxHashSet<Reg> = candidates.iter().map(|it| it.value).collect();
        let in_slot = |param: Reg| self.problem.value(param).is_some() && !chosen.contains(&param);
        let resident =
            |&Candidate { value, next_use, is_stored, .. }| Resident { value, name: value, is_stored, next_use };
        Entry {
            params: params.iter().map(|&param| (param, in_slot(param))).collect(),
            through: candidates.iter().filter(|it| !is_param.contains(&it.value)).map(resident).collect(),
        }
    }

    /// Stores those of `values` that are older than the loop once, before it, and takes them off the list.
    pub(super) fn store_before_loops(&mut self, values: &mut SmallVec<[Resident; WIDEST]>) {
        values.retain(|&mut Resident { value, .. }| {
            let mut place = None;
            for open in self.loops.iter_mut().rev() {
                let index = open.entry.through.iter().position(|resident| resident.value == value);
                let (Some(index), [(edge, names)]) = (index, &open.entrances[..]) else { break };
                if std::mem::replace(&mut open.entry.through[index].is_stored, true) {
                    return false;
                }
                place = Some((*edge, names[index]));
            }
            let Some((block, name)) = place else { return true };
            let mut out = Vec::new();
            let resident = Resident { value, name, is_stored: false, next_use: NextUse::NEVER };
            self.store(self.end_of(block), &mut [resident], self.limit, &mut out);
            self.kernel[block].insts.extend(out);
            false
        });
    }

    pub(super) fn end_of(&self, block: Block) -> Site {
        let step = self.problem.terminator_step(block);
        Site { block, step, point: step.start(), pos: amdc_ir::Pos::NONE }
    }
}
