//! What is known of a value's bits, and how each operation passes that on.

use amdc_ir::{Flags, Op, Type, Value};

use super::builder::Builder;
use super::builder::Inst;

/// What is known of the bits of a value of at most 64 bits, lane 0 lowest. Nothing is known of wider ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    /// Bits that are 0. Those above the value's width are included.
    pub zero: u64,
    /// Bits that are 1.
    pub one: u64,
    /// How many leading bits equal the top one, which counts too.
    pub sign_bits: u8,
    /// The value's width, at most 64.
    width: u8,
}

/// A mask of the lowest `count` bits.
pub fn low_bits(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

impl Known {
    /// Any value of `ty`.
    pub fn any(ty: Type) -> Known {
        let width = ty.bits().clamp(1, 64);
        Known { zero: !low_bits(width), one: 0, sign_bits: 1, width: width as u8 }
    }

    /// Exactly `bits`.
    pub fn exactly(ty: Type, bits: u64) -> Known {
        Known::any(ty).with_bits(!bits, bits)
    }

    /// Adds bits that are known.
    pub fn with_bits(mut self, zero: u64, one: u64) -> Known {
        self.zero |= zero;
        // A broken promise can contradict itself, and then any value will do.
        self.one = (self.one | one) & !self.zero;
        let spare = 64 - self.width();
        self.with_sign_bits((self.zero << spare).leading_ones().max((self.one << spare).leading_ones()))
    }

    /// Adds that at least `count` leading bits are equal.
    pub fn with_sign_bits(mut self, count: u32) -> Known {
        self.sign_bits = self.sign_bits.max(count.min(self.width()) as u8);
        self
    }

    /// Adds an unsigned upper bound.
    pub fn at_most(self, bound: u64) -> Known {
        self.with_bits(!low_bits(64 - bound.leading_zeros()), 0)
    }

    /// Adds that the lowest `count` bits are 0.
    pub fn aligned(self, count: u32) -> Known {
        self.with_bits(low_bits(count), 0)
    }

    /// What holds of a value that is either.
    pub fn either(self, other: Known) -> Known {
        let sign_bits = self.sign_bits.min(other.sign_bits);
        Known { zero: self.zero & other.zero, one: self.one & other.one, sign_bits, width: self.width }
    }

    fn width(self) -> u32 {
        self.width.into()
    }

    fn sign(self) -> u64 {
        1 << (self.width - 1)
    }

    /// The value, if every bit is known.
    pub fn constant(self) -> Option<u64> {
        (self.zero | self.one == u64::MAX).then_some(self.one)
    }

    /// The greatest unsigned value.
    pub fn max(self) -> u64 {
        !self.zero
    }

    /// The least and the greatest signed value.
    pub fn signed_range(self) -> (i64, i64) {
        let spare = 64 - self.width();
        let extend = |bits: u64| ((bits << spare) as i64) >> spare;
        let (least, most) = (self.one | self.max() & self.sign(), self.max() & !self.sign() | self.one);
        let limit = low_bits(self.signed_width() - 1) as i64;
        (extend(least).max(!limit), extend(most).min(limit))
    }

    /// The bits needed to hold it as an unsigned number.
    pub fn unsigned_width(self) -> u32 {
        64 - self.zero.leading_ones()
    }

    /// The bits needed to hold it as a signed number.
    pub fn signed_width(self) -> u32 {
        self.width() + 1 - u32::from(self.sign_bits)
    }

    /// How many of the lowest bits are 0.
    pub fn trailing_zeros(self) -> u32 {
        self.zero.trailing_ones()
    }

    /// Whether the top bit is 0.
    pub fn is_non_negative(self) -> bool {
        self.zero & self.sign() != 0
    }

    /// Adds a signed range, unless it overflows the width.
    fn between(self, least: i128, most: i128) -> Known {
        let magnitude = 128 - (most.max(0) | (!least).max(0)).leading_zeros();
        match self.width().checked_sub(magnitude) {
            Some(1..) if least >= 0 => self.at_most(most as u64),
            Some(spare) => self.with_sign_bits(spare),
            None => self,
        }
    }

    /// Adds the bits of `a + b + carry`: those below which no carry is in doubt.
    fn sum(self, a: Known, b: Known, carry: u64) -> Known {
        let most = a.max().wrapping_add(b.max()).wrapping_add(carry);
        let least = a.one.wrapping_add(b.one).wrapping_add(carry);
        let sure_carry = !(most ^ a.zero ^ b.zero) | (least ^ a.one ^ b.one);
        let sure = (a.zero | a.one) & (b.zero | b.one) & sure_carry;
        self.with_bits(!most & sure, least & sure)
    }

    fn inverted(self) -> Known {
        let mask = low_bits(self.width());
        Known { zero: self.one | !mask, one: self.zero & mask, ..self }
    }

    /// The masks with copies of the top bit above the width.
    fn sign_extended(self) -> (i64, i64) {
        let spare = 64 - self.width();
        (((self.zero << spare) as i64) >> spare, ((self.one << spare) as i64) >> spare)
    }

    fn wide_range(self) -> (i128, i128) {
        let (least, most) = self.signed_range();
        (least.into(), most.into())
    }
}

impl Builder<'_> {
    /// What is known of the result of `inst`, unless it is poison.
    pub(super) fn infer(&self, inst: Inst) -> Known {
        self.infer_from(inst, |value| self.known(value))
    }

    /// What follows for the result of `inst` from its flags, and from what is `known` of its operands.
    #[inline(always)]
    pub(super) fn infer_from(&self, inst: Inst, known: impl Fn(Value) -> Known) -> Known {
        let any = Known::any(inst.ty);
        let of = |index: usize| known(inst.args[index]);
        if inst.ty.bits() > 64 {
            return any;
        }
        match inst.op {
            Op::Bitcast => of(0),
            Op::Select => of(1).either(of(2)),
            Op::Vector | Op::ConstVector => (0..inst.args.len()).fold(any, |known, index| {
                let (lane, shift) = (of(index), index as u32 * inst.ty.lane_bits());
                known.with_bits((lane.zero & inst.ty.lane_mask()) << shift, lane.one << shift)
            }),
            Op::Extract if self.ty(inst.args[0]).bits() <= 64 => {
                let shift = of(1).one as u32 * inst.ty.bits();
                any.with_bits(of(0).zero >> shift, of(0).one >> shift)
            }
            Op::PtrAdd => any.aligned(of(0).trailing_zeros().min(of(1).trailing_zeros()).min(16)),
            Op::SpaceCast if self.ty(inst.args[0]).bits() == 64 && inst.ty.bits() == 64 => of(0),
            _ if !inst.ty.is_int() || inst.ty.is_vector() => any,
            Op::LocalId(dim) => any.at_most(u64::from(self.largest_group(dim)) - 1),
            Op::LaneId => any.at_most(u64::from(self.mode.wave.lanes()) - 1),
            Op::WaveId => any.at_most(u64::from(self.mode.max_group_size.saturating_sub(1) / self.mode.wave.lanes())),
            Op::Ballot => any.at_most(low_bits(self.mode.wave.lanes())),
            Op::FrexpExp => any.between(-1074, 1024),
            Op::Load(_) => self.infer_launch_field(inst.args[0], any),
            Op::BroadcastFirst | Op::PerLane => of(0),
            _ => match *inst.args {
                [a] => unary(inst, any, known(a)),
                [a, b] => binary(inst, any, known(a), known(b)),
                _ => any,
            },
        }
    }
}

fn unary(inst: Inst, any: Known, a: Known) -> Known {
    match inst.op {
        Op::Zext if inst.flags.has(Flags::NNEG) => any.with_bits(a.zero | a.sign(), a.one),
        Op::Zext => any.with_bits(a.zero, a.one),
        Op::Sext => {
            let (zero, one) = a.sign_extended();
            any.with_bits(zero as u64, one as u64).with_sign_bits(any.width() + 1 - a.signed_width())
        }
        Op::Trunc => any.with_bits(a.zero, a.one).with_sign_bits((any.width() + 1).saturating_sub(a.signed_width())),
        Op::Clz | Op::Ctz if inst.flags.has(Flags::NONZERO) => any.at_most(u64::from(any.width) - 1),
        Op::Clz | Op::Ctz | Op::Popcount => any.at_most(any.width.into()),
        Op::Iabs => any.at_most(a.signed_range().0.unsigned_abs().max(a.signed_range().1.unsigned_abs())),
        _ => any,
    }
}

fn binary(inst: Inst, any: Known, a: Known, b: Known) -> Known {
    let shared_sign_bits = a.sign_bits.min(b.sign_bits).into();
    match inst.op {
        Op::And => any.with_bits(a.zero | b.zero, a.one & b.one).with_sign_bits(shared_sign_bits),
        Op::Or => any.with_bits(a.zero & b.zero, a.one | b.one).with_sign_bits(shared_sign_bits),
        Op::Xor => any
            .with_bits(a.zero & b.zero | a.one & b.one, a.zero & b.one | a.one & b.zero)
            .with_sign_bits(shared_sign_bits),
        Op::Iadd | Op::Isub | Op::Imul => arithmetic(inst, any, a, b),
        Op::Shl | Op::Ushr | Op::Sshr => shift(inst, any, a, b),
        Op::Umulhi => any.at_most(((u128::from(a.max()) * u128::from(b.max())) >> any.width) as u64),
        Op::Umin => a.either(b).at_most(a.max().min(b.max())),
        Op::Umax => a.either(b),
        Op::Smin | Op::Smax => {
            let pick = if inst.op == Op::Smin { i128::min } else { i128::max };
            let (x, y) = (a.wide_range(), b.wide_range());
            a.either(b).between(pick(x.0, y.0), pick(x.1, y.1))
        }
        Op::UsubSat => any.at_most(a.max()),
        // A divisor of 0 may give anything, so bounds need one that cannot be 0.
        Op::Udiv if b.one != 0 => any.at_most(a.max() / b.one),
        Op::Urem if b.one != 0 => any.at_most(a.max().min(b.max() - 1)),
        _ => any,
    }
}

fn arithmetic(inst: Inst, any: Known, a: Known, b: Known) -> Known {
    let known = match inst.op {
        Op::Iadd => any.sum(a, b, 0),
        Op::Isub => any.sum(a, b.inverted(), 1),
        _ => any.aligned(a.trailing_zeros() + b.trailing_zeros()).at_most(a.max().saturating_mul(b.max())),
    };
    if inst.op == Op::Isub && inst.flags.has(Flags::NUW) {
        return known.at_most(a.max());
    }
    if inst.op != Op::Isub && inst.flags.has(Flags::NSW) && a.is_non_negative() && b.is_non_negative() {
        return known.with_bits(any.sign(), 0);
    }
    if a.sign_bits == 1 || b.sign_bits == 1 {
        return known;
    }
    let (x, y) = (a.wide_range(), b.wide_range());
    match inst.op {
        Op::Iadd => known.between(x.0 + y.0, x.1 + y.1),
        Op::Isub => known.between(x.0 - y.1, x.1 - y.0),
        _ => known.between(
            (x.0 * y.0).min(x.0 * y.1).min(x.1 * y.0).min(x.1 * y.1),
            (x.0 * y.0).max(x.0 * y.1).max(x.1 * y.0).max(x.1 * y.1),
        ),
    }
}

fn shift(inst: Inst, any: Known, a: Known, count: Known) -> Known {
    let modulus = u64::from(any.width) - 1;
    let (least, most) = ((count.one & modulus) as u32, (count.max() & modulus) as u32);
    let sign_bits = u32::from(a.sign_bits);
    match inst.op {
        Op::Shl => {
            let keeps_sign = inst.flags.has(Flags::NSW) && a.is_non_negative();
            let known =
                any.with_sign_bits(sign_bits.saturating_sub(most)).with_bits(any.sign() * u64::from(keeps_sign), 0);
            if least == most {
                known.with_bits(a.zero << least | low_bits(least), a.one << least)
            } else {
                known.aligned(a.trailing_zeros() + least).at_most(low_bits(a.unsigned_width() + most))
            }
        }
        Op::Ushr if least == most => any.with_bits(!(a.max() >> least), a.one >> least),
        Op::Ushr => any.at_most(a.max() >> least),
        _ if least == most => {
            let (zero, one) = a.sign_extended();
            any.with_bits((zero >> least) as u64, (one >> least) as u64).with_sign_bits(sign_bits + least)
        }
        _ => any.with_sign_bits(sign_bits + least),
    }
}
