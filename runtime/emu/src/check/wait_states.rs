//! Hazards that a number of instructions in between cures: those of GCN and CDNA, and two of gfx10.
//!
//! The rules are those of LLVM's `GCNHazardRecognizer`; each names its function there.

use smallvec::SmallVec;

use super::hazard;
use crate::effects::{EXEC_BITS, Effects, M0_BIT, Role, Sgprs, Unit, VCC_BITS, meet};
use crate::fault::Outcome;
use crate::hardware::{Family, Hardware};

struct Rule {
    what: &'static str,
    source: &'static str,
    /// The wait states that must lie between the two instructions; 0 where the hardware has no such hazard.
    needs: fn(&Hardware) -> u8,
    first: fn(&Effects) -> bool,
    second: fn(&Effects) -> bool,
    /// Whether this second instruction depends on this first one.
    linked: fn(&Effects, &Effects) -> bool,
}

fn gcn<const STATES: u8>(hardware: &Hardware) -> u8 {
    if hardware.is_rdna() { 0 } else { STATES }
}

fn only(hardware: &Hardware, families: &[Family], states: u8) -> u8 {
    if families.contains(&hardware.family) { states } else { 0 }
}

fn cdna<const STATES: u8>(hardware: &Hardware) -> u8 {
    only(hardware, &[Family::Cdna1, Family::Cdna2, Family::Cdna3], STATES)
}

fn cdna1<const STATES: u8>(hardware: &Hardware) -> u8 {
    only(hardware, &[Family::Cdna1], STATES)
}

fn cdna3<const STATES: u8>(hardware: &Hardware) -> u8 {
    only(hardware, &[Family::Cdna3], STATES)
}

fn valu_writes<const SGPRS: Sgprs>(effects: &Effects) -> bool {
    effects.is_valu() && effects.sgpr_writes & SGPRS != 0
}

fn always(_: &Effects, _: &Effects) -> bool {
    true
}

fn feeds(first: &Effects, second: &Effects) -> bool {
    second.uses_result_of(first)
}

fn overwrites_late_data(first: &Effects, second: &Effects) -> bool {
    meet(first.late_data.as_slice(), &second.vgpr_writes)
}

const ANY: Sgprs = Sgprs::MAX;

const RULES: &[Rule] = &[
    Rule {
        what: "a vector memory instruction reads an SGPR that a VALU instruction wrote",
        source: "checkVMEMHazards",
        needs: gcn::<5>,
        first: valu_writes::<ANY>,
        second: |e| e.unit.is_vmem(),
        linked: |first, second| first.sgpr_writes & (second.sgpr_reads | EXEC_BITS) != 0,
    },
    Rule {
        what: "DPP reads a VGPR that a VALU instruction wrote",
        source: "checkDPPHazards",
        needs: gcn::<2>,
        first: Effects::is_valu,
        second: |e| e.dpp,
        linked: feeds,
    },
    Rule {
        what: "DPP follows a VALU write of EXEC",
        source: "checkDPPHazards",
        needs: gcn::<5>,
        first: valu_writes::<EXEC_BITS>,
        second: |e| e.dpp,
        linked: always,
    },
    Rule {
        what: "v_div_fmas follows a VALU write of VCC",
        source: "checkDivFMasHazards",
        needs: gcn::<4>,
        first: valu_writes::<VCC_BITS>,
        second: |e| e.role == Role::DivFmas,
        linked: always,
    },
    Rule {
        what: "a lane is selected by an SGPR that a VALU instruction wrote",
        source: "checkRWLaneHazards",
        needs: gcn::<4>,
        first: valu_writes::<ANY>,
        second: |e| e.lane_select != 0,
        linked: |first, second| first.sgpr_writes & second.lane_select != 0,
    },
    Rule {
        what: "a hardware register is read or set after s_setreg",
        source: "checkGetRegHazards and checkSetRegHazards",
        needs: gcn::<2>,
        first: |e| matches!(e.role, Role::SetReg(_)),
        second: |e| matches!(e.role, Role::SetReg(_) | Role::GetReg(_)),
        linked: |first, second| matches!(second.role, Role::SetReg(id) | Role::GetReg(id) if first.role == Role::SetReg(id)),
    },
    Rule {
        what: "the data of a store of more than 8 bytes is overwritten",
        source: "createsVALUHazard",
        needs: |hardware| gcn::<1>(hardware) + cdna3::<1>(hardware),
        first: |e| e.late_data.is_some() && !e.offset_in_sgpr,
        second: Effects::is_valu,
        linked: overwrites_late_data,
    },
    Rule {
        what: "the data of a buffer store of more than 8 bytes with an SGPR offset is overwritten",
        source: "createsVALUHazard",
        needs: |hardware| cdna3::<1>(hardware) * u8::from(hardware.newer_errata),
        first: |e| e.late_data.is_some() && e.offset_in_sgpr,
        second: Effects::is_valu,
        linked: overwrites_late_data,
    },
    Rule {
        what: "M0 is used after a scalar instruction wrote it",
        source: "checkReadM0Hazards",
        needs: gcn::<1>,
        first: |e| e.unit == Unit::Salu && e.sgpr_writes & M0_BIT != 0,
        second: |e| matches!(e.role, Role::EarlyM0 | Role::Gws),
        linked: always,
    },
    Rule {
        what: "v_accvgpr_write reads a VGPR that a VALU instruction wrote",
        source: "checkMAIHazards908",
        needs: cdna1::<2>,
        first: Effects::is_valu,
        second: |e| e.role == Role::AccWrite,
        linked: feeds,
    },
    Rule {
        what: "v_accvgpr_write follows a VALU write of EXEC",
        source: "checkMAIHazards908",
        needs: cdna1::<4>,
        first: valu_writes::<EXEC_BITS>,
        second: |e| e.role == Role::AccWrite,
        linked: always,
    },
    Rule {
        what: "an AGPR is read or written after v_accvgpr_write wrote it",
        source: "checkMAIHazards908",
        needs: cdna1::<3>,
        first: |e| e.role == Role::AccWrite,
        second: |e| matches!(e.role, Role::AccRead | Role::AccWrite),
        linked: |first, second| second.touches_result_of(first),
    },
    Rule {
        what: "a memory instruction reads what v_accvgpr_read wrote",
        source: "checkMAILdStHazards",
        needs: cdna1::<2>,
        first: |e| e.role == Role::AccRead,
        second: |e| e.unit.is_vector_memory(),
        linked: feeds,
    },
    Rule {
        what: "a dot product's result is used, other than as the accumulator of the same instruction",
        source: "checkMAIVALUHazards",
        needs: |hardware| only(hardware, &[Family::Cdna2, Family::Cdna3], 3),
        first: |e| matches!(e.role, Role::Dot(_)),
        second: |e| e.is_valu() && e.role != Role::Mfma || e.unit.is_vector_memory(),
        linked: |first, second| match second.vgpr_reads.split_last() {
            Some((_accumulator, factors)) if first.role == second.role => meet(factors, &first.vgpr_writes),
            _ => second.touches_result_of(first),
        },
    },
    Rule {
        what: "an MFMA uses a dot product's result, which the MI300's manual forbids though LLVM 22 does not",
        source: "checkMAIVALUHazards",
        needs: |hardware| cdna3::<3>(hardware) * u8::from(hardware.newer_errata),
        first: |e| matches!(e.role, Role::Dot(_)),
        second: |e| e.role == Role::Mfma,
        linked: |first, second| second.touches_result_of(first),
    },
    Rule {
        what: "an MFMA reads a register that a VALU instruction wrote",
        source: "checkMAIHazards",
        needs: |hardware| only(hardware, &[Family::Cdna2, Family::Cdna3], 2),
        first: |e| e.is_valu() && !matches!(e.role, Role::Mfma | Role::Dot(_)),
        second: |e| e.role == Role::Mfma,
        linked: feeds,
    },
    Rule {
        what: "an MFMA reads a VGPR that a VALU instruction wrote",
        source: "checkMAIHazards908",
        needs: cdna1::<2>,
        first: |e| e.is_valu() && !matches!(e.role, Role::Mfma | Role::AccWrite),
        second: |e| e.role == Role::Mfma,
        linked: feeds,
    },
    Rule {
        what: "an MFMA reads what v_accvgpr_write wrote",
        source: "checkMAIHazards908",
        needs: cdna1::<1>,
        first: |e| e.role == Role::AccWrite,
        second: |e| e.role == Role::Mfma,
        linked: feeds,
    },
    Rule {
        what: "an MFMA multiplies what v_accvgpr_write wrote",
        source: "checkMAIHazards908",
        needs: cdna1::<3>,
        first: |e| e.role == Role::AccWrite,
        second: |e| e.role == Role::Mfma,
        linked: |first, second| second.mma.as_ref().is_some_and(|mma| meet(&mma.factors, &first.vgpr_writes)),
    },
    Rule {
        what: "an MFMA follows a VALU write of EXEC",
        source: "checkMAIHazards",
        needs: cdna::<4>,
        first: valu_writes::<EXEC_BITS>,
        second: |e| e.role == Role::Mfma,
        linked: always,
    },
    Rule {
        what: "an f64 multiply-add follows an f64 MFMA",
        source: "checkMAIVALUHazards",
        needs: cdna::<2>,
        first: Effects::is_dgemm,
        second: |e| e.role == Role::FmaF64,
        linked: always,
    },
    Rule {
        what: "a transcendental's result is read by another kind of VALU instruction",
        source: "checkVALUHazards",
        needs: cdna3::<1>,
        first: |e| e.role == Role::Transcendental,
        second: |e| e.is_valu() && e.role != Role::Transcendental,
        linked: feeds,
    },
    Rule {
        what: "a register is used after a write through dst_sel or op_sel",
        source: "getDstSelForwardingOperand",
        needs: cdna3::<1>,
        first: |e| e.shifts_result,
        second: Effects::is_valu,
        linked: |first, second| second.touches_result_of(first),
    },
    Rule {
        what: "a VALU instruction reads an SGPR that a VALU instruction wrote",
        source: "checkVALUHazards",
        needs: cdna3::<2>,
        first: valu_writes::<ANY>,
        second: |e| e.is_valu() && e.sgpr_reads != 0,
        linked: |first, second| first.sgpr_writes & second.sgpr_reads != 0,
    },
    Rule {
        what: "a lane is read from a VGPR that a VALU instruction wrote",
        source: "checkVALUHazards",
        needs: cdna3::<1>,
        first: Effects::is_valu,
        second: |e| e.role == Role::ReadLane,
        linked: feeds,
    },
    Rule {
        what: "a lane instruction follows a VALU write of EXEC",
        source: "checkVALUHazards and checkPermlaneHazards",
        needs: cdna3::<4>,
        first: valu_writes::<EXEC_BITS>,
        second: |e| matches!(e.role, Role::ReadLane | Role::WriteLane | Role::Permlane),
        linked: always,
    },
    Rule {
        what: "v_permlane reads a VGPR that a VALU instruction wrote",
        source: "checkPermlaneHazards",
        needs: cdna3::<2>,
        first: Effects::is_valu,
        second: |e| e.role == Role::Permlane,
        linked: feeds,
    },
    Rule {
        what: "a buffer instruction with offset bit 1 or 2 follows a long image instruction",
        source: "checkNSAtoVMEMHazard",
        needs: |hardware| only(hardware, &[Family::Rdna1], 1),
        first: |e| e.role == Role::LongScatteredImage,
        second: |e| e.role == Role::OddOffsetBuffer,
        linked: always,
    },
];

/// The rules in which an instruction can take the first and the second place, a bit each.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Places {
    first: u32,
    second: u32,
}

impl Places {
    pub fn of(effects: &Effects, hardware: &Hardware) -> Self {
        let rules = RULES.iter().enumerate().filter(|(_, rule)| (rule.needs)(hardware) > 0);
        rules.fold(Self::default(), |places, (index, rule)| Self {
            first: places.first | u32::from((rule.first)(effects)) << index,
            second: places.second | u32::from((rule.second)(effects)) << index,
        })
    }
}

/// No rule needs more wait states than this, and LLVM looks no further back for a clause.
const REACH: usize = 5;

/// The last few wait states of a wave.
#[derive(Default, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Recent {
    /// Newest first: the rules that each begins, and its instruction's number.
    begun: [u32; REACH],
    numbers: [u32; REACH],
    /// How many of them there have been so far.
    count: usize,
}

impl Recent {
    /// Checks instruction `number` against its predecessors, which `look_up` finds by theirs, and adds it to them.
    #[inline]
    pub fn step<'a>(
        &mut self,
        number: u32,
        places: Places,
        look_up: impl Fn(u32) -> &'a Effects,
        hardware: &Hardware,
    ) -> Outcome {
        let second = look_up(number);
        // Later GPUs have neither these rules nor XNACK.
        if hardware.family > Family::Rdna1 {
            return Ok(());
        }
        for (between, &begun) in self.begun.iter().enumerate() {
            if begun & places.second != 0 {
                check_pair(begun & places.second, look_up(self.numbers[between]), between, second, hardware)?;
            }
        }
        if matches!(hardware.family, Family::Cdna1 | Family::Cdna2) && second.unit.is_vector_memory() && self.count >= 2
        {
            check_across_one(look_up(self.numbers[1]), look_up(self.numbers[0]), second, hardware)?;
        }
        let replayed = second.unit == Unit::Smem || second.unit.is_vmem() && !hardware.is_rdna();
        if replayed && hardware.target.xnack().may_be_on() {
            let earlier = self.numbers[..self.count].iter().map(|&earlier| look_up(earlier));
            let alike = |other: &&Effects| other.unit == second.unit || other.unit.is_vmem() && second.unit.is_vmem();
            check_clause(&earlier.take_while(alike).collect::<SmallVec<[_; REACH]>>(), second)?;
        }
        let states = usize::from(second.wait_states).min(REACH);
        let push = |[a, b, c, d, _]: [u32; REACH], newest| [newest, a, b, c, d];
        for _ in 0..states {
            (self.begun, self.numbers) = (push(self.begun, places.first), push(self.numbers, number));
        }
        self.count = REACH.min(self.count + states);
        Ok(())
    }
}

#[inline(never)]
fn check_pair(rules: u32, first: &Effects, between: usize, second: &Effects, hardware: &Hardware) -> Outcome {
    for rule in crate::effects::bits(rules).map(|index| &RULES[index]) {
        let needs = usize::from((rule.needs)(hardware));
        if between < needs && (rule.linked)(first, second) {
            let what = format_args!("{}, after {between} of the {needs} wait states that this needs", rule.what);
            return hazard(what, first.address, rule.source);
        }
    }
    Ok(())
}

/// Some instructions hide a VALU result from the interlock of the memory instruction after them.
fn check_across_one(first: &Effects, between: &Effects, access: &Effects, hardware: &Hardware) -> Outcome {
    let (hider, source) = match between.role {
        Role::AccRead | Role::AccWrite if hardware.family == Family::Cdna1 => ("an AGPR move", "checkMAILdStHazards"),
        _ if between.is_dgemm() => ("an f64 MFMA", "checkMAIVALUHazards"),
        _ => return Ok(()),
    };
    if first.is_valu() && access.uses_result_of(first) {
        let what = format_args!("only {hider} lies between a VALU result and a memory instruction that reads it");
        return hazard(what, first.address, source);
    }
    Ok(())
}

/// With XNACK, a page fault replays a whole run of memory instructions of one kind.
#[inline(never)]
fn check_clause(earlier: &[&Effects], last: &Effects) -> Outcome {
    let Some(load) = earlier.iter().find(|other| other.sgpr_writes != 0 || !other.vgpr_writes.is_empty()) else {
        return Ok(());
    };
    let all = || earlier.iter().copied().chain([last]);
    let overwrites = |writer: &Effects| {
        all().any(|reader| reader.sgpr_reads & writer.sgpr_writes != 0 || reader.uses_result_of(writer))
    };
    let what = if last.stores {
        "a store joins a clause of loads"
    } else if all().any(overwrites) {
        "a clause overwrites its own sources"
    } else {
        return Ok(());
    };
    hazard(format_args!("{what}, and XNACK may replay it"), load.address, "checkSoftClauseHazards")
}
