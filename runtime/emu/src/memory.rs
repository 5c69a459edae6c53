//! The device's global memory: buffers at 64-bit addresses.
//!
//! Every buffer lies above 4 GiB with unmapped addresses around it, some straddle a 4 GiB boundary, and no address
//! is used twice. So a truncated pointer, a lost carry and a use after free all fault.

use thiserror::Error;

/// The most bytes that the buffers of one [`Memory`] may hold together.
const CAPACITY: u64 = 8 << 30;
/// Buffers start on this boundary, as those of ROCm's allocator do.
const ALIGNMENT: u64 = 256;
const FIRST_ADDRESS: u64 = 0x1000_0000_0000;
/// Addresses from here on belong to launches, for their arguments and scratch.
pub(crate) const END_ADDRESS: u64 = 0x7000_0000_0000;
const GAP: u64 = 1 << 20;

/// Why the host could not allocate or reach device memory.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryError {
    /// The emulator holds at most 8 GiB.
    #[error("cannot allocate {0} bytes: the emulator's memory is full")]
    Full(u64),
    /// No buffer holds the whole range.
    #[error("{bytes} bytes at {address:#x} are not inside one buffer")]
    Unmapped {
        /// The first byte.
        address: u64,
        /// The length of the range.
        bytes: usize,
    },
    /// No buffer starts at this address.
    #[error("no buffer starts at {0:#x}")]
    NotABuffer(u64),
}

#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    pub base: u64,
    pub bytes: Vec<u8>,
    pub writable: bool,
}

impl Buffer {
    /// Where the `len` bytes at `address` start in this buffer, if it holds them all.
    #[inline]
    pub fn offset_of(&self, address: u64, len: usize) -> Option<usize> {
        let offset = usize::try_from(address.checked_sub(self.base)?).ok()?;
        (offset.checked_add(len)? <= self.bytes.len()).then_some(offset)
    }
}

/// The global memory of one emulated device.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// In order of address.
    pub(crate) buffers: Vec<Buffer>,
    /// Addresses up to this far above the first have been handed out.
    used_addresses: u64,
    used_bytes: u64,
    allocations: u64,
}

impl Memory {
    /// A memory without buffers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes a buffer of `bytes` zeros and returns its address, a multiple of 256.
    pub fn allocate(&mut self, bytes: u64) -> Result<u64, MemoryError> {
        // Taking the size into account varies which of a kernel's arguments straddles.
        let straddle = bytes > ALIGNMENT && (self.allocations + bytes / ALIGNMENT).is_multiple_of(2);
        self.allocations += 1;
        let base = self.reserve(bytes, straddle)?;
        self.map(base, vec![0; bytes as usize], true);
        Ok(base)
    }

    /// Makes a buffer of `bytes` zeros at a multiple of `align`, which is a power of two up to 1 MiB.
    pub fn allocate_aligned(&mut self, bytes: u64, align: u64) -> Result<u64, MemoryError> {
        if align <= ALIGNMENT {
            return self.allocate(bytes);
        }
        let base = self.reserve(bytes, false)?;
        self.map(base, vec![0; bytes as usize], true);
        Ok(base)
    }

    /// Makes a buffer that holds `data` and returns its address.
    pub fn upload(&mut self, data: &[u8]) -> Result<u64, MemoryError> {
        let address = self.allocate(data.len() as u64)?;
        self.write(address, data)?;
        Ok(address)
    }

    /// Unmaps the buffer that starts at `address`.
    pub fn free(&mut self, address: u64) -> Result<(), MemoryError> {
        let index = self.buffers.binary_search_by_key(&address, |buffer| buffer.base);
        let buffer = self.buffers.remove(index.map_err(|_| MemoryError::NotABuffer(address))?);
        self.used_bytes -= buffer.bytes.len() as u64;
        Ok(())
    }

    /// The `bytes` bytes at `address`, which must lie inside one buffer.
    pub fn read(&self, address: u64, bytes: usize) -> Result<&[u8], MemoryError> {
        let (index, offset) = self.locate(address, bytes)?;
        Ok(&self.buffers[index].bytes[offset..offset + bytes])
    }

    /// Copies `data` to `address`. The range must lie inside one buffer.
    pub fn write(&mut self, address: u64, data: &[u8]) -> Result<(), MemoryError> {
        let (index, offset) = self.locate(address, data.len())?;
        self.buffers[index].bytes[offset..offset + data.len()].copy_from_slice(data);
        Ok(())
    }

    /// How far the addresses have been handed out.
    pub(crate) fn mark(&self) -> (u64, u64) {
        (self.used_addresses, self.allocations)
    }

    /// Hands out the addresses since `mark` again, if no buffer is left there. Only those of a launch's own host may be.
    pub(crate) fn rewind(&mut self, mark: (u64, u64)) {
        if self.buffers.last().is_none_or(|last| last.base <= FIRST_ADDRESS + mark.0) {
            (self.used_addresses, self.allocations) = mark;
        }
    }

    /// Sets addresses aside for `bytes` bytes, which the caller then [maps](Self::map).
    pub(crate) fn reserve(&mut self, bytes: u64, straddle: bool) -> Result<u64, MemoryError> {
        if bytes > CAPACITY - self.used_bytes {
            return Err(MemoryError::Full(bytes));
        }
        let mut base = (FIRST_ADDRESS + self.used_addresses + GAP).next_multiple_of(GAP);
        // Straddling is costly in addresses, so a long-lived memory gives it up half way.
        if straddle && base < END_ADDRESS / 2 {
            let below = (bytes / 2).next_multiple_of(ALIGNMENT);
            base = (base + below).next_multiple_of(1 << 32) - below;
        }
        if base + bytes + GAP > END_ADDRESS {
            return Err(MemoryError::Full(bytes));
        }
        self.used_addresses = base + bytes - FIRST_ADDRESS;
        Ok(base)
    }

    /// Adds a buffer at reserved addresses above all others.
    pub(crate) fn map(&mut self, base: u64, bytes: Vec<u8>, writable: bool) {
        self.used_bytes += bytes.len() as u64;
        self.buffers.push(Buffer { base, bytes, writable });
    }

    /// The last buffer that starts at or below `address`.
    pub(crate) fn below(&self, address: u64) -> Option<usize> {
        self.buffers.partition_point(|buffer| buffer.base <= address).checked_sub(1)
    }

    fn locate(&self, address: u64, bytes: usize) -> Result<(usize, usize), MemoryError> {
        let found = self.below(address).and_then(|index| Some((index, self.buffers[index].offset_of(address, bytes)?)));
        found.ok_or(MemoryError::Unmapped { address, bytes })
    }
}

/// What uninitialised storage holds: fixed for a given `seed`, never zero, and unlike any small number or address.
#[inline]
pub(crate) fn junk(seed: u32) -> u32 {
    (seed.wrapping_add(1).wrapping_mul(0x9e37_79b1) >> 3) | 0xc100_8101
}

/// Extends `bytes` with junk to at least `len` bytes.
pub(crate) fn grow_with_junk(bytes: &mut Vec<u8>, len: usize) {
    let start = bytes.len();
    if start < len {
        bytes.resize(len.next_multiple_of(4), 0);
        for (index, word) in bytes[start..].as_chunks_mut().0.iter_mut().enumerate() {
            *word = junk((start + 4 * index) as u32).to_le_bytes();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_are_high_apart_and_sometimes_straddle() {
        let mut memory = Memory::new();
        let bases: Vec<u64> = (0..4).map(|_| memory.allocate(4096).unwrap()).collect();
        assert!(bases.iter().all(|&base| base > u64::from(u32::MAX) && base % ALIGNMENT == 0));
        assert!(bases.iter().all(|&base| memory.read(base + 4096, 1).is_err() && memory.read(base - 1, 1).is_err()));
        assert_eq!(bases.iter().filter(|&&base| base >> 32 != (base + 4095) >> 32).count(), 2);
    }

    #[test]
    fn a_freed_address_is_never_mapped_again() {
        let mut memory = Memory::new();
        let address = memory.upload(&[1, 2, 3]).unwrap();
        assert_eq!(memory.read(address + 1, 2), Ok(&[2, 3][..]));
        assert_eq!(memory.free(address + 1), Err(MemoryError::NotABuffer(address + 1)));
        memory.free(address).unwrap();
        memory.allocate(3).unwrap();
        assert!(memory.read(address, 1).is_err());
    }

    #[test]
    fn huge_requests_are_refused() {
        assert_eq!(Memory::new().allocate(u64::MAX), Err(MemoryError::Full(u64::MAX)));
        assert!(Memory::new().read(u64::MAX, usize::MAX).is_err());
    }
}
