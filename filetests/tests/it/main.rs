//! Tests that need an outside tool or several crates.

mod card;
mod code_objects;
mod deep_nesting;
mod emulator;
mod encodings;
mod library;
mod llvm_export;
mod matrix;
mod memory_model;
mod stored;
