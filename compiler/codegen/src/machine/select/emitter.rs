//! Appends ALU instructions, with operands that are legal, and reuses what has been computed already.

use std::hash::Hasher;

use amdc_ir::Pos;
use amdc_ir::Symbol;
use amdc_isa::{self as isa, Flags, Mods, Op, Target, Type, WaveSize};
use cranelift_entity::{EntityRef, SecondaryMap};
use hashbrown::HashTable;
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use super::word::{Origin, Pair, RegFacts, Source, Word, pair_constant};
use crate::machine::mir::{Bank, Block, Draft, Illegal, InstId, Kernel, Operand, Reg};
use crate::middle::shape::Layout;

/// A result is reused only within this many instructions of its last use, since keeping it costs a register.
const REUSE_DISTANCE: [u32; 2] = [400, 150];
/// How many SGPRs and VGPRs one nest of loops may spend on copies that are made before it.
const HOISTED_COPIES: [u32; 2] = [32, 12];

/// An earlier result.
#[derive(Clone, Copy)]
struct Available {
    result: Operand,
    block: Block,
    last_use: u32,
}

/// An instruction that has been emitted.
struct Computed {
    hash: u64,
    op: Op,
    sources: [Source; 3],
    available: Available,
}

/// The tables of an [`Emitter`], which outlive it.
#[derive(Default)]
pub struct Tables {
    pub facts: SecondaryMap<Reg, RegFacts>,
    /// Whether any register's origin is one that SDWA, `op_sel` or a load's extension could stand for.
    pub has_subdwords: bool,
    computed: Vec<Computed>,
    /// Places in `computed`.
    results: HashTable<u32>,
    /// By what is copied, where to, and which of several copies in one tuple it is.
    copies: FxHashMap<(Word, Bank, u8), Available>,
}

pub struct Emitter<'a> {
    pub kernel: &'a mut Kernel,
    pub tables: &'a mut Tables,
    pub layout: &'a Layout,
    pub target: Target,
    pub wave: WaveSize,
    /// Where instructions go.
    pub block: Block,
    /// Where the user wrote what is being selected.
    pub pos: Pos,
    hoisted: [u32; 2],
}

impl<'a> Emitter<'a> {
    pub fn new(
        kernel: &'a mut Kernel,
        tables: &'a mut Tables,
        layout: &'a Layout,
        target: Target,
        wave: WaveSize,
    ) -> Self {
        tables.facts.clear();
        tables.has_subdwords = false;
        tables.computed.clear();
        tables.results.clear();
        tables.copies.clear();
        Emitter { pos: kernel.pos, kernel, tables, layout, target, wave, block: Block::new(0), hoisted: [0; 2] }
    }

    /// Makes room for the code of about this many IR values.
    pub fn reserve(&mut self, values: usize) {
        self.kernel.reserve(values + values / 4);
        self.tables.computed.reserve(values / 2);
        self.tables.facts.resize(values + values / 2);
    }

    pub fn enter(&mut self, block: Block) {
        self.block = block;
        if self.layout[block].loop_depth == 0 {
            self.hoisted = [0; 2];
        }
    }

    pub fn has(&self, op: Op) -> bool {
        op.is_on(self.target)
    }

    /// Appends `inst` as it is, and returns its first result.
    pub fn push(&mut self, inst: Draft) -> Operand {
        let id = self.kernel.append(self.block, &inst, self.pos);
        let facts = RegFacts { block: self.block, definition: id.into(), ..RegFacts::default() };
        self.kernel.for_each_reg(&inst.defs, |reg| self.tables.facts[reg] = facts);
        inst.defs[0]
    }

    pub fn definition(&self, reg: Reg) -> Option<InstId> {
        self.tables.facts[reg].definition.expand()
    }

    /// Whether the scalar unit can read it.
    pub fn is_scalar(&self, word: Word) -> bool {
        !matches!(word, Word::Reg(reg) if self.kernel.bank(reg) != Bank::Scalar)
    }

    pub fn all_scalar(&self, words: &[Word]) -> bool {
        words.iter().all(|&word| self.is_scalar(word))
    }

    /// The registers of a virtual operand.
    pub fn words_of(&self, operand: Operand) -> SmallVec<[Word; 4]> {
        self.kernel.regs(&operand).iter().map(|&reg| Word::Reg(reg)).collect()
    }

    pub fn word_of(&self, operand: Operand) -> Word {
        Word::Reg(self.kernel.regs(&operand)[0])
    }

    pub fn pair_of(&self, operand: Operand) -> Pair {
        let regs = self.kernel.regs(&operand);
        [Word::Reg(regs[0]), Word::Reg(regs[1])]
    }

    pub fn new_mask(&mut self) -> Operand {
        self.kernel.new_operand(Bank::Scalar, self.wave.mask_dwords().into())
    }

    pub fn exec(&self) -> Operand {
        isa::Operand::exec(self.wave).into()
    }

    /// The one of two scalar instructions that works on a lane mask.
    pub fn for_mask(&self, narrow: Op, wide: Op) -> Op {
        if self.wave == WaveSize::Wave32 { narrow } else { wide }
    }

    /// A register of `bank` that holds `word`. A VGPR that is wanted in an SGPR must be uniform.
    pub fn reg_in(&mut self, bank: Bank, word: Word) -> Reg {
        self.nth_reg_in(bank, word, 0)
    }

    fn nth_reg_in(&mut self, bank: Bank, word: Word, nth: u8) -> Reg {
        match word {
            Word::Reg(reg) if self.kernel.bank(reg) == bank => return reg,
            Word::Reg(_) if bank == Bank::Scalar => {
                let result = self.alu(Op::v_readfirstlane_b32, &[word.into()]);
                return self.kernel.regs(&result)[0];
            }
            _ => {}
        }
        if let Some(reg) = self.existing_copy((word, bank, nth)) {
            return reg;
        }
        let block = self.place_for_copy(bank, word);
        let here = std::mem::replace(&mut self.block, block);
        let reg = self.fresh_copy(bank, word);
        self.block = here;
        self.tables.copies.insert((word, bank, nth), Available { result: reg.into(), block, last_use: self.now() });
        reg
    }

    /// A new register with the value of a constant or an SGPR, which nothing else will use.
    pub fn fresh_copy(&mut self, bank: Bank, word: Word) -> Reg {
        let reg = self.kernel.new_reg(bank);
        let op = if bank == Bank::Scalar { Op::s_mov_b32 } else { Op::v_mov_b32 };
        let source = self.operand(word.into(), Type::B32);
        self.push(Draft::new(op, &[reg.into()], &[source]));
        self.tables.facts[reg].origin = Origin::Copy(word);
        reg
    }

    fn existing_copy(&mut self, key: (Word, Bank, u8)) -> Option<Reg> {
        let now = self.now();
        let copy = self.tables.copies.get_mut(&key)?;
        let Operand::Reg(reg) = copy.reuse(self.layout, self.block, key.1, now)? else { return None };
        Some(reg)
    }

    /// Before the outermost loop that does not change `word`, while the budget lasts.
    fn place_for_copy(&mut self, bank: Bank, word: Word) -> Block {
        let home = if let Word::Reg(reg) = word { self.tables.facts[reg].block } else { Block::new(0) };
        let outermost = self.layout.loops_around(self.block).take(4).take_while(|&header| home < header).last();
        match outermost {
            Some(header) if self.hoisted[bank as usize] < HOISTED_COPIES[bank as usize] => {
                self.hoisted[bank as usize] += 1;
                Layout::preheader(header)
            }
            _ => self.block,
        }
    }

    fn now(&self) -> u32 {
        self.kernel.insts.len() as u32
    }

    /// An operand of consecutive registers in `bank`.
    pub fn tuple(&mut self, bank: Bank, words: &[Word]) -> Operand {
        let mut regs: SmallVec<[Reg; 8]> = SmallVec::new();
        for (index, &word) in words.iter().enumerate() {
            let nth = words[..index].iter().filter(|&&earlier| earlier == word).count() as u8;
            regs.push(if word == Word::Undef && words.len() > 1 {
                Reg::UNDEF
            } else {
                self.nth_reg_in(bank, word, nth)
            });
        }
        self.kernel.operand_of(bank, &regs)
    }

    pub fn vgprs(&mut self, words: &[Word]) -> Operand {
        self.tuple(Bank::Vector, words)
    }

    pub fn sgprs(&mut self, words: &[Word]) -> Operand {
        self.tuple(Bank::Scalar, words)
    }

    /// The cheapest operand that reads as `source`, whatever else the instruction reads.
    #[inline]
    pub fn operand(&mut self, source: Source, ty: Type) -> Operand {
        if let Source::Word(Word::Reg(reg)) = source { reg.into() } else { self.any_operand(source, ty) }
    }

    fn any_operand(&mut self, source: Source, ty: Type) -> Operand {
        let constant = |bits: u64| isa::Operand::constant(bits, ty).map(Operand::Fixed);
        match source {
            Source::Ready(operand) => operand,
            Source::Word(Word::Reg(reg)) => reg.into(),
            Source::Word(Word::Ttmp(number)) => isa::Operand::Ttmp(number, 1).into(),
            Source::Word(word) => constant(word.constant().unwrap_or(0).into()).unwrap_or_else(|| self.sgprs(&[word])),
            Source::Pair(pair) => pair_constant(pair)
                .and_then(constant)
                .unwrap_or_else(|| if self.all_scalar(&pair) { self.sgprs(&pair) } else { self.vgprs(&pair) }),
        }
    }

    fn moved(&mut self, source: Source, bank: Bank) -> Operand {
        match source {
            Source::Word(word) => self.tuple(bank, &[word]),
            Source::Pair(pair) => self.tuple(bank, &pair),
            Source::Ready(operand) => operand,
        }
    }

    /// An ALU instruction with new results and legal operands. Any copies that this takes are appended; it is not.
    #[inline]
    pub fn prepare(&mut self, op: Op, sources: &[Source], mods: Mods) -> Draft {
        debug_assert!(self.has(op), "{op} is not on {}", self.target);
        let info = op.info();
        let is_vector = info.unit() == isa::Unit::Valu;
        let mut inst = Draft { mods, ..Draft::new(op, &[], &[]) };
        for (slot, &source) in sources.iter().enumerate() {
            inst.srcs[slot] = self.operand(source, info.srcs[slot]);
        }
        if let Some(slot) = info.tied_source().filter(|&slot| slot < sources.len()) {
            inst.old = self.moved(sources[slot], if is_vector { Bank::Vector } else { Bank::Scalar });
            inst.srcs[slot] = inst.old;
        }
        if info.has(Flags::VGPR_SOURCE) {
            inst.srcs[0] = self.moved(sources[0], Bank::Vector);
        }
        if is_vector {
            self.make_legal(op, &mut inst, sources);
        } else if inst.srcs[0].is_literal() && inst.srcs[1].is_literal() && inst.srcs[0] != inst.srcs[1] {
            inst.srcs[1] = self.moved(sources[1], Bank::Scalar);
        }
        for (def, ty) in inst.defs.iter_mut().zip(info.defs).filter(|(_, ty)| *ty != Type::None) {
            let is_scalar = !is_vector || ty == Type::Mask || info.has(Flags::SCALAR_RESULT);
            *def = self
                .kernel
                .new_operand(if is_scalar { Bank::Scalar } else { Bank::Vector }, ty.dwords(self.wave).into());
        }
        inst
    }

    fn make_legal(&mut self, op: Op, inst: &mut Draft, sources: &[Source]) {
        while let Err(illegal) = self.kernel.choose_form(inst, self.target) {
            let fits_bus = self.kernel.constant_bus_reads(inst) <= op.constant_bus_limit(self.target);
            let (slot, bank) = match illegal {
                Illegal::Literal(slot) if fits_bus && !self.has_vector_copy(sources[slot]) => (slot, Bank::Scalar),
                Illegal::Literal(slot) => (slot, Bank::Vector),
                Illegal::ConstantBus => (self.cheapest_to_move(inst, sources), Bank::Vector),
            };
            let (was, now) = (inst.srcs[slot], self.moved(sources[slot], bank));
            for other in (0..sources.len()).filter(|&other| sources[other] == sources[slot]) {
                inst.srcs[other] = now;
            }
            assert!(now != was, "{op} has operands that cannot be made legal");
        }
    }

    fn has_vector_copy(&mut self, source: Source) -> bool {
        matches!(source, Source::Word(word) if self.existing_copy((word, Bank::Vector, 0)).is_some())
    }

    fn cheapest_to_move(&mut self, inst: &Draft, sources: &[Source]) -> usize {
        let costs = (0..sources.len()).rev().map(|slot| match sources[slot] {
            _ if !self.kernel.uses_constant_bus(inst.srcs[slot]) => (9, slot),
            Source::Ready(_) => (9, slot),
            source if self.has_vector_copy(source) => (0, slot),
            Source::Word(Word::Const(_)) => (1, slot),
            Source::Word(_) => (2, slot),
            Source::Pair(_) => (3, slot),
        });
        costs.min_by_key(|&(cost, _)| cost).map_or(0, |(_, slot)| slot)
    }

    /// Appends an ALU instruction, and returns both its results.
    pub fn alu_with(&mut self, op: Op, sources: &[Source], mods: Mods) -> [Operand; 2] {
        let inst = self.prepare(op, sources, mods);
        self.push(inst);
        inst.defs
    }

    /// The result of an ALU instruction that reads neither SCC nor EXEC as data, which may have been computed before.
    pub fn alu(&mut self, op: Op, sources: &[Source]) -> Operand {
        self.shared(op, sources, |emitter| emitter.alu_with(op, sources, Mods::default())[0])
    }

    pub fn data_address(&mut self, symbol: Symbol) -> Operand {
        let key = match symbol {
            Symbol::Global(id) => [0.into(), id.as_u32().into()],
            Symbol::Function(id) => [1.into(), id.as_u32().into()],
        };
        self.shared(Op::s_getpc_b64, &key, |emitter| {
            let address = emitter.kernel.new_operand(Bank::Scalar, 2);
            let index = emitter.kernel.symbols.len() as u32;
            emitter.kernel.symbols.push(symbol);
            emitter.push(Draft::of_kind(crate::machine::mir::Kind::DataAddress(index), &[address], &[]))
        })
    }

    pub fn shared(&mut self, op: Op, sources: &[Source], compute: impl FnOnce(&mut Self) -> Operand) -> Operand {
        let mut hasher = FxHasher::with_seed(op as usize);
        sources.iter().for_each(|source| hasher.write_u64(source.digest()));
        let (hash, now) = (hasher.finish(), self.now());
        let Tables { computed, results, .. } = &mut *self.tables;
        let is_it = |&at: &u32| computed[at as usize].op == op && computed[at as usize].sources.starts_with(sources);
        let earlier = results.find(hash, is_it).map(|&at| at as usize);
        let bank = if op.info().unit() == isa::Unit::Valu { Bank::Vector } else { Bank::Scalar };
        if let Some(result) = earlier.and_then(|at| computed[at].available.reuse(self.layout, self.block, bank, now)) {
            return result;
        }
        let available = Available { result: compute(self), block: self.block, last_use: now };
        let Tables { computed, results, .. } = &mut *self.tables;
        if let Some(at) = earlier {
            computed[at].available = available;
        } else {
            let source = |slot: usize| sources.get(slot).copied().unwrap_or(Source::Word(Word::Undef));
            results.insert_unique(hash, computed.len() as u32, |&at| computed[at as usize].hash);
            computed.push(Computed { hash, op, sources: [source(0), source(1), source(2)], available });
        }
        available.result
    }

    /// [`Emitter::alu`], for a result of one register.
    pub fn word(&mut self, op: Op, sources: &[Source]) -> Word {
        let result = self.alu(op, sources);
        self.word_of(result)
    }

    /// [`Emitter::alu`], for a result of two registers.
    pub fn pair(&mut self, op: Op, sources: &[Source]) -> Pair {
        let result = self.alu(op, sources);
        self.pair_of(result)
    }

    /// `scalar` if the scalar unit can read all of `words`, else `vector`.
    pub fn either(&mut self, scalar: Op, vector: Op, words: &[Word]) -> Word {
        let sources = [0, 1, 2].map(|slot| Source::Word(words.get(slot).copied().unwrap_or(Word::Undef)));
        self.word(if self.all_scalar(words) && self.has(scalar) { scalar } else { vector }, &sources[..words.len()])
    }
}

impl Available {
    fn reuse(&mut self, layout: &Layout, block: Block, bank: Bank, now: u32) -> Option<Operand> {
        // What was made before a loop stays live all through it anyway.
        let spans_loop = layout[self.block].loop_depth < layout[block].loop_depth;
        let is_near = now - self.last_use <= REUSE_DISTANCE[bank as usize];
        ((is_near || spans_loop) && layout.reaches_intact(self.block, block)).then(|| {
            self.last_use = now;
            self.result
        })
    }
}
