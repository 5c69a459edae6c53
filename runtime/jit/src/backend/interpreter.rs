//! The IR's interpreter as a device.

use std::collections::HashMap;
use std::time::Instant;

use amdc_api::{Error, KernelInfo, KernelOptions, Program, Result, Target, internal};
use amdc_emu::{Doorbell, Host, HostError, ImageView, Memory, Numeric};
use amdc_ir::interp::{self, Channel, Launch};
use amdc_ir::{Contents, Module, Op, Space};

use super::simulated::{Engine, RAISE_THE_LIMIT, failed};
use super::{Code, Dispatch, LibraryId, Watch};
use crate::Measurement;

pub struct Interpreter {
    target: Target,
    programs: HashMap<LibraryId, Loaded>,
}

struct Loaded {
    program: Program,
    defaults: KernelOptions,
    /// Whether a fault is to name the line that the program's debug information gives.
    debug_info: bool,
    /// The address of each global that lasts from launch to launch, else 0.
    globals: Vec<u64>,
    calls_host: bool,
}

impl Interpreter {
    pub fn new(target: Target) -> Interpreter {
        Interpreter { target, programs: HashMap::new() }
    }
}

impl Engine for Interpreter {
    fn load(&mut self, memory: &mut Memory, id: LibraryId, code: Code) -> Result<Vec<KernelInfo>> {
        let Code::Ir(program, options) = code else {
            return Err(
                Error::new("the interpreter runs a program's IR, not a code object").with_help("use the emulator")
            );
        };
        let kernels = internal::interpreted_kernels(program, self.target, options)?;
        let (module, mut globals) = (internal::module(program), Vec::new());
        if let Err(error) = place_globals(module, memory, &mut globals) {
            return free(memory, &globals).and(Err(error));
        }
        let mut nodes = module.functions.values().flat_map(|function| function.values.values());
        let calls_host = nodes.any(|node| matches!(node.op, Op::SendMessage(_)));
        let (program, defaults, debug_info) = (program.clone(), options.kernel.clone(), options.debug_info);
        self.programs.insert(id, Loaded { program, defaults, debug_info, globals, calls_host });
        Ok(kernels)
    }

    fn unload(&mut self, memory: &mut Memory, id: LibraryId) -> Result<()> {
        self.programs.remove(&id).map_or(Ok(()), |loaded| free(memory, &loaded.globals))
    }

    fn variable(&self, id: LibraryId, name: &str) -> Option<(u64, usize)> {
        let Loaded { program, globals, .. } = &self.programs[&id];
        let mut placed = internal::module(program).globals.values().zip(globals);
        let (global, &address) = placed.find(|(global, _)| global.is_exported() && global.name == name)?;
        Some((address, global.size() as usize))
    }

    fn launch(&mut self, memory: &mut Memory, dispatch: &Dispatch, watch: Watch) -> Result<Measurement> {
        let (loaded, grid) = (&self.programs[&dispatch.library], dispatch.grid);
        let Loaded { program, defaults, .. } = loaded;
        let module = internal::module(program);
        let kernel = module.kernels().find(|(_, function)| function.name == dispatch.kernel.name);
        let mut launch = Launch::new(grid.items, grid.group, &dispatch.arguments.bytes);
        launch.dimensions = grid.axes as u32;
        launch.dynamic_lds = dispatch.arguments.local_bytes;
        launch.wave_size = dispatch.kernel.wave_size;
        launch.gpu = internal::isa_target(self.target).name();
        launch.float_mode = launch.float_mode.with(defaults);
        launch.step_limit = dispatch.step_limit;
        launch.globals = &loaded.globals;
        launch.stop = Some(dispatch.is_interrupted);

        let mut tracer;
        if let Watch::Item(item, line) = watch {
            // Finding a line takes a pass over the text, so each is found once.
            let mut places = HashMap::new();
            tracer = move |pos, step: &str| {
                let spell = || internal::position(program, pos).map(|at| format!("{}:{}: ", at.file, at.line));
                line(&format!("{}{step}", places.entry(pos).or_insert_with(spell).as_deref().unwrap_or_default()));
            };
            launch.trace = Some((item, &mut tracer));
        }
        let doorbell = loaded.calls_host.then_some(Doorbell::Watched);
        let host = Host::new(memory, doorbell, &module.printf_formats, dispatch.print).map_err(failed)?;
        (launch.hostcall_buffer, launch.printf_buffer) = (host.hostcall_buffer(), host.printf_buffer());

        let (start, mut global) = (Instant::now(), Global { memory, target: self.target, host, refusal: None });
        let result = interp::run(module, kernel.expect("it was loaded").0, launch, &mut global);
        let trapped = result.as_ref().is_err_and(|fault| fault.message().contains("reached `trap`"));
        let assertion = global.host.finish(global.memory, trapped).map_err(failed);
        match result {
            Ok(report) => {
                assertion.map(|_| Measurement { time: start.elapsed(), instructions: report.steps, cycles: 0 })
            }
            Err(fault) => {
                let cause = global.refusal.map(|refusal| refusal.to_string()).or(assertion.ok().flatten());
                Err(loaded.explain(&cause.map_or(fault.clone(), |cause| amdc_ir::Error::new(fault.pos(), cause))))
            }
        }
    }
}

impl Loaded {
    fn explain(&self, fault: &amdc_ir::Error) -> Error {
        let mut error = internal::locate(&self.program, fault);
        if fault.help().is_some_and(|help| help.contains("step limit")) {
            error = error.with_help(RAISE_THE_LIMIT);
        }
        match self.debug_info.then(|| internal::origin(&self.program, fault.pos())).flatten() {
            Some(origin) => internal::at(error, origin),
            None => error,
        }
    }
}

/// Gives each global a buffer, if the host or a later launch can see any of them.
fn place_globals(module: &Module, memory: &mut Memory, addresses: &mut Vec<u64>) -> Result<()> {
    if !module.globals.values().any(|global| matches!(global.contents, Contents::Variable(_) | Contents::Extern(_))) {
        return Ok(());
    }
    for global in module.globals.values() {
        let (size, align) = (global.size().into(), global.align.into());
        let is_lds = global.space() == Space::Local;
        addresses.push(if is_lds { 0 } else { memory.allocate_aligned(size, align).map_err(failed)? });
    }
    for (id, &address) in module.globals.keys().zip(&*addresses).filter(|&(_, &address)| address != 0) {
        memory.write(address, &interp::initial_bytes(module, id, addresses)).map_err(failed)?;
    }
    Ok(())
}

fn free(memory: &mut Memory, globals: &[u64]) -> Result<()> {
    globals.iter().filter(|&&address| address != 0).try_for_each(|&address| memory.free(address).map_err(failed))
}

/// The device's memory, as the interpreter asks for it.
struct Global<'a> {
    memory: &'a mut Memory,
    target: Target,
    host: Host<'a>,
    /// Why the write that rang the doorbell has failed.
    refusal: Option<HostError>,
}

impl interp::Memory for Global<'_> {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        self.memory.read(address, bytes.len()).map(|found| bytes.copy_from_slice(found)).is_ok()
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> bool {
        if self.host.is_doorbell(address) {
            self.refusal = self.host.serve(self.memory).err();
        }
        self.refusal.is_none() && self.memory.write(address, bytes).is_ok()
    }

    fn image(&self, descriptor: [u32; 8]) -> Result<interp::Image, String> {
        let view = ImageView::read(internal::isa_target(self.target), descriptor).map_err(|fault| fault.message)?;
        let (image, format) = (view.image, view.image.format);
        Ok(interp::Image {
            address: view.texel([0; 3]).ok_or("the image has no layer")?,
            size: [image.width, image.height, image.layers],
            row_pitch: view.row_bytes,
            layer_pitch: view.row_bytes * u64::from(image.height),
            channels: format.channels() as u32,
            channel_bytes: format.bits() / 8,
            channel: match format.numeric() {
                Numeric::Uint => Channel::Uint,
                Numeric::Sint => Channel::Sint,
                Numeric::Unorm => Channel::Unorm,
                Numeric::Snorm => Channel::Snorm,
                Numeric::Float => Channel::Float,
            },
        })
    }
}
