//! The rules on which operands one vector ALU instruction can take together.

use amdc_isa::{self as isa, Flags, Form, Target};

use super::{Bank, Draft, Kernel, Kind, Operand};

/// Why an instruction cannot be encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Illegal {
    /// The literal in this source has no room.
    Literal(usize),
    /// Too many SGPRs and literals are read.
    ConstantBus,
}

impl Operand {
    pub fn is_literal(self) -> bool {
        matches!(self, Operand::Fixed(isa::Operand::Literal(_)))
    }
}

impl Kernel {
    pub fn is_vector(&self, operand: Operand) -> bool {
        match operand {
            Operand::Fixed(fixed) => fixed.is_vector(),
            Operand::WaveTemp(_) | Operand::WaveSum { .. } => true,
            _ => self.bank_of(operand) == Some(Bank::Vector),
        }
    }

    #[inline]
    pub fn uses_constant_bus(&self, operand: Operand) -> bool {
        match operand {
            Operand::Fixed(fixed) => fixed.uses_constant_bus(),
            _ => self.bank_of(operand) == Some(Bank::Scalar),
        }
    }

    /// The number of different SGPR operands and literals that `inst` reads.
    pub fn constant_bus_reads(&self, inst: &Draft) -> usize {
        let is_first_read =
            |&(index, &src): &(usize, &Operand)| self.uses_constant_bus(src) && !inst.srcs[..index].contains(&src);
        inst.srcs.iter().enumerate().filter(is_first_read).count()
    }

    /// Gives a vector ALU instruction the VOP3 form, or the short one if only that can hold its literal. Its sources
    /// may change places.
    pub fn choose_form(&self, inst: &mut Draft, target: Target) -> Result<(), Illegal> {
        let Kind::Op(op) = inst.kind else { return Ok(()) };
        let is_short_only = op.info().has(Flags::NO_VOP3) && op.has_short_form(target);
        inst.form = if is_short_only { Form::Native } else { Form::Vop3 };
        let literal = inst.srcs.iter().position(|src| src.is_literal());
        if let Some(first) = literal
            && let Some(second) =
                (first + 1..4).find(|&slot| inst.srcs[slot].is_literal() && inst.srcs[slot] != inst.srcs[first])
        {
            return Err(Illegal::Literal(second));
        }
        let (named, limit) =
            (inst.srcs.iter().filter(|&&src| self.uses_constant_bus(src)).count(), op.constant_bus_limit(target));
        if named > limit && self.constant_bus_reads(inst) > limit {
            return Err(Illegal::ConstantBus);
        }
        match literal {
            Some(slot) if !target.has_vop3_literal() => self.shorten(inst, slot, target).ok_or(Illegal::Literal(slot)),
            _ => Ok(()),
        }
    }

    fn shorten(&self, inst: &mut Draft, literal: usize, target: Target) -> Option<()> {
        let op = if literal == 0 { inst.op()? } else { inst.op()?.commuted()? };
        let other = inst.srcs[usize::from(literal == 0)];
        let fits = op.has_short_form(target)
            && inst.mods.is_none()
            && inst.srcs[2].is_none()
            && (other.is_none() || self.is_vector(other));
        fits.then(|| {
            inst.srcs.swap(0, literal);
            (inst.kind, inst.form) = (Kind::Op(op), Form::Native);
        })
    }
}
