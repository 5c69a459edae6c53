//! Makes values that outlive a divergent loop belong to each lane.
//!
//! Lanes leave such a loop in different iterations, while its scalar registers go on changing. So a use after the loop
//! gets a `per_lane` copy, made inside the loop under its EXEC mask. Selection never looks through one, which also keeps
//! it from folding the loop's scalars into later code.

use amdc_ir::{Function, Node, Op, Value};
use cranelift_entity::SecondaryMap;

use super::{Block, Class, Shape};

/// Where a value is defined, if that is in a divergent loop.
#[derive(Clone, Copy)]
struct Home {
    block: Block,
    header: Block,
    copy: Option<Value>,
}

pub fn copy_escaping_values(function: &mut Function, shape: &mut Shape) {
    let Shape { layout, waiting, classes, .. } = shape;
    let Some(first) = layout.places.keys().find(|&block| waiting.is_divergent_loop(block)) else { return };
    let mut homes: SecondaryMap<Value, Option<Home>> = SecondaryMap::new();
    homes.resize(function.values.len());
    let mut open_loops: Vec<Block> = Vec::new();
    for (block, place) in layout.places.iter().skip(first.as_u32() as usize) {
        while open_loops.pop_if(|header| !layout.contains(*header, block)).is_some() {}
        if waiting.is_divergent_loop(block) {
            open_loops.push(block);
        }
        let mut visible = |function: &mut Function, value: Value| {
            let Some(home) = homes[value].as_mut().filter(|home| !layout.contains(home.header, block)) else {
                return value;
            };
            *home.copy.get_or_insert_with(|| {
                let node = Node { pos: function[value].pos, ..Node::new(Op::PerLane, function.ty(value), &[value]) };
                let copy = function.append(layout[home.block].source, node);
                classes[copy] = Class::Divergent;
                copy
            })
        };
        for index in 0..function[place.source].insts.len() {
            let inst = function[place.source].insts[index];
            for slot in 0..function[inst].args.len() {
                function[inst].args[slot] = visible(function, function[inst].args[slot]);
            }
        }
        let mut terminator = std::mem::take(&mut function[place.source].terminator);
        terminator.map_uses(|value| visible(function, value));
        function[place.source].terminator = terminator;
        if let Some(&header) = open_loops.last() {
            let data = &function[place.source];
            data.params
                .iter()
                .chain(&data.insts)
                .for_each(|&value| homes[value] = Some(Home { block, header, copy: None }));
        }
    }
}
