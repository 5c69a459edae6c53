//! Our code objects against LLVM's: the descriptor and ELF flags that `llc-22` gives a kernel with the same needs, and what
//! LLVM's assembler and linker make of our assembly text.

mod lines;

use amdc_codegen::abi::{Mode, Needs};
use amdc_codegen::emit::{EmitError, ModuleWriter, Output};
use amdc_codegen::finish::finish;
use amdc_codegen::physical::{Code, Kernel, Writer};
use amdc_filetests::tools;
use amdc_ir::{Denormals, Function, KernelOptions, Parameter, Space, Type};
use amdc_isa::code_object::{
    Area, CodeObject, Data, DataSymbol, KernelDescriptor, KernelMetadata, Place, StoredAddress,
};
use amdc_isa::{Inst, Op, Operand, Target};
use object::{Object, ObjectSection, ObjectSymbol, SectionIndex, SymbolFlags, SymbolIndex};

const DATA: &[u8] = b"constant data of the module";
const WORD: Place = Place::new(Area::Constants, 9);

/// The settings that belong to a whole module in LLVM, as its `-mattr`.
fn modes(target: Target) -> impl Iterator<Item = &'static str> {
    let all = [("", true), ("+wavefrontsize64,+cumode", target.has_wgp_mode()), ("+tgsplit", target.has_tgsplit())];
    all.into_iter().filter(|&(_, has)| has).map(|(features, _)| features)
}

fn targets() -> impl Iterator<Item = Target> {
    Target::all().chain(["gfx906:sramecc+:xnack-", "gfx90a:sramecc-:xnack+"].map(|id| id.parse().unwrap()))
}

/// The finished kernel with the code that `write` gives it, which may use three labels.
fn written(mode: Mode, needs: Needs, write: impl FnOnce(&mut Writer)) -> Kernel {
    let mut out = Writer::new(mode, needs, 3, Code::default());
    write(&mut out);
    let mut kernel = out.into_kernel();
    finish(&mut kernel, false);
    kernel
}

/// A kernel of `(global pointer, i32)` that uses the inputs whose bits are set in `variant`.
struct Sample {
    function: Function,
    kernel: Kernel,
}

impl Sample {
    const VARIANTS: [u32; 6] = [0, 0x7ff, 0x215, 0x0ca, 0x5a1, 0x344];

    fn new(name: &str, target: Target, features: &str, variant: u32) -> Sample {
        let bit = |index: u32| variant >> index & 1 != 0;
        let mut options = KernelOptions::default();
        options.wave_size = features.contains("64").then_some(64);
        (options.cumode, options.tgsplit) = (Some(features.contains("cumode")), Some(features.contains("tgsplit")));
        (options.flush_denormals, options.group_size) = (Some(bit(10)), bit(0).then_some([4, 4, 4]));
        let needs = Needs {
            kernarg_ptr: true,
            dispatch_ptr: bit(0),
            queue_ptr: bit(1),
            dispatch_id: bit(2),
            group_id: [true, bit(3), bit(4)],
            local_id: [true, bit(5) || bit(6), bit(6)],
            scratch: bit(7) || bit(8),
            flat_scratch: bit(8),
            preload_dwords: if bit(9) && target.has_kernarg_preload() && !bit(1) { 3 } else { 0 },
            ..Needs::default()
        };
        let mut kernel = written(Mode::new(target, &options).unwrap(), needs, Writer::end);
        kernel.scratch_bytes = if needs.scratch { 68 } else { 0 };

        let mut function = Function::new(name);
        function.add_param(Function::ENTRY, Type::ptr(Space::Global));
        function.add_param(Function::ENTRY, Type::I32);
        let parameters = ["p", "n"].map(|name| Parameter { name: name.into(), ..Parameter::default() }).to_vec();
        function.kernel = Some(amdc_ir::Kernel { parameters, options, ..amdc_ir::Kernel::default() });
        Sample { function, kernel }
    }

    /// The same kernel for LLVM, which goes by these attributes and not by what the code uses.
    fn llvm(&self) -> String {
        let Kernel { mode, needs, .. } = &self.kernel;
        let inputs = [
            ("dispatch-ptr", needs.dispatch_ptr),
            ("queue-ptr", needs.queue_ptr),
            ("dispatch-id", needs.dispatch_id),
            ("workgroup-id-y", needs.group_id[1]),
            ("workgroup-id-z", needs.group_id[2]),
            ("cluster-id-y", needs.group_id[1]),
            ("cluster-id-z", needs.group_id[2]),
            ("workitem-id-y", needs.local_id[1]),
            ("workitem-id-z", needs.local_id[2]),
            ("flat-scratch-init", needs.flat_scratch),
            ("implicitarg-ptr", false),
        ];
        let mut attributes: String =
            inputs.iter().filter(|input| !input.1).map(|input| format!("\"amdgpu-no-{}\" ", input.0)).collect();
        if mode.floats.f32 == Denormals::Flush {
            attributes += "\"denormal-fp-math-f32\"=\"preserve-sign,preserve-sign\" ";
        }
        if mode.group_size.is_some() {
            attributes += "\"amdgpu-flat-work-group-size\"=\"64,64\" !reqd_work_group_size !{i32 4, i32 4, i32 4}";
        }
        let stack = "%a = alloca [16 x i32], addrspace(5)\n%q = getelementptr i32, ptr addrspace(5) %a, i32 %n\n\
                     store volatile i32 1, ptr addrspace(5) %q";
        format!(
            "define amdgpu_kernel void @{}(ptr addrspace(1) {inreg} %p, i32 {inreg} %n) \"amdgpu-agpr-alloc\"=\"0\" {attributes} {{\n\
             {}\nstore i32 %n, ptr addrspace(1) %p\nret void\n}}\n",
            self.function.name,
            if needs.scratch { stack } else { "" },
            inreg = if needs.preload_dwords > 0 { "inreg" } else { "" },
        )
    }
}

fn samples(target: Target, features: &str) -> Vec<Sample> {
    Sample::VARIANTS.iter().map(|&variant| Sample::new(&format!("k{variant}"), target, features, variant)).collect()
}

fn emit(samples: &[Sample], output: Output) -> Result<Vec<u8>, EmitError> {
    let mut writer = ModuleWriter::new(samples[0].kernel.mode.target, output);
    for Sample { function, kernel } in samples {
        writer.add(function, kernel, &|_| WORD)?;
    }
    let mut data = Data::default();
    data.add(Area::Constants, DATA, DATA.len(), 16).unwrap();
    let pointers = data.add(Area::Variables, b"4321", 48, 8).unwrap();
    let zeros = data.add(Area::Zeros, &[], 100, 64).unwrap();
    for (offset, to, addend) in [(8, WORD, 0), (40, zeros, -3)] {
        data.addresses.push(StoredAddress { offset, to, addend });
    }
    for (name, place, size) in [("host filled", WORD, 4), ("pointers", pointers, 48), ("zeros", zeros, 100)] {
        writer.export(name)?;
        data.symbols.push(DataSymbol { name: name.into(), place, size });
    }
    data.printf = ["1:1:4:%d \"é\"; #\\n", "2:0:true"].map(String::from).into();
    Ok(writer.finish(&data))
}

/// What a loader finds of a dynamic symbol: its binding, type and visibility, its section and its contents.
fn exported(file: &[u8], name: &str) -> (SymbolFlags<SectionIndex, SymbolIndex>, String, Vec<u8>) {
    let elf = object::File::parse(file).unwrap();
    let symbol = elf.dynamic_symbols().find(|symbol| symbol.name() == Ok(name)).unwrap();
    let section = elf.section_by_index(symbol.section_index().unwrap()).unwrap();
    let contents = section.data_range(symbol.address(), symbol.size()).unwrap().unwrap();
    (symbol.flags(), section.name().unwrap().into(), contents.into())
}

fn link(object: &[u8]) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, object).unwrap();
    tools::run("ld.lld-22", &["-shared", file.path().to_str().unwrap(), "-o", "-"], &[])
}

fn elf_flags(file: &[u8]) -> &[u8] {
    &file[48..52]
}

#[test]
fn descriptors_and_flags_are_llvms() {
    if !tools::available(&["llc-22", "ld.lld-22"]) {
        return;
    }
    for (target, features) in targets().flat_map(|target| modes(target).map(move |features| (target, features))) {
        let samples = samples(target, features);
        let module = samples.iter().map(Sample::llvm).collect::<String>()
            + "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 500}\n";
        let id = target.to_string();
        let settings = id.split(':').skip(1).map(|setting| setting.split_at(setting.len() - 1));
        let settings: String = settings.map(|(name, sign)| format!(",{sign}{name}")).collect();
        let (cpu, attributes) =
            (format!("-mcpu={}", target.name()), format!("-mattr={features}{settings},-promote-alloca"));
        let arguments =
            ["-mtriple=amdgcn-amd-amdhsa", &cpu, &attributes, "-filetype=obj", "-disable-promote-alloca-to-vector"];
        let files =
            [emit(&samples, Output::Object).unwrap(), link(&tools::run("llc-22", &arguments, module.as_bytes()))];
        assert_eq!(elf_flags(&files[0]), elf_flags(&files[1]), "{target}");
        let [ours, llvms] = files.each_ref().map(|file| CodeObject::read(file).unwrap().kernels);
        assert_eq!(ours.len(), llvms.len());
        for (ours, llvms) in ours.iter().zip(&llvms) {
            let (context, own) = (format!("{target} {features} {}", ours.metadata.name), ours.descriptor);
            let mut expected = KernelDescriptor { entry_offset: own.entry_offset, ..llvms.descriptor };
            (expected.vgprs, expected.sgprs, expected.accum_offset) = (own.vgprs, own.sgprs, own.accum_offset);
            // LLVM asks for the scratch descriptor even where there is no scratch.
            if !own.private_segment && std::mem::take(&mut expected.user_sgprs.private_segment_buffer) {
                expected.user_sgpr_count -= 4;
            }
            // This follows the size of the code.
            assert_eq!(own.instruction_prefetch > 0, expected.instruction_prefetch > 0, "{context}");
            assert_eq!(
                own,
                KernelDescriptor { instruction_prefetch: own.instruction_prefetch, ..expected },
                "{context}"
            );
            let (sgpr_count, vgpr_count) = (ours.metadata.sgpr_count, ours.metadata.vgpr_count);
            assert_eq!(ours.metadata, KernelMetadata { sgpr_count, vgpr_count, ..llvms.metadata.clone() }, "{context}");
        }
    }
}

/// Code with each thing that is more than one instruction or refers to another place.
fn awkward_code(out: &mut Writer, target: Target, skipped: usize) {
    out.label(0);
    out.data_address(20, amdc_ir::Symbol::Global(amdc_ir::GlobalId::from_u32(0)));
    for sgpr in [20, 21] {
        out.inst(Inst::new(Op::v_mov_b32, &[Operand::Vgpr(sgpr, 1)], &[Operand::Sgpr(sgpr, 1)]));
    }
    out.barrier();
    if target.has_gws() {
        out.gws_init(Operand::Vgpr(21, 1));
    }
    if target.has_agprs() {
        out.inst(Inst::new(Op::v_accvgpr_write_b32, &[Operand::Agpr(30, 1)], &[Operand::Vgpr(20, 1)]));
    }
    out.branch(Op::s_cbranch_execz, 2);
    out.trap(if target.trap_needs_queue() { Operand::Sgpr(20, 2) } else { Operand::None });
    out.label(2);
    out.branch(Op::s_cbranch_scc0, 1);
    (0..skipped).for_each(|_| out.inst(Inst::with_imm(Op::s_sleep, 1)));
    out.branch(Op::s_cbranch_execnz, 0);
    out.label(1);
    out.end();
}

/// A kernel's code, with each distance to the constant data replaced by the text that is there.
fn resolved_code(object: &CodeObject, index: usize) -> Vec<u8> {
    let kernel = &object.kernels[index];
    let mut code = object.bytes(kernel.entry, kernel.code_size).unwrap().to_vec();
    let decoder = amdc_isa::Decoder::new(object.target, object.target.default_wave_size());
    let (mut at, mut pc) = (0, 0);
    while at < code.len() {
        let decoded = decoder.decode(&code[at..]).unwrap();
        at += decoded.size;
        match (decoded.inst.op, decoded.inst.literal()) {
            (Op::s_getpc_b64, _) => pc = kernel.entry + at as u64,
            (Op::s_add_u32, Some(low)) => {
                let data = object.bytes(pc.wrapping_add_signed((low as i32).into()), 4).unwrap();
                assert_eq!(data, b"data");
                code[at - 4..at].copy_from_slice(data);
            }
            _ => {}
        }
    }
    code
}

#[test]
fn llvm_assembles_our_text_to_our_code_object() {
    if !tools::available(&["llvm-mc-22", "ld.lld-22", "llvm-readelf-22"]) {
        return;
    }
    let names = ["v0", "true", "1st kernel; 'odd' # /* é😀", "y", ".end_amdgpu_metadata", "s_endpgm"];
    for target in ["gfx803", "gfx906:xnack-", "gfx908", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1201"]
    {
        let target: Target = target.parse().unwrap();
        for features in modes(target) {
            let mut samples = samples(target, features);
            for (index, (sample, name)) in samples.iter_mut().zip(names).enumerate() {
                let far = index == 1 && features.is_empty() && matches!(target.name(), "gfx803" | "gfx1201");
                let Kernel { mode, needs, scratch_bytes, .. } = sample.kernel;
                let kernel = written(mode, needs, |out| awkward_code(out, target, if far { 0x8000 } else { 0x3e }));
                (sample.function.name, sample.kernel) = (name.into(), Kernel { scratch_bytes, ..kernel });
            }
            let cpu = format!("-mcpu={}", target.name());
            let xnack = if target.to_string().ends_with("xnack-") { ",-xnack" } else { "" };
            let attributes = format!("-mattr={}{xnack}", target.assembler_features(samples[0].kernel.mode.wave));
            let arguments = ["-triple=amdgcn-amd-amdhsa", &cpu, &attributes, "-filetype=obj"];
            let assembled = link(&tools::run("llvm-mc-22", &arguments, &emit(&samples, Output::Assembly).unwrap()));
            let file = emit(&samples, Output::Object).unwrap();
            let [ours, llvms] = [&file, &assembled].map(|file| CodeObject::read(file).unwrap());
            assert_eq!(llvms.kernels.len(), names.len());
            for (index, (own, theirs)) in ours.kernels.iter().zip(&llvms.kernels).enumerate() {
                let entry_offset = own.descriptor.entry_offset;
                assert_eq!(own.descriptor, KernelDescriptor { entry_offset, ..theirs.descriptor }, "{target} {index}");
                assert_eq!(own.metadata, theirs.metadata, "{target}");
                assert!(resolved_code(&ours, index) == resolved_code(&llvms, index), "{target} {index}");
            }
            assert_eq!(exported(&file, "host filled"), exported(&assembled, "host filled"));
            assert_eq!(exported(&file, "host filled").2, b"data");
            for object in [&ours, &llvms] {
                let address = |name| object.variable(name).unwrap().address;
                let (image, base) = (object.load(1 << 40), 1 << 40);
                let word = |at| u64::from_le_bytes(*image[address("pointers") as usize + at..].first_chunk().unwrap());
                assert_eq!(
                    [0, 8, 40].map(word),
                    [0x3132_3334, base + address("host filled"), base + address("zeros") - 3]
                );
                assert_eq!(image[address("zeros") as usize..], [0; 100]);
            }
            assert_eq!(exported(&file, "pointers").0, exported(&assembled, "pointers").0);
            assert_eq!((ours.printf.len(), &ours.printf), (2, &llvms.printf));
            let text_size =
                |object: &CodeObject| object.segments.iter().find(|segment| segment.executable).unwrap().size;
            assert_eq!(text_size(&ours), text_size(&llvms), "{target}");

            let report = tools::try_run("llvm-readelf-22", &["--all", "--hash-symbols", "-"], &file);
            assert_eq!(String::from_utf8_lossy(&report.stderr), "");
            let report = String::from_utf8_lossy(&report.stdout);
            assert!(report.contains("amdhsa.kernels") && !report.contains("Invalid"), "{report}");
            assert!(report.split(".hash for image").nth(1).is_some_and(|table| table.contains("v0.kd")), "{report}");
        }
    }
}

#[test]
fn values_pass_through_agprs_on_the_emulator() {
    let (v, pointer) = (|vgpr| Operand::Vgpr(vgpr, 1), Operand::Sgpr(4, 2));
    let inst = Inst::new;
    for (name, most) in [("gfx908", 64), ("gfx90a", 0), ("gfx942", 0)] {
        let target: Target = name.parse().unwrap();
        assert_eq!(Sample::new("k", target, "", 0).kernel.mode.max_agprs, most, "{name}, in groups of 1,024");
        let mut sample = Sample::new("k", target, "", 1);
        assert_eq!(sample.kernel.mode.max_agprs, 256, "{name}, in groups of 64");
        let (near, far) = (Operand::Agpr(1, 1), Operand::Agpr(255, 1));
        let loaded = if target.has_unified_agprs() { near } else { v(2) };
        let mut insts = vec![
            inst(Op::s_load_b64, &[pointer], &[Operand::None, Operand::None, Operand::Sgpr(0, 2)]),
            inst(Op::v_mbcnt_lo_u32_b32, &[v(1)], &[Operand::Int(-1), Operand::Int(0)]),
            inst(Op::global_load_u8, &[loaded], &[v(1), Operand::None, pointer]),
        ];
        let to_far = if target.has_unified_agprs() { Op::v_accvgpr_mov_b32 } else { Op::v_accvgpr_write_b32 };
        insts.extend([
            inst(to_far, &[far], &[loaded]),
            inst(Op::v_accvgpr_read_b32, &[v(3)], &[far]),
            inst(Op::v_add_nc_u32, &[v(1)], &[Operand::Int(2), v(1)]),
            inst(Op::v_accvgpr_write_b32, &[near], &[v(1)]),
            inst(Op::v_accvgpr_read_b32, &[v(0)], &[near]),
            inst(Op::global_store_b8, &[], &[v(0), v(3), pointer]),
            inst(Op::s_endpgm, &[], &[]),
        ]);
        sample.kernel.mode.group_size = None;
        let needs = Needs { kernarg_ptr: true, ..Needs::default() };
        sample.kernel = written(sample.kernel.mode, needs, |out| insts.into_iter().for_each(|inst| out.inst(inst)));

        let mut memory = amdc_emu::Memory::new();
        let buffer = memory.upload(&[7, 9, 0, 0]).unwrap();
        let module = amdc_emu::Module::load(&mut memory, &emit(&[sample], Output::Object).unwrap()).unwrap();
        let arguments = [buffer, 0].map(u64::to_le_bytes);
        let launch = amdc_emu::Launch::new("k", [2, 1, 1], [2, 1, 1], arguments.as_flattened());
        module.run(&mut memory, &launch).unwrap_or_else(|fault| panic!("{name}: {fault}"));
        assert_eq!(memory.read(buffer, 4).unwrap(), [7, 9, 7, 9], "{name}");
        assert_eq!(module.kernels()[0].metadata.agpr_count, Some(256));
    }
}

#[test]
fn what_no_code_object_can_hold_is_refused() {
    let sample = |name| Sample::new(name, "gfx906".parse().unwrap(), "", 0);
    let refusal = |samples: &[Sample]| emit(samples, Output::Object).unwrap_err();
    assert_eq!(refusal(&[sample("k.kd"), sample("k")]), EmitError::NameTaken("k.kd".into()));
    assert_eq!(refusal(&[sample("host filled")]), EmitError::NameTaken("host filled".into()));
    assert_eq!(refusal(&[sample("a\0b")]), EmitError::BadName);
    let mut large = sample("k");
    large.kernel.lds_bytes = 65537;
    assert_eq!(refusal(&[large]).to_string(), "the kernel needs 65537 bytes of LDS, and gfx906 allows 65536");
}
