//! LLVM IR text to and from the IR of amdc.
//!
//! `read` knows LLVM's syntax, `lower` says in our IR what each of LLVM's operations means, and `write` goes the other
//! way. Nothing here links or calls LLVM.

mod layout;
mod lower;
mod read;
mod types;
mod write;

pub use read::{add_lines, import, refuse_bitcode};
pub use write::{export, export_some, export_with_lines};
