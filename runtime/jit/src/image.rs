//! Linear images and samplers, for the interpreter and the emulator.

use amdc_api::internal::isa_target;
use amdc_api::{Error, Result};
use amdc_isa::Dim;

use crate::backend::simulated::failed;
use crate::{Buffer, Device};

/// The kinds of image by OpenCL's names, with what their sizes are.
const KINDS: [(&str, Dim, &str); 6] = [
    ("image1d", Dim::D1, "WIDTH"),
    ("image2d", Dim::D2, "WIDTHxHEIGHT"),
    ("image3d", Dim::D3, "WIDTHxHEIGHTxDEPTH"),
    ("image1d_array", Dim::D1Array, "WIDTHxLAYERS"),
    ("image2d_array", Dim::D2Array, "WIDTHxHEIGHTxLAYERS"),
    ("image", Dim::D2Array, "WIDTH[xHEIGHT[xLAYERS]]"),
];

/// The kind, format and size of an image.
#[derive(Clone, Copy, Debug)]
pub struct ImageShape(amdc_emu::Image);

impl ImageShape {
    /// An image of a kind such as `image2d` and a format such as `rgba8_unorm`. A size that is left out is 1.
    pub fn new(kind: &str, format: &str, size: &[u32]) -> Result<ImageShape> {
        let Some(&(_, dim, form)) = KINDS.iter().find(|(name, ..)| *name == kind) else {
            let names = KINDS.map(|(name, ..)| name).join(", ");
            return Err(Error::new(format!("`{kind}` is no kind of image")).with_help(format!("there are {names}")));
        };
        if size.len() > dim.coordinates().into() {
            return Err(Error::new(format!("the size of an {kind} is {form}")));
        }
        let [width, second, third] = std::array::from_fn(|axis| size.get(axis).copied().unwrap_or(1));
        let (height, layers) = if dim == Dim::D1Array { (1, second) } else { (second, third) };
        let mut image = amdc_emu::Image::new(format.parse().map_err(failed)?, width, height, layers);
        image.dim = dim;
        Ok(ImageShape(image))
    }

    /// The size of its texels, with no gaps between rows.
    pub fn bytes(self) -> usize {
        self.0.packed_bytes() as usize
    }
}

/// The descriptor of a sampler such as `linear:edge` or `nearest:repeat:normalized`.
pub fn sampler_descriptor(name: &str) -> Result<[u32; 4]> {
    name.parse().map(|amdc_emu::Sampler(words)| words).map_err(failed)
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
        let descriptor = device.upload(&shape.0.argument(target, rows.address()).map_err(failed)?)?;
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
