//! The fixed patterns by which `dpp` moves values between lanes.

/// The details of `dpp`. A row is 16 lanes, and a bank four lanes of each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dpp {
    /// The pattern, numbered as in the hardware.
    pub control: u16,
    /// A bit for each row that takes part.
    pub rows: u8,
    /// A bit for each bank that does.
    pub banks: u8,
    /// A lane that takes part and has no active source gets 0, and not its old value.
    pub zero: bool,
}

impl Dpp {
    /// Whether some GPU has this pattern and these masks.
    pub fn is_valid(self) -> bool {
        let shifts = matches!(self.control, 0x101..=0x12f) && self.control & 15 != 0;
        let others = matches!(self.control, 0..=0xff | 0x130 | 0x134 | 0x138 | 0x13c | 0x140..=0x143 | 0x150..0x170);
        (shifts || others) && self.rows | self.banks < 16
    }

    /// Whether `lane` takes part.
    pub fn writes(self, lane: u32) -> bool {
        self.rows >> (lane / 16) & self.banks >> (lane / 4 % 4) & 1 == 1
    }

    /// The lane that `lane` reads in a wave of `size`, if there is one.
    pub fn source(self, lane: u32, size: u32) -> Option<u32> {
        let (control, row, place) = (u32::from(self.control), lane & !15, lane & 15);
        let count = control & 15;
        match control {
            ..=0xff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
            0x101..=0x10f => (place + count < 16).then_some(lane + count),
            0x111..=0x11f => place.checked_sub(count).map(|place| row + place),
            0x121..=0x12f => Some(row + (place + 16 - count) % 16),
            0x130 => (lane + 1 < size).then_some(lane + 1),
            0x134 => Some((lane + 1) % size),
            0x138 => lane.checked_sub(1),
            0x13c => Some((lane + size - 1) % size),
            0x140 => Some(lane ^ 15),
            0x141 => Some(lane ^ 7),
            0x142 => row.checked_sub(1),
            0x143 => (lane & !31).checked_sub(1),
            0x150..0x160 => Some(row + count),
            _ => Some(lane ^ count),
        }
    }
}
