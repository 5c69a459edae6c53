//! The wait states around MFMA instructions, whose operands the hardware reads and writes over many passes, unchecked.
//!
//! The figures are those of `checkMAIHazards908`, `checkMAIHazards90A` and `checkMAIVALUHazards`, but where a comment says
//! that they are more.

use amdc_isa::HazardClass::{self, Dgemm, Sgemm, Xdl};
use amdc_isa::{Op, Operand, Revision, Target, Unit};

use crate::machine::physical::{Node, Span};

/// The most wait states that any of these rules asks for.
pub const LONGEST: u8 = 20;

/// The source that is added to the product.
const ACCUMULATOR: usize = 2;

/// What the table says of an MFMA.
#[derive(Clone, Copy)]
pub struct Mfma {
    class: HazardClass,
    passes: u8,
    target: Target,
}

impl Mfma {
    /// On a target with AGPRs.
    #[inline]
    pub fn of(node: &Node, target: Target) -> Option<Mfma> {
        let matrix = node.inst.op.matrix()?;
        let cycles = matrix.resolved(&node.inst.mods).unwrap_or(matrix).cycles(target);
        Some(Mfma { class: node.inst.op.hazard_class(target), passes: (cycles / 4) as u8, target })
    }

    /// At least the most wait states that any later instruction needs.
    pub fn reach(self) -> u8 {
        self.until_result().max(self.until_result_in_memory())
    }

    /// The wait states between `first`, which is this MFMA, and `second`.
    pub fn before(self, first: &Node, second: &Node) -> u8 {
        let rule = |applies: bool, states: u8| if applies { states } else { 0 };
        let (result, accumulator) = (first.inst.defs[0], first.inst.srcs[ACCUMULATOR]);
        if let Some(next) = Mfma::of(second, self.target) {
            let reads = |source: usize| overlap(result, second.inst.srcs[source]);
            // Only the same instruction gets its accumulator forwarded. LLVM 22 takes any other to, which is wrong on gfx950.
            let is_chain = second.inst.srcs[ACCUMULATOR] == result && second.inst.op == first.inst.op;
            let as_accumulator = if is_chain { self.until_chained() } else { self.until_accumulated_by(next) };
            return rule(reads(0) || reads(1), self.until_factor()).max(rule(reads(ACCUMULATOR), as_accumulator));
        }
        let reads = first.writes.meets_in_vectors(&second.reads);
        let (overwrites, overwrites_accumulator) = (
            first.writes.meets_in_vectors(&second.writes),
            second.inst.defs.iter().any(|&def| overlap(def, accumulator)),
        );
        let is_f64_fma = matches!(second.inst.op, Op::v_fma_f64 | Op::v_fmac_f64);
        rule(reads, if second.unit == Unit::Valu { self.until_result() } else { self.until_result_in_memory() })
            .max(rule(overwrites, self.until_overwritten()))
            .max(rule(overwrites_accumulator, self.until_accumulator_is_read()))
            .max(rule(self.class == Dgemm && is_f64_fma, 2))
    }

    /// gfx950's pipeline is a stage longer, for all but the shortest.
    fn extra_stage(self) -> u8 {
        (self.target.revision() == Revision::Gfx950 && self.passes > 2).into()
    }

    /// Until the VALU may read the result.
    fn until_result(self) -> u8 {
        match self.class {
            _ if self.target.has_agpr_move_hazards() => self.passes + 2,
            Dgemm if self.passes > 4 => self.passes + 3,
            Dgemm | Sgemm => self.passes + 2,
            _ => self.passes + 3 + self.extra_stage(),
        }
    }

    /// Until a memory instruction may.
    fn until_result_in_memory(self) -> u8 {
        match self.class {
            Dgemm if self.passes > 4 => 18,
            Dgemm => 9,
            _ => self.until_result(),
        }
    }

    /// Until another MFMA may take the result as a factor.
    fn until_factor(self) -> u8 {
        if self.target.has_agpr_move_hazards() { 4 } else { self.until_result() }
    }

    /// Until the result may be overwritten by something that is no MFMA. After gfx950's long DGEMM, LLVM 22 has a write
    /// wait no longer than on gfx942, though the result comes eight passes later.
    fn until_overwritten(self) -> u8 {
        if self.target.has_agpr_move_hazards() { self.passes - 1 } else { self.until_result() }
    }

    /// Until the accumulator may be.
    fn until_accumulator_is_read(self) -> u8 {
        match self.class {
            _ if self.target.has_agpr_move_hazards() => self.passes.saturating_sub(3),
            Xdl => self.passes - 1,
            _ => 0,
        }
    }

    /// Until the same instruction may add to the result.
    fn until_chained(self) -> u8 {
        match (self.class, self.passes) {
            (Dgemm, 4) => 4,
            (_, 2) if self.target.has_forwarding_hazards() => 2,
            _ => 0,
        }
    }

    /// Until `next` may add to the result, or to a part of it, without forwarding.
    fn until_accumulated_by(self, next: Mfma) -> u8 {
        match (self.class, next.class) {
            _ if self.target.has_agpr_move_hazards() => 2,
            (Dgemm, Xdl) => 0,
            (Dgemm, _) => self.passes + u8::from(self.passes > 4),
            _ if !self.target.has_forwarding_hazards() => self.passes + u8::from(next.class == Dgemm),
            // The MI300 manual asks for these before an XDL instruction too, and LLVM 22 does not.
            (Sgemm, _) => self.passes,
            (_, Xdl) => self.passes + 1 + u8::from(self.target.revision() == Revision::Gfx950),
            _ => self.passes + 1 + self.extra_stage(),
        }
    }
}

/// The wait states between a VALU instruction that is no MFMA and an MFMA that reads its result.
pub fn after_feeder(first: &Node, mfma: &Node, target: Target) -> u8 {
    let as_factor = mfma.inst.srcs[..ACCUMULATOR].iter().any(|&source| overlap(source, first.inst.defs[0]));
    match first.inst.op {
        Op::v_accvgpr_write_b32 if target.has_agpr_move_hazards() && as_factor => 3,
        Op::v_accvgpr_write_b32 if target.has_agpr_move_hazards() => 1,
        _ => 2,
    }
}

fn overlap(a: Operand, b: Operand) -> bool {
    Span::of(a).meets(Span::of(b))
}
