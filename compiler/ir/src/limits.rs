//! The sizes beyond which a program is refused.

use crate::{Error, Pos, Result};

/// Values in one function, and in all that are read from one program's text: instructions, parameters and constants.
pub const VALUES: usize = 1 << 23;
/// Values, blocks and edge arguments in a kernel, once vectors are split and operations expanded.
pub const KERNEL_VALUES: usize = 1 << 22;
/// Machine instructions that are selected for a kernel. A block counts as two, and a dword on an edge as one.
pub const MACHINE_INSTRUCTIONS: usize = 1_000_000;
/// The same, once spill code has been added.
pub const SPILLED_INSTRUCTIONS: usize = 2_000_000;
/// Blocks in one function.
pub const BLOCKS: usize = 1 << 21;
/// Bytes in one stack slot or LDS variable, in all slots of a function, and in all LDS variables of a module.
pub const VARIABLE_BYTES: u64 = 1 << 26;
/// Bytes of constant data in a module.
pub const DATA_BYTES: u64 = 1 << 28;
/// Bytes of a module's variables in device memory.
pub const DEVICE_BYTES: u64 = 1 << 30;
/// Bytes in the format of a `print` or a `check`.
pub const FORMAT_BYTES: usize = 4096;
/// Calls under way in one work-item of the interpreter.
pub const CALL_DEPTH: usize = 4096;
/// Bytes of a kernel's explicit arguments.
pub const ARGUMENT_BYTES: u32 = 1 << 16;
/// Any alignment, in bytes.
pub const ALIGNMENT: u32 = 1 << 16;
/// Work-items in a workgroup.
pub const GROUP_SIZE: u32 = 1024;
/// The depth of brackets, of braces and of imports in text.
pub const NESTING: u32 = 64;
/// Files that one program is read from.
pub const FILES: usize = 256;
/// Bytes of text that compile-time loops and interpolation may make.
pub const EXPANSION: usize = 1 << 24;

/// Refuses `size` of `what`, if that is above `limit`.
#[inline]
pub fn check(size: usize, limit: usize, what: &str, pos: Pos) -> Result<()> {
    if size <= limit { Ok(()) } else { Err(too_large(limit as u64, what, pos)) }
}

#[cold]
pub(crate) fn too_large(limit: u64, what: &str, pos: Pos) -> Error {
    Error::new(pos, format!("too large: the limit is {limit} {what}"))
}
