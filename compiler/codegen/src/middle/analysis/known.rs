//! What is known of a value's bits.

use amdc_ir::Type;

/// What is known of the bits of a value of at most 64 bits, lane 0 lowest. Nothing is known of wider ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    /// Bits that are 0. Those above the value's width are included.
    pub zero: u64,
    /// Bits that are 1.
    pub one: u64,
    /// How many leading bits equal the top one, which counts too.
    pub sign_bits: u8,
    /// The value's width, at most 64.
    pub width: u8,
}

/// A mask of the lowest `count` bits.
pub fn low_bits(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

impl Known {
    /// Any value of `ty`.
    pub fn any(ty: Type) -> Known {
        let width = ty.bits().clamp(1, 64);
        Known { zero: !low_bits(width), one: 0, sign_bits: 1, width: width as u8 }
    }

    /// Exactly `bits`.
    pub fn exactly(ty: Type, bits: u64) -> Known {
        Known::any(ty).with_bits(!bits, bits)
    }

    /// Adds bits that are known.
    pub fn with_bits(mut self, zero: u64, one: u64) -> Known {
        self.zero |= zero;
        // A broken promise can contradict itself, and then any value will do.
        self.one = (self.one | one) & !self.zero;
        let spare = 64 - self.width();
        self.with_sign_bits((self.zero << spare).leading_ones().max((self.one << spare).leading_ones()))
    }

    /// Adds that at least `count` leading bits are equal.
    pub fn with_sign_bits(mut self, count: u32) -> Known {
        self.sign_bits = self.sign_bits.max(count.min(self.width()) as u8);
        self
    }

    /// Adds an unsigned upper bound.
    pub fn at_most(self, bound: u64) -> Known {
        self.with_bits(!low_bits(64 - bound.leading_zeros()), 0)
    }

    /// Adds that the lowest `count` bits are 0.
    pub fn aligned(self, count: u32) -> Known {
        self.with_bits(low_bits(count), 0)
    }

    /// What holds of a value that is either.
    pub fn either(self, other: Known) -> Known {
        let sign_bits = self.sign_bits.min(other.sign_bits);
        Known { zero: self.zero & other.zero, one: self.one & other.one, sign_bits, width: self.width }
    }

    pub fn width(self) -> u32 {
        self.width.into()
    }

    pub fn sign(self) -> u64 {
        1 << (self.width - 1)
    }

    /// The value, if every bit is known.
    pub fn constant(self) -> Option<u64> {
        (self.zero | self.one == u64::MAX).then_some(self.one)
    }

    /// The greatest unsigned value.
    pub fn max(self) -> u64 {
        !self.zero
    }

    /// The least and the greatest signed value.
    pub fn signed_range(self) -> (i64, i64) {
        let spare = 64 - self.width();
        let extend = |bits: u64| ((bits << spare) as i64) >> spare;
        let (least, most) = (self.one | self.max() & self.sign(), self.max() & !self.sign() | self.one);
        let limit = low_bits(self.signed_width() - 1) as i64;
        (extend(least).max(!limit), extend(most).min(limit))
    }

    /// The bits needed to hold it as an unsigned number.
    pub fn unsigned_width(self) -> u32 {
        64 - self.zero.leading_ones()
    }

    /// The bits needed to hold it as a signed number.
    pub fn signed_width(self) -> u32 {
        self.width() + 1 - u32::from(self.sign_bits)
    }

    /// How many of the lowest bits are 0.
    pub fn trailing_zeros(self) -> u32 {
        self.zero.trailing_ones()
    }

    /// Whether the top bit is 0.
    pub fn is_non_negative(self) -> bool {
        self.zero & self.sign() != 0
    }

    /// Adds a signed range, unless it overflows the width.
    pub fn between(self, least: i128, most: i128) -> Known {
        let magnitude = 128 - (most.max(0) | (!least).max(0)).leading_zeros();
        match self.width().checked_sub(magnitude) {
            Some(1..) if least >= 0 => self.at_most(most as u64),
            Some(spare) => self.with_sign_bits(spare),
            None => self,
        }
    }

    /// Adds the bits of `a + b + carry`: those below which no carry is in doubt.
    pub fn sum(self, a: Known, b: Known, carry: u64) -> Known {
        let most = a.max().wrapping_add(b.max()).wrapping_add(carry);
        let least = a.one.wrapping_add(b.one).wrapping_add(carry);
        let sure_carry = !(most ^ a.zero ^ b.zero) | (least ^ a.one ^ b.one);
        let sure = (a.zero | a.one) & (b.zero | b.one) & sure_carry;
        self.with_bits(!most & sure, least & sure)
    }

    pub fn inverted(self) -> Known {
        let mask = low_bits(self.width());
        Known { zero: self.one | !mask, one: self.zero & mask, ..self }
    }

    /// The masks with copies of the top bit above the width.
    pub fn sign_extended(self) -> (i64, i64) {
        let spare = 64 - self.width();
        (((self.zero << spare) as i64) >> spare, ((self.one << spare) as i64) >> spare)
    }

    pub fn wide_range(self) -> (i128, i128) {
        let (least, most) = self.signed_range();
        (least.into(), most.into())
    }
}
