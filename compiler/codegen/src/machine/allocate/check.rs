//! Proves an allocation with regalloc2's checker: on every path, each instruction reads the values that it read before.
//!
//! The checker sees the kernel's instructions with their old registers as values and their new ones as places. What
//! allocation inserted, spill code included, it sees as moves, decoded from the instructions themselves. Registers,
//! spill slots and constants are all stack slots to it, which lifts its limit of 64 registers.

use std::collections::BTreeMap;
use std::ops::Range;

use amdc_ir::Result;
use amdc_isa::{self as isa, Op};
use cranelift_entity::EntityRef;
use regalloc2::checker::Checker;
use regalloc2::{Allocation, Edit, Output, PReg, ProgPoint, SpillSlot, VReg};

use super::colour::{CLASS, machine};
use super::file::{File, VCC};
use super::flow::{Flow, vreg};
use super::internal_error;
use super::scan::Entry;
use crate::machine::mir::{Bank, Constraint, InstRef, Kernel, Kind, Operand, Reg, Terminator};

/// The most dwords that one inserted instruction moves.
const MOST_MOVED: u16 = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Register(u16),
    Slot(u32),
    Constant(u32),
}

/// Checks that `after` is `before` with the registers of `file` allocated below `size`.
pub fn check(before: &Kernel, after: &Kernel, file: File, entry: &Entry, size: u16) -> Result<()> {
    let usable = entry.reserved..size;
    let mut model = Model::new(before, after, file, usable.clone());
    // The first reading only finds the places, all of which must hold something from the start.
    model.describe(entry).map_err(|what| internal_error(before, what))?;
    let mut model = Model { places: model.places, ..Model::new(before, after, file, usable) };
    model.describe(entry).map_err(|what| internal_error(before, what))?;
    model.output.inst_alloc_offsets = model.flow.operand_offsets().to_vec();
    let env = machine(MOST_MOVED);
    let mut checker = Checker::new(&model.flow, &env);
    checker.prepare(&model.output);
    checker
        .run()
        .map_err(|errors| internal_error(before, format_args!("the checker found {:.400}", format!("{errors:?}"))))
}

struct Model<'a> {
    before: &'a Kernel,
    after: &'a Kernel,
    file: File,
    usable: Range<u16>,
    flow: Flow,
    output: Output,
    places: BTreeMap<Place, Allocation>,
    /// The value of each register. All that hold one constant have the same.
    values: Vec<VReg>,
    constants: BTreeMap<u32, VReg>,
}

type Verdict = std::result::Result<(), String>;

impl<'a> Model<'a> {
    fn new(before: &'a Kernel, after: &'a Kernel, file: File, usable: Range<u16>) -> Self {
        let mut flow = Flow::new(before);
        let mut values: Vec<VReg> = (0..before.reg_count()).map(|index| vreg(Reg::new(index))).collect();
        let mut constants = BTreeMap::new();
        for inst in before.blocks.values().flat_map(|block| &block.insts).map(|&inst| before.inst(inst)) {
            for (reg, bits) in before.all_regs(inst.defs).zip(inst.constant().into_iter().flatten()) {
                values[reg.index()] = *constants.entry(bits).or_insert_with(|| flow.new_value());
            }
        }
        Model {
            before,
            after,
            file,
            usable,
            flow,
            output: Output::default(),
            places: BTreeMap::new(),
            values,
            constants,
        }
    }

    fn describe(&mut self, entry: &Entry) -> Verdict {
        for place in self.places.keys().copied().collect::<Vec<_>>() {
            let constant = if let Place::Constant(bits) = place { self.constants.get(&bits).copied() } else { None };
            let value = constant.unwrap_or_else(|| self.flow.new_value());
            self.add(regalloc2::Operand::any_def(value), place);
        }
        for &(reg, register) in &entry.inputs {
            self.add(regalloc2::Operand::any_def(vreg(reg)), Place::Register(register));
        }
        self.flow.end_inst();
        let (before, after) = (self.before, self.after);
        for (block, data) in before.blocks.iter() {
            let mut undefined = BTreeMap::new();
            let mut expected =
                data.insts.iter().filter(|&&inst| !self.is_constant(before.inst(inst))).collect::<Vec<_>>().into_iter();
            let mut has_all_lanes = false;
            for id in &after[block].insts {
                let inst = after.inst(*id);
                has_all_lanes = inst.switches_all_lanes().unwrap_or(has_all_lanes);
                if has_all_lanes && self.file.bank != Bank::Scalar && !before.insts.is_valid(*id) {
                    return Err(format!("`{}` is within whole-wave code", after.inst_text(inst)));
                }
                if let Kind::Undefined(param) = inst.kind {
                    undefined.insert(param, self.clobber(inst.def(0)));
                    self.flow.end_inst();
                } else if !before.insts.is_valid(*id) || self.is_constant(before.inst(*id)) {
                    self.inserted(inst)?;
                } else if expected.next() == Some(id) {
                    self.original(before.inst(*id), inst)
                        .map_err(|what| format!("`{}` {what}", after.inst_text(inst)))?;
                } else {
                    return Err(format!("`{}` has moved", after.inst_text(inst)));
                }
            }
            if expected.next().is_some() {
                return Err(format!("{block} has lost an instruction"));
            }
            if let (Some(old), Some(&new)) = (data.terminator.mask(), after[block].terminator.mask()) {
                self.operand(old, new, regalloc2::Operand::any_use)?;
            }
            let is_ours = |param: &Reg| before.bank(*param) == self.file.bank;
            let mut args = Vec::new();
            if let Terminator::Jump(target, given) = &data.terminator {
                for (param, arg) in before[*target].params.iter().zip(given).filter(|(param, _)| is_ours(param)) {
                    args.push(undefined.get(param).copied().flatten().unwrap_or(self.values[arg.index()]));
                }
            }
            self.flow.end_block(data.params.iter().copied().filter(is_ours).map(vreg).collect(), args);
        }
        Ok(())
    }

    fn is_constant(&self, inst: InstRef) -> bool {
        inst.constant().is_some() && self.file.holds(self.before, inst.def(0))
    }

    fn registers(&self, operand: Operand) -> Range<u16> {
        self.file.numbers(operand)
    }

    /// A slot operand is as `wide` as the one that it goes with.
    fn places_of(&self, operand: Operand, wide: Operand) -> Vec<Place> {
        match operand {
            Operand::Slot(first) => (first..).take(self.registers(wide).len().max(1)).map(Place::Slot).collect(),
            _ => self.registers(operand).map(Place::Register).collect(),
        }
    }

    fn allocation(&mut self, place: Place) -> Allocation {
        let next = Allocation::stack(SpillSlot::new(self.places.len()));
        *self.places.entry(place).or_insert(next)
    }

    fn add(&mut self, operand: regalloc2::Operand, place: Place) {
        let allocation = self.allocation(place);
        self.flow.add_operand(operand);
        self.output.allocs.push(allocation);
    }

    /// Notes that `operand` gets new values, and returns the last.
    fn clobber(&mut self, operand: Operand) -> Option<VReg> {
        self.places_of(operand, Operand::None).into_iter().fold(None, |_, place| {
            let value = self.flow.new_value();
            self.add(regalloc2::Operand::any_def(value), place);
            Some(value)
        })
    }

    fn check_range(&self, operand: Operand) -> Verdict {
        let registers = self.registers(operand);
        let is_vcc = self.file.bank == Bank::Scalar && registers.start >= VCC;
        let is_usable = is_vcc || (self.usable.start <= registers.start && registers.end <= self.usable.end);
        if registers.is_empty()
            || (is_usable && registers.start.is_multiple_of(self.file.alignment(registers.len()).into()))
        {
            return Ok(());
        }
        Err(format!("has {operand:?}, which is misaligned or not to be used"))
    }

    fn operand(&mut self, old: &Operand, new: Operand, role: fn(VReg) -> regalloc2::Operand) -> Verdict {
        let regs = self.before.regs(old);
        if !self.file.holds(self.before, *old) || regs.iter().all(|&reg| reg == Reg::UNDEF) {
            return Ok(());
        }
        self.check_range(new)?;
        if self.registers(new).len() != regs.len() {
            return Err(format!("has {new:?} for {} registers", regs.len()));
        }
        for (&reg, register) in regs.iter().zip(self.registers(new)).filter(|&(&reg, _)| reg != Reg::UNDEF) {
            self.add(role(self.values[reg.index()]), Place::Register(register));
        }
        Ok(())
    }

    fn original(&mut self, old: InstRef, new: InstRef) -> Verdict {
        for (old, &new) in old.srcs.iter().zip(new.srcs) {
            self.operand(old, new, regalloc2::Operand::any_use)?;
        }
        for (old, &new) in old.defs.iter().zip(new.defs).filter(|&(_, &new)| new != isa::Operand::Null.into()) {
            if self.file.holds(self.before, *old) {
                self.operand(old, new, regalloc2::Operand::any_def)?;
            } else {
                self.clobber(new);
            }
        }
        self.flow.end_inst();
        self.constraints(old, new)?;
        let (read, written) = new.mask_slots();
        let mut masks = read.map(|slot| new.src(slot)).into_iter().chain(written.map(|slot| new.def(slot)));
        let vcc = Operand::from(isa::Operand::vcc(self.file.wave));
        if self.file.bank == Bank::Scalar && new.needs_vcc() && masks.any(|mask| mask != vcc) {
            return Err("has a mask outside VCC".into());
        }
        Ok(())
    }

    /// What the checker does not know of.
    fn constraints(&self, old: InstRef, new: InstRef) -> Verdict {
        let sources = || old.srcs.iter().zip(new.srcs).filter(|&(old, _)| self.file.holds(self.before, *old));
        if sources().any(|(a, x)| sources().any(|(b, y)| self.before.regs(a) == self.before.regs(b) && x != y)) {
            return Err("reads equal sources from different registers".into());
        }
        let defs = new.defs.iter().enumerate().map(|(slot, def)| (def, new.def_constraint(slot), new.tied_to(slot)));
        let srcs = new.srcs.iter().enumerate().map(|(slot, source)| (source, new.src_constraint(slot), *source));
        for (&operand, constraint, own) in defs.chain(srcs) {
            let registers = self.registers(operand);
            let is_read = || {
                let others = sources().filter(|&(_, &source)| source != own);
                let mut read = others.flat_map(|(old, &new)| self.before.regs(old).iter().zip(self.registers(new)));
                read.any(|(&reg, register)| reg != Reg::UNDEF && registers.contains(&register))
            };
            let holds = match constraint {
                Constraint::Any => true,
                Constraint::Tied(def) => self.registers(new.def(def.into())).start == registers.start,
                Constraint::Fixed(register) => registers.start == register.into(),
                Constraint::EarlyClobber | Constraint::Clobber => !is_read(),
            };
            if !holds && !registers.is_empty() {
                return Err(format!("has {operand:?}, which breaks {constraint:?}"));
            }
        }
        Ok(())
    }

    /// Decodes an instruction that allocation inserted, or that makes a constant.
    fn inserted(&mut self, inst: InstRef) -> Verdict {
        use Op::*;
        let (mut to, mut from) = (self.places_of(inst.def(0), inst.src(0)), self.places_of(inst.src(0), inst.def(0)));
        match (inst.kind, inst.constant()) {
            (_, Some(dwords)) => from = dwords.into_iter().take(to.len()).map(Place::Constant).collect(),
            (Kind::Op(v_swap_b32), _) => {
                to.extend(self.places_of(inst.def(1), Operand::None));
                from.extend(self.places_of(inst.src(1), Operand::None));
            }
            (Kind::Spill | Kind::Reload, _) => self.check_range(inst.src(0))?,
            (Kind::Op(v_mov_b32 | v_mov_b64 | v_pk_mov_b32 | v_accvgpr_mov_b32 | s_mov_b32 | s_mov_b64), _) => {}
            _ => return Err(format!("`{}` is no copy", self.after.inst_text(inst))),
        }
        inst.defs.iter().try_for_each(|&def| self.check_range(def))?;
        if from.len() != to.len() {
            // A special register passes through VCC.
            self.clobber(inst.def(0));
            self.flow.end_inst();
            return Ok(());
        }
        // The checker takes no move from one stack slot to another.
        let at = ProgPoint::before(self.flow.next_inst());
        let via = |index| Allocation::reg(PReg::new(index, CLASS));
        for (index, &place) in from.iter().enumerate() {
            let from = self.allocation(place);
            self.output.edits.push((at, Edit::Move { from, to: via(index) }));
        }
        for (index, &place) in to.iter().enumerate() {
            let to = self.allocation(place);
            self.output.edits.push((at, Edit::Move { from: via(index), to }));
        }
        Ok(())
    }
}
