//! Matrix instructions and what feeds them. Results start at register 0, and factors lie from v100.

use amdc_isa::{Broadcast, Mods, Target, Wait};

use super::*;

/// The product with its result at `result` and its accumulator at `accumulator`: in AGPRs if those are all it takes.
fn product(target: &str, op: Op, result: u8, accumulator: u8) -> Inst {
    let Mode { target, wave, .. } = kernel(target, &[]).mode;
    let [a, b, c] = op.matrix().unwrap().dwords(target, wave);
    let file = if target.has_agpr_move_hazards() { Operand::Agpr } else { Operand::Vgpr };
    Inst::new(op, &[file(result, c)], &[Operand::Vgpr(104, a), Operand::Vgpr(112, b), file(accumulator, c)])
}

/// The same, with the first registers of `result`'s file as a factor.
fn with_result_as_factor(mut inst: Inst, result: Operand) -> Inst {
    let dwords = inst.srcs[0].dwords();
    inst.srcs[0] =
        if matches!(result, Operand::Vgpr(..)) { Operand::Vgpr(0, dwords) } else { Operand::Agpr(0, dwords) };
    inst
}

fn write(vgpr: u8) -> Item {
    alu(Op::v_not_b32, &[v(vgpr)], &[v(101)])
}

/// The wait states of all the no-ops.
fn states(target: &str, items: &[Item]) -> u16 {
    let (kernel, mut states) = (finished(target, items), 0);
    kernel.code.spell(kernel.mode.target, |inst, role| {
        states += if inst.op == Op::s_nop && role == Role::Plain { inst.mods.imm + 1 } else { 0 }
    });
    states
}

const SHORT: Op = Op::v_mfma_f32_4x4x4_16b_f16;
const MEDIUM: Op = Op::v_mfma_f32_16x16x16_f16;
const LONG: Op = Op::v_mfma_f32_32x32x4_2b_f16;
const SGEMM: Op = Op::v_mfma_f32_16x16x4_f32;
const SHORT_DGEMM: Op = Op::v_mfma_f64_4x4x4_4b_f64;
const DGEMM: Op = Op::v_mfma_f64_16x16x4_f64;

#[test]
fn an_mfma_is_waited_for_by_its_class_and_passes() {
    // Before: a VALU read, a store, a VALU write, a load, a write of the accumulator, a use as a factor, and the same
    // instruction on the result, and on a part of it.
    let rows = [
        ("gfx90a", SHORT, [5, 5, 5, 5, 1, 5, 0, 2]),
        ("gfx90a", MEDIUM, [11, 11, 11, 11, 7, 11, 0, 8]),
        ("gfx90a", LONG, [19, 19, 19, 19, 15, 19, 0, 16]),
        ("gfx90a", SGEMM, [11, 11, 11, 11, 7, 11, 0, 8]),
        ("gfx90a", DGEMM, [11, 18, 11, 11, 0, 11, 0, 9]),
        ("gfx942", SHORT, [5, 5, 5, 5, 1, 5, 2, 3]),
        ("gfx942", MEDIUM, [7, 7, 7, 7, 3, 7, 0, 5]),
        ("gfx942", LONG, [19, 19, 19, 19, 15, 19, 0, 17]),
        ("gfx942", SGEMM, [10, 10, 10, 10, 0, 10, 0, 8]),
        ("gfx942", SHORT_DGEMM, [6, 9, 6, 6, 0, 6, 4, 0]),
        ("gfx950", SHORT, [5, 5, 5, 5, 1, 5, 2, 4]),
        ("gfx950", MEDIUM, [8, 8, 8, 8, 3, 8, 0, 6]),
        ("gfx950", LONG, [20, 20, 20, 20, 15, 20, 0, 18]),
        ("gfx950", DGEMM, [19, 18, 19, 19, 0, 19, 0, 17]),
    ];
    for (target, op, expected) in rows {
        let (first, apart) = (product(target, op, 0, 60), product(target, op, 200, 200));
        let products =
            [with_result_as_factor(apart, first.defs[0]), product(target, op, 200, 0), product(target, op, 200, 2)];
        let seconds = [read(1), store(1), write(1), load(1), write(61)].into_iter().chain(products.map(Item::Inst));
        let found: Vec<_> = seconds.map(|second| states(target, &[Item::Inst(first), second])).collect();
        assert_eq!(found, expected, "{op} on {target}");
        assert_eq!(states(target, &[Item::Inst(first), Item::Inst(apart), read(101), write(104)]), 0);
    }
}

#[test]
fn gfx908_waits_between_an_mfma_and_its_agprs() {
    let target = "gfx908";
    for (op, expected) in [(SHORT, [4, 1, 0, 4, 0, 2]), (MEDIUM, [10, 7, 5, 4, 0, 2]), (LONG, [18, 15, 13, 4, 0, 2])] {
        let first = product(target, op, 0, 60);
        let as_factor = with_result_as_factor(product(target, op, 200, 200), first.defs[0]);
        let products = [as_factor, product(target, op, 0, 0), product(target, op, 200, 2)].map(Item::Inst);
        let seconds = [from_agpr(1, 1), to_agpr(1, 101), to_agpr(61, 101)].into_iter().chain(products);
        let found: Vec<_> = seconds.map(|second| states(target, &[Item::Inst(first), second])).collect();
        assert_eq!(found, expected, "{op}");
    }
    let second = with_result_as_factor(product(target, MEDIUM, 200, 60), a(0));
    assert_eq!([0, 60, 200].map(|agpr| states(target, &[to_agpr(agpr, 101), Item::Inst(second)])), [3, 1, 0]);
}

#[test]
fn an_accumulator_is_forwarded_only_to_the_same_instruction() {
    let rows = [
        ("gfx950", Op::v_mfma_f32_16x16x32_f16, MEDIUM, 6),
        ("gfx950", MEDIUM, SGEMM, 6),
        ("gfx950", SHORT, SGEMM, 3),
        ("gfx942", SGEMM, MEDIUM, 8),
        ("gfx942", DGEMM, SGEMM, 9),
        ("gfx942", SHORT_DGEMM, DGEMM, 4),
        ("gfx942", DGEMM, MEDIUM, 0),
        ("gfx90a", MEDIUM, DGEMM, 9),
    ];
    for (target, first, second, expected) in rows {
        let code = [first, second].map(|op| Item::Inst(product(target, op, 0, 0)));
        assert_eq!(states(target, &code), expected, "{first} and {second} on {target}");
    }
}

#[test]
fn the_types_that_modifiers_name_decide_the_passes() {
    let mut inst = product("gfx950", Op::v_mfma_f32_16x16x128_f8f6f4, 0, 0);
    assert_eq!(states("gfx950", &[Item::Inst(inst), read(0)]), 12);
    inst.mods.imm = Broadcast { cbsz: 4, abid: 0, blgp: 4 }.imm();
    assert_eq!(states("gfx950", &[Item::Inst(inst), read(0)]), 8);
}

#[test]
fn an_mfma_waits_for_its_sources_and_for_exec() {
    let narrow = alu(Op::v_cmpx_lt_u32, &[Operand::Vcc], &[v(100), v(101)]);
    let dot = Item::Inst(Inst::new(Op::v_dot2_f32_f16, &[v(104)], &[v(101); 3]));
    for (target, after_dot) in [("gfx908", 2), ("gfx90a", 3), ("gfx942", 3), ("gfx950", 3)] {
        let mfma = Item::Inst(product(target, MEDIUM, 0, 0));
        let found = [write(104), write(113), write(50), narrow, dot].map(|first| states(target, &[first, mfma]));
        assert_eq!(found, [2, 2, 0, 4, after_dot], "{target}");
    }
}

#[test]
fn a_dgemm_disturbs_its_neighbours() {
    let fma = alu(Op::v_fma_f64, &[Operand::Vgpr(50, 2)], &[Operand::Vgpr(100, 2); 3]);
    for (target, before_store) in [("gfx90a", 1), ("gfx942", 0)] {
        let dgemm = Item::Inst(product(target, DGEMM, 0, 0));
        assert_eq!(states(target, &[dgemm, fma]), 2);
        assert_eq!(states(target, &[write(50), dgemm, store(50)]), before_store);
    }
}

#[test]
fn an_mfma_is_waited_for_across_blocks_and_round_loops() {
    let (target, again) = ("gfx950", Branch(Op::s_cbranch_scc0, 0));
    let mfma = Item::Inst(product(target, LONG, 0, 0));
    assert_eq!(pauses(target, &[mfma, read(0)]), ["s_nop 15", "s_nop 3"]);
    assert_eq!(states(target, &[vec![mfma], vec![sleep(); 19], vec![read(0)]].concat()), 1);
    assert_eq!(states(target, &[mfma, again, sleep(), sleep(), Label(0), read(0)]), 19);
    assert_eq!(states(target, &[Label(0), read(0), mfma, sleep(), again]), 18);
    assert_eq!(states(target, &[Label(0), mfma, again]), 0);
    // More ways in than are told apart.
    let ways = (1..100).flat_map(|label| [Branch(Op::s_cbranch_vccz, label), mfma, again, Return, Label(label)]);
    assert_eq!(states(target, &ways.chain([Label(0), read(0)]).collect::<Vec<_>>()), 20);
}

#[test]
fn a_skip_over_an_mfma_stays() {
    let code = [Branch(Op::s_cbranch_execz, 0), Item::Inst(product("gfx942", MEDIUM, 0, 0)), Label(0)];
    assert!(outline("gfx942", &code).contains("execz"));
}

#[test]
fn a_wait_is_not_merged_into_one_before_an_mfma() {
    let mfma = Item::Inst(product("gfx942", MEDIUM, 8, 8));
    assert_eq!(pauses("gfx942", &[load(104), load(0), mfma, read(0)]), ["s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(0)"]);
}

#[test]
fn a_wmma_takes_the_last_one_s_result_as_a_factor_only_after_another_instruction() {
    for target in ["gfx1100", "gfx1100/64", "gfx1201", "gfx1201/64"] {
        let first = product(target, Op::v_wmma_f32_16x16x16_f16, 0, 0);
        let second = Item::Inst(with_result_as_factor(product(target, first.op, 16, 16), first.defs[0]));
        let (first, nops) = (Item::Inst(first), |code: &[Item]| outline(target, code).matches("v_nop").count());
        assert_eq!([nops(&[first, second]), nops(&[first, sleep(), second])], [1, 1], "{target}");
        assert_eq!([nops(&[first, first]), nops(&[first, read(101), second])], [0, 0], "{target}");
        assert_eq!(nops(&[Label(0), second, first, Branch(Op::s_cbranch_scc0, 0)]), 1, "{target}");
    }
}

#[test]
fn a_dot_product_is_forwarded_only_to_its_own_addend() {
    let dot = |op, factor| Item::Inst(Inst::new(op, &[v(0)], &[v(factor), v(101), v(0)]));
    let (first, other) = (dot(Op::v_dot2acc_f32_f16, 101), dot(Op::v_dot4c_i32_i8, 101));
    for (target, slow) in [("gfx908", 0), ("gfx90a", 3), ("gfx942", 3)] {
        let seconds = [first, dot(Op::v_dot2acc_f32_f16, 0), other, read(0), write(0), store(0)];
        assert_eq!(
            seconds.map(|second| states(target, &[first, second])),
            [0, slow, slow, slow, slow, slow],
            "{target}"
        );
    }
}

#[test]
fn a_chain_of_dot_products_pauses_only_if_they_are_packed() {
    let chain = |op| [Item::Inst(Inst::new(op, &[v(0)], &[v(101), v(101), v(0)])); 2];
    assert_eq!([Op::v_dot4_u32_u8, Op::v_dot2_f32_f16].map(|op| states("gfx942", &chain(op))), [0, 1]);
}

#[test]
fn a_swap_of_lanes_waits_for_its_registers_and_for_exec() {
    let swap = Item::Inst(Inst::new(Op::v_permlane32_swap_b32, &[v(0), v(1)], &[v(1), v(0)]));
    let narrow = alu(Op::v_cmpx_lt_u32, &[Operand::Vcc], &[v(100), v(101)]);
    let firsts = [write(0), write(1), write(2), narrow, swap];
    assert_eq!(firsts.map(|first| states("gfx950", &[first, swap])), [2, 2, 0, 4, 2]);
}

fn conversion(target: &str, op: Op, field: u8) -> Option<Item> {
    let (form, mods) = op.with_field(field, target.parse::<Target>().unwrap())?;
    let mut inst = Inst { form, mods, ..Inst::new(op, &[v(0)], &[v(101); 4][..op.info().source_count()]) };
    inst.srcs[op.info().tied_source()?] = v(0);
    Some(Item::Inst(inst))
}

#[test]
fn a_conversion_into_a_field_is_not_forwarded() {
    let rows: [(_, _, &[u16]); 4] = [
        ("gfx942", Op::v_cvt_pk_fp8_f32, &[0, 1]),
        ("gfx942", Op::v_cvt_sr_fp8_f32, &[0, 1, 1, 1]),
        ("gfx950", Op::v_cvt_scalef32_pk_fp4_f32, &[0, 1, 1, 1]),
        ("gfx1201", Op::v_cvt_pk_fp8_f32, &[0, 0]),
    ];
    for (target, op, expected) in rows {
        let fields = (0..4).filter_map(|field| conversion(target, op, field));
        assert_eq!(
            fields.map(|first| states(target, &[first, read(0)])).collect::<Vec<_>>(),
            expected,
            "{op} on {target}"
        );
    }
}

#[test]
fn arithmetic_with_dpp_waits_for_every_source() {
    let add = Item::Inst(Inst { form: Form::Dpp, ..Inst::new(Op::v_add_f32, &[v(0)], &[v(1), v(2)]) });
    assert_eq!([0, 1, 2, 3].map(|vgpr| states("gfx906", &[write(vgpr), add])), [2, 2, 2, 0]);
    assert_eq!(states("gfx1030", &[write(1), add]), 0);
}

fn into_lds() -> Inst {
    let mods = Mods { offen: true, ..Mods::default() };
    Inst {
        mods,
        ..Inst::new(Op::buffer_load_lds_b32, &[], &[v(100), Operand::None, Operand::Sgpr(92, 4), Operand::Int(0)])
    }
}

fn load_to_lds() -> Item {
    Item::Memory(into_lds(), Access::default(), Space::Global)
}

#[test]
fn a_load_into_lds_waits_for_m0_and_gives_it_back() {
    let base = alu(Op::s_mov_b32, &[Operand::M0], &[s(90)]);
    assert_eq!(outline("gfx942", &[base, load_to_lds()]), "s_mov_b32; s_nop 0; buffer_load_lds_b32");
    let restored = outline("gfx803", &[base, load_to_lds(), lds_load(0)]);
    assert!(restored.ends_with("buffer_load_lds_b32; s_mov_b32; s_waitcnt vmcnt(0); ds_load_b32"), "{restored}");
}

#[test]
fn accesses_to_lds_and_releases_of_it_wait_for_a_load_into_it() {
    let release = |local| Item::Fence(Fence { local, ..Fence::new(Sync::new(Ordering::Release, Scope::Workgroup)) });
    let flat = memory(Op::flat_store_b32, Operand::None, v(101), Space::Flat);
    let shuffle = Item::Inst(Inst::new(Op::ds_bpermute_b32, &[v(0)], &[v(100), v(101)]));
    for target in ["gfx942:xnack-", "gfx950:xnack-"] {
        let waits = |next| pauses(target, &[load_to_lds(), load(9), next]);
        [lds_load(0), flat, release(true)].into_iter().for_each(|next| assert_eq!(waits(next), ["s_waitcnt vmcnt(1)"]));
        [shuffle, load_to_lds(), release(false), Barrier].into_iter().for_each(|next| assert!(waits(next).is_empty()));
    }
    assert_eq!(pauses("gfx1030", &[load_to_lds(), store(101), lds_load(0)]), ["s_waitcnt vmcnt(0)"]);
}

#[test]
fn only_marks_wait_for_asynchronous_loads() {
    let (target, copy) = ("gfx950:xnack-", Item::AsyncLoad(into_lds()));
    let release = Item::Fence(Fence::new(Sync::new(Ordering::Release, Scope::Workgroup)));
    assert!(pauses(target, &[copy, Item::Mark, release, lds_load(0)]).is_empty());
    // The third group is empty, and the last load in none.
    let groups = [copy, Item::Mark, copy, copy, load(0), Item::Mark, Item::Mark, copy];
    let waits = |outstanding| pauses(target, &[&groups[..], &[Item::AwaitMarks(outstanding)]].concat()).concat();
    assert_eq!([0, 1, 2, 3].map(waits), ["s_waitcnt vmcnt(2)", "s_waitcnt vmcnt(2)", "s_waitcnt vmcnt(4)", ""]);
}

#[test]
fn a_pipeline_of_marks_keeps_its_depth_round_a_loop() {
    let stage = [Item::AsyncLoad(into_lds()), Item::AsyncLoad(into_lds()), Item::Mark];
    for (filled, depth) in [(2, 2), (0, 3), (12, 12)] {
        let body = [&[Label(0)], &stage[..], &[Item::AwaitMarks(depth), Branch(Op::s_cbranch_scc0, 0)]];
        let waits = pauses("gfx950:xnack-", &[stage.repeat(filled), body.concat()].concat());
        assert_eq!(waits[0], format!("s_waitcnt vmcnt({})", 2 * depth));
    }
}

#[test]
fn an_explicit_wait_has_its_own_counts_and_saves_others() {
    let wait = Item::Wait(Wait { load: Some(1), ..Wait::default() });
    let code = [load(0), load(1), lds_load(2), scalar_load(0, Space::Global), wait, sleep(), read(0)];
    assert_eq!(pauses("gfx942:xnack-", &code), ["s_waitcnt vmcnt(1)"]);
    assert_eq!(outline("gfx1201", &[wait]), "s_wait_loadcnt 1");
}

#[test]
fn loads_round_a_back_edge_are_waited_for_one_by_one() {
    let body = (0..40).flat_map(|vgpr| [read(vgpr), load(vgpr)]);
    let code: Vec<_> = (0..40).map(load).chain([Label(0)]).chain(body).chain([Branch(Op::s_cbranch_scc0, 0)]).collect();
    let waits = pauses("gfx1030", &code);
    assert!(!waits.is_empty() && waits.iter().all(|wait| wait == "s_waitcnt vmcnt(35)"), "{waits:?}");
}
