//! Lets an instruction fetch its operand from another lane itself.

use amdc_isa::{Form, Mods, Op};

use super::Combiner;
use crate::machine::mir::{Draft, Kind, Operand};

impl Combiner<'_> {
    /// `outer` with a DPP move folded in. The move must write every active lane, and be in this block, under this EXEC.
    pub(super) fn fold_dpp(&self, outer: &Draft) -> Option<Draft> {
        let Mods { neg, abs, .. } = outer.mods;
        let is_plain = matches!(outer.form, Form::Native | Form::Vop3)
            && outer.mods == Mods { neg, abs, ..Mods::default() }
            && [outer.srcs[2], outer.defs[1], outer.old].iter().all(|operand| operand.is_none());
        (0..2).filter(|_| is_plain).find_map(|slot| {
            let (fetched, other) = (outer.srcs[slot], outer.srcs[1 - slot]);
            let Operand::Reg(reg) = fetched else { return None };
            let mov =
                self.definition(fetched).filter(|mov| mov.form == Form::Dpp && mov.op() == Some(Op::v_mov_b32))?;
            let op = if slot == 0 { outer.op()? } else { outer.op()?.commuted()? };
            let fits = self.is_only_use(fetched)
                && self.facts[reg].block == self.block
                && mov.tied_to(0).is_none()
                && op.has_form(Form::Dpp, self.target)
                && op.info().mask_result.is_none()
                && !op.info().srcs[0].is_16_bit()
                && self.kernel.is_vector(outer.defs[0])
                && self.kernel.regs(&outer.defs[0]).len() == 1
                && (other.is_none() || matches!(other, Operand::Reg(_)) && self.kernel.is_vector(other));
            let in_order = |bits: u8| if slot == 0 { bits } else { bits >> 1 | (bits & 1) << 1 };
            let mods = Mods { neg: in_order(neg), abs: in_order(abs), dpp: mov.mods().dpp, ..Mods::default() };
            let srcs = [mov.src(0), other, Operand::None, Operand::None];
            fits.then_some(Draft { kind: Kind::Op(op), form: Form::Dpp, mods, srcs, ..*outer })
        })
    }
}
