//! The rules that every VALU encoding shares: which operands a slot takes, the constant bus, and the modifiers.

mod long;
mod matrix;
pub(super) mod short;

use super::codes::{self, FIRST_VGPR};
use super::words::Words;
use super::{Decoder, Encoder, Problem, require};
use crate::{Flags, Form, Inst, Omod, Op, Operand, Target, Type, WaveSize};

const OMODS: [Omod; 4] = [Omod::None, Omod::Mul2, Omod::Mul4, Omod::Div2];

/// Whether the result and source 0 are AGPRs.
fn agpr_operands(op: Op) -> (bool, bool) {
    match op {
        Op::v_accvgpr_read_b32 => (false, true),
        Op::v_accvgpr_write_b32 => (true, false),
        Op::v_accvgpr_mov_b32 => (true, true),
        _ => (false, false),
    }
}

/// Whether it is a compare that writes only EXEC, and has no `defs[0]`.
fn writes_only_exec(op: Op, target: Target) -> bool {
    op.info().has(Flags::WRITES_EXEC) && !target.cmpx_writes_sdst()
}

/// How many different values the operands put on the constant bus.
pub(super) fn bus_reads(operands: &[Operand]) -> usize {
    let is_new = |index: usize| operands[index].uses_constant_bus() && !operands[..index].contains(&operands[index]);
    (0..operands.len()).filter(|&index| is_new(index)).count()
}

impl Encoder<'_> {
    pub(super) fn vector(&mut self) -> Result<(), Problem> {
        self.check_modifiers()?;
        if let Some(matrix) = self.inst.op.matrix() {
            return self.matrix(matrix);
        }
        match (self.inst.form, self.inst.op.short(self.target)) {
            (Form::DualX | Form::DualY, _) => Err(Problem::Form),
            (Form::Native | Form::Sdwa | Form::Dpp, Some(short)) => self.short(short),
            _ => self.long(),
        }?;
        self.check_constant_bus()
    }

    fn check_modifiers(&self) -> Result<(), Problem> {
        let mods = &self.rest;
        let halves = mods.op_sel | mods.hi_from_lo | mods.mix_f16;
        let scales = mods.omod != Omod::None;
        if mods.neg | mods.neg_hi | mods.abs | mods.sext | halves == 0 && !mods.clamp && !scales {
            return Ok(());
        }
        let takes = self.inst.op.accepts(self.inst.form, self.target);
        let stray = (mods.neg | mods.neg_hi) & !takes.neg
            | mods.abs & !takes.abs
            | mods.sext & !takes.sext
            | halves & !takes.op_sel;
        require(stray == 0 && (takes.clamp || !mods.clamp) && (takes.omod || !scales), Problem::Modifier)
    }

    fn check_constant_bus(&self) -> Result<(), Problem> {
        let named: usize = self.inst.srcs.iter().map(|source| usize::from(source.uses_constant_bus())).sum();
        if named + usize::from(self.info.has(Flags::READS_VCC | Flags::READS_M0)) <= 1 {
            return Ok(());
        }
        let mut reads = self.inst.srcs;
        if self.info.has(Flags::READS_VCC) {
            reads[3] = Operand::Vcc;
        } else if self.inst.form == Form::Sdwa && self.info.srcs[2] == Type::Mask {
            // An implied mask is a read of its own, even where a source names VCC too.
            reads[2] = Operand::Vcc;
        } else if self.info.has(Flags::READS_M0) {
            reads[3] = Operand::M0;
        } else if self.inst.op == Op::v_writelane_b32 && reads[1] == Operand::M0 {
            // As a lane select, M0 has a path of its own.
            reads[1] = Operand::None;
        }
        require(bus_reads(&reads) <= self.inst.op.constant_bus_limit(self.target), Problem::ConstantBus)
    }

    /// The code of `defs[0]`: the number of a vector register, or the code of a scalar one.
    pub(super) fn vector_def(&self) -> Result<u32, Problem> {
        let (op, def) = (self.inst.op, self.inst.defs[0]);
        if writes_only_exec(op, self.target) {
            require(def.is_none() || def == Operand::exec(self.wave), Problem::Def(0)).map(|()| codes::EXEC)
        } else if self.info.defs[0] == Type::Mask || self.info.has(Flags::SCALAR_RESULT) {
            let is_exec = matches!(def, Operand::ExecLo | Operand::ExecHi);
            let refused = is_exec && self.info.has(Flags::TRANSCENDENTAL)
                || def == Operand::M0 && self.info.has(Flags::VGPR_SOURCE);
            require(!refused, Problem::Def(0))?;
            self.scalar_def(0)
        } else {
            codes::vector(def, self.def_dwords(0), agpr_operands(op).0, self.target).ok_or(Problem::Def(0))
        }
    }

    /// The nine-bit code of a source.
    pub(super) fn vector_source(&self, index: usize) -> Result<u32, Problem> {
        let (op, info, source) = (self.inst.op, self.info, self.inst.srcs[index]);
        if info.srcs[index] == Type::Mask {
            return self.register_source(index);
        }
        let selects = info.has(Flags::SCALAR_SELECT) && index > 0;
        let vector_only = info.has(Flags::VGPR_SOURCE) && !selects;
        let scalar_only = !vector_only && info.has(Flags::SCALAR_SELECT | Flags::SCALAR_RESULT);
        if source.is_vector() {
            let number = codes::vector(source, self.source_dwords(index), agpr_operands(op).1, self.target);
            return number.filter(|_| !scalar_only).map(|number| FIRST_VGPR + number).ok_or(Problem::Source(index));
        }
        let refused = match source {
            Operand::Literal(_) if selects && info.has(Flags::ANY_LANE) => true,
            _ if op == Op::v_accvgpr_write_b32 => source.uses_constant_bus() && !self.target.has_unified_agprs(),
            _ => vector_only,
        };
        require(!refused, Problem::Source(index))?;
        self.scalar_source(index)
    }
}

/// The number of the VGPR with this code, for a field that holds nothing else.
pub(super) fn vgpr_number(code: u32, index: usize) -> Result<u32, Problem> {
    code.checked_sub(FIRST_VGPR).ok_or(Problem::Source(index))
}

impl Decoder {
    pub(super) fn vector(&self, words: &Words) -> Option<Inst> {
        let mut inst = if words.dword(0) >> 31 == 0 { self.short(words) } else { self.long(words) }?;
        let (def, source) = agpr_operands(inst.op);
        for (is_agpr, operand) in [(def, &mut inst.defs[0]), (source, &mut inst.srcs[0])] {
            if is_agpr && let Operand::Vgpr(first, count) = *operand {
                *operand = Operand::Agpr(first, count);
            }
        }
        Some(inst)
    }

    fn vector_def(&self, op: Op, code: u32) -> Operand {
        let info = op.info();
        let is_scalar = info.defs[0] == Type::Mask || info.has(Flags::SCALAR_RESULT);
        let dwords = if writes_only_exec(op, self.target) { 0 } else { info.defs[0].dwords(self.wave) };
        self.operand(if is_scalar { code } else { FIRST_VGPR + code }, dwords, 0)
    }
}

/// What a short form has in a slot of this type that it does not encode.
pub(super) fn implied(ty: Type, wave: WaveSize) -> Operand {
    if ty == Type::Mask { Operand::vcc(wave) } else { Operand::None }
}
