//! What a code object holds beside its code: constants, variables, and the addresses in them.

use std::fmt;

/// A section of data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    /// `.rodata`.
    Constants,
    /// `.data`: variables, and constants that hold addresses, since the loader writes those.
    Variables,
    /// `.bss`: variables that start as zero.
    Zeros,
}

impl Area {
    /// Every area.
    pub const ALL: [Area; 3] = [Area::Constants, Area::Variables, Area::Zeros];
}

/// A byte of an area.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place(u32);

impl Place {
    const OFFSET_BITS: u32 = 30;

    /// The place at an offset of less than [`Data::MAX_BYTES`].
    pub const fn new(area: Area, offset: u32) -> Place {
        assert!(offset >> Place::OFFSET_BITS == 0);
        Place((area as u32) << Place::OFFSET_BITS | offset)
    }

    /// Its area.
    pub const fn area(self) -> Area {
        Area::ALL[(self.0 >> Place::OFFSET_BITS) as usize]
    }

    /// Its offset there.
    pub const fn offset(self) -> u32 {
        self.0 & ((1 << Place::OFFSET_BITS) - 1)
    }

    /// A number that no other place has.
    pub const fn bits(self) -> u32 {
        self.0
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}+{}", self.area(), self.offset())
    }
}

/// The contents of one area.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Its bytes; none for [`Area::Zeros`].
    pub bytes: Vec<u8>,
    /// Its size in memory.
    pub size: usize,
    /// Its alignment: a power of two, or 0 if it is unused.
    pub align: usize,
}

/// A part of the data that the host finds by name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataSymbol {
    /// Its name.
    pub name: String,
    /// Where it starts.
    pub place: Place,
    /// Its bytes.
    pub size: usize,
}

/// Eight bytes of [`Area::Variables`] that the loader sets to an address.
#[derive(Clone, Copy, Debug)]
pub struct StoredAddress {
    /// Where they are.
    pub offset: usize,
    /// What they point to.
    pub to: Place,
    /// What is added to that.
    pub addend: i64,
}

/// All of a code object's data.
#[derive(Clone, Debug, Default)]
pub struct Data {
    blocks: [Block; Area::ALL.len()],
    /// No kernel or descriptor has one of their names.
    pub symbols: Vec<DataSymbol>,
    /// By rising offset, and without overlap.
    pub addresses: Vec<StoredAddress>,
    /// The entries of `amdhsa.printf`, each of which describes one call.
    pub printf: Vec<String>,
}

impl Data {
    /// The most that all areas together may hold, which leaves room for code in an image of 1 GiB.
    pub const MAX_BYTES: usize = 960 << 20;

    /// No data at all.
    pub const NONE: Data = Data {
        blocks: [const { Block { bytes: Vec::new(), size: 0, align: 0 } }; _],
        symbols: Vec::new(),
        addresses: Vec::new(),
        printf: Vec::new(),
    };

    /// The contents of an area.
    pub fn block(&self, area: Area) -> &Block {
        &self.blocks[area as usize]
    }

    /// Adds `size` bytes that begin with `initial` and go on with zeros. `None` if there is no room.
    pub fn add(&mut self, area: Area, initial: &[u8], size: usize, align: usize) -> Option<Place> {
        let others = self.blocks.iter().map(|block| block.size).sum::<usize>() - self.block(area).size;
        let block = &mut self.blocks[area as usize];
        let offset = block.size.next_multiple_of(align);
        block.size = offset.checked_add(size).filter(|&end| end <= Data::MAX_BYTES - others)?;
        block.align = block.align.max(align);
        if area != Area::Zeros {
            block.bytes.resize(offset, 0);
            block.bytes.extend_from_slice(initial);
            block.bytes.resize(block.size, 0);
        }
        Some(Place::new(area, offset as u32))
    }
}
