//! The IR's interpreter as a device.

use std::collections::HashMap;
use std::time::Instant;

use amdc_api::{Error, KernelInfo, KernelOptions, Program, Result, Target, internal};
use amdc_emu::{ImageView, Memory, Numeric};
use amdc_ir::interp::{self, Channel, Launch};

use super::simulated::{Engine, RAISE_THE_LIMIT};
use super::{Code, Dispatch, LibraryId, Watch};
use crate::Measurement;

pub struct Interpreter {
    target: Target,
    programs: HashMap<LibraryId, (Program, KernelOptions)>,
}

impl Interpreter {
    pub fn new(target: Target) -> Interpreter {
        Interpreter { target, programs: HashMap::new() }
    }
}

impl Engine for Interpreter {
    fn load(&mut self, _: &mut Memory, id: LibraryId, code: Code) -> Result<Vec<KernelInfo>> {
        let Code::Ir(program, options) = code else {
            return Err(
                Error::new("the interpreter runs a program's IR, not a code object").with_help("use the emulator")
            );
        };
        let kernels = internal::interpreted_kernels(program, self.target, options)?;
        self.programs.insert(id, (program.clone(), options.kernel.clone()));
        Ok(kernels)
    }

    fn unload(&mut self, _: &mut Memory, id: LibraryId) -> Result<()> {
        self.programs.remove(&id);
        Ok(())
    }

    fn launch(&mut self, memory: &mut Memory, dispatch: &Dispatch, watch: Watch) -> Result<Measurement> {
        let ((program, defaults), grid) = (&self.programs[&dispatch.library], dispatch.grid);
        let module = internal::module(program);
        let kernel = module.kernels().find(|(_, function)| function.name == dispatch.kernel.name);
        let mut launch = Launch::new(grid.items, grid.group, &dispatch.arguments.bytes);
        launch.dimensions = grid.axes as u32;
        launch.dynamic_lds = dispatch.arguments.local_bytes;
        launch.wave_size = dispatch.kernel.wave_size;
        launch.gpu = internal::isa_target(self.target).name();
        launch.float_mode = launch.float_mode.with(defaults);
        launch.step_limit = dispatch.step_limit;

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
        let start = Instant::now();
        let mut memory = Global { memory, target: self.target };
        let report = interp::run(module, kernel.expect("it was loaded").0, launch, &mut memory).map_err(|fault| {
            let error = internal::locate(program, &fault);
            if fault.help().is_some_and(|help| help.contains("step limit")) {
                error.with_help(RAISE_THE_LIMIT)
            } else {
                error
            }
        })?;
        Ok(Measurement { time: start.elapsed(), instructions: report.steps, cycles: 0 })
    }
}

/// The device's memory, as the interpreter asks for it.
struct Global<'a> {
    memory: &'a mut Memory,
    target: Target,
}

impl interp::Memory for Global<'_> {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        self.memory.read(address, bytes.len()).map(|found| bytes.copy_from_slice(found)).is_ok()
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> bool {
        self.memory.write(address, bytes).is_ok()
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
