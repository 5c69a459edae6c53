//! A `freeze` vanishes where its operand is specified. Elsewhere it hides what promises prove, until the late walk ends.

use amdc_ir::{Flags, Function, Op, Space, Value};
use smallvec::SmallVec;

use crate::middle::analysis::Known;
use crate::middle::rewrite::{Builder, Inst};

/// How many values are looked at to show that one is specified.
const MOST_VISITS: u32 = 24;

/// Builds a `freeze` or an `opaque`.
#[inline(never)]
pub(super) fn freeze_rule(builder: &mut Builder, inst: Inst) -> Value {
    let (a, any) = (inst.args[0], Known::any(inst.ty));
    let known = match inst.op {
        Op::Opaque => any,
        _ if is_specified(builder, a) => return a,
        _ if matches!(builder.op(a), Op::Undef | Op::ConstVector) && inst.ty.lane_bits() <= 64 => {
            return builder.without_undef(a);
        }
        // A later walk may find poison where this one sees a load, and rewrite the operand by its promises.
        _ if !builder.expanding => any,
        _ => builder.certain(a),
    };
    let value = builder.place(inst, known);
    builder.freezes.push(value);
    value
}

/// Whether `value` is neither unspecified nor poison, and no later walk can make it so.
fn is_specified(builder: &Builder, value: Value) -> bool {
    let mut pending: SmallVec<[Value; 8]> = SmallVec::from_elem(value, 1);
    for _ in 0..MOST_VISITS {
        let Some(value) = pending.pop() else { return true };
        let node = &builder.function[value];
        match node.op {
            Op::Freeze | Op::Opaque => {}
            Op::Param if builder.facts[value].block == Function::ENTRY => {}
            // Other loads may yet give way to what was stored.
            Op::Load(access)
                if builder.expanding
                    || access.invariant
                        && matches!(builder.ty(node.args[0]).space(), Some(Space::Global | Space::Constant)) => {}
            Op::Undef => return false,
            Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem if builder.known(node.args[1]).one == 0 => return false,
            op if op.is_pure() && keeps_promises(builder, value) => pending.extend_from_slice(&node.args),
            _ => return false,
        }
    }
    false
}

/// Whether the operands of `value` are too small to break the promises that it makes.
fn keeps_promises(builder: &Builder, value: Value) -> bool {
    let node = &builder.function[value];
    let largest = |index: usize| builder.known(node.args[index]).max();
    let bound = match node.op {
        _ if node.flags == Flags::NONE => return true,
        _ if node.ty.is_vector() => return false,
        Op::Or => return largest(0) & largest(1) == 0,
        Op::Zext => return builder.known(node.args[0]).is_non_negative(),
        Op::Iadd => largest(0).saturating_add(largest(1)),
        Op::Imul => largest(0).saturating_mul(largest(1)),
        Op::Shl => largest(0).saturating_mul(1 << largest(1).min(63)),
        Op::Trunc => largest(0),
        _ => return false,
    };
    bound <= node.ty.lane_mask() >> 1
}
