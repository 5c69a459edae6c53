//! What only a real card or its runtime would otherwise show: traps, the runtime's services, and whether the self test
//! really tries the forms that it is there for.

use amdc::{Arg, Compiler, Device, Grid, Jit, Options, Source};
use amdc_isa::code_object::{CodeObject, Hidden, ValueKind};
use amdc_isa::{Decoded, Decoder, DstUnused, Flags, Form, Inst, Op, Operand, Target};

const FORMS: &str = include_str!("../../../runtime/harness/selftest/forms.ir");
const FAR_BRANCH: &str = include_str!("../../../runtime/harness/selftest/far_branch.ir");
const TRAP: &str = include_str!("../../../runtime/harness/selftest/trap.ir");

fn compile(name: &str, text: &str, target: Target) -> Vec<u8> {
    let program = Source::new(name, text).parse().unwrap();
    Compiler::new().compile(&program, target.name().parse().unwrap(), &Options::default()).unwrap().bytes().to_vec()
}

fn instructions(file: &[u8], kernel: &str) -> Vec<Decoded> {
    let object = CodeObject::read(file).unwrap();
    let (kernel, decoder) =
        (object.kernel(kernel).unwrap(), Decoder::new(object.target, object.target.default_wave_size()));
    let mut code = object.bytes(kernel.entry, kernel.code_size).unwrap();
    let next = || {
        let decoded = (!code.is_empty()).then(|| decoder.decode(code).unwrap())?;
        code = &code[decoded.size..];
        Some(decoded)
    };
    std::iter::from_fn(next).collect()
}

fn has_inline_constant(inst: &Inst) -> bool {
    inst.srcs.iter().any(|source| matches!(source, Operand::Int(_) | Operand::Float(_)))
}

#[test]
fn the_self_test_has_each_form_on_each_target_that_emits_it() {
    type Row = (&'static str, fn(Target) -> bool, fn(&Inst) -> bool);
    let rows: [Row; 11] = [
        ("mix_constant", Target::has_fma_mix, |inst| inst.op == Op::v_fma_mix_f32 && has_inline_constant(inst)),
        ("compare_to_exec", Target::cmpx_writes_sdst, |inst| inst.op == Op::v_cmpx_gt_i32),
        ("halves", Target::has_sdwa, |inst| inst.form == Form::Sdwa && inst.mods.dst_unused == DstUnused::Preserve),
        ("halves", Target::has_packed_math, |inst| inst.op == Op::v_fma_f16 && inst.mods.op_sel != 0),
        ("signed_bytes", Target::has_sdwa_scalar, |inst| inst.mods.sext != 0 && has_inline_constant(inst)),
        ("packed_constants", Target::has_packed_math, |inst| inst.op == Op::v_pk_mul_f16 && has_inline_constant(inst)),
        ("packed_constants", Target::has_vop3_literal, |inst| inst.op == Op::v_pk_fma_f16 && inst.literal().is_some()),
        ("rare_halves", |target| Op::v_med3_f16.is_on(target), |inst| inst.op == Op::v_med3_f16),
        ("rare_halves", |_| true, |inst| inst.op == Op::v_cvt_u16_f16),
        ("rare_halves", |_| true, |inst| inst.op == Op::v_frexp_exp_i16_f16),
        ("swap", |target| Op::v_swap_b32.is_on(target), |inst| inst.op == Op::v_swap_b32),
    ];
    for target in Target::all() {
        let file = compile("forms.ir", FORMS, target);
        for (row, (kernel, _, is_form)) in rows.iter().enumerate().filter(|(_, row)| row.1(target)) {
            assert!(
                instructions(&file, kernel).iter().any(|found| is_form(&found.inst)),
                "{target}: {kernel}, row {row}"
            );
        }
    }
}

#[test]
fn the_self_test_has_a_pair_that_reads_a_fresh_dpp_result() {
    for target in Target::all().filter(|target| target.has_dual_issue()) {
        let mut code = instructions(&compile("forms.ir", FORMS, target), "pair_after_dpp");
        code.retain(|found| found.inst.op.info().has(Flags::READS_EXEC));
        let reads_it = |two: &[Decoded]| {
            let sources = two[1].dual.map(|second| [two[1].inst.srcs, second.srcs]);
            two[0].inst.form == Form::Dpp
                && sources.is_some_and(|all| all.as_flattened().contains(&two[0].inst.defs[0]))
        };
        assert!(code.windows(2).any(reads_it), "{target}");
    }
}

#[test]
fn the_self_test_has_a_computed_jump() {
    let code = instructions(&compile("far_branch.ir", FAR_BRANCH, "gfx1100".parse().unwrap()), "far_branch");
    assert!(code.iter().any(|found| found.inst.op == Op::s_setpc_b64));
}

#[test]
fn a_trap_ends_the_launch_on_every_target() {
    let program = Source::new("trap.ir", TRAP).parse().unwrap();
    for target in amdc::Target::all() {
        let device = Device::emulator(target);
        let (kernel, out) =
            (Jit::new(&device).kernel(&program, "trap_in_one_lane").unwrap(), device.upload(&[0; 128]).unwrap());
        let error = kernel.launch(Grid::new([128], [128]), &[Arg::from(&out), Arg::from(70)]).unwrap_err();
        assert!(error.message().starts_with("the kernel has trapped"), "{target}: {error}");
    }
}

/// The services that a kernel with this body and these options declares.
fn services(options: &str, body: &str) -> Vec<Hidden> {
    let text = format!("kernel k(out: ptr.global, n: i64) {options} {{\nhidden = hidden_args_ptr\n{body}\n}}");
    let file = compile("k.ir", &text, "gfx906".parse().unwrap());
    let arguments = CodeObject::read(&file).unwrap().kernels.remove(0).metadata.arguments;
    let service = |kind| match kind {
        ValueKind::Hidden(hidden) if (72..120).contains(&hidden.offset()) => Some(hidden),
        _ => None,
    };
    arguments.iter().filter_map(|argument| service(argument.kind)).collect()
}

#[test]
fn a_kernel_declares_only_the_services_that_it_may_use() {
    use Hidden::{CompletionAction, DefaultQueue, Heap, HostcallBuffer, MultigridSyncArg, PrintfBuffer};
    let size = "store out, (load.i16 hidden + (select n == 0, i64(12), i64(18))) volatile";
    assert_eq!(services("", size), []);
    assert_eq!(services("", "store out, (load.i32 hidden[n & 3])"), []);
    assert_eq!(services("", &format!("{size}\nstore out, (load.i64 hidden + 80)")), [HostcallBuffer]);
    assert_eq!(
        services("", "store out, (load.i64 hidden + (select n == 0, i64(88), i64(96)))"),
        [MultigridSyncArg, Heap]
    );

    let all = [PrintfBuffer, HostcallBuffer, MultigridSyncArg, Heap, DefaultQueue, CompletionAction];
    for anywhere in ["store out, (load.i64 hidden[n])", "store out, hidden"] {
        assert_eq!(services("", anywhere), all);
        let promise = "never_reads(hostcall, heap, multigrid_sync, default_queue, completion_action)";
        assert_eq!(services(promise, anywhere), [PrintfBuffer]);
    }
}
