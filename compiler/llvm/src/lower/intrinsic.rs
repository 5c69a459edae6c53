//! The `llvm.*` intrinsics that every target has, by their names less the prefix and the type suffixes.

use amdc_ir::{Access, Flags, IntCond, Op, Result, Type, Value, Values};

use super::{Builder, Operand, Region, math};
use crate::types::{Shape, Ty};

/// A call of an intrinsic.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    /// Such as `fma` or `amdgcn.ballot`.
    pub name: &'a [u8],
    pub args: &'a [Operand],
    /// The `align` of the first two arguments.
    pub aligns: [u32; 2],
    pub result: Ty,
    pub flags: Flags,
}

impl Builder {
    /// The call's result, which is any value if it has none. `None` if no intrinsic has this name and these types.
    pub fn intrinsic(&mut self, call: Call) -> Result<Option<Value>> {
        let is_long = |ty| matches!(ty, Ty::Long(..));
        let values: Values = call.args.iter().map(|arg| arg.value).collect();
        let result = if let Some(name) = call.name.strip_prefix(b"amdgcn.") {
            self.amdgcn(Call { name, ..call }, &values)?
        } else if let Some(name) = call.name.strip_prefix(b"vector.reduce.") {
            self.reduce_lanes(Call { name, ..call })?
        } else if let Some(name) = call.name.strip_prefix(b"vector.") {
            self.rearranged_lanes(Call { name, ..call })
        } else if let Some(name) = call.name.strip_prefix(b"masked.") {
            self.masked_access(Call { name, ..call })
        } else if is_long(call.result) || call.args.iter().any(|arg| is_long(arg.ty)) {
            self.lane_by_lane(call)?
        } else {
            let copies = matches!(call.name, b"memcpy" | b"memcpy.inline" | b"memset" | b"memset.inline");
            let is_held = |arg: &Operand| arg.ty.single().is_some() || (copies && self.types.is_buffer_pointer(arg.ty));
            match (call.name, call.args) {
                (b"is.constant", [_]) => Some(self.int(Type::BOOL, 0)),
                (b"ssa.copy" | b"annotation" | b"ptr.annotation", [a, ..]) => Some(a.value),
                (b"stacksave", []) => Some(self.save_stack(call.result)?),
                (b"stackrestore", &[saved]) => Some(self.restore_stack(saved)?),
                (_, [Operand { ty: Ty::Wide(_), .. }, ..]) => self.wide_intrinsic(call)?,
                _ if !call.args.iter().all(is_held) => None,
                (_, [first, ..]) if first.ty.is_float() => self.float_intrinsic(call, &values)?,
                (_, [first, ..]) if first.ty.is_int() => self.integer_intrinsic(call)?,
                _ => self.pointer_intrinsic(call, &values),
            }
        };
        Ok(result.filter(|&value| call.result == Ty::VOID || self.holds(value, call.result)))
    }

    /// An intrinsic on vectors that are held as their scalars. It gives a vector, or a struct of two.
    fn lane_by_lane(&mut self, call: Call) -> Result<Option<Value>> {
        let count = call.args.first().map_or(1, |first| first.ty.lanes());
        let is_pair = matches!(call.result, Ty::Aggregate(_)) && self.types.count(call.result) == 2;
        let vectors =
            if is_pair { [0, 1].map(|index| self.types.member(call.result, index).0) } else { [call.result; 2] };
        let pair = Shape::Struct { members: vectors.iter().map(|vector| vector.lane()).collect(), packed: false };
        let result = if is_pair { self.types.aggregate(pair) } else { Some(call.result.lane()) };
        let agree = vectors.iter().all(|vector| vector.lanes() == count)
            && call.args.iter().all(|arg| [1, count].contains(&arg.ty.lanes()));
        let Some(result) = result.filter(|_| agree && count > 1) else { return Ok(None) };
        let mut lanes = Vec::new();
        for index in 0..count {
            let args: Vec<Operand> =
                call.args.iter().map(|&of| Operand { value: self.lane(of, index), ty: of.ty.lane() }).collect();
            let Some(lane) = self.intrinsic(Call { args: &args, result, ..call })? else { return Ok(None) };
            lanes.push(lane);
        }
        if !is_pair {
            return Ok(Some(self.vector(&lanes)));
        }
        let members = [0, 1].map(|member| {
            let lanes: Vec<Value> = lanes.iter().map(|&lane| self.function[lane].args[member]).collect();
            self.vector(&lanes)
        });
        Ok(Some(self.bundle(&members)))
    }

    /// Whether `value` is held as a `ty` is.
    fn holds(&self, value: Value, ty: Ty) -> bool {
        let node = &self.function[value];
        match ty.single() {
            Some(single) => node.ty == single,
            None => {
                (node.op, node.ty, node.args.len() as u64) == (Op::Vector, Type::VOID, self.types.count(ty))
                    && node.args.iter().zip(0..).all(|(&member, i)| self.holds(member, self.types.member(ty, i).0))
            }
        }
    }

    fn float_intrinsic(&mut self, call: Call, values: &[Value]) -> Result<Option<Value>> {
        let (ty, flags) = (self.ty(values[0]), call.flags);
        let is_double = ty.lane() == Type::F64;
        if is_double && matches!(call.name, b"sin" | b"cos" | b"sincos" | b"pow") {
            return self.refuse("this function is not supported on `double`: call the device library's instead");
        }
        let must_quiet = self.origin.ignores_signalling && !flags.has(Flags::NNAN);
        let op = match (call.name, values) {
            (b"fmuladd", [_, _, _]) => Op::Fmuladd,
            (b"fma", [_, _, _]) => Op::Fma,
            (b"fabs", [_]) => Op::Fabs,
            (b"sqrt", [_]) => Op::Sqrt,
            (b"floor", [_]) => Op::Floor,
            (b"ceil", [_]) => Op::Ceil,
            (b"trunc", [_]) => Op::Ftrunc,
            (b"rint" | b"nearbyint" | b"roundeven", [_]) => Op::Nearest,
            (b"canonicalize", [_]) => Op::Canonicalize,
            (b"exp2", [_]) if !is_double => Op::Exp2,
            (b"log2", [_]) if !is_double => Op::Log2,
            (b"copysign", [_, _]) => Op::Copysign,
            (b"minnum", [_, _]) if !must_quiet => Op::Fmin,
            (b"maxnum", [_, _]) if !must_quiet => Op::Fmax,
            _ => return Ok(self.composed_float_intrinsic(call, values)),
        };
        let loose = if op == Op::Sqrt { Flags::NONE } else { Flags::LOOSE };
        Ok(Some(self.flagged(op, flags.without(loose), ty, values)))
    }

    fn composed_float_intrinsic(&mut self, call: Call, values: &[Value]) -> Option<Value> {
        let (ty, flags) = (self.ty(values[0]), call.flags.without(Flags::LOOSE));
        let lesser = if call.name.starts_with(b"min") { Op::Fmin } else { Op::Fmax };
        let to_int = call.result.is_int() && call.result.lanes() == ty.lanes();
        Some(match (call.name, values) {
            (b"exp", &[a]) => self.exponential(math::E, flags, a),
            (b"exp2", &[a]) => self.exponential(math::TWO, flags, a),
            (b"log2", &[a]) => self.logarithm(math::TWO, flags, a),
            (b"exp10", &[a]) => self.exponential(math::TEN, flags, a),
            (b"log", &[a]) => self.logarithm(math::E, flags, a),
            (b"log10", &[a]) => self.logarithm(math::TEN, flags, a),
            (b"sin", &[a]) => self.circular(Op::NativeSin, a),
            (b"cos", &[a]) => self.circular(Op::NativeCos, a),
            (b"sincos", &[a]) => {
                let both = [Op::NativeSin, Op::NativeCos].map(|op| self.circular(op, a));
                self.bundle(&both)
            }
            (b"pow", &[a, b]) if self.ty(b) == ty => self.power(flags, a, b),
            (b"powi", &[a, n]) if call.args[1].ty.is_int() && call.args[1].ty.lanes() == 1 => {
                match self.function.as_const(n) {
                    Some(bits) => self.whole_power(a, self.ty(n).signed(bits)),
                    None => self.looped_power(call.args[0], call.args[1]),
                }
            }
            (b"modf", &[a]) => self.split_at_point(a),
            (b"round", &[a]) => self.round(a),
            (b"lround" | b"llround" | b"lrint" | b"llrint", &[a]) if to_int => {
                let whole = if call.name.ends_with(b"round") { self.round(a) } else { self.unary(Op::Nearest, a) };
                let number = self.op(Op::Fptosi, call.result.single()?, &[whole]);
                self.narrowed(number, call.result)
            }
            (b"minimum" | b"maximum", &[_, _]) if flags.has(Flags::NNAN) => self.flagged(lesser, flags, ty, values),
            (b"minimum" | b"maximum", &[a, b]) => self.extremum(lesser, a, b),
            (b"minimumnum" | b"maximumnum" | b"minnum" | b"maxnum", &[a, b]) => {
                self.extreme_number(lesser, flags, a, b)
            }
            (b"ldexp", &[a, _]) if call.args[1].ty.is_int() => self.scale(flags, a, call.args[1]),
            (b"frexp", &[a]) if self.types.count(call.result) == 2 => {
                let exponent = self.op(Op::FrexpExp, ty.with_lane(Type::I32), &[a]);
                let exponent = self.resize(Op::Sext, exponent, self.types.member(call.result, 1).0.single()?);
                let mantissa = self.unary(Op::FrexpMant, a);
                self.bundle(&[mantissa, exponent])
            }
            (b"is.fpclass", &[a, mask]) => {
                let mask = self.int(ty.with_lane(Type::I32), self.function.as_const(mask)?);
                self.op(Op::Fclass, ty.with_lane(Type::BOOL), &[a, mask])
            }
            (b"fptosi.sat", &[a]) if to_int => self.saturating_conversion(Op::Fptosi, a, call.result),
            (b"fptoui.sat", &[a]) if to_int => self.saturating_conversion(Op::Fptoui, a, call.result),
            (b"convert.to.fp16", &[a]) => {
                let half = self.op(Op::Fconvert, Type::F16, &[a]);
                self.as_int(half)
            }
            (b"arithmetic.fence", &[a]) => self.unary(Op::Opaque, a),
            _ => return None,
        })
    }

    fn integer_intrinsic(&mut self, call: Call) -> Result<Option<Value>> {
        let nonzero = |builder: &Builder, poison: Operand| match builder.function.as_const(poison.value) {
            Some(1) => Flags::NONZERO,
            _ => Flags::NONE,
        };
        Ok(Some(match (call.name, call.args) {
            (b"abs", &[a, _]) => self.clamping(Op::Iabs, &[a]),
            (b"ctlz", &[a, poison]) => self.bit_function(Op::Clz, nonzero(self, poison), a),
            (b"cttz", &[a, poison]) => self.bit_function(Op::Ctz, nonzero(self, poison), a),
            (b"expect" | b"expect.with.probability", &[a, ..]) => a.value,
            (b"convert.from.fp16", &[a]) if call.result.is_float() => {
                let half = self.op(Op::Bitcast, Type::F16, &[a.value]);
                self.op(Op::Fconvert, call.result.single().unwrap_or(Type::F32), &[half])
            }
            _ if call.args.iter().any(|arg| arg.ty != call.args[0].ty) => return Ok(None),
            (b"ctpop", &[a]) => self.bit_function(Op::Popcount, Flags::NONE, a),
            (b"bitreverse", &[a]) => self.bit_function(Op::Bitreverse, Flags::NONE, a),
            (b"bswap", &[a]) => self.bit_function(Op::Bswap, Flags::NONE, a),
            (b"fshl", &[a, b, c]) => self.funnel(Op::Fshl, [a, b, c]),
            (b"fshr", &[a, b, c]) => self.funnel(Op::Fshr, [a, b, c]),
            (b"uadd.with.overflow", &[a, b]) => self.with_overflow(Op::Iadd, Op::Zext, a, b),
            (b"sadd.with.overflow", &[a, b]) => self.with_overflow(Op::Iadd, Op::Sext, a, b),
            (b"usub.with.overflow", &[a, b]) => self.with_overflow(Op::Isub, Op::Zext, a, b),
            (b"ssub.with.overflow", &[a, b]) => self.with_overflow(Op::Isub, Op::Sext, a, b),
            (b"umul.with.overflow", &[a, b]) => self.with_overflow(Op::Imul, Op::Zext, a, b),
            (b"smul.with.overflow", &[a, b]) => self.with_overflow(Op::Imul, Op::Sext, a, b),
            (b"ushl.sat", &[a, b]) => self.saturating_shift(Op::Ushr, a, b),
            (b"sshl.sat", &[a, b]) => self.saturating_shift(Op::Sshr, a, b),
            (b"ucmp", &[a, b]) => self.three_way(IntCond::Ult, a, b, call.result)?,
            (b"scmp", &[a, b]) => self.three_way(IntCond::Slt, a, b, call.result)?,
            (b"umin", [_, _]) => self.clamping(Op::Umin, call.args),
            (b"umax", [_, _]) => self.clamping(Op::Umax, call.args),
            (b"smin", [_, _]) => self.clamping(Op::Smin, call.args),
            (b"smax", [_, _]) => self.clamping(Op::Smax, call.args),
            (b"uadd.sat", [_, _]) => self.clamping(Op::UaddSat, call.args),
            (b"sadd.sat", [_, _]) => self.clamping(Op::SaddSat, call.args),
            (b"usub.sat", [_, _]) => self.clamping(Op::UsubSat, call.args),
            (b"ssub.sat", [_, _]) => self.clamping(Op::SsubSat, call.args),
            (b"ubsantrap", [_]) => self.op(Op::Trap, Type::VOID, &[]),
            _ => return Ok(None),
        }))
    }

    /// Those that take a pointer first, or nothing.
    fn pointer_intrinsic(&mut self, call: Call, values: &[Value]) -> Option<Value> {
        let region = |builder: &Builder, index: usize| {
            let volatile = builder.function.as_const(*values.get(3)?) != Some(0);
            Some(Region { pointer: values[index], access: Access { volatile, ..Access::aligned(call.aligns[index]) } })
        };
        Some(match (call.name, values) {
            (b"memcpy" | b"memcpy.inline", &[to, _, length, _]) => {
                self.copy(region(self, 0)?, region(self, 1)?, length);
                to
            }
            (b"memmove", &[to, _, length, _]) => {
                self.copy_overlapping(region(self, 0)?, region(self, 1)?, length);
                to
            }
            (b"memset" | b"memset.inline", &[to, byte, length, _]) => {
                self.fill(region(self, 0)?, byte, length);
                to
            }
            (b"ptrmask", &[pointer, mask]) => {
                let (address, others) = (self.as_int(pointer), self.binary(Op::Xor, mask, u64::MAX));
                let (excess, zero) = (self.binary(Op::And, address, others), self.int(self.ty(address), 0));
                let back = self.binary(Op::Isub, zero, excess);
                self.binary(Op::PtrAdd, pointer, back)
            }
            (b"launder.invariant.group" | b"strip.invariant.group", &[pointer]) => pointer,
            (b"objectsize", &[_, least, ..]) => {
                self.int(call.result.single()?, if self.function.as_const(least)? == 0 { u64::MAX } else { 0 })
            }
            // To nearest even.
            (b"get.rounding" | b"flt.rounds", []) => self.int(Type::I32, 1),
            (b"trap", []) => self.op(Op::Trap, Type::VOID, &[]),
            (b"readcyclecounter" | b"readsteadycounter", []) => self.op(Op::Clock, Type::I64, &[]),
            _ => return None,
        })
    }

    /// `vector.reduce.*`.
    fn reduce_lanes(&mut self, call: Call) -> Result<Option<Value>> {
        let (start, vector) = match (call.name, call.args) {
            (b"fadd" | b"fmul", &[start, vector]) if start.ty == call.result => (Some(start.value), vector),
            (b"fadd" | b"fmul", _) => return Ok(None),
            (_, &[vector]) => (None, vector),
            _ => return Ok(None),
        };
        let (op, name): (_, &[u8]) = match call.name {
            _ if vector.ty.lane() != call.result => return Ok(None),
            b"add" => (Some(Op::Iadd), b""),
            b"mul" => (Some(Op::Imul), b""),
            b"and" => (Some(Op::And), b""),
            b"or" => (Some(Op::Or), b""),
            b"xor" => (Some(Op::Xor), b""),
            b"fadd" => (Some(Op::Fadd), b""),
            b"fmul" => (Some(Op::Fmul), b""),
            b"umin" | b"umax" | b"smin" | b"smax" => (None, call.name),
            b"fmin" => (None, b"minnum"),
            b"fmax" => (None, b"maxnum"),
            b"fminimum" | b"fmaximum" => (None, &call.name[1..]),
            _ => return Ok(None),
        };
        let mut terms = start.into_iter().chain(self.lanes(vector));
        let mut sum = terms.next();
        for term in terms {
            let Some(so_far) = sum else { break };
            let args = [so_far, term].map(|value| Operand { value, ty: call.result });
            sum = match op {
                Some(op) => Some(self.arithmetic(op, call.flags, args[0], args[1])?),
                None => self.intrinsic(Call { name, args: &args, ..call })?,
            };
        }
        Ok(sum)
    }
}
