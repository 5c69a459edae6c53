//! The wait states after an MFMA, whose results come many cycles after it issues and have no interlock.
//!
//! The figures for gfx942 are those of "Dependency Resolution: Required Independent Instructions" in the MI300's
//! manual. Those for the other GPUs are LLVM's. What must come before an MFMA is among the rules of `wait_states`.

use std::collections::VecDeque;

use amdc_isa::{HazardClass, Revision};

use super::hazard;
use crate::effects::{Effects, Role, Span};
use crate::fault::Outcome;
use crate::hardware::{Family, Hardware};

/// No rule needs more wait states than this.
const REACH: u64 = 20;

/// What the rules ask about a matrix instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Mma {
    pub class: HazardClass,
    /// Of four cycles each.
    pub passes: u8,
    pub factors: [Span; 2],
    /// Empty if it is a constant.
    pub addend: Span,
    pub result: Span,
}

/// What a later instruction does with an MFMA's result.
#[derive(Clone, Copy)]
enum Use {
    Factor,
    /// The addend of this MFMA.
    Addend(Mma),
    ValuRead,
    MemoryRead,
    Write,
}

impl Mma {
    /// The wait states before its result may be used in this way.
    fn states_before(&self, usage: Use, hardware: &Hardware) -> u8 {
        use HazardClass::{Dgemm, Sgemm, Xdl};
        let (passes, is_small) = (self.passes, self.passes == 4);
        let is_gfx950 = hardware.target.revision() == Revision::Gfx950;
        let later = u8::from(is_gfx950 && passes > 2);
        match (hardware.family, self.class, usage) {
            (Family::Cdna1, _, Use::Addend(next)) => 2 * u8::from(next.addend != self.result),
            (Family::Cdna1, _, Use::Factor) => 4,
            (Family::Cdna1, _, Use::Write) => passes - 1,
            (Family::Cdna1, ..) => passes + 2,

            (_, Dgemm, Use::Addend(next)) if next.class == Xdl => 0,
            (_, Dgemm, Use::Addend(next)) if next.addend == self.result => {
                4 * u8::from(is_small && next.class == Dgemm)
            }
            (_, Dgemm, Use::Addend(_)) => passes + u8::from(!is_small),
            (_, Dgemm, Use::MemoryRead) if is_small => 9,
            (_, Dgemm, Use::MemoryRead) => 18,
            (_, Dgemm, _) if is_small => 6,
            (_, Dgemm, Use::Write) => 11,

            (Family::Cdna2, _, Use::Addend(next)) if next.addend == self.result => 0,
            (Family::Cdna2, _, Use::Addend(next)) => passes + u8::from(next.class == Dgemm),

            // Where the addend only overlaps, the manual asks for these and LLVM 22 does not.
            (_, Sgemm, Use::Addend(next)) if next.class == Xdl => {
                passes * u8::from(next.addend != self.result && hardware.newer_errata)
            }
            (_, _, Use::Addend(next)) if next.addend == self.result => 2 * u8::from(passes == 2),
            (_, Sgemm, Use::Addend(_)) => passes,
            (_, Sgemm, _) => passes + 2,
            (_, Xdl, Use::Addend(next)) => passes + 1 + if next.class == Xdl { u8::from(is_gfx950) } else { later },
            (_, Xdl, _) => passes + 3 + later,
            _ => passes + 3,
        }
    }

    /// The wait states before anything but an MFMA may overwrite its addend.
    fn states_reading_addend(&self, hardware: &Hardware) -> u8 {
        match self.class {
            HazardClass::Xdl if hardware.family == Family::Cdna1 => self.passes.saturating_sub(3),
            HazardClass::Xdl => self.passes - 1,
            _ => 0,
        }
    }
}

/// The MFMAs of a wave that may still be running.
#[derive(Default, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Running {
    /// Newest first, each with its address and the wait states since.
    recent: VecDeque<(Mma, u32, u64)>,
}

impl Running {
    #[inline]
    pub fn step(&mut self, effects: &Effects, hardware: &Hardware) -> Outcome {
        if self.recent.is_empty() && effects.role != Role::Mfma { Ok(()) } else { self.advance(effects, hardware) }
    }

    fn advance(&mut self, effects: &Effects, hardware: &Hardware) -> Outcome {
        let result = |span: Span, usage: Use, what: &str| {
            self.require(what, |mma| mma.result.meets(span).then(|| mma.states_before(usage, hardware)))
        };
        if let Some(next) = effects.mma.as_deref() {
            next.factors.into_iter().try_for_each(|span| result(span, Use::Factor, "result is a factor of another"))?;
            result(next.addend, Use::Addend(*next), "result is in the addend of another")?;
        } else {
            let read = if effects.is_valu() { Use::ValuRead } else { Use::MemoryRead };
            effects.vgpr_reads.iter().try_for_each(|&span| result(span, read, "result is read"))?;
            for &span in &effects.vgpr_writes {
                result(span, Use::Write, "result is overwritten")?;
                self.require("addend is overwritten", |mma| {
                    mma.addend.meets(span).then(|| mma.states_reading_addend(hardware))
                })?;
            }
        }
        self.recent.iter_mut().for_each(|(.., passed)| *passed += u64::from(effects.wait_states));
        while self.recent.back().is_some_and(|&(.., passed)| passed >= REACH) {
            self.recent.pop_back();
        }
        if let Some(mma) = effects.mma.as_deref() {
            self.recent.push_front((*mma, effects.address, 0));
        }
        Ok(())
    }

    /// Checks the newest MFMA for which `needs` has an answer.
    fn require(&self, what: &str, needs: impl Fn(&Mma) -> Option<u8>) -> Outcome {
        match self.recent.iter().find_map(|(mma, address, passed)| Some((needs(mma)?, *address, *passed))) {
            Some((needs, address, between)) if between < needs.into() => {
                let what = format_args!("an MFMA's {what}, after {between} of the {needs} wait states that this needs");
                hazard(what, address, "checkMAIHazards and checkMAIVALUHazards")
            }
            _ => Ok(()),
        }
    }
}
