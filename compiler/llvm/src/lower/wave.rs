//! The `llvm.amdgcn.*` intrinsics that work across a wave. Most fixed patterns of lanes become a `shuffle`.

use amdc_ir::{Combine, Dpp, Flags, IntCond, Op, Scope, Type, Value};

use super::{Builder, Call, Operand};
use crate::types::Ty;

/// The comparisons that LLVM numbers from 32.
const INT_PREDICATES: [IntCond; 10] = {
    use IntCond::*;
    [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
};

impl Builder {
    pub(super) fn wave_intrinsic(&mut self, call: Call, values: &[Value]) -> Option<Value> {
        let known = |builder: &Builder, value| builder.function.as_const(value);
        Some(match (call.name, values) {
            (b"wavefrontsize", []) => self.op(Op::WaveSize, Type::I32, &[]),
            (b"wave.barrier", []) => self.fence(Scope::Wavefront),
            (b"ballot", [_]) => {
                let mask = self.op(Op::Ballot, Type::I64, values);
                self.narrowed(mask, call.result)
            }
            (b"wave.id", []) => self.op(Op::WaveId, Type::I32, &[]),
            (b"icmp" | b"fcmp", &[_, _, predicate]) if call.args[0].ty == call.args[1].ty => {
                let holds = self.numbered_comparison(known(self, predicate)?, call.args[0], call.args[1])?;
                let mask = self.op(Op::Ballot, Type::I64, &[holds]);
                self.narrowed(mask, call.result)
            }
            (b"inverse.ballot", &[mask]) => {
                let lane = self.lane_id();
                self.bit_of(mask, lane)
            }
            (b"readfirstlane", &[a]) => self.unary(Op::BroadcastFirst, a),
            (b"readlane", &[a, lane]) => self.binary(Op::Broadcast, a, lane),
            (b"writelane", &[new, lane, old]) => {
                let (own, size) = (self.lane_id(), self.op(Op::WaveSize, Type::I32, &[]));
                let last = self.binary(Op::Isub, size, 1);
                let lane = self.binary(Op::And, lane, last);
                let here = self.icmp(IntCond::Eq, own, lane);
                self.select(here, new, old)
            }
            (b"mbcnt.lo", &[mask, sum]) => self.count_lanes_below(0, mask, sum),
            (b"mbcnt.hi", &[mask, sum]) => self.count_lanes_below(32, mask, sum),
            (b"wave.shuffle", &[a, lane]) => self.binary(Op::Shuffle, a, lane),
            (b"ds.bpermute", &[address, a]) => {
                let mut lane = self.shift(Op::Ushr, address, 2);
                if self.origin.permutes_half_waves() {
                    let own = self.lane_id();
                    lane = self.lane_with(own, 31, lane);
                }
                self.binary(Op::Shuffle, a, lane)
            }
            (b"ds.permute", &[address, a]) => self.send(address, a),
            (b"mov.dpp8", &[a, table]) => {
                let own = self.lane_id();
                let place = self.binary(Op::And, own, 7);
                let offset = self.binary(Op::Imul, place, 3);
                let entry = self.binary(Op::Ushr, table, offset);
                let (lane, zero) = (self.lane_with(own, 7, entry), self.zero(Ty::Plain(self.ty(a))));
                self.shuffle_or(a, lane, zero)
            }
            (b"ds.swizzle", &[a, pattern]) => {
                let lane = self.swizzled_lane(known(self, pattern)?)?;
                self.binary(Op::Shuffle, a, lane)
            }
            (b"update.dpp", &[old, a, control, rows, banks, zero]) => self.dpp(old, a, [control, rows, banks, zero])?,
            (b"mov.dpp", &[a, control, rows, banks, zero]) => self.dpp(a, a, [control, rows, banks, zero])?,
            (b"permlane64", &[a]) => {
                let own = self.lane_id();
                let lane = self.binary(Op::Xor, own, 32);
                self.binary(Op::Shuffle, a, lane)
            }
            (b"permlane16" | b"permlanex16", &[old, a, low, high, inactive, zero]) => {
                let lane = self.tabled_lane(low, high, if call.name == b"permlanex16" { 16 } else { 0 });
                self.permuted(old, a, lane, inactive, zero)?
            }
            (b"permlane16.var" | b"permlanex16.var", &[old, a, entry, inactive, zero]) => {
                let own = self.lane_id();
                let row = self.binary(Op::Xor, own, if call.name == b"permlanex16.var" { 16 } else { 0 });
                let lane = self.lane_with(row, 15, entry);
                self.permuted(old, a, lane, inactive, zero)?
            }
            (b"permlane16.swap" | b"permlane32.swap", &[a, b, inactive, zero])
                if [inactive, zero].map(|flag| known(self, flag)) == [Some(0); 2]
                    && [a, b].map(|word| self.ty(word)) == [Type::I32; 2] =>
            {
                let pair = self.vector(&[a, b]);
                let value = self.unary(Op::SwapRows(if call.name == b"permlane16.swap" { 16 } else { 32 }), pair);
                let results = self.lanes(Operand { value, ty: Ty::Plain(self.ty(pair)) });
                self.bundle(&results)
            }
            // The upper rows of the first operand change places with the lower rows of the second.
            (b"permlane16.swap" | b"permlane32.swap", &[a, b, inactive, zero]) => {
                let (own, distance) = (self.lane_id(), if call.name == b"permlane16.swap" { 16 } else { 32 });
                let (row, lane) = (self.binary(Op::And, own, distance), self.binary(Op::Xor, own, distance));
                let is_upper = self.icmp(IntCond::Ne, row, 0);
                let sent = self.select(is_upper, a, b);
                let received = self.permuted(sent, sent, lane, inactive, zero)?;
                let results = [self.select(is_upper, received, a), self.select(is_upper, b, received)];
                self.bundle(&results)
            }
            (name, &[a, _]) => self.reduce_wave(name.strip_prefix(b"wave.reduce.")?, a)?,
            _ => return None,
        })
    }

    fn lane_id(&mut self) -> Value {
        self.op(Op::LaneId, Type::I32, &[])
    }

    fn numbered_comparison(&mut self, predicate: u64, a: Operand, b: Operand) -> Option<Value> {
        if !a.ty.is_float() {
            return self.compare_ints(*INT_PREDICATES.get(predicate.checked_sub(32)? as usize)?, a, b).ok();
        }
        // LLVM's bits are equal, greater, less and unordered.
        let bits = u8::try_from(predicate).ok().filter(|&bits| bits < 16)?;
        self.compare_floats(bits & 8 | (bits & 3) << 1 | bits >> 2 & 1, Flags::NONE, a, b).ok()
    }

    /// `a` as `lane` has it. The last two operands are a `permlane`'s, and say what an inactive lane gives.
    fn permuted(&mut self, old: Value, a: Value, lane: Value, fetches_inactive: Value, zero: Value) -> Option<Value> {
        let has_no_fallback = self.function[old].op == Op::Undef && self.function.as_const(zero)? == 0;
        if self.function.as_const(fetches_inactive)? != 0 || has_no_fallback {
            return Some(self.binary(Op::Shuffle, a, lane));
        }
        let fallback = if self.function.as_const(zero)? == 0 { old } else { self.int(self.ty(old), 0) };
        Some(self.shuffle_or(a, lane, fallback))
    }

    /// `ds.permute`: each lane takes `a` from the last lane that names it, or 0. Ballots find those, a bit at a time.
    fn send(&mut self, address: Value, a: Value) -> Value {
        let (own, everyone) = (self.lane_id(), self.int(Type::BOOL, 1));
        let (named, size) = (self.shift(Op::Ushr, address, 2), self.op(Op::WaveSize, Type::I32, &[]));
        let last = self.binary(Op::Isub, size, 1);
        let mut target = self.binary(Op::And, named, last);
        if self.origin.permutes_half_waves() {
            target = self.lane_with(own, 31, target);
        }
        let mut senders = self.op(Op::Ballot, Type::I64, &[everyone]);
        for bit in 0..6 {
            let [theirs, mine] = [target, own].map(|lane| {
                let masked = self.binary(Op::And, lane, 1 << bit);
                self.icmp(IntCond::Ne, masked, 0)
            });
            let set = self.op(Op::Ballot, Type::I64, &[theirs]);
            let clear = self.binary(Op::Xor, set, u64::MAX);
            let agreeing = self.select(mine, set, clear);
            senders = self.binary(Op::And, senders, agreeing);
        }
        let above = self.unary(Op::Clz, senders);
        let above = self.resize(Op::Zext, above, Type::I32);
        let sender = self.binary(Op::Xor, above, 63);
        let (received, nobody) = (self.binary(Op::Shuffle, a, sender), self.icmp(IntCond::Eq, senders, 0));
        self.select(nobody, 0, received)
    }

    fn bit_of(&mut self, mask: Value, index: Value) -> Value {
        let index = self.resize(Op::Zext, index, self.ty(mask));
        let shifted = self.binary(Op::Ushr, mask, index);
        self.resize(Op::Zext, shifted, Type::BOOL)
    }

    fn reduce_wave(&mut self, name: &[u8], a: Value) -> Option<Value> {
        let combine = match name {
            b"add" => Combine::Add,
            b"min" => Combine::Smin,
            b"max" => Combine::Smax,
            b"sub" => {
                let (zero, sum) = (self.int(self.ty(a), 0), self.unary(Op::Reduce(Combine::Add), a));
                return Some(self.binary(Op::Isub, zero, sum));
            }
            _ => Combine::from_name(str::from_utf8(name).ok()?)?,
        };
        Some(self.unary(Op::Reduce(combine), a))
    }

    /// `sum`, plus the bits of `mask` that stand for lanes below this one. Its bit 0 stands for lane `first`.
    fn count_lanes_below(&mut self, first: u32, mask: Value, sum: Value) -> Value {
        let all = self.function.as_const(mask) == Some(u32::MAX.into());
        if all && first == 0 && self.function.as_const(sum) == Some(0) {
            let lane = self.lane_id();
            return self.binary(Op::Umin, lane, 32);
        }
        // The two halves together are how LLVM spells a lane's number.
        if let (true, 32, Op::Umin, &[lane, limit]) = (all, first, self.function[sum].op, &self.function[sum].args[..])
            && self.function[lane].op == Op::LaneId
            && self.function.as_const(limit) == Some(32)
        {
            return lane;
        }
        let (lane, one) = (self.lane_id(), self.int(Type::I64, 1));
        let lane = self.resize(Op::Zext, lane, Type::I64);
        let own = self.binary(Op::Shl, one, lane);
        let below = self.binary(Op::Isub, own, one);
        let below = self.shift(Op::Ushr, below, first);
        let below = self.resize(Op::Zext, below, Type::I32);
        let counted = self.binary(Op::And, mask, below);
        let count = self.unary(Op::Popcount, counted);
        self.binary(Op::Iadd, sum, count)
    }

    /// This lane's number, with the bits of `mask` taken from `other`.
    fn lane_with(&mut self, own: Value, mask: u64, other: Value) -> Value {
        let (kept, taken) = (self.binary(Op::And, own, !mask), self.binary(Op::And, other, mask));
        self.binary(Op::Or, kept, taken)
    }

    /// The lane of its own four that a table of 2-bit entries names.
    fn quad_lane(&mut self, own: Value, table: u64) -> Value {
        let (place, table) = (self.binary(Op::And, own, 3), self.int(Type::I32, table));
        let offset = self.shift(Op::Shl, place, 1);
        let entry = self.binary(Op::Ushr, table, offset);
        self.lane_with(own, 3, entry)
    }

    /// The lane of its own row, or of the row `flip` away, that a table of 4-bit entries names.
    fn tabled_lane(&mut self, low: Value, high: Value, flip: u64) -> Value {
        let own = self.lane_id();
        let half = self.binary(Op::And, own, 8);
        let in_low = self.icmp(IntCond::Eq, half, 0);
        let (table, offset) = (self.select(in_low, low, high), self.shift(Op::Shl, own, 2));
        let (entry, row) = (self.binary(Op::Ushr, table, offset), self.binary(Op::Xor, own, flip));
        self.lane_with(row, 15, entry)
    }

    fn swizzled_lane(&mut self, pattern: u64) -> Option<Value> {
        let own = self.lane_id();
        match pattern {
            ..0x8000 => {
                let kept = self.binary(Op::And, own, pattern & 31 | 32);
                let set = self.binary(Op::Or, kept, pattern >> 5 & 31);
                Some(self.binary(Op::Xor, set, pattern >> 10))
            }
            0x8000..0xc000 => Some(self.quad_lane(own, pattern & 255)),
            _ => None,
        }
    }

    /// `a` as `lane` has it, or `fallback` if that lane is inactive.
    fn shuffle_or(&mut self, a: Value, lane: Value, fallback: Value) -> Value {
        let (fetched, everyone) = (self.binary(Op::Shuffle, a, lane), self.int(Type::BOOL, 1));
        let active = self.op(Op::Ballot, Type::I64, &[everyone]);
        let present = self.bit_of(active, lane);
        self.select(present, fetched, fallback)
    }

    /// `dpp` on each dword. `numbers` are its pattern, its two masks and `bound_ctrl`.
    fn dpp(&mut self, old: Value, a: Value, numbers: [Value; 4]) -> Option<Value> {
        let [control, rows, banks, zero] = numbers.map(|number| self.function.as_const(number));
        let (control, rows, banks) = (control?.try_into().ok()?, rows? as u8 & 15, banks? as u8 & 15);
        let (dpp, ty) =
            (Some(Dpp { control, rows, banks, zero: zero? != 0 }).filter(|dpp| dpp.is_valid())?, self.ty(a));
        let carrier = match ty.bits() {
            32 => return Some(self.op(Op::Dpp(dpp), ty, &[old, a])),
            8 | 16 => Type::int(ty.bits())?,
            bits => Some(Type::I32.with_lanes(bits / 32)).filter(|words| words.is_valid() && words.bits() == bits)?,
        };
        let both =
            [old, a].map(|value| Operand { value: self.convert(Op::Bitcast, value, carrier), ty: Ty::Plain(carrier) });
        let moved = self.per_lane(Ty::Plain(carrier), &both, |builder, parts| {
            let words = [0, 1].map(|at| builder.resize(Op::Zext, parts[at].value, Type::I32));
            let word = builder.op(Op::Dpp(dpp), Type::I32, &words);
            Ok(builder.resize(Op::Zext, word, carrier))
        });
        Some(self.convert(Op::Bitcast, moved.ok()?, ty))
    }
}
