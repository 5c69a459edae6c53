//! The front door of amdc's compiler, which joins it to the standard library: from text to a code object. It runs nothing.
//!
//! The `amdc` crate re-exports all of this but [`internal`].

mod code_object;
mod compiler;
mod error;
mod kernel_info;
mod options;
mod program;
mod source;
mod stack;
mod target;
mod text;

pub use amdc_ir::{Denormals, KernelOptions, Location, build};
pub use code_object::CodeObject;
pub use compiler::Compiler;
pub use error::{Error, Result};
pub use kernel_info::{ArgumentInfo, ArgumentKind, KernelInfo};
pub use options::Options;
pub use program::Program;
pub use source::Source;
pub use target::Target;

/// What amdc's other crates need beyond the stable API.
pub mod internal {
    pub use amdc_ir::location;

    pub use crate::code_object::is_freshly_compiled;
    pub use crate::error::{at, coloured_report};
    pub use crate::kernel_info::interpreted_kernels;
    pub use crate::program::{
        fingerprint, fingerprint_with_lines, imported_files, locate, module, origin, position, to_llvm_with_lines,
    };
    pub use crate::source::from_file;
    pub use crate::target::{isa_target, public_target};
    pub use crate::text::{MAX_FILE_BYTES, read_all, read_file};
}
