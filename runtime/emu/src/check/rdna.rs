//! The hazards of RDNA, which last until some event ends them rather than for a number of instructions.
//!
//! The rules are those of LLVM 22's `GCNHazardRecognizer` and `AMDGPUWaitSGPRHazards`; each names its source there.

use std::collections::VecDeque;

use super::hazard;
use crate::effects::{EXEC_BITS, Effects, M0_BIT, Role, Sgprs, Span, Spans, Unit, VCC_BITS, bits, meet};
use crate::fault::Outcome;
use crate::hardware::{Family, Hardware};

// The fields of `s_waitcnt_depctr` and `s_wait_alu`. A field of zeros waits.
const SA_SDST: u16 = 0x0001;
const VA_VCC: u16 = 0x0002;
const VM_VSRC: u16 = 0x001c;
const VA_SDST: u16 = 0x0e00;
const VA_VDST: u16 = 0xf000;

/// The scalar registers that come from the register file, and so suffer its hazards.
const FILE: Sgprs = !(EXEC_BITS | M0_BIT);

fn waits_for(effects: &Effects, field: u16) -> bool {
    matches!(effects.role, Role::WaitAlu(fields) if fields & field == 0)
}

/// Scalar registers at risk, and the last instruction that added to them.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct AtRisk {
    sgprs: Sgprs,
    since: u32,
}

impl AtRisk {
    fn add(&mut self, sgprs: Sgprs, effects: &Effects) {
        if sgprs != 0 {
            *self = Self { sgprs: self.sgprs | sgprs, since: effects.address };
        }
    }

    fn clear_if(&mut self, condition: bool) {
        if condition {
            *self = Self::default();
        }
    }

    fn forbid(&self, sgprs: Sgprs, what: &str, source: &str) -> Outcome {
        if self.sgprs & sgprs == 0 { Ok(()) } else { hazard(format_args!("{what}"), self.since, source) }
    }
}

/// What one wave's past instructions forbid.
#[derive(Default, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Hazards {
    /// The last VALU instruction, if it was a `v_cmpx`.
    cmpx: Option<u32>,
    /// A float atomic, and how many wait states have passed since.
    float_atomic: Option<(u32, u8)>,
    /// The last VALU instruction, if it was a WMMA, and its result.
    wmma: Option<(u32, Span)>,
    gfx1010: Gfx1010,
    gfx11: Gfx11,
    gfx12: Gfx12,
}

impl Hazards {
    #[inline]
    pub fn step(&mut self, effects: &Effects, hardware: &Hardware) -> Outcome {
        match hardware.family {
            Family::Rdna1 => {
                self.cmpx_permlane(effects)?;
                self.float_atomic_denorm_mode(effects)?;
                self.gfx1010.step(effects)
            }
            Family::Rdna2 => self.float_atomic_denorm_mode(effects),
            Family::Rdna3 => {
                self.cmpx_permlane(effects)?;
                self.wmma_factors(effects)?;
                self.gfx11.step(effects, hardware)
            }
            Family::Rdna4 => {
                self.cmpx_permlane(effects)?;
                self.wmma_factors(effects)?;
                self.gfx12.step(effects)
            }
            _ => Ok(()),
        }
    }

    fn cmpx_permlane(&mut self, effects: &Effects) -> Outcome {
        if let (Role::Permlane, Some(cmpx)) = (effects.role, self.cmpx) {
            let what = format_args!("v_permlane is the first VALU instruction after v_cmpx");
            return hazard(what, cmpx, "fixVcmpxPermlaneHazards");
        }
        if effects.is_valu() && effects.role != Role::VectorNop {
            self.cmpx = (effects.sgpr_writes & EXEC_BITS != 0).then_some(effects.address);
        }
        Ok(())
    }

    fn wmma_factors(&mut self, effects: &Effects) -> Outcome {
        if let (Some(mma), Some((earlier, result))) = (&effects.mma, self.wmma)
            && meet(&mma.factors, &[result])
        {
            let what = format_args!("a WMMA multiplies the result of the last, with no VALU instruction in between");
            return hazard(what, earlier, "fixWMMAHazards");
        }
        if effects.is_valu() {
            self.wmma = effects.mma.as_ref().map(|mma| (effects.address, mma.result));
        }
        Ok(())
    }

    fn float_atomic_denorm_mode(&mut self, effects: &Effects) -> Outcome {
        self.float_atomic = match (effects.role, self.float_atomic) {
            (Role::FloatAtomic, _) => Some((effects.address, 0)),
            (Role::DenormMode, Some((atomic, _))) => {
                let what = format_args!("s_denorm_mode comes within 3 wait states of a float atomic");
                return hazard(what, atomic, "checkFPAtomicToDenormModeHazard");
            }
            (Role::Wait { .. }, _) | (_, None) => None,
            (_, Some((atomic, passed))) => {
                Some((atomic, passed + effects.wait_states)).filter(|&(_, passed)| passed < 3 && !effects.is_valu())
            }
        };
        Ok(())
    }
}

#[derive(Default, Clone, PartialEq, Eq, Hash)]
struct Gfx1010 {
    read_by_vector_memory: AtRisk,
    read_by_scalar_memory: AtRisk,
    exec_read_by_scalar: AtRisk,
    /// The last memory instruction: whether it was for LDS, its address, and whether a branch has followed.
    last_memory: Option<(bool, u32, bool)>,
}

impl Gfx1010 {
    fn step(&mut self, effects: &Effects) -> Outcome {
        let (reads, writes) = (effects.sgpr_reads, effects.sgpr_writes);
        match effects.unit {
            Unit::Salu | Unit::Smem => {
                let what = "a scalar instruction overwrites what a vector memory instruction may yet read";
                self.read_by_vector_memory.forbid(
                    writes & !effects.implicit_writes,
                    what,
                    "fixVMEMtoScalarWriteHazards",
                )?;
                self.exec_read_by_scalar.add(reads & EXEC_BITS, effects);
                self.read_by_scalar_memory.clear_if(effects.unit == Unit::Salu);
                self.read_by_scalar_memory.add(if effects.unit == Unit::Smem { reads } else { 0 }, effects);
            }
            Unit::Valu => {
                let what = "a VALU instruction overwrites what a scalar load may yet read";
                self.read_by_scalar_memory.forbid(writes, what, "fixSMEMtoVectorWriteHazards")?;
                let what = "a VALU instruction overwrites the EXEC that a scalar instruction may yet read";
                self.exec_read_by_scalar.forbid(writes, what, "fixVcmpxExecWARHazard")?;
                self.exec_read_by_scalar.clear_if(writes != 0);
                self.read_by_vector_memory.clear_if(true);
            }
            Unit::Control => {
                let all = matches!(effects.role, Role::Wait { all: true, .. });
                self.read_by_vector_memory.clear_if(all || waits_for(effects, VM_VSRC));
                self.read_by_scalar_memory.clear_if(matches!(effects.role, Role::Wait { scalar: true, .. }));
                self.exec_read_by_scalar.clear_if(waits_for(effects, SA_SDST));
            }
            _ => self.read_by_vector_memory.add(reads | EXEC_BITS, effects),
        }
        self.lds_branch_vmem(effects)
    }

    fn lds_branch_vmem(&mut self, effects: &Effects) -> Outcome {
        let lds = effects.unit == Unit::Lds;
        self.last_memory = match (effects.unit, effects.role, self.last_memory) {
            (Unit::Lds | Unit::Buffer | Unit::Segment, _, Some((was_lds, earlier, true))) if was_lds != lds => {
                let what = format_args!("LDS and vector memory take turns across a branch without s_waitcnt_vscnt 0");
                return hazard(what, earlier, "fixLdsBranchVmemWARHazard");
            }
            (Unit::Lds | Unit::Buffer | Unit::Segment, ..) => Some((lds, effects.address, false)),
            (_, Role::Wait { stores: true, .. }, _) => None,
            (_, Role::Branch, Some((lds, earlier, _))) => Some((lds, earlier, true)),
            (.., last) => last,
        };
        Ok(())
    }
}

/// A VALU instruction whose result may still be in the pipeline.
#[derive(Clone, PartialEq, Eq, Hash)]
struct InFlight {
    address: u32,
    writes: Spans,
    transcendental: bool,
    /// Whether a scalar instruction wrote EXEC between this and the next VALU instruction.
    exec_changes: bool,
}

#[derive(Default, Clone, PartialEq, Eq, Hash)]
struct Gfx11 {
    /// Newest first.
    in_flight: VecDeque<InFlight>,
    read_as_mask: Sgprs,
    /// A trap that has done nothing.
    trap: Option<u32>,
    uncommitted: Uncommitted,
}

impl Gfx11 {
    const PIPELINE: usize = 8;

    fn step(&mut self, effects: &Effects, hardware: &Hardware) -> Outcome {
        self.after_trap(effects)?;
        // In a wave of 32, only what follows a transcendental matters.
        let is_quiet = |in_flight: &VecDeque<InFlight>| in_flight.iter().all(|earlier| !earlier.transcendental);
        if hardware.lanes == 32 && effects.role != Role::Transcendental && is_quiet(&self.in_flight) {
            if !self.in_flight.is_empty() {
                self.in_flight.clear();
            }
        } else if effects.is_valu() {
            if hardware.has_trans_use_hazard {
                self.trans_use(effects)?;
            }
            if hardware.lanes == 64 {
                self.partial_forwarding(effects)?;
            }
            self.in_flight.truncate(Self::PIPELINE - 1);
            let (address, writes) = (effects.address, Spans::from_slice(&effects.vgpr_writes));
            let transcendental = effects.role == Role::Transcendental;
            self.in_flight.push_front(InFlight { address, writes, transcendental, exec_changes: false });
        } else if effects.unit.is_vector_memory() || waits_for(effects, VA_VDST) {
            self.in_flight.clear();
        } else if let Some(last) = self.in_flight.front_mut() {
            last.exec_changes |= effects.sgpr_writes & EXEC_BITS != 0;
        }
        if hardware.lanes == 64 { self.mask_write(effects) } else { Ok(()) }
    }

    /// Where a trap does nothing, the scalar instructions after it must end the launch themselves.
    fn after_trap(&mut self, effects: &Effects) -> Outcome {
        let goes_on = effects.role == Role::End || !matches!(effects.unit, Unit::Salu | Unit::Control);
        if let Some(trap) = self.trap.filter(|_| goes_on) {
            let what = format_args!("the kernel has trapped, but s_trap 2 may do nothing and the wave goes on");
            return hazard(what, trap, "priv-enabled-trap2-nop-bug");
        }
        if effects.role == Role::Trap {
            self.trap = Some(effects.address);
        }
        Ok(())
    }

    fn trans_use(&self, effects: &Effects) -> Outcome {
        let mut at_risk = self.in_flight.iter().take(6).filter(|earlier| earlier.transcendental).take(2);
        // Each half of a register is forwarded by itself.
        let same_half = |writes: &Spans| {
            let reads = || effects.vgpr_reads.iter().flat_map(|span| span.halves());
            writes.iter().any(|span| reads().any(|half| span.halves().contains(&half)))
        };
        at_risk.find(|earlier| same_half(&earlier.writes)).map_or(Ok(()), |earlier| {
            let what = format_args!("a transcendental's result is read without s_waitcnt_depctr va_vdst(0)");
            hazard(what, earlier.address, "fixVALUTransUseHazard")
        })
    }

    /// Two sources, one written shortly before a change of EXEC and one shortly after.
    fn partial_forwarding(&self, effects: &Effects) -> Outcome {
        let writer =
            |span: &_| self.in_flight.iter().position(|earlier| meet(&earlier.writes, std::slice::from_ref(span)));
        let writers = || effects.vgpr_reads.iter().filter_map(writer);
        let Some(after) = writers().min().filter(|&after| after <= 4) else { return Ok(()) };
        let change = (after + 1..self.in_flight.len()).find(|&age| self.in_flight[age].exec_changes);
        match change.and_then(|change| writers().filter(|&before| before >= change).min()) {
            Some(before) if before - after <= 3 => {
                let what = format_args!("sources from both sides of an EXEC change need s_waitcnt_depctr va_vdst(0)");
                hazard(what, self.in_flight[before].address, "fixVALUPartialForwardingHazard")
            }
            _ => Ok(()),
        }
    }

    /// The first new value in an SGPR that the VALU has read as a lane mask is not safe to read until it is committed.
    fn mask_write(&mut self, effects: &Effects) -> Outcome {
        self.uncommitted.step(effects, self.read_as_mask, "fixVALUMaskWriteHazard")?;
        self.read_as_mask =
            self.read_as_mask & !effects.sgpr_writes | if effects.is_valu() { effects.mask_reads & FILE } else { 0 };
        Ok(())
    }
}

/// Once the VALU has read a pair of SGPRs, no new value in either is safe to read until it is committed.
#[derive(Default, Clone, PartialEq, Eq, Hash)]
struct Gfx12 {
    read_by_valu: Sgprs,
    uncommitted: Uncommitted,
}

impl Gfx12 {
    fn step(&mut self, effects: &Effects) -> Outcome {
        match effects.unit {
            Unit::Smem | Unit::Buffer => self.uncommitted = Uncommitted::default(),
            Unit::Valu => {
                self.read_by_valu |= bits(effects.sgpr_reads & FILE).fold(0, |pairs, sgpr| pairs | 3 << (sgpr & !1))
            }
            _ => {}
        }
        self.uncommitted.step(effects, self.read_by_valu, "AMDGPUWaitSGPRHazards")
    }
}

/// ALU results in SGPRs that a wait has yet to commit.
#[derive(Default, Clone, PartialEq, Eq, Hash)]
struct Uncommitted {
    by_salu: AtRisk,
    by_valu: AtRisk,
}

impl Uncommitted {
    /// Checks what an ALU instruction reads, and adds what it writes among the `exposed` registers.
    fn step(&mut self, effects: &Effects, exposed: Sgprs, source: &str) -> Outcome {
        let (reads, writes) = (effects.sgpr_reads & FILE, effects.sgpr_writes & exposed);
        let scalar = matches!(effects.unit, Unit::Salu | Unit::Control);
        if !scalar && !effects.is_valu() {
            return Ok(());
        }
        self.by_salu.clear_if(waits_for(effects, SA_SDST));
        for (sgprs, field) in [(VCC_BITS, VA_VCC), (!VCC_BITS, VA_SDST)] {
            // The scalar unit waits for the VALU by itself.
            if waits_for(effects, field) || (scalar && reads & sgprs != 0) {
                self.by_valu.sgprs &= !sgprs;
            }
        }
        self.by_salu.forbid(
            reads,
            "an SGPR that a scalar instruction wrote is read without a wait for sa_sdst",
            source,
        )?;
        self.by_valu.forbid(
            reads,
            "an SGPR that the VALU wrote is read without a wait for va_sdst or va_vcc",
            source,
        )?;
        let (writer, other) =
            if scalar { (&mut self.by_salu, &mut self.by_valu) } else { (&mut self.by_valu, &mut self.by_salu) };
        // LLVM never waits for a return address.
        writer.add(if effects.role == Role::Call { 0 } else { writes }, effects);
        if writes & VCC_BITS != 0 {
            other.sgprs &= !VCC_BITS;
        }
        Ok(())
    }
}
