//! The IR of amdc: types, text, builder, verifier and interpreter.

mod assembly;
pub mod build;
mod condition;
mod construct;
mod content;
mod error;
mod flags;
mod float;
mod float_mode;
pub mod flow;
mod function;
mod image;
pub mod interp;
mod kernel;
mod keyword;
mod lane_move;
pub mod limits;
mod lines;
mod matrix;
mod memory;
mod module;
mod op;
mod source;
mod text;
mod types;
mod typing;
mod verify;

pub use assembly::{Asm, AsmId, Assembly};
pub use build::module::build_module;
pub use condition::{FloatCond, IntCond};
pub use error::{Error, Result};
pub use flags::Flags;
pub use float_mode::{Denormals, FloatMode};
pub use function::{
    Block, BlockData, Edge, Function, Inlining, Node, Slot, SlotData, Terminator, Unroll, Value, Values, values_of,
};
pub use image::ImageShape;
pub use kernel::{ArgumentPlace, HiddenArgument, Kernel, KernelOptions, Parameter, Passing};
pub use lane_move::Dpp;
pub use lines::{Lines, Origin};
pub use matrix::{Dot, Element, Layout, MatrixCores, Product};
pub use memory::{Access, Counter, Fence, LdsCopy, Ordering, Scope, Space, Sync};
pub use module::{Address, Contents, FuncId, Global, GlobalId, Module, Signature, SignatureId, Symbol, Variable};
pub use op::{Combine, Dim, Op, Rmw, Wait};
pub use source::{Location, Pos, SourceFile, Sources, location};
pub use text::{Import, NoImports, Outline, ParameterOutline, Resolver, link, outline, parse, parse_str};
pub use types::{Scalar, Type};
pub use verify::verify;
