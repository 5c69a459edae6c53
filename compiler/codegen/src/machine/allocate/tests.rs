use amdc_ir::KernelOptions;
use amdc_isa as isa;

use super::*;
use crate::machine::mir::random::{self, Extras};
use crate::machine::mir::{Block, BlockData, Constraint, Kind, Operand, Regs, Terminator, Test};

fn mode(seed: u64, max_vgprs: u32) -> Mode {
    let targets = ["gfx803", "gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1100"];
    let mut options = KernelOptions::default();
    (options.max_vgprs, options.max_group_size) = (Some(max_vgprs), Some(64));
    Mode::new(targets[seed as usize % 6].parse().unwrap(), &options).unwrap()
}

/// Allocates a kernel under the checker.
fn allocate_kernel(kernel: &mut Kernel, mode: &Mode, seed: u64) -> Allocator {
    let mut allocator = Allocator { validate: true, ..Allocator::default() };
    let allocated = allocator.vectors(kernel, mode).and_then(|()| allocator.scalars(kernel, mode));
    allocated.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    allocator
}

fn allocate(seed: u64, max_vgprs: u32, size: usize, reach: usize) -> physical::Kernel {
    let mode = mode(seed, max_vgprs);
    let mut kernel = random::kernel(seed, mode.wave, size, reach);
    allocate_kernel(&mut kernel, &mode, seed).lower(&kernel, &mode, Default::default()).unwrap()
}

/// `AMDC_ALLOCATION_ROUNDS` makes the property tests longer.
fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("AMDC_ALLOCATION_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

#[test]
fn small_kernels_pass_the_checker_without_spills() {
    for seed in 0..150 {
        let kernel = allocate(seed, 128, 60, 4 + seed as usize % 12);
        assert_eq!((kernel.vgpr_spills, kernel.sgpr_spills, kernel.scratch_bytes), (0, 0, 0), "seed {seed}");
    }
}

#[test]
fn crowded_kernels_pass_the_checker_with_spills() {
    let spills = seeds(12).map(|seed| allocate(seed, 16 + 4 * (seed % 7) as u32, 400, 20 + 100 * (seed % 5) as usize));
    let (vgprs, sgprs) = spills.fold((0, 0), |sum, kernel| (sum.0 + kernel.vgpr_spills, sum.1 + kernel.sgpr_spills));
    assert!(vgprs > 100 && sgprs > 20, "only {vgprs} VGPRs and {sgprs} SGPRs were spilled");
}

#[test]
fn values_that_span_many_blocks_pass_the_checker() {
    assert!(allocate(0, 24, 1000, 400).vgpr_spills > 0);
}

#[test]
fn wide_tuples_agprs_and_named_registers_pass_the_checker() {
    let mut slots = [0; Bank::COUNT];
    for seed in seeds(18) {
        let (budget, widest) = [(24, 4), (48, 16), (80, 32), (256, 32), (32, 8)][seed as usize % 5];
        let mode = mode(seed, budget);
        let mode = Mode { max_agprs: if mode.target.has_agprs() { budget } else { 0 }, ..mode };
        let extras = Extras { has_agprs: mode.target.has_agprs(), widest };
        let mut kernel = random::kernel_with(seed, mode.wave, 200, 4 * widest + 40, extras);
        let usage = allocate_kernel(&mut kernel, &mode, seed).usage;
        slots.iter_mut().zip(usage).for_each(|(sum, usage)| *sum += usage.slots);
    }
    assert!(slots[1..].iter().all(|&slots| slots > 0), "{slots:?}");
}

#[test]
fn a_wide_tuple_stays_whole_through_a_loop() {
    for bank in [Bank::Vector, Bank::Accumulator] {
        let (mode, mut kernel) = (mode(1, 256), Kernel::default());
        kernel.reset(Pos::NONE);
        let [first, carried, next] = [(); 3].map(|()| kernel.new_operand(bank, 32));
        let regs = |operand| Regs::from_slice(kernel.regs(&operand));
        let [header, latch, exit] = [1, 2, 3].map(Block::from_u32);
        let loop_block = |terminator| BlockData { terminator, loop_depth: 1, ..BlockData::default() };
        kernel.blocks = [
            BlockData { terminator: Terminator::Jump(header, regs(first)), ..BlockData::default() },
            BlockData {
                params: regs(carried),
                latch: Some(latch),
                ..loop_block(Terminator::Branch(Test::Exec, [latch, exit]))
            },
            loop_block(Terminator::Jump(header, regs(next))),
            BlockData::default(),
        ]
        .into_iter()
        .collect();
        let insts =
            [(0, &[first][..], &[][..]), (1, &[next], &[carried]), (3, &[], &[next])].map(|(block, defs, srcs)| {
                let id = kernel.add_operands(Kind::Barrier, defs, srcs, Pos::NONE);
                kernel[Block::from_u32(block)].insts.push(id);
                id
            });
        kernel.constrain(insts[1], 1, Constraint::Tied(0));
        allocate_kernel(&mut kernel, &mode, 0);
        assert_eq!(kernel.blocks.values().flat_map(|block| block.insts.clone()).collect::<Vec<_>>(), insts);
    }
}

#[test]
fn the_checker_notices_a_wrong_register() {
    for seed in 0..30 {
        let mode = mode(seed, 64);
        let file = File { bank: Bank::Vector, target: mode.target, wave: mode.wave };
        let before = random::kernel(seed, mode.wave, 60, 8);
        let mut after = before.clone();
        let mut allocator = Allocator::default();
        let pressure = allocator.analyse(&after, &mode, file, false);
        let top = allocator.placer.place(&mut allocator.problem.rows, pressure.peak as u16, 0);
        rewrite::rewrite(&mut after, file, &mut allocator.problem, top, None, true).unwrap();
        let entry = lower::entry(&before, &mode, Bank::Vector);
        check::check(&before, &after, file, &entry, 64).unwrap();
        let reader = before.insts.iter().rev().find(|(_, inst)| inst.op() == Some(isa::Op::v_fma_f32)).unwrap().0;
        after.operands_mut(reader).1[0] = Operand::Fixed(isa::Operand::Vgpr(top as u8, 1));
        assert!(check::check(&before, &after, file, &entry, 64).is_err(), "seed {seed}");
    }
}
