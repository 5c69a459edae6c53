//! Arithmetic on constants. It folds only what has one exact answer, and shares no code with the interpreter.

use amdc_ir::{Denormals, FloatMode, IntCond, Op, Scalar, Type};

use super::known::low_bits;

/// The bits of the scalar `op` on `args`, the first of which has the type `from`.
pub fn evaluate(op: Op, ty: Type, from: Type, args: &[u64], mode: FloatMode) -> Option<u64> {
    let bits = match (op, args) {
        (Op::Bitcast | Op::Freeze | Op::Zext | Op::Trunc, &[a]) => a,
        (Op::Sext, &[a]) => from.signed(a) as u64,
        (Op::Select, &[condition, a, b]) => [b, a][condition as usize & 1],
        (Op::PermuteBytes, &[high, low, selectors]) => {
            let byte = |selector: u64| match selector {
                ..8 => (high << 32 | low) >> (8 * selector) & 255,
                8..12 => 255 * ((high << 32 | low) >> (16 * (selector - 8) + 15) & 1),
                _ => 255 * u64::from(selector > 12),
            };
            (0..32).step_by(8).map(|offset| byte(selectors >> offset & 255) << offset).sum()
        }
        (Op::Icmp(cond), &[a, b]) => compare(cond, from, a, b).into(),
        (Op::Uitofp, &[a]) => encode(ty, rounded_to_odd(ty, a)),
        (Op::Sitofp, &[a]) => {
            encode(ty, rounded_to_odd(ty, from.signed(a).unsigned_abs()).copysign(from.signed(a) as f64))
        }
        _ if from.is_float() => float(op, ty, from, args, mode)?,
        _ => integer(op, ty, args)?,
    };
    // Whether an infinity stays one depends on how it came about.
    let may_saturate = mode.saturate_f16 && ty == Type::F16 && decode(ty, bits).is_infinite();
    (!may_saturate || matches!(op, Op::Bitcast | Op::Freeze | Op::Select | Op::Fneg | Op::Fabs | Op::Copysign))
        .then_some(bits & ty.lane_mask())
}

/// Whether `a cond b` holds.
pub fn compare(cond: IntCond, ty: Type, a: u64, b: u64) -> bool {
    let order = if cond.is_signed() { ty.signed(a).cmp(&ty.signed(b)) } else { a.cmp(&b) };
    match cond {
        IntCond::Eq => order.is_eq(),
        IntCond::Ne => order.is_ne(),
        IntCond::Ult | IntCond::Slt => order.is_lt(),
        IntCond::Ule | IntCond::Sle => order.is_le(),
        IntCond::Ugt | IntCond::Sgt => order.is_gt(),
        IntCond::Uge | IntCond::Sge => order.is_ge(),
    }
}

fn integer(op: Op, ty: Type, args: &[u64]) -> Option<u64> {
    let width = ty.lane_bits();
    let (a, b) = (*args.first()?, *args.last()?);
    let (x, y) = (i128::from(ty.signed(a)), i128::from(ty.signed(b)));
    let count = b as u32 & width.wrapping_sub(1);
    let saturated = |exact: i128| exact.clamp(-1 << (width - 1), (1 << (width - 1)) - 1) as u64;
    Some(match op {
        Op::Iadd => a.wrapping_add(b),
        Op::Isub => a.wrapping_sub(b),
        Op::Imul => a.wrapping_mul(b),
        Op::Umulhi => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Op::Smulhi => ((x * y) >> width) as u64,
        Op::Udiv => a.checked_div(b).unwrap_or(0),
        Op::Urem => a.checked_rem(b).unwrap_or(0),
        Op::Sdiv => x.checked_div(y).unwrap_or(0) as u64,
        Op::Srem => x.checked_rem(y).unwrap_or(0) as u64,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << count,
        Op::Ushr => a >> count,
        Op::Sshr => (x >> count) as u64,
        Op::Fshl => ((u128::from(a) << width | u128::from(args[1])) << count >> width) as u64,
        Op::Fshr => ((u128::from(a) << width | u128::from(args[1])) >> count) as u64,
        Op::Umin => a.min(b),
        Op::Umax => a.max(b),
        Op::Smin => x.min(y) as u64,
        Op::Smax => x.max(y) as u64,
        Op::Iabs => x.unsigned_abs() as u64,
        Op::UaddSat => a.saturating_add(b).min(ty.lane_mask()),
        Op::UsubSat => a.saturating_sub(b),
        Op::SaddSat => saturated(x + y),
        Op::SsubSat => saturated(x - y),
        Op::Clz => (a.leading_zeros() - (64 - width)).into(),
        Op::Ctz => a.trailing_zeros().min(width).into(),
        Op::Popcount => a.count_ones().into(),
        Op::Bitreverse => a.reverse_bits() >> (64 - width),
        Op::Bswap => a.swap_bytes() >> (64 - width),
        _ => return None,
    })
}

fn float(op: Op, ty: Type, from: Type, args: &[u64], mode: FloatMode) -> Option<u64> {
    let sign = sign_bit(from);
    let (a, b) = (decode(from, args[0]), decode(from, args[args.len().min(2) - 1]));
    match op {
        Op::Fneg => return Some(args[0] ^ sign),
        Op::Fabs => return Some(args[0] & !sign),
        Op::Copysign => return Some(args[0] & !sign | args[1] & sign),
        Op::Fclass => return Some((args[1] >> class(from, args[0])) & 1),
        _ => {}
    }
    // Where flushing could show, the hardware gets to decide.
    let flushes = |ty: Type, value: f64| {
        mode.denormals(ty) != Denormals::Keep && value != 0.0 && value.abs() <= power_of_two(1 - format(ty).1)
    };
    let floats = if op == Op::Ldexp { &args[..1] } else { args };
    if floats.iter().any(|&bits| flushes(from, decode(from, bits))) {
        return None;
    }
    // `f64` has more than twice the precision of the smaller types, so rounding twice is harmless here.
    let exact = match op {
        Op::Fcmp(cond) => {
            return Some((cond.outcomes() >> a.partial_cmp(&b).map_or(3, |order| order as i8 + 1) & 1).into());
        }
        Op::Fptoui if ty == Type::I32 => return Some((a as u32).into()),
        Op::Fptosi if ty == Type::I32 => return Some(a as i32 as u64),
        Op::Fptoui => return Some(a as u64),
        Op::Fptosi => return Some(a as i64 as u64),
        Op::Fadd => a + b,
        Op::Fsub => a - b,
        Op::Fmul => a * b,
        Op::Fdiv => a / b,
        Op::Sqrt => a.sqrt(),
        Op::Fma | Op::Fmuladd if ty == Type::F64 => a.mul_add(b, decode(ty, args[2])),
        Op::Fma | Op::Fmuladd if ty == Type::F32 => (a as f32).mul_add(b as f32, decode(ty, args[2]) as f32).into(),
        Op::Fmin | Op::Fmax if a.is_nan() || b.is_nan() => return None,
        Op::Fmin => std::cmp::min_by(a, b, f64::total_cmp),
        Op::Fmax => std::cmp::max_by(a, b, f64::total_cmp),
        Op::Floor => a.floor(),
        Op::Ceil => a.ceil(),
        Op::Ftrunc => a.trunc(),
        Op::Nearest => a.round_ties_even(),
        Op::Canonicalize | Op::Fconvert => a,
        Op::Ldexp if (args[1] as i32).unsigned_abs() < 512 => a * power_of_two(args[1] as i32),
        _ => return None,
    };
    (!flushes(ty, exact)).then(|| encode(ty, exact))
}

/// The mask of a scalar's top bit.
pub fn sign_bit(ty: Type) -> u64 {
    1 << (ty.lane_bits() - 1)
}

/// 2 to a power within the normal range of `f64`.
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The number of stored fraction bits, and the exponent's bias.
fn format(ty: Type) -> (u32, i32) {
    match ty.scalar() {
        Scalar::F16 => (10, 15),
        Scalar::Bf16 => (7, 127),
        Scalar::F32 => (23, 127),
        _ => (52, 1023),
    }
}

/// The number of `fclass`'s bit for a float.
fn class(ty: Type, bits: u64) -> u32 {
    let (fraction, bias) = format(ty);
    let (magnitude, infinity) = (bits & !sign_bit(ty), (2 * bias as u64 + 1) << fraction);
    if magnitude > infinity {
        return (magnitude >> (fraction - 1)) as u32 & 1;
    }
    let rank = [1, 1 << fraction, infinity].into_iter().filter(|&least| magnitude >= least).count() as u32;
    if bits == magnitude { 6 + rank } else { 5 - rank }
}

/// The number that `bits` stand for.
pub fn decode(ty: Type, bits: u64) -> f64 {
    match ty.scalar() {
        Scalar::F16 => half::f16::from_bits(bits as u16).to_f64(),
        Scalar::Bf16 => f32::from_bits((bits as u32) << 16).into(),
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The bits of the float nearest to `value`, ties to even.
pub fn encode(ty: Type, value: f64) -> u64 {
    let (fraction, bias) = format(ty);
    let infinity = (2 * bias as u64 + 1) << fraction;
    if value.is_nan() {
        return infinity | 1 << (fraction - 1);
    }
    if fraction == 52 {
        return value.to_bits();
    }
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(1 - bias, bias + 1);
    let steps = (value.abs() * power_of_two(fraction as i32 - exponent)).round_ties_even() as u64;
    let magnitude = (((exponent + bias - 1) as u64) << fraction).saturating_add(steps).min(infinity);
    magnitude | (u64::from(value.is_sign_negative()) * sign_bit(ty))
}

/// `integer` as an `f64` that `encode` rounds as it would the integer itself.
fn rounded_to_odd(ty: Type, integer: u64) -> f64 {
    if ty == Type::F64 || integer >> 53 == 0 {
        return integer as f64;
    }
    (integer & !low_bits(11) | u64::from(integer & low_bits(11) != 0) << 11) as f64
}

/// Whether a float is finite, and neither zero nor denormal.
pub fn is_normal(ty: Type, bits: u64) -> bool {
    matches!(class(ty, bits), 3 | 8)
}
