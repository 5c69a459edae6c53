//! Ways to damage a file. Most of those for text keep to whole words and lines, so that many results still parse.

use std::ops::Range;

use fastrand::Rng;

const NUMBERS: &[&str] = &[
    "0",
    "1",
    "2",
    "3",
    "7",
    "8",
    "16",
    "17",
    "31",
    "32",
    "33",
    "64",
    "65",
    "255",
    "256",
    "1024",
    "65535",
    "65536",
    "-1",
    "2147483647",
    "-2147483648",
    "4294967295",
    "4294967296",
    "9223372036854775807",
    "18446744073709551615",
    "340282366920938463463374607431768211455",
    "1e999",
    "0x",
];
const TYPES: &[&str] = &[
    "bool", "i1", "i8", "i16", "i24", "i32", "i64", "i128", "f16", "bf16", "f32", "f64", "half", "bfloat", "float",
    "double", "ptr", "i8x3", "i16x2", "i32x16", "i64x2", "f16x2", "boolx4", "buffer", "image", "void", "undef",
    "poison", "null",
];
const NESTS: &[&str] = &["(", "[", "{", "<", "-", "!", "if true {", "[1 x ", "\"", "\u{feff}", "\0", "é"];

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The run of bytes that pass the test, around `at`.
fn run_at(text: &[u8], at: usize, test: impl Fn(u8) -> bool) -> Range<usize> {
    let start = text[..at].iter().rposition(|&byte| !test(byte)).map_or(0, |before| before + 1);
    start..text[at..].iter().position(|&byte| !test(byte)).map_or(text.len(), |length| at + length)
}

/// A word outside the comments that passes the test, if a few tries find one.
fn word(text: &[u8], rng: &mut Rng, test: impl Fn(&[u8]) -> bool) -> Range<usize> {
    let is_comment = |at: usize| text[run_at(text, at, |byte| byte != b'\n').start..at].contains(&b';');
    let mut words = (0..40).map(|_| run_at(text, rng.usize(..=text.len()), is_word));
    words.find(|word| !word.is_empty() && test(&text[word.clone()]) && !is_comment(word.start)).unwrap_or(0..0)
}

fn line(text: &[u8], rng: &mut Rng) -> Range<usize> {
    let line = run_at(text, word(text, rng, |_| true).start, |byte| byte != b'\n');
    line.start..text.len().min(line.end + 1)
}

fn one_of(choices: &[&str], rng: &mut Rng) -> Vec<u8> {
    choices[rng.usize(..choices.len())].into()
}

/// Changes a text in one place, perhaps with a piece of `donor`.
pub(super) fn text(text: &mut Vec<u8>, donor: &[u8], rng: &mut Rng) {
    let is_number = |word: &[u8]| word[0].is_ascii_digit();
    let is_type = |word: &[u8]| TYPES.iter().any(|ty| ty.as_bytes() == word);
    let (any, at) = (word(text, rng, |_| true), rng.usize(..=text.len()));
    let (place, new) = match rng.u8(..16) {
        0..3 => (word(text, rng, is_number), one_of(NUMBERS, rng)),
        3 => (word(text, rng, is_type), one_of(TYPES, rng)),
        4 => {
            // One type for another throughout.
            let (old, new) = (text[word(text, rng, is_type)].to_vec(), one_of(TYPES, rng));
            let words = text.chunk_by(|&a, &b| is_word(a) && is_word(b));
            (0..text.len(), words.flat_map(|word| if word == old { &new } else { word }).copied().collect())
        }
        5..8 => {
            // A word that starts alike is often of the same kind.
            let first = text.get(any.start).copied();
            let new = text[word(text, rng, |word| word.first() == first.as_ref())].to_vec();
            (any, new)
        }
        8 => (any, donor[word(donor, rng, |_| true)].to_vec()),
        9 => (any, Vec::new()),
        10 => (line(text, rng), Vec::new()),
        11 | 12 => {
            let (from, start) = (if rng.u8(..4) == 0 { donor } else { &text[..] }, line(text, rng).start);
            (start..start, from[line(from, rng)].to_vec())
        }
        13 => (at..text.len().min(at + 1), vec![if rng.bool() { rng.u8(32..127) } else { rng.u8(..) }]),
        14 => (at..text.len().min(at + (1 << rng.u8(..12))), Vec::new()),
        _ => (any.start..any.start, one_of(NESTS, rng).repeat([1, 1, 3, 70, 20_000][rng.usize(..5)])),
    };
    text.splice(place, new);
}

/// Changes a binary file in one place.
pub(super) fn binary(bytes: &mut Vec<u8>, rng: &mut Rng) {
    if bytes.is_empty() {
        return;
    }
    let (at, length) = (rng.usize(..bytes.len()), bytes.len() as u64);
    match rng.u8(..20) {
        0..7 => bytes[at] ^= 1 << rng.u8(..8),
        7..11 => bytes[at] = rng.u8(..),
        11..18 => {
            let width = 1 << rng.u8(..4);
            let edges =
                [0, 1, !0, !0 >> 1, 1 << 31, 0xffff_ffff, length, length - 1, rng.u64(..length), 1 << rng.u8(..64)];
            let value = edges[rng.usize(..edges.len())].to_le_bytes();
            bytes[at / width * width..].iter_mut().zip(&value[..width]).for_each(|(byte, new)| *byte = *new);
        }
        18 => {
            let (from, count) = (rng.usize(..bytes.len()), rng.usize(..64));
            let count = count.min(bytes.len() - from.max(at));
            bytes.copy_within(from..from + count, at);
        }
        _ => bytes.truncate(at),
    }
}
