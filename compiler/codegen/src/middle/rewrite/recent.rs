//! What memory is known to hold.

use amdc_ir::{Function, Value};
use smallvec::SmallVec;

use crate::middle::analysis::Place;

/// How many places are remembered. It bounds the time per access, and how far a value's life is stretched.
const MOST_RECENT: usize = 16;

/// What memory is known to hold, along the straight path to the current instruction.
#[derive(Default)]
pub struct Recent(SmallVec<[(Place, Value); MOST_RECENT]>);

impl Recent {
    /// Forgets everything.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Forgets what a store to `place` may change.
    pub fn forget(&mut self, place: Place, function: &Function) {
        self.0.retain(|(old, _)| !old.may_alias(place, function));
    }

    /// Each place with what it holds, the latest first.
    pub fn iter(&self) -> impl Iterator<Item = (Place, Value)> {
        self.0.iter().rev().copied()
    }

    /// Notes that `place` holds `value`.
    pub fn remember(&mut self, place: Place, value: Value) {
        if self.0.len() == MOST_RECENT {
            self.0.remove(0);
        }
        self.0.push((place, value));
    }
}
