//! What may be in flight at a point of the code.

use smallvec::SmallVec;

use crate::machine::physical::{Node, RegSet, Role, Span, Touched};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Counter {
    Vector,
    Lds,
    Scalar,
    /// Loads through a sampler, where they have a counter of their own.
    Sample,
}

impl Counter {
    pub fn is_vector_memory(self) -> bool {
        matches!(self, Counter::Vector | Counter::Sample)
    }
}

/// Where a load puts what it has read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Vector(Span),
    Scalar {
        first: u8,
        count: u8,
    },
    Lds,
    /// LDS, asynchronously, and before this many marks.
    Async {
        marks: u8,
    },
    Anywhere,
}

impl Place {
    pub fn of_result(node: &Node) -> Option<Place> {
        let scalar = node.writes.scalar;
        match node.writes.spans() {
            [span, ..] => Some(Place::Vector(*span)),
            [] if node.role == Role::AsyncLoad => Some(Place::Async { marks: 0 }),
            [] if node.loads_to_lds() => Some(Place::Lds),
            [] => (scalar != 0)
                .then(|| Place::Scalar { first: scalar.trailing_zeros() as u8, count: scalar.count_ones() as u8 }),
        }
    }

    #[inline]
    pub fn meets(self, touched: &Touched) -> bool {
        match self {
            Place::Vector(span) => touched.meets_span(span),
            Place::Scalar { first, count } => touched.scalar >> first & ((1 << count) - 1) != 0,
            Place::Lds | Place::Async { .. } => false,
            Place::Anywhere => touched.scalar != 0 || !touched.spans().is_empty(),
        }
    }

    pub fn is_among(self, set: &RegSet) -> bool {
        match self {
            Place::Vector(span) => set.meets_span(span),
            Place::Scalar { first, count } => set.scalar >> first & ((1 << count) - 1) != 0,
            Place::Lds | Place::Async { .. } => false,
            Place::Anywhere => !set.is_empty(),
        }
    }

    #[inline]
    pub fn add_to(self, set: &mut RegSet) {
        match self {
            Place::Vector(span) => set.insert_span(span),
            Place::Scalar { first, count } => set.scalar |= ((1 << count) - 1) << first,
            Place::Lds | Place::Async { .. } => {}
            Place::Anywhere => *set = RegSet::ALL,
        }
    }
}

/// A load that may not have completed.
#[derive(Clone, Copy)]
pub struct Pending {
    pub place: Place,
    pub counter: Counter,
    /// The fewest accesses that have been issued on the counter since.
    pub later: u8,
}

// What may be outstanding, with or without a result.
pub const LOAD: u16 = 1;
pub const STORE: u16 = 2;
pub const LDS: u16 = 4;
pub const SCALAR: u16 = 8;
pub const MUTABLE_SCALAR: u16 = 16;
pub const SCRATCH_STORE: u16 = 32;
pub const UNORDERED_VECTOR: u16 = 64;
pub const UNORDERED_LDS: u16 = 128;
/// An invalidation of the first-level cache alone, on gfx12.
pub const NEAR_INVALIDATION: u16 = 256;
pub const LOAD_TO_LDS: u16 = 512;
pub const SAMPLE: u16 = 1024;

#[derive(Clone, Default)]
pub struct State {
    /// In the order of their places and counters, which are distinct.
    pub pending: SmallVec<[Pending; 16]>,
    /// The registers of all that is pending.
    pub registers: RegSet,
    pub outstanding: u16,
    /// The last wait, while another can be merged into it.
    pub open_wait: Option<usize>,
}

impl State {
    /// Takes in what is pending on another path, or has just been issued, and returns whether that was news.
    pub fn absorb(&mut self, new: Pending) -> bool {
        match self.pending.binary_search_by_key(&(new.place, new.counter), |old| (old.place, old.counter)) {
            Ok(at) if self.pending[at].later <= new.later => return false,
            Ok(at) => self.pending[at].later = new.later,
            Err(at) => {
                self.pending.insert(at, new);
                new.place.add_to(&mut self.registers);
            }
        }
        true
    }

    pub fn issue(&mut self, counter: Counter, place: Option<Place>) {
        for pending in &mut self.pending {
            pending.later = pending.later.saturating_add((pending.counter == counter).into());
        }
        if let Some(place) = place {
            self.absorb(Pending { place, counter, later: 0 });
        }
    }

    /// Counts a mark. Loads before more than `most` marks are all alike, so a loop settles.
    pub fn mark(&mut self, most: u8) {
        for mut pending in std::mem::take(&mut self.pending) {
            if let Place::Async { marks } = &mut pending.place {
                *marks = (*marks).min(most) + 1;
            }
            self.absorb(pending);
        }
    }

    #[inline]
    pub fn is_awaited_by(&self, node: &Node) -> bool {
        self.registers.meets(&node.reads) || self.registers.meets(&node.writes)
    }
}
