//! Tests of the IR crate through its public interface.

mod build;
mod calls;
mod flow;
mod interp;
mod robustness;
mod support;
mod text;
mod verify;
