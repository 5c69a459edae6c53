//! Separates the victims from everything that constrains a register.
//!
//! Afterwards remade and parked values are gone. A split value is a single operand without a tie, or an argument for a
//! split parameter; everywhere else, a short-lived copy stands in for it.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use smallvec::SmallVec;

use super::Fate;
use crate::allocate::copies::constant;
use crate::allocate::problem::File;
use crate::allocate::scan::{source_alignment, switches_all_lanes};
use crate::mir::{Bank, Block, Inst, InstId, Kernel, Kind, Operand, Reg, Terminator};

pub struct Isolated {
    pub fates: SecondaryMap<Reg, Fate>,
    /// The moves between a split value and a kept one. They may as well read or write a slot.
    pub crossings: EntitySet<InstId>,
}

pub fn isolate(kernel: &mut Kernel, file: File, fates: SecondaryMap<Reg, Fate>) -> Isolated {
    let result = Isolated { fates, crossings: EntitySet::new() };
    let mut isolator = Isolator {
        kernel,
        file,
        result,
        out: Vec::new(),
        stand_ins: SmallVec::new(),
        hoisted: SmallVec::new(),
        all_lanes_from: None,
    };
    for index in 0..isolator.kernel.inputs.len() {
        let input = isolator.kernel.inputs[index].0;
        if isolator.result.fates[input] != Fate::Kept {
            let fresh = isolator.kernel.new_reg(file.bank);
            isolator.kernel.inputs[index].0 = fresh;
            isolator.put_away(input, fresh);
        }
    }
    for block in (0..isolator.kernel.blocks.len()).map(Block::new) {
        for param in isolator.kernel[block].params.clone() {
            if let Fate::Parked(_) = isolator.result.fates[param] {
                isolator.put_away(param, param);
            }
        }
        for inst in std::mem::take(&mut isolator.kernel[block].insts) {
            isolator.inst(inst);
        }
        isolator.terminator(block);
        isolator.kernel[block].insts = std::mem::take(&mut isolator.out);
    }
    for &param in isolator.kernel.blocks.values().flat_map(|block| &block.params) {
        isolator.result.fates[param] = isolator.result.fates[param].on_arrival();
    }
    isolator.result
}

struct Isolator<'a> {
    kernel: &'a mut Kernel,
    file: File,
    result: Isolated,
    out: Vec<InstId>,
    /// The victims of one instruction, each with its copy.
    stand_ins: SmallVec<[(Reg, Reg); 8]>,
    /// The stand-ins that were fetched ahead of the current whole-wave code, which may read one value in every lane.
    hoisted: SmallVec<[(Reg, Reg); 8]>,
    /// Within whole-wave code: where in `out` that starts. A VGPR written after that would lose its inactive lanes.
    all_lanes_from: Option<usize>,
}

impl Isolator<'_> {
    fn emit(&mut self, inst: Inst) -> InstId {
        let id = self.kernel.insts.push(inst);
        self.out.insert(self.all_lanes_from.unwrap_or(self.out.len()), id);
        self.all_lanes_from = self.all_lanes_from.map(|start| start + 1);
        id
    }

    fn cross(&mut self, to: Reg, from: Reg) {
        let id = self.emit(Inst::new(self.file.mov(), &[to.into()], &[from.into()]));
        self.result.crossings.insert(id);
    }

    /// A new value that equals `reg`.
    fn fetch(&mut self, reg: Reg) -> Reg {
        let fresh = self.kernel.new_reg(self.file.bank);
        match self.result.fates[reg] {
            Fate::Kept | Fate::Split => self.cross(fresh, reg),
            Fate::Remade(bits) => drop(self.emit(constant(self.file, fresh.into(), bits))),
            Fate::Parked(slot) => drop(self.emit(Inst::of_kind(Kind::Reload(slot), &[fresh.into()], &[]))),
        }
        fresh
    }

    /// Defines `victim` from `fresh`.
    fn put_away(&mut self, victim: Reg, fresh: Reg) {
        match self.result.fates[victim] {
            Fate::Split => self.cross(victim, fresh),
            Fate::Parked(slot) => drop(self.emit(Inst::of_kind(Kind::Spill(slot), &[], &[fresh.into()]))),
            Fate::Kept | Fate::Remade(_) => {}
        }
    }

    /// `operand` with a stand-in for each victim, unless it `may_split` and is one split value.
    fn replace(&mut self, operand: Operand, may_split: bool, make: fn(&mut Self, Reg) -> Reg) -> Operand {
        let mut regs: SmallVec<[Reg; 16]> = self.kernel.regs(&operand).into();
        let stays = |reg: &Reg| match self.result.fates[*reg] {
            Fate::Kept => true,
            fate => fate == Fate::Split && may_split && regs.len() == 1,
        };
        if regs.iter().all(stays) {
            return operand;
        }
        for reg in &mut regs {
            if let Some(&(_, known)) = self.stand_ins.iter().find(|(victim, _)| victim == reg) {
                *reg = known;
            } else if self.result.fates[*reg] != Fate::Kept {
                let fresh = make(self, *reg);
                self.stand_ins.push((std::mem::replace(reg, fresh), fresh));
            }
        }
        self.kernel.operand_of(self.file.bank, &regs)
    }

    fn inst(&mut self, id: InstId) {
        let mut inst = self.kernel[id];
        let is_remade = |reg| matches!(self.result.fates[reg], Fate::Remade(_));
        if self.kernel.defs(&inst).next().is_some() && self.kernel.defs(&inst).all(is_remade) {
            return;
        }
        let old = inst.old;
        let shares = self.all_lanes_from.is_some() && old.is_none();
        self.stand_ins = if shares { std::mem::take(&mut self.hoisted) } else { SmallVec::new() };
        inst.old = self.replace(old, false, Self::fetch);
        for slot in 0..inst.srcs.len() {
            let may_split = self.all_lanes_from.is_none()
                && inst.srcs[slot] != old
                // Two sources of `v_div_scale` must be one register.
                && !matches!(inst.kind, Kind::Op(amdc_isa::Op::v_div_scale_f32 | amdc_isa::Op::v_div_scale_f64))
                && source_alignment(self.file, &inst, slot, 1) == 1;
            inst.srcs[slot] = self.replace(inst.srcs[slot], may_split, Self::fetch);
        }
        if shares {
            std::mem::swap(&mut self.hoisted, &mut self.stand_ins);
        }
        self.stand_ins.clear();
        for (slot, def) in inst.defs.iter_mut().enumerate() {
            let may_split = slot > 0 || old.is_none();
            *def = self.replace(*def, may_split, |this, _| this.kernel.new_reg(this.file.bank));
        }
        self.kernel[id] = inst;
        if let Some(enables) = switches_all_lanes(&inst).filter(|_| self.file.bank == Bank::Vector) {
            self.all_lanes_from = enables.then_some(self.out.len());
            self.hoisted.clear();
        }
        self.out.push(id);
        for (victim, fresh) in std::mem::take(&mut self.stand_ins) {
            self.put_away(victim, fresh);
        }
    }

    fn terminator(&mut self, block: Block) {
        let mut terminator = std::mem::take(&mut self.kernel[block].terminator);
        self.stand_ins.clear();
        if let Some(mask) = terminator.mask_mut() {
            *mask = self.replace(*mask, false, Self::fetch);
        }
        if let Terminator::Jump(target, args) = &mut terminator {
            let params = self.kernel[*target].params.clone();
            // Kept values leave their registers before victims come to take any.
            for wanted in [Fate::Split, Fate::Kept] {
                for (&param, arg) in params.iter().zip(args.iter_mut()) {
                    if self.result.fates[param].on_arrival() == wanted && self.result.fates[*arg] != wanted {
                        *arg = if *arg == Reg::UNDEF { self.undefined(param) } else { self.fetch(*arg) };
                        self.result.fates[*arg] = wanted;
                    }
                }
            }
        }
        self.kernel[block].terminator = terminator;
    }

    fn undefined(&mut self, param: Reg) -> Reg {
        let fresh = self.kernel.new_reg(self.file.bank);
        self.emit(Inst::of_kind(Kind::Undefined(param), &[fresh.into()], &[]));
        fresh
    }
}
