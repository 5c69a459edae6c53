//! Picks the shortest encoding of each instruction. The registers that it reads and writes stay the same.

use amdc_isa::{Flags, Form, Format, Inst, Kind, Mods, Number, Op, Operand, Target, Unit, fits_short_form};

use crate::abi::Mode;
use crate::machine::physical::{Code, Node, Role};

pub fn run(mode: &Mode, code: &mut Code) {
    for Node { inst, unit, role, .. } in code.nodes.iter_mut().filter(|node| !node.is_verbatim) {
        match unit {
            Unit::Valu if inst.form == Form::Vop3 => shorten_vector(inst, mode.target),
            Unit::Salu if *role == Role::Plain => scalar(inst, mode.target).into_iter().for_each(|short| *inst = short),
            _ => {}
        }
    }
}

/// The same instruction with its first two sources exchanged.
pub fn commuted(inst: &Inst, target: Target) -> Option<Inst> {
    let op = inst.op.commuted().filter(|op| op.is_on(target))?;
    let [a, b, c, d] = inst.srcs;
    Some(Inst { op, srcs: [b, a, c, d], mods: inst.mods.commuted(), ..*inst })
}

fn shorten_vector(inst: &mut Inst, target: Target) {
    if (inst.op.has_short_form(target) || multiply_add_forms(inst.op).is_some())
        && !take_short_form(inst, target)
        && let Some(mut other) = commuted(inst, target)
        && take_short_form(&mut other, target)
    {
        *inst = other;
    }
}

/// Changes nothing if `inst` does not fit one as it stands.
fn take_short_form(inst: &mut Inst, target: Target) -> bool {
    let (long, short) = (inst.op, short_multiply_add(inst, target).unwrap_or(inst.op));
    // The usual obstacle is quickly seen, and the encoder need not be asked.
    if !(inst.srcs[1].is_vector() || inst.srcs[1].is_none() || short.info().has(Flags::LITERAL_1)) {
        return false;
    }
    (inst.op, inst.form) = (short, Form::Native);
    let fits = fits_short_form(inst, target);
    if !fits {
        (inst.op, inst.form) = (long, Form::Vop3);
    }
    fits
}

/// The short forms of a multiply-add: accumulating, with a literal factor, and with a literal addend.
fn multiply_add_forms(op: Op) -> Option<[Option<Op>; 3]> {
    Some(match op {
        Op::v_fma_f32 => [Op::v_fmac_f32, Op::v_fmamk_f32, Op::v_fmaak_f32].map(Some),
        Op::v_fma_f16 => [Op::v_fmac_f16, Op::v_fmamk_f16, Op::v_fmaak_f16].map(Some),
        Op::v_mad_f32 => [Op::v_mac_f32, Op::v_madmk_f32, Op::v_madak_f32].map(Some),
        Op::v_fma_f64 => [Some(Op::v_fmac_f64), None, None],
        _ => return None,
    })
}

fn short_multiply_add(inst: &Inst, target: Target) -> Option<Op> {
    let [accumulating, literal_factor, literal_addend] = multiply_add_forms(inst.op)?;
    let op = match inst.srcs {
        _ if !inst.mods.is_none() => None,
        [_, _, addend, _] if addend == inst.defs[0] => accumulating,
        [_, Operand::Literal(_), Operand::Vgpr(..), _] => literal_factor,
        [_, Operand::Vgpr(..), Operand::Literal(_), _] => literal_addend,
        _ => None,
    };
    op.filter(|op| op.is_on(target))
}

/// The form with a 16-bit immediate in place of a literal.
fn scalar(inst: &Inst, target: Target) -> Option<Inst> {
    let literal = inst.literal()?;
    let inst =
        if matches!(inst.srcs[0], Operand::Literal(_)) { commuted(inst, target).unwrap_or(*inst) } else { *inst };
    let (info, signed) = (inst.op.info(), i16::try_from(literal as i32).is_ok());
    let in_place = signed && inst.defs[0] == inst.srcs[0];
    let (op, source) = match (inst.op, info.kind) {
        (Op::s_mov_b32, _) if signed => (Op::s_movk_i32, Operand::None),
        (Op::s_add_i32, _) if in_place => (Op::s_addk_i32, inst.srcs[0]),
        (Op::s_mul_i32, _) if in_place => (Op::s_mulk_i32, inst.srcs[0]),
        (_, Kind::Compare(cond, number))
            if info.format == Format::Sopc && matches!(inst.srcs[0], Operand::Sgpr(..)) =>
        {
            let fits = (number == Number::I32 && signed) || (number == Number::U32 && u16::try_from(literal).is_ok());
            (Op::s_cmpk(cond, number).filter(|_| fits)?, inst.srcs[0])
        }
        _ => return None,
    };
    let mods = Mods { imm: literal as u16, ..Mods::default() };
    op.is_on(target).then(|| Inst { mods, ..Inst::new(op, &inst.defs, &[source]) })
}
