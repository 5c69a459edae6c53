//! Analyses of a function's control flow: order and predecessors, dominators and their frontiers, natural loops.
//!
//! Each sees only the blocks that the entry reaches, takes near-linear time and does not recurse. They are snapshots:
//! after a change to any edge, compute them again.

mod cfg;
mod dominators;
mod frontiers;
mod loops;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub use frontiers::Frontiers;
pub use loops::{Loop, Loops};

/// A table that a function of a few blocks keeps off the heap.
type Table<T> = smallvec::SmallVec<[T; INLINE]>;

const INLINE: usize = 16;

/// A table of `length` copies. The analyses then work on its slice, which need not ask where the table lies.
#[inline]
fn table<T: Copy>(fill: T, length: usize) -> Table<T> {
    if length <= INLINE { Table::from_buf_and_len([fill; INLINE], length) } else { vec![fill; length].into() }
}

/// Stands for a missing number.
const NONE: u32 = u32::MAX;
