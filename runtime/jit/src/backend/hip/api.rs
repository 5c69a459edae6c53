//! The part of HIP's C interface that we call, and where to find it.
//!
//! A test holds every signature and constant here against HIP's headers, by the names in this file.

use std::ffi::{CStr, OsStr, c_char, c_int, c_uint, c_void};
use std::path::Path;

use amdc_api::{Error, Result};
use libloading::Library;

pub type Status = c_int;
pub type CopyKind = c_int;
pub type Stream = *mut c_void;
pub type Event = *mut c_void;
pub type Module = *mut c_void;
pub type Function = *mut c_void;

pub const SUCCESS: Status = 0;
pub const NO_DEVICE: Status = 100;
pub const INVALID_DEVICE: Status = 101;
pub const NO_BINARY_FOR_GPU: Status = 209;
pub const NOT_FOUND: Status = 500;
pub const HOST_TO_DEVICE: CopyKind = 1;
pub const DEVICE_TO_HOST: CopyKind = 2;
pub const PARAM_BUFFER_POINTER: usize = 1;
pub const PARAM_BUFFER_SIZE: usize = 2;
pub const PARAM_END: usize = 3;
pub const NAME_BYTES: usize = 256;
pub const PROPERTIES_BYTES: usize = 4096;

/// Room for `hipDeviceProp_t`, whose layout changes between releases. Each has begun with the card's name.
#[repr(C, align(16))]
pub struct Properties(pub [u8; PROPERTIES_BYTES]);

macro_rules! api {
    ($($field:ident = $symbol:ident $(or $mangled:literal)? ($($parameter:ty),*) -> $result:ty;)*) => {
        /// HIP's functions. Their library is never unloaded, as its threads outlive any of our devices.
        pub struct Api {
            $(pub $field: unsafe extern "C" fn($($parameter),*) -> $result,)*
        }

        impl Api {
            fn bind(library: Library) -> Result<Api, libloading::Error> {
                // SAFETY: these are the signatures in HIP's headers, and the library stays loaded.
                let api = unsafe {
                    Api {
                        $($field: *library.get(stringify!($symbol).as_bytes())$(.or_else(|_| library.get($mangled)))??,)*
                    }
                };
                std::mem::forget(library);
                Ok(api)
            }
        }
    };
}

api! {
    error_string = hipGetErrorString(Status) -> *const c_char;
    device_count = hipGetDeviceCount(*mut c_int) -> Status;
    get_device = hipGetDevice(*mut c_int) -> Status;
    set_device = hipSetDevice(c_int) -> Status;
    properties = hipGetDeviceProperties(*mut Properties, c_int) -> Status;
    allocate = hipMalloc(*mut *mut c_void, usize) -> Status;
    free = hipFree(*mut c_void) -> Status;
    copy = hipMemcpyWithStream(*mut c_void, *const c_void, usize, CopyKind, Stream) -> Status;
    synchronize = hipStreamSynchronize(Stream) -> Status;
    load = hipModuleLoadData(*mut Module, *const c_void) -> Status;
    unload = hipModuleUnload(Module) -> Status;
    function = hipModuleGetFunction(*mut Function, Module, *const c_char) -> Status;
    global = hipModuleGetGlobal(*mut *mut c_void, *mut usize, Module, *const c_char) -> Status;
    create_event = hipEventCreate(*mut Event) -> Status;
    destroy_event = hipEventDestroy(Event) -> Status;
    record_event = hipEventRecord(Event, Stream) -> Status;
    await_event = hipEventSynchronize(Event) -> Status;
    elapsed = hipEventElapsedTime(*mut f32, Event, Event) -> Status;
    // HIP 5 gives this one C++ linkage.
    launch = hipExtModuleLaunchKernel
    or b"_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j" (
        Function, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, usize, Stream, *mut *mut c_void, *mut *mut c_void,
        Event, Event, c_uint
    ) -> Status;
}

/// Newest first.
const LIBRARY_NAMES: [&str; 5] =
    ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so", "/opt/rocm/lib/libamdhip64.so"];

impl Api {
    /// Binds `path`; else the library that `AMDC_HIP_LIBRARY` names, the one in this process, or the system's.
    pub fn open(path: Option<&Path>) -> Result<Api> {
        let from_environment = std::env::var_os("AMDC_HIP_LIBRARY").filter(|name| !name.is_empty());
        // SAFETY: this runs the initialisers of HIP, or of what the user names as HIP.
        let load = |name: &OsStr| unsafe { Library::new(name) };
        let library = match path.map(Path::as_os_str).or(from_environment.as_deref()) {
            Some(name) => load(name).map_err(|error| format!("cannot load the HIP library: {error}")),
            None => already_loaded()
                .or_else(|| LIBRARY_NAMES.iter().find_map(|name| load(name.as_ref()).ok()))
                .ok_or_else(|| "cannot find HIP's runtime library, libamdhip64.so".to_owned()),
        };
        let cure = "install ROCm's HIP runtime, or name it in AMDC_HIP_LIBRARY; the emulator needs neither";
        let library = library.map_err(|why| Error::new(why).with_help(cure))?;
        Api::bind(library).map_err(|error| Error::new(format!("this is not a HIP library: {error}")).with_help(cure))
    }

    /// Turns the status of the call that was to do `action` into a result.
    pub fn check(&self, status: Status, action: &str) -> Result<()> {
        if status == SUCCESS {
            return Ok(());
        }
        // SAFETY: HIP gives a static C string for any status.
        let text = unsafe { (self.error_string)(status).as_ref().map(|text| CStr::from_ptr(text).to_string_lossy()) };
        let error = Error::new(format!("HIP could not {action}: {} (error {status})", text.unwrap_or_default()));
        Err(match status {
            NO_BINARY_FOR_GPU => error.with_help("the code object must be for this GPU, and HIP must read version 5"),
            _ => error,
        })
    }
}

/// A host such as PyTorch brings its own copy, and two in one process do not share memory or streams.
#[cfg(target_os = "linux")]
fn already_loaded() -> Option<Library> {
    use libloading::os::unix;
    const RTLD_NOLOAD: c_int = 4;
    // SAFETY: with this flag nothing is loaded, so no initialiser runs.
    let find = |name| unsafe { unix::Library::open(Some(name), unix::RTLD_LAZY | RTLD_NOLOAD) }.ok();
    LIBRARY_NAMES.into_iter().find_map(find).map(Library::from)
}

#[cfg(not(target_os = "linux"))]
fn already_loaded() -> Option<Library> {
    None
}
