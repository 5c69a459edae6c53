//! The operands of scalar instructions, and the names that 16-bit immediates are spelt with.

use std::ops::RangeInclusive;

use super::line::{Binder, Modifier, Setting, Value};
use super::{Result, constants, refuse};
use crate::Revision::{self, *};
use crate::print::unused_alu_bits;
use crate::{AluWait, Flags, Op, Type, Wait};

/// Names with their numbers, and the revisions that have them.
type Names = &'static [(&'static str, u16, RangeInclusive<Revision>)];

const HARDWARE_REGISTERS: Names = &[
    ("HW_REG_MODE", 1, Gfx803..=Gfx1200),
    ("HW_REG_STATUS", 2, Gfx803..=Gfx1200),
    ("HW_REG_TRAPSTS", 3, Gfx803..=Gfx1150),
    ("HW_REG_HW_ID", 4, Gfx803..=Gfx950),
    ("HW_REG_GPR_ALLOC", 5, Gfx803..=Gfx1200),
    ("HW_REG_LDS_ALLOC", 6, Gfx803..=Gfx1200),
    ("HW_REG_IB_STS", 7, Gfx803..=Gfx1200),
    ("HW_REG_SH_MEM_BASES", 15, Gfx900..=Gfx1150),
    ("HW_REG_XCC_ID", 20, Gfx942..=Gfx950),
    ("HW_REG_FLAT_SCR_LO", 20, Gfx1010..=Gfx1150),
    ("HW_REG_FLAT_SCR_HI", 21, Gfx1010..=Gfx1150),
    ("HW_REG_HW_ID1", 23, Gfx1010..=Gfx1200),
    ("HW_REG_HW_ID", 23, Gfx1010..=Gfx1030),
    ("HW_REG_HW_ID2", 24, Gfx1010..=Gfx1200),
    ("HW_REG_SHADER_CYCLES", 29, Gfx1030..=Gfx1150),
    ("HW_REG_SHADER_CYCLES_LO", 29, Gfx1200..=Gfx1200),
    ("HW_REG_SHADER_CYCLES_HI", 30, Gfx1200..=Gfx1200),
];

const MESSAGES: Names = &[
    ("MSG_INTERRUPT", 1, Gfx803..=Gfx1200),
    ("MSG_DEALLOC_VGPRS", 3, Gfx1100..=Gfx1200),
    ("MSG_GET_DOORBELL", 10, Gfx900..=Gfx1030),
    ("MSG_RTN_GET_DOORBELL", 128, Gfx1100..=Gfx1200),
    ("MSG_RTN_GET_DDID", 129, Gfx1100..=Gfx1200),
    ("MSG_RTN_GET_TMA", 130, Gfx1100..=Gfx1200),
    ("MSG_RTN_GET_REALTIME", 131, Gfx1100..=Gfx1200),
];

/// In the order of their codes.
const DEPENDENCIES: [&str; 12] = [
    "NO_DEP",
    "VALU_DEP_1",
    "VALU_DEP_2",
    "VALU_DEP_3",
    "VALU_DEP_4",
    "TRANS32_DEP_1",
    "TRANS32_DEP_2",
    "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1",
    "SALU_CYCLE_1",
    "SALU_CYCLE_2",
    "SALU_CYCLE_3",
];
const SKIPS: [&str; 6] = ["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];

impl Binder<'_> {
    pub fn scalar(&mut self) -> Result<()> {
        let (op, info) = (self.inst.op, self.inst.op.info());
        let imm_is_first = matches!(op, Op::s_setreg_b32 | Op::s_setreg_imm32_b32);
        if info.defs[0] != Type::None {
            self.def(0)?;
        }
        if imm_is_first {
            self.inst.mods.imm = self.immediate()?;
        }
        (0..info.encoded_sources()).try_for_each(|slot| self.source(slot))?;
        if info.has(Flags::IMM) && !imm_is_first && self.line.label.is_none() {
            self.inst.mods.imm = self.immediate()?;
        }
        Ok(())
    }

    fn immediate(&mut self) -> Result<u16> {
        let is_named = self.line.modifiers.iter().any(|modifier| matches!(modifier.setting, Setting::Call(_)));
        let op = self.inst.op;
        match op {
            _ if !is_named => {}
            Op::s_waitcnt => return self.counts(),
            Op::s_waitcnt_depctr => return self.alu_counts(),
            Op::s_delay_alu => {
                let mut code =
                    |name, words: &[&str]| self.choice(name, "", words).map(|index| index.unwrap_or(0) as u16);
                return Ok(code("instid0", &DEPENDENCIES)?
                    | code("instskip", &SKIPS)? << 4
                    | code("instid1", &DEPENDENCIES)? << 7);
            }
            Op::s_getreg_b32 | Op::s_setreg_b32 | Op::s_setreg_imm32_b32
                if let Some(field) = self.modifier("hwreg") =>
            {
                return self.hardware_register(field);
            }
            Op::s_sendmsg | Op::s_sendmsghalt | Op::s_sendmsg_rtn_b32 | Op::s_sendmsg_rtn_b64
                if let Some(message) = self.modifier("sendmsg") =>
            {
                return self.named(message.at, message.setting.only(), MESSAGES, 255);
            }
            _ => {}
        }
        let argument = self.argument()?;
        match argument.value {
            Value::Integer(value) => Ok(constants::fitted(argument.at, value, 16)? as u16),
            _ => refuse(argument.at, "this operand is an integer of 16 bits"),
        }
    }

    fn counts(&mut self) -> Result<u16> {
        let target = self.target;
        let mut count = |name, saturating, limit: u8| match self.number(saturating, 0..=i64::MAX)? {
            Some(count) => Ok(Some(count.min(limit.into()) as u8)),
            None => self.byte(name, 0..=limit),
        };
        let load = count("vmcnt", "vmcnt_sat", Wait::vector_limit(target))?;
        let ds = count("lgkmcnt", "lgkmcnt_sat", Wait::ds_limit(target))?;
        let exp = count("expcnt", "expcnt_sat", Wait::EXP_LIMIT)?;
        Ok(Wait { load, ds, exp, ..Wait::default() }.pack(target))
    }

    fn alu_counts(&mut self) -> Result<u16> {
        let wait = AluWait {
            va_vdst: self.byte("depctr_va_vdst", 0..=15)?,
            va_sdst: self.byte("depctr_va_sdst", 0..=7)?,
            vm_vsrc: self.byte("depctr_vm_vsrc", 0..=7)?,
            va_ssrc: self.byte("depctr_va_ssrc", 0..=1)? == Some(0),
            va_vcc: self.byte("depctr_va_vcc", 0..=1)? == Some(0),
            sa_sdst: self.byte("depctr_sa_sdst", 0..=1)? == Some(0),
        };
        let holds = if self.byte("depctr_hold_cnt", 0..=1)? == Some(0) { crate::wait::HOLD_COUNT } else { 0 };
        Ok(wait.pack() & !holds & !unused_alu_bits(self.target))
    }

    fn hardware_register(&self, field: &Modifier) -> Result<u16> {
        let (id, first, bits) = match &field.setting {
            Setting::Call(all) if let [id] = &all[..] => (id, 0, 32),
            Setting::Call(all)
                if let [id, Setting::Integer(first @ 0..32), Setting::Integer(bits @ 1..=32)] = &all[..] =>
            {
                (id, *first as u16, *bits as u16)
            }
            _ => return refuse(field.at, "`hwreg` takes a register, and may add a first bit to 31 and 1 to 32 bits"),
        };
        Ok(self.named(field.at, id, HARDWARE_REGISTERS, 63)? | first << 6 | (bits - 1) << 11)
    }

    /// A number up to `most`, or one of `names`.
    fn named(&self, at: usize, setting: &Setting, names: Names, most: u16) -> Result<u16> {
        let known = || names.iter().filter(|(_, _, revisions)| revisions.contains(&self.target.revision()));
        match setting {
            &Setting::Integer(number) if (0..=most.into()).contains(&number) => Ok(number as u16),
            Setting::Word(word) if let Some(&(_, number, _)) = known().find(|(name, ..)| name == word) => Ok(number),
            _ => {
                let names: Vec<_> = known().map(|&(name, ..)| name).collect();
                refuse(at, format!("expected a number up to {most}, or one of {}", names.join(", ")))
            }
        }
    }
}

/// The pattern of `ds_swizzle_b32` that the arguments of `swizzle()` stand for.
pub fn swizzle(at: usize, arguments: &[Setting]) -> Result<u16> {
    use Setting::{Integer, Word};
    // A lane reads lane `(i & and | or) ^ xor` of its 32.
    let masks = |and: i64, or: i64, xor: i64| Ok((and | or << 5 | xor << 10) as u16);
    let is_group = |size: i64, sizes: RangeInclusive<i64>| sizes.contains(&size) && size.count_ones() == 1;
    match *arguments {
        [Word("QUAD_PERM"), Integer(a @ 0..4), Integer(b @ 0..4), Integer(c @ 0..4), Integer(d @ 0..4)] => {
            Ok((0x8000 | a | b << 2 | c << 4 | d << 6) as u16)
        }
        [Word("SWAP"), Integer(size)] if is_group(size, 1..=16) => masks(31, 0, size),
        [Word("REVERSE"), Integer(size)] if is_group(size, 2..=32) => masks(31, 0, size - 1),
        [Word("BROADCAST"), Integer(size), Integer(lane)] if is_group(size, 2..=32) && (0..size).contains(&lane) => {
            masks(32 - size, lane, 0)
        }
        [Word("BITMASK_PERM"), Word(bits)] if bits.len() == 5 && bits.chars().all(|bit| "01pi".contains(bit)) => {
            let mask = |letters: &str| bits.chars().fold(0, |mask, bit| mask << 1 | i64::from(letters.contains(bit)));
            masks(mask("pi"), mask("1"), mask("i"))
        }
        _ => refuse(at, "expected QUAD_PERM, BITMASK_PERM, BROADCAST, SWAP or REVERSE, with its own arguments"),
    }
}
