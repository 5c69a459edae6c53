//! What each target can do, asked for by meaning. Whether it has one instruction is `Op::is_on`.

use std::ops::RangeInclusive;

use super::Revision::*;
use super::{Setting, Target, WaveSize};
use crate::Format;

features! {
    /// Waves of 32 lanes.
    has_wave32: Gfx1010..=Gfx1200;
    /// Workgroups may span the two compute units of a workgroup processor.
    has_wgp_mode: Gfx1010..=Gfx1200;
    /// The `v_pk_*` instructions on pairs of 16-bit values.
    has_packed_math: Gfx900..=Gfx1200;
    /// `v_pk_add_f32`, `v_pk_mul_f32`, `v_pk_fma_f32` and `v_pk_mov_b32`.
    has_packed_f32: Gfx90a..=Gfx950;
    /// The packed sources of dot products take `op_sel`.
    has_dot_op_sel: Gfx906..=Gfx90a | Gfx1030..=Gfx1200;
    /// Sub-dword addressing of VOP1, VOP2 and VOPC operands.
    has_sdwa: Gfx803..=Gfx1030;
    /// SDWA sources may be SGPRs and inline constants.
    has_sdwa_scalar: Gfx900..=Gfx1030;
    /// SDWA takes an output modifier.
    has_sdwa_omod: Gfx900..=Gfx1030;
    /// An SDWA compare may write any SGPR, not just VCC.
    has_sdwa_sdst: Gfx900..=Gfx1030;
    /// VOP3 and VOP3P instructions take a literal.
    has_vop3_literal: Gfx1010..=Gfx1200;
    /// Every 16-bit operand can name either half of a register.
    has_true16: Gfx1100..=Gfx1200;
    /// Vector additions and subtractions that write no carry.
    has_add_without_carry: Gfx900..=Gfx1200;
    /// `v_mad_mix*`, which round the product and flush denormals.
    has_mad_mix: Gfx900;
    /// `v_fma_mix*`.
    has_fma_mix: Gfx906..=Gfx1200;
    /// `v_fma_f32` runs at full rate.
    has_fast_fma_f32: Gfx900..=Gfx1200;
    /// Accumulation registers.
    has_agprs: Gfx908..=Gfx950;
    /// AGPRs and VGPRs share one file, and memory instructions take either for their data.
    has_unified_agprs: Gfx90a..=Gfx950;
    /// 8-bit floats are those of the OCP standard. gfx942's have a bias one greater, no infinity, and one NaN in the
    /// place of minus zero.
    has_ocp_fp8: Gfx950 | Gfx1200;
    /// Tuples of vector registers start at even numbers.
    needs_aligned_vgprs: Gfx90a..=Gfx950;
    /// The `null` operand.
    has_null: Gfx1010..=Gfx1200;
    /// The LDS and scratch apertures can be read as operands.
    has_aperture_registers: Gfx900..=Gfx1200;
    /// `v_cmpx_*` also writes a scalar destination.
    cmpx_writes_sdst: Gfx803..=Gfx950;
    /// Loads into one half of a register, and stores from the high half.
    has_d16: Gfx900..=Gfx1200;
    /// The `global_*` instructions.
    has_global_instructions: Gfx900..=Gfx1200;
    /// The `scratch_*` instructions.
    has_scratch_instructions: Gfx900..=Gfx1200;
    /// A scratch instruction may have neither a scalar nor a vector address.
    has_scratch_without_address: Gfx942..=Gfx950 | Gfx1030..=Gfx1200;
    /// A scratch instruction may have both a scalar and a vector address.
    has_scratch_with_both_addresses: Gfx942..=Gfx950 | Gfx1100..=Gfx1200;
    /// The hardware sets up the scratch base of each wave.
    has_architected_scratch: Gfx942..=Gfx950 | Gfx1100..=Gfx1200;
    /// A scalar load may add both a register and an immediate offset.
    has_smem_offset_pair: Gfx900..=Gfx1200;
    /// LDS accesses are checked against M0, which has to be set.
    lds_needs_m0: Gfx803;
    /// The three work-item ids arrive in v0, ten bits each.
    has_packed_work_item_ids: Gfx90a..=Gfx950 | Gfx1100..=Gfx1200;
    /// Workgroup ids arrive in ttmp9 (x) and ttmp7 (y and z, 16 bits each).
    has_workgroup_ids_in_ttmps: Gfx1200;
    /// The descriptor and the MODE register have the IEEE and DX10 clamp bits.
    has_ieee_mode: Gfx803..=Gfx1150;
    /// A mode in which f16 results saturate rather than overflow.
    has_fp16_overflow_mode: Gfx900..=Gfx1200;
    /// Image instructions.
    has_images: Gfx803..=Gfx90a | Gfx1010..=Gfx1200;
    /// Global wave synchronisation.
    has_gws: Gfx803..=Gfx1150;
    /// ROCm's runtime sets global wave synchronisation up for cooperative launches.
    runtime_uses_gws: Gfx803..=Gfx90a | Gfx1010..=Gfx1030;
    /// Kernel arguments can be preloaded into SGPRs.
    has_kernarg_preload: Gfx90a..=Gfx950;
    /// The waves of a workgroup may run on different compute units.
    has_tgsplit: Gfx90a..=Gfx950;
    /// The cache bits are `sc0`, `sc1` and `nt`.
    has_scope_cache_bits: Gfx942..=Gfx950;
    /// The `dlc` cache bit.
    has_dlc: Gfx1010..=Gfx1150;
    /// Memory instructions carry a temporal hint and a scope in place of cache bits.
    has_temporal_hints: Gfx1200;
    /// DPP shifts and rotations across the wave, and `row_bcast`.
    has_dpp_wave_shifts: Gfx803..=Gfx950;
    /// DPP `row_share`, which CDNA calls `row_newbcast`.
    has_dpp_row_share: Gfx90a..=Gfx1200;
    /// DPP `row_xmask`, DPP8 and the fetch-inactive bit.
    has_dpp8: Gfx1010..=Gfx1200;
    /// DPP on VOP3 and VOP3P instructions.
    has_vop3_dpp: Gfx1100..=Gfx1200;
    /// Source 1 of a VOP3 instruction with DPP may be scalar.
    has_dpp_scalar_source: Gfx1150..=Gfx1200;
    /// `v_permlane16_b32` and `v_permlanex16_b32`.
    has_permlane16: Gfx1010..=Gfx1200;
    /// `v_permlane64_b32`.
    has_permlane64: Gfx1100..=Gfx1200;
    /// `ds_bpermute_b32` and `ds_permute_b32` reach across all 64 lanes, not only within each half.
    has_wave64_permute: Gfx803..=Gfx950 | Gfx1200;
    /// Two VALU instructions in one VOPD encoding, in waves of 32.
    has_dual_issue: Gfx1100..=Gfx1200;
    /// `s_delay_alu`.
    has_delay_alu: Gfx1100..=Gfx1200;
    /// f32 and f16 arithmetic on the scalar unit.
    has_scalar_float: Gfx1150..=Gfx1200;
    /// Stores have a counter of their own.
    has_store_counter: Gfx1010..=Gfx1200;
    /// Each counter has its own `s_wait_*`, and LDS and scalar memory count apart.
    has_split_counters: Gfx1200;
    /// `s_barrier_signal` and `s_barrier_wait` replace `s_barrier`.
    has_split_barriers: Gfx1200;
    /// A wave can leave a barrier when an access faults, and so need not wait for its accesses first.
    backs_off_barriers: Gfx90a..=Gfx1200;
    /// The VALU takes an instruction each cycle, and its result comes several cycles later.
    has_pipelined_valu: Gfx1010..=Gfx1200;
    /// Every wave gets all SGPRs, however few it names.
    has_fixed_sgpr_count: Gfx1010..=Gfx1200;
    /// `flat_scratch` is a pair of SGPRs that instructions can name.
    has_flat_scratch_sgprs: Gfx803..=Gfx950;
    /// The register part of a scratch address may be negative.
    has_signed_scratch_base: Gfx1200;
    /// The register part of a swizzled buffer address is checked against the buffer's size by itself.
    checks_scratch_buffer_base: Gfx803;
    /// A buffer instruction's scalar offset may be an inline constant.
    has_constant_soffset: Gfx803..=Gfx1150;
    /// A flat access to scratch may be wider than a dword.
    has_wide_flat_scratch: Gfx900..=Gfx1200;
    /// Minimum, maximum and median follow the denormal mode.
    min_max_flush_denormals: Gfx900..=Gfx1200;
    /// Image instructions name the image's shape.
    has_image_dim: Gfx1010..=Gfx1200;
    /// Image instructions without a sampler have the `unorm` bit too.
    has_image_unorm: Gfx803..=Gfx1150;
    /// The L2 cache needs write-backs and invalidations of its own to agree with other devices.
    has_incoherent_l2: Gfx90a;
    /// A wave can give its VGPRs back before its stores have finished.
    can_free_vgprs_early: Gfx1100..=Gfx1200;
    /// The descriptor says how much code to prefetch.
    has_instruction_prefetch: Gfx1100..=Gfx1200;
    /// The descriptor has the bits for ordered memory and forward progress.
    has_ordering_modes: Gfx1010..=Gfx1200;
    /// `s_getpc_b64` fills the top of the 48-bit address with zeroes, where addresses need its sign.
    get_pc_zero_extends: Gfx1200;
    /// The trap handler expects the address of the queue in `s[0:1]`.
    trap_needs_queue: Gfx803;
    /// The hardware replays a GWS operation that a context switch cut short.
    replays_gws: Gfx900..=Gfx1150;
    /// The second half of a dual-issue pair may see the result of the first.
    dual_issue_is_ordered: Gfx1200;
    /// Both halves of a dual-issue pair may read one VGPR in the same slot, and the second of two moves reads through
    /// the port of source 2.
    dual_issue_shares_sources: Gfx1200;
}

type Test = fn(Target) -> bool;

/// The features that users know by name.
const NAMED: [(&str, Test); 11] = [
    ("sdwa", Target::has_sdwa),
    ("packed_math", Target::has_packed_math),
    ("packed_f32", Target::has_packed_f32),
    ("images", Target::has_images),
    ("gws", Target::runtime_uses_gws),
    ("cumode", Target::has_wgp_mode),
    ("tgsplit", Target::has_tgsplit),
    ("preload", Target::has_kernarg_preload),
    ("xnack", |target| target.xnack != Setting::Unsupported),
    ("sramecc", |target| target.sramecc != Setting::Unsupported),
    ("wave32", Target::has_wave32),
];

impl Target {
    /// The wave sizes, the default first.
    pub const fn wave_sizes(self) -> &'static [WaveSize] {
        if self.has_wave32() { &[WaveSize::Wave32, WaveSize::Wave64] } else { &[WaveSize::Wave64] }
    }

    /// The names of the features that it has, as a kernel may require them. See [`Target::all_features`].
    pub fn features(self) -> impl Iterator<Item = &'static str> {
        NAMED.iter().filter(move |(_, test)| test(self)).map(|(name, _)| *name)
    }

    /// The name of every feature that a kernel may require.
    pub fn all_features() -> impl Iterator<Item = &'static str> {
        NAMED.iter().map(|(name, _)| *name)
    }

    /// The wave size of a kernel that asks for none.
    pub const fn default_wave_size(self) -> WaveSize {
        self.wave_sizes()[0]
    }

    /// Whether a d16 load is sure to keep the other half of its register. With error correction it may not.
    pub const fn d16_preserves_other_half(self) -> bool {
        self.has_d16() && !self.sramecc.may_be_on()
    }

    /// The immediate byte offsets that are safe in a memory instruction of this format, whatever its other operands.
    ///
    /// The field may hold more. Negative offsets misbehave in scalar loads, and in scratch accesses before gfx11;
    /// gfx1010 ignores the offset of a flat access to global memory.
    pub const fn offset_range(self, format: Format) -> RangeInclusive<i32> {
        let field = self.offset_field(format);
        match (format, self.revision) {
            (Format::Flat, Gfx1010) => 0..=0,
            (Format::Global, _) | (Format::Scratch, Gfx1100 | Gfx1150 | Gfx1200) | (Format::Flat, Gfx1200) => field,
            _ => 0..=*field.end(),
        }
    }

    /// The immediate byte offsets that the encoding of a format can hold.
    pub(crate) const fn offset_field(self, format: Format) -> RangeInclusive<i32> {
        use Format::*;
        let (bits, signed) = match (format, self.revision) {
            (Ds, _) => (16, false),
            (Smem | Flat | Global | Scratch, Gfx1200) => (23, true),
            (Buffer, Gfx1200) => (23, false),
            (Buffer, _) => (12, false),
            (Smem, Gfx803) => (20, false),
            (Smem, _) => (20, true),
            (Flat | Global | Scratch, Gfx803) => (0, false),
            (Flat | Global | Scratch, Gfx1010 | Gfx1030) => (11, !matches!(format, Flat)),
            (Flat | Global | Scratch, _) => (12, !matches!(format, Flat)),
            _ => (0, false),
        };
        (if signed { -(1 << bits) } else { 0 })..=(1 << bits) - 1
    }
}
