//! Programs, and the parameters and options that go with them.

use std::path::PathBuf;

use amdc::{Options, Source};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyList, PyString, PyTuple};

use crate::error::OrRaise;

/// What errors call a text that has no name.
const UNNAMED: &str = "<text>";

/// Kernels that have been read, from amdc's IR or LLVM's, and verified. It suits any target.
#[pyclass(module = "amdc", frozen)]
pub struct Program(amdc::Program);

#[pymethods]
impl Program {
    #[new]
    #[pyo3(signature = (text, *, name = None, parameters = None))]
    fn new(text: &Bound<PyAny>, name: Option<&str>, parameters: Option<&Bound<PyDict>>) -> PyResult<Program> {
        let name = name.unwrap_or(UNNAMED);
        let source = if let Ok(text) = text.cast::<PyString>() {
            Source::new(name, text.to_str()?)
        } else if let Ok(bytes) = text.cast::<PyBytes>() {
            Source::from_bytes(name, bytes.as_bytes().to_vec()).or_raise()?
        } else {
            let given = text.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "a text is str or bytes, not {given}; Program.open reads a file"
            )));
        };
        parse(text.py(), source, parameters)
    }

    /// A file, which may import others; or a module of the standard library, such as `std:blit`.
    #[staticmethod]
    #[pyo3(signature = (path, *, parameters = None))]
    fn open(py: Python, path: PathBuf, parameters: Option<&Bound<PyDict>>) -> PyResult<Program> {
        parse(py, py.detach(|| Source::open(path)).or_raise()?, parameters)
    }

    /// It in LLVM's IR, without the kernels that require what `target` lacks.
    fn to_llvm(&self, py: Python, target: &str) -> PyResult<String> {
        py.detach(|| self.0.to_llvm(target.parse()?)).or_raise()
    }

    fn __str__(&self, py: Python) -> String {
        py.detach(|| self.0.to_string())
    }
}

fn parse(py: Python, mut source: Source, parameters: Option<&Bound<PyDict>>) -> PyResult<Program> {
    for (name, value) in parameters.into_iter().flatten() {
        source = source.define(name.extract()?, spell(&value)?);
    }
    py.detach(|| source.parse()).or_raise().map(Program)
}

/// `given` if it is a `Program`, or else the program in that text.
pub fn program(
    given: &Bound<PyAny>,
    name: Option<&str>,
    parameters: Option<&Bound<PyDict>>,
) -> PyResult<amdc::Program> {
    match given.cast::<Program>() {
        Ok(_) if name.is_some() || parameters.is_some() => {
            Err(PyTypeError::new_err("a name and parameters go with a text, and this Program has been read already"))
        }
        Ok(program) => Ok(program.get().0.clone()),
        Err(_) => Ok(Program::new(given, name, parameters)?.0),
    }
}

/// Keywords are the command line's options, with `_` for `-`. `None` leaves one as it is.
pub fn options(keywords: Option<&Bound<PyDict>>) -> PyResult<Options> {
    let mut options = Options::default();
    for (name, value) in keywords.into_iter().flatten().filter(|(_, value)| !value.is_none()) {
        options.set(&name.extract::<&str>()?.replace('_', "-"), &spell(&value)?).or_raise()?;
    }
    Ok(options)
}

/// As the command line has it.
fn spell(value: &Bound<PyAny>) -> PyResult<String> {
    if let Ok(switch) = value.cast::<PyBool>() {
        return Ok(switch.is_true().to_string());
    }
    if value.is_instance_of::<PyTuple>() || value.is_instance_of::<PyList>() {
        let items: PyResult<Vec<String>> = value.try_iter()?.map(|item| item?.str()?.extract()).collect();
        return Ok(items?.join(","));
    }
    value.str()?.extract()
}
