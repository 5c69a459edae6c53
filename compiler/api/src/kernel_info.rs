//! What a host needs to know about a kernel.

use std::fmt;

use amdc_ir::{Function, Passing, Space};
use amdc_isa::code_object::{self, AddressSpace, KernelMetadata, ValueKind};
use amdc_isa::{Usage, WaveSize};

use crate::program::{locate, module};
use crate::target::isa_target;
use crate::{Options, Program, Result, Target};

/// A kernel's signature, limits and resources. On the interpreter, the resources are 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelInfo {
    /// Its name.
    pub name: String,
    /// Its explicit arguments.
    pub arguments: Vec<ArgumentInfo>,
    /// Lanes in a wave.
    pub wave_size: u32,
    /// The only workgroup size that it may be launched with.
    pub group_size: Option<[u32; 3]>,
    /// The most work-items in a workgroup.
    pub max_group_size: u32,
    /// Whether a grid must be a whole number of workgroups.
    pub whole_groups: bool,
    /// Bytes of LDS for each workgroup, beside those of its arguments.
    pub local_bytes: u32,
    /// Bytes of scratch for each work-item.
    pub scratch_bytes: u32,
    /// Bytes of machine code.
    pub code_bytes: u32,
    /// Scalar registers.
    pub sgprs: u32,
    /// Vector registers, with the AGPRs where the two share a file.
    pub vgprs: u32,
    /// Accumulation registers.
    pub agprs: u32,
    /// Spilled scalar registers.
    pub sgpr_spills: u32,
    /// Spilled vector registers.
    pub vgpr_spills: u32,
    /// The waves that one SIMD can hold, with the largest workgroup.
    pub occupancy: u32,
    /// What keeps that below the target's most, in words: `VGPRs`, `SGPRs`, `LDS` or `workgroup size`.
    pub occupancy_limit: Option<&'static str>,
}

/// An explicit argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArgumentInfo {
    /// Its name; empty if it has none.
    pub name: String,
    /// Its type as the IR writes it, where that is known.
    pub ty: Option<String>,
    /// What it takes.
    pub kind: ArgumentKind,
    /// Its first byte among the kernel's arguments.
    pub offset: u32,
    /// Its size.
    pub size: u32,
    /// For [`ArgumentKind::Local`], the alignment that its LDS needs.
    pub local_align: u32,
}

/// What an argument takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArgumentKind {
    /// A value.
    Value,
    /// An address in device memory.
    Pointer,
    /// LDS, of a size that the launch chooses.
    Local,
    /// The address of an image descriptor.
    Image,
    /// The address of a sampler descriptor.
    Sampler,
}

impl fmt::Display for ArgumentInfo {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.name.is_empty() {
            write!(f, "{}: ", self.name)?;
        }
        match (&self.ty, self.kind) {
            (_, ArgumentKind::Image) => f.write_str("image"),
            (_, ArgumentKind::Sampler) => f.write_str("sampler"),
            (Some(ty), _) => f.write_str(ty),
            (None, ArgumentKind::Value) => write!(f, "{} bytes", self.size),
            (None, ArgumentKind::Pointer) => f.write_str("pointer"),
            (None, ArgumentKind::Local) => f.write_str("ptr.local"),
        }
    }
}

impl KernelInfo {
    pub(crate) fn compiled(metadata: KernelMetadata, code_bytes: u32, target: amdc_isa::Target) -> KernelInfo {
        let group_size = metadata.required_workgroup_size;
        let usage = Usage {
            vgprs: metadata.vgpr_count,
            sgprs: metadata.sgpr_count,
            lds_bytes: metadata.group_segment_size,
            group_size: group_size.map_or(metadata.max_workgroup_size, items),
            wave: WaveSize::from_lanes(metadata.wavefront_size).unwrap_or(target.default_wave_size()),
        };
        let explicit = metadata.arguments.into_iter().filter(|argument| !argument.kind.is_hidden());
        KernelInfo {
            name: metadata.name,
            arguments: explicit.map(ArgumentInfo::compiled).collect(),
            wave_size: metadata.wavefront_size,
            group_size,
            max_group_size: metadata.max_workgroup_size,
            whole_groups: metadata.uniform_workgroup_size,
            local_bytes: metadata.group_segment_size,
            scratch_bytes: metadata.private_segment_size,
            code_bytes,
            sgprs: metadata.sgpr_count,
            vgprs: metadata.vgpr_count,
            agprs: metadata.agpr_count.unwrap_or(0),
            sgpr_spills: metadata.sgpr_spill_count,
            vgpr_spills: metadata.vgpr_spill_count,
            occupancy: target.occupancy(usage),
            occupancy_limit: occupancy_limit(target, usage),
        }
    }

    /// Takes the arguments' types, which a code object does not hold, from the kernel's IR.
    pub(crate) fn add_types(&mut self, function: &Function) {
        let parameters = function.kernel.iter().flat_map(|kernel| &kernel.parameters).zip(function.params());
        for (argument, (parameter, &value)) in self.arguments.iter_mut().zip(parameters) {
            argument.ty = (parameter.passing == Passing::Value).then(|| function.ty(value).to_string());
        }
    }
}

fn items(group: [u32; 3]) -> u32 {
    group.into_iter().fold(1, u32::saturating_mul)
}

fn occupancy_limit(target: amdc_isa::Target, usage: Usage) -> Option<&'static str> {
    let waves = target.occupancy(usage);
    (waves < target.max_waves()).then(|| match waves {
        _ if waves == target.waves_with_vgprs(usage.vgprs, usage.wave) => "VGPRs",
        _ if waves == target.waves_with_sgprs(usage.sgprs) => "SGPRs",
        _ if waves < target.occupancy(Usage { lds_bytes: 0, ..usage }) => "LDS",
        _ => "workgroup size",
    })
}

impl ArgumentInfo {
    fn compiled(argument: code_object::Argument) -> ArgumentInfo {
        let kind = match argument.kind {
            ValueKind::DynamicSharedPointer => ArgumentKind::Local,
            ValueKind::GlobalBuffer if argument.address_space == Some(AddressSpace::Local) => ArgumentKind::Local,
            ValueKind::GlobalBuffer => ArgumentKind::Pointer,
            ValueKind::Image => ArgumentKind::Image,
            ValueKind::Sampler => ArgumentKind::Sampler,
            _ => ArgumentKind::Value,
        };
        let (name, local_align) = (argument.name.unwrap_or_default(), argument.pointee_align.unwrap_or(1));
        ArgumentInfo { name, ty: None, kind, offset: argument.offset, size: argument.size, local_align }
    }

    fn all_of(function: &Function) -> impl Iterator<Item = ArgumentInfo> {
        let parameters = function.kernel.iter().flat_map(|kernel| &kernel.parameters);
        parameters.zip(function.params()).zip(function.argument_places()).map(|((parameter, &value), place)| {
            let ty = function.ty(value);
            let kind = match (parameter.passing, ty.space().filter(|_| !ty.is_vector())) {
                (Passing::Image, _) => ArgumentKind::Image,
                (Passing::Sampler, _) => ArgumentKind::Sampler,
                (Passing::Bytes { .. }, _) | (_, None | Some(Space::Private)) => ArgumentKind::Value,
                (_, Some(Space::Local)) => ArgumentKind::Local,
                (_, Some(_)) => ArgumentKind::Pointer,
            };
            ArgumentInfo {
                name: parameter.name.clone(),
                ty: (parameter.passing == Passing::Value).then(|| ty.to_string()),
                kind,
                offset: place.offset,
                size: place.bytes,
                local_align: parameter.align.unwrap_or(1),
            }
        })
    }
}

/// The kernels of `program` that `target` can have, as they are without being compiled.
pub fn interpreted_kernels(program: &Program, target: Target, options: &Options) -> Result<Vec<KernelInfo>> {
    let (target, mut kernels) = (isa_target(target), Vec::new());
    for (_, function) in module(program).kernels() {
        let mode = amdc_codegen::kernel_mode(function, target, &options.kernel);
        let Some(mode) = mode.map_err(|error| locate(program, &error))? else { continue };
        kernels.push(KernelInfo {
            name: function.name.clone(),
            arguments: ArgumentInfo::all_of(function).collect(),
            wave_size: mode.wave.lanes(),
            group_size: mode.group_size,
            max_group_size: mode.max_group_size,
            whole_groups: mode.whole_groups,
            ..KernelInfo::default()
        });
    }
    Ok(kernels)
}
