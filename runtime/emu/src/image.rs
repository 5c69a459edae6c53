//! Linear images and their 32-byte descriptors, in the layout of each generation.
//!
//! The fields are those of CLRX's `GcnMemHandling.md` and of the ROCm runtime's `image/resource_*.h`.

use amdc_isa::{Dim, Generation, Target};
use thiserror::Error;

use crate::fault::fault;
use crate::texel::Numbering;
use crate::{Fault, ImageFormat, Numeric};

/// Why there is no such image.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImageError {
    /// No format has this name.
    #[error(
        "unknown image format `{0}`; write r, rg or rgba, then 8, 16 or 32, then _unorm, _snorm, _uint, _sint or _float"
    )]
    Format(String),
    /// The target has no image instructions.
    #[error("{0} has no images")]
    Target(Target),
    /// A side is zero or too long, or the shape does not have it.
    #[error("an image has 1 to 16384 columns and rows and 1 to 8192 layers, as far as its shape has them")]
    Size,
    /// The texels do not start at a multiple of 256 below 2^48.
    #[error("an image cannot start at {0:#x}")]
    Address(u64),
    /// No sampler has this name.
    #[error("a sampler is nearest or linear, then :edge, :border, :repeat or :mirror, then perhaps :normalized")]
    Sampler,
}

/// The first bit and the width of a field of the descriptor.
type Field = (usize, usize);

const ADDRESS: Field = (0, 40);
const SELECTORS: Field = (96, 12);
const TILING: Field = (116, 5);
const TYPE: Field = (124, 4);
const DEPTH: Field = (128, 13);
const ABSENT: Field = (0, 0);
/// The type of a 1D image. The other shapes follow in their order.
const FIRST_TYPE: u64 = 8;

/// The fields that move between generations.
struct Layout {
    format: Field,
    width: Field,
    height: Field,
    pitch: Field,
    first_layer: Field,
    last_layer: Field,
    /// A bit that has to be set.
    resource_level: Field,
    /// The tiling that stands for linear.
    linear: u64,
    /// The bytes that a row is padded to.
    row_alignment: usize,
}

impl Layout {
    fn of(target: Target) -> Self {
        let gfx9 = Self {
            format: (52, 10),
            width: (64, 14),
            height: (78, 14),
            pitch: (141, 16),
            first_layer: (160, 13),
            last_layer: DEPTH,
            resource_level: ABSENT,
            linear: 0,
            row_alignment: 256,
        };
        let gfx11 = Self { format: (52, 8), width: (62, 14), pitch: ABSENT, first_layer: (144, 13), ..gfx9 };
        match target.generation() {
            Generation::Gfx8 => Self { pitch: (141, 14), last_layer: (173, 13), linear: 8, ..gfx9 },
            Generation::Gfx9 => gfx9,
            Generation::Gfx10 => Self { format: (52, 9), resource_level: (95, 1), ..gfx11 },
            Generation::Gfx11 => gfx11,
            Generation::Gfx12 => {
                Self { format: (49, 8), width: (62, 16), height: (78, 16), row_alignment: 128, ..gfx11 }
            }
        }
    }
}

/// The shape and format of an image whose rows and layers lie one after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// The format of a texel.
    pub format: ImageFormat,
    /// Texels in a row.
    pub width: u32,
    /// Rows in a layer.
    pub height: u32,
    /// Layers of an array, or slices of a 3D image.
    pub layers: u32,
    /// The shape that the descriptor declares.
    pub dim: Dim,
}

impl Image {
    /// An array of two-dimensional images.
    pub fn new(format: ImageFormat, width: u32, height: u32, layers: u32) -> Self {
        Self { format, width, height, layers, dim: Dim::D2Array }
    }

    /// The bytes of its texels, without padding.
    pub fn packed_bytes(&self) -> u64 {
        (self.packed_row() as u64).saturating_mul(u64::from(self.height) * u64::from(self.layers))
    }

    /// Packed texels, with each row padded as the target wants it in memory.
    pub fn spread(&self, target: Target, packed: &[u8]) -> Vec<u8> {
        let mut padded = Vec::new();
        for row in packed.chunks(self.packed_row()) {
            padded.extend(row);
            padded.resize(padded.len().next_multiple_of(self.padded_row(target)), 0);
        }
        padded
    }

    /// The inverse of [`Image::spread`].
    pub fn gather(&self, target: Target, padded: &[u8]) -> Vec<u8> {
        padded.chunks(self.padded_row(target)).flat_map(|row| row.iter().take(self.packed_row())).copied().collect()
    }

    /// The descriptor of the image whose padded texels are at `address`.
    pub fn descriptor(&self, target: Target, address: u64) -> Result<[u8; 32], ImageError> {
        let (most_rows, most_layers) = match self.dim {
            Dim::D1 => (1, 1),
            Dim::D1Array => (1, 8192),
            Dim::D2 => (16384, 1),
            Dim::D2Array | Dim::D3 | Dim::Cube => (16384, 8192),
        };
        let sides = [(self.width, 16384), (self.height, most_rows), (self.layers, most_layers)];
        if !target.has_images() {
            return Err(ImageError::Target(target));
        } else if sides.iter().any(|&(side, most)| side == 0 || side > most) {
            return Err(ImageError::Size);
        } else if !address.is_multiple_of(256) || address >> 48 != 0 {
            return Err(ImageError::Address(address));
        }
        let layout = Layout::of(target);
        // A missing channel reads as zero, and a missing alpha as one.
        let selector = |channel: usize| if channel < self.format.channels() { 4 + channel } else { channel / 3 };
        let fields = [
            (ADDRESS, address >> 8),
            (layout.format, self.format.number(Numbering::of(target)).into()),
            (layout.width, u64::from(self.width - 1)),
            (layout.height, u64::from(self.height - 1)),
            (layout.resource_level, 1),
            (SELECTORS, (0..4).map(|channel| (selector(channel) as u64) << (3 * channel)).sum()),
            (TILING, layout.linear),
            (TYPE, FIRST_TYPE + self.dim as u64),
            (DEPTH, u64::from(self.layers - 1)),
            (layout.last_layer, u64::from(self.layers - 1)),
            (layout.pitch, (self.padded_row(target) / self.format.bytes() - 1) as u64),
        ];
        let mut bytes = [0; 32];
        for ((first, width), value) in fields {
            (0..width)
                .for_each(|bit| bytes[(first + bit) / 8] |= u8::from(value >> bit & 1 != 0) << ((first + bit) % 8));
        }
        Ok(bytes)
    }

    /// What an OpenCL kernel's image argument points to. Behind the descriptor, ROCr keeps the channels' type and order
    /// in HSA's numbering, and the width.
    pub fn argument(&self, target: Target, address: u64) -> Result<Vec<u8>, ImageError> {
        let size = self.format.bits().ilog2() - 3;
        let channel_type = match self.format.numeric() {
            Numeric::Snorm => size,
            Numeric::Unorm => 2 + size,
            Numeric::Sint => 8 + size,
            Numeric::Uint => 11 + size,
            Numeric::Float => 13 + size,
        };
        let order = [1, 3, 8][self.format.channels() / 2];
        let more = [channel_type, order, self.width, 0].map(u32::to_le_bytes);
        Ok([&self.descriptor(target, address)?, more.as_flattened()].concat())
    }

    fn packed_row(&self) -> usize {
        self.width.max(1) as usize * self.format.bytes()
    }

    fn padded_row(&self, target: Target) -> usize {
        self.packed_row().next_multiple_of(Layout::of(target).row_alignment)
    }
}

/// An image as a descriptor gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageView {
    /// Its shape and format.
    pub image: Image,
    /// The address of its first texel.
    pub address: u64,
    /// The bytes from one row to the next. Layers follow one another without a gap.
    pub row_bytes: u64,
    /// For each register, 0 or 1 for that constant, or 4 more than its channel.
    pub(crate) selectors: [usize; 4],
    first_layer: u32,
}

impl ImageView {
    /// Reads a descriptor, which has to be that of a linear image in a known format.
    pub fn read(target: Target, words: [u32; 8]) -> Result<Self, Fault> {
        let bit = |index: usize| u64::from(words[index / 32] >> (index % 32) & 1);
        let get = |(first, width): Field| (0..width).map(|index| bit(first + index) << index).sum::<u64>();
        let layout = Layout::of(target);
        let dim = get(TYPE).checked_sub(FIRST_TYPE).and_then(|index| Dim::ALL.get(index as usize));
        let format =
            ImageFormat::all().find(|format| u64::from(format.number(Numbering::of(target))) == get(layout.format));
        let (Some(&dim), Some(format), true) = (dim, format, get(TILING) == layout.linear) else {
            return fault!(Unsupported, "the descriptor {words:08x?} is not that of a linear image in a known format");
        };
        let layers = match dim {
            Dim::D1 | Dim::D2 => 1,
            Dim::D3 => get(DEPTH) + 1,
            _ => get(layout.last_layer) + 1,
        };
        let (width, height) = (get(layout.width) as u32 + 1, get(layout.height) as u32 + 1);
        let image = Image { format, width, height, layers: layers as u32, dim };
        // From gfx10 only an image without layers has room for a pitch, in place of its depth.
        let pitch =
            get(if layout.pitch == ABSENT && matches!(dim, Dim::D1 | Dim::D2) { (DEPTH.0, 14) } else { layout.pitch });
        let row_bytes = if pitch == 0 { image.padded_row(target) as u64 } else { (pitch + 1) * format.bytes() as u64 };
        let selectors = std::array::from_fn(|register| (get(SELECTORS) >> (3 * register)) as usize & 7);
        Ok(Self {
            image,
            selectors,
            address: get(ADDRESS) << 8,
            row_bytes,
            first_layer: get(layout.first_layer) as u32,
        })
    }

    /// The width, the height, and the slices or layers that it shows.
    pub fn size(&self) -> [u32; 3] {
        [self.image.width, self.image.height, self.image.layers.saturating_sub(self.first_layer)]
    }

    /// The address of a texel, if the image has it.
    pub fn texel(&self, [x, y, layer]: [u32; 3]) -> Option<u64> {
        let (image, layer) = (&self.image, layer.checked_add(self.first_layer)?);
        (x < image.width && y < image.height && layer < image.layers).then(|| {
            let row = u64::from(layer) * u64::from(image.height) + u64::from(y);
            self.address + row * self.row_bytes + u64::from(x) * image.format.bytes() as u64
        })
    }
}
