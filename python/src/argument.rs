//! Python's values as a launch's arguments. Its numbers have no width, so they take their parameter's.

use amdc::{ArgumentInfo, ArgumentKind, KernelInfo};
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyInt};

use crate::device::Buffer;
use crate::host::HostBytes;

/// An argument of a launch that no plain value stands for.
#[pyclass(module = "amdc", frozen)]
pub struct Arg(Given);

#[pymethods]
impl Arg {
    /// The address `offset` bytes into `buffer`.
    #[staticmethod]
    fn at(buffer: Py<Buffer>, offset: u64) -> Arg {
        Arg(Given::Buffer(buffer, offset))
    }

    /// A device address that is not one of our buffers.
    #[staticmethod]
    fn address(address: u64) -> Arg {
        Arg(Given::Plain(amdc::Arg::address(address)))
    }

    /// This much LDS for each workgroup: for a `ptr.local`, or after the last argument, for `extern __shared__`.
    #[staticmethod]
    fn local(size: u32) -> Arg {
        Arg(Given::Plain(amdc::Arg::local(size)))
    }
}

pub enum Given {
    Buffer(Py<Buffer>, u64),
    Plain(amdc::Arg<'static>),
}

impl Given {
    pub fn new(value: &Bound<PyAny>, kernel: &KernelInfo, index: usize, on_gpu: bool) -> PyResult<Given> {
        if let Ok(buffer) = value.cast::<Buffer>() {
            return Ok(Given::Buffer(buffer.clone().unbind(), 0));
        }
        if let Ok(argument) = value.cast::<Arg>() {
            return Ok(match &argument.get().0 {
                Given::Buffer(buffer, offset) => Given::Buffer(buffer.clone_ref(value.py()), *offset),
                Given::Plain(plain) => Given::Plain(plain.clone()),
            });
        }
        match kernel.arguments.get(index) {
            Some(info) if !value.is_none() => Parameter { kernel, index, info }.take(value, on_gpu).map(Given::Plain),
            // The launch itself refuses one too many, and shows the signature.
            _ => Ok(Given::Plain(amdc::Arg::address(0))),
        }
    }

    pub fn as_arg(&self) -> amdc::Arg<'_> {
        match self {
            Given::Buffer(buffer, offset) => amdc::Arg::at(&buffer.get().0, *offset),
            Given::Plain(plain) => plain.clone(),
        }
    }
}

struct Parameter<'a> {
    kernel: &'a KernelInfo,
    index: usize,
    info: &'a ArgumentInfo,
}

impl Parameter<'_> {
    fn complaint(&self, why: &str) -> String {
        format!("argument {} of `{}` ({}) {why}", self.index, self.kernel.name, self.info)
    }

    fn refuse<T>(&self, why: &str) -> PyResult<T> {
        Err(PyTypeError::new_err(self.complaint(why)))
    }

    fn take(&self, value: &Bound<PyAny>, on_gpu: bool) -> PyResult<amdc::Arg<'static>> {
        let given = value.get_type().name()?;
        match self.info.kind {
            ArgumentKind::Value => self.value(value).map(amdc::Arg::bytes),
            ArgumentKind::Local => self.refuse(&format!("takes Arg.local(size), not {given}")),
            _ => match gpu_address(value)? {
                Some(address) if on_gpu => Ok(amdc::Arg::address(address)),
                Some(_) => self.refuse("is a GPU's tensor, and this device is no GPU"),
                None => self.refuse(&format!("takes a Buffer, not {given}; see Device.upload and Arg.address")),
            },
        }
    }

    fn value(&self, value: &Bound<PyAny>) -> PyResult<Vec<u8>> {
        let (ty, size) = (self.info.ty.as_deref(), self.info.size);
        let is_integer = value.is_instance_of::<PyInt>();
        if !is_integer && !value.is_instance_of::<PyFloat>() {
            return self.typed(value);
        }
        match (ty, size) {
            (Some("bool" | "i8" | "i16" | "i32" | "i64"), _) | (None, 1 | 2 | 4 | 8) if is_integer => {
                self.integer(value)
            }
            (Some("bool" | "i8" | "i16" | "i32" | "i64"), _) => self.refuse("takes an integer, not a float"),
            (Some("f16"), _) => pack("<e", value),
            (Some("f32"), _) | (None, 4) => pack("<f", value),
            (Some("f64"), _) | (None, 8) => pack("<d", value),
            _ => self.refuse("takes bytes or a NumPy value, not a plain number"),
        }
    }

    /// The IR's integers have no sign, so both ranges fit.
    fn integer(&self, value: &Bound<PyAny>) -> PyResult<Vec<u8>> {
        let bits = 8 * self.info.size;
        let range = if self.info.ty.as_deref() == Some("bool") { 0..2 } else { -1 << (bits - 1)..1 << bits };
        match value.extract::<i128>() {
            Ok(number) if range.contains(&number) => Ok(number.to_le_bytes()[..self.info.size as usize].to_vec()),
            _ => Err(PyOverflowError::new_err(self.complaint(&format!("cannot hold {value}")))),
        }
    }

    /// `bytes`, or a NumPy scalar or array. It goes as it is, so a float must not pass for an integer, or the reverse.
    fn typed(&self, value: &Bound<PyAny>) -> PyResult<Vec<u8>> {
        let bytes = match HostBytes::of(value) {
            Ok(host) => host.bytes().to_vec(),
            Err(error) => return self.refuse(&format!("takes a number or bytes: {}", error.value(value.py()))),
        };
        let kind: Option<char> =
            value.getattr_opt("dtype")?.map(|dtype| dtype.getattr("kind")?.extract()).transpose()?;
        match (self.info.ty.as_deref().and_then(|ty| ty.chars().next()), kind) {
            (Some('i'), Some('f')) => self.refuse("takes an integer, not a float"),
            (Some('f'), Some('i' | 'u' | 'b')) => self.refuse("takes a float, not an integer"),
            _ => Ok(bytes),
        }
    }
}

fn pack(format: &str, number: &Bound<PyAny>) -> PyResult<Vec<u8>> {
    let packed = number.py().import("struct")?.call_method1("pack", (format, number))?;
    Ok(packed.cast::<PyBytes>()?.as_bytes().to_vec())
}

/// Where a tensor of PyTorch, CuPy or JAX starts, if it is on a GPU. On ROCm too they say so by CUDA's protocol.
fn gpu_address(value: &Bound<PyAny>) -> PyResult<Option<u64>> {
    // PyTorch denies that protocol to a tensor that requires a gradient.
    if let Some(is_cuda) = value.getattr_opt("is_cuda")? {
        return is_cuda.is_truthy()?.then(|| value.call_method0("data_ptr")?.extract()).transpose();
    }
    let interface = value.getattr_opt("__cuda_array_interface__")?;
    interface.map(|interface| interface.get_item("data")?.get_item(0)?.extract()).transpose()
}
