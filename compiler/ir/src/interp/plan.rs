//! What is worked out once for a launch: a place for every value and global, and the order of blocks.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::Launch;
use super::memory::{CONSTANTS, Layout, VARIABLES, function_address, initial_bytes};
use crate::flow::{Cfg, Dominators, Loops};
use crate::{Block, FuncId, Function, GlobalId, Module, Op, SlotData, Space, Symbol, Type, Value};

/// The registers that a value takes: one for each lane, or for each 64 bits of a descriptor.
pub(super) fn words(ty: Type) -> usize {
    (ty.lanes() * ty.lane_bits().div_ceil(64)) as usize
}

pub(super) struct Frame {
    /// The first register of each value, counted from the call's first. A call's registers hold all its results.
    pub(super) registers: SecondaryMap<Value, usize>,
    pub(super) register_count: usize,
    /// Each register of a constant, its bits unless it is `undef`, and the mask of its type.
    pub(super) presets: Vec<(usize, Option<u64>, u64)>,
    /// The slots in use, each with the register for its address.
    pub(super) slots: Vec<(usize, SlotData)>,
    loops: Loops,
}

impl Frame {
    /// When lanes that go from one block to another run again; the least goes first. Lanes on a back edge wait until
    /// the rest of that loop, and every loop inside it, has run.
    pub(super) fn turn(&self, from: Block, to: Block) -> (u32, u32) {
        let position = self.loops.position(to);
        match self.loops.headed_by(to).filter(|&own| self.loops.contains(own, from)) {
            Some(own) => (position + self.loops.blocks(own).len() as u32 - 1, u32::MAX - self.loops.depth(own)),
            None => (position, 0),
        }
    }
}

pub(super) struct Plan {
    frames: Vec<Frame>,
    frame_numbers: SecondaryMap<FuncId, Option<usize>>,
    /// The registers, and the bytes of stack slots, of one call of each function.
    pub(super) register_count: usize,
    pub(super) stack_bytes: usize,
    pub(super) lds: Layout,
    pub(super) constants: Layout,
    pub(super) constant_bytes: Vec<u8>,
    /// The variables that the caller does not keep.
    pub(super) variables: Layout,
    /// By the globals' indices. Those in LDS are not here.
    addresses: Vec<u64>,
    lds_addresses: SecondaryMap<GlobalId, Option<u64>>,
    /// The globals that have got a place in `constants` or `variables`, in that order.
    placed: Vec<GlobalId>,
}

impl Plan {
    /// The plan, and what its variables hold at first.
    pub(super) fn new(module: &Module, kernel: FuncId, launch: &Launch) -> (Plan, Vec<u8>) {
        let mut plan = Plan {
            frames: Vec::new(),
            frame_numbers: SecondaryMap::new(),
            register_count: 0,
            stack_bytes: 0,
            lds: Layout::starting_at(0),
            constants: Layout::starting_at(CONSTANTS),
            constant_bytes: Vec::new(),
            variables: Layout::starting_at(VARIABLES),
            addresses: launch.globals.to_vec(),
            lds_addresses: SecondaryMap::new(),
            placed: Vec::new(),
        };
        plan.addresses.resize(module.globals.len(), 0);
        plan.lds.add(launch.dynamic_lds as usize, 1);
        let (mut pending, mut addressed) = (vec![kernel], Some(module.addressed_functions()));
        while let Some(id) = pending.pop() {
            if plan.frame_numbers[id].is_none() {
                plan.frame_numbers[id] = Some(plan.frames.len());
                if plan.add_frame(module, &module.functions[id], &mut pending) {
                    pending.extend(addressed.take().into_iter().flatten().filter(|&id| module.functions.is_valid(id)));
                }
            }
        }
        let (mut variable_bytes, mut next) = (Vec::new(), 0);
        while let Some(&id) = plan.placed.get(next) {
            for address in &module.addresses[id] {
                if let Symbol::Global(target) = address.target {
                    plan.address(module, target);
                }
            }
            let is_variable = module.globals[id].space() == Space::Global;
            let bytes = if is_variable { &mut variable_bytes } else { &mut plan.constant_bytes };
            bytes.extend(initial_bytes(module, id, &plan.addresses));
            next += 1;
        }
        (plan, variable_bytes)
    }

    pub(super) fn frame(&self, id: FuncId) -> &Frame {
        &self.frames[self.frame_numbers[id].expect("every callee has a frame")]
    }

    pub(super) fn has_frame(&self, id: FuncId) -> bool {
        self.frame_numbers[id].is_some()
    }

    pub(super) fn add_constant(&mut self, bytes: &[u8], align: u32) -> u64 {
        self.constant_bytes.extend(bytes);
        self.constants.add(bytes.len(), align)
    }

    /// Gives whether the function has an indirect call.
    fn add_frame(&mut self, module: &Module, function: &Function, callees: &mut Vec<FuncId>) -> bool {
        let cfg = Cfg::new(function);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let (presets, slots) = Default::default();
        let mut frame =
            Frame { registers: SecondaryMap::with_default(usize::MAX), register_count: 0, presets, slots, loops };
        let mut calls_indirectly = false;
        // In this order a block's parameters get consecutive registers.
        for block in cfg.order().iter().map(|&block| &function.blocks[block]) {
            let used =
                block.insts.iter().flat_map(|&inst| &function[inst].args).copied().chain(block.terminator.uses());
            for value in block.params.iter().chain(&block.insts).copied().chain(used) {
                if frame.registers[value] != usize::MAX {
                    continue;
                }
                let (node, first) = (&function[value], frame.register_count);
                let count = match node.op.has_results() {
                    true => module.results_of(node.op).iter().map(|&ty| words(ty)).sum(),
                    false => words(node.ty),
                };
                match node.op {
                    Op::Call(callee) => callees.push(callee),
                    Op::CallIndirect(_) => calls_indirectly = true,
                    Op::Global(id) => frame.presets.push((first, Some(self.address(module, id)), u64::MAX)),
                    Op::FunctionAddress(id) => frame.presets.push((first, Some(function_address(id)), u64::MAX)),
                    Op::Stack(slot) => frame.slots.push((first, function.slots[slot])),
                    op if op.is_floating() => frame.presets.extend((0..count).map(|word| {
                        let lane = node.args.get(word).copied().unwrap_or(value);
                        (first + word, function.as_const(lane), node.ty.lane_mask())
                    })),
                    _ => {}
                }
                (frame.registers[value], frame.register_count) = (first, first + count);
            }
        }
        self.register_count += frame.register_count;
        self.stack_bytes += frame.slots.iter().map(|(_, slot)| slot.bytes as usize).sum::<usize>();
        self.frames.push(frame);
        calls_indirectly
    }

    fn address(&mut self, module: &Module, id: GlobalId) -> u64 {
        let global = &module.globals[id];
        let layout = match global.space() {
            Space::Local if global.size() == 0 => return 0,
            Space::Local => {
                return *self.lds_addresses[id]
                    .get_or_insert_with(|| self.lds.add(global.size() as usize, global.align));
            }
            Space::Global => &mut self.variables,
            _ => &mut self.constants,
        };
        if self.addresses[id.index()] == 0 {
            self.addresses[id.index()] = layout.add(global.size() as usize, global.align);
            self.placed.push(id);
        }
        self.addresses[id.index()]
    }
}
