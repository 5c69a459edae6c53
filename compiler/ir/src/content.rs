//! Hashes what a module means: all of it but its positions. Every field is named, so that a new one cannot be left out.

use std::hash::{Hash, Hasher};

use crate::{Assembly, BlockData, Function, Global, Module, Node};

impl Module {
    /// Feeds `state` the same bytes for two modules only if they compile to the same code.
    pub fn hash_content(&self, state: &mut impl Hasher) {
        let Module { target, functions, globals, addresses, assembly, signatures, printf_formats } = self;
        (target, printf_formats, signatures.values().as_slice()).hash(state);
        [functions.len(), globals.len(), assembly.len()].hash(state);
        functions.values().for_each(|function| hash_function(function, state));
        for (id, Global { name, pos: _, align, contents }) in globals {
            (name, align, contents, &addresses[id]).hash(state);
        }
        for Assembly { template, constraints, results, anchors: _ } in assembly.values() {
            (template, constraints, results).hash(state);
        }
    }
}

fn hash_function(function: &Function, state: &mut impl Hasher) {
    let Function { name, pos: _, kernel, inlining, results, values, blocks, slots, interned: _ } = function;
    (name, kernel, inlining, results, slots.values().as_slice(), values.len(), blocks.len()).hash(state);
    for Node { op, ty, flags, args, pos: _ } in values.values() {
        (op, ty, flags, args).hash(state);
    }
    for BlockData { params, insts, terminator, end_pos: _, unroll } in blocks.values() {
        (params, insts, terminator, unroll).hash(state);
    }
}
