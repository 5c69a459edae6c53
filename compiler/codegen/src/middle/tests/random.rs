//! Random kernels whose results are fully specified.

use amdc_ir::{
    Access, Block, Combine, Dim, Edge, Flags, FloatCond, Function, IntCond, Kernel, Node, Op, Parameter, SlotData,
    Space, Terminator, Type, Unroll, Value, Values,
};
use fastrand::Rng;

use super::{BYTES_EACH, edge_value};

const INTS: [Type; 6] = [Type::I8, Type::I16, Type::I32, Type::I32, Type::I64, Type::I64];
const FLOATS: [Type; 4] = [Type::F16, Type::F32, Type::F64, Type::BF16];
const SLOT_BYTES: u32 = 32;

struct Generator {
    rng: Rng,
    function: Function,
    block: Block,
    /// The values that dominate the current block.
    pool: Vec<Value>,
    /// Each work-item's own memory, and the size of it.
    areas: Vec<(Value, u32)>,
    depth: u32,
}

/// A kernel with one pointer to `BYTES_EACH` bytes for each work-item.
pub fn kernel(seed: u64) -> Function {
    let mut function = Function::new("random");
    function.kernel = Some(Kernel { parameters: vec![Parameter::default()], ..Kernel::default() });
    let mut rng = Rng::with_seed(seed);
    let memory = function.add_param(Function::ENTRY, Type::ptr(if rng.bool() { Space::Global } else { Space::Flat }));
    let mut this = Generator { rng, function, block: Function::ENTRY, pool: Vec::new(), areas: Vec::new(), depth: 0 };
    let id = this.push(Op::LocalId(Dim::X), Type::I32, &[]);
    let offset = this.with(Op::Imul, id, BYTES_EACH.into());
    let own = this.offset(memory, offset);
    this.pool.push(id);
    this.areas.push((own, BYTES_EACH));
    for _ in 0..this.rng.u32(0..3) {
        let slot = this.function.slots.push(SlotData { bytes: SLOT_BYTES, align: 16 });
        let address = this.function.floating(Op::Stack(slot), Type::ptr(Space::Private), &[]);
        let first = this.push(Op::Load(Access::aligned(16)), Type::I32.with_lanes(SLOT_BYTES / 4), &[own]);
        this.push(Op::Store(Access::aligned(16)), Type::VOID, &[address, first]);
        this.areas.push((address, SLOT_BYTES));
    }
    this.statements(24);
    for value in this.pool.clone().into_iter().rev().take(6) {
        this.store(0, value);
    }
    this.function[this.block].terminator = Terminator::Return(Values::new());
    this.function
}

impl Generator {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn push(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.function.append(self.block, Node::new(op, ty, args))
    }

    fn with(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let ty = self.function.ty(a);
        let b = self.function.constant(ty, bits);
        self.push(op, ty, &[a, b])
    }

    fn offset(&mut self, pointer: Value, mut bytes: Value) -> Value {
        let ty = self.function.ty(pointer);
        if ty.bits() == 64 {
            let extension = self.pick(&[Op::Zext, Op::Sext]);
            bytes = self.push(extension, Type::I64, &[bytes]);
        }
        self.push(Op::PtrAdd, ty, &[pointer, bytes])
    }

    fn some_type(&mut self, lanes: &[Type]) -> Type {
        let count = self.pick(&[1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 4, 8]);
        self.pick(lanes).with_lanes(count)
    }

    fn any_type(&mut self) -> Type {
        if self.rng.u32(..3) == 0 { self.some_type(&FLOATS) } else { self.some_type(&INTS) }
    }

    /// Mostly a recent value, else a constant or a load.
    fn value(&mut self, ty: Type) -> Value {
        let skip = self.rng.usize(..3);
        let found =
            self.pool.iter().rev().filter(|&&value| self.function.ty(value) == ty).take(skip + 1).last().copied();
        match (found, self.rng.u32(..8)) {
            (_, 0 | 1) => {
                let bits = edge_value(&mut self.rng, ty.lane());
                let constant = self.function.constant(ty, bits);
                self.without_nan(constant)
            }
            (Some(value), _) => value,
            _ if ty.is_bool() => self.comparison(ty.lanes()),
            _ => self.load(ty),
        }
    }

    /// NaNs have unspecified bits, so none may be stored, cast, or brought in as a signalling one.
    fn without_nan(&mut self, value: Value) -> Value {
        let ty = self.function.ty(value);
        if !ty.is_float() {
            return value;
        }
        let (is_nan, zero) = (
            self.push(Op::Fcmp(FloatCond::Uno), ty.with_lane(Type::BOOL), &[value, value]),
            self.function.constant(ty, 0),
        );
        self.push(Op::Select, ty, &[is_nan, zero, value])
    }

    fn address(&mut self, area: usize, ty: Type) -> Option<(Value, Access)> {
        let (mut pointer, bytes) = self.areas[area];
        let step = if self.rng.u32(..4) == 0 { 1 << self.rng.u32(..3) } else { ty.lane().bytes() };
        let mut room = bytes.checked_sub(ty.bytes())?.min(96) / step;
        if self.function.ty(pointer).space() != Some(Space::Flat) && self.rng.u32(..6) == 0 {
            pointer = self.push(Op::SpaceCast, Type::ptr(Space::Flat), &[pointer]);
        }
        let mut index = self.function.constant(Type::I32, 0);
        if room >= 3 && self.rng.u32(..5) == 0 {
            let any = self.value(Type::I32);
            (index, room) = (self.with(Op::And, any, 3), room - 3);
        }
        let constant = self.rng.u32(..=room);
        if self.function.as_const(index).is_none() {
            index = self.with(Op::Iadd, index, constant.into());
            self.function[index].flags = self.pick(&[Flags::NONE, Flags::NSW, Flags::NUW]);
            index = self.with(Op::Imul, index, step.into());
        } else {
            index = self.function.constant(Type::I32, (constant * step).into());
        }
        Some((self.offset(pointer, index), Access::aligned(step)))
    }

    fn load(&mut self, ty: Type) -> Value {
        let area = self.rng.usize(..self.areas.len());
        let (pointer, access) = self.address(area, ty).or_else(|| self.address(0, ty)).expect("room in the buffer");
        let loaded = self.push(Op::Load(access), ty, &[pointer]);
        self.without_nan(loaded)
    }

    fn store(&mut self, area: usize, mut value: Value) {
        let ty = self.function.ty(value);
        value =
            if ty.is_bool() { self.push(Op::Sext, ty.with_lane(Type::I8), &[value]) } else { self.without_nan(value) };
        if let Some((pointer, access)) = self.address(area, self.function.ty(value)) {
            self.push(Op::Store(access), Type::VOID, &[pointer, value]);
        }
    }

    fn operation(&mut self, op: Op, ty: Type, count: usize) -> Value {
        let args: Values = (0..count).map(|_| self.value(ty)).collect();
        self.push(op, ty, &args)
    }

    fn comparison(&mut self, lanes: u32) -> Value {
        let ty = self.any_type().with_lanes(lanes);
        let op = if ty.is_float() { Op::Fcmp(self.pick(FloatCond::ALL)) } else { Op::Icmp(self.pick(IntCond::ALL)) };
        let args = [self.value(ty), self.value(ty)];
        self.push(op, ty.with_lane(Type::BOOL), &args)
    }

    fn integer(&mut self) -> Value {
        use Op::*;
        let ty = self.some_type(&INTS);
        let (op, count) = match self.rng.u32(..12) {
            0 => (self.pick(&[Iabs, Clz, Ctz, Popcount, Bitreverse]), 1),
            1 => (self.pick(&[Umulhi, Smulhi, Umin, Umax, Smin, Smax, UaddSat, SaddSat, UsubSat, SsubSat]), 2),
            2 => (self.pick(&[Fshl, Fshr]), 3),
            3 => {
                let (a, b, op) = (self.value(ty), self.value(ty), self.pick(&[Udiv, Urem, Sdiv, Srem]));
                let b = self.with(Umax, b, 1);
                return self.push(op, ty, &[a, b]);
            }
            4..=6 => {
                let (a, op, count) = (
                    self.value(ty),
                    self.pick(&[Shl, Ushr, Sshr]),
                    self.pick(&[1, 2, 4, 8, 16, 24, 30, 31, 32, 33, 48]),
                );
                return self.with(op, a, count);
            }
            _ => (self.pick(&[Iadd, Iadd, Isub, Imul, And, And, Or, Xor, Shl, Ushr, Sshr]), 2),
        };
        self.operation(op, ty, count)
    }

    fn conversion(&mut self) -> Value {
        let from = self.any_type();
        let (to, a) = (from.with_lane(self.any_type()), self.value(from));
        let op = match (from.is_float(), to.is_float()) {
            _ if from == to => return a,
            _ if from.bits() == to.bits() && self.rng.bool() => return self.bitcast(to, a),
            (true, true) => Op::Fconvert,
            (false, true) => self.pick(&[Op::Uitofp, Op::Sitofp]),
            (true, false) => {
                let op = self.pick(&[Op::Fptoui, Op::Fptosi]);
                return self.push(op, to.with_lane(Type::I32), &[a]);
            }
            _ if to.bits() < from.bits() => Op::Trunc,
            _ => self.pick(&[Op::Zext, Op::Sext]),
        };
        self.push(op, to, &[a])
    }

    fn bitcast(&mut self, ty: Type, value: Value) -> Value {
        let value = self.without_nan(value);
        let cast = self.push(Op::Bitcast, ty, &[value]);
        self.without_nan(cast)
    }

    fn lanes(&mut self) -> Value {
        let ty = self.any_type().with_lanes(self.rng.u32(2..=8));
        let (vector, index) = (self.value(ty), self.value(Type::I32));
        let index = self.with(Op::Urem, index, ty.lanes().into());
        match self.rng.u32(..4) {
            0 => self.push(Op::Extract, ty.lane(), &[vector, index]),
            1 => {
                let lane = self.value(ty.lane());
                self.push(Op::Insert, ty, &[vector, lane, index])
            }
            2 => {
                let lanes: Values = (0..ty.lanes()).map(|_| self.value(ty.lane())).collect();
                self.push(Op::Vector, ty, &lanes)
            }
            _ => {
                let lane = self.any_type().lane();
                let other = lane.with_lanes(ty.bits() / lane.bits());
                if other.is_valid() && other.bits() == ty.bits() && other != ty {
                    self.bitcast(other, vector)
                } else {
                    vector
                }
            }
        }
    }

    fn expression(&mut self) -> Value {
        use Op::*;
        match self.rng.u32(..20) {
            0..=7 => self.integer(),
            8..=10 => self.conversion(),
            11 | 12 => self.lanes(),
            13 => {
                let (op, count) = self.pick(&[
                    (Fadd, 2),
                    (Fsub, 2),
                    (Fmul, 2),
                    (Fdiv, 2),
                    (Fma, 3),
                    (Fmin, 2),
                    (Fneg, 1),
                    (Fabs, 1),
                    (Floor, 1),
                ]);
                let ty = self.some_type(&FLOATS);
                self.operation(op, ty, count)
            }
            14 => self.comparison(1),
            15 => {
                let op = self.pick(&[And, Or, Xor, Select, Icmp(IntCond::Slt), Icmp(IntCond::Eq)]);
                self.operation(op, Type::BOOL, if op == Select { 3 } else { 2 })
            }
            16 => {
                let (op, ty, flag) = (self.pick(&[Zext, Sext]), self.pick(&INTS), self.value(Type::BOOL));
                self.push(op, ty, &[flag])
            }
            17 => {
                let combine = self.pick(&[Combine::Add, Combine::Xor, Combine::Smin, Combine::Umax]);
                let (op, ty) = (self.pick(&[Reduce(combine), Scan(combine), BroadcastFirst]), self.pick(&INTS));
                self.operation(op, ty, 1)
            }
            _ => {
                let ty = self.any_type();
                let lanes = self.pick(&[1, ty.lanes()]);
                let args = [self.value(Type::BOOL.with_lanes(lanes)), self.value(ty), self.value(ty)];
                self.push(Select, ty, &args)
            }
        }
    }

    fn statements(&mut self, most: u32) {
        for _ in 0..self.rng.u32(..=most) {
            match self.rng.u32(..16) {
                0 if self.depth < 3 => self.choice(),
                1 if self.depth < 3 => self.repetition(),
                2 | 3 => {
                    let (area, last) = (self.rng.usize(..self.areas.len()), self.pool[self.pool.len() - 1]);
                    self.store(area, last);
                }
                _ => {
                    let value = self.expression();
                    self.pool.push(value);
                }
            }
        }
    }

    fn join_block(&mut self, types: &[Type]) -> Block {
        let block = self.function.add_block();
        types.iter().for_each(|&ty| _ = self.function.add_param(block, ty));
        block
    }

    fn edge(&mut self, block: Block) -> Edge {
        let args =
            self.function[block].params.clone().iter().map(|&param| self.value(self.function.ty(param))).collect();
        Edge { block, args }
    }

    fn enter(&mut self, block: Block, pool: usize) {
        self.pool.truncate(pool);
        self.pool.extend(&self.function[block].params);
        self.block = block;
    }

    fn body(&mut self) {
        self.depth += 1;
        self.statements(7);
        self.depth -= 1;
    }

    fn choice(&mut self) {
        let types = [self.any_type(), Type::BOOL];
        let (condition, join, pool) = (self.value(Type::BOOL), self.join_block(&types), self.pool.len());
        let arms = [self.join_block(&[]), self.join_block(&[])];
        self.function[self.block].terminator = Terminator::Branch(condition, arms.map(|arm| Edge::new(arm, &[])));
        for arm in arms {
            self.enter(arm, pool);
            self.body();
            let edge = self.edge(join);
            self.function[self.block].terminator = Terminator::Jump(edge);
        }
        self.enter(join, pool);
    }

    /// A counted loop that tests at either end, and sometimes has a second way out.
    fn repetition(&mut self) {
        let counter_type = self.pick(&INTS);
        let types = [counter_type, self.any_type(), Type::I64];
        let (header, exit) = (self.join_block(&types), self.join_block(&types[1..]));
        let (start, step, trips) = (self.rng.u64(..5), self.rng.u64(1..4), self.rng.u64(1..5));
        let (mut limit, fixed) = (self.function.constant(counter_type, start + step * trips), self.rng.bool());
        if !fixed {
            let any = self.value(counter_type);
            limit = self.with(Op::And, any, 7);
        }
        let mut entry = self.edge(header);
        entry.args[0] = self.function.constant(counter_type, start);
        self.function[self.block].terminator = Terminator::Jump(entry);
        self.function[header].unroll = self.pick(&[Unroll::Auto, Unroll::Never, Unroll::IfPossible]);
        let pool = self.pool.len();
        self.enter(header, pool);
        let (counter, tests_first) = (self.function[header].params[0], self.rng.bool());
        let cond = self.pick(&[IntCond::Ult, IntCond::Slt, if fixed { IntCond::Ne } else { IntCond::Sle }]);
        let mut visible = self.pool.len();
        if tests_first {
            let (again, rest, out) =
                (self.push(Op::Icmp(cond), Type::BOOL, &[counter, limit]), self.join_block(&[]), self.edge(exit));
            self.function[self.block].terminator = Terminator::Branch(again, [Edge::new(rest, &[]), out]);
            self.enter(rest, visible);
        }
        self.body();
        visible = if tests_first { visible } else { self.pool.len() };
        if self.rng.u32(..3) == 0 {
            let (condition, rest, out) = (self.comparison(1), self.join_block(&[]), self.edge(exit));
            self.function[self.block].terminator = Terminator::Branch(condition, [out, Edge::new(rest, &[])]);
            self.enter(rest, self.pool.len());
            self.body();
        }
        let next = self.with(Op::Iadd, counter, step);
        self.function[next].flags = self.pick(&[Flags::NONE, Flags::NSW]);
        let (again, mut back, out) =
            (self.push(Op::Icmp(cond), Type::BOOL, &[next, limit]), self.edge(header), self.edge(exit));
        back.args[0] = next;
        self.function[self.block].terminator =
            if tests_first { Terminator::Jump(back) } else { Terminator::Branch(again, [back, out]) };
        self.enter(exit, visible);
    }
}
