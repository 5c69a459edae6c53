//! What can be told from an instruction alone: where its operands are, what it reads and writes, and whether the
//! descriptor and the hardware allow it.

use amdc_isa::{DstUnused, Flags, Form, Format, Inst, Kind, Mods, Op, Operand, Part, Sel, Type, Wait, slot};

use crate::check::matrix::Mma;
use crate::effects::{EXEC, Effects, FLAT_SCRATCH, M0, M0_BIT, Role, Sgprs, Span, TTMP, Unit, VCC, VCC_BITS};
use crate::fault::{Outcome, fault};
use crate::hardware::{Family, Hardware};
use crate::spaces::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::wave::Place;

/// The message that hands a wave's VGPRs back early, from gfx11.
pub(crate) const DEALLOC_VGPRS: u16 = 3;
/// The trap that ends a launch.
const ABORT: u16 = 2;

/// Where the operands of an [`Inst`] are, slot by slot.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Operands {
    pub defs: [Place; 2],
    pub srcs: [Place; 4],
}

/// Finds the operands of an instruction of `size` bytes, and adds what it does to `effects`.
pub(crate) fn analyse(inst: &Inst, size: u64, hardware: &Hardware, effects: &mut Effects) -> Outcome<Operands> {
    let (info, mods) = (inst.op.info(), &inst.mods);
    let mut operands = Operands::default();
    for (index, (&operand, ty)) in inst.srcs.iter().zip(info.srcs).enumerate() {
        let (place, sgprs) = locate(operand, ty, hardware)?;
        operands.srcs[index] = place;
        // What an instruction only keeps in some lanes, it does not read.
        if info.tied_source() == Some(index) && info.has(Flags::SCALAR_SELECT) {
            continue;
        }
        effects.sgpr_reads |= sgprs;
        effects.mask_reads |= if ty == Type::Mask { sgprs } else { 0 };
        effects.lane_select |= if index == 1 && info.has(Flags::ANY_LANE) { sgprs } else { 0 };
        effects.vgpr_reads.extend(span(place, source_half(inst, index), hardware));
    }
    for (index, (&operand, ty)) in inst.defs.iter().zip(info.defs).enumerate() {
        let (place, sgprs) = locate(operand, ty, hardware)?;
        operands.defs[index] = place;
        effects.sgpr_writes |= sgprs;
        effects.vgpr_writes.extend(span(place, result_half(inst), hardware));
    }
    add_implicit_operands(inst, hardware, effects)?;
    effects.unit = unit(inst);
    effects.role = role(inst, size, hardware);
    effects.wait_states = if inst.op == Op::s_nop { (mods.imm & 15) as u8 + 1 } else { 1 };
    effects.stores = info.stores();
    effects.dpp = matches!(inst.form, Form::Dpp | Form::Vop3Dpp);
    let result_select = if matches!(info.kind, Kind::Convert(_)) { 0b1100 } else { Mods::DST_HI };
    effects.shifts_result =
        mods.dst_sel != Sel::Dword || (info.format == Format::Vop && mods.op_sel & result_select != 0);
    effects.offset_in_sgpr = matches!(operands.srcs[slot::OFFSET], Place::Sgpr(_));
    effects.late_data = match (info.format, operands.srcs[slot::DATA]) {
        (Format::Ds | Format::Image, _) => None,
        (_, data @ Place::Rows(_, 3..)) if info.stores() => span(data, None, hardware),
        _ => None,
    };
    effects.mma = mma(inst, &operands, hardware)?;
    check_errata(inst, hardware)?;
    Ok(operands)
}

fn mma(inst: &Inst, operands: &Operands, hardware: &Hardware) -> Outcome<Option<Box<Mma>>> {
    let Some(matrix) = inst.op.matrix().and_then(|matrix| matrix.resolved(&inst.mods)) else { return Ok(None) };
    let [a, b, addend, result] = [operands.srcs[0], operands.srcs[1], operands.srcs[2], operands.defs[0]]
        .map(|place| span(place, None, hardware).unwrap_or_default());
    let in_stages = hardware.is_rdna() || result.rows().len() > 4;
    if in_stages && result != addend && [a, b, addend].iter().any(|source| source.meets(result)) {
        return fault!(Register, "the result of a matrix instruction overlaps a source that it has yet to read");
    }
    let (class, passes) = (inst.op.hazard_class(hardware.target), (matrix.cycles(hardware.target) / 4) as u8);
    Ok(Some(Box::new(Mma { class, passes, factors: [a, b], addend, result })))
}

/// The place of an operand, and the scalar registers in it.
fn locate(operand: Operand, ty: Type, hardware: &Hardware) -> Outcome<(Place, Sgprs)> {
    let count = usize::from(operand.dwords());
    let aperture = |high: u32, low: u32| {
        let address = if ty.dwords(hardware.wave) == 2 { u64::from(high) << 32 } else { 0 };
        Ok((Place::Constant(address | u64::from(low)), 0))
    };
    let (first, end) = match operand {
        Operand::None | Operand::Null => return Ok((Place::None, 0)),
        Operand::Vgpr(first, _) => return Ok((rows(first.into(), count, 0..hardware.vgprs, hardware)?, 0)),
        Operand::Agpr(first, _) => return Ok((rows(first.into(), count, hardware.vgprs..hardware.rows, hardware)?, 0)),
        Operand::Scc => return Ok((Place::Scc, 0)),
        Operand::SharedBase => return aperture(SHARED_APERTURE, 0),
        Operand::SharedLimit => return aperture(SHARED_APERTURE, u32::MAX),
        Operand::PrivateBase => return aperture(PRIVATE_APERTURE, 0),
        Operand::PrivateLimit => return aperture(PRIVATE_APERTURE, u32::MAX),
        Operand::Int(_) | Operand::Float(_) | Operand::Literal(_) => {
            return Ok((Place::Constant(operand.value(ty).unwrap_or(0)), 0));
        }
        Operand::Sgpr(first, _) => (first.into(), hardware.target.addressable_sgprs() as usize),
        Operand::Ttmp(first, _) => (TTMP + usize::from(first), M0),
        Operand::Vcc | Operand::VccLo => (VCC, TTMP),
        Operand::VccHi => (VCC + 1, TTMP),
        Operand::Exec | Operand::ExecLo => (EXEC, 128),
        Operand::ExecHi => (EXEC + 1, 128),
        Operand::FlatScratch | Operand::FlatScratchLo => (FLAT_SCRATCH, VCC),
        Operand::FlatScratchHi => (FLAT_SCRATCH + 1, VCC),
        Operand::M0 => (M0, EXEC),
    };
    if first + count > end || first % count.next_power_of_two().min(4) != 0 {
        return fault!(Register, "a tuple of {count} SGPRs cannot start at s{first}");
    }
    let place = if count == 2 { Place::SgprPair(first as u8) } else { Place::Sgpr(first as u8) };
    Ok((place, ((1 << count) - 1) << first))
}

fn rows(first: usize, count: usize, file: std::ops::Range<usize>, hardware: &Hardware) -> Outcome<Place> {
    let letter = if file.start == 0 { 'v' } else { 'a' };
    if first + count > file.len() {
        return fault!(Register, "{letter}{} is beyond the descriptor's count of {}", first + count - 1, file.len());
    }
    if count > 1 && first % 2 == 1 && matches!(hardware.family, Family::Cdna2 | Family::Cdna3) {
        return fault!(Register, "the tuple at {letter}{first} has to start at an even register");
    }
    Ok(Place::Rows((file.start + first) as u16, count as u8))
}

/// The registers of a place. From gfx11 each half of a register is a value of its own.
fn span(place: Place, high_half: Option<bool>, hardware: &Hardware) -> Option<Span> {
    let Place::Rows(first, count) = place else { return None };
    Some(match high_half {
        Some(high) if hardware.family >= Family::Rdna3 => Span::half(first.into(), high),
        _ => Span::whole(first.into(), count.into()),
    })
}

/// Whether source `index` is the high half of its register, if it is one half only.
pub(crate) fn source_half(inst: &Inst, index: usize) -> Option<bool> {
    let (info, mods) = (inst.op.info(), &inst.mods);
    let selected = mods.op_sel >> index & 1 != 0;
    match info.kind {
        Kind::Store(transfer) if index == slot::DATA && transfer.bytes <= 2 => Some(transfer.part == Part::High),
        _ if info.has(Flags::MIX) => (mods.mix_f16 >> index & 1 != 0).then_some(selected),
        _ if info.srcs[index].is_packed() => (selected != (mods.hi_from_lo >> index & 1 != 0)).then_some(selected),
        _ if info.tied_source() == Some(index) => result_half(inst),
        _ => info.srcs[index].is_16_bit().then_some(selected),
    }
    .filter(|_| info.srcs[index] != Type::F32x2)
}

/// Whether the result goes to the high half of its register, if to one half only.
pub(crate) fn result_half(inst: &Inst) -> Option<bool> {
    let info = inst.op.info();
    match info.kind {
        Kind::Load(transfer) => (transfer.part != Part::Whole).then_some(transfer.part == Part::High),
        _ if info.has(Flags::WRITES_HALF) => Some(matches!(inst.op, Op::v_fma_mixhi_f16 | Op::v_mad_mixhi_f16)),
        _ => info.defs[0].is_16_bit().then_some(inst.mods.op_sel & Mods::DST_HI != 0),
    }
}

fn add_implicit_operands(inst: &Inst, hardware: &Hardware, effects: &mut Effects) -> Outcome {
    let info = inst.op.info();
    let mask: Sgprs = if hardware.lanes == 64 { 3 } else { 1 };
    let when = |condition: bool, sgprs: Sgprs| if condition { sgprs } else { 0 };
    let checks_lds = info.format == Format::Ds && hardware.family == Family::Gcn3 && (info.loads() || info.stores());
    let vcc = when(info.has(Flags::READS_VCC), mask << VCC);
    let scalar_exec = info.has(Flags::READS_EXEC) && matches!(unit(inst), Unit::Salu | Unit::Control);
    effects.sgpr_reads |= vcc | when(info.has(Flags::READS_M0) || checks_lds, M0_BIT) | when(scalar_exec, mask << EXEC);
    // gfx803's trap handler reads the address of the queue there.
    effects.sgpr_reads |= when(inst.op == Op::s_trap && hardware.family == Family::Gcn3, 3);
    effects.mask_reads |= vcc;
    effects.implicit_writes =
        when(info.has(Flags::WRITES_EXEC), mask << EXEC) | when(info.has(Flags::WRITES_M0), M0_BIT);
    effects.sgpr_writes |= effects.implicit_writes;
    if inst.mods.dst_unused == DstUnused::Preserve && inst.mods.dst_sel != Sel::Dword {
        effects.vgpr_reads.extend(effects.vgpr_writes.first().copied());
    }
    if inst.form == Form::ScatteredAddress {
        for &vgpr in inst.mods.more_addresses.iter().take(usize::from(inst.image_addresses()) - 1) {
            effects.vgpr_reads.extend(span(rows(vgpr.into(), 1, 0..hardware.vgprs, hardware)?, None, hardware));
        }
    }
    Ok(())
}

fn unit(inst: &Inst) -> Unit {
    match inst.op.info().format {
        _ if matches!(
            inst.op,
            Op::s_waitcnt_vscnt | Op::s_waitcnt_vmcnt | Op::s_waitcnt_expcnt | Op::s_waitcnt_lgkmcnt
        ) =>
        {
            Unit::Control
        }
        Format::Sop1 | Format::Sop2 | Format::Sopk | Format::Sopc => Unit::Salu,
        Format::Sopp => Unit::Control,
        Format::Smem => Unit::Smem,
        Format::Vop | Format::Vop3p => Unit::Valu,
        Format::Ds => Unit::Lds,
        Format::Flat => Unit::Flat,
        Format::Global | Format::Scratch => Unit::Segment,
        Format::Buffer | Format::Image => Unit::Buffer,
    }
}

fn role(inst: &Inst, size: u64, hardware: &Hardware) -> Role {
    let (info, mods) = (inst.op.info(), &inst.mods);
    if let Some(wait) = Wait::of(inst, hardware.target) {
        let all = [wait.load, wait.ds, wait.exp] == [Some(0); 3];
        return Role::Wait { all, scalar: wait.km == Some(0), stores: wait.store == Some(0) };
    }
    let moves_relative =
        matches!(inst.op, Op::s_movrels_b32 | Op::s_movrels_b64 | Op::s_movreld_b32 | Op::s_movreld_b64);
    match inst.op {
        Op::s_nop => Role::Nop,
        Op::s_trap if mods.imm == ABORT => Role::Trap,
        Op::s_endpgm => Role::End,
        Op::s_swappc_b64 | Op::s_call_b64 => Role::Call,
        Op::s_waitcnt_depctr => Role::WaitAlu(mods.imm),
        Op::s_setreg_b32 | Op::s_setreg_imm32_b32 => Role::SetReg(mods.imm as u8 & 63),
        Op::s_getreg_b32 => Role::GetReg(mods.imm as u8 & 63),
        Op::s_denorm_mode => Role::DenormMode,
        Op::s_sendmsg if hardware.family >= Family::Rdna3 && mods.imm == DEALLOC_VGPRS => Role::DeallocVgprs,
        Op::s_sendmsg | Op::s_sendmsghalt => Role::EarlyM0,
        Op::ds_gws_init => Role::Gws,
        Op::v_nop => Role::VectorNop,
        Op::v_fma_f64 | Op::v_fmac_f64 => Role::FmaF64,
        Op::v_div_fmas_f32 | Op::v_div_fmas_f64 => Role::DivFmas,
        Op::v_readlane_b32 | Op::v_readfirstlane_b32 => Role::ReadLane,
        Op::v_writelane_b32 => Role::WriteLane,
        Op::v_accvgpr_read_b32 => Role::AccRead,
        Op::v_accvgpr_write_b32 => Role::AccWrite,
        _ if moves_relative && hardware.family != Family::Gcn3 => Role::EarlyM0,
        _ if matches!(info.kind, Kind::LoadToLds(_)) && hardware.family != Family::Gcn3 => Role::EarlyM0,
        _ if inst.op.matrix().is_some() && hardware.is_rdna() => Role::Wmma,
        _ if inst.op.matrix().is_some() => Role::Mfma,
        _ if info.has(Flags::PERMLANE) => Role::Permlane,
        _ if info.has(Flags::DOT) => Role::Dot(inst.op as u16),
        _ if info.has(Flags::TRANSCENDENTAL) => Role::Transcendental,
        _ if info.has(Flags::BRANCH) => Role::Branch,
        _ if matches!(info.kind, Kind::Atomic(_, number) if number.is_float()) && info.format != Format::Ds => {
            Role::FloatAtomic
        }
        _ if inst.form == Form::ScatteredAddress && size >= 16 => Role::LongScatteredImage,
        _ if info.format == Format::Buffer && mods.offset & 6 != 0 => Role::OddOffsetBuffer,
        _ => Role::Other,
    }
}

/// Refuses what one GPU is known to get wrong. The names are those of LLVM's subtarget features.
fn check_errata(inst: &Inst, hardware: &Hardware) -> Outcome {
    let wide_shift = inst.op.info().has(Flags::SHIFT64);
    let last_vgpr = matches!(inst.srcs[0], Operand::Vgpr(vgpr, _) if usize::from(vgpr) + 1 == hardware.rows);
    let shift_bug = hardware.family == Family::Cdna2 || hardware.family == Family::Cdna3 && hardware.newer_errata;
    let scales = matches!(inst.op, Op::v_div_scale_f32 | Op::v_div_scale_f64);
    match hardware.family {
        _ if scales && !inst.srcs[1..3].contains(&inst.srcs[0]) => {
            fault!(Register, "the first source of v_div_scale must be one of the other two (see LLVM's verifier)")
        }
        _ if shift_bug && wide_shift && last_vgpr => {
            fault!(Hazard, "a 64-bit shift takes its amount from the last VGPR (see LLVM's fixShift64HighRegBug)")
        }
        Family::Rdna1 if inst.op.info().has(Flags::BRANCH) && inst.mods.imm == 0x3f => {
            fault!(Hazard, "a branch by 0x3f dwords (see LLVM's offset-3f-bug)")
        }
        _ => Ok(()),
    }
}

/// Checks that a VALU instruction, or a pair, can get all its sources at once.
pub(crate) fn check_sources(first: &Inst, second: Option<&Inst>, hardware: &Hardware) -> Outcome {
    let info = first.op.info();
    // The lane select of `v_writelane` has a way of its own when it is M0.
    if unit(first) != Unit::Valu || first.op == Op::v_writelane_b32 && first.srcs[1] == Operand::M0 {
        return Ok(());
    }
    let vcc = info.has(Flags::READS_VCC).then_some(Operand::vcc(hardware.wave));
    let sources = first.srcs.into_iter().chain(second.into_iter().flat_map(|second| second.srcs)).chain(vcc);
    let mut scalars: smallvec::SmallVec<[Operand; 8]> = smallvec::SmallVec::new();
    for source in sources.filter(|source| source.uses_constant_bus()) {
        if !scalars.contains(&source) {
            scalars.push(source);
        }
    }
    let limit = first.op.constant_bus_limit(hardware.target);
    if scalars.len() > limit {
        return fault!(Register, "{} scalar sources, where the constant bus carries {limit}", scalars.len());
    }
    let Some(second) = second else { return Ok(()) };
    let bank = |inst: &Inst, index: usize| match inst.srcs[index] {
        Operand::Vgpr(vgpr, _) => Some(vgpr % if index == 2 { 2 } else { 4 }),
        _ => None,
    };
    // From gfx12, the second of two moves reads through the port of source 2.
    let two_moves = hardware.family == Family::Rdna4 && first.op == Op::v_mov_b32 && second.op == Op::v_mov_b32;
    let shared = |&index: &usize| hardware.family == Family::Rdna4 && first.srcs[index] == second.srcs[index];
    let clash = |&index: &usize| bank(first, index).is_some() && bank(first, index) == bank(second, index);
    if let Some(index) = (0..3).filter(clash).find(|index| !two_moves && !shared(index)) {
        return fault!(Register, "source {index} of both halves of the pair is in the same VGPR bank");
    }
    let one_parity = |&index: &usize| bank(first, index).zip(bank(second, index)).is_some_and(|(a, b)| a % 2 == b % 2);
    match (0..2).find(one_parity).filter(|_| hardware.family == Family::Rdna3 && hardware.newer_errata) {
        Some(index) => fault!(
            Hazard,
            "source {index} of both halves of the pair has the same parity (see LLVM's vopd-interlock-hazard)"
        ),
        None => Ok(()),
    }
}

/// The SGPRs that the code has been seen to need. Before gfx10, VCC and FLAT_SCRATCH come out of the same allocation.
#[derive(Default)]
pub(crate) struct SgprUse(Sgprs);

impl SgprUse {
    pub fn add(&mut self, effects: &Effects, hardware: &Hardware) -> Outcome {
        self.0 |= effects.sgpr_reads | effects.sgpr_writes;
        let named = 128 - (self.0 & ((1 << FLAT_SCRATCH) - 1)).leading_zeros();
        let special = if self.0 >> FLAT_SCRATCH & 3 != 0 { 6 } else { 2 * u32::from(self.0 & VCC_BITS != 0) };
        let count = hardware.descriptor.sgprs;
        if !hardware.is_rdna() && named + special > count {
            return fault!(
                Register,
                "{named} SGPRs and {special} special ones are beyond the descriptor's count of {count}"
            );
        }
        Ok(())
    }
}
