//! Reads a kernel once, in layout order, and notes each value's definition and uses and each operand's demands.

use amdc_isa::{Op, Unit};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::file::File;
use super::liveness::Liveness;
use super::problem::{Gather, MaskOperand, Problem, Value, VccWish};
use super::rows::{Cell, Start};
use super::segments::{Point, Segment, Step, earliest_end};
use crate::machine::mir::{Bank, Block, Constraint, InstRef, Kernel, Kind, Operand, Reg, Terminator};

/// What is in the first registers when the kernel starts.
#[derive(Default)]
pub struct Entry {
    /// Each input with its register.
    pub inputs: SmallVec<[(Reg, u16); 8]>,
    /// This many registers are never free.
    pub reserved: u16,
}

/// Fills `problem` with the values of `file` and their lives.
pub fn scan(kernel: &Kernel, file: File, entry: &Entry, problem: &mut Problem, liveness: &mut Liveness) {
    liveness.reset(kernel);
    let mut scan =
        Scan { kernel, file, problem, liveness, block: Block::new(0), step: Step(0), clause: SmallVec::new() };
    scan.entry(entry);
    for (block, data) in kernel.blocks.iter() {
        scan.block = block;
        scan.liveness.enter(block, data);
        for &param in data.params.iter().filter(|&&param| kernel.bank(param) == file.bank) {
            scan.define(param, scan.step.start());
        }
        for &inst in &data.insts {
            scan.inst(kernel.inst(inst));
            scan.step.0 += 1;
        }
        scan.terminator(&data.terminator);
        scan.step.0 += 1;
    }
    liveness.finish(kernel, problem);
}

struct Scan<'a> {
    kernel: &'a Kernel,
    file: File,
    problem: &'a mut Problem,
    liveness: &'a mut Liveness,
    block: Block,
    step: Step,
    /// What the scalar loads directly before this step have read.
    clause: SmallVec<[Reg; 16]>,
}

impl Scan<'_> {
    fn entry(&mut self, entry: &Entry) {
        let count = entry.inputs.iter().map(|&(_, register)| register + 1).fold(entry.reserved, u16::max);
        let first = self.problem.rows.next_cell();
        (0..count).for_each(|_| _ = self.new_value(0, 0));
        for &(reg, register) in &entry.inputs {
            self.problem.value_of[reg.index()] = Cell::new(first.index() + usize::from(register)).into();
        }
        for cell in first.and_following(entry.reserved.into()) {
            let always = Segment { from: 0, to: self.problem.points() };
            self.problem.rows.live_mut(cell).insert(always);
        }
        if count > 0 {
            self.problem.rows.new_row(first, count.into(), Start::First);
        }
    }

    fn new_value(&mut self, start: Point, end: Point) -> Cell {
        let block = self.block.as_u32();
        self.problem.values.push(Value { block, start, end, ..Value::default() });
        self.problem.rows.new_cell()
    }

    fn define(&mut self, reg: Reg, start: Point) {
        self.problem.value_of[reg.index()] = self.new_value(start, earliest_end(start)).into();
    }

    /// Notes a use that lasts until `end`.
    #[inline]
    fn read(&mut self, reg: Reg, end: Point, in_place: bool) {
        if let Some(cell) = self.problem.value(reg) {
            self.read_cell(cell, end, in_place);
        }
    }

    fn read_cell(&mut self, cell: Cell, end: Point, in_place: bool) {
        let value = &mut self.problem.values[cell];
        if in_place {
            value.needed = end;
        }
        if value.block == self.block.as_u32() {
            value.end = end;
            if value.first_use == 0 {
                value.first_use = end;
            }
        } else {
            self.liveness.far_use(value, self.block, end);
        }
    }

    /// Notes an operand that is read from consecutive registers, unless an equal one of this step has been noted.
    fn gather(&mut self, operand: Operand, alignment: u8) -> Option<&mut Gather> {
        let (kernel, step) = (self.kernel, self.step);
        let regs = kernel.regs(&operand);
        if self.problem.gathers_of_last(step).any(|gather| kernel.regs(&gather.operand) == regs) {
            return None;
        }
        regs.iter().for_each(|&reg| self.read(reg, step.write(), false));
        let (block_start, first) = (self.problem.first_step(self.block), None.into());
        let gather =
            Gather { step, block_start, operand, alignment, first, is_tie: false, fixed: None, is_copied: false };
        self.problem.gathers.push(gather);
        self.problem.gathers.last_mut()
    }

    /// Notes an operand that is read.
    fn source(&mut self, operand: Operand, alignment: u8) {
        let (kernel, step) = (self.kernel, self.step);
        match operand {
            Operand::Reg(reg) if alignment == 1 => {
                if self.problem.gathers_of_last(step).all(|gather| kernel.regs(&gather.operand) != [reg]) {
                    self.read(reg, step.write(), true);
                }
            }
            _ => _ = self.gather(operand, alignment),
        }
    }

    /// Notes the sources that have constraints, before any others.
    fn constrained_sources(&mut self, inst: InstRef) {
        let (kernel, file, first_gather) = (self.kernel, self.file, self.problem.gathers.len());
        let (mut first, mut names_registers) = (self.problem.rows.next_cell().index(), false);
        let mut name =
            |problem: &mut Problem, end: u16| (problem.named, names_registers) = (problem.named.max(end), true);
        for (slot, &def) in inst.defs.iter().enumerate() {
            let (old, width) = (inst.tied_to(slot), kernel.regs(&def).len());
            match inst.def_constraint(slot) {
                Constraint::Fixed(register) if file.holds(kernel, def) => {
                    name(self.problem, u16::from(register) + width as u16)
                }
                Constraint::Clobber if !file.numbers(def).is_empty() => {
                    self.problem.clobbers.push((self.step, file.numbers(def).len() as u32));
                    name(self.problem, file.numbers(def).end);
                }
                _ => {}
            }
            if file.holds(kernel, def) {
                if let Some(gather) = file.holds(kernel, old).then(|| self.gather(old, 1)).flatten() {
                    (gather.first, gather.is_tie) = (Cell::new(first).into(), true);
                }
                first += width.max(kernel.regs(&old).len());
            }
        }
        for (slot, &source) in inst.srcs.iter().enumerate().filter(|&(_, &source)| file.holds(kernel, source)) {
            if let Constraint::Fixed(register) = inst.src_constraint(slot) {
                name(self.problem, u16::from(register) + kernel.regs(&source).len() as u16);
                self.gather(source, 1).into_iter().for_each(|gather| gather.fixed = Some(register));
            }
        }
        if names_registers {
            for (slot, &source) in inst.srcs.iter().enumerate().filter(|&(_, &source)| file.holds(kernel, source)) {
                self.source(source, file.source_alignment(inst, slot, kernel.regs(&source).len()));
            }
            self.problem.gathers[first_gather..].iter_mut().for_each(|gather| gather.is_copied = true);
        }
    }

    fn inst(&mut self, inst: InstRef) {
        let (kernel, file) = (self.kernel, self.file);
        if inst.is_constrained() {
            self.constrained_sources(inst);
        }
        let are_singles_free = !inst.is_constrained() && file.source_alignment(inst, 0, 1) == 1;
        for (slot, operand) in inst.srcs.iter().enumerate() {
            match *operand {
                Operand::Reg(reg) if are_singles_free => self.read(reg, self.step.write(), true),
                Operand::Reg(_) | Operand::Tuple(_) if file.holds(kernel, *operand) => {
                    self.source(*operand, file.source_alignment(inst, slot, kernel.regs(operand).len()));
                }
                _ => {}
            }
        }
        for (slot, def) in inst.defs.iter().enumerate().filter(|&(_, &def)| file.holds(kernel, def)) {
            let tied_width = kernel.regs(&inst.tied_to(slot)).len();
            let is_early = inst.def_constraint(slot) == Constraint::EarlyClobber && tied_width == 0;
            if matches!(inst.def_constraint(slot), Constraint::Fixed(_)) && tied_width == 0 {
                let cells = self.problem.rows.next_cell().and_following(kernel.regs(def).len());
                self.problem.fixed_results.extend(cells.map(|cell| (cell, self.step)));
            }
            self.result(
                inst,
                kernel.regs(def),
                if is_early { self.step.read() } else { self.step.write() },
                tied_width,
            );
        }
        match file.bank {
            Bank::Scalar => {
                self.masks(inst);
                self.keep_for_replay(inst);
            }
            Bank::Vector => self.affinity(inst),
            Bank::Accumulator => {}
        }
    }

    /// Notes a result, whose row has at least `width` cells.
    fn result(&mut self, inst: InstRef, regs: &[Reg], start: Point, width: usize) {
        let first = self.problem.rows.next_cell();
        regs.iter().for_each(|&reg| self.define(reg, start));
        if let Some(dwords) = inst.constant() {
            self.problem.constants.push((first, regs.len() as u8));
            for (cell, bits) in first.and_following(regs.len()).zip(dwords) {
                self.problem.values[cell].constant = Some(bits);
            }
        }
        let is_loaded = || inst.memory().is_some() || inst.op().is_none() || inst.is_constrained();
        if self.file.bank == Bank::Scalar && (regs.len() != self.file.wave.mask_dwords().into() || is_loaded()) {
            self.problem.unlike_masks.push((first, regs.len() as u8));
        }
        let width = width.max(regs.len());
        if width == 1 {
            return;
        }
        if inst.memory().is_some() && regs.len() > 1 && !self.problem.is_crowded {
            self.liveness.wide_load(first, regs.len());
        }
        (regs.len()..width).for_each(|_| _ = self.new_value(0, 0));
        self.problem.rows.new_row(first, width, Start::multiple_of(self.file.alignment(width)));
    }

    /// After a page fault the hardware may repeat a run of scalar loads, so one that overwrites what another has read must
    /// be parted from it by a no-op. SGPRs are cheaper than that.
    fn keep_for_replay(&mut self, inst: InstRef) {
        if !self.file.target.xnack().may_be_on() || self.problem.is_crowded {
            return;
        }
        if inst.unit() != Some(Unit::Smem) {
            return self.clause.truncate(0);
        }
        let mut clause = std::mem::take(&mut self.clause);
        for reg in self.kernel.all_regs(inst.srcs) {
            if !clause.contains(&reg) && clause.len() < clause.inline_size() {
                clause.push(reg);
            }
        }
        clause.iter().for_each(|&reg| self.read(reg, self.step.end(), true));
        self.clause = clause;
    }

    fn masks(&mut self, inst: InstRef) {
        if let Kind::Assembly { .. } = inst.kind {
            // It may use VCC without saying so.
            let (step, operand, wish) = (self.step, Operand::None, VccWish::Required);
            return self.problem.masks.extend([false, true].map(|is_def| MaskOperand { step, operand, is_def, wish }));
        }
        let (read, written) = inst.mask_slots();
        let Some(op) = inst.op().filter(|_| read.is_some() || written.is_some()) else { return };
        let wish = match () {
            () if inst.needs_vcc() => VccWish::Required,
            () if op.has_short_form(self.file.target) => VccWish::Shorter,
            () => VccWish::Indifferent,
        };
        let step = self.step;
        let read = read.map(|slot| MaskOperand { step, operand: inst.src(slot), is_def: false, wish });
        let written = written.map(|slot| MaskOperand { step, operand: inst.def(slot), is_def: true, wish });
        self.problem.masks.extend(read.into_iter().chain(written));
    }

    /// A multiply-add whose result replaces its addend has a short form, which can also be issued in a pair.
    fn affinity(&mut self, inst: InstRef) {
        if let (Kind::Op(Op::v_fma_f32), &[Operand::Reg(result)], &[_, _, Operand::Reg(addend)]) =
            (inst.kind, inst.defs, inst.srcs)
            && inst.mods().neg | inst.mods().abs == 0
            && Op::v_fmac_f32.is_on(self.file.target)
            && let (Some(result), Some(addend)) = (self.problem.value(result), self.problem.value(addend))
        {
            self.problem.affinities.push((result, addend));
        }
    }

    fn terminator(&mut self, terminator: &Terminator) {
        self.clause.clear();
        if let Terminator::Jump(_, args) = terminator {
            for &arg in args {
                // A constant is made anew in the parameter's register.
                if self.problem.value(arg).is_some_and(|cell| self.problem.values[cell].constant.is_none()) {
                    self.read(arg, self.step.copied(), true);
                }
            }
        }
        if let Some(&operand) = terminator.mask().filter(|_| self.file.bank == Bank::Scalar) {
            if self.file.holds(self.kernel, operand) {
                self.source(operand, self.file.alignment(self.kernel.regs(&operand).len()));
            }
            self.problem.masks.push(MaskOperand { step: self.step, operand, is_def: false, wish: VccWish::Required });
        }
    }
}
