//! The emulator as a device.

use std::collections::HashMap;
use std::time::Duration;

use amdc_api::{Error, KernelInfo, Result, internal};
use amdc_emu::{Fault, FaultKind, Launch, Memory, Module, Stats, TracedWave};

use super::simulated::{Engine, failed};
use super::{Code, Dispatch, LibraryId, Watch};
use crate::Measurement;

/// The steps between two looks at the trace and for an interruption.
const STEPS_AT_ONCE: u64 = 4096;

#[derive(Default)]
pub struct Emulator {
    modules: HashMap<LibraryId, Loaded>,
}

struct Loaded {
    module: Module,
    /// A file may come from a compiler that did not know of them, and must still run.
    avoids_newer_errata: bool,
}

impl Engine for Emulator {
    fn load(&mut self, memory: &mut Memory, id: LibraryId, code: Code) -> Result<Vec<KernelInfo>> {
        let code = code.machine()?;
        let module = Module::load(memory, code.bytes()).map_err(failed)?;
        self.modules.insert(id, Loaded { module, avoids_newer_errata: internal::is_freshly_compiled(code) });
        Ok(code.kernels().to_vec())
    }

    fn unload(&mut self, memory: &mut Memory, id: LibraryId) -> Result<()> {
        self.modules.remove(&id).map_or(Ok(()), |loaded| loaded.module.unload(memory).map_err(failed))
    }

    fn launch(&mut self, memory: &mut Memory, dispatch: &Dispatch, watch: Watch) -> Result<Measurement> {
        let (Loaded { module, avoids_newer_errata }, grid) = (&self.modules[&dispatch.library], dispatch.grid);
        let mut launch = Launch::new(&dispatch.kernel.name, grid.items, grid.group, &dispatch.arguments.bytes);
        launch.dimensions = grid.axes as _;
        launch.dynamic_lds = dispatch.arguments.local_bytes;
        launch.newer_errata = *avoids_newer_errata;
        launch.step_limit = dispatch.step_limit;
        let mut line = None;
        if let Watch::Item(item, traced) = watch {
            let (workgroup, place) = grid.locate(item);
            launch.trace = Some(TracedWave { workgroup, wave: place / dispatch.kernel.wave_size });
            line = Some(traced);
        }
        let mut running = module.start(&launch).map_err(explain)?;
        while !(dispatch.is_interrupted)() {
            let progress = running.advance(memory, STEPS_AT_ONCE);
            if let Some(line) = &mut line {
                running.take_trace().lines().for_each(line);
            }
            if let Some(Stats { instructions, cycles, .. }) = progress.map_err(explain)? {
                return Ok(Measurement { time: Duration::from_nanos(cycles), instructions, cycles });
            }
        }
        Err(Error::new("the launch was interrupted"))
    }
}

fn explain(fault: Fault) -> Error {
    match fault.kind {
        FaultKind::StepLimit => failed(fault).with_help(super::simulated::RAISE_THE_LIMIT),
        _ => failed(fault),
    }
}
