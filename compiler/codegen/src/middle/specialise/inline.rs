//! Inlines every call but those that [`Outlining`] keeps.

use std::borrow::Cow;

use amdc_ir::{Block, Edge, FuncId, Function, Module, Node, Op, Slot, Terminator, Value, Values};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::middle::calls::Outlining;

/// The function `id`, with only real calls left.
pub fn inline_calls<'a>(module: &'a Module, id: FuncId, outlining: &Outlining) -> Cow<'a, Function> {
    let root = &module.functions[id];
    if !outlining.has_calls() {
        return Cow::Borrowed(root);
    }
    let mut function = root.clone();
    function.values.reserve(outlining.size(id));
    let (results, first_slots) = Default::default();
    let mut inliner = Inliner { module, outlining, function, results, first_slots };
    // Inlined blocks are appended, so their own calls come up in turn.
    let mut next = Function::ENTRY;
    while inliner.function.blocks.is_valid(next) {
        inliner.inline_block(next);
        next = Block::new(next.index() + 1);
    }
    Cow::Owned(inliner.function)
}

struct Inliner<'a> {
    module: &'a Module,
    outlining: &'a Outlining,
    function: Function,
    /// What each inlined call returned.
    results: FxHashMap<Value, Values>,
    /// All calls of a function share its slots: no two of them run at once in one frame.
    first_slots: FxHashMap<FuncId, usize>,
}

impl Inliner<'_> {
    fn inline_block(&mut self, mut block: Block) {
        if !self.function[block].insts.iter().any(|&value| matches!(self.function[value].op, Op::Call(_))) {
            return;
        }
        for value in std::mem::take(&mut self.function[block].insts) {
            let node = &mut self.function[value];
            match node.op {
                Op::Call(callee) if !self.outlining.stays_call(callee) => {
                    block = self.inline_call(block, value, callee);
                    continue;
                }
                Op::Result(index) if let Some(results) = self.results.get(&node.args[0]) => {
                    let returned = results[index as usize];
                    *node = Node { pos: node.pos, ..Node::new(Op::Bitcast, node.ty, &[returned]) };
                }
                _ => {}
            }
            self.function[block].insts.push(value);
        }
    }

    /// Ends `block` with a jump to a copy of the callee, and returns the block that this returns to.
    fn inline_call(&mut self, block: Block, call: Value, id: FuncId) -> Block {
        let callee = &self.module.functions[id];
        let after = self.function.add_block();
        let results = callee.results.iter().map(|&ty| self.function.add_param(after, ty)).collect();
        self.results.insert(call, results);
        let first_block = self.function.blocks.len();
        let copied = |block: Block| Block::new(first_block + block.index());
        let entry = Terminator::Jump(Edge::new(copied(Function::ENTRY), &self.function[call].args));
        self.function[after].terminator = std::mem::replace(&mut self.function[block].terminator, entry);
        self.function[after].end_pos = self.function[block].end_pos;

        let map = self.copy_values(id);
        let mapped = |value: Value| map[value].expect("every value is copied");
        for data in callee.blocks.values() {
            let mut data = data.clone();
            data.params.iter_mut().chain(&mut data.insts).for_each(|value| *value = mapped(*value));
            data.terminator.map_uses(mapped);
            data.terminator.edges_mut().iter_mut().for_each(|edge| edge.block = copied(edge.block));
            if let Terminator::Return(results) = &data.terminator {
                data.terminator = Terminator::Jump(Edge::new(after, results));
            }
            self.function.blocks.push(data);
        }
        after
    }

    fn copy_values(&mut self, id: FuncId) -> SecondaryMap<Value, PackedOption<Value>> {
        let (callee, function) = (&self.module.functions[id], &mut self.function);
        let first_slot = *self.first_slots.entry(id).or_insert_with(|| {
            let first = function.slots.len();
            callee.slots.values().for_each(|&slot| _ = function.slots.push(slot));
            first
        });
        let mut map: SecondaryMap<Value, PackedOption<Value>> = SecondaryMap::with_capacity(callee.values.len());
        for (value, node) in &callee.values {
            map[value] = match node.op {
                Op::Stack(slot) => function.floating(Op::Stack(Slot::new(first_slot + slot.index())), node.ty, &[]),
                op if op.is_floating() => {
                    let lanes: Values = node
                        .args
                        .iter()
                        .map(|&lane| function.floating(callee[lane].op, callee.ty(lane), &[]))
                        .collect();
                    function.floating(op, node.ty, &lanes)
                }
                _ => function.values.push(node.clone()),
            }
            .into();
        }
        for &value in callee.blocks.values().flat_map(|block| &block.insts) {
            function[map[value].expect("a copy")].args.iter_mut().for_each(|arg| *arg = map[*arg].expect("a copy"));
        }
        map
    }
}
