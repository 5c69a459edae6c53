//! Integer division: by multiplication for a constant divisor, and through the hardware's reciprocal otherwise.
//!
//! Quotient and remainder are always built together; value numbering shares the work, and the unused one dies. In the
//! error bounds, `u` is 2^-24: a rounding costs at most `u`, and `native_rcp` at most `2u`.

use amdc_ir::{Flags, IntCond, Op, Type, Value};

use super::integer::negate_if;
use crate::middle::analysis::power_of_two;
use crate::middle::rewrite::{Builder, Inst};

pub(super) fn divide(builder: &mut Builder, inst: Inst, a: Value, b: Value) -> Value {
    let signed = matches!(inst.op, Op::Sdiv | Op::Srem);
    let (quotient, remainder) = match builder.as_const(b) {
        Some(divisor @ 1..) => {
            let quotient = match signed {
                _ if inst.flags.has(Flags::EXACT) => exact_quotient(builder, a, divisor, signed),
                true => signed_quotient(builder, a, inst.ty.signed(divisor)),
                false => unsigned_quotient(builder, a, divisor),
            };
            (quotient, less_product(builder, a, quotient, b))
        }
        _ if signed => signed_division(builder, a, b),
        _ => unsigned_division(builder, a, b),
    };
    if matches!(inst.op, Op::Udiv | Op::Sdiv) { quotient } else { remainder }
}

/// `a - x * y`.
fn less_product(builder: &mut Builder, a: Value, x: Value, y: Value) -> Value {
    let product = builder.binary(Op::Imul, x, y);
    builder.binary(Op::Isub, a, product)
}

/// With nothing left over, dividing by an odd number is multiplying by its inverse.
fn exact_quotient(builder: &mut Builder, a: Value, divisor: u64, signed: bool) -> Value {
    let zeros = divisor.trailing_zeros();
    let odd = if signed { (builder.ty(a).signed(divisor) >> zeros) as u64 } else { divisor >> zeros };
    let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))));
    let shifted = builder.immediate(if signed { Op::Sshr } else { Op::Ushr }, a, zeros.into());
    builder.immediate(Op::Imul, shifted, inverse)
}

fn unsigned_quotient(builder: &mut Builder, a: Value, divisor: u64) -> Value {
    let (ty, largest) = (builder.ty(a), builder.known(a).max());
    let width = ty.bits();
    if largest / divisor <= 1 {
        let reaches = builder.icmp_immediate(IntCond::Uge, a, divisor);
        return builder.cast(Op::Zext, ty, reaches);
    }
    let (factor, shift) = magic(divisor, largest, 0);
    if factor.saturating_mul(largest.into()) >> width == 0 {
        let product = builder.immediate(Op::Imul, a, factor as u64);
        return builder.immediate(Op::Ushr, product, shift.into());
    }
    let (factor, shift) = magic(divisor, largest, width);
    let shift = u64::from(shift - width);
    if factor >> width == 0 {
        let high = builder.immediate(Op::Umulhi, a, factor as u64);
        return builder.immediate(Op::Ushr, high, shift);
    }
    if divisor.is_multiple_of(2) {
        let reduced = builder.immediate(Op::Ushr, a, divisor.trailing_zeros().into());
        return builder.immediate(Op::Udiv, reduced, divisor >> divisor.trailing_zeros());
    }
    // The factor has one bit too many, which stands for adding `a`; halving first keeps that from overflowing.
    let high = builder.immediate(Op::Umulhi, a, factor as u64);
    let gap = builder.binary(Op::Isub, a, high);
    let half_gap = builder.immediate(Op::Ushr, gap, 1);
    let mean = builder.binary(Op::Iadd, half_gap, high);
    builder.immediate(Op::Ushr, mean, shift - 1)
}

fn signed_quotient(builder: &mut Builder, a: Value, divisor: i64) -> Value {
    let (magnitude, width) = (divisor.unsigned_abs(), builder.ty(a).bits());
    let quotient = if magnitude == 1 {
        a
    } else if magnitude.is_power_of_two() {
        let negative = builder.sign_mask(a);
        let bias = builder.immediate(Op::And, negative, magnitude - 1);
        let biased = builder.binary(Op::Iadd, a, bias);
        builder.immediate(Op::Sshr, biased, magnitude.trailing_zeros().into())
    } else {
        let floor = signed_floor(builder, a, magnitude);
        let negative = builder.immediate(Op::Ushr, a, (width - 1).into());
        builder.binary(Op::Iadd, floor, negative)
    };
    if divisor < 0 { builder.negate(quotient) } else { quotient }
}

/// The quotient for `a >= 0`, and one less for the others.
fn signed_floor(builder: &mut Builder, a: Value, divisor: u64) -> Value {
    let (width, largest) = (builder.ty(a).bits(), 1 << (builder.known(a).signed_width() - 1));
    let (factor, shift) = magic(divisor, largest, 0);
    if factor.saturating_mul(largest.into()) >> (width - 1) == 0 && shift < width {
        let product = builder.immediate(Op::Imul, a, factor as u64);
        return builder.immediate(Op::Sshr, product, shift.into());
    }
    let (factor, shift) = magic(divisor, largest, width);
    let mut high = builder.immediate(Op::Smulhi, a, factor as u64);
    if factor >> (width - 1) != 0 {
        high = builder.binary(Op::Iadd, high, a);
    }
    builder.immediate(Op::Sshr, high, (shift - width).into())
}

fn signed_division(builder: &mut Builder, a: Value, b: Value) -> (Value, Value) {
    let (x, y) = (builder.unary(Op::Iabs, a), builder.unary(Op::Iabs, b));
    let (quotient, remainder) = unsigned_division(builder, x, y);
    let signs = builder.binary(Op::Xor, a, b);
    let (differ, negative) = (builder.sign_mask(signs), builder.sign_mask(a));
    (negate_if(builder, quotient, differ), negate_if(builder, remainder, negative))
}

fn unsigned_division(builder: &mut Builder, a: Value, b: Value) -> (Value, Value) {
    match builder.known(a).unsigned_width() {
        _ if builder.ty(a) == Type::I64 => wide_division(builder, a, b),
        0..=20 => small_division(builder, a, b),
        _ if builder.is_varying(b) => two_step_division(builder, a, b),
        _ => reciprocal_division(builder, a, b),
    }
}

/// An unsigned integer as an `f32`, within `u` for `i32` and `2u` for `i64`.
fn approximate(builder: &mut Builder, a: Value) -> Value {
    if builder.ty(a) == Type::I32 {
        return builder.cast(Op::Uitofp, Type::F32, a);
    }
    let (low, high) = builder.halves(a);
    let (low, high, weight) =
        (approximate(builder, low), approximate(builder, high), builder.float(Type::F32, power_of_two(32)));
    builder.flagged(Op::Fmuladd, Flags::NONE, &[high, weight, low])
}

/// `scale / b`, roughly.
fn reciprocal(builder: &mut Builder, b: Value, scale: f64) -> Value {
    let b = approximate(builder, b);
    let reciprocal = builder.unary(Op::NativeRcp, b);
    if scale == 1.0 { reciprocal } else { builder.scale(reciprocal, scale) }
}

/// `a * reciprocal`, cut to an `i32`.
fn estimate(builder: &mut Builder, a: Value, reciprocal: Value) -> Value {
    let a = approximate(builder, a);
    let quotient = builder.binary(Op::Fmul, a, reciprocal);
    builder.cast(Op::Fptoui, Type::I32, quotient)
}

/// `(a + 1/2) / b` is at least `1 / 2b` from every whole number, and an error of `4u` cannot bridge that.
fn small_division(builder: &mut Builder, a: Value, b: Value) -> (Value, Value) {
    let (reciprocal, number, half) =
        (reciprocal(builder, b, 1.0), approximate(builder, a), builder.float(Type::F32, 0.5));
    let centred = builder.binary(Op::Fadd, number, half);
    let product = builder.binary(Op::Fmul, centred, reciprocal);
    let quotient = builder.cast(Op::Fptoui, Type::I32, product);
    // The mask changes nothing; it tells selection that a 24-bit multiplication will do.
    let bounded = builder.immediate(Op::And, quotient, 0xff_ffff);
    (quotient, less_product(builder, a, bounded, b))
}

/// An estimate errs by `6u`. Biased by `8u`, it is never too high, and two in a row leave at most one `b` over.
fn two_step_division(builder: &mut Builder, a: Value, b: Value) -> (Value, Value) {
    let reciprocal = reciprocal(builder, b, 1.0 - power_of_two(-21));
    let first = estimate(builder, a, reciprocal);
    let rest = less_product(builder, a, first, b);
    let second = estimate(builder, rest, reciprocal);
    let (quotient, rest) = (builder.binary(Op::Iadd, first, second), less_product(builder, rest, second, b));
    correct(builder, quotient, rest, b)
}

/// Refines `2^32 / b` by a Newton step in integers, so that most of the work depends on the divisor alone.
fn reciprocal_division(builder: &mut Builder, a: Value, b: Value) -> (Value, Value) {
    let scaled = reciprocal(builder, b, power_of_two(32) - 512.0);
    let (guess, negated) = (builder.cast(Op::Fptoui, Type::I32, scaled), builder.negate(b));
    let error = builder.binary(Op::Imul, negated, guess);
    let step = builder.binary(Op::Umulhi, guess, error);
    let inverse = builder.binary(Op::Iadd, guess, step);
    let quotient = builder.binary(Op::Umulhi, a, inverse);
    let rest = less_product(builder, a, quotient, b);
    let (quotient, rest) = correct(builder, quotient, rest, b);
    correct(builder, quotient, rest, b)
}

/// An estimate errs by `8u`. Biased by `12u`, it is never too high and gains 19 bits, so what is left of the
/// quotient has 64, 45, 26 and 7 bits in turn. The first two estimates are shifted to fit in an `i32`.
fn wide_division(builder: &mut Builder, a: Value, b: Value) -> (Value, Value) {
    let reciprocal = reciprocal(builder, b, 1.0 - 12.0 * power_of_two(-24));
    let (mut quotient, mut rest) = (builder.constant(Type::I64, 0), a);
    for shift in [32, 16, 0, 0] {
        let scaled = if shift == 0 { reciprocal } else { builder.scale(reciprocal, power_of_two(-shift)) };
        let digits = estimate(builder, rest, scaled);
        let digits = builder.cast(Op::Zext, Type::I64, digits);
        let product = builder.binary(Op::Imul, digits, b);
        let [digits, product] = [digits, product].map(|part| builder.immediate(Op::Shl, part, shift as u64));
        (quotient, rest) = (builder.binary(Op::Iadd, quotient, digits), builder.binary(Op::Isub, rest, product));
    }
    correct(builder, quotient, rest, b)
}

/// Moves one more `b` from the remainder to the quotient, if it is there.
fn correct(builder: &mut Builder, quotient: Value, rest: Value, b: Value) -> (Value, Value) {
    let (more, less) = (builder.icmp(IntCond::Uge, rest, b), builder.binary(Op::Isub, rest, b));
    let carry = builder.cast(Op::Zext, builder.ty(b), more);
    let rest = if builder.ty(b) == Type::I32 {
        builder.binary(Op::Umin, rest, less)
    } else {
        builder.select(more, less, rest)
    };
    (builder.binary(Op::Iadd, quotient, carry), rest)
}

/// The factor and the least shift, from `least`, for which `a * factor >> shift` is `a / divisor` up to `largest`.
///
/// The factor is `2^shift / divisor` rounded up. That is right while `largest` times the excess stays below `2^shift`.
fn magic(divisor: u64, largest: u64, least: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let candidate = |shift: u32| {
        let factor = (1u128 << shift).div_ceil(divisor);
        ((factor * divisor - (1 << shift)) * u128::from(largest) < 1 << shift).then_some((factor, shift))
    };
    (least..128).find_map(candidate).expect("a divisor of at most 2^63 has a shift below 128")
}
