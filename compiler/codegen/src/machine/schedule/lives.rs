//! A cheap estimate of what is live between blocks: each value from its definition to its last use in the layout.
//!
//! It knows one kind of hole. What a branch's far side reads need not be live in the blocks that lie before that.

use amdc_isa::Unit;
use cranelift_entity::EntityRef;

use super::graph::Pressure;
use crate::machine::mir::{Block, Kernel, Reg, Terminator};

#[derive(Clone, Copy, Default)]
struct Life {
    /// The first block that it is live into.
    enters: u32,
    /// Twice the block of its last use, plus one if it lasts to that block's end, plus one. 0 if it has no use.
    until: u32,
    home: u32,
    /// The last block of `far_reads` that reads it.
    far_reader: u32,
    /// Whether that block passes it on.
    is_passed_on: bool,
    is_constant: bool,
    /// Whether a load from vector memory makes it.
    is_loaded: bool,
    /// For a loop's parameter: whether the back edge brings such a value.
    is_prefetched: bool,
    /// The parameter that a back edge passes it to.
    replaces: Option<Reg>,
}

#[derive(Default)]
pub struct Lives {
    lives: Vec<Life>,
    /// The first and last block of the open loops, outermost first.
    loops: Vec<(u32, u32)>,
    /// For each block, the branch that leads to it over other blocks, or else itself.
    origins: Vec<u32>,
    /// The values that such blocks read, each with the block.
    far_reads: Vec<(Reg, u32)>,
    /// What is live into each block, its parameters included.
    entries: Vec<Pressure>,
}

impl Lives {
    pub fn find(&mut self, kernel: &Kernel) {
        self.lives.clear();
        self.lives.resize(kernel.reg_count(), Life::default());
        self.loops.clear();
        self.far_reads.clear();
        self.origins.clear();
        self.origins.extend(0..kernel.blocks.len() as u32);
        for (block, data) in kernel.blocks.iter() {
            let block = block.as_u32();
            while self.loops.pop_if(|&mut (_, last)| last < block).is_some() {}
            self.loops.extend(data.latch.map(|latch| (block, latch.as_u32())));
            for param in &data.params {
                self.lives[param.index()] = Life { enters: block, home: block, ..Life::default() };
            }
            for inst in data.insts.iter().map(|&inst| kernel.inst(inst)) {
                kernel.for_each_reg(inst.srcs, |reg| self.read(reg, block, false));
                let life = Life {
                    enters: block + 1,
                    home: block,
                    is_constant: inst.constant().is_some(),
                    is_loaded: inst.unit() == Some(Unit::Vmem),
                    ..Life::default()
                };
                kernel.for_each_reg(inst.defs, |reg| self.lives[reg.index()] = life);
            }
            if let Terminator::Branch(_, sides) = data.terminator {
                for side in sides.into_iter().filter(|side| side.as_u32() > block + 1) {
                    self.origins[side.index()] = block;
                }
            }
            let (params, is_back_edge) = match data.terminator {
                Terminator::Jump(target, _) => (&kernel[target].params[..], target.as_u32() <= block),
                _ => (&[][..], false),
            };
            for (index, &reg) in kernel.terminator_uses(&data.terminator).iter().enumerate() {
                if is_back_edge {
                    self.lives[reg.index()].replaces = Some(params[index]);
                    self.lives[params[index].index()].is_prefetched = self.lives[reg.index()].is_loaded;
                }
                // Allocation makes a constant anew for a parameter.
                if params.is_empty() || !self.lives[reg.index()].is_constant {
                    self.read(reg, block, true);
                }
            }
        }
        self.count_entries(kernel);
    }

    #[inline]
    fn read(&mut self, reg: Reg, block: u32, at_end: bool) {
        let life = &mut self.lives[reg.index()];
        let mut until = 2 * block + u32::from(at_end) + 1;
        let origin = self.origins[block as usize];
        if origin < block && life.home != block {
            until = 2 * origin + 2;
            if std::mem::replace(&mut life.far_reader, block) != block {
                self.far_reads.push((reg, block));
            }
            life.is_passed_on = at_end;
        }
        if life.home != block
            && let Some(&(_, last)) = self.loops.get(self.loops.partition_point(|&(header, _)| header <= life.home))
        {
            until = 2 * last + 2;
        }
        life.until = life.until.max(until);
    }

    fn count_entries(&mut self, kernel: &Kernel) {
        self.entries.clear();
        self.entries.resize(kernel.blocks.len() + 1, Pressure::default());
        for (index, life) in self.lives.iter().enumerate().skip(1).filter(|(_, life)| life.until > 2 * life.enters) {
            let bank = kernel.bank(Reg::new(index)) as usize;
            self.entries[life.enters as usize][bank] += 1;
            self.entries[life.until.div_ceil(2) as usize][bank] -= 1;
        }
        for block in 1..self.entries.len() {
            self.entries[block] = std::array::from_fn(|bank| self.entries[block - 1][bank] + self.entries[block][bank]);
        }
        for &(reg, block) in self.far_reads.iter().filter(|&&(reg, block)| self.lives[reg.index()].until <= 2 * block) {
            self.entries[block as usize][kernel.bank(reg) as usize] += 1;
        }
    }

    pub fn at_entry(&self, block: Block) -> Pressure {
        self.entries[block.index()]
    }

    pub fn outlives(&self, reg: Reg, block: Block) -> bool {
        let life = &self.lives[reg.index()];
        life.until > 2 * block.as_u32() + 1 || life.is_passed_on && life.far_reader == block.as_u32()
    }

    /// Whether `reg` is a parameter of `block` that the last iteration's load may not have filled yet.
    pub fn is_prefetched(&self, reg: Reg, block: Block) -> bool {
        let life = &self.lives[reg.index()];
        life.is_prefetched && life.home == block.as_u32()
    }

    /// The parameter whose register `reg` is meant to take over.
    pub fn replaces(&self, reg: Reg) -> Option<Reg> {
        self.lives[reg.index()].replaces
    }
}
