//! Which slot each spilled value has.
//!
//! A parameter and its arguments share a slot where their lives allow; they form a web. Up to four webs that move
//! together form a bundle, whose slots are consecutive. Bundles get their real slots once the walk has ended.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;

use super::Homes;
use super::next_use::Uses;
use crate::machine::allocate::matrix::RegisterMatrix;
use crate::machine::allocate::problem::Problem;
use crate::machine::allocate::segments::{Point, Segment, Segments};
use crate::machine::mir::{Block, InstId, Kernel, Operand, Reg, Terminator};

/// The most dwords that one access moves.
pub const WIDEST: usize = 4;

/// Values that one access may move, in the order of their slots.
pub type Group = SmallVec<[Reg; WIDEST]>;

struct Bundle {
    /// For each of its webs, the value that was last put in the slot.
    values: Group,
    life: Segment,
    /// Its accesses, those in loops counting more.
    weight: u64,
}

pub struct Slots {
    /// Each web is known by one of its values.
    parents: SecondaryMap<Reg, PackedOption<Reg>>,
    ends: SecondaryMap<Reg, Point>,
    /// For a web: the part of a wide result that one of its values is in.
    siblings: SecondaryMap<Reg, Group>,
    /// For a web: its bundle times [`WIDEST`], plus its place in that.
    numbers: SecondaryMap<Reg, Option<u32>>,
    bundles: Vec<Bundle>,
    /// The instructions that name slots by those numbers.
    pub accesses: Vec<InstId>,
}

impl Slots {
    pub fn new(kernel: &Kernel, problem: &Problem, uses: &Uses) -> Slots {
        let (parents, ends, siblings, numbers) = Default::default();
        let mut slots = Slots { parents, ends, siblings, numbers, bundles: Vec::new(), accesses: Vec::new() };
        let mut lives = uses.lives.clone();
        let mut jumps: Vec<(Block, &[Reg], &[Reg])> = Vec::new();
        for (block, data) in kernel.blocks.iter() {
            let Terminator::Jump(target, args) = &data.terminator else { continue };
            let params = &kernel[*target].params;
            for &param in params.iter().filter(|&&param| problem.value(param).is_some()) {
                lives[param].insert(problem.terminator_step(block).edge_copy());
            }
            jumps.push((block, params, args));
        }
        jumps.sort_by_key(|jump| Reverse(kernel[jump.0].loop_depth));
        for (&param, &arg) in jumps.iter().flat_map(|jump| jump.1.iter().zip(jump.2)) {
            let (param, web) = (slots.web(param), slots.web(arg));
            let is_variable = problem.value(arg).is_some_and(|cell| problem.values[cell].constant.is_none());
            if is_variable && param != web && !lives[param].overlaps(&lives[web]) {
                let life = std::mem::take(&mut lives[web]);
                lives[param].absorb(life);
                slots.parents[web] = param.into();
            }
        }
        lives.iter().for_each(|(web, life)| slots.ends[web] = life.hull().to);
        for inst in kernel.blocks.values().flat_map(|data| &data.insts).map(|&id| kernel.inst(id)) {
            let wide = inst.defs.iter().map(|def| kernel.regs(def)).filter(|regs| regs.len() > 1);
            for part in wide.filter(|regs| problem.value(regs[0]).is_some()).flat_map(|regs| regs.chunks(WIDEST)) {
                for &reg in part {
                    let web = slots.web(reg);
                    slots.siblings[web] = part.into();
                }
            }
        }
        slots
    }

    pub fn web(&mut self, mut value: Reg) -> Reg {
        while let Some(parent) = self.parents[value].expand() {
            self.parents[value] = self.parents[parent].expand().unwrap_or(parent).into();
            value = parent;
        }
        value
    }

    /// Whether `value` has neither a slot nor a wide result to share one with.
    pub fn is_loose(&mut self, value: Reg) -> bool {
        let web = self.web(value);
        self.numbers[web].is_none() && self.siblings[web].is_empty()
    }

    /// Whether these are all of one part of a wide result, in its order.
    pub fn is_wide_result(&mut self, names: &[Reg]) -> bool {
        let web = names.first().map(|&first| self.web(first));
        web.is_some_and(|web| self.siblings[web][..] == *names)
    }

    /// Gives consecutive slots to those of `values` that have none.
    pub fn bundle(&mut self, values: &[Reg]) {
        let mut bundle = Bundle { values: Group::new(), life: Segment { from: Point::MAX, to: 0 }, weight: 0 };
        for &value in values {
            let web = self.web(value);
            if self.numbers[web].is_none() {
                self.numbers[web] = Some((WIDEST * self.bundles.len() + bundle.values.len()) as u32);
                bundle.values.push(value);
                bundle.life.to = bundle.life.to.max(self.ends[web]);
            }
        }
        self.bundles.push(bundle);
    }

    pub fn bundle_of(&mut self, value: Reg) -> Option<usize> {
        let web = self.web(value);
        self.numbers[web].map(|number| number as usize / WIDEST)
    }

    /// The slot of `value`, as a provisional number.
    pub fn number(&mut self, value: Reg) -> u32 {
        let web = self.web(value);
        if self.numbers[web].is_none() {
            let siblings = self.siblings[web].clone();
            self.bundle(if siblings.is_empty() { std::slice::from_ref(&value) } else { &siblings });
        }
        self.numbers[web].expect("a web is among its siblings")
    }

    /// Notes that the slot of `value` now holds it.
    pub fn fill(&mut self, value: Reg) {
        let number = self.number(value) as usize;
        self.bundles[number / WIDEST].values[number % WIDEST] = value;
    }

    /// The values that were last in the slots of the bundle of `value`, with the place of its own.
    pub fn neighbours(&mut self, value: Reg) -> (Group, usize) {
        self.fill(value);
        let number = self.number(value) as usize;
        (self.bundles[number / WIDEST].values.clone(), number % WIDEST)
    }

    /// The operand for an access to the slot of `value`, no earlier than `point`.
    pub fn access(&mut self, value: Reg, point: Point, loop_depth: u32) -> Operand {
        let number = self.number(value);
        let bundle = &mut self.bundles[number as usize / WIDEST];
        bundle.life = Segment { from: bundle.life.from.min(point), to: bundle.life.to.max(point + 1) };
        bundle.weight += 1 << (3 * loop_depth).min(30);
        Operand::Slot(number)
    }

    /// Gives the bundles real slots: the busiest get the near ones.
    pub fn assign(self, kernel: &mut Kernel, problem: &Problem, homes: &mut Homes) {
        let mut firsts = vec![0; self.bundles.len()];
        let mut far: Vec<usize> = (0..self.bundles.len()).filter(|&index| self.bundles[index].weight > 0).collect();
        let mut near = RegisterMatrix::default();
        if homes.free_agprs() > 0 {
            near.reset(problem.points());
            far.sort_by_key(|&index| Reverse(self.bundles[index].weight));
            far.retain(|&index| {
                let (bundle, mut life) = (&self.bundles[index], Segments::default());
                life.insert(bundle.life);
                let slots = |first: u16| first..first + bundle.values.len() as u16;
                let mut fitting = (0..).take_while(|&first| slots(first).end <= homes.free_agprs());
                let Some(first) = fitting.find(|&first| slots(first).all(|slot| near.is_free(slot, &life))) else {
                    return true;
                };
                slots(first).for_each(|slot| near.take(slot, &life));
                firsts[index] = first.into();
                false
            });
        }
        far.sort_by_key(|&index| self.bundles[index].life.from);
        let mut count = u32::from(near.top());
        // For each width: the slots that have been taken, by the point at which they are free again.
        let mut taken: [BinaryHeap<Reverse<(Point, u32)>>; WIDEST] = Default::default();
        for index in far {
            let Bundle { values, life, .. } = &self.bundles[index];
            let taken = &mut taken[values.len() - 1];
            let free = taken.peek().is_some_and(|first| first.0.0 <= life.from).then(|| taken.pop()).flatten();
            firsts[index] = free.map_or(count, |Reverse((_, first))| first);
            count = count.max(firsts[index] + values.len() as u32);
            taken.push(Reverse((life.to, firsts[index])));
        }
        for &id in &self.accesses {
            let (defs, srcs) = kernel.operands_mut(id);
            for operand in defs.iter_mut().chain(srcs) {
                if let Operand::Slot(number) = operand {
                    *number = firsts[*number as usize / WIDEST] + *number % WIDEST as u32;
                }
            }
        }
        homes.settle(kernel, count, near.top().into());
    }
}
