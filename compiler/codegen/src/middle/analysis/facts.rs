//! What is known of each value of a function.

use amdc_ir::{Block, Function, Value};
use cranelift_entity::PrimaryMap;

use super::alias::Object;
use super::known::Known;

/// What rewriting has found out about a value.
#[derive(Clone, Copy)]
pub struct Facts {
    /// Its bits, unless it is poison. After the late walk: its bits in any case.
    pub known: Known,
    /// What it points into.
    pub object: Object,
    /// Where it is defined.
    pub block: Block,
    /// A guess that lanes differ in it. It steers choices, and nothing's correctness rests on it.
    pub varying: bool,
    /// How often it is used, up to 255; 0 if that is not known.
    pub uses: u8,
    /// In the late walk: whether `known` says more than holds of poison's bits.
    pub promised: bool,
}

/// A function, with what is known of each of its values.
pub struct Simplified {
    /// The function.
    pub function: Function,
    /// One entry for each value.
    pub facts: PrimaryMap<Value, Facts>,
}
