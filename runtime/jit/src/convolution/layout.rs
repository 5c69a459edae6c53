//! The blocked layouts of a convolution's tensors, and conversions from and to plain row-major ones on the host.

use amdc_api::{Error, Result};
use bytemuck::Pod;

use super::{Convolution, Element};

pub(super) const BLOCK: usize = 16;

/// How a convolution's source and destination lie in memory. Padding holds zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// `nChw16c`: `[n][c / 16][h][w][c % 16]`.
    #[default]
    ChannelBlocks,
    /// `NChw16n16c`: `[n / 16][c / 16][h][w][n % 16][c % 16]`.
    ImageAndChannelBlocks,
}

impl Layout {
    pub(super) fn name(self) -> &'static str {
        if self == Layout::ChannelBlocks { "nChw16c" } else { "NChw16n16c" }
    }

    fn image_block(self) -> usize {
        if self == Layout::ChannelBlocks { 1 } else { BLOCK }
    }

    pub(super) fn padded_images(self, images: usize) -> usize {
        images.next_multiple_of(self.image_block())
    }
}

pub(super) fn too_large() -> Error {
    Error::new("a tensor of this convolution would have 2^31 elements or more")
}

/// A tensor `[a / block][b / 16][pixel][a % block][b % 16]`. All three layouts have this form.
struct Tensor {
    sides: [usize; 3],
    block: usize,
    /// The plain form is `[b][a][pixel]`, and not `[a][b][pixel]`.
    is_transposed: bool,
    padded: usize,
}

impl Tensor {
    fn new(shape: [u32; 4], block: usize, is_transposed: bool) -> Result<Tensor> {
        let [a, b, height, width] = shape.map(u128::from);
        let blocks = a.next_multiple_of(block as u128) * b.next_multiple_of(BLOCK as u128);
        let padded = i32::try_from(blocks.saturating_mul(height * width)).map_err(|_| too_large())? as usize;
        Ok(Tensor { sides: [a, b, height * width].map(|side| side as usize), block, is_transposed, padded })
    }

    /// Where each element of the plain form lies.
    fn places(&self) -> impl Iterator<Item = usize> {
        let Tensor { sides: [a_count, b_count, pixels], block, is_transposed, .. } = *self;
        (0..a_count * b_count * pixels).map(move |plain| {
            let (plane, pixel) = (plain / pixels, plain % pixels);
            let (a, b) =
                if is_transposed { (plane % a_count, plane / a_count) } else { (plane / b_count, plane % b_count) };
            (((a / block * b_count.div_ceil(BLOCK) + b / BLOCK) * pixels + pixel) * block + a % block) * BLOCK
                + b % BLOCK
        })
    }
}

impl Convolution {
    pub(super) fn element_bytes(&self) -> usize {
        if self.element == Element::F16 { 2 } else { 4 }
    }

    /// The source, the weights and the destination.
    fn tensors(&self) -> Result<[Tensor; 3]> {
        let destination = Tensor::new(self.destination_shape()?, self.layout.image_block(), false)?;
        let weights = Tensor::new([self.source_shape[1], self.out_channels, self.filter_height, 3], BLOCK, true)?;
        Ok([Tensor::new(self.source_shape, self.layout.image_block(), false)?, weights, destination])
    }

    /// The size of the source, padding included.
    pub fn source_bytes(&self) -> Result<usize> {
        Ok(self.tensors()?[0].padded * self.element_bytes())
    }

    /// The size of the weights, padding included.
    pub fn weights_bytes(&self) -> Result<usize> {
        Ok(self.tensors()?[1].padded * self.element_bytes())
    }

    /// The size of the destination, padding included.
    pub fn destination_bytes(&self) -> Result<usize> {
        Ok(self.tensors()?[2].padded * self.element_bytes())
    }

    fn check_elements<T>(&self, given: &[T], wanted: usize) -> Result<()> {
        let (count, size, wanted_size) = (given.len(), size_of::<T>(), self.element_bytes());
        if (count, size) == (wanted, wanted_size) {
            return Ok(());
        }
        Err(Error::new(format!("this tensor has {wanted} elements of {wanted_size} bytes, not {count} of {size}")))
    }

    fn pack<T: Pod>(&self, tensor: &Tensor, plain: &[T]) -> Result<Vec<T>> {
        self.check_elements(plain, tensor.sides.iter().product())?;
        let mut packed = vec![T::zeroed(); tensor.padded];
        tensor.places().zip(plain).for_each(|(place, &element)| packed[place] = element);
        Ok(packed)
    }

    /// Lays out a source that is given as `[n][c][h][w]`. For `f16`, `T` is any type of two bytes.
    pub fn pack_source<T: Pod>(&self, plain: &[T]) -> Result<Vec<T>> {
        self.pack(&self.tensors()?[0], plain)
    }

    /// Lays out weights that are given as `[out][in][h][w]`, in `IOhw16i16o`.
    pub fn pack_weights<T: Pod>(&self, plain: &[T]) -> Result<Vec<T>> {
        self.pack(&self.tensors()?[1], plain)
    }

    /// Lays out a destination that is given as `[n][c][h][w]`, for [`PostOp::Sum`](super::PostOp::Sum).
    pub fn pack_destination<T: Pod>(&self, plain: &[T]) -> Result<Vec<T>> {
        self.pack(&self.tensors()?[2], plain)
    }

    /// A destination as `[n][c][h][w]`.
    pub fn unpack_destination<T: Pod>(&self, packed: &[T]) -> Result<Vec<T>> {
        let [.., tensor] = self.tensors()?;
        self.check_elements(packed, tensor.padded)?;
        Ok(tensor.places().map(|place| packed[place]).collect())
    }
}
