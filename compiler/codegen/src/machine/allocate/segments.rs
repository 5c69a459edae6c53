//! Time as the allocator counts it, and the stretches of it in which a register is taken.

use smallvec::SmallVec;

/// A moment in the layout. Each [`Step`] has four.
pub type Point = u32;

/// An instruction or a terminator, with the parallel copy that may be put before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step(pub u32);

impl Step {
    /// Where its copies read.
    pub fn start(self) -> Point {
        4 * self.0
    }

    /// Where its copies write.
    pub fn copied(self) -> Point {
        4 * self.0 + 1
    }

    /// Where it reads its operands.
    pub fn read(self) -> Point {
        4 * self.0 + 2
    }

    /// Where it writes its results.
    pub fn write(self) -> Point {
        4 * self.0 + 3
    }

    pub fn end(self) -> Point {
        4 * self.0 + 4
    }

    /// The life of a copy that only this step reads.
    pub fn operand_copy(self) -> Segment {
        Segment { from: self.copied(), to: self.write() }
    }

    /// The life that a block's parameter has in the jump that passes it.
    pub fn edge_copy(self) -> Segment {
        Segment { from: self.copied(), to: self.end() }
    }
}

/// Where a life from `start` ends at the earliest: a parameter's before its block's first copies write, a result's with its step.
pub fn earliest_end(start: Point) -> Point {
    let step = Step(start / 4);
    if start == step.start() { step.copied() } else { step.end() }
}

/// The points from `from` up to, but without, `to`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Segment {
    pub from: Point,
    pub to: Point,
}

/// A set of points, as sorted segments that neither overlap nor touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Segments(SmallVec<[Segment; 2]>);

impl Segments {
    #[inline]
    pub fn as_slice(&self) -> &[Segment] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// From the first point to the last; empty if there are none.
    #[inline]
    pub fn hull(&self) -> Segment {
        match (self.0.first(), self.0.last()) {
            (Some(first), Some(last)) => Segment { from: first.from, to: last.to },
            _ => Segment::default(),
        }
    }

    pub fn meets(&self, segment: Segment) -> bool {
        let next = self.0.partition_point(|own| own.to <= segment.from);
        segment.from < segment.to && self.0.get(next).is_some_and(|own| own.from < segment.to)
    }

    /// The segment that has `point`.
    #[inline]
    pub fn at(&self, point: Point) -> Option<Segment> {
        self.0.get(self.0.partition_point(|own| own.to <= point)).copied().filter(|own| own.from <= point)
    }

    pub fn overlaps(&self, other: &Segments) -> bool {
        let (few, many) = if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        few.0.iter().any(|&segment| many.meets(segment))
    }

    #[inline]
    pub fn insert(&mut self, segment: Segment) {
        if segment.from >= segment.to {
            return;
        }
        if self.0.last().is_none_or(|last| last.to < segment.from) {
            self.0.push(segment);
        } else {
            self.insert_among(segment);
        }
    }

    fn insert_among(&mut self, mut segment: Segment) {
        let first = self.0.partition_point(|own| own.to < segment.from);
        let end = first + self.0[first..].iter().take_while(|own| own.from <= segment.to).count();
        if first == end {
            return self.0.insert(first, segment);
        }
        segment.from = segment.from.min(self.0[first].from);
        segment.to = segment.to.max(self.0[end - 1].to);
        self.0[first] = segment;
        if first + 1 < end {
            self.0.drain(first + 1..end);
        }
    }

    /// Takes out `segment`, which lies within one of its own.
    pub fn remove(&mut self, segment: Segment) {
        if segment.from >= segment.to {
            return;
        }
        let index = self.0.partition_point(|own| own.to <= segment.from);
        let own = self.0[index];
        debug_assert!(own.from <= segment.from && segment.to <= own.to);
        match (own.from < segment.from, segment.to < own.to) {
            (false, false) => drop(self.0.remove(index)),
            (true, false) => self.0[index].to = segment.from,
            (false, true) => self.0[index].from = segment.to,
            (true, true) => {
                self.0[index].to = segment.from;
                self.0.insert(index + 1, Segment { from: segment.to, to: own.to });
            }
        }
    }

    /// Adds all of `other`, in time proportional to the smaller of the two.
    pub fn absorb(&mut self, mut other: Segments) {
        if self.0.len() < other.0.len() {
            std::mem::swap(self, &mut other);
        }
        for &segment in other.as_slice() {
            self.insert(segment);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn behaves_as_a_set_of_points() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (mut segments, mut points) = (Segments::default(), 0u64);
            for _ in 0..20 {
                let from = random.u32(..56);
                let segment = Segment { from, to: from + random.u32(..8) };
                let bits = (1 << segment.to) - (1 << segment.from);
                assert_eq!(segments.meets(segment), points & bits != 0);
                if points & bits == bits {
                    segments.remove(segment);
                    points &= !bits;
                } else {
                    segments.insert(segment);
                    points |= bits;
                }
                assert_eq!(segments.0.iter().map(|own| (1 << own.to) - (1 << own.from)).sum::<u64>(), points);
                assert!(segments.0.windows(2).all(|pair| pair[0].to < pair[1].from));
            }
        }
    }
}
