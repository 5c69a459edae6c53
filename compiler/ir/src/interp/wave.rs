//! Runs one wave: which lanes go next, branches and barriers.

use std::ops::Range;

use super::call::Activation;
use super::launch::Machine;
use super::memory::{Cell, Layout};
use super::plan::{Frame, Plan, words};
use super::{Outcome, lanes};
use crate::text::{keywords, literal};
use crate::{Block, Edge, Error, Function, Op, Passing, Pos, Result, Terminator, Type, Value};

/// Instructions that a wave runs before the next one has its turn.
const TURN: u64 = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    New,
    Running,
    AtBarrier,
    Done,
}

/// A wave's registers and stacks, which the next wave takes over.
#[derive(Default)]
pub(super) struct Storage {
    pub(super) registers: Vec<u64>,
    pub(super) stacks: Vec<Vec<Cell>>,
}

pub(super) struct Wave {
    pub(super) status: Status,
    pub(super) storage: Storage,
    pub(super) group: [u32; 3],
    group_size: [u32; 3],
    /// Its work-items, by their numbers in the workgroup.
    pub(super) items: Range<u32>,
    pub(super) calls: Vec<Activation>,
    /// The slots of all those calls.
    pub(super) stack: Layout,
    /// The lanes that were elsewhere when the wave passed a barrier.
    missed_barrier: u64,
    traced: u64,
}

impl Wave {
    pub(super) fn new(group: [u32; 3], group_size: [u32; 3], items: Range<u32>) -> Wave {
        let (storage, calls, stack, missed_barrier, traced) = Default::default();
        Wave { status: Status::New, storage, group, group_size, items, calls, stack, missed_barrier, traced }
    }

    pub(super) fn local_id(&self, lane: usize) -> [u32; 3] {
        let (item, [x, y, _]) = (self.items.start + lane as u32, self.group_size);
        [item % x, item / x % y, item / (x * y)]
    }

    fn all_lanes(&self) -> u64 {
        u64::MAX >> (64 - self.items.len())
    }
}

/// A wave during its turn.
pub(super) struct Runner<'r, 'a, 'l> {
    pub(super) machine: &'r mut Machine<'a, 'l>,
    pub(super) plan: &'r Plan,
    pub(super) wave: &'r mut Wave,
    pub(super) lds: &'r mut [Cell],
    pub(super) function: &'a Function,
    pub(super) frame: &'r Frame,
    /// The first register of the running call.
    pub(super) base: usize,
    pub(super) active: u64,
    pub(super) pos: Pos,
    /// Holds the arguments of an edge, which may be its own parameters in another order.
    passed: Vec<u64>,
}

impl<'r, 'a, 'l> Runner<'r, 'a, 'l> {
    pub(super) fn new(
        machine: &'r mut Machine<'a, 'l>,
        plan: &'r Plan,
        wave: &'r mut Wave,
        lds: &'r mut [Cell],
    ) -> Self {
        let (function, frame) = (&machine.module.functions[machine.kernel], plan.frame(machine.kernel));
        Runner { machine, plan, wave, lds, function, frame, base: 0, active: 0, pos: function.pos, passed: Vec::new() }
    }

    pub(super) fn register(&self, value: Value) -> usize {
        self.base + self.frame.registers[value]
    }

    pub(super) fn get(&self, register: usize, lane: usize) -> u64 {
        self.wave.storage.registers[register * self.machine.width + lane]
    }

    pub(super) fn set(&mut self, register: usize, lane: usize, bits: u64) {
        self.wave.storage.registers[register * self.machine.width + lane] = bits;
    }

    /// Copies `count` registers from lane `source` to lane `lane`.
    pub(super) fn copy(&mut self, (to, lane): (usize, usize), (from, source): (usize, usize), count: usize) {
        (0..count).for_each(|word| self.set(to + word, lane, self.get(from + word, source)));
    }

    pub(super) fn global_id(&self, lane: usize) -> [u32; 3] {
        let local = self.wave.local_id(lane);
        std::array::from_fn(|axis| self.wave.group[axis] * self.machine.launch.block[axis] + local[axis])
    }

    pub(super) fn fault(&self, lane: usize, cause: &str) -> Error {
        let [x, y, z] = self.global_id(lane);
        Error::new(self.pos, format!("work-item ({x}, {y}, {z}): {cause}"))
    }

    pub(super) fn first_lane(&self) -> usize {
        self.active.trailing_zeros() as usize
    }

    pub(super) fn note_unspecified(&mut self, lane: usize, cause: &str) {
        if self.machine.report.unspecified.is_none() {
            self.machine.report.unspecified = Some(self.fault(lane, cause));
        }
    }

    /// The bits that a lane of type `ty` gets.
    pub(super) fn settle(&mut self, lane: usize, ty: Type, outcome: Outcome) -> u64 {
        let Some(cause) = outcome.unspecified else { return outcome.bits & ty.lane_mask() };
        self.note_unspecified(lane, cause);
        ty.lane_mask() & if self.machine.launch.noise.is_some() { self.machine.noise() } else { outcome.bits }
    }

    pub(super) fn run(&mut self) -> Result<()> {
        if self.wave.status == Status::New {
            self.start()?;
        }
        let end_of_turn = self.machine.report.steps + TURN;
        while self.wave.status == Status::Running && self.machine.report.steps < end_of_turn {
            let Some(call) = self.wave.calls.last_mut() else {
                self.wave.status = Status::Done;
                break;
            };
            (self.function, self.frame) =
                (&self.machine.module.functions[call.function], self.plan.frame(call.function));
            let (block, data) = (call.block, &self.function.blocks[call.block]);
            let instruction = data.insts.get(call.next).copied();
            (self.active, self.base, call.next) = (call.active, call.base, call.next + 1);
            self.pos = instruction.map_or(data.end_pos, |value| self.function[value].pos);
            self.machine.report.steps += 1;
            if self.machine.report.steps > self.machine.launch.step_limit {
                let cause = format!("still running at the limit of {} steps", self.machine.launch.step_limit);
                return Err(self
                    .fault(self.first_lane(), &cause)
                    .with_help("raise the step limit if the kernel does end"));
            }
            match instruction {
                Some(value) => self.instruction(value)?,
                None => self.terminator(block, &data.terminator)?,
            }
        }
        Ok(())
    }

    fn start(&mut self) -> Result<()> {
        (self.wave.status, self.active) = (Status::Running, self.wave.all_lanes());
        if let Some(&(id, _)) = self.machine.launch.trace.as_ref() {
            self.wave.traced = lanes(self.active).find(|&lane| self.global_id(lane) == id).map_or(0, |lane| 1 << lane);
        }
        self.enter(self.machine.kernel, 0, 0)?;
        let function = self.function;
        let parameters = function.kernel.iter().flat_map(|kernel| &kernel.parameters);
        for ((place, parameter), &param) in function.argument_places().zip(parameters).zip(function.params()) {
            let (register, ty) = (self.register(param), function.ty(param));
            let address = self.machine.kernarg_address + u64::from(place.offset);
            if let Passing::Bytes { .. } = parameter.passing {
                self.set(register, 0, address);
            } else {
                self.unpack(register, 0, ty, &self.machine.launch.arguments[place.offset as usize..]);
            }
            if let Some(align) = parameter.align.filter(|&align| !self.get(register, 0).is_multiple_of(align.into())) {
                return Err(Error::new(self.pos, format!("argument `{}` is not aligned to {align}", parameter.name)));
            }
            lanes(self.active).for_each(|lane| self.copy((register, lane), (register, 0), words(ty)));
        }
        Ok(())
    }

    /// Copies values to consecutive registers.
    pub(super) fn pass(&mut self, values: &[Value], first: usize, mask: u64) {
        let mut passed = std::mem::take(&mut self.passed);
        for lane in lanes(mask) {
            for &value in values {
                let register = self.register(value);
                passed.extend((register..register + words(self.function.ty(value))).map(|word| self.get(word, lane)));
            }
            (first..).zip(passed.drain(..)).for_each(|(register, bits)| self.set(register, lane, bits));
        }
        self.passed = passed;
    }

    fn note_undef(&mut self, mut operands: impl Iterator<Item = Value>) {
        let is_undef = |value: Value| self.function[value].op == Op::Undef;
        let has_undef = |value: Value| {
            is_undef(value)
                || (self.function[value].op == Op::ConstVector
                    && self.function[value].args.iter().any(|&it| is_undef(it)))
        };
        if self.machine.report.unspecified.is_none() && operands.any(has_undef) {
            self.note_unspecified(self.first_lane(), "an operand is `undef`");
        }
    }

    fn instruction(&mut self, value: Value) -> Result<()> {
        let node = &self.function[value];
        self.note_undef(node.args.iter().copied());
        match node.op {
            Op::Call(id) => self.call(value, id, &node.args)?,
            Op::CallIndirect(signature) => self.call_indirect(value, node, signature)?,
            Op::Asm(_) => {
                let error = Error::new(self.pos, "the interpreter cannot run inline assembly");
                return Err(error.with_help("run this kernel on the emulator"));
            }
            Op::Barrier => {
                if let Some(lane) = lanes(self.active & self.wave.missed_barrier).next() {
                    let error = self.fault(lane, "reaches a barrier after its wave passed one without it");
                    return Err(
                        error.with_help("the lanes of a wave must reach each barrier together, or no more of them")
                    );
                }
                self.wave.missed_barrier |= self.wave.all_lanes() & !self.active;
                self.wave.status = Status::AtBarrier;
            }
            Op::EndWave => self.wave.status = Status::Done,
            _ => self.step(value)?,
        }
        if self.active & self.wave.traced != 0 {
            self.trace_instruction(value);
        }
        Ok(())
    }

    fn terminator(&mut self, block: Block, terminator: &Terminator) -> Result<()> {
        self.note_undef(terminator.uses());
        let Some(mut call) = self.wave.calls.pop() else { return Ok(()) };
        match terminator {
            Terminator::Jump(edge) => self.follow(&mut call, block, edge, self.active),
            Terminator::Branch(condition, [yes, no]) => {
                let taken = self.ballot(self.register(*condition));
                self.trace(|it| format!("brif {}", taken & it.wave.traced != 0));
                self.follow(&mut call, block, yes, taken);
                self.follow(&mut call, block, no, self.active & !taken);
            }
            Terminator::Return(results) => {
                self.trace(|it| format!("return{}", it.show_all(results)));
                self.pass(results, call.results, self.active);
            }
            Terminator::Unreachable => return Err(self.fault(self.first_lane(), "reached `unreachable`")),
        }
        if let Some(earliest) = (0..call.waiting.len()).min_by_key(|&at| call.waiting[at].0) {
            (_, call.block, call.active) = call.waiting.swap_remove(earliest);
            call.next = 0;
            self.wave.calls.push(call);
        } else {
            self.wave.stack.pop(self.frame.slots.len());
        }
        Ok(())
    }

    pub(super) fn ballot(&self, register: usize) -> u64 {
        lanes(self.active).fold(0, |mask, lane| mask | self.get(register, lane) << lane)
    }

    fn follow(&mut self, call: &mut Activation, from: Block, edge: &Edge, mask: u64) {
        if mask == 0 {
            return;
        }
        if let Some(&param) = self.function.blocks[edge.block].params.first() {
            self.pass(&edge.args, self.register(param), mask);
        }
        let turn = self.frame.turn(from, edge.block);
        match call.waiting.iter_mut().find(|waiting| waiting.0 == turn) {
            Some((_, _, waiting)) => *waiting |= mask,
            None => call.waiting.push((turn, edge.block, mask)),
        }
    }

    fn trace(&mut self, line: impl FnOnce(&Self) -> String) {
        if self.active & self.wave.traced != 0 {
            let line = line(self);
            self.machine.launch.trace.iter_mut().for_each(|(_, tracer)| tracer(self.pos, &line));
        }
    }

    fn trace_instruction(&mut self, value: Value) {
        let node = &self.function[value];
        let detail = match node.op {
            Op::Call(id) => format!(" {}", self.machine.module.functions[id].name),
            op => keywords(op),
        };
        let operands = if let Op::Result(_) = node.op { &[] } else { &node.args[..] };
        let result = if node.ty == Type::VOID { String::new() } else { format!(" ->{}", self.show_all(&[value])) };
        self.trace(|it| format!("{}{detail}{}{result}", node.op.name(), it.show_all(operands)));
    }

    /// What the traced lane holds, each after a blank.
    fn show_all(&self, values: &[Value]) -> String {
        let show = |&value: &Value| {
            let (ty, lane) = (self.function.ty(value), self.wave.traced.trailing_zeros() as usize);
            let is_number = ty.is_int() || ty.is_float() || ty.is_bool();
            let words = (0..words(ty)).map(|word| self.get(self.register(value) + word, lane));
            let shown: Vec<_> =
                words.map(|bits| if is_number { literal(ty, bits) } else { format!("{bits:#x}") }).collect();
            if let [only] = &shown[..] { format!(" {only}") } else { format!(" [{}]", shown.join(", ")) }
        };
        values.iter().map(show).collect::<Vec<_>>().join(",")
    }
}
