//! `amdc._native`, the extension module of the Python package. `amdc/_native.pyi` documents it, with its types.
//!
//! No thread holds the GIL while it waits for a device, and no Python code runs on a thread that holds a device.

mod argument;
mod code;
mod detached;
mod device;
mod error;
mod host;
mod info;
mod kernel;
mod program;
mod watch;

#[pyo3::pymodule(name = "_native")]
mod native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        argument::Arg,
        code::{CodeObject, compile},
        device::{Buffer, Device, Jit},
        error::Error,
        info::{ArgumentInfo, KernelInfo, Measurement},
        kernel::{Kernel, Library},
        program::Program,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The name of every GPU, oldest first.
    #[pyfunction]
    fn targets() -> Vec<&'static str> {
        amdc::Target::all().map(amdc::Target::name).collect()
    }

    /// Runs the `amdc` command, and returns its exit status. A wrong call ends the process.
    #[pyfunction]
    fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| amdc::run_command(arguments))
    }
}
