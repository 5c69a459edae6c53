//! Replaces one file's virtual registers by the ones that they were given, and inserts the copies.
//!
//! Instructions keep their ids. Afterwards no block has a parameter of that file.

use std::ops::Range;

use amdc_isa::{self as isa, Op, WaveSize};

use super::copies::ParallelCopy;
use super::problem::{File, Problem, Source};
use super::rows::Cell;
use super::scan::mask_slots;
use super::segments::Step;
use crate::mir::{Bank, Block, Inst, InstId, Kernel, Kind, Operand, Reg, Terminator};

/// `top` is the number of registers that the cells took. Marks undefined arguments for the checker if `checked`.
pub fn rewrite(kernel: &mut Kernel, file: File, problem: &mut Problem, top: u16, checked: bool) {
    let (out, copy) = (std::mem::take(&mut problem.spare_list), ParallelCopy::default());
    let mut rewriter = Rewriter { kernel, file, problem, top, checked, out, copy, step: Step(0), gathers: 0, moves: 0 };
    for block in rewriter.kernel.blocks.keys() {
        rewriter.block(block);
    }
    problem.spare_list = rewriter.out;
    for data in kernel.blocks.values_mut().filter(|data| !data.params.is_empty()) {
        data.params.retain(|&mut param| problem.value(param).is_none());
    }
}

struct Rewriter<'a> {
    kernel: &'a mut Kernel,
    file: File,
    problem: &'a mut Problem,
    top: u16,
    checked: bool,
    /// The block's new instructions.
    out: Vec<InstId>,
    copy: ParallelCopy,
    step: Step,
    /// The gathers and the moves of earlier steps.
    gathers: usize,
    moves: usize,
}

impl Rewriter<'_> {
    fn block(&mut self, block: Block) {
        let mut insts = std::mem::take(&mut self.kernel[block].insts);
        for &inst in &insts {
            let gathers = self.begin_step();
            self.inst(inst, gathers);
        }
        let gathers = self.begin_step();
        if !self.kernel.terminator_uses(&self.kernel[block].terminator).is_empty()
            || self.kernel[block].terminator.mask().is_some()
        {
            self.terminator(block, gathers);
        }
        insts.clear();
        insts.append(&mut self.out);
        self.kernel[block].insts = insts;
    }

    fn terminator(&mut self, block: Block, gathers: Range<usize>) {
        let mut terminator = std::mem::take(&mut self.kernel[block].terminator);
        if let Some(mask) = terminator.mask_mut().filter(|_| self.file.bank == Bank::Scalar) {
            let source = self.operand(*mask, gathers);
            *mask = self.read_through_vcc(source);
        }
        if let Terminator::Jump(target, args) = &mut terminator {
            let mut params = self.kernel[*target].params.clone().into_iter();
            args.retain(|&mut arg| {
                let Some(param) = params.next().filter(|&param| self.problem.value(param).is_some()) else {
                    return true;
                };
                if arg == Reg::UNDEF && self.checked {
                    let place = self.operand(param.into(), 0..0);
                    self.emit(Inst::of_kind(Kind::Undefined(param), &[place], &[]));
                }
                false
            });
        }
        self.kernel[block].terminator = terminator;
    }

    fn emit(&mut self, inst: Inst) {
        self.out.push(self.kernel.insts.push(inst));
    }

    fn register(&mut self, cell: Cell) -> u16 {
        let cell = self.problem.rows.find(cell);
        self.problem.rows.register(cell).expect("a cell that is used has been placed")
    }

    /// Emits the next step's copies, and returns its gathers.
    #[inline]
    fn begin_step(&mut self) -> Range<usize> {
        let (step, first_gather) = (self.step, self.gathers);
        self.step.0 += 1;
        if self.problem.moves.get(self.moves).is_some_and(|each| each.step == step) {
            self.copy_before(step);
        }
        while self.problem.gathers.get(self.gathers).is_some_and(|gather| gather.step == step) {
            self.gathers += 1;
        }
        first_gather..self.gathers
    }

    #[inline(never)]
    fn copy_before(&mut self, step: Step) {
        while let Some(&each) = self.problem.moves.get(self.moves).filter(|each| each.step == step) {
            self.moves += 1;
            let to = self.register(each.to);
            match each.from {
                Source::Constant(bits) => self.copy.add_constant(to, bits),
                Source::Cell(from) => {
                    let from = self.register(from);
                    self.copy.add_register(to, from);
                }
            }
        }
        self.copy.resolve(self.file, self.top, &mut |inst| self.out.push(self.kernel.insts.push(inst)));
    }

    /// What replaces `operand`, if it is of this file.
    #[inline(always)]
    fn replacement(&mut self, operand: Operand, gathers: Range<usize>) -> Option<Operand> {
        match operand {
            Operand::None | Operand::Fixed(_) => None,
            Operand::WaveTemp(index) => Some(self.file.registers(self.top + u16::from(index), 1)),
            _ => self.file.holds(self.kernel, operand).then(|| self.allocated(operand, gathers)),
        }
    }

    fn operand(&mut self, operand: Operand, gathers: Range<usize>) -> Operand {
        self.replacement(operand, gathers).unwrap_or(operand)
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
        // Only a move of a constant is ever dropped.
        if let Operand::Fixed(_) = self.kernel[id].srcs[0] {
            let result = self.kernel.regs(&self.kernel[id].defs[0]).first().and_then(|&reg| self.problem.value(reg));
            if result.is_some_and(|value| self.problem.values[value].dropped) {
                return;
            }
        }
        let Inst { srcs, old, defs, .. } = self.kernel[id];
        for (slot, &source) in srcs.iter().enumerate() {
            if let Some(source) = self.replacement(source, gathers.clone()) {
                self.kernel[id].srcs[slot] = source;
            }
        }
        if let Some(old) = self.replacement(old, gathers) {
            self.kernel[id].old = old;
        }
        for (slot, &def) in defs.iter().enumerate() {
            if let Some(def) = self.replacement(def, 0..0) {
                self.kernel[id].defs[slot] = def;
            }
        }
        if self.file.bank == Bank::Vector || !self.kernel[id].needs_vcc() {
            return self.out.push(id);
        }
        let (read, written) = mask_slots(&self.kernel[id]);
        if let Some(slot) = read {
            self.kernel[id].srcs[slot] = self.read_through_vcc(self.kernel[id].srcs[slot]);
        }
        self.out.push(id);
        if let Some(slot) = written {
            let home = std::mem::replace(&mut self.kernel[id].defs[slot], isa::Operand::vcc(self.file.wave).into());
            if !matches!(home, Operand::None | Operand::Fixed(isa::Operand::Null)) {
                self.move_mask(home, self.kernel[id].defs[slot]);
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
            self.emit(Inst::new(op, &[to], &[from]));
        }
    }
}
