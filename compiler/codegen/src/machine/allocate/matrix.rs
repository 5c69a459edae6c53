//! Which register is taken when: one bit for each register and point.

use super::rows::{Row, Rows, Start};
use super::segments::{Point, Segment, Segments};

/// Room is made for this many registers at a time.
const GROWTH: usize = 8;

#[derive(Default)]
pub struct RegisterMatrix {
    /// At least the registers below the top, one after another.
    bits: Vec<u64>,
    words: usize,
    top: u16,
}

/// The first and last word of `segment`, with the bits that it covers in each.
fn span(segment: Segment) -> ((usize, u64), (usize, u64)) {
    let last = segment.to - 1;
    (((segment.from / 64) as usize, !0 << (segment.from % 64)), ((last / 64) as usize, !0 >> (63 - last % 64)))
}

/// The word in which `live` starts, with the bits that its first segment covers there.
fn first_word(live: &Segments) -> (usize, u64) {
    let ((first, head), (last, tail)) = span(live.as_slice()[0]);
    (first, if first == last { head & tail } else { head })
}

impl RegisterMatrix {
    pub fn reset(&mut self, points: Point) {
        self.bits.clear();
        self.words = points.div_ceil(64) as usize;
        self.top = 0;
    }

    pub fn copy_from(&mut self, other: &RegisterMatrix) {
        self.bits.clone_from(&other.bits);
        (self.words, self.top) = (other.words, other.top);
    }

    /// The number of registers, up to the last that is taken.
    pub fn top(&self) -> u16 {
        self.top
    }

    pub fn is_free(&self, register: u16, live: &Segments) -> bool {
        live.as_slice().iter().all(|&segment| self.is_free_in(register, segment))
    }

    #[inline]
    pub fn is_free_in(&self, register: u16, segment: Segment) -> bool {
        if register >= self.top {
            return true;
        }
        let bits = &self.bits[usize::from(register) * self.words..];
        let ((first, head), (last, tail)) = span(segment);
        if first == last {
            return bits[first] & head & tail == 0;
        }
        bits[first] & head == 0 && bits[last] & tail == 0 && bits[first + 1..last].iter().all(|&word| word == 0)
    }

    pub fn take(&mut self, register: u16, live: &Segments) {
        if register >= self.top {
            self.top = register + 1;
            if self.bits.len() < usize::from(self.top) * self.words {
                self.bits.resize(usize::from(self.top).next_multiple_of(GROWTH) * self.words, 0);
            }
        }
        let bits = &mut self.bits[usize::from(register) * self.words..];
        for &segment in live.as_slice() {
            let ((first, head), (last, tail)) = span(segment);
            if first == last {
                bits[first] |= head & tail;
            } else {
                bits[first] |= head;
                if first + 1 < last {
                    bits[first + 1..last].fill(!0);
                }
                bits[last] |= tail;
            }
        }
    }

    /// Takes the lowest register that is free throughout `live`, which is not empty.
    pub fn fit(&mut self, live: &Segments) -> u16 {
        // Nearly every register that will not do is taken in the word where the life starts.
        let (first, start) = first_word(live);
        let is_free = |&register: &u16| {
            self.bits[usize::from(register) * self.words + first] & start == 0 && self.is_free(register, live)
        };
        let register = (0..self.top).find(is_free).unwrap_or(self.top);
        self.take(register, live);
        register
    }

    /// Takes the lowest registers that suit `row`, and returns the first.
    pub fn fit_row(&mut self, rows: &Rows, row: &Row) -> u16 {
        let mut base = 0;
        if let Start::Aligned { modulus, rest } = row.start {
            base = u16::from(rest);
            // As in `fit`, one word of one cell rules out most places.
            let lives = (0..).zip(&row.cells).map(|(index, &cell)| (index, rows.live(cell)));
            let probe = lives.clone().find(|(_, live)| !live.is_empty()).map(|(index, live)| (index, first_word(live)));
            let is_ruled_out = |base: u16| {
                probe.is_some_and(|(index, (word, bits))| {
                    self.bits.get(usize::from(base + index) * self.words + word).is_some_and(|taken| taken & bits != 0)
                })
            };
            while is_ruled_out(base) || !lives.clone().all(|(index, live)| self.is_free(base + index, live)) {
                base += u16::from(modulus);
            }
        }
        for (&cell, register) in row.cells.iter().zip(base..) {
            // The hardware writes inputs whether or not they count.
            if row.start != Start::First || !rows.live(cell).is_empty() {
                self.take(register, rows.live(cell));
            }
        }
        base
    }
}
