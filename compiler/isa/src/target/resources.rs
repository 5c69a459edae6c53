//! How many registers and how much memory a target has, and how many waves fit.

use super::Revision::*;
use super::{Target, WaveSize};

/// What a kernel takes of a compute unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    /// VGPRs a lane, with the AGPRs where the two share a file.
    pub vgprs: u32,
    /// SGPRs a wave, with [`Target::extra_sgprs`].
    pub sgprs: u32,
    /// Bytes of LDS a workgroup.
    pub lds_bytes: u32,
    /// Work-items in a workgroup.
    pub group_size: u32,
    /// Lanes in a wave.
    pub wave: WaveSize,
}

impl Target {
    /// The VGPRs that an instruction can name.
    pub const ADDRESSABLE_VGPRS: u32 = 256;
    /// The most work-items in a workgroup.
    pub const MAX_GROUP_SIZE: u32 = 1024;
    /// The SIMDs that share one LDS: those of a compute unit, or of a workgroup processor where there is one.
    pub const SIMDS: u32 = 4;

    /// The SGPRs that an instruction can name, from s0.
    pub const fn addressable_sgprs(self) -> u32 {
        if self.has_fixed_sgpr_count() { 106 } else { 102 }
    }

    /// The SGPRs that a wave is given beyond those it names, for VCC, `xnack_mask` and `flat_scratch`.
    pub const fn extra_sgprs(self, uses_vcc: bool, uses_flat_scratch: bool) -> u32 {
        let in_sgpr_file = !self.has_fixed_sgpr_count();
        if in_sgpr_file && (uses_flat_scratch || self.has_architected_scratch()) {
            6
        } else if in_sgpr_file && self.xnack.may_be_on() {
            4
        } else {
            2 * uses_vcc as u32
        }
    }

    /// The VGPRs a lane that the waves of one SIMD share.
    pub fn vgpr_file_size(self, wave: WaveSize) -> u32 {
        match self.revision {
            Gfx803 | Gfx900 | Gfx906 | Gfx908 => 256,
            Gfx90a | Gfx942 | Gfx950 => 512,
            _ if self.has_large_vgpr_file() => 1536 / u32::from(wave.mask_dwords()),
            _ => 1024 / u32::from(wave.mask_dwords()),
        }
    }

    fn has_large_vgpr_file(self) -> bool {
        matches!(self.name(), "gfx1100" | "gfx1101" | "gfx1151" | "gfx1200" | "gfx1201")
    }

    /// The step in which the hardware hands out VGPRs.
    pub fn vgpr_allocation_granule(self, wave: WaveSize) -> u32 {
        if self.revision >= Gfx1030 { self.vgpr_file_size(wave) / 64 } else { self.vgpr_encoding_granule(wave) }
    }

    /// The unit of the VGPR count in a kernel descriptor.
    pub const fn vgpr_encoding_granule(self, wave: WaveSize) -> u32 {
        if self.has_unified_agprs() || matches!(wave, WaveSize::Wave32) { 8 } else { 4 }
    }

    /// The most waves on one SIMD.
    pub const fn max_waves(self) -> u32 {
        match self.revision {
            Gfx803 | Gfx900 | Gfx906 | Gfx908 => 10,
            Gfx90a | Gfx942 | Gfx950 => 8,
            Gfx1010 => 20,
            Gfx1030 | Gfx1100 | Gfx1150 | Gfx1200 => 16,
        }
    }

    /// The most bytes of LDS for one workgroup.
    pub const fn max_lds_bytes(self) -> u32 {
        if matches!(self.revision, Gfx950) { 160 << 10 } else { 64 << 10 }
    }

    /// The most bytes of scratch for one lane.
    pub const fn max_scratch_bytes(self, wave: WaveSize) -> u32 {
        let (granule, bits) = match self.revision {
            Gfx1200 => (256, 18),
            Gfx1100 | Gfx1150 => (256, 15),
            _ => (1024, 13),
        };
        granule * ((1 << bits) - 1) / wave.lanes()
    }

    /// The waves on one SIMD that this many VGPRs allow.
    pub fn waves_with_vgprs(self, vgprs: u32, wave: WaveSize) -> u32 {
        let granule = self.vgpr_allocation_granule(wave);
        (self.vgpr_file_size(wave) / granule / vgprs.max(1).div_ceil(granule)).min(self.max_waves())
    }

    /// The most VGPRs that a kernel can name and still have `waves` waves on a SIMD.
    pub fn max_vgprs(self, waves: u32, wave: WaveSize) -> u32 {
        self.vgpr_share(waves, wave).min(Target::ADDRESSABLE_VGPRS)
    }

    /// The part of the VGPR file that each of `waves` waves can have, for its AGPRs too where they share the file.
    pub fn vgpr_share(self, waves: u32, wave: WaveSize) -> u32 {
        let granule = self.vgpr_allocation_granule(wave);
        let share = self.vgpr_file_size(wave) / waves.clamp(1, self.max_waves());
        share / granule * granule
    }

    /// The waves on one SIMD that this many SGPRs allow, the extra ones counted in.
    pub fn waves_with_sgprs(self, sgprs: u32) -> u32 {
        match sgprs {
            _ if self.has_fixed_sgpr_count() => self.max_waves(),
            0..=80 => 10,
            81..=88 => 9,
            89..=100 => 8,
            _ => 7,
        }
        .min(self.max_waves())
    }

    /// The most SGPRs, the extra ones counted in, that allow `waves` waves on a SIMD.
    pub fn max_sgprs(self, waves: u32) -> u32 {
        match waves.min(self.max_waves()) {
            _ if self.has_fixed_sgpr_count() => self.addressable_sgprs() + 2,
            10.. => 80,
            9 => 88,
            8 => 100,
            _ => self.addressable_sgprs() + 6,
        }
    }

    /// The most waves of a kernel that one SIMD holds at once, in WGP mode where there is one.
    pub fn occupancy(self, usage: Usage) -> u32 {
        let (lds, barriers) =
            if self.has_wgp_mode() { (2 * self.max_lds_bytes(), 32) } else { (self.max_lds_bytes(), 16) };
        let group_waves = usage.group_size.max(1).div_ceil(usage.wave.lanes());
        let mut groups = (self.max_waves() * Target::SIMDS / group_waves).min(lds / usage.lds_bytes.max(1));
        if group_waves > 1 {
            groups = groups.min(barriers);
        }
        (groups * group_waves)
            .div_ceil(Target::SIMDS)
            .min(self.waves_with_vgprs(usage.vgprs, usage.wave))
            .min(self.waves_with_sgprs(usage.sgprs))
    }
}
