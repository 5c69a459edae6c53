//! The 32-bit pieces that selection works on, and what is known about the registers among them.

use std::hash::BuildHasher;

use amdc_isa as isa;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxBuildHasher;

use crate::machine::mir::{Block, InstId, Operand, Reg};

/// One dword of a value. A value of 8 or 16 bits has the low bits, and the others may hold anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Word {
    Reg(Reg),
    Const(u32),
    /// A trap register that holds the id of a workgroup or a wave.
    Ttmp(u8),
    Undef,
}

impl Word {
    pub const ZERO: Word = Word::Const(0);

    /// Its bits, if it is a constant. What is undefined may as well be 0.
    pub fn constant(self) -> Option<u32> {
        match self {
            Word::Const(bits) => Some(bits),
            Word::Undef => Some(0),
            Word::Reg(_) | Word::Ttmp(_) => None,
        }
    }
}

/// The low and the high dword of a 64-bit value.
pub type Pair = [Word; 2];

pub fn pair_of(bits: u64) -> Pair {
    [Word::Const(bits as u32), Word::Const((bits >> 32) as u32)]
}

pub fn pair_constant([low, high]: Pair) -> Option<u64> {
    Some(u64::from(high.constant()?) << 32 | u64::from(low.constant()?))
}

/// What an ALU instruction is to read, before it is made an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Word(Word),
    Pair(Pair),
    Ready(Operand),
}

impl Source {
    /// A number that is the same for equal sources, and seldom for others.
    #[inline]
    pub fn digest(self) -> u64 {
        let of_word = |word| match word {
            Word::Reg(reg) => u64::from(reg.as_u32()) << 16,
            Word::Const(bits) => u64::from(bits),
            Word::Ttmp(_) | Word::Undef => 0,
        };
        match self {
            Source::Word(word) => of_word(word),
            Source::Pair([low, high]) => of_word(low) ^ of_word(high).rotate_left(24),
            Source::Ready(operand) => FxBuildHasher.hash_one(operand),
        }
    }
}

impl From<Word> for Source {
    fn from(word: Word) -> Source {
        Source::Word(word)
    }
}

impl From<u32> for Source {
    fn from(bits: u32) -> Source {
        Source::Word(Word::Const(bits))
    }
}

impl From<Pair> for Source {
    fn from(pair: Pair) -> Source {
        Source::Pair(pair)
    }
}

impl From<Operand> for Source {
    fn from(operand: Operand) -> Source {
        Source::Ready(operand)
    }
}

impl From<isa::Operand> for Source {
    fn from(operand: isa::Operand) -> Source {
        Source::Ready(operand.into())
    }
}

/// Some neighbouring bits of a word, extended to 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub of: Word,
    pub offset: u8,
    pub bits: u8,
    pub signed: bool,
}

/// How a register's value follows from others, whichever instruction computed it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Unknown,
    Field(Field),
    /// `into`, with its `bits` from `offset` replaced by the low bits of `value`.
    Insert {
        into: Word,
        value: Word,
        offset: u8,
        bits: u8,
    },
    /// A word shifted left by a constant.
    Shifted(Word, u8),
    /// 0 less a word.
    Negated(Word),
    /// A word plus a constant.
    Offset(Word, u32),
    /// A VGPR with the value of an SGPR or a constant, or an SGPR with that of a constant.
    Copy(Word),
}

/// What is known about a register.
#[derive(Clone, Copy, Debug)]
pub struct RegFacts {
    pub block: Block,
    pub definition: PackedOption<InstId>,
    /// Bits that are 0.
    pub zeros: u32,
    /// How many leading bits equal the top one, which counts too.
    pub sign_bits: u8,
    pub origin: Origin,
}

impl Default for RegFacts {
    fn default() -> RegFacts {
        RegFacts { block: Block::from_u32(0), definition: None.into(), zeros: 0, sign_bits: 1, origin: Origin::Unknown }
    }
}

/// A mask of the lowest `count` bits.
pub fn low_mask(count: u32) -> u32 {
    if count >= 32 { u32::MAX } else { (1 << count) - 1 }
}
