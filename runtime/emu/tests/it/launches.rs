//! Grids, launches side by side, faults and figures.

use amdc_emu::{FaultKind, Launch, Memory, Module, Stats, run_together};
use amdc_isa::Operand::{self, Int, Sgpr, Vcc};
use amdc_isa::{Form, Inst, Mods, Op, Target};

use crate::build::{GROUP, POINTER, file, load, mov, v, wait_for_all};

fn gfx906() -> Target {
    "gfx906:xnack-".parse().unwrap()
}

/// Every work-item adds one to the first dword of the buffer.
fn count() -> [Inst; 3] {
    [mov(1, Int(0)), mov(2, Int(1)), Inst::new(Op::global_atomic_add_u32, &[], &[v(1), v(2), POINTER])]
}

/// Sleeps until the first dword of the buffer has reached `value`.
fn wait_until(value: i8) -> [Inst; 6] {
    [
        mov(1, Int(0)),
        Inst::with_imm(Op::s_sleep, 1),
        Inst::new(Op::global_load_b32, &[v(3)], &[v(1), Operand::None, POINTER]),
        wait_for_all(gfx906()),
        Inst::new(Op::v_cmp_gt_u32, &[Vcc], &[Int(value), v(3)]),
        Inst::with_imm(Op::s_cbranch_vccnz, -6i16 as u16),
    ]
}

fn stats(target: Target, body: &[Inst], grid: u32, block: u32) -> Stats {
    let mut memory = Memory::new();
    let buffer = memory.allocate(4).unwrap().to_le_bytes();
    load(&mut memory, target, body).run(&mut memory, &Launch::new("k", [grid, 1, 1], [block, 1, 1], &buffer)).unwrap()
}

#[test]
fn partial_workgroups_have_only_their_work_items() {
    for (name, waves) in [("gfx906", 16), ("gfx1100", 26)] {
        let mut memory = Memory::new();
        let buffer = memory.allocate(4).unwrap();
        let module = load(&mut memory, name.parse().unwrap(), &count());
        let stats = module.run(&mut memory, &Launch::new("k", [21, 7, 5], [16, 4, 2], &buffer.to_le_bytes())).unwrap();
        assert_eq!(memory.read(buffer, 4).unwrap(), (21u32 * 7 * 5).to_le_bytes());
        assert_eq!((stats.waves, stats.instructions), (waves, 6 * waves));
    }
    assert_eq!(stats(gfx906(), &count(), 0, 1), Stats::default());
}

#[test]
fn one_launch_releases_another() {
    let mut memory = Memory::new();
    let buffer = memory.allocate(4).unwrap().to_le_bytes();
    let mut launch = Launch::new("k", [1, 1, 1], [1, 1, 1], &buffer);
    launch.step_limit = 5000;
    let (waiter, writer) = (load(&mut memory, gfx906(), &wait_until(1)), load(&mut memory, gfx906(), &count()));
    assert_eq!(waiter.run(&mut memory, &launch).unwrap_err().kind, FaultKind::StepLimit);
    let stats =
        run_together(&mut memory, vec![waiter.start(&launch).unwrap(), writer.start(&launch).unwrap()]).unwrap();
    assert!(stats[0].instructions > 1000 && stats[1].instructions == 6);
}

#[test]
fn workgroups_that_wait_for_more_than_fit_all_finish() {
    assert_eq!(stats(gfx906(), &[&count()[..], &wait_until(50)].concat(), 50, 1).waves, 50);
}

#[test]
fn a_fault_says_what_and_where() {
    let scale = Inst { form: Form::Vop3, ..Inst::new(Op::v_mul_u32_u24, &[v(1)], &[GROUP, v(0)]) };
    let mut memory = Memory::new();
    let buffer = memory.allocate(70).unwrap().to_le_bytes();
    let module = load(&mut memory, gfx906(), &[scale, Inst::new(Op::global_store_b8, &[], &[v(1), v(0), POINTER])]);
    let fault = module.run(&mut memory, &Launch::new("k", [256, 1, 1], [128, 1, 1], &buffer)).unwrap_err();
    let expected = format!(
        "an access of 1 bytes at offset 70 of the buffer of 70 bytes at {:#x}\n  at {:#x}: global_store_byte v1, v0, s[4:5]\n  \
         in workgroup (1, 0, 0), wave 1, lane 6",
        u64::from_le_bytes(buffer),
        module.kernels()[0].entry + 20,
    );
    assert_eq!((fault.kind, fault.to_string()), (FaultKind::Access, expected));
}

#[test]
fn launches_that_do_not_fit_are_refused() {
    let module = load(&mut Memory::new(), gfx906(), &[]);
    let good = Launch::new("k", [1, 1, 1], [256, 1, 1], &[0; 8]);
    assert!(module.start(&good).is_ok());
    let changes: [fn(&mut Launch); 5] = [
        |launch| launch.kernel = "other",
        |launch| launch.block[1] = 2,
        |launch| launch.block[2] = 0,
        |launch| launch.arguments = &[0; 7],
        |launch| launch.dynamic_lds = 65537,
    ];
    for change in changes {
        let mut launch = good;
        change(&mut launch);
        assert_eq!(module.start(&launch).err().map(|fault| fault.kind), Some(FaultKind::Launch));
    }
}

#[test]
fn gfx12_has_16_bits_for_a_workgroup_id_in_y_and_z() {
    let starts = |target: &str, grid| {
        let module = load(&mut Memory::new(), target.parse().unwrap(), &[]);
        module.start(&Launch::new("k", grid, [1, 1, 1], &[0; 8])).is_ok()
    };
    assert!(starts("gfx1201", [70_000, 65_536, 65_536]) && starts("gfx1100", [1, 70_000, 1]));
    assert!(!starts("gfx1201", [1, 65_537, 1]) && !starts("gfx1201", [1, 1, 65_537]));
}

#[test]
fn errata_that_llvm_22_does_not_know_are_checked_on_request() {
    let pair = Operand::Vgpr(0, 2);
    let shift = Inst { form: Form::Vop3, ..Inst::new(Op::v_lshlrev_b64, &[pair], &[v(15), pair]) };
    for (target, newer_errata, faults) in [("gfx90a", false, true), ("gfx942", false, false), ("gfx942", true, true)] {
        let mut memory = Memory::new();
        let mut launch = Launch::new("k", [1, 1, 1], [1, 1, 1], &[0; 8]);
        launch.newer_errata = newer_errata;
        let outcome = load(&mut memory, target.parse().unwrap(), &[shift]).run(&mut memory, &launch);
        assert_eq!(outcome.err().map(|fault| fault.kind), faults.then_some(FaultKind::Hazard), "{target}");
    }
}

#[test]
fn an_atomic_may_reach_past_a_buffer_but_change_nothing_there() {
    for (addend, faults) in [(Int(1), false), (Operand::Literal(0x3f81_0000), true)] {
        let mut memory = Memory::new();
        let buffer = memory.upload(&[0]).unwrap().to_le_bytes();
        let module = load(&mut memory, gfx906(), &[mov(1, Int(0)), mov(2, addend), count()[2]]);
        let outcome = module.run(&mut memory, &Launch::new("k", [1, 1, 1], [1, 1, 1], &buffer));
        assert_eq!(outcome.err().map(|fault| fault.kind), faults.then_some(FaultKind::Access));
    }
}

#[test]
fn preloaded_arguments_skip_the_first_256_bytes() {
    let target = "gfx942".parse().unwrap();
    let skipped = [Inst::with_imm(Op::s_trap, 2); 61];
    let body = [&skipped[..], &[Inst::new(Op::s_mov_b64, &[POINTER], &[Sgpr(2, 2)])], &count()].concat();
    let file =
        file(target, &body, |descriptor, _| (descriptor.kernarg_preload_length, descriptor.user_sgpr_count) = (2, 4));
    let mut memory = Memory::new();
    let buffer = memory.allocate(4).unwrap();
    let module = Module::load(&mut memory, &file).unwrap();
    module.run(&mut memory, &Launch::new("k", [3, 1, 1], [3, 1, 1], &buffer.to_le_bytes())).unwrap();
    assert_eq!(memory.read(buffer, 4).unwrap(), [3, 0, 0, 0]);
    module.unload(&mut memory).unwrap();
}

#[test]
fn gws_initialisation_is_recorded() {
    let init = Inst {
        mods: Mods { gds: true, offset: 2, ..Mods::default() },
        ..Inst::new(Op::ds_gws_init, &[], &[Operand::None, v(1)])
    };
    let body = [Inst::new(Op::s_mov_b32, &[Operand::M0], &[Int(0)]), mov(1, Int(41)), init, wait_for_all(gfx906())];
    assert_eq!(stats(gfx906(), &body, 1, 1).gws_init, Some((2, 41)));
}

#[test]
fn cycles_follow_the_documented_model() {
    let added = |name: &str, body: &[Inst], items| {
        let cycles = |repeats| stats(name.parse().unwrap(), &body.repeat(repeats), items, items).cycles;
        cycles(20) - cycles(10)
    };
    let unary = |op, source| [Inst::new(op, &[v(1)], &[v(source)])];
    assert_eq!(added("gfx906", &unary(Op::v_mov_b32, 1), 64), 10 * 4);
    assert_eq!(added("gfx906", &unary(Op::v_rcp_f32, 1), 256), 10 * 16, "four waves have a SIMD each");
    assert_eq!(added("gfx1030", &unary(Op::v_mov_b32, 0), 32), 10);
    assert_eq!(added("gfx1030", &unary(Op::v_mov_b32, 1), 32), 10 * 5, "each waits for the one before");
    assert_eq!(added("gfx1030", &unary(Op::v_mov_b32, 0), 256), 10 * 4, "eight waves share two SIMDs");
    assert_eq!(added("gfx1100", &[Inst::with_imm(Op::s_delay_alu, 1)], 32), 0);
    let load = Inst::new(Op::global_load_u8, &[v(1)], &[v(0), Operand::None, POINTER]);
    assert_eq!(added("gfx906", &[load, wait_for_all(gfx906())], 1), 10 * (320 + 4));
}
