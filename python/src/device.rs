//! Devices, their memory, and the JIT in front of them.

use std::path::PathBuf;
use std::ptr::with_exposed_provenance_mut;

use amdc::GpuOptions;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::code::CodeObject;
use crate::detached::Detached;
use crate::error::OrRaise;
use crate::host::HostBytes;
use crate::kernel::{Kernel, Library};
use crate::program::{self, options};
use crate::watch::Watched;

/// Something that runs kernels: it has memory, loads code and takes launches in order. Any thread may use it.
#[pyclass(module = "amdc", frozen)]
pub struct Device(Watched);

#[pymethods]
impl Device {
    /// A strict emulator of `target`, which runs a code object's bytes and reports what hardware would get wrong.
    #[staticmethod]
    fn emulator(target: &str) -> PyResult<Device> {
        Ok(Device(Watched::simulated(amdc::Device::emulator(target.parse().or_raise()?))))
    }

    /// The IR's interpreter, with the wave size and features of `target`. A `Jit` loads programs on it.
    #[staticmethod]
    fn interpreter(target: &str) -> PyResult<Device> {
        Ok(Device(Watched::simulated(amdc::Device::interpreter(target.parse().or_raise()?))))
    }

    /// A GPU, through HIP. `stream` is the address of a `hipStream_t`, which must outlive the device.
    #[staticmethod]
    #[pyo3(signature = (index = None, *, library = None, stream = 0))]
    fn gpu(py: Python, index: Option<u32>, library: Option<PathBuf>, stream: usize) -> PyResult<Device> {
        #[expect(unsafe_code, reason = "the stream is C's")]
        // SAFETY: the caller vouches for it, as for any handle that Python passes to HIP as a number.
        let mut options = unsafe { GpuOptions::default().stream(with_exposed_provenance_mut(stream)) };
        if let Some(index) = index {
            options = options.index(index);
        }
        if let Some(library) = library {
            options = options.library(library);
        }
        Ok(Device(Watched::gpu(py.detach(|| amdc::Device::gpu(&options)).or_raise()?)))
    }

    /// `interpreter`, `emulator`, or the card's name.
    #[getter]
    fn name(&self) -> &str {
        self.0.device.name()
    }

    /// What to compile for.
    #[getter]
    fn target(&self) -> String {
        self.0.device.target().to_string()
    }

    /// The wave sizes that it has, its default first.
    #[getter]
    fn wave_sizes(&self) -> &'static [u32] {
        self.0.device.target().wave_sizes()
    }

    /// The most bytes of LDS for one workgroup.
    #[getter]
    fn local_bytes(&self) -> u32 {
        self.0.device.target().local_bytes()
    }

    /// Makes the interpreter and the emulator stop a launch, with an error, after this many wave instructions.
    fn set_step_limit(&self, steps: u64) {
        self.0.device.set_step_limit(steps);
    }

    /// A buffer of `size` bytes, whose contents are unspecified.
    fn allocate(&self, py: Python, size: usize) -> PyResult<Buffer> {
        py.detach(|| self.0.device.allocate(size)).or_raise().map(Buffer::from)
    }

    /// A buffer that holds the bytes of `data`, such as a NumPy array.
    fn upload(&self, data: &Bound<PyAny>) -> PyResult<Buffer> {
        let host = HostBytes::of(data)?;
        data.py().detach(|| self.0.device.upload(host.bytes())).or_raise().map(Buffer::from)
    }

    /// Loads a code object.
    fn load(&self, py: Python, code: &CodeObject) -> PyResult<Library> {
        Ok(Library::new(&self.0, py.detach(|| self.0.device.load(&code.code)).or_raise()?))
    }

    /// Returns once every launch so far has ended.
    fn wait(&self, py: Python) -> PyResult<()> {
        py.detach(|| self.0.device.wait()).or_raise()
    }

    fn __repr__(&self) -> String {
        format!("<amdc.Device {:?}>", self.0.device)
    }
}

/// Memory on a device, which is freed with its last reference. `len()` and offsets count bytes.
#[pyclass(module = "amdc", frozen)]
pub struct Buffer(pub Detached<amdc::Buffer>);

impl From<amdc::Buffer> for Buffer {
    fn from(buffer: amdc::Buffer) -> Buffer {
        Buffer(buffer.into())
    }
}

#[pymethods]
impl Buffer {
    /// Its address on the device.
    #[getter]
    fn address(&self) -> u64 {
        self.0.address()
    }

    /// Copies the bytes of `data` in, from `offset` on.
    #[pyo3(signature = (data, offset = 0))]
    fn write(&self, data: &Bound<PyAny>, offset: usize) -> PyResult<()> {
        let host = HostBytes::of(data)?;
        data.py().detach(|| self.0.write(offset, host.bytes())).or_raise()
    }

    /// Fills `out` from `offset` on, and returns it.
    #[pyo3(signature = (out, offset = 0))]
    fn read<'py>(&self, out: Bound<'py, PyAny>, offset: usize) -> PyResult<Bound<'py, PyAny>> {
        let mut host = HostBytes::of(&out)?;
        let bytes = host.bytes_mut()?;
        out.py().detach(|| self.0.read(offset, bytes)).or_raise()?;
        Ok(out)
    }

    fn __bytes__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        PyBytes::new_with(py, self.0.len(), |bytes| py.detach(|| self.0.read(0, bytes)).or_raise())
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __repr__(&self) -> String {
        format!("<amdc.Buffer of {} bytes at {:#x}>", self.0.len(), self.0.address())
    }
}

/// Compiles and loads programs for a device, and keeps the most recently used, by their content and options.
#[pyclass(module = "amdc", frozen)]
pub struct Jit {
    jit: Detached<amdc::Jit>,
    device: Watched,
}

#[pymethods]
impl Jit {
    #[new]
    #[pyo3(signature = (device, capacity = 1024))]
    fn new(device: &Device, capacity: usize) -> Jit {
        Jit { jit: amdc::Jit::with_capacity(&device.0.device, capacity).into(), device: device.0.clone() }
    }

    /// All kernels of a text or a `Program`, compiled and loaded unless they are at hand.
    #[pyo3(signature = (program, **options))]
    fn load(&self, program: &Bound<PyAny>, options: Option<&Bound<PyDict>>) -> PyResult<Library> {
        let (py, options) = (program.py(), self::options(options)?);
        let program = program::program(program, None, None)?;
        Ok(Library::new(&self.device, py.detach(|| self.jit.load(&program, &options)).or_raise()?))
    }

    /// The kernel `name` of a text or a `Program`.
    #[pyo3(signature = (program, name, **options))]
    fn kernel(&self, program: &Bound<PyAny>, name: &str, options: Option<&Bound<PyDict>>) -> PyResult<Kernel> {
        self.load(program, options)?.kernel(name)
    }
}
