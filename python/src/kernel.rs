//! Loaded code, and its launches.

use amdc::Grid;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::argument::Given;
use crate::detached::Detached;
use crate::device::Buffer;
use crate::error::OrRaise;
use crate::info::{KernelInfo, Measurement};
use crate::watch::Watched;

/// Kernels that are loaded on a device.
#[pyclass(module = "amdc", frozen)]
pub struct Library {
    library: Detached<amdc::Library>,
    device: Watched,
}

impl Library {
    pub fn new(device: &Watched, library: amdc::Library) -> Library {
        Library { library: library.into(), device: device.clone() }
    }
}

#[pymethods]
impl Library {
    /// Its kernels, in order.
    #[getter]
    fn kernels(&self) -> Vec<KernelInfo> {
        self.library.kernels().iter().map(KernelInfo::from).collect()
    }

    /// The kernel called `name`.
    pub fn kernel(&self, name: &str) -> PyResult<Kernel> {
        Ok(Kernel { kernel: self.library.kernel(name).or_raise()?.into(), device: self.device.clone() })
    }

    /// The memory of the device variable called `name`.
    fn variable(&self, py: Python, name: &str) -> PyResult<Buffer> {
        py.detach(|| self.library.variable(name)).or_raise().map(Buffer::from)
    }
}

/// A kernel that is ready to launch. It keeps its library loaded.
#[pyclass(module = "amdc", frozen)]
pub struct Kernel {
    kernel: Detached<amdc::Kernel>,
    device: Watched,
}

#[pymethods]
impl Kernel {
    /// Its signature, limits and resources.
    #[getter]
    fn info(&self) -> KernelInfo {
        self.kernel.info().into()
    }

    /// Starts `items` work-items in workgroups of `group`. On a GPU they may still be running on return.
    #[pyo3(signature = (items, group, *arguments))]
    fn launch(&self, items: &Bound<PyAny>, group: &Bound<PyAny>, arguments: &Bound<PyTuple>) -> PyResult<()> {
        self.dispatch(items, group, arguments, amdc::Kernel::launch)
    }

    /// Runs it to its end, and says what that cost.
    #[pyo3(signature = (items, group, *arguments))]
    fn measure(&self, items: &Bound<PyAny>, group: &Bound<PyAny>, arguments: &Bound<PyTuple>) -> PyResult<Measurement> {
        self.dispatch(items, group, arguments, amdc::Kernel::measure).map(Measurement::from)
    }

    fn __repr__(&self) -> String {
        format!("<amdc.Kernel {} on {:?}>", self.kernel.info().name, self.device.device)
    }
}

impl Kernel {
    fn dispatch<T: Send>(
        &self,
        items: &Bound<PyAny>,
        group: &Bound<PyAny>,
        arguments: &Bound<PyTuple>,
        launch: fn(&amdc::Kernel, Grid, &[amdc::Arg]) -> amdc::Result<T>,
    ) -> PyResult<T> {
        let grid = Grid::new(sizes(items)?, sizes(group)?);
        let convert = |(index, value)| Given::new(&value, self.kernel.info(), index, self.device.is_gpu);
        let given = arguments.iter().enumerate().map(convert).collect::<PyResult<Vec<_>>>()?;
        let borrowed: Vec<_> = given.iter().map(Given::as_arg).collect();
        self.device.run(arguments.py(), || launch(&self.kernel, grid, &borrowed))
    }
}

/// A number, or one for each axis.
fn sizes(given: &Bound<PyAny>) -> PyResult<Vec<u32>> {
    if given.len().is_ok() { given.extract() } else { Ok(vec![given.extract()?]) }
}
