//! Makes a real call pass and return nothing but a few `i32`, which go in the first VGPRs.
//!
//! Each lane of a value takes whole dwords. Where registers cannot hold all the arguments or all the results, the rest go
//! in a slot of the caller's, whose address is the last argument. The call itself gives its results, as one vector.

use amdc_ir::{Access, Block, Function, Module, Node, Op, Pos, Slot, SlotData, Space, Terminator, Type, Value, Values};
use rustc_hash::FxHashMap;

use crate::abi::Mode;
use crate::middle::edit::bits_type;

const DWORD: Access = Access::aligned(4);

/// Rewrites the calls that are left in `function`, and its own parameters and results unless it is a kernel.
pub fn pass_dwords(function: &mut Function, module: &Module, mode: &Mode) {
    let registers = (mode.max_vgprs / 3).min(Type::MAX_LANES) as usize;
    let mut passer = Passer { pos: function.pos, function, registers, block: Function::ENTRY, slot: None };
    let mut results: FxHashMap<Value, Values> = FxHashMap::default();
    for block in passer.function.blocks.keys() {
        passer.block = block;
        for inst in std::mem::take(&mut passer.function[block].insts) {
            let node = &mut passer.function[inst];
            match node.op {
                Op::Call(callee) => _ = results.insert(inst, passer.call(inst, &module.functions[callee].results)),
                Op::Result(index) if results.contains_key(&node.args[0]) => {
                    let returned = results[&node.args[0]][index as usize];
                    *node = Node { pos: node.pos, ..Node::new(Op::Bitcast, node.ty, &[returned]) };
                    passer.function[block].insts.push(inst);
                }
                _ => passer.function[block].insts.push(inst),
            }
        }
    }
    if passer.function.kernel.is_none() {
        passer.own_signature();
    }
}

fn lane_dwords(ty: Type) -> usize {
    ty.lane_bits().div_ceil(32) as usize
}

fn dwords(types: impl Iterator<Item = Type>) -> usize {
    types.map(|ty| ty.lanes() as usize * lane_dwords(ty)).sum()
}

/// How many dwords of a signature go in registers.
#[derive(Clone, Copy)]
struct Split {
    /// Without the slot's address.
    args: usize,
    results: usize,
    /// The dwords of the slot, if there is one.
    slot: Option<usize>,
}

struct Passer<'a> {
    function: &'a mut Function,
    registers: usize,
    block: Block,
    pos: Pos,
    /// Serves all the function's calls.
    slot: Option<Slot>,
}

impl Passer<'_> {
    fn split(&self, args: usize, results: usize) -> Split {
        if args.max(results) <= self.registers {
            return Split { args, results, slot: None };
        }
        let (near_args, near_results) = (args.min(self.registers - 1), results.min(self.registers));
        Split { args: near_args, results: near_results, slot: Some((args - near_args).max(results - near_results)) }
    }

    /// Appends the call in its new form, and returns the results that it had.
    fn call(&mut self, call: Value, result_types: &[Type]) -> Values {
        let Node { op, args, pos, .. } = self.function[call].clone();
        self.pos = pos;
        let (mut args, count) = (self.take_apart(&args), dwords(result_types.iter().copied()));
        let split = self.split(args.len(), count);
        let slot = split.slot.map(|dwords| self.slot_of(dwords));
        if let Some(slot) = slot {
            self.store(slot, &args.split_off(split.args));
            args.push(self.append(Op::Bitcast, Type::I32, &[slot]));
        }
        let ty = if count == 0 { Type::VOID } else { Type::I32.with_lanes(split.results as u32) };
        self.function[call] = Node { pos, ..Node::new(op, ty, &args) };
        self.function[self.block].insts.push(call);

        let mut results: Vec<Value> = (0..split.results as u32).map(|lane| self.lane(call, lane)).collect();
        slot.into_iter().for_each(|slot| self.load(slot, count - split.results, &mut results));
        let mut results = results.into_iter();
        result_types.iter().map(|&ty| self.put_together(ty, &mut results)).collect()
    }

    fn own_signature(&mut self) {
        let function = &mut *self.function;
        let params = std::mem::take(&mut function[Function::ENTRY].params);
        let body = std::mem::take(&mut function[Function::ENTRY].insts);
        let count = dwords(params.iter().map(|&param| function.ty(param)));
        let results = dwords(function.results.iter().copied());
        let split = self.split(count, results);

        (self.block, self.pos) = (Function::ENTRY, self.function.pos);
        let mut args: Vec<Value> =
            (0..split.args).map(|_| self.function.add_param(Function::ENTRY, Type::I32)).collect();
        let slot = split.slot.map(|_| {
            let address = self.function.add_param(Function::ENTRY, Type::I32);
            self.append(Op::Bitcast, Type::ptr(Space::Private), &[address])
        });
        slot.into_iter().for_each(|slot| self.load(slot, count - split.args, &mut args));
        let mut args = args.into_iter();
        for param in params {
            let ty = self.function.ty(param);
            let value = self.put_together(ty, &mut args);
            self.function[param] = Node { pos: self.pos, ..Node::new(Op::Bitcast, ty, &[value]) };
            self.function[Function::ENTRY].insts.push(param);
        }
        self.function[Function::ENTRY].insts.extend(body);

        for block in self.function.blocks.keys() {
            let Terminator::Return(results) = self.function[block].terminator.clone() else { continue };
            (self.block, self.pos) = (block, self.function[block].end_pos);
            let results = self.take_apart(&results);
            let (near, far) = results.split_at(split.results);
            slot.into_iter().for_each(|slot| self.store(slot, far));
            self.function[block].terminator = Terminator::Return(near.into());
        }
        self.function.results = std::iter::repeat_n(Type::I32, split.results).collect();
    }

    fn append(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.function.append(self.block, Node { pos: self.pos, ..Node::new(op, ty, args) })
    }

    fn lane(&mut self, value: Value, index: u32) -> Value {
        let (ty, index) = (self.function.ty(value), self.function.constant(Type::I32, index.into()));
        if ty.is_vector() { self.append(Op::Extract, ty.lane(), &[value, index]) } else { value }
    }

    fn vector(&mut self, lanes: &[Value]) -> Value {
        match *lanes {
            [only] => only,
            _ => self.append(Op::Vector, self.function.ty(lanes[0]).with_lanes(lanes.len() as u32), lanes),
        }
    }

    fn take_apart(&mut self, values: &[Value]) -> Vec<Value> {
        let mut dwords = Vec::new();
        for &value in values {
            let ty = self.function.ty(value);
            for index in 0..ty.lanes() {
                let lane = self.lane(value, index);
                if ty.lane_bits() < 32 {
                    let bits =
                        if ty.is_bool() { lane } else { self.append(Op::Bitcast, bits_type(ty.lane_bits()), &[lane]) };
                    dwords.push(self.append(Op::Zext, Type::I32, &[bits]));
                } else {
                    let count = lane_dwords(ty) as u32;
                    let whole = self.append(Op::Bitcast, Type::I32.with_lanes(count), &[lane]);
                    dwords.extend((0..count).map(|index| self.lane(whole, index)));
                }
            }
        }
        dwords
    }

    fn put_together(&mut self, ty: Type, dwords: &mut impl Iterator<Item = Value>) -> Value {
        let mut lanes = Values::new();
        for _ in 0..ty.lanes() {
            let mut bits = self.vector(&dwords.take(lane_dwords(ty)).collect::<Values>());
            if ty.lane_bits() < 32 {
                bits =
                    self.append(Op::Trunc, if ty.is_bool() { Type::BOOL } else { bits_type(ty.lane_bits()) }, &[bits]);
            }
            lanes.push(self.append(Op::Bitcast, ty.lane(), &[bits]));
        }
        self.vector(&lanes)
    }

    fn slot_of(&mut self, dwords: usize) -> Value {
        let slots = &mut self.function.slots;
        let slot = *self.slot.get_or_insert_with(|| slots.push(SlotData { bytes: 0, align: 4 }));
        slots[slot].bytes = slots[slot].bytes.max(4 * dwords as u32);
        self.function.floating(Op::Stack(slot), Type::ptr(Space::Private), &[])
    }

    fn place(&mut self, slot: Value, dword: usize) -> Value {
        let offset = self.function.constant(Type::I32, 4 * dword as u64);
        self.append(Op::PtrAdd, Type::ptr(Space::Private), &[slot, offset])
    }

    fn store(&mut self, slot: Value, dwords: &[Value]) {
        for (index, &dword) in dwords.iter().enumerate() {
            let place = self.place(slot, index);
            self.append(Op::Store(DWORD), Type::VOID, &[place, dword]);
        }
    }

    fn load(&mut self, slot: Value, count: usize, dwords: &mut Vec<Value>) {
        for index in 0..count {
            let place = self.place(slot, index);
            dwords.push(self.append(Op::Load(DWORD), Type::I32, &[place]));
        }
    }
}
