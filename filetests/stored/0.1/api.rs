//! The Rust API of release 0.1. This compiles for as long as a program written for that release does.
#![expect(clippy::type_complexity, reason = "each type is a signature, spelled out")]

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::Range;
use std::time::Duration;

use amdc::blit::*;
use amdc::build::*;
use amdc::convolution::*;
use amdc::*;

/// Each name has this type; for a generic one, that is one choice.
macro_rules! names {
    ($($ty:ty = $owner:ident { $($name:ident)* })*) => {
        $($(const _: $ty = $owner::$name;)*)*
    };
}

macro_rules! fields {
    ($($owner:ident { $($($name:ident)+: $ty:ty),* })*) => {
        $($($(const _: fn($owner) -> $ty = |it| it.$name;)+)*)*
    };
}

macro_rules! traits {
    ($([$($bounds:tt)*] for $($ty:ty),*;)*) => {
        $(const _: () = {
            const fn holds<T: $($bounds)*>() {}
            $(holds::<$ty>();)*
        };)*
    };
}

traits! {
    [Debug + Send + Sync] for Compiler, Jit, Buffer, Blitter, PreparedConvolution;
    [Clone + Debug + Send + Sync] for Source, Program, CodeObject, Device, Library, Kernel, Arg, GpuOptions;
    [Clone + Debug + Eq] for Error, Location, KernelInfo, ArgumentInfo;
    [Clone + Debug + PartialEq] for Convolution, PostOp;
    [Clone + Debug + Default + Eq + Hash] for Options, KernelOptions;
    [Copy + Debug + Eq] for Grid, Measurement, ArgumentKind, Element, Layout, Attributes;
    [Copy + Debug + Eq + Hash] for Target, Type, Op, Value, Variable, Block;
    [Default] for Compiler, Target, GpuOptions, Measurement, Element, Layout, Attributes;
    [Display] for Program, Target, ArgumentInfo, Type;
    [std::error::Error + Send + Sync] for Error;
    [std::str::FromStr<Err = Error>] for Target;
    [Into<Arg<'static>>] for u8, i8, u16, i16, u32, i32, u64, i64, f32, f64, &'static Buffer;
}

fields! {
    Location { file source_line: String, line column: u32 }
    Options { kernel: KernelOptions, listing dot time_passes validate cautious: bool, print_after: Option<String> }
    KernelOptions {
        wave_size preload max_group_size max_vgprs: Option<u32>, group_size: Option<[u32; 3]>,
        cumode tgsplit flush_denormals whole_groups: Option<bool>
    }
    KernelInfo {
        name: String, arguments: Vec<ArgumentInfo>, group_size: Option<[u32; 3]>, whole_groups: bool,
        wave_size max_group_size local_bytes scratch_bytes code_bytes sgprs vgprs sgpr_spills vgpr_spills: u32,
        occupancy: u32, occupancy_limit: Option<&'static str>
    }
    ArgumentInfo { name: String, ty: Option<String>, kind: ArgumentKind, offset size local_align: u32 }
    Measurement { time: Duration, instructions cycles: u64 }
    Convolution {
        source_shape: [u32; 4], out_channels filter_height: u32, padding: [u32; 2], element: Element, layout: Layout,
        bias: Option<Vec<f32>>, post_ops: Vec<PostOp>
    }
}

// Compiling.
names! {
    fn(&str, String) -> Source = Source { new }
    fn(&str, Vec<u8>) -> Result<Source> = Source { from_bytes }
    fn(String) -> Result<Source> = Source { open }
    fn(Source, &str, u32) -> Source = Source { define }
    fn(Source) -> Result<Program> = Source { parse }
    fn(fn(&mut ModuleBuilder)) -> Result<Program> = Program { build }
    fn(&Program) -> Result<Option<Target>> = Program { target }
    fn(&Program, Target) -> Result<String> = Program { to_llvm }
    fn(&mut Options, &str, &str) -> Result<()> = Options { set }
    fn() -> Compiler = Compiler { new }
    fn(&Compiler, &Program, Target, &Options) -> Result<CodeObject> = Compiler { compile }
    fn(Vec<u8>) -> Result<CodeObject> = CodeObject { from_bytes }
    fn(&CodeObject) -> &[u8] = CodeObject { bytes }
    fn(&CodeObject) -> Target = CodeObject { target }
    fn(&CodeObject) -> &[KernelInfo] = CodeObject { kernels }
    fn(&CodeObject) -> &[String] = CodeObject { notes }
    fn(&CodeObject) -> Option<&str> = CodeObject { listing dot dump }
    fn(&CodeObject) -> &[(&'static str, Duration)] = CodeObject { pass_times }
    ArgumentKind = ArgumentKind { Value Pointer Local Image }
    fn() -> Option<Target> = Target { detect }
    fn(Target) -> &'static str = Target { name }
    fn(Target) -> &'static [u32] = Target { wave_sizes }
    fn(Target) -> u32 = Target { local_bytes }
    fn(Target, Target) -> bool = Target { runs_on }
    fn(String) -> Error = Error { new }
    fn(Error, String) -> Error = Error { with_help }
    fn(&Error) -> &str = Error { message }
    fn(&Error) -> Option<&str> = Error { help }
    fn(&Error) -> Option<&Location> = Error { location }
    fn(&Error) -> String = Error { report }
}

const _: fn() -> Vec<Target> = || Target::all().collect();

// Running.
names! {
    u64 = Device { DEFAULT_STEP_LIMIT }
    fn(Target) -> Device = Device { interpreter emulator }
    fn(&GpuOptions) -> Result<Device> = Device { gpu }
    fn(&Device) -> &str = Device { name }
    fn(&Device) -> Target = Device { target }
    fn(&Device, u64) = Device { set_step_limit }
    fn(&Device, &CodeObject) -> Result<Library> = Device { load }
    fn(&Device) -> Result<()> = Device { wait }
    fn(&Device, usize) -> Result<Buffer> = Device { allocate }
    fn(&Device, &[f32]) -> Result<Buffer> = Device { upload }
    fn(GpuOptions, u32) -> GpuOptions = GpuOptions { index }
    fn(GpuOptions, String) -> GpuOptions = GpuOptions { library }
    unsafe fn(GpuOptions, *mut std::ffi::c_void) -> GpuOptions = GpuOptions { stream }
    fn(&Buffer) -> &Device = Buffer { device }
    fn(&Buffer) -> u64 = Buffer { address }
    fn(&Buffer) -> usize = Buffer { len }
    fn(&Buffer) -> bool = Buffer { is_empty }
    fn(&Buffer, usize, &[f32]) -> Result<()> = Buffer { write }
    fn(&Buffer, usize, &mut [f32]) -> Result<()> = Buffer { read }
    fn(&Buffer) -> Result<Vec<f32>> = Buffer { to_vec }
    fn(&Device) -> Jit = Jit { new }
    fn(&Device, usize) -> Jit = Jit { with_capacity }
    fn(&Jit) -> &Device = Jit { device }
    fn(&Jit) -> usize = Jit { cached }
    fn(&Jit, &Program, &str) -> Result<Kernel> = Jit { kernel }
    fn(&Jit, &Program, &Options) -> Result<Library> = Jit { load }
    fn(&Library) -> &[KernelInfo] = Library { kernels }
    fn(&Library, &str) -> Result<Kernel> = Library { kernel }
    fn(&Kernel) -> &KernelInfo = Kernel { info }
    fn(&Kernel, Grid, &[Arg]) -> Result<()> = Kernel { launch }
    fn(&Kernel, Grid, &[Arg]) -> Result<Measurement> = Kernel { measure }
    fn(&Kernel, Grid, &[Arg], [u32; 3], fn(&str)) -> Result<Measurement> = Kernel { trace }
    fn([u32; 2], Vec<u32>) -> Grid = Grid { new }
    fn(&'static Buffer, u64) -> Arg<'static> = Arg { at }
    fn(u64) -> Arg<'static> = Arg { address }
    fn(u32) -> Arg<'static> = Arg { local }
    fn(Vec<u8>) -> Arg<'static> = Arg { bytes }
}

// The standard library's hosts.
names! {
    fn(&Jit) -> Result<Blitter> = Blitter { new }
    fn(&Blitter, &Buffer, Range<usize>, &[u8]) -> Result<()> = Blitter { fill }
    fn(&Blitter, &Buffer, Range<usize>, &Buffer, usize) -> Result<()> = Blitter { copy }
    fn(&Blitter, Rect, Rect, [usize; 3]) -> Result<()> = Blitter { copy_rect }
    fn(&'static Buffer, usize, usize) -> Rect<'static> = Rect { new }
    fn(Rect<'static>, usize) -> Rect<'static> = Rect { with_slice_pitch }
    fn([u32; 4], u32, u32) -> Convolution = Convolution { new }
    fn(&Convolution) -> Result<[u32; 4]> = Convolution { destination_shape }
    fn(&Convolution) -> Result<usize> = Convolution { source_bytes weights_bytes destination_bytes }
    fn(&Convolution, &[u16]) -> Result<Vec<u16>> = Convolution {
        pack_source pack_weights pack_destination unpack_destination
    }
    fn(&Convolution, &Jit, &Buffer) -> Result<PreparedConvolution> = Convolution { prepare }
    fn(&mut PreparedConvolution, &Buffer, &Buffer) -> Result<()> = PreparedConvolution { run }
    Element = Element { F32 F16 }
    Layout = Layout { ChannelBlocks ImageAndChannelBlocks }
    PostOp = PostOp { Logistic Tanh }
    fn(f32) -> PostOp = PostOp { Sum Relu }
    fn(f32, f32) -> PostOp = PostOp { Clip Linear }
    fn(Vec<f32>) -> PostOp = PostOp { Add Mul }
}

type M = ModuleBuilder<'static>;
type F = FunctionBuilder<'static, 'static>;

// The builder.
names! {
    fn(&mut M, &str, fn(&mut FunctionBuilder) -> u8) -> u8 = M { kernel }
    fn(&mut M, &str, &[Type], fn(&mut FunctionBuilder) -> u8) -> u8 = M { function }
    fn(&mut F, &str, u32, u32) = F { set_position }
    fn(&F, Value) -> Option<Type> = F { type_of }
    fn(&mut F, &str, Type) -> Value = F { parameter }
    fn(&mut F, Value) = F { mark_noalias mark_readonly break_unless }
    fn(&mut F, Value, u32) = F { mark_aligned }
    fn(&mut F, fn(&mut KernelOptions)) = F { set_options }
    fn(&mut F, &str) = F { require }
    fn(&mut F, Type, u64) -> Value = F { int bits }
    fn(&mut F, Type, f64) -> Value = F { float }
    fn(&mut F, Type, u32) -> Value = F { stack lds }
    fn(&mut F, &[u8]) -> Value = F { data }
    fn(&mut F, Op, Vec<Value>) -> Value = F { op }
    fn(&mut F, Op, Vec<Value>, Attributes) -> Value = F { op_with }
    fn(&mut F, Type, Value, Value) -> Value = F { index }
    fn(&mut F, &str, &[Value]) -> Value = F { call }
    fn(&mut F, &str, &str, &[Value]) -> Value = F { call_library }
    fn(&mut F, Value, u32) -> Value = F { result }
    fn(&mut F, Value) -> Variable = F { variable }
    fn(&mut F, Variable) -> Value = F { get }
    fn(&mut F, Variable, Value) = F { set }
    fn(&mut F, Value, fn(&mut F) -> u8) -> u8 = F { if_then }
    fn(&mut F, Value, fn(&mut F) -> u8, fn(&mut F) -> i8) -> (u8, i8) = F { if_else }
    fn(&mut F, fn(&mut F) -> u8) -> u8 = F { repeat }
    fn(&mut F, Value, Value, Value, fn(&mut F, Value) -> u8) -> u8 = F { for_range }
    fn(&mut F) = F { break_loop continue_loop unreachable }
    fn(&mut F, Unroll) = F { unroll }
    fn(&mut F, &[Value]) = F { ret }
    fn(&mut F) -> Block = F { create_block }
    fn(&mut F, Block) = F { switch_to jump }
    fn(&mut F, Value, Block, Block) = F { branch }
    fn() -> Attributes = Attributes { new }
    fn(Attributes) -> Attributes = Attributes { volatile nontemporal invariant coarse }
    fn(Attributes, Flag) -> Attributes = Attributes { flag }
    fn(Attributes, u32) -> Attributes = Attributes { align }
    fn(Attributes, Ordering, Scope) -> Attributes = Attributes { atomic }
    fn(Type, u32) -> Type = Type { with_lanes }
    fn(Type) -> u32 = Type { lanes bytes }
    Dim = Dim { X Y Z }
    Space = Space { Global Constant Local Private Flat }
    IntCond = IntCond { Eq Ne Ult Ule Ugt Uge Slt Sle Sgt Sge }
    FloatCond = FloatCond { Eq Ne Lt Le Gt Ge One Ord Uno Ueq Ult Ule Ugt Uge }
    Combine = Combine { Add And Or Xor Smin Smax Umin Umax Fadd Fmin Fmax Sub Xchg Inc Dec }
    Ordering = Ordering { Relaxed Acquire Release AcqRel SeqCst }
    Scope = Scope { Thread Wavefront Workgroup Agent System }
    Unroll = Unroll { Full IfPossible Never }
    Flag = Flag { Nsw Nuw Exact Disjoint Nneg Inbounds Nonzero Nnan Ninf Nsz Arcp Contract Reassoc Approx Loose }
    Type = Type { BOOL I8 I16 I32 I64 F16 BF16 F32 F64 GLOBAL CONSTANT LOCAL PRIVATE FLAT BUFFER IMAGE }
    Op = Op {
        Iadd Isub Imul Umulhi Smulhi Udiv Sdiv Urem Srem And Or Xor Shl Ushr Sshr Fshl Fshr Umin Umax Smin Smax Iabs
        UaddSat SaddSat UsubSat SsubSat Clz Ctz Popcount Bitreverse Bswap Fadd Fsub Fmul Fdiv Fma Fmuladd Sqrt Fneg Fabs
        Copysign Fmin Fmax Floor Ceil Ftrunc Nearest Canonicalize Ldexp FrexpMant FrexpExp Fract Fclass Exp2 Log2
        NativeRcp NativeRsqrt NativeSqrt NativeExp2 NativeLog2 NativeSin NativeCos TrigPreop Select Vector Extract
        Insert PtrAdd MakeBuffer ImageStore Barrier Trap GwsInit Clock LaneId WaveSize Ballot BroadcastFirst Broadcast
        Shuffle KernargPtr HiddenArgsPtr DispatchPtr Not Ineg Store Cmpxchg BufferStore
    }
    fn(Type) -> Op = Op {
        Zext Sext Trunc Fconvert Uitofp Sitofp Fptoui Fptosi Bitcast SpaceCast ImageLoad Load BufferLoad
    }
    fn(IntCond) -> Op = Op { Icmp }
    fn(FloatCond) -> Op = Op { Fcmp }
    fn(Space) -> Op = Op { InSpace }
    fn(Combine) -> Op = Op { Reduce Scan Atomic }
    fn(Dim) -> Op = Op { LocalId GroupId GlobalId GroupSize GroupCount GridSize }
    fn(Ordering, Scope) -> Op = Op { Fence }
    fn(u8) -> Op = Op { Sleep }
}
