//! A device as Python's threads share it: Ctrl-C stops its launches, and what kernels print goes to `sys.stdout`.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{mem, panic, thread};

use amdc::Stream;
use pyo3::prelude::*;

use crate::error::OrRaise;

/// Between two looks at the signals and at what has been printed.
const PATIENCE: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct Watched {
    pub device: amdc::Device,
    /// A GPU's launches cannot be stopped, and HIP does their printing.
    pub is_gpu: bool,
    printed: Arc<Printed>,
}

#[derive(Default)]
struct Printed(Mutex<Vec<(Stream, Vec<u8>)>>);

impl Printed {
    fn pieces(&self) -> MutexGuard<'_, Vec<(Stream, Vec<u8>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn pass_on(&self, py: Python) -> PyResult<()> {
        let pieces = mem::take(&mut *self.pieces());
        for (stream, bytes) in pieces {
            let file = py.import("sys")?.getattr(if stream == Stream::Err { "stderr" } else { "stdout" })?;
            if !file.is_none() {
                file.call_method1("write", (String::from_utf8_lossy(&bytes),))?;
            }
        }
        Ok(())
    }
}

impl Watched {
    pub fn gpu(device: amdc::Device) -> Watched {
        Watched { device, is_gpu: true, printed: Arc::default() }
    }

    pub fn simulated(device: amdc::Device) -> Watched {
        let printed = Arc::<Printed>::default();
        let sink = printed.clone();
        device.set_output(move |stream, bytes| sink.pieces().push((stream, bytes.to_vec())));
        Watched { device, is_gpu: false, printed }
    }

    /// Runs `launch`. On a simulated device it gets a thread of its own, while this one serves Python.
    pub fn run<T: Send>(&self, py: Python, launch: impl FnOnce() -> amdc::Result<T> + Send) -> PyResult<T> {
        if self.is_gpu {
            return py.detach(launch).or_raise();
        }
        let (result, stop) = py.detach(|| {
            thread::scope(|scope| {
                let (alive, ended) = mpsc::channel::<()>();
                let worker = thread::Builder::new().spawn_scoped(scope, move || {
                    let _alive = alive;
                    launch()
                })?;
                let mut stop = Ok(());
                while ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                    stop = stop.and_then(|()| Python::attach(|py| py.check_signals().and(self.printed.pass_on(py))));
                    // Each time round, as the launch may not have begun before.
                    if stop.is_err() {
                        self.device.interrupt();
                    }
                }
                PyResult::Ok((worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload)), stop))
            })
        })?;
        stop.and(self.printed.pass_on(py))?;
        result.or_raise()
    }
}
