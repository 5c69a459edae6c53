//! The few valid instructions that LLVM's syntax cannot spell. They print as their dwords, with the text as a comment.

use std::fmt::{self, Formatter};

use super::{could_be_inline, spelt_type};
use crate::{CacheScope, Form, InlineFloat, Inst, Kind, Op, Operand, Target, Type, encode};

fn lacks_spelling(inst: &Inst, index: usize, target: Target) -> bool {
    let (ty, mods) = (spelt_type(inst, index), &inst.mods);
    let has_sign_modifier = (mods.neg | mods.abs) >> index & 1 != 0;
    match inst.srcs[index] {
        Operand::None | Operand::Vgpr(..) => false,
        _ if inst.op == Op::v_cndmask_b16 && mods.op_sel >> index & 1 != 0 => true,
        // From gfx11 this one instruction copies an inline constant to both halves.
        source if source.is_constant() && inst.op == Op::v_pk_fmac_f16 && target.has_true16() => true,
        source if source.is_constant() && (inst.op, inst.form, index) == (Op::v_ldexp_f16, Form::Sdwa, 1) => true,
        Operand::Float(InlineFloat::InvTwoPi) if inst.op.matrix().is_some() => true,
        Operand::Float(float) => float == InlineFloat::InvTwoPi && matches!(ty, Type::B16 | Type::Bf16 | Type::Bf16x2),
        Operand::Literal(bits) if ty.is_16_bit() && bits > 0xffff => true,
        Operand::Literal(bits) if ty.is_packed() && inst.op.has_short_form(target) => could_be_inline(bits, ty),
        Operand::Literal(bits) if has_sign_modifier => {
            could_be_inline(bits, ty) || ty == Type::F64 && !f64::from_bits(u64::from(bits) << 32).is_finite()
        }
        _ => false,
    }
}

/// Writes the dwords and opens the comment, if the instruction needs that.
pub(super) fn prefix(out: &mut Formatter<'_>, inst: &Inst, target: Target) -> fmt::Result {
    // The assembler takes this hint of a returning atomic for a load's "bypass".
    let cache = inst.mods.cache;
    let bypasses =
        matches!(inst.op.info().kind, Kind::Atomic(..)) && cache.th & 2 != 0 && cache.scope == CacheScope::System;
    if !bypasses && !(0..inst.srcs.len()).any(|index| lacks_spelling(inst, index, target)) {
        return Ok(());
    }
    let mut bytes = Vec::new();
    if target.wave_sizes().iter().any(|&wave| encode(inst, target, wave, &mut bytes).is_ok()) {
        for (index, dword) in bytes.as_chunks().0.iter().enumerate() {
            write!(out, "{} {:#010x}", if index == 0 { ".long" } else { "," }, u32::from_le_bytes(*dword))?;
        }
        out.write_str(" ; ")?;
    }
    Ok(())
}
