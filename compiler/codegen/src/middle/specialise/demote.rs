//! Routes values through stack slots, so that promoting those again repairs SSA form after control flow has changed.

use amdc_ir::{Access, Block, Function, Op, SlotData, Space, Type, Value};
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;

use crate::middle::analysis::Flow;
use crate::middle::edit::Splicer;

/// With up to this many exits, every demoted value may as well get a parameter at each.
pub const FEW_EXITS: usize = 16;

/// Where a use that `is_cut` lies behind a single edge that is, passes the value along that edge. That spares it a
/// parameter at all the other exits of its loop.
pub fn pass_through_sole_exits(function: &mut Function, flow: &Flow, is_cut: impl Fn(Block, Block) -> bool) {
    let homes = flow.homes(function);
    let mut exits: SecondaryMap<Block, Option<(Block, Block)>> = SecondaryMap::new();
    let mut params: FxHashMap<(Block, Value), Value> = FxHashMap::default();
    for &block in flow.dominators.preorder() {
        exits[block] = match *flow.cfg.predecessors(block) {
            [from] if is_cut(from, block) => Some((from, block)),
            _ => flow.dominators.idom(block).and_then(|above| exits[above]),
        };
        let Some((from, exit)) = exits[block] else { continue };
        let mut pass = |function: &mut Function, value: Value| {
            let home = homes[value];
            if !is_cut(home, block) || !is_cut(home, exit) || is_cut(home, from) {
                return value;
            }
            *params.entry((exit, value)).or_insert_with(|| {
                let edges = function[from].terminator.edges_mut().iter_mut();
                edges.filter(|edge| edge.block == exit).for_each(|edge| edge.args.push(value));
                function.add_param(exit, function.ty(value))
            })
        };
        for index in 0..function[block].insts.len() {
            let inst = function[block].insts[index];
            for slot in 0..function[inst].args.len() {
                function[inst].args[slot] = pass(function, function[inst].args[slot]);
            }
        }
        let mut terminator = std::mem::take(&mut function[block].terminator);
        terminator.map_uses(|value| pass(function, value));
        function[block].terminator = terminator;
    }
}

/// Turns each use for which `is_cut(defining block, using block)` into a load. Says whether there was one.
pub fn demote(function: &mut Function, flow: &Flow, is_cut: impl Fn(Block, Block) -> bool) -> bool {
    let homes = flow.homes(function);
    let mut addresses: SecondaryMap<Value, PackedOption<Value>> = SecondaryMap::new();
    for &block in flow.cfg.order() {
        let (old, mut terminator) =
            (std::mem::take(&mut function[block].insts), std::mem::take(&mut function[block].terminator));
        let mut insts = Vec::with_capacity(old.len());
        let mut splicer = Splicer { pos: function[block].end_pos, function, insts: &mut insts };
        let mut reload = |splicer: &mut Splicer, value: Value| {
            if !is_cut(homes[value], block) {
                return value;
            }
            let ty = splicer.function.ty(value);
            let address = addresses[value].expand().unwrap_or_else(|| {
                let slot = splicer.function.slots.push(SlotData { bytes: ty.bytes(), align: 1 });
                splicer.function.floating(Op::Stack(slot), Type::ptr(Space::Private), &[])
            });
            addresses[value] = address.into();
            splicer.push(Op::Load(Access::default()), ty, &[address])
        };
        for value in old {
            for index in 0..splicer.function[value].args.len() {
                let arg = splicer.function[value].args[index];
                splicer.function[value].args[index] = reload(&mut splicer, arg);
            }
            splicer.insts.push(value);
        }
        terminator.map_uses(|value| reload(&mut splicer, value));
        (function[block].insts, function[block].terminator) = (insts, terminator);
    }
    // No use in the defining block is cut, so the end of that block is early enough.
    for (value, address) in addresses.iter().filter_map(|(value, address)| Some((value, address.expand()?))) {
        function.append(homes[value], amdc_ir::Node::new(Op::Store(Access::default()), Type::VOID, &[address, value]));
    }
    !addresses.is_empty()
}
