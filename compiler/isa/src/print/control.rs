//! The 16-bit immediates of scalar instructions. One is spelt out only if the assembler would pack it to the same bits.

use std::fmt::{self, Display};

use super::Line;
use crate::{AluWait, Delay, Dependency, Flags, Format, Op, Target, Wait};

impl Line<'_, '_> {
    pub(super) fn immediate(&mut self) -> fmt::Result {
        let (imm, info, target) = (self.inst.mods.imm, self.inst.op.info(), self.target);
        let (wait, alu, delay) = (Wait::unpack(imm, target), AluWait::unpack(imm), Delay::unpack(imm));
        match self.inst.op {
            _ if info.has(Flags::BRANCH) => match self.label {
                Some(label) => self.operand(label),
                None => self.operand(imm as i16),
            },
            Op::s_waitcnt if wait != Wait::default() && wait.pack(target) == imm => {
                self.counts(&[("vmcnt", wait.load), ("expcnt", wait.exp), ("lgkmcnt", wait.ds)])
            }
            Op::s_waitcnt_depctr if alu != AluWait::default() && alu.pack() & !unused_alu_bits(target) == imm => self
                .counts(&[
                    ("depctr_va_vdst", alu.va_vdst),
                    ("depctr_va_sdst", alu.va_sdst),
                    ("depctr_va_ssrc", alu.va_ssrc.then_some(0)),
                    ("depctr_vm_vsrc", alu.vm_vsrc),
                    ("depctr_va_vcc", alu.va_vcc.then_some(0)),
                    ("depctr_sa_sdst", alu.sa_sdst.then_some(0)),
                ]),
            Op::s_delay_alu if delay.pack() == imm => self.delay(delay),
            Op::s_getreg_b32 | Op::s_setreg_b32 | Op::s_setreg_imm32_b32 => {
                self.operand(format_args!("hwreg({}, {}, {})", imm & 63, imm >> 6 & 31, (imm >> 11) + 1))
            }
            Op::s_barrier_wait => self.operand(imm as i16),
            _ if info.format == Format::Sopp && imm <= 64 => self.operand(imm),
            _ => self.operand(format_args!("{imm:#x}")),
        }
    }

    fn counts(&mut self, counts: &[(&str, Option<u8>)]) -> fmt::Result {
        counts.iter().try_for_each(|(name, count)| count.map_or(Ok(()), |count| write!(self.out, " {name}({count})")))
    }

    fn delay(&mut self, delay: Delay) -> fmt::Result {
        write!(self.out, " instid0({})", dependency(delay.first))?;
        self.modifier(delay.skip == 1, "| instskip(NEXT)")?;
        self.modifier(delay.skip > 1, format_args!("| instskip(SKIP_{})", delay.skip.saturating_sub(1)))?;
        self.modifier(delay.second != Dependency::None, format_args!("| instid1({})", dependency(delay.second)))
    }
}

/// The bits of `s_waitcnt_depctr` that the assembler leaves clear.
pub(crate) fn unused_alu_bits(target: Target) -> u16 {
    if target.revision() == crate::Revision::Gfx1010 { crate::wait::HOLD_COUNT } else { 0 }
}

fn dependency(dependency: Dependency) -> impl Display {
    fmt::from_fn(move |f| match dependency {
        Dependency::None => f.write_str("NO_DEP"),
        Dependency::Valu(back) => write!(f, "VALU_DEP_{back}"),
        Dependency::Transcendental(back) => write!(f, "TRANS32_DEP_{back}"),
        Dependency::Accumulator => f.write_str("FMA_ACCUM_CYCLE_1"),
        Dependency::Salu(cycles) => write!(f, "SALU_CYCLE_{cycles}"),
    })
}
