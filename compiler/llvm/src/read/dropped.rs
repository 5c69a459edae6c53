//! All that the reader passes over, and why that is safe. A keyword that is neither here nor honoured is refused.
//!
//! Two kinds are open, and LLVM itself ignores what it does not know of them: attributes in quotes, and metadata. Of
//! these, `attributes` and `metadata` honour or refuse each one that binds a code generator for AMDGPU. The others are
//! promises (`!range`, `!tbaa`, `!noalias`, `"no-nans-fp-math"`, most `"amdgpu-no-*"`), tuning (`"amdgpu-num-sgpr"`),
//! debug information, or for hardware that no target of ours has (`"amdgpu-cluster-dims"`). So is the flag `samesign` a
//! promise.

/// An attribute of a parameter, an argument or a result.
#[rustfmt::skip]
pub(super) fn is_value_attribute(word: &[u8]) -> bool {
    matches!(word,
        // Promises: a program that keeps them means the same without them.
        b"noundef" | b"captures" | b"nocapture" | b"writeonly" | b"initializes" | b"range" | b"nofpclass" | b"nonnull"
        | b"dereferenceable" | b"dereferenceable_or_null" | b"returned" | b"nofree" | b"nofreeobj" | b"writable"
        | b"dead_on_unwind" | b"dead_on_return" | b"allocalign" | b"allocptr" | b"immarg" | b"elementtype"
        // How a call passes it, in LLVM's ABI. Calls stay within a file, and use ours.
        | b"signext" | b"zeroext" | b"noext" | b"sret" | b"nest" | b"alignstack" | b"swiftself" | b"swiftasync"
        | b"swifterror")
}

/// An attribute of a function or a call.
#[rustfmt::skip]
pub(super) fn is_function_attribute(word: &[u8]) -> bool {
    matches!(word,
        // Promises.
        b"nounwind" | b"memory" | b"mustprogress" | b"willreturn" | b"noreturn" | b"norecurse" | b"nosync" | b"nofree"
        | b"nocallback" | b"speculatable" | b"nocreateundeforpoison" | b"nodivergencesource" | b"readnone" | b"readonly"
        | b"writeonly" | b"argmemonly" | b"inaccessiblememonly" | b"inaccessiblemem_or_argmemonly" | b"allocsize"
        | b"allockind" | b"vscale_range"
        // What always holds here: wave operations stay where they are, no function is known by its name, address 0 is
        // like any other, and only the constrained intrinsics, which are refused, could tell strict floats from others.
        | b"convergent" | b"noduplicate" | b"nomerge" | b"builtin" | b"nobuiltin" | b"null_pointer_is_valid" | b"strictfp"
        // Advice to an optimiser.
        | b"alwaysinline" | b"inlinehint" | b"flatten" | b"noipa" | b"nooutline" | b"cold" | b"hot"
        | b"minsize" | b"optsize" | b"optnone" | b"optdebug" | b"optforfuzzing" | b"noimplicitfloat" | b"jumptable"
        // Frames, linking and instrumentation in LLVM's ABI for calls.
        | b"alignstack" | b"uwtable" | b"noredzone" | b"nonlazybind" | b"ssp" | b"sspstrong" | b"sspreq" | b"safestack"
        | b"shadowcallstack" | b"nocf_check" | b"speculative_load_hardening" | b"fn_ret_thunk_extern" | b"noprofile"
        | b"skipprofile" | b"hybrid_patchable" | b"disable_sanitizer_instrumentation")
        || is_sanitizer_mark(word)
}

/// These tell a front end's own passes what to instrument.
fn is_sanitizer_mark(word: &[u8]) -> bool {
    [b"sanitize_" as &[u8], b"nosanitize_", b"no_sanitize_"].iter().any(|prefix| word.starts_with(prefix))
}

/// A word on how a definition is linked or placed. A file is a whole program, so its definition is the one that counts.
#[rustfmt::skip]
pub(super) fn is_linking(word: &[u8]) -> bool {
    matches!(word,
        b"private" | b"internal" | b"external" | b"available_externally" | b"linkonce" | b"linkonce_odr" | b"weak"
        | b"weak_odr" | b"common" | b"appending" | b"dso_local" | b"dso_preemptable" | b"default" | b"hidden"
        | b"protected" | b"dllimport" | b"dllexport" | b"unnamed_addr" | b"local_unnamed_addr" | b"comdat" | b"section"
        | b"partition" | b"code_model" | b"prefalign")
        || is_sanitizer_mark(word)
}

/// The calling convention of an ordinary function, such as `fastcc`. All calls use our own.
pub(super) fn is_calling_convention(word: &[u8]) -> bool {
    matches!(word, [_, .., b'c', b'c'] | b"amdgpu_gfx" | b"spir_func")
}

/// An intrinsic that only informs an optimiser, a scheduler or a debugger. Its operand bundles go with it.
#[rustfmt::skip]
pub(super) fn is_hint(name: &[u8]) -> bool {
    name.first_chunk() == Some(b"dbg.")
        || matches!(name,
            b"lifetime.start" | b"lifetime.end" | b"invariant.start" | b"invariant.end" | b"assume" | b"donothing"
            | b"experimental.noalias.scope.decl" | b"sideeffect" | b"fake.use" | b"var.annotation" | b"pseudoprobe"
            | b"codeview.annotation" | b"prefetch" | b"amdgcn.s.prefetch.data" | b"amdgcn.s.buffer.prefetch.data"
            | b"amdgcn.sched.group.barrier" | b"amdgcn.iglp.opt"
            | b"amdgcn.s.nop" | b"amdgcn.s.incperflevel" | b"amdgcn.s.decperflevel" | b"amdgcn.s.ttracedata"
            | b"amdgcn.s.ttracedata.imm" | b"amdgcn.unreachable"
            // A breakpoint, which does nothing unless a debugger is attached.
            | b"debugtrap")
}

/// An entry of the data layout, by its first letter: the byte order that we have, mangling, native and non-integral
/// types, the alignment of the stack and of functions, and default address spaces, which the text spells out anyway.
pub(super) fn is_layout_entry(letter: u8) -> bool {
    matches!(letter, b'e' | b'm' | b'n' | b'S' | b'F' | b'A' | b'G' | b'P')
}
