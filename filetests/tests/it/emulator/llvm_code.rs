//! The emulator accepts LLVM's code, and notices when one of LLVM's waits or no-ops is taken out of it.

use amdc_emu::{Fault, FaultKind, Launch, Memory, Module};
use amdc_filetests::tools;
use amdc_isa::code_object::{CodeObject, Kernel};
use amdc_isa::{Decoded, Decoder, Flags, Generation, Op, Target, Wait, WaveSize};

const KERNELS: &str = include_str!("../../../emulator/kernels.ll");
const S_NOP_0: [u8; 4] = 0xbf80_0000u32.to_le_bytes();

pub fn compile(text: &str, target: Target, wave: WaveSize) -> Vec<u8> {
    let (cpu, size) = (format!("-mcpu={}", target.name()), format!("-mattr=+wavefrontsize{}", wave.lanes()));
    let object =
        tools::run("llc-22", &["-O3", "-mtriple=amdgcn-amd-amdhsa", &cpu, &size, "-filetype=obj"], text.as_bytes());
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("kernels.o"), folder.path().join("kernels.hsaco"));
    std::fs::write(&input, object).unwrap();
    tools::run("ld.lld-22", &["-shared", input.to_str().unwrap(), "-o", output.to_str().unwrap()], &[]);
    std::fs::read(output).unwrap()
}

fn run(file: &[u8], kernel: &str) -> Result<(), Fault> {
    let mut memory = Memory::new();
    let mut random = fastrand::Rng::with_seed(1);
    let input: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(4096).collect();
    let arguments = [memory.upload(&input).unwrap(), memory.allocate(4096).unwrap()].map(u64::to_le_bytes);
    let module = Module::load(&mut memory, file).unwrap();
    module.run(&mut memory, &Launch::new(kernel, [128, 1, 1], [128, 1, 1], arguments.as_flattened())).map(drop)
}

/// For each wait and no-op of a kernel, the file without it. The kernels have no addresses relative to their code.
fn mutants(file: &[u8], object: &CodeObject, kernel: &Kernel, wave: WaveSize) -> Vec<Vec<u8>> {
    let code = object.bytes(kernel.entry, kernel.code_size).unwrap();
    let start = code.as_ptr().addr() - file.as_ptr().addr();
    let decoder = Decoder::new(object.target, wave);
    let (mut guards, mut branches, mut at) = (Vec::new(), Vec::new(), 0);
    while at < code.len() {
        let decoded = decoder.decode(&code[at..]).unwrap();
        // From gfx10, no-ops align loops to 64 bytes.
        let mut rest_of_line = code[at..].as_chunks().0.iter().take((64 - at % 64) / 4);
        let padding = object.target.generation() >= Generation::Gfx10 && rest_of_line.all(|word| *word == S_NOP_0);
        if Wait::of(&decoded.inst, object.target).is_some()
            || matches!(decoded.inst.op, Op::s_nop | Op::s_waitcnt_depctr)
        {
            guards.extend((!padding).then_some(at));
        } else if decoded.inst.op.info().has(Flags::BRANCH) {
            branches.push((at, (at + 4).wrapping_add_signed(4 * isize::from(decoded.inst.mods.imm as i16))));
        }
        at += decoded.size;
    }
    let without = |guard: usize| {
        let mut mutant = [&file[..start + guard], &code[guard + 4..], &S_NOP_0, &file[start + code.len()..]].concat();
        let moved = |at: usize| if at > guard { at - 4 } else { at };
        for &(branch, target) in &branches {
            let distance = (moved(target) as isize - moved(branch) as isize) / 4 - 1;
            mutant[start + moved(branch)..][..2].copy_from_slice(&(distance as i16).to_le_bytes());
        }
        mutant
    };
    guards.into_iter().map(without).collect()
}

#[test]
fn llvms_traps_and_system_fences_run() {
    if !tools::available(&["llc-22", "ld.lld-22"]) {
        return;
    }
    let text = "define amdgpu_kernel void @k(ptr addrspace(1) %p) {\nstore i32 1, ptr addrspace(1) %p\nfence seq_cst\n\
                call void @llvm.trap()\nunreachable\n}";
    for name in ["gfx803", "gfx90a", "gfx1100", "gfx1151"] {
        let target: Target = name.parse().unwrap();
        let fault = run(&compile(text, target, target.default_wave_size()), "k").unwrap_err();
        assert_eq!(fault.message, "the kernel has trapped", "{name}");
    }
}

/// What is missed is LLVM's caution: see `docs/emulator.md`.
#[test]
fn most_missing_waits_and_no_ops_are_noticed() {
    if !tools::available(&["llc-22", "ld.lld-22"]) {
        return;
    }
    let least_percentages = [
        ("gfx803", 64, 90),
        ("gfx906", 64, 90),
        ("gfx90a", 64, 90),
        ("gfx942", 64, 95),
        ("gfx1010", 32, 100),
        ("gfx1030", 32, 100),
        ("gfx1100", 32, 100),
        ("gfx1100", 64, 100),
        ("gfx1201", 32, 100),
        ("gfx1201", 64, 95),
    ];
    let mut too_few = Vec::new();
    for (name, lanes, least) in least_percentages {
        let wave = WaveSize::from_lanes(lanes).unwrap();
        let file = compile(KERNELS, name.parse().unwrap(), wave);
        let object = CodeObject::read(&file).unwrap();
        let (mut noticed, mut total) = (0, 0);
        for kernel in &object.kernels {
            run(&file, &kernel.metadata.name)
                .unwrap_or_else(|fault| panic!("{name}, {}: {fault}", kernel.metadata.name));
            for mutant in mutants(&file, &object, kernel, wave) {
                let kind = run(&mutant, &kernel.metadata.name).err().map(|fault| fault.kind);
                assert!(matches!(kind, None | Some(FaultKind::Wait | FaultKind::Hazard)), "{name}: {kind:?}");
                (noticed, total) = (noticed + usize::from(kind.is_some()), total + 1);
            }
        }
        println!("{name}, wave{lanes}: {noticed} of {total}");
        too_few.extend((total == 0 || 100 * noticed < least * total).then_some((name, lanes)));
    }
    assert_eq!(too_few, []);
}

/// Two products in a row, of which the second multiplies part of the first's result.
fn chained_products(intrinsic: &str, [factor, sum]: [&str; 2]) -> String {
    let modifiers = match &intrinsic[..8] {
        "wmma.f16" => ", i1 false",
        "wmma.f32" => "",
        _ => ", i32 0, i32 0, i32 0",
    };
    let product = |a: &str, c: &str| {
        format!("call {sum} @llvm.amdgcn.{intrinsic}({factor} {a}, {factor} %a, {sum} {c}{modifiers})")
    };
    let (first, second) = (product("%a", "%c"), product("%part", "zeroinitializer"));
    format!(
        r#"define amdgpu_kernel void @k(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out) {{
          %room = alloca {sum}, addrspace(5)
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %from = getelementptr [16 x i8], ptr addrspace(1) %in, i32 %id
          %to = getelementptr [16 x i8], ptr addrspace(1) %out, i32 %id
          %a = load {factor}, ptr addrspace(1) %from
          %c = load {sum}, ptr addrspace(1) %to
          %d = {first}
          store {sum} %d, ptr addrspace(5) %room
          %part = load {factor}, ptr addrspace(5) %room
          %e = {second}
          store {sum} %e, ptr addrspace(1) %to
          ret void
        }}"#
    )
}

#[test]
fn every_missing_no_op_around_llvms_matrix_instructions_is_noticed() {
    if !tools::available(&["llc-22", "ld.lld-22"]) {
        return;
    }
    let (from_gfx908, from_gfx90a) = ("gfx908 gfx90a gfx942 gfx950", "gfx90a gfx942 gfx950");
    let products = [
        (from_gfx908, "mfma.f32.4x4x4f16", ["<4 x half>", "<4 x float>"]),
        (from_gfx908, "mfma.f32.16x16x16f16", ["<4 x half>", "<4 x float>"]),
        (from_gfx908, "mfma.f32.32x32x8f16", ["<4 x half>", "<16 x float>"]),
        (from_gfx908, "mfma.f32.16x16x4f32", ["float", "<4 x float>"]),
        (from_gfx908, "mfma.f32.32x32x2f32", ["float", "<16 x float>"]),
        (from_gfx90a, "mfma.f64.4x4x4f64", ["double", "double"]),
        (from_gfx90a, "mfma.f64.16x16x4f64", ["double", "<4 x double>"]),
        ("gfx950", "mfma.i32.32x32x32.i8", ["<4 x i32>", "<16 x i32>"]),
        ("gfx1100", "wmma.f16.16x16x16.f16", ["<16 x half>", "<16 x half>"]),
        ("gfx1201", "wmma.f32.16x16x16.f16", ["<8 x half>", "<8 x float>"]),
    ];
    let mut missed = Vec::new();
    for (targets, intrinsic, types) in products {
        for target in targets.split(' ').map(|name| name.parse::<Target>().unwrap()) {
            let wave = target.default_wave_size();
            let file = compile(&chained_products(intrinsic, types), target, wave);
            run(&file, "k").unwrap_or_else(|fault| panic!("{target}, {intrinsic}: {fault}"));
            let object = CodeObject::read(&file).unwrap();
            let code = object.bytes(object.kernels[0].entry, object.kernels[0].code_size).unwrap();
            let decoder = Decoder::new(target, wave);
            let (mut at, mut after_product, mut tried) = (0, false, 0);
            while at < code.len() {
                let Decoded { inst, size, .. } = decoder.decode(&code[at..]).unwrap();
                // One wait state fewer, or a scalar no-op for the vector one. A lone state cannot be taken out in place.
                let fewer = match inst.op {
                    Op::s_nop if inst.mods.imm > 0 => Some(inst.mods.imm - 1),
                    Op::v_nop => Some(0),
                    _ => None,
                };
                if let Some(imm) = fewer.filter(|_| after_product) {
                    let mut mutant = file.clone();
                    mutant[code[at..].as_ptr().addr() - file.as_ptr().addr()..][..4]
                        .copy_from_slice(&(u32::from_le_bytes(S_NOP_0) | u32::from(imm)).to_le_bytes());
                    let noticed = run(&mutant, "k").is_err_and(|fault| fault.kind == FaultKind::Hazard);
                    missed.extend((!noticed).then(|| format!("{target}, {intrinsic}: at {at:#x}")));
                    tried += 1;
                }
                (at, after_product) = (at + size, after_product || inst.op.matrix().is_some());
            }
            assert!(tried > 0, "{target}, {intrinsic} has no no-op");
        }
    }
    assert_eq!(missed, [""; 0]);
}
