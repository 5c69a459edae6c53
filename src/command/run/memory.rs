//! Arguments whose contents come from files or go to them: buffers and images.

use std::path::{Path, PathBuf};

use crate::{Device, Error, Result};
use amdc_api::internal::{MAX_FILE_BYTES, read_file};
use amdc_harness::{Uploaded, parse_image};
use amdc_jit::ImageShape;

#[derive(Clone, Debug)]
pub struct Memory {
    path: PathBuf,
    /// The size of a buffer that starts as zeros, and not as its file.
    blank_bytes: Option<usize>,
    is_written: bool,
    shape: Option<ImageShape>,
}

impl Memory {
    pub fn parse(kind: &str, rest: &str) -> Option<Result<Memory, String>> {
        let memory = match kind {
            "in" | "inout" => {
                Ok(Memory { path: rest.into(), blank_bytes: None, is_written: kind == "inout", shape: None })
            }
            "out" => Memory::parse_output(rest).ok_or_else(|| "expected out:FILE:BYTES".into()),
            _ if kind.starts_with("image") => Memory::parse_image(kind, rest),
            _ => return None,
        };
        let is_named = |memory: &Memory| !memory.path.as_os_str().is_empty();
        Some(memory.and_then(|memory| Some(memory).filter(is_named).ok_or_else(|| "the file has no name".into())))
    }

    fn parse_output(text: &str) -> Option<Memory> {
        let (path, bytes) = text.rsplit_once(':')?;
        Some(Memory { path: path.into(), blank_bytes: Some(bytes.parse().ok()?), is_written: true, shape: None })
    }

    fn parse_image(kind: &str, text: &str) -> Result<Memory, String> {
        let (mode, shape, path) = parse_image(kind, text)?;
        let blank_bytes = (mode == "out").then(|| shape.bytes());
        Ok(Memory { path: path.into(), blank_bytes, is_written: mode != "in", shape: Some(shape) })
    }

    /// The file that it is read from.
    pub fn read(&self) -> Option<&Path> {
        self.blank_bytes.is_none().then_some(&self.path)
    }

    /// The file that it is written to.
    pub fn written(&self) -> Option<&Path> {
        self.is_written.then_some(&self.path)
    }

    pub fn upload(&self, device: &Device) -> Result<Uploaded> {
        let contents = match self.blank_bytes {
            Some(bytes) => zeros(bytes)?,
            None => read_file(&self.path, MAX_FILE_BYTES)?,
        };
        Uploaded::new(device, self.shape, &contents)
    }
}

fn zeros(bytes: usize) -> Result<Vec<u8>> {
    if bytes > MAX_FILE_BYTES {
        return Err(Error::new(format!("a buffer of {bytes} bytes is too large: the most is 4 GiB")));
    }
    Ok(vec![0; bytes])
}
