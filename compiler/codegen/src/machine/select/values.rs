//! What each IR value has become, and the operations that only rename or choose dwords.

use amdc_ir::{Function, Node, Op, Result, Type, Value};
use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::{SmallVec, smallvec};

use super::Selector;
use super::condition::{Bool, Holder};
use super::word::{Origin, Pair, Word, low_mask, pair_of};
use crate::machine::mir::Bank;
use crate::middle::shape::{Class, Layout};

/// The dwords of a value, as they lie in memory.
pub type Words = SmallVec<[Word; 4]>;

#[inline]
pub fn one_word(word: Word) -> Words {
    Words::from_buf_and_len([word; 4], 1)
}

pub fn dwords(ty: Type) -> usize {
    ty.bits().div_ceil(32) as usize
}

#[derive(Clone, Copy, Default)]
struct Entry {
    /// Where it is in `words`, or for a `bool` in `bools`.
    index: Option<u32>,
    uses: u32,
    /// Whether some user reads more than its low dword.
    high_is_used: bool,
}

#[derive(Default)]
pub struct Table {
    entries: SecondaryMap<Value, Entry>,
    words: Vec<Word>,
    bools: Vec<Bool>,
    /// The work-item and workgroup ids that are read.
    pub local_ids: [bool; 3],
    pub group_ids: [bool; 3],
}

impl Table {
    /// Forgets the last function, and counts the uses in this one.
    pub fn reset(&mut self, function: &Function, layout: &Layout) {
        self.entries.clear();
        self.entries.resize(function.values.len());
        self.words.clear();
        self.bools.clear();
        (self.local_ids, self.group_ids) = Default::default();
        for data in layout.places.values().map(|place| &function[place.source]) {
            for node in data.insts.iter().map(|&inst| &function[inst]) {
                node.args.iter().for_each(|&arg| self.count(arg, node.op != Op::Trunc));
                match node.op {
                    Op::LocalId(dim) => self.local_ids[dim as usize] = true,
                    Op::GroupId(dim) => self.group_ids[dim as usize] = true,
                    _ => {}
                }
            }
            data.terminator.uses().for_each(|value| self.count(value, true));
        }
    }

    fn count(&mut self, value: Value, reads_high: bool) {
        let entry = &mut self.entries[value];
        entry.uses += 1;
        entry.high_is_used |= reads_high;
    }

    pub fn uses(&self, value: Value) -> u32 {
        self.entries[value].uses
    }

    pub fn high_is_used(&self, value: Value) -> bool {
        self.entries[value].high_is_used
    }

    pub fn set(&mut self, value: Value, words: &[Word]) {
        self.entries[value].index = Some(self.words.len() as u32);
        match *words {
            [only] => self.words.push(only),
            _ => self.words.extend_from_slice(words),
        }
    }

    pub fn set_bool(&mut self, value: Value, result: Bool) {
        self.entries[value].index = Some(self.bools.len() as u32);
        self.bools.push(result);
    }
}

impl Selector<'_> {
    #[inline]
    pub fn words(&mut self, value: Value) -> Words {
        let mut words = self.held_words(value);
        if self.accumulators.is_some() {
            words.iter_mut().for_each(|word| *word = self.e.readable(*word));
        }
        words
    }

    /// The words where they are, which may be in AGPRs.
    pub fn held_words(&mut self, value: Value) -> Words {
        let node = &self.function[value];
        match self.values.entries[value].index {
            Some(index) => match self.values.words[index as usize..][..dwords(node.ty)] {
                [only] => one_word(only),
                ref words => Words::from_slice(words),
            },
            None => self.materialise(value, node),
        }
    }

    pub fn word(&mut self, value: Value) -> Word {
        match (self.values.entries[value].index, self.function[value].op) {
            (Some(index), _) if self.accumulators.is_none() => self.values.words[index as usize],
            (None, Op::Const(bits)) => Word::Const(bits as u32),
            _ => self.words(value)[0],
        }
    }

    pub fn pair(&mut self, value: Value) -> Pair {
        match (self.values.entries[value].index.map(|index| index as usize), self.function[value].op) {
            (Some(index), _) if self.accumulators.is_none() => [self.values.words[index], self.values.words[index + 1]],
            (None, Op::Const(bits)) => pair_of(bits),
            _ => {
                let words = self.words(value);
                [words[0], words[1]]
            }
        }
    }

    pub fn bool(&mut self, value: Value) -> Bool {
        match (self.values.entries[value].index, self.function[value].op) {
            (Some(index), _) => self.values.bools[index as usize],
            (None, Op::Param) => {
                let byte = self.parameter(value)[0];
                let bit = self.e.extend(byte, 1, false);
                self.e.compare(amdc_ir::IntCond::Ne, bit, Word::ZERO, 32)
            }
            _ => Bool::constant(self.function.as_const(value) == Some(1)),
        }
    }

    /// The words of a value that no instruction defines.
    fn materialise(&mut self, value: Value, node: &Node) -> Words {
        let mut words: Words = smallvec![Word::Undef; dwords(node.ty)];
        let mut put = |first_bit: u32, bits: u64| {
            for (index, word) in words[first_bit as usize / 32..].iter_mut().take(dwords(node.ty.lane())).enumerate() {
                let part = bits.checked_shr(32 * index as u32).unwrap_or(0) as u32;
                *word = Word::Const(word.constant().unwrap_or(0) | part << (first_bit % 32));
            }
        };
        match node.op {
            Op::Const(bits) => put(0, bits),
            Op::ConstVector => {
                let lanes =
                    (0..).zip(&node.args).filter_map(|(index, &lane)| Some((index, self.function.as_const(lane)?)));
                lanes.for_each(|(index, bits)| put(index * node.ty.lane_bits(), bits));
            }
            Op::Global(_) | Op::Stack(_) | Op::FunctionAddress(_) => return self.address_of(node),
            Op::Param => return self.parameter(value),
            _ => {}
        }
        words
    }

    /// Records the result of an instruction, in the bank that its class asks for. Registers from `first_new` were made
    /// for it, and so share what is known of it.
    pub fn define(&mut self, value: Value, mut words: Words, first_new: usize) {
        if self.job.shape.classes[value] == Class::Scalar {
            for word in &mut words {
                if !self.e.is_scalar(*word) {
                    *word = self.e.readable(*word);
                    *word = Word::Reg(self.e.reg_in(Bank::Scalar, *word));
                }
            }
        }
        self.apply_known_bits(value, &mut words, first_new);
        self.values.set(value, &words);
    }

    pub fn apply_known_bits(&mut self, value: Value, words: &mut [Word], first_new: usize) {
        let bits = self.function.ty(value).bits();
        let Some(known) = self.job.facts.get(value).map(|facts| facts.known).filter(|_| bits <= 64) else { return };
        if known.zero.trailing_zeros() >= bits && known.one == 0 && known.sign_bits <= 1 {
            return;
        }
        for (half, word) in (0..).zip(words) {
            let width = (bits - 32 * half).min(32);
            let (zeros, ones) =
                ((known.zero >> (32 * half)) as u32 & low_mask(width), (known.one >> (32 * half)) as u32);
            if zeros | ones == low_mask(width) {
                *word = Word::Const(ones);
            } else if matches!(*word, Word::Reg(reg) if reg.index() >= first_new) {
                let above = bits - 32 * half - width;
                let sign_bits = if width == 32 { u32::from(known.sign_bits).saturating_sub(above) } else { 1 };
                self.e.note(*word, zeros, sign_bits);
            }
        }
    }

    /// Whether a 64-bit value is a sign-extended 32-bit one.
    pub fn fits_i32(&self, value: Value) -> bool {
        self.job.facts.get(value).is_some_and(|facts| facts.known.signed_width() <= 32)
    }

    pub fn define_bool(&mut self, value: Value, result: Bool) {
        let is_scalar = self.job.shape.classes[value] == Class::Scalar;
        let result = if is_scalar { self.e.scalar_form(result) } else { result };
        self.values.set_bool(value, result);
    }

    pub fn select_bool(&mut self, node: &Node) -> Result<Bool> {
        match node.op {
            Op::Icmp(cond) => return Ok(self.compare_integers(cond, node.args[0], node.args[1])),
            Op::Fcmp(_) | Op::Fclass => return self.compare_floats(node),
            Op::InSpace(space) => return Ok(self.is_in_space(node.args[0], space)),
            _ => {}
        }
        let args: SmallVec<[Bool; 3]> = node.args.iter().map(|&arg| self.bool(arg)).collect();
        Ok(match node.op {
            Op::Opaque => args[0],
            Op::And => self.e.and_bools(args[0], args[1]),
            Op::Or => self.e.or_bools(args[0], args[1]),
            Op::Xor => self.e.xor_bools(args[0], args[1]),
            Op::Select => {
                let (yes, no) = (self.e.and_bools(args[0], args[1]), self.e.and_bools(!args[0], args[2]));
                self.e.or_bools(yes, no)
            }
            _ => {
                let word = self.e.bool_to_word(args[0]);
                Holder::Lane(Word::Reg(self.e.reg_in(Bank::Vector, word))).into()
            }
        })
    }

    pub fn select_move(&mut self, node: &Node) -> Result<Words> {
        let bits = node.ty.lane_bits();
        let mut words: Words = match node.op {
            Op::Select => {
                let (condition, yes, no) =
                    (self.bool(node.args[0]), self.words(node.args[1]), self.words(node.args[2]));
                self.e.choose(condition, &yes, &no)
            }
            Op::Vector if bits >= 32 => node.args.iter().flat_map(|&lane| self.held_words(lane)).collect(),
            Op::Vector => {
                let pack = |lanes: &[Value]| {
                    self.converted_pair(lanes).unwrap_or_else(|| {
                        let words: Words = lanes.iter().map(|&lane| self.word(lane)).collect();
                        self.e.pack(&words, bits)
                    })
                };
                node.args.chunks(32 / bits as usize).map(pack).collect()
            }
            Op::Extract => {
                let Some(lane) = self.function.as_const(node.args[1]) else { return self.unsupported(node) };
                let lane = lane.min((self.function.ty(node.args[0]).lanes() - 1).into()) as u32;
                let words = self.held_words(node.args[0]);
                let (first, offset) = ((lane * bits / 32) as usize, lane * bits % 32);
                match offset {
                    0 => words[first..][..dwords(node.ty)].into(),
                    _ => {
                        let word = self.e.readable(words[first]);
                        smallvec![self.e.field(word, offset, bits, false)]
                    }
                }
            }
            Op::PerLane => self.held_words(node.args[0]).into_iter().map(|word| self.per_lane(word)).collect(),
            Op::Opaque => self.words(node.args[0]).into_iter().map(|word| self.opaque(word)).collect(),
            _ if node.ty.is_bool() || node.ty.is_vector() && node.op == Op::Trunc => return self.unsupported(node),
            _ => self.held_words(node.args[0])[..dwords(node.ty)].into(),
        };
        // An undefined dword reads as 0 by itself and as anything in a tuple, but the uses of a scalar must agree.
        if !node.ty.is_vector() {
            words.iter_mut().filter(|word| **word == Word::Undef).for_each(|word| *word = Word::ZERO);
        }
        Ok(words)
    }

    /// A copy of which nothing is known.
    fn opaque(&mut self, word: Word) -> Word {
        let copy = self.e.fresh_copy(if self.e.is_scalar(word) { Bank::Scalar } else { Bank::Vector }, word);
        self.e.tables.facts[copy].origin = Origin::Unknown;
        Word::Reg(copy)
    }

    fn per_lane(&mut self, word: Word) -> Word {
        if word.constant().is_some() || self.e.is_accumulator(word) {
            word
        } else {
            Word::Reg(self.e.reg_in(Bank::Vector, word))
        }
    }
}
