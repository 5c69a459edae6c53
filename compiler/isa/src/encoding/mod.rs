//! Instructions to bytes and back. Each file holds both directions for a group of formats.
//!
//! The encoder refuses whatever the hardware cannot hold: it takes each modifier out of a copy as it places it, and
//! none may be left. The decoder encodes what it has read and compares, so it accepts exactly what the encoder can
//! write, apart from bits that the hardware ignores.

mod codes;
mod dpp;
mod dual;
mod layout;
mod memory;
mod scalar;
mod vector;
mod words;

use crate::{Flags, Form, Format, Generation, Inst, Mods, Op, OpInfo, Operand, Target, Type, Unit, WaveSize};
use layout::Layout;
pub(crate) use memory::{TO_LDS, expected_comes_first, is_gws};
use words::Words;

/// What keeps an instruction from being encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The target lacks the instruction, or the wave size.
    #[error("the target lacks it")]
    Absent,
    /// The instruction lacks the form on this target, or is half of a pair.
    #[error("it has no such form")]
    Form,
    /// A result is of the wrong kind, width or alignment.
    #[error("result {0} does not suit it")]
    Def(usize),
    /// A source is of the wrong kind, width or alignment.
    #[error("source {0} does not suit it")]
    Source(usize),
    /// A modifier does not apply, or is out of range.
    #[error("a modifier does not suit it")]
    Modifier,
    /// The offset is out of range.
    #[error("the offset is out of range")]
    Offset,
    /// It reads more SGPRs and literals than the constant bus carries.
    #[error("it reads too many scalar values")]
    ConstantBus,
    /// It has two different literals.
    #[error("it has two different literals")]
    Literals,
    /// The halves of a dual-issue pair use the same register bank.
    #[error("both halves use the same register bank")]
    Banks,
}

/// An instruction that has no encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot encode `{}` for {target}: {problem}", inst.display(*target))]
pub struct EncodeError {
    /// The instruction.
    pub inst: Inst,
    /// The target.
    pub target: Target,
    /// The first thing found wrong.
    pub problem: Problem,
}

/// Bytes that are no instruction of ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The bytes end within the instruction.
    #[error("the code ends within an instruction")]
    Truncated,
    /// The table has no row for the first dword.
    #[error("unknown or unsupported instruction {0:#010x}")]
    Unknown(u32),
    /// The instruction is known, but breaks a rule or uses a field that we lack.
    #[error("invalid or unsupported `{0}`: {1}")]
    Invalid(Op, Problem),
}

/// One instruction on its way to bits.
struct Encoder<'a> {
    inst: &'a Inst,
    info: &'static OpInfo,
    target: Target,
    wave: WaveSize,
    /// The modifiers not yet placed.
    rest: Mods,
    words: Words,
}

impl<'a> Encoder<'a> {
    #[inline(always)]
    fn new(inst: &'a Inst, target: Target, wave: WaveSize) -> Result<Encoder<'a>, Problem> {
        let info = inst.op.info();
        require(wave == WaveSize::Wave64 || target.has_wave32(), Problem::Absent)?;
        if !inst.op.has_form(inst.form, target) {
            return Err(if inst.op.is_on(target) { Problem::Form } else { Problem::Absent });
        }
        let strays = |types: &[Type], operands: &[Operand]| {
            let is_stray = |(ty, operand): (&Type, &Operand)| (*ty == Type::None) & !operand.is_none();
            types.iter().zip(operands).rfold(0u8, |set, slot| set << 1 | u8::from(is_stray(slot)))
        };
        match (strays(&info.defs, &inst.defs), strays(&info.srcs, &inst.srcs)) {
            (0, 0) => {}
            (0, sources) => return Err(Problem::Source(sources.trailing_zeros() as usize)),
            (defs, _) => return Err(Problem::Def(defs.trailing_zeros() as usize)),
        }
        if let Some(tied) = info.tied_source() {
            require(inst.srcs[tied] == inst.defs[0], Problem::Source(tied))?;
        }
        Ok(Encoder { inst, info, target, wave, rest: inst.mods, words: Words::default() })
    }

    fn opcode(&self) -> u32 {
        self.inst.op.opcode(self.target).into()
    }

    fn finish(mut self) -> Result<Words, Problem> {
        require(self.rest.is_none() && !self.words.overflowed(), Problem::Modifier)?;
        if let Some(literal) = only_literal(&self.inst.srcs)? {
            self.words.push(literal);
        }
        Ok(self.words)
    }
}

fn require(condition: bool, problem: Problem) -> Result<(), Problem> {
    if condition { Ok(()) } else { Err(problem) }
}

fn only_literal(sources: &[Operand]) -> Result<Option<u32>, Problem> {
    sources.iter().try_fold(None, |found, source| match *source {
        Operand::Literal(bits) if found.is_some_and(|other| other != bits) => Err(Problem::Literals),
        Operand::Literal(bits) => Ok(Some(bits)),
        _ => Ok(found),
    })
}

/// Whether the source is a literal that the opcode implies.
pub(crate) fn always_literal(op: Op, index: usize) -> bool {
    match index {
        0 => op == Op::s_setreg_imm32_b32,
        1 => op.info().has(Flags::LITERAL_1),
        2 => op.info().has(Flags::LITERAL_2),
        _ => false,
    }
}

fn words(inst: &Inst, target: Target, wave: WaveSize) -> Result<Words, Problem> {
    let mut encoder = Encoder::new(inst, target, wave)?;
    match encoder.info.unit() {
        Unit::Salu | Unit::Control => encoder.scalar()?,
        Unit::Valu => encoder.vector()?,
        Unit::Smem | Unit::Ds | Unit::Vmem => encoder.memory()?,
    }
    encoder.finish()
}

/// Appends the bytes of an instruction, or nothing if it has none. For a dual-issue pair, see [`encode_dual`].
pub fn encode(inst: &Inst, target: Target, wave: WaveSize, out: &mut Vec<u8>) -> Result<(), EncodeError> {
    words(inst, target, wave).map(|words| words.append_to(out)).map_err(|problem| EncodeError {
        inst: *inst,
        target,
        problem,
    })
}

/// Appends the bytes of a dual-issue pair, in [`Form::DualX`] and [`Form::DualY`], for a wave of 32.
pub fn encode_dual(x: &Inst, y: &Inst, target: Target, out: &mut Vec<u8>) -> Result<(), EncodeError> {
    dual::words(x, y, target).map(|words| words.append_to(out)).map_err(|problem| EncodeError {
        inst: *x,
        target,
        problem,
    })
}

/// Whether two instructions, now in their native or VOP3 forms, can safely be a dual-issue pair in a wave of 32.
/// Whether one depends on the other is the caller's question.
pub fn can_dual(x: &Inst, y: &Inst, target: Target) -> bool {
    let plain = |inst: &Inst| !matches!(inst.form, Form::Sdwa | Form::Dpp | Form::Vop3Dpp);
    plain(x)
        && plain(y)
        && dual::has_safe_sources(x, y, target)
        && dual::words(&Inst { form: Form::DualX, ..*x }, &Inst { form: Form::DualY, ..*y }, target).is_ok()
}

/// Whether a VALU instruction in its native or VOP3 form can be encoded as VOP1, VOP2 or VOPC.
pub fn fits_short_form(inst: &Inst, target: Target) -> bool {
    if !matches!(inst.form, Form::Native | Form::Vop3) || !inst.op.has_short_form(target) {
        return false;
    }
    // Only a lane mask shows the wave size, and in a short form that is VCC.
    let wide = inst.defs.contains(&Operand::Vcc) || inst.srcs[2] == Operand::Vcc;
    let wave = if wide { WaveSize::Wave64 } else { target.default_wave_size() };
    is_plain_short(inst) || words(&Inst { form: Form::Native, ..*inst }, target, wave).is_ok()
}

/// The commonest case of [`fits_short_form`], which needs no trial: whole dwords, in slots that the form has.
fn is_plain_short(inst: &Inst) -> bool {
    let (info, is_dword) = (inst.op.info(), |ty: Type| matches!(ty, Type::B32 | Type::F32));
    let second_fits = match inst.srcs[1] {
        Operand::Vgpr(..) => is_dword(info.srcs[1]),
        other => other.is_none(),
    };
    matches!((inst.defs, inst.srcs[2]), ([Operand::Vgpr(..), Operand::None], Operand::None))
        && is_dword(info.defs[0])
        && is_dword(info.srcs[0])
        && second_fits
        && inst.mods.is_none()
}

/// The bytes that an instruction takes. Each half of a dual-issue pair counts 4, and 4 for its literal; where both
/// halves have the literal, the pair is 4 bytes shorter than the sum.
pub fn size(inst: &Inst, target: Target) -> usize {
    let dwords = match (inst.op.info().unit(), inst.form) {
        (Unit::Salu | Unit::Control, _) | (_, Form::DualX | Form::DualY) => 1,
        (Unit::Valu, Form::Native) if inst.op.has_short_form(target) => 1,
        (_, Form::Vop3Dpp | Form::ScatteredAddress) => 3,
        (Unit::Vmem, _) if target.generation() == Generation::Gfx12 => 3,
        _ => 2,
    };
    4 * (dwords + usize::from(inst.literal().is_some()))
}

/// What the decoder read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoded {
    /// The instruction, or the first of a dual-issue pair.
    pub inst: Inst,
    /// The second of a dual-issue pair.
    pub dual: Option<Inst>,
    /// The bytes taken.
    pub size: usize,
}

/// Reads the instructions of one target and wave size.
#[derive(Clone, Debug)]
pub struct Decoder {
    target: Target,
    wave: WaveSize,
    /// By format, then opcode.
    ops: Box<[Option<Op>]>,
}

const OPCODES: usize = 1 << 10;

impl Decoder {
    /// A decoder, with tables of its own.
    pub fn new(target: Target, wave: WaveSize) -> Decoder {
        let mut ops = vec![None; (Format::Image as usize + 1) * OPCODES];
        for &op in Op::ALL.iter().filter(|op| op.is_on(target)) {
            ops[op.info().format as usize * OPCODES + usize::from(op.opcode(target))] = Some(op);
        }
        Decoder { target, wave, ops: ops.into() }
    }

    /// The instruction that the bytes begin with.
    pub fn decode(&self, bytes: &[u8]) -> Result<Decoded, DecodeError> {
        if bytes.len() < 4 {
            return Err(DecodeError::Truncated);
        }
        let mut read = Words::from_bytes(bytes);
        let (inst, dual) = self.read(&mut read).ok_or(DecodeError::Unknown(read.dword(0)))?;
        let written = match &dual {
            Some(second) => dual::words(&inst, second, self.target),
            None => words(&inst, self.target, self.wave),
        };
        match written {
            _ if size(&inst, self.target) > bytes.len() => Err(DecodeError::Truncated),
            Ok(written) if written.size() > bytes.len() => Err(DecodeError::Truncated),
            Ok(written) if written.matches(&read) => Ok(Decoded { inst, dual, size: written.size() }),
            Ok(_) => Err(DecodeError::Invalid(inst.op, Problem::Modifier)),
            Err(problem) => Err(DecodeError::Invalid(inst.op, problem)),
        }
    }

    fn read(&self, words: &mut Words) -> Option<(Inst, Option<Inst>)> {
        let first = words.dword(0);
        if self.target.has_dual_issue() && self.wave == WaveSize::Wave32 && dual::begins(first) {
            return self.dual(words).map(|(x, y)| (x, Some(y)));
        }
        let inst = match Layout::begun_by(first, self.target) {
            Some((format, layout)) => self.memory(format, layout, words),
            None if first >> 30 == 2 => self.scalar(words),
            None => self.vector(words),
        };
        inst.map(|inst| (tie(inst), None))
    }

    /// The instruction with this opcode, so far without operands.
    fn blank(&self, format: Format, opcode: u32) -> Option<Inst> {
        self.ops[format as usize * OPCODES + opcode as usize].map(|op| Inst::new(op, &[], &[]))
    }
}

fn tie(mut inst: Inst) -> Inst {
    if let Some(tied) = inst.op.info().tied_source() {
        inst.srcs[tied] = inst.defs[0];
    }
    inst
}
