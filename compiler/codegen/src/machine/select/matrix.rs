//! Matrix products, and the choice between VGPRs and AGPRs for their sums.
//!
//! A sum in AGPRs stays there while it is only renamed or passed to blocks. Any other user reads it into VGPRs itself.

use amdc_ir::{self as ir, Error, Layout, Node, Product, Result, Value};
use amdc_isa::inline::Class;
use amdc_isa::{self as isa, Broadcast, Element, Matrix, Mods, Op};
use cranelift_entity::EntitySet;

use super::emitter::Emitter;
use super::values::{Words, dwords};
use super::word::Word;
use super::{Job, Selector};
use crate::machine::mir::{Bank, Draft, Operand, Reg};
use crate::middle::analysis::result_class;

/// Sums are followed through this many levels of loops. Beyond, they are copied.
const ROUNDS: usize = 4;

/// Whether `node` only renames the dwords of its operands.
pub fn renames(node: &Node) -> bool {
    use ir::Op::*;
    matches!(node.op, Bitcast | PerLane) || matches!(node.op, Vector | Extract | Trunc) && node.ty.lane_bits() >= 32
}

/// The values that are kept in AGPRs, if the kernel's sums go there.
pub fn accumulators(Job { module, function, shape, mode, .. }: Job) -> Option<EntitySet<Value>> {
    let is_asked_for = |node: &Node| result_class(module, function, node).is_some_and(Class::is_accumulator);
    let is_product = |node: &Node| matches!(node.op, ir::Op::Mma(_)) || is_asked_for(node);
    if !mode.target.has_agprs() || !function.values.values().any(is_product) {
        return None;
    }
    let blocks = || shape.layout.places.values().map(|place| &function[place.source]);
    let mut sums = EntitySet::with_capacity(function.values.len());
    for data in (0..ROUNDS).flat_map(|_| blocks()) {
        for &value in &data.insts {
            let node = &function[value];
            if is_product(node) || renames(node) && node.args.iter().any(|&arg| sums.contains(arg)) {
                sums.insert(value);
            }
        }
        for edge in data.terminator.edges() {
            for (&param, &arg) in function[edge.block].params.iter().zip(&edge.args) {
                if sums.contains(arg) {
                    sums.insert(param);
                }
            }
        }
    }
    let carried = |params: &[Value]| {
        params.iter().filter(|&&param| sums.contains(param)).map(|&param| dwords(function.ty(param)) as u32).sum()
    };
    // Every other use of an AGPR costs a copy, so they are taken only where the sums would crowd the VGPRs.
    let most: u32 = blocks().map(|data| carried(&data.params)).max().unwrap_or(0);
    let pays = 2 * most > mode.max_vgprs && most <= mode.max_agprs;
    (pays || !mode.target.has_unified_agprs() || function.values.values().any(is_asked_for)).then_some(sums)
}

fn element(element: ir::Element) -> Element {
    use ir::Element::*;
    match element {
        F64 => Element::F64,
        F32 => Element::F32,
        Xf32 => Element::Xf32,
        F16 => Element::F16,
        Bf16 => Element::Bf16,
        Fp8 | Fp8Fnuz => Element::Fp8,
        Bf8 | Bf8Fnuz => Element::Bf8,
        Fp6 => Element::Fp6,
        Bf6 => Element::Bf6,
        Fp4 => Element::Fp4,
        I8 | U8 => Element::I8,
        I4 | U4 => Element::I4,
        _ => Element::I32,
    }
}

/// The bits of `neg` that make integer factors signed.
pub fn signs(a: ir::Element, b: ir::Element) -> u8 {
    u8::from(!a.is_unsigned()) | u8::from(!b.is_unsigned()) << 1
}

fn instruction(product: Product) -> (Matrix, Mods) {
    let Product { m, n, k, blocks, cbsz, abid, blgp, clamp, .. } = product;
    let [a, b, c] = [product.a, product.b, product.c].map(element);
    let (mut matrix, mut mods) = (Matrix { m, n, k, blocks, a, b, c }, Mods { clamp, ..Mods::default() });
    if product.mixes_widths() {
        let code = |element| Element::SMALL_FLOATS.iter().position(|&it| it == element).unwrap_or(0) as u8;
        mods.imm = Broadcast { cbsz: code(a), abid: 0, blgp: code(b) }.imm();
        (matrix.a, matrix.b) = (Element::F8F6F4, Element::F8F6F4);
    } else if product.layout == Layout::Cdna {
        mods.imm = Broadcast { cbsz, abid, blgp }.imm();
    } else if c.is_integer() {
        mods.neg = signs(product.a, product.b);
    }
    mods.op_sel = u8::from(product.high) << 2;
    (matrix, mods)
}

impl Selector<'_> {
    #[inline(never)]
    pub fn select_product(&mut self, node: &Node, product: Product) -> Result<Words> {
        let (target, (matrix, mods)) = (self.e.target, instruction(product));
        let Some(op) = matrix.op(target).filter(|_| product.is_on(target.name())) else {
            let error = Error::new(node.pos, format!("{} has no matrix product `{product}`", target.name()));
            return Err(error.with_help("`has_mma` tells which it has, and `std:matrix` runs on every target"));
        };
        let (lanes, wanted) = (self.e.wave.lanes(), product.wave_size(node.ty));
        if lanes != wanted {
            return Err(Error::new(node.pos, format!("this matrix product is for waves of {wanted}, not {lanes}")));
        }
        let bank = if self.accumulators.is_some() { Bank::Accumulator } else { Bank::Vector };
        let ([a, b], sum) = ([0, 1].map(|at| self.words(node.args[at])), self.held_words(node.args[2]));
        let mut inst = Draft { mods, ..Draft::new(op, &[], &[self.e.vgprs(&a), self.e.vgprs(&b)]) };
        // The other halves of such sums are those that the result's registers held.
        let keeps_halves = product.layout == Layout::Rdna3 && product.c.bits() == 16;
        let takes_constant = (target.has_unified_agprs() || !target.has_agprs()) && !keeps_halves;
        let constant = inline_sum(&sum, matrix).filter(|_| takes_constant);
        let factors: Words = a.iter().chain(&b).copied().collect();
        inst.srcs[2] = constant.unwrap_or_else(|| self.e.own_tuple(bank, &sum, &factors));
        if self.job.shape.others_wait.contains(self.e.block) {
            return Ok(self.e.multiply_aside(inst, bank, sum.len() as u8, keeps_halves));
        }
        inst.defs[0] = self.e.kernel.new_operand(bank, sum.len() as u32);
        match constant {
            Some(_) => inst.early_clobber = matrix.clobbers_early(target),
            None => inst.old = inst.srcs[2],
        }
        let result = self.e.push(inst);
        Ok(self.e.words_of(result))
    }
}

/// The inline constant that every element of `sum` is.
fn inline_sum(sum: &[Word], matrix: Matrix) -> Option<Operand> {
    let bits = sum[0].constant().filter(|&bits| sum.iter().all(|word| word.constant() == Some(bits)))?;
    let constant = isa::Operand::constant(bits.into(), matrix.constant_type())?;
    Some(constant.into()).filter(|constant: &Operand| bits == 0 || matrix.c.bits() == 32 && !constant.is_literal())
}

impl Emitter<'_> {
    /// A tuple that may be overwritten while `others` are still being read.
    fn own_tuple(&mut self, bank: Bank, words: &[Word], others: &[Word]) -> Operand {
        let own = |&word: &Word| match word {
            _ if bank == Bank::Accumulator => self.accumulator_with(word),
            Word::Reg(reg) if !self.is_scalar(word) && !others.contains(&word) => reg,
            _ => self.fresh_copy(bank, word),
        };
        let regs: Vec<Reg> = words.iter().map(own).collect();
        self.kernel.operand_of(bank, &regs)
    }

    /// The instruction writes all lanes, and the registers of those that wait elsewhere hold values of their own path.
    /// So its result goes to registers that nothing else uses, and the active lanes copy theirs.
    fn multiply_aside(&mut self, mut inst: Draft, bank: Bank, len: u8, keeps_halves: bool) -> Words {
        let temps = if bank == Bank::Vector { &mut self.kernel.wave_temps } else { &mut self.kernel.accumulator_temps };
        *temps = (*temps).max(len + Operand::WAVE_SUM_SLACK);
        let dword = |first| Operand::WaveSum { bank, first, len: 1 };
        for (first, reg) in (0..).zip(self.kernel.regs(&inst.srcs[2]).to_vec()).filter(|_| keeps_halves) {
            self.push(Draft::new(Op::v_mov_b32, &[dword(first)], &[reg.into()]));
        }
        inst.defs[0] = Operand::WaveSum { bank, first: 0, len };
        self.push(inst);
        let op = if bank == Bank::Vector { Op::v_mov_b32 } else { Op::v_accvgpr_read_b32 };
        let copy = |first| {
            let reg = self.kernel.new_reg(Bank::Vector);
            self.push(Draft::new(op, &[reg.into()], &[dword(first)]));
            Word::Reg(reg)
        };
        (0..len).map(copy).collect()
    }

    pub fn is_accumulator(&self, word: Word) -> bool {
        matches!(word, Word::Reg(reg) if self.kernel.bank(reg) == Bank::Accumulator)
    }

    /// `word` if it is an AGPR, or else a new one with its value.
    pub fn accumulator_with(&mut self, word: Word) -> Reg {
        let source = match (word, self.operand(word.into(), isa::Type::B32)) {
            (Word::Reg(reg), _) if self.is_accumulator(word) => return reg,
            (Word::Const(_) | Word::Undef, constant) if !self.kernel.uses_constant_bus(constant) => constant,
            _ => self.vgprs(&[word]),
        };
        let reg = self.kernel.new_reg(Bank::Accumulator);
        self.push(Draft::new(Op::v_accvgpr_write_b32, &[reg.into()], &[source]));
        reg
    }

    /// `word`, in a VGPR if it is in an AGPR.
    #[inline(never)]
    pub fn readable(&mut self, word: Word) -> Word {
        let (Word::Reg(source), true) = (word, self.is_accumulator(word)) else { return word };
        let result = self.shared(Op::v_accvgpr_read_b32, &[word.into()], |emitter| {
            let reg = emitter.kernel.new_reg(Bank::Vector);
            emitter.push(Draft::new(Op::v_accvgpr_read_b32, &[reg.into()], &[source.into()]))
        });
        self.word_of(result)
    }
}
