//! Devices and their memory.

use std::ffi::{CString, c_char, c_void};

use amdc_api::{Error, Result};
use amdc_jit::{Buffer, Device, GpuOptions, Jit, Stream};

use crate::AmdcError;
use crate::boundary::{c_string, create, destroy, guard, object, slice, string};

/// The interpreter, the emulator or a GPU.
pub struct AmdcDevice {
    pub(crate) jit: Jit,
    target: CString,
}

/// Memory on a device.
pub struct AmdcBuffer(pub(crate) Buffer);

impl AmdcDevice {
    fn new(device: Device) -> AmdcDevice {
        AmdcDevice { jit: Jit::new(&device), target: c_string(&device.target().to_string()) }
    }
}

unsafe fn with_device(device: *const AmdcDevice, body: impl FnOnce(&Device) -> Result<()>) -> *mut AmdcError {
    guard(|| body(unsafe { object(device, "the device") }?.jit.device()))
}

/// Makes an interpreter of the IR, with the wave size and features of `target`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_device_interpreter(
    target: *const c_char,
    device: *mut *mut AmdcDevice,
) -> *mut AmdcError {
    unsafe { create(device, || Ok(AmdcDevice::new(Device::interpreter(string(target, "the target")?.parse()?)))) }
}

/// Makes an emulator of `target`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_device_emulator(target: *const c_char, device: *mut *mut AmdcDevice) -> *mut AmdcError {
    unsafe { create(device, || Ok(AmdcDevice::new(Device::emulator(string(target, "the target")?.parse()?)))) }
}

/// Opens the GPU with HIP's `index`, or the thread's current one for -1. `library` is the path of `libamdhip64`, or
/// NULL for the one that `AMDC_HIP_LIBRARY` names, else the one in this process, else the system's. `stream` is NULL,
/// or a `hipStream_t` that outlives the device and all that is made from it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_device_gpu(
    index: i32,
    library: *const c_char,
    stream: *mut c_void,
    device: *mut *mut AmdcDevice,
) -> *mut AmdcError {
    unsafe {
        create(device, || {
            let mut options = GpuOptions::default().stream(stream);
            if index != -1 {
                options = options.index(index.try_into().map_err(|_| Error::new(format!("there is no GPU {index}")))?);
            }
            if !library.is_null() {
                options = options.library(string(library, "the library's path")?);
            }
            Device::gpu(&options).map(AmdcDevice::new)
        })
    }
}

/// The target id to compile for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_device_target(device: *const AmdcDevice) -> *const c_char {
    unsafe { device.as_ref() }.map_or(std::ptr::null(), |device| device.target.as_ptr())
}

/// Makes the interpreter and the emulator stop a launch after this many wave instructions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_device_set_step_limit(device: *const AmdcDevice, steps: u64) -> *mut AmdcError {
    let set = |device: &Device| {
        device.set_step_limit(steps);
        Ok(())
    };
    unsafe { with_device(device, set) }
}

/// Ends, with an error, every launch on the interpreter or the emulator that other threads are in now. It takes no
/// lock, so a signal handler may call it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_device_interrupt(device: *const AmdcDevice) {
    if let Some(device) = unsafe { device.as_ref() } {
        device.jit.device().interrupt();
    }
}

/// Takes `size` bytes that a kernel has printed, with no final NUL. `stream` is 1 for standard output and 2 for
/// standard error.
pub type AmdcOutput = Option<unsafe extern "C" fn(context: *mut c_void, stream: u32, text: *const c_char, size: usize)>;

/// Gives `output` what kernels print on the interpreter or the emulator, in place of the process's own streams. It is
/// called during the launch, on its thread, and must not use the device. With NULL, the text is dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_device_set_output(
    device: *const AmdcDevice,
    output: AmdcOutput,
    context: *mut c_void,
) -> *mut AmdcError {
    let context = context.expose_provenance();
    let pass_on = move |stream, text: &[u8]| {
        let (context, stream) = (std::ptr::with_exposed_provenance_mut(context), 1 + u32::from(stream == Stream::Err));
        if let Some(output) = output {
            unsafe { output(context, stream, text.as_ptr().cast(), text.len()) }
        }
    };
    let set = |device: &Device| {
        device.set_output(pass_on);
        Ok(())
    };
    unsafe { with_device(device, set) }
}

/// Returns once every launch so far has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_device_wait(device: *const AmdcDevice) -> *mut AmdcError {
    unsafe { with_device(device, Device::wait) }
}

/// Frees a device. Its buffers and libraries stay usable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_device_free(device: *mut AmdcDevice) {
    unsafe { destroy(device) }
}

/// Allocates `size` bytes, whose contents are unspecified.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_buffer_new(
    device: *const AmdcDevice,
    size: usize,
    buffer: *mut *mut AmdcBuffer,
) -> *mut AmdcError {
    unsafe { create(buffer, || object(device, "the device")?.jit.device().allocate(size).map(AmdcBuffer)) }
}

/// Its address on the device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_buffer_address(buffer: *const AmdcBuffer) -> u64 {
    unsafe { buffer.as_ref() }.map_or(0, |buffer| buffer.0.address())
}

/// Its size in bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_buffer_size(buffer: *const AmdcBuffer) -> usize {
    unsafe { buffer.as_ref() }.map_or(0, |buffer| buffer.0.len())
}

/// Copies `size` bytes in, from `offset` on, after the launches so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_buffer_write(
    buffer: *const AmdcBuffer,
    offset: usize,
    data: *const c_void,
    size: usize,
) -> *mut AmdcError {
    guard(|| unsafe { object(buffer, "the buffer")?.0.write(offset, slice(data.cast::<u8>(), size, "the data")?) })
}

/// Copies `size` bytes out, from `offset` on, after the launches so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_buffer_read(
    buffer: *const AmdcBuffer,
    offset: usize,
    data: *mut c_void,
    size: usize,
) -> *mut AmdcError {
    guard(|| unsafe {
        let buffer = &object(buffer, "the buffer")?.0;
        if slice(data.cast::<u8>(), size, "the data")?.is_empty() {
            return buffer.read::<u8>(offset, &mut []);
        }
        buffer.read(offset, std::slice::from_raw_parts_mut(data.cast::<u8>(), size))
    })
}

/// Frees a buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_buffer_free(buffer: *mut AmdcBuffer) {
    unsafe { destroy(buffer) }
}
