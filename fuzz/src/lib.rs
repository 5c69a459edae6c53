//! Fuzzers for the whole compiler.
//!
//! [`generate`] makes a valid, deterministic program from a seed. [`Judge`] runs it on the interpreter and, compiled,
//! on the emulator, and [`shrink`] cuts a program on which they differ down to a filetest. [`Corpus`] damages the
//! inputs of the three readers instead, and asks only that nothing crashes.

mod case;
mod generate;
mod guard;
mod judge;
mod mutate;
mod shrink;

pub use case::Case;
pub use generate::generate;
pub use guard::{Failure, Watchdog};
pub use judge::Judge;
pub use mutate::{Corpus, Input, Language, Reach};
pub use shrink::shrink;
