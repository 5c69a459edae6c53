//! What LLVM's operations mean, said in our IR. Nothing here sees text.
//!
//! Each LLVM value is one [`Value`]. Where several must hold it, that value is a *bundle*: a `void` node in no block,
//! whose operands are the members. No instruction of a well-typed program uses a bundle.

mod amdgcn;
mod atomic;
mod bits;
mod buffer;
mod bulk;
mod convert;
mod double;
mod fp8;
mod image;
mod integer;
mod intrinsic;
mod lanes;
mod masked;
mod math;
mod matrix;
mod memory;
mod mode;
mod origin;
mod print;
mod stack;
mod wave;
mod wide;
mod wide_functions;

use amdc_ir::{Block, Edge, Error, Flags, FloatCond, Function, IntCond, Node, Op, Pos, Result, Scalar, Terminator};
use amdc_ir::{Type, Value, Values};
use smallvec::SmallVec;

pub(crate) use self::atomic::Update;
pub(crate) use self::convert::Cast;
pub(crate) use self::image::IMAGE_SHAPES;
pub(crate) use self::intrinsic::Call;
pub(crate) use self::math::Rounding;
pub(crate) use self::matrix::SMALL_FLOATS;
pub(crate) use self::memory::{Region, Step};
pub(crate) use self::origin::{Family, Origin};
pub(crate) use self::print::RECORD;
use crate::types::{Ty, Types};

/// A value with its LLVM type.
#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub value: Value,
    pub ty: Ty,
}

/// A value, or a number that takes its neighbour's type.
pub(crate) trait Literal {
    fn typed(self, builder: &mut Builder, ty: Type) -> Value;
}

impl Literal for Value {
    fn typed(self, _: &mut Builder, _: Type) -> Value {
        self
    }
}

impl Literal for u64 {
    fn typed(self, builder: &mut Builder, ty: Type) -> Value {
        builder.int(ty, self)
    }
}

impl Literal for f64 {
    fn typed(self, builder: &mut Builder, ty: Type) -> Value {
        builder.int(ty, float_bits(ty, self))
    }
}

/// How many bits of a float's lane lie below its exponent.
pub(crate) fn fraction_bits(ty: Type) -> u32 {
    match ty.scalar() {
        Scalar::F16 => 10,
        Scalar::Bf16 => 7,
        Scalar::F32 => 23,
        _ => 52,
    }
}

/// The bits of the nearest number in a lane of `ty`. A NaN keeps the top of its payload, as in LLVM's text.
pub(crate) fn float_bits(ty: Type, number: f64) -> u64 {
    let bits = number.to_bits();
    // Rounding to odd first keeps the second rounding from meeting a false tie.
    let single = || match number as f32 {
        near if f64::from(near) == number => near,
        near => f32::from_bits((near.to_bits() - u32::from(f64::from(near).abs() > number.abs())) | 1),
    };
    match ty.scalar() {
        Scalar::F16 | Scalar::Bf16 | Scalar::F32 if number.is_nan() => {
            let (top, fraction) = (ty.lane_bits() - 1, fraction_bits(ty));
            let payload = (bits >> (52 - fraction) & low_mask(fraction)).max(1);
            bits >> 63 << top | (low_mask(top) - low_mask(fraction)) | payload
        }
        Scalar::F16 => half::f16::from_f32(single()).to_bits().into(),
        Scalar::Bf16 => half::bf16::from_f32(single()).to_bits().into(),
        Scalar::F32 => (number as f32).to_bits().into(),
        _ => bits,
    }
}

/// The low `bits` bits, from 1 to 64.
pub(crate) fn low_mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits.clamp(1, 64))
}

/// Appends to a function.
pub(crate) struct Builder {
    pub types: Types,
    pub function: Function,
    pub block: Block,
    pub pos: Pos,
    /// Members handled so far, which count towards the limit on growth.
    pub members: usize,
    /// Whether anything so far could tell the size of a wave.
    pub sees_waves: bool,
    pub origin: Origin,
    stack: stack::Stack,
    /// How many of the first instructions are known not to depend on the float mode.
    before_floats: usize,
}

impl Builder {
    pub fn new() -> Builder {
        let (types, function, pos, members, sees_waves, origin, stack, before_floats) = Default::default();
        Builder { types, function, block: Function::ENTRY, pos, members, sees_waves, origin, stack, before_floats }
    }

    /// Starts on another function.
    pub fn start(&mut self, function: Function) {
        (self.function, self.block, self.members, self.before_floats) = (function, Function::ENTRY, 0, 0);
    }

    pub fn refuse<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Error::new(self.pos, message))
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    #[inline]
    pub fn flagged(&mut self, op: Op, flags: Flags, ty: Type, args: &[Value]) -> Value {
        self.function.append(self.block, Node { op, ty, flags, args: amdc_ir::values_of(args), pos: self.pos })
    }

    pub fn op(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.flagged(op, Flags::NONE, ty, args)
    }

    pub fn int(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    pub fn unary(&mut self, op: Op, a: Value) -> Value {
        self.op(op, self.ty(a), &[a])
    }

    pub fn binary(&mut self, op: Op, a: Value, b: impl Literal) -> Value {
        let ty = self.ty(a);
        let b = b.typed(self, ty);
        self.op(op, ty, &[a, b])
    }

    /// A shift by a constant, which may be 0.
    pub fn shift(&mut self, op: Op, a: Value, count: u32) -> Value {
        if count == 0 { a } else { self.binary(op, a, u64::from(count)) }
    }

    fn test(&mut self, op: Op, a: Value, b: impl Literal) -> Value {
        let ty = self.ty(a);
        let b = b.typed(self, ty);
        self.op(op, ty.with_lane(Type::BOOL), &[a, b])
    }

    pub fn icmp(&mut self, cond: IntCond, a: Value, b: impl Literal) -> Value {
        self.test(Op::Icmp(cond), a, b)
    }

    pub fn fcmp(&mut self, cond: FloatCond, a: Value, b: impl Literal) -> Value {
        self.test(Op::Fcmp(cond), a, b)
    }

    pub fn select(&mut self, condition: Value, a: impl Literal, b: Value) -> Value {
        let ty = self.ty(b);
        let a = a.typed(self, ty);
        self.op(Op::Select, ty, &[condition, a, b])
    }

    /// `op` towards `ty`, unless `a` has that type.
    pub fn convert(&mut self, op: Op, a: Value, ty: Type) -> Value {
        if self.ty(a) == ty { a } else { self.op(op, ty, &[a]) }
    }

    /// An integer or `bool` with lanes of another width. `extend` is `Zext` or `Sext`.
    pub fn resize(&mut self, extend: Op, a: Value, lane: Type) -> Value {
        let from = self.ty(a);
        match self.function.as_const(a) {
            Some(bits) if extend == Op::Sext => self.int(lane.lane(), from.signed(bits) as u64),
            Some(bits) => self.int(lane.lane(), bits),
            None if lane.lane_bits() < from.lane_bits() => self.convert(Op::Trunc, a, from.with_lane(lane)),
            None => self.convert(extend, a, from.with_lane(lane)),
        }
    }

    pub fn as_int(&mut self, a: Value) -> Value {
        self.convert(Op::Bitcast, a, self.ty(a).as_int())
    }

    /// A lane that `vector` has. A scalar stands for itself in every lane.
    pub fn lane(&mut self, vector: Operand, index: u32) -> Value {
        let node = &self.function[vector.value];
        match node.op {
            _ if vector.ty.lanes() == 1 => vector.value,
            Op::Vector | Op::ConstVector => node.args[index as usize],
            Op::Undef => self.function.undef(node.ty.lane()),
            _ => {
                let (ty, index) = (node.ty.lane(), self.int(Type::I32, index.into()));
                self.op(Op::Extract, ty, &[vector.value, index])
            }
        }
    }

    pub fn lanes(&mut self, vector: Operand) -> Vec<Value> {
        (0..vector.ty.lanes()).map(|index| self.lane(vector, index)).collect()
    }

    /// The vector of one or more scalars of one type.
    pub fn vector(&mut self, lanes: &[Value]) -> Value {
        let ty = self.ty(lanes[0]).with_lanes(lanes.len() as u32);
        if let [lane] = lanes {
            *lane
        } else if !ty.is_valid() {
            self.bundle(lanes)
        } else if lanes.iter().all(|&lane| matches!(self.function[lane].op, Op::Const(_) | Op::Undef)) {
            self.function.floating(Op::ConstVector, ty, lanes)
        } else {
            self.op(Op::Vector, ty, lanes)
        }
    }

    /// Applies `scalar` to each lane of the operands, which are scalars or have the lanes of `ty`.
    pub fn per_lane(
        &mut self,
        ty: Ty,
        operands: &[Operand],
        mut scalar: impl FnMut(&mut Builder, &[Operand]) -> Result<Value>,
    ) -> Result<Value> {
        if operands.iter().any(|operand| ![1, ty.lanes()].contains(&operand.ty.lanes())) {
            return self.refuse("these vectors differ in length");
        }
        let mut lanes = Values::new();
        for index in 0..ty.lanes() {
            let scalars: SmallVec<[Operand; 4]> =
                operands.iter().map(|&of| Operand { value: self.lane(of, index), ty: of.ty.lane() }).collect();
            lanes.push(scalar(self, &scalars)?);
        }
        Ok(self.vector(&lanes))
    }

    pub fn bundle(&mut self, members: &[Value]) -> Value {
        self.members += members.len();
        self.function.values.push(Node::new(Op::Vector, Type::VOID, members))
    }

    /// A value of `ty`, whose single values come from `part` in order.
    pub fn assemble(&mut self, ty: Ty, part: &mut dyn FnMut(&mut Builder, Ty, Type) -> Value) -> Value {
        if let Some(single) = ty.single() {
            return part(self, ty, single);
        }
        let members: Values =
            (0..self.types.count(ty)).map(|i| self.assemble(self.types.member(ty, i).0, part)).collect();
        self.bundle(&members)
    }

    /// Appends the single values that hold `value`.
    pub fn flatten(&mut self, value: Value, parts: &mut Values) {
        if self.ty(value) != Type::VOID {
            return parts.push(value);
        }
        for index in 0..self.function[value].args.len() {
            self.members += 1;
            self.flatten(self.function[value].args[index], parts);
        }
    }

    pub fn parts(&mut self, value: Value) -> Values {
        let mut parts = Values::new();
        self.flatten(value, &mut parts);
        parts
    }

    /// New parameters of `block` that hold a `ty`.
    pub fn parameter(&mut self, block: Block, ty: Ty) -> Value {
        self.assemble(ty, &mut |builder, _, single| {
            let param = builder.function.add_param(block, single);
            builder.function[param].pos = builder.pos;
            param
        })
    }

    /// The types of the single values that hold a `ty`.
    pub fn part_types(&mut self, ty: Ty) -> impl Iterator<Item = Type> + use<'_> {
        let model = (ty != Ty::VOID).then(|| self.undef(ty));
        model.map(|model| self.parts(model)).unwrap_or_default().into_iter().map(|part| self.ty(part))
    }

    /// `op`, whose results hold a `ty`.
    pub fn call(&mut self, op: Op, args: &[Value], ty: Ty) -> Value {
        let call = self.op(op, Type::VOID, args);
        if ty == Ty::VOID {
            return call;
        }
        let mut count = 0;
        self.assemble(ty, &mut |builder, _, single| {
            count += 1;
            builder.op(Op::Result(count - 1), single, &[call])
        })
    }

    pub fn zero(&mut self, ty: Ty) -> Value {
        self.assemble(ty, &mut |builder, _, single| match single {
            Type::BUFFER => {
                let words = builder.int(Type::I32.with_lanes(4), 0);
                builder.op(Op::Bitcast, single, &[words])
            }
            _ => builder.int(single, 0),
        })
    }

    pub fn undef(&mut self, ty: Ty) -> Value {
        self.assemble(ty, &mut |builder, part, single| match part {
            Ty::Odd(..) => builder.int(single, 0),
            _ => builder.function.undef(single),
        })
    }

    pub fn freeze(&mut self, a: Operand) -> Value {
        self.each_part(Op::Freeze, a)
    }

    /// Applies `op`, which gives back a value like its operand, to each single value that holds `a`.
    pub fn each_part(&mut self, op: Op, a: Operand) -> Value {
        let mut parts = self.parts(a.value).into_iter();
        self.assemble(a.ty, &mut |builder, ty, _| {
            let part = parts.next().unwrap_or(a.value);
            match (op, builder.function[part].op, ty) {
                (Op::Freeze, Op::Undef, _) => builder.zero(ty),
                (Op::Freeze, Op::Const(_), _) => part,
                (Op::Freeze, Op::ConstVector, _) => {
                    let lanes = builder.function[part].args.clone();
                    let frozen = |&value: &Value| builder.freeze(Operand { value, ty: ty.lane() });
                    let lanes: Values = lanes.iter().map(frozen).collect();
                    builder.vector(&lanes)
                }
                // The spare bits of an unspecified value may be set.
                (.., Ty::Odd(..)) => {
                    let settled = builder.unary(op, part);
                    builder.narrowed(settled, ty)
                }
                _ => builder.unary(op, part),
            }
        })
    }

    /// LLVM's `select`.
    pub fn choose(&mut self, flags: Flags, condition: Operand, a: Operand, b: Operand) -> Result<Value> {
        if let Some(ty) = a.ty.single() {
            return Ok(self.flagged(Op::Select, flags, ty, &[condition.value, a.value, b.value]));
        }
        if condition.ty.lanes() == 1 {
            return Ok(self.select_whole(condition.value, a.value, b.value, a.ty));
        }
        self.per_lane(a.ty, &[condition, a, b], |builder, x| builder.choose(flags, x[0], x[1], x[2]))
    }

    /// Selects between two values of any type, by one `bool`.
    fn select_whole(&mut self, condition: Value, a: Value, b: Value, ty: Ty) -> Value {
        let mut pairs = self.parts(a).into_iter().zip(self.parts(b));
        self.assemble(ty, &mut |builder, _, _| pairs.next().map_or(a, |(a, b)| builder.select(condition, a, b)))
    }

    pub fn end(&mut self, terminator: Terminator) {
        let block = &mut self.function[self.block];
        block.terminator = terminator;
        block.end_pos = self.pos;
    }

    /// What `body` gives, which runs only where `condition` holds; elsewhere, `otherwise`.
    fn only_if(&mut self, condition: Value, otherwise: Operand, body: impl FnOnce(&mut Builder) -> Value) -> Value {
        match self.function.as_const(condition) {
            Some(0) => return otherwise.value,
            Some(_) => return body(self),
            None => {}
        }
        let (then, join) = (self.function.add_block(), self.function.add_block());
        let skipped = self.parts(otherwise.value);
        self.end(Terminator::Branch(condition, [Edge::new(then, &[]), Edge::new(join, &skipped)]));
        self.block = then;
        let result = body(self);
        let result = self.parts(result);
        self.end(Terminator::Jump(Edge::new(join, &result)));
        self.block = join;
        self.parameter(join, otherwise.ty)
    }

    /// A loop over one value. `body` gives whether to go round again, and the value for that round.
    fn repeat(&mut self, first: Value, body: impl FnOnce(&mut Builder, Value) -> (Value, Value)) {
        self.repeat_with([Operand { value: first, ty: Ty::Plain(self.ty(first)) }], |builder, [current]| {
            let (again, value) = body(builder, current.value);
            (again, [Operand { value, ..current }])
        });
    }

    /// Likewise over several values, of any types. Gives what the last round left.
    fn repeat_with<const N: usize>(
        &mut self,
        first: [Operand; N],
        body: impl FnOnce(&mut Builder, [Operand; N]) -> (Value, [Operand; N]),
    ) -> [Operand; N] {
        let (head, exit) = (self.function.add_block(), self.function.add_block());
        let to_head = |builder: &mut Builder, operands: [Operand; N]| Edge {
            block: head,
            args: operands.iter().flat_map(|operand| builder.parts(operand.value)).collect(),
        };
        let current = first.map(|Operand { ty, .. }| Operand { value: self.parameter(head, ty), ty });
        let entry = to_head(self, first);
        self.end(Terminator::Jump(entry));
        self.block = head;
        let (again, next) = body(self, current);
        let back = to_head(self, next);
        self.end(Terminator::Branch(again, [back, Edge::new(exit, &[])]));
        self.block = exit;
        next
    }
}
