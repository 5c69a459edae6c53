//! The builder's operations, and how they map to the IR's.

use super::{Combine, Dim, Flag, FloatCond, ImageShape, IntCond, Ordering, Scope, Space, Type};
use crate::construct::Body;
use crate::typing::natural_alignment;
use crate::{
    Access, Counter, Dot, Dpp, Element, Fence, Flags, LdsCopy, Product, Result, Rmw, Sync, Value, Wait, verify,
};

macro_rules! operations {
    (
        plain { $($plain:ident $plain_word:literal,)* }
        typed { $($typed:ident $typed_word:literal,)* }
        keyed { $($keyed:ident($key:ty) $keyed_word:literal,)* }
    ) => {
        /// An operation. The IR reference gives the operands and the meaning of each, under its word in IR text.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Op {
            $(#[doc = concat!("`", $plain_word, "`.")] $plain,)*
            $(#[doc = concat!("`", $typed_word, "`, with the result's type.")] $typed(Type),)*
            $(#[doc = concat!("`", $keyed_word, "`.")] $keyed($key),)*
            /// `not`.
            Not,
            /// `ineg`.
            Ineg,
            /// `load`, with the result's type.
            Load(Type),
            /// `store`.
            Store,
            /// `atomic`. It needs [`Attributes::atomic`].
            Atomic(Combine),
            /// `cmpxchg`. It needs [`Attributes::atomic`].
            Cmpxchg,
            /// `buffer_load`, with the result's type.
            BufferLoad(Type),
            /// `buffer_store`.
            BufferStore,
            /// `fence`.
            Fence(Ordering, Scope),
            /// `sleep`.
            Sleep(u8),
            /// `scheduling_barrier`.
            SchedulingBarrier(u16),
            /// `buffer_atomic`. It needs [`Attributes::atomic`].
            BufferAtomic(Combine),
            /// `buffer_cmpxchg`. It needs [`Attributes::atomic`].
            BufferCmpxchg,
            /// `hardware_register`.
            HardwareRegister(u16),
            /// `mma`.
            Mma(Product),
            /// `has_mma`.
            HasMma(Product),
            /// `dot_add`, with the elements of its two factors.
            DotAdd(Element, Element),
            /// `dot_add clamp`.
            ClampedDotAdd(Element, Element),
            /// `from_fp8`.
            FromFp8(Element),
            /// `to_fp8`.
            ToFp8(Element),
            /// `dpp`, with its pattern, its masks of rows and of banks, and whether it has `zero`.
            Dpp(u16, u8, u8, bool),
            /// `swap_rows`.
            SwapRows(u8),
            /// `load_transposed`, with the result's type and the bits of an element.
            LoadTransposed(Type, u8),
            /// `load_to_lds`, with its bytes and whether it is `async`.
            LoadToLds(u8, bool),
            /// `buffer_load_to_lds`, likewise.
            BufferLoadToLds(u8, bool),
            /// `wait`.
            Wait(Counter, u16),
            /// `set_priority`.
            SetPriority(u8),
            /// `image_read`, with the result's type.
            ImageRead(Type, ImageShape),
            /// `image_sample`, with the result's type.
            ImageSample(Type, ImageShape),
            /// `send_message`.
            SendMessage(u16),
        }

        impl Op {
            /// The IR's operation; for a shorthand, the one that it expands to.
            fn inner(self, access: Access) -> crate::Op {
                match self {
                    $(Op::$plain => crate::Op::$plain,)*
                    $(Op::$typed(_) => crate::Op::$typed,)*
                    $(Op::$keyed(key) => crate::Op::$keyed(key.inner()),)*
                    Op::Not => crate::Op::Xor,
                    Op::Ineg => crate::Op::Isub,
                    Op::Load(_) => crate::Op::Load(access),
                    Op::Store => crate::Op::Store(access),
                    Op::Atomic(combine) => crate::Op::Atomic(Rmw { combine: combine.inner(), access }),
                    Op::Cmpxchg => crate::Op::Cmpxchg(access),
                    Op::BufferLoad(_) => crate::Op::BufferLoad(access),
                    Op::BufferStore => crate::Op::BufferStore(access),
                    Op::Fence(ordering, scope) => crate::Op::Fence(Fence::new(Sync::new(ordering.inner(), scope.inner()))),
                    Op::Sleep(time) => crate::Op::Sleep(time),
                    Op::SchedulingBarrier(mask) => crate::Op::SchedulingBarrier(mask),
                    Op::BufferAtomic(combine) => crate::Op::BufferAtomic(Rmw { combine: combine.inner(), access }),
                    Op::BufferCmpxchg => crate::Op::BufferCmpxchg(access),
                    Op::HardwareRegister(operand) => crate::Op::HardwareRegister(operand),
                    Op::Mma(product) => crate::Op::Mma(product),
                    Op::HasMma(product) => crate::Op::HasMma(product),
                    Op::DotAdd(a, b) => crate::Op::DotAdd(Dot { a, b, clamp: false }),
                    Op::ClampedDotAdd(a, b) => crate::Op::DotAdd(Dot { a, b, clamp: true }),
                    Op::FromFp8(element) => crate::Op::FromFp8(element),
                    Op::ToFp8(element) => crate::Op::ToFp8(element),
                    Op::Dpp(control, rows, banks, zero) => crate::Op::Dpp(Dpp { control, rows, banks, zero }),
                    Op::SwapRows(lanes) => crate::Op::SwapRows(lanes),
                    Op::LoadTransposed(_, bits) => crate::Op::LoadTransposed(bits),
                    Op::LoadToLds(bytes, is_async) => crate::Op::LoadToLds(LdsCopy { bytes, is_async, access }),
                    Op::BufferLoadToLds(bytes, is_async) => crate::Op::BufferLoadToLds(LdsCopy { bytes, is_async, access }),
                    Op::Wait(counter, count) => crate::Op::Wait(Wait { counter, count }),
                    Op::SetPriority(level) => crate::Op::SetPriority(level),
                    Op::ImageRead(_, shape) => crate::Op::ImageRead(shape.inner()),
                    Op::ImageSample(_, shape) => crate::Op::ImageSample(shape.inner()),
                    Op::SendMessage(message) => crate::Op::SendMessage(message),
                }
            }

            fn stated_type(self) -> Option<crate::Type> {
                match self {
                    $(Op::$typed(ty))|* | Op::Load(ty) | Op::BufferLoad(ty) | Op::LoadTransposed(ty, _) => Some(ty.0),
                    Op::ImageRead(ty, _) | Op::ImageSample(ty, _) => Some(ty.0),
                    _ => None,
                }
            }
        }
    };
}

operations! {
    plain {
        Iadd "iadd", Isub "isub", Imul "imul", Umulhi "umulhi", Smulhi "smulhi", Udiv "udiv", Sdiv "sdiv",
        Urem "urem", Srem "srem", And "and", Or "or", Xor "xor", Shl "shl", Ushr "ushr", Sshr "sshr", Fshl "fshl",
        Fshr "fshr", Umin "umin", Umax "umax", Smin "smin", Smax "smax", Iabs "iabs", UaddSat "uadd_sat",
        SaddSat "sadd_sat", UsubSat "usub_sat", SsubSat "ssub_sat", Clz "clz", Ctz "ctz", Popcount "popcount",
        Bitreverse "bitreverse", Bswap "bswap", Fadd "fadd", Fsub "fsub", Fmul "fmul", Fdiv "fdiv", Fma "fma",
        Fmuladd "fmuladd", Sqrt "sqrt", Fneg "fneg", Fabs "fabs", Copysign "copysign", Fmin "fmin", Fmax "fmax",
        Fmedian "fmedian", Floor "floor", Ceil "ceil", Ftrunc "ftrunc", Nearest "nearest", Canonicalize "canonicalize",
        Ldexp "ldexp", FrexpMant "frexp_mant", FrexpExp "frexp_exp", Fract "fract", Fclass "fclass", Exp2 "exp2",
        Log2 "log2", NativeRcp "native_rcp", NativeRsqrt "native_rsqrt", NativeSqrt "native_sqrt",
        NativeExp2 "native_exp2", NativeLog2 "native_log2", NativeSin "native_sin", NativeCos "native_cos",
        TrigPreop "trig_preop", Select "select", Vector "vector", Extract "extract", Insert "insert", PtrAdd "ptr_add",
        MakeBuffer "make_buffer", ImageStore "image_store", Barrier "barrier", Trap "trap", GwsInit "gws_init",
        Clock "clock", LaneId "lane_id", WaveSize "wave_size", Ballot "ballot", BroadcastFirst "broadcast_first",
        Broadcast "broadcast", Shuffle "shuffle", KernargPtr "kernarg_ptr", HiddenArgsPtr "hidden_args_ptr",
        DispatchPtr "dispatch_ptr", Freeze "freeze", Opaque "opaque", WaveId "wave_id", EndWave "end_wave",
        PermuteBytes "permute_bytes", AsyncMark "async_mark",
    }
    typed {
        Zext "zext", Sext "sext", Trunc "trunc", Fconvert "fconvert", Uitofp "uitofp", Sitofp "sitofp",
        Fptoui "fptoui", Fptosi "fptosi", Bitcast "bitcast", SpaceCast "space_cast", ImageLoad "image_load",
    }
    keyed {
        Icmp(IntCond) "icmp", Fcmp(FloatCond) "fcmp", InSpace(Space) "in_space", Reduce(Combine) "reduce",
        Scan(Combine) "scan", LocalId(Dim) "local_id", GroupId(Dim) "group_id", GlobalId(Dim) "global_id",
        GroupSize(Dim) "group_size", GroupCount(Dim) "group_count", GridSize(Dim) "grid_size",
        ImageWrite(ImageShape) "image_write", ImageSize(ImageShape) "image_size",
    }
}

/// The flags of an operation, and the details of a memory access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Attributes {
    flags: Flags,
    align: Option<u32>,
    access: Access,
}

impl Attributes {
    /// No flags; a plain access with its type's default alignment.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a flag.
    pub fn flag(self, flag: Flag) -> Self {
        Attributes { flags: self.flags | flag.inner(), ..self }
    }

    /// The address is a multiple of this power of two.
    pub fn align(self, bytes: u32) -> Self {
        Attributes { align: Some(bytes), ..self }
    }

    /// The access is atomic.
    pub fn atomic(mut self, ordering: Ordering, scope: Scope) -> Self {
        self.access.sync = Some(Sync::new(ordering.inner(), scope.inner()));
        self
    }

    /// The access is never removed or merged, and not served from a stale cache.
    pub fn volatile(mut self) -> Self {
        self.access.volatile = true;
        self
    }

    /// The load or store goes past the caches that the work-items of `scope` do not share.
    pub fn coherent(mut self, scope: Scope) -> Self {
        self.access.coherent = Some(scope.inner());
        self
    }

    /// The data will not be used again soon.
    pub fn nontemporal(mut self) -> Self {
        self.access.nontemporal = true;
        self
    }

    /// Nothing writes this memory while the kernel runs.
    pub fn invariant(mut self) -> Self {
        self.access.invariant = true;
        self
    }

    /// The atomic's memory is neither fine-grained nor on another device, and `f32` denormals may be flushed.
    pub fn coarse(mut self) -> Self {
        self.access.coarse = true;
        self
    }
}

pub(super) fn emit(body: &mut Body, op: Op, args: &[Value], attributes: Attributes) -> Result<Value> {
    let stated = op.stated_type();
    let moved = stated.or(args.last().map(|&last| body.ty(last))).unwrap_or(crate::Type::VOID);
    let align = attributes.align.unwrap_or(natural_alignment(moved));
    verify::check_alignment(align, body.pos)?;
    let inner = op.inner(Access { align_log2: align.ilog2() as u8, ..attributes.access });
    if inner.access().is_none() && (attributes.align.is_some() || attributes.access != Access::default()) {
        return Err(body.error(format!("`{}` takes no attributes of a memory access", inner.name())));
    }
    match (op, args, stated) {
        (Op::Not, &[value], _) if attributes.flags == Flags::NONE => body.not(value),
        (Op::Ineg, &[value], _) if attributes.flags == Flags::NONE => body.ineg(value),
        (Op::Not | Op::Ineg, ..) => Err(body.error("`not` and `ineg` take one operand and no flags")),
        (_, &[value], Some(ty))
            if inner.access().is_none() && !matches!(op, Op::LoadTransposed(..)) && ty.is_valid() =>
        {
            body.convert(inner, attributes.flags, value, ty)
        }
        _ => body.emit(inner, attributes.flags, args, stated.unwrap_or(crate::Type::VOID)),
    }
}
