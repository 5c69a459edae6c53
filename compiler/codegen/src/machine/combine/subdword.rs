//! Lets instructions read and write bytes and halves themselves, through SDWA, `op_sel` or a load's extension.

use amdc_isa::{self as isa, DstUnused, Form, Mods, Op, Sel, Type, Unit};

use super::Combiner;
use crate::machine::mir::{Bank, Draft, InstId, InstRef, Kind, Operand, Reg};
use crate::machine::select::{Field, Origin, Word};

/// How many copies of scalars stay on offer. Each keeps a VGPR for as long as it is used.
const KEPT_COPIES: usize = 4;

impl Combiner<'_> {
    /// The field that `operand` is, if SDWA can name it.
    fn field(&self, operand: Operand) -> Option<(Reg, Sel, bool)> {
        let Origin::Field(Field { of: Word::Reg(whole), offset, bits, signed }) = self.origin(operand) else {
            return None;
        };
        let Operand::Reg(reg) = operand else { return None };
        // Work that the scalar unit does is better left there.
        let pays = self.kernel.bank(reg) == Bank::Vector && self.uses[whole] > 0;
        Some((whole, Sel::from_field(offset.into(), bits.into()).filter(|_| pays)?, signed))
    }

    /// Folds the extraction of fields into the instruction that reads them.
    pub(super) fn read_fields(&mut self, inst: &Draft) -> Option<Draft> {
        let fields = [0, 1, 2].map(|slot| self.field(inst.srcs[slot]));
        let op = inst
            .op()
            .filter(|_| fields.iter().any(Option::is_some) && matches!(inst.form, Form::Native | Form::Vop3))?;
        let types = op.info().srcs;
        let mut result = *inst;
        let high_halves =
            if op.has_form(Form::Vop3, self.target) { op.accepts(Form::Vop3, self.target).op_sel } else { 0 };
        for slot in (0..3).filter(|&slot| types[slot].is_16_bit() && high_halves >> slot & 1 != 0) {
            if let Some((whole, Sel::Word1, _)) = fields[slot] {
                result.srcs[slot] = whole.into();
                result.mods.op_sel |= 1 << slot;
            }
        }
        if result != *inst {
            return self.kernel.choose_form(&mut result, self.target).ok().map(|()| result);
        } else if !self.suits_sdwa(inst) {
            return None;
        }
        let can_extend = op.accepts(Form::Sdwa, self.target).sext;
        for (slot, (whole, sel, signed)) in (0..2).filter_map(|slot| Some((slot, fields[slot]?))) {
            let signed = signed && !(types[slot].is_16_bit() && sel.field().1 == 16);
            if !signed || can_extend >> slot & 1 != 0 {
                (result.srcs[slot], result.mods.src_sel[slot]) = (whole.into(), sel);
                result.mods.sext |= u8::from(signed) << slot;
            }
        }
        if result == *inst {
            return None;
        }
        // A copy is worth making only for an extraction that then goes.
        let frees_one = (0..2).any(|slot| result.srcs[slot] != inst.srcs[slot] && self.is_only_use(inst.srcs[slot]));
        self.as_sdwa(result, frees_one && types[0].is_16_bit())
    }

    fn suits_sdwa(&self, inst: &Draft) -> bool {
        // A mask that is read, or a carry, would have to be in VCC.
        inst.op()
            .is_some_and(|op| op.has_form(Form::Sdwa, self.target) && !matches!(op.info().kind, isa::Kind::Convert(_)))
            && inst.srcs[2].is_none()
            && inst.old.is_none()
            && inst.mods.op_sel == 0
            && self.is_unused(inst.defs[1])
    }

    /// `inst` in its SDWA form. With `may_copy`, a source that the form cannot take is first copied to a VGPR.
    fn as_sdwa(&mut self, mut inst: Draft, may_copy: bool) -> Option<Draft> {
        let types = inst.info()?.srcs;
        let fits = |src: Operand| {
            src.is_none() || self.kernel.is_vector(src) || self.target.has_sdwa_scalar() && !src.is_literal()
        };
        let misfit = (0..2).find(|&slot| !fits(inst.srcs[slot]));
        if misfit.is_some_and(|slot| !may_copy || !fits(inst.srcs[1 - slot])) {
            return None;
        } else if let Some(slot) = misfit {
            inst.srcs[slot] = self.vector_copy(inst.srcs[slot], types[slot]);
        }
        Some(Draft { form: Form::Sdwa, ..inst })
    }

    fn vector_copy(&mut self, source: Operand, ty: Type) -> Operand {
        let bits = if let Operand::Fixed(fixed) = source { fixed.value(ty) } else { None };
        let source = bits.and_then(|bits| isa::Operand::constant(bits, Type::B32)).map_or(source, Operand::Fixed);
        if let Some(&(_, copy)) = self.copies.iter().rev().take(KEPT_COPIES).find(|copy| copy.0 == source) {
            return copy.into();
        }
        let copy = self.kernel.new_reg(Bank::Vector);
        self.insert(Draft::new(Op::v_mov_b32, &[copy.into()], &[source]));
        self.copies.push((source, copy));
        copy.into()
    }

    /// Where `inst` inserts a byte or a half, lets the instruction that computes it write it in place.
    pub(super) fn write_field(&mut self, inst: &Draft) -> Option<Draft> {
        let Origin::Insert { into: Word::Reg(into), value: Word::Reg(value), offset, bits } = self.origin(inst.defs[0])
        else {
            return None;
        };
        let dst_sel = Sel::from_field(offset.into(), bits.into())?;
        // The result takes over the register of `into`.
        let is_spent =
            |reg: Reg| inst.srcs.contains(&reg.into()) && self.uses[reg] == 1 && self.kernel.bank(reg) == Bank::Vector;
        if !is_spent(into) || self.layout[self.facts[into].block].header != self.layout[self.block].header {
            return None;
        }
        let in_place = |producer: Draft| Draft { defs: [inst.defs[0], producer.defs[1]], old: into.into(), ..producer };
        let preserving = |mods: Mods| Mods { dst_sel, dst_unused: DstUnused::Preserve, ..mods };
        let producer =
            self.movable(value.into()).filter(|_| is_spent(value) && self.is_movable_here(value)).map(InstRef::draft);
        if let Some(producer) = producer.filter(|producer| dst_sel == Sel::Word1 && self.can_write_high_half(producer))
        {
            let mods = Mods { op_sel: producer.mods.op_sel | Mods::DST_HI, ..producer.mods };
            return Some(in_place(Draft { mods, form: Form::Vop3, ..producer }));
        } else if let Some(producer) =
            producer.filter(|producer| self.suits_sdwa(producer) && producer.defs[1].is_none())
            && let Some(mut high) = self.as_sdwa(in_place(Draft { mods: preserving(producer.mods), ..producer }), true)
        {
            self.update_in_place(into, &mut high);
            return Some(high);
        }
        // Where a literal selector costs an instruction, a move does better than a permute.
        let mut mov = Draft::new(Op::v_mov_b32, &[], &[value.into()]);
        if let Some((whole, sel, _)) = self.field(value.into()).filter(|field| field.1.field().1 >= bits.into()) {
            (mov.srcs[0], mov.mods.src_sel[0]) = (whole.into(), sel);
        }
        let is_live = matches!(mov.srcs[0], Operand::Reg(reg) if self.uses[reg] > 0);
        let pays = inst.op() == Some(Op::v_perm_b32) && !self.target.has_vop3_literal() && is_live;
        pays.then(|| self.as_sdwa(in_place(Draft { mods: preserving(mov.mods), ..mov }), false)).flatten()
    }

    /// Whether the vector unit computes `reg` in this block, and so under the same EXEC.
    fn is_movable_here(&self, reg: Reg) -> bool {
        self.facts[reg].block == self.block
            && self.definition(reg.into()).is_some_and(|inst| inst.unit() == Some(Unit::Valu))
    }

    fn can_write_high_half(&self, inst: &Draft) -> bool {
        let accepts = |op: Op| {
            op.has_form(Form::Vop3, self.target) && op.accepts(Form::Vop3, self.target).op_sel & Mods::DST_HI != 0
        };
        inst.form == Form::Vop3 && inst.op().is_some_and(accepts)
    }

    /// For `x = f(x, y)` on both halves, where the result must end in the register of `x`. The low half's instruction
    /// would clear the high half before it is read, so it becomes a preserving write too.
    fn update_in_place(&mut self, low: Reg, high: &mut Draft) {
        let (Operand::Reg(result), Some(low_id)) = (high.defs[0], self.facts[low].definition.expand()) else { return };
        let Some(param) = self.passed_to[result].expand() else { return };
        let shares_register =
            |reg: Reg| reg == param || self.passed_to[reg] == param.into() || self.passed_to[param] == reg.into();
        let is_accumulator = |&slot: &usize| {
            high.mods.src_sel[slot] == Sel::Word1
                && matches!(high.srcs[slot], Operand::Reg(reg) if shares_register(reg))
        };
        let Some(accumulator) = (0..2).find(is_accumulator).map(|slot| high.srcs[slot]) else { return };
        let producer = self.kernel.inst(low_id).draft();
        let is_plain = self.movable(low.into()).is_some() && self.suits_sdwa(&producer) && producer.defs[1].is_none();
        if high.mods.dst_sel != Sel::Word1 || !is_plain || !producer.srcs.contains(&accumulator) {
            return;
        }
        let mods = Mods { dst_sel: Sel::Word0, dst_unused: DstUnused::Preserve, ..producer.mods };
        let both = self.kernel.new_reg(Bank::Vector).into();
        let Some(first) = self.as_sdwa(Draft { mods, old: accumulator, defs: [both, Operand::None], ..producer }, true)
        else {
            return;
        };
        self.insert(first);
        high.old = both;
        for slot in (0..2).filter(|&slot| high.mods.src_sel[slot] == Sel::Word1) {
            high.srcs[slot] = if high.srcs[slot] == accumulator { both } else { high.srcs[slot] };
        }
    }

    /// If the instruction only extends the sign of a load, makes the load do that, and says so.
    pub(super) fn extend_in_load(&mut self, id: InstId) -> bool {
        let result = self.kernel.inst(id).def(0);
        let Origin::Field(Field { of: Word::Reg(loaded), offset: 0, bits, signed: true }) = self.origin(result) else {
            return false;
        };
        let Some(load_id) = self.facts[loaded].definition.expand().filter(|_| self.uses[loaded] == 1) else {
            return false;
        };
        let transfer = isa::Transfer::of(bits / 8);
        let info = self.kernel[load_id].info().filter(|info| bits % 8 == 0 && info.kind == isa::Kind::Load(transfer));
        let op = info.and_then(|info| Op::memory(info.format, isa::Kind::Load(transfer.signed())));
        let Some(op) = op.filter(|op| op.is_on(self.target)) else { return false };
        self.kernel[load_id].kind = Kind::Op(op);
        self.kernel.operands_mut(load_id).0[0] = result;
        // Neither is anything's definition now, as far as the other rules can see.
        self.kernel.operands_mut(id).0[0] = Operand::None;
        self.uses[loaded] = 0;
        true
    }
}
