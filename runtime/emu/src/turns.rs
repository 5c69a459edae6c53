//! Whose turn it is: that of the wave that is ready first, and among those that of the first in its place.

/// The most waves that are resident.
pub(crate) const MAX_WAVES: usize = 4096;
const INDEX_BITS: u32 = 5;
const WAVE_BITS: u32 = INDEX_BITS + MAX_WAVES.ilog2();
const NEVER: u64 = u64::MAX;

/// A tournament. A turn is one word, of its cycle, its workgroup's slot and its place there, since comparing turns is
/// much of the emulator's work.
pub(crate) struct Turns {
    waves_per_group: usize,
    /// Each match from 1 on has the winners of matches `2 * n` and `2 * n + 1`. The second half has the waves.
    matches: Vec<[u64; 2]>,
    winner: u64,
}

impl Turns {
    pub fn new(waves_per_group: usize) -> Self {
        Self { waves_per_group, matches: vec![[NEVER; 2]; 2], winner: NEVER }
    }

    /// The cycle, the slot and the place.
    #[inline]
    pub fn first(&self) -> Option<(u64, usize, usize)> {
        (self.winner != NEVER).then(|| parts(self.winner))
    }

    /// Makes room for the waves of one more slot.
    pub fn reach(&mut self, slot: usize) {
        let waves = (slot + 1) * self.waves_per_group;
        if waves > self.matches.len() {
            let old = std::mem::replace(&mut self.matches, vec![[NEVER; 2]; waves.next_power_of_two()]);
            for &turn in old[old.len() / 2..].as_flattened().iter().filter(|&&turn| turn != NEVER) {
                let (cycle, slot, index) = parts(turn);
                self.set(slot, index, Some(cycle));
            }
        }
    }

    /// Gives a wave its next turn, or none.
    #[inline(always)]
    pub fn set(&mut self, slot: usize, index: usize, cycle: Option<u64>) {
        let mut turn = cycle.map_or(NEVER, |cycle| cycle << WAVE_BITS | (slot << INDEX_BITS | index) as u64);
        let mut place = self.matches.len() + slot * self.waves_per_group + index;
        let matches = &mut self.matches[..];
        while place > 1 {
            let rivals = &mut matches[place / 2];
            rivals[place % 2] = turn;
            (turn, place) = (turn.min(rivals[!place % 2]), place / 2);
        }
        self.winner = turn;
    }
}

#[inline]
fn parts(turn: u64) -> (u64, usize, usize) {
    let wave = (turn % (1 << WAVE_BITS)) as usize;
    (turn >> WAVE_BITS, wave >> INDEX_BITS, wave % (1 << INDEX_BITS))
}
