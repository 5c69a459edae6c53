//! Tests of amdc as a host embeds it: from Rust, C and Python, and on HIP.

mod c_api;
mod devices;
mod hip;
mod hip_headers;
mod launches;
mod parallel;
mod programs;
mod small_stack;
mod tinygrad;

use std::path::{Path, PathBuf};

use amdc::{Arg, Device, Grid, Jit, Program, Result, Source};

const SCALE: &str = "
param factor = 2

kernel scale(y: ptr.global, add: i32) {
entry:
    i = global_id x
    p = index.i32 y, i
    v = load.i32 p
    w = imul v, factor
    z = iadd w, add
    store p, z
    return
}
";

/// `y[i] = y[i] * factor + add`.
fn scale(factor: u32) -> Program {
    Source::new("scale.ir", SCALE).define("factor", factor).parse().unwrap()
}

const REVERSALS: &str = "
lds fixed: i32[1]
lds open: i32[0]

func reverse(out: ptr.global, through: ptr.local) {
    i = local_id x
    store fixed, i32(100) volatile
    store through[i], i volatile
    fence release workgroup
    barrier
    fence acquire workgroup
    store out[i], (load.i32 through[7 - i]) + (load.i32 fixed volatile)
}

kernel variable(out: ptr.global) { reverse(out, open) }
kernel argument(out: ptr.global, through: ptr.local) { reverse(out, through) }
kernel both(out: ptr.global, through: ptr.local) {
    store open[local_id x], i32(50) volatile
    reverse(out, through)
    store out[local_id x], (load.i32 out[local_id x]) + (load.i32 open[local_id x] volatile) - 50
}
";

/// Checks that a kernel of `REVERSALS` works with these sizes of LDS; it needs 32 bytes of each.
fn reverse_through_lds(device: &Device, kernel: &str, sizes: &[u32]) -> Result<()> {
    let kernel = Jit::new(device).kernel(&Source::new("reversals.ir", REVERSALS).parse()?, kernel)?;
    let out = device.allocate(32)?;
    let arguments: Vec<_> = [Arg::from(&out)].into_iter().chain(sizes.iter().copied().map(Arg::local)).collect();
    kernel.launch(Grid::new([8], [8]), &arguments)?;
    assert_eq!(out.to_vec::<i32>()?, [107, 106, 105, 104, 103, 102, 101, 100]);
    Ok(())
}

/// A path from the project's root.
fn project(path: &str) -> String {
    format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))
}

/// Where Cargo has put the C API's libraries, as it does with any dependency of this test.
fn libraries() -> PathBuf {
    std::env::current_exe().unwrap().parent().map(Path::to_owned).unwrap()
}

/// The flags that link to the shared library.
fn shared_library_flags() -> [String; 3] {
    let folder = libraries().display().to_string();
    [format!("-L{folder}"), format!("-Wl,-rpath,{folder}"), "-lamdc_capi".into()]
}
