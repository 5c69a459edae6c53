//! A finished kernel's descriptor and metadata.

use amdc_ir::{ArgumentPlace, Denormals, Function, Parameter, Passing, Space};
use amdc_isa::code_object::{
    AccessQualifier, AddressSpace, Argument, DenormalMode, Hidden, KernelDescriptor, KernelMetadata, ValueKind,
};
use amdc_isa::{Generation, Target, WaveSize};

use super::mode::AGPR_ALIGN;
use super::{Inputs, Mode, Needs, services};

/// The registers that a kernel's code names or is started with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    /// One more than its last VGPR.
    pub vgprs: u32,
    /// One more than its last AGPR.
    pub agprs: u32,
    /// One more than its last numbered SGPR.
    pub sgprs: u32,
    /// Whether it uses VCC.
    pub vcc: bool,
    /// Whether it sets `flat_scratch` up.
    pub flat_scratch: bool,
}

impl Registers {
    /// What it takes of the vector file. Where the AGPRs have a file of their own, both are handed out in one size.
    pub fn all_vgprs(&self, target: Target) -> u32 {
        match self.agprs {
            1.. if target.has_unified_agprs() => self.first_agpr() + self.agprs,
            _ => self.vgprs.max(self.agprs),
        }
    }

    /// Where the AGPRs start in a file that they share with the VGPRs.
    fn first_agpr(&self) -> u32 {
        self.vgprs.next_multiple_of(AGPR_ALIGN)
    }

    /// The SGPRs with the special ones that come out of the same file.
    pub fn all_sgprs(&self, target: Target) -> u32 {
        self.sgprs + target.extra_sgprs(self.vcc, self.flat_scratch)
    }
}

/// The memory that a kernel's code takes.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// LDS for each workgroup, without what the launch adds.
    pub lds_bytes: u32,
    /// Scratch for each work-item, spills included.
    pub scratch_bytes: u32,
    /// How many SGPRs it spills.
    pub sgpr_spills: u32,
    /// How many VGPRs it spills.
    pub vgpr_spills: u32,
}

/// The descriptor of a kernel with this metadata and this many bytes of code.
pub fn descriptor(
    mode: &Mode,
    needs: &Needs,
    metadata: &KernelMetadata,
    registers: Registers,
    code_bytes: u32,
) -> KernelDescriptor {
    let inputs = Inputs::new(mode, needs);
    let most_prefetched = if mode.target.generation() >= Generation::Gfx12 { 255 } else { 63 };
    // Bits that the target lacks are left out when the descriptor is written.
    KernelDescriptor {
        group_segment_size: metadata.group_segment_size,
        private_segment_size: metadata.private_segment_size,
        kernarg_size: metadata.kernarg_segment_size,
        vgprs: metadata.vgpr_count,
        sgprs: metadata.sgpr_count,
        accum_offset: registers.first_agpr(),
        user_sgprs: inputs.user_sgprs,
        kernarg_preload_length: inputs.preload_dwords.into(),
        user_sgpr_count: inputs.user_sgpr_count.into(),
        workgroup_id: inputs.group_id,
        private_segment: needs.scratch,
        workitem_id: inputs.last_local_id as u32,
        wave32: mode.wave == WaveSize::Wave32,
        denormal_mode_32: denormal_mode(mode.floats.f32),
        denormal_mode_16_64: denormal_mode(mode.floats.f16_f64),
        fp16_overflow: mode.floats.saturate_f16,
        dx10_clamp: true,
        ieee_mode: true,
        tgsplit: mode.tgsplit,
        wgp_mode: mode.wgp_mode(),
        memory_ordered: true,
        forward_progress: true,
        instruction_prefetch: code_bytes.div_ceil(128).min(most_prefetched),
        ..KernelDescriptor::default()
    }
}

/// The setting of two bits of the mode register that stands for `denormals`.
pub fn denormal_mode(denormals: Denormals) -> DenormalMode {
    match (denormals.flushes_inputs(), denormals.flushes_outputs()) {
        (true, true) => DenormalMode::FlushBoth,
        (false, true) => DenormalMode::FlushResults,
        (true, false) => DenormalMode::FlushOperands,
        (false, false) => DenormalMode::Keep,
    }
}

/// The metadata of the kernel that was compiled from `function`.
///
/// The kernarg segment ends on a dword, or after the whole block of hidden arguments if any is used.
pub fn metadata(
    function: &Function,
    mode: &Mode,
    needs: &Needs,
    footprint: Footprint,
    registers: Registers,
) -> KernelMetadata {
    let parameters = function.kernel.iter().flat_map(|kernel| &kernel.parameters);
    let explicit = parameters.zip(function.params()).zip(function.argument_places());
    let explicit = explicit.map(|((parameter, &value), place)| argument(parameter, function.ty(value).space(), place));
    let hidden_offset = function.hidden_arguments_offset();
    let hidden = services::trim(needs, function).iter().map(|hidden| Argument {
        offset: hidden_offset.saturating_add(hidden.offset()),
        size: hidden.size(),
        kind: ValueKind::Hidden(hidden),
        ..Argument::default()
    });
    let (size, least_align) = match needs.hidden.count() {
        0 => (function.argument_bytes().saturating_add(3) & !3, 4),
        _ => (hidden_offset.saturating_add(Hidden::BLOCK_SIZE), 8),
    };
    let mut arguments = Vec::with_capacity(function.params().len() + needs.hidden.count());
    arguments.extend(explicit.chain(hidden));
    KernelMetadata {
        name: function.name.clone(),
        arguments,
        kernarg_segment_size: size,
        kernarg_segment_align: function.argument_places().map(|place| place.align).fold(least_align, u32::max),
        group_segment_size: footprint.lds_bytes,
        private_segment_size: footprint.scratch_bytes,
        wavefront_size: mode.wave.lanes(),
        sgpr_count: registers.all_sgprs(mode.target),
        vgpr_count: registers.all_vgprs(mode.target),
        agpr_count: mode.target.has_agprs().then_some(registers.agprs),
        sgpr_spill_count: footprint.sgpr_spills,
        vgpr_spill_count: footprint.vgpr_spills,
        max_workgroup_size: mode.max_group_size,
        required_workgroup_size: mode.group_size,
        uniform_workgroup_size: mode.whole_groups,
        uses_dynamic_stack: false,
        workgroup_processor_mode: mode.target.has_wgp_mode().then_some(mode.wgp_mode()),
    }
}

fn argument(parameter: &Parameter, space: Option<Space>, place: ArgumentPlace) -> Argument {
    let name = (!parameter.name.is_empty()).then(|| parameter.name.clone());
    let value = Argument { name, offset: place.offset, size: place.bytes, ..Argument::default() };
    let (kind, space) = match (parameter.passing, space) {
        (Passing::Image, _) => {
            let access = if parameter.readonly { AccessQualifier::ReadOnly } else { AccessQualifier::ReadWrite };
            return Argument { kind: ValueKind::Image, access: Some(access), ..value };
        }
        (Passing::Bytes { .. }, _) | (_, None | Some(Space::Private)) => return value,
        (_, Some(Space::Local)) => (ValueKind::DynamicSharedPointer, AddressSpace::Local),
        (_, Some(Space::Global)) => (ValueKind::GlobalBuffer, AddressSpace::Global),
        (_, Some(Space::Constant)) => (ValueKind::GlobalBuffer, AddressSpace::Constant),
        (_, Some(Space::Flat)) => (ValueKind::GlobalBuffer, AddressSpace::Generic),
    };
    Argument {
        kind,
        address_space: Some(space),
        pointee_align: (space == AddressSpace::Local).then(|| parameter.align.unwrap_or(DEFAULT_LDS_ALIGN)),
        actual_access: (parameter.readonly && parameter.noalias).then_some(AccessQualifier::ReadOnly),
        is_restrict: parameter.noalias,
        ..value
    }
}

/// The alignment of a launch's LDS where the kernel names none: enough for any access.
const DEFAULT_LDS_ALIGN: u32 = 16;
