//! The verifier. Passes and the interpreter may rely on all that it checks:
//!
//! - **Module:** sizes and alignments are within [`limits`]; kernels and `extern` data have distinct, non-empty names
//!   without a NUL; no function calls itself, however indirectly; no kernel is called.
//! - **Kernels:** no results; one description for each parameter, which suits its type; options within range.
//! - **Blocks:** there is an entry, and no edge leads to it; edges lead to blocks, and pass what their parameters take;
//!   conditions are one `bool`; `return` gives the function's results.
//! - **Values:** each is listed at most once, and its definition dominates its uses; constants and addresses are well
//!   formed, and in no block; a `result` follows its call in the same block.
//! - **Instructions:** the number and types of operands, the result's type, flags, alignments and orderings.
//! - **Convergence:** no wave operation or barrier runs inside an irreducible cycle, not even through calls.
//!
//! Blocks that the entry does not reach, and values that are in no reachable block, are ignored.

mod calls;
mod function;
mod kernel;

use rustc_hash::FxHashSet;

use crate::{Contents, Error, Module, Pos, Result, limits};

/// Checks that `module` is well formed.
pub fn verify(module: &Module) -> Result<()> {
    check_globals(module)?;
    let mut kernel_names = FxHashSet::default();
    for function in module.functions.values() {
        function::check_interface(function)?;
        if let Some(kernel) = &function.kernel {
            kernel::check(function, kernel).map_err(|cause| Error::new(function.pos, cause))?;
            if !kernel_names.insert(function.name.as_str()) {
                return Err(Error::new(function.pos, format!("there are two kernels named `{}`", function.name)));
            }
        }
    }
    check_symbols(module, &kernel_names)?;
    let summaries = module
        .functions
        .values()
        .map(|function| function::check(module, function).map_err(|error| error.or_at(function.pos)));
    calls::check(module, &summaries.collect::<Result<Vec<_>>>()?)
}

/// `extern` data shares the code object's symbols with the kernels and their descriptors.
fn check_symbols(module: &Module, kernels: &FxHashSet<&str>) -> Result<()> {
    let mut taken = FxHashSet::default();
    for global in module.globals.values().filter(|global| matches!(global.contents, Contents::Extern(_))) {
        let name = global.name.as_str();
        if name.is_empty() || name.contains('\0') {
            return Err(Error::new(global.pos, "the name of `extern` data must not be empty or hold a NUL"));
        }
        let is_descriptor = name.strip_suffix(".kd").is_some_and(|kernel| kernels.contains(kernel));
        if is_descriptor || kernels.contains(name) || !taken.insert(name) {
            return Err(Error::new(global.pos, format!("there are two symbols named `{name}`")));
        }
    }
    Ok(())
}

fn check_globals(module: &Module) -> Result<()> {
    let (mut data, mut lds) = (0, 0);
    for global in module.globals.values() {
        check_alignment(global.align, global.pos)?;
        match &global.contents {
            Contents::Data(bytes) | Contents::Extern(bytes) => data += bytes.len() as u64 + u64::from(global.align - 1),
            Contents::Lds(bytes) => lds += u64::from(*bytes) + u64::from(global.align - 1),
        }
        check_size(data, limits::DATA_BYTES, "bytes of constant data", global.pos)?;
        check_size(lds, limits::VARIABLE_BYTES, "bytes of LDS variables", global.pos)?;
    }
    Ok(())
}

pub(crate) fn check_alignment(align: u32, pos: Pos) -> Result<()> {
    if align.is_power_of_two() && align <= limits::ALIGNMENT {
        return Ok(());
    }
    Err(Error::new(pos, format!("an alignment is a power of two up to {}, not {align}", limits::ALIGNMENT)))
}

pub(crate) fn check_size(size: u64, limit: u64, what: &str, pos: Pos) -> Result<()> {
    if size <= limit { Ok(()) } else { Err(limits::too_large(limit, what, pos)) }
}
