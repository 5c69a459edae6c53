//! Compiling, and its product.

use std::sync::LazyLock;

use amdc::{Compiler, Options};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::OrRaise;
use crate::host::HostBytes;
use crate::info::KernelInfo;
use crate::program::{self, options};

static COMPILER: LazyLock<Compiler> = LazyLock::new(Compiler::new);

/// Compiles every kernel of a text, in amdc's IR or LLVM's, or of a `Program`.
#[pyfunction]
#[pyo3(signature = (program, target = None, *, name = None, parameters = None, **options))]
pub fn compile(
    program: &Bound<PyAny>,
    target: Option<&str>,
    name: Option<&str>,
    parameters: Option<&Bound<PyDict>>,
    options: Option<&Bound<PyDict>>,
) -> PyResult<CodeObject> {
    let (py, options) = (program.py(), self::options(options)?);
    let program = program::program(program, name, parameters)?;
    let code = py.detach(|| {
        let target = match target {
            Some(target) => target.parse()?,
            None => program.target()?.or_else(amdc::Target::detect).unwrap_or_default(),
        };
        COMPILER.compile(&program, target, &options)
    });
    Ok(CodeObject { code: code.or_raise()?, origin: (!options.listing).then_some((program, options)) })
}

/// A loadable HSA code object. `bytes()` of it is the ELF file, from which `CodeObject(data)` makes one again.
#[pyclass(module = "amdc", frozen)]
pub struct CodeObject {
    pub code: amdc::CodeObject,
    /// What compiles to the same code, so that only those who look at the listing pay for it.
    origin: Option<(amdc::Program, Options)>,
}

#[pymethods]
impl CodeObject {
    #[new]
    fn new(data: &Bound<PyAny>) -> PyResult<CodeObject> {
        let bytes = HostBytes::of(data)?.bytes().to_vec();
        Ok(CodeObject { code: data.py().detach(|| amdc::CodeObject::from_bytes(bytes)).or_raise()?, origin: None })
    }

    /// The GPU that it is for.
    #[getter]
    fn target(&self) -> String {
        self.code.target().to_string()
    }

    /// Its kernels, in order.
    #[getter]
    fn kernels(&self) -> Vec<KernelInfo> {
        self.code.kernels().iter().map(KernelInfo::from).collect()
    }

    /// A sentence for each kernel that was left out, as the target lacks what it requires.
    #[getter]
    fn notes(&self) -> &[String] {
        self.code.notes()
    }

    /// Assembly that `llvm-mc` takes; `None` for one that was read from bytes.
    #[getter]
    fn listing(&self, py: Python) -> PyResult<Option<String>> {
        let Some((program, options)) = &self.origin else { return Ok(self.code.listing().map(str::to_owned)) };
        let mut options = options.clone();
        options.listing = true;
        let code = py.detach(|| COMPILER.compile(program, self.code.target(), &options)).or_raise()?;
        Ok(code.listing().map(str::to_owned))
    }

    /// The control flow for Graphviz, under the option `dot`.
    #[getter]
    fn dot(&self) -> Option<&str> {
        self.code.dot()
    }

    /// The kernels after the pass that the option `print_after` names.
    #[getter]
    fn dump(&self) -> Option<&str> {
        self.code.dump()
    }

    /// Each pass with its seconds, under the option `time_passes`.
    #[getter]
    fn pass_times(&self) -> Vec<(&'static str, f64)> {
        self.code.pass_times().iter().map(|&(pass, time)| (pass, time.as_secs_f64())).collect()
    }

    fn __bytes__(&self) -> &[u8] {
        self.code.bytes()
    }

    fn __repr__(&self) -> String {
        let names: Vec<_> = self.code.kernels().iter().map(|kernel| kernel.name.as_str()).collect();
        format!("<amdc.CodeObject for {}: {}>", self.code.target(), names.join(", "))
    }
}
