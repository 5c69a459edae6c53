//! The builder.

use amdc_ir::build::{Attributes, Combine, Dim, Flag, FunctionBuilder, IntCond, ModuleBuilder, Op, Ordering, Scope};
use amdc_ir::build::{Type, Unroll};
use amdc_ir::{Module, Sources, build_module};

use crate::interp::run_with;
use crate::support::{HALF, describe, round_trip};

fn build(describe_module: impl FnOnce(&mut ModuleBuilder)) -> Result<Module, String> {
    let mut sources = Sources::default();
    build_module(&mut sources, &HALF, describe_module).map_err(|error| describe(&error, &sources))
}

fn outputs(module: &Module, items: u32) -> Vec<u32> {
    run_with(&round_trip(module), [items, items], |_| {}).unwrap().0[..items as usize].to_vec()
}

#[test]
fn structured_control_flow_counts_collatz_steps() {
    let module = build(|module| {
        module.function("halve", &[Type::I32, Type::BOOL], |f| {
            let (n, one) = (f.parameter("n", Type::I32), f.int(Type::I32, 1));
            let results = [f.op(Op::Ushr, [n, one]), f.op(Op::Trunc(Type::BOOL), [n])];
            f.ret(&results);
        });
        module.kernel("collatz", |k| {
            let (out, id) = (k.parameter("out", Type::GLOBAL), k.op(Op::GlobalId(Dim::X), []));
            let [zero, one, three] = [0, 1, 3].map(|number| k.int(Type::I32, number));
            let (n, address) = (k.variable(id), k.index(Type::I32, out, id));
            k.repeat(|k| {
                let now = k.get(n);
                let goes_on = k.op(Op::Icmp(IntCond::Ugt), [now, one]);
                k.break_unless(goes_on);
                let call = k.call("halve", &[now]);
                let [half, odd] = [0, 1].map(|number| k.result(call, number));
                let triple = |k: &mut FunctionBuilder| {
                    k.set(n, one);
                    k.for_range(zero, three, one, |k, _| {
                        k.unroll(Unroll::Full);
                        let so_far = k.get(n);
                        let sum = k.op_with(Op::Iadd, [so_far, now], Attributes::new().flag(Flag::Nuw));
                        k.set(n, sum);
                    });
                };
                k.if_else(odd, triple, |k| k.set(n, half));
                k.op_with(
                    Op::Atomic(Combine::Add),
                    [address, one],
                    Attributes::new().atomic(Ordering::Relaxed, Scope::Agent),
                );
            });
        });
    });
    assert_eq!(outputs(&module.unwrap(), 10), [0, 0, 1, 7, 2, 5, 8, 16, 3, 19]);
}

#[test]
fn a_library_function_is_linked_once() {
    let module = build(|module| {
        module.kernel("k", |k| {
            let (out, two) = (k.parameter("out", Type::GLOBAL), k.float(Type::F16.with_lanes(2), 2.0));
            k.mark_noalias(out);
            k.set_options(|options| options.wave_size = Some(32));
            let six = k.call_library("std:half", "hfma2", &[two; 3]);
            let fourteen = k.call_library("std:half", "hfma2", &[six, two, two]);
            k.op(Op::Store, [out, fourteen]);
        })
    });
    let module = module.unwrap();
    assert_eq!((module.functions.len(), outputs(&module, 1)), (2, vec![0x4b00_4b00]));
    assert!(module.to_string().contains("kernel k(out: ptr.global noalias) wave_size(32)"));
}

#[test]
fn promises_and_options_reach_the_kernel() {
    let module = build(|module| {
        module.kernel("k", |k| {
            let input = k.parameter("input", Type::GLOBAL);
            k.mark_readonly(input);
            k.mark_aligned(input, 64);
            k.require("images");
        })
    });
    let printed = round_trip(&module.unwrap());
    assert!(printed.starts_with("kernel k(input: ptr.global readonly align 64) requires(images)"), "{printed}");
}

#[test]
fn continuing_skips_the_rest_of_an_iteration() {
    let module = build(|module| {
        module.kernel("k", |k| {
            let out = k.parameter("out", Type::GLOBAL);
            let [zero, one, four] = [0, 1, 4].map(|number| k.int(Type::I32, number));
            k.for_range(zero, four, one, |k, i| {
                let is_odd = k.op(Op::Trunc(Type::BOOL), [i]);
                k.if_then(is_odd, |k| k.continue_loop());
                let address = k.index(Type::I32, out, i);
                k.op(Op::Store, [address, four]);
            });
        })
    });
    assert_eq!(outputs(&module.unwrap(), 4), [4, 0, 4, 0]);
}

/// Random graphs, irreducible ones too, in which each block changes some variables; against running them directly.
#[test]
fn variables_hold_their_values_in_any_graph() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..300 {
        let count = random.usize(1..12);
        let steps: Vec<[usize; 5]> =
            (0..count).map(|_| [4, 4, 4, count, count].map(|end| random.usize(..end))).collect();
        let (mut state, mut at) = ([1u32, 2, 3, 4], 0);
        for _ in 0..20 {
            let [to, a, b, odd, even] = steps[at];
            state[to] = state[a].wrapping_mul(state[b]).wrapping_add(state[to] >> 1);
            at = if state[to] & 1 == 1 { odd } else { even };
        }
        let module = build(|module| module.kernel("k", |k| write_graph(k, &steps)));
        assert_eq!(outputs(&module.unwrap(), 4), state);
    }
}

fn write_graph(k: &mut FunctionBuilder, steps: &[[usize; 5]]) {
    let out = k.parameter("out", Type::GLOBAL);
    let [fuel, one, a, b, c] = [20, 1, 2, 3, 4].map(|number| k.int(Type::I32, number));
    let [fuel, state @ ..] = [fuel, one, a, b, c].map(|initial| k.variable(initial));
    let (blocks, end): (Vec<_>, _) = (steps.iter().map(|_| k.create_block()).collect(), k.create_block());
    k.jump(blocks[0]);
    for (&block, &[to, a, b, odd, even]) in blocks.iter().zip(steps).rev() {
        k.switch_to(block);
        let [old, a, b, left] = [state[to], state[a], state[b], fuel].map(|variable| k.get(variable));
        let terms = [k.op(Op::Imul, [a, b]), k.op(Op::Ushr, [old, one])];
        let (new, less, is_last) =
            (k.op(Op::Iadd, terms), k.op(Op::Isub, [left, one]), k.op(Op::Icmp(IntCond::Eq), [left, one]));
        k.set(state[to], new);
        k.set(fuel, less);
        k.if_then(is_last, |k| k.jump(end));
        let is_odd = k.op(Op::Trunc(Type::BOOL), [new]);
        k.branch(is_odd, blocks[odd], blocks[even]);
    }
    k.switch_to(end);
    let all = state.map(|variable| k.get(variable));
    let all = k.op(Op::Vector, all);
    k.op(Op::Store, [out, all]);
}

#[test]
fn misuse_is_an_error_at_the_front_ends_position() {
    let mut foreign = None;
    build(|module| module.kernel("other", |k| foreign = Some((k.int(Type::I32, 1), k.create_block())))).unwrap();
    let (foreign_value, foreign_block) = foreign.unwrap();
    let refusal = |misuse: &dyn Fn(&mut FunctionBuilder, amdc_ir::build::Value)| {
        let built = build(|module| {
            module.kernel("k", |k| {
                let truth = k.bits(Type::BOOL, 1);
                k.set_position("dsl.py", 7, 3);
                misuse(k, truth);
                k.set_position("dsl.py", 9, 1);
                k.for_range(truth, truth, truth, |k, _| k.break_loop());
            })
        });
        built.unwrap_err()
    };
    assert_eq!(refusal(&|k, c| _ = k.op(Op::Fadd, [c, c])), "7:3: `fadd` works on floats, not bool");
    assert_eq!(refusal(&|k, _| _ = k.op(Op::Iabs, [foreign_value])), "7:3: this value belongs to another function");
    assert_eq!(refusal(&|k, _| k.jump(foreign_block)), "7:3: this block belongs to another function");
    assert_eq!(refusal(&|k, _| k.break_loop()), "7:3: this is in no loop");
    assert_eq!(refusal(&|k, _| _ = k.int(Type::I8, 256)), "7:3: 256 does not fit in i8");
    assert_eq!(refusal(&|k, _| _ = k.int(Type::I8.with_lanes(17), 0)), "7:3: i8x17 is no type");
    assert_eq!(refusal(&|k, c| _ = k.result(c, 0)), "7:3: there is no result 0");
    assert_eq!(refusal(&|k, c| k.ret(&[c])), "7:3: expected 0 results, found 1");
    let misspelt = refusal(&|k, _| _ = k.call_library("std:half", "hfma", &[]));
    assert_eq!(misspelt, "7:3: std:half has no function `hfma` (did you mean `hfma2`?)");
    assert_eq!(refusal(&|_, _| ()), "9:1: a loop counts with one integer type, not bool, bool and bool");
}

#[test]
fn scopes_and_unfinished_blocks_are_checked_at_the_rust_call() {
    let line = line!();
    let escaped = build(|module| {
        module.kernel("k", |k| {
            let truth = k.bits(Type::BOOL, 1);
            let inner = k.if_then(truth, |k| k.op(Op::LaneId, []));
            k.op(Op::Iabs, [inner]);
        })
    });
    assert_eq!(
        escaped.unwrap_err(),
        format!("{}:15: a value is used here that is not defined on every path to this place", line + 5)
    );
    let unfinished = build(|module| {
        module.kernel("k", |k| {
            let block = k.create_block();
            k.jump(block);
        })
    });
    assert!(unfinished.unwrap_err().ends_with("a block ends here without a jump, a branch or a return"));
    let silent = build(|module| module.function("f", &[Type::I32], |_| ()));
    assert!(silent.unwrap_err().ends_with("`f` ends without returning its results"));
}
