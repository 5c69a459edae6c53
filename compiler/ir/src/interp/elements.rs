//! The numbers that are packed into the operands of products, and conversions of the smallest floats.

use super::{Outcome, floats};
use crate::float::{decode, encode, power_of_two};
use crate::{Dot, Element, Type};

/// Element `index` of `bytes`.
pub(super) fn field(bytes: &[u8], index: usize, bits: u32) -> u64 {
    let first = index * bits as usize;
    let window = bytes[first / 8..].iter().take(9).rev().fold(0, |window, &byte| window << 8 | u128::from(byte));
    (window >> (first % 8)) as u64 & u64::MAX >> (64 - bits)
}

pub(super) fn set_field(bytes: &mut [u8], index: usize, bits: u32, code: u64) {
    for (bit, at) in (0..bits).zip(index * bits as usize..) {
        bytes[at / 8] = bytes[at / 8] & !(1 << (at % 8)) | ((code >> bit & 1) as u8) << (at % 8);
    }
}

/// The number that `code` stands for. Every one fits an `f64`.
pub(super) fn number(element: Element, code: u64) -> f64 {
    use Element::*;
    let bits = element.bits();
    let (fraction, bias) = match (element, element.float_type()) {
        (Xf32, _) => return decode(Type::F32, code & !0x1fff),
        (_, Some(ty)) => return decode(ty, code),
        _ if element.is_unsigned() => return code as f64,
        _ if element.is_int() => return ((code << (64 - bits)) as i64 >> (64 - bits)) as f64,
        (Fp8, _) => (3, 7),
        (Fp8Fnuz, _) => (3, 8),
        (Bf8, _) => (2, 15),
        (Bf8Fnuz, _) => (2, 16),
        (Fp6, _) => (3, 1),
        (Bf6, _) => (2, 3),
        _ => (1, 1),
    };
    let size = code & ((1 << (bits - 1)) - 1);
    let (exponent, units) = ((size >> fraction) as i32, size & ((1 << fraction) - 1));
    let magnitude = match (element, size) {
        (Fp8, 0x7f) | (Bf8, 0x7d..) => f64::NAN,
        (Bf8, 0x7c) => f64::INFINITY,
        (Fp8Fnuz | Bf8Fnuz, 0) if code != 0 => f64::NAN,
        _ => (units | u64::from(exponent > 0) << fraction) as f64 * power_of_two(exponent.max(1) - bias - fraction),
    };
    if size == code { magnitude } else { -magnitude }
}

/// The nearest float of 8 bits, ties to the even code.
pub(super) fn to_fp8(element: Element, x: f64, saturates: bool) -> u64 {
    let largest = (0..0x80).rev().find(|&code| number(element, code).is_finite()).unwrap_or(0);
    // Rounding goes on as if there were one more number.
    let size = |code: u64| match code > largest {
        true => 2.0 * number(element, largest) - number(element, largest - 1),
        false => number(element, code),
    };
    let rounds_down = |&code: &u64| {
        let middle = size(code).midpoint(size(code + 1));
        x.abs() < middle || x.abs() == middle && code.is_multiple_of(2)
    };
    let code = (0..=largest).find(rounds_down).unwrap_or(largest + u64::from(!saturates));
    match element.is_fnuz() {
        true if !x.is_finite() => 0x80,
        true if code == 0 => 0,
        _ => u64::from(x.is_sign_negative()) << 7 | if x.is_nan() { 0x7f } else { code },
    }
}

/// A sum of `ty`, with the products of `pairs` added.
pub(super) fn sum_of_products(ty: Type, start: f64, pairs: impl Iterator<Item = (f64, f64)>) -> u64 {
    let add = |sum: f64, (a, b): (f64, f64)| match ty {
        Type::F64 => a.mul_add(b, sum),
        _ => decode(Type::F32, encode(Type::F32, floats::sum_to_odd(a * b, sum))),
    };
    encode(ty, pairs.fold(start, add))
}

/// Likewise for integers, which wrap unless there are `limits`.
pub(super) fn whole_sum(start: f64, pairs: impl Iterator<Item = (f64, f64)>, limits: Option<[i64; 2]>) -> u64 {
    let sum = pairs.fold(start as i64, |sum, (a, b)| sum + a as i64 * b as i64);
    limits.map_or(sum, |[least, most]| sum.clamp(least, most)) as u64
}

pub(super) const SIGNED_LIMITS: [i64; 2] = [i32::MIN as i64, i32::MAX as i64];

pub(super) fn dot(dot: Dot, ty: Type, [a, b]: [&[u8]; 2], sum: u64) -> Outcome {
    let bits = dot.a.bits();
    let pairs =
        (0..32 / bits as usize).map(|at| (number(dot.a, field(a, at, bits)), number(dot.b, field(b, at, bits))));
    Outcome::exact(if ty.is_float() {
        sum_of_products(ty, decode(ty, sum), pairs)
    } else if dot.a.is_unsigned() && dot.b.is_unsigned() {
        whole_sum(sum as f64, pairs, dot.clamp.then_some([0, u32::MAX.into()]))
    } else {
        whole_sum(number(Element::I32, sum), pairs, dot.clamp.then_some(SIGNED_LIMITS))
    })
}

pub(super) fn permute_bytes(high: u64, low: u64, selectors: u64) -> u64 {
    let bytes = (high << 32 | low).to_le_bytes();
    let chosen = (selectors as u32).to_le_bytes().map(|selector| match usize::from(selector) {
        index @ ..8 => bytes[index],
        index @ ..12 => (bytes[2 * (index - 8) + 1] as i8 >> 7) as u8,
        12 => 0,
        _ => 255,
    });
    u32::from_le_bytes(chosen).into()
}
