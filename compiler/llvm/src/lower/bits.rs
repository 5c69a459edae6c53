//! The `llvm.amdgcn.*` intrinsics on bit fields, bytes and short products.

use amdc_ir::{Dot, Element, FloatCond, IntCond, Op, Type, Value};

use super::matrix::fp8_pair;
use super::{Builder, Call, low_mask};

impl Builder {
    pub(super) fn bit_intrinsic(&mut self, call: Call, values: &[Value]) -> Option<Value> {
        let signedness = |builder: &Builder, flag| builder.function.as_const(flag).map(|signed| signed != 0);
        Some(match (call.name, values) {
            (b"ubfe", &[a, offset, width]) => self.bit_field(Op::Ushr, a, offset, width),
            (b"sbfe", &[a, offset, width]) => self.bit_field(Op::Sshr, a, offset, width),
            (b"alignbit", [_, _, _]) => self.op(Op::Fshr, Type::I32, values),
            (b"alignbyte", &[high, low, bytes]) => {
                let bits = self.shift(Op::Shl, bytes, 3);
                self.op(Op::Fshr, Type::I32, &[high, low, bits])
            }
            (b"perm", [_, _, _]) => self.op(Op::PermuteBytes, Type::I32, values),
            (b"fdot2" | b"fdot2c", &[a, b, sum, clamp]) => self.float_dot(call, [a, b, sum], Some(clamp))?,
            (name, &[a, b, sum]) if name == b"fdot2" || name.starts_with(b"dot4.") => {
                self.float_dot(call, [a, b, sum], None)?
            }
            // The signed ones end in `.i24`, which reads as a type suffix.
            (b"mul" | b"mulhi" | b"mul.u24" | b"mulhi.u24", &[a, b]) => {
                let (signed, ty) = (!call.name.ends_with(b"u24"), call.result.single()?);
                let [a, b] = [a, b].map(|factor| self.field(signed, factor, 0, 24));
                let [a, b] = [a, b].map(|factor| self.resize(Op::Sext, factor, ty));
                let high = if signed { Op::Smulhi } else { Op::Umulhi };
                self.binary(if call.name.starts_with(b"mulhi") { high } else { Op::Imul }, a, b)
            }
            (b"sffbh", &[a]) => {
                let sign = self.shift(Op::Sshr, a, 31);
                let differing = self.binary(Op::Xor, a, sign);
                let (none, count) = (self.icmp(IntCond::Eq, differing, 0), self.unary(Op::Clz, differing));
                self.select(none, u64::MAX, count)
            }
            ([sign @ (b's' | b'u'), b'd', b'o', b't', count @ (b'2' | b'4' | b'8')], &[a, b, sum, clamp]) => {
                let signed = *sign == b's';
                self.dot(count - b'0', [(signed, a), (signed, b)], (signed, sum), signedness(self, clamp)?)
            }
            (b"sudot4" | b"sudot8", &[a_signed, a, b_signed, b, sum, clamp]) => {
                let factors = [(signedness(self, a_signed)?, a), (signedness(self, b_signed)?, b)];
                self.dot(call.name[5] - b'0', factors, (true, sum), signedness(self, clamp)?)
            }
            (b"sad.u8" | b"sad.hi.u8" | b"msad.u8" | b"sad.u16", &[a, b, sum]) => {
                let bits = if call.name == b"sad.u16" { 16 } else { 8 };
                (0..32).step_by(bits as usize).fold(sum, |sum, offset| {
                    let [a, b] = [a, b].map(|word| self.field(false, word, offset, bits));
                    let difference = self.binary(Op::Isub, a, b);
                    let mut distance = self.unary(Op::Iabs, difference);
                    if call.name == b"msad.u8" {
                        let masked = self.icmp(IntCond::Eq, b, 0);
                        distance = self.select(masked, 0, distance);
                    }
                    let distance = self.shift(Op::Shl, distance, if call.name == b"sad.hi.u8" { 16 } else { 0 });
                    self.binary(Op::Iadd, sum, distance)
                })
            }
            (b"lerp", &[a, b, round]) => {
                // Bytewise (a + b + r) / 2 is (a & b) + (a ^ b) / 2 + ((a ^ b) & r & 1), and no byte carries.
                let (common, differing) = (self.binary(Op::And, a, b), self.binary(Op::Xor, a, b));
                let (half, odd) = (self.shift(Op::Ushr, differing, 1), self.binary(Op::And, differing, round));
                let (half, odd) = (self.binary(Op::And, half, 0x7f7f_7f7f), self.binary(Op::And, odd, 0x0101_0101));
                let floor = self.binary(Op::Iadd, common, half);
                self.binary(Op::Iadd, floor, odd)
            }
            _ => return None,
        })
    }

    /// `bits` bits of an `i32`, from `offset` on.
    pub(super) fn field(&mut self, signed: bool, word: Value, offset: u32, bits: u32) -> Value {
        if let (Some(known), false) = (self.function.as_const(word), signed) {
            return self.int(Type::I32, known >> offset & low_mask(bits));
        }
        if signed {
            let top = self.shift(Op::Shl, word, 32 - offset - bits);
            return self.shift(Op::Sshr, top, 32 - bits);
        }
        let low = self.shift(Op::Ushr, word, offset);
        self.binary(Op::And, low, low_mask(bits))
    }

    /// `down` is `Ushr` or `Sshr`. The offset and the width count modulo the type's width.
    fn bit_field(&mut self, down: Op, a: Value, offset: Value, width: Value) -> Value {
        let ty = self.ty(a);
        if let (Type::I32, Some(offset), Some(width)) =
            (ty, self.function.as_const(offset), self.function.as_const(width))
            && width % 32 != 0
        {
            let offset = offset as u32 % 32;
            return self.field(down == Op::Sshr, a, offset, (width as u32 % 32).min(32 - offset));
        }
        let [offset, width] = [offset, width].map(|count| self.resize(Op::Zext, count, ty));
        let (low, zero) = (self.binary(down, a, offset), self.int(ty, 0));
        let spare = self.binary(Op::Isub, zero, width);
        let top = self.binary(Op::Shl, low, spare);
        let field = self.binary(down, top, spare);
        let width = self.binary(Op::And, width, u64::from(ty.lane_bits()).wrapping_sub(1));
        let empty = self.icmp(IntCond::Eq, width, 0);
        self.select(empty, zero, field)
    }

    /// The dot product of two words of `count` fields, plus a sum. Each word comes with whether it is signed.
    fn dot(&mut self, count: u8, factors: [(bool, Value); 2], (signed, sum): (bool, Value), clamp: bool) -> Value {
        let [a, b] = factors.map(|(signed, _)| match (count, signed) {
            (2, true) => Element::I16,
            (2, false) => Element::U16,
            (4, true) => Element::I8,
            (4, false) => Element::U8,
            (_, true) => Element::I4,
            (_, false) => Element::U4,
        });
        let (dot, [x, y]) = (Dot { a, b, clamp }, factors.map(|(_, word)| word));
        if !(clamp && signed && a.is_unsigned() && b.is_unsigned()) {
            return self.op(Op::DotAdd(dot), Type::I32, &[x, y, sum]);
        }
        let zero = self.int(Type::I32, 0);
        let products = self.op(Op::DotAdd(dot), Type::I32, &[x, y, zero]);
        self.binary(Op::SaddSat, sum, products)
    }

    /// `fdot2*` and `dot4.f32.*`.
    fn float_dot(&mut self, call: Call, [x, y, sum]: [Value; 3], clamp: Option<Value>) -> Option<Value> {
        let [a, b] = match call.name.strip_prefix(b"dot4.f32") {
            Some(names) => fp8_pair(str::from_utf8(names).ok()?, "")?,
            None => [if self.ty(x).lane() == Type::F16 { Element::F16 } else { Element::Bf16 }; 2],
        };
        // `bfloat` may be spelled `i16`.
        let ty = self.ty(sum);
        let sum = if ty == Type::I16 { self.op(Op::Bitcast, Type::BF16, &[sum]) } else { sum };
        let sum = self.op(Op::DotAdd(Dot { a, b, clamp: false }), self.ty(sum), &[x, y, sum]);
        if clamp.map_or(Some(0), |clamp| self.function.as_const(clamp))? == 0 {
            return Some(self.convert(Op::Bitcast, sum, ty));
        }
        let raised = self.binary(Op::Fmax, sum, 0.0);
        let clamped = self.binary(Op::Fmin, raised, 1.0);
        if !self.origin.clamp_keeps_nan {
            return Some(clamped);
        }
        let is_nan = self.fcmp(FloatCond::Uno, sum, sum);
        Some(self.select(is_nan, sum, clamped))
    }
}
