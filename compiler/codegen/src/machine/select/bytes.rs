//! Puts bytes and halves together into dwords.

use amdc_isa::Op;
use smallvec::SmallVec;

use super::emitter::Emitter;
use super::word::{Origin, Word, low_mask};

/// The selector with which `v_perm_b32` gives a byte of zeros.
const ZERO_BYTE: u32 = 0x0c;

/// A byte of a word.
type Byte = (Word, u32);

impl Emitter<'_> {
    /// The word that the low `bits` of `word` were taken from, and the byte at which they start there.
    pub fn byte_source(&self, word: Word, bits: u32) -> Byte {
        match self.origin(word) {
            Origin::Field(field) if field.offset % 8 == 0 && u32::from(field.bits) >= bits => {
                (field.of, u32::from(field.offset) / 8)
            }
            _ => (self.low_bits_source(word, bits), 0),
        }
    }

    /// One dword of `lanes`, each of 8 or 16 `bits`. What they leave of it may hold anything.
    pub fn pack(&mut self, lanes: &[Word], bits: u32) -> Word {
        let mut bytes: SmallVec<[Byte; 4]> = SmallVec::new();
        for &lane in lanes {
            let (word, first) = self.byte_source(lane, bits);
            bytes.extend((first..first + bits / 8).map(|byte| (word, byte)));
        }
        let base = bytes[0].0;
        if bytes.iter().zip(0..).all(|(&(word, byte), place)| word == Word::Undef || (word, byte) == (base, place)) {
            return base;
        } else if lanes.len() > 2
            && !self.all_scalar(lanes)
            && let Some(result) = self.permute(&bytes)
        {
            return result;
        }
        let mut result = self.low_bits_source(lanes[0], bits);
        for (index, &lane) in (1..).zip(&lanes[1..]) {
            result = self.append_bits(result, lane, index * bits, bits);
        }
        result
    }

    /// The low `offset` bits of `into`, then `bits` of `value`. What lies above may hold anything.
    pub fn append_bits(&mut self, into: Word, value: Word, offset: u32, bits: u32) -> Word {
        let constant = value.constant().map(|value| value & low_mask(bits));
        if value == Word::Undef {
            return into;
        } else if into.constant().is_some_and(|into| into & low_mask(offset) == 0) {
            let value = self.low_bits_source(value, bits);
            return self.shl(value, Word::Const(offset));
        } else if let Some(value) = constant.filter(|&value| value == 0 || self.is_scalar(into)) {
            let low = self.extend(into, offset, false);
            return self.or(low, Word::Const(value << offset));
        }
        let result = if self.all_scalar(&[into, value]) {
            self.append_scalar(into, value, offset, bits)
        } else {
            self.insert_vector(into, value, offset, bits)
        };
        // Only the vector form keeps the bits above.
        if offset + bits < 32 && self.is_scalar(result) {
            return result;
        }
        self.note_origin(result, Origin::Insert { into, value, offset: offset as u8, bits: bits as u8 })
    }

    fn append_scalar(&mut self, into: Word, value: Word, offset: u32, bits: u32) -> Word {
        if (offset, bits) == (16, 16) && self.has(Op::s_pack_ll_b32_b16) {
            let (op, low, high) = match (self.byte_source(into, 16), self.byte_source(value, 16)) {
                ((low, 2), (high, 2)) => (Op::s_pack_hh_b32_b16, low, high),
                (_, (high, 2)) => (Op::s_pack_lh_b32_b16, into, high),
                _ => (Op::s_pack_ll_b32_b16, into, self.low_bits_source(value, 16)),
            };
            return self.word(op, &[low.into(), high.into()]);
        }
        let low = self.extend(into, offset, false);
        let high = self.shl(self.low_bits_source(value, bits), Word::Const(offset));
        // Not `or`, which may return an operand: the result must be a register of its own.
        self.word(Op::s_or_b32, &[low.into(), high.into()])
    }

    fn insert_vector(&mut self, into: Word, value: Word, offset: u32, bits: u32) -> Word {
        let (source, first) = self.byte_source(value, bits);
        let is_last = offset + bits == 32;
        let (base, base_first) = if is_last { self.byte_source(into, offset) } else { (into, 0) };
        if is_last && first == 0 && base_first == offset.abs_diff(32) / 8 {
            return self.word(Op::v_alignbit_b32, &[source.into(), base.into(), bits.into()]);
        } else if is_last
            && (first, base_first) == (0, 0)
            && self.fits_unsigned(base, offset)
            && self.has(Op::v_lshl_or_b32)
        {
            return self.word(Op::v_lshl_or_b32, &[source.into(), offset.into(), base.into()]);
        }
        let pick = |byte: u32| match byte.checked_sub(offset / 8) {
            Some(index) if index < bits / 8 => 4 + first + index,
            _ => base_first + byte,
        };
        let selector = (0..4).fold(0, |selector, byte| selector | pick(byte) << (8 * byte));
        self.word(Op::v_perm_b32, &[source.into(), base.into(), selector.into()])
    }

    /// One `v_perm_b32`, if the bytes come from at most two words.
    pub fn permute(&mut self, bytes: &[Byte]) -> Option<Word> {
        let mut words: SmallVec<[Word; 4]> = SmallVec::new();
        let mut selector = 0;
        for (place, &(word, byte)) in (0..).zip(bytes) {
            let is_zero = self.zeros(word) >> (8 * byte) & 0xff == 0xff;
            if !is_zero && !words.contains(&word) {
                words.push(word);
            }
            let index = words.iter().position(|&other| other == word).filter(|_| !is_zero);
            selector |= index.map_or(ZERO_BYTE, |index| 4 * index as u32 + byte) << (8 * place);
        }
        let word = |index: usize| words.get(index).copied().unwrap_or(Word::ZERO);
        (words.len() <= 2).then(|| self.word(Op::v_perm_b32, &[word(1).into(), word(0).into(), selector.into()]))
    }
}
