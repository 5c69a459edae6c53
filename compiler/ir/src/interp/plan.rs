//! What is worked out once for a launch: a place for every value, slot and global, and the order of blocks.
//!
//! Since no function recurses, each has one fixed frame.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};

use super::memory::{CONSTANTS, Layout};
use crate::flow::{Cfg, Dominators, Loops};
use crate::{Block, Contents, FuncId, Function, GlobalId, Module, Op, Type, Value};

/// The registers that a value takes: one for each lane, or for each 64 bits of a descriptor.
pub(super) fn words(ty: Type) -> usize {
    (ty.lanes() * ty.lane_bits().div_ceil(64)) as usize
}

pub(super) struct Frame {
    /// The first register of each value. A call's registers hold all its results.
    pub(super) registers: SecondaryMap<Value, usize>,
    /// Where its slots are kept in a work-item's stack.
    pub(super) stack: Range<usize>,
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
    pub(super) register_count: usize,
    /// Each register of a constant, its bits unless it is `undef`, and the mask of its type.
    pub(super) presets: Vec<(usize, Option<u64>, u64)>,
    pub(super) stack: Layout,
    pub(super) lds: Layout,
    pub(super) constants: Layout,
    pub(super) constant_bytes: Vec<u8>,
    addresses: SecondaryMap<GlobalId, Option<u64>>,
}

impl Plan {
    pub(super) fn new(module: &Module, kernel: FuncId, dynamic_lds: u32) -> Plan {
        let mut plan = Plan {
            frames: Vec::new(),
            frame_numbers: SecondaryMap::new(),
            register_count: 0,
            presets: Vec::new(),
            stack: Layout::starting_at(0),
            lds: Layout::starting_at(0),
            constants: Layout::starting_at(CONSTANTS),
            constant_bytes: Vec::new(),
            addresses: SecondaryMap::new(),
        };
        plan.lds.add(dynamic_lds as usize, 1);
        let mut pending = vec![kernel];
        while let Some(id) = pending.pop() {
            if plan.frame_numbers[id].is_none() {
                plan.frame_numbers[id] = Some(plan.frames.len());
                plan.add_frame(module, &module.functions[id], &mut pending);
            }
        }
        plan
    }

    pub(super) fn frame(&self, id: FuncId) -> &Frame {
        &self.frames[self.frame_numbers[id].expect("every callee has a frame")]
    }

    pub(super) fn add_constant(&mut self, bytes: &[u8], align: u32) -> u64 {
        self.constant_bytes.extend(bytes);
        self.constants.add(bytes.len(), align)
    }

    fn add_frame(&mut self, module: &Module, function: &Function, callees: &mut Vec<FuncId>) {
        let cfg = Cfg::new(function);
        let stack_start = self.stack.bytes;
        let slots: Vec<_> =
            function.slots.values().map(|slot| self.stack.add(slot.bytes as usize, slot.align)).collect();
        let mut registers = SecondaryMap::with_default(usize::MAX);
        // In this order a block's parameters get consecutive registers.
        for block in cfg.order().iter().map(|&block| &function.blocks[block]) {
            let used =
                block.insts.iter().flat_map(|&inst| &function[inst].args).copied().chain(block.terminator.uses());
            for value in block.params.iter().chain(&block.insts).copied().chain(used) {
                if registers[value] != usize::MAX {
                    continue;
                }
                let (node, first) = (&function[value], self.register_count);
                let mut count = words(node.ty);
                match node.op {
                    Op::Call(callee) => {
                        callees.push(callee);
                        count = module.functions[callee].results.iter().map(|&ty| words(ty)).sum();
                    }
                    Op::Global(id) => {
                        let address = self.address(module, id);
                        self.presets.push((first, Some(address), u64::MAX));
                    }
                    Op::Stack(slot) => self.presets.push((first, Some(slots[slot.index()]), u64::MAX)),
                    op if op.is_floating() => self.presets.extend((0..count).map(|word| {
                        let lane = node.args.get(word).copied().unwrap_or(value);
                        (first + word, function.as_const(lane), node.ty.lane_mask())
                    })),
                    _ => {}
                }
                (registers[value], self.register_count) = (first, first + count);
            }
        }
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        self.frames.push(Frame { registers, stack: stack_start..self.stack.bytes, loops });
    }

    fn address(&mut self, module: &Module, id: GlobalId) -> u64 {
        let global = &module.globals[id];
        let address = self.addresses[id].unwrap_or_else(|| match &global.contents {
            Contents::Data(bytes) | Contents::Extern(bytes) => self.add_constant(bytes, global.align),
            Contents::Lds(0) => 0,
            Contents::Lds(bytes) => self.lds.add(*bytes as usize, global.align),
        });
        *self.addresses[id].insert(address)
    }
}
