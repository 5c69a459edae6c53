//! The machine that a kernel runs on: its target, as its descriptor sets it up.

use amdc_isa::code_object::KernelDescriptor;
use amdc_isa::{Revision, Target, WaveSize};

/// GPUs that share their hazards and their timing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Family {
    Gcn3,
    Gcn5,
    Cdna1,
    Cdna2,
    Cdna3,
    Rdna1,
    Rdna2,
    Rdna3,
    Rdna4,
}

pub(crate) struct Hardware {
    pub target: Target,
    pub family: Family,
    pub descriptor: KernelDescriptor,
    pub wave: WaveSize,
    pub lanes: usize,
    /// The VGPRs that the kernel may name. Its AGPRs are the rows from here on.
    pub vgprs: usize,
    /// The rows of a wave's vector register file.
    pub rows: usize,
    pub has_trans_use_hazard: bool,
    /// `s_trap 2` does nothing, as it may on a real card.
    pub ignores_traps: bool,
    /// See [`Launch::newer_errata`](crate::Launch::newer_errata).
    pub newer_errata: bool,
}

impl Hardware {
    pub fn new(target: Target, descriptor: KernelDescriptor, newer_errata: bool) -> Self {
        let family = match target.revision() {
            Revision::Gfx803 => Family::Gcn3,
            Revision::Gfx900 | Revision::Gfx906 => Family::Gcn5,
            Revision::Gfx908 => Family::Cdna1,
            Revision::Gfx90a => Family::Cdna2,
            Revision::Gfx942 | Revision::Gfx950 => Family::Cdna3,
            Revision::Gfx1010 => Family::Rdna1,
            Revision::Gfx1030 => Family::Rdna2,
            Revision::Gfx1100 | Revision::Gfx1150 => Family::Rdna3,
            Revision::Gfx1200 => Family::Rdna4,
        };
        let count = descriptor.vgprs as usize;
        let (vgprs, rows) = match family {
            Family::Cdna1 => (count, 2 * count),
            Family::Cdna2 | Family::Cdna3 => (count.min(descriptor.accum_offset as usize), count),
            _ => (count.min(256), count.min(256)),
        };
        let wave = if descriptor.wave32 { WaveSize::Wave32 } else { WaveSize::Wave64 };
        let is_gfx110x = target.revision() == Revision::Gfx1100;
        Self {
            target,
            family,
            descriptor,
            wave,
            lanes: wave.lanes() as usize,
            vgprs,
            rows,
            has_trans_use_hazard: is_gfx110x,
            ignores_traps: is_gfx110x,
            newer_errata,
        }
    }

    pub fn is_rdna(&self) -> bool {
        self.family >= Family::Rdna1
    }

    /// Whether the waves of one workgroup may sit behind different first-level caches.
    pub fn spreads_workgroups(&self) -> bool {
        self.descriptor.wgp_mode || self.descriptor.tgsplit
    }

    /// Whether a wave can leave a barrier to take a memory exception. If not, it must bring nothing outstanding there.
    pub fn backs_off_barriers(&self) -> bool {
        self.family >= Family::Cdna2
    }

    /// The lane mask with every lane set.
    pub fn all_lanes(&self) -> u64 {
        u64::MAX >> (64 - self.lanes)
    }
}
