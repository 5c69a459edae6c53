//! What is refused, and hostile text.

use crate::support::{read, try_read};

#[track_caller]
fn refused(text: &str, cause: &str) {
    let error = try_read(text).expect_err(text);
    assert!(error.contains(cause), "{error}");
}

#[test]
fn instructions_are_refused_with_place_and_cause() {
    let cases = [
        ("call void asm \"s_nop 0\", \"*m\"(ptr %p)", "2:26: an operand of inline assembly cannot be in memory"),
        ("call void asm \"s_nop 0\", \"v\"({ i8 } undef)", "2:26: an operand of inline assembly must be a number"),
        ("call i32 asm \"s_nop 0\", \"=v,=v\"()", "2:1: the constraints are for 2 results"),
        ("call addrspace(3) void null()", "2:1: a function's address has 64 bits"),
        ("call void @puts()", "2:11: the function `@puts` is not defined"),
        ("call void @llvm.amdgcn.unheard.of()", "2:11: the intrinsic `llvm.amdgcn.unheard.of` is not supported"),
        ("call i64 @llvm.ctpop.i64(i32 %n)", "2:10: the intrinsic `llvm.ctpop.i64` is not supported, or not with"),
        ("call float @llvm.amdgcn.smfmac.f32.16x16x32.f16(float 0.0)", "2:12: sparse matrix instructions"),
        ("call double @llvm.sin.f64(double 1.0)", "2:1: this function is not supported on `double`"),
        ("add i32 %n, %m", "2:13: `%m` is not defined"),
        ("add i64 %n, 1", "2:9: `%n` is used with a type"),
        ("%n = add i32 1, 1", "2:1: `%n` is defined twice"),
        ("add i32 %x, 1  %x = add i32 1, 1", "2:1: a value is used here that is not defined on every path"),
        ("fadd fp128 0xL0, 0xL0", "2:6: the type `fp128` is not supported"),
        ("load i32, ptr addrspace(9) null", "2:15: address space 9"),
        ("load [2000 x i8], ptr %p", "2:1: a struct or array that is a value may have at most 1024 members"),
        ("load atomic i32, ptr %p acquire, align 2", "2:1: an atomic access"),
        ("fence syncscope(\"block\") acquire", "2:17: `block` is not a sync scope"),
        ("store ptr @g, ptr %p", "2:11: `@g` is not defined"),
        ("br label %b  b: phi i32 [ 0, %b ]", "2:27: this entry of the phi is for a block that does not lead here"),
        ("br label %b  c: br label %b  b: phi i32 [ 0, %c ]", "2:33: this phi lacks an entry"),
        (
            "switch i32 %n, label %b [ i32 1, label %b i32 1, label %b ]  b:",
            "2:1: this `switch` has the same case twice",
        ),
        ("call i32 @llvm.read_register.i32(metadata !{!\"m0\"})", "2:43: of the named registers"),
        ("call void @llvm.trap() [ \"deopt\"() ]", "2:26: the operand bundle `deopt`"),
        ("call token @llvm.experimental.convergence.anchor()", "2:6: convergence tokens"),
        ("call i32 @printf(ptr %p)", "2:1: the format of `printf` must be a string literal"),
        ("call float @llvm.amdgcn.image.sample.d.2d.f32()", "2:12: gathers, and samples of cubes or with derivatives"),
        ("call void @llvm.amdgcn.s.setreg(i32 2049, i32 1)", "2:1: `s.setreg` can only set the modes"),
        ("call void @llvm.amdgcn.s.setreg(i32 1473, i32 1)", "2:1: only a kernel can set the mode register"),
        ("call float @llvm.amdgcn.cvt.f32.fp8(i32 %n, i32 0)", "2:1: floats of 8 bits differ between GPUs"),
        ("fadd float f0x3C00, 1.0", "2:12: expected a value"),
        ("fadd float +snan(0x0), 1.0", "2:12: expected a value"),
        ("/* add", "2:1: this comment never ends"),
        ("jump", "2:1: expected an instruction, found `jump`"),
    ];
    for (instruction, cause) in cases {
        refused(&format!("define void @f(ptr %p, i32 %n) {{\n{instruction}\nret void }}"), cause);
    }
}

#[test]
fn modules_are_refused_with_place_and_cause() {
    refused("target triple = \"x86_64-pc-linux-gnu\"", "1:17: this IR is for `x86_64-pc-linux-gnu`");
    refused("define spir_kernel void @k() { ret void }", "1:8: this calling convention");
    refused("define void @f() {\n ret void", "1:18: this lacks its closing `}`");
    let using =
        |variable: &str| format!("@v = {variable}\ndefine void @f() {{ load i8, ptr addrspace(1) @v  ret void }}");
    refused(&using("addrspace(5) global i8 0"), "1:6: `@v` is a writable global outside");
    refused(&using("external addrspace(1) constant i8"), "1:6: `@v` is declared but not defined");
    refused(
        &using("addrspace(1) constant i32 ptrtoint (ptr @f to i32)"),
        "1:32: an initial value can only hold an address of 64",
    );
    refused(
        &using("addrspace(1) global i64 sub (i64 0, i64 ptrtoint (ptr @f to i64))"),
        "1:30: an initial value can only",
    );
    refused(&using("addrspace(1) global ptr @g"), "1:30: `@g` is not defined");
    refused(&using("addrspace(3) global i8 1"), "LDS cannot have an initial value");
    let old = "define void @f() { call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()  ret void }
        !llvm.module.flags = !{!0}
        !0 = !{i32 1, !\"amdhsa_code_object_version\", i32 400}";
    refused(old, "before version 5");
    let bitcode = amdc_llvm::refuse_bitcode("k.bc", b"BC\xc0\xde\x35\x14").unwrap_err();
    assert!(bitcode.message().contains("k.bc is LLVM bitcode") && bitcode.help().unwrap().contains("llvm-dis"));
}

#[test]
fn what_may_change_meaning_is_not_passed_over() {
    let kernel = |attributes: &str| format!("define amdgpu_kernel void @k() {attributes} {{ ret void }}");
    refused(&kernel("naked"), "1:32: `naked` is not supported");
    refused(&kernel("unheard_of"), "1:32: `unheard_of` is not supported: it is not known");
    refused(&kernel("prologue i8 144"), "1:32: `prologue` is not supported");
    refused(&kernel(r#""denormal-fp-math"="positive-zero""#), "keep the sign of a denormal");
    refused(&kernel("denormal_fpenv(float: sometimes)"), "1:54: this `denormal_fpenv` is not supported");
    refused(&kernel(r#""amdgpu-lds-size"="64""#), "already laid out");
    refused(&kernel(r#""amdgpu-flat-work-group-size"="many""#), "it needs a number");
    read(&kernel(r#""unheard-of"="1" "amdgpu-lds-size"="0" section ".text" align 256 !unheard.of !{}"#));
    refused("define void @f(ptr inalloca(i32) %p) { ret void }", "1:20: `inalloca`");
    refused("define void @f(ptr unheard_of %p) { ret void }", "1:20: `unheard_of`");
    refused("define unheard_of i32 @f() { ret i32 0 }", "1:8: `unheard_of`");
    refused(
        "define void @f() { call void @llvm.trap() #0  ret void }\nattributes #0 = { returns_twice }",
        "2:19: `returns_twice`",
    );
    refused("target datalayout = \"E-i64:64\"", "1:21: `E` in the data layout");
    refused("target datalayout = \"e-p:32:32\"", "address space 0 64 bits");
    refused("target datalayout = \"e-q8\"", "`q8` in the data layout");
    refused("target triple = \"amdgpu11.00-amd-amdpal\"", "not for AMD GPUs under HSA");
    refused("@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] zeroinitializer", "constructors");
    let using =
        |variable: &str| format!("@v = {variable}\ndefine void @f() {{ load i8, ptr addrspace(3) @v  ret void }}");
    refused(&using("thread_local addrspace(3) global i8 poison"), "1:6: `thread_local`");
    refused(&using("addrspace(3) global i8 poison, !absolute_symbol !0"), "cannot be given a fixed address");
    refused(&using("alias i8, ptr addrspace(3) @v"), "nest at most");
    let late = "define amdgpu_kernel void @k(half %x) { fadd half %x, %x
        call void @llvm.amdgcn.s.setreg(i32 1473, i32 1)  ret void }";
    refused(late, "2:9: a kernel can change the mode register only at its start");
}

#[test]
fn an_error_in_a_library_is_put_at_the_call() {
    let calling = |library: &str| {
        format!(
            "define amdgpu_kernel void @_Z4stepPf() {{ call void @_ZN4grid3logEv()  ret void }}
            define void @_ZN4grid3logEv() {{ call void @{library}()  ret void }}
            define void @{library}() {{ call void @llvm.amdgcn.unheard.of()  ret void }}"
        )
    };
    refused(&calling("__ockl_grid_sync"), "2:55: the intrinsic");
    refused(&calling("own"), "`step` comes to this by calling `grid::log`, which calls `own`");
}

#[test]
fn short_texts_cannot_ask_for_much() {
    let function = |body: &str| format!("define void @f(ptr %p) {{ {body} ret void }}");
    refused(&function(&format!("alloca {}", "[1 x ".repeat(100_000))), "nest at most");
    refused(&function(&format!("store i64 {}", "add (i64 ".repeat(100_000))), "nest at most");
    refused(&format!("%t = type {{ %t }}\n{}", function("alloca %t")), "nest at most");
    refused(&function("alloca [4000000000 x [4000000000 x i64]]"), "too large");
    refused(&function("load [4000000000 x {}], ptr %p"), "at most 1024 members");
    refused(&function(&"load [1000 x i8], ptr %p ".repeat(1000)), "grows too large");
    refused(&format!("@v = constant [4000000000 x i8] zeroinitializer\n{}", function("load i8, ptr @v")), "64 MiB");
}

#[test]
fn mutated_text_is_read_or_refused() {
    let text = include_str!("../programs/tour.ll");
    read(text);
    let words: Vec<&str> = text.split_inclusive([' ', '(', ',', '.']).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..1500 {
        let mut mutant = words.clone();
        let (place, new) = (random.usize(..words.len()), words[random.usize(..words.len())]);
        // Changing a word in a whole stretch gets past the check of the first use.
        let end = (place + (1 << random.u32(..8))).min(words.len());
        mutant[place..end].iter_mut().filter(|word| **word == words[place]).for_each(|word| *word = new);
        accepted += usize::from(try_read(&mutant.concat()).is_ok());
    }
    assert!((100..1400).contains(&accepted), "{accepted}");
}
