//! Replaces one file's virtual registers by the ones that they were given, and inserts the copies.
//!
//! Instructions keep their ids. Afterwards no block has a parameter of that file.

use std::ops::Range;

use amdc_ir::Pos;
use amdc_isa::{self as isa, Op, WaveSize};
use smallvec::SmallVec;

use super::copies::ParallelCopy;
use super::evict::{Demand, Evictor, NoRoom};
use super::file::File;
use super::problem::{Problem, Source};
use super::rows::Cell;
use super::segments::Step;
use super::too_few_registers;
use crate::machine::mir::{Bank, Block, Constraint, Draft, InstId, Kernel, Kind, Operand, Reg, Terminator};

/// `top` is the number of registers that the cells take. Marks undefined arguments for the checker if `checked`.
pub fn rewrite(
    kernel: &mut Kernel,
    file: File,
    problem: &mut Problem,
    top: u16,
    evictor: Option<Box<Evictor>>,
    checked: bool,
) -> amdc_ir::Result<()> {
    let (out, copy) = (std::mem::take(&mut problem.spare_list), ParallelCopy::default());
    let (step, pos) = (Step(0), Pos::NONE);
    let mut rewriter =
        Rewriter { kernel, file, problem, top, evictor, checked, out, copy, step, pos, gathers: 0, moves: 0 };
    for block in rewriter.kernel.blocks.keys() {
        rewriter.block(block).map_err(|NoRoom| too_few_registers(rewriter.kernel, file, rewriter.pos, top))?;
    }
    problem.spare_list = rewriter.out;
    for data in kernel.blocks.values_mut().filter(|data| !data.params.is_empty()) {
        data.params.retain(|&mut param| problem.value(param).is_none());
    }
    Ok(())
}

struct Rewriter<'a> {
    kernel: &'a mut Kernel,
    file: File,
    problem: &'a mut Problem,
    top: u16,
    evictor: Option<Box<Evictor>>,
    checked: bool,
    /// The block's new instructions.
    out: Vec<InstId>,
    copy: ParallelCopy,
    step: Step,
    pos: Pos,
    /// The gathers and the moves of earlier steps.
    gathers: usize,
    moves: usize,
}

/// What a step does.
#[derive(Clone, Copy)]
enum Action {
    Inst(InstId),
    Leave(Block),
}

impl Rewriter<'_> {
    fn block(&mut self, block: Block) -> Result<(), NoRoom> {
        if let Some(evictor) = &mut self.evictor {
            evictor.enter(self.kernel, &mut self.problem.rows, block, self.step)?;
        }
        let mut insts = std::mem::take(&mut self.kernel[block].insts);
        for &inst in &insts {
            self.pos = self.kernel[inst].pos;
            let gathers = self.begin_step(Action::Inst(inst))?;
            self.inst(inst, gathers);
        }
        let gathers = self.begin_step(Action::Leave(block))?;
        let terminator = &self.kernel[block].terminator;
        if let Some(evictor) = &mut self.evictor {
            terminator.successors().iter().for_each(|&next| evictor.leave(next));
        }
        if !self.kernel.terminator_uses(terminator).is_empty() || terminator.mask().is_some() {
            self.terminator(block, gathers);
        }
        insts.clear();
        insts.append(&mut self.out);
        self.kernel[block].insts = insts;
        Ok(())
    }

    fn terminator(&mut self, block: Block, gathers: Range<usize>) {
        let mut terminator = std::mem::take(&mut self.kernel[block].terminator);
        if let Some(mask) = terminator.mask_mut().filter(|_| self.file.bank == Bank::Scalar) {
            let source = self.replacement(*mask, gathers).unwrap_or(*mask);
            *mask = self.read_through_vcc(source);
        }
        if let Terminator::Jump(target, args) = &mut terminator {
            let mut params = self.kernel[*target].params.clone().into_iter();
            args.retain(|&mut arg| {
                let Some(param) = params.next().filter(|&param| self.problem.value(param).is_some()) else {
                    return true;
                };
                if arg == Reg::UNDEF && self.checked {
                    let place = self.allocated(param.into(), 0..0);
                    self.emit(&Draft::of_kind(Kind::Undefined(param), &[place], &[]));
                }
                false
            });
        }
        self.kernel[block].terminator = terminator;
    }

    fn emit(&mut self, inst: &Draft) {
        self.out.push(self.kernel.add(inst, self.pos));
    }

    fn register(&mut self, cell: Cell) -> u16 {
        let cell = self.problem.rows.find(cell);
        self.problem.rows.register(cell).expect("a cell that is used has been placed")
    }

    /// Emits the next step's copies, and returns its gathers.
    #[inline]
    fn begin_step(&mut self, action: Action) -> Result<Range<usize>, NoRoom> {
        let (step, first_gather) = (self.step, self.gathers);
        self.step.0 += 1;
        while self.problem.gathers.get(self.gathers).is_some_and(|gather| gather.step == step) {
            self.gathers += 1;
        }
        if self.evictor.is_some() || self.problem.moves.get(self.moves).is_some_and(|each| each.step == step) {
            self.copy_before(step, action, first_gather..self.gathers)?;
        }
        Ok(first_gather..self.gathers)
    }

    #[inline(never)]
    fn copy_before(&mut self, step: Step, action: Action, gathers: Range<usize>) -> Result<(), NoRoom> {
        let first = self.moves;
        self.moves += self.problem.moves[first..].iter().take_while(|each| each.step == step).count();
        // A source is where it was before anything moves, and a destination where it is afterwards.
        let mut planned: SmallVec<[(Cell, Result<u16, u32>); 8]> = SmallVec::new();
        for index in first..self.moves {
            let each = self.problem.moves[index];
            let from = match each.from {
                Source::Cell(from) => Ok(self.register(from)),
                Source::Constant(bits) => Err(bits),
            };
            planned.push((self.problem.rows.find(each.to), from));
        }
        if let Some(mut evictor) = self.evictor.take() {
            self.evict(&mut evictor, step, action, gathers)?;
            let written = planned.len();
            for &(cell, from) in &evictor.moved {
                if planned[..written].iter().all(|&(to, _)| to != cell) {
                    planned.push((cell, Ok(from)));
                }
            }
            self.evictor = Some(evictor);
        }
        for (to, from) in planned {
            let to = self.register(to);
            match from {
                Ok(register) => self.copy.add_register(to, register),
                Err(bits) => self.copy.add_constant(to, bits),
            }
        }
        self.copy.resolve(self.file, self.top, &mut |inst| self.out.push(self.kernel.add(&inst, self.pos)));
        Ok(())
    }

    /// Tells the evictor what a step demands.
    fn evict(
        &mut self,
        evictor: &mut Evictor,
        step: Step,
        action: Action,
        gathers: Range<usize>,
    ) -> Result<(), NoRoom> {
        let (kernel, file, problem) = (&*self.kernel, self.file, &mut *self.problem);
        let mut demands: SmallVec<[Demand; 4]> = SmallVec::new();
        let mut clobbers: SmallVec<[Range<u16>; 2]> = SmallVec::new();
        for gather in &problem.gathers[gathers] {
            let (first, width) = (gather.first.unwrap(), kernel.regs(&gather.operand).len());
            let alignment = gather.alignment.max(file.alignment(width));
            demands.push(Demand { first, width: width as u16, alignment, fixed: gather.fixed.map(u16::from) });
        }
        match action {
            Action::Inst(id) => {
                let inst = kernel.inst(id);
                for (slot, def) in inst.defs.iter().enumerate() {
                    let (regs, constraint) = (kernel.regs(def), inst.def_constraint(slot));
                    let fixed = if let Constraint::Fixed(register) = constraint { Some(register.into()) } else { None };
                    if constraint == Constraint::Clobber {
                        clobbers.push(file.numbers(*def));
                    } else if let Some(first) = regs.first().and_then(|&reg| problem.value(reg))
                        && (regs.len() > 1 || fixed.is_some())
                    {
                        demands.push(Demand {
                            first,
                            width: regs.len() as u16,
                            alignment: file.alignment(regs.len()),
                            fixed,
                        });
                    }
                }
            }
            Action::Leave(block) => {
                if let Terminator::Jump(target, _) = kernel[block].terminator {
                    let start = problem.first_step(target).start();
                    if evictor.restore(&mut problem.rows, step, target, start) {
                        return Ok(());
                    }
                }
            }
        }
        demands.iter_mut().for_each(|demand| demand.first = problem.rows.find(demand.first));
        evictor.step(&mut problem.rows, step, &demands, &clobbers)
    }

    /// What replaces `operand`, if it is of this file.
    #[inline(always)]
    fn replacement(&mut self, operand: Operand, gathers: Range<usize>) -> Option<Operand> {
        match operand {
            Operand::None | Operand::Fixed(_) | Operand::Slot(_) => None,
            Operand::WaveSum { bank, first, len } => {
                let start = (self.top + u16::from(Operand::WAVE_SUM_SLACK)) & !1;
                (self.file.bank == bank).then(|| self.file.registers(start + u16::from(first), len.into()))
            }
            Operand::WaveTemp(index) => {
                (self.file.bank == Bank::Vector).then(|| self.file.registers(self.top + u16::from(index), 1))
            }
            _ => self.file.holds(self.kernel, operand).then(|| self.allocated(operand, gathers)),
        }
    }

    fn allocated(&mut self, operand: Operand, gathers: Range<usize>) -> Operand {
        let (cell, width) = match operand {
            Operand::Reg(reg) if gathers.is_empty() => (self.problem.value(reg), 1),
            _ => {
                let cell = self.problem.first_cell(self.kernel, &self.problem.gathers[gathers], &operand);
                (cell, self.kernel.regs(&operand).len())
            }
        };
        // An operand without a cell is undefined, so any register will do.
        self.file.registers(cell.map_or(0, |cell| self.register(cell)), width)
    }

    fn inst(&mut self, id: InstId, gathers: Range<usize>) {
        let inst = self.kernel.inst(id);
        // Only a move of a constant is ever dropped.
        if let ([def], [Operand::Fixed(_)]) = (inst.defs, inst.srcs) {
            let result = self.kernel.regs(def).first().and_then(|&reg| self.problem.value(reg));
            if result.is_some_and(|value| self.problem.values[value].dropped) {
                return;
            }
        }
        let (defs, srcs) = self.kernel.operand_places(id);
        for place in srcs {
            if let Some(source) = self.replacement(self.kernel[place], gathers.clone()) {
                self.kernel[place] = source;
            }
        }
        for place in defs {
            if let Some(def) = self.replacement(self.kernel[place], 0..0) {
                self.kernel[place] = def;
            }
        }
        if self.file.bank != Bank::Scalar || !self.kernel[id].needs_vcc() {
            return self.out.push(id);
        }
        let (read, written) = self.kernel[id].mask_slots();
        if let Some(slot) = read {
            let vcc = self.read_through_vcc(self.kernel.inst(id).src(slot));
            self.kernel.operands_mut(id).1[slot] = vcc;
        }
        self.out.push(id);
        if let Some(slot) = written {
            let vcc = isa::Operand::vcc(self.file.wave).into();
            let home = std::mem::replace(&mut self.kernel.operands_mut(id).0[slot], vcc);
            if home != isa::Operand::Null.into() {
                self.move_mask(home, vcc);
            }
        }
    }

    fn read_through_vcc(&mut self, mask: Operand) -> Operand {
        let vcc = isa::Operand::vcc(self.file.wave).into();
        self.move_mask(vcc, mask);
        vcc
    }

    fn move_mask(&mut self, to: Operand, from: Operand) {
        if to != from {
            let op = if self.file.wave == WaveSize::Wave64 { Op::s_mov_b64 } else { Op::s_mov_b32 };
            self.emit(&Draft::new(op, &[to], &[from]));
        }
    }
}
