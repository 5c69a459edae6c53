//! Serves accesses whose descriptor differs between lanes. An instruction takes one descriptor for the whole wave, so
//! it runs in a loop: each round takes the first lane's descriptor, and serves the lanes that share it.

use amdc_ir::{Block, Edge, Function, IntCond, Node, Op, Terminator, Type, Value, Values};

use super::{Class, Shape};

/// Returns whether there was any such access, in which case `shape` is out of date.
#[inline(never)]
pub fn loop_over_descriptors(function: &mut Function, shape: &Shape) -> bool {
    let needs_loop = |node: &Node| node.op.takes_descriptor() && shape.classes[node.args[0]] == Class::Divergent;
    let mut changed = false;
    for mut block in shape.layout.places.values().map(|place| place.source) {
        if !function[block].insts.iter().any(|&inst| needs_loop(&function[inst])) {
            continue;
        }
        let (insts, terminator) = (std::mem::take(&mut function[block].insts), function[block].terminator.clone());
        for inst in insts {
            if needs_loop(&function[inst]) {
                block = make_loop(function, block, inst);
            } else {
                function[block].insts.push(inst);
            }
        }
        function[block].terminator = terminator;
        changed = true;
    }
    changed
}

/// Puts the loop for `access` after `before`, and returns the block that follows it.
fn make_loop(function: &mut Function, before: Block, access: Value) -> Block {
    let [header, body, join, after] = std::array::from_fn(|_| function.add_block());
    let mut node = function[access].clone();
    let (own, ty) = (node.args[0], function.ty(node.args[0]));
    let first = function.append(header, Node::new(Op::BroadcastFirst, ty, &[own]));
    let is_served = are_equal(function, header, [own, first]);
    node.args[0] = first;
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
