//! The operations, and what each one means.
//!
//! Arithmetic, comparisons and conversions work lane by lane on vectors. Integers wrap. Floats round to nearest even;
//! which NaN an operation returns is unspecified. An "unspecified value" is never a fault, but its uses need not agree
//! on it until `freeze` settles it.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use crate::keyword::keywords;
use crate::{
    Access, Asm, Counter, Dot, Dpp, Element, Fence, FloatCond, FuncId, GlobalId, ImageShape, IntCond, LdsCopy, Product,
    SignatureId, Slot,
};

keywords! {
    /// An axis of the grid.
    pub enum Dim {
        /// The first.
        X = "x",
        /// The second.
        Y = "y",
        /// The third.
        Z = "z",
    }
}

keywords! {
    /// How an atomic, a wave reduction or a scan combines two values.
    pub enum Combine {
        /// Integer addition.
        Add = "add",
        /// Bitwise and.
        And = "and",
        /// Bitwise or.
        Or = "or",
        /// Bitwise exclusive or.
        Xor = "xor",
        /// Signed minimum.
        Smin = "smin",
        /// Signed maximum.
        Smax = "smax",
        /// Unsigned minimum.
        Umin = "umin",
        /// Unsigned maximum.
        Umax = "umax",
        /// Float addition. Across a wave its order is unspecified.
        Fadd = "fadd",
        /// As `fmin`.
        Fmin = "fmin",
        /// As `fmax`.
        Fmax = "fmax",
        /// Atomics only: the old value less the operand.
        Sub = "sub",
        /// Atomics only: the operand.
        Xchg = "xchg",
        /// Atomics only: 0 if the old value is at least the operand (unsigned), else one more.
        Inc = "inc",
        /// Atomics only: the operand if the old value is 0 or above it (unsigned), else one less.
        Dec = "dec",
    }
}

impl Combine {
    /// Those that a reduction or a scan takes.
    pub const ACROSS_LANES: &[Combine] = Combine::ALL.split_at(Combine::Sub as usize).0;
}

macro_rules! ops {
    (
        plain { $($(#[$doc:meta])* $plain:ident = $word:literal,)* }
        detailed { $($(#[$detailed_doc:meta])* $detailed:ident($detail:ty) = $detailed_word:literal,)* }
    ) => {
        /// What defines a value. Operands are listed in order; the result's type is the first one's unless stated.
        #[derive(Clone, Copy, Debug, Eq)]
        pub enum Op {
            $($(#[$doc])* $plain,)*
            $($(#[$detailed_doc])* $detailed($detail),)*
        }

        /// Unlike the derived one, this makes a comparison with a plain operation a test of one byte.
        impl PartialEq for Op {
            #[inline(always)]
            fn eq(&self, other: &Op) -> bool {
                discriminant(self) == discriminant(other) && (matches!(other, $(Op::$plain)|*) || self.has_details_of(other))
            }
        }

        impl Hash for Op {
            fn hash<H: Hasher>(&self, state: &mut H) {
                discriminant(self).hash(state);
                match self {
                    $(Op::$detailed(details) => details.hash(state),)*
                    _ => {}
                }
            }
        }

        impl Op {
            fn has_details_of(&self, other: &Op) -> bool {
                match (self, other) {
                    $((Op::$detailed(own), Op::$detailed(others)) => own == others,)*
                    _ => false,
                }
            }

            /// Every operation that is no more than its name.
            pub const PLAIN: &[Op] = &[$(Op::$plain),*];

            /// Its word in IR text.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Op::$plain => $word,)*
                    $(Op::$detailed(_) => $detailed_word,)*
                }
            }

            /// The operation called `word`, among those that are no more than their name.
            pub fn plain(word: &str) -> Option<Op> {
                match word {
                    $($word => Some(Op::$plain),)*
                    _ => None,
                }
            }
        }
    };
}

ops! {
    plain {
        /// A parameter of a block.
        Param = "param",
        /// In no block: an unspecified value.
        Undef = "undef",
        /// In no block: a vector whose operands are `Const` or `Undef` lanes.
        ConstVector = "const_vector",

        /// `a, b`.
        Iadd = "iadd",
        /// `a, b`.
        Isub = "isub",
        /// `a, b`: the low half of the product.
        Imul = "imul",
        /// `a, b`: the high half of the unsigned product.
        Umulhi = "umulhi",
        /// `a, b`: the high half of the signed product.
        Smulhi = "smulhi",
        /// `a, b`. Unspecified for a divisor of 0.
        Udiv = "udiv",
        /// `a, b`, rounded towards zero. Unspecified for a divisor of 0; the least integer over -1 wraps.
        Sdiv = "sdiv",
        /// `a, b`. Unspecified for a divisor of 0.
        Urem = "urem",
        /// `a, b`, with the sign of `a`. Unspecified for a divisor of 0.
        Srem = "srem",
        /// `a, b`: integers or `bool`.
        And = "and",
        /// `a, b`: integers or `bool`.
        Or = "or",
        /// `a, b`: integers or `bool`.
        Xor = "xor",
        /// `a, n`: both of one type; `n` counts modulo the width, as for all shifts.
        Shl = "shl",
        /// `a, n`: shifts in zeros.
        Ushr = "ushr",
        /// `a, n`: shifts in the sign.
        Sshr = "sshr",
        /// `high, low, n`: the high half of the pair, shifted left.
        Fshl = "fshl",
        /// `high, low, n`: the low half of the pair, shifted right.
        Fshr = "fshr",
        /// `a, b`.
        Umin = "umin",
        /// `a, b`.
        Umax = "umax",
        /// `a, b`.
        Smin = "smin",
        /// `a, b`.
        Smax = "smax",
        /// `a`. The least integer stays.
        Iabs = "iabs",
        /// `a, b`: clamped to the unsigned range.
        UaddSat = "uadd_sat",
        /// `a, b`: clamped to the signed range.
        SaddSat = "sadd_sat",
        /// `a, b`: clamped to the unsigned range.
        UsubSat = "usub_sat",
        /// `a, b`: clamped to the signed range.
        SsubSat = "ssub_sat",
        /// `a`: leading zeros; the width for 0.
        Clz = "clz",
        /// `a`: trailing zeros; the width for 0.
        Ctz = "ctz",
        /// `a`: set bits.
        Popcount = "popcount",
        /// `a`: its bits in reverse.
        Bitreverse = "bitreverse",
        /// `a`: its bytes in reverse.
        Bswap = "bswap",
        /// `high, low, selectors`: all `i32`. Each selector byte picks one of the pair's bytes, a sign, 0 or 255.
        PermuteBytes = "permute_bytes",

        /// `a, b`.
        Fadd = "fadd",
        /// `a, b`.
        Fsub = "fsub",
        /// `a, b`.
        Fmul = "fmul",
        /// `a, b`, correctly rounded.
        Fdiv = "fdiv",
        /// `a, b, c`: `a * b + c`, rounded once.
        Fma = "fma",
        /// `a, b, c`: `a * b + c`, rounded once or twice, whichever is faster.
        Fmuladd = "fmuladd",
        /// `a`, correctly rounded.
        Sqrt = "sqrt",
        /// `a`: flips the sign bit and nothing else.
        Fneg = "fneg",
        /// `a`: clears the sign bit and nothing else.
        Fabs = "fabs",
        /// `a, b`: `a` with the sign bit of `b`.
        Copysign = "copysign",
        /// `a, b`: a quiet NaN loses to a number, a signalling one may win, and -0 is below +0.
        Fmin = "fmin",
        /// `a, b`: as `fmin`.
        Fmax = "fmax",
        /// `a, b, c`: the middle one; if any is a NaN, their `fmin`. Between zeros of both signs it is either.
        Fmedian = "fmedian",
        /// `a`.
        Floor = "floor",
        /// `a`.
        Ceil = "ceil",
        /// `a`: rounds towards zero.
        Ftrunc = "ftrunc",
        /// `a`: rounds to the nearest whole number, ties to even.
        Nearest = "nearest",
        /// `a`: quiets a NaN, and flushes a denormal if the kernel does.
        Canonicalize = "canonicalize",
        /// `a, n`: `a` times 2 to the `i32` power `n`.
        Ldexp = "ldexp",
        /// `a`: its mantissa, of a magnitude in [0.5, 1). Zeros, infinities and NaNs stay.
        FrexpMant = "frexp_mant",
        /// `a`: the `i32` exponent that goes with `frexp_mant`; 0 for zeros, infinities and NaNs.
        FrexpExp = "frexp_exp",
        /// `a`: `a - floor(a)`, kept below 1. NaN for infinities.
        Fract = "fract",
        /// `a, mask`: a `bool`, true if the `i32` mask has the bit of `a`'s class. From bit 0: signalling NaN, quiet NaN,
        /// -infinity, -normal, -denormal, -0, +0, +denormal, +normal, +infinity.
        Fclass = "fclass",
        /// `a`, not `f64`: 2 to the power `a`, within 1 ulp.
        Exp2 = "exp2",
        /// `a`, not `f64`: within 1 ulp.
        Log2 = "log2",
        /// `a`: the hardware's `1 / a`. Like all `native_` operations it is within about 1 ulp (2^29 for `f64`), and
        /// flushes `f32` denormals.
        NativeRcp = "native_rcp",
        /// `a`: the hardware's `1 / sqrt(a)`.
        NativeRsqrt = "native_rsqrt",
        /// `a`: the hardware's square root.
        NativeSqrt = "native_sqrt",
        /// `a`, not `f64`: the hardware's 2 to the power `a`.
        NativeExp2 = "native_exp2",
        /// `a`, not `f64`: the hardware's logarithm to base 2.
        NativeLog2 = "native_log2",
        /// `a`, not `f64`: the hardware's sine of `a` turns, for `|a|` up to 256.
        NativeSin = "native_sin",
        /// `a`, not `f64`: the hardware's cosine of `a` turns, for `|a|` up to 256.
        NativeCos = "native_cos",
        /// `a, n`: 53 bits of 2/pi, the `i32` segment `n` for reducing the `f64` `a`, as `v_trig_preop_f64` gives them.
        TrigPreop = "trig_preop",

        /// `a`: an integer or `bool`, to a wider integer.
        Zext = "zext",
        /// `a`: an integer or `bool`, to a wider integer.
        Sext = "sext",
        /// `a`: an integer, to a narrower one or `bool`.
        Trunc = "trunc",
        /// `a`: a float, to another float type.
        Fconvert = "fconvert",
        /// `a`: an unsigned integer to a float.
        Uitofp = "uitofp",
        /// `a`: a signed integer to a float.
        Sitofp = "sitofp",
        /// `a`: a float to an unsigned integer, towards zero. To `i32` it saturates, and a NaN gives 0; to other types
        /// a result out of range is unspecified.
        Fptoui = "fptoui",
        /// `a`: as `fptoui`, signed.
        Fptosi = "fptosi",
        /// `a`: the same bits as another type of the same size, lane 0 lowest. Pointers and descriptors too; not `bool`.
        Bitcast = "bitcast",
        /// `p`: a pointer into another address space, to or from `flat`, or between `global` and `constant`. Null stays
        /// null.
        SpaceCast = "space_cast",

        /// `a`: itself; where that is unspecified or poison, some one value of the type, on which all uses agree.
        Freeze = "freeze",
        /// `a`: as `freeze`, but nothing is folded or fused across it.
        Opaque = "opaque",
        /// `c, a, b`: `a` where `c` is true, else `b`. `c` is one `bool`, or one for each lane.
        Select = "select",
        /// `lane0, lane1, ...`: a vector of these scalars.
        Vector = "vector",
        /// `v, i`: lane `i`, an `i32`. Unspecified beyond the last.
        Extract = "extract",
        /// `v, x, i`: `v` with `x` in lane `i`, an `i32`. Unspecified beyond the last.
        Insert = "insert",

        /// `p, bytes`: the offset is an integer as wide as the pointer. The result points into the same object.
        PtrAdd = "ptr_add",
        /// `p, bytes`: a raw `buffer` over the `i32` number of bytes at the global or constant pointer `p`.
        MakeBuffer = "make_buffer",
        /// `image, x, y, layer`: a texel's four channels, as `i32x4` or `f32x4`.
        ImageLoad = "image_load",
        /// `image, x, y, layer, texel`.
        ImageStore = "image_store",

        /// Waits until every work-item of the group that has not returned is at a barrier. It orders no memory.
        Barrier = "barrier",
        /// Marks the asynchronous loads into LDS so far, for `wait marks`.
        AsyncMark = "async_mark",
        /// Ends the launch with a fault.
        Trap = "trap",
        /// Ends every work-item of the wave, the inactive ones too, without a fault.
        EndWave = "end_wave",
        /// `n`: sets global-wave-sync resource 0 to the `i32` `n`.
        GwsInit = "gws_init",
        /// An `i64` count of clock ticks, of unspecified rate and width.
        Clock = "clock",

        /// The `i32` number of this work-item in its wave.
        LaneId = "lane_id",
        /// The `i32` number of this wave in its workgroup.
        WaveId = "wave_id",
        /// The `i32` number of lanes in a wave: 32 or 64.
        WaveSize = "wave_size",
        /// `c`: an `i64` with a bit set for each active lane where `c` is true.
        Ballot = "ballot",
        /// `a`: as the first active lane has it.
        BroadcastFirst = "broadcast_first",
        /// `a, lane`: as the `i32` `lane` (modulo the wave size), the same for all, has it. Unspecified if it is inactive.
        Broadcast = "broadcast",
        /// `a, lane`: as `broadcast`, but each lane names its own source.
        Shuffle = "shuffle",

        /// A `ptr.constant` to the kernel's arguments.
        KernargPtr = "kernarg_ptr",
        /// A `ptr.constant` to the hidden arguments of code object version 5.
        HiddenArgsPtr = "hidden_args_ptr",
        /// A `ptr.constant` to the launch's HSA dispatch packet.
        DispatchPtr = "dispatch_ptr",

        /// `a`: itself, held by each lane. Only the compiler makes it, for a value that outlives a divergent loop.
        PerLane = "per_lane",
    }
    detailed {
        /// In no block: a scalar with these bits, zero-extended.
        Const(u64) = "const",
        /// In no block: the address of constant data or of a variable.
        Global(GlobalId) = "global",
        /// In no block: the `ptr.private` address of a stack slot.
        Stack(Slot) = "stack",
        /// In no block: the `ptr.flat` address of a function.
        FunctionAddress(FuncId) = "function_address",

        /// `a, b`: integers, pointers or `bool`, to `bool`.
        Icmp(IntCond) = "icmp",
        /// `a, b`: floats, to `bool`.
        Fcmp(FloatCond) = "fcmp",
        /// `p`: whether the flat pointer points into this address space, `local` or `private`.
        InSpace(crate::Space) = "in_space",

        /// `p`. An atomic load has at most 64 bits.
        Load(Access) = "load",
        /// `p, value`.
        Store(Access) = "store",
        /// `p, value`: combines 8 to 64 bits of memory with `value`, and gives what was there.
        Atomic(Rmw) = "atomic",
        /// `p, expected, new`: stores `new` if the 8 to 64 bits there equal `expected`, and gives what was there.
        Cmpxchg(Access) = "cmpxchg",
        /// `buffer, offset, uniform_offset`: both `i32`, in bytes. Outside the buffer, a load gives 0. Only `offset` is
        /// sure to be checked.
        BufferLoad(Access) = "buffer_load",
        /// `buffer, offset, uniform_offset, value`. Outside the buffer, nothing is stored.
        BufferStore(Access) = "buffer_store",
        /// `buffer, offset, uniform_offset, value`: as `atomic`, on 32 or 64 bits. Outside the buffer, nothing is stored
        /// and it gives 0.
        BufferAtomic(Rmw) = "buffer_atomic",
        /// `buffer, offset, uniform_offset, expected, new`: as `cmpxchg`, and otherwise like `buffer_atomic`.
        BufferCmpxchg(Access) = "buffer_cmpxchg",
        /// `p`: a load, after which groups of lanes transpose their elements of this many bits.
        LoadTransposed(u8) = "load_transposed",
        /// `p, to`: each lane's bytes go to its own place from the `ptr.local` `to`, which is the same for all.
        LoadToLds(LdsCopy) = "load_to_lds",
        /// `buffer, offset, uniform_offset, to`: likewise from a buffer.
        BufferLoadToLds(LdsCopy) = "buffer_load_to_lds",
        /// `image, coordinates...`: a texel's four channels, as `i32x4` or `f32x4`. The coordinates are `i32`.
        ImageRead(ImageShape) = "image_read",
        /// `image, coordinates..., texel`.
        ImageWrite(ImageShape) = "image_write",
        /// `image, sampler, coordinates..., level`: as `image_read`, at `f32` coordinates and level of detail, filtered as
        /// the `i32x4` descriptor says.
        ImageSample(ImageShape) = "image_sample",
        /// `image`: an `i32` for each coordinate, the number of texels or layers along it.
        ImageSize(ImageShape) = "image_size",
        /// `data`: the target's `s_sendmsg` with this operand, and the first active lane's `i32` in M0.
        SendMessage(u16) = "send_message",
        /// Waits until at most this many of the wave's accesses are under way. No access moves across it.
        Wait(Wait) = "wait",
        /// Sets the wave's priority for issue, from 0 to 3.
        SetPriority(u8) = "set_priority",
        /// Orders memory accesses.
        Fence(Fence) = "fence",
        /// Gives way to other waves for about 64 times this many cycles, at most 127.
        Sleep(u8) = "sleep",
        /// Does nothing, but the scheduler moves across it only the kinds of instruction in this mask, which is that of
        /// LLVM's `sched.barrier`.
        SchedulingBarrier(u16) = "scheduling_barrier",
        /// The `i32` that the target's `s_getreg_b32` reads with this operand, as it is just then.
        HardwareRegister(u16) = "hardware_register",

        /// The `i32` position in the workgroup.
        LocalId(Dim) = "local_id",
        /// The workgroup's `i32` position in the grid.
        GroupId(Dim) = "group_id",
        /// `group_id * group_size + local_id`.
        GlobalId(Dim) = "global_id",
        /// The `i32` size of a whole workgroup; the grid's last may be smaller.
        GroupSize(Dim) = "group_size",
        /// The `i32` number of workgroups, a partial one included.
        GroupCount(Dim) = "group_count",
        /// The `i32` number of work-items.
        GridSize(Dim) = "grid_size",

        /// `a`: a scalar, combined over the active lanes.
        Reduce(Combine) = "reduce",
        /// `a`: a scalar, combined over the active lanes up to this one, itself included.
        Scan(Combine) = "scan",
        /// `old, a`: 32 bits of `a` as the lane of a fixed pattern has them, or else `old`.
        Dpp(Dpp) = "dpp",
        /// `pair`: an `i32x2`, whose lane 0 in each odd row of this many lanes changes places with lane 1 in the row before.
        SwapRows(u8) = "swap_rows",

        /// `a, b, c`: the wave's matrix product `a * b + c`, of the type of `c`.
        Mma(Product) = "mma",
        /// A `bool`: whether the target has this `mma`.
        HasMma(Product) = "has_mma",
        /// `a, b, c`: `c` plus the products of the elements of two dwords.
        DotAdd(Dot) = "dot_add",
        /// `a`: an `i8` that holds such a float, to `f32`.
        FromFp8(Element) = "from_fp8",
        /// `a, b`: two `f32` to such floats, in the low and the high byte of an `i16`.
        ToFp8(Element) = "to_fp8",

        /// `arguments...`: runs a function. The call itself is `void`; `Result`s follow it in its block.
        Call(FuncId) = "call",
        /// `address, arguments...`: as `call`. Lanes that name one function run it together.
        CallIndirect(SignatureId) = "call_indirect",
        /// `operands...`: inline assembly. `Result`s follow it as they do a call.
        Asm(Asm) = "asm",
        /// `call`: one of the values that a call or an `asm` gave.
        Result(u32) = "result",
    }
}

/// The details of an atomic read-modify-write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rmw {
    /// What is stored.
    pub combine: Combine,
    /// Its `sync` is present.
    pub access: Access,
}

/// The details of `wait`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wait {
    /// What is counted.
    pub counter: Counter,
    /// How many may remain.
    pub count: u16,
}

impl Op {
    /// Whether its value lives in no block, and so may be used anywhere.
    #[inline]
    pub fn is_floating(self) -> bool {
        matches!(
            self,
            Op::Const(_) | Op::ConstVector | Op::Undef | Op::Global(_) | Op::Stack(_) | Op::FunctionAddress(_)
        )
    }

    /// Whether it is `void` itself, and `Result`s follow it.
    #[inline]
    pub fn has_results(self) -> bool {
        matches!(self, Op::Call(_) | Op::CallIndirect(_) | Op::Asm(_))
    }

    /// Whether it may read and write any memory.
    #[inline]
    fn touches_all_memory(self) -> bool {
        matches!(self, Op::Call(_) | Op::CallIndirect(_) | Op::Asm(Asm { touches_memory: true, .. }))
    }

    /// The access, if it has one.
    #[inline]
    pub fn access(mut self) -> Option<Access> {
        self.access_mut().copied()
    }

    /// The access, to be changed.
    #[inline]
    pub fn access_mut(&mut self) -> Option<&mut Access> {
        match self {
            Op::Load(access) | Op::Store(access) | Op::Cmpxchg(access) => Some(access),
            Op::BufferLoad(access) | Op::BufferStore(access) | Op::BufferCmpxchg(access) => Some(access),
            Op::Atomic(rmw) | Op::BufferAtomic(rmw) => Some(&mut rmw.access),
            Op::LoadToLds(copy) | Op::BufferLoadToLds(copy) => Some(&mut copy.access),
            _ => None,
        }
    }

    /// Whether it reads and writes memory in one step. Each lane then gets a result of its own.
    #[inline]
    pub fn is_atomic_update(self) -> bool {
        matches!(self, Op::Atomic(_) | Op::Cmpxchg(_) | Op::BufferAtomic(_) | Op::BufferCmpxchg(_))
    }

    /// Whether its first operand is a buffer or an image.
    #[inline]
    pub fn takes_descriptor(self) -> bool {
        use Op::*;
        matches!(
            self,
            BufferLoad(_)
                | BufferStore(_)
                | BufferAtomic(_)
                | BufferCmpxchg(_)
                | BufferLoadToLds(_)
                | ImageLoad
                | ImageStore
                | ImageRead(_)
                | ImageWrite(_)
                | ImageSample(_)
                | ImageSize(_)
        )
    }

    /// The details, if it loads straight into LDS. Its last operand is then what it writes through.
    #[inline]
    pub fn lds_copy(self) -> Option<LdsCopy> {
        if let Op::LoadToLds(copy) | Op::BufferLoadToLds(copy) = self { Some(copy) } else { None }
    }

    /// Whether it may change memory.
    #[inline]
    pub fn writes_memory(self) -> bool {
        matches!(self, Op::Store(_) | Op::BufferStore(_) | Op::ImageStore | Op::ImageWrite(_))
            || self.touches_all_memory()
            || self.is_atomic_update()
            || self.lds_copy().is_some()
    }

    /// Whether its result depends on memory.
    #[inline]
    pub fn reads_memory(self) -> bool {
        matches!(self, Op::Load(_) | Op::BufferLoad(_) | Op::LoadTransposed(_) | Op::ImageLoad)
            || matches!(self, Op::ImageRead(_) | Op::ImageSample(_))
            || self.touches_all_memory()
            || self.is_atomic_update()
            || self.lds_copy().is_some()
    }

    /// Whether it must run even if nothing uses its result.
    #[inline]
    pub fn has_effect(self) -> bool {
        match self {
            Op::Load(access) | Op::BufferLoad(access) => !access.is_plain(),
            Op::Fence(_) | Op::Barrier | Op::Trap | Op::EndWave | Op::GwsInit => true,
            Op::Sleep(_) | Op::SchedulingBarrier(_) | Op::Clock | Op::HardwareRegister(_) => true,
            Op::AsyncMark | Op::Wait(_) | Op::SetPriority(_) | Op::SendMessage(_) => true,
            Op::Asm(asm) => asm.has_effect || asm.touches_memory,
            _ => self.writes_memory(),
        }
    }

    /// Whether it depends on which lanes run it together, so that no pass may move or merge it across control flow.
    #[inline]
    pub fn is_convergent(self) -> bool {
        use Op::*;
        matches!(
            self,
            Ballot | BroadcastFirst | Broadcast | Shuffle | Reduce(_) | Scan(_) | Barrier | EndWave | PerLane
        ) || matches!(self, Dpp(_) | SwapRows(_) | Mma(_) | LoadTransposed(_) | Asm(_))
    }

    /// Whether its result depends on its operands alone, so that it may be moved, merged or run needlessly.
    #[inline]
    pub fn is_pure(self) -> bool {
        !(self.has_effect() || self.reads_memory() || self.is_convergent() || matches!(self, Op::Param | Op::Result(_)))
    }
}
