//! Edits that several passes make in place.

mod demand;
mod sink;
mod splice;

pub use demand::{Demand, everything, is_packed_f32, sweep};
pub use sink::sink;
pub use splice::{Splicer, bits_type};
