//! Numbers, in every spelling that some release of LLVM has.

use amdc_ir::{Result, Type};

use super::Reader;
use super::cursor::hexadecimal;
use crate::lower::{float_bits, fraction_bits, low_mask};
use crate::types::Ty;

impl Reader<'_> {
    /// Passes a literal of at most 64 bits, if `ty` is such a scalar and one is here.
    #[inline]
    pub(super) fn scalar_literal(&mut self, ty: Ty) -> Option<u64> {
        let single = ty.single().filter(|single| !single.is_vector())?;
        if single.is_float() {
            let (bits, length) = float_literal(self.text.rest(), single)?;
            self.text.advance(length);
            Some(bits)
        } else if single.space().is_some() {
            self.text.eat_word(b"null").then_some(0)
        } else if ty.is_int() {
            self.text.integer().or_else(|| self.worded_integer(ty)).map(|bits| bits & low_mask(ty.bits()))
        } else {
            None
        }
    }

    fn worded_integer(&mut self, ty: Ty) -> Option<u64> {
        self.text.keyword(|word| match word {
            b"true" | b"false" if ty == Ty::BOOL => Some((word == b"true").into()),
            _ => hexadecimal_limbs(word, 1).map(|limbs| limbs[0]),
        })
    }

    /// Whether an integer of any width may start here.
    pub(super) fn at_integer(&self) -> bool {
        matches!(self.text.rest(), [b'-' | b'0'..=b'9', ..] | [b'u' | b's', b'0', b'x', ..])
    }

    /// The limbs of a literal of more than 64 bits.
    pub(super) fn wide_literal(&mut self, ty: Ty) -> Result<Vec<u64>> {
        let count = ty.bits().div_ceil(64) as usize;
        let literal = self.text.keyword(|word| hexadecimal_limbs(word, count).or_else(|| decimal_limbs(word, count)));
        let Some(mut limbs) = literal else { return self.text.expected("an integer") };
        limbs[ty.bits() as usize / 64..].iter_mut().for_each(|top| *top &= low_mask(ty.bits() % 64));
        Ok(limbs)
    }
}

/// The bits of the float that starts `rest`, and its length.
pub(super) fn float_literal(rest: &[u8], ty: Type) -> Option<(u64, usize)> {
    let mut length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
    let (sign, quiet) = (1 << (ty.bits() - 1), 1 << (fraction_bits(ty) - 1));
    let infinity = |written: u8| (sign - 2 * quiet) | if written == b'-' { sign } else { 0 };
    let own_bits = |digits| hexadecimal(digits).filter(|&bits| bits <= ty.lane_mask());
    let bits = match &rest[..length] {
        [b'f', b'0', b'x', digits @ ..] if digits.len() as u32 == ty.bits() / 4 => own_bits(digits)?,
        [b'0', b'x', b'H', digits @ ..] if ty == Type::F16 => own_bits(digits)?,
        [b'0', b'x', b'R', digits @ ..] if ty == Type::BF16 => own_bits(digits)?,
        [b'0', b'x', digits @ ..] if !digits.contains(&b'.') => float_bits(ty, f64::from_bits(hexadecimal(digits)?)),
        word @ (b"+inf" | b"-inf") => infinity(word[0]),
        word @ (b"+qnan" | b"-qnan") => infinity(word[0]) | quiet,
        word @ (b"+nan" | b"-nan" | b"+snan" | b"-snan") => {
            let inside = rest[length..].strip_prefix(b"(0x")?;
            let digits = inside.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
            let payload = hexadecimal(&inside[..digits]).filter(|&payload| payload < quiet)?;
            let fraction = if word[1] == b's' { payload } else { payload | quiet };
            length += digits + 4;
            (fraction != 0 && inside.get(digits) == Some(&b')')).then_some(infinity(word[0]) | fraction)?
        }
        word @ ([b'0'..=b'9', ..] | [b'-' | b'+', b'0'..=b'9', ..]) => {
            let word = str::from_utf8(word).ok()?;
            match word.split_once("0x") {
                Some((sign, digits)) => float_bits(ty, hexadecimal_float(sign, digits)?),
                // By way of a double, it would be rounded twice.
                None if ty == Type::F32 => word.parse::<f32>().ok()?.to_bits().into(),
                None => float_bits(ty, word.parse().ok()?),
            }
        }
        _ => return None,
    };
    Some((bits, length))
}

fn limbs_of(digits: &[u8], radix: u32, sign: i128, count: usize) -> Option<Vec<u64>> {
    let mut limbs = vec![0; count];
    for &digit in digits {
        let mut carry = sign * i128::from(char::from(digit).to_digit(radix)?);
        for limb in &mut limbs {
            carry += i128::from(*limb) * i128::from(radix);
            (*limb, carry) = (carry as u64, carry >> 64);
        }
    }
    (!digits.is_empty()).then_some(limbs)
}

fn decimal_limbs(word: &[u8], count: usize) -> Option<Vec<u64>> {
    word.strip_prefix(b"-").map_or_else(|| limbs_of(word, 10, 1, count), |digits| limbs_of(digits, 10, -1, count))
}

/// `u0x80`, or `s0x80`, whose highest set bit is its sign.
fn hexadecimal_limbs(word: &[u8], count: usize) -> Option<Vec<u64>> {
    let [kind @ (b'u' | b's'), b'0', b'x', digits @ ..] = word else { return None };
    let mut limbs = limbs_of(digits, 16, 1, count)?;
    if let (b's', Some(top)) = (kind, limbs.iter().rposition(|&limb| limb != 0)) {
        limbs[top] |= u64::MAX << limbs[top].ilog2();
        limbs[top + 1..].fill(u64::MAX);
    }
    Some(limbs)
}

/// What follows the `0x` of `-0x1.8p3`.
fn hexadecimal_float(sign: &str, digits: &str) -> Option<f64> {
    let (mantissa, exponent) = digits.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.')?;
    let fraction = fraction.trim_end_matches('0');
    let mantissa = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()? as f64;
    let exponent = (i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64).clamp(-2000, 2000) as i32;
    // A denormal's power of two may itself be too small for a double.
    let size = mantissa * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2);
    match sign {
        "" | "+" => Some(size),
        "-" => Some(-size),
        _ => None,
    }
}
