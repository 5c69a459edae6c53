//! Device memory that is owned, and copied with bounds checks.

use amdc_api::{Error, Result};
use bytemuck::Pod;

use crate::{Device, Library};

/// Memory on a [`Device`]. Dropping it frees it, unless it is a [variable](Library::variable).
///
/// Copies follow the launches before them, and return when they are done.
#[derive(Debug)]
pub struct Buffer {
    device: Device,
    address: u64,
    len: usize,
    /// The library whose variable it is.
    owner: Option<Library>,
}

impl Device {
    /// A buffer of `bytes`, whose contents are unspecified.
    pub fn allocate(&self, bytes: usize) -> Result<Buffer> {
        let address = self.backend()?.allocate(bytes)?;
        Ok(Buffer { device: self.clone(), address, len: bytes, owner: None })
    }

    /// A buffer that holds `data`.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer> {
        let buffer = self.allocate(size_of_val(data))?;
        buffer.write(0, data)?;
        Ok(buffer)
    }
}

impl Buffer {
    pub(crate) fn of_variable(device: Device, owner: Library, address: u64, len: usize) -> Buffer {
        Buffer { device, address, len, owner: Some(owner) }
    }

    /// Its device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its address on the device.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Its size in bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Copies `data` in, from byte `offset` on.
    pub fn write<T: Pod>(&self, offset: usize, data: &[T]) -> Result<()> {
        match self.place(offset, size_of_val(data))? {
            Some(address) => self.device.backend()?.write(address, bytemuck::cast_slice(data)),
            None => Ok(()),
        }
    }

    /// Fills `data`, from byte `offset` on.
    pub fn read<T: Pod>(&self, offset: usize, data: &mut [T]) -> Result<()> {
        match self.place(offset, size_of_val(data))? {
            Some(address) => self.device.backend()?.read(address, bytemuck::cast_slice_mut(data)),
            None => Ok(()),
        }
    }

    /// All of it, as elements of `T`.
    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        let size = size_of::<T>();
        if self.len.checked_rem(size) != Some(0) {
            return Err(Error::new(format!("a buffer of {} bytes does not hold whole elements of {size}", self.len)));
        }
        let mut data = vec![T::zeroed(); self.len / size];
        self.read(0, &mut data)?;
        Ok(data)
    }

    /// The address of a range, unless it is empty.
    fn place(&self, offset: usize, bytes: usize) -> Result<Option<u64>> {
        if offset.checked_add(bytes).is_none_or(|end| end > self.len) {
            return Err(Error::new(format!("{bytes} bytes at offset {offset} overrun a buffer of {}", self.len)));
        }
        Ok((bytes > 0).then(|| self.address + offset as u64))
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.owner.is_some() {
            return;
        }
        // A device that cannot free is lost, and its next call says so.
        self.device.backend().and_then(|mut backend| backend.free(self.address)).ok();
    }
}
