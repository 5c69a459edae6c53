//! Gives a flat block parameter the address space that all its values come from.
//!
//! The builder does the same for offsets and selects, by moving casts outwards; this pass carries them round loops.

use amdc_ir::flow::Cfg;
use amdc_ir::{Function, Node, Op, Space, Type, Value};
use cranelift_entity::SecondaryMap;

use crate::middle::analysis::edges_into;

const FLAT: Type = Type::ptr(Space::Flat);

/// Whether a block other than the entry has a flat pointer as a parameter.
pub fn has_flat_parameters(function: &Function) -> bool {
    function.blocks.values().skip(1).flat_map(|block| &block.params).any(|&param| function.ty(param) == FLAT)
}

/// Retypes parameters and casts around them, and says whether it found any.
#[inline(never)]
pub fn infer_spaces(function: &mut Function, cfg: &Cfg) -> bool {
    let blocks = &cfg.order()[1..];
    if !has_flat_parameters(function) {
        return false;
    }
    let spaces = origins(function, cfg);
    let mut changed = false;
    for &block in blocks {
        let mut casts = Vec::new();
        for index in 0..function[block].params.len() {
            let param = function[block].params[index];
            let Some(ty) = spaces[param].map(Type::ptr).filter(|&ty| ty != FLAT) else { continue };
            let narrow = function.values.push(Node::new(Op::Param, ty, &[]));
            function[param] = Node::new(Op::SpaceCast, FLAT, &[narrow]);
            function[block].params[index] = narrow;
            casts.push(param);
            for (&from, edge) in cfg.predecessors(block).iter().flat_map(|from| [(from, 0), (from, 1)]) {
                let arg = function[from]
                    .terminator
                    .edges()
                    .get(edge)
                    .filter(|edge| edge.block == block)
                    .map(|edge| edge.args[index]);
                if let Some(arg) = arg.filter(|&arg| function.ty(arg) == FLAT) {
                    let cast = function.append(from, Node::new(Op::SpaceCast, ty, &[arg]));
                    function[from].terminator.edges_mut()[edge].args[index] = cast;
                }
            }
        }
        changed |= !casts.is_empty();
        function[block].insts.splice(0..0, casts);
    }
    changed
}

/// The space that each flat pointer comes from: none while only null and undefined pointers reach it, `flat` for several.
fn origins(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, Option<Space>> {
    let mut users: SecondaryMap<Value, Vec<Value>> = SecondaryMap::new();
    let mut arriving = Vec::new();
    let mut flows = |from: Value, to: Value| match function[from].op {
        Op::Undef | Op::Const(0) => {}
        Op::Const(_) => arriving.push((to, Space::Flat)),
        _ => users[from].push(to),
    };
    let mut sources = Vec::new();
    for &block in cfg.order() {
        for (index, &param) in
            function[block].params.iter().enumerate().filter(|(_, param)| function.ty(**param) == FLAT)
        {
            edges_into(function, cfg, block).for_each(|(_, edge)| flows(edge.args[index], param));
        }
        for &value in function[block].insts.iter().filter(|&&value| function.ty(value) == FLAT) {
            let node = &function[value];
            match node.op {
                Op::PtrAdd if function.as_const(node.args[0]).is_none() => flows(node.args[0], value),
                Op::Select => node.args[1..].iter().for_each(|&arg| flows(arg, value)),
                Op::SpaceCast => sources.extend(function.ty(node.args[0]).space().map(|space| (value, space))),
                _ => sources.push((value, Space::Flat)),
            }
        }
    }
    arriving.append(&mut sources);
    let mut spaces: SecondaryMap<Value, Option<Space>> = SecondaryMap::new();
    while let Some((value, space)) = arriving.pop() {
        let merged = if spaces[value].is_none_or(|old| old == space) { space } else { Space::Flat };
        if spaces[value].replace(merged) != Some(merged) {
            arriving.extend(users[value].iter().map(|&user| (user, merged)));
        }
    }
    spaces
}
