//! Instructions to test with: a plain one for each row and form, and random changes to it.

use amdc_isa::slot::{ADDRESS, BASE, DATA, OFFSET};
use amdc_isa::*;
use fastrand::Rng;

/// The forms of an instruction that stands alone.
pub const FORMS: [Form; 6] = [Form::Native, Form::Vop3, Form::Sdwa, Form::Dpp, Form::Vop3Dpp, Form::ScatteredAddress];

/// The simplest valid instruction, by what the table says and not by asking the encoder.
pub fn plain(op: Op, form: Form, target: Target, wave: WaveSize) -> Inst {
    let info = op.info();
    let is_scalar = matches!(info.unit(), Unit::Salu | Unit::Control | Unit::Smem);
    let operand = |ty: Type, first: u8, scalar: bool| match ty {
        Type::None => Operand::None,
        Type::Mask => Operand::vcc(wave),
        _ if scalar || is_scalar => Operand::Sgpr(first, ty.dwords(wave)),
        _ => Operand::Vgpr(first, ty.dwords(wave).max(1)),
    };
    let is_scalar_source = |index: usize| match info.unit() {
        Unit::Vmem => index >= BASE,
        _ => info.has(Flags::SCALAR_SELECT | Flags::SCALAR_RESULT) && !(index == 0 && info.has(Flags::VGPR_SOURCE)),
    };
    let mut inst = Inst { form, ..Inst::new(op, &[], &[]) };
    inst.defs = info.defs.map(|ty| operand(ty, 16, info.has(Flags::SCALAR_RESULT)));
    inst.srcs = std::array::from_fn(|index| operand(info.srcs[index], 8 + 8 * index as u8, is_scalar_source(index)));
    match op {
        Op::s_setreg_imm32_b32 => inst.srcs[0] = Operand::Literal(3),
        _ if info.has(Flags::LITERAL_1) => inst.srcs[1] = Operand::Literal(1),
        _ if info.has(Flags::LITERAL_2) => inst.srcs[2] = Operand::Literal(1),
        Op::s_barrier_signal | Op::s_barrier_signal_isfirst => inst.srcs[0] = Operand::Int(-1),
        _ if info.name.starts_with("s_waitcnt_") && info.format == Format::Sopk => inst.srcs[0] = Operand::Null,
        Op::v_writelane_b32 => inst.srcs[1] = Operand::Int(5),
        Op::v_accvgpr_read_b32 => inst.srcs[0] = Operand::Agpr(3, 1),
        Op::v_accvgpr_write_b32 => inst.defs[0] = Operand::Agpr(3, 1),
        Op::v_accvgpr_mov_b32 => (inst.defs[0], inst.srcs[0]) = (Operand::Agpr(3, 1), Operand::Agpr(4, 1)),
        _ if op.matrix().is_some() => {
            let file = if target.has_agprs() { Operand::Agpr } else { Operand::Vgpr };
            (inst.defs[0], inst.srcs[2]) = (file(32, 1), file(64, 1));
        }
        _ if info.has(Flags::SWAPS) => inst.defs[1] = inst.srcs[0],
        _ if info.has(Flags::WRITES_EXEC) && !is_scalar && !target.cmpx_writes_sdst() => inst.defs[0] = Operand::None,
        _ if info.format == Format::Image => (inst.mods.dmask, inst.mods.dim) = (1, Dim::D2),
        _ if info.format == Format::Ds => inst.mods.gds = info.name.contains("gws"),
        _ if info.unit() == Unit::Vmem && !op.can_return(true, target) => inst.defs[0] = Operand::None,
        _ => {}
    }
    consistent(inst, target, wave)
}

/// Makes the operands that depend on others agree with them, as the decoder would have them.
fn consistent(mut inst: Inst, target: Target, wave: WaveSize) -> Inst {
    let matrix_dwords = inst.matrix_dwords(target, wave);
    let addresses = inst.image_addresses();
    let (info, mods) = (inst.op.info(), &mut inst.mods);
    let resized = |operand, count: u8| match operand {
        _ if count == 0 => Operand::None,
        Operand::Vgpr(first, _) => Operand::Vgpr(first, count),
        Operand::Agpr(first, _) => Operand::Agpr(first, count),
        _ => Operand::Vgpr(2, count),
    };
    let address = inst.srcs[ADDRESS];
    match info.format {
        _ if info.kind == Kind::CacheControl => {}
        Format::Global => inst.srcs[ADDRESS] = resized(address, 1 + u8::from(inst.srcs[BASE].is_none())),
        Format::Scratch if !target.has_scratch_with_both_addresses() && !address.is_none() => {
            inst.srcs[BASE] = Operand::None
        }
        Format::Smem if inst.srcs[OFFSET] == Operand::Null => inst.srcs[OFFSET] = Operand::None,
        Format::Buffer => {
            inst.srcs[ADDRESS] = resized(address, u8::from(mods.offen) + u8::from(mods.idxen));
            if matches!(inst.srcs[OFFSET], Operand::None | Operand::Null) {
                inst.srcs[OFFSET] = Operand::Int(0);
            }
            if info.stores() && !inst.defs[0].is_none() {
                inst.defs[0] = resized(inst.srcs[DATA], info.defs[0].dwords(WaveSize::Wave64));
            }
        }
        Format::Image => {
            let has_dim = target.generation() >= Generation::Gfx10;
            let data = if info.stores() { &mut inst.srcs[DATA] } else { &mut inst.defs[0] };
            *data = resized(*data, mods.dmask.count_ones() as u8);
            mods.unorm &= target.has_image_unorm() || info.kind == Kind::Sample;
            if !has_dim {
                mods.dim = if mods.dim.is_array() { Dim::D1Array } else { Dim::D1 };
            }
            let is_whole = has_dim && inst.form == Form::Native;
            inst.srcs[ADDRESS] = resized(address, if is_whole { addresses } else { 1 });
            if inst.form == Form::ScatteredAddress {
                mods.more_addresses =
                    [(2, 0), (3, 77), (4, 9)].map(|(count, vgpr)| if count <= addresses { vgpr } else { 0 });
            }
        }
        _ => {}
    }
    if matches!(info.kind, Kind::Atomic(..)) {
        (mods.cache.glc, mods.cache.th) = (false, mods.cache.th & !1);
    }
    if let Some([a, b, c]) = matrix_dwords {
        let [first, second, addend, _] = &mut inst.srcs;
        for (operand, count) in [(first, a), (second, b), (addend, c), (&mut inst.defs[0], c)] {
            *operand = if operand.is_vector() { resized(*operand, count) } else { *operand };
        }
    }
    if let Some(tied) = info.tied_source() {
        inst.srcs[tied] = inst.defs[0];
    }
    if info.has(Flags::SWAPS) {
        (inst.srcs[0], inst.srcs[1]) = (inst.defs[1], inst.defs[0]);
    }
    inst
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn any_operand(rng: &mut Rng, ty: Type, wave: WaveSize) -> Operand {
    use Operand::*;
    let count = ty.dwords(wave).max(1);
    let special = [
        Vcc,
        VccLo,
        VccHi,
        Exec,
        ExecLo,
        ExecHi,
        FlatScratch,
        FlatScratchLo,
        FlatScratchHi,
        M0,
        Null,
        Scc,
        SharedBase,
        SharedLimit,
        PrivateBase,
        PrivateLimit,
    ];
    let literal = if rng.u8(..4) == 0 { pick(rng, &[0, 7, !0, 0x3f80_0000, 0x3c00, 0x3ff0_0000]) } else { rng.u32(..) };
    match rng.u8(..14) {
        0..4 => Vgpr(rng.u8(..), count),
        4..7 => Sgpr(rng.u8(..110), count),
        7 => Agpr(rng.u8(..), count),
        8 => Ttmp(rng.u8(..18), count),
        9 => pick(rng, &special),
        10 => Int(rng.i8(-18..67)),
        11 => Float(pick(rng, &InlineFloat::ALL)),
        12 => Literal(if rng.bool() { literal & 0xffff } else { literal }),
        _ => None,
    }
}

fn change_alu_modifier(mods: &mut Mods, rng: &mut Rng) {
    use DppControl::*;
    let (bit, count) = (1 << rng.u8(..4), rng.u8(..17));
    let counted = [Quad(rng.u8(..)), RowShl(count), RowShr(count), RowRor(count), RowShare(count), RowXmask(count)];
    let fixed = [WaveShl, WaveRol, WaveShr, WaveRor, RowMirror, RowHalfMirror, RowBcast15, RowBcast31];
    match rng.u8(..20) {
        0 => mods.neg ^= bit,
        1 => mods.abs ^= bit,
        2 => mods.neg_hi ^= bit,
        3 | 4 => mods.op_sel ^= bit,
        5 => mods.hi_from_lo ^= bit,
        6 => mods.mix_f16 ^= bit,
        7 => mods.clamp ^= true,
        8 => mods.omod = pick(rng, &[Omod::None, Omod::Mul2, Omod::Mul4, Omod::Div2]),
        9 => mods.src_sel[rng.usize(..2)] = pick(rng, &Sel::ALL),
        10 => mods.sext ^= bit,
        11 => mods.dst_sel = pick(rng, &Sel::ALL),
        12 => mods.dst_unused = pick(rng, &[DstUnused::Pad, DstUnused::Sext, DstUnused::Preserve]),
        13 => mods.dpp.control = pick(rng, &counted),
        14 => mods.dpp.control = pick(rng, &fixed),
        15 => mods.dpp = Dpp { control: Octet([rng.u8(..), rng.u8(..), rng.u8(..)]), ..Dpp::default() },
        16 => (mods.dpp.rows_off, mods.dpp.banks_off) = (count, rng.u8(..17)),
        17 => mods.dpp.bound_ctrl ^= true,
        18 => mods.dpp.fetch_inactive ^= true,
        _ => mods.imm = rng.u16(..) >> rng.u8(..16),
    }
}

fn change_memory_modifier(mods: &mut Mods, rng: &mut Rng) {
    match rng.u8(..15) {
        0..3 => mods.offset = rng.i32(..) >> rng.u8(6..28),
        3 => mods.offset1 = rng.u8(..),
        4 => mods.cache.glc ^= true,
        5 => mods.cache.slc ^= true,
        6 => mods.cache.dlc ^= true,
        7 => mods.cache.sc1 ^= true,
        8 => mods.cache.th = rng.u8(..9),
        9 => mods.cache.scope = pick(rng, &[CacheScope::Cu, CacheScope::Se, CacheScope::Device, CacheScope::System]),
        10 => mods.offen ^= true,
        11 => mods.idxen ^= true,
        12 => mods.dmask = rng.u8(..18),
        13 => mods.dim = pick(rng, &Dim::ALL),
        _ => mods.unorm ^= true,
    }
}

/// The instruction with one operand or modifier changed at random. It may well be invalid.
pub fn changed(mut inst: Inst, target: Target, wave: WaveSize, rng: &mut Rng) -> Inst {
    let info = inst.op.info();
    let (def, source) = (rng.usize(..3) / 2, rng.usize(..info.source_count().max(1)));
    match (rng.u8(..6), info.unit()) {
        (0, _) if !inst.defs[def].is_none() => inst.defs[def] = any_operand(rng, info.defs[def], wave),
        (1 | 2, _) => inst.srcs[source] = any_operand(rng, info.srcs[source], wave),
        (3, Unit::Salu | Unit::Control) => inst.mods.imm = rng.u16(..) >> rng.u8(..16),
        (3, _) if inst.op.matrix().is_some() => inst.mods.imm = rng.u16(..1100) & rng.u16(..),
        (4, _) if inst.op.matrix().is_some() && rng.bool() => {
            let file = pick(rng, &[Operand::Vgpr as fn(u8, u8) -> Operand, Operand::Agpr]);
            (inst.defs[0], inst.srcs[2]) = (file(rng.u8(..), 1), file(rng.u8(..), 1));
        }
        (_, Unit::Smem | Unit::Ds | Unit::Vmem) => change_memory_modifier(&mut inst.mods, rng),
        _ => change_alu_modifier(&mut inst.mods, rng),
    }
    consistent(inst, target, wave)
}
