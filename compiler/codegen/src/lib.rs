//! The passes of amdc, from IR to AMDGPU machine code. [`Compiler`] runs them in order.

pub mod abi;
mod machine;
mod middle;
mod observe;
mod pipeline;
mod settings;

pub use machine::{emit, finish, physical};
pub use observe::Pass;
pub use pipeline::{Compiler, Options, Output};
pub use settings::{kernel_mode, missing_feature};
