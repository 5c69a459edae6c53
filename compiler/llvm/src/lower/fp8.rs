//! Conversions to and from floats of 8 bits: `fp8` has 3 bits of fraction, and `bf8` has 2.
//!
//! gfx942 has formats of its own, with one zero, one NaN and no infinity. Later GPUs have the Open Compute Project's.

use amdc_ir::{IntCond, Op, Result, Type, Value};

use super::{Builder, Call, Family, Operand, low_mask};
use crate::types::Ty;

pub(super) const NO_DIALECT: &str = "floats of 8 bits differ between GPUs, and this IR names no GPU that has them";

const SIGN: u64 = 0x80;

#[derive(Clone, Copy)]
struct Format {
    fraction: u32,
    bias: u32,
    /// The code of the largest finite number. The next is what an overflow gives.
    largest: u64,
    /// The code that would be -0 is the NaN.
    has_one_zero: bool,
}

impl Format {
    fn new(is_bf8: bool, has_one_zero: bool) -> Format {
        let (fraction, bias, largest) = if is_bf8 { (2, 15, 0x7b) } else { (3, 7, 0x7e) };
        let (bias, largest) = if has_one_zero { (bias + 1, 0x7f) } else { (bias, largest) };
        Format { fraction, bias, largest, has_one_zero }
    }

    /// The least denormal.
    fn unit(self) -> f64 {
        2f64.powi(1 - (self.bias + self.fraction) as i32)
    }

    /// What the exponent of an `f32` has more, in its place.
    fn rebias(self) -> u64 {
        u64::from(127 - self.bias) << 23
    }
}

impl Builder {
    pub(super) fn fp8_intrinsic(&mut self, call: Call, values: &[Value]) -> Result<Option<Value>> {
        let Some([middle @ .., b'.', a, b, b'8']) = call.name.strip_prefix(b"cvt") else { return Ok(None) };
        let is_bf8 = match [a, b] {
            [b'f', b'p'] => false,
            [b'b', b'f'] => true,
            _ => return Ok(None),
        };
        let scaled = middle.strip_prefix(b".scalef32");
        let format = match self.origin.family {
            Some(Family::Cdna3) if scaled.is_none() => Format::new(is_bf8, true),
            Some(Family::Cdna4 | Family::Rdna4) => Format::new(is_bf8, false),
            _ if scaled.is_some() => Format::new(is_bf8, false),
            _ => return self.refuse(NO_DIALECT),
        };
        let Some((Some(place), values)) = values.split_last().map(|(&last, rest)| (self.function.as_const(last), rest))
        else {
            return Ok(None);
        };
        let (scale, args) = match (scaled, &call.args[..values.len()]) {
            (Some(_), [args @ .., scale]) if scale.ty == Ty::Plain(Type::F32) => (Some(scale.value), args),
            (None, args) => (None, args),
            _ => return Ok(None),
        };
        Ok(match (scaled.unwrap_or(middle), args) {
            (b".pk", &[a, b, old]) if scale.is_none() => self.pack_fp8(format, &[a, b], None, old, place),
            (b".pk", &[old, ref numbers @ ..]) if scale.is_some() => self.pack_fp8(format, numbers, scale, old, place),
            (b".f32" | b".pk.f32" | b".pk.f16" | b".pk.bf16", &[word]) if word.ty == Ty::I32 => {
                self.unpack_fp8(format, word.value, scale, place, call.result)
            }
            _ => None,
        })
    }

    /// `old`, with two codes in its half number `place`.
    fn pack_fp8(
        &mut self,
        format: Format,
        numbers: &[Operand],
        scale: Option<Value>,
        old: Operand,
        place: u64,
    ) -> Option<Value> {
        let is_float = |number: &Operand| number.ty.is_float() && number.ty.lane_bits() <= 32;
        let numbers: Vec<Value> =
            numbers.iter().all(is_float).then(|| numbers.iter().flat_map(|&number| self.lanes(number)).collect())?;
        let (ty, saturates) = (old.ty.single().filter(|ty| ty.bits() == 32)?, self.saturates());
        let offset = 16 * (place as u32 & 1);
        // The half that is kept is often `undef`, which must not spoil the other.
        let word = self.freeze(old);
        let word = self.convert(Op::Bitcast, word, Type::I32);
        let mut word = self.binary(Op::And, word, 0xffff_0000 >> offset);
        for (number, byte) in <[Value; 2]>::try_from(numbers).ok()?.into_iter().zip([0, 8]) {
            let number = self.at_least_f32(number);
            let number = self.rescaled(number, scale, true);
            let code = self.encode_fp8(format, number, saturates);
            let placed = self.shift(Op::Shl, code, offset + byte);
            word = self.binary(Op::Or, word, placed);
        }
        Some(self.convert(Op::Bitcast, word, ty))
    }

    /// The one or two numbers that are part number `place` of `word`.
    fn unpack_fp8(&mut self, format: Format, word: Value, scale: Option<Value>, place: u64, ty: Ty) -> Option<Value> {
        let ty = ty.single().filter(|ty| ty.is_float() && place < 4 && (place as u32 + 1) * ty.lanes() <= 4)?;
        let lane = |index| {
            let code = self.field(false, word, 8 * (place as u32 * ty.lanes() + index), 8);
            let number = self.decode_fp8(format, code);
            let number = self.rescaled(number, scale, false);
            self.convert(Op::Fconvert, number, ty.lane())
        };
        let lanes: Vec<Value> = (0..ty.lanes()).map(lane).collect();
        Some(self.vector(&lanes))
    }

    /// Only the exponent of a scale counts, and the highest stands for a NaN.
    fn rescaled(&mut self, number: Value, scale: Option<Value>, divides: bool) -> Value {
        let Some(scale) = scale else { return number };
        let (bits, bias) = (self.as_int(scale), self.int(Type::I32, 127));
        let exponent = self.field(false, bits, 23, 8);
        let power = if divides { self.binary(Op::Isub, bias, exponent) } else { self.binary(Op::Isub, exponent, bias) };
        let (result, is_nan) = (self.binary(Op::Ldexp, number, power), self.icmp(IntCond::Eq, exponent, 255));
        self.select(is_nan, f64::NAN, result)
    }

    fn encode_fp8(&mut self, format: Format, number: Value, saturates: Value) -> Value {
        let (bits, dropped) = (self.as_int(number), 23 - format.fraction);
        let size = self.binary(Op::And, bits, low_mask(31));
        let odd = self.field(false, size, dropped, 1);
        let raised = self.binary(Op::Iadd, size, low_mask(dropped - 1).wrapping_sub(format.rebias()));
        let raised = self.binary(Op::Iadd, raised, odd);
        let normal = self.shift(Op::Ushr, raised, dropped);
        // Beside 2^23 units, an `f32` has no bits for less than a unit, so the sum rounds as a denormal does.
        let (positive, pivot) = (self.unary(Op::Fabs, number), format.unit() * f64::from(1 << 23));
        let sum = self.binary(Op::Fadd, positive, pivot);
        let sum = self.as_int(sum);
        let denormal = self.binary(Op::And, sum, 15);
        let is_denormal = self.icmp(IntCond::Ult, size, format.rebias() + (1 << 23));
        let code = self.select(is_denormal, denormal, normal);
        let overflow = self.int(Type::I32, format.largest + 1);
        let limit = self.select(saturates, format.largest, overflow);
        let code = self.binary(Op::Umin, code, limit);
        // In gfx942's formats an infinity is a NaN, even where finite numbers saturate.
        let is_nan = self.icmp(if format.has_one_zero { IntCond::Uge } else { IntCond::Ugt }, size, 0x7f80_0000);
        let code = self.select(is_nan, if format.has_one_zero { SIGN } else { SIGN - 1 }, code);
        let sign = self.shift(Op::Ushr, bits, 24);
        let sign = self.binary(Op::And, sign, SIGN);
        let signed = self.binary(Op::Or, code, sign);
        if !format.has_one_zero {
            return signed;
        }
        let is_zero = self.icmp(IntCond::Eq, code, 0);
        self.select(is_zero, code, signed)
    }

    fn decode_fp8(&mut self, format: Format, code: Value) -> Value {
        let size = self.binary(Op::And, code, SIGN - 1);
        let normal = self.shift(Op::Shl, size, 23 - format.fraction);
        let normal = self.binary(Op::Iadd, normal, format.rebias());
        let normal = self.op(Op::Bitcast, Type::F32, &[normal]);
        let units = self.op(Op::Uitofp, Type::F32, &[size]);
        let denormal = self.binary(Op::Fmul, units, format.unit());
        let is_denormal = self.icmp(IntCond::Ult, size, 1 << format.fraction);
        let mut number = self.select(is_denormal, denormal, normal);
        let is_nan = if format.has_one_zero {
            self.icmp(IntCond::Eq, code, SIGN)
        } else {
            self.icmp(IntCond::Ugt, size, format.largest)
        };
        number = self.select(is_nan, f64::NAN, number);
        if format.largest + 1 < SIGN - 1 {
            let is_infinite = self.icmp(IntCond::Eq, size, format.largest + 1);
            number = self.select(is_infinite, f64::INFINITY, number);
        }
        let sign = self.shift(Op::Shl, code, 24);
        let sign = self.op(Op::Bitcast, Type::F32, &[sign]);
        self.binary(Op::Copysign, number, sign)
    }
}
