//! Splits vector operations into the pieces that the hardware has, and looks through packing and unpacking.
//!
//! A vector of small lanes that fills several dwords is always a bitcast of a vector of `i32`, so that its packed
//! pieces can be taken out again for free.

use amdc_ir::{Flags, IntCond, Op, Scalar, Type, Value, Values};

use super::builder::{Builder, Inst};
use crate::abi::Mode;

/// How many lanes of `ty` travel together through a block parameter or a select.
pub fn lanes_in_piece(ty: Type, mode: &Mode) -> u32 {
    match ty.lane_bits() {
        8 => 4,
        16 => 2,
        _ if ty.scalar() == Scalar::F32 && mode.target.has_packed_f32() => 2,
        _ => 1,
    }
}

/// The first lane and the type of each piece of `ty`: `size` lanes at a time, and the rest one by one.
pub fn pieces(ty: Type, size: u32) -> impl Iterator<Item = (u32, Type)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (first, lanes) = (next, if next + size <= ty.lanes() { size } else { 1 });
        next += lanes;
        (first < ty.lanes()).then(|| (first, ty.with_lanes(lanes)))
    })
}

/// How many lanes of `ty` one `op` can work on.
pub fn lanes_at_once(op: Op, ty: Type, mode: &Mode) -> u32 {
    use Op::*;
    let packed = match (op, ty.scalar()) {
        (And | Or | Xor | Select | Freeze | Opaque | BroadcastFirst | Broadcast | Shuffle | PerLane, _) => true,
        (Fadd | Fsub | Fmul | Fma | Fmuladd, Scalar::F32) => true,
        (Fadd | Fsub | Fmul | Fma | Fmuladd | Fmin | Fmax | Fneg | Fabs | Canonicalize, Scalar::F16)
        | (Iadd | Isub | Imul | Shl | Ushr | Sshr | Umin | Umax | Smin | Smax, Scalar::I16)
        | (UaddSat | SaddSat | UsubSat | SsubSat, Scalar::I16) => mode.target.has_packed_math(),
        _ => false,
    };
    if packed { lanes_in_piece(ty, mode) } else { 1 }
}

/// Whether `op` takes or gives vectors of any size.
pub fn moves_whole_vectors(op: Op) -> bool {
    op.access().is_some() || matches!(op, Op::ImageLoad | Op::ImageStore | Op::Bitcast | Op::Extract | Op::Vector)
}

impl Builder<'_> {
    #[inline(always)]
    pub(super) fn lanes_rule(&mut self, inst: Inst) -> Option<Value> {
        let Inst { op, ty, args, .. } = inst;
        match op {
            Op::Bitcast => Some(self.bitcast(ty, args[0])),
            Op::Vector => Some(self.vector(ty, args)),
            Op::Extract => Some(self.extract(args[0], args[1])),
            Op::Insert => Some(self.insert(args[0], args[1], args[2])),
            _ if ty.is_vector() && !moves_whole_vectors(op) => self.split(inst),
            _ => None,
        }
    }

    #[inline(never)]
    fn split(&mut self, inst: Inst) -> Option<Value> {
        let lane_wise_select = inst.op == Op::Select && self.ty(inst.args[0]).is_vector();
        let mut size = if lane_wise_select { 1 } else { lanes_at_once(inst.op, inst.ty, self.mode) };
        if size == inst.ty.lanes() {
            if self.pays_packed(inst) {
                return None;
            }
            size = 1;
        }
        let mut results = Values::new();
        for (lane, ty) in pieces(inst.ty, size) {
            let piece = |&arg: &Value| if self.ty(arg).is_vector() { self.piece(arg, lane, ty.lanes()) } else { arg };
            let args: Values = inst.args.iter().map(piece).collect();
            results.push(self.build(Inst { ty, args: &args, ..inst }));
        }
        Some(self.join(inst.ty, &results))
    }

    /// Constants fold lane by lane, and a pair of `f32` that has to be copied together costs what packing saves.
    fn pays_packed(&self, inst: Inst) -> bool {
        let is_scattered = |&arg: &Value| match self.as_binary(arg, Op::Vector) {
            Some((a, b)) if inst.ty.lane() == Type::F32 && a != b => {
                match (self.as_immediate(a, Op::Extract), self.as_immediate(b, Op::Extract)) {
                    (Some((x, i)), Some((y, j))) => x != y || i / 2 != j / 2,
                    // Loads can deliver straight into the pair.
                    _ => ![a, b].iter().all(|&lane| matches!(self.op(lane), Op::Load(_))),
                }
            }
            _ => false,
        };
        !inst.args.iter().all(|&arg| self.op(arg) == Op::ConstVector) && !inst.args.iter().any(is_scattered)
    }

    /// `count` lanes of `value`, from `first`.
    pub(crate) fn piece(&mut self, value: Value, first: u32, count: u32) -> Value {
        let ty = self.ty(value);
        self.part(value, first * ty.lane_bits(), ty.with_lanes(count))
    }

    #[inline(never)]
    fn extract(&mut self, vector: Value, index: Value) -> Value {
        let ty = self.ty(vector);
        if let Some(index) = self.as_const(index) {
            return self.piece(vector, index as u32 % ty.lanes(), 1);
        }
        if !ty.is_bool() && ty.lane_bits() < 32 && ty.bits() <= 64 && ty.bits().is_power_of_two() {
            let whole = self.bitcast(bits_type(ty.bits()), vector);
            let count = self.immediate(Op::Imul, index, ty.lane_bits().into());
            let count = self.resize(Op::Zext, self.ty(whole), count);
            let shifted = self.binary(Op::Ushr, whole, count);
            let lane = self.cast(Op::Trunc, ty.lane().as_int(), shifted);
            return self.bitcast(ty.lane(), lane);
        }
        let mut chosen = self.piece(vector, 0, 1);
        for lane in 1..ty.lanes() {
            let (here, candidate) = (self.icmp_immediate(IntCond::Eq, index, lane.into()), self.piece(vector, lane, 1));
            chosen = self.select(here, candidate, chosen);
        }
        chosen
    }

    #[inline(never)]
    fn insert(&mut self, vector: Value, new: Value, index: Value) -> Value {
        let ty = self.ty(vector);
        let lane = |lane: u32| match self.as_const(index) {
            Some(index) if index == lane.into() => new,
            Some(_) => self.piece(vector, lane, 1),
            None => {
                let (here, old) = (self.icmp_immediate(IntCond::Eq, index, lane.into()), self.piece(vector, lane, 1));
                self.select(here, new, old)
            }
        };
        let lanes: Values = (0..ty.lanes()).map(lane).collect();
        self.vector(ty, &lanes)
    }

    /// The value of `ty` whose bits are those of `parts`, the first lowest. They are of one type, or pieces of `ty`.
    pub(crate) fn join(&mut self, ty: Type, parts: &[Value]) -> Value {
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

    fn vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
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
    pub(crate) fn uncast(&self, value: Value) -> Value {
        self.as_unary(value, Op::Bitcast).unwrap_or(value)
    }

    /// The bits of `value` as `ty`.
    pub(crate) fn bitcast(&mut self, ty: Type, value: Value) -> Value {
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
    pub(crate) fn part(&mut self, value: Value, offset: u32, ty: Type) -> Value {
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
    pub(super) fn opaque_lane(&mut self, source: Value, lane: Type, index: u32) -> Value {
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
}

/// The integer of a width that has one.
pub fn bits_type(bits: u32) -> Type {
    Type::int(bits).expect("a width of 1, 8, 16, 32 or 64 bits")
}
