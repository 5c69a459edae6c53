//! Our line tables against LLVM's tools: they pass its verifier, and say what its assembler makes of our listings.

use amdc::{Compiler, Options, Source};
use amdc_filetests::tools;
use amdc_isa::code_object::{CodeObject, LineTable};

const FILE: &str = "a \"folder\"/é\\sum.ir";
const TEXT: &str = "\
global total: i32 = 1

kernel sum(p: ptr.global, n: i32) {
    var sum = 0
    for i in 0..n {
        sum += load.i32 p[i + (local_id x)]
    }
    store total, sum
}

kernel trap_at(n: i32) {
    if n == (local_id x) {
        trap
    }
}
";

/// For each dword of each kernel, its file, line and column.
fn places(file: &[u8]) -> Vec<Option<(String, u32, u32)>> {
    let (object, table) = (CodeObject::read(file).unwrap(), LineTable::read(file).unwrap());
    let dwords = object.kernels.iter().flat_map(|kernel| (kernel.entry..kernel.entry + kernel.code_size).step_by(4));
    dwords.map(|address| table.locate(address).map(|it| (it.file.into(), it.line, it.column))).collect()
}

#[test]
fn lines_change_no_code_and_are_those_of_the_listing() {
    if !tools::available(&["llvm-mc-22", "ld.lld-22", "llvm-dwarfdump-22"]) {
        return;
    }
    let (program, compiler) = (Source::new(FILE, TEXT).parse().unwrap(), Compiler::new());
    for name in ["gfx803", "gfx942", "gfx1100", "gfx1201"] {
        let [plain, with_lines] = [false, true].map(|debug_info| {
            let mut options = Options::default();
            (options.listing, options.debug_info) = (true, debug_info);
            compiler.compile(&program, name.parse().unwrap(), &options).unwrap()
        });
        let image = |code: &amdc::CodeObject| {
            let object = CodeObject::read(code.bytes()).unwrap();
            // The ELF header, which comes first, counts the sections.
            object.load(0).split_off(64)
        };
        assert!(image(&plain) == image(&with_lines), "{name}");
        assert_eq!(LineTable::read(plain.bytes()), None);

        let ours = places(with_lines.bytes());
        assert!(ours.iter().all(|place| place.as_ref().is_some_and(|place| place.0 == FILE)), "{name}: {ours:?}");
        for line in [6, 8, 13] {
            assert!(ours.iter().flatten().any(|place| place.1 == line), "{name}: nothing comes from line {line}");
        }
        let report = tools::run("llvm-dwarfdump-22", &["--verify", "-"], with_lines.bytes());
        assert!(String::from_utf8_lossy(&report).contains("No errors."), "{name}");

        let target: amdc_isa::Target = name.parse().unwrap();
        let (cpu, features) =
            (format!("-mcpu={name}"), format!("-mattr={}", target.assembler_features(target.default_wave_size())));
        let arguments = ["-triple=amdgcn-amd-amdhsa", &cpu, &features, "-filetype=obj"];
        let assembled = super::link(&tools::run("llvm-mc-22", &arguments, with_lines.listing().unwrap().as_bytes()));
        assert_eq!(ours, places(&assembled), "{name}");
    }
}
