//! Plain records: what a kernel needs, and what a launch cost.

use amdc::ArgumentKind;
use pyo3::prelude::*;

/// A kernel's signature, limits and resources. On the interpreter, the resources are 0.
#[pyclass(module = "amdc", frozen, get_all)]
pub struct KernelInfo {
    name: String,
    arguments: Vec<ArgumentInfo>,
    wave_size: u32,
    group_size: Option<(u32, u32, u32)>,
    max_group_size: u32,
    whole_groups: bool,
    local_bytes: u32,
    scratch_bytes: u32,
    code_bytes: u32,
    sgprs: u32,
    vgprs: u32,
    agprs: u32,
    sgpr_spills: u32,
    vgpr_spills: u32,
    occupancy: u32,
    occupancy_limit: Option<&'static str>,
}

impl From<&amdc::KernelInfo> for KernelInfo {
    fn from(kernel: &amdc::KernelInfo) -> KernelInfo {
        KernelInfo {
            name: kernel.name.clone(),
            arguments: kernel.arguments.iter().map(ArgumentInfo::from).collect(),
            wave_size: kernel.wave_size,
            group_size: kernel.group_size.map(Into::into),
            max_group_size: kernel.max_group_size,
            whole_groups: kernel.whole_groups,
            local_bytes: kernel.local_bytes,
            scratch_bytes: kernel.scratch_bytes,
            code_bytes: kernel.code_bytes,
            sgprs: kernel.sgprs,
            vgprs: kernel.vgprs,
            agprs: kernel.agprs,
            sgpr_spills: kernel.sgpr_spills,
            vgpr_spills: kernel.vgpr_spills,
            occupancy: kernel.occupancy,
            occupancy_limit: kernel.occupancy_limit,
        }
    }
}

#[pymethods]
impl KernelInfo {
    fn __repr__(&self) -> String {
        let KernelInfo { name, vgprs, sgprs, local_bytes, scratch_bytes, occupancy, .. } = self;
        format!(
            "<amdc.KernelInfo {name}: {vgprs} VGPRs, {sgprs} SGPRs, {local_bytes} bytes of LDS, {scratch_bytes} of \
             scratch, occupancy {occupancy}>"
        )
    }
}

/// An explicit argument of a kernel.
#[pyclass(module = "amdc", frozen, get_all)]
#[derive(Clone)]
pub struct ArgumentInfo {
    name: String,
    ty: Option<String>,
    kind: &'static str,
    offset: u32,
    size: u32,
}

impl From<&amdc::ArgumentInfo> for ArgumentInfo {
    fn from(argument: &amdc::ArgumentInfo) -> ArgumentInfo {
        let kind = match argument.kind {
            ArgumentKind::Pointer => "pointer",
            ArgumentKind::Local => "local",
            ArgumentKind::Image => "image",
            ArgumentKind::Sampler => "sampler",
            _ => "value",
        };
        let (name, ty) = (argument.name.clone(), argument.ty.clone());
        ArgumentInfo { name, ty, kind, offset: argument.offset, size: argument.size }
    }
}

#[pymethods]
impl ArgumentInfo {
    fn __repr__(&self) -> String {
        let ArgumentInfo { name, ty, kind, offset, size } = self;
        format!("<amdc.ArgumentInfo {name}: {}, {size} bytes at {offset}>", ty.as_deref().unwrap_or(kind))
    }
}

/// What a launch cost.
#[pyclass(module = "amdc", frozen, get_all)]
pub struct Measurement {
    seconds: f64,
    instructions: u64,
    cycles: u64,
}

impl From<amdc::Measurement> for Measurement {
    fn from(amdc::Measurement { time, instructions, cycles, .. }: amdc::Measurement) -> Measurement {
        Measurement { seconds: time.as_secs_f64(), instructions, cycles }
    }
}

#[pymethods]
impl Measurement {
    fn __repr__(&self) -> String {
        let Measurement { seconds, instructions, cycles } = self;
        format!("<amdc.Measurement: {seconds} s, {instructions} instructions, {cycles} cycles>")
    }
}
