use amdc_isa::code_object::{DenormalMode, KernelDescriptor};
use amdc_isa::{Op, Operand, Target};
use fastrand::Rng;

use super::kernels::fma;
use super::*;
use crate::alu::{Lanes, Plan};
use crate::analyse::analyse;
use crate::effects::{EXEC, Effects};

/// Mostly floats of few bits and near exponents, whose sums tie and cancel.
fn dword(rng: &mut Rng) -> u32 {
    const EDGES: [u32; 9] = [0, SIGN, 1, u32::MAX, 0x7f80_0000, 0x7f80_0001, 0x0080_0000, 0x7f7f_ffff, 0x3f80_0001];
    match rng.u8(..8) {
        0 => EDGES[rng.usize(..EDGES.len())],
        1 | 2 => rng.u32(..),
        _ => rng.u32(..) & (SIGN | 0x7f_ffff << rng.u8(..23) & 0x7f_ffff) | rng.u32(100..150) << 23,
    }
}

fn instruction(op: Op, hardware: &Hardware, rng: &mut Rng) -> Inst {
    let (info, takes) = (op.info(), op.accepts(Form::Vop3, hardware.target));
    let mut operand = |ty: Type, choices: u8| match (ty, rng.u8(..choices), 2 * rng.u8(..4), ty.dwords(hardware.wave)) {
        (Type::None, ..) => Operand::None,
        (Type::Mask, _, first, count) | (_, 3, first, count) => Operand::Sgpr(first, count),
        (_, 4, first, _) => Operand::Int(first as i8 - 2),
        (_, _, first, count) => Operand::Vgpr(first, count),
    };
    let mut inst = Inst::new(op, &info.defs.map(|ty| operand(ty, 1)), &info.srcs.map(|ty| operand(ty, 5)));
    let [neg, abs, neg_hi, op_sel, hi_from_lo] =
        [takes.neg, takes.abs, takes.op_sel, takes.op_sel, takes.op_sel].map(|mask| mask & rng.u8(..));
    inst.mods = Mods { neg, abs, neg_hi, op_sel, hi_from_lo, ..inst.mods };
    inst
}

fn wave(hardware: &Hardware, seed: u64) -> Wave {
    let (mut wave, mut rng) = (Wave::new(hardware, 0, 0), Rng::with_seed(seed));
    wave.vgprs.as_flattened_mut().iter_mut().chain(&mut wave.sgprs[..8]).for_each(|word| *word = dword(&mut rng));
    // With few lanes, no doubt in another hides a lane's result.
    let exec = [u64::MAX, rng.u64(..), 1 << rng.u8(..32), 1 << rng.u8(..64) | 1][rng.usize(..4)];
    wave.set_pair(EXEC, exec);
    wave
}

#[test]
fn the_short_cut_gives_what_the_plan_gives() {
    let mut rng = Rng::with_seed(1);
    for target in ["gfx942", "gfx1201"].map(|name| name.parse::<Target>().unwrap()) {
        let descriptor = KernelDescriptor {
            vgprs: 8,
            accum_offset: 8,
            wave32: target.has_wave32(),
            denormal_mode_32: DenormalMode::Keep,
            ..KernelDescriptor::default()
        };
        let hardware = Hardware::new(target, descriptor, false);
        let covered = |op: &&Op| op.is_on(target) && kernel(**op).is_some() && !op.info().has(Flags::WRITES_EXEC);
        for &op in Op::ALL.iter().filter(covered) {
            let mut taken = 0;
            for _ in 0..500 {
                let (inst, seed) = (instruction(op, &hardware, &mut rng), rng.u64(..));
                let operands = analyse(&inst, 8, &hardware, &mut Effects::default()).unwrap();
                let (mut fast, mut slow) = (wave(&hardware, seed), wave(&hardware, seed));
                if Direct::run(&Direct::all(&inst, &operands, &hardware), &mut fast, &mut Room::default(), &hardware) {
                    let plans = [Plan::new(&inst, &operands, &hardware).unwrap()];
                    Plan::run(&plans, &mut slow, &mut Lanes::default(), [0; 4], &hardware).unwrap();
                    taken += 1;
                }
                assert!(fast.vgprs == slow.vgprs && fast.sgprs == slow.sgprs, "{}", inst.display(target));
            }
            assert!(taken > 50, "{op}");
        }
    }
}

#[test]
fn a_sum_that_would_be_rounded_twice_is_doubted() {
    // 1 + 2^-23 + (2^-24 - 2^-70) is just under a tie, and in `f64` on it.
    let (a, b, c) = (0x3f80_0001, 0x337f_fffe, 0x3f80_0001);
    let (twice, doubted) = fma(a, b, c);
    assert!(doubted && twice != f32::from_bits(a).mul_add(f32::from_bits(b), f32::from_bits(c)).to_bits());
}

#[test]
fn the_series_round_as_the_functions_do() {
    let mut rng = Rng::with_seed(2);
    for (op, exact, signs) in [(Op::v_exp_f32, libm::exp2 as fn(f64) -> f64, SIGN), (Op::v_log_f32, libm::log2, 0)] {
        let mut doubted = 0;
        for _ in 0..10_000 {
            let sources = [(); 32].map(|()| rng.u32(110 << 23..133 << 23) | rng.u32(..) & signs);
            let mut results = [[0; 32]; 2];
            let doubts = kernel(op).unwrap()(&[&sources; WORDS], 0, &mut results);
            for lane in (0..32).filter(|lane| doubts >> lane & 1 == 0) {
                assert_eq!(
                    f32::from_bits(results[0][lane]),
                    exact(f32::from_bits(sources[lane]).into()) as f32,
                    "{op}"
                );
            }
            doubted += doubts.count_ones();
        }
        assert!(doubted < 10, "{op}");
    }
}
