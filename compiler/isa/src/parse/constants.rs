//! What a number in the text becomes in an operand of some type. The rules are those of LLVM's assembler.

use half::{bf16, f16};

use super::line::{Argument, Value};
use super::{Result, refuse};
use crate::encoding::always_literal;
use crate::print::spelt_type;
use crate::{InlineFloat, Inst, Operand, Type, WaveSize};

/// The low `bits` of a number that has no others, signed or not.
pub fn fitted(at: usize, value: i64, bits: u32) -> Result<u32> {
    if !(-1 << (bits - 1)..1 << bits).contains(&value) {
        return refuse(at, format!("{value} does not fit in {bits} bits"));
    }
    Ok((value & ((1 << bits) - 1)) as u32)
}

/// The operand that `argument` is as the source of `inst` with this index.
pub fn source(inst: &Inst, index: usize, argument: &Argument) -> Result<Operand> {
    let (ty, at) = (spelt_type(inst, index), argument.at);
    let width = if ty.is_16_bit() { 16 } else { 32 };
    let is_wide = ty.dwords(WaveSize::Wave64) == 2 && ty != Type::F32x2;
    let bits = match argument.value {
        Value::Register(register) => return Ok(register),
        Value::Off => return Ok(Operand::None),
        Value::List(_) => return refuse(at, "only the address of an image can be a list of registers"),
        Value::Literal(value) => return fitted(at, value, 32).map(Operand::Literal),
        Value::Float(value) => match inline_float(value, ty).filter(|_| !always_literal(inst.op, index)) {
            Some(float) => return Ok(Operand::Float(float)),
            None => float_bits(at, value, ty)?,
        },
        // A literal stands for 32 of the bits.
        Value::Integer(value) if is_wide && Operand::inline(value as u64, ty).is_none() => {
            match fitted(at, value, 32) {
                Ok(literal) => return Ok(Operand::Literal(literal)),
                Err(_) => value as u64,
            }
        }
        Value::Integer(value) if is_wide || (ty == Type::F32x2 && value < 0) => value as u64,
        Value::Integer(value) => fitted(at, value, width)?.into(),
    };
    match Operand::constant(bits, ty) {
        _ if always_literal(inst.op, index) => Ok(Operand::Literal(bits as u32)),
        Some(constant) => Ok(constant),
        None => refuse(at, "this number is no inline constant, and has more bits than a literal holds"),
    }
}

fn inline_float(value: f64, ty: Type) -> Option<InlineFloat> {
    InlineFloat::ALL.into_iter().find(|&float| {
        let exact = Operand::Float(float).value(Type::F64).map_or(0.0, f64::from_bits);
        value == exact || (ty != Type::F64 && value as f32 == exact as f32)
    })
}

fn float_bits(at: usize, value: f64, ty: Type) -> Result<u64> {
    let (bits, rounded) = match ty {
        _ if value.to_bits() == 0 => (0, value),
        Type::F64 => (value.to_bits(), value),
        Type::F32 | Type::B32 | Type::F32x2 => ((value as f32).to_bits().into(), (value as f32).into()),
        Type::F16 | Type::F16x2 => (f16::from_f64(value).to_bits().into(), f16::from_f64(value).into()),
        Type::Bf16 | Type::Bf16x2 => (bf16::from_f64(value).to_bits().into(), bf16::from_f64(value).into()),
        _ => return refuse(at, "this operand is an integer"),
    };
    if rounded.is_infinite() || (rounded == 0.0 && value != 0.0) {
        return refuse(at, format!("{value:e} is beyond the range of this operand"));
    }
    Ok(bits)
}
