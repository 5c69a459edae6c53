//! Expands what selection lacks. The late rewriting walk calls it for each instruction, so expansions are simplified too.
//!
//! What is left is legal IR:
//!
//! - Control flow is reducible, and there are no calls.
//! - There are no vectors of `bool`, and no `insert`; `extract` has a constant index. Memory and image operations, `asm`,
//!   `bitcast`, `extract`, `vector`, constants and kernel parameters have vectors of any size. Block parameters,
//!   `select` with one condition, lane moves and `and`, `or` and `xor` have 32-bit vectors, and `f32x2` where that is
//!   packed. Other arithmetic has vectors only where the target has the packed instruction, and then no `fmuladd`.
//! - `i32` has everything but division, remainder and `fshl`; saturation only where additions can clamp. `i64` has
//!   addition, subtraction, multiplication, logic, shifts, minimum and maximum, comparisons and bit counts. `i8` and
//!   `i16` have those but the counts. `bool` has logic, `select` and extensions only.
//! - `bf16` is only moved, or made by one instruction. `sqrt`, `exp2` and `log2` are gone, and `fdiv` is the correctly rounded one on `f32` or `f64`.
//!   `fconvert` goes one step. `i32` converts to and from `f32` and `f64`, and `i16` to and from `f16`.
//! - Of the launch's numbers, only `local_id`, `group_id` and `lane_id` remain, and `wave_id` where a register holds
//!   it; the others are loads or constants.
//! - Every atomic exists in hardware and is right on its memory; none is private, and no update has less than 32 bits.
//! - `reduce` and `scan` have 32-bit types, and no lane move has a `bool`.
//! - Dot products, conversions of 8-bit floats, fixed moves between lanes and loads into LDS exist in hardware. Matrix
//!   products and transposing loads have operands of any size, and are not expanded.

mod atomic;
mod convert;
mod divide;
mod elements;
mod flat_atomic;
mod float;
mod integer;
mod moves;
mod wave;

use amdc_ir::{Combine, Denormals, Flags, Function, IntCond, Node, Op, Type, Value, Values};

use crate::abi::Mode;
use crate::middle::rewrite::{Builder, Inst, lanes_at_once, moves_whole_vectors};
use convert::{convert, expand_bf16};
use float::expand_float;
use integer::{expand_integer, promote};
use wave::expand_wave;

pub use atomic::{expand_atomics, has_atomics};
pub use elements::{dot_instruction, fp8_instruction};
pub use float::inverse_root;
pub use moves::{dpp_control, lds_load_instruction, swap_instruction};

/// The kinds of expansion.
#[derive(Clone, Copy)]
enum Way {
    Boolean,
    Promote,
    Integer,
    Float,
    Convert,
    Bf16,
    Wave,
    Elements,
    Move,
}

/// How `op` is expanded, if it has to be. `from` is the type of its first operand.
fn way(op: Op, ty: Type, from: Type, flags: Flags, mode: &Mode) -> Option<Way> {
    use Op::*;
    let integer = if ty.bits() < 32 { Way::Promote } else { Way::Integer };
    let is_direct =
        |int: Type, float: Type| matches!((int, float), (Type::I32, Type::F32 | Type::F64) | (Type::I16, Type::F16));
    let (needed, way) = match op {
        DotAdd(dot) => (dot_instruction(dot, ty, mode.target).is_none(), Way::Elements),
        FromFp8(_) | ToFp8(_) => (fp8_instruction(op, mode.target).is_none(), Way::Elements),
        Dpp(dpp) => (dpp_control(dpp.control, mode.target).is_none(), Way::Move),
        SwapRows(lanes) => (swap_instruction(lanes, mode.target).is_none(), Way::Move),
        LoadToLds(_) | BufferLoadToLds(_) => (lds_load_instruction(op, mode.target).is_none(), Way::Move),
        _ if ty.is_vector() => (op == Fmuladd, Way::Float),
        Select | Bitcast | Extract | Freeze | Opaque | PerLane | Param => return None,
        BroadcastFirst | Broadcast | Shuffle => (ty.is_bool(), Way::Wave),
        Reduce(_) | Scan(_) => (ty.bits() != 32, Way::Wave),
        Icmp(_) => (from.is_bool(), Way::Boolean),
        Trunc => (ty.is_bool(), Way::Boolean),
        Udiv | Urem | Sdiv | Srem | Fshl => (true, integer),
        Umulhi | Smulhi | Fshr | Iabs | Bitreverse | Bswap => (ty != Type::I32, integer),
        Clz | Ctz | Popcount => (ty.bits() < 32, integer),
        UaddSat | SaddSat | UsubSat | SsubSat => (ty != Type::I32 || !mode.target.has_add_without_carry(), integer),
        Fconvert if (from, ty) == (Type::F32, Type::BF16) => {
            (!amdc_isa::Op::v_cvt_pk_bf16_f32.is_on(mode.target) || mode.floats.f32 != Denormals::Keep, Way::Convert)
        }
        Fconvert => (ty == Type::BF16 || from == Type::BF16 || ty != Type::F32 && from != Type::F32, Way::Convert),
        Uitofp | Sitofp => (!is_direct(from, ty), Way::Convert),
        Fptoui | Fptosi => (!is_direct(ty, from), Way::Convert),
        _ if from == Type::BF16 => (true, Way::Bf16),
        Sqrt | Exp2 | Log2 => (true, Way::Float),
        Fmedian => (ty == Type::F64 || ty == Type::F16 && !amdc_isa::Op::v_med3_f16.is_on(mode.target), Way::Float),
        Fdiv => (ty == Type::F16 || flags.has(Flags::APPROX) || ty == Type::F32 && flags.has(Flags::LOOSE), Way::Float),
        _ => return None,
    };
    needed.then_some(way)
}

/// Whether selection lacks `inst`.
pub fn needs_expanding(builder: &Builder, inst: Inst) -> bool {
    way_of(builder, inst).is_some()
}

fn way_of(builder: &Builder, inst: Inst) -> Option<Way> {
    way(inst.op, inst.ty, builder.ty(*inst.args.first()?), inst.flags, builder.mode)
}

/// Builds `inst` from other instructions, unless it is legal.
pub fn expand(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let way = way_of(builder, inst)?;
    // An expansion uses its operands many times, and each use of `undef` could see another value.
    if inst.args.iter().any(|&arg| builder.op(arg) == Op::Undef) {
        let settled =
            |&arg: &Value| if builder.op(arg) == Op::Undef { builder.constant(builder.ty(arg), 0) } else { arg };
        let args: Values = inst.args.iter().map(settled).collect();
        return Some(builder.build(Inst { args: &args, ..inst }));
    }
    Some(match way {
        Way::Boolean => expand_boolean(builder, inst),
        Way::Promote => promote(builder, inst),
        Way::Integer => expand_integer(builder, inst),
        Way::Float => expand_float(builder, inst),
        Way::Convert => convert(builder, inst),
        Way::Bf16 => expand_bf16(builder, inst),
        Way::Wave => expand_wave(builder, inst),
        Way::Elements => elements::expand_elements(builder, inst),
        Way::Move => moves::expand_move(builder, inst),
    })
}

/// What the kernel does with `f32` denormals.
fn single_denormals(builder: &Builder) -> Denormals {
    builder.mode.floats.f32
}

/// Whether `f32` arithmetic can stand in for that of `bf16`, whose denormals are always kept.
fn singles_hold_bf16(builder: &Builder) -> bool {
    single_denormals(builder) == Denormals::Keep
}

fn expand_boolean(builder: &mut Builder, inst: Inst) -> Value {
    let Op::Icmp(cond) = inst.op else {
        let word = builder.resize(Op::Zext, Type::I32, inst.args[0]);
        let bit = builder.immediate(Op::And, word, 1);
        return builder.icmp_immediate(IntCond::Ne, bit, 0);
    };
    let (a, b) = (inst.args[0], inst.args[1]);
    // As a signed number, true is -1.
    let (op, negated, other) = match cond {
        IntCond::Ne => return builder.binary(Op::Xor, a, b),
        IntCond::Eq => (Op::Xor, b, a),
        IntCond::Ult | IntCond::Sgt => (Op::And, a, b),
        IntCond::Ugt | IntCond::Slt => (Op::And, b, a),
        IntCond::Ule | IntCond::Sge => (Op::Or, a, b),
        IntCond::Uge | IntCond::Sle => (Op::Or, b, a),
    };
    let negated = builder.not(negated);
    builder.binary(op, negated, other)
}

/// The operation that combines two values as `combine` does, if one alone does.
fn combining_op(combine: Combine) -> Option<Op> {
    Some(match combine {
        Combine::Add => Op::Iadd,
        Combine::Sub => Op::Isub,
        Combine::And => Op::And,
        Combine::Or => Op::Or,
        Combine::Xor => Op::Xor,
        Combine::Smin => Op::Smin,
        Combine::Smax => Op::Smax,
        Combine::Umin => Op::Umin,
        Combine::Umax => Op::Umax,
        Combine::Fadd => Op::Fadd,
        Combine::Fmin => Op::Fmin,
        Combine::Fmax => Op::Fmax,
        Combine::Xchg | Combine::Inc | Combine::Dec => return None,
    })
}

/// The first parameter or instruction that is not legal, for assertions.
pub fn first_illegal<'a>(function: &'a Function, mode: &Mode) -> Option<&'a Node> {
    use Op::*;
    let is_legal = |node: &Node| {
        let from = node.args.first().map_or(Type::VOID, |&arg| function.ty(arg));
        let shaped_like = if node.op == Param { Select } else { node.op };
        let fits = !node.ty.is_vector()
            || !node.ty.is_bool()
                && (moves_whole_vectors(node.op) || node.ty.lanes() == lanes_at_once(shaped_like, node.ty, mode));
        let remains = match node.op {
            CallIndirect(_) | Insert | WaveSize | GlobalId(_) | GroupSize(_) | GroupCount(_) | GridSize(_) => false,
            Extract => function.as_const(node.args[1]).is_some(),
            Bitcast => !node.ty.is_bool(),
            _ => true,
        };
        fits && remains && way(node.op, node.ty, from, node.flags, mode).is_none()
    };
    let params = function.blocks.values().skip(1).flat_map(|block| &block.params);
    let insts = function.blocks.values().flat_map(|block| &block.insts);
    params.chain(insts).map(|&value| &function[value]).find(|node| !is_legal(node))
}
