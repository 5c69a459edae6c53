//! A kernel's options, checked against its target and with the defaults filled in.

use amdc_ir::{FloatMode, KernelOptions};
use amdc_isa::{Target, WaveSize};

/// The fewest VGPRs that a kernel can be held to: the widest instruction's operands, and a few for spilling.
const MIN_VGPRS: u32 = 16;

/// How many SGPRs the [`CallRegisters`](super::CallRegisters) take.
const CALL_SGPRS: u32 = 6;

/// The stack of a kernel that recurses, unless it asks for another.
const DEFAULT_STACK_BYTES: u32 = 8192;

/// Where AGPRs share the file of the VGPRs, they start at a multiple of this.
pub(super) const AGPR_ALIGN: u32 = 4;

/// How one kernel is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    /// The GPU.
    pub target: Target,
    /// Lanes in a wave.
    pub wave: WaveSize,
    /// From gfx10: a workgroup stays on one compute unit.
    pub cumode: bool,
    /// A workgroup's waves may run on several compute units.
    pub tgsplit: bool,
    /// How float operations treat denormals and overflow.
    pub floats: FloatMode,
    /// How many leading arguments should arrive in SGPRs.
    pub preload: u32,
    /// The only workgroup size that it is launched with.
    pub group_size: Option<[u32; 3]>,
    /// The most work-items in a workgroup.
    pub max_group_size: u32,
    /// Every launch has whole workgroups only.
    pub whole_groups: bool,
    /// The most VGPRs that it may name: few enough for its budget, and for its largest workgroup to be resident.
    pub max_vgprs: u32,
    /// The most AGPRs that it may name beside all of those, within the same limits.
    pub max_agprs: u32,
    /// The waves that a SIMD must be able to hold.
    pub min_waves: u32,
    /// Beyond this many, more waves on a SIMD are worth nothing.
    pub max_waves: u32,
    /// The bytes of stack for each work-item, if it recurses.
    pub stack_bytes: u32,
    /// Only if it has real calls: what the size of every frame is a multiple of.
    pub frame_align: Option<u32>,
}

/// An option that cannot be met.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ModeError {
    /// The target lacks it.
    #[error("{0} has no {1}")]
    Lacks(Target, &'static str),
    /// The wave size is neither 32 nor 64.
    #[error("a wave has 32 or 64 lanes, not {0}")]
    WaveSize(u32),
    /// The workgroup size is out of range.
    #[error("a workgroup of this kernel has 1 to {most} work-items, not {asked}")]
    GroupSize {
        /// The size asked for.
        asked: u64,
        /// The limit.
        most: u32,
    },
    /// The VGPR budget is too small.
    #[error("a kernel needs a budget of at least {MIN_VGPRS} VGPRs, not {0}")]
    Vgprs(u32),
}

/// The most VGPRs and AGPRs of a wave that may have `share` registers of a file.
fn register_budgets(target: Target, share: u32, options: &KernelOptions) -> Result<(u32, u32), ModeError> {
    let banks = 1 + u32::from(target.has_unified_agprs());
    let per_bank = options.registers_per_bank.map(|count| count.saturating_mul(banks));
    let budget = options.max_vgprs.into_iter().chain(per_bank).min().unwrap_or(u32::MAX);
    if budget < MIN_VGPRS {
        return Err(ModeError::Vgprs(budget));
    }
    let (share, most) = (share.min(budget), Target::ADDRESSABLE_VGPRS);
    let (vgprs, agprs) = if target.has_unified_agprs() {
        let kept = options.min_agprs.unwrap_or(0).min(most).min(share - MIN_VGPRS);
        let vgprs = if kept == 0 { share } else { (share - kept) / AGPR_ALIGN * AGPR_ALIGN }.min(most);
        (vgprs, share.saturating_sub(vgprs.next_multiple_of(AGPR_ALIGN)))
    } else {
        (share.min(most), if target.has_agprs() { share } else { 0 })
    };
    Ok((vgprs, agprs.min(most).min(options.max_agprs.unwrap_or(most))))
}

impl Mode {
    /// The mode that `options` ask for.
    pub fn new(target: Target, options: &KernelOptions) -> Result<Mode, ModeError> {
        let lanes = options.wave_size.unwrap_or(target.default_wave_size().lanes());
        let wave = WaveSize::from_lanes(lanes).ok_or(ModeError::WaveSize(lanes))?;
        let (cumode, tgsplit) = (options.cumode == Some(true), options.tgsplit == Some(true));
        let preload = options.preload.unwrap_or(0);
        let floats = FloatMode::default().with(options);
        let features = [
            (floats.saturate_f16, target.has_fp16_overflow_mode(), "`saturate_f16`"),
            (wave == WaveSize::Wave32, target.has_wave32(), "waves of 32 lanes"),
            (cumode, target.has_wgp_mode(), "`cumode`"),
            (tgsplit, target.has_tgsplit(), "`tgsplit`"),
            (preload > 0, target.has_kernarg_preload(), "preloading of kernel arguments"),
        ];
        if let Some((_, _, feature)) = features.into_iter().find(|&(asked, has, _)| asked && !has) {
            return Err(ModeError::Lacks(target, feature));
        }

        let within = |asked: u64, most: u32| match u32::try_from(asked) {
            Ok(size) if (1..=most).contains(&size) => Ok(size),
            _ => Err(ModeError::GroupSize { asked, most }),
        };
        let most = Target::MAX_GROUP_SIZE;
        let mut max_group_size = within(options.max_group_size.unwrap_or(most).into(), most)?;
        if let Some(size) = options.group_size {
            max_group_size = within(size.into_iter().map(u64::from).fold(1, u64::saturating_mul), max_group_size)?;
        }

        let simds = if cumode { Target::SIMDS / 2 } else { Target::SIMDS };
        let resident = max_group_size.div_ceil(lanes).div_ceil(simds);
        let min_waves = options.min_waves.unwrap_or(1).min(target.max_waves()).max(resident);
        let max_waves = options.max_waves.unwrap_or(u32::MAX).min(target.max_waves()).max(min_waves);
        let (mut max_vgprs, max_agprs) = register_budgets(target, target.vgpr_share(min_waves, wave), options)?;
        // One more must fit after the last: see `finish::registers`.
        if target.has_shift64_bug() && max_vgprs.is_multiple_of(8) {
            max_vgprs -= 1;
        }
        Ok(Mode {
            target,
            wave,
            cumode,
            tgsplit,
            floats,
            preload,
            group_size: options.group_size,
            max_group_size,
            whole_groups: options.whole_groups == Some(true),
            max_vgprs,
            max_agprs,
            min_waves,
            max_waves,
            stack_bytes: options.stack_size.unwrap_or(DEFAULT_STACK_BYTES),
            frame_align: None,
        })
    }

    /// The same for a kernel that needs AGPRs. If the VGPRs had the whole of a shared file, each bank gets half.
    pub fn with_agprs(self) -> Mode {
        let share = self.max_vgprs + u32::from(self.target.has_shift64_bug() && self.max_vgprs % 8 == 7);
        if !self.target.has_unified_agprs() || self.max_agprs > 0 || share < 2 * MIN_VGPRS {
            return self;
        }
        let vgprs = share / 2 / AGPR_ALIGN * AGPR_ALIGN;
        let max_vgprs = vgprs - u32::from(self.target.has_shift64_bug() && vgprs.is_multiple_of(8));
        Mode { max_vgprs, max_agprs: share - vgprs, ..self }
    }

    /// The most SGPRs that allocation may hand out. Those of calls follow, and then two for long branches.
    pub fn max_sgprs(&self) -> u32 {
        let for_waves = self.target.max_sgprs(self.min_waves) - self.target.extra_sgprs(true, true);
        let most = self.target.addressable_sgprs().min(for_waves) - 2;
        if self.frame_align.is_some() { (most - CALL_SGPRS) & !1 } else { most }
    }

    /// Whether a workgroup may spread over both compute units of a workgroup processor.
    pub fn wgp_mode(&self) -> bool {
        self.target.has_wgp_mode() && !self.cumode
    }

    /// Whether every workgroup is a single wave.
    pub fn is_one_wave(&self) -> bool {
        self.max_group_size <= self.wave.lanes()
    }
}
