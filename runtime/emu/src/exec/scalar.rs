//! The scalar integer instructions.

use amdc_isa::Op::{self, *};
use amdc_isa::{Cond, Flags, Inst, Kind, Type, Unit};

use crate::alu::{bit_field, leading_signs, leading_zeros, low_bits, sign_extend, trailing_zeros};
use crate::analyse::Operands;
use crate::effects::EXEC;
use crate::wave::{Place, Wave};

/// How one of them is run, worked out when it is decoded.
pub(crate) struct Scalar {
    op: Op,
    class: Class,
    width: u32,
    sources: [Place; 2],
    result: Place,
}

enum Class {
    Compare(Cond, bool),
    ChangesExec,
    WithFlag,
    Logic,
    Arithmetic { writes_scc: bool },
}

impl Scalar {
    pub fn new(inst: &Inst, operands: &Operands) -> Option<Self> {
        let (op, info) = (inst.op, inst.op.info());
        let class = match info.kind {
            _ if info.unit() != Unit::Salu => return None,
            Kind::Compare(_, number) if number.is_float() => return None,
            Kind::Compare(condition, number) => Class::Compare(condition, number.is_signed()),
            _ if info.has(Flags::WRITES_EXEC) => logic(op, 0, 0).map(|_| Class::ChangesExec)?,
            _ if with_flag(op, 0, 0, false, 32).is_some() => Class::WithFlag,
            _ if logic(op, 0, 0).is_some() => Class::Logic,
            _ => arithmetic(op, 0, 0, false, 32)
                .map(|_| Class::Arithmetic { writes_scc: info.has(Flags::WRITES_SCC) })?,
        };
        let wide = |ty| matches!(ty, Type::B64 | Type::I64);
        let width = if wide(info.defs[0]) || wide(info.srcs[0]) { 64 } else { 32 };
        let second = match class {
            Class::ChangesExec if width == 64 => Place::SgprPair(EXEC as u8),
            Class::ChangesExec => Place::Sgpr(EXEC as u8),
            _ if !info.has(Flags::IMM) => operands.srcs[1],
            Class::Compare(_, false) => Place::Constant(inst.mods.imm.into()),
            _ => Place::Constant((inst.mods.imm as i16 as u32).into()),
        };
        Some(Self { op, class, width, sources: [operands.srcs[0], second], result: operands.defs[0] })
    }

    #[inline]
    pub fn run(&self, wave: &mut Wave) {
        let (op, width, a, b) = (self.op, self.width, wave.get(self.sources[0]), wave.get(self.sources[1]));
        let is_set = |value: u64| value << (64 - width) != 0;
        let (value, scc) = match self.class {
            Class::Compare(condition, is_signed) => {
                (0, condition.holds(Some(if is_signed { (a as i32).cmp(&(b as i32)) } else { a.cmp(&b) })))
            }
            Class::WithFlag => with_flag(op, a, b, wave.scc, width).unwrap_or_default(),
            Class::Logic => logic(op, a, b).map(|value| (value, is_set(value))).unwrap_or_default(),
            Class::Arithmetic { writes_scc } => {
                let value = arithmetic(op, a, b, wave.scc, width).unwrap_or_default();
                (value, if writes_scc { is_set(value) } else { wave.scc })
            }
            Class::ChangesExec => {
                let new = logic(op, a, b).unwrap_or_default();
                wave.set(self.sources[1], new);
                let gives_new = matches!(
                    op,
                    s_and_not0_wrexec_b32 | s_and_not0_wrexec_b64 | s_and_not1_wrexec_b32 | s_and_not1_wrexec_b64
                );
                (if gives_new { new } else { b }, is_set(new))
            }
        };
        wave.set(self.result, value);
        wave.scc = scc;
    }
}

/// The instructions whose SCC is not just "the result is not zero".
#[inline(always)]
fn with_flag(op: Op, a: u64, b: u64, scc: bool, width: u32) -> Option<(u64, bool)> {
    let carrying = |exact: u64| (exact, exact >> 32 != 0);
    let overflowing = |(value, overflow): (i32, bool)| (value as u64, overflow);
    let choosing = |first: bool| (if first { a } else { b }, first);
    Some(match op {
        s_add_u32 => carrying(a + b),
        s_addc_u32 => carrying(a + b + u64::from(scc)),
        s_sub_u32 => carrying(a.wrapping_sub(b)),
        s_subb_u32 => carrying(a.wrapping_sub(b + u64::from(scc))),
        s_lshl1_add_u32 => carrying((a << 1) + b),
        s_lshl2_add_u32 => carrying((a << 2) + b),
        s_lshl3_add_u32 => carrying((a << 3) + b),
        s_lshl4_add_u32 => carrying((a << 4) + b),
        s_add_i32 | s_addk_i32 => overflowing((a as i32).overflowing_add(b as i32)),
        s_sub_i32 => overflowing((a as i32).overflowing_sub(b as i32)),
        s_min_u32 => choosing(a < b),
        s_max_u32 => choosing(a >= b),
        s_min_i32 => choosing((a as i32) < b as i32),
        s_max_i32 => choosing(a as i32 >= b as i32),
        s_bitcmp0_b32 | s_bitcmp0_b64 => (0, a >> (b as u32 % width) & 1 == 0),
        s_bitcmp1_b32 | s_bitcmp1_b64 => (0, a >> (b as u32 % width) & 1 != 0),
        _ => return None,
    })
}

/// The bitwise instructions. In those that change EXEC, that is `b`.
#[inline(always)]
fn logic(op: Op, a: u64, b: u64) -> Option<u64> {
    Some(match op {
        s_and_b32 | s_and_b64 | s_and_saveexec_b32 | s_and_saveexec_b64 => a & b,
        s_or_b32 | s_or_b64 | s_or_saveexec_b32 | s_or_saveexec_b64 => a | b,
        s_xor_b32 | s_xor_b64 | s_xor_saveexec_b32 | s_xor_saveexec_b64 => a ^ b,
        s_nand_b32 | s_nand_b64 | s_nand_saveexec_b32 | s_nand_saveexec_b64 => !(a & b),
        s_nor_b32 | s_nor_b64 | s_nor_saveexec_b32 | s_nor_saveexec_b64 => !(a | b),
        s_xnor_b32 | s_xnor_b64 | s_xnor_saveexec_b32 | s_xnor_saveexec_b64 => !(a ^ b),
        s_and_not1_b32 | s_and_not1_b64 | s_and_not1_saveexec_b32 | s_and_not1_saveexec_b64 => a & !b,
        s_and_not1_wrexec_b32 | s_and_not1_wrexec_b64 => a & !b,
        s_or_not1_b32 | s_or_not1_b64 | s_or_not1_saveexec_b32 | s_or_not1_saveexec_b64 => a | !b,
        s_and_not0_saveexec_b32 | s_and_not0_saveexec_b64 | s_and_not0_wrexec_b32 | s_and_not0_wrexec_b64 => !a & b,
        s_or_not0_saveexec_b32 | s_or_not0_saveexec_b64 => !a | b,
        s_not_b32 | s_not_b64 => !a,
        _ => return None,
    })
}

#[inline(always)]
fn arithmetic(op: Op, a: u64, b: u64, scc: bool, width: u32) -> Option<u64> {
    let place = |value: u64| value & u64::from(width - 1);
    let quads = |each: fn(u32) -> u64| (0..width / 4).filter(|quad| a >> (4 * quad) & 15 != 0).map(each).sum();
    Some(match op {
        s_mov_b32 | s_mov_b64 => a,
        s_movk_i32 => b,
        s_cselect_b32 | s_cselect_b64 | s_cmov_b32 | s_cmov_b64 if scc => a,
        s_cselect_b32 | s_cselect_b64 | s_cmov_b32 | s_cmov_b64 => b,
        s_cmovk_i32 if scc => b,
        s_cmovk_i32 => a,

        s_add_nc_u64 => a.wrapping_add(b),
        s_sub_nc_u64 => a.wrapping_sub(b),
        s_mul_i32 | s_mulk_i32 | s_mul_u64 => a.wrapping_mul(b),
        s_mul_hi_u32 => (a * b) >> 32,
        s_mul_hi_i32 => sign_extend(a, 32).wrapping_mul(sign_extend(b, 32)) >> 32,
        s_abs_i32 => (a as i32).unsigned_abs().into(),
        s_absdiff_i32 => (a as i32).wrapping_sub(b as i32).unsigned_abs().into(),

        s_lshl_b32 | s_lshl_b64 => a << place(b),
        s_lshr_b32 | s_lshr_b64 => a >> place(b),
        s_ashr_i32 | s_ashr_i64 => (sign_extend(a, width) as i64 >> place(b)) as u64,
        s_bfe_u32 | s_bfe_u64 => bit_field(a, place(b), b >> 16 & 127, false),
        s_bfe_i32 | s_bfe_i64 => bit_field(sign_extend(a, width), place(b), b >> 16 & 127, true),
        s_bfm_b32 | s_bfm_b64 => low_bits(place(a) as u32) << place(b),
        s_sext_i32_i8 => sign_extend(a, 8),
        s_sext_i32_i16 => sign_extend(a, 16),
        s_pack_ll_b32_b16 => a & 0xffff | b << 16,
        s_pack_lh_b32_b16 => a & 0xffff | b & !0xffff,
        s_pack_hl_b32_b16 => a >> 16 | b << 16,
        s_pack_hh_b32_b16 => a >> 16 | b & !0xffff,

        s_bitset0_b32 | s_bitset0_b64 => b & !(1 << place(a)),
        s_bitset1_b32 | s_bitset1_b64 => b | 1 << place(a),
        s_brev_b32 | s_brev_b64 => a.reverse_bits() >> (64 - width),
        s_bitreplicate_b64_b32 => (0..32).map(|bit| ((a >> bit & 1) * 3) << (2 * bit)).sum(),
        s_quadmask_b32 | s_quadmask_b64 => quads(|quad| 1 << quad),
        s_wqm_b32 | s_wqm_b64 => quads(|quad| 15 << (4 * quad)),
        s_bcnt0_i32_b32 | s_bcnt0_i32_b64 => (width - a.count_ones()).into(),
        s_bcnt1_i32_b32 | s_bcnt1_i32_b64 => a.count_ones().into(),
        s_ctz_i32_b32 | s_ctz_i32_b64 => trailing_zeros(a),
        s_ff0_i32_b32 | s_ff0_i32_b64 => trailing_zeros(!a & low_bits(width)),
        s_clz_i32_u32 | s_clz_i32_u64 => leading_zeros(a, width),
        s_cls_i32 | s_cls_i32_i64 => leading_signs(a, width),
        _ => return None,
    })
}
