//! Integer arithmetic on one dword. Each operation picks the scalar unit if it can read the operands.

use amdc_isa::Op;

use super::bits::constant_last;
use super::emitter::Emitter;
use super::word::{Origin, Word};

impl Emitter<'_> {
    /// `word` as another word plus a constant.
    pub fn split_offset(&self, word: Word) -> (Word, u32) {
        match (word.constant(), self.origin(word)) {
            (Some(bits), _) => (Word::ZERO, bits),
            (_, Origin::Offset(base, offset)) => (base, offset),
            _ => (word, 0),
        }
    }

    pub fn add(&mut self, a: Word, b: Word) -> Word {
        let (a, b) = constant_last(a, b);
        match (a.constant(), b.constant()) {
            (Some(a), Some(b)) => Word::Const(a.wrapping_add(b)),
            (_, Some(0)) => a,
            _ if let Origin::Negated(a) = self.origin(a) => self.sub(b, a),
            (_, Some(offset)) => {
                let (base, earlier) = self.split_offset(a);
                let offset = offset.wrapping_add(earlier);
                let sum = if offset == 0 { return base } else { self.plain_add(base, Word::Const(offset)) };
                self.note_origin(sum, Origin::Offset(base, offset))
            }
            _ => self.plain_add(a, b),
        }
    }

    fn plain_add(&mut self, a: Word, b: Word) -> Word {
        let vector = if self.target.has_add_without_carry() { Op::v_add_nc_u32 } else { Op::v_add_co_u32 };
        self.either(Op::s_add_i32, vector, &[b, a])
    }

    pub fn sub(&mut self, a: Word, b: Word) -> Word {
        if let Some(b) = b.constant() {
            return self.add(a, Word::Const(b.wrapping_neg()));
        }
        let vector = if self.target.has_add_without_carry() { Op::v_sub_nc_u32 } else { Op::v_sub_co_u32 };
        let difference = self.either(Op::s_sub_i32, vector, &[a, b]);
        if a == Word::ZERO { self.note_origin(difference, Origin::Negated(b)) } else { difference }
    }

    /// The product's lowest `bits`.
    pub fn mul(&mut self, a: Word, b: Word, bits: u32) -> Word {
        let (a, b) = constant_last(a, b);
        match (a.constant(), b.constant()) {
            (Some(a), Some(b)) => return Word::Const(a.wrapping_mul(b)),
            (_, Some(0)) => return Word::ZERO,
            (_, Some(factor)) if factor.is_power_of_two() => return self.shl(a, Word::Const(factor.ilog2())),
            _ if self.all_scalar(&[a, b]) => return self.word(Op::s_mul_i32, &[a.into(), b.into()]),
            _ => {}
        }
        let narrow = |op| (op, self.low_bits_source(b, bits.min(24)), self.low_bits_source(a, bits.min(24)));
        let (op, b, a) = match b.constant() {
            _ if bits <= 24 || self.fits_unsigned(a, 24) && self.fits_unsigned(b, 24) => narrow(Op::v_mul_u32_u24),
            _ if self.fits_signed(a, 24) && self.fits_signed(b, 24) => narrow(Op::v_mul_i32_i24),
            Some(factor) if (factor - 1).is_power_of_two() && self.has(Op::v_lshl_add_u32) => {
                return self.word(Op::v_lshl_add_u32, &[a.into(), (factor - 1).ilog2().into(), a.into()]);
            }
            _ => (Op::v_mul_lo_u32, b, a),
        };
        self.word(op, &[b.into(), a.into()])
    }

    /// The high dword of the product.
    pub fn mul_high(&mut self, a: Word, b: Word, signed: bool) -> Word {
        let (b, a) = constant_last(a, b);
        let is_narrow = |word| if signed { self.fits_signed(word, 24) } else { self.fits_unsigned(word, 24) };
        let vector = match (signed, is_narrow(a) && is_narrow(b)) {
            (false, false) => Op::v_mul_hi_u32,
            (false, true) => Op::v_mul_hi_u32_u24,
            (true, false) => Op::v_mul_hi_i32,
            (true, true) => Op::v_mul_hi_i32_i24,
        };
        self.either(if signed { Op::s_mul_hi_i32 } else { Op::s_mul_hi_u32 }, vector, &[a, b])
    }

    pub fn umin(&mut self, a: Word, b: Word) -> Word {
        self.either(Op::s_min_u32, Op::v_min_u32, &[b, a])
    }

    pub fn abs(&mut self, a: Word) -> Word {
        if self.is_scalar(a) {
            return self.word(Op::s_abs_i32, &[a.into()]);
        }
        let negated = self.sub(Word::ZERO, a);
        self.word(Op::v_max_i32, &[a.into(), negated.into()])
    }

    /// `addend` plus the number of set bits.
    pub fn popcount(&mut self, a: Word, addend: Word) -> Word {
        if !self.is_scalar(a) {
            return self.word(Op::v_bcnt_u32_b32, &[a.into(), addend.into()]);
        }
        let count =
            a.constant().map_or_else(|| self.word(Op::s_bcnt1_i32_b32, &[a.into()]), |a| Word::Const(a.count_ones()));
        self.add(count, addend)
    }

    /// The leading or trailing zeros of one or two words, low first; -1 if no bit is set.
    pub fn find_bit(&mut self, words: &[Word], leading: bool) -> Word {
        let (narrow, wide, vector) = match leading {
            true => (Op::s_clz_i32_u32, Op::s_clz_i32_u64, Op::v_clz_i32_u32),
            false => (Op::s_ctz_i32_b32, Op::s_ctz_i32_b64, Op::v_ctz_i32_b32),
        };
        let &[low, high] = words else { return self.either(narrow, vector, words) };
        if self.all_scalar(words) {
            return self.word(wide, &[[low, high].into()]);
        }
        let (near, far) = if leading { (high, low) } else { (low, high) };
        let far = self.either(narrow, vector, &[far]);
        // Adds 32, and leaves -1 alone.
        let far = self.or(far, Word::Const(32));
        if near == Word::ZERO {
            return far;
        }
        let near = self.either(narrow, vector, &[near]);
        self.umin(near, far)
    }
}
