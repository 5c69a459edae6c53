//! The shapes of images.

use crate::keyword::keywords;

keywords! {
    /// The axes of an image.
    #[non_exhaustive]
    pub enum ImageShape {
        /// `x`.
        D1 = "1d",
        /// `x, y`.
        D2 = "2d",
        /// `x, y, z`.
        D3 = "3d",
        /// `x, layer`.
        D1Array = "1d_array",
        /// `x, y, layer`.
        D2Array = "2d_array",
    }
}

impl ImageShape {
    /// How many numbers name a texel.
    pub const fn coordinates(self) -> usize {
        match self {
            ImageShape::D1 => 1,
            ImageShape::D2 | ImageShape::D1Array => 2,
            ImageShape::D3 | ImageShape::D2Array => 3,
        }
    }

    /// Whether the last coordinate is a layer.
    pub const fn is_array(self) -> bool {
        matches!(self, ImageShape::D1Array | ImageShape::D2Array)
    }
}
