//! Operations on one lane of floats.
//!
//! Narrow types are worked out in `f64`, which has more than twice their precision, so that rounding a sum, product,
//! quotient or root twice does no harm. Approximate operations give the correctly rounded result, or nearly.

use std::cmp::Ordering;
use std::f64::consts::TAU;

use super::{BROKEN_PROMISE, Outcome};
use crate::float::{decode, encode, encode_integer, format, infinity, power_of_two, quiet_bit, sign_bit};
use crate::{Denormals, Flags, FloatMode, Op, Scalar, Type};

/// Whether `op` keeps the bits of a NaN.
pub(super) fn only_moves_bits(op: Op) -> bool {
    matches!(op, Op::Fneg | Op::Fabs | Op::Copysign)
}

pub(super) fn is_nan(ty: Type, bits: u64) -> bool {
    bits & (sign_bit(ty) - 1) > infinity(ty)
}

/// `op` on operands of type `ty`, where that or `result` is a float.
pub(super) fn evaluate(op: Op, flags: Flags, ty: Type, result: Type, operands: [u64; 3], mode: FloatMode) -> Outcome {
    let outcome = compute(op, flags, ty, result, operands, mode);
    if !flags.has(Flags::NNAN) && !flags.has(Flags::NINF) {
        return outcome;
    }
    let floats = if matches!(op, Op::Ldexp | Op::Fclass | Op::TrigPreop) { &operands[..1] } else { &operands };
    let all = floats.iter().map(|&bits| (ty, bits)).chain([(result, outcome.bits)]);
    let mut numbers = all.filter(|(ty, _)| ty.is_float()).map(|(ty, bits)| decode(ty, bits));
    let broken = numbers.any(|x| (flags.has(Flags::NNAN) && x.is_nan()) || (flags.has(Flags::NINF) && x.is_infinite()));
    outcome.unless(broken, BROKEN_PROMISE)
}

fn flushed(ty: Type, bits: u64, flush: bool) -> u64 {
    if flush && bits & infinity(ty) == 0 { bits & sign_bit(ty) } else { bits }
}

fn compute(op: Op, flags: Flags, ty: Type, result: Type, [a, b, c]: [u64; 3], mut mode: FloatMode) -> Outcome {
    use Op::*;
    if matches!(op, NativeRcp | NativeRsqrt | NativeSqrt | NativeExp2 | NativeLog2 | NativeSin | NativeCos) {
        mode.f32 = Denormals::Flush;
    }
    let [x, y, z] = [a, b, c].map(|bits| decode(ty, flushed(ty, bits, mode.denormals(ty).flushes_inputs())));
    // The largest finite number comes just before infinity.
    let saturated = |bits: u64| {
        let saturates = mode.saturate_f16 && result.scalar() == Scalar::F16;
        bits - u64::from(saturates && bits & !sign_bit(result) == infinity(result))
    };
    let rounded = |number: f64| {
        let bits = flushed(result, encode(result, number), mode.denormals(result).flushes_outputs());
        Outcome::exact(if number.is_finite() { saturated(bits) } else { bits })
    };
    rounded(match op {
        Fneg => return Outcome::exact(a ^ sign_bit(ty)),
        Fabs => return Outcome::exact(a & !sign_bit(ty)),
        Copysign => return Outcome::exact(a & !sign_bit(ty) | b & sign_bit(ty)),
        Fclass => return Outcome::exact(b >> class(ty, a) & 1),
        Fcmp(condition) => {
            let outcome = x.partial_cmp(&y).map_or(8, |order| 1 << (order as i8 + 1));
            return Outcome::exact((condition.outcomes() & outcome != 0).into());
        }
        Uitofp => {
            let broken = flags.has(Flags::NNEG) && ty.signed(a) < 0;
            return Outcome::exact(saturated(encode_integer(result, a.into()))).unless(broken, BROKEN_PROMISE);
        }
        Sitofp => return Outcome::exact(saturated(encode_integer(result, ty.signed(a).into()))),
        Fptoui | Fptosi => return to_integer(x, result, op == Fptosi),
        FrexpExp => return Outcome::exact(split(x).1 as u64),
        Fmin | Fmax => {
            let x_wins = y.is_nan() || (!x.is_nan() && (x.total_cmp(&y) == Ordering::Less) == (op == Fmin));
            let signalling = class(ty, a) == 0 || class(ty, b) == 0;
            return rounded(if x_wins { x } else { y }).unless(signalling, "a signalling NaN may win or lose");
        }
        Fmedian => {
            let mut sorted = [x, y, z].map(|number| if number.is_nan() { f64::NAN.abs() } else { number });
            sorted.sort_by(f64::total_cmp);
            let chosen = sorted[usize::from(!sorted[2].is_nan())];
            let has_other_zero = chosen == 0.0 && sorted.iter().any(|other| other.to_bits() == (-chosen).to_bits());
            let signalling = [a, b, c].iter().any(|&bits| class(ty, bits) == 0);
            let outcome = rounded(chosen).unless(has_other_zero, "either zero may be the median");
            return outcome.unless(signalling, "a signalling NaN may win or lose");
        }
        Fract if x.is_finite() => return Outcome::exact(rounded(x - x.floor()).bits.min(encode(ty, 1.0) - 1)),
        NativeSin | NativeCos => {
            let sine = sine_of_turns(if op == NativeCos { 0.25 - (x - x.round()).abs() } else { x });
            return rounded(sine).unless(x.abs() > 256.0, "the angle is beyond 256 turns");
        }
        Fract => f64::NAN,
        Fadd => x + y,
        Fsub => x - y,
        Fmul => x * y,
        Fdiv => x / y,
        Fma | Fmuladd if ty.scalar() == Scalar::F64 => x.mul_add(y, z),
        Fma | Fmuladd => sum_to_odd(x * y, z),
        Sqrt | NativeSqrt => x.sqrt(),
        Floor => x.floor(),
        Ceil => x.ceil(),
        Ftrunc => x.trunc(),
        Nearest => x.round_ties_even(),
        Canonicalize | Fconvert => x,
        Ldexp if ty.scalar() == Scalar::F16 => scale(x, (b as i32).min(64)),
        Ldexp => scale(x, b as i32),
        FrexpMant => split(x).0,
        Exp2 | NativeExp2 if ty.scalar() == Scalar::F16 && x.is_finite() => libm::exp2(x.min(64.0)),
        Exp2 | NativeExp2 => libm::exp2(x),
        Log2 | NativeLog2 => libm::log2(x),
        NativeRcp => x.recip(),
        NativeRsqrt => x.sqrt().recip(),
        TrigPreop => two_over_pi_segment(a, b),
        _ => unreachable!("`{}` is no float operation", op.name()),
    })
}

/// The number of the bit that `fclass` looks at.
fn class(ty: Type, bits: u64) -> u32 {
    let magnitude = bits & (sign_bit(ty) - 1);
    if is_nan(ty, bits) {
        return (bits & quiet_bit(ty) != 0).into();
    }
    let rank = [1, 1 << format(ty).0, infinity(ty)].iter().filter(|&&least| magnitude >= least).count() as u32;
    if bits == magnitude { 6 + rank } else { 5 - rank }
}

fn to_integer(x: f64, ty: Type, signed: bool) -> Outcome {
    let most = i128::from(ty.lane_mask() >> u32::from(signed));
    let kept = (x as i128).clamp(if signed { -most - 1 } else { 0 }, most);
    let open = ty.scalar() != Scalar::I32 && (x.is_nan() || kept != x as i128);
    Outcome::exact(kept as u64).unless(open, "the number is out of the integer's range")
}

/// The sum, with an odd last bit if it is inexact, so that rounding it again gives the right result.
pub(super) fn sum_to_odd(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let b_part = sum - a;
    let lost = (a - (sum - b_part)) + (b - b_part);
    match lost.partial_cmp(&0.0) {
        Some(Ordering::Greater) if sum.to_bits() & 1 == 0 => sum.next_up(),
        Some(Ordering::Less) if sum.to_bits() & 1 == 0 => sum.next_down(),
        _ => sum,
    }
}

/// A mantissa in [0.5, 1) and its exponent.
fn split(x: f64) -> (f64, i32) {
    if x == 0.0 || !x.is_finite() {
        return (x, 0);
    }
    let lift = if x.is_subnormal() { 64 } else { 0 };
    let bits = (x * power_of_two(lift)).to_bits();
    (f64::from_bits(bits & !(0x7ff << 52) | 1022 << 52), (bits >> 52 & 0x7ff) as i32 - 1022 - lift)
}

/// `x` times 2 to the `power`. Only the last multiplication can round.
fn scale(x: f64, power: i32) -> f64 {
    let (mantissa, exponent) = split(x);
    let exponent = exponent.saturating_add(power).clamp(-1100, 1100);
    mantissa * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2)
}

fn sine_of_turns(turns: f64) -> f64 {
    let halves = (turns.abs() * 2.0).round();
    let sine = libm::sin((turns.abs() - halves / 2.0) * TAU);
    if sine == 0.0 && turns != 0.0 { 0.0 } else { sine * turns.signum() * (1.0 - halves % 2.0 * 2.0) }
}

/// The first 1201 bits after the point.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b0000,
];

fn two_over_pi_segment(bits: u64, segment: u64) -> f64 {
    let exponent = bits >> 52 & 0x7ff;
    let first = (segment % 32 * 53 + exponent.saturating_sub(1077)) as usize;
    let bit = |at: usize| TWO_OVER_PI.get(at / 64).map_or(0, |word| word >> (63 - at % 64) & 1);
    let digits = (first..first + 53).fold(0, |digits, at| digits << 1 | bit(at));
    scale(digits as f64, if exponent >= 1968 { 75 } else { -53 } - first as i32)
}
