//! Inline assembly: gives its operands what its constraints ask for, and reads it once to learn what it does.

mod effects;

use amdc_ir::{self as ir, Error, Node, Result, Type, Value};
use amdc_isa as isa;
use amdc_isa::inline::{Argument, Class, Constraints, Input, Output};
use rustc_hash::FxHashSet;

use super::Selector;
use super::condition::{Bool, Holder};
use super::values::{Words, dwords};
use super::word::Word;
use crate::machine::mir::{Assembly, Bank, Binding, Constraint, Kind, Operand, Reg};

/// The most registers of one operand.
const WIDEST: usize = 32;

/// The results or the sources of the instruction.
type Operands = Vec<(Operand, Constraint)>;

/// Where a class of registers puts a value.
#[derive(Clone, Copy)]
struct Home {
    bank: Bank,
    dwords: usize,
    /// The number of its first register, if that is given.
    fixed: Option<u8>,
    /// The special register that it passes through.
    special: Option<isa::Operand>,
}

/// The bank of numbered registers, and the first of them.
fn numbered(register: isa::Operand) -> Option<(Bank, u8)> {
    match register {
        isa::Operand::Sgpr(first, _) => Some((Bank::Scalar, first)),
        isa::Operand::Vgpr(first, _) => Some((Bank::Vector, first)),
        isa::Operand::Agpr(first, _) => Some((Bank::Accumulator, first)),
        _ => None,
    }
}

fn registers(bank: Bank, first: u8, count: u8) -> isa::Operand {
    match bank {
        Bank::Scalar => isa::Operand::Sgpr(first, count),
        Bank::Vector => isa::Operand::Vgpr(first, count),
        Bank::Accumulator => isa::Operand::Agpr(first, count),
    }
}

impl Selector<'_> {
    #[inline(never)]
    pub fn select_assembly(&mut self, value: Value, node: &Node, asm: ir::Asm) -> Result<()> {
        let source = &self.job.module.assembly[asm.id];
        let constraints = Constraints::parse(&source.constraints).map_err(|cause| Error::new(node.pos, cause))?;
        let mut assembly =
            Assembly { source: source.clone(), bindings: Vec::new(), moved_in: Vec::new(), moved_out: Vec::new() };
        let outputs = constraints.outputs.iter().zip(&source.results);
        let homes: Vec<Home> = outputs.map(|(output, &ty)| self.home(output.class, ty)).collect::<Result<_>>()?;
        let mut defs = self.assembly_results(&constraints.outputs, &homes, &mut assembly);
        let srcs = self.assembly_sources(node, &constraints, &homes, &mut assembly)?;
        self.results.insert(value, defs.iter().map(|&(def, _)| def).collect());
        let has_effect =
            self.survey_assembly(&assembly, &constraints.clobbers, &mut defs, &srcs)? || node.op.has_effect();

        let kernel = &mut *self.e.kernel;
        let kind = Kind::Assembly { index: kernel.assemblies.len() as u32, has_effect };
        kernel.assemblies.push(assembly);
        let [results, sources] = [&defs, &srcs].map(|all| all.iter().map(|&(operand, _)| operand).collect::<Vec<_>>());
        let id = kernel.add_operands(kind, &results, &sources, node.pos);
        kernel[self.e.block].insts.push(id);
        for (slot, &(_, constraint)) in defs.iter().chain(&srcs).enumerate().filter(|(_, it)| it.1 != Constraint::Any) {
            kernel.constrain(id, slot, constraint);
        }
        kernel.for_each_reg(&results, |reg| self.e.tables.facts[reg].block = self.e.block);
        Ok(())
    }

    /// Defines a result of the assembly before it.
    #[inline(never)]
    pub fn select_result(&mut self, value: Value, node: &Node, index: u32) {
        let operand = self.results[&node.args[0]][index as usize];
        let words = self.e.words_of(operand);
        if !node.ty.is_bool() {
            return self.define(value, words, self.e.kernel.reg_count());
        }
        let result: Bool = if self.e.all_scalar(&words) {
            Holder::Mask(operand).into()
        } else {
            let word = self.e.readable(words[0]);
            Holder::Lane(self.e.extend(word, 1, false)).into()
        };
        self.define_bool(value, result);
    }

    fn home(&self, class: Class, ty: Type) -> Result<Home> {
        let refuse = |message: String| Err(Error::new(self.e.pos, message));
        let (target, is_mask) = (self.e.target, ty.is_bool() && class.is_scalar());
        let dwords = if is_mask { self.e.wave.mask_dwords().into() } else { dwords(ty) };
        if dwords > WIDEST || (ty.is_bool() && ty.is_vector()) {
            return refuse(format!("inline assembly cannot take or give {ty}"));
        }
        if class.is_accumulator() && !target.has_agprs() {
            return refuse(format!("a constraint asks for AGPRs, and {} has none", target.name()));
        }
        let home = |bank| Home { bank, dwords, fixed: None, special: None };
        let register = match class {
            Class::Scalar => return Ok(home(Bank::Scalar)),
            Class::Vector => return Ok(home(Bank::Vector)),
            Class::Accumulator => return Ok(home(Bank::Accumulator)),
            Class::Named(register) => register,
        };
        let is_special = {
            use isa::Operand::*;
            matches!(register, Vcc | VccLo | VccHi | Exec | ExecLo | ExecHi | M0)
        };
        match (numbered(register), usize::from(register.dwords())) {
            (None, _) if !is_special => refuse(format!("no operand of inline assembly can be in {register}")),
            (None, width) if width == dwords => Ok(Home { special: Some(register), ..home(Bank::Scalar) }),
            // One register stands for as many as the value needs.
            (Some((bank, first)), width) if width == 1 || width == dwords => match self.alignment(bank, dwords) {
                align if first % align == 0 => Ok(Home { fixed: Some(first), ..home(bank) }),
                align => {
                    refuse(format!("{ty} cannot start at {register}: its first register is a multiple of {align}"))
                }
            },
            (_, width) => refuse(format!("{register} has {} bits, and this {ty} takes {}", 32 * width, 32 * dwords)),
        }
    }

    fn alignment(&self, bank: Bank, dwords: usize) -> u8 {
        match (bank, dwords) {
            (_, 1) => 1,
            (Bank::Scalar, 2) => 2,
            (Bank::Scalar, _) => 4,
            _ => 1 + u8::from(self.e.target.needs_aligned_vgprs()),
        }
    }

    fn assembly_results(&mut self, outputs: &[Output], homes: &[Home], assembly: &mut Assembly) -> Operands {
        let result = |(slot, (output, home)): (u8, (&Output, &Home))| {
            assembly.moved_out.extend(home.special.map(|special| (special, slot)));
            assembly
                .bindings
                .push(home.special.map_or(Binding::Result(slot), |it| Binding::Text(Argument::Register(it))));
            let unnamed = if output.is_early { Constraint::EarlyClobber } else { Constraint::Any };
            (self.e.kernel.new_operand(home.bank, home.dwords as u32), home.fixed.map_or(unnamed, Constraint::Fixed))
        };
        (0..).zip(outputs.iter().zip(homes)).map(result).collect()
    }

    fn assembly_sources(
        &mut self,
        node: &Node,
        constraints: &Constraints,
        homes: &[Home],
        assembly: &mut Assembly,
    ) -> Result<Operands> {
        let mut srcs = Operands::new();
        for (input, &arg) in constraints.inputs.iter().zip(&node.args) {
            let (ty, number, slot) = (self.function.ty(arg), assembly.bindings.len(), srcs.len() as u8);
            if let Some(constant) = self.immediate(input, arg) {
                assembly.bindings.push(Binding::Text(Argument::Integer(constant)));
                continue;
            }
            let Some(class) = input.class.or(input.tie.map(|tie| constraints.outputs[tie].class)) else {
                let is_constant = self.function.as_const(arg).is_some();
                let cause =
                    if is_constant { "is a constant that its constraint does not take" } else { "must be a constant" };
                return Err(Error::new(node.pos, format!("operand {number} of this assembly {cause}")));
            };
            let home = self.home(class, ty)?;
            if let Some(tie) = input.tie.filter(|&tie| homes[tie].dwords != home.dwords) {
                return Err(Error::new(
                    node.pos,
                    format!("operand {number} is tied to result {tie}, which has another width"),
                ));
            }
            assembly.moved_in.extend(home.special.map(|special| (special, slot)));
            assembly
                .bindings
                .push(home.special.map_or(Binding::Source(slot), |it| Binding::Text(Argument::Register(it))));
            let named = home.fixed.map_or(Constraint::Any, Constraint::Fixed);
            srcs.push((
                self.assembly_source(arg, home.bank),
                input.tie.map_or(named, |tie| Constraint::Tied(tie as u8)),
            ));
        }
        // A result with given registers keeps the sources out of them by being tied to one of its own.
        for (slot, (output, home)) in (0..).zip(constraints.outputs.iter().zip(homes)) {
            if output.is_early && home.fixed.is_some() && srcs.iter().all(|&(_, it)| it != Constraint::Tied(slot)) {
                let regs: Vec<Reg> = (0..home.dwords).map(|_| self.own_register(home.bank, Word::ZERO)).collect();
                srcs.push((self.e.kernel.operand_of(home.bank, &regs), Constraint::Tied(slot)));
            }
        }
        self.part_sources(&mut srcs);
        Ok(srcs)
    }

    /// The value of `arg`, if it is a constant that `input` takes as text.
    fn immediate(&self, input: &Input, arg: Value) -> Option<i64> {
        let (bits, ty) = (self.function.as_const(arg)?, self.function.ty(arg));
        let unused = if ty.is_bool() { 0 } else { 64 - ty.bits().min(64) };
        let value = (bits << unused) as i64 >> unused;
        input.immediates.iter().any(|immediate| immediate.takes(value, ty.bits())).then_some(value)
    }

    fn assembly_source(&mut self, arg: Value, bank: Bank) -> Operand {
        let mut words: Words = if self.function.ty(arg).is_bool() {
            let value = self.bool(arg);
            match bank {
                Bank::Scalar => {
                    let mask = self.e.ballot(value);
                    self.e.words_of(mask)
                }
                _ => [self.e.bool_to_word(value)].into_iter().collect(),
            }
        } else if bank == Bank::Accumulator {
            self.held_words(arg)
        } else {
            self.words(arg)
        };
        words.iter_mut().filter(|word| **word == Word::Undef).for_each(|word| *word = Word::ZERO);
        if bank != Bank::Accumulator {
            return self.e.tuple(bank, &words);
        }
        let regs: Vec<Reg> = words.iter().map(|&word| self.e.accumulator_with(word)).collect();
        self.e.kernel.operand_of(bank, &regs)
    }

    /// Equal sources share their registers. So one whose registers are given, or will be overwritten, gets a copy.
    fn part_sources(&mut self, srcs: &mut Operands) {
        let free = srcs.iter().filter(|(_, constraint)| *constraint == Constraint::Any);
        let mut taken: FxHashSet<Reg> = free.flat_map(|(source, _)| self.e.kernel.regs(source)).copied().collect();
        for (source, _) in srcs.iter_mut().filter(|(_, constraint)| *constraint != Constraint::Any) {
            let mut regs = self.e.kernel.regs(source).to_vec();
            let bank = self.e.kernel.bank(regs[0]);
            for reg in regs.iter_mut().filter(|reg| !taken.insert(**reg)) {
                *reg = self.own_register(bank, Word::Reg(*reg));
            }
            *source = self.e.kernel.operand_of(bank, &regs);
        }
    }

    /// A new register with the value of `word`.
    fn own_register(&mut self, bank: Bank, word: Word) -> Reg {
        if bank != Bank::Accumulator {
            return self.e.fresh_copy(bank, word);
        }
        let word = self.e.readable(word);
        self.e.accumulator_with(word)
    }
}
