//! Calls, variables, printing, images and source lines, in the code that LLVM makes of `filetests/emulator/programs`.

use std::path::Path;

use amdc::{Arg, CodeObject, Device, Grid, Library, Target};
use amdc_filetests::tools;
use amdc_harness::Case;

use super::llvm_code::compile;

const TARGETS: &str = "gfx803 gfx906 gfx90a gfx942 gfx1030 gfx1100 gfx1201";

fn load(text: &str, name: &str) -> (Device, Library) {
    let target: amdc_isa::Target = name.parse().unwrap();
    let code = CodeObject::from_bytes(compile(text, target, target.default_wave_size())).unwrap();
    let device = Device::emulator(name.parse::<Target>().unwrap());
    let library = device.load(&code).unwrap();
    (device, library)
}

#[test]
fn llvms_programs_give_their_answers() {
    if !tools::available(&["llc-22", "ld.lld-22"]) {
        return;
    }
    let mut failures = Vec::new();
    for file in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("emulator/programs")).unwrap() {
        let path = file.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let cases = Case::all_in(&text).unwrap();
        assert!(!cases.is_empty());
        for target in text.lines().find_map(|line| line.strip_prefix("; targets: ")).unwrap_or(TARGETS).split(' ') {
            let (device, library) = load(&text, target);
            for case in &cases {
                let error = case.run(&device, &library).and_then(|results| case.check(&results, &results)).err();
                failures.extend(error.map(|error| format!("{}:{}, {target}: {error}", path.display(), case.line)));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_fault_names_the_line_of_llvms_table() {
    if !tools::available(&["llc-22", "ld.lld-22"]) {
        return;
    }
    let text = r#"define amdgpu_kernel void @k(ptr addrspace(1) %p) !dbg !3 {
          store i32 1, ptr addrspace(1) %p, !dbg !DILocation(line: 12, column: 5, scope: !3)
          ret void, !dbg !DILocation(line: 13, scope: !3)
        }
        !llvm.dbg.cu = !{!1}
        !llvm.module.flags = !{!0}
        !0 = !{i32 2, !"Debug Info Version", i32 3}
        !1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: LineTablesOnly)
        !2 = !DIFile(filename: "user.hip", directory: "")
        !3 = distinct !DISubprogram(name: "k", file: !2, line: 10, type: !4, spFlags: DISPFlagDefinition, unit: !1)
        !4 = !DISubroutineType(types: !{})"#;
    let (_, library) = load(text, "gfx1100");
    let error = library.kernel("k").unwrap().launch(Grid::new([1], [1]), &[Arg::address(0)]).unwrap_err();
    assert!(error.to_string().starts_with("user.hip:12:5: an access of 4 bytes at 0x0"), "{error}");
}
