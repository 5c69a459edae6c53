//! Our sequence for every fence, atomic, volatile and non-temporal access, against the one that `llc-22` gives it.
//!
//! LLVM is stopped after its memory legaliser, before it drops waits that a particular kernel does not need. Ours come
//! after an access of every kind, so that it drops none either. Two sequences are the same if they have the same cache
//! operations and cache bits, and the same counters have drained at each of those and at the end. The differences that
//! are meant are in [`Config::expect`].

use amdc_codegen::abi::{Mode, Needs};
use amdc_codegen::finish::finish;
use amdc_codegen::physical::{Code, Writer};
use amdc_filetests::tools;
use amdc_ir::{Access, Fence, KernelOptions, Ordering, Scope, Space, Sync};
use amdc_isa::{AtomicOp, Format, Inst, Kind, Number, Op, Operand, Target, Transfer, Unit, Wait};

#[derive(Clone, Copy, Debug, PartialEq)]
enum What {
    Load,
    Store,
    Swap { returns: bool },
    CompareSwap,
}

#[derive(Clone, Copy, Debug)]
enum Case {
    Fence(Fence),
    Access(What, Space, Access),
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    let syncs = Ordering::ALL.iter().flat_map(|&ordering| {
        Scope::ALL.iter().flat_map(move |&scope| [false, true].map(|one_space| Sync { ordering, scope, one_space }))
    });
    for sync in syncs {
        let mut whats = vec![What::Swap { returns: false }, What::Swap { returns: true }, What::CompareSwap];
        whats.extend((!matches!(sync.ordering, Ordering::Release | Ordering::AcqRel)).then_some(What::Load));
        whats.extend((!matches!(sync.ordering, Ordering::Acquire | Ordering::AcqRel)).then_some(What::Store));
        let access = Access { sync: Some(sync), ..Access::aligned(4) };
        for space in [Space::Global, Space::Local, Space::Flat] {
            cases.extend(whats.iter().map(|&what| Case::Access(what, space, access)));
        }
        if sync.ordering != Ordering::Relaxed {
            let spaces = [(true, true), (true, false), (false, true)];
            cases.extend(spaces.map(|(global, local)| Case::Fence(Fence { sync, global, local })));
        }
    }
    for (volatile, nontemporal) in [(false, false), (true, false), (false, true), (true, true)] {
        let access = Access { volatile, nontemporal, ..Access::aligned(4) };
        for space in [Space::Global, Space::Local, Space::Flat, Space::Private] {
            cases.extend([What::Load, What::Store].map(|what| Case::Access(what, space, access)));
        }
    }
    cases
}

fn address_space(space: Space) -> u32 {
    match space {
        Space::Flat => 0,
        Space::Global => 1,
        Space::Local => 3,
        Space::Constant => 4,
        Space::Private => 5,
    }
}

fn llvm_sync(sync: Sync) -> String {
    let scope = match sync.scope {
        Scope::Thread => "singlethread",
        Scope::System => "",
        scope => scope.name(),
    };
    let suffix = if sync.one_space { "-one-as" } else { "" };
    let ordering = if sync.ordering == Ordering::Relaxed { "monotonic" } else { sync.ordering.name() };
    format!("syncscope(\"{}\") {ordering}", [scope, suffix].concat().trim_start_matches('-'))
}

/// One case, which ends with an inline assembly statement that marks its end and uses its result.
fn llvm_case(case: Case, n: usize) -> String {
    let (code, has_result) = match case {
        Case::Fence(Fence { sync, global, local }) => {
            let only = [("", true, true), (", !mmra !0", false, true), (", !mmra !1", true, false)];
            let only = only.iter().find(|only| (only.1, only.2) == (global, local)).unwrap().0;
            (format!("fence {}{only}", llvm_sync(sync)), false)
        }
        Case::Access(what, space, access) => {
            let pointer = format!("ptr addrspace({0}) %q{0}", address_space(space));
            let sync = access.sync.map(llvm_sync).unwrap_or_default();
            let kind = if access.sync.is_some() { "atomic" } else { ["", "volatile"][usize::from(access.volatile)] };
            let hint = if access.nontemporal { ", !nontemporal !2" } else { "" };
            let code = match what {
                What::Load => format!("%v{n} = load {kind} i32, {pointer} {sync}, align 4{hint}"),
                What::Store => format!("store {kind} i32 %t, {pointer} {sync}, align 4{hint}"),
                What::Swap { .. } => format!("%v{n} = atomicrmw xchg {pointer}, i32 %t {sync}"),
                What::CompareSwap => {
                    format!(
                        "%c{n} = cmpxchg {pointer}, i32 0, i32 %t {sync} monotonic\n%v{n} = extractvalue {{i32, i1}} %c{n}, 0"
                    )
                }
            };
            (code, !matches!(what, What::Store | What::Swap { returns: false }))
        }
    };
    let result = if has_result { format!("%v{n}") } else { "%t".into() };
    format!("{code}\ncall void asm sideeffect \"\", \"v,~{{memory}}\"(i32 {result})\n")
}

fn llvm_module(cases: &[Case]) -> String {
    let spaces = [0, 1, 3, 5];
    let parameters = spaces.map(|a| format!("ptr addrspace({a}) %p{a}")).join(", ");
    let pointers = spaces.map(|a| format!("%q{a} = getelementptr i32, ptr addrspace({a}) %p{a}, i32 %t\n")).concat();
    let kernel = |(number, cases): (usize, &[Case])| {
        let body: String = cases.iter().enumerate().map(|(n, &case)| llvm_case(case, n)).collect();
        let id = "%t = call i32 @llvm.amdgcn.workitem.id.x()";
        format!("define amdgpu_kernel void @k{number}({parameters}) {{\n{id}\n{pointers}{body}ret void\n}}\n")
    };
    let notes = ["local", "global"].map(|space| format!("!{{!\"amdgpu-synchronize-as\", !\"{space}\"}}"));
    let kernels: String = cases.chunks(16).enumerate().map(kernel).collect();
    format!("{kernels}!0 = {}\n!1 = {}\n!2 = !{{i32 1}}\n", notes[0], notes[1])
}

#[derive(Clone, Debug, PartialEq)]
enum Step {
    Wait(Wait),
    /// The access, with its cache bits as LLVM numbers them.
    Access(u32),
    Cache(String, u32),
}

fn llvm_step(line: &str, target: Target) -> Option<Step> {
    let text = line.split(" :: ").next()?.split(" = ").last()?.split("implicit").next()?;
    let words: Vec<_> = text.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    let from_end = |back: usize| words.iter().rev().nth(back).and_then(|word| word.parse::<u32>().ok()).unwrap_or(0);
    let (none, zero) = (Wait::default(), Some(0));
    Some(match *words.first()? {
        "S_WAITCNT_soft" => Step::Wait(Wait::unpack(from_end(0) as u16, target)),
        "S_WAITCNT_VSCNT_soft" | "S_WAIT_STORECNT_soft" => Step::Wait(Wait { store: zero, ..none }),
        "S_WAIT_LOADCNT_soft" => Step::Wait(Wait { load: zero, ..none }),
        "S_WAIT_DSCNT_soft" => Step::Wait(Wait { ds: zero, ..none }),
        // These count samples, ray tracing, and loads straight into LDS, which we never issue; and scalar loads.
        "S_WAIT_SAMPLECNT_soft" | "S_WAIT_BVHCNT_soft" | "S_WAITCNT_lds_direct" | "S_WAIT_KMCNT_soft" => return None,
        name if name.starts_with("S_WAIT") => panic!("an unknown wait: {line}"),
        // gfx90a's write-back does not encode its bits.
        "BUFFER_WBL2" if !target.has_scope_cache_bits() => Step::Cache("buffer_wbl2".into(), 0),
        name if name.contains("_INV") || name.contains("_WB") => Step::Cache(name.to_lowercase(), from_end(0)),
        name if name.starts_with("DS_") => Step::Access(0),
        name if name.starts_with("BUFFER_") => Step::Access(from_end(1)),
        name if ["GLOBAL_", "FLAT_", "SCRATCH_"].iter().any(|format| name.starts_with(format)) => {
            Step::Access(from_end(0))
        }
        _ => return None,
    })
}

fn our_access(out: &mut Writer, what: What, space: Space, access: Access, result: u8, target: Target) {
    let format = match space {
        Space::Local => Format::Ds,
        Space::Private => Format::Buffer,
        Space::Global if target.has_global_instructions() => Format::Global,
        _ => Format::Flat,
    };
    let (kind, returns) = match what {
        What::Load => (Kind::Load(Transfer::of(4)), true),
        What::Store => (Kind::Store(Transfer::of(4)), false),
        What::Swap { returns } => (Kind::Atomic(AtomicOp::Swap, Number::U32), returns),
        What::CompareSwap => (Kind::Atomic(AtomicOp::CompareSwap, Number::U32), true),
    };
    let result = if returns { Operand::Vgpr(result, 1) } else { Operand::None };
    out.access(Inst::new(Op::memory(format, kind).unwrap(), &[result], &[]), access, space);
}

fn our_steps(case: Case, mode: Mode) -> Vec<Step> {
    let target = mode.target;
    let earlier = [(What::Store, Space::Global), (What::Store, Space::Local), (What::Load, Space::Global)];
    let mut out = Writer::new(mode, Needs::default(), 0, Code::default());
    for (what, space) in earlier {
        our_access(&mut out, what, space, Access::default(), 0, target);
    }
    match case {
        Case::Fence(fence) => out.fence(fence),
        Case::Access(what, space, access) => our_access(&mut out, what, space, access, 1, target),
    }
    out.end();
    let step = |inst: &Inst| {
        let (info, cache) = (inst.op.info(), inst.mods.cache);
        let returns = matches!(info.kind, Kind::Atomic(..)) && !inst.defs[0].is_none() && info.unit() == Unit::Vmem;
        let flags = [(cache.glc || returns, 1), (cache.slc, 2), (cache.dlc, 4), (cache.sc1, 16)];
        let bits = flags.iter().map(|&(set, bit)| u32::from(set) * bit).sum::<u32>()
            | u32::from(cache.th)
            | (cache.scope as u32) << 3;
        match info.kind {
            Kind::CacheControl => Some(Step::Cache(info.name.into(), bits)),
            Kind::Other => Wait::of(inst, target).map(Step::Wait),
            _ => Some(Step::Access(bits)),
        }
    };
    let (mut kernel, mut steps) = (out.into_kernel(), Vec::new());
    finish(&mut kernel, false);
    kernel.code.spell(target, |inst, _| steps.extend(step(inst)));
    steps.split_off(earlier.len())
}

/// Whether loads, stores and LDS accesses may be outstanding.
type Outstanding = [bool; 3];

struct Config {
    mode: Mode,
    features: &'static str,
}

impl Config {
    /// Each step but the waits, and then the end, with what may be outstanding before it.
    fn trace(&self, case: Case, steps: &[Step]) -> Vec<(Option<Step>, Outstanding)> {
        let (mut trace, mut open) = (Vec::new(), [true; 3]);
        let shared = !self.mode.target.has_store_counter();
        for step in steps {
            if let Step::Wait(wait) = step {
                open =
                    [open[0] && wait.load != Some(0), open[1] && wait.store != Some(0), open[2] && wait.ds != Some(0)];
                continue;
            }
            trace.push((Some(step.clone()), open));
            let (vector, lds, is_store) = match (step, case) {
                (Step::Access(_), Case::Access(what, space, _)) => {
                    let is_store = matches!(what, What::Store | What::Swap { returns: false });
                    (space != Space::Local, matches!(space, Space::Local | Space::Flat), is_store)
                }
                (Step::Cache(name, _), _) => {
                    (name.ends_with("wbl2") || name.starts_with("global"), false, !name.contains("inv"))
                }
                _ => unreachable!("a fence has no access"),
            };
            open = [
                open[0] || (vector && (shared || !is_store)),
                open[1] || (vector && (shared || is_store)),
                open[2] || lds,
            ];
        }
        trace.push((None, open));
        trace
    }

    /// LLVM's steps, with the waits that we add to them.
    fn expect(&self, llvm: &[Step]) -> Vec<Step> {
        let (target, mut steps) = (self.mode.target, Vec::new());
        for step in llvm {
            // LLVM adds this one too, but in a later pass.
            if matches!(step, Step::Cache(name, _) if name.contains("_gl") || name.contains("invl")) {
                steps.push(Step::Wait(Wait::unpack(Wait { load: Some(0), ..Wait::default() }.pack(target), target)));
            }
            steps.push(step.clone());
        }
        steps
    }

    fn check(&self, cases: &[Case], module: &str) {
        let target = self.mode.target;
        let (cpu, features) = (format!("-mcpu={target}"), format!("-mattr={}", self.features));
        let arguments = ["-mtriple=amdgcn-amd-amdhsa", &cpu, &features, "-O1", "-stop-after=si-memory-legalizer"];
        let mir = String::from_utf8(tools::run("llc-22", &arguments, module.as_bytes())).unwrap();
        let bodies: String = mir.split("\nbody:").skip(1).filter_map(|body| body.split("\n...").next()).collect();
        let sequences: Vec<_> = bodies.split("INLINEASM").collect();
        assert_eq!(sequences.len(), cases.len() + 1);
        for (&case, sequence) in cases.iter().zip(sequences) {
            let llvm: Vec<_> = sequence.lines().filter_map(|line| llvm_step(line, target)).collect();
            let [mut ours, mut theirs] =
                [our_steps(case, self.mode), self.expect(&llvm)].map(|steps| self.trace(case, &steps));
            // Under `tgsplit` there is no LDS. LLVM leaves some of its waits for it out; ours go as nothing is outstanding.
            if self.mode.tgsplit {
                ours.iter_mut().chain(&mut theirs).for_each(|(_, open)| open[2] = false);
            }
            assert_eq!(ours, theirs, "{target} {} {case:?}", self.features);
        }
    }
}

fn check(configs: &[(&str, &'static str)]) {
    if !tools::available(&["llc-22"]) {
        return;
    }
    let cases = cases();
    let module = llvm_module(&cases);
    for &(target, features) in configs {
        let mut options = KernelOptions::default();
        (options.cumode, options.tgsplit) = (Some(features == "+cumode"), Some(features == "+tgsplit"));
        Config { mode: Mode::new(target.parse().unwrap(), &options).unwrap(), features }.check(&cases, &module);
    }
}

#[test]
fn gcn_and_cdna_have_llvms_sequences() {
    check(&["gfx803", "gfx906", "gfx90a", "gfx942"].map(|target| (target, "")));
    check(&["gfx90a", "gfx942"].map(|target| (target, "+tgsplit")));
}

#[test]
fn rdna_has_llvms_sequences() {
    check(&["gfx1010", "gfx1030", "gfx1100", "gfx1201"].map(|target| (target, "")));
    check(&["gfx1030", "gfx1100", "gfx1201"].map(|target| (target, "+cumode")));
}
