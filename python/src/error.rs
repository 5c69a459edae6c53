//! amdc's errors as exceptions.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

pyo3::create_exception!(
    amdc,
    Error,
    PyRuntimeError,
    "What amdc refused, or a kernel's fault: its cause, and where they are known, its position and its cure."
);

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for amdc::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.or_else(|error| Err(Python::attach(|py| exception(py, &error))?))
    }
}

fn exception(py: Python, error: &amdc::Error) -> PyResult<PyErr> {
    let exception = Error::new_err(error.to_string());
    let (value, location) = (exception.value(py), error.location());
    value.setattr("message", error.message())?;
    value.setattr("help", error.help())?;
    value.setattr("report", error.report())?;
    value.setattr("file", location.map(|location| &location.file))?;
    value.setattr("line", location.map(|location| location.line))?;
    value.setattr("column", location.map(|location| location.column))?;
    Ok(exception)
}
