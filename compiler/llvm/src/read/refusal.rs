//! Errors in the words of the program's author, who called `read_imagef` and never saw an intrinsic.

use amdc_ir::{Error, Pos, Result};

use super::Reader;
use super::cursor::{Cursor, Name};

pub(super) const CONVERGENCE_TOKENS: &str =
    "convergence tokens are not supported: which lanes run together follows from the loops alone";

/// How the names of intrinsics start, and what a source language calls the things that libraries make of them.
const FEATURES: [(&[&str], &str); 11] = [
    (&["amdgcn.swmmac", "amdgcn.smfmac"], "sparse matrix instructions"),
    (&["amdgcn.wmma.scale", "amdgcn.mfma.scale"], "scaled matrix instructions"),
    (&["amdgcn.image.load.mip", "amdgcn.image.store.mip"], "loads and stores of a mipmap's later levels"),
    (
        &["amdgcn.image.sample", "amdgcn.image.gather"],
        "gathers, and samples of cubes or with derivatives, offsets or comparisons,",
    ),
    (&["amdgcn.image.atomic"], "atomics on images"),
    (&["amdgcn.struct.buffer.load.format", "amdgcn.struct.buffer.store.format"], "images that lie in a buffer"),
    (&["amdgcn.ds.gws"], "barriers across a whole grid, as in cooperative groups,"),
    (&["amdgcn.queue.ptr", "amdgcn.dispatch.id"], "uses of the launch's queue, as by `enqueue_kernel`,"),
    (&["amdgcn.struct."], "buffers with an index and a stride"),
    (&["experimental.constrained", "set.rounding", "set.fpenv"], "rounding modes and exceptions of floats"),
    (&["va_start", "va_copy", "va_end"], "functions with a variable number of arguments"),
];

/// Why an intrinsic is refused. `name` lacks the prefix and the types that `spelled` has.
pub(super) fn of_intrinsic(name: &[u8], spelled: &str) -> String {
    match FEATURES.iter().find(|(starts, _)| starts.iter().any(|start| name.starts_with(start.as_bytes()))) {
        Some((_, feature)) => format!("{feature} are not supported (here as `{spelled}`)"),
        None => format!("the intrinsic `{spelled}` is not supported, or not with these arguments"),
    }
}

/// Refuses the operand bundles at `text`. Each is an operand that the callee's meaning may rest on.
pub(super) fn of_bundle<T>(mut text: Cursor) -> Result<T> {
    text.expect(b'[')?;
    let start = text;
    match text.string()? {
        b"convergencectrl" => start.refuse(CONVERGENCE_TOKENS),
        tag => start.refuse(format!("the operand bundle `{}` is not supported", tag.escape_ascii())),
    }
}

pub(super) fn of_undefined_function(name: &str) -> Error {
    Error::new(Pos::NONE, format!("the function `@{name}` is not defined"))
        .with_help("link its definition in first, as clang does for the device libraries")
}

/// A function's name in its source: the scopes and the name of a mangled one, without its types.
fn source_name(name: Name) -> String {
    let spelled = name.spelled();
    let Some(mangled) = spelled.strip_prefix("_Z") else {
        return spelled.strip_prefix("__clang_ocl_kern_imp_").unwrap_or(&spelled).to_owned();
    };
    let (mut rest, mut parts) = (mangled.trim_start_matches(['N', 'K', 'L']), Vec::new());
    while parts.is_empty() || mangled.starts_with('N') {
        let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let Some((part, after)) = digits.parse().ok().and_then(|length| after.split_at_checked(length)) else { break };
        parts.push(part);
        rest = after;
    }
    if parts.is_empty() { spelled } else { parts.join("::") }
}

/// The most functions that an error names between a kernel and itself.
const MAX_NAMED: usize = 4;

impl Reader<'_> {
    /// Says how a kernel reaches the function that is being read. An error in a device library moves to the call of it.
    #[cold]
    pub(super) fn as_the_user_wrote_it(&self, error: Error) -> Error {
        let callers =
            std::iter::successors(self.reached.get(self.current), |callee| self.reached.get(callee.caller?.0));
        let mut path: Vec<_> = callers.map(|function| (source_name(function.name), function.caller)).collect();
        path.reverse();
        path.dedup_by(|callee, caller| callee.0 == caller.0);
        let (mut pos, mut message) = (error.pos(), error.message().to_owned());
        let is_library = |name: &str| ["__ockl_", "__ocml_"].iter().any(|start| name.starts_with(start));
        if let Some(first) = path.iter().position(|(name, _)| is_library(name))
            && let (_, Some((_, call))) = path[first]
        {
            pos = call;
            path.truncate(first + 1);
        }
        if let [(root, _), calls @ ..] = &path[..]
            && !calls.is_empty()
        {
            let names: Vec<String> = calls.iter().take(MAX_NAMED).map(|(name, _)| format!("`{name}`")).collect();
            let more = if calls.len() > MAX_NAMED { " and more" } else { "" };
            message = format!("{message}; `{root}` comes to this by calling {}{more}", names.join(", which calls "));
        }
        let new = Error::new(pos, message);
        match error.help().filter(|_| pos == error.pos()) {
            Some(help) => new.with_help(help),
            None => new,
        }
    }
}
