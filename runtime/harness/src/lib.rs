//! Launches written as text: the arguments of `amdc run`, and the `run` lines of filetests and of the self test.

mod case;
mod elements;
mod number;
mod selftest;
mod upload;
mod word;

pub use case::{Case, Results, source_of};
pub use selftest::{Check, Selftest};
pub use upload::{Uploaded, parse_image};
pub use word::{Word, arguments, parse_sizes};
