//! Loads, stores and sizes of linear images.

use super::step::little_endian;
use super::wave::Runner;
use crate::float::{decode, encode};
use crate::{ImageShape, Node, Op, Result, Space, Type};

/// What the bits of a texel's channel mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channel {
    /// An unsigned integer.
    Uint,
    /// A signed integer.
    Sint,
    /// A fraction from 0 to 1.
    Unorm,
    /// A fraction from -1 to 1.
    Snorm,
    /// An `f16` or `f32`.
    Float,
}

/// A linear image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// The address of its first texel.
    pub address: u64,
    /// Its width, height, and depth or number of layers.
    pub size: [u32; 3],
    /// Bytes from one row to the next.
    pub row_pitch: u64,
    /// Bytes from one layer to the next.
    pub layer_pitch: u64,
    /// Channels in a texel: 1 to 4, red first.
    pub channels: u32,
    /// Bytes in a channel: 1, 2 or 4.
    pub channel_bytes: u32,
    /// What a channel holds.
    pub channel: Channel,
}

impl Image {
    /// The bits of a channel that stands for one.
    pub(super) fn one(&self) -> u64 {
        if self.holds_integers() { 1 } else { encode(Type::F32, 1.0) }
    }

    pub(super) fn holds_integers(&self) -> bool {
        matches!(self.channel, Channel::Uint | Channel::Sint)
    }

    /// The integer of a channel's width, if the format is one that exists.
    fn channel_type(&self) -> Option<Type> {
        let exists = (1..=4).contains(&self.channels) && self.channel_bytes <= 4;
        exists.then(|| Type::int(8 * self.channel_bytes)).flatten()
    }

    fn texel_address(&self, [x, y, layer]: [u64; 3]) -> Option<u64> {
        let pitches = [(self.channels * self.channel_bytes).into(), self.row_pitch, self.layer_pitch];
        let mut axes = [x, y, layer].into_iter().zip(self.size).zip(pitches);
        axes.try_fold(self.address, |sum, ((at, size), pitch)| {
            (at < size.into()).then(|| sum.wrapping_add(at.wrapping_mul(pitch)))
        })
    }

    /// A channel's bits as a register's. `ty` is the integer of the channel's width.
    fn widen(&self, ty: Type, bits: u64) -> u64 {
        let most = ty.lane_mask();
        match self.channel {
            Channel::Sint => ty.signed(bits) as u64 & Type::I32.lane_mask(),
            Channel::Unorm => encode(Type::F32, bits as f64 / most as f64),
            Channel::Snorm => encode(Type::F32, (ty.signed(bits) as f64 / (most >> 1) as f64).max(-1.0)),
            Channel::Float if ty == Type::I16 => encode(Type::F32, decode(Type::F16, bits)),
            Channel::Uint | Channel::Float => bits,
        }
    }

    fn narrow(&self, ty: Type, bits: u64) -> u64 {
        let (most, number) = (ty.lane_mask(), decode(Type::F32, bits));
        let signed_most = (most >> 1) as i64;
        match self.channel {
            Channel::Uint => bits.min(most),
            Channel::Sint => Type::I32.signed(bits).clamp(-signed_most - 1, signed_most) as u64,
            Channel::Unorm => (number.clamp(0.0, 1.0) * most as f64).round_ties_even() as u64,
            Channel::Snorm => (number.clamp(-1.0, 1.0) * signed_most as f64).round_ties_even() as i64 as u64,
            Channel::Float if ty == Type::I16 => encode(Type::F16, number),
            Channel::Float => bits,
        }
    }
}

/// The axis of [`Image::size`] that each coordinate runs along.
pub(super) fn axes(shape: ImageShape) -> &'static [usize] {
    if shape == ImageShape::D1Array { &[0, 2] } else { &[0, 1, 2][..shape.coordinates()] }
}

impl Runner<'_, '_, '_> {
    pub(super) fn image_access(&mut self, node: &Node, result: usize, lane: usize) -> Result<()> {
        let descriptor = self.register(node.args[0]);
        let descriptor = std::array::from_fn(|at| (self.get(descriptor + at / 2, lane) >> (at % 2 * 32)) as u32);
        let image = self.machine.memory.image(descriptor).map_err(|cause| self.fault(lane, &cause))?;
        let ty =
            image.channel_type().ok_or_else(|| self.fault(lane, "an image has 1 to 4 channels of 1, 2 or 4 bytes"))?;
        let place = |shape| {
            let mut place = [0; 3];
            axes(shape)
                .iter()
                .zip(&node.args[1..])
                .for_each(|(&axis, &at)| place[axis] = self.get(self.register(at), lane));
            place
        };
        let texel = match node.op {
            Op::ImageSize(shape) => {
                (result..)
                    .zip(axes(shape))
                    .for_each(|(register, &axis)| self.set(register, lane, image.size[axis].into()));
                return Ok(());
            }
            Op::ImageStore => return self.write_texel(node, lane, (&image, ty), place(ImageShape::D2Array)),
            Op::ImageWrite(shape) => return self.write_texel(node, lane, (&image, ty), place(shape)),
            Op::ImageSample(shape) => self.sample(node, shape, lane, (&image, ty))?,
            Op::ImageRead(shape) => self.read_texel(lane, (&image, ty), place(shape))?,
            _ => self.read_texel(lane, (&image, ty), place(ImageShape::D2Array))?,
        };
        (result..).zip(texel).for_each(|(register, bits)| self.set(register, lane, bits));
        Ok(())
    }

    fn write_texel(&mut self, node: &Node, lane: usize, (image, ty): (&Image, Type), place: [u64; 3]) -> Result<()> {
        let (mut bytes, size) = ([0; 16], ty.bytes() as usize);
        let bytes = &mut bytes[..image.channels as usize * size];
        for (register, channel) in (self.register(node.args[node.args.len() - 1])..).zip(bytes.chunks_mut(size)) {
            channel.copy_from_slice(&image.narrow(ty, self.get(register, lane)).to_le_bytes()[..size]);
        }
        image.texel_address(place).map_or(Ok(()), |address| self.write(lane, (Space::Global, address), bytes))
    }

    pub(super) fn read_texel(&mut self, lane: usize, (image, ty): (&Image, Type), place: [u64; 3]) -> Result<[u64; 4]> {
        let (mut bytes, size) = ([0; 16], ty.bytes() as usize);
        let bytes = &mut bytes[..image.channels as usize * size];
        image.texel_address(place).map_or(Ok(()), |address| self.read(lane, (Space::Global, address), bytes))?;
        let mut texel = [0, 0, 0, image.one()];
        texel
            .iter_mut()
            .zip(bytes.chunks(size))
            .for_each(|(bits, channel)| *bits = image.widen(ty, little_endian(channel)));
        Ok(texel)
    }
}
