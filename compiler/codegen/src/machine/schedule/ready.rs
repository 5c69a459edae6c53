//! The list scheduler's two tables: which nodes are ready, and where registers are free.

use std::ops::Range;

/// No node moves up by more places than this.
pub const WINDOW: usize = 512;

/// A set of small numbers.
#[derive(Default)]
pub struct ReadySet {
    words: Vec<u64>,
    len: usize,
}

impl ReadySet {
    pub fn reset(&mut self, count: usize) {
        self.words.clear();
        self.words.resize(count / 64 + 1, 0);
        self.len = 0;
    }

    #[inline]
    pub fn toggle(&mut self, number: usize) {
        let (word, bit) = (&mut self.words[number / 64], 1 << (number % 64));
        *word ^= bit;
        self.len = if *word & bit == 0 { self.len - 1 } else { self.len + 1 };
    }

    /// The members from `start`, in order, as far as about a window away.
    #[inline]
    pub fn from(&self, start: usize) -> impl Iterator<Item = usize> {
        let mut index = start / 64;
        let mut word = self.words[index] & !0 << (start % 64);
        let end = if self.len == 0 { 0 } else { self.words.len().min((start + WINDOW) / 64 + 1) };
        std::iter::from_fn(move || {
            while word == 0 {
                index += 1;
                word = *self.words[..end].get(index)?;
            }
            let number = 64 * index + word.trailing_zeros() as usize;
            word &= word - 1;
            Some(number)
        })
    }
}

/// How many registers of one bank are free before each place. In 16 bits, so that a stretch takes few vector operations.
#[derive(Default)]
pub struct Room(Vec<i16>);

impl Room {
    pub fn reset(&mut self, free: impl Iterator<Item = i32>) {
        self.0.clear();
        self.0.extend(free.map(|free| free.clamp(i16::MIN.into(), i16::MAX.into()) as i16));
    }

    #[inline]
    pub fn has(&self, places: Range<usize>, count: i32) -> bool {
        i32::from(self.0[places].iter().fold(i16::MAX, |least, &free| least.min(free))) >= count
    }

    #[inline]
    pub fn take(&mut self, places: Range<usize>, count: i32) {
        self.0[places].iter_mut().for_each(|free| *free = free.saturating_sub(count as i16));
    }
}
