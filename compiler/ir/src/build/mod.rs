//! Builds kernels from a program, without text.
//!
//! Variables become SSA values, and `if` and loops become blocks. No method fails or panics: the first mistake is kept,
//! all that follows is ignored, and the build as a whole returns it. Its position is the one last given to
//! [`FunctionBuilder::set_position`], or else that of the Rust call.
//!
//! ```
//! # use amdc_ir::build::{Dim, IntCond, ModuleBuilder, Op, Type};
//! fn saxpy(module: &mut ModuleBuilder) {
//!     module.kernel("saxpy", |k| {
//!         let [y, x] = ["y", "x"].map(|name| k.parameter(name, Type::GLOBAL));
//!         let (a, n) = (k.parameter("a", Type::F32), k.parameter("n", Type::I32));
//!         let i = k.op(Op::GlobalId(Dim::X), []);
//!         let inside = k.op(Op::Icmp(IntCond::Ult), [i, n]);
//!         k.if_then(inside, |k| {
//!             let [y, x] = [y, x].map(|array| k.index(Type::F32, array, i));
//!             let [old, term] = [y, x].map(|address| k.op(Op::Load(Type::F32), [address]));
//!             let sum = k.op(Op::Fma, [a, term, old]);
//!             k.op(Op::Store, [y, sum]);
//!         });
//!     });
//! }
//! # amdc_ir::build_module(&mut Default::default(), &amdc_ir::NoImports, saxpy).unwrap();
//! ```

mod call;
mod control;
mod function;
mod memory;
pub(crate) mod module;
mod operation;
mod words;

pub use crate::{
    Counter as WaitCounter, Element as MatrixElement, HiddenArgument, Layout as MatrixLayout, Product as MatrixProduct,
};
pub use function::{Block, FunctionBuilder, Value, Variable};
pub use module::ModuleBuilder;
pub use operation::{Attributes, Op};
pub use words::{Combine, Dim, Flag, FloatCond, ImageShape, Inlining, IntCond, Ordering, Scope, Space, Type, Unroll};
