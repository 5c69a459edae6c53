//! Real calls, and what a function has in place of a kernel's inputs.
//!
//! The kernel stores the inputs that its functions use in a record at the bottom of scratch, where they load them again.

use amdc_ir::{self as ir, Access, FuncId, Function, GlobalId, Module, Node, Space, Value};
use amdc_isa::{self as isa, Format, Op, Transfer, slot};
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::Selector;
use super::values::{Words, dwords};
use super::word::{Word, low_mask};
use crate::abi::Interface;
use crate::machine::mir::{Bank, Block, Constraint, Draft, Input, Kernel, Kind, Memory, Operand, Reg};

/// The record has the ids of the work-item and the workgroup, and two pointers.
pub const RECORD_BYTES: u32 = 4 * 10;

/// No target has more bits in an address of scratch.
const SCRATCH_ADDRESS_BITS: u32 = 28;

/// What a kernel and the functions that it calls must agree on.
#[derive(Default)]
pub struct Family {
    /// What the size of every frame is a multiple of.
    pub frame_align: u32,
    numbers: FxHashMap<FuncId, u32>,
    /// The LDS variables that any of them uses.
    pub(super) lds: Vec<GlobalId>,
    pub(super) hidden_start: u32,
    pub(super) argument_bytes: u32,
    local_ids: [bool; 3],
    group_ids: [bool; 3],
    /// What the functions that have been selected need of the kernel.
    recorded: Vec<Input>,
    hidden_dwords: u64,
    flat_scratch: bool,
}

impl Family {
    /// The functions are numbered in their order.
    pub fn new(module: &Module, kernel: &Function, functions: &[(FuncId, &Function)]) -> Family {
        let mut family = Family {
            frame_align: 16,
            numbers: functions.iter().map(|function| function.0).zip(0..).collect(),
            hidden_start: kernel.hidden_arguments_offset(),
            argument_bytes: kernel.argument_bytes(),
            ..Family::default()
        };
        for function in functions.iter().map(|function| function.1).chain([kernel]) {
            family.frame_align = function.slots.values().map(|slot| slot.align).fold(family.frame_align, u32::max);
            let mut note = |value: Value| match function[value].op {
                ir::Op::Global(id) if module.globals[id].space() == Space::Local => family.lds.push(id),
                ir::Op::LocalId(dim) => family.local_ids[dim as usize] = true,
                ir::Op::GroupId(dim) => family.group_ids[dim as usize] = true,
                _ => {}
            };
            for block in function.blocks.values() {
                let operands = block.insts.iter().flat_map(|&inst| function[inst].args.iter().copied());
                operands.chain(block.terminator.uses()).chain(block.insts.iter().copied()).for_each(&mut note);
            }
        }
        family.lds.sort_unstable();
        family.lds.dedup();
        family
    }

    pub fn number(&self, function: FuncId) -> u32 {
        self.numbers[&function]
    }

    /// Notes what a selected function needs.
    pub fn add(&mut self, function: &Kernel) {
        self.recorded.extend(&function.recorded);
        self.recorded.sort_unstable_by_key(|&input| place_in_record(input));
        self.recorded.dedup();
        self.hidden_dwords |= function.hidden_dwords;
        self.flat_scratch |= function.flat_scratch;
    }

    /// The dwords of the hidden arguments that the functions may read.
    pub(super) fn hidden_dwords(&self) -> u64 {
        self.hidden_dwords
    }
}

fn place_in_record(input: Input) -> Option<i32> {
    Some(match input {
        Input::LocalId(dim) => 4 * dim as i32,
        Input::GroupId(dim) => 12 + 4 * dim as i32,
        Input::KernargPtr(half) => 24 + 4 * i32::from(half),
        Input::DispatchPtr(half) => 32 + 4 * i32::from(half),
        Input::Argument(_) | Input::Parameter(_) => return None,
    })
}

impl Selector<'_> {
    /// Makes ids arrive as the whole family expects them.
    pub fn join(&mut self, family: &Family) {
        (self.values.local_ids, self.values.group_ids) = (family.local_ids, family.group_ids);
        self.e.kernel.flat_scratch = family.flat_scratch;
    }

    /// At the start: a kernel writes the record, and a function takes its arguments.
    pub fn enter_member(&mut self, family: &Family) {
        if self.function.kernel.is_some() {
            return self.write_record(family);
        }
        let params = self.function.params();
        self.e.kernel.interface =
            Some(Interface { arguments: params.len() as u8, results: self.function.results.len() as u8 });
        for (vgpr, &param) in (0..).zip(params) {
            let word = self.input(Input::Parameter(vgpr));
            self.values.set(param, &[word]);
        }
    }

    pub fn select_call(&mut self, node: &Node, callee: FuncId) -> Words {
        let number = self.job.family.expect("a kernel with calls has a family").number(callee);
        let args = self.in_first_vgprs(&node.args);
        let results =
            (node.ty != ir::Type::VOID).then(|| self.e.kernel.new_operand(Bank::Vector, dwords(node.ty) as u32));
        self.push_with_first_vgprs(Kind::Call(number), results, args);
        results.map_or(Words::new(), |results| self.e.words_of(results))
    }

    pub fn select_return(&mut self, results: &[Value]) {
        if let Some(results) = self.in_first_vgprs(results) {
            self.push_with_first_vgprs(Kind::Results, None, Some(results));
        }
    }

    fn in_first_vgprs(&mut self, values: &[Value]) -> Option<Operand> {
        let words: Words = values.iter().map(|&value| self.word(value)).collect();
        (!words.is_empty()).then(|| self.e.vgprs(&words))
    }

    fn push_with_first_vgprs(&mut self, kind: Kind, result: Option<Operand>, source: Option<Operand>) {
        self.e.push(Draft::of_kind(kind, result.as_slice(), source.as_slice()));
        let id = *self.e.kernel[self.e.block].insts.last().expect("it was just added");
        for operand in 0..result.iter().chain(&source).count() {
            self.e.kernel.constrain(id, operand, Constraint::Fixed(0));
        }
    }

    /// The address of the byte at `offset` in the frame. A kernel's is at the bottom of scratch.
    pub fn frame_address(&mut self, offset: u32) -> Word {
        if self.function.kernel.is_some() {
            return Word::Const(offset);
        }
        let (frame, unit) = (self.job.mode.call_registers().frame, self.job.mode.frame_unit());
        let start = match unit.ilog2() {
            0 => self.e.word(Op::s_mov_b32, &[frame.into()]),
            bits => self.e.word(Op::s_lshr_b32, &[frame.into(), bits.into()]),
        };
        let start = self.e.note(start, !low_mask(SCRATCH_ADDRESS_BITS), 1);
        self.e.add(start, Word::Const(offset))
    }

    fn write_record(&mut self, family: &Family) {
        for &input in &family.recorded {
            let word = self.input(input);
            let data = self.e.vgprs(&[word]);
            let store = self.access_record(input, isa::Kind::Store, &[], &[Operand::None, data]);
            self.e.push(store);
        }
    }

    /// At a function's start: loads the inputs that it turned out to use.
    pub fn read_record(&mut self, uses: &mut SecondaryMap<Reg, u32>) {
        let inputs = self.e.kernel.inputs.extract_if(.., |entry| place_in_record(entry.1).is_some());
        let mut first = Vec::new();
        for (reg, input) in inputs.collect::<Vec<_>>() {
            let is_scalar = self.e.kernel.bank(reg) == Bank::Scalar;
            let vgpr = if is_scalar { self.e.kernel.new_reg(Bank::Vector) } else { reg };
            let load = self.access_record(input, isa::Kind::Load, &[vgpr.into()], &[]);
            let kernel = &mut *self.e.kernel;
            kernel.recorded.push(input);
            first.push(kernel.add(&load, self.function.pos));
            if is_scalar {
                uses[vgpr] = 1;
                first.push(
                    kernel.add(&Draft::new(Op::v_readfirstlane_b32, &[reg.into()], &[vgpr.into()]), self.function.pos),
                );
            }
        }
        self.e.kernel[Block::new(0)].insts.splice(0..0, first);
    }

    fn access_record(
        &self,
        input: Input,
        kind: fn(Transfer) -> isa::Kind,
        defs: &[Operand],
        srcs: &[Operand],
    ) -> Draft {
        let format = self.format_for(Space::Private);
        let op = Op::memory(format, kind(Transfer::of(4))).expect("every target moves a dword");
        let memory = Memory { access: Access::aligned(4), space: Space::Private, region: Memory::ANYWHERE };
        let mut inst = Draft { memory: Some(memory), ..Draft::new(op, defs, srcs) };
        if format == Format::Buffer {
            (inst.srcs[slot::BASE], inst.srcs[slot::OFFSET]) =
                (isa::Operand::Sgpr(0, 4).into(), self.no_scalar_offset());
        }
        inst.mods.offset = place_in_record(input).expect("only inputs of the launch are recorded");
        inst
    }
}
