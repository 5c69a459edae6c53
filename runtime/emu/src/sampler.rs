//! Samplers: their 16-byte descriptors, and which texels a sample weighs.
//!
//! The fields are those of the ROCm runtime's `image/resource_*.h`, and are the same in every generation.

use std::str::FromStr;

use crate::ImageError;
use crate::fault::{Outcome, fault};

/// The texture unit places a coordinate among this many steps of a texel.
const STEPS: i64 = 256;

// The address modes.
const REPEAT: u32 = 0;
const MIRROR: u32 = 1;
const EDGE: u32 = 2;
const MIRROR_ONCE: u32 = 3;
const BORDER: u32 = 6;

const UNNORMALIZED: u32 = 1 << 15;
const TRUNCATES: u32 = 1 << 27;

/// A sampler's descriptor. It parses from `nearest` or `linear`, then `:edge`, `:border`, `:repeat` or `:mirror`, then
/// perhaps `:normalized`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler(pub [u32; 4]);

/// Along one axis, the two texels that a sample lies between, with their weights. `None` is the border.
pub(crate) type Taps = [(Option<u32>, f64); 2];

impl FromStr for Sampler {
    type Err = ImageError;

    fn from_str(text: &str) -> Result<Self, ImageError> {
        let (text, units) = text.strip_suffix(":normalized").map_or((text, UNNORMALIZED), |rest| (rest, 0));
        let (filter, mode) = text.split_once(':').ok_or(ImageError::Sampler)?;
        let filter = ["nearest", "linear"].iter().position(|&name| name == filter).ok_or(ImageError::Sampler)? as u32;
        let modes = [("repeat", REPEAT), ("mirror", MIRROR), ("edge", EDGE), ("border", BORDER)];
        let (_, mode) = modes.into_iter().find(|&(name, _)| name == mode).ok_or(ImageError::Sampler)?;
        Ok(Self([mode | mode << 3 | mode << 6 | units, 0, filter << 20 | filter << 22, 0]))
    }
}

impl Sampler {
    /// Refuses what the emulator does not have. An image has one level, so only the filter could depend on the level.
    pub(crate) fn checked(words: [u32; 4]) -> Outcome<Self> {
        let sampler = Self(words);
        let known_modes =
            (0..3).all(|axis| matches!(sampler.mode(axis), REPEAT | MIRROR | EDGE | MIRROR_ONCE | BORDER));
        let (reduction, filters, border) = (words[0] >> 29 & 3, words[2] >> 20 & 15, words[3] >> 30);
        if !known_modes || reduction != 0 || !matches!(filters, 0b0000 | 0b0101) || border == 3 {
            return fault!(Unsupported, "the emulator does not have the sampler {words:08x?}");
        }
        Ok(sampler)
    }

    fn mode(self, axis: usize) -> u32 {
        self.0[0] >> (3 * axis) & 7
    }

    pub(crate) fn is_normalized(self) -> bool {
        self.0[0] & UNNORMALIZED == 0
    }

    /// Slices are filtered as rows are, unless they have a filter of their own.
    pub(crate) fn is_linear(self, axis: usize) -> bool {
        match self.0[2] >> 24 & 3 {
            own @ 1.. if axis == 2 => own == 2,
            _ => self.0[2] >> 20 & 1 != 0,
        }
    }

    /// Whether each channel of the border is one.
    pub(crate) fn border(self) -> [bool; 4] {
        let kind = self.0[3] >> 30;
        [kind == 2, kind == 2, kind == 2, kind != 0]
    }

    /// `position` counts texels, of which the axis has `size`.
    pub(crate) fn taps(self, axis: usize, position: f64, size: u32) -> Taps {
        let steps = (position * STEPS as f64).clamp(-1e18, 1e18);
        let truncates = self.0[0] & TRUNCATES != 0 && !self.is_linear(axis);
        let steps = if truncates { steps.floor() } else { steps.round_ties_even() } as i64;
        let steps = if self.is_linear(axis) { steps - STEPS / 2 } else { steps.div_euclid(STEPS) * STEPS };
        let (first, weight) = (steps.div_euclid(STEPS), steps.rem_euclid(STEPS) as f64 / STEPS as f64);
        [(first, 1.0 - weight), (first + 1, weight)].map(|(at, weight)| (self.texel(axis, at, size.into()), weight))
    }

    fn texel(self, axis: usize, at: i64, size: i64) -> Option<u32> {
        let at = match self.mode(axis) {
            REPEAT => at.rem_euclid(size),
            MIRROR => at.rem_euclid(2 * size).min((!at).rem_euclid(2 * size)),
            EDGE => at.clamp(0, size - 1),
            MIRROR_ONCE => at.max(!at).min(size - 1),
            _ => at,
        };
        (0..size).contains(&at).then_some(at as u32)
    }
}
