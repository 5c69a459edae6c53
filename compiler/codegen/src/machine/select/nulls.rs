//! Finds the pointers into LDS or the stack that may be null.
//!
//! Their null is all ones, and so is the address one byte before an object at 0. Only where a pointer comes from tells
//! the two apart.

use amdc_ir::{Function, Op, Space, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

use crate::middle::shape::Layout;

/// The 32-bit pointers that are not sure to be derived from a variable, a stack slot or a kernel's parameter.
#[cold]
pub fn nullable(function: &Function, layout: &Layout) -> EntitySet<Value> {
    let mut derived: SecondaryMap<Value, Vec<Value>> = SecondaryMap::new();
    for data in layout.places.values().map(|place| &function[place.source]) {
        for &inst in &data.insts {
            let sources = match (function[inst].op, &function[inst].args[..]) {
                (Op::PtrAdd | Op::PerLane, args) => &args[..1],
                (Op::Select, args) => &args[1..],
                _ => &[],
            };
            sources.iter().for_each(|&source| derived[source].push(inst));
        }
        for edge in data.terminator.edges() {
            edge.args.iter().zip(&function[edge.block].params).for_each(|(&arg, &param)| derived[arg].push(param));
        }
    }
    let is_origin = |&value: &Value| {
        use Op::*;
        matches!(function.ty(value).space(), Some(Space::Local | Space::Private))
            && !matches!(function[value].op, Global(_) | Stack(_) | Undef | Param | PtrAdd | PerLane | Select)
    };
    let (mut pending, mut found) = (Vec::from_iter(function.values.keys().filter(is_origin)), EntitySet::new());
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            pending.extend(&derived[value]);
        }
    }
    found
}
