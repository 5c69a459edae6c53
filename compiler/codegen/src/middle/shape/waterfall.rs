//! Serves accesses whose descriptor differs between lanes. An instruction takes one descriptor for the whole wave, so
//! it runs in a loop: each round takes the first lane's descriptor, and serves the lanes that share it.

use amdc_ir::{Block, Edge, Function, IntCond, Node, Op, Terminator, Type, Value, Values};

use super::{Class, Shape};

/// Returns whether there was any such access, in which case `shape` is out of date.
#[inline(never)]
pub fn loop_over_descriptors(function: &mut Function, shape: &Shape) -> bool {
    // A sampler follows its image, and gets a loop of its own in the next round.
    let differing = |node: &Node| {
        let descriptors = usize::from(node.op.takes_descriptor()) + usize::from(matches!(node.op, Op::ImageSample(_)));
        node.args[..descriptors].iter().position(|&arg| shape.classes[arg] == Class::Divergent)
    };
    let mut changed = false;
    for mut block in shape.layout.places.values().map(|place| place.source) {
        if !function[block].insts.iter().any(|&inst| differing(&function[inst]).is_some()) {
            continue;
        }
        let (insts, terminator) = (std::mem::take(&mut function[block].insts), function[block].terminator.clone());
        for inst in insts {
            if let Some(slot) = differing(&function[inst]) {
                block = make_loop(function, block, inst, slot);
            } else {
                function[block].insts.push(inst);
            }
        }
        function[block].terminator = terminator;
        changed = true;
    }
    changed
}

/// Puts the loop for the descriptor in `slot` of `access` after `before`, and returns the block that follows it.
fn make_loop(function: &mut Function, before: Block, access: Value, slot: usize) -> Block {
    let [header, body, join, after] = std::array::from_fn(|_| function.add_block());
    let mut node = function[access].clone();
    let (own, ty) = (node.args[slot], function.ty(node.args[slot]));
    let first = function.append(header, Node::new(Op::BroadcastFirst, ty, &[own]));
    let is_served = are_equal(function, header, [own, first]);
    node.args[slot] = first;
    let (mut served, mut waiting) = (Values::new(), Values::new());
    let result = function.append(body, node);
    if function.ty(access) != Type::VOID {
        // The access's users now get the parameter.
        function[access] = Node::new(Op::Param, function.ty(access), &[]);
        function[join].params.push(access);
        served.push(result);
        waiting.push(function.undef(function.ty(access)));
    }
    function[before].terminator = Terminator::Jump(Edge::new(header, &[]));
    function[header].terminator = Terminator::Branch(is_served, [Edge::new(body, &[]), Edge::new(join, &waiting)]);
    function[body].terminator = Terminator::Jump(Edge::new(join, &served));
    function[join].terminator = Terminator::Branch(is_served, [Edge::new(after, &[]), Edge::new(header, &[])]);
    after
}

fn are_equal(function: &mut Function, block: Block, descriptors: [Value; 2]) -> Value {
    let ty = Type::I64.with_lanes(function.ty(descriptors[0]).bits() / 64);
    let vectors = descriptors.map(|descriptor| function.append(block, Node::new(Op::Bitcast, ty, &[descriptor])));
    (0..ty.lanes()).fold(function.constant(Type::BOOL, 1), |so_far, lane| {
        let lane = function.constant(Type::I32, lane.into());
        let parts = vectors.map(|vector| function.append(block, Node::new(Op::Extract, Type::I64, &[vector, lane])));
        let same = function.append(block, Node::new(Op::Icmp(IntCond::Eq), Type::BOOL, &parts));
        function.append(block, Node::new(Op::And, Type::BOOL, &[so_far, same]))
    })
}
