//! AMDGPU targets, instructions and code objects.
//!
//! A [`Target`] answers what a GPU can do. An [`Op`] is a row of the one instruction table, and an [`Inst`] adds
//! registers and modifiers. [`encode`], [`Decoder`] and [`Inst::display`] turn that into bytes, back, and into text,
//! which [`parse`] reads.
//!
//! ```
//! use amdc_isa::{Decoder, Inst, Op, Operand, Target, WaveSize, encode};
//!
//! let target: Target = "gfx906".parse()?;
//! let add = Inst::new(Op::v_add_nc_u32, &[Operand::Vgpr(0, 1)], &[Operand::Int(4), Operand::Vgpr(1, 1)]);
//! assert_eq!(add.display(target).to_string(), "v_add_u32_e32 v0, 4, v1");
//!
//! let mut bytes = Vec::new();
//! encode(&add, target, WaveSize::Wave64, &mut bytes)?;
//! assert_eq!(Decoder::new(target, WaveSize::Wave64).decode(&bytes)?.inst, add);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod code_object;
mod encoding;
mod info;
pub mod inline;
mod inst;
mod matrix;
mod op;
mod operand;
mod parse;
mod pipe;
mod print;
mod table;
mod target;
mod wait;

pub use encoding::{
    DecodeError, Decoded, Decoder, EncodeError, Problem, can_dual, encode, encode_dual, fits_short_form, size,
};
pub use info::{AtomicOp, Cond, Flags, Format, Kind, Number, OpInfo, Part, Transfer, Unit};
pub use inst::{Cache, CacheScope, Dim, Dpp, DppControl, DstUnused, Form, Inst, Mods, Omod, Sel, slot};
pub use matrix::{Broadcast, Conversion, Element, Matrix};
pub use op::Accepts;
pub use operand::{InlineFloat, Operand, Type};
pub use parse::{ParseError, Parsed, Statement, parse};
pub use pipe::{HazardClass, Pipe, Timing};
pub use print::Assembly;
pub use table::Op;
pub use target::{Family, Generation, Revision, Setting, Target, TargetError, Usage, WaveSize};
pub use wait::{AluWait, Delay, Dependency, Wait};
