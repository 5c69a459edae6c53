//! A quick proof that a value is the same in all lanes, for passes that run before the wave's walk is known.

use amdc_ir::{Function, Op, Space, Value};

/// How many operations deep it looks.
const DEEPEST: u32 = 6;

/// Whether `value` is made only of constants, the kernel's arguments, group ids and memory that does not change.
pub fn is_surely_uniform(function: &Function, value: Value) -> bool {
    is_uniform(function, value, DEEPEST)
}

fn is_uniform(function: &Function, value: Value, depth: u32) -> bool {
    let node = &function[value];
    let are_operands =
        || depth > 0 && node.args.len() <= 3 && node.args.iter().all(|&arg| is_uniform(function, arg, depth - 1));
    match node.op {
        Op::Const(_) | Op::Global(_) | Op::GroupId(_) | Op::KernargPtr | Op::HiddenArgsPtr | Op::DispatchPtr => true,
        Op::Param => function.kernel.is_some() && function.params().contains(&value),
        Op::Load(access) => {
            let is_shared = matches!(function.ty(node.args[0]).space(), Some(Space::Global | Space::Constant));
            access.invariant && access.is_plain() && is_shared && are_operands()
        }
        op => op.is_pure() && !node.args.is_empty() && are_operands(),
    }
}
