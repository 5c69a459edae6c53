//! Conversions to and from floats of 8 bits: `fp8` has 3 bits of fraction, and `bf8` has 2.
//!
//! gfx942 has formats of its own, with one zero, one NaN and no infinity. Later GPUs have the Open Compute Project's.

use amdc_ir::{Element, IntCond, Op, Result, Type, Value};

use super::{Builder, Call, Family, Operand};
use crate::types::Ty;

pub(super) const NO_DIALECT: &str = "floats of 8 bits differ between GPUs, and this IR names no GPU that has them";

impl Builder {
    pub(super) fn fp8_intrinsic(&mut self, call: Call, values: &[Value]) -> Result<Option<Value>> {
        let Some([middle @ .., b'.', a, b, b'8']) = call.name.strip_prefix(b"cvt") else { return Ok(None) };
        let (ocp, fnuz) = match [a, b] {
            [b'f', b'p'] => (Element::Fp8, Element::Fp8Fnuz),
            [b'b', b'f'] => (Element::Bf8, Element::Bf8Fnuz),
            _ => return Ok(None),
        };
        let scaled = middle.strip_prefix(b".scalef32");
        let format = match self.origin.family {
            Some(Family::Cdna3) if scaled.is_none() => fnuz,
            Some(Family::Cdna4 | Family::Rdna4) => ocp,
            _ if scaled.is_some() => ocp,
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
        format: Element,
        numbers: &[Operand],
        scale: Option<Value>,
        old: Operand,
        place: u64,
    ) -> Option<Value> {
        let is_float = |number: &Operand| number.ty.is_float() && number.ty.lane_bits() <= 32;
        let numbers: Vec<Value> =
            numbers.iter().all(is_float).then(|| numbers.iter().flat_map(|&number| self.lanes(number)).collect())?;
        let ty = old.ty.single().filter(|ty| ty.bits() == 32)?;
        let numbers = <[Value; 2]>::try_from(numbers).ok()?.map(|number| {
            let number = self.at_least_f32(number);
            self.rescaled(number, scale, true)
        });
        let (codes, halves) = (self.op(Op::ToFp8(format), Type::I16, &numbers), Type::I16.with_lanes(2));
        let (old, place) = (self.convert(Op::Bitcast, old.value, halves), self.int(Type::I32, place & 1));
        let word = self.op(Op::Insert, halves, &[old, codes, place]);
        Some(self.convert(Op::Bitcast, word, ty))
    }

    /// The one or two numbers that are part number `place` of `word`.
    fn unpack_fp8(&mut self, format: Element, word: Value, scale: Option<Value>, place: u64, ty: Ty) -> Option<Value> {
        let ty = ty.single().filter(|ty| ty.is_float() && place < 4 && (place as u32 + 1) * ty.lanes() <= 4)?;
        let lane = |index| {
            let code = self.field(false, word, 8 * (place as u32 * ty.lanes() + index), 8);
            let code = self.resize(Op::Zext, code, Type::I8);
            let number = self.op(Op::FromFp8(format), Type::F32, &[code]);
            let number = self.rescaled(number, scale, false);
            self.convert(Op::Fconvert, number, ty.lane())
        };
        let lanes: Vec<Value> = (0..ty.lanes()).map(lane).collect();
        Some(self.vector(&lanes))
    }

    /// Only the exponent of a scale counts, and the highest stands for a NaN.
    fn rescaled(&mut self, number: Value, scale: Option<Value>, divides: bool) -> Value {
        let is_one = |scale: &Value| self.function.as_const(*scale).is_some_and(|bits| bits >> 23 & 255 == 127);
        let Some(scale) = scale.filter(|scale| !is_one(scale)) else { return number };
        let (bits, bias) = (self.as_int(scale), self.int(Type::I32, 127));
        let exponent = self.field(false, bits, 23, 8);
        let power = if divides { self.binary(Op::Isub, bias, exponent) } else { self.binary(Op::Isub, exponent, bias) };
        let (result, is_nan) = (self.binary(Op::Ldexp, number, power), self.icmp(IntCond::Eq, exponent, 255));
        self.select(is_nan, f64::NAN, result)
    }
}
