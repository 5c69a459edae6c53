//! Kernels' arguments and attributes, and the ways in which front ends write them.

use amdc_ir::{Contents, Denormals, HiddenArgument, Kernel, Op, Passing, Scope};

use crate::support::{launch, read};

fn kernel(text: &str) -> Kernel {
    read(text).kernels().next().unwrap().1.kernel.clone().unwrap()
}

#[test]
fn arguments_of_every_kind() {
    let text = "define amdgpu_kernel void @k(ptr addrspace(1) %p, i1 zeroext %flag, i24 %odd, { i8, i16 } %pair,
            ptr addrspace(4) byref([2 x i8]) align 4 %bytes) {
          %member = extractvalue { i8, i16 } %pair, 1  %a = zext i16 %member to i32  %b = sext i24 %odd to i32
          %c = load i16, ptr addrspace(4) %bytes  %d = zext i16 %c to i32
          %e = add i32 %a, %b  %f = add i32 %e, %d  %g = select i1 %flag, i32 %f, i32 0  store i32 %g, ptr addrspace(1) %p
          ret void }";
    let arguments = [1, 9, 9, 9, 0xff, 0xff, 0xff, 9, 9, 9, 0, 1, 8, 0];
    assert_eq!(launch(text, 1, vec![0; 4], &arguments), [7, 1, 0, 0]);
}

#[test]
fn attributes_become_options() {
    let text = r#"define amdgpu_kernel void @k(ptr addrspace(1) inreg noalias readonly align 16 %0, ptr addrspace(4) %picture)
            #0 "amdgpu-num-vgpr"="48" !kernel_arg_base_type !0 !reqd_work_group_size !1 !kernel_arg_name !2 { ret void }
        attributes #0 = { memory(argmem: read) alignstack=4 "amdgpu-flat-work-group-size"="1,256" "target-cpu"="gfx90a"
            "denormal-fp-math-f32"="preserve-sign,preserve-sign" "target-features"="+tgsplit,-xnack,+sramecc"
            "uniform-work-group-size"="true" }
        !0 = !{!"int*", !"image2d_array_t"}
        !1 = !{i32 64, i32 2, i32 1}
        !2 = !{!"a \22b\22"}"#;
    assert_eq!(read(text).target.as_deref(), Some("gfx90a:sramecc+:xnack-"));
    let Kernel { options, parameters, .. } = kernel(text);
    assert_eq!((options.group_size, options.max_group_size), (Some([64, 2, 1]), Some(256)));
    assert_eq!((options.registers_per_bank, options.preload), (Some(48), Some(1)));
    assert_eq!([options.flush_denormals, options.tgsplit, options.whole_groups], [Some(true); 3]);
    assert!(parameters[0].noalias && parameters[0].readonly && parameters[0].align == Some(16));
    assert_eq!([&parameters[0].name, &parameters[1].name], ["a \"b\"", "picture"]);
    assert_eq!(parameters[1].passing, Passing::Image);
}

#[test]
fn a_default_wave_size_binds_only_code_that_can_tell() {
    let size = |gpu: &str, features: &str, body: &str| {
        let attributes = format!("\"target-cpu\"=\"{gpu}\" \"target-features\"=\"{features}\"");
        kernel(&format!("define amdgpu_kernel void @k() {attributes} {{ {body} ret void }}")).options.wave_size
    };
    let ballot = "call i64 @llvm.amdgcn.ballot.i64(i1 true)";
    assert_eq!(size("gfx1100", "+wavefrontsize32", ""), None);
    assert_eq!(size("gfx1100", "+wavefrontsize64", ""), Some(64));
    assert_eq!(size("gfx1100", "+wavefrontsize32", ballot), Some(32));
    assert_eq!(size("gfx906", "", ballot), Some(64));
}

#[test]
fn the_triple_and_the_module_flags_name_the_target() {
    let target = |triple: &str| {
        let flags = "!llvm.module.flags = !{\n!0\n}\n!0 = !{i32 1,\n!\"amdgpu.xnack\", i32 0}\n";
        read(&format!("target triple = \"{triple}-amd-amdhsa\"\n{flags}define amdgpu_kernel void @k() {{ ret void }}"))
            .target
    };
    assert_eq!(target("amdgpu9.0a").as_deref(), Some("gfx90a:xnack-"));
    assert_eq!(target("amdgpu12.01").as_deref(), Some("gfx1201"));
    assert_eq!(["amdgpu10.3", "amdgpu11", "amdgpu", "amdgcn", "amdgcna"].map(target), [const { None }; 5]);
}

#[test]
fn denormal_modes_in_both_spellings() {
    use Denormals::{Flush, FlushInputs, FlushOutputs, Keep};
    let cases = [
        (r#""denormal-fp-math"="preserve-sign""#, [Flush, Flush]),
        (r#""denormal-fp-math-f32"="ieee" "denormal-fp-math"="preserve-sign,ieee""#, [Keep, FlushOutputs]),
        ("denormal_fpenv(ieee|preservesign)", [FlushInputs, FlushInputs]),
        ("denormal_fpenv(preservesign, float: preservesign|ieee)", [FlushOutputs, Flush]),
        ("denormal_fpenv(dynamic, float: preservesign)", [Flush, Keep]),
    ];
    for (attributes, expected) in cases {
        let options = kernel(&format!("define amdgpu_kernel void @k() {attributes} {{ ret void }}")).options;
        let mode = amdc_ir::FloatMode::default().with(&options);
        assert_eq!([mode.f32, mode.f16_f64], expected, "{attributes}");
    }
}

#[test]
fn cache_policies_have_the_bits_of_their_generation() {
    let cases = [
        ("gfx90a", 1, Some(Scope::Agent), false),
        ("gfx1100", 2, None, true),
        ("gfx942", 3, Some(Scope::Workgroup), true),
        ("gfx942", 17, Some(Scope::System), false),
        ("gfx1201", 1, None, true),
        ("gfx1201", 2, None, false),
        ("gfx1201", 16, Some(Scope::Agent), false),
        ("gfx1201", 24, Some(Scope::System), false),
        ("", 24, Some(Scope::System), false),
    ];
    for (gpu, bits, scope, streams) in cases {
        let module = read(&format!(
            "define amdgpu_kernel void @k(ptr addrspace(8) %b) \"target-cpu\"=\"{gpu}\" {{
              call i32 @llvm.amdgcn.raw.ptr.buffer.load(ptr addrspace(8) %b, i32 0, i32 0, i32 {bits})  ret void }}"
        ));
        let mut nodes = module.kernels().next().unwrap().1.values.values();
        let access =
            nodes.find_map(|node| if let Op::BufferLoad(access) = node.op { Some(access) } else { None }).unwrap();
        assert_eq!((access.coherent, access.nontemporal, access.volatile), (scope, streams, false), "{gpu} {bits}");
    }
}

#[test]
fn what_the_host_sets_up() {
    let text = r#"@unused = addrspace(4) externally_initialized constant i8 7
        @old = addrspace(4) global i8 8
        define amdgpu_kernel void @k() "amdgpu-no-heap-ptr" #0 { load i8, ptr addrspace(4) @old  ret void }
        attributes #0 = { "amdgpu-no-hostcall-ptr" }"#;
    assert_eq!(kernel(text).never_reads, [HiddenArgument::Hostcall, HiddenArgument::Heap]);
    let contents: Vec<Contents> = read(text).globals.values().map(|global| global.contents.clone()).collect();
    assert_eq!(contents, [Contents::Extern(vec![8]), Contents::Extern(vec![7])]);
}

const LOOSE: &str = "define amdgpu_kernel void @k(float* noalias align 32 %data) #0
{
  %reg = alloca [1 x float]
  %local = addrspacecast [16 x float] addrspace(3)* @local to [16 x float]*
  %x = load float, float* %data; a comment: ü {
  %y = call float @llvm.exp2.float(float %x)
  store float %y, float* %reg
  %z = load float, float* %reg
  store float %z, float* %local
  %w = load float, float addrspace(3)* @local
  store float %w, float* %data
  ret void
}
@local = internal unnamed_addr addrspace(3) global [16 x float] undef, align 16
";

#[test]
fn typed_pointers_without_declarations() {
    assert_eq!(launch(LOOSE, 1, 3f32.to_le_bytes().into(), &[]), 8f32.to_le_bytes());
}

#[test]
fn files_as_people_save_them() {
    let saved = format!("\u{feff}{}", LOOSE.trim_end().replace('\n', "\r\n").replace(' ', "\t "));
    assert_eq!(read(&saved).to_string(), read(LOOSE).to_string());
}
