//! What release 0.2 added to the Rust API. This compiles for as long as a program written for that release does.
#![expect(clippy::type_complexity, reason = "each type is a signature, spelled out")]

use amdc::build::*;
use amdc::matrix::*;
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

fields! {
    Options { debug_info contract: bool, threads: usize }
    KernelOptions {
        registers_per_bank min_agprs max_agprs min_waves max_waves stack_size: Option<u32>,
        f32_denormals f16_f64_denormals: Option<Denormals>, saturate_f16 hints: Option<bool>
    }
    KernelInfo { agprs: u32 }
    Gemm { factors result: GemmType, sizes: [u32; 3], strides: [Option<u32>; 3], transposed: [bool; 2], alpha beta: f64 }
    MatrixProduct { layout: MatrixLayout, m n k blocks cbsz abid blgp: u8, a b c: MatrixElement, clamp high: bool }
}

// Compiling and running.
names! {
    Denormals = Denormals { Keep FlushInputs FlushOutputs Flush }
    ArgumentKind = ArgumentKind { Sampler }
    Stream = Stream { Out Err }
    fn(&Device) = Device { interrupt }
    fn(&Device, fn(Stream, &[u8])) = Device { set_output }
    fn(&Library, &str) -> Result<Buffer> = Library { variable }
    GemmType = GemmType { F32 F16 Bf16 I8 I32 }
    fn(GemmType, [u32; 3]) -> Gemm = Gemm { new }
    fn(&Gemm, &Jit) -> Result<PreparedGemm> = Gemm { prepare }
    fn(&PreparedGemm, &Buffer, &Buffer, &Buffer) -> Result<()> = PreparedGemm { run }
    fn(&PreparedGemm, &Buffer, &Buffer, &Buffer) -> Result<Measurement> = PreparedGemm { measure }
}

type M = ModuleBuilder<'static>;
type F = FunctionBuilder<'static, 'static>;

// The builder.
names! {
    fn(&mut M, &str, &[Type], &[Type]) = M { declare }
    fn(&mut F) = F { sync }
    fn(&mut F, u32) = F { unroll_by }
    fn(&mut F, Value) = F { mark_image mark_sampler }
    fn(&mut F, HiddenArgument) = F { never_read }
    fn(&mut F, Inlining) = F { set_inlining }
    fn(&mut F, &str) -> Value = F { function_address }
    fn(&mut F, Value, &[Value], &[Type]) -> Value = F { call_indirect }
    fn(&mut F, &str, &str, &[Value], &[Type]) -> Value = F { asm volatile_asm }
    fn(&mut F, &str, &[Value]) = F { print }
    fn(&mut F, Value, &str, &[Value]) = F { check }
    fn(&mut F, &str, &[u8]) -> Value = F { extern_data }
    fn(&mut F, &str, u32, &[u8]) -> Value = F { device_variable private_device_variable }
    fn(&mut F, Value, u32, Value, i64) = F { set_initial_address }
    fn(Attributes, Scope) -> Attributes = Attributes { coherent }
    Inlining = Inlining { Always UnlessLarge Never }
    ImageShape = ImageShape { D1 D2 D3 D1Array D2Array }
    HiddenArgument = HiddenArgument { Hostcall MultigridSync Heap DefaultQueue CompletionAction Queue }
    WaitCounter = WaitCounter { Loads Stores Lds Scalar Packed Marks }
    MatrixLayout = MatrixLayout { Cdna Rdna3 Rdna4 }
    MatrixElement = MatrixElement { F64 F32 Xf32 F16 Bf16 Fp8 Bf8 Fp8Fnuz Bf8Fnuz Fp6 Bf6 Fp4 I32 I16 U16 I8 U8 I4 U4 }
    fn(MatrixElement) -> u32 = MatrixElement { bits }
    fn(MatrixLayout, [u8; 3], [MatrixElement; 3]) -> MatrixProduct = MatrixProduct { new }
    fn(MatrixProduct, u32) -> [u32; 3] = MatrixProduct { operand_bits }
    fn(MatrixProduct, &str) -> bool = MatrixProduct { is_on }
    Op = Op { Freeze Opaque WaveId EndWave PermuteBytes AsyncMark BufferCmpxchg }
    fn(u8) -> Op = Op { SwapRows SetPriority }
    fn(u16) -> Op = Op { SchedulingBarrier HardwareRegister SendMessage }
    fn(Combine) -> Op = Op { BufferAtomic }
    fn(MatrixProduct) -> Op = Op { Mma HasMma }
    fn(MatrixElement) -> Op = Op { FromFp8 ToFp8 }
    fn(MatrixElement, MatrixElement) -> Op = Op { DotAdd ClampedDotAdd }
    fn(u16, u8, u8, bool) -> Op = Op { Dpp }
    fn(Type, u8) -> Op = Op { LoadTransposed }
    fn(u8, bool) -> Op = Op { LoadToLds BufferLoadToLds }
    fn(WaitCounter, u16) -> Op = Op { Wait }
    fn(ImageShape) -> Op = Op { ImageWrite ImageSize }
    fn(Type, ImageShape) -> Op = Op { ImageRead ImageSample }
}
