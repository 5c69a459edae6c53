//! The emulator, held against LLVM's assembler and LLVM's code.

mod cases;
mod llvm_code;
mod programs;
