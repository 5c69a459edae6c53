//! The `llvm.amdgcn.*` intrinsics for ids, synchronisation and floats.

use amdc_ir::{Counter, Dim, Fence, Flags, Op, Ordering, Result, Scope, Space, Sync, Type, Value, Wait};

use super::{Builder, Call, Rounding};

/// The message that asks for the clock of constant rate.
const GET_REALTIME: u64 = 131;

impl Builder {
    pub(super) fn amdgcn(&mut self, call: Call, values: &[Value]) -> Result<Option<Value>> {
        if call.name.starts_with(b"mfma.") || call.name.starts_with(b"wmma.") {
            return self.matrix_intrinsic(call);
        }
        if call.name.ends_with(b".lds") {
            return Ok(self.load_to_lds(call));
        }
        if call.args.iter().any(|arg| arg.ty.single().is_none()) {
            if let (b"readfirstlane", &[a]) = (call.name, call.args) {
                self.sees_waves = true;
                return Ok(Some(self.each_part(Op::BroadcastFirst, a)));
            }
            return self.buffer_intrinsic(call);
        }
        let plain = self
            .launch_intrinsic(call, values)
            .or_else(|| self.hardware_math(call, values))
            .or_else(|| self.wave_intrinsic(call, values).inspect(|_| self.sees_waves = true))
            .or_else(|| self.bit_intrinsic(call, values))
            .or_else(|| self.load_transposed(call))
            .or_else(|| self.image_intrinsic(call));
        match (call.name, values) {
            _ if plain.is_some() => Ok(plain),
            (b"s.setreg", &[operand, new]) => self.set_register(operand, new).map(Some),
            ([b'c', b'v', b't', ..], _) => self.fp8_intrinsic(call, values),
            ([b'r', b'a', b'w', ..] | b"make.buffer.rsrc", _) => self.buffer_intrinsic(call),
            _ => self.atomic_intrinsic(call),
        }
    }

    pub fn fence(&mut self, scope: Scope) -> Value {
        self.op(Op::Fence(Fence::new(Sync::new(Ordering::AcqRel, scope))), Type::VOID, &[])
    }

    fn launch_intrinsic(&mut self, call: Call, values: &[Value]) -> Option<Value> {
        let constant = Type::ptr(Space::Constant);
        let is = |value, bits| self.function.as_const(value) == Some(self.ty(value).lane_mask() & bits);
        let wait = |counter, count| Some(Op::Wait(Wait { counter, count: self.function.as_const(count)? as u16 }));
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
            (b"s.waitcnt", &[count]) => (wait(Counter::Packed, count)?, Type::VOID, &[]),
            (b"s.wait.loadcnt", &[count]) => (wait(Counter::Loads, count)?, Type::VOID, &[]),
            (b"s.wait.storecnt", &[count]) => (wait(Counter::Stores, count)?, Type::VOID, &[]),
            (b"s.wait.dscnt", &[count]) => (wait(Counter::Lds, count)?, Type::VOID, &[]),
            (b"s.wait.kmcnt", &[count]) => (wait(Counter::Scalar, count)?, Type::VOID, &[]),
            (b"wait.asyncmark", &[count]) => (wait(Counter::Marks, count)?, Type::VOID, &[]),
            (b"asyncmark", []) => (Op::AsyncMark, Type::VOID, &[]),
            (b"s.setprio", &[level]) => (Op::SetPriority(self.function.as_const(level)? as u8 & 3), Type::VOID, &[]),
            (b"sched.barrier", &[mask]) => {
                (Op::SchedulingBarrier(self.function.as_const(mask)? as u16), Type::VOID, &[])
            }
            (b"s.sleep", &[time]) => (Op::Sleep(self.function.as_const(time)? as u8 & 127), Type::VOID, &[]),
            (b"s.memtime" | b"s.memrealtime", []) => (Op::Clock, Type::I64, &[]),
            (b"s.sendmsg.rtn", &[message]) if is(message, GET_REALTIME) => {
                let time = self.op(Op::Clock, Type::I64, &[]);
                return Some(self.narrowed(time, call.result));
            }
            (b"s.sendmsg", &[message, _]) => {
                (Op::SendMessage(self.function.as_const(message)? as u16), Type::VOID, &values[1..])
            }
            (b"s.getreg", &[operand]) => {
                (Op::HardwareRegister(self.function.as_const(operand)? as u16), Type::I32, &[])
            }
            (b"endpgm", []) => (Op::EndWave, Type::VOID, &[]),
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
            (b"fma.legacy", &[a, b, c]) => {
                let vanishes = self.either_is_zero(a, b);
                let [a, b] = [a, b].map(|factor| self.select(vanishes, 0.0, factor));
                return Some(self.op(Op::Fma, ty, &[a, b, c]));
            }
            (b"frexp.exp", [_]) => {
                let exponent = self.op(Op::FrexpExp, Type::I32, values);
                return Some(self.narrowed(exponent, call.result));
            }
            (b"cvt.pkrtz", &[a, b]) => {
                let halves = [a, b].map(|number| self.rounded(Rounding::TowardsZero, number, Type::F16));
                return Some(self.vector(&halves));
            }
            _ => return None,
        };
        Some(self.op(op, ty, values))
    }
}
