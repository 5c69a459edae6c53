//! Counts the registers that a kernel must be given.

use amdc_isa::{Flags, Operand};

use super::node::{Program, RegSet, VCC};
use crate::abi::{Inputs, Registers};
use crate::machine::physical::Kernel;

pub fn count(kernel: &Kernel, program: &Program) -> Registers {
    let target = kernel.mode.target;
    let inputs = Inputs::new(&kernel.mode, &kernel.needs);
    let mut used = RegSet::default();
    for node in &program.nodes {
        used |= node.touches();
        // The wave must own the register after the amount. The mode leaves room for it.
        if target.has_shift64_bug()
            && node.info().has(Flags::SHIFT64)
            && let Operand::Vgpr(amount, _) = node.inst.srcs[0]
            && amount % 8 == 7
        {
            used.insert(Operand::Vgpr(amount.saturating_add(1), 1));
        }
    }
    let length = |bits: u128| u128::BITS - bits.leading_zeros();
    let vgprs = if used.vector[1] == 0 { length(used.vector[0]) } else { u128::BITS + length(used.vector[1]) };
    Registers {
        vgprs: vgprs.max(inputs.vgpr_count.into()),
        agprs: if used.accumulator == 0 { 0 } else { count_agprs(program) },
        sgprs: length(used.scalar & ((1 << target.addressable_sgprs()) - 1)).max(inputs.sgpr_count.into()),
        vcc: used.scalar & VCC != 0,
        flat_scratch: inputs.user_sgprs.flat_scratch_init,
    }
}

fn count_agprs(program: &Program) -> u32 {
    let operands = program.nodes.iter().flat_map(|node| node.inst.defs.into_iter().chain(node.inst.srcs));
    let end = |operand| if let Operand::Agpr(first, count) = operand { u32::from(first) + u32::from(count) } else { 0 };
    operands.map(end).max().unwrap_or(0)
}
