//! Dot products and floats of 8 bits, where the target lacks their instructions.

use amdc_ir::{Dot, Element, IntCond, Op, Type, Value};
use amdc_isa::{self as isa, Conversion, Target};

use crate::middle::analysis::power_of_two;
use crate::middle::rewrite::{Builder, Inst};

const SIGN: u64 = 0x80;

/// The target's instruction for `dot` into a sum of this type.
pub fn dot_instruction(dot: Dot, sum: Type, target: Target) -> Option<isa::Op> {
    use {Element::*, isa::Op::*};
    let candidates: &[isa::Op] = match (dot.a, dot.b, sum) {
        (F16, _, Type::F32) => &[v_dot2_f32_f16],
        (F16, ..) => &[v_dot2_f16_f16],
        (Bf16, _, Type::F32) => &[v_dot2_f32_bf16],
        (Bf16, ..) => &[v_dot2_bf16_bf16],
        (Fp8, Fp8, _) => &[v_dot4_f32_fp8_fp8],
        (Fp8, ..) => &[v_dot4_f32_fp8_bf8],
        (Bf8, Fp8, _) => &[v_dot4_f32_bf8_fp8],
        (Bf8, ..) => &[v_dot4_f32_bf8_bf8],
        (I16, ..) => &[v_dot2_i32_i16],
        (U16, ..) => &[v_dot2_u32_u16],
        (U8, U8, _) => &[v_dot4_u32_u8],
        (U4, U4, _) => &[v_dot8_u32_u4],
        (I8, I8, _) => &[v_dot4_i32_i8, v_dot4_i32_iu8],
        (I4, I4, _) => &[v_dot8_i32_i4, v_dot8_i32_iu4],
        (I8 | U8, ..) => &[v_dot4_i32_iu8],
        _ => &[v_dot8_i32_iu4],
    };
    candidates.iter().copied().find(|op| op.is_on(target))
}

/// The target's instruction for `from_fp8` or `to_fp8`.
pub fn fp8_instruction(op: Op, target: Target) -> Option<isa::Op> {
    let (Op::FromFp8(element) | Op::ToFp8(element)) = op else { return None };
    let narrow = if Format::of(element).fraction == 3 { isa::Element::Fp8 } else { isa::Element::Bf8 };
    let (from, to, count) =
        if matches!(op, Op::ToFp8(_)) { (isa::Element::F32, narrow, 2) } else { (narrow, isa::Element::F32, 1) };
    let conversion = Conversion { from, to, count, scaled: false, stochastic: false };
    conversion.op(target).filter(|_| element.is_fnuz() != target.has_ocp_fp8())
}

pub(super) fn expand_elements(builder: &mut Builder, inst: Inst) -> Value {
    match inst.op {
        Op::DotAdd(dot) if inst.ty.is_float() => float_dot(builder, dot, inst.args),
        Op::DotAdd(dot) => integer_dot(builder, dot, inst.args),
        Op::FromFp8(element) => decode(builder, Format::of(element), inst.args[0]),
        Op::ToFp8(element) => {
            let [low, high] = [0, 1].map(|at| encode(builder, Format::of(element), inst.args[at]));
            let high = builder.immediate(Op::Shl, high, 8);
            let both = builder.binary(Op::Or, low, high);
            builder.cast(Op::Trunc, inst.ty, both)
        }
        _ => unreachable!("`{}` has no packed elements", inst.op.name()),
    }
}

fn float_dot(builder: &mut Builder, dot: Dot, args: &[Value]) -> Value {
    let converted =
        |builder: &mut Builder, ty, a| if builder.ty(a) == ty { a } else { builder.cast(Op::Fconvert, ty, a) };
    let mut sum = converted(builder, Type::F32, args[2]);
    for offset in (0..32).step_by(dot.a.bits() as usize) {
        let [a, b] = [(dot.a, args[0]), (dot.b, args[1])].map(|(element, word)| {
            let part = builder.part(word, offset, element.float_type().unwrap_or(Type::I8));
            builder.cast(if element.is_fp8() { Op::FromFp8(element) } else { Op::Fconvert }, Type::F32, part)
        });
        sum = builder.fma(a, b, sum);
    }
    converted(builder, builder.ty(args[2]), sum)
}

fn integer_dot(builder: &mut Builder, dot: Dot, args: &[Value]) -> Value {
    let (bits, is_unsigned) = (u64::from(dot.a.bits()), dot.a.is_unsigned() && dot.b.is_unsigned());
    // Only products of 16 bits can overflow by themselves.
    let ty = if dot.clamp && bits == 16 { Type::I64 } else { Type::I32 };
    let saturates_last = dot.clamp && ty == Type::I32;
    let start = if saturates_last { builder.int(0) } else { args[2] };
    let mut sum = builder.resize(if is_unsigned { Op::Zext } else { Op::Sext }, ty, start);
    for offset in (0..32).step_by(bits as usize) {
        let [a, b] = [(dot.a, args[0]), (dot.b, args[1])].map(|(element, word)| {
            let word = builder.bitcast(Type::I32, word);
            let top = builder.immediate(Op::Shl, word, 32 - bits - offset);
            let field = builder.immediate(if element.is_unsigned() { Op::Ushr } else { Op::Sshr }, top, 32 - bits);
            builder.resize(Op::Sext, ty, field)
        });
        let product = builder.binary(Op::Imul, a, b);
        sum = builder.binary(Op::Iadd, sum, product);
    }
    if saturates_last {
        return builder.binary(if is_unsigned { Op::UaddSat } else { Op::SaddSat }, sum, args[2]);
    } else if dot.clamp {
        sum = builder.immediate(Op::Smin, sum, u64::from(u32::MAX) >> u32::from(!is_unsigned));
        sum = builder.immediate(Op::Smax, sum, i32::MIN as u64);
    }
    builder.resize(Op::Zext, Type::I32, sum)
}

#[derive(Clone, Copy)]
struct Format {
    fraction: u64,
    bias: u64,
    /// The code of the largest finite number. The next is what an overflow gives.
    largest: u64,
    /// The code that would be -0 is the NaN.
    has_one_zero: bool,
}

impl Format {
    fn of(element: Element) -> Format {
        let (fraction, bias, largest) = match element {
            Element::Fp8 => (3, 7, 0x7e),
            Element::Bf8 => (2, 15, 0x7b),
            Element::Fp8Fnuz => (3, 8, 0x7f),
            _ => (2, 16, 0x7f),
        };
        Format { fraction, bias, largest, has_one_zero: element.is_fnuz() }
    }

    /// The least denormal.
    fn unit(self) -> f64 {
        power_of_two(1 - (self.bias + self.fraction) as i32)
    }

    /// What the exponent of an `f32` has more, in its place.
    fn rebias(self) -> u64 {
        (127 - self.bias) << 23
    }
}

fn encode(builder: &mut Builder, format: Format, number: Value) -> Value {
    let (bits, dropped) = (builder.bitcast(Type::I32, number), 23 - format.fraction);
    let size = builder.immediate(Op::And, bits, 0x7fff_ffff);
    let kept = builder.immediate(Op::Ushr, size, dropped);
    let odd = builder.immediate(Op::And, kept, 1);
    let raised = builder.immediate(Op::Iadd, size, ((1u64 << (dropped - 1)) - 1).wrapping_sub(format.rebias()));
    let raised = builder.binary(Op::Iadd, raised, odd);
    let normal = builder.immediate(Op::Ushr, raised, dropped);
    // Beside 2^23 units, an `f32` has no bits for less than a unit, so the sum rounds as a denormal does.
    let (positive, pivot) =
        (builder.unary(Op::Fabs, number), builder.float(Type::F32, format.unit() * power_of_two(23)));
    let sum = builder.binary(Op::Fadd, positive, pivot);
    let sum = builder.bitcast(Type::I32, sum);
    let denormal = builder.immediate(Op::And, sum, 15);
    let is_denormal = builder.icmp_immediate(IntCond::Ult, size, format.rebias() + (1 << 23));
    let code = builder.select(is_denormal, denormal, normal);
    let code = builder.immediate(Op::Umin, code, format.largest + u64::from(!builder.mode.floats.saturate_f16));
    // In gfx942's formats an infinity is a NaN, even where finite numbers saturate.
    let (beyond, nan) = if format.has_one_zero { (IntCond::Uge, SIGN) } else { (IntCond::Ugt, SIGN - 1) };
    let (is_nan, nan) = (builder.icmp_immediate(beyond, size, 0x7f80_0000), builder.constant(Type::I32, nan));
    let code = builder.select(is_nan, nan, code);
    let sign = builder.immediate(Op::Ushr, bits, 24);
    let sign = builder.immediate(Op::And, sign, SIGN);
    let signed = builder.binary(Op::Or, code, sign);
    if !format.has_one_zero {
        return signed;
    }
    let is_zero = builder.icmp_immediate(IntCond::Eq, code, 0);
    builder.select(is_zero, code, signed)
}

fn decode(builder: &mut Builder, format: Format, code: Value) -> Value {
    let code = builder.cast(Op::Zext, Type::I32, code);
    let size = builder.immediate(Op::And, code, SIGN - 1);
    let normal = builder.immediate(Op::Shl, size, 23 - format.fraction);
    let normal = builder.immediate(Op::Iadd, normal, format.rebias());
    let normal = builder.bitcast(Type::F32, normal);
    let units = builder.cast(Op::Uitofp, Type::F32, size);
    let denormal = builder.scale(units, format.unit());
    let is_denormal = builder.icmp_immediate(IntCond::Ult, size, 1 << format.fraction);
    let mut number = builder.select(is_denormal, denormal, normal);
    let is_nan = match format.has_one_zero {
        true => builder.icmp_immediate(IntCond::Eq, code, SIGN),
        false => builder.icmp_immediate(IntCond::Ugt, size, format.largest),
    };
    let nan = builder.float(Type::F32, f64::NAN);
    number = builder.select(is_nan, nan, number);
    if format.largest + 1 < SIGN - 1 {
        let is_infinite = builder.icmp_immediate(IntCond::Eq, size, format.largest + 1);
        let infinity = builder.float(Type::F32, f64::INFINITY);
        number = builder.select(is_infinite, infinity, number);
    }
    let sign = builder.immediate(Op::Shl, code, 24);
    let sign = builder.bitcast(Type::F32, sign);
    builder.binary(Op::Copysign, number, sign)
}
