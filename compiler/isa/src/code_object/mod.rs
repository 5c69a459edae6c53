//! HSA code objects: the ELF files that ROCm loads, with their kernel descriptors and metadata.
//!
//! [`write`] makes a version 5 file that needs no linker. [`CodeObject::read`] takes ours and LLVM's, and treats the file
//! as untrusted: its time and memory are linear in the file's size. The layouts are those of LLVM's `AMDGPUUsage`.

mod data;
mod descriptor;
mod dwarf;
mod lds_arguments;
mod lines;
mod metadata;
mod pack;
mod reader;
mod unpack;
mod writer;

pub use data::{Area, Block, Data, DataSymbol, Place, StoredAddress};
pub use descriptor::{DenormalMode, KernelDescriptor, UserSgprs};
pub use lds_arguments::with_lds_arguments_by_value;
pub use lines::{LineRow, LineTable, SourceLine};
pub use metadata::{AccessQualifier, AddressSpace, Argument, Hidden, KernelMetadata, ValueKind};
pub use pack::metadata_yaml;
pub use reader::{CodeObject, Kernel, ReadError, Relocation, Segment, Variable};
pub use writer::{DataReference, Image, KernelImage, write};

/// The alignment of a kernel's first instruction, in bytes.
pub const CODE_ALIGN: usize = 256;

const ELFOSABI_AMDGPU_HSA: u8 = 64;
const NT_AMDGPU_METADATA: u32 = 32;
const R_AMDGPU_RELATIVE64: u32 = 13;
const NOTE_OWNER: &[u8] = b"AMDGPU";

#[cfg(test)]
mod tests;
