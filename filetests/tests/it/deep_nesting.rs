//! Nests too deep to write out in a filetest.

use amdc::{Compiler, KernelInfo, Options, Result, Source};

/// Each level computes a value, may enter the next, and on its way out stores the value that the innermost one left.
fn nested_branches(depth: usize) -> String {
    let inwards = |i| format!("x = x * x + t\nbrif (icmp ugt x, {}), in{i}, out{i}\nin{i}:\n", i + 9);
    let outwards = |i| format!("jump out{i}\nout{i}:\nstore q[{i}], x\n");
    nest(depth, inwards, outwards)
}

/// Loops of one iteration, all with the same mark.
fn nested_loops(depth: usize, mark: &str) -> String {
    let inwards = |i| format!("jump in{i}(0)\nin{i}(i{i}: i32) {mark}:\nx = x * x + i{i}\n");
    let outwards = |i| format!("brif (icmp ult (i{i} + 1), 1), in{i}(i{i} + 1), out{i}\nout{i}:\nstore q[{i}], x\n");
    nest(depth, inwards, outwards)
}

fn nest(depth: usize, inwards: impl Fn(usize) -> String, outwards: impl Fn(usize) -> String) -> String {
    let body: String = (0..depth).map(inwards).chain((0..depth).rev().map(outwards)).collect();
    format!("kernel nest(out: ptr.global) {{\nt = local_id x\nq = index.i32 out, t\nvar x = t\n{body}}}\n")
}

fn compiled(text: String, target: &str) -> Result<KernelInfo> {
    let program = Source::new("nest.ir", text).parse()?;
    Ok(Compiler::new().compile(&program, target.parse()?, &Options::default())?.kernels()[0].clone())
}

#[test]
fn a_value_on_its_way_out_takes_no_register_in_deeper_levels() {
    for target in ["gfx803", "gfx1100"] {
        let kernel = compiled(nested_branches(100), target).unwrap();
        assert!(kernel.vgprs <= 10 && kernel.scratch_bytes == 0, "{target}: {kernel:?}");
    }
}

#[test]
fn a_nest_too_deep_to_unroll_is_refused_unless_unrolling_is_optional() {
    assert_eq!(compiled(nested_loops(64, "unroll"), "gfx1100").unwrap().name, "nest");
    assert_eq!(compiled(nested_loops(200, "try_unroll"), "gfx1100").unwrap().name, "nest");
    let error = compiled(nested_loops(65, "unroll"), "gfx1100").unwrap_err();
    assert!(error.message().contains("more than 64 deep") && error.location().is_some(), "{error}");
}
