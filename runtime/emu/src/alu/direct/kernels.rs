//! What each instruction with a short cut computes, for 32 lanes.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use amdc_isa::Op::{self, *};
use amdc_isa::{Kind, Number};

use crate::simd::{BITS, Half, is_wide, vectorised};

/// The most dwords that an instruction reads in a lane.
pub(super) const WORDS: usize = 5;
pub(super) const SIGN: u32 = 1 << 31;

/// From the sources' dwords and a mask, makes the low and high dwords of the result and a mask.
pub(super) type Kernel = fn(&[&Half; WORDS], u32, &mut [Half; 2]) -> u32;

/// A kernel. `-> (value, flag)` also makes a mask, `=> (value, flag)` has a value of 64 bits, and `; bit` names the
/// lane's bit of the mask that comes in.
macro_rules! kernel {
    (@loop [$($source:ident),*] $mask:ident $lane:ident $low:ident $high:ident $flag:block) => {
        |words, $mask, result| {
            vectorised(result, #[inline(always)] move |[$low, $high]| {
                let ([$($source,)* ..], mut flags) = (*words, 0);
                for $lane in 0..32 {
                    let ($($source,)*) = ($($source[$lane],)*);
                    flags |= BITS[$lane] & u32::from($flag).wrapping_neg();
                }
                flags
            })
        }
    };
    (|$($source:ident),* $(; $bit:ident)?| -> $both:expr) => {
        kernel!(@loop [$($source),*] _mask lane low _high {
            $(let $bit = _mask & BITS[lane] != 0;)?
            let flag;
            (low[lane], flag) = $both;
            flag
        })
    };
    (|$($source:ident),*| => $both:expr) => {
        kernel!(@loop [$($source),*] _mask lane low high {
            let (value, flag): (u64, bool) = $both;
            (low[lane], high[lane]) = (value as u32, (value >> 32) as u32);
            flag
        })
    };
    (|$($source:ident),*| $value:expr) => { kernel!(|$($source),*| -> ($value, false)) };
}

#[inline(always)]
fn wide(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

#[inline(always)]
fn float(bits: u32) -> f32 {
    f32::from_bits(bits)
}

#[inline(always)]
fn unless_nan(result: f32) -> (u32, bool) {
    (result.to_bits(), result.is_nan())
}

/// The product is exact in `f64`. Rounding the sum twice can only go wrong from a tie, or among the denormals.
#[inline(always)]
pub(super) fn fma(a: u32, b: u32, c: u32) -> (u32, bool) {
    let sum = f64::from(float(a)) * f64::from(float(b)) + f64::from(float(c));
    let (result, bits) = (sum as f32, sum.to_bits());
    let is_tiny = (result.abs() <= f32::MIN_POSITIVE) & ((bits >> 32) as u32 & !SIGN != 0);
    (result.to_bits(), result.is_nan() | is_tiny | ((bits as u32) << 3 == SIGN))
}

#[inline(always)]
fn double(bits: u32) -> f64 {
    float(bits).into()
}

#[inline(always)]
fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits((exponent.wrapping_add(1023) as u64) << 52)
}

/// For the approximations, which flush denormals.
#[inline(always)]
fn unless_flushed(source: u32, result: f32) -> (u32, bool) {
    let is_denormal = |bits: u32| (bits & !SIGN).wrapping_sub(1) < f32::MIN_POSITIVE.to_bits() - 1;
    (result.to_bits(), result.is_nan() | is_denormal(source) | is_denormal(result.to_bits()))
}

/// Whether a series that has 44 good bits may round to another `f32` than the true value.
#[inline(always)]
fn is_near_a_tie(value: f64) -> bool {
    const DOUBT: u32 = 1 << (52 - 44 + 3);
    ((value.to_bits() as u32) << 3).wrapping_sub(SIGN - DOUBT) < 2 * DOUBT
}

#[inline(always)]
fn exp2(bits: u32) -> (u32, bool) {
    /// Adding it leaves the nearest integer in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    const TAYLOR: [f64; 12] = {
        let (mut terms, mut power) = ([1.0; 12], 1);
        while power < 12 {
            (terms[power], power) = (terms[power - 1] * LN_2 / power as f64, power + 1);
        }
        terms
    };
    let x = f64::from(float(bits).clamp(-200.0, 200.0));
    let (rounded, mut series) = (x + ROUNDER, 0.0);
    for term in TAYLOR.iter().rev() {
        series = series * (x - (rounded - ROUNDER)) + term;
    }
    let result = (series * power_of_two(rounded.to_bits() as i64)) as f32;
    (if result < f32::MIN_POSITIVE { 0 } else { result.to_bits() }, x.is_nan() | is_near_a_tie(series))
}

#[inline(always)]
fn log2(bits: u32) -> (u32, bool) {
    // The fraction lies between the roots of a half and of two.
    let exponent = bits.wrapping_sub((FRAC_1_SQRT_2 as f32).to_bits()) as i32 >> 23;
    let fraction = double(bits.wrapping_sub((exponent << 23) as u32));
    let (s, mut series) = ((fraction - 1.0) / (fraction + 1.0), 0.0);
    for odd in [17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = series * (s * s) + 2.0 / LN_2 / odd;
    }
    let result = f64::from(exponent) + s * series;
    let is_normal = (float(bits) >= f32::MIN_POSITIVE) & (float(bits) <= f32::MAX);
    ((result as f32).to_bits(), !is_normal | is_near_a_tie(result))
}

#[inline(always)]
fn signed_24(value: u32) -> u32 {
    ((value << 8) as i32 >> 8) as u32
}

#[inline(always)]
fn signed_product(a: u32, b: u32) -> i64 {
    i64::from(a as i32).wrapping_mul((b as i32).into())
}

/// The sum, and the sign that it would have in 65 bits.
#[inline(always)]
fn signed_sum(a: i64, b: i64) -> (u64, bool) {
    let sum = a.wrapping_add(b);
    (sum as u64, (a & b | (a ^ b) & sum) < 0)
}

/// The greater or the lesser of two floats, given which `a` is. Equal ones differ at most in the sign of zero.
#[inline(always)]
fn choose(a: u32, b: u32, a_wins: bool, if_equal: u32) -> (u32, bool) {
    let unequal = if a_wins { a } else { b };
    (if float(a) == float(b) { if_equal } else { unequal }, float(a).is_nan() | float(b).is_nan())
}

#[inline(always)]
fn add_with_carry(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    (sum, (sum < a) | (carry & (sum == a)))
}

/// `outcomes` is a [`Cond`](amdc_isa::Cond).
#[inline(always)]
fn compare<T: PartialOrd>(words: &[&Half; WORDS], outcomes: u32, number: impl Fn(u32) -> T) -> u32 {
    let (a, b) = (words[0], words[1]);
    let (less, equal, greater) = vectorised(
        &mut (),
        #[inline(always)]
        move |()| {
            let (mut less, mut equal, mut greater) = (0, 0, 0);
            for lane in 0..32 {
                let (a, b) = (number(a[lane]), number(b[lane]));
                let when = |holds: bool| BITS[lane] & u32::from(holds).wrapping_neg();
                (less, equal, greater) = (less | when(a < b), equal | when(a == b), greater | when(a > b));
            }
            (less, equal, greater)
        },
    );
    let masks = [less, equal, greater, !(less | equal | greater)].into_iter().enumerate();
    masks.fold(0, |all, (outcome, mask)| all | (mask * (outcomes >> outcome & 1)))
}

pub(super) fn kernel(op: Op) -> Option<Kernel> {
    const LOW_24: u32 = 0xff_ffff;
    let is_vector = op.info().unit() == amdc_isa::Unit::Valu;
    Some(match op {
        v_mov_b32 | v_accvgpr_read_b32 | v_accvgpr_write_b32 | v_accvgpr_mov_b32 => kernel!(|a| a),
        v_mov_b64 => kernel!(|a, b| => (wide(a, b), false)),
        v_cndmask_b32 => kernel!(|a, b; chosen| -> (a ^ (a ^ b) & u32::from(chosen).wrapping_neg(), false)),

        v_add_f32 | v_pk_add_f32 => kernel!(|a, b| -> unless_nan(float(a) + float(b))),
        v_sub_f32 => kernel!(|a, b| -> unless_nan(float(a) - float(b))),
        v_subrev_f32 => kernel!(|a, b| -> unless_nan(float(b) - float(a))),
        v_mul_f32 | v_pk_mul_f32 => kernel!(|a, b| -> unless_nan(float(a) * float(b))),
        v_fma_f32 | v_fmac_f32 | v_fmamk_f32 | v_fmaak_f32 | v_pk_fma_f32 if is_wide() => {
            kernel!(|a, b, c| -> unless_nan(float(a).mul_add(float(b), float(c))))
        }
        v_fma_f32 | v_fmac_f32 | v_fmamk_f32 | v_fmaak_f32 | v_pk_fma_f32 => kernel!(|a, b, c| -> fma(a, b, c)),
        v_min_f32 => kernel!(|a, b| -> choose(a, b, float(a) < float(b), a | b)),
        v_max_f32 => kernel!(|a, b| -> choose(a, b, float(a) > float(b), a & b)),
        v_ldexp_f32 => {
            kernel!(|a, b| -> unless_nan((double(a) * power_of_two((b as i32).clamp(-400, 400).into())) as f32))
        }
        v_rcp_f32 | v_rcp_iflag_f32 => kernel!(|a| -> unless_flushed(a, float(a).recip())),
        v_sqrt_f32 => kernel!(|a| -> unless_flushed(a, float(a).sqrt())),
        v_rsq_f32 => kernel!(|a| -> unless_flushed(a, double(a).sqrt().recip() as f32)),
        v_exp_f32 => kernel!(|a| -> exp2(a)),
        v_log_f32 => kernel!(|a| -> log2(a)),
        v_trunc_f32 => kernel!(|a| -> unless_nan(float(a).trunc())),
        v_floor_f32 => kernel!(|a| -> unless_nan(float(a).floor())),
        v_rndne_f32 => kernel!(|a| -> unless_nan(float(a).round_ties_even())),
        v_cvt_f32_i32 => kernel!(|a| (a as i32 as f32).to_bits()),
        v_cvt_f32_u32 => kernel!(|a| (a as f32).to_bits()),
        v_cvt_i32_f32 => kernel!(|a| float(a) as i32 as u32),
        v_cvt_u32_f32 => kernel!(|a| float(a) as u32),

        v_add_nc_u32 => kernel!(|a, b| a.wrapping_add(b)),
        v_sub_nc_u32 => kernel!(|a, b| a.wrapping_sub(b)),
        v_subrev_nc_u32 => kernel!(|a, b| b.wrapping_sub(a)),
        v_add3_u32 => kernel!(|a, b, c| a.wrapping_add(b).wrapping_add(c)),
        v_add_co_u32 => kernel!(|a, b| -> add_with_carry(a, b, false)),
        v_add_co_ci_u32 => kernel!(|a, b; carry| -> add_with_carry(a, b, carry)),
        v_sub_co_u32 => kernel!(|a, b| -> a.overflowing_sub(b)),
        v_sub_co_ci_u32 => {
            kernel!(|a, b; borrow| -> (a.wrapping_sub(b).wrapping_sub(borrow.into()), (a < b) | (borrow & (a == b))))
        }
        v_xad_u32 => kernel!(|a, b, c| (a ^ b).wrapping_add(c)),
        v_min_u32 => kernel!(|a, b| a.min(b)),
        v_max_u32 => kernel!(|a, b| a.max(b)),
        v_min_i32 => kernel!(|a, b| (a as i32).min(b as i32) as u32),
        v_max_i32 => kernel!(|a, b| (a as i32).max(b as i32) as u32),
        v_mul_hi_i32 => kernel!(|a, b| (signed_product(a, b) >> 32) as u32),
        v_mul_i32_i24 => kernel!(|a, b| signed_24(a).wrapping_mul(signed_24(b))),
        v_mad_i32_i24 => kernel!(|a, b, c| signed_24(a).wrapping_mul(signed_24(b)).wrapping_add(c)),
        v_mad_i64_i32 => kernel!(|a, b, c, d| => signed_sum(signed_product(a, b), wide(c, d) as i64)),
        v_mul_lo_u32 => kernel!(|a, b| a.wrapping_mul(b)),
        v_mul_hi_u32 => kernel!(|a, b| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        v_mul_u32_u24 => kernel!(|a, b| (a & LOW_24).wrapping_mul(b & LOW_24)),
        v_mad_u32_u24 => kernel!(|a, b, c| (a & LOW_24).wrapping_mul(b & LOW_24).wrapping_add(c)),
        v_mad_u64_u32 => kernel!(|a, b, c, d| => (u64::from(a) * u64::from(b)).overflowing_add(wide(c, d))),

        v_and_b32 => kernel!(|a, b| a & b),
        v_or_b32 => kernel!(|a, b| a | b),
        v_xor_b32 => kernel!(|a, b| a ^ b),
        v_not_b32 => kernel!(|a| !a),
        v_xor3_b32 => kernel!(|a, b, c| a ^ b ^ c),
        v_bfi_b32 => kernel!(|a, b, c| a & b | !a & c),
        v_bfe_u32 => kernel!(|a, b, c| a >> (b & 31) & !(u32::MAX << (c & 31))),
        v_alignbit_b32 => kernel!(|a, b, c| (wide(b, a) >> (c & 31)) as u32),
        v_or3_b32 => kernel!(|a, b, c| a | b | c),
        v_and_or_b32 => kernel!(|a, b, c| a & b | c),
        v_lshlrev_b32 => kernel!(|a, b| b << (a & 31)),
        v_lshrrev_b32 => kernel!(|a, b| b >> (a & 31)),
        v_ashrrev_i32 => kernel!(|a, b| (b as i32 >> (a & 31)) as u32),
        v_lshl_or_b32 => kernel!(|a, b, c| a << (b & 31) | c),
        v_lshl_add_u32 => kernel!(|a, b, c| (a << (b & 31)).wrapping_add(c)),
        v_add_lshl_u32 => kernel!(|a, b, c| a.wrapping_add(b) << (c & 31)),
        v_lshlrev_b64 => kernel!(|a, b, c| => (wide(b, c) << (a & 63), false)),
        v_lshrrev_b64 => kernel!(|a, b, c| => (wide(b, c) >> (a & 63), false)),
        v_ashrrev_i64 => kernel!(|a, b, c| => ((wide(b, c) as i64 >> (a & 63)) as u64, false)),
        v_lshl_add_u64 => kernel!(|a, b, c, d, e| => ((wide(a, b) << (c & 7)).wrapping_add(wide(d, e)), false)),
        _ => match op.info().kind {
            Kind::Compare(_, Number::U32) if is_vector => |words, outcomes, _| compare(words, outcomes, |x| x),
            Kind::Compare(_, Number::I32) if is_vector => {
                |words, outcomes, _| compare(words, outcomes, u32::cast_signed)
            }
            Kind::Compare(_, Number::F32) if is_vector => |words, outcomes, _| compare(words, outcomes, float),
            _ => return None,
        },
    })
}
