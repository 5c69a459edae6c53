//! A real GPU, through HIP's module API, which is loaded at run time.
//!
//! Every call leaves the thread's current HIP device as it found it, so that a host can share the library.
#![expect(unsafe_code, reason = "this module calls C")]

mod api;
mod limits;

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_int, c_void};
use std::path::PathBuf;
use std::ptr::{null_mut, with_exposed_provenance_mut, without_provenance_mut};
use std::time::Duration;

use amdc_api::{Error, KernelInfo, Result, Target};
use amdc_isa::code_object::with_lds_arguments_by_value;

use self::api::{Api, Properties};
use self::limits::Limits;
use super::{Backend, Code, Dispatch, LibraryId, Watch};
use crate::Measurement;

/// Which GPU to open, and what to share with a host that uses HIP itself.
#[derive(Clone, Debug, Default)]
pub struct GpuOptions {
    index: Option<u32>,
    library: Option<PathBuf>,
    stream: usize,
}

impl GpuOptions {
    /// Takes the GPU with this HIP index, and not the calling thread's current one.
    pub fn index(self, index: u32) -> GpuOptions {
        GpuOptions { index: Some(index), ..self }
    }

    /// Takes HIP from this file. The default is what `AMDC_HIP_LIBRARY` names, else the `libamdhip64` that the process
    /// has loaded, else the system's.
    pub fn library(self, path: impl Into<PathBuf>) -> GpuOptions {
        GpuOptions { library: Some(path.into()), ..self }
    }

    /// Queues copies and launches on the host's stream, and not on the null stream.
    ///
    /// # Safety
    /// `stream` is a `hipStream_t` of this GPU and library, and outlives the device and all that is made from it.
    pub unsafe fn stream(self, stream: *mut c_void) -> GpuOptions {
        GpuOptions { stream: stream.expose_provenance(), ..self }
    }
}

struct Loaded {
    module: api::Module,
    functions: HashMap<String, api::Function>,
    limits: Limits,
    /// HIP may read the image for as long as the module is loaded.
    _image: Vec<u8>,
}

pub struct Hip {
    api: Api,
    index: c_int,
    stream: api::Stream,
    libraries: HashMap<LibraryId, Loaded>,
}

// SAFETY: HIP's handles belong to the process, not to a thread.
unsafe impl Send for Hip {}

impl Hip {
    /// The GPU, its name and its target.
    pub fn open(options: &GpuOptions) -> Result<(Hip, String, Target)> {
        let api = Api::open(options.library.as_deref())?;
        let (mut count, mut index) = (0, 0);
        // SAFETY: here and below, HIP writes only through the pointers that it is given, which are to live values.
        let status = unsafe { (api.device_count)(&mut count) };
        if [api::NO_DEVICE, api::INVALID_DEVICE].contains(&status) || (status == api::SUCCESS && count == 0) {
            return Err(Error::new("HIP finds no AMD GPU")
                .with_help("the amdgpu driver must be loaded and /dev/kfd open to you; the emulator needs no GPU"));
        }
        api.check(status, "count the GPUs")?;
        api.check(unsafe { (api.get_device)(&mut index) }, "name the current GPU")?;
        if let Some(chosen) = options.index {
            index = c_int::try_from(chosen)
                .ok()
                .filter(|&chosen| chosen < count)
                .ok_or_else(|| Error::new(format!("there is no GPU {chosen}: HIP finds {count}, numbered from 0")))?;
        }
        let mut properties = Properties([0; api::PROPERTIES_BYTES]);
        api.check(unsafe { (api.properties)(&mut properties, index) }, "describe the GPU")?;
        let (name, rest) = properties.0.split_at(api::NAME_BYTES);
        let text = |bytes| CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned();
        // The target id moves between releases, but nothing else after the name starts so.
        let start = rest.windows(4).position(|word| word.starts_with(b"gfx") && word[3].is_ascii_digit());
        let target = text(&rest[start.ok_or_else(|| Error::new("HIP names no gfx target for this GPU"))?..]).parse()?;
        let hip = Hip { api, index, stream: with_exposed_provenance_mut(options.stream), libraries: HashMap::new() };
        Ok((hip, text(name), target))
    }

    /// Makes one call with our GPU current.
    fn call(&self, action: &str, call: impl FnOnce(&Api) -> api::Status) -> Result<()> {
        let api = &self.api;
        let mut host = 0;
        // SAFETY: these take an index, or write one.
        api.check(unsafe { (api.get_device)(&mut host) }, "name the current GPU")?;
        if host == self.index {
            return api.check(call(api), action);
        }
        api.check(unsafe { (api.set_device)(self.index) }, "choose the GPU")?;
        let result = api.check(call(api), action);
        result.and(api.check(unsafe { (api.set_device)(host) }, "choose the host's GPU again"))
    }

    fn enqueue(&self, dispatch: &Dispatch) -> Result<()> {
        let function = self.libraries[&dispatch.library].functions[&dispatch.kernel.name];
        let mut size = dispatch.arguments.bytes.len();
        let mut extra: [*mut c_void; 5] = [
            without_provenance_mut(api::PARAM_BUFFER_POINTER),
            dispatch.arguments.bytes.as_ptr().cast_mut().cast(),
            without_provenance_mut(api::PARAM_BUFFER_SIZE),
            (&raw mut size).cast(),
            without_provenance_mut(api::PARAM_END),
        ];
        let (grid, stream, extra) = (dispatch.grid, self.stream, extra.as_mut_ptr());
        let ([x, y, z], [width, height, depth]) = (grid.items, grid.group);
        let (lds, none) = (dispatch.arguments.local_bytes as usize, null_mut());
        // Unlike `hipModuleLaunchKernel`, this takes partial workgroups, and in every release any number of workgroups.
        // SAFETY: the buffer holds every explicit argument at its offset, and HIP copies it before it returns.
        self.call("launch the kernel", |api| unsafe {
            (api.launch)(function, x, y, z, width, height, depth, lds, stream, null_mut(), extra, none, none, 0)
        })
    }

    fn time(&self, dispatch: &Dispatch) -> Result<Duration> {
        let (mut start, mut end, mut milliseconds) = (null_mut(), null_mut(), 0.0);
        // SAFETY: the events are made before they are used, and destroyed last.
        let mut measure = || unsafe {
            self.call("make an event", |api| (api.create_event)(&mut start))?;
            self.call("make an event", |api| (api.create_event)(&mut end))?;
            self.call("record an event", |api| (api.record_event)(start, self.stream))?;
            self.enqueue(dispatch)?;
            self.call("record an event", |api| (api.record_event)(end, self.stream))?;
            self.call("run the kernel", |api| (api.await_event)(end))?;
            self.call("time the kernel", |api| (api.elapsed)(&mut milliseconds, start, end))
        };
        let mut result = measure();
        for event in [start, end].into_iter().filter(|event| !event.is_null()) {
            result = result.and(self.call("destroy an event", |api| unsafe { (api.destroy_event)(event) }));
        }
        result.map(|()| Duration::try_from_secs_f32(milliseconds / 1000.0).unwrap_or_default())
    }

    fn find_function(&self, module: api::Module, kernel: &KernelInfo) -> Result<(String, api::Function)> {
        let name = CString::new(&*kernel.name).map_err(|_| Error::new("HIP cannot name a kernel with a NUL in it"))?;
        let mut function = null_mut();
        // SAFETY: the module is loaded, and the name is a C string.
        self.call("find the kernel", |api| unsafe { (api.function)(&mut function, module, name.as_ptr()) })?;
        Ok((kernel.name.clone(), function))
    }
}

fn device_pointer(address: u64) -> *mut c_void {
    with_exposed_provenance_mut(address as usize)
}

// SAFETY, throughout: `Buffer` and `Library` hand in only live allocations and modules, and ranges inside them.
impl Backend for Hip {
    fn allocate(&mut self, bytes: usize) -> Result<u64> {
        let mut pointer = null_mut();
        // An empty buffer still needs an address of its own.
        self.call(&format!("allocate {bytes} bytes"), |api| unsafe { (api.allocate)(&mut pointer, bytes.max(1)) })?;
        Ok(pointer.expose_provenance() as u64)
    }

    fn free(&mut self, address: u64) -> Result<()> {
        // `hipFree` waits for the launches that may still use the buffer.
        self.call("free a buffer", |api| unsafe { (api.free)(device_pointer(address)) })
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        self.call("copy to the GPU", |api| unsafe {
            (api.copy)(device_pointer(address), bytes.as_ptr().cast(), bytes.len(), api::HOST_TO_DEVICE, self.stream)
        })
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<()> {
        self.call("copy from the GPU", |api| unsafe {
            (api.copy)(
                bytes.as_mut_ptr().cast(),
                device_pointer(address),
                bytes.len(),
                api::DEVICE_TO_HOST,
                self.stream,
            )
        })
    }

    fn load(&mut self, id: LibraryId, code: Code) -> Result<Vec<KernelInfo>> {
        let code = code.machine()?;
        let (limits, mut module) = (Limits::of(code)?, null_mut());
        // HIP mishandles a pointer to LDS, so it is told of a number, and the launch passes the address.
        let image = with_lds_arguments_by_value(code.bytes())
            .ok_or_else(|| Error::new("the code object's metadata cannot be rewritten for HIP"))?;
        self.call("load the code object", |api| unsafe { (api.load)(&mut module, image.as_ptr().cast()) })?;
        match code.kernels().iter().map(|kernel| self.find_function(module, kernel)).collect() {
            Ok(functions) => self.libraries.insert(id, Loaded { module, functions, limits, _image: image }),
            Err(error) => {
                self.call("unload the code object", |api| unsafe { (api.unload)(module) }).ok();
                return Err(error);
            }
        };
        Ok(code.kernels().to_vec())
    }

    fn unload(&mut self, id: LibraryId) -> Result<()> {
        let waited = self.wait();
        let Some(loaded) = self.libraries.remove(&id) else { return waited };
        waited.and(self.call("unload the code object", |api| unsafe { (api.unload)(loaded.module) }))
    }

    fn variable(&mut self, id: LibraryId, name: &str) -> Result<Option<(u64, usize)>> {
        let (Ok(name), module) = (CString::new(name), self.libraries[&id].module) else { return Ok(None) };
        let (mut pointer, mut bytes, mut status) = (null_mut(), 0, api::SUCCESS);
        self.call("find the variable", |api| {
            status = unsafe { (api.global)(&mut pointer, &mut bytes, module, name.as_ptr()) };
            if status == api::NOT_FOUND { api::SUCCESS } else { status }
        })?;
        Ok((status == api::SUCCESS).then(|| (pointer.expose_provenance() as u64, bytes)))
    }

    fn launch(&mut self, dispatch: &Dispatch, watch: Watch) -> Result<Measurement> {
        self.libraries[&dispatch.library].limits.check(dispatch)?;
        match watch {
            Watch::Nothing => self.enqueue(dispatch).map(|()| Measurement::default()),
            Watch::Time => self.time(dispatch).map(|time| Measurement { time, ..Measurement::default() }),
            Watch::Item(..) => Err(Error::new("a GPU cannot trace").with_help("use the emulator or the interpreter")),
        }
    }

    fn wait(&mut self) -> Result<()> {
        self.call("finish its work", |api| unsafe { (api.synchronize)(self.stream) })
    }
}
