//! A function's first line: its parameters, attributes and metadata.

use amdc_ir::{
    Denormals, Dim, FloatMode, FuncId, Function, HiddenArgument, Inlining, Kernel, KernelOptions, Op, Parameter,
    Passing, Space,
};

use super::Unit;
use super::term::{listed, quoted, returned, spelled};

/// The inputs that LLVM gives every kernel, unless an attribute `amdgpu-no-...` says that it has no use for one.
const INPUTS: [&str; 17] = [
    "workitem-id-y",
    "workitem-id-z",
    "workgroup-id-y",
    "workgroup-id-z",
    "dispatch-ptr",
    "implicitarg-ptr",
    "queue-ptr",
    "flat-scratch-init",
    "cluster-id-x",
    "cluster-id-y",
    "cluster-id-z",
    "completion-action",
    "default-queue",
    "dispatch-id",
    "heap-ptr",
    "hostcall-ptr",
    "multigrid-sync-arg",
];

fn input_of(argument: HiddenArgument) -> &'static str {
    match argument {
        HiddenArgument::Hostcall => "hostcall-ptr",
        HiddenArgument::MultigridSync => "multigrid-sync-arg",
        HiddenArgument::Heap => "heap-ptr",
        HiddenArgument::DefaultQueue => "default-queue",
        HiddenArgument::CompletionAction => "completion-action",
        _ => "queue-ptr",
    }
}

/// A set of [`INPUTS`].
#[derive(Clone, Copy)]
pub(super) struct Needs(u32);

impl Needs {
    pub fn of<'a>(functions: impl Iterator<Item = &'a Function>) -> Needs {
        let mut set = 0;
        let mut add = |input: &str| set |= INPUTS.iter().position(|known| *known == input).map_or(0, |bit| 1 << bit);
        for node in functions.flat_map(|function| function.values.values()) {
            if let Op::LocalId(dim @ (Dim::Y | Dim::Z)) | Op::GlobalId(dim @ (Dim::Y | Dim::Z)) = node.op {
                add(&format!("workitem-id-{dim}"));
            }
            if let Op::GroupId(dim @ (Dim::Y | Dim::Z)) | Op::GlobalId(dim @ (Dim::Y | Dim::Z)) = node.op {
                add(&format!("workgroup-id-{dim}"));
            }
            match node.op {
                Op::DispatchPtr => add("dispatch-ptr"),
                Op::WaveId => ["workitem-id-y", "workitem-id-z", "workgroup-id-y", "implicitarg-ptr"]
                    .into_iter()
                    .for_each(&mut add),
                Op::HiddenArgsPtr => {
                    add("implicitarg-ptr");
                    HiddenArgument::ALL.iter().for_each(|&argument| add(input_of(argument)));
                }
                Op::GlobalId(_) | Op::GroupSize(_) | Op::GroupCount(_) | Op::GridSize(_) => {
                    add("implicitarg-ptr");
                }
                // On gfx8 these find the queue and the apertures through the hidden arguments.
                op if matches!(op, Op::Trap | Op::InSpace(_)) || node.ty.space() == Some(Space::Flat) => {
                    ["implicitarg-ptr", "queue-ptr", "flat-scratch-init"].into_iter().for_each(&mut add);
                }
                _ => {}
            }
        }
        Needs(set)
    }
}

impl Unit<'_> {
    pub(super) fn header(&mut self, id: FuncId, needs_of_callees: Needs) -> String {
        let (function, name) = (&self.module.functions[id], self.function_name(id));
        let needs = Needs::of([function].into_iter()).0 | needs_of_callees.0;
        let promised = || function.kernel.iter().flat_map(|kernel| &kernel.never_reads).map(|&it| input_of(it));
        let is_unused = |&(bit, input): &(usize, &&str)| needs >> bit & 1 == 0 || promised().any(|it| it == *input);
        let unused = INPUTS.iter().enumerate().filter(is_unused);
        let unused: String = unused.map(|(_, input)| format!(" \"amdgpu-no-{input}\"")).collect();
        let Some(kernel) = &function.kernel else {
            let params =
                listed(function.params().iter().map(|&param| format!("{} %{param}", spelled(function.ty(param)))));
            let linkage = if self.module.kernels().next().is_some() { "internal " } else { "" };
            let (result, attributes) = (returned(&function.results), self.attributes(&KernelOptions::default()));
            let inlining = if function.inlining == Inlining::Always { "alwaysinline" } else { "noinline" };
            return format!("\ndefine {linkage}{result} {name}({params}) {inlining}{attributes}{unused}");
        };
        let params = function.params().iter().zip(&kernel.parameters).zip(0..).map(|((&param, parameter), index)| {
            let preloaded = if index < kernel.options.preload.unwrap_or(0) { " inreg" } else { "" };
            format!("{}{preloaded}{} %{param}", spelled(function.ty(param)), traits(parameter))
        });
        let (params, attributes, metadata) =
            (listed(params), self.attributes(&kernel.options), self.kernel_metadata(kernel));
        format!("\ndefine protected amdgpu_kernel void {name}({params}){attributes}{unused}{metadata}")
    }

    fn attributes(&self, options: &KernelOptions) -> String {
        let switch = |name: &str, on: bool| format!("{}{name}", if on { '+' } else { '-' });
        let settings = self
            .settings
            .split(':')
            .filter_map(|setting| Some(switch(setting.strip_suffix(['+', '-'])?, setting.ends_with('+'))));
        let has_modes = self.gpu.is_empty() || self.generation() >= 10;
        let features: Vec<String> = settings
            .chain(options.wave_size.filter(|_| has_modes).map(|size| format!("+wavefrontsize{size}")))
            .chain(options.cumode.filter(|_| has_modes).map(|on| switch("cumode", on)))
            .chain(options.tgsplit.map(|on| switch("tgsplit", on)))
            .collect();
        let exact = options.group_size.map(|size| size.iter().product::<u32>());
        let group_size =
            exact.map(|size| format!("{size},{size}")).or(options.max_group_size.map(|most| format!("1,{most}")));
        let denormals = |mode: Denormals| {
            [mode.flushes_outputs(), mode.flushes_inputs()]
                .map(|flush| if flush { "preserve-sign" } else { "ieee" })
                .join(",")
        };
        // The attribute for all types would count for `f32` too.
        let states_f32 =
            options.flush_denormals.is_some() || options.f32_denormals.or(options.f16_f64_denormals).is_some();
        // Where AGPRs share the file, LLVM allows twice what its attribute says.
        let banks = if ["gfx90a", "gfx94", "gfx95"].iter().any(|name| self.gpu.starts_with(name)) { 2 } else { 1 };
        let per_bank = options.max_vgprs.map(|count| count / banks).into_iter().chain(options.registers_per_bank).min();
        let range = |least: Option<u32>, default: u32, most: Option<u32>| {
            most.map(|most| format!("{},{most}", least.unwrap_or(default))).or(least.map(|least| least.to_string()))
        };
        let attributes = [
            ("target-cpu", Some(self.gpu.to_owned())),
            ("target-features", Some(features.join(","))),
            ("amdgpu-flat-work-group-size", group_size),
            ("amdgpu-num-vgpr", per_bank.map(|count| count.to_string())),
            ("amdgpu-waves-per-eu", range(options.min_waves, 1, options.max_waves)),
            ("amdgpu-agpr-alloc", range(options.min_agprs, 0, options.max_agprs)),
            ("denormal-fp-math", options.f16_f64_denormals.map(denormals)),
            ("denormal-fp-math-f32", states_f32.then(|| denormals(FloatMode::default().with(options).f32))),
            ("amdc-stack-size", options.stack_size.map(|bytes| bytes.to_string())),
            ("uniform-work-group-size", options.whole_groups.map(|whole| whole.to_string())),
        ];
        let stated =
            attributes.into_iter().filter_map(|(key, value)| Some((key, value.filter(|value| !value.is_empty())?)));
        stated.fold(" convergent nounwind".into(), |text, (key, value)| {
            format!("{text} \"{key}\"={}", quoted(value.as_bytes()))
        })
    }

    fn kernel_metadata(&mut self, kernel: &Kernel) -> String {
        let mut text = String::new();
        let mut attach = |kind: &str, items: String| text += &format!(" !{kind} {}", self.node(items));
        let each = |item: fn(&Parameter) -> &str| {
            listed(kernel.parameters.iter().map(|parameter| format!("!{}", quoted(item(parameter).as_bytes()))))
        };
        if let Some(size) = kernel.options.group_size {
            attach("reqd_work_group_size", listed(size.map(|length| format!("i32 {length}"))));
        }
        if kernel.parameters.iter().any(|parameter| !parameter.name.is_empty()) {
            attach("kernel_arg_name", each(|parameter| &parameter.name));
        }
        if kernel.parameters.iter().any(|parameter| !opencl_type(parameter).is_empty()) {
            attach("kernel_arg_base_type", each(opencl_type));
        }
        text
    }
}

fn opencl_type(parameter: &Parameter) -> &str {
    match parameter.passing {
        Passing::Image => "image2d_array_t",
        Passing::Sampler => "sampler_t",
        _ => "",
    }
}

fn traits(parameter: &Parameter) -> String {
    if let Passing::Bytes { bytes, align } = parameter.passing {
        return format!(" byref([{bytes} x i8]) align {align}");
    }
    let promises = [(parameter.noalias, " noalias"), (parameter.readonly, " readonly")];
    let promises: String = promises.into_iter().filter_map(|(holds, word)| holds.then_some(word)).collect();
    promises + &parameter.align.map(|align| format!(" align {align}")).unwrap_or_default()
}
