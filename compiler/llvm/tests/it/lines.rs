//! Source lines, in and out.

use amdc_ir::{Lines, Module, Op, Sources};

const TEXT: &str = r#"
define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) !dbg !3 {
  store i32 0, ptr addrspace(1) %p, !dbg !10
  store i32 1, ptr addrspace(1) %p, !dbg !11, !tbaa !0
  store i32 2, ptr addrspace(1) %p, !dbg !12
  store i32 3, ptr addrspace(1) %p
  store i32 4, ptr addrspace(1) %p, !dbg !13
  store i32 5, ptr addrspace(1) %p, !dbg !14
  switch i32 %n, label %end [
    i32 1, label %end
  ], !dbg !10
end:
  ret void
}
!0 = !DIFile(filename: "src/k.hip", directory: "/home/a, b")
!1 = !DIFile(filename: "/home/a, b/src/./own.h", directory: "/elsewhere")
!2 = !DIFile(filename: "/opt/include/hip.h", directory: "")
!3 = distinct !DISubprogram(name: "k, line: 9", flags: DIFlagPrototyped | DIFlagNoReturn, scope: !0, file: !0, line: 2)
!4 = distinct !DILexicalBlock(scope: !3, file: !1, line: 20)
!5 = distinct !DISubprogram(name: "operator=", file: !2, line: 30)
!10 = !DILocation(line: 3, column: 5, scope: !3)
!11 = !DILocation(line: 21, column: 6, scope: !4, inlinedAt: !10)
!12 = !DILocation(line: 31, column: 7, scope: !5, inlinedAt: !11)
!13 = !DILocation(line: 0, scope: !4, inlinedAt: !10)
!14 = !DILocation(line: 0, scope: !3, inlinedAt: !14)
"#;

fn read(text: &str) -> (Module, Lines) {
    let mut sources = Sources::default();
    let file = sources.add("test.ll", text.into()).unwrap();
    let module = amdc_llvm::import(&mut sources, &file, &amdc_intrinsics::Library).unwrap();
    let mut lines = Lines::new(&sources);
    amdc_llvm::add_lines(&file, &mut lines).unwrap();
    (module, lines)
}

/// Those of the kernel, of its stores, and of its first branch.
fn origins((module, lines): &(Module, Lines)) -> Vec<String> {
    let kernel = module.kernels().next().unwrap().1;
    let stores = kernel.values.values().filter(|node| matches!(node.op, Op::Store(_))).map(|node| node.pos);
    let places = [kernel.pos].into_iter().chain(stores).chain([kernel[amdc_ir::Function::ENTRY].end_pos]);
    let spelled = |it: amdc_ir::Origin| format!("{}:{}:{}", lines.files()[it.file as usize], it.line, it.column);
    places.map(|pos| lines.origin(pos).map(spelled).unwrap_or_default().replace("/home/a, b/src/", "")).collect()
}

const ORIGINS: [&str; 8] = ["k.hip:2:0", "k.hip:3:5", "own.h:21:6", "own.h:21:6", "", "k.hip:3:5", "", "k.hip:3:5"];

#[test]
fn an_instruction_stands_at_the_innermost_line_of_the_user() {
    assert_eq!(origins(&read(TEXT)), ORIGINS);
}

#[test]
fn lines_are_written_on_request() {
    let (module, lines) = read(TEXT);
    assert_eq!(origins(&read(&amdc_llvm::export_with_lines(&module, None, |_| true, Some(&lines)).unwrap())), ORIGINS);
    assert!(!amdc_llvm::export(&module, None).unwrap().contains("!dbg"));
}
