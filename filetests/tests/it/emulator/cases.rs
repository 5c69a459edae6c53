//! Runs the small programs of `filetests/emulator/*.s`, which `llvm-mc` assembles.
//!
//! A case is `case TITLE`, `on TARGET[/64]...`, perhaps `fault TEXT`, and its instructions. With the lines marked `+`
//! it must run to its end; with those marked `-` instead, it must fault with TEXT. What follows `;` must be in that
//! instruction's line of the first wave's trace. Two waves run, with 16 VGPRs, 1,024 bytes of LDS, 64 of scratch,
//! and in `s[2:3]` the address of a buffer of 1,024 bytes that count up from zero.

use std::collections::BTreeMap;
use std::path::Path;

use amdc_emu::{Fault, Launch, Memory, Module, TracedWave};
use amdc_filetests::tools;
use amdc_isa::code_object::{
    self, Argument, DenormalMode, Image, KernelDescriptor, KernelImage, KernelMetadata, UserSgprs,
};
use amdc_isa::{Target, WaveSize};

const PROLOGUE: [&str; 2] = ["s_load_dwordx2 s[2:3], s[0:1], 0x0", "s_waitcnt lgkmcnt(0)"];

#[derive(Clone, Copy)]
struct Line<'a> {
    mark: char,
    text: &'a str,
    expected: &'a str,
}

struct Case<'a> {
    title: &'a str,
    machines: Vec<&'a str>,
    fault: Option<&'a str>,
    lines: Vec<Line<'a>>,
}

fn parse(text: &str) -> Case<'_> {
    let mut lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with("//")).peekable();
    let title = lines.next().unwrap();
    let machines = lines.next().and_then(|line| line.strip_prefix("on ")).expect(title).split(' ').collect();
    let fault = lines.next_if(|line| line.starts_with("fault ")).map(|line| &line["fault ".len()..]);
    let plain = |text| Line { mark: ' ', text, expected: "" };
    let body = lines.map(|line| {
        let (text, expected) = line[1..].split_once(';').unwrap_or((&line[1..], ""));
        Line { mark: line.chars().next().unwrap(), text: text.trim(), expected: expected.trim() }
    });
    Case {
        title,
        machines,
        fault,
        lines: PROLOGUE.map(plain).into_iter().chain(body).chain([plain("s_endpgm")]).collect(),
    }
}

/// The bytes of each instruction.
fn assemble(target: Target, wave: WaveSize, lines: &[&str]) -> Vec<Vec<u8>> {
    let (cpu, features) = (format!("-mcpu={}", target.name()), format!("-mattr={}", target.assembler_features(wave)));
    let listing = tools::run(
        "llvm-mc-22",
        &["-triple=amdgcn-amd-amdhsa", &cpu, &features, "-show-encoding"],
        lines.join("\n").as_bytes(),
    );
    let bytes = |list: &str| list.split(',').map(|byte| u8::from_str_radix(&byte[2..4], 16).unwrap()).collect();
    let listing = String::from_utf8(listing).unwrap();
    listing.lines().filter_map(|line| line.split_once("encoding: [")).map(|(_, list)| bytes(list)).collect()
}

/// The first wave's trace, with addresses counted from the first instruction.
fn run(target: Target, wave: WaveSize, text: &[u8]) -> Result<Vec<(usize, String)>, Fault> {
    let descriptor = KernelDescriptor {
        group_segment_size: 1024,
        private_segment_size: 64,
        private_segment: true,
        vgprs: if target.has_unified_agprs() { 24 } else { 16 },
        accum_offset: 16,
        sgprs: 32,
        user_sgprs: UserSgprs { kernarg_segment_ptr: true, ..UserSgprs::default() },
        user_sgpr_count: 2,
        wave32: wave == WaveSize::Wave32,
        denormal_mode_32: DenormalMode::Keep,
        denormal_mode_16_64: DenormalMode::Keep,
        dx10_clamp: true,
        ieee_mode: true,
        wgp_mode: true,
        ..KernelDescriptor::default()
    };
    let metadata = KernelMetadata {
        name: "case".into(),
        arguments: vec![Argument { size: 8, ..Argument::default() }],
        kernarg_segment_size: 8,
        group_segment_size: 1024,
        private_segment_size: 64,
        wavefront_size: wave.lanes(),
        max_workgroup_size: 1024,
        ..KernelMetadata::default()
    };
    let kernels = &[KernelImage { metadata, descriptor, code: 0..text.len() }];
    let file = code_object::write(&Image::of_code(target, text, kernels));
    let mut memory = Memory::new();
    let buffer = memory.upload(&(0..1024).map(|byte| byte as u8).collect::<Vec<_>>()).unwrap().to_le_bytes();
    let module = Module::load(&mut memory, &file).unwrap();
    let mut launch = Launch::new("case", [2 * wave.lanes(), 1, 1], [2 * wave.lanes(), 1, 1], &buffer);
    (launch.trace, launch.step_limit, launch.newer_errata) = (Some(TracedWave::default()), 10_000, true);
    let mut dispatch = module.start(&launch)?;
    dispatch.advance(&mut memory, u64::MAX)?;
    let entry = module.kernels()[0].entry as usize;
    let address = |line: &str| usize::from_str_radix(line.split_whitespace().next().unwrap(), 16).unwrap() - entry;
    Ok(dispatch.take_trace().lines().map(|line| (address(line), format!("{line} "))).collect())
}

fn check(case: &Case, target: Target, wave: WaveSize, encoded: &[Vec<u8>]) -> Result<(), String> {
    let without = |mark| case.lines.iter().zip(encoded).filter(move |(line, _)| line.mark != mark);
    let run = |mark| run(target, wave, &without(mark).flat_map(|(_, bytes)| bytes.clone()).collect::<Vec<_>>());
    let trace = run('-').map_err(|fault| fault.to_string())?;
    let mut address = 0;
    for (line, bytes) in without('-') {
        let traced = trace.iter().find(|(at, _)| *at == address).map_or("nothing", |(_, traced)| traced);
        if !line.expected.is_empty() && !traced.contains(&format!(" {} ", line.expected)) {
            return Err(format!("expected {}, but traced {traced}", line.expected));
        }
        address += bytes.len();
    }
    match case.fault.map(|expected| (expected, run('+'))) {
        Some((expected, Err(fault))) if !fault.message.contains(expected) => Err(format!("the wrong fault: {fault}")),
        Some((_, Ok(_))) => Err("no fault".into()),
        _ => Ok(()),
    }
}

fn run_file(name: &str) {
    if !tools::available(&["llvm-mc-22"]) {
        return;
    }
    let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("emulator").join(name)).unwrap();
    let cases: Vec<_> = text.split("\ncase ").skip(1).map(parse).collect();
    let mut by_machine = BTreeMap::<_, Vec<_>>::new();
    for case in &cases {
        case.machines.iter().for_each(|&machine| by_machine.entry(machine).or_default().push(case));
    }
    let mut failures = Vec::new();
    for (machine, cases) in by_machine {
        let target: Target = machine.trim_end_matches("/64").parse().unwrap();
        let wave = if machine.ends_with("/64") { WaveSize::Wave64 } else { target.default_wave_size() };
        let lines: Vec<_> = cases.iter().flat_map(|case| &case.lines).map(|line| line.text).collect();
        let mut encoded = assemble(target, wave, &lines).into_iter();
        for case in cases {
            let encoded: Vec<_> = encoded.by_ref().take(case.lines.len()).collect();
            failures.extend(
                check(case, target, wave, &encoded).err().map(|why| format!("{} on {machine}: {why}", case.title)),
            );
        }
    }
    assert!(!cases.is_empty() && failures.is_empty(), "{name}:\n{}", failures.join("\n"));
}

#[test]
fn instructions_give_known_values() {
    run_file("values.s");
}

#[test]
fn matrix_instructions_give_known_values_and_have_their_hazards() {
    run_file("matrix.s");
}

#[test]
fn missing_waits_fault() {
    run_file("waits.s");
}

#[test]
fn hazards_fault() {
    run_file("hazards.s");
}

#[test]
fn illegal_registers_and_addresses_fault() {
    run_file("accesses.s");
}
