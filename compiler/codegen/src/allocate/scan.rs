//! Reads a kernel once, in layout order, and notes each value's definition and uses and each operand's demands.

use amdc_isa::{self as isa, Form, Format, Op, Type, Unit};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::liveness::Liveness;
use super::problem::{File, Gather, MaskOperand, Problem, Value, VccWish};
use super::rows::{Cell, Start};
use super::segments::{Point, Segment, Step};
use crate::mir::{Bank, Block, Inst, Kernel, Kind, Operand, Reg, Terminator};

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
    problem.reset(kernel);
    liveness.reset(kernel);
    let mut scan = Scan {
        kernel,
        file,
        problem,
        liveness,
        block: Block::new(0),
        step: Step(0),
        weight: 1,
        clause: SmallVec::new(),
    };
    scan.entry(entry);
    for (block, data) in kernel.blocks.iter() {
        scan.block = block;
        scan.weight = 1 << (3 * data.loop_depth).min(15);
        scan.liveness.enter(block, data);
        for &param in data.params.iter().filter(|&&param| kernel.bank(param) == file.bank) {
            scan.define(param, scan.step.start());
        }
        for &inst in &data.insts {
            scan.inst(&kernel[inst]);
            scan.step.0 += 1;
        }
        scan.terminator(&data.terminator);
        scan.step.0 += 1;
    }
    liveness.finish(kernel, problem);
}

/// The dwords that `inst` makes, if all that it does is to move a constant.
#[inline]
pub fn constant_of(inst: &Inst) -> Option<[u32; 2]> {
    let Operand::Fixed(source) = inst.srcs[0] else { return None };
    let ty = match inst.kind {
        Kind::Op(Op::v_mov_b32 | Op::s_mov_b32) => Type::B32,
        Kind::Op(Op::v_mov_b64 | Op::s_mov_b64) => Type::B64,
        _ => return None,
    };
    let is_plain = matches!(inst.form, Form::Native | Form::Vop3) && inst.old.is_none();
    let bits = source.value(ty).filter(|_| is_plain && inst.mods.neg | inst.mods.abs == 0)?;
    Some([bits as u32, (bits >> 32) as u32])
}

/// The lane masks that `inst` reads, as slots of its sources, and those that it writes, as slots of its results.
#[inline]
pub fn mask_slots(inst: &Inst) -> (Option<usize>, Option<usize>) {
    inst.info().map_or((None, None), |info| (info.mask_source.map(usize::from), info.mask_result.map(usize::from)))
}

/// Where tuples are aligned, so are a single address of an image access and the data of a GWS instruction.
pub fn source_alignment(file: File, inst: &Inst, slot: usize, width: usize) -> u8 {
    let is_special = || inst.kind == Kind::GwsInit || inst.info().is_some_and(|info| info.format == Format::Image);
    file.alignment(if slot == 0 && file.target.needs_aligned_vgprs() && is_special() { width.max(2) } else { width })
}

/// In the lane's graph: whether `inst` starts whole-wave code (true) or ends it (false).
pub fn switches_all_lanes(inst: &Inst) -> Option<bool> {
    let restores = matches!(inst.defs[0], Operand::Fixed(isa::Operand::Exec | isa::Operand::ExecLo));
    (restores || inst.info().is_some_and(|info| info.has(isa::Flags::WRITES_EXEC))).then_some(!restores)
}

struct Scan<'a> {
    kernel: &'a Kernel,
    file: File,
    problem: &'a mut Problem,
    liveness: &'a mut Liveness,
    block: Block,
    step: Step,
    weight: u32,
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
        self.problem.values.push(Value { block, start, end, weight: self.weight, ..Value::default() });
        self.problem.rows.new_cell()
    }

    /// A parameter holds its register for a point, and a result to the end of its step.
    fn define(&mut self, reg: Reg, start: Point) {
        let end = if start.is_multiple_of(4) { start + 1 } else { Step(start / 4).end() };
        self.problem.value_of[reg.index()] = self.new_value(start, end).into();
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
        value.weight = value.weight.saturating_add(self.weight);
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

    /// Notes an operand that is read. `tied` is the result's first cell, if it must start as this operand.
    fn source(&mut self, operand: Operand, alignment: u8, tied: Option<Cell>) {
        let (kernel, step) = (self.kernel, self.step);
        let regs = kernel.regs(&operand);
        let mut earlier = self.problem.gathers.iter().rev().take_while(|gather| gather.step == step);
        if earlier.any(|gather| kernel.regs(&gather.operand) == regs) {
            return;
        }
        let is_gathered = regs.len() > 1 || alignment > 1 || tied.is_some();
        for &reg in regs {
            self.read(reg, step.write(), !is_gathered);
        }
        if is_gathered {
            let (block_start, first, is_tie) = (self.problem.first_step(self.block), tied.into(), tied.is_some());
            self.problem.gathers.push(Gather { step, block_start, operand, alignment, first, is_tie });
        }
    }

    fn inst(&mut self, inst: &Inst) {
        let (kernel, file) = (self.kernel, self.file);
        let is_tied = !kernel.regs(&inst.old).is_empty() && file.holds(kernel, inst.defs[0]);
        if is_tied {
            self.source(inst.old, 1, Some(self.problem.rows.next_cell()));
        }
        let are_singles_free = !is_tied && source_alignment(file, inst, 0, 1) == 1;
        for (slot, operand) in inst.srcs.iter().enumerate() {
            match *operand {
                Operand::Reg(reg) if are_singles_free => self.read(reg, self.step.write(), true),
                Operand::Reg(_) | Operand::Tuple(_) if file.holds(kernel, *operand) => {
                    self.source(*operand, source_alignment(file, inst, slot, kernel.regs(operand).len()), None);
                }
                _ => {}
            }
        }
        let start = if inst.early_clobber && !is_tied { self.step.read() } else { self.step.write() };
        if file.holds(kernel, inst.defs[0]) {
            self.result(inst, kernel.regs(&inst.defs[0]), start, kernel.regs(&inst.old).len());
        }
        if file.holds(kernel, inst.defs[1]) {
            self.result(inst, kernel.regs(&inst.defs[1]), start, 0);
        }
        match file.bank {
            Bank::Scalar => {
                self.masks(inst);
                self.keep_for_replay(inst);
            }
            Bank::Vector => self.affinity(inst),
        }
    }

    /// Notes a result, whose row has at least `width` cells.
    fn result(&mut self, inst: &Inst, regs: &[Reg], start: Point, width: usize) {
        let first = self.problem.rows.next_cell();
        regs.iter().for_each(|&reg| self.define(reg, start));
        if let Some(dwords) = constant_of(inst) {
            self.problem.constants.push((first, regs.len() as u8));
            for (cell, bits) in first.and_following(regs.len()).zip(dwords) {
                self.problem.values[cell].constant = Some(bits);
            }
        }
        let is_loaded = inst.memory.is_some() || inst.op().is_none();
        if self.file.bank == Bank::Scalar && (is_loaded || regs.len() != self.file.wave.mask_dwords().into()) {
            self.problem.unlike_masks.push((first, regs.len() as u8));
        }
        let width = width.max(regs.len());
        if width == 1 {
            return;
        }
        if inst.memory.is_some() && regs.len() > 1 {
            self.liveness.wide_load(first, regs.len());
        }
        (regs.len()..width).for_each(|_| _ = self.new_value(0, 0));
        self.problem.rows.new_row(first, width, Start::multiple_of(self.file.alignment(width)));
    }

    /// After a page fault the hardware may repeat a run of scalar loads, so one that overwrites what another has read must
    /// be parted from it by a no-op. SGPRs are cheaper than that.
    fn keep_for_replay(&mut self, inst: &Inst) {
        if !self.file.target.xnack().may_be_on() {
            return;
        }
        if inst.unit() != Some(Unit::Smem) {
            return self.clause.truncate(0);
        }
        let mut clause = std::mem::take(&mut self.clause);
        for reg in self.kernel.uses(inst) {
            if !clause.contains(&reg) && clause.len() < clause.inline_size() {
                clause.push(reg);
            }
        }
        clause.iter().for_each(|&reg| self.read(reg, self.step.end(), true));
        self.clause = clause;
    }

    fn masks(&mut self, inst: &Inst) {
        let (read, written) = mask_slots(inst);
        let Some(op) = inst.op().filter(|_| read.is_some() || written.is_some()) else { return };
        let wish = match () {
            () if inst.needs_vcc() => VccWish::Required,
            () if op.has_short_form(self.file.target) => VccWish::Shorter,
            () => VccWish::Indifferent,
        };
        let step = self.step;
        let read = read.map(|slot| MaskOperand { step, operand: inst.srcs[slot], is_def: false, wish });
        let written = written.map(|slot| MaskOperand { step, operand: inst.defs[slot], is_def: true, wish });
        self.problem.masks.extend(read.into_iter().chain(written));
    }

    /// A multiply-add whose result replaces its addend has a short form, which can also be issued in a pair.
    fn affinity(&mut self, inst: &Inst) {
        if let (Kind::Op(Op::v_fma_f32), Operand::Reg(result), Operand::Reg(addend)) =
            (inst.kind, inst.defs[0], inst.srcs[2])
            && inst.mods.neg | inst.mods.abs == 0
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
                self.source(operand, self.file.alignment(self.kernel.regs(&operand).len()), None);
            }
            self.problem.masks.push(MaskOperand { step: self.step, operand, is_def: false, wish: VccWish::Required });
        }
    }
}
