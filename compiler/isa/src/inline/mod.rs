//! Inline assembly as LLVM writes it: constraints that say where the operands are, and a template that names them.

mod constraints;
mod template;

pub use constraints::{Class, Constraints, Immediate, Input, Output};
pub use template::{Argument, assemble};
