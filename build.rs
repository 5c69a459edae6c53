//! Makes the `amdc` command start sooner, since starting is most of what compiling one kernel costs.

use std::path::Path;
use std::{env, fs, io};

/// The functions that a compile runs, most often needed first. `bench/order.py` writes it.
const HOT_FUNCTIONS: &str = "src/bin/amdc/hot_functions.txt";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed={HOT_FUNCTIONS}");
    let variable = |name: &str| env::var(name).unwrap_or_default();
    let setting = |name: &str| variable(&format!("CARGO_CFG_TARGET_{name}"));
    let is_glibc = [setting("ARCH"), setting("OS"), setting("ENV")] == ["x86_64", "linux", "gnu"];
    if !is_glibc || setting("FEATURE").contains("crt-static") {
        return Ok(());
    }
    // At a fixed address, the instruction tables need no relocation. With its own unwinder, it loads no libgcc_s.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,-lgcc_eh,--no-whole-archive");

    // Not every linker takes a script.
    let flags = variable("CARGO_ENCODED_RUSTFLAGS");
    let has_own_linker = flags.contains("link") || !variable("RUSTC_LINKER").is_empty();
    if variable("PROFILE") == "release" && !has_own_linker {
        let script = Path::new(&variable("OUT_DIR")).join("order.ld");
        fs::write(&script, order_script(&fs::read_to_string(HOT_FUNCTIONS)?))?;
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    }
    Ok(())
}

/// A linker script that puts these functions side by side, so that fewer pages are mapped. A name that is gone does no harm.
///
/// The hash in a symbol differs with the toolchain and the features, so what no symbol matches is tried again without it.
fn order_script(symbols: &str) -> String {
    let symbols = symbols.lines().filter(|line| !line.starts_with('#'));
    let without_hash = |symbol: &str| Some(format!("{}17h*", symbol.rsplit_once("17h")?.0));
    let patterns = symbols.clone().map(str::to_owned).chain(symbols.filter_map(without_hash));
    let rules: String = patterns.map(|pattern| format!("    *(.text.{pattern} .text.unlikely.{pattern})\n")).collect();
    format!(
        "SECTIONS {{\n  .text.hot : {{\n    *crt1.o(.text) *crtbegin*.o(.text)\n{rules}  }}\n}} INSERT BEFORE .text;\n"
    )
}
