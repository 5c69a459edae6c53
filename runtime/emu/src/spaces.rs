//! Memory as one launch sees it: the device's buffers, its own arguments, and each wave's scratch.

use std::collections::BTreeMap;

use crate::Memory;
use crate::fault::{Outcome, fault};
use crate::memory::{Buffer, END_ADDRESS, grow_with_junk, junk};

pub(crate) const KERNARG: u64 = END_ADDRESS + (1 << 32);
pub(crate) const PACKET: u64 = END_ADDRESS + (2 << 32);
pub(crate) const QUEUE: u64 = END_ADDRESS + (3 << 32);
/// Just under a 4 GiB boundary, so that adding a wave's offset carries.
pub(crate) const SCRATCH: u64 = END_ADDRESS + (8 << 32) - 1024;
/// The high dwords of the flat addresses of LDS and of private memory.
pub(crate) const SHARED_APERTURE: u32 = 0x1_0000;
pub(crate) const PRIVATE_APERTURE: u32 = 0x2_0000;

/// An access that is further than this beyond the stack has a wild address.
const LARGEST_FRAME: i64 = 1 << 20;

/// The scratch of one wave. Dword `d` of lane `l` is its dword `d * lanes + l`.
#[derive(Default)]
pub(crate) struct Scratch {
    pub base: u64,
    pub size: u64,
    /// Whether the kernel's own frame may grow.
    pub is_dynamic: bool,
    /// What FLAT_SCRATCH has to hold to reach it.
    pub flat_scratch: u64,
    /// As far as it has been touched.
    bytes: Vec<u8>,
}

impl Scratch {
    /// `calls` is how deep in calls the wave is.
    pub fn bytes(&mut self, address: u64, len: usize, lanes: usize, calls: usize) -> Outcome<&mut [u8]> {
        let offset = address.wrapping_sub(self.base);
        if offset >= self.size || offset + len as u64 > self.size {
            let (offset, size) = ((offset as i64).div_euclid(4 * lanes as i64) * 4, self.size / lanes as u64);
            if (calls > 0 || self.is_dynamic) && (0..size as i64 + LARGEST_FRAME).contains(&offset) {
                return fault!(
                    StackOverflow,
                    "stack overflow at call depth {calls}: private offset {offset} is beyond the {size} bytes of a lane"
                );
            }
            return fault!(Access, "private offset {offset} is outside the private segment of {size} bytes");
        }
        grow_with_junk(&mut self.bytes, offset as usize + len);
        Ok(&mut self.bytes[offset as usize..][..len])
    }
}

/// What a launch has done to global memory.
#[derive(Default)]
pub(crate) struct Footprint {
    /// For each buffer, by address, a bit for each byte that the launch has changed.
    changed: BTreeMap<u64, Vec<u64>>,
    /// Repeated reads and sleeps since the last change.
    pub polls: u32,
    /// The buffer of the last access, which is likely that of the next.
    last: usize,
}

pub(crate) struct Global<'a> {
    pub memory: &'a mut Memory,
    /// The launch's own read-only buffers.
    pub own: &'a [Buffer],
    pub footprint: &'a mut Footprint,
}

impl Global<'_> {
    /// The last buffer that starts at or below `address`.
    #[inline]
    fn nearest(&mut self, address: u64) -> Option<&Buffer> {
        if address >= END_ADDRESS {
            return self.own.iter().rfind(|buffer| buffer.base <= address);
        }
        let last = &mut self.footprint.last;
        if self.memory.buffers.get(*last).is_none_or(|buffer| buffer.offset_of(address, 1).is_none()) {
            *last = self.memory.below(address)?;
        }
        Some(&self.memory.buffers[*last])
    }

    /// Whether one buffer holds all the bytes, and if `writes` lets them be written.
    #[inline]
    pub fn holds(&mut self, address: u64, len: usize, writes: bool) -> bool {
        let allows = |buffer: &Buffer| !writes || buffer.writable && address < END_ADDRESS;
        self.nearest(address).is_some_and(|buffer| buffer.offset_of(address, len).is_some() && allows(buffer))
    }

    #[inline]
    pub fn read(&mut self, address: u64, len: usize) -> Outcome<&[u8]> {
        let buffer = self.nearest(address);
        match buffer.and_then(|buffer| Some(&buffer.bytes[buffer.offset_of(address, len)?..][..len])) {
            Some(bytes) => Ok(bytes),
            None => outside(address, len, buffer),
        }
    }

    pub fn write(&mut self, address: u64, data: &[u8]) -> Outcome {
        self.read(address, data.len())?;
        let buffer = self.memory.buffers.get_mut(self.footprint.last);
        let Some(buffer) = buffer.filter(|buffer| buffer.writable && address < END_ADDRESS) else {
            return fault!(Access, "a write to {address:#x}, which is read-only");
        };
        let (offset, size) = ((address - buffer.base) as usize, buffer.bytes.len());
        let old = &mut buffer.bytes[offset..][..data.len()];
        if old != data {
            let changed = self.footprint.changed.entry(buffer.base).or_insert_with(|| vec![0; size.div_ceil(64)]);
            let mut mark = |byte: usize, bits: u64| {
                let bits = u128::from(bits) << (byte % 64);
                changed[byte / 64] |= bits as u64;
                if bits >> 64 != 0 {
                    changed[byte / 64 + 1] |= (bits >> 64) as u64;
                }
            };
            let (old_words, new_words) = (old.as_chunks().0, data.as_chunks().0);
            for (index, (&old, &new)) in old_words.iter().zip(new_words).enumerate() {
                mark(offset + 4 * index, nonzero_bytes(u32::from_le_bytes(old) ^ u32::from_le_bytes(new)).into());
            }
            (4 * new_words.len()..data.len()).for_each(|byte| mark(offset + byte, (old[byte] != data[byte]).into()));
            old.copy_from_slice(data);
            self.footprint.polls = 0;
        }
        Ok(())
    }

    /// How many bytes of the aligned dword at `address` a buffer holds, if that is some but not all. An atomic on a byte
    /// or a half is a loop on its whole dword, which hardware allows, as pages end on dwords.
    pub fn partial_dword(&mut self, address: u64, len: usize) -> Option<usize> {
        let buffer = self.nearest(address).filter(|_| len == 4 && address.is_multiple_of(4))?;
        Some(buffer.bytes.len() - buffer.offset_of(address, 1)?).filter(|&held| held < 4)
    }

    /// A scalar load. Compilers widen these, so one may run on to a multiple of its own size past a buffer's end,
    /// and gets junk there. Unless `coherent`, it must not see what the launch has changed.
    pub fn read_scalar(&mut self, address: u64, into: &mut [u8], coherent: bool) -> Outcome {
        let len = into.len();
        let buffer = self.nearest(address);
        let covers = |buffer: &&Buffer| {
            let end = (buffer.base + buffer.bytes.len() as u64).next_multiple_of(len.next_power_of_two() as u64);
            buffer.offset_of(address, 1).is_some() && address + len as u64 <= end
        };
        let Some(buffer) = buffer.filter(covers) else { return outside(address, len, buffer) };
        let (base, offset) = (buffer.base, (address - buffer.base) as usize);
        let held = len.min(buffer.bytes.len() - offset);
        into[..held].copy_from_slice(&buffer.bytes[offset..][..held]);
        into[held..].fill(junk(0) as u8);
        let Some(changed) = self.footprint.changed.get(&base).filter(|_| !coherent) else { return Ok(()) };
        match (offset..offset + held).find(|byte| changed[byte / 64] >> (byte % 64) & 1 != 0) {
            Some(byte) => {
                fault!(StaleScalarLoad, "a scalar load of {:#x}, which this launch has written", base + byte as u64)
            }
            None => Ok(()),
        }
    }
}

/// A bit for each byte that is not zero.
#[inline]
fn nonzero_bytes(word: u32) -> u32 {
    let tops = (((word & 0x7f7f_7f7f) + 0x7f7f_7f7f) | word) & 0x8080_8080;
    tops.wrapping_mul(0x0020_4081) >> 28
}

#[cold]
fn outside<T>(address: u64, len: usize, nearest: Option<&Buffer>) -> Outcome<T> {
    let near = nearest.filter(|buffer| address - buffer.base < buffer.bytes.len() as u64 + (1 << 16));
    match near.map(|buffer| (address - buffer.base, buffer.bytes.len(), buffer.base)) {
        Some((offset, size, KERNARG)) => {
            fault!(Access, "an access of {len} bytes at offset {offset} of the kernel's {size} bytes of arguments")
        }
        Some((offset, size, base)) => {
            fault!(Access, "an access of {len} bytes at offset {offset} of the buffer of {size} bytes at {base:#x}")
        }
        None => fault!(Access, "an access of {len} bytes at {address:#x}, outside every buffer"),
    }
}
