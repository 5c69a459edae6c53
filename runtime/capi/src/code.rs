//! A code object, and what it says about its kernels.

use std::ffi::{CString, c_char, c_void};
use std::ptr::null;

use amdc_api::{ArgumentKind, CodeObject, KernelInfo};

use crate::AmdcError;
use crate::boundary::{c_string, create, destroy, slice};

/// A loadable code object.
pub struct AmdcCode {
    pub(crate) code: CodeObject,
    info: AmdcCodeInfo,
    kernels: Vec<(AmdcKernelInfo, Vec<AmdcParameterInfo>)>,
    _strings: Strings,
}

/// The contents of a code object. Later versions may add fields at the end.
#[repr(C)]
pub struct AmdcCodeInfo {
    /// The ELF file, for `hipModuleLoadData` or a `.hsaco`.
    pub bytes: *const c_void,
    /// Its size.
    pub size: usize,
    /// Its target id.
    pub target: *const c_char,
    /// The number of kernels.
    pub kernel_count: usize,
    /// A line for each kernel that was left out.
    pub notes: *const c_char,
    /// The assembly; empty without the option `listing`.
    pub listing: *const c_char,
    /// The IR after a pass; empty without the option `print-after`.
    pub dump: *const c_char,
    /// The control flow for Graphviz; empty without the option `dot`.
    pub dot: *const c_char,
}

/// A kernel's limits and resources. Later versions may add fields at the end.
#[repr(C)]
pub struct AmdcKernelInfo {
    /// Its name.
    pub name: *const c_char,
    /// The number of explicit parameters.
    pub parameter_count: usize,
    /// Lanes in a wave.
    pub wave_size: u32,
    /// The workgroup size that it requires, or zeros.
    pub group_size: [u32; 3],
    /// The most work-items in a workgroup.
    pub max_group_size: u32,
    /// 1 if a grid must be a whole number of workgroups, else 0.
    pub whole_groups: u32,
    /// Scalar registers.
    pub sgprs: u32,
    /// Vector registers.
    pub vgprs: u32,
    /// Spilled scalar registers.
    pub sgpr_spills: u32,
    /// Spilled vector registers.
    pub vgpr_spills: u32,
    /// Bytes of LDS for each workgroup.
    pub local_bytes: u32,
    /// Bytes of scratch for each work-item.
    pub scratch_bytes: u32,
    /// Bytes of machine code.
    pub code_bytes: u32,
    /// The waves that one SIMD can hold.
    pub occupancy: u32,
    /// Accumulation registers. Where they share a file with the vector registers, `vgprs` counts them too.
    pub agprs: u32,
}

/// A parameter that takes a value.
pub const AMDC_PARAMETER_VALUE: u32 = 0;
/// A parameter that takes a device address.
pub const AMDC_PARAMETER_POINTER: u32 = 1;
/// A parameter that takes LDS, of a size that the launch chooses.
pub const AMDC_PARAMETER_LOCAL: u32 = 2;
/// A parameter that takes the address of an image descriptor.
pub const AMDC_PARAMETER_IMAGE: u32 = 3;
/// A parameter that takes the address of a sampler descriptor.
pub const AMDC_PARAMETER_SAMPLER: u32 = 4;

/// A kernel's explicit parameter. Later versions may add fields at the end.
#[repr(C)]
pub struct AmdcParameterInfo {
    /// Its name; empty if it has none.
    pub name: *const c_char,
    /// One of `AMDC_PARAMETER_`. Later versions may add kinds.
    pub kind: u32,
    /// Its first byte among the kernel's arguments.
    pub offset: u32,
    /// Its size.
    pub size: u32,
}

#[derive(Default)]
struct Strings(Vec<CString>);

impl Strings {
    fn keep(&mut self, text: &str) -> *const c_char {
        self.0.push_mut(c_string(text)).as_ptr()
    }
}

impl AmdcCode {
    pub(crate) fn new(code: CodeObject) -> AmdcCode {
        let mut strings = Strings::default();
        let kernels = code.kernels().iter().map(|kernel| describe(kernel, &mut strings)).collect();
        let info = AmdcCodeInfo {
            bytes: code.bytes().as_ptr().cast(),
            size: code.bytes().len(),
            target: strings.keep(&code.target().to_string()),
            kernel_count: code.kernels().len(),
            notes: strings.keep(&code.notes().join("\n")),
            listing: strings.keep(code.listing().unwrap_or_default()),
            dump: strings.keep(code.dump().unwrap_or_default()),
            dot: strings.keep(code.dot().unwrap_or_default()),
        };
        AmdcCode { code, info, kernels, _strings: strings }
    }
}

fn describe(kernel: &KernelInfo, strings: &mut Strings) -> (AmdcKernelInfo, Vec<AmdcParameterInfo>) {
    let info = AmdcKernelInfo {
        name: strings.keep(&kernel.name),
        parameter_count: kernel.arguments.len(),
        wave_size: kernel.wave_size,
        group_size: kernel.group_size.unwrap_or_default(),
        max_group_size: kernel.max_group_size,
        whole_groups: kernel.whole_groups.into(),
        sgprs: kernel.sgprs,
        vgprs: kernel.vgprs,
        sgpr_spills: kernel.sgpr_spills,
        vgpr_spills: kernel.vgpr_spills,
        local_bytes: kernel.local_bytes,
        scratch_bytes: kernel.scratch_bytes,
        code_bytes: kernel.code_bytes,
        occupancy: kernel.occupancy,
        agprs: kernel.agprs,
    };
    let parameters = kernel.arguments.iter().map(|argument| AmdcParameterInfo {
        name: strings.keep(&argument.name),
        kind: match argument.kind {
            ArgumentKind::Pointer => AMDC_PARAMETER_POINTER,
            ArgumentKind::Local => AMDC_PARAMETER_LOCAL,
            ArgumentKind::Image => AMDC_PARAMETER_IMAGE,
            ArgumentKind::Sampler => AMDC_PARAMETER_SAMPLER,
            _ => AMDC_PARAMETER_VALUE,
        },
        offset: argument.offset,
        size: argument.size,
    });
    (info, parameters.collect())
}

/// Reads a code object, ours or LLVM's, from `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_code_read(bytes: *const c_void, size: usize, code: *mut *mut AmdcCode) -> *mut AmdcError {
    let read = || CodeObject::from_bytes(unsafe { slice(bytes.cast::<u8>(), size, "the code object") }?.to_vec());
    unsafe { create(code, || read().map(AmdcCode::new)) }
}

/// The contents of `code`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_code_info(code: *const AmdcCode) -> *const AmdcCodeInfo {
    unsafe { code.as_ref() }.map_or(null(), |code| &code.info)
}

/// A kernel by its index; NULL beyond the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_code_kernel(code: *const AmdcCode, kernel: usize) -> *const AmdcKernelInfo {
    unsafe { code.as_ref() }.and_then(|code| code.kernels.get(kernel)).map_or(null(), |kernel| &kernel.0)
}

/// A kernel's parameter by their indices; NULL beyond the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_code_parameter(
    code: *const AmdcCode,
    kernel: usize,
    parameter: usize,
) -> *const AmdcParameterInfo {
    unsafe { code.as_ref() }.and_then(|code| code.kernels.get(kernel)?.1.get(parameter)).map_or(null(), |found| found)
}

/// Frees a code object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_code_free(code: *mut AmdcCode) {
    unsafe { destroy(code) }
}
