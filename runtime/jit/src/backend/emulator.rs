//! The emulator as a device.

use std::collections::HashMap;
use std::time::Duration;

use amdc_api::{CodeObject, Error, KernelInfo, Result, internal};
use amdc_emu::{Doorbell, Fault, FaultKind, Host, Launch, Memory, Module, Stats, TracedWave};
use amdc_isa::code_object::{Hidden, LineTable, SourceLine, ValueKind};

use super::simulated::{Engine, RAISE_THE_LIMIT, failed};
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
    code: CodeObject,
}

/// Why a launch has not reached its end.
enum Stop {
    Fault(Fault),
    Other(Error),
}

impl Engine for Emulator {
    fn load(&mut self, memory: &mut Memory, id: LibraryId, code: Code) -> Result<Vec<KernelInfo>> {
        let code = code.machine()?;
        let module = Module::load(memory, code.bytes()).map_err(failed)?;
        self.modules.insert(id, Loaded { module, code: code.clone() });
        Ok(code.kernels().to_vec())
    }

    fn unload(&mut self, memory: &mut Memory, id: LibraryId) -> Result<()> {
        self.modules.remove(&id).map_or(Ok(()), |loaded| loaded.module.unload(memory).map_err(failed))
    }

    fn variable(&self, id: LibraryId, name: &str) -> Option<(u64, usize)> {
        self.modules[&id].module.variable(name).map(|(address, size)| (address, size as usize))
    }

    fn launch(&mut self, memory: &mut Memory, dispatch: &Dispatch, watch: Watch) -> Result<Measurement> {
        let loaded = &self.modules[&dispatch.library];
        let arguments = loaded.module.kernel(&dispatch.kernel.name).map_or(&[][..], |it| &it.metadata.arguments);
        let calls_host = arguments.iter().any(|it| it.kind == ValueKind::Hidden(Hidden::HostcallBuffer));
        let (doorbell, formats) = (calls_host.then_some(Doorbell::Interrupt), loaded.module.printf_formats());
        let mut host = Host::new(memory, doorbell, formats, dispatch.print).map_err(failed)?;
        let result = loaded.run(memory, &mut host, dispatch, watch);
        let trapped = matches!(&result, Err(Stop::Fault(fault)) if fault.kind == FaultKind::Trap);
        let assertion = host.finish(memory, trapped).map_err(failed);
        match result {
            Ok(Stats { instructions, cycles, .. }) => {
                assertion.map(|_| Measurement { time: Duration::from_nanos(cycles), instructions, cycles })
            }
            Err(Stop::Fault(mut fault)) => {
                fault.message = assertion.ok().flatten().unwrap_or(fault.message);
                Err(loaded.explain(fault))
            }
            Err(Stop::Other(error)) => Err(error),
        }
    }
}

impl Loaded {
    fn run(&self, memory: &mut Memory, host: &mut Host, dispatch: &Dispatch, watch: Watch) -> Result<Stats, Stop> {
        let grid = dispatch.grid;
        let mut launch = Launch::new(&dispatch.kernel.name, grid.items, grid.group, &dispatch.arguments.bytes);
        launch.dimensions = grid.axes as _;
        launch.dynamic_lds = dispatch.arguments.local_bytes;
        // A file may come from a compiler that did not know of them, and must still run.
        launch.newer_errata = internal::is_freshly_compiled(&self.code);
        launch.step_limit = dispatch.step_limit;
        (launch.hostcall_buffer, launch.printf_buffer) = (host.hostcall_buffer(), host.printf_buffer());
        let mut line = None;
        if let Watch::Item(item, traced) = watch {
            let (workgroup, place) = grid.locate(item);
            launch.trace = Some(TracedWave { workgroup, wave: place / dispatch.kernel.wave_size });
            line = Some(traced);
        }
        let mut running = self.module.start(&launch).map_err(Stop::Fault)?;
        while !(dispatch.is_interrupted)() {
            let progress = running.advance(memory, STEPS_AT_ONCE);
            if let Some(line) = &mut line {
                running.take_trace().lines().for_each(line);
            }
            if let Some(stats) = progress.map_err(Stop::Fault)? {
                return Ok(stats);
            }
            if running.interrupts_host() {
                host.serve(memory).map_err(|error| Stop::Other(failed(error)))?;
            }
        }
        Err(Stop::Other(Error::new("the launch was interrupted")))
    }

    /// Adds the cure, and the line of the instruction or else of the nearest call that has one.
    fn explain(&self, fault: Fault) -> Error {
        let error = match fault.kind {
            FaultKind::StepLimit => failed(&fault).with_help(RAISE_THE_LIMIT),
            FaultKind::StackOverflow => {
                failed(&fault).with_help("if the recursion ends, give the kernel a larger stack (--stack-size)")
            }
            _ => failed(&fault),
        };
        let Some((site, table)) = fault.site.zip(LineTable::read(self.code.bytes())) else { return error };
        match [site.address].into_iter().chain(site.callers).find_map(|address| table.locate(address)) {
            Some(SourceLine { file, line, column }) => {
                internal::at(error, internal::location(file, line, column.max(1)))
            }
            None => error,
        }
    }
}
