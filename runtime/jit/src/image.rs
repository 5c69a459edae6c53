//! Linear images, for the interpreter and the emulator.

use amdc_api::internal::isa_target;
use amdc_api::{Error, Result};

use crate::backend::simulated::failed;
use crate::{Buffer, Device};

/// The format and size of an image.
#[derive(Clone, Copy, Debug)]
pub struct ImageShape(amdc_emu::Image);

impl ImageShape {
    /// An image of a format such as `rgba8_unorm`. `size` is its width, then perhaps its height and its layers.
    pub fn new(format: &str, size: &[u32]) -> Result<ImageShape> {
        let [width, height, layers] = std::array::from_fn(|axis| size.get(axis).copied().unwrap_or(1));
        Ok(ImageShape(amdc_emu::Image::new(format.parse().map_err(failed)?, width, height, layers)))
    }

    /// The size of its texels, with no gaps between rows.
    pub fn bytes(self) -> usize {
        self.0.packed_bytes() as usize
    }
}

/// An image on a device.
#[derive(Debug)]
pub struct Image {
    shape: ImageShape,
    rows: Buffer,
    descriptor: Buffer,
}

impl Image {
    /// An image that holds `texels`, which have no gaps between rows.
    pub fn upload(device: &Device, shape: ImageShape, texels: &[u8]) -> Result<Image> {
        let target = isa_target(device.target());
        // This refuses an impossible shape before memory is spent on it.
        shape.0.descriptor(target, 0).map_err(failed)?;
        if texels.len() != shape.bytes() {
            return Err(Error::new(format!("this image has {} bytes, not {}", shape.bytes(), texels.len())));
        }
        let rows = device.upload(&shape.0.spread(target, texels))?;
        let descriptor = device.upload(&shape.0.descriptor(target, rows.address()).map_err(failed)?)?;
        Ok(Image { shape, rows, descriptor })
    }

    /// What a kernel's image argument points to.
    pub fn descriptor(&self) -> &Buffer {
        &self.descriptor
    }

    /// Its texels, with no gaps between rows.
    pub fn texels(&self) -> Result<Vec<u8>> {
        Ok(self.shape.0.gather(isa_target(self.rows.device().target()), &self.rows.to_vec::<u8>()?))
    }
}
