//! Floating-point arithmetic as the hardware does it, on bit patterns.
//!
//! Values are computed in `f64` and rounded once. That is exact for f16 and f32 sums, products and square roots,
//! since `f64` has more than twice their digits. Results never depend on the host's choice of NaN.

pub(crate) mod narrow;
pub(crate) mod special;
#[cfg(test)]
mod tests;

/// A binary floating-point format. Its values sit in the low bits of a `u64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    F16,
    Bf16,
    F32,
    F64,
}

/// A rounding direction, in the order of the MODE register's field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
}

/// What a minimum or maximum makes of a NaN operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NanRule {
    /// It yields the other operand.
    Ignore,
    /// A signalling NaN is the result, quieted; a quiet one yields the other operand.
    PropagateSignalling,
    /// It is the result, quieted.
    Propagate,
}

impl Format {
    #[inline]
    pub const fn fraction_bits(self) -> u32 {
        match self {
            Self::F16 => 10,
            Self::Bf16 => 7,
            Self::F32 => 23,
            Self::F64 => 52,
        }
    }

    #[inline]
    pub const fn sign(self) -> u64 {
        match self {
            Self::F16 | Self::Bf16 => 1 << 15,
            Self::F32 => 1 << 31,
            Self::F64 => 1 << 63,
        }
    }

    #[inline]
    pub const fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction_bits())
    }

    pub const fn bias(self) -> i32 {
        (self.infinity() >> (self.fraction_bits() + 1)) as i32
    }

    const fn quiet_bit(self) -> u64 {
        1 << (self.fraction_bits() - 1)
    }

    pub const fn default_nan(self) -> u64 {
        self.infinity() | self.quiet_bit()
    }

    #[inline]
    pub const fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign() - 1)
    }

    /// The biased exponent field.
    pub const fn exponent(self, bits: u64) -> i32 {
        (self.magnitude(bits) >> self.fraction_bits()) as i32
    }

    #[inline]
    pub const fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > self.infinity()
    }

    const fn is_signalling(self, bits: u64) -> bool {
        self.is_nan(bits) && bits & self.quiet_bit() == 0
    }

    /// `bits`, with a denormal turned into the zero of its sign.
    #[inline]
    pub const fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 { bits & self.sign() } else { bits }
    }

    /// The exact value of `bits`.
    #[inline]
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Self::F32 => f64::from(f32::from_bits(bits as u32)),
            Self::Bf16 => f64::from(f32::from_bits((bits as u32) << 16)),
            Self::F64 => f64::from_bits(bits),
            Self::F16 => {
                let magnitude = match self.magnitude(bits) {
                    0x7c00 => f64::INFINITY,
                    0x7c01.. => f64::NAN,
                    // Placed under f64's exponent field, denormals included, and moved by the difference in bias.
                    finite => f64::from(f32::from_bits((finite as u32) << 13)) * power_of_two(127 - 15),
                };
                if bits & self.sign() == 0 { magnitude } else { -magnitude }
            }
        }
    }

    /// `value` rounded to nearest. A NaN becomes the default one.
    #[inline]
    pub fn bits(self, value: f64) -> u64 {
        match self {
            _ if value.is_nan() => self.default_nan(),
            Self::F32 => u64::from((value as f32).to_bits()),
            Self::F64 => value.to_bits(),
            Self::F16 | Self::Bf16 => self.round(value, Rounding::NearestEven),
        }
    }

    /// `value`, which is no NaN, rounded in the given direction.
    pub fn round(self, value: f64, rounding: Rounding) -> u64 {
        let negative = value.is_sign_negative();
        let sign = if negative { self.sign() } else { 0 };
        if value.is_infinite() {
            return sign | self.infinity();
        }
        let exponent = (Self::F64.exponent(value.to_bits()) - 1023).max(1 - self.bias());
        // In units of the last place; adding them to the exponent field carries into the next binade by itself.
        let units = scale(value.abs(), self.fraction_bits() as i32 - exponent);
        let away = rounding == if negative { Rounding::Down } else { Rounding::Up };
        let (units, overflow) = match rounding {
            Rounding::NearestEven => (units.round_ties_even(), self.infinity()),
            _ if away => (units.ceil(), self.infinity()),
            _ => (units.floor(), self.infinity() - 1),
        };
        let field = ((exponent + self.bias() - 1) as u64) << self.fraction_bits();
        sign | (field + units as u64).min(overflow)
    }

    /// The bits of `result`, computed from `operands`. A NaN is the first NaN operand, quieted, or else the default.
    #[inline]
    pub fn result(self, result: f64, operands: &[u64]) -> u64 {
        if result.is_nan() { self.nan_from(operands) } else { self.bits(result) }
    }

    #[cold]
    fn nan_from(self, operands: &[u64]) -> u64 {
        operands.iter().find(|&&bits| self.is_nan(bits)).map_or(self.default_nan(), |bits| bits | self.quiet_bit())
    }

    /// `bits` in the format `to`. A NaN keeps its sign and the top of its payload.
    pub fn convert(self, bits: u64, to: Self, rounding: Rounding) -> u64 {
        if !self.is_nan(bits) {
            return to.round(self.value(bits), rounding);
        }
        let payload = (bits << (64 - self.fraction_bits())) >> (64 - to.fraction_bits());
        to.default_nan() | payload | if bits & self.sign() == 0 { 0 } else { to.sign() }
    }

    /// `a * b + c`, rounded once.
    #[inline]
    pub fn fma(self, a: u64, b: u64, c: u64) -> u64 {
        let single = |bits| f32::from_bits(bits as u32);
        let result = match self {
            Self::F32 => f64::from(single(a).mul_add(single(b), single(c))),
            // For f16, a sum that f64 cannot hold is too far from any tie for the second rounding to matter.
            _ => self.value(a).mul_add(self.value(b), self.value(c)),
        };
        self.result(result, &[a, b, c])
    }

    /// `a * b + c` with the product rounded, and with denormals flushed whatever the mode.
    pub fn mad(self, a: u64, b: u64, c: u64) -> u64 {
        let [a, b, c] = [a, b, c].map(|bits| self.flush(bits));
        let product = self.flush(self.bits(self.value(a) * self.value(b)));
        self.flush(self.result(self.value(product) + self.value(c), &[a, b, c]))
    }

    /// The lesser operand, where -0 is less than +0.
    pub fn min(self, a: u64, b: u64, rule: NanRule) -> u64 {
        self.choose_among_nans(a, b, rule).unwrap_or(if self.rank(a) < self.rank(b) { a } else { b })
    }

    /// The greater operand, where +0 is greater than -0.
    pub fn max(self, a: u64, b: u64, rule: NanRule) -> u64 {
        self.choose_among_nans(a, b, rule).unwrap_or(if self.rank(a) > self.rank(b) { a } else { b })
    }

    /// The median, or the minimum if there is a NaN.
    pub fn median(self, a: u64, b: u64, c: u64, rule: NanRule) -> u64 {
        if self.is_nan(a) || self.is_nan(b) || self.is_nan(c) {
            return self.min(self.min(a, b, rule), c, rule);
        }
        self.max(self.min(a, b, rule), self.min(self.max(a, b, rule), c, rule), rule)
    }

    fn rank(self, bits: u64) -> i64 {
        let magnitude = self.magnitude(bits) as i64;
        if bits & self.sign() == 0 { magnitude } else { -1 - magnitude }
    }

    fn choose_among_nans(self, a: u64, b: u64, rule: NanRule) -> Option<u64> {
        let signalling = [a, b].into_iter().find(|&bits| self.is_signalling(bits));
        match (self.is_nan(a), self.is_nan(b), rule, signalling) {
            (false, false, ..) => None,
            (_, _, NanRule::PropagateSignalling | NanRule::Propagate, Some(nan)) => Some(nan | self.quiet_bit()),
            (true, true, ..) | (_, _, NanRule::Propagate, _) => Some(self.nan_from(&[a, b])),
            (true, ..) => Some(b),
            _ => Some(a),
        }
    }

    /// `bits` limited to [0, 1]. A NaN becomes zero if `nan_to_zero`.
    pub fn clamp(self, bits: u64, nan_to_zero: bool) -> u64 {
        match self.is_nan(bits) {
            true if !nan_to_zero => bits | self.quiet_bit(),
            false if bits & self.sign() == 0 => bits.min(self.bits(1.0)),
            _ => 0,
        }
    }

    /// The one bit that stands for the class of `bits` in the mask of `v_cmp_class`.
    pub fn class(self, bits: u64) -> u64 {
        if self.is_nan(bits) {
            return if self.is_signalling(bits) { 1 } else { 2 };
        }
        let size = match self.magnitude(bits) {
            0 => 0,
            _ if self.exponent(bits) == 0 => 1,
            magnitude if magnitude < self.infinity() => 2,
            _ => 3,
        };
        if bits & self.sign() == 0 { 64 << size } else { 32 >> size }
    }
}

/// Two to the power of a normal exponent.
#[inline]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The fraction in [0.5, 1) and the exponent of `value`. Zero, infinity and NaN are their own fraction.
pub(crate) fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let lift = if value.is_normal() { 0 } else { 64 };
    let bits = (value * power_of_two(lift)).to_bits();
    (f64::from_bits(bits & !Format::F64.infinity() | 1022 << 52), Format::F64.exponent(bits) - 1022 - lift)
}

/// `value` times two to the power of `exponent`, rounded once.
pub(crate) fn scale(value: f64, exponent: i32) -> f64 {
    if (-1022..=1023).contains(&exponent) {
        return value * power_of_two(exponent);
    }
    let (fraction, own) = frexp(value);
    let total = own.saturating_add(exponent).clamp(-1100, 1100);
    // The first product is exact.
    fraction * power_of_two(total / 2) * power_of_two(total - total / 2)
}
