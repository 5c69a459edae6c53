//! Branches, barriers, messages and the hardware registers.

use amdc_isa::Op::*;

use super::{Context, Flow, unsupported};
use crate::alu::low_bits;
use crate::check::counters::Queue;
use crate::effects::{M0, Role, VCC};
use crate::fault::{Outcome, fault};
use crate::hardware::Family;
use crate::spaces::{PRIVATE_APERTURE, QUEUE, SHARED_APERTURE};
use crate::timing::SLEEP;
use crate::wave::{Mode, Place};

// The numbers of hardware registers.
const MODE: u16 = 1;
const TRAPSTS: u16 = 3;
const HW_ID: u16 = 4;
const SH_MEM_BASES: u16 = 15;
const FLAT_SCR_LO: u16 = 20;
const FLAT_SCR_HI: u16 = 21;
const HW_ID1: u16 = 23;
const SHADER_CYCLES: u16 = 29;
const SHADER_CYCLES_HI: u16 = 30;

/// The message that returns the real-time clock.
const GET_REALTIME: u16 = 0x83;
/// The message that returns the queue's doorbell in its low ten bits, and what it returns here.
const GET_DOORBELL: u16 = 0x80;
const DOORBELL: u64 = 0x5a5a_f92a;
/// The message that interrupts the host with M0, and the M0 that says that a wave of our queue has aborted.
const INTERRUPT: u16 = 1;
const WAVE_ABORT: u32 = DOORBELL as u32 & 0x3ff | 0x400;
/// The barrier of the whole workgroup, on gfx12.
const WORKGROUP_BARRIER: u16 = u16::MAX;
/// The most return addresses that are remembered. No stack has room for more frames.
const MAX_CALLS: usize = 1 << 16;

fn replace_field(word: u32, first: u32, width: u32, value: u64) -> u32 {
    let field = (low_bits(width) << first) as u32;
    word & !field | (value << first) as u32 & field
}

fn trapped() -> Outcome<Flow> {
    fault!(Trap, "the kernel has trapped")
}

impl Context<'_> {
    pub(super) fn control(&mut self) -> Outcome<Flow> {
        let (inst, pc) = (&self.step.inst, self.wave.pc);
        let imm = inst.mods.imm;
        let branch =
            |taken| Ok(if taken { Flow::Jump(pc.wrapping_add_signed(4 * i64::from(imm as i16))) } else { Flow::Next });
        let vcc = self.wave.pair(VCC) & self.hardware.all_lanes();
        match inst.op {
            s_branch => branch(true),
            s_cbranch_scc0 => branch(!self.wave.scc),
            s_cbranch_scc1 => branch(self.wave.scc),
            s_cbranch_vccz => branch(vcc == 0),
            s_cbranch_vccnz => branch(vcc != 0),
            s_cbranch_execz => branch(self.exec() == 0),
            s_cbranch_execnz => branch(self.exec() != 0),
            s_call_b64 | s_getpc_b64 => {
                self.set_result(pc);
                self.note_call();
                branch(inst.op == s_call_b64)
            }
            s_setpc_b64 | s_swappc_b64 => {
                let target = self.source(0);
                self.set_result(pc);
                self.wave.returns.pop_if(|address| *address == target && inst.op == s_setpc_b64);
                self.note_call();
                Ok(Flow::Jump(target))
            }
            s_endpgm => Ok(Flow::End),
            s_trap if self.step.effects.role == Role::Trap => self.trap(),
            s_sendmsg if imm == INTERRUPT && self.wave.sgprs[M0] == WAVE_ABORT => trapped(),
            s_sendmsg if imm == INTERRUPT => Ok(Flow::Interrupt),
            s_trap => trapped(),
            s_sethalt | s_sendmsghalt => fault!(Trap, "the wave has halted, and the launch would never end"),
            s_code_end => fault!(Access, "the wave has run past the end of the code"),

            s_barrier => self.signal_barrier(true),
            s_barrier_signal if self.source(0) as u16 == WORKGROUP_BARRIER => self.signal_barrier(false),
            s_barrier_wait if imm == WORKGROUP_BARRIER => Ok(Flow::Barrier { wait: true }),
            s_sleep => {
                self.global.footprint.polls += 1;
                Ok(Flow::Stall(self.now + SLEEP * u64::from(imm & 127)))
            }
            _ => self.change_state().map(|()| Flow::Next),
        }
    }

    fn note_call(&mut self) {
        if self.step.effects.role == Role::Call && self.wave.returns.len() < MAX_CALLS {
            self.wave.returns.push(self.wave.pc);
        }
    }

    fn trap(&self) -> Outcome<Flow> {
        match self.hardware.family {
            _ if self.hardware.ignores_traps => Ok(Flow::Next),
            Family::Gcn3 if self.wave.pair(0) != QUEUE => {
                fault!(Hazard, "hazard: the kernel has trapped without the queue in s[0:1], where the handler needs it")
            }
            _ => trapped(),
        }
    }

    fn signal_barrier(&mut self, wait: bool) -> Outcome<Flow> {
        let wave = &mut *self.wave;
        if !self.hardware.backs_off_barriers() && !wave.counters.is_idle() {
            return fault!(Wait, "this GPU needs every counter at zero before a barrier (see LLVM's back-off-barrier)");
        }
        if wave.signalled != wave.passed && self.group.waves > 1 {
            return fault!(Barrier, "the barrier is signalled twice without a wait");
        }
        wave.signalled += 1;
        self.group.races.arrive(wave.index, &mut wave.unfinished, &wave.counters);
        Ok(Flow::Barrier { wait })
    }

    /// The instructions that go on to the next.
    fn change_state(&mut self) -> Outcome {
        let (op, imm) = (self.step.inst.op, self.step.inst.mods.imm);
        let (source, m0, mode) = (self.source(0), self.wave.sgprs[M0], self.wave.mode.0);
        let (register, first, width) = (imm & 63, u32::from(imm >> 6 & 31), u32::from(imm >> 11) + 1);
        match op {
            s_sendmsg if self.step.effects.role == Role::DeallocVgprs => {}
            s_sendmsg_rtn_b32 | s_sendmsg_rtn_b64 if imm == GET_REALTIME => self.return_clock()?,
            s_sendmsg_rtn_b32 if imm == GET_DOORBELL => self.return_late(DOORBELL)?,

            s_round_mode => self.wave.mode.0 = replace_field(mode, 0, 4, imm.into()),
            s_denorm_mode => self.wave.mode.0 = replace_field(mode, 4, 4, imm.into()),
            s_getreg_b32 => self.set_result(u64::from(self.hardware_register(register)? >> first) & low_bits(width)),
            s_setreg_b32 | s_setreg_imm32_b32 => {
                self.set_hardware_register(
                    register,
                    replace_field(self.hardware_register(register)?, first, width, source),
                )?;
            }

            s_set_gpr_idx_on => {
                self.wave.mode.0 |= Mode::GPR_INDEX;
                self.wave.sgprs[M0] = replace_field(replace_field(m0, 0, 8, source), 12, 4, imm.into());
            }
            s_set_gpr_idx_mode => self.wave.sgprs[M0] = replace_field(m0, 12, 4, imm.into()),
            s_set_gpr_idx_off => self.wave.mode.0 &= !Mode::GPR_INDEX,
            s_movrels_b32 | s_movrels_b64 => self.set_result(self.wave.get(self.indexed(self.step.operands.srcs[0]))),
            s_movreld_b32 | s_movreld_b64 => self.wave.set(self.indexed(self.step.operands.defs[0]), source),
            _ => return unsupported(),
        }
        Ok(())
    }

    /// The SGPRs that lie M0 further on; nothing if they do not exist.
    fn indexed(&self, place: Place) -> Place {
        let moved = |first: u8, count: u32| {
            let first = self.wave.sgprs[M0].saturating_add(first.into());
            (first <= self.hardware.target.addressable_sgprs() - count).then_some(first as u8)
        };
        match place {
            Place::Sgpr(first) => moved(first, 1).map_or(Place::None, Place::Sgpr),
            Place::SgprPair(first) => moved(first, 2).map_or(Place::None, Place::SgprPair),
            _ => Place::None,
        }
    }

    pub(super) fn return_clock(&mut self) -> Outcome {
        self.return_late(self.now)
    }

    /// Writes a result that arrives as a scalar load does.
    fn return_late(&mut self, value: u64) -> Outcome {
        self.set_result(value);
        self.expect(&[Queue::Unordered]).map(drop)
    }

    fn hardware_register(&self, register: u16) -> Outcome<u32> {
        let family = self.hardware.family;
        Ok(match register {
            MODE => self.wave.mode.0,
            TRAPSTS => 0,
            HW_ID if !self.hardware.is_rdna() => (self.wave.agenda.simd as u32) << 4,
            HW_ID1 if self.hardware.is_rdna() => (self.wave.agenda.simd as u32) << 8,
            SH_MEM_BASES if (Family::Gcn5..Family::Rdna4).contains(&family) => SHARED_APERTURE | PRIVATE_APERTURE >> 16,
            FLAT_SCR_LO if self.hardware.is_rdna() => self.wave.flat_scratch as u32,
            FLAT_SCR_HI if self.hardware.is_rdna() => (self.wave.flat_scratch >> 32) as u32,
            SHADER_CYCLES if family == Family::Rdna4 => self.now as u32,
            SHADER_CYCLES_HI if family == Family::Rdna4 => (self.now >> 32) as u32,
            SHADER_CYCLES if family >= Family::Rdna2 => self.now as u32 & 0xf_ffff,
            _ => return fault!(Unsupported, "the emulator does not have hardware register {register}"),
        })
    }

    fn set_hardware_register(&mut self, register: u16, value: u32) -> Outcome {
        let (flat_scratch, settable) = (self.wave.flat_scratch, !self.hardware.target.has_architected_scratch());
        match register {
            MODE if self.hardware.family == Family::Rdna4 => self.wave.mode.0 = value | Mode::DX10_CLAMP,
            MODE => self.wave.mode.0 = value,
            // No exception is ever recorded, so there is none to clear.
            TRAPSTS if value == 0 => {}
            FLAT_SCR_LO if settable => self.wave.flat_scratch = flat_scratch >> 32 << 32 | u64::from(value),
            FLAT_SCR_HI if settable => self.wave.flat_scratch = flat_scratch & low_bits(32) | u64::from(value) << 32,
            _ => return fault!(Unsupported, "the emulator cannot set hardware register {register}"),
        }
        Ok(())
    }
}
