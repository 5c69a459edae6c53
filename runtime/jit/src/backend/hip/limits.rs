//! Launches that HIP would run otherwise than the interpreter and the emulator do, and that a GPU therefore refuses.

use std::collections::HashSet;

use amdc_api::{ArgumentKind, CodeObject, Error, Result};
use amdc_isa::code_object::{self, Hidden, ValueKind};

use crate::backend::Dispatch;

/// What the checks need to know of one code object.
pub struct Limits {
    /// The kernels that can learn the sizes of their launch.
    size_readers: HashSet<String>,
}

impl Limits {
    pub fn of(code: &CodeObject) -> Result<Limits> {
        let file = code_object::CodeObject::read(code.bytes()).map_err(|error| Error::new(error.to_string()))?;
        let size_readers = file.kernels.into_iter().filter(reads_sizes).map(|kernel| kernel.metadata.name);
        Ok(Limits { size_readers: size_readers.collect() })
    }

    pub fn check(&self, dispatch: &Dispatch) -> Result<()> {
        let name = &dispatch.kernel.name;
        // Only a required size has not shrunk by now. The code has it as a constant, beside which HIP's sizes are wrong.
        if dispatch.grid != dispatch.grid.shrunk() && self.size_readers.contains(name) {
            return Err(Error::new(format!(
                "HIP would shrink the workgroup to this grid, and `{name}` requires its size and reads the launch's"
            ))
            .with_help("launch at least one whole workgroup along each axis"));
        }
        check_arguments(dispatch)
    }
}

fn reads_sizes(kernel: &code_object::Kernel) -> bool {
    use Hidden::*;
    let sizes =
        [BlockCountX, BlockCountY, BlockCountZ, GroupSizeX, GroupSizeY, GroupSizeZ, RemainderX, RemainderY, RemainderZ];
    let is_size = |kind| sizes.map(ValueKind::Hidden).contains(&kind);
    kernel.descriptor.user_sgprs.dispatch_ptr || kernel.metadata.arguments.iter().any(|argument| is_size(argument.kind))
}

/// HIP has no way to pass OpenCL's images and samplers.
fn check_arguments(dispatch: &Dispatch) -> Result<()> {
    let is_opaque = |kind| matches!(kind, ArgumentKind::Image | ArgumentKind::Sampler);
    match dispatch.kernel.arguments.iter().position(|argument| is_opaque(argument.kind)) {
        Some(index) => Err(Error::new(format!("HIP cannot pass argument {index}, which is an image or a sampler"))
            .with_help("pass its descriptor through a pointer")),
        None => Ok(()),
    }
}
