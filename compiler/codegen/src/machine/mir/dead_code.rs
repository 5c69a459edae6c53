//! Removes the instructions and block parameters that no effect depends on, and counts the uses of what is left.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};

use super::{Block, InstId, Kernel, Reg, Terminator, Test};

#[derive(Clone, Copy, Default)]
enum Definition {
    #[default]
    Input,
    Inst(InstId),
    Param(Block, u32),
}

/// The pass, with its tables.
#[derive(Default)]
pub struct DeadCode {
    /// How often live code reads each register.
    pub uses: SecondaryMap<Reg, u32>,
    definitions: SecondaryMap<Reg, Definition>,
    /// The blocks that jump to each block, as linked lists.
    first_jump: SecondaryMap<Block, PackedOption<Block>>,
    next_jump: SecondaryMap<Block, PackedOption<Block>>,
    live: SecondaryMap<InstId, bool>,
    effects: Vec<InstId>,
    pending: Vec<Reg>,
}

impl DeadCode {
    /// SCC's readers must have higher numbers than its writer, with no other writer numbered between.
    pub fn remove(&mut self, kernel: &mut Kernel) {
        self.index(kernel);
        self.mark(kernel);
        for block in kernel.blocks.keys() {
            kernel[block].insts.retain(|&id| self.live[id]);
            if let Terminator::Jump(target, _) = kernel[block].terminator
                && !kernel[target].params.is_empty()
            {
                let params = std::mem::take(&mut kernel[target].params);
                if let Terminator::Jump(_, args) = &mut kernel[block].terminator {
                    let mut is_used = params.iter().map(|&param| self.uses[param] > 0);
                    args.retain(|_| is_used.next() == Some(true));
                }
                kernel[target].params = params;
            }
        }
        kernel.blocks.values_mut().for_each(|data| data.params.retain(|param| self.uses[*param] > 0));
    }

    fn index(&mut self, kernel: &Kernel) {
        self.uses.clear();
        self.uses.resize(kernel.reg_count());
        self.definitions.clear();
        self.definitions.resize(kernel.reg_count());
        self.first_jump.clear();
        self.first_jump.resize(kernel.blocks.len());
        self.live.clear();
        self.live.resize(kernel.insts.len());
        for (block, data) in &kernel.blocks {
            for (index, &param) in data.params.iter().enumerate() {
                self.definitions[param] = Definition::Param(block, index as u32);
            }
            for &id in &data.insts {
                let inst = kernel.inst(id);
                kernel.for_each_reg(inst.defs, |reg| self.definitions[reg] = Definition::Inst(id));
                if inst.has_effect() {
                    self.effects.push(id);
                }
            }
            if let Terminator::Jump(target, _) = data.terminator {
                self.next_jump[block] = std::mem::replace(&mut self.first_jump[target], block.into());
            }
        }
    }

    fn mark(&mut self, kernel: &Kernel) {
        while let Some(id) = self.effects.pop() {
            self.keep(kernel, id);
        }
        for data in kernel.blocks.values() {
            if let Some(mask) = data.terminator.mask() {
                kernel.regs(mask).iter().for_each(|&reg| self.count(reg));
            }
            if let Terminator::Branch(Test::Scc, _) = data.terminator
                && let Some(&writer) = data.insts.iter().rfind(|&&id| kernel[id].writes_scc())
            {
                self.keep(kernel, writer);
            }
        }
        while let Some(reg) = self.pending.pop() {
            match self.definitions[reg] {
                Definition::Input => {}
                Definition::Inst(id) => self.keep(kernel, id),
                Definition::Param(block, index) => {
                    let mut next = self.first_jump[block];
                    while let Some(from) = next.expand() {
                        self.count(kernel.terminator_uses(&kernel[from].terminator)[index as usize]);
                        next = self.next_jump[from];
                    }
                }
            }
        }
    }

    fn keep(&mut self, kernel: &Kernel, id: InstId) {
        let mut next = Some(id);
        while let Some(id) = next.filter(|&id| !std::mem::replace(&mut self.live[id], true)) {
            let inst = kernel.inst(id);
            kernel.for_each_reg(inst.srcs, |reg| self.count(reg));
            let mut earlier = (0..id.index()).rev().map(InstId::new);
            next = if inst.reads_scc() { earlier.find(|&id| kernel[id].writes_scc()) } else { None };
        }
    }

    fn count(&mut self, reg: Reg) {
        let uses = &mut self.uses[reg];
        *uses += 1;
        if *uses == 1 {
            self.pending.push(reg);
        }
    }
}
