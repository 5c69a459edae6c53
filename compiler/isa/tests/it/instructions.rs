//! The table's lookups, constants, waits, and what the encoder refuses.

use std::cmp::Ordering;

use amdc_isa::Operand::{Agpr, Int, Literal, Null, Sgpr, Vcc, Vgpr};
use amdc_isa::*;

const V0: Operand = Vgpr(0, 1);
const V1: Operand = Vgpr(1, 1);
const S0: Operand = Sgpr(0, 1);
const S1: Operand = Sgpr(1, 1);

fn target(name: &str) -> Target {
    name.parse().unwrap()
}

fn with(mut inst: Inst, change: impl Fn(&mut Inst)) -> Inst {
    change(&mut inst);
    inst
}

#[test]
fn the_encoder_refuses_what_the_hardware_cannot_hold() {
    let fma = |srcs: [Operand; 3]| Inst::new(Op::v_fma_f32, &[V0], &srcs);
    let add = Inst::new(Op::v_add_f32, &[V0], &[V0, V1]);
    let load = Inst::new(Op::global_load_b64, &[Vgpr(1, 2)], &[Vgpr(4, 2)]);
    let cases = [
        ("gfx803", load, Problem::Absent),
        ("gfx1100", Inst { form: Form::Sdwa, ..add }, Problem::Form),
        ("gfx1100", Inst { form: Form::DualX, ..add }, Problem::Form),
        ("gfx90a", load, Problem::Def(0)),
        ("gfx906", Inst::new(Op::s_mov_b64, &[Sgpr(1, 2)], &[Int(0)]), Problem::Def(0)),
        ("gfx906", Inst::new(Op::s_mov_b32, &[Sgpr(102, 1)], &[Int(0)]), Problem::Def(0)),
        ("gfx906", Inst::new(Op::s_mov_b32, &[Null], &[Int(0)]), Problem::Def(0)),
        ("gfx906", Inst::new(Op::s_mov_b32, &[S0], &[Int(65)]), Problem::Source(0)),
        ("gfx906", Inst::new(Op::s_mov_b32, &[S0], &[S0, S1]), Problem::Source(1)),
        ("gfx906", Inst::new(Op::v_cmp_lt_f32, &[Sgpr(0, 2)], &[V0, V1]), Problem::Def(0)),
        ("gfx906", Inst::new(Op::v_fmac_f32, &[V0], &[V0, V0, V1]), Problem::Source(2)),
        ("gfx906", with(add, |inst| inst.srcs[1] = S0), Problem::Source(1)),
        ("gfx908", with(add, |inst| inst.srcs[0] = Agpr(0, 1)), Problem::Source(0)),
        ("gfx803", with(add, |inst| (inst.form, inst.srcs[0]) = (Form::Sdwa, S0)), Problem::Source(0)),
        ("gfx1100", Inst::new(Op::v_add_f16, &[V0], &[Vgpr(128, 1), V1]), Problem::Source(0)),
        ("gfx906", fma([Literal(99), V0, V0]), Problem::Source(0)),
        ("gfx906", fma([S0, S1, V0]), Problem::ConstantBus),
        ("gfx906", Inst::new(Op::v_cndmask_b32, &[V0], &[S0, V1, Vcc]), Problem::ConstantBus),
        ("gfx1030", fma([S0, S1, Literal(99)]), Problem::ConstantBus),
        ("gfx1030", Inst::new(Op::v_lshlrev_b64, &[Vgpr(0, 2)], &[S0, Sgpr(2, 2)]), Problem::ConstantBus),
        ("gfx1030", fma([Literal(98), Literal(99), V0]), Problem::Literals),
        ("gfx906", with(add, |inst| inst.mods.neg = 1), Problem::Modifier),
        ("gfx906", with(add, |inst| inst.mods.offset = 4), Problem::Modifier),
        ("gfx906", with(load, |inst| inst.mods.cache.dlc = true), Problem::Modifier),
        ("gfx906", with(load, |inst| inst.mods.offset = 4096), Problem::Offset),
        ("gfx1030", with(load, |inst| inst.mods.offset = -2049), Problem::Offset),
    ];
    for (name, inst, problem) in cases {
        let (target, mut out) = (target(name), Vec::new());
        let error = encode(&inst, target, target.default_wave_size(), &mut out).unwrap_err();
        assert_eq!((error.problem, out.len()), (problem, 0), "{error}");
    }
}

#[test]
fn short_forms_need_plain_operands() {
    let compare = Inst { form: Form::Vop3, ..Inst::new(Op::v_cmp_lt_f32, &[Vcc], &[S0, V1]) };
    for target in Target::all() {
        assert!(fits_short_form(&compare, target));
        assert!(!fits_short_form(&with(compare, |inst| inst.srcs.swap(0, 1)), target));
        assert!(!fits_short_form(&with(compare, |inst| inst.defs[0] = Sgpr(2, 2)), target));
        assert!(!fits_short_form(&with(compare, |inst| inst.mods.abs = 2), target));
    }
}

#[test]
fn the_decoder_refuses_fields_that_it_does_not_model() {
    let decoder = Decoder::new(target("gfx906"), WaveSize::Wave64);
    let decode = |first: u32| decoder.decode([first, 0x8001_0100].map(u32::to_le_bytes).as_flattened());
    let (buffer_load, reserved) = (0xe050_0000, 1 << 15);
    assert_eq!(decode(buffer_load).unwrap().inst.op, Op::buffer_load_b32);
    assert_eq!(decode(buffer_load | reserved), Err(DecodeError::Invalid(Op::buffer_load_b32, Problem::Modifier)));
    assert_eq!(decode(!0), Err(DecodeError::Unknown(!0)));
}

#[test]
fn labels_and_unspellable_operands_print() {
    let gfx1100 = target("gfx1100");
    let branch = Inst::with_imm(Op::s_cbranch_scc1, -3i16 as u16);
    assert_eq!(branch.display(gfx1100).to_string(), "s_cbranch_scc1 -3");
    assert_eq!(branch.display(gfx1100).with_label(".L2").to_string(), "s_cbranch_scc1 .L2");
    let mix = Inst::new(Op::v_fma_mix_f32, &[V0], &[V0, V1, Literal(0x4049_0fdb)]);
    assert_eq!(
        mix.display(gfx1100).to_string(),
        ".long 0xcc200000, 0x03fe0300, 0x40490fdb ; v_fma_mix_f32 v0, v0, v1, 0x40490fdb"
    );
}

#[test]
fn constants_read_back_as_the_same_bits() {
    use Type::{B16, B16x2, B32, B64, Bf16, Bf16x2, F16, F16x2, F32, F32x2, F64, I64};
    let values = [0, 64, 65, 0x3c00, 0x3f80, 0xffff, 0x3c00_3c00, 0x3f80_0000, 0xffff_ffff, 0x4045 << 48, !0, !16];
    for ty in [B16, F16, Bf16, B16x2, F16x2, Bf16x2, B32, F32, B64, I64, F64, F32x2] {
        let mask = !0u64 >> (64 - if ty.is_16_bit() { 16 } else { 32 * ty.dwords(WaveSize::Wave64) });
        for value in values {
            match Operand::constant(value, ty) {
                Some(constant) => assert_eq!(constant.value(ty).unwrap() & mask, value & mask, "{ty:?} {constant}"),
                None => assert_eq!(mask, !0, "every {ty:?} has a literal"),
            }
        }
    }
    assert_eq!(Operand::constant(42f64.to_bits(), F64), Some(Literal(0x4045_0000)));
    assert_eq!(Operand::constant(0.1f64.to_bits(), F64), None);
    assert_eq!(Operand::constant(!16, B64), None);
}

#[test]
fn waits_become_instructions_that_wait_at_least_as_long() {
    let counts = [None, Some(0), Some(5)];
    for target in Target::all() {
        for choice in 0..3usize.pow(6) {
            let [load, store, sample, ds, km, exp] =
                std::array::from_fn(|index| counts[choice / 3usize.pow(index as u32) % 3]);
            let wanted = Wait { load, store, sample, ds, km, exp };
            let got = wanted.insts(target).fold(Wait::default(), |sum, inst| {
                encode(&inst, target, target.default_wave_size(), &mut Vec::new()).unwrap();
                sum.and(Wait::of(&inst, target).unwrap())
            });
            assert_eq!(got.and(wanted), got, "{target}");
            assert!(got == wanted || !target.has_split_counters(), "{wanted:?}");
        }
    }
}

#[test]
fn commuted_and_negated_compares_mean_what_they_say() {
    let compare = |op: Op| if let Kind::Compare(cond, ty) = op.info().kind { Some((cond, ty)) } else { None };
    for (op, (cond, ty)) in Op::ALL.iter().filter_map(|&op| Some((op, compare(op)?))) {
        let outcomes = [Some(Ordering::Less), Some(Ordering::Equal), Some(Ordering::Greater), None];
        for outcome in outcomes.into_iter().filter(|outcome| outcome.is_some() || ty.is_float()) {
            assert_ne!(compare(op.negated().unwrap()).unwrap().0.holds(outcome), cond.holds(outcome), "{op}");
            if op.info().format != Format::Sopk {
                assert_eq!(
                    compare(op.commuted().unwrap()).unwrap().0.holds(outcome.map(Ordering::reverse)),
                    cond.holds(outcome)
                );
            }
        }
    }
    assert!(Cond::Nge.holds(None) && Cond::Nge.holds(Some(Ordering::Less)) && !Cond::Nge.holds(Some(Ordering::Equal)));
    assert_eq!(Op::v_cmp(Cond::Lg, Number::U32), Some(Op::v_cmp_ne_u32));
}

#[test]
fn commuting_is_its_own_inverse_and_keeps_the_types() {
    for (op, other) in Op::ALL.iter().filter_map(|&op| Some((op, op.commuted()?))) {
        let (ours, theirs) = (op.info(), other.info());
        assert_eq!(
            (other.commuted(), ours.defs, ours.srcs[0], ours.srcs[1]),
            (Some(op), theirs.defs, theirs.srcs[1], theirs.srcs[0])
        );
    }
}

#[test]
fn memory_instructions_are_found_by_meaning() {
    let add = Op::memory(Format::Ds, Kind::Atomic(AtomicOp::Add, Number::F32)).unwrap();
    assert_eq!((add, add.without_result()), (Op::ds_add_rtn_f32, Some(Op::ds_add_f32)));
    assert_eq!(Op::ds_storexchg_rtn_b32.without_result(), None);
    assert_eq!(
        Op::memory(Format::Global, Kind::Load(Transfer::of(1).signed().high())),
        Some(Op::global_load_d16_hi_i8)
    );
    assert_eq!(Op::memory(Format::Ds, Kind::Store(Transfer::of(8).pair(64))), Some(Op::ds_store_2addr_stride64_b64));
    assert_eq!(Op::memory(Format::Smem, Kind::Load(Transfer::of(16))), Some(Op::s_load_b128));
}
