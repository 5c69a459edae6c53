//! Real calls: which functions stay calls, what they pass, and calls through pointers.
//!
//! A function that stays a call is compiled for each kernel that reaches it, since its code depends on the kernel's
//! options and on the places of its LDS. So a function's address is no code address, but only tells it from the others.

mod dwords;
mod indirect;
mod outline;

pub use dwords::pass_dwords;
pub use indirect::make_calls_direct;
pub use outline::{Outlining, callees};
