//! Takes values apart and puts them together, looking through earlier packing and unpacking.
//!
//! A vector of small lanes that fills several dwords is always a bitcast of a vector of `i32`, so that its packed
//! pieces can be taken out again for free.

use amdc_ir::{Flags, Op, Type, Value, Values};

use super::builder::{Builder, Inst};
use crate::middle::analysis::low_bits;
use crate::middle::edit::bits_type;

impl Builder<'_> {
    /// `count` lanes of `value`, from `first`.
    pub fn piece(&mut self, value: Value, first: u32, count: u32) -> Value {
        let ty = self.ty(value);
        self.part(value, first * ty.lane_bits(), ty.with_lanes(count))
    }

    /// The value of `ty` whose bits are those of `parts`, the first lowest. They are of one type, or pieces of `ty`.
    pub fn join(&mut self, ty: Type, parts: &[Value]) -> Value {
        let first = self.ty(parts[0]);
        let mut lanes = Values::new();
        for &part in parts {
            if first.bits() == 32 && first.is_vector() && ty.bits().is_multiple_of(32) {
                lanes.push(self.bitcast(Type::I32, part));
            } else {
                lanes.extend((0..self.ty(part).lanes()).map(|lane| self.piece(part, lane, 1)));
            }
        }
        let whole = self.vector(self.ty(lanes[0]).with_lanes(lanes.len() as u32), &lanes);
        self.bitcast(ty, whole)
    }

    /// The vector of these scalars.
    pub fn vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
        if let [only] = *lanes {
            return only;
        }
        if lanes.iter().all(|&lane| matches!(self.op(lane), Op::Const(_) | Op::Undef)) {
            return self.floating(Op::ConstVector, ty, lanes);
        }
        if let Some(whole) = self.common_source(ty, lanes) {
            return self.bitcast(ty, whole);
        }
        if matches!(ty.lane_bits(), 8 | 16) && ty.bits() > 32 && ty.bits().is_multiple_of(32) {
            let size = 32 / ty.lane_bits();
            let dwords: Values =
                lanes.chunks(size as usize).map(|lanes| self.vector(ty.with_lanes(size), lanes)).collect();
            return self.join(ty, &dwords);
        }
        self.keep(Inst { op: Op::Vector, ty, flags: Flags::NONE, args: lanes })
    }

    /// The value that `lanes` were taken from, if they are all of it and in order.
    fn common_source(&self, ty: Type, lanes: &[Value]) -> Option<Value> {
        let source = |lane: Value| {
            let lane = self.uncast(lane);
            let truncated = self.as_unary(lane, Op::Trunc).filter(|_| !ty.is_bool()).map(|whole| (whole, 0));
            truncated.or(self.as_immediate(lane, Op::Extract)).map(|(whole, index)| (self.uncast(whole), index))
        };
        let (whole, _) = source(lanes[0])?;
        let in_order = (0..).zip(lanes).all(|(index, &lane)| source(lane) == Some((whole, index)));
        (in_order && self.ty(whole).bits() == ty.bits()).then_some(whole)
    }

    /// `value` without its bitcast.
    pub fn uncast(&self, value: Value) -> Value {
        self.as_unary(value, Op::Bitcast).unwrap_or(value)
    }

    /// The bits of `value` as `ty`.
    pub fn bitcast(&mut self, ty: Type, value: Value) -> Value {
        if self.ty(value) == ty {
            return value;
        }
        let source = self.uncast(value);
        match self.op(source) {
            _ if self.ty(source) == ty => source,
            Op::Undef => self.undef(ty),
            Op::Const(_) | Op::ConstVector if ty.lane_bits() <= 64 => self.constant_part(source, 0, ty),
            _ => self.keep(Inst { op: Op::Bitcast, ty, flags: Flags::NONE, args: &[source] }),
        }
    }

    /// The bits of `value` from `offset`, as `ty`. The offset is a multiple of the size of `ty`'s lanes.
    pub fn part(&mut self, value: Value, offset: u32, ty: Type) -> Value {
        let mut source = self.uncast(value);
        if self.ty(source).lane_bits() > 64 {
            source = value;
        }
        let (from, lane_bits) = (self.ty(source), self.ty(source).lane_bits());
        let (first, within) = (offset >> lane_bits.ilog2(), offset & (lane_bits - 1));
        match self.op(source) {
            _ if from.bits() == ty.bits() => self.bitcast(ty, source),
            Op::Undef => self.undef(ty),
            Op::Const(_) | Op::ConstVector => self.constant_part(source, offset, ty),
            Op::Vector if within + ty.bits() <= lane_bits => self.part(self.arg(source, first as usize), within, ty),
            Op::Vector if within == 0 && ty.bits().is_multiple_of(lane_bits) => {
                let lanes = &self.function[source].args[first as usize..][..(ty.bits() / lane_bits) as usize];
                self.join(ty, &Values::from_slice(lanes))
            }
            _ => self.opaque_part(source, offset, ty),
        }
    }

    fn opaque_part(&mut self, source: Value, offset: u32, ty: Type) -> Value {
        let (from, bits) = (self.ty(source), ty.bits());
        let aligned = offset.is_multiple_of(bits) && from.bits().is_multiple_of(bits);
        // Small parts come out of their dword, and dwords out of their 64-bit lane.
        let step = if bits < 32 && from.lane_bits() < 64 { 32 } else { from.lane_bits().min(64) };
        if aligned && bits < step && step < from.bits() && from.bits().is_multiple_of(step) {
            let outer = self.part(source, offset - offset % step, bits_type(step));
            return self.part(outer, offset % step, ty);
        }
        if aligned && bits < 32 && from.bits() == 64 {
            let half = self.part(source, offset & 32, Type::I32);
            return self.part(half, offset % 32, ty);
        }
        if ty.is_vector() && (!aligned || !matches!(bits, 16 | 32)) {
            let lane = |lane: u32| self.part(source, offset + lane * ty.lane_bits(), ty.lane());
            let lanes: Values = (0..ty.lanes()).map(lane).collect();
            return self.vector(ty, &lanes);
        }
        if !aligned {
            let lane = |lane: u32| self.part(source, offset + lane * from.lane_bits(), from.lane());
            let lanes: Values = (0..bits / from.lane_bits()).map(lane).collect();
            return self.join(ty, &lanes);
        }
        let lane = if from == Type::I64 {
            if offset == 0 { self.low(source) } else { self.high(source) }
        } else {
            let lane = if from.lane_bits() == bits {
                from.lane()
            } else if ty.is_vector() {
                bits_type(bits)
            } else {
                ty
            };
            self.opaque_lane(source, lane, offset / bits)
        };
        self.bitcast(ty, lane)
    }

    /// Lane `index` of `source`, seen as a vector of `lane`.
    pub fn opaque_lane(&mut self, source: Value, lane: Type, index: u32) -> Value {
        let vector = self.bitcast(lane.with_lanes(self.ty(source).bits() / lane.bits()), source);
        let args = [vector, self.int(index as i32)];
        self.keep(Inst { op: Op::Extract, ty: lane, flags: Flags::NONE, args: &args })
    }

    fn constant_part(&mut self, source: Value, offset: u32, ty: Type) -> Value {
        let size = self.ty(source).lane_bits();
        let mut lanes = Values::new();
        for start in (0..ty.lanes()).map(|lane| offset + lane * ty.lane_bits()) {
            let mut bits = None;
            for at in (0..ty.lane_bits()).step_by(size as usize) {
                let lane = self.function[source].args.get(((start + at) / size) as usize).copied().unwrap_or(source);
                if let Some(lane) = self.as_const(lane) {
                    *bits.get_or_insert(0) |= lane >> (start % size) << at;
                }
            }
            lanes.push(if let Some(bits) = bits { self.constant(ty.lane(), bits) } else { self.undef(ty.lane()) });
        }
        self.vector(ty, &lanes)
    }

    /// The high half of an `i64`.
    pub fn high(&mut self, a: Value) -> Value {
        let known = self.known(a);
        if (known.zero | known.one) >> 32 == low_bits(32) {
            return self.constant(Type::I32, known.one >> 32);
        }
        if self.op(a) == Op::Sext {
            let low = self.low(a);
            return self.sign_mask(low);
        }
        self.opaque_lane(a, Type::I32, 1)
    }
}
