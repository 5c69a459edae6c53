//! A cheap estimate of what is live between blocks: each value from its definition to its last use, without holes.

use cranelift_entity::EntityRef;

use super::graph::{Pressure, counted_bank};
use crate::machine::mir::{Block, Kernel, Reg, Terminator};

#[derive(Clone, Copy, Default)]
struct Life {
    /// The first block that it is live into.
    enters: u32,
    /// Twice the block of its last use, plus one if it lasts to that block's end, plus one. 0 if it has no use.
    until: u32,
    home: u32,
    is_constant: bool,
    /// The parameter that it is passed to.
    replaces: Option<Reg>,
}

#[derive(Default)]
pub struct Lives {
    lives: Vec<Life>,
    /// The first and last block of the open loops, outermost first.
    loops: Vec<(u32, u32)>,
    /// What is live into each block, its parameters included.
    entries: Vec<Pressure>,
}

impl Lives {
    pub fn find(&mut self, kernel: &Kernel) {
        self.lives.clear();
        self.lives.resize(kernel.reg_count(), Life::default());
        self.loops.clear();
        for (block, data) in kernel.blocks.iter() {
            let block = block.as_u32();
            while self.loops.pop_if(|&mut (_, last)| last < block).is_some() {}
            self.loops.extend(data.latch.map(|latch| (block, latch.as_u32())));
            for param in &data.params {
                self.lives[param.index()] = Life { enters: block, home: block, ..Life::default() };
            }
            for inst in data.insts.iter().map(|&inst| kernel.inst(inst)) {
                kernel.for_each_reg(inst.srcs, |reg| self.read(reg, block, false));
                let life =
                    Life { enters: block + 1, home: block, is_constant: inst.constant().is_some(), ..Life::default() };
                kernel.for_each_reg(inst.defs, |reg| self.lives[reg.index()] = life);
            }
            let params = match data.terminator {
                Terminator::Jump(target, _) => &kernel[target].params[..],
                _ => &[],
            };
            for (index, &reg) in kernel.terminator_uses(&data.terminator).iter().enumerate() {
                self.lives[reg.index()].replaces = params.get(index).copied();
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
        if life.home != block
            && let Some(&(_, last)) = self.loops.get(self.loops.partition_point(|&(header, _)| header <= life.home))
        {
            until = 2 * last + 2;
        }
        life.until = life.until.max(until);
    }

    fn count_entries(&mut self, kernel: &Kernel) {
        self.entries.clear();
        self.entries.resize(kernel.blocks.len() + 1, [0; 2]);
        for (index, life) in self.lives.iter().enumerate().skip(1).filter(|(_, life)| life.until > 2 * life.enters) {
            let bank = counted_bank(kernel, Reg::new(index)) as usize;
            self.entries[life.enters as usize][bank] += 1;
            self.entries[life.until.div_ceil(2) as usize][bank] -= 1;
        }
        for block in 1..self.entries.len() {
            self.entries[block] = [0, 1].map(|bank| self.entries[block - 1][bank] + self.entries[block][bank]);
        }
    }

    pub fn at_entry(&self, block: Block) -> Pressure {
        self.entries[block.index()]
    }

    pub fn outlives(&self, reg: Reg, block: Block) -> bool {
        self.lives[reg.index()].until > 2 * block.as_u32() + 1
    }

    /// The parameter whose register `reg` is meant to take over.
    pub fn replaces(&self, reg: Reg) -> Option<Reg> {
        self.lives[reg.index()].replaces
    }
}
