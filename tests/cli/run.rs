//! `amdc run` and `amdc selftest`.

use crate::{Folder, words};

#[test]
fn programs_and_code_objects_give_the_same_result() {
    let folder = Folder::new();
    folder.write("a:b", words(&[1, 2, 3]));
    folder.succeeds("compile add.ir --target gfx803 -D times=2");
    for program in ["add.ir -D times=2", "add.ir -D times=2 --device interp", "add.hsaco", "add.hsaco --target gfx803"]
    {
        folder.succeeds(&format!("run {program} --grid 3 --block 2 out:c:d:16 in:a:b i32:-10"));
        assert_eq!(folder.read("c:d"), words(&[-8, -6, -4, 0]), "{program}");
    }
}

#[test]
fn every_form_of_argument_arrives() {
    let folder = Folder::new();
    let text = "kernel forms(out: ptr.global, inside: i64, nothing: ptr.global, a: ptr.local, b: ptr.local, small: i8,
                             pair: f16x2, triple: i32x3, raw: i32, real: f64) {
        store a, i32(7) volatile
        store b, i32(8) volatile
        store out, [trunc.i32 inside - (bitcast.i64 out), zext.i32 nothing == null, load.i32 a volatile, sext.i32 small,
                    bitcast.i32 pair, triple[2], raw, fptosi.i32 real]
    }";
    folder.write("forms.ir", text);
    for device in ["emu", "interp"] {
        let arguments = "out:o:32 at:0+12 null local:4 local:4 i8:-2 f16x2:1,-2 i32x3:4,5,6 bytes:01020000 f64:9.5";
        folder.succeeds(&format!("run forms.ir --device {device} --grid 1 --block 1 {arguments}"));
        assert_eq!(folder.read("o"), words(&[12, 1, 7, -2, 0xc000_3c00_u32 as i32, 6, 0x201, 9]), "{device}");
    }
}

#[test]
fn images_are_read_and_written() {
    let folder = Folder::new();
    let text = "kernel widen(from: ptr.constant image, to: ptr.constant image) {
        texel = image_load.i32x4 (load.image from), (global_id x), (global_id y), 0
        image_store (load.image to), (global_id x), (global_id y), 0, texel * 1000
    }";
    folder.write("widen.ir", text);
    folder.write("small", [1, 2, 3, 4, 5, 6]);
    for device in ["emu", "interp"] {
        let images = "image:in:r8_uint:3x2:small image:out:r32_uint:3x2:wide";
        folder.succeeds(&format!("run widen.ir --target gfx1030 --device {device} --grid 3,2 --block 3,2 {images}"));
        assert_eq!(folder.read("wide"), words(&[1000, 2000, 3000, 4000, 5000, 6000]), "{device}");
    }
}

#[test]
fn stats_are_json_and_a_trace_shows_each_step() {
    let folder = Folder::new();
    let line = "run fill.ll --target gfx906 --grid 128 --block 64 out:o:4 u32:0xbeef";
    let trace = folder.succeeds(&format!("{line} --stats stats.json --trace=64"));
    let stats: serde_json::Value = serde_json::from_slice(&folder.read("stats.json")).unwrap();
    let instructions = stats["instructions"].as_u64().unwrap();
    assert!(instructions > 4 && stats["cycles"].as_u64().unwrap() > instructions, "{stats}");
    assert_eq!(trace.matches("s_endpgm").count(), 1, "{trace}");
    assert!(folder.succeeds(&format!("{line} --device interp --trace")).contains("store"));
}

#[test]
fn an_endless_kernel_stops_at_a_limit_that_can_be_raised() {
    let folder = Folder::new();
    folder.write("slow.ir", "kernel slow(n: i32) { for i in 0..n { sleep 1 } }");
    for device in ["emu", "interp"] {
        let line = format!("run slow.ir --device {device} --grid 1 --block 1 i32:1000 --step-limit");
        folder.fails(&format!("{line} 1000"), 1, "--step-limit");
        folder.succeeds(&format!("{line} 100000"));
    }
}

#[test]
fn a_wrong_call_has_status_2_and_other_failures_1() {
    let folder = Folder::new();
    folder.write("two.ir", "kernel a() {}\nkernel b() {}");
    folder.write("cut.hsaco", "\x7fELF");
    folder.succeeds("compile fill.ll --target gfx803");
    for (line, status, message) in [
        ("fill.ll out:o u32:1", 2, "out:FILE:BYTES"),
        ("fill.ll out:o:4 7", 2, "TYPE:VALUE"),
        ("fill.ll out:o:4 u32:-1", 2, "out of range"),
        ("fill.ll out:o:4 f16:1e9", 2, "out of range"),
        ("fill.ll out:o:4 bytes:123", 2, "two hexadecimal digits"),
        ("fill.ll out:o:4 u32:1 --stats o", 2, "written twice"),
        ("fill.hsaco out:o:4 u32:1 --max-vgprs 32", 2, "compiled already"),
        ("fill.ll out:o:4", 1, "takes 2 arguments, not 1"),
        ("fill.ll out:o:4 f32:1", 1, "takes an integer"),
        ("fill.ll in:missing u32:1", 1, "cannot read missing"),
        ("fill.ll out:o:99999999999999 u32:1", 1, "too large"),
        ("fill.ll at:1+0 u32:1", 1, "not a buffer"),
        ("fill.hsaco out:o:4 u32:1 --target gfx906", 1, "is for gfx803"),
        ("fill.hsaco out:o:4 u32:1 --device interp", 1, "interpreter"),
        ("cut.hsaco", 1, "cut.hsaco"),
        ("two.ir", 1, "--kernel: a, b"),
        ("two.ir --kernel c", 1, "the kernels are: a, b"),
    ] {
        folder.fails(&format!("run --grid 1 --block 1 {line}"), status, message);
    }
    folder.fails("run fill.ll --grid 0 --block 1", 2, "at least 1");
    folder.fails("run fill.ll --grid 1", 2, "--block");
}

#[test]
fn the_self_test_passes_on_the_emulator_and_needs_hip_for_a_gpu() {
    let folder = Folder::new();
    let report = folder.succeeds("selftest --target gfx900");
    assert!(report.contains("target: gfx900") && report.ends_with("checks passed.\n"), "{report}");
    let output =
        folder.command("selftest --device gpu").env("AMDC_HIP_LIBRARY", folder.path("none.so")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("cannot load the HIP library"));
}

#[test]
fn a_kernels_text_keeps_out_of_an_output() {
    let folder = Folder::new();
    folder.write("talk.ir", "kernel k(out: ptr.global) {\n print \"hello\\n\"\n store out, i8(65)\n}");
    let line = "run talk.ir --target gfx1100 --grid 1 --block 1";
    assert_eq!(folder.succeeds(&format!("{line} out:o:1")), "hello\n");
    let output = folder.call(&format!("{line} out:-:1"), "");
    assert_eq!((&output.stdout[..], &output.stderr[..]), (&b"A"[..], &b"hello\n"[..]));
}

#[test]
fn with_a_line_table_a_fault_names_its_line() {
    let folder = Folder::new();
    folder.succeeds("compile add.ir -g --target gfx942");
    for program in ["add.hsaco", "add.ir -g --target gfx942"] {
        folder.fails(&format!("run {program} --grid 1 --block 1 out:o:4 null i32:0"), 1, "add.ir:5:");
    }
}

#[test]
fn wrong_images_and_samplers_are_wrong_calls() {
    let fails = |word, message| Folder::new().fails(&format!("run add.ir --grid 1 --block 1 {word}"), 2, message);
    fails("sampler:cubic:edge", "a sampler is nearest or linear");
    fails("image4d:in:r8_uint:1:a", "`image4d` is no kind of image");
    fails("image1d:in:r8_uint:2x2:a", "the size of an image1d is WIDTH");
}
