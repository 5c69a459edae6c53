//! Loaded code, and its launches.

use std::sync::Arc;
use std::time::Duration;

use amdc_api::{Error, KernelInfo, Result};

use crate::backend::{Dispatch, LibraryId, Watch};
use crate::{Arg, Buffer, Device, Grid, argument};

/// Kernels that are loaded on a [`Device`], with their variables. They are unloaded with the last clone, [`Kernel`] or
/// variable.
#[derive(Clone, Debug)]
pub struct Library(Arc<Loaded>);

#[derive(Debug)]
struct Loaded {
    device: Device,
    id: LibraryId,
    kernels: Vec<KernelInfo>,
    notes: Vec<String>,
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // A device that cannot unload is lost, and its next call says so.
        self.device.backend().and_then(|mut backend| backend.unload(self.id)).ok();
    }
}

impl Library {
    pub(crate) fn new(device: Device, id: LibraryId, kernels: Vec<KernelInfo>, notes: Vec<String>) -> Library {
        Library(Arc::new(Loaded { device, id, kernels, notes }))
    }

    /// Its kernels, in order.
    pub fn kernels(&self) -> &[KernelInfo] {
        &self.0.kernels
    }

    /// The kernel called `name`.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let Some(index) = self.kernels().iter().position(|kernel| kernel.name == name) else {
            let names: Vec<_> = self.kernels().iter().map(|kernel| kernel.name.as_str()).collect();
            let left_out = self.0.notes.iter().find(|note| note.contains(&format!("`{name}`")));
            let help = left_out.cloned().unwrap_or_else(|| match names.len() {
                0 => "there are no kernels".to_owned(),
                _ => format!("the kernels are: {}", names.join(", ")),
            });
            return Err(Error::new(format!("there is no kernel `{name}`")).with_help(help));
        };
        Ok(Kernel { library: self.clone(), index })
    }

    /// The variable called `name`, as a buffer that keeps the library loaded.
    ///
    /// Variables get their initial values when a library is loaded, and keep what they are given from launch to launch.
    /// Its clones and its kernels share them.
    pub fn variable(&self, name: &str) -> Result<Buffer> {
        let Some((address, len)) = self.0.device.backend()?.variable(self.0.id, name)? else {
            return Err(Error::new(format!("there is no variable `{name}`"))
                .with_help("a private or static one has no name for the host, and C++ mangles those in namespaces"));
        };
        Ok(Buffer::of_variable(self.0.device.clone(), self.clone(), address, len))
    }
}

/// A kernel that is ready to launch. It keeps its [`Library`] loaded.
#[derive(Clone, Debug)]
pub struct Kernel {
    library: Library,
    index: usize,
}

/// What a launch cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Measurement {
    /// On a GPU, the time between events around the launch. On the emulator, a nanosecond for each modelled cycle,
    /// which ranks variants and is no hardware timing. On the interpreter, the host's time.
    pub time: Duration,
    /// Wave instructions run, less issue hints and padding; on the interpreter, IR operations. 0 on a GPU.
    pub instructions: u64,
    /// The launch's cycles on one compute unit, in the emulator's model. 0 elsewhere.
    pub cycles: u64,
}

impl Kernel {
    /// Its signature, limits and resources.
    pub fn info(&self) -> &KernelInfo {
        &self.library.kernels()[self.index]
    }

    /// Starts it, with one argument for each explicit parameter. On a GPU it may still be running on return.
    pub fn launch(&self, grid: Grid, arguments: &[Arg]) -> Result<()> {
        self.dispatch(grid, arguments, Watch::Nothing).map(drop)
    }

    /// Runs it to its end, and says what that cost: what an autotuner asks.
    pub fn measure(&self, grid: Grid, arguments: &[Arg]) -> Result<Measurement> {
        self.dispatch(grid, arguments, Watch::Time)
    }

    /// Runs it, and gives `line` each step of the work-item at position `item`; on the emulator, of its wave.
    ///
    /// The device is busy meanwhile, so `line` must not use it.
    pub fn trace(
        &self,
        grid: Grid,
        arguments: &[Arg],
        item: [u32; 3],
        mut line: impl FnMut(&str),
    ) -> Result<Measurement> {
        if item.iter().zip(grid.items).any(|(&position, size)| position >= size) {
            let [x, y, z] = item;
            return Err(Error::new(format!("work-item {x},{y},{z} is outside the grid")));
        }
        self.dispatch(grid, arguments, Watch::Item(item, &mut line))
    }

    fn dispatch(&self, grid: Grid, arguments: &[Arg], watch: Watch) -> Result<Measurement> {
        let (Loaded { device, id, .. }, kernel) = (&*self.library.0, self.info());
        let is_interrupted = &device.watch_interruptions();
        let grid = grid.settle(kernel, device.target())?;
        let arguments = argument::pack(device, kernel, arguments)?;
        let (step_limit, print) = (device.step_limit(), &|stream, text: &[u8]| device.print(stream, text));
        let dispatch = Dispatch { library: *id, kernel, grid, arguments, step_limit, print, is_interrupted };
        device.backend()?.launch(&dispatch, watch)
    }
}
