//! Counts the registers that a kernel must be given.

use amdc_isa::{Flags, Operand, Target};

use crate::abi::{Inputs, Registers};
use crate::machine::physical::{Code, Span, VCC};

pub fn count(target: Target, inputs: &Inputs, code: &Code) -> Registers {
    let (mut scalar, mut vgprs, mut agprs) = (0, u16::from(inputs.vgpr_count), 0);
    let mut include = |span: &Span| match span.range() {
        range if range.start < Span::FIRST_AGPR => vgprs = vgprs.max(range.end),
        range => agprs = agprs.max(range.end - Span::FIRST_AGPR),
    };
    let has_shift64_bug = target.has_shift64_bug();
    for node in &code.nodes {
        scalar |= node.reads.scalar | node.writes.scalar;
        node.reads.spans().iter().for_each(&mut include);
        node.writes.spans().iter().for_each(&mut include);
        // The wave must own the register after the amount. The mode leaves room for it.
        if has_shift64_bug
            && node.info().has(Flags::SHIFT64)
            && let Operand::Vgpr(amount, _) = node.inst.srcs[0]
            && amount % 8 == 7
        {
            include(&Span::of(Operand::Vgpr(amount.saturating_add(1), 1)));
        }
    }
    Registers {
        vgprs: vgprs.into(),
        agprs: agprs.into(),
        sgprs: sgprs(target, inputs, scalar),
        vcc: scalar & VCC != 0,
        flat_scratch: inputs.user_sgprs.flat_scratch_init,
    }
}

/// The numbered SGPRs of a kernel whose code touches `scalar`.
pub fn sgprs(target: Target, inputs: &Inputs, scalar: u128) -> u32 {
    let numbered = scalar & ((1 << target.addressable_sgprs()) - 1);
    (u128::BITS - numbered.leading_zeros()).max(inputs.sgpr_count.into())
}
