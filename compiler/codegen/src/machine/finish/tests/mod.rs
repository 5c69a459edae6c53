//! Each pass on small hand-built programs. Registers v100 and up, and s90 and up, are never loaded or written.

mod matrix;

use amdc_ir::{Access, Fence, KernelOptions, Ordering, Scope, Space, Sync};
use amdc_isa::{Form, Inst, Op, Operand, Sel, slot};

use self::Item::{Barrier, Branch, Label, Return};
use super::finish;
use crate::abi::{Mode, Needs};
use crate::machine::emit::{ModuleWriter, Output};
use crate::machine::physical::{Code, Kernel, Node, Role, Writer};

/// One call of the [`Writer`].
#[derive(Clone, Copy)]
enum Item {
    Label(u32),
    Inst(Inst),
    Memory(Inst, Access, Space),
    AsyncLoad(Inst),
    Mark,
    AwaitMarks(u32),
    Wait(amdc_isa::Wait),
    Fence(Fence),
    Barrier,
    Branch(Op, u32),
    Trap { queue: Operand },
    Return,
}

fn v(first: u8) -> Operand {
    Operand::Vgpr(first, 1)
}

fn s(first: u8) -> Operand {
    Operand::Sgpr(first, 1)
}

fn alu(op: Op, defs: &[Operand], srcs: &[Operand]) -> Item {
    let form = if op.info().unit() == amdc_isa::Unit::Valu { Form::Vop3 } else { Form::Native };
    Item::Inst(Inst { form, ..Inst::new(op, defs, srcs) })
}

/// Reads a VGPR, and pairs with nothing.
fn read(vgpr: u8) -> Item {
    alu(Op::v_not_b32, &[v(50)], &[v(vgpr)])
}

fn memory(op: Op, def: Operand, data: Operand, space: Space) -> Item {
    let mut inst = Inst::new(op, &[def], &[Operand::None, data]);
    match op.info().format {
        amdc_isa::Format::Smem => inst.srcs[slot::BASE] = Operand::Sgpr(90, 2),
        _ => inst.srcs[slot::ADDRESS] = Operand::Vgpr(100, (space.pointer_bits() / 32) as u8),
    }
    Item::Memory(inst, Access::default(), space)
}

fn load(vgpr: u8) -> Item {
    memory(Op::global_load_b32, v(vgpr), Operand::None, Space::Global)
}

fn store(vgpr: u8) -> Item {
    memory(Op::global_store_b32, Operand::None, v(vgpr), Space::Global)
}

fn lds_load(vgpr: u8) -> Item {
    memory(Op::ds_load_b32, v(vgpr), Operand::None, Space::Local)
}

fn scalar_load(sgpr: u8, space: Space) -> Item {
    memory(Op::s_load_b32, s(sgpr), Operand::None, space)
}

fn sleep() -> Item {
    Item::Inst(Inst::with_imm(Op::s_sleep, 1))
}

fn kernel(target: &str, items: &[Item]) -> Kernel {
    let mut options = KernelOptions::default();
    options.wave_size = target.ends_with("/64").then_some(64);
    let mode = Mode::new(target.trim_end_matches("/64").parse().unwrap(), &options).unwrap();
    let label = |item: &Item| if let Label(label) = item { *label as usize + 1 } else { 0 };
    let mut out = Writer::new(mode, Needs::default(), items.iter().map(label).max().unwrap_or(0), Code::default());
    for &item in items {
        match item {
            Label(label) => out.label(label),
            Item::Inst(inst) => out.inst(inst),
            Item::Memory(inst, access, space) => out.access(inst, access, space),
            Item::AsyncLoad(inst) => out.async_load(inst, Access::default()),
            Item::Mark => out.async_mark(),
            Item::AwaitMarks(outstanding) => out.wait_for_marks(outstanding),
            Item::Wait(wait) => out.wait(wait),
            Item::Fence(fence) => out.fence(fence),
            Barrier => out.barrier(),
            Branch(op, label) => out.branch(op, label),
            Item::Trap { queue } => out.trap(queue),
            Return => out.end(),
        }
    }
    out.end();
    out.into_kernel()
}

fn finished(target: &str, items: &[Item]) -> Kernel {
    let mut kernel = kernel(target, items);
    finish(&mut kernel, false);
    kernel
}

/// Every instruction of the finished code that is one of `ops`.
fn listed(kernel: &Kernel, ops: &[Op]) -> Vec<String> {
    let (target, mut found) = (kernel.mode.target, Vec::new());
    kernel.code.spell(target, |inst, _| found.extend(ops.contains(&inst.op).then(|| inst.display(target).to_string())));
    found
}

/// The finished code: mnemonics, and the operands of what waits or branches. Issue hints and the end are left out.
fn outline(target: &str, items: &[Item]) -> String {
    let Kernel { code, mode: Mode { target, .. }, .. } = finished(target, items);
    let mut words = Vec::new();
    code.spell(target, |inst, role| match (role, inst.op) {
        (Role::Label(label), _) => words.push(format!("L{label}:")),
        (Role::Branch(label), op) => words.push(format!("{op} L{label}")),
        (Role::Dual(pair), op) => words.push(format!("{op}; &{}", code.second_half(pair).op)),
        (_, Op::s_clause | Op::s_delay_alu) => {}
        (_, op) if op == Op::s_nop || op.info().name.starts_with("s_wait") => {
            words.push(inst.display(target).to_string())
        }
        (_, op) => words.push(op.to_string()),
    });
    words.join("; ").trim_end_matches("; s_endpgm").to_owned()
}

/// Only what waits.
fn pauses(target: &str, items: &[Item]) -> Vec<String> {
    let is_pause = |word: &&str| word.starts_with("s_wait") || word.starts_with("s_nop");
    outline(target, items).split("; ").filter(is_pause).map(String::from).collect()
}

#[test]
fn waits_are_counted_and_near_ones_merge() {
    let far = [load(0), load(1), load(2), read(0), sleep(), read(1)];
    assert_eq!(pauses("gfx906", &far), ["s_waitcnt vmcnt(2)", "s_waitcnt vmcnt(1)"]);
    let near = [load(0), load(1), load(2), lds_load(3), read(0), read(1), read(3)];
    assert_eq!(pauses("gfx906", &near), ["s_waitcnt vmcnt(1) lgkmcnt(0)"]);
    assert_eq!(pauses("gfx1201", &near), ["s_wait_loadcnt_dscnt 0x100"]);
}

#[test]
fn stores_count_only_where_they_share_the_counter() {
    let code = [load(0), store(101), read(0)];
    assert_eq!(pauses("gfx906:xnack-", &code), ["s_waitcnt vmcnt(1)"]);
    assert_eq!(pauses("gfx1030", &code), ["s_waitcnt vmcnt(0)"]);
}

#[test]
fn unordered_accesses_need_a_count_of_zero() {
    let scalar = [lds_load(0), lds_load(1), scalar_load(0, Space::Constant), read(0)];
    assert_eq!(pauses("gfx1030", &scalar), ["s_waitcnt lgkmcnt(0)"]);
    assert_eq!(pauses("gfx1201", &scalar), ["s_wait_dscnt 1"]);
    let flat = |space| [load(0), memory(Op::flat_load_b32, v(1), Operand::None, space), read(0)];
    assert_eq!(pauses("gfx906", &flat(Space::Flat)), ["s_waitcnt vmcnt(0)"]);
    assert_eq!(pauses("gfx906", &flat(Space::Global)), ["s_waitcnt vmcnt(1)"]);
}

#[test]
fn a_load_overwrites_another_in_order_only_before_gfx12() {
    assert!(pauses("gfx1100", &[load(0), load(0)]).is_empty());
    assert_eq!(pauses("gfx1201", &[load(0), load(0)]), ["s_wait_loadcnt 0"]);
}

#[test]
fn a_store_waits_for_a_scalar_load_that_could_see_it() {
    assert_eq!(pauses("gfx1030", &[scalar_load(0, Space::Global), store(101)]), ["s_waitcnt lgkmcnt(0)"]);
    assert!(pauses("gfx1030", &[scalar_load(0, Space::Constant), store(101)]).is_empty());
}

#[test]
fn a_join_takes_the_stricter_count() {
    let code = [load(0), load(1), Branch(Op::s_cbranch_scc0, 0), load(2), Label(0), read(0)];
    assert_eq!(pauses("gfx1030", &code), ["s_waitcnt vmcnt(1)"]);
}

#[test]
fn many_loads_stay_apart_across_a_label() {
    let across = [Branch(Op::s_cbranch_scc0, 0), sleep(), Label(0), read(0), sleep(), read(20), sleep(), read(39)];
    let code: Vec<_> = (0..40).map(load).chain(across).collect();
    assert_eq!(pauses("gfx1030", &code), ["s_waitcnt vmcnt(35)", "s_waitcnt vmcnt(17)", "s_waitcnt vmcnt(0)"]);
}

#[test]
fn a_fence_at_the_top_of_a_loop_waits_for_the_last_round() {
    let release = Item::Fence(Fence::new(Sync::new(Ordering::Release, Scope::Workgroup)));
    let lds_store = memory(Op::ds_store_b32, Operand::None, v(101), Space::Local);
    assert_eq!(outline("gfx1030", &[release, Barrier, lds_store]), "s_barrier; ds_store_b32");
    assert_eq!(
        outline("gfx1030", &[Label(0), release, Barrier, lds_store, Branch(Op::s_cbranch_scc0, 0)]),
        "L0:; s_waitcnt lgkmcnt(0); s_barrier; ds_store_b32; s_cbranch_scc0 L0"
    );
}

#[test]
fn a_write_back_is_always_waited_for() {
    let release = Item::Fence(Fence::new(Sync::new(Ordering::Release, Scope::Agent)));
    assert_eq!(outline("gfx942", &[release]), "buffer_wbl2; s_waitcnt vmcnt(0)");
}

#[test]
fn a_release_waits_for_an_invalidation_unless_it_is_a_near_one_of_the_last_iteration() {
    let fence = |ordering, scope| Item::Fence(Fence::new(Sync::new(ordering, scope)));
    let release = fence(Ordering::Release, Scope::Workgroup);
    assert_eq!(pauses("gfx1201", &[fence(Ordering::Acquire, Scope::Workgroup), release]), ["s_wait_loadcnt 0"]);
    let around =
        |scope| pauses("gfx1201", &[Label(0), release, fence(Ordering::Acquire, scope), Branch(Op::s_cbranch_scc0, 0)]);
    assert!(around(Scope::Workgroup).is_empty());
    assert_eq!(around(Scope::Agent), ["s_wait_loadcnt 0"]);
}

#[test]
fn a_value_from_outside_is_waited_for_before_the_loop() {
    assert_eq!(
        outline("gfx906", &[load(0), Label(0), read(0), store(101), Branch(Op::s_cbranch_scc0, 0)]),
        "global_load_b32; s_waitcnt vmcnt(0); L0:; v_not_b32; global_store_b32; s_cbranch_scc0 L0"
    );
}

#[test]
fn a_load_is_waited_for_through_a_chain_of_back_edges_of_any_length() {
    for length in [2, 50] {
        // Each block is reached only from the one after it.
        let mut code = vec![Branch(Op::s_branch, length), Label(0), read(0), Return];
        for label in 1..length {
            code.extend([Label(label), sleep(), Branch(Op::s_branch, label - 1)]);
        }
        code.extend([Label(length), load(0), Branch(Op::s_branch, length - 1)]);
        assert!(outline("gfx1030", &code).contains("L0:; s_waitcnt vmcnt(0)"), "{length}");
    }
}

#[test]
fn the_switch_waits_after_every_access() {
    let mut kernel = kernel("gfx906", &[load(0), load(1)]);
    finish(&mut kernel, true);
    assert_eq!(listed(&kernel, &[Op::s_waitcnt]).len(), 2);
}

#[test]
fn wait_states_are_found_across_blocks() {
    let wide_store = memory(Op::global_store_b128, Operand::None, Operand::Vgpr(0, 4), Space::Global);
    let code = [Branch(Op::s_cbranch_execz, 0), wide_store, Label(0), alu(Op::v_not_b32, &[v(2)], &[v(2)])];
    assert_eq!(pauses("gfx906", &code), ["s_nop 0"]);
    assert_eq!(pauses("gfx942", &code), ["s_nop 1"]);
    assert!(pauses("gfx1030", &code).is_empty());

    let lane = alu(Op::v_readlane_b32, &[s(0)], &[v(0), s(0)]);
    assert_eq!(pauses("gfx803", &[Label(0), lane, Branch(Op::s_cbranch_scc0, 0)]), ["s_nop 2"]);
}

#[test]
fn cdna3_forwards_neither_transcendental_nor_partial_results() {
    let reciprocal = [alu(Op::v_rcp_f32, &[v(0)], &[v(101)]), read(0)];
    assert_eq!(pauses("gfx942", &reciprocal), ["s_nop 0"]);
    assert!(pauses("gfx90a", &reciprocal).is_empty());
    let mut half = Inst { form: Form::Sdwa, ..Inst::new(Op::v_mov_b32, &[v(0)], &[v(101)]) };
    half.mods.dst_sel = Sel::Word1;
    assert_eq!(pauses("gfx942", &[Item::Inst(half), Item::Inst(half)]), ["s_nop 0"]);
}

#[test]
fn a_clause_that_could_not_be_replayed_is_broken() {
    let code = [scalar_load(0, Space::Constant), scalar_load(90, Space::Constant)];
    assert_eq!(pauses("gfx906", &code), ["s_nop 0"]);
    assert!(pauses("gfx906:xnack-", &code).is_empty());
}

#[test]
fn vccz_is_refreshed_after_a_partial_write() {
    let code = [alu(Op::s_mov_b32, &[Operand::VccLo], &[s(90)]), Branch(Op::s_cbranch_vccz, 0), sleep(), Label(0)];
    assert!(outline("gfx906", &code).starts_with("s_mov_b32; s_mov_b64; s_cbranch_vccz"));
}

#[test]
fn rdna1_protects_what_memory_has_yet_to_read() {
    let narrow = alu(Op::s_mov_b32, &[Operand::ExecLo], &[s(90)]);
    assert_eq!(pauses("gfx1010:xnack-", &[store(101), narrow, store(101)]).len(), 1);
    assert!(pauses("gfx1030", &[store(101), narrow, store(101)]).is_empty());
    let overwrite = [scalar_load(0, Space::Constant), alu(Op::v_readlane_b32, &[s(90)], &[v(101), Operand::Int(0)])];
    assert_eq!(outline("gfx1010", &overwrite), "s_load_b32; s_mov_b32; v_readlane_b32");
    let divided = [lds_load(0), Branch(Op::s_cbranch_scc0, 0), store(101), Label(0)];
    assert_eq!(pauses("gfx1010", &divided), ["s_waitcnt_vscnt null, 0x0"]);
}

#[test]
fn rdna3_waits_for_a_recent_transcendental_result() {
    let code =
        |between| [vec![alu(Op::v_rcp_f32, &[v(0)], &[v(101)])], vec![read(101); between], vec![read(0)]].concat();
    assert_eq!(pauses("gfx1100", &code(5)).len(), 1);
    assert!(pauses("gfx1100", &code(6)).is_empty());
    assert!(pauses("gfx1151", &code(0)).is_empty());
}

#[test]
fn rdna3_waits_for_an_overwritten_mask_in_waves_of_64() {
    let mask = Operand::Sgpr(0, 2);
    let select = alu(Op::v_cndmask_b32, &[v(0)], &[v(101), v(102), mask]);
    let code = [select, alu(Op::s_not_b64, &[mask], &[mask]), select];
    assert_eq!(pauses("gfx1100/64", &code).len(), 1);
    assert!(pauses("gfx1030/64", &code).is_empty());
}

#[test]
fn rdna4_waits_for_a_write_only_once_the_valu_has_read_the_pair() {
    let (write, use_of) = (alu(Op::s_not_b32, &[s(1)], &[s(90)]), |sgpr| alu(Op::v_not_b32, &[v(0)], &[s(sgpr)]));
    assert!(pauses("gfx1201", &[write, use_of(1)]).is_empty());
    assert_eq!(pauses("gfx1201", &[use_of(0), write, Branch(Op::s_cbranch_scc0, 0), use_of(1), Label(0)]).len(), 1);
    assert_eq!(pauses("gfx1201", &[Label(0), write, use_of(1), Branch(Op::s_cbranch_scc0, 0)]).len(), 1);
}

#[test]
fn rdna4_moves_a_short_lived_value_to_an_unread_pair() {
    let (compare, mask) = (alu(Op::v_cmp_lt_u32, &[Operand::VccLo], &[v(0), v(101)]), Operand::VccLo);
    let select = alu(Op::v_cndmask_b32, &[v(0)], &[v(0), v(101), mask]);
    assert!(pauses("gfx1201", &[compare, select, compare, select]).is_empty());
    let needs_vcc = alu(Op::v_div_fmas_f32, &[v(0)], &[v(0), v(0), v(0)]);
    assert_eq!(pauses("gfx1201", &[compare, select, compare, needs_vcc]).len(), 1);
}

#[test]
fn instructions_take_their_shortest_form() {
    let code = [
        alu(Op::v_sub_f32, &[v(0)], &[v(101), s(90)]),
        alu(Op::v_fma_f32, &[v(0)], &[v(101), s(90), v(0)]),
        alu(Op::v_fma_f32, &[v(1)], &[v(101), v(0), Operand::Literal(7777)]),
        alu(Op::s_mov_b32, &[s(0)], &[Operand::Literal(-300i32 as u32)]),
        alu(Op::s_cmp_lt_u32, &[], &[s(0), Operand::Literal(0x8000)]),
        alu(Op::s_cselect_b32, &[s(0)], &[s(0), s(1)]),
        alu(Op::s_cmp_lt_i32, &[], &[s(0), Operand::Literal(0x8000)]),
        Branch(Op::s_cbranch_scc0, 0),
        sleep(),
        Label(0),
    ];
    let expected = "v_subrev_f32; v_fmac_f32; v_fmaak_f32; s_movk_i32; s_cmpk_lt_u32; s_cselect_b32; s_cmp_lt_i32;";
    assert!(outline("gfx1030", &code).starts_with(expected));
}

#[test]
fn independent_instructions_pair() {
    let add = |to, a, b| alu(Op::v_add_f32, &[v(to)], &[v(a), v(b)]);
    // Only commuting avoids the clash of banks.
    let code = [add(0, 100, 101), read(102), add(1, 104, 105)];
    assert_eq!(outline("gfx1100", &code), "v_not_b32; v_add_f32; &v_add_f32");
    assert!(!outline("gfx1100/64", &code).contains('&'));
    assert_eq!(outline("gfx1100", &[add(0, 100, 101), read(0), add(1, 102, 103)]), "v_add_f32; &v_add_f32; v_not_b32");
    assert!(!outline("gfx1100", &[add(0, 100, 101), add(1, 102, 0)]).contains('&'));
    assert!(!outline("gfx1100", &[add(0, 100, 101), read(0), add(1, 101, 50)]).contains('&'));
    let narrow = alu(Op::s_mov_b32, &[Operand::ExecLo], &[s(90)]);
    assert!(!outline("gfx1100", &[add(0, 100, 101), narrow, add(1, 102, 103)]).contains('&'));
}

#[test]
fn gfx11_never_pairs_sources_of_one_parity() {
    let add = |to, a, b| alu(Op::v_add_f32, &[v(to)], &[v(a), v(b)]);
    let code = [add(0, 100, 104), add(1, 102, 106)];
    for (target, pairs) in [("gfx1100", false), ("gfx1151", false), ("gfx1201", true)] {
        assert_eq!(outline(target, &code).contains('&'), pairs, "{target}");
    }
}

#[test]
fn a_trap_does_what_its_handler_needs_or_would_do() {
    assert_eq!(outline("gfx803", &[Item::Trap { queue: Operand::Sgpr(90, 2) }]), "s_mov_b64; s_trap");
    let trap = [Item::Trap { queue: Operand::None }];
    assert_eq!(outline("gfx1151", &trap), "s_trap");
    assert!(outline("gfx1102", &trap).ends_with("s_mov_b32; s_sendmsg; s_mov_b32; L0:; s_sethalt; s_branch L0"));
}

fn a(first: u8) -> Operand {
    Operand::Agpr(first, 1)
}

fn to_agpr(agpr: u8, vgpr: u8) -> Item {
    Item::Inst(Inst::new(Op::v_accvgpr_write_b32, &[a(agpr)], &[v(vgpr)]))
}

fn from_agpr(vgpr: u8, agpr: u8) -> Item {
    Item::Inst(Inst::new(Op::v_accvgpr_read_b32, &[v(vgpr)], &[a(agpr)]))
}

#[test]
fn an_agpr_is_waited_for_apart_from_the_vgpr_of_its_number() {
    let load_agpr = memory(Op::global_load_b32, a(0), Operand::None, Space::Global);
    assert!(pauses("gfx90a", &[load_agpr, read(0)]).is_empty());
    assert!(pauses("gfx90a", &[load(0), from_agpr(1, 0)]).is_empty());
    assert_eq!(pauses("gfx90a", &[load_agpr, from_agpr(1, 0)]), ["s_waitcnt vmcnt(0)"]);
}

#[test]
fn only_gfx908_needs_wait_states_around_agpr_moves() {
    let narrow = alu(Op::v_cmpx_lt_u32, &[Operand::Vcc], &[v(100), v(101)]);
    let cases: [(&[Item], _); 6] = [
        (&[read(101), to_agpr(0, 50)], "s_nop 1"),
        (&[narrow, to_agpr(0, 101)], "s_nop 3"),
        (&[to_agpr(0, 101), from_agpr(1, 0)], "s_nop 2"),
        (&[to_agpr(0, 101), to_agpr(0, 102)], "s_nop 2"),
        (&[from_agpr(1, 0), store(1)], "s_nop 1"),
        (&[read(101), to_agpr(0, 101), store(50)], "s_nop 0"),
    ];
    for (code, nop) in cases {
        assert_eq!(pauses("gfx908", code), [nop]);
        assert!(pauses("gfx90a", code).is_empty() && pauses("gfx942", code).is_empty());
    }
}

#[test]
fn registers_are_counted_for_each_file() {
    let registers = |target, code: &[Item]| finished(target, code).registers;
    for (target, all) in [("gfx908", 201), ("gfx90a", 8 + 201)] {
        let registers = registers(target, &[to_agpr(200, 4)]);
        assert_eq!((registers.vgprs, registers.agprs, registers.all_vgprs(target.parse().unwrap())), (5, 201, all));
    }
    let shift = [alu(Op::v_lshlrev_b64, &[Operand::Vgpr(0, 2)], &[v(7), Operand::Vgpr(0, 2)])];
    assert_eq!(["gfx908", "gfx90a", "gfx942", "gfx950"].map(|target| registers(target, &shift).vgprs), [8, 9, 9, 9]);
}

#[test]
fn hints_mark_clauses_and_dependencies() {
    let kernel = finished("gfx1100", &[load(0), load(1), read(101), read(50), read(50)]);
    let hints = listed(&kernel, &[Op::s_clause, Op::s_delay_alu]);
    assert_eq!(hints, ["s_clause 1", "s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)"]);
}

#[test]
fn branches_are_threaded_inverted_and_dropped() {
    let jump = |label| Branch(Op::s_branch, label);
    let looping =
        [Label(0), sleep(), Branch(Op::s_cbranch_scc0, 2), Label(1), jump(0), Label(2), jump(3), Label(3), sleep()];
    assert_eq!(outline("gfx906", &looping), "L0:; s_sleep; s_cbranch_scc1 L0; s_sleep");
    let diamond = [Branch(Op::s_cbranch_scc0, 0), sleep(), jump(1), Label(0), read(101), Label(1)];
    assert_eq!(outline("gfx906", &diamond), "s_cbranch_scc0 L0; s_sleep; s_endpgm; L0:; v_not_b32");
    assert_eq!(outline("gfx906", &[Branch(Op::s_cbranch_execz, 0), read(101), Label(0)]), "v_not_b32");
    assert!(outline("gfx906", &[Branch(Op::s_cbranch_execz, 0), store(101), Label(0)]).contains("execz"));
}

#[test]
fn a_mask_that_is_never_restored_is_never_saved() {
    let code = |after: &[Item]| {
        let guarded = [
            alu(Op::v_cmp_lt_u32, &[Operand::VccLo], &[v(100), v(101)]),
            alu(Op::s_and_saveexec_b32, &[s(0)], &[Operand::VccLo]),
            store(101),
            alu(Op::s_mov_b32, &[Operand::ExecLo], &[s(0)]),
        ];
        outline("gfx1030", &[&guarded, after].concat())
    };
    assert_eq!(code(&[]), "v_cmpx_lt_u32; global_store_b32");
    assert_eq!(code(&[store(101)]), "v_cmp_lt_u32; s_and_saveexec_b32; global_store_b32; s_mov_b32; global_store_b32");
}

#[test]
fn a_scalar_that_the_next_round_reads_is_live() {
    let code = [
        Label(0),
        alu(Op::v_not_b32, &[v(0)], &[s(0)]),
        alu(Op::s_brev_b32, &[s(0)], &[s(0)]),
        Branch(Op::s_cbranch_scc0, 0),
    ];
    assert!(outline("gfx906", &code).contains("s_brev_b32"));
}

/// The first three instructions, as they are encoded, of a kernel that branches over this many dwords.
fn skipping(target: &str, dwords: usize) -> [Inst; 3] {
    let kernel =
        finished(target, &[vec![Branch(Op::s_cbranch_scc0, 0)], vec![sleep(); dwords], vec![Label(0)]].concat());
    let Mode { target, wave, .. } = kernel.mode;
    let mut writer = ModuleWriter::new(target, Output::Object);
    writer.add(&amdc_ir::Function::new("k"), &kernel, &|_| unreachable!("it has no data")).unwrap();
    let file = writer.finish(&amdc_isa::code_object::Data::NONE);
    let object = amdc_isa::code_object::CodeObject::read(&file).unwrap();
    let mut bytes = object.bytes(object.kernels[0].entry, object.kernels[0].code_size).unwrap();
    let decoder = amdc_isa::Decoder::new(target, wave);
    std::array::from_fn(|_| {
        let decoded = decoder.decode(bytes).unwrap();
        bytes = &bytes[decoded.size..];
        decoded.inst
    })
}

#[test]
fn a_branch_that_cannot_reach_becomes_a_computed_jump() {
    assert_eq!(skipping("gfx906", 0x7fff)[0], Inst::with_imm(Op::s_cbranch_scc0, 0x7fff));
    let [skip, get_pc, add] = skipping("gfx906", 0x8000);
    assert_eq!((skip.op, skip.mods.imm, get_pc.op), (Op::s_cbranch_scc1, 7, Op::s_getpc_b64));
    assert_eq!(add.literal(), Some(4 * (6 + 0x8000)));
}

#[test]
fn gfx1010_never_branches_by_0x3f() {
    for (target, offset) in [("gfx1010", 0x40), ("gfx1030", 0x3f)] {
        assert_eq!(skipping(target, 0x3f)[0], Inst::with_imm(Op::s_cbranch_scc0, offset), "{target}");
    }
}

#[test]
fn a_node_stays_small() {
    assert!(size_of::<Node>() <= size_of::<Inst>() + 116, "{} bytes", size_of::<Node>());
}
