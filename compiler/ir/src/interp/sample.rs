//! Sampling an image of one level. A sampler's descriptor is laid out alike on all GPUs.

use super::image::{Image, axes};
use super::wave::Runner;
use crate::float::{decode, encode};
use crate::{ImageShape, Node, Result, Type};

/// The hardware keeps 8 bits of a position between two texels.
const STEPS: f64 = 256.0;

struct Sampler([u64; 4]);

impl Sampler {
    fn is_normalised(&self) -> bool {
        self.0[0] >> 15 & 1 == 0
    }

    fn truncates(&self) -> bool {
        self.0[0] >> 27 & 1 == 1
    }

    fn is_linear(&self, axis: usize, level: f64) -> bool {
        match self.0[2] >> 24 & 3 {
            along_z @ 1.. if axis == 2 => along_z == 2,
            _ => self.0[2] >> if level > 0.0 { 22 } else { 20 } & 1 == 1,
        }
    }

    /// The texel that `index` stands for, or none for the border.
    fn wrap(&self, axis: usize, index: i64, size: i64) -> std::result::Result<Option<u64>, &'static str> {
        let index = match self.0[0] >> (3 * axis) & 7 {
            0 => index.rem_euclid(size),
            1 => index.rem_euclid(2 * size).min(2 * size - 1 - index.rem_euclid(2 * size)),
            2 => index.clamp(0, size - 1),
            6 => index,
            _ => return Err("a sampler repeats, mirrors, or clamps to the edge or the border"),
        };
        Ok((0..size).contains(&index).then_some(index as u64))
    }

    fn border(&self, image: &Image) -> Option<[u64; 4]> {
        let (one, channels) = (image.one(), image.channels as usize);
        let mut colour = *[[0; 4], [0, 0, 0, one], [one; 4]].get(self.0[3] as usize >> 30)?;
        colour[channels..].copy_from_slice(&[0, 0, 0, one][channels..]);
        Some(colour)
    }
}

impl Runner<'_, '_, '_> {
    pub(super) fn sample(
        &mut self,
        node: &Node,
        shape: ImageShape,
        lane: usize,
        (image, ty): (&Image, Type),
    ) -> Result<[u64; 4]> {
        let sampler = Sampler(std::array::from_fn(|word| self.get(self.register(node.args[1]) + word, lane)));
        let number = |at: usize| decode(Type::F32, self.get(self.register(node.args[2 + at]), lane));
        let (level, mut taps) = (number(shape.coordinates()), vec![(Some([0; 3]), 1.0)]);
        for (at, &axis) in axes(shape).iter().enumerate() {
            let size = i64::from(image.size[axis].max(1));
            let position = number(at) * if sampler.is_normalised() { size as f64 } else { 1.0 };
            let position = if position.is_nan() { 0.0 } else { position };
            let rounded = (position * STEPS).round_ties_even() / STEPS;
            let wrap = |index: f64| sampler.wrap(axis, index as i64, size).map_err(|cause| self.fault(lane, cause));
            let choices = if shape.is_array() && axis == 2 {
                vec![(Some((number(at).round_ties_even() as i64).clamp(0, size - 1) as u64), 1.0)]
            } else if sampler.is_linear(axis, level) && !image.holds_integers() && position.is_finite() {
                let below = (rounded - 0.5).floor();
                let weight = rounded - 0.5 - below;
                vec![(wrap(below)?, 1.0 - weight), (wrap(below + 1.0)?, weight)]
            } else {
                vec![(wrap(if sampler.truncates() { position } else { rounded }.floor())?, 1.0)]
            };
            let extend = |(place, weight): (Option<[u64; 3]>, f64)| {
                choices.iter().filter(|choice| choice.1 != 0.0).map(move |&(index, share)| {
                    let moved = |(mut place, index): ([u64; 3], u64)| {
                        place[axis] = index;
                        place
                    };
                    (place.zip(index).map(moved), weight * share)
                })
            };
            taps = taps.into_iter().flat_map(extend).collect();
        }
        let mut sums = [0.0; 4];
        for &(place, weight) in &taps {
            let texel = match place {
                Some(place) => self.read_texel(lane, (image, ty), place)?,
                None => {
                    sampler.border(image).ok_or_else(|| self.fault(lane, "a sampler's border is black or white"))?
                }
            };
            if taps.len() == 1 {
                return Ok(texel);
            }
            sums.iter_mut().zip(texel).for_each(|(sum, bits)| *sum += weight * decode(Type::F32, bits));
        }
        Ok(sums.map(|sum| encode(Type::F32, sum)))
    }
}
