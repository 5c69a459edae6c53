//! What each target gets wrong, or leaves to the compiler. A name in brackets is LLVM's for the same thing.

use super::Revision::*;
use super::Target;

features! {
    /// Many dependencies have no interlock, and need other instructions or no-ops in between.
    needs_wait_states: Gfx803..=Gfx950;
    /// A write of half of VCC leaves VCCZ stale (`partialVCCWritesUpdateVCCZ`).
    has_stale_vccz: Gfx803..=Gfx950;
    /// Moves to and from AGPRs need wait states (`checkMAIHazards908`).
    has_agpr_move_hazards: Gfx908;
    /// The result of a dot product needs wait states (`checkMAIVALUHazards`).
    has_dot_hazards: Gfx90a..=Gfx950;
    /// A 64-bit shift also reads the VGPR after its amount, and goes wrong if the wave does not own that
    /// (`hasShift64HighRegBug`).
    has_shift64_bug: Gfx90a..=Gfx950;
    /// Transcendental, partial and scalar results of the VALU are not forwarded at once.
    has_forwarding_hazards: Gfx942..=Gfx950;
    /// A write can overtake another unit's earlier read (`vmem-to-scalar-write-hazard` and its kin).
    has_write_after_read_hazards: Gfx1010;
    /// A branch by 0x3f dwords goes wrong (`offset-3f-bug`).
    has_branch_offset_bug: Gfx1010;
    /// A wide access to LDS goes wrong unless it is naturally aligned (`lds-misaligned-bug`).
    has_misaligned_lds_bug: Gfx1010;
    /// `s_denorm_mode` must not closely follow a float atomic (`checkFPAtomicToDenormModeHazard`).
    has_denorm_mode_hazard: Gfx1010..=Gfx1030;
    /// `v_permlane*` must not directly follow `v_cmpx` (`vcmpx-permlane-hazard`).
    has_cmpx_permlane_hazard: Gfx1010 | Gfx1100..=Gfx1200;
    /// A transcendental result can be read too early (`valu-trans-use-hazard`).
    has_transcendental_use_hazard: Gfx1100;
    /// `s_trap 2` may do nothing (`priv-enabled-trap2-nop-bug`).
    has_trap_nop_bug: Gfx1100;
    /// The result of `v_mad_u64_u32` must share no register with a source (`mad-intra-fwd-bug`). LLVM exempts gfx115x.
    has_mad64_overlap_bug: Gfx1100..=Gfx1150;
    /// In waves of 64, lane masks and results around a change of EXEC can be read stale (`fixVALUMaskWriteHazard`,
    /// `fixVALUPartialForwardingHazard`).
    has_wave64_hazards: Gfx1100..=Gfx1150;
    /// A dual-issue pair can read a stale value if its first sources, or its second ones, are VGPRs of one parity
    /// (`vopd-interlock-hazard`).
    has_dual_issue_parity_bug: Gfx1100..=Gfx1150;
    /// Once the VALU has read an SGPR, later writes of it must be waited for (`AMDGPUWaitSGPRHazards`).
    has_sgpr_read_hazard: Gfx1200;
}

impl Target {
    /// Whether a kernel with waves of 32 has to ask for at least 16 user and system SGPRs (`user-sgpr-init16-bug`).
    pub fn has_user_sgpr_init_bug(self) -> bool {
        matches!(self.name(), "gfx1100" | "gfx1102")
    }
}
