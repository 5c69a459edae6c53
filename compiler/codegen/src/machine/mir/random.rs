//! Seeded random machine IR for tests: nested branches and loops, tuples of unrelated values, ties, constants and masks.
//!
//! The programs are valid, and mean nothing. Branches are uniform, so one graph serves both the lane and the wave.

use amdc_ir::{Access, Dim, Pos, Space};
use amdc_isa::{self as isa, Form, Op, WaveSize};
use fastrand::Rng;

use super::{
    Bank, Block, BlockData, Constraint, Draft, Input, Kernel, Kind, Memory, Operand, Reg, Regs, Terminator, Test,
};

/// A kernel of about `size` instructions, whose operands are drawn from the last `reach` values of their bank.
pub fn kernel(seed: u64, wave: WaveSize, size: usize, reach: usize) -> Kernel {
    kernel_with(seed, wave, size, reach, Extras::default())
}

/// What a kernel has beyond the instructions of the table.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    pub has_agprs: bool,
    /// The widest tuple of the instructions that are tied, or that name and clobber registers. 0 for none of those.
    pub widest: usize,
}

pub fn kernel_with(
    seed: u64,
    wave: WaveSize,
    size: usize,
    reach: usize,
    Extras { has_agprs, widest }: Extras,
) -> Kernel {
    let mut kernel = Kernel::default();
    kernel.reset(Pos::NONE);
    let block = kernel.blocks.push(BlockData::default());
    let mut maker = Maker {
        kernel,
        random: Rng::with_seed(seed),
        wave,
        reach,
        has_agprs,
        widest,
        block,
        depth: 0,
        pools: Default::default(),
    };
    for (bank, input) in [
        (Bank::Scalar, Input::KernargPtr(0)),
        (Bank::Scalar, Input::KernargPtr(1)),
        (Bank::Scalar, Input::GroupId(Dim::X)),
        (Bank::Vector, Input::LocalId(Dim::X)),
    ] {
        let reg = maker.kernel.new_reg(bank);
        maker.kernel.inputs.push((reg, input));
        maker.pools[bank as usize].push(reg);
    }
    if has_agprs {
        maker.emit(Op::v_accvgpr_write_b32, Form::Native, &[(Bank::Accumulator, 1)], &[isa::Operand::Int(1).into()]);
    }
    maker.region(size);
    maker.kernel
}

struct Maker {
    kernel: Kernel,
    random: Rng,
    wave: WaveSize,
    reach: usize,
    has_agprs: bool,
    widest: usize,
    block: Block,
    depth: u32,
    /// For each bank, the values that dominate the end of the block.
    pools: [Vec<Reg>; Bank::COUNT],
}

impl Maker {
    fn region(&mut self, size: usize) {
        let end = self.kernel.insts.len() + size;
        while let Some(left @ 1..) = end.checked_sub(self.kernel.insts.len()) {
            let inner = self.random.usize(..=left.min(200) / 2);
            match self.random.u32(..30) {
                0 | 1 => self.diamond(inner),
                2 => self.repeat(inner),
                3..=5 if self.widest > 0 => self.demanding(),
                _ => self.inst(),
            }
        }
    }

    /// Mostly neighbours in the pool, as real tuples are.
    fn pick(&mut self, bank: Bank, count: usize) -> Regs {
        let (pool, random) = (&self.pools[bank as usize], &mut self.random);
        let range = pool.len().saturating_sub(self.reach)..pool.len();
        let mut at = random.usize(range.clone());
        let next = |_| {
            let reg = pool[at];
            at = if at + 1 < pool.len() && random.u32(..4) > 0 { at + 1 } else { random.usize(range.clone()) };
            if count > 1 && random.u32(..20) == 0 { Reg::UNDEF } else { reg }
        };
        (0..count).map(next).collect()
    }

    fn source(&mut self, bank: Bank, count: usize) -> Operand {
        let regs = self.pick(bank, count);
        self.kernel.operand_of(bank, &regs)
    }

    fn mask(&mut self) -> Operand {
        self.source(Bank::Scalar, self.wave.mask_dwords().into())
    }

    fn draft(&mut self, op: Op, form: Form, results: &[(Bank, u32)], sources: &[Operand]) -> Draft {
        let defs: Vec<Operand> = results.iter().map(|&(bank, count)| self.kernel.new_operand(bank, count)).collect();
        for (def, &(bank, _)) in defs.iter().zip(results) {
            self.pools[bank as usize].extend(self.kernel.regs(def));
        }
        Draft { form, ..Draft::new(op, &defs, sources) }
    }

    fn push(&mut self, draft: Draft) -> Operand {
        self.kernel.append(self.block, &draft, Pos::NONE);
        draft.defs[0]
    }

    fn emit(&mut self, op: Op, form: Form, results: &[(Bank, u32)], sources: &[Operand]) -> Operand {
        let draft = self.draft(op, form, results, sources);
        self.push(draft)
    }

    /// Stands for an instruction that the table need not have: wide and tied, or with registers that it names.
    fn demanding(&mut self) {
        let bank = self.banks()[self.random.usize(..self.banks().len())];
        let width = 1 << self.random.u32(..=self.widest.min(if bank == Bank::Scalar { 8 } else { 32 }).ilog2());
        let sources = [self.source(bank, 2), self.source(Bank::Vector, 1), self.source(bank, width)];
        let result = self.kernel.new_operand(bank, width as u32);
        self.pools[bank as usize].extend(self.kernel.regs(&result));
        let clobbered = match bank {
            Bank::Scalar => isa::Operand::Sgpr(4, 2),
            Bank::Vector => isa::Operand::Vgpr(4, 2),
            Bank::Accumulator => isa::Operand::Agpr(4, 2),
        };
        let names_registers = self.random.u32(..4) == 0;
        let defs = &[result, clobbered.into()][..1 + usize::from(names_registers)];
        let id = self.kernel.add_operands(Kind::Barrier, defs, &sources[..3 - usize::from(names_registers)], Pos::NONE);
        self.kernel[self.block].insts.push(id);
        if names_registers {
            [Constraint::Fixed(8), Constraint::Clobber, Constraint::Fixed(6)]
                .into_iter()
                .enumerate()
                .for_each(|(operand, it)| self.kernel.constrain(id, operand, it));
        } else if self.kernel.regs(&sources[0]) != self.kernel.regs(&sources[2]) {
            self.kernel.constrain(id, 3, Constraint::Tied(0));
        }
    }

    fn banks(&self) -> &'static [Bank] {
        &[Bank::Scalar, Bank::Vector, Bank::Accumulator][..2 + usize::from(self.has_agprs)]
    }

    fn inst(&mut self) {
        use Bank::{Scalar, Vector};
        let mask = (Scalar, self.wave.mask_dwords().into());
        let [a, b, c] = [(); 3].map(|()| self.source(Vector, 1));
        let [x, y] = [(); 2].map(|()| self.source(Scalar, 1));
        let (pair, tested) = (self.source(Vector, 2), self.mask());
        let constant = isa::Operand::Int(self.random.i8(-1..3)).into();
        let form = if self.random.bool() { Form::Vop3 } else { Form::Native };
        let region = self.random.u16(..3);
        let memory = Some(Memory { access: Access::aligned(4), space: Space::Global, region });
        match self.random.u32(..18) {
            0 => _ = self.emit(Op::v_mov_b32, Form::Vop3, &[(Vector, 1)], &[constant]),
            1 => _ = self.emit(Op::s_mov_b32, Form::Native, &[(Scalar, 1)], &[constant]),
            2 => _ = self.emit(Op::s_mov_b64, Form::Native, &[(Scalar, 2)], &[constant]),
            3 | 4 => _ = self.emit(Op::v_fma_f32, Form::Vop3, &[(Vector, 1)], &[a, b, c]),
            5 => _ = self.emit(Op::v_xor_b32, Form::Vop3, &[(Vector, 1)], &[x, b]),
            6 => {
                let draft = self.draft(Op::v_writelane_b32, Form::Native, &[(Vector, 1)], &[x, constant, c]);
                self.push(Draft { old: c, ..draft });
            }
            7 => {
                let draft = self.draft(Op::v_mad_u64_u32, Form::Vop3, &[(Vector, 2), mask], &[a, b, pair]);
                self.push(Draft { early_clobber: true, ..draft });
            }
            8 => _ = self.emit(Op::v_cmp_eq_u32, form, &[mask], &[a, b]),
            9 => _ = self.emit(Op::v_add_co_ci_u32, form, &[(Vector, 1), mask], &[a, b, tested]),
            10 => {
                self.emit(Op::s_add_u32, Form::Native, &[(Scalar, 1)], &[x, y]);
                self.emit(Op::s_addc_u32, Form::Native, &[(Scalar, 1)], &[y, constant]);
            }
            11 | 12 => {
                let loads = [(Op::flat_load_b32, 1), (Op::flat_load_b64, 2), (Op::flat_load_b128, 4)];
                let (op, count) = loads[self.random.usize(..3)];
                let draft = self.draft(op, Form::Native, &[(Vector, count)], &[pair]);
                self.push(Draft { memory, ..draft });
            }
            13 => {
                let (op, count) = [(Op::s_load_b64, 2), (Op::s_load_b256, 8)][self.random.usize(..2)];
                let base = self.source(Scalar, 2);
                let draft = self.draft(op, Form::Native, &[(Scalar, count)], &[Operand::None, Operand::None, base]);
                self.push(Draft { memory, ..draft });
            }
            14 => {
                let descriptor = self.source(Scalar, 4);
                let inst =
                    self.draft(Op::buffer_atomic_cmpswap_b32, Form::Native, &[(Vector, 1)], &[a, pair, descriptor, x]);
                self.push(Draft { old: pair, memory, ..inst });
            }
            15 => self.whole_wave(a),
            _ => {
                let data = self.source(Vector, 4);
                let draft = self.draft(Op::flat_store_b128, Form::Native, &[], &[pair, data]);
                self.push(Draft { memory, ..draft });
            }
        }
    }

    fn whole_wave(&mut self, data: Operand) {
        let (enable, restore) = match self.wave {
            WaveSize::Wave32 => (Op::s_or_saveexec_b32, Op::s_mov_b32),
            WaveSize::Wave64 => (Op::s_or_saveexec_b64, Op::s_mov_b64),
        };
        let (mask, temp) = ((Bank::Scalar, self.wave.mask_dwords().into()), Operand::WaveTemp(0));
        let saved = self.emit(enable, Form::Native, &[mask], &[isa::Operand::Int(-1).into()]);
        self.push(Draft { form: Form::Vop3, ..Draft::new(Op::v_cndmask_b32, &[temp], &[temp, data, saved]) });
        self.push(Draft::new(restore, &[isa::Operand::exec(self.wave).into()], &[saved]));
        self.emit(Op::v_mov_b32, Form::Vop3, &[(Bank::Vector, 1)], &[temp]);
        self.kernel.wave_temps = 1;
    }

    fn start_block(&mut self) -> Block {
        self.block = self.kernel.blocks.push(BlockData { loop_depth: self.depth, ..BlockData::default() });
        self.block
    }

    fn test(&mut self) -> Test {
        if self.random.bool() {
            return Test::Vcc(self.mask());
        }
        let sources = [(); 2].map(|()| self.source(Bank::Scalar, 1));
        self.emit(Op::s_cmp_eq_u32, Form::Native, &[], &sources);
        Test::Scc
    }

    fn param_counts(&mut self) -> [usize; Bank::COUNT] {
        [true, true, self.has_agprs].map(|is_used| usize::from(is_used) * self.random.usize(..=self.reach.min(24) / 2))
    }

    fn arguments(&mut self, counts: [usize; Bank::COUNT]) -> Regs {
        self.banks().iter().flat_map(|&bank| self.pick(bank, counts[bank as usize])).collect()
    }

    fn add_params(&mut self, counts: [usize; Bank::COUNT]) {
        for &bank in self.banks() {
            for _ in 0..counts[bank as usize] {
                let param = self.kernel.new_reg(bank);
                self.kernel[self.block].params.push(param);
                self.pools[bank as usize].push(param);
            }
        }
    }

    fn diamond(&mut self, size: usize) {
        let (test, fork, counts) = (self.test(), self.block, self.param_counts());
        let sizes = [size, size * self.random.usize(..2)];
        let arms = sizes.map(|size| {
            let (first, outer) = (self.start_block(), self.pools.each_ref().map(Vec::len));
            self.region(size);
            let args = self.arguments(counts);
            self.pools.iter_mut().zip(outer).for_each(|(pool, len)| pool.truncate(len));
            (first, self.block, args)
        });
        self.kernel[fork].terminator = Terminator::Branch(test, [arms[0].0, arms[1].0]);
        let join = self.start_block();
        self.add_params(counts);
        for (_, last, args) in arms {
            self.kernel[last].terminator = Terminator::Jump(join, args);
        }
    }

    /// A loop that is left from its middle.
    fn repeat(&mut self, size: usize) {
        let counts = self.param_counts();
        let (before, args) = (self.block, self.arguments(counts));
        self.depth += 1;
        let header = self.start_block();
        self.kernel[before].terminator = Terminator::Jump(header, args);
        self.add_params(counts);
        self.region(size);
        let (test, exiting, outer) = (self.test(), self.block, self.pools.each_ref().map(Vec::len));
        let (stay, rest) = (self.start_block(), size * self.random.usize(..2));
        self.region(rest);
        self.kernel[self.block].terminator = Terminator::Jump(header, self.arguments(counts));
        self.kernel[header].latch = Some(self.block);
        self.pools.iter_mut().zip(outer).for_each(|(pool, len)| pool.truncate(len));
        self.depth -= 1;
        self.kernel[exiting].terminator = Terminator::Branch(test, [stay, self.start_block()]);
    }
}
