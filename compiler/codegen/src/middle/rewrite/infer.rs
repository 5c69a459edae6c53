//! How each operation passes on what is known of its operands' bits.

use amdc_ir::{Dim, Flags, Op, Type, Value};

use super::builder::{Builder, Inst};
use crate::middle::analysis::{Known, low_bits};

/// The size of all hidden arguments.
const HIDDEN_BYTES: u64 = 256;

impl Builder<'_> {
    /// What is known of the result of `inst`, unless it is poison.
    pub fn infer(&self, inst: Inst) -> Known {
        self.infer_from(inst, |value| self.known(value))
    }

    /// What follows for the result of `inst` from its flags, and from what is `known` of its operands.
    #[inline(always)]
    pub fn infer_from(&self, inst: Inst, known: impl Fn(Value) -> Known) -> Known {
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

    /// The most work-items that a workgroup has along `dim`.
    pub fn largest_group(&self, dim: Dim) -> u32 {
        self.mode.group_size.map_or(self.mode.max_group_size, |sizes| sizes[dim as usize]).max(1)
    }

    /// The offset of the hidden argument that `pointer` points at.
    pub fn launch_field(&self, pointer: Value) -> Option<i64> {
        let (base, offset) = self.as_immediate(pointer, Op::PtrAdd).unwrap_or((pointer, 0));
        (self.op(base) == Op::HiddenArgsPtr && offset < HIDDEN_BYTES).then_some(offset as i64)
    }

    /// Adds what is known of a dword that is loaded from `pointer`: sizes and remainders are at most the largest group.
    pub fn infer_launch_field(&self, pointer: Value, any: Known) -> Known {
        if any != Known::any(Type::I32) || !matches!(self.launch_field(pointer), Some(12 | 16 | 20)) {
            return any;
        }
        let half = Known::any(Type::I16).at_most(self.mode.max_group_size.into()).max();
        any.with_bits(!(half << 16 | half), 0)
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
