//! What the constraints of inline assembly say about a kernel. Selection reports those that are wrong.

use amdc_ir::{Function, Module, Node, Op};
use amdc_isa::Operand;
use amdc_isa::inline::{Class, Constraints};

/// The registers of `node`, if it is a result of an `asm`.
#[inline]
pub fn result_class(module: &Module, function: &Function, node: &Node) -> Option<Class> {
    let Op::Result(index) = node.op else { return None };
    let Op::Asm(asm) = function[node.args[0]].op else { return None };
    Constraints::output(&module.assembly[asm.id].constraints, index as usize).map(|output| output.class)
}

/// Whether any `asm` of `function` has an AGPR among its operands or clobbers.
pub fn asks_for_agprs(module: &Module, function: &Function) -> bool {
    let asks = |all: Constraints| {
        let classes =
            all.outputs.iter().map(|output| output.class).chain(all.inputs.iter().filter_map(|input| input.class));
        { classes }.any(Class::is_accumulator)
            || all.clobbers.iter().any(|clobber| matches!(clobber, Operand::Agpr(..)))
    };
    let is_asking = |node: &Node| matches!(node.op, Op::Asm(asm) if Constraints::parse(&module.assembly[asm.id].constraints).is_ok_and(asks));
    !module.assembly.is_empty() && function.values.values().any(is_asking)
}
