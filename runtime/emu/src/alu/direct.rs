//! A short cut for the commonest instructions, which works on whole dwords, 32 lanes at a time, in loops that the
//! host can vectorise.
//!
//! It gives the very bits that a [`Plan`](super::Plan) gives, or leaves the instruction to that: on a NaN, in another
//! float mode than the usual, or with a modifier that it lacks.

use amdc_isa::Op::{self, *};
use amdc_isa::{Flags, Form, Inst, Kind, Mods, Number, Type};
use smallvec::SmallVec;

use crate::analyse::Operands;
use crate::hardware::Hardware;
use crate::wave::{Mode, Place, Row, Wave};

#[cfg(test)]
mod tests;

type Half = [u32; 32];

/// The most dwords that an instruction reads in a lane.
const WORDS: usize = 5;
const SIGN: u32 = 1 << 31;
/// Each lane's bit of a mask. Loops that look it up vectorise, where those that shift do not.
const BITS: Half = {
    let (mut bits, mut lane) = ([0; 32], 0);
    while lane < 32 {
        (bits[lane], lane) = (1 << lane, lane + 1);
    }
    bits
};

/// From the sources' dwords and a mask, makes the low and high dwords of the result and a mask.
type Kernel = fn(&[&Half; WORDS], u32, &mut Half, &mut Half) -> u32;

/// A kernel. `-> (value, flag)` also makes a mask, `=> (value, flag)` has a value of 64 bits, and `; bit` names the
/// lane's bit of the mask that comes in.
macro_rules! kernel {
    (@loop [$($source:ident),*] $mask:ident $lane:ident $low:ident $high:ident $flag:block) => {
        |words, $mask, $low, $high| {
            let ([$($source,)* ..], mut flags) = (*words, 0);
            for $lane in 0..32 {
                let ($($source,)*) = ($($source[$lane],)*);
                flags |= BITS[$lane] & u32::from($flag).wrapping_neg();
            }
            flags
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

/// One dword of a source, with its sign modifiers.
#[derive(Clone, Copy)]
struct Word {
    place: Place,
    keep: u32,
    flip: u32,
}

/// An instruction, a half of a dual-issue pair, or a lane of a packed one.
pub(crate) struct Direct {
    kernel: Kernel,
    words: SmallVec<[Word; WORDS]>,
    /// The mask that is read, or for a compare the outcomes that make it true.
    mask_in: Place,
    mask_out: Place,
    result: Place,
    is_float: bool,
    /// The mask that the kernel makes is of the lanes that it may have got wrong.
    doubts: bool,
}

/// Room for the sources that are not plain rows, and for the results of two [`Direct`]s.
pub(crate) struct Room {
    sources: [Half; WORDS],
    results: [[Row; 2]; 2],
}

impl Default for Room {
    fn default() -> Self {
        Self { sources: [[0; 32]; WORDS], results: [[[0; 64]; 2]; 2] }
    }
}

impl Direct {
    /// One for the instruction or two for its packed lanes, or none if it has no short cut.
    pub fn all(inst: &Inst, operands: &Operands, hardware: &Hardware) -> SmallVec<[Self; 2]> {
        let (info, mods) = (inst.op.info(), inst.mods);
        let packed = info.defs[0] == Type::F32x2;
        let others = Mods { neg: 0, abs: 0, ..mods };
        let others = if packed { Mods { neg_hi: 0, op_sel: 0, hi_from_lo: 0, ..others } } else { others };
        let plain = matches!(inst.form, Form::Native | Form::Vop3 | Form::DualX | Form::DualY) && others.is_none();
        let Some(kernel) = kernel(inst.op).filter(|_| plain && !info.has(Flags::WRITES_EXEC)) else {
            return SmallVec::new();
        };
        let lane = |high: bool| {
            let mut words = SmallVec::new();
            for (index, ty) in info.srcs.into_iter().enumerate().filter(|&(_, ty)| ty != Type::Mask) {
                let bit = |mask: u8| mask >> index & 1 != 0;
                let sign = |mask: u8| if bit(mask) { SIGN } else { 0 };
                let picked = u8::from(if high { !bit(mods.hi_from_lo) } else { bit(mods.op_sel) });
                let (keep, flip) = (!sign(mods.abs), sign(if high { mods.neg_hi } else { mods.neg }));
                let dwords = if packed && ty != Type::None { picked..picked + 1 } else { 0..ty.dwords(hardware.wave) };
                words.extend(dwords.map(|at| Word { place: dword(operands.srcs[index], at), keep, flip }));
            }
            let mask_in = match (info.kind, info.mask_source) {
                (Kind::Compare(condition, _), _) => Place::Constant(condition as u64 * 0x1_0000_0001),
                (_, slot) => slot.map_or(Place::None, |slot| operands.srcs[usize::from(slot)]),
            };
            let mask_out = info.mask_result.map_or(Place::None, |slot| operands.defs[usize::from(slot)]);
            let result = if packed { dword(operands.defs[0], high.into()) } else { operands.defs[0] };
            let is_float = info.srcs[0].is_float();
            Self { kernel, words, mask_in, mask_out, result, is_float, doubts: info.mask_result.is_none() }
        };
        [false, true].into_iter().take(1 + usize::from(packed)).map(lane).collect()
    }

    /// Runs one or two, which both read before either writes. Does nothing and returns false if it cannot.
    #[inline(never)]
    pub fn run(parts: &[Self], wave: &mut Wave, room: &mut Room, hardware: &Hardware) -> bool {
        if parts.is_empty() || wave.mode.has(Mode::GPR_INDEX) {
            return false;
        }
        let (exec, mut flags) = (wave.exec(hardware), 0);
        for (part, results) in parts.iter().zip(&mut room.results) {
            if part.is_float && !wave.mode.is_plain_for_f32() {
                return false;
            }
            flags = part.evaluate(wave, exec, &mut room.sources, results) & exec;
            if part.doubts && flags != 0 {
                return false;
            }
        }
        for (part, results) in parts.iter().zip(&room.results) {
            if let Place::Rows(first, count) = part.result {
                let rows = wave.vgprs[first.into()..][..count.into()].iter_mut();
                rows.zip(results).for_each(|(row, result)| merge(row, result, exec));
            }
            wave.set(part.mask_out, flags);
        }
        true
    }

    #[inline]
    fn evaluate(&self, wave: &Wave, exec: u64, spare: &mut [Half; WORDS], [low, high]: &mut [Row; 2]) -> u64 {
        let (mask, mut flags) = (wave.get(self.mask_in), 0);
        for half in (0..2).filter(|half| (exec >> (32 * half)) as u32 != 0) {
            let mut words = [&BITS; WORDS];
            for ((&Word { place, keep, flip }, spare), word) in self.words.iter().zip(&mut *spare).zip(&mut words) {
                let row = |row: u16| &wave.vgprs[usize::from(row)].as_chunks::<32>().0[half];
                match place {
                    Place::Rows(first, _) if !keep | flip == 0 => {
                        *word = row(first);
                        continue;
                    }
                    Place::Rows(first, _) => *spare = row(first).map(|bits| bits & keep ^ flip),
                    _ => *spare = [wave.get(place) as u32 & keep ^ flip; 32],
                }
                *word = spare;
            }
            let (low, high) = (&mut low.as_chunks_mut().0[half], &mut high.as_chunks_mut().0[half]);
            flags |= u64::from((self.kernel)(&words, (mask >> (32 * half)) as u32, low, high)) << (32 * half);
        }
        flags
    }
}

fn dword(place: Place, at: u8) -> Place {
    match place {
        Place::Rows(first, _) => Place::Rows(first + u16::from(at), 1),
        Place::SgprPair(first) => Place::Sgpr(first + at),
        Place::Constant(value) => Place::Constant(value >> (32 * at)),
        _ if at == 0 => place,
        _ => Place::None,
    }
}

#[inline]
fn merge(row: &mut Row, result: &Row, exec: u64) {
    let halves = row.as_chunks_mut::<32>().0.iter_mut().zip(result.as_chunks::<32>().0);
    for ((row, result), active) in halves.zip([exec as u32, (exec >> 32) as u32]) {
        match active {
            0 => {}
            u32::MAX => *row = *result,
            _ => (0..32).for_each(|lane| {
                row[lane] ^= (row[lane] ^ result[lane]) & u32::from(active & BITS[lane] != 0).wrapping_neg()
            }),
        }
    }
}

fn wide(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

fn float(bits: u32) -> f32 {
    f32::from_bits(bits)
}

fn unless_nan(result: f32) -> (u32, bool) {
    (result.to_bits(), result.is_nan())
}

/// The product is exact in `f64`. Rounding the sum twice can only go wrong from a tie, or among the denormals.
#[inline(always)]
fn fma(a: u32, b: u32, c: u32) -> (u32, bool) {
    let sum = f64::from(float(a)) * f64::from(float(b)) + f64::from(float(c));
    let (result, bits) = (sum as f32, sum.to_bits());
    let is_tiny = (result.abs() <= f32::MIN_POSITIVE) & ((bits >> 32) as u32 & !SIGN != 0);
    (result.to_bits(), result.is_nan() | is_tiny | ((bits as u32) << 3 == SIGN))
}

/// The greater or the lesser of two floats, given which `a` is. Equal ones differ at most in the sign of zero.
fn choose(a: u32, b: u32, a_wins: bool, if_equal: u32) -> (u32, bool) {
    let unequal = if a_wins { a } else { b };
    (if float(a) == float(b) { if_equal } else { unequal }, float(a).is_nan() | float(b).is_nan())
}

fn add_with_carry(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    (sum, (sum < a) | (carry & (sum == a)))
}

/// `outcomes` is a [`Cond`](amdc_isa::Cond).
#[inline(always)]
fn compare<T: PartialOrd>(words: &[&Half; WORDS], outcomes: u32, number: impl Fn(u32) -> T) -> u32 {
    let (mut less, mut equal, mut greater) = (0, 0, 0);
    for ((&a, &b), bit) in words[0].iter().zip(words[1]).zip(BITS) {
        let (a, b, when) = (number(a), number(b), |holds: bool| bit & u32::from(holds).wrapping_neg());
        (less, equal, greater) = (less | when(a < b), equal | when(a == b), greater | when(a > b));
    }
    let masks = [less, equal, greater, !(less | equal | greater)].into_iter().enumerate();
    masks.fold(0, |all, (outcome, mask)| all | (mask * (outcomes >> outcome & 1)))
}

fn kernel(op: Op) -> Option<Kernel> {
    const LOW_24: u32 = 0xff_ffff;
    let is_vector = op.info().unit() == amdc_isa::Unit::Valu;
    Some(match op {
        v_mov_b32 | v_accvgpr_read_b32 | v_accvgpr_write_b32 | v_accvgpr_mov_b32 => kernel!(|a| a),
        v_mov_b64 => kernel!(|a, b| => (wide(a, b), false)),
        v_cndmask_b32 => kernel!(|a, b; chosen| -> (a ^ (a ^ b) & u32::from(chosen).wrapping_neg(), false)),

        v_add_f32 | v_pk_add_f32 => kernel!(|a, b| -> unless_nan(float(a) + float(b))),
        v_sub_f32 => kernel!(|a, b| -> unless_nan(float(a) - float(b))),
        v_mul_f32 | v_pk_mul_f32 => kernel!(|a, b| -> unless_nan(float(a) * float(b))),
        v_fma_f32 | v_fmac_f32 | v_fmamk_f32 | v_fmaak_f32 | v_pk_fma_f32 => kernel!(|a, b, c| -> fma(a, b, c)),
        v_min_f32 => kernel!(|a, b| -> choose(a, b, float(a) < float(b), a | b)),
        v_max_f32 => kernel!(|a, b| -> choose(a, b, float(a) > float(b), a & b)),

        v_add_nc_u32 => kernel!(|a, b| a.wrapping_add(b)),
        v_sub_nc_u32 => kernel!(|a, b| a.wrapping_sub(b)),
        v_subrev_nc_u32 => kernel!(|a, b| b.wrapping_sub(a)),
        v_add3_u32 => kernel!(|a, b, c| a.wrapping_add(b).wrapping_add(c)),
        v_add_co_u32 => kernel!(|a, b| -> add_with_carry(a, b, false)),
        v_add_co_ci_u32 => kernel!(|a, b; carry| -> add_with_carry(a, b, carry)),
        v_mul_lo_u32 => kernel!(|a, b| a.wrapping_mul(b)),
        v_mul_hi_u32 => kernel!(|a, b| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        v_mul_u32_u24 => kernel!(|a, b| (a & LOW_24).wrapping_mul(b & LOW_24)),
        v_mad_u32_u24 => kernel!(|a, b, c| (a & LOW_24).wrapping_mul(b & LOW_24).wrapping_add(c)),
        v_mad_u64_u32 => kernel!(|a, b, c, d| => (u64::from(a) * u64::from(b)).overflowing_add(wide(c, d))),

        v_and_b32 => kernel!(|a, b| a & b),
        v_or_b32 => kernel!(|a, b| a | b),
        v_xor_b32 => kernel!(|a, b| a ^ b),
        v_or3_b32 => kernel!(|a, b, c| a | b | c),
        v_and_or_b32 => kernel!(|a, b, c| a & b | c),
        v_lshlrev_b32 => kernel!(|a, b| b << (a & 31)),
        v_lshrrev_b32 => kernel!(|a, b| b >> (a & 31)),
        v_ashrrev_i32 => kernel!(|a, b| (b as i32 >> (a & 31)) as u32),
        v_lshl_or_b32 => kernel!(|a, b, c| a << (b & 31) | c),
        v_lshl_add_u32 => kernel!(|a, b, c| (a << (b & 31)).wrapping_add(c)),
        v_add_lshl_u32 => kernel!(|a, b, c| a.wrapping_add(b) << (c & 31)),
        v_lshlrev_b64 => kernel!(|a, b, c| => (wide(b, c) << (a & 63), false)),
        v_lshl_add_u64 => kernel!(|a, b, c, d, e| => ((wide(a, b) << (c & 7)).wrapping_add(wide(d, e)), false)),
        _ => match op.info().kind {
            Kind::Compare(_, Number::U32) if is_vector => |words, outcomes, _, _| compare(words, outcomes, |x| x),
            Kind::Compare(_, Number::I32) if is_vector => {
                |words, outcomes, _, _| compare(words, outcomes, u32::cast_signed)
            }
            Kind::Compare(_, Number::F32) if is_vector => |words, outcomes, _, _| compare(words, outcomes, float),
            _ => return None,
        },
    })
}
