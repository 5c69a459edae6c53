//! Buffers: their descriptors, the intrinsics that access them, and pointers of address space 7.
//!
//! A *buffer pointer* is a bundle of an `i32` offset and a descriptor, and for an intrinsic a uniform offset as well. Loads,
//! stores and atomics take one wherever they take a pointer.

use amdc_ir::{Access, Combine, LdsCopy, Op, Ordering, Result, Scope, Space, Sync, Type, Value, Values};

use super::{Builder, Call, Family, Operand, Region, Update};
use crate::types::Ty;

/// The last word of a raw buffer's descriptor, as libraries spell it for one GPU or another.
const RAW_BUFFER_WORDS: [u64; 7] =
    [0x2_0000, 0x2_7000, 0x3001_4000, 0x3100_4000, 0x3101_4000, 0x3101_6000, 0x3102_7000];

/// The bits of a cache policy that some GPU has, and the one that makes an access volatile on all.
const POLICY_BITS: u64 = 0x5f;
const VOLATILE: u64 = 1 << 31;

/// The scope that a cache policy asks to be coherent with, and whether it streams.
fn cache_policy(family: Option<Family>, bits: u64) -> (Option<Scope>, bool) {
    let has = |bit: u32| bits >> bit & 1 == 1;
    let nth = |index: u64| [None, Some(Scope::Workgroup), Some(Scope::Agent), Some(Scope::System)][index as usize & 3];
    // The bit for swizzling, which the descriptor does, only keeps accesses from being merged.
    let apart = |bit| has(bit).then_some(Scope::Thread);
    match family {
        // `glc`, `slc`, `dlc`, `swz`, `scc`.
        Some(Family::Gcn | Family::Rdna) => {
            (has(4).then_some(Scope::System).or(has(0).then_some(Scope::Agent)).or(apart(3)), has(1))
        }
        // `sc0`, `nt`, nothing, `swz`, `sc1`.
        Some(Family::Cdna3 | Family::Cdna4) => (nth(bits & 1 | bits >> 3 & 2).or(apart(3)), has(1)),
        // Three bits of temporal hint, two of scope, nothing, `swz`.
        Some(Family::Rdna4) => (nth(bits >> 3).or(apart(6)), matches!(bits & 7, 1 | 4 | 6 | 7)),
        // The widest that any GPU reads into the bits.
        None => {
            let [older, newer] = [Family::Cdna3, Family::Rdna4].map(|family| cache_policy(Some(family), bits).0);
            (older.max(newer).max(has(0).then_some(Scope::Agent)), has(1))
        }
    }
}

/// The atomics, by what follows `atomic.` in the names of buffer intrinsics and of those that `atomicrmw` has replaced.
pub(super) fn update_named(name: &[u8]) -> Option<Update> {
    Some(match name {
        b"swap" => Update::Like(Combine::Xchg),
        b"fmin.num" => Update::Like(Combine::Fmin),
        b"fmax.num" => Update::Like(Combine::Fmax),
        b"csub" | b"sub.clamp.u32" => Update::SubtractSaturating,
        b"cond.sub.u32" => Update::SubtractIfPossible,
        _ => Update::Like(Combine::from_name(str::from_utf8(name).ok()?)?),
    })
}

impl Builder {
    pub(super) fn is_buffer_pointer(&self, pointer: Value) -> bool {
        self.ty(pointer) == Type::VOID
    }

    /// The pointer of address space 7 to the start of a buffer.
    pub(super) fn buffer_start(&mut self, buffer: Value) -> Value {
        let zero = self.int(Type::I32, 0);
        self.bundle(&[zero, buffer])
    }

    /// What `op` does through a pointer, done through a buffer pointer.
    #[inline(never)]
    pub(super) fn buffer_access(&mut self, op: Op, ty: Type, pointer: Value, data: &[Value]) -> Value {
        let op = match op {
            Op::Load(access) => Op::BufferLoad(access),
            Op::Store(access) => Op::BufferStore(access),
            Op::Atomic(rmw) => Op::BufferAtomic(rmw),
            Op::Cmpxchg(access) => Op::BufferCmpxchg(access),
            _ => op,
        };
        let parts = self.function[pointer].args.clone();
        let uniform = parts.get(2).copied().unwrap_or_else(|| self.int(Type::I32, 0));
        let args: Values = [parts[1], parts[0], uniform].into_iter().chain(data.iter().copied()).collect();
        self.op(op, ty, &args)
    }

    pub(super) fn buffer_intrinsic(&mut self, call: Call) -> Result<Option<Value>> {
        if let (b"make.buffer.rsrc", &[base, stride, bytes, word]) = (call.name, call.args) {
            let is_valid = base.ty.space().is_some() && [stride, bytes].iter().all(|number| number.ty.is_int());
            if !is_valid || word.ty != Ty::I32 || call.args.iter().any(|arg| arg.ty.lanes() > 1) {
                return Ok(None);
            }
            let buffer = self.make_buffer(base.value, stride, bytes, word.value);
            return Ok(Some(if self.types.is_buffer_pointer(call.result) {
                self.buffer_start(buffer)
            } else {
                buffer
            }));
        }
        let name = call.name.strip_prefix(b"raw.buffer.").or(call.name.strip_prefix(b"raw.ptr.buffer."));
        let (Some(name), &[ref data @ .., buffer, offset, uniform, policy]) = (name, call.args) else {
            return Ok(None);
        };
        let policy = self.function.as_const(policy.value).filter(|bits| bits & !(POLICY_BITS | VOLATILE) == 0);
        let (Some(policy), Some(_), Ty::I32, Ty::I32) = (policy, buffer.ty.single(), offset.ty, uniform.ty) else {
            return Ok(None);
        };
        let buffer = self.convert(Op::Bitcast, buffer.value, Type::BUFFER);
        let pointer = self.bundle(&[offset.value, buffer, uniform.value]);
        let bytes = data.first().map_or(call.result, |first| first.ty).bits().div_ceil(8).next_power_of_two();
        let ((coherent, nontemporal), volatile) = (cache_policy(self.origin.family, policy), policy & VOLATILE != 0);
        let plain =
            Region { pointer, access: Access { volatile, coherent, nontemporal, ..Access::aligned(bytes.min(4)) } };
        // The intrinsic is the bare instruction: it orders nothing, and is right wherever the hardware's atomic is.
        let sync = Some(Sync::new(Ordering::Relaxed, coherent.unwrap_or(Scope::Agent).max(Scope::Agent)));
        let atomic = Region { pointer, access: Access { volatile, sync, coarse: true, ..Access::aligned(bytes) } };
        Ok(match (name, data) {
            (b"load", []) if call.result.bits() > 0 => Some(self.load(plain, call.result)),
            (b"store", &[stored]) => {
                self.store(plain, stored);
                Some(pointer)
            }
            (b"atomic.cmpswap", &[new, expected]) if new.ty == expected.ty => {
                let at = Region { access: Access { coarse: false, ..atomic.access }, pointer };
                let outcome = self.compare_and_swap(at, expected, new.value)?;
                Some(self.function[outcome].args[0])
            }
            (_, &[a]) => match name.strip_prefix(b"atomic.").and_then(update_named) {
                Some(update) => Some(self.atomic(update, atomic, a)?),
                None => None,
            },
            _ => None,
        })
    }

    /// Each intrinsic that loads straight into LDS.
    pub(super) fn load_to_lds(&mut self, call: Call) -> Option<Value> {
        let name = str::from_utf8(call.name).ok()?;
        let (plain, is_async) = (name.replace(".async", ""), name.contains(".async"));
        let &[from, to, bytes, ref offsets @ .., immediate, policy] = call.args else { return None };
        let [bytes, immediate, policy] = [bytes, immediate, policy].map(|number| self.function.as_const(number.value));
        let (bytes, policy) =
            (u8::try_from(bytes?).ok()?, policy.filter(|bits| bits & !(POLICY_BITS | VOLATILE) == 0)?);
        let ((coherent, nontemporal), volatile) = (cache_policy(self.origin.family, policy), policy & VOLATILE != 0);
        let copy =
            LdsCopy { bytes, is_async, access: Access { volatile, coherent, nontemporal, ..Access::aligned(1) } };
        let distance = Type::I32.signed(immediate?) as u64;
        let moved =
            |builder: &mut Builder, op, start| if distance == 0 { start } else { builder.binary(op, start, distance) };
        let offset_by = |builder: &mut Builder, pointer: Operand| {
            let ty = pointer.ty.single().filter(|ty| ty.space().is_some())?;
            let bytes = builder.int(ty.as_int(), distance);
            Some(builder.binary(Op::PtrAdd, pointer.value, bytes))
        };
        let to = offset_by(self, to)?;
        self.sees_waves = true;
        let [buffer, offset, uniform] = match (&plain[..], offsets) {
            ("raw.buffer.load.lds" | "raw.ptr.buffer.load.lds", [offset, uniform]) if from.ty.single().is_some() => {
                [self.convert(Op::Bitcast, from.value, Type::BUFFER), offset.value, uniform.value]
            }
            ("load.to.lds", []) if self.types.is_buffer_pointer(from.ty) => {
                let parts = self.parts(from.value);
                [parts[1], parts[0], self.int(Type::I32, 0)]
            }
            ("load.to.lds" | "global.load.lds", []) => {
                let from = offset_by(self, from)?;
                return Some(self.op(Op::LoadToLds(copy), Type::VOID, &[from, to]));
            }
            _ => return None,
        };
        let offset = moved(self, Op::Iadd, offset);
        Some(self.op(Op::BufferLoadToLds(copy), Type::VOID, &[buffer, offset, uniform, to]))
    }

    fn make_buffer(&mut self, base: Value, stride: Operand, bytes: Operand, word: Value) -> Value {
        let (bytes, stride) =
            (self.cast_int(Op::Zext, bytes, Ty::I32), self.cast_int(Op::Zext, stride, Ty::Plain(Type::I16)));
        let raw = self.function.as_const(word).is_some_and(|word| RAW_BUFFER_WORDS.contains(&word));
        if raw && self.function.as_const(stride) == Some(0) {
            let base = self.space_cast(base, Type::ptr(Space::Global));
            return self.op(Op::MakeBuffer, Type::BUFFER, &[base, bytes]);
        }
        let address = self.as_int(base);
        let address = self.binary(Op::And, address, super::low_mask(48));
        let words = self.regroup(&[(address, 48), (stride, 16), (bytes, 32), (word, 32)], &[Ty::I32; 4]);
        let words = self.vector(&words);
        self.op(Op::Bitcast, Type::BUFFER, &[words])
    }

    /// A buffer pointer as the `i160` that it is in memory.
    pub(super) fn buffer_pointer_bits(&mut self, pointer: Value) -> Operand {
        let parts = self.parts(pointer);
        let words = Ty::Plain(Type::I32.with_lanes(4));
        let descriptor = Operand { value: self.op(Op::Bitcast, Type::I32.with_lanes(4), &parts[1..]), ty: words };
        let pieces = [vec![(parts[0], 32)], self.pieces(descriptor)].concat();
        Operand { value: self.join_pieces(&pieces, Ty::Wide(160)), ty: Ty::Wide(160) }
    }

    /// The buffer pointer whose bits are this integer.
    pub(super) fn buffer_pointer_of(&mut self, bits: Operand) -> Value {
        let pieces = self.pieces(bits);
        let words = self.regroup(&pieces, &[Ty::I32; 5]);
        let descriptor = self.vector(&words[1..]);
        let descriptor = self.op(Op::Bitcast, Type::BUFFER, &[descriptor]);
        self.bundle(&[words[0], descriptor])
    }
}
