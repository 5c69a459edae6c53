//! What a piece of assembly does beside computing its results, and which registers it needs for itself.

use amdc_ir::{Error, Result};
use amdc_isa::{self as isa, Flags, Format, Inst, Op, Statement, Unit};

use super::{Operands, WIDEST, numbered, registers};
use crate::machine::mir::{Assembly, Bank, Constraint, Operand};
use crate::machine::select::Selector;

const BANKS: [Bank; Bank::COUNT] = [Bank::Scalar, Bank::Vector, Bank::Accumulator];
const MOST_REGISTERS: usize = 256;

/// The allocator needs some registers at the top of each file. A clobber of those is ignored if the text leaves them alone.
const KEPT_AT_TOP: u32 = 12;

/// Why waits, hazards or registers could not be kept right around `inst`.
fn obstacle(inst: &Inst) -> Option<&'static str> {
    use Op::*;
    Some(match inst.op {
        s_setpc_b64 | s_swappc_b64 | s_call_b64 => "it would leave the assembly",
        s_movrels_b32 | s_movrels_b64 | s_movreld_b32 | s_movreld_b64 | v_movreld_b32 | v_movrels_b32
        | v_movrelsd_b32 | s_set_gpr_idx_on | s_set_gpr_idx_mode => "its text does not say which registers are used",
        _ => return None,
    })
}

/// Whether all that it does is to write the registers that it names, SCC and VCC.
fn only_computes(inst: &Inst) -> bool {
    use isa::Operand::{Exec, ExecHi, ExecLo, FlatScratch, FlatScratchHi, FlatScratchLo, M0};
    let info = inst.op.info();
    let is_state =
        |def: &isa::Operand| matches!(def, Exec | ExecLo | ExecHi | M0 | FlatScratch | FlatScratchLo | FlatScratchHi);
    let reads_state = matches!(inst.op, Op::s_getreg_b32 | Op::s_sendmsg_rtn_b32 | Op::s_sendmsg_rtn_b64);
    match info.unit() {
        _ if info.has(Flags::WRITES_EXEC) || reads_state || inst.defs.iter().any(is_state) => false,
        Unit::Valu => true,
        Unit::Salu => info.format == Format::Sopc || !inst.defs[0].is_none(),
        _ => inst.op == Op::s_nop,
    }
}

impl Selector<'_> {
    /// Reads `assembly`, adds its clobbers to `defs`, and returns whether it must keep its place.
    pub(super) fn survey_assembly(
        &mut self,
        assembly: &Assembly,
        declared: &[isa::Operand],
        defs: &mut Operands,
        srcs: &Operands,
    ) -> Result<bool> {
        let (pos, stand_ins) = (self.e.pos, self.stand_ins(defs, srcs)?);
        let parsed = assembly.read(&stand_ins[..defs.len()], &stand_ins[defs.len()..], self.job.mode, pos)?;
        let mut has_effect = !assembly.moved_in.is_empty();
        for &(offset, statement) in &parsed.statements {
            let (Statement::Inst(inst) | Statement::Branch(inst, _)) = statement else { continue };
            if let Some(cause) = obstacle(&inst) {
                let name = inst.op.mnemonic(self.e.target);
                return Err(assembly.error(offset, format!("inline assembly cannot have `{name}`: {cause}"), pos));
            }
            if inst.op.info().has(Flags::BRANCH) && matches!(statement, Statement::Inst(_)) {
                let message = "a branch in inline assembly names a label, since waits may be added on the way";
                return Err(assembly.error(offset, message.into(), pos));
            }
            has_effect |= !only_computes(&inst);
            self.e.kernel.flat_scratch |= inst.op.info().format == Format::Scratch;
        }

        // A register that the text names is its own, whether or not a clobber says so.
        let mut clobbered = [[false; MOST_REGISTERS]; Bank::COUNT];
        for &(offset, register) in &parsed.registers {
            let Some((bank, first)) = numbered(register) else { continue };
            self.name_registers(register).map_err(|message| assembly.error(offset, message, pos))?;
            clobbered[bank as usize][first.into()..][..register.dwords().into()].fill(true);
        }
        for &register in declared {
            let Some((bank, first)) = numbered(register) else { continue };
            let end =
                (u32::from(first) + u32::from(register.dwords())).min(self.budget(bank).saturating_sub(KEPT_AT_TOP));
            (first.into()..end).for_each(|number| clobbered[bank as usize][number as usize] = true);
        }
        for (&(_, constraint), &register) in defs.iter().chain(srcs).zip(&stand_ins) {
            if let (Constraint::Fixed(_), Some((bank, first))) = (constraint, numbered(register)) {
                clobbered[bank as usize][first.into()..][..register.dwords().into()].fill(false);
            }
        }
        for (bank, clobbered) in BANKS.into_iter().zip(&clobbered).filter(|(_, clobbered)| clobbered.contains(&true)) {
            // A bank without virtual registers would not be allocated at all.
            self.e.kernel.new_reg(bank);
            let mut first = 0;
            for run in clobbered.chunk_by(bool::eq).flat_map(|run| run.chunks(WIDEST)) {
                defs.extend(
                    run[0].then(|| (registers(bank, first as u8, run.len() as u8).into(), Constraint::Clobber)),
                );
                first += run.len();
            }
        }
        if defs.len() > u8::MAX.into() {
            return Err(Error::new(
                pos,
                format!("inline assembly has at most {} results and runs of clobbers", u8::MAX),
            ));
        }
        Ok(has_effect)
    }

    fn budget(&self, bank: Bank) -> u32 {
        let mode = self.job.mode;
        [mode.max_sgprs(), mode.max_vgprs, mode.max_agprs][bank as usize]
    }

    /// Notes that the kernel must have these registers for its values.
    fn name_registers(&mut self, register: isa::Operand) -> std::result::Result<(), String> {
        let Some((bank, first)) = numbered(register) else { return Ok(()) };
        let (end, budget) = (u16::from(first) + u16::from(register.dwords()), self.budget(bank));
        if u32::from(end) > budget {
            let file = ["SGPRs", "VGPRs", "AGPRs"][bank as usize];
            return Err(format!("{register} lies beyond the {budget} {file} that this kernel may have"));
        }
        let named = &mut self.e.kernel.named_registers[bank as usize];
        if end > named.0 {
            *named = (end, self.e.pos);
        }
        Ok(())
    }

    /// Registers that the results and then the sources could be given. Refuses given ones that cannot be.
    fn stand_ins(&mut self, defs: &Operands, srcs: &Operands) -> Result<Vec<isa::Operand>> {
        let (mut all, mut next) = (Vec::<isa::Operand>::new(), [0u8; Bank::COUNT]);
        for (slot, &(operand, constraint)) in defs.iter().chain(srcs).enumerate() {
            let (bank, width) = self.shape_of(operand);
            let earlier = defs.iter().chain(srcs).take(slot).position(|&(other, _)| other == operand);
            let register = match (constraint, earlier) {
                (Constraint::Tied(def), _) => all[usize::from(def)],
                (Constraint::Fixed(first), _) => registers(bank, first, width),
                (_, Some(same)) => all[same],
                _ => {
                    // They go round, as they only have to exist.
                    let first = next[bank as usize].next_multiple_of(self.alignment(bank, width.into())) % 64;
                    next[bank as usize] = first + width;
                    registers(bank, first, width)
                }
            };
            let is_given = |slot: usize| match defs.iter().chain(srcs).nth(slot).map(|&(_, constraint)| constraint) {
                Some(Constraint::Tied(def)) => matches!(defs[usize::from(def)].1, Constraint::Fixed(_)),
                other => matches!(other, Some(Constraint::Fixed(_))),
            };
            if is_given(slot) {
                self.name_registers(register).map_err(|message| Error::new(self.e.pos, message))?;
                let mut peers = if slot < defs.len() { 0..slot } else { defs.len()..slot };
                if peers.any(|peer| is_given(peer) && overlap(all[peer], register)) {
                    return Err(Error::new(self.e.pos, format!("two constraints of this assembly ask for {register}")));
                }
            }
            all.push(register);
        }
        Ok(all)
    }

    fn shape_of(&self, operand: Operand) -> (Bank, u8) {
        let regs = self.e.kernel.regs(&operand);
        (self.e.kernel.bank(regs[0]), regs.len() as u8)
    }
}

fn overlap(a: isa::Operand, b: isa::Operand) -> bool {
    let span = |register| {
        numbered(register)
            .map(|(bank, first)| (bank, u16::from(first), u16::from(first) + u16::from(register.dwords())))
    };
    span(a).zip(span(b)).is_some_and(|(a, b)| a.0 == b.0 && a.1 < b.2 && b.1 < a.2)
}
