//! The table of instructions, registers and scratch, in which any change in the quality of the code shows.

use std::fmt::Display;
use std::path::Path;

use amdc::{Compiler, Options, Result, Source};

use crate::{count, suite};

/// Library modules, and files by their paths from this crate.
const PROGRAMS: [&str; 7] = [
    "std:blit",
    "std:winograd_out",
    "std:winograd_conv",
    "../examples/collatz.ir",
    "quality/filter.ir",
    "quality/matmul.ir",
    "quality/softmax.ir",
];
const TARGETS: [&str; 4] = ["gfx803", "gfx942", "gfx1100", "gfx1201"];

pub fn check() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (compiler, mut options) = (Compiler::new(), Options::default());
    options.listing = true;
    let mut table = row("kernel", "target", [&"instructions", &"bytes", &"sgprs", &"vgprs", &"spills", &"scratch"]);
    for name in PROGRAMS {
        let path = if name.starts_with("std:") { name.to_owned() } else { root.join(name).display().to_string() };
        let program = Source::open(&path)?.parse()?;
        let mut rows = Vec::new();
        for target in TARGETS {
            let code = compiler.compile(&program, target.parse()?, &options)?;
            for kernel in code.kernels() {
                let instructions = count::instructions(code.listing().unwrap_or_default(), &kernel.name);
                assert!(instructions > 0, "the listing has `{}`", kernel.name);
                let spills = kernel.sgpr_spills + kernel.vgpr_spills;
                let figures: [&dyn Display; 6] =
                    [&instructions, &kernel.code_bytes, &kernel.sgprs, &kernel.vgprs, &spills, &kernel.scratch_bytes];
                rows.push((kernel.name.clone(), row(&kernel.name, target, figures)));
            }
        }
        rows.sort_by(|a, b| a.0.cmp(&b.0));
        table += &format!("\n{name}\n");
        table.extend(rows.into_iter().map(|(_, row)| row));
    }
    suite::assert_snapshot(&root.join("quality"), "table", &table);
    Ok(())
}

fn row(kernel: &str, target: &str, [instructions, bytes, sgprs, vgprs, spills, scratch]: [&dyn Display; 6]) -> String {
    format!("{kernel:<36}{target:<8}{instructions:>13}{bytes:>7}{sgprs:>7}{vgprs:>7}{spills:>8}{scratch:>9}\n")
}
