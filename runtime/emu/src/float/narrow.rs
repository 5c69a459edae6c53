//! Floats of at most eight bits.

use amdc_isa::{Element, Target};

use super::{frexp, scale};

/// Which bit patterns of a format are no numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    None,
    /// The largest exponent, as in IEEE 754.
    Ieee,
    /// All ones, of either sign, is NaN.
    TopIsNan,
    /// Minus zero is NaN.
    MinusZeroIsNan,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Narrow {
    /// The sign's bit.
    sign: u32,
    pub fraction_bits: u32,
    bias: i32,
    specials: Specials,
}

impl Narrow {
    pub fn of(element: Element, target: Target) -> Option<Self> {
        let (fraction_bits, bias, specials) = match (element, target.has_ocp_fp8()) {
            (Element::Fp8, true) => (3, 7, Specials::TopIsNan),
            (Element::Bf8, true) => (2, 15, Specials::Ieee),
            (Element::Fp8, false) => (3, 8, Specials::MinusZeroIsNan),
            (Element::Bf8, false) => (2, 16, Specials::MinusZeroIsNan),
            (Element::Fp6, _) => (3, 1, Specials::None),
            (Element::Bf6, _) => (2, 3, Specials::None),
            (Element::Fp4, _) => (1, 1, Specials::None),
            _ => return None,
        };
        Some(Self { sign: 1 << (element.bits() - 1), fraction_bits, bias, specials })
    }

    /// The bits of the largest finite value.
    fn largest(self) -> u32 {
        match self.specials {
            Specials::Ieee => self.sign - 1 - (1 << self.fraction_bits),
            Specials::TopIsNan => self.sign - 2,
            _ => self.sign - 1,
        }
    }

    /// The value of the lowest bits.
    pub fn value(self, bits: u32) -> f64 {
        let (magnitude, negative) = (bits & (self.sign - 1), bits & self.sign != 0);
        let (field, one) = (magnitude >> self.fraction_bits, 1 << self.fraction_bits);
        let value = match self.specials {
            Specials::MinusZeroIsNan if negative && magnitude == 0 => f64::NAN,
            Specials::Ieee if magnitude == self.largest() + 1 => f64::INFINITY,
            _ if magnitude > self.largest() => f64::NAN,
            _ => {
                let units = magnitude % one + if field == 0 { 0 } else { one };
                scale(units.into(), field.max(1) as i32 - self.bias - self.fraction_bits as i32)
            }
        };
        if negative { -value } else { value }
    }

    /// `value` rounded to nearest, or else toward zero. A finite one that is too large becomes the largest if
    /// `saturates` or if the format has nothing but numbers, and otherwise infinity or, for lack of that, NaN.
    pub fn bits(self, value: f64, to_nearest: bool, saturates: bool) -> u32 {
        let sign = if value.is_sign_negative() { self.sign } else { 0 };
        let exponent = if value == 0.0 { i32::MIN } else { frexp(value).1 - 1 }.max(1 - self.bias);
        let units = scale(value.abs(), self.fraction_bits as i32 - exponent);
        let units = if to_nearest { units.round_ties_even() } else { units.floor() };
        let magnitude = (((exponent + self.bias - 1) as u32) << self.fraction_bits).saturating_add(units as u32);
        match self.specials {
            Specials::MinusZeroIsNan if value.is_finite() && magnitude == 0 => 0,
            _ if value.is_finite() && (magnitude <= self.largest() || saturates) => {
                sign | magnitude.min(self.largest())
            }
            Specials::MinusZeroIsNan => self.sign,
            Specials::Ieee if !value.is_nan() => sign | (self.largest() + 1),
            _ => sign | (self.sign - 1),
        }
    }
}
