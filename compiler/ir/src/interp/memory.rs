//! The caller's memory, and the address spaces that a launch lays out itself.
//!
//! Every object has unmapped addresses around it, so that an access just outside faults.

use cranelift_entity::EntityRef;

use super::Image;
use crate::{FuncId, GlobalId, Module, Space, Symbol};

/// Global memory. Addresses from `0x7f00_0000_0000` up are the interpreter's own.
pub trait Memory {
    /// Fills `bytes` from `address`. False if they do not lie inside one buffer.
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool;

    /// Copies `bytes` to `address`. False if they do not lie inside one buffer.
    fn write(&mut self, address: u64, bytes: &[u8]) -> bool;

    /// The image that a descriptor stands for, or why there is none. Its layout depends on the GPU.
    fn image(&self, descriptor: [u32; 8]) -> Result<Image, String> {
        Err(format!("this memory knows no image with the descriptor {descriptor:08x?}"))
    }
}

/// Bytes at an address. A `Vec` of them is a [`Memory`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// The address of the first.
    pub address: u64,
    /// The contents.
    pub bytes: Vec<u8>,
}

fn range_within(start: u64, size: usize, address: u64, length: usize) -> Option<std::ops::Range<usize>> {
    let offset = usize::try_from(address.checked_sub(start)?).ok()?;
    Some(offset..offset.checked_add(length)?).filter(|range| range.end <= size)
}

impl Memory for Vec<Buffer> {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        let found =
            self.iter().find_map(|it| it.bytes.get(range_within(it.address, it.bytes.len(), address, bytes.len())?));
        found.map(|found| bytes.copy_from_slice(found)).is_some()
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> bool {
        let found = self.iter_mut().find_map(|it| {
            let range = range_within(it.address, it.bytes.len(), address, bytes.len())?;
            it.bytes.get_mut(range)
        });
        found.map(|found| found.copy_from_slice(bytes)).is_some()
    }
}

/// What a global that is not in LDS holds at first, where all lie at `addresses`.
pub fn initial_bytes(module: &Module, id: GlobalId, addresses: &[u64]) -> Vec<u8> {
    let mut bytes = module.globals[id].initial().to_vec();
    bytes.resize(module.globals[id].size() as usize, 0);
    for address in &module.addresses[id] {
        let target = match address.target {
            Symbol::Global(target) => addresses[target.index()],
            Symbol::Function(target) => function_address(target),
        };
        bytes[address.offset as usize..][..8]
            .copy_from_slice(&target.wrapping_add_signed(address.addend).to_le_bytes());
    }
    bytes
}

const FUNCTIONS: u64 = 0x7ff0_0000_0000;
const FUNCTION_SPACING: u64 = 256;

pub(super) fn function_address(id: FuncId) -> u64 {
    FUNCTIONS + FUNCTION_SPACING * u64::from(id.as_u32())
}

pub(super) fn function_at(module: &Module, address: u64) -> Option<FuncId> {
    let offset = address.checked_sub(FUNCTIONS).filter(|offset| offset % FUNCTION_SPACING == 0)?;
    let index = offset / FUNCTION_SPACING;
    (index < module.functions.len() as u64).then(|| FuncId::new(index as usize))
}

/// Where the variables that last for one launch start.
pub(super) const VARIABLES: u64 = 0x7f80_0000_0000;
/// Where kernel arguments and constant data start.
pub(super) const CONSTANTS: u64 = 0x7f00_0000_0000;
const GAP: u64 = 1024;

/// The high half of a flat pointer into `space`.
pub(super) fn aperture(space: Space) -> u64 {
    match space {
        Space::Local => 0x1_0000,
        Space::Private => 0x2_0000,
        _ => 0,
    }
}

pub(super) fn cast(from: Space, to: Space, pointer: u64) -> u64 {
    match from.pointer_bits() {
        _ if pointer == from.null() => to.null(),
        32 => (aperture(from) << 32).wrapping_add_signed((pointer as i32).into()),
        _ => pointer,
    }
}

/// The space and address that a flat pointer stands for. Offsets into the two small spaces are signed.
pub(super) fn resolve(pointer: u64) -> (Space, u64) {
    let small = [Space::Local, Space::Private]
        .into_iter()
        .find(|&space| pointer.wrapping_add(1 << 31) >> 32 == aperture(space));
    small.map_or((Space::Global, pointer), |space| (space, pointer & u64::from(u32::MAX)))
}

/// The objects of one address space. Their bytes are kept side by side, elsewhere.
#[derive(Default)]
pub(super) struct Layout {
    /// The address, place and size of each.
    objects: Vec<(u64, usize, usize)>,
    pub(super) end: u64,
    pub(super) bytes: usize,
}

impl Layout {
    pub(super) fn starting_at(address: u64) -> Layout {
        Layout { objects: Vec::new(), end: address, bytes: 0 }
    }

    /// Removes the last `count` objects.
    pub(super) fn pop(&mut self, count: usize) {
        if let Some(&(address, place, _)) = self.objects.get(self.objects.len() - count) {
            (self.end, self.bytes) = (address, place);
        }
        self.objects.truncate(self.objects.len() - count);
    }

    /// Adds an object, and gives its address.
    pub(super) fn add(&mut self, size: usize, align: u32) -> u64 {
        let address = self.end.next_multiple_of(u64::from(align).max(GAP));
        self.objects.push((address, self.bytes, size));
        (self.end, self.bytes) = (address + size as u64 + GAP, self.bytes + size);
        address
    }

    /// Where the `length` bytes at `address` are kept, if they lie in one object.
    pub(super) fn find(&self, address: u64, length: usize) -> Option<std::ops::Range<usize>> {
        let (start, place, size) = self.objects[self.objects.partition_point(|it| it.0 <= address).checked_sub(1)?];
        range_within(start, size, address, length).map(|range| place + range.start..place + range.end)
    }
}

/// A byte of LDS or stack, which may never have been written.
pub(super) type Cell = Option<u8>;
