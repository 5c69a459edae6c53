//! The `llvm.amdgcn.*` intrinsics for ids, synchronisation, floats, buffers and images.

use amdc_ir::{Access, Dim, Fence, Flags, Op, Ordering, Result, Scope, Space, Sync, Type, Value, Values};

use super::{Builder, Call, Operand};
use crate::types::Ty;

/// The last word of a raw buffer's descriptor, as libraries spell it for one GPU or another.
const RAW_BUFFER_WORDS: [u64; 7] =
    [0x2_0000, 0x2_7000, 0x3001_4000, 0x3100_4000, 0x3101_4000, 0x3101_6000, 0x3102_7000];

/// In a buffer access's last argument: the bit that asks for streaming, and those that ask for swizzling.
const STREAMING: u64 = 2;
const SWIZZLED: u64 = 8 | 64;

impl Builder {
    pub(super) fn amdgcn(&mut self, call: Call, values: &[Value]) -> Result<Option<Value>> {
        if [b"wmma." as &[u8], b"swmmac.", b"mfma.", b"smfmac."].iter().any(|family| call.name.starts_with(family)) {
            return self.refuse("matrix instructions (WMMA and MFMA) are not supported");
        }
        Ok(self
            .launch_intrinsic(call, values)
            .or_else(|| self.hardware_math(call, values))
            .or_else(|| self.wave_intrinsic(call, values).inspect(|_| self.sees_waves = true))
            .or_else(|| self.bit_intrinsic(call, values))
            .or_else(|| self.buffer_intrinsic(call, values))
            .or_else(|| self.image_intrinsic(call, values)))
    }

    pub(super) fn fence(&mut self, scope: Scope) -> Value {
        self.op(Op::Fence(Fence::new(Sync::new(Ordering::AcqRel, scope))), Type::VOID, &[])
    }

    fn launch_intrinsic(&mut self, call: Call, values: &[Value]) -> Option<Value> {
        let constant = Type::ptr(Space::Constant);
        let is = |value, bits| self.function.as_const(value) == Some(self.ty(value).lane_mask() & bits);
        let (op, ty, args): (_, _, &[Value]) = match (call.name, values) {
            (b"workitem.id.x", []) => (Op::LocalId(Dim::X), Type::I32, &[]),
            (b"workitem.id.y", []) => (Op::LocalId(Dim::Y), Type::I32, &[]),
            (b"workitem.id.z", []) => (Op::LocalId(Dim::Z), Type::I32, &[]),
            (b"workgroup.id.x", []) => (Op::GroupId(Dim::X), Type::I32, &[]),
            (b"workgroup.id.y", []) => (Op::GroupId(Dim::Y), Type::I32, &[]),
            (b"workgroup.id.z", []) => (Op::GroupId(Dim::Z), Type::I32, &[]),
            (b"implicitarg.ptr", []) => (Op::HiddenArgsPtr, constant, &[]),
            (b"kernarg.segment.ptr", []) => (Op::KernargPtr, constant, &[]),
            (b"dispatch.ptr", []) => (Op::DispatchPtr, constant, &[]),
            (b"s.barrier", []) => (Op::Barrier, Type::VOID, &[]),
            // Barrier -1 is the workgroup's. Whoever has come to the wait has given the signal.
            (b"s.barrier.signal", &[id]) if is(id, u64::MAX) => return Some(id),
            (b"s.barrier.wait", &[id]) if is(id, u64::MAX) => (Op::Barrier, Type::VOID, &[]),
            (b"s.waitcnt", [_]) => return Some(self.fence(Scope::Agent)),
            (b"s.sleep", &[time]) => (Op::Sleep(self.function.as_const(time)? as u8 & 127), Type::VOID, &[]),
            (b"s.memtime" | b"s.memrealtime", []) => (Op::Clock, Type::I64, &[]),
            (b"ds.gws.init", &[_, resource]) if is(resource, 0) => (Op::GwsInit, Type::VOID, &values[..1]),
            (b"is.shared", [_]) => (Op::InSpace(Space::Local), Type::BOOL, values),
            (b"is.private", [_]) => (Op::InSpace(Space::Private), Type::BOOL, values),
            _ => return None,
        };
        Some(self.op(op, ty, args))
    }

    fn hardware_math(&mut self, call: Call, values: &[Value]) -> Option<Value> {
        let ty = call.args.first().filter(|first| first.ty.is_float())?.ty.single()?;
        let op = match (call.name, values) {
            (b"rcp", [_]) => Op::NativeRcp,
            (b"rsq", [_]) => Op::NativeRsqrt,
            (b"sqrt", [_]) => Op::NativeSqrt,
            (b"exp2", [_]) => Op::NativeExp2,
            (b"log", [_]) => Op::NativeLog2,
            (b"sin", [_]) => Op::NativeSin,
            (b"cos", [_]) => Op::NativeCos,
            (b"fract", [_]) => Op::Fract,
            (b"frexp.mant", [_]) => Op::FrexpMant,
            (b"ldexp", [_, _]) => Op::Ldexp,
            (b"trig.preop", [_, _]) => Op::TrigPreop,
            (b"class", [_, _]) => return Some(self.op(Op::Fclass, Type::BOOL, values)),
            (b"fdiv.fast", [_, _]) => return Some(self.flagged(Op::Fdiv, Flags::LOOSE, ty, values)),
            (b"fmed3", [_, _, _]) => Op::Fmedian,
            (b"fmul.legacy", &[a, b]) => return Some(self.legacy_product(a, b)),
            (b"frexp.exp", [_]) => {
                let exponent = self.op(Op::FrexpExp, Type::I32, values);
                return Some(self.narrowed(exponent, call.result));
            }
            (b"cvt.pkrtz", &[a, b]) => {
                let halves = [a, b].map(|number| self.half_towards_zero(number));
                return Some(self.vector(&halves));
            }
            (b"fdot2", &[a, b, sum, clamp]) if ty == Type::F16.with_lanes(2) && self.ty(b) == ty => {
                let wide = Ty::Plain(ty.with_lane(Type::F32));
                let [a, b] = [a, b].map(|pair| Operand { value: self.at_least_f32(pair), ty: wide });
                let pairs = self.lanes(a).into_iter().zip(self.lanes(b));
                let sum = pairs.fold(sum, |sum, (a, b)| self.op(Op::Fma, Type::F32, &[a, b, sum]));
                if self.function.as_const(clamp)? == 0 {
                    return Some(sum);
                }
                let raised = self.binary(Op::Fmax, sum, 0.0);
                return Some(self.binary(Op::Fmin, raised, 1.0));
            }
            _ => return None,
        };
        Some(self.op(op, ty, values))
    }

    fn buffer_intrinsic(&mut self, call: Call, values: &[Value]) -> Option<Value> {
        let access = |builder: &Builder, ty: Type, policy| {
            let policy = builder.function.as_const(policy).filter(|policy| policy & SWIZZLED == 0)?;
            // The other bits differ between GPUs, and all ask for fresher data.
            let (volatile, nontemporal) = (policy & !STREAMING != 0, policy & STREAMING != 0);
            Some(Access { volatile, nontemporal, ..Access::aligned(ty.bytes().next_power_of_two().min(4)) })
        };
        Some(match (call.name, values) {
            (b"raw.buffer.load" | b"raw.ptr.buffer.load", &[buffer, offset, uniform, policy]) => {
                let Ty::Plain(ty) = call.result else { return None };
                let buffer = self.convert(Op::Bitcast, buffer, Type::BUFFER);
                self.op(Op::BufferLoad(access(self, ty, policy)?), ty, &[buffer, offset, uniform])
            }
            (b"raw.buffer.store" | b"raw.ptr.buffer.store", &[value, buffer, offset, uniform, policy]) => {
                let Ty::Plain(ty) = call.args[0].ty else { return None };
                let buffer = self.convert(Op::Bitcast, buffer, Type::BUFFER);
                self.op(Op::BufferStore(access(self, ty, policy)?), Type::VOID, &[buffer, offset, uniform, value])
            }
            (b"make.buffer.rsrc", &[base, stride, bytes, word]) => self.make_buffer(base, stride, bytes, word),
            _ => return None,
        })
    }

    fn make_buffer(&mut self, base: Value, stride: Value, bytes: Value, word: Value) -> Value {
        let bytes = self.resize(Op::Zext, bytes, Type::I32);
        let raw = self.function.as_const(word).is_some_and(|word| RAW_BUFFER_WORDS.contains(&word));
        if raw && self.function.as_const(stride) == Some(0) {
            let base = self.space_cast(base, Type::ptr(Space::Global));
            return self.op(Op::MakeBuffer, Type::BUFFER, &[base, bytes]);
        }
        let address = self.as_int(base);
        let stride = self.resize(Op::Zext, stride, Type::I16);
        let words = [Ty::I32; 4];
        let address = self.binary(Op::And, address, super::low_mask(48));
        let words = self.regroup(&[(address, 48), (stride, 16), (bytes, 32), (word, 32)], &words);
        let words = self.vector(&words);
        self.op(Op::Bitcast, Type::BUFFER, &[words])
    }

    fn image_intrinsic(&mut self, call: Call, values: &[Value]) -> Option<Value> {
        let (texel, rest) = match (call.name, values) {
            (b"image.load.2darray", _) => (None, values),
            (b"image.store.2darray", [texel, rest @ ..]) => (Some(*texel), rest),
            _ => return None,
        };
        let &[channels, x, y, layer, image, failures, policy] = rest else { return None };
        let [channels, failures, policy] = [channels, failures, policy].map(|value| self.function.as_const(value));
        let channels = channels.filter(|mask| (1..16).contains(mask) && (failures, policy) == (Some(0), Some(0)))?;
        let image = self.op(Op::Bitcast, Type::IMAGE, &[image]);
        let [x, y, layer] = [x, y, layer].map(|place| self.resize(Op::Zext, place, Type::I32));
        if let Some(texel) = texel {
            return (channels == 15).then(|| self.op(Op::ImageStore, Type::VOID, &[image, x, y, layer, texel]));
        }
        let ty = call.result.single()?.with_lanes(4);
        let texel = Operand { value: self.op(Op::ImageLoad, ty, &[image, x, y, layer]), ty: Ty::Plain(ty) };
        if channels == 15 {
            return Some(texel.value);
        }
        let mut lanes: Values =
            (0..4).filter(|bit| channels >> bit & 1 == 1).map(|bit| self.lane(texel, bit)).collect();
        lanes.resize(call.result.lanes() as usize, self.function.undef(ty.lane()));
        Some(self.vector(&lanes))
    }
}
