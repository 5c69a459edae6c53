//! C's `printf`, with OpenCL's vectors, on the bytes that a kernel has sent.
//!
//! As in ROCclr, the text ends at a conversion that has no argument or no meaning.

use super::little_endian;
use crate::float::{Format, frexp};

#[cfg(test)]
mod tests;

/// A greater width or precision counts as this.
const MOST_DIGITS: usize = 4096;

/// The arguments that are left.
pub(super) struct Arguments<'a> {
    bytes: &'a [u8],
    /// OpenCL's have a size each. HIP's take whole words of eight bytes.
    sizes: Option<&'a [u32]>,
}

impl<'a> Arguments<'a> {
    pub fn in_words(bytes: &'a [u8]) -> Self {
        Self { bytes, sizes: None }
    }

    pub fn of_sizes(bytes: &'a [u8], sizes: &'a [u32]) -> Self {
        Self { bytes, sizes: Some(sizes) }
    }

    pub fn value(&mut self) -> Option<&'a [u8]> {
        self.take(8)
    }

    /// A string lies among the arguments itself.
    pub fn string(&mut self) -> Option<&'a [u8]> {
        let length = |bytes: &[u8]| bytes.iter().position(|&byte| byte == 0);
        let room = self.take(length(self.bytes).map_or(self.bytes.len(), |length| (length + 1).next_multiple_of(8)))?;
        Some(&room[..length(room).unwrap_or(room.len())])
    }

    fn take(&mut self, in_words: usize) -> Option<&'a [u8]> {
        let size = match &mut self.sizes {
            Some(sizes) => *sizes.split_off_first()? as usize,
            None => in_words,
        };
        self.bytes.split_off(..size).filter(|bytes| !bytes.is_empty())
    }
}

/// What follows a `%`.
struct Conversion<'a> {
    flags: &'a [u8],
    to_the_left: bool,
    width: usize,
    precision: Option<usize>,
    lanes: usize,
    /// What a length modifier makes of an integer.
    bits: Option<u32>,
    letter: u8,
}

pub(super) fn format(mut pattern: &[u8], mut arguments: Arguments) -> Vec<u8> {
    let mut text = Vec::new();
    loop {
        text.extend(take_while(&mut pattern, |letter| letter != b'%'));
        if eat(&mut pattern, "%%") {
            text.push(b'%');
            continue;
        }
        let conversion = eat(&mut pattern, "%").then(|| Conversion::parse(&mut pattern, &mut arguments)).flatten();
        if conversion.and_then(|conversion| conversion.write(&mut arguments, &mut text)).is_none() {
            return text;
        }
    }
}

fn take_while<'a>(text: &mut &'a [u8], holds: impl Fn(u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|&&letter| holds(letter)).count());
    taken
}

fn eat(text: &mut &[u8], start: &str) -> bool {
    text.strip_prefix(start.as_bytes()).map(|rest| *text = rest).is_some()
}

/// Digits, or a star for an argument.
fn count(pattern: &mut &[u8], arguments: &mut Arguments) -> Option<isize> {
    let most = MOST_DIGITS as isize;
    if eat(pattern, "*") {
        return Some((little_endian(arguments.value()?) as i32 as isize).clamp(-most, most));
    }
    let digits = take_while(pattern, |letter| letter.is_ascii_digit());
    Some(digits.iter().fold(0, |count, digit| most.min(10 * count + isize::from(digit - b'0'))))
}

impl<'a> Conversion<'a> {
    fn parse(pattern: &mut &'a [u8], arguments: &mut Arguments) -> Option<Self> {
        let flags = take_while(pattern, |letter| b"-+ #0'".contains(&letter));
        let width = count(pattern, arguments)?;
        let precision = if eat(pattern, ".") { count(pattern, arguments)?.try_into().ok() } else { None };
        let lanes = if eat(pattern, "v") { count(pattern, arguments)?.clamp(1, 16) as usize } else { 1 };
        let bits = match take_while(pattern, |letter| b"hljztLq".contains(&letter)) {
            b"" => None,
            b"hh" => Some(8),
            b"h" => Some(16),
            b"hl" => Some(32),
            _ => Some(64),
        };
        let (to_the_left, letter) = (width < 0 || flags.contains(&b'-'), *pattern.split_off_first()?);
        Some(Self { flags, to_the_left, width: width.unsigned_abs(), precision, lanes, bits, letter })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn write(&self, arguments: &mut Arguments, text: &mut Vec<u8>) -> Option<()> {
        if self.letter == b's' {
            let string = arguments.string()?;
            self.pad("", &string[..string.len().min(self.precision.unwrap_or(usize::MAX))], false, text);
            return Some(());
        }
        let (value, is_sized) = (arguments.value()?, arguments.sizes.is_some());
        let size = Some(value.len() / self.lanes.next_power_of_two()).filter(|size| (1..=8).contains(size))?;
        for (lane, bytes) in value.chunks(size).take(self.lanes).enumerate() {
            text.extend((lane > 0).then_some(b','));
            let bits = little_endian(bytes);
            match self.letter.to_ascii_lowercase() {
                b'd' | b'i' | b'u' | b'o' | b'x' => {
                    let own = 8 * size as u32;
                    self.integer(bits, own.min(self.bits.unwrap_or(if is_sized { own } else { 32 })), text);
                }
                b'f' | b'e' | b'g' | b'a' => {
                    let format = [(2, Format::F16), (4, Format::F32), (8, Format::F64)];
                    let (_, format) = format.into_iter().find(|&(bytes, _)| bytes == size)?;
                    self.float(format.value(bits).abs(), bits & format.sign() != 0, text);
                }
                b'c' => self.pad("", &[bits as u8], false, text),
                b'p' if bits == 0 => self.pad("", b"(nil)", false, text),
                b'p' => self.pad("0x", format!("{bits:x}").as_bytes(), true, text),
                b'n' => {}
                _ => return None,
            }
        }
        Some(())
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match is_negative {
            true => "-",
            false if self.has(b'+') => "+",
            false if self.has(b' ') => " ",
            false => "",
        }
    }

    fn pad(&self, prefix: &str, body: &[u8], takes_zeros: bool, text: &mut Vec<u8>) {
        let missing = self.width.saturating_sub(prefix.len() + body.len());
        let [before, zeros, after] = match self.to_the_left {
            true => [0, 0, missing],
            false if takes_zeros && self.has(b'0') => [0, missing, 0],
            false => [missing, 0, 0],
        };
        let run = std::iter::repeat_n;
        text.extend(run(b' ', before).chain(prefix.bytes()).chain(run(b'0', zeros)));
        text.extend(body.iter().copied().chain(run(b' ', after)));
    }

    fn integer(&self, bits: u64, width: u32, text: &mut Vec<u8>) {
        let top = bits << (64 - width);
        let (unsigned, signed) = (top >> (64 - width), top as i64 >> (64 - width));
        let marked = |mark| if self.has(b'#') && unsigned != 0 { mark } else { "" };
        let (prefix, digits) = match self.letter {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            b'x' => (marked("0x"), format!("{unsigned:x}")),
            b'X' => (marked("0X"), format!("{unsigned:X}")),
            _ => ("", unsigned.to_string()),
        };
        let digits = digits.trim_start_matches('0');
        let octal_mark = usize::from(self.letter == b'o' && self.has(b'#'));
        let least = self.precision.unwrap_or(1).max(digits.len() + octal_mark);
        self.pad(prefix, format!("{digits:0>least$}").as_bytes(), self.precision.is_none(), text);
    }

    fn float(&self, magnitude: f64, is_negative: bool, text: &mut Vec<u8>) {
        let (letter, precision) = (self.letter.to_ascii_lowercase(), self.precision.unwrap_or(6));
        let (mut digits, exponent) = match letter {
            _ if magnitude.is_nan() => ("nan".into(), String::new()),
            _ if magnitude.is_infinite() => ("inf".into(), String::new()),
            b'f' => (format!("{magnitude:.precision$}"), String::new()),
            b'e' => scientific(magnitude, precision),
            b'g' => general(magnitude, precision.max(1)),
            _ => hexadecimal(magnitude, self.precision),
        };
        let is_finite = magnitude.is_finite();
        match (self.has(b'#'), digits.contains('.')) {
            (true, false) if is_finite => digits.push('.'),
            (false, true) if letter == b'g' => digits = digits.trim_end_matches('0').trim_end_matches('.').into(),
            _ => {}
        }
        let cased = |text: String| if self.letter == letter { text } else { text.to_ascii_uppercase() };
        let prefix = [self.sign(is_negative), if letter == b'a' && is_finite { "0x" } else { "" }].concat();
        self.pad(&cased(prefix), cased(digits + &exponent).as_bytes(), is_finite, text);
    }
}

/// The digits, and the power of ten once they are rounded.
fn decimal(magnitude: f64, precision: usize) -> (String, i32) {
    let text = format!("{magnitude:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    (digits.into(), exponent.parse().unwrap_or(0))
}

fn scientific(magnitude: f64, precision: usize) -> (String, String) {
    let (digits, exponent) = decimal(magnitude, precision);
    (digits, format!("e{exponent:+03}"))
}

fn general(magnitude: f64, digits: usize) -> (String, String) {
    match decimal(magnitude, digits - 1).1 {
        exponent if (-4..digits as i32).contains(&exponent) => {
            (format!("{magnitude:.*}", (digits as i32 - 1 - exponent) as usize), String::new())
        }
        _ => scientific(magnitude, digits - 1),
    }
}

fn hexadecimal(magnitude: f64, precision: Option<usize>) -> (String, String) {
    const FRACTION_DIGITS: usize = 13;
    let exponent = if magnitude == 0.0 { 0 } else { (frexp(magnitude).1 - 1).max(-1022) };
    let kept = precision.unwrap_or(FRACTION_DIGITS).min(FRACTION_DIGITS);
    let units = crate::float::scale(magnitude, 4 * kept as i32 - exponent).round_ties_even() as u64;
    let digits = format!("{units:0width$x}", width = kept + 1);
    let fraction = format!("{:0<1$}", digits[1..].trim_end_matches('0'), precision.unwrap_or(0));
    let point = if fraction.is_empty() { "" } else { "." };
    (format!("{}{point}{fraction}", &digits[..1]), format!("p{exponent:+}"))
}
