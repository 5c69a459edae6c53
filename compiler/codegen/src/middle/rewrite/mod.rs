//! The rewriting core, which [`specialise`](super::specialise) and [`simplify`](super::simplify) share.
//!
//! [`rewrite`] walks a function, and sends each instruction through the [`Builder`] to the [`Rules`] that it is given. The
//! core keeps the books (equal values, facts, dominance, loops); what an instruction becomes is up to the rules.

mod builder;
mod induction;
mod infer;
mod late;
mod parts;
mod pieces;
mod poison;
mod pool;
mod recent;
mod rewriter;
mod shorthand;
mod tree;
mod unroll;

pub use builder::{Builder, Inst, Rules};
pub use pieces::{lanes_at_once, moves_whole_vectors, pieces};
pub use pool::Pool;
pub use rewriter::{Stage, rewrite};
pub use unroll::MOST_INSTRUCTIONS;
