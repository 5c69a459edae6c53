//! The bytes of a Python object, such as a NumPy array, through the buffer protocol.
#![expect(unsafe_code, reason = "the memory is C's")]

use std::ptr::NonNull;

use pyo3::buffer::PyBuffer;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyMemoryView;

/// Memory that stays where it is for as long as this lives. It is `None` if it is empty.
pub struct HostBytes(Option<PyBuffer<u8>>);

impl HostBytes {
    pub fn of(object: &Bound<PyAny>) -> PyResult<HostBytes> {
        let view = PyMemoryView::from(object)?;
        // The names of a record's fields stand between colons.
        if view.getattr("format")?.extract::<String>()?.split(':').step_by(2).any(|codes| codes.contains('O')) {
            return Err(PyTypeError::new_err("the array holds Python objects, not numbers"));
        }
        if !view.getattr("c_contiguous")?.is_truthy()? {
            return Err(PyValueError::new_err("the array is not contiguous in C's order; see numpy.ascontiguousarray"));
        }
        if view.getattr("nbytes")?.extract::<usize>()? == 0 {
            return Ok(HostBytes(None));
        }
        Ok(HostBytes(Some(PyBuffer::get(&view.call_method1("cast", ("B",))?)?)))
    }

    fn pointer(&self) -> Option<NonNull<[u8]>> {
        self.0.as_ref().and_then(PyBuffer::as_slice_ptr)
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the export keeps the memory. As with Python's own `write`, no other thread may change it meanwhile.
        self.pointer().map_or(&[], |pointer| unsafe { pointer.as_ref() })
    }

    pub fn bytes_mut(&mut self) -> PyResult<&mut [u8]> {
        if self.0.as_ref().is_some_and(|buffer| buffer.readonly()) {
            return Err(PyTypeError::new_err("the array is read-only"));
        }
        // SAFETY: it is writable. As with Python's own `readinto`, no other thread may use it meanwhile.
        Ok(self.pointer().map_or(&mut [], |mut pointer| unsafe { pointer.as_mut() }))
    }
}
