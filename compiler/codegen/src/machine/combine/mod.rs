//! Folds instructions into their users, now that it is known how many users each has.
//!
//! A rule only ever replaces an instruction by one with the same result, so what selection knew of each register stays
//! true. Instructions that are left without a user are removed.

mod dpp;
mod fuse;
mod merge;
mod subdword;

use amdc_ir::Pos;
use amdc_isa::{Form, Op, Target, Unit};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};

use crate::machine::mir::{Block, Draft, InstId, InstRef, Kernel, Operand, Reg, Terminator};
use crate::machine::select::{Origin, RegFacts, Selection};
use crate::middle::shape::Layout;

/// `uses` counts the readers of each register in `kernel`, and still does afterwards, or a few too many.
pub fn combine(
    kernel: &mut Kernel,
    selection: &Selection,
    uses: &mut SecondaryMap<Reg, u32>,
    layout: &Layout,
    target: Target,
) {
    let mut passed_to: SecondaryMap<Reg, PackedOption<Reg>> = SecondaryMap::new();
    passed_to.resize(if kernel.blocks.len() > 2 { kernel.reg_count() } else { 0 });
    for data in kernel.blocks.values() {
        if let Terminator::Jump(successor, args) = &data.terminator {
            for (&arg, &param) in args.iter().zip(&kernel[*successor].params) {
                // A copy on a loop's edge costs the most.
                if passed_to[arg].is_none() || kernel[*successor].latch.is_some() {
                    passed_to[arg] = param.into();
                }
            }
        }
    }
    let (block, inst_count) = (Block::from_u32(0), kernel.insts.len());
    let mut combiner = Combiner {
        kernel,
        facts: selection.facts(),
        has_subdwords: selection.has_subdwords(),
        has_dpp: false,
        uses,
        layout,
        target,
        block,
        pos: Pos::NONE,
        passed_to,
        copies: Vec::new(),
        done: Vec::with_capacity(inst_count),
        dead: EntitySet::new(),
    };
    for block in layout.places.keys() {
        combiner.visit(block);
    }
    let Combiner { kernel, dead, .. } = combiner;
    if !dead.is_empty() {
        kernel.blocks.values_mut().for_each(|data| data.insts.retain(|&id| !dead.contains(id)));
    }
}

struct Combiner<'a> {
    kernel: &'a mut Kernel,
    facts: &'a SecondaryMap<Reg, RegFacts>,
    has_subdwords: bool,
    /// Whether a DPP instruction has been passed in this block.
    has_dpp: bool,
    uses: &'a mut SecondaryMap<Reg, u32>,
    layout: &'a Layout,
    target: Target,
    block: Block,
    /// The position of the current instruction.
    pos: Pos,
    /// A block parameter that the register is an argument for.
    passed_to: SecondaryMap<Reg, PackedOption<Reg>>,
    /// The latest scalars that were copied to VGPRs in this block.
    copies: Vec<(Operand, Reg)>,
    /// The block's instructions so far.
    done: Vec<InstId>,
    /// What has been folded into others.
    dead: EntitySet<InstId>,
}

impl Combiner<'_> {
    fn visit(&mut self, block: Block) {
        self.block = block;
        self.copies.clear();
        self.has_dpp = false;
        let mut insts = std::mem::take(&mut self.kernel[block].insts);
        let mut accesses = 0;
        for id in insts.drain(..) {
            self.pos = self.kernel[id].pos;
            match self.kernel[id].unit() {
                _ if self.has_subdwords && self.extend_in_load(id) => continue,
                Some(Unit::Valu) if !self.kernel[id].changes_state() => self.improve_vector(id),
                Some(Unit::Salu) => {
                    if let Some(better) = self.fuse_scalar(self.kernel.inst(id)) {
                        self.replace(id, better);
                    }
                }
                Some(Unit::Smem | Unit::Ds) => accesses += 1,
                _ => {}
            }
            self.has_dpp |= self.kernel[id].form == Form::Dpp;
            self.done.push(id);
        }
        insts.append(&mut self.done);
        self.kernel[block].insts = if accesses > 1 { self.merge_accesses(insts) } else { insts };
    }

    fn improve_vector(&mut self, id: InstId) {
        self.drop_carry(id);
        if self.has_dpp
            && let Some(better) = self.fold_dpp(&self.kernel.inst(id).draft())
        {
            return self.replace(id, better);
        }
        let may_absorb = fuse::may_absorb(self.kernel.inst(id));
        if !self.has_subdwords && !may_absorb {
            return;
        }
        let inst = self.kernel.inst(id).draft();
        if let Some(better) = self.write_field(&inst) {
            self.replace(id, better);
        } else if let Some(better) = may_absorb.then(|| self.fuse_vector(&inst)).flatten() {
            self.replace(id, better);
        } else if let Some(better) = self.read_fields(&inst) {
            self.replace(id, better);
        }
    }

    fn replace(&mut self, id: InstId, inst: Draft) {
        let mut released: smallvec::SmallVec<[Reg; 8]> = self.kernel.all_regs(self.kernel.inst(id).srcs).collect();
        self.kernel.replace(id, &inst);
        self.count_uses(id);
        while let Some(reg) = released.pop() {
            self.uses[reg] -= 1;
            let Some(id) = self.facts[reg].definition.expand().filter(|_| self.uses[reg] == 0) else { continue };
            if self.has_no_other_purpose(id, reg) {
                self.dead.insert(id);
                self.kernel.operands_mut(id).0[0] = Operand::None;
                released.extend(self.kernel.all_regs(self.kernel.inst(id).srcs));
            }
        }
    }

    fn count_uses(&mut self, id: InstId) {
        self.kernel.for_each_reg(self.kernel.inst(id).srcs, |reg| self.uses[reg] += 1);
    }

    fn has_no_other_purpose(&self, id: InstId, result: Reg) -> bool {
        let inst = self.kernel.inst(id);
        let gives_carry = matches!(inst.op(), Some(Op::s_add_u32 | Op::s_sub_u32)) || !self.is_unused(inst.def(1));
        inst.def(0) == result.into() && inst.memory().is_none() && !inst.changes_state() && !gives_carry
    }

    fn definition(&self, operand: Operand) -> Option<InstRef<'_>> {
        let Operand::Reg(reg) = operand else { return None };
        self.facts[reg].definition.expand().map(|id| self.kernel.inst(id)).filter(|inst| inst.def(0) == operand)
    }

    /// The ALU instruction that gives `operand`, if computing it here instead would give the same and cost no more.
    fn movable(&self, operand: Operand) -> Option<InstRef<'_>> {
        let Operand::Reg(reg) = operand else { return None };
        let home = self.facts[reg].block;
        let is_pure = |inst: &InstRef| {
            inst.form != Form::Dpp
                && inst.tied_to(0).is_none()
                && inst.memory().is_none()
                && !inst.changes_state()
                && self.is_unused(inst.def(1))
        };
        self.definition(operand).filter(is_pure).filter(|_| self.layout[home].header == self.layout[self.block].header)
    }

    /// [`Combiner::movable`], if nothing else reads `operand`.
    fn foldable(&self, operand: Operand) -> Option<InstRef<'_>> {
        self.movable(operand).filter(|_| self.is_only_use(operand))
    }

    fn is_only_use(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Reg(reg) if self.uses[reg] == 1)
    }

    fn is_unused(&self, operand: Operand) -> bool {
        self.kernel.regs(&operand).iter().all(|&reg| self.uses[reg] == 0)
    }

    /// How `operand` follows from other registers, if they still hold the same values here.
    #[inline]
    fn origin(&self, operand: Operand) -> Origin {
        match operand {
            Operand::Reg(reg)
                if !matches!(self.facts[reg].origin, Origin::Unknown)
                    && self.layout.reaches_intact(self.facts[reg].block, self.block) =>
            {
                self.facts[reg].origin
            }
            _ => Origin::Unknown,
        }
    }

    /// Adds an instruction before the current one.
    fn insert(&mut self, inst: Draft) {
        let id = self.kernel.add(&inst, self.pos);
        self.count_uses(id);
        self.done.push(id);
    }
}
