//! The IR of amdc: types, text, builder, verifier and interpreter.

pub mod build;
mod condition;
mod construct;
mod error;
mod flags;
mod float;
mod float_mode;
pub mod flow;
mod function;
pub mod interp;
mod kernel;
mod keyword;
mod lane_move;
pub mod limits;
mod matrix;
mod memory;
mod module;
mod op;
mod source;
mod text;
mod types;
mod typing;
mod verify;

pub use build::module::build_module;
pub use condition::{FloatCond, IntCond};
pub use error::{Error, Result};
pub use flags::Flags;
pub use float_mode::{Denormals, FloatMode};
pub use function::{
    Block, BlockData, Edge, Function, Node, Slot, SlotData, Terminator, Unroll, Value, Values, values_of,
};
pub use kernel::{ArgumentPlace, HiddenArgument, Kernel, KernelOptions, Parameter, Passing};
pub use lane_move::Dpp;
pub use matrix::{Dot, Element, Layout, MatrixCores, Product};
pub use memory::{Access, Counter, Fence, LdsCopy, Ordering, Scope, Space, Sync};
pub use module::{Contents, FuncId, Global, GlobalId, Module};
pub use op::{Combine, Dim, Op, Rmw, Wait};
pub use source::{Location, Pos, SourceFile, Sources};
pub use text::{Import, NoImports, Outline, ParameterOutline, Resolver, link, outline, parse, parse_str};
pub use types::{Scalar, Type};
pub use verify::verify;
