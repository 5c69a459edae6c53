//! The verifier. Passes and the interpreter may rely on all that it checks:
//!
//! - **Module:** sizes and alignments are within [`limits`]; kernels and exported globals have distinct, non-empty
//!   names without a NUL; the addresses in a global lie inside it, apart and in order; no kernel is called, or has its
//!   address taken.
//! - **Kernels:** no results; one description for each parameter, which suits its type; options within range.
//! - **Blocks:** there is an entry, and no edge leads to it; edges lead to blocks, and pass what their parameters take;
//!   conditions are one `bool`; `return` gives the function's results.
//! - **Values:** each is listed at most once, and its definition dominates its uses; constants and addresses are well
//!   formed, and in no block; a `result` follows its call in the same block.
//! - **Instructions:** the number and types of operands, the result's type, flags, alignments and orderings; the
//!   number of an `asm`'s constraints.
//! - **Convergence:** no wave operation or barrier runs inside an irreducible cycle, not even through calls.
//!
//! Blocks that the entry does not reach, and values that are in no reachable block, are ignored.

mod calls;
mod function;
mod kernel;

use rustc_hash::FxHashSet;

use crate::typing::Checked;
use crate::{Address, Contents, Error, Global, Module, Pos, Result, Space, Symbol, limits};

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

/// Exported globals share the code object's symbols with the kernels and their descriptors.
fn check_symbols(module: &Module, kernels: &FxHashSet<&str>) -> Result<()> {
    let mut taken = FxHashSet::default();
    for global in module.globals.values().filter(|global| global.is_exported()) {
        let name = global.name.as_str();
        if name.is_empty() || name.contains('\0') {
            return Err(Error::new(
                global.pos,
                "the name of `extern` data or a variable must not be empty or hold a NUL",
            ));
        }
        let is_descriptor = name.strip_suffix(".kd").is_some_and(|kernel| kernels.contains(kernel));
        if is_descriptor || kernels.contains(name) || !taken.insert(name) {
            return Err(Error::new(global.pos, format!("there are two symbols named `{name}`")));
        }
    }
    Ok(())
}

fn check_globals(module: &Module) -> Result<()> {
    let (mut data, mut lds, mut device) = (0, 0, 0);
    for (id, global) in &module.globals {
        check_alignment(global.align, global.pos)?;
        match &global.contents {
            Contents::Data(bytes) | Contents::Extern(bytes) => data += bytes.len() as u64 + u64::from(global.align - 1),
            Contents::Lds(bytes) => lds += u64::from(*bytes) + u64::from(global.align - 1),
            Contents::Variable(variable) if variable.initial.len() > variable.size as usize => {
                return Err(Error::new(
                    global.pos,
                    format!("the initial value of `{}` is larger than it", global.name),
                ));
            }
            Contents::Variable(variable) => device += u64::from(variable.size) + u64::from(global.align - 1),
        }
        check_size(device, limits::DEVICE_BYTES, "bytes of variables in device memory", global.pos)?;
        check_addresses(module, global, &module.addresses[id]).map_err(|cause| Error::new(global.pos, cause))?;
        check_size(data, limits::DATA_BYTES, "bytes of constant data", global.pos)?;
        check_size(lds, limits::VARIABLE_BYTES, "bytes of LDS variables", global.pos)?;
    }
    Ok(())
}

fn check_addresses(module: &Module, global: &Global, addresses: &[Address]) -> Checked<()> {
    let mut end = 0;
    for &Address { offset, target, .. } in addresses {
        let follows = u64::from(offset) >= end;
        end = u64::from(offset) + 8;
        if !follows || end > global.size().into() || global.space() == Space::Local {
            return Err(format!("`{}` has no room for an address at byte {offset}", global.name));
        }
        let exists = match target {
            Symbol::Global(id) => module.globals.get(id).is_some_and(|it| it.space() != Space::Local),
            Symbol::Function(id) => module.functions.get(id).is_some_and(|it| it.kernel.is_none()),
        };
        if !exists {
            return Err(format!(
                "`{}` can hold the addresses only of data, device variables and functions",
                global.name
            ));
        }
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
