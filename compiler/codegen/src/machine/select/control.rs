//! Blocks, their parameters and their terminators.

use amdc_ir::{self as ir, Edge, Result, Value, limits};
use cranelift_entity::EntityRef;

use super::Selector;
use super::condition::Holder;
use super::values::{Words, dwords};
use super::word::Word;
use crate::machine::mir::{Bank, Block, BlockData, Reg, Regs, Terminator, Test};
use crate::middle::shape::Class;

impl Selector<'_> {
    pub fn select_blocks(&mut self) -> Result<()> {
        let places = &self.job.shape.layout.places;
        // A block costs about the memory of two instructions, and an argument that of the copy which it may need.
        let mut control_size = 2 * places.len();
        self.check_size(control_size)?;
        for place in places.values() {
            self.e.kernel.blocks.push(BlockData {
                loop_depth: place.loop_depth,
                latch: place.latch,
                ..BlockData::default()
            });
        }
        for (block, place) in places {
            self.e.enter(block);
            let data = &self.function[place.source];
            if block.index() > 0 {
                data.params.iter().for_each(|&param| self.declare_param(param));
            } else if let Some(family) = self.job.family {
                self.enter_member(family);
            }
            if !data.insts.is_empty() {
                let list = self.e.kernel.new_list(data.insts.len() + data.insts.len() / 2);
                let earlier = std::mem::replace(&mut self.e.kernel[block].insts, list);
                self.e.kernel[block].insts.extend(earlier);
            }
            for &inst in &data.insts {
                self.select(inst).map_err(|error| error.or_at(self.function.pos))?;
                self.check_size(control_size)?;
            }
            self.e.kernel[block].terminator = match &data.terminator {
                ir::Terminator::Jump(edge) => Terminator::Jump(place.successors[0], self.pass_arguments(edge)),
                ir::Terminator::Branch(condition, _) => {
                    let condition = self.bool(*condition);
                    let (test, flipped) = self.e.branch_test(condition, self.job.shape.diverges[block]);
                    Terminator::Branch(test, [0, 1].map(|side| place.successors[side ^ usize::from(flipped)]))
                }
                ir::Terminator::Return(results) => {
                    self.select_return(results);
                    Terminator::Return
                }
                ir::Terminator::Unreachable => Terminator::Return,
            };
            if let Terminator::Jump(_, args) = &self.e.kernel[block].terminator {
                control_size += args.len();
            }
            self.check_size(control_size)?;
        }
        Ok(())
    }

    fn check_size(&self, control_size: usize) -> Result<()> {
        let size = self.e.kernel.insts.len() + control_size;
        limits::check(size, limits::MACHINE_INSTRUCTIONS, "machine instructions in a kernel", self.function.pos)
    }

    /// The bank of a parameter of `block`. Lanes that arrive at different times cannot share a mask.
    fn param_bank(&self, block: Block, param: Value) -> Bank {
        let is_scalar = match self.function.ty(param).is_bool() {
            true => !self.job.shape.waiting.is_waited_at(block),
            false => self.job.shape.classes[param] == Class::Scalar,
        };
        match &self.accumulators {
            _ if is_scalar => Bank::Scalar,
            Some(sums) if sums.contains(param) => Bank::Accumulator,
            _ => Bank::Vector,
        }
    }

    fn declare_param(&mut self, param: Value) {
        let (block, ty) = (self.e.block, self.function.ty(param));
        let bank = self.param_bank(block, param);
        let first_new = self.e.kernel.reg_count();
        let count =
            if ty.is_bool() && bank == Bank::Scalar { self.e.wave.mask_dwords().into() } else { dwords(ty) as u32 };
        let operand = self.e.kernel.new_operand(bank, count);
        let mut words = self.e.words_of(operand);
        for reg in (first_new..self.e.kernel.reg_count()).map(Reg::new) {
            self.e.kernel[block].params.push(reg);
            self.e.tables.facts[reg].block = block;
        }
        if !ty.is_bool() {
            self.apply_known_bits(param, &mut words, first_new);
            return self.values.set(param, &words);
        }
        let value = match (bank, self.job.shape.classes[param]) {
            (Bank::Vector | Bank::Accumulator, _) => Holder::Lane(words[0]).into(),
            (Bank::Scalar, Class::Scalar) => self.e.bool_of_full_mask(operand),
            (Bank::Scalar, _) => Holder::Mask(operand).into(),
        };
        self.values.set_bool(param, value);
    }

    fn pass_arguments(&mut self, edge: &Edge) -> Regs {
        let (block, target) = (self.e.block, self.job.shape.layout.place_of(edge.block));
        if edge.args.is_empty() {
            return Regs::new();
        }
        let branch = self.branch_before(block);
        let tail = branch.map(|branch| self.take_scc_test(branch));
        self.e.block = branch.unwrap_or(block);
        let mut args = Regs::new();
        for (&param, &arg) in self.function[edge.block].params.iter().zip(&edge.args) {
            let bank = self.param_bank(target, param);
            for word in self.argument_words(arg, bank) {
                args.push(match word {
                    Word::Undef => Reg::UNDEF,
                    Word::Reg(reg) if self.e.kernel.bank(reg) == bank => reg,
                    _ if bank == Bank::Accumulator => self.e.accumulator_with(word),
                    Word::Reg(_) if bank == Bank::Scalar => self.e.reg_in(bank, word),
                    _ => self.e.fresh_copy(bank, word),
                });
            }
        }
        let filled = std::mem::replace(&mut self.e.block, block);
        self.e.kernel[filled].insts.extend(tail.into_iter().flatten());
        args
    }

    fn argument_words(&mut self, arg: Value, bank: Bank) -> Words {
        if !self.function.ty(arg).is_bool() {
            return if bank == Bank::Accumulator { self.held_words(arg) } else { self.words(arg) };
        }
        let value = self.bool(arg);
        if bank == Bank::Vector {
            return [self.e.bool_to_word(value)].into_iter().collect();
        }
        let mask = self.e.mask(value);
        self.e.words_of(mask)
    }

    /// If `block` is only an edge of a branch, and in the same loop: that branch's block. Making the edge's arguments
    /// there lets the edge stay empty, which saves a jump or a whole `else`.
    fn branch_before(&self, block: Block) -> Option<Block> {
        let layout = &self.job.shape.layout;
        let (place, before) = (&layout[block], &layout[layout[block].dominator]);
        let is_edge =
            self.function[place.source].insts.is_empty() && place.entries == 1 && before.successors.len() == 2;
        let joins = layout[place.successors[0]].entries > 1 && layout[place.successors[0]].latch.is_none();
        (is_edge && joins && place.header == before.header).then_some(place.dominator)
    }

    /// Takes the instructions that set SCC for the block's branch off its end.
    fn take_scc_test(&mut self, block: Block) -> Vec<crate::machine::mir::InstId> {
        let kernel = &mut *self.e.kernel;
        let insts = &kernel[block].insts;
        let start = match kernel[block].terminator {
            Terminator::Branch(Test::Scc, _) => insts.iter().rposition(|&id| !kernel[id].reads_scc()).unwrap_or(0),
            _ => insts.len(),
        };
        kernel[block].insts.split_off(start)
    }
}
