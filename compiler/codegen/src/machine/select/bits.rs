//! Logic, shifts and bit fields on one dword. Each picks the scalar unit if it can read the operands.

use amdc_isa::Op;

use super::emitter::Emitter;
use super::word::{Field, Origin, Word, low_mask};
use crate::machine::mir::Bank;

impl Emitter<'_> {
    /// The bits of `word` that are known to be 0.
    pub fn zeros(&self, word: Word) -> u32 {
        match word {
            Word::Reg(reg) => self.tables.facts[reg].zeros,
            _ => word.constant().map_or(0, |bits| !bits),
        }
    }

    /// How many leading bits of `word` are known to equal the top one.
    pub fn sign_bits(&self, word: Word) -> u32 {
        let known = match word {
            Word::Reg(reg) => self.tables.facts[reg].sign_bits.into(),
            _ => word.constant().map_or(1, u32::leading_ones),
        };
        known.max(self.zeros(word).leading_ones())
    }

    pub fn fits_unsigned(&self, word: Word, bits: u32) -> bool {
        self.zeros(word) | low_mask(bits) == u32::MAX
    }

    pub fn fits_signed(&self, word: Word, bits: u32) -> bool {
        self.sign_bits(word) + bits > 32
    }

    /// Adds to what is known about `word`.
    pub fn note(&mut self, word: Word, zeros: u32, sign_bits: u32) -> Word {
        if let Word::Reg(reg) = word {
            let facts = &mut self.tables.facts[reg];
            facts.zeros |= zeros;
            facts.sign_bits = facts.sign_bits.max(sign_bits.min(32) as u8);
        }
        word
    }

    pub fn note_origin(&mut self, word: Word, origin: Origin) -> Word {
        if let Word::Reg(reg) = word {
            self.tables.facts[reg].origin = origin;
            self.tables.has_subdwords |= match origin {
                Origin::Field(Field { bits, signed, .. }) => {
                    bits % 8 == 0 && (signed || self.kernel.bank(reg) == Bank::Vector)
                }
                _ => matches!(origin, Origin::Insert { .. }),
            };
        }
        word
    }

    /// How `word` was made, if what it was made from still holds the same value here.
    pub fn origin(&self, word: Word) -> Origin {
        let Word::Reg(reg) = word else { return Origin::Unknown };
        let facts = &self.tables.facts[reg];
        let is_current =
            !matches!(facts.origin, Origin::Unknown) && self.layout.reaches_intact(facts.block, self.block);
        if is_current { facts.origin } else { Origin::Unknown }
    }

    pub fn and(&mut self, a: Word, b: Word) -> Word {
        let (a, b) = constant_last(a, b);
        let zeros = self.zeros(a) | self.zeros(b);
        match (a.constant(), b.constant()) {
            (Some(a), Some(b)) => return Word::Const(a & b),
            _ if zeros == u32::MAX => return Word::ZERO,
            (_, Some(mask)) if mask | self.zeros(a) == u32::MAX => return a,
            (_, Some(mask)) if mask.wrapping_add(1).is_power_of_two() => {
                return self.field(a, 0, mask.count_ones(), false);
            }
            _ => {}
        }
        let result = self.either(Op::s_and_b32, Op::v_and_b32, &[b, a]);
        self.note(result, zeros, self.sign_bits(a).min(self.sign_bits(b)))
    }

    pub fn or(&mut self, a: Word, b: Word) -> Word {
        let (a, b) = constant_last(a, b);
        match (a.constant(), b.constant()) {
            (Some(a), Some(b)) => Word::Const(a | b),
            (_, Some(0)) => a,
            (_, Some(u32::MAX)) => b,
            _ => {
                let result = self.either(Op::s_or_b32, Op::v_or_b32, &[b, a]);
                self.note(result, self.zeros(a) & self.zeros(b), self.sign_bits(a).min(self.sign_bits(b)))
            }
        }
    }

    pub fn xor(&mut self, a: Word, b: Word) -> Word {
        let (a, b) = constant_last(a, b);
        let result = match (a.constant(), b.constant()) {
            (Some(a), Some(b)) => return Word::Const(a ^ b),
            (_, Some(0)) => return a,
            (_, Some(u32::MAX)) => self.either(Op::s_not_b32, Op::v_not_b32, &[a]),
            _ => self.either(Op::s_xor_b32, Op::v_xor_b32, &[b, a]),
        };
        self.note(result, self.zeros(a) & self.zeros(b), self.sign_bits(a).min(self.sign_bits(b)))
    }

    /// The bits of `a` where `mask` is set, and those of `b` elsewhere.
    pub fn blend(&mut self, mask: u32, a: Word, b: Word) -> Word {
        if self.all_scalar(&[a, b]) || a.constant().is_some_and(|a| a & mask == 0) || self.zeros(b) | mask == u32::MAX {
            let (a, b) = (self.and(a, Word::Const(mask)), self.and(b, Word::Const(!mask)));
            return self.or(a, b);
        }
        self.word(Op::v_bfi_b32, &[mask.into(), a.into(), b.into()])
    }

    /// Shifts count modulo 32.
    pub fn shl(&mut self, a: Word, count: Word) -> Word {
        let zeros = match (a.constant(), count.constant().map(|count| count % 32)) {
            (Some(0), _) | (_, Some(0)) => return a,
            (Some(a), Some(count)) => return Word::Const(a << count),
            (_, Some(count)) => self.zeros(a) << count | low_mask(count),
            _ => 0,
        };
        let result = self.shift(Op::s_lshl_b32, Op::v_lshlrev_b32, a, count);
        if let Some(count) = count.constant() {
            self.note_origin(result, Origin::Shifted(a, count as u8 % 32));
        }
        self.note(result, zeros, 1)
    }

    pub fn shr(&mut self, a: Word, count: Word, signed: bool) -> Word {
        match count.constant() {
            Some(count) => self.field(a, count % 32, 32 - count % 32, signed),
            None => self.plain_shr(a, count, signed),
        }
    }

    fn plain_shr(&mut self, a: Word, count: Word, signed: bool) -> Word {
        if signed {
            return self.shift(Op::s_ashr_i32, Op::v_ashrrev_i32, a, count);
        }
        let result = self.shift(Op::s_lshr_b32, Op::v_lshrrev_b32, a, count);
        self.note(result, !low_mask(32 - self.zeros(a).leading_ones()), 1)
    }

    fn shift(&mut self, scalar: Op, reversed: Op, a: Word, count: Word) -> Word {
        let count = self.low_bits_source(count, 5);
        if self.all_scalar(&[a, count]) {
            self.word(scalar, &[a.into(), count.into()])
        } else {
            self.word(reversed, &[count.into(), a.into()])
        }
    }

    /// A word with the same lowest `bits`, without the masking that a reader of those alone does not need.
    pub fn low_bits_source(&self, word: Word, bits: u32) -> Word {
        match self.origin(word) {
            Origin::Field(field) if field.offset == 0 && u32::from(field.bits) >= bits => field.of,
            Origin::Insert { into, offset, .. } if u32::from(offset) >= bits => into,
            _ => word,
        }
    }

    /// The lowest `bits` of `word`, extended.
    pub fn extend(&mut self, word: Word, bits: u32, signed: bool) -> Word {
        self.field(word, 0, bits, signed)
    }

    /// The `bits` of `word` from `offset`, extended.
    pub fn field(&mut self, word: Word, offset: u32, bits: u32, signed: bool) -> Word {
        let end = offset + bits;
        let signed = signed && self.zeros(word) >> (end - 1) & 1 == 0;
        let is_extended = if signed { self.fits_signed(word, end) } else { self.fits_unsigned(word, end) };
        if let Some(all) = word.constant() {
            let top = all << (32 - end);
            return Word::Const(if signed { (top as i32 >> (32 - bits)) as u32 } else { top >> (32 - bits) });
        } else if offset == 0 && is_extended {
            return word;
        } else if !self.zeros(word) >> offset & low_mask(bits) == 0 {
            return Word::ZERO;
        } else if let Some(result) = self.field_of_origin(word, offset, bits, signed) {
            return result;
        }
        let result = if is_extended {
            self.plain_shr(word, Word::Const(offset), signed)
        } else {
            self.extract(word, offset, bits, signed)
        };
        let zeros = self.zeros(word) >> offset & low_mask(bits) | if signed { 0 } else { !low_mask(bits) };
        self.note(result, zeros, if signed { 33 - bits } else { 1 });
        self.note_origin(result, Origin::Field(Field { of: word, offset: offset as u8, bits: bits as u8, signed }))
    }

    /// The same field, taken from what `word` was made of. Origins are resolved when noted, so this ends soon.
    fn field_of_origin(&mut self, word: Word, offset: u32, bits: u32, signed: bool) -> Option<Word> {
        match self.origin(word) {
            Origin::Field(inner) => {
                let left = u32::from(inner.bits).checked_sub(offset).filter(|&left| left > 0)?;
                // Above the inner field lie zeros or copies of its sign, which only the same extension gives again.
                let signed =
                    if bits <= left { signed } else { Some(inner.signed).filter(|&inner| signed || !inner)? };
                Some(self.field(inner.of, u32::from(inner.offset) + offset, bits.min(left), signed))
            }
            Origin::Shifted(of, count) => Some(self.field(of, offset.checked_sub(count.into())?, bits, signed)),
            Origin::Insert { into, value, offset: start, bits: width } => {
                let (start, end) = (u32::from(start), u32::from(start + width));
                if start <= offset && offset + bits <= end {
                    Some(self.field(value, offset - start, bits, signed))
                } else {
                    (offset + bits <= start).then(|| self.field(into, offset, bits, signed))
                }
            }
            _ => None,
        }
    }

    fn extract(&mut self, word: Word, offset: u32, bits: u32, signed: bool) -> Word {
        match (offset, bits, signed) {
            (0, _, false) => self.either(Op::s_and_b32, Op::v_and_b32, &[Word::Const(low_mask(bits)), word]),
            _ if !self.is_scalar(word) => self
                .word(if signed { Op::v_bfe_i32 } else { Op::v_bfe_u32 }, &[word.into(), offset.into(), bits.into()]),
            (0, 8, true) => self.word(Op::s_sext_i32_i8, &[word.into()]),
            (0, 16, true) => self.word(Op::s_sext_i32_i16, &[word.into()]),
            _ => self
                .word(if signed { Op::s_bfe_i32 } else { Op::s_bfe_u32 }, &[word.into(), (bits << 16 | offset).into()]),
        }
    }

    /// The low dword of the pair, shifted right.
    pub fn funnel_shift(&mut self, high: Word, low: Word, count: Word) -> Word {
        if count.constant().is_some_and(|count| count % 32 == 0) {
            return low;
        } else if high == Word::ZERO {
            return self.shr(low, count, false);
        } else if !self.all_scalar(&[high, low, count]) {
            let count = self.low_bits_source(count, 5);
            return self.word(Op::v_alignbit_b32, &[high.into(), low.into(), count.into()]);
        }
        let count = self.extend(count, 5, false);
        self.pair(Op::s_lshr_b64, &[[low, high].into(), count.into()])[0]
    }
}

pub fn constant_last(a: Word, b: Word) -> (Word, Word) {
    if a.constant().is_some() { (b, a) } else { (a, b) }
}
