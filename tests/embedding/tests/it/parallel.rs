//! A program's kernels on several threads.

use amdc::{Compiler, Options, Result, Source};

/// Kernels of very different sizes, which are the first to use their data in the opposite order to that of the text.
const TEXT: &str = "
param broken = -1
data first: i32 = [1, 2]
data second: i32 = [3, 4]

for N in 0..24 {
    kernel \"k{N}\"(out: ptr.global, n: i32) {
        var x = load.i32 (select N < 9, second, first)[n]
        for const k in 0..(select N % 3 == 0, 200, 1) { x = x * x + k }
        if N >= broken && broken >= 0 { for i in 0..n unroll { store out, i volatile } }
        store out, x
    }
}
kernel left_out() requires(gws) {}
";

fn compile(broken: i32, threads: usize) -> Result<(Vec<u8>, Option<String>, Vec<String>)> {
    let program = Source::new("k.ir", TEXT.replace("-1", &broken.to_string())).parse()?;
    let mut options = Options::default();
    (options.threads, options.listing, options.debug_info) = (threads, true, true);
    let code = Compiler::new().compile(&program, "gfx1100".parse()?, &options)?;
    Ok((code.bytes().into(), code.listing().map(Into::into), code.notes().into()))
}

#[test]
fn the_output_is_that_of_one_thread() {
    let alone = compile(-1, 0).unwrap();
    assert_eq!(alone.2.len(), 1);
    assert!((0..4).all(|_| compile(-1, 4).unwrap() == alone));
}

#[test]
fn the_error_is_that_of_one_thread() {
    let alone = compile(6, 0).unwrap_err();
    assert!(alone.message().contains("unroll"), "{alone}");
    assert_eq!(compile(6, 4).unwrap_err().to_string(), alone.to_string());
}
