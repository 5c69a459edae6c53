//! Arguments that lie in device memory: buffers and images.

use amdc_api::Result;
use amdc_jit::{Buffer, Device, Image, ImageShape};

use crate::parse_sizes;

/// Reads the `MODE:FORMAT:SIZE:CONTENTS` that follows a kind of image. Gives its mode, its shape and its contents.
pub fn parse_image<'a>(kind: &str, text: &'a str) -> Result<(&'a str, ImageShape, &'a str), String> {
    let form = || format!("expected {kind}:in|inout|out:FORMAT:WIDTH[xHEIGHT[xLAYERS]]:FILE");
    let [mode @ ("in" | "inout" | "out"), format, size, contents] = text.splitn(4, ':').collect::<Vec<_>>()[..] else {
        return Err(form());
    };
    let size = parse_sizes(&size.replace('x', ",")).map_err(|_| form())?;
    Ok((mode, ImageShape::new(kind, format, &size).map_err(|error| error.to_string())?, contents))
}

/// An argument on a device.
#[derive(Debug)]
pub enum Uploaded {
    /// A buffer, or a sampler's descriptor.
    Buffer(Buffer),
    /// An image.
    Image(Image),
}

impl Uploaded {
    /// An image if there is a shape, and else a buffer.
    pub fn new(device: &Device, shape: Option<ImageShape>, contents: &[u8]) -> Result<Uploaded> {
        match shape {
            Some(shape) => Image::upload(device, shape, contents).map(Uploaded::Image),
            None => device.upload(contents).map(Uploaded::Buffer),
        }
    }

    /// What the kernel is given.
    pub fn buffer(&self) -> &Buffer {
        match self {
            Uploaded::Buffer(buffer) => buffer,
            Uploaded::Image(image) => image.descriptor(),
        }
    }

    /// What it holds now.
    pub fn download(&self) -> Result<Vec<u8>> {
        match self {
            Uploaded::Buffer(buffer) => buffer.to_vec(),
            Uploaded::Image(image) => image.texels(),
        }
    }
}
