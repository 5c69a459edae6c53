//! Real calls and device variables, on the interpreter and in the builder.

use amdc_ir::build::{Dim, Inlining, IntCond, Op, Type};
use amdc_ir::interp::{self, Buffer, Launch};
use amdc_ir::{Sources, build_module};

use crate::interp::run_with;
use crate::support::{HALF, read, round_trip};

fn run(text: &str, items: u32) -> Result<Vec<u32>, String> {
    run_with(text, [items, items], |_| {}).map(|(words, _)| words[..items as usize].to_vec())
}

#[test]
fn each_call_has_its_own_values_and_slots() {
    let text = "
        func fibonacci(n: i32, sum: ptr.private) {
            stack own: i32
            store own, (umin n, 1)
            if icmp ugt n, 1 {
                store.i32 own, 0
                fibonacci(n - 1, own)
                fibonacci(n - 2, own)
            }
            store sum, (load.i32 sum) + (load.i32 own)
        }
        kernel k(out: ptr.global) {
            stack sum: i32
            store.i32 sum, 0
            fibonacci(lane_id, sum)
            store out[lane_id], (load.i32 sum)
        }";
    assert_eq!(run(text, 9).unwrap(), [0, 1, 1, 2, 3, 5, 8, 13, 21]);
}

#[test]
fn calls_nest_to_the_stated_depth_and_slots_end_with_them() {
    let nest = |depth| {
        let count = "func count(n: i32) -> i32 { if n == 1 { return 1 }\nreturn count(n - 1) + 1 }";
        run(&format!("{count}\nkernel k(out: ptr.global) {{ store out, count({depth}) }}"), 1)
    };
    assert_eq!(nest(4096).unwrap(), [4096]);
    assert!(nest(4097).unwrap_err().contains("stack overflow"));
    let text = "func f() -> ptr.private { stack s: i32\nreturn s }\nkernel k(out: ptr.global) { store.i32 f(), 1 }";
    assert!(run(text, 1).unwrap_err().contains("not inside any stack slot"));
}

#[test]
fn lanes_that_name_one_function_run_it_together() {
    let program = |call: &str| {
        let text = "
            data table: ptr.flat = [low, high, low]
            func low(n: i32) -> i32 { return (trunc.i32 (ballot true)) + n }
            func high(n: i32) -> i32 { return ((trunc.i32 (ballot true)) << 8) + n }
            kernel k(out: ptr.global) {
                f = load.ptr.flat table[urem lane_id, 3]
                store out[lane_id], (call_indirect CALL -> i32)
            }";
        run(&text.replace("CALL", call), 5)
    };
    assert_eq!(program("f(0x10000)").unwrap(), [0x1000d, 0x11200, 0x1000d, 0x1000d, 0x11200]);
    assert!(program("f(1.0)").unwrap_err().contains("calls `low` with other types"));
    assert!(program("null(1)").unwrap_err().contains("the address of no function"));
}

#[test]
fn variables_last_as_long_as_the_caller_keeps_them() {
    let text = "
        global counts: i32[2] = [0, 5]
        data second: ptr.global = counts + 4
        kernel k(out: ptr.global) { store out, (atomic add (load.ptr.global second), i32(1) relaxed agent) }";
    assert_eq!(run(text, 1).unwrap(), [5]);
    let (module, addresses, arguments) = (read(text).unwrap(), [0x1000, 0x2000], 0x1000u64.to_le_bytes());
    let place = |(id, address)| Buffer { address, bytes: interp::initial_bytes(&module, id, &addresses) };
    let mut memory: Vec<_> = module.globals.keys().zip(addresses).map(place).collect();
    for _ in 0..2 {
        let mut launch = Launch::new([1; 3], [1; 3], &arguments);
        launch.globals = &addresses;
        interp::run(&module, module.kernels().next().unwrap().0, launch, &mut memory).unwrap();
    }
    assert_eq!(memory[0].bytes, [6, 0, 0, 0, 7, 0, 0, 0]);
}

#[test]
fn the_builder_recurses_through_a_pointer_in_a_variable() {
    let module = build_module(&mut Sources::default(), &HALF, |module| {
        module.declare("factorial", &[Type::I32], &[Type::I32]);
        module.kernel("k", |k| {
            let (out, id) = (k.parameter("out", Type::GLOBAL), k.op(Op::GlobalId(Dim::X), []));
            let (holder, function) = (k.device_variable("next", 8, &[]), k.function_address("factorial"));
            k.set_initial_address(holder, 0, function, 0);
            let (address, product) = (k.index(Type::I32, out, id), k.call("factorial", &[id]));
            k.sync();
            k.op(Op::Store, [address, product]);
        });
        module.function("factorial", &[Type::I32], |f| {
            f.set_inlining(Inlining::Never);
            let (n, one, holder) =
                (f.parameter("n", Type::I32), f.int(Type::I32, 1), f.device_variable("next", 8, &[]));
            let is_last = f.op(Op::Icmp(IntCond::Ule), [n, one]);
            f.if_then(is_last, |f| f.ret(&[one]));
            let (next, less) = (f.op(Op::Load(Type::FLAT), [holder]), f.op(Op::Isub, [n, one]));
            let rest = f.call_indirect(next, &[less], &[Type::I32]);
            let product = f.op(Op::Imul, [n, rest]);
            f.ret(&[product]);
        });
    });
    assert_eq!(run(&round_trip(&module.unwrap()), 6).unwrap(), [1, 1, 2, 6, 24, 120]);
    let error = build_module(&mut Sources::default(), &HALF, |module| module.declare("lost", &[], &[])).unwrap_err();
    assert_eq!(error.message(), "`lost` is declared, but never added");
}

#[test]
fn the_builder_prints_and_assembles_as_the_text_does() {
    let module = build_module(&mut Sources::default(), &HALF, |module| {
        module.kernel("k", |k| {
            let n = k.parameter("n", Type::I32);
            let both = k.volatile_asm("s_nop 0", "=v,=s,v", &[n], &[Type::F32, Type::BOOL]);
            let [x, holds] = [0, 1].map(|number| k.result(both, number));
            k.print("%d", &[n]);
            k.check(holds, "%g", &[x]);
        });
    });
    let text = "kernel k(n: i32) { x, holds = asm volatile \"s_nop 0\", \"=v,=s,v\" (n) -> (f32, bool)
        print \"%d\", n
        check holds, \"%g\", x }";
    let kernel = |text: String| text.split("\n\n").find(|part| part.starts_with("kernel")).unwrap().trim().to_owned();
    assert_eq!(kernel(round_trip(&module.unwrap())), kernel(round_trip(&read(text).unwrap())));
}
