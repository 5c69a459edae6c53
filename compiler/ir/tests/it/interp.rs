//! The interpreter, against values that are known from elsewhere.

use amdc_ir::interp::{self, Buffer, Channel, Image, Launch, Memory, Report};

use crate::support::{HALF, describe, read_with};

const OUT: u64 = 0x1234_0000_0000;

/// Runs the first kernel, whose one argument points at a zeroed word for each work-item and at least 16.
pub fn run_with(text: &str, [grid, block]: [u32; 2], adjust: fn(&mut Launch)) -> Result<(Vec<u32>, Report), String> {
    let (module, sources) = read_with(text, &[], &HALF)?;
    let mut memory = vec![Buffer { address: OUT, bytes: vec![0; 4 * grid.max(16) as usize] }];
    let arguments = OUT.to_le_bytes();
    let mut launch = Launch::new([grid, 1, 1], [block, 1, 1], &arguments);
    adjust(&mut launch);
    let report = interp::run(&module, module.kernels().next().unwrap().0, launch, &mut memory);
    let words = memory[0].bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    Ok((words, report.map_err(|error| describe(&error, &sources))?))
}

fn kernel(body: &str) -> String {
    format!("kernel k(out: ptr.global) {{ id = global_id x\n{body}\n}}")
}

fn run(body: &str, sizes: [u32; 2]) -> Vec<u32> {
    run_with(&kernel(body), sizes, |_| {}).unwrap().0
}

/// Each line is `instruction => result`; both sides must store the same bytes.
fn check_lines(lines: &str, adjust: fn(&mut Launch)) {
    for line in lines.lines().filter(|line| !line.trim().is_empty()) {
        let (instruction, expected) = line.split_once("=>").unwrap();
        let text = kernel(&format!(
            "x = {instruction}\nT = typeof(x)\nif T == bool {{ store out, (zext.i8 x)\nstore out + 32, (zext.i8 T({expected})) }} \
             else {{ store out, x\nstore out + 32, T({expected}) }}"
        ));
        let (words, report) = run_with(&text, [1, 1], adjust).unwrap_or_else(|error| panic!("{line}: {error}"));
        assert_eq!((&words[..8], report.unspecified), (&words[8..], None), "{line}");
    }
}

#[test]
fn integer_edges() {
    let lines = "
        iadd.i8 200, 100 => 44
        imul.i64 -1, -1 => 1
        umulhi.i64 -1, -1 => -2
        smulhi.i16 -32768, 3 => -2
        sdiv.i64 1 << 63, -1 => 1 << 63
        sdiv -7, 2 => -3
        srem -7, 2 => -1
        udiv -1, 16 => 0xfff_ffff
        shl.i8 1, 9 => 2
        sshr.i16 -4, 17 => -2
        fshl.i64 1 << 63 | 1, 1 << 63, 1 => 3
        fshl 5, 7, 32 => 5
        fshr.i8 0x12, 0x34, 4 => 0x23
        iabs.i8 -128 => -128
        sadd_sat.i8x2 [100, -100], [100, -100] => 127, -128
        usub_sat 1, 2 => 0
        clz.i16x2 [0, 1] => 16, 15
        ctz.i8 0 => 8
        bitreverse.i16 1 => 0x8000
        bswap 0x11223344 => 0x44332211
        sext.i16 true => -1
        trunc.bool 2 => false
        icmp slt true, false => true
        icmp ugt -1, 1 => true
        smul_overflows.i8 -64, 2 => false
        smul_overflows.i8 64, 2 => true
        uadd_overflows -1, 1 => true
        ssub_overflows 0, 1 << 31 => true
        bitcast.i32 i8x4(1, 2, 3, 4) => 0x04030201
        swizzle i32x2(1, 2), i32(3), [2, 0, 0] => 3, 1, 1
        insert i32x3(1, 2, 3), 9, 1 => 1, 9, 3
        select (icmp slt [1, 5], 3), [1, 2], [3, 4] => 1, 4
        space_cast.ptr.flat ptr.local(null) => null
        space_cast.ptr.private ptr.flat(null) => bits(0xffff_ffff)
        index.f32x3 ptr.global(bits(100)), i8(-2) => bits(76)";
    check_lines(lines, |_| {});
}

#[test]
fn float_edges() {
    let lines = "
        fadd.f16 2048, 1 => 2048
        fadd.bf16 256, 3 => 260
        fmul 0x1p-126, 0.5 => 0x1p-127
        fma 0x1.000002p0, 0x1.fffffcp-25, 0x1.000002p0 => 0x1.000002p0
        fma.f16 0x1.8p0, 0x1.004p10, -0x1p-24 => 1537
        fma.f64 0.1, 10, -1 => 0x1p-54
        fdiv 1, 3 => bits(0x3eaaaaab)
        sqrt.f16 2 => bits(0x3da8)
        fneg.f32 bits(0x7f800001) => bits(0xff800001)
        fmin.f32x3 [0.0, nan, 1], [-0.0, 2, nan] => -0.0, 2, 1
        fmax -0.0, 0.0 => 0.0
        nearest.f32x3 [0.5, 1.5, -0.4] => 0, 2, -0.0
        ldexp.f64 0x1.8p1023, -2097 => 0x1p-1073
        ldexp.f64 0x1p-1074, 2097 => 0x1p1023
        ldexp.f16 1, 0x7fffffff => inf
        frexp_exp.f64x2 [0x1p-1074, inf] => -1073, 0
        frexp_mant -12 => -0.75
        fract.f32x2 [-1e-30, -1.25] => 0x1.fffffep-1, 0.75
        fclass -0x1p-149, 1 << 4 => true
        fclass nan, 1 => false
        fcmp ne nan, 1 => true
        fcmp one nan, 1 => false
        fcmp ge 2, 1 => true
        native_rcp 0x1p127 => 0
        native_sin.f32x3 [0.25, -0.25, 0.625] => 1, -1, -0.70710678
        native_cos.f32x2 [0.5, 0.25] => -1, 0
        fmedian.f32x3 [3, -1, nan], [1, 7, 5], [2, 0.5, 4] => 2, 0.5, 4
        exp2 -149 => 0x1p-149
        trig_preop 1, 0 => 0x1.45f306dc9c882p-1
        fconvert.f16 f64(0x1.0020000000001p0) => 0x1.004p0
        uitofp.f32 i64(0x8000008000000001) => 0x1.000002p63
        sitofp.f16 70000 => inf
        fptosi.i32 f32x4(nan, 1e10, -1e10, -1.9) => 0, 0x7fffffff, 0x80000000, -1
        fptoui.i64 f64(0x1.8p63) => 3 << 62";
    check_lines(lines, |_| {});
    let flushed = "
        fmul 0x1p-126, -0.5 => -0.0
        fcmp eq 0x1p-149, 0 => true
        fabs -0x1p-149 => 0x1p-149
        fmul.f16 0x1p-14, 0.5 => 0x1p-15";
    check_lines(flushed, |launch| launch.float_mode.f32 = amdc_ir::Denormals::Flush);
}

#[test]
fn lanes_meet_in_the_same_iteration() {
    // Lane i leaves in iteration i. The way out is outside the loop, so all four lanes meet there.
    let leaving = "var seen = 0\nfor i in 0..9 {\nseen += reduce add 1\nif i == id { seen += 100 * (reduce add 1)\nbreak }\n}\n\
                   store out[id], seen";
    assert_eq!(run(leaving, [4, 4])[..4], [404, 407, 409, 410]);
    // Odd lanes take a back edge early, and wait there for the even ones.
    let skipping = "var seen = 0\nvar i = 0\nloop {\nseen += reduce add 1\ni += 1\nif i == 3 { break }\n\
                    if id & 1 == 1 { continue }\nseen += 10 * (reduce add 1)\n}\nstore out[id], seen";
    assert_eq!(run(skipping, [4, 4])[..4], [52, 12, 52, 12]);
}

#[test]
fn calls_keep_their_lanes_apart() {
    let text = "func count(n: i32) -> (i32, i64) { if n == 0 { return 0, 0 }\nreturn (scan add 1), (ballot true) }\n\
                kernel k(out: ptr.global) { id = global_id x\nvar r = [0, 0]\n\
                if id & 1 == 0 { a, b = count(id)\nr = [a, trunc.i32 b] } else { a, b = count(1)\nr = [a, trunc.i32 b] }\n\
                store out[id], r[0] * 1000 + r[1] }";
    assert_eq!(run_with(text, [6, 6], |_| {}).unwrap().0[..6], [0, 1042, 1020, 2042, 2020, 3042]);
}

#[test]
fn barriers_lds_and_partial_groups() {
    let text = "lds tile: i32[100]\nkernel k(out: ptr.global) {\nt = local_id x\n\
                size = umin group_size x, grid_size x - group_id x * group_size x\nflat = space_cast.ptr.flat tile\n\
                store flat[t], global_id x\nbarrier\nstore out[global_id x], (load.i32 tile[size - 1 - t]) }";
    let expected: Vec<u32> = (0..100).rev().chain((100..170).rev()).collect();
    assert_eq!(run_with(text, [170, 100], |launch| launch.wave_size = 32).unwrap().0, expected);
}

#[test]
fn waves_and_groups_that_wait_for_later_ones_finish() {
    let body = "if lane_id == 0 {\nwhile (load.i32 out acquire agent) != 3 - (ushr id, 6) { sleep 1 }\n\
                atomic.i32 add out, 1 release agent\n}";
    assert_eq!(run(body, [256, 128])[0], 4);
}

#[test]
fn atomics_buffers_and_launch_data() {
    let body = "atomic.i32 inc out, 2 relaxed agent\n_ = cmpxchg out[1], id, id + 1 relaxed agent\n\
                atomic fadd out + 8, f16x2(1, 2) relaxed agent\nb = make_buffer out + 16, 8\n\
                buffer_store b, id * 4, 0, id + 7\nstore out[7], (buffer_load.i32 b, 8, 0)\n\
                store out + 32, (load.i32x2 hidden_args_ptr + 12 align 4) align 4\nstore out[10], (load.i32 dispatch_ptr + 12)";
    assert_eq!(run(body, [5, 4])[..11], [2, 5, 0x4900_4500, 0, 7, 8, 0, 0, 0x1_0004, 0x1_0001, 5]);
}

#[test]
fn faults_name_the_place_and_the_work_item() {
    let fault = |body| run_with(&kernel(body), [2, 2], |launch| launch.step_limit = 1000).unwrap_err();
    let outside = "2:1: work-item (1, 0, 0): writes 4 bytes at 0x123400000040, which is not inside any buffer";
    assert_eq!(fault("store out[id * 16], id"), outside);
    assert!(fault("store out + 2, id").contains("0x123400000002 is not aligned to 4"));
    assert!(fault("stack a: i32\nstack b: i32\nstore a[1], id").contains("not inside any stack slot"));
    assert!(fault("store (space_cast.ptr.global kernarg_ptr), id").contains("writes to constant memory"));
    assert_eq!(fault("if id == 1 { unreachable }"), "2:14: work-item (1, 0, 0): reached `unreachable`");
    assert_eq!(fault("trap"), "2:1: work-item (0, 0, 0): reached `trap`");
    assert!(fault("loop { }").contains("still running at the limit of 1000 steps"));
    assert!(fault("if id == 0 { barrier }\nbarrier").starts_with("3:1: work-item (1, 0, 0): reaches a barrier after"));
}

#[test]
fn unspecified_values_are_reported_and_follow_the_seed() {
    for value in [
        "udiv 1, id",
        "iadd id + 1, 0x7fffffff nsw",
        "shuffle id, 5",
        "load.i32 slot",
        "id + undef",
        "[id, id][id + 2]",
    ] {
        let text = kernel(&format!("stack slot: i32\nstore out, ({value})"));
        let (first, report) = run_with(&text, [1, 1], |launch| launch.noise = Some(1)).unwrap();
        let (second, _) = run_with(&text, [1, 1], |launch| launch.noise = Some(2)).unwrap();
        assert!(first != second && report.unspecified.is_some(), "{value}");
    }
}

struct Picture(Vec<Buffer>);

impl Memory for Picture {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        self.0.read(address, bytes)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> bool {
        self.0.write(address, bytes)
    }

    fn image(&self, descriptor: [u32; 8]) -> Result<Image, String> {
        let (address, channel) = (descriptor[1].into(), Channel::Unorm);
        Ok(Image { address, size: [2, 2, 1], row_pitch: 4, layer_pitch: 8, channels: 2, channel_bytes: 1, channel })
    }
}

#[test]
fn images_convert_and_a_trace_follows_one_item() {
    let text = "kernel k() { picture = bitcast.image i32x8(256)\nid = global_id x\n\
                image_store picture, id, 1, 0, [0.2, 7.0, 0, 0]\n_ = image_load.f32x4 picture, id, 1, 0 }";
    let module = amdc_ir::parse_str(text).unwrap();
    let (mut memory, mut lines) = (Picture(vec![Buffer { address: 256, bytes: vec![0; 8] }]), Vec::new());
    let mut tracer = |_, line: &str| lines.push(line.to_string());
    let mut launch = Launch::new([3, 1, 1], [3, 1, 1], &[]);
    launch.trace = Some(([1, 0, 0], &mut tracer));
    interp::run(&module, module.kernels().next().unwrap().0, launch, &mut memory).unwrap();
    assert_eq!(memory.0[0].bytes, [0, 0, 0, 0, 51, 255, 51, 255]);
    assert_eq!((lines.len(), &*lines[1]), (5, "global_id x -> 1"));
    assert!(lines[3].ends_with("1, 1, 0 -> [0.2, 1.0, 0.0, 1.0]"), "{lines:?}");
}
