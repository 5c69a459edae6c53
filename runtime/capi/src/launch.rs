//! Loading code on a device, and launching it.

use std::ffi::{c_char, c_void};

use amdc_api::{Error, Result};
use amdc_jit::{Arg, Grid, Library, Measurement};

use crate::boundary::{create, destroy, guard, object, parse_options, slice, string};
use crate::{AmdcBuffer, AmdcCode, AmdcDevice, AmdcError, AmdcProgram};

/// Kernels that are loaded on a device.
pub struct AmdcLibrary(Library);

/// `pointer` is an `AmdcBuffer`, and `number` an offset into it.
pub const AMDC_ARG_BUFFER: u32 = 0;
/// `pointer` is a value of `number` bytes.
pub const AMDC_ARG_VALUE: u32 = 1;
/// `number` is a device address of the host's own, or 0 for a null pointer.
pub const AMDC_ARG_ADDRESS: u32 = 2;
/// `number` is the bytes of LDS for each workgroup. One more, after the last argument, sizes `extern __shared__`.
pub const AMDC_ARG_LOCAL: u32 = 3;

/// An argument of a launch.
#[repr(C)]
pub struct AmdcArg {
    /// One of `AMDC_ARG_`, which says what the other fields mean.
    pub kind: u32,
    /// A buffer or a value.
    pub pointer: *const c_void,
    /// An offset, a size or an address.
    pub number: u64,
}

/// The size of a launch.
#[repr(C)]
pub struct AmdcGrid {
    /// Work-items (not workgroups) along each axis.
    pub items: [u32; 3],
    /// The size of a workgroup.
    pub group: [u32; 3],
}

/// What a launch cost.
#[repr(C)]
pub struct AmdcMeasurement {
    /// On a GPU, between events around it; on the emulator, one for each modelled cycle.
    pub nanoseconds: u64,
    /// Wave instructions run; 0 on a GPU.
    pub instructions: u64,
    /// Cycles in the emulator's model; 0 elsewhere.
    pub cycles: u64,
    /// Set to zeros. Later versions may report more here.
    pub reserved: [u64; 5],
}

/// Loads a code object on the emulator or a GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_library_load(
    device: *const AmdcDevice,
    code: *const AmdcCode,
    library: *mut *mut AmdcLibrary,
) -> *mut AmdcError {
    unsafe {
        create(library, || {
            let (device, code) = (object(device, "the device")?, object(code, "the code object")?);
            device.jit.device().load(&code.code).map(AmdcLibrary)
        })
    }
}

/// Loads a program on any device, compiling it unless it is among the last 1,024. `options` are `amdc_compile`'s.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_library_jit(
    device: *const AmdcDevice,
    program: *const AmdcProgram,
    options: *const *const c_char,
    library: *mut *mut AmdcLibrary,
) -> *mut AmdcError {
    unsafe {
        create(library, || {
            let (device, program) = (object(device, "the device")?, object(program, "the program")?);
            device.jit.load(&program.0, &parse_options(options)?).map(AmdcLibrary)
        })
    }
}

/// Finds a variable by its name. The buffer keeps the library loaded until it is freed, which leaves the variable as
/// it is. Whoever gets a library from the device's cache shares its variables.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_library_variable(
    library: *const AmdcLibrary,
    name: *const c_char,
    buffer: *mut *mut AmdcBuffer,
) -> *mut AmdcError {
    unsafe { create(buffer, || object(library, "the library")?.0.variable(string(name, "the name")?).map(AmdcBuffer)) }
}

unsafe fn convert<'a>(argument: &AmdcArg) -> Result<Arg<'a>> {
    let AmdcArg { kind, pointer, number } = *argument;
    Ok(match kind {
        AMDC_ARG_BUFFER => Arg::at(&unsafe { object(pointer.cast::<AmdcBuffer>(), "a buffer argument") }?.0, number),
        AMDC_ARG_VALUE => Arg::bytes(unsafe { slice(pointer.cast::<u8>(), number as usize, "a value argument") }?),
        AMDC_ARG_ADDRESS => Arg::address(number),
        AMDC_ARG_LOCAL => Arg::local(number.try_into().unwrap_or(u32::MAX)),
        _ => return Err(Error::new(format!("{kind} is no kind of argument"))),
    })
}

/// Launches `kernel` with one argument for each explicit parameter. Unless `measurement` is NULL, it waits for the
/// kernel and measures it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_launch(
    library: *const AmdcLibrary,
    kernel: *const c_char,
    grid: *const AmdcGrid,
    arguments: *const AmdcArg,
    argument_count: usize,
    measurement: *mut AmdcMeasurement,
) -> *mut AmdcError {
    guard(|| unsafe {
        let kernel = object(library, "the library")?.0.kernel(string(kernel, "the kernel's name")?)?;
        let AmdcGrid { items, group } = object(grid, "the grid")?;
        let arguments = slice(arguments, argument_count, "the list of arguments")?;
        let arguments = arguments.iter().map(|argument| convert(argument)).collect::<Result<Vec<_>>>()?;
        if measurement.is_null() {
            return kernel.launch(Grid::new(items, group), &arguments);
        }
        let Measurement { time, instructions, cycles, .. } = kernel.measure(Grid::new(items, group), &arguments)?;
        let nanoseconds = time.as_nanos() as u64;
        measurement.write(AmdcMeasurement { nanoseconds, instructions, cycles, reserved: [0; 5] });
        Ok(())
    })
}

/// Lets go of a library, which unloads it unless the device's cache keeps it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_library_free(library: *mut AmdcLibrary) {
    unsafe { destroy(library) }
}
