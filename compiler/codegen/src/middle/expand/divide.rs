//! Integer division: by multiplication for a constant divisor, and through the hardware's reciprocal otherwise.
//!
//! Quotient and remainder are always built together; value numbering shares the work, and the unused one dies. In the
//! error bounds, `u` is 2^-24: a rounding costs at most `u`, and `native_rcp` at most `2u`.

use amdc_ir::{Flags, IntCond, Op, Type, Value};

use crate::middle::simplify::{Builder, Inst, power_of_two};

impl Builder<'_> {
    pub(super) fn divide(&mut self, inst: Inst, a: Value, b: Value) -> Value {
        let signed = matches!(inst.op, Op::Sdiv | Op::Srem);
        let (quotient, remainder) = match self.as_const(b) {
            Some(divisor @ 1..) => {
                let quotient = match signed {
                    _ if inst.flags.has(Flags::EXACT) => self.exact_quotient(a, divisor, signed),
                    true => self.signed_quotient(a, inst.ty.signed(divisor)),
                    false => self.unsigned_quotient(a, divisor),
                };
                (quotient, self.less_product(a, quotient, b))
            }
            _ if signed => self.signed_division(a, b),
            _ => self.unsigned_division(a, b),
        };
        if matches!(inst.op, Op::Udiv | Op::Sdiv) { quotient } else { remainder }
    }

    /// `a - x * y`.
    fn less_product(&mut self, a: Value, x: Value, y: Value) -> Value {
        let product = self.binary(Op::Imul, x, y);
        self.binary(Op::Isub, a, product)
    }

    /// With nothing left over, dividing by an odd number is multiplying by its inverse.
    fn exact_quotient(&mut self, a: Value, divisor: u64, signed: bool) -> Value {
        let zeros = divisor.trailing_zeros();
        let odd = if signed { (self.ty(a).signed(divisor) >> zeros) as u64 } else { divisor >> zeros };
        let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))));
        let shifted = self.immediate(if signed { Op::Sshr } else { Op::Ushr }, a, zeros.into());
        self.immediate(Op::Imul, shifted, inverse)
    }

    fn unsigned_quotient(&mut self, a: Value, divisor: u64) -> Value {
        let (ty, largest) = (self.ty(a), self.known(a).max());
        let width = ty.bits();
        if largest / divisor <= 1 {
            let reaches = self.icmp_immediate(IntCond::Uge, a, divisor);
            return self.cast(Op::Zext, ty, reaches);
        }
        let (factor, shift) = magic(divisor, largest, 0);
        if factor.saturating_mul(largest.into()) >> width == 0 {
            let product = self.immediate(Op::Imul, a, factor as u64);
            return self.immediate(Op::Ushr, product, shift.into());
        }
        let (factor, shift) = magic(divisor, largest, width);
        let shift = u64::from(shift - width);
        if factor >> width == 0 {
            let high = self.immediate(Op::Umulhi, a, factor as u64);
            return self.immediate(Op::Ushr, high, shift);
        }
        if divisor.is_multiple_of(2) {
            let reduced = self.immediate(Op::Ushr, a, divisor.trailing_zeros().into());
            return self.immediate(Op::Udiv, reduced, divisor >> divisor.trailing_zeros());
        }
        // The factor has one bit too many, which stands for adding `a`; halving first keeps that from overflowing.
        let high = self.immediate(Op::Umulhi, a, factor as u64);
        let gap = self.binary(Op::Isub, a, high);
        let half_gap = self.immediate(Op::Ushr, gap, 1);
        let mean = self.binary(Op::Iadd, half_gap, high);
        self.immediate(Op::Ushr, mean, shift - 1)
    }

    fn signed_quotient(&mut self, a: Value, divisor: i64) -> Value {
        let (magnitude, width) = (divisor.unsigned_abs(), self.ty(a).bits());
        let quotient = if magnitude == 1 {
            a
        } else if magnitude.is_power_of_two() {
            let negative = self.sign_mask(a);
            let bias = self.immediate(Op::And, negative, magnitude - 1);
            let biased = self.binary(Op::Iadd, a, bias);
            self.immediate(Op::Sshr, biased, magnitude.trailing_zeros().into())
        } else {
            let floor = self.signed_floor(a, magnitude);
            let negative = self.immediate(Op::Ushr, a, (width - 1).into());
            self.binary(Op::Iadd, floor, negative)
        };
        if divisor < 0 { self.negate(quotient) } else { quotient }
    }

    /// The quotient for `a >= 0`, and one less for the others.
    fn signed_floor(&mut self, a: Value, divisor: u64) -> Value {
        let (width, largest) = (self.ty(a).bits(), 1 << (self.known(a).signed_width() - 1));
        let (factor, shift) = magic(divisor, largest, 0);
        if factor.saturating_mul(largest.into()) >> (width - 1) == 0 && shift < width {
            let product = self.immediate(Op::Imul, a, factor as u64);
            return self.immediate(Op::Sshr, product, shift.into());
        }
        let (factor, shift) = magic(divisor, largest, width);
        let mut high = self.immediate(Op::Smulhi, a, factor as u64);
        if factor >> (width - 1) != 0 {
            high = self.binary(Op::Iadd, high, a);
        }
        self.immediate(Op::Sshr, high, (shift - width).into())
    }

    fn signed_division(&mut self, a: Value, b: Value) -> (Value, Value) {
        let (x, y) = (self.unary(Op::Iabs, a), self.unary(Op::Iabs, b));
        let (quotient, remainder) = self.unsigned_division(x, y);
        let signs = self.binary(Op::Xor, a, b);
        let (differ, negative) = (self.sign_mask(signs), self.sign_mask(a));
        (self.negate_if(quotient, differ), self.negate_if(remainder, negative))
    }

    fn unsigned_division(&mut self, a: Value, b: Value) -> (Value, Value) {
        match self.known(a).unsigned_width() {
            _ if self.ty(a) == Type::I64 => self.wide_division(a, b),
            0..=20 => self.small_division(a, b),
            _ if self.is_varying(b) => self.two_step_division(a, b),
            _ => self.reciprocal_division(a, b),
        }
    }

    /// An unsigned integer as an `f32`, within `u` for `i32` and `2u` for `i64`.
    fn approximate(&mut self, a: Value) -> Value {
        if self.ty(a) == Type::I32 {
            return self.cast(Op::Uitofp, Type::F32, a);
        }
        let (low, high) = self.halves(a);
        let (low, high, weight) =
            (self.approximate(low), self.approximate(high), self.float(Type::F32, power_of_two(32)));
        self.flagged(Op::Fmuladd, Flags::NONE, &[high, weight, low])
    }

    /// `scale / b`, roughly.
    fn reciprocal(&mut self, b: Value, scale: f64) -> Value {
        let b = self.approximate(b);
        let reciprocal = self.unary(Op::NativeRcp, b);
        if scale == 1.0 { reciprocal } else { self.scale(reciprocal, scale) }
    }

    /// `a * reciprocal`, cut to an `i32`.
    fn estimate(&mut self, a: Value, reciprocal: Value) -> Value {
        let a = self.approximate(a);
        let quotient = self.binary(Op::Fmul, a, reciprocal);
        self.cast(Op::Fptoui, Type::I32, quotient)
    }

    /// `(a + 1/2) / b` is at least `1 / 2b` from every whole number, and an error of `4u` cannot bridge that.
    fn small_division(&mut self, a: Value, b: Value) -> (Value, Value) {
        let (reciprocal, number, half) = (self.reciprocal(b, 1.0), self.approximate(a), self.float(Type::F32, 0.5));
        let centred = self.binary(Op::Fadd, number, half);
        let product = self.binary(Op::Fmul, centred, reciprocal);
        let quotient = self.cast(Op::Fptoui, Type::I32, product);
        // The mask changes nothing; it tells selection that a 24-bit multiplication will do.
        let bounded = self.immediate(Op::And, quotient, 0xff_ffff);
        (quotient, self.less_product(a, bounded, b))
    }

    /// An estimate errs by `6u`. Biased by `8u`, it is never too high, and two in a row leave at most one `b` over.
    fn two_step_division(&mut self, a: Value, b: Value) -> (Value, Value) {
        let reciprocal = self.reciprocal(b, 1.0 - power_of_two(-21));
        let first = self.estimate(a, reciprocal);
        let rest = self.less_product(a, first, b);
        let second = self.estimate(rest, reciprocal);
        let (quotient, rest) = (self.binary(Op::Iadd, first, second), self.less_product(rest, second, b));
        self.correct(quotient, rest, b)
    }

    /// Refines `2^32 / b` by a Newton step in integers, so that most of the work depends on the divisor alone.
    fn reciprocal_division(&mut self, a: Value, b: Value) -> (Value, Value) {
        let scaled = self.reciprocal(b, power_of_two(32) - 512.0);
        let (guess, negated) = (self.cast(Op::Fptoui, Type::I32, scaled), self.negate(b));
        let error = self.binary(Op::Imul, negated, guess);
        let step = self.binary(Op::Umulhi, guess, error);
        let inverse = self.binary(Op::Iadd, guess, step);
        let quotient = self.binary(Op::Umulhi, a, inverse);
        let rest = self.less_product(a, quotient, b);
        let (quotient, rest) = self.correct(quotient, rest, b);
        self.correct(quotient, rest, b)
    }

    /// An estimate errs by `8u`. Biased by `12u`, it is never too high and gains 19 bits, so what is left of the
    /// quotient has 64, 45, 26 and 7 bits in turn. The first two estimates are shifted to fit in an `i32`.
    fn wide_division(&mut self, a: Value, b: Value) -> (Value, Value) {
        let reciprocal = self.reciprocal(b, 1.0 - 12.0 * power_of_two(-24));
        let (mut quotient, mut rest) = (self.constant(Type::I64, 0), a);
        for shift in [32, 16, 0, 0] {
            let scaled = if shift == 0 { reciprocal } else { self.scale(reciprocal, power_of_two(-shift)) };
            let digits = self.estimate(rest, scaled);
            let digits = self.cast(Op::Zext, Type::I64, digits);
            let product = self.binary(Op::Imul, digits, b);
            let [digits, product] = [digits, product].map(|part| self.immediate(Op::Shl, part, shift as u64));
            (quotient, rest) = (self.binary(Op::Iadd, quotient, digits), self.binary(Op::Isub, rest, product));
        }
        self.correct(quotient, rest, b)
    }

    /// Moves one more `b` from the remainder to the quotient, if it is there.
    fn correct(&mut self, quotient: Value, rest: Value, b: Value) -> (Value, Value) {
        let (more, less) = (self.icmp(IntCond::Uge, rest, b), self.binary(Op::Isub, rest, b));
        let carry = self.cast(Op::Zext, self.ty(b), more);
        let rest =
            if self.ty(b) == Type::I32 { self.binary(Op::Umin, rest, less) } else { self.select(more, less, rest) };
        (self.binary(Op::Iadd, quotient, carry), rest)
    }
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
