//! Makes a jump leave in registers and slots what its target expects there.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Spiller;
use super::block::Site;
use super::entry::Entry;
use super::residents::Resident;
use super::slots::{Group, WIDEST};
use crate::machine::mir::{Block, InstId, Kind, Operand, Reg, Regs};

/// A parameter in a slot, and its argument, which has another.
#[derive(Clone, Copy)]
struct SlotMove {
    param: Reg,
    arg: Reg,
    /// A register that holds the argument.
    name: Option<Reg>,
}

impl Spiller<'_> {
    /// Adds to the end of `block`, whose values are the residents. Returns its names for `entry.through`.
    pub(super) fn connect(&mut self, block: Block, target: Block, entry: &Entry) -> Vec<Reg> {
        let (site, args) = (self.end_of(block), self.arguments(block).clone());
        let mut out = std::mem::take(&mut self.kernel[block].insts);
        let passed = || entry.params.iter().zip(&args).map(|(&(param, in_slot), &arg)| (param, in_slot, arg));
        let in_registers = passed().filter(|&(_, in_slot, arg)| !in_slot && self.problem.value(arg).is_some());
        let wanted: Vec<Reg> =
            in_registers.map(|(.., arg)| arg).chain(entry.through.iter().map(|it| it.value)).collect();
        let stays: FxHashSet<Reg> = wanted.iter().copied().collect();

        // On a back edge, an older value that the loop is entered without has been in its slot all along.
        let start = self.problem.first_step(target).start();
        let is_left = |value: &Reg| {
            target > block && !entry.through.iter().any(|it| it.value == *value) && self.uses.is_live(*value, start)
        };
        let mut to_store: FxHashSet<Reg> =
            self.residents.iter().map(|resident| resident.value).filter(is_left).collect();
        let read_webs: FxHashSet<Reg> = args.iter().map(|&arg| self.slots.web(arg)).collect();
        let mut moves = Vec::new();
        for (param, _, arg) in passed().filter(|&(_, in_slot, arg)| in_slot && arg != Reg::UNDEF) {
            let (web, name) = (self.slots.web(param), self.residents.get(arg).map(|resident| resident.name));
            match name {
                _ if web == self.slots.web(arg) => _ = to_store.insert(arg),
                Some(name) if !read_webs.contains(&web) => out.push(self.access(site, Kind::Spill, param, name.into())),
                _ => {
                    to_store.extend((!stays.contains(&arg)).then_some(arg));
                    moves.push(SlotMove { param, arg, name: None });
                }
            }
        }
        let unstored = self.residents.iter().filter(|it| !it.is_stored && to_store.contains(&it.value));
        let mut unstored: Vec<Resident> = unstored.copied().collect();
        unstored.retain(|&resident| {
            let mut one = smallvec::smallvec![resident];
            self.store_before_loops(&mut one);
            !one.is_empty()
        });
        self.store(site, &mut unstored, self.residents.len(), &mut out);

        for resident in self.residents.take().into_iter().filter(|resident| stays.contains(&resident.value)) {
            self.residents.insert(resident);
        }
        self.reload_all(site, &wanted, &mut out);
        self.move_slots(site, moves, &mut out);
        for (param, ..) in passed().filter(|&(_, in_slot, arg)| in_slot && arg == Reg::UNDEF) {
            out.push(self.access(site, Kind::Undefined(param), param, Operand::None));
        }
        self.kernel[block].insts = out;

        let name = |value: Reg| self.residents.get(value).map_or(value, |resident| resident.name);
        let names = entry.through.iter().map(|resident| name(resident.value)).collect();
        *self.arguments(block) =
            passed().filter(|&(_, in_slot, _)| !in_slot).map(|(.., arg)| name(arg)).collect::<Regs>();
        self.residents.take();
        names
    }

    fn reload_all(&mut self, site: Site, values: &[Reg], out: &mut Vec<InstId>) {
        let (constants, mut away): (Vec<Reg>, Vec<Reg>) = values
            .iter()
            .filter(|&&value| !self.residents.contains(value))
            .partition(|&&value| self.constant(value).is_some());
        let mut away: Vec<(u32, Reg)> = away.drain(..).map(|value| (self.slots.number(value), value)).collect();
        away.sort_unstable();
        away.dedup();
        for run in away.chunk_by(|a, b| b.0 == a.0 + 1 && !(b.0 as usize).is_multiple_of(WIDEST)) {
            out.push(self.reload(site, &run.iter().map(|&(_, value)| value).collect::<Group>()));
        }
        for value in constants {
            if !self.residents.contains(value) {
                out.push(self.reload(site, &[value]));
            }
        }
    }

    /// Does `moves` as if all at once: no slot is written while another move has yet to read it.
    fn move_slots(&mut self, site: Site, mut moves: Vec<SlotMove>, out: &mut Vec<InstId>) {
        let mut readers: FxHashMap<Reg, usize> = FxHashMap::default();
        let mut writers: FxHashMap<Reg, usize> = FxHashMap::default();
        for (index, each) in moves.iter_mut().enumerate() {
            each.name = self.residents.get(each.arg).map(|resident| resident.name);
            *readers.entry(self.slots.web(each.arg)).or_default() += usize::from(each.name.is_none());
            writers.insert(self.slots.web(each.param), index);
        }
        let is_ready = |(web, _): &(&Reg, &usize)| readers.get(web).is_none_or(|&count| count == 0);
        let mut ready: Vec<usize> = writers.iter().filter(is_ready).map(|(_, &index)| index).collect();
        ready.sort_unstable_by(|a, b| b.cmp(a));
        let (mut is_done, mut unbroken) = (vec![false; moves.len()], 0..moves.len());
        loop {
            // When none is ready only cycles are left, and reading one argument opens its cycle.
            let next = ready.pop().map(|index| (index, true));
            let Some((index, writes)) =
                next.or_else(|| unbroken.find(|&it| !is_done[it] && moves[it].name.is_none()).map(|it| (it, false)))
            else {
                break;
            };
            let SlotMove { param, arg, name } = moves[index];
            let name = name.unwrap_or_else(|| {
                let ((id, names), web) = (self.load(site, &[arg]), self.slots.web(arg));
                out.push(id);
                let left = readers.entry(web).and_modify(|count| *count -= 1).or_default();
                ready.extend(writers.get(&web).filter(|_| *left == 0));
                names[0]
            });
            (moves[index].name, is_done[index]) = (Some(name), writes);
            if writes {
                out.push(self.access(site, Kind::Spill, param, name.into()));
            }
        }
    }
}
