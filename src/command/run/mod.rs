//! `amdc run`.

mod memory;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{
    Arg, CodeObject, Device, Error, GpuOptions, Grid, Jit, Kernel, Library, Measurement, Options, Result, Stream,
    Target,
};
use amdc_harness::{Word, arguments, parse_sizes};

use self::memory::Memory;
use crate::command::input::{Input, KernelFlags};
use crate::command::output::{self, Report, is_same_file, is_standard_output, remark, replaced_file};

const ARGUMENTS: &str = "\
One ARG for each explicit argument of the kernel:
  in:FILE, inout:FILE, out:FILE:BYTES   a buffer, read from or written to a file of raw bytes
  u32:7, i64:-1, f32:0.5, f16x2:1,0.5   a value; 0x gives its bits
  bytes:HEX                             a value of any type, by its bytes in memory order
  local:BYTES                           LDS for a pointer argument; after the last argument, for extern __shared__
  at:I+BYTES                            the address of argument I's buffer (from 0) plus an offset
  null                                  a null pointer
  KIND:in|inout|out:FORMAT:WxHxL:FILE   an image of packed texels, as in image2d:in:rgba8_unorm:64x64:a.bin; KIND is
                                        image1d, image2d, image3d, image1d_array, or image2d_array (also image)
  sampler:FILTER:MODE[:normalized]      a sampler: nearest or linear, and edge, border, repeat or mirror";

/// An alias, so that clap takes it as one value.
type Sizes = Vec<u32>;

#[derive(clap::Args)]
#[command(after_help = ARGUMENTS)]
pub struct Run {
    #[command(flatten)]
    input: Input,
    /// The kernel's arguments
    #[arg(value_name = "ARG", value_parser = |word: &str| Word::parse(word, Memory::parse))]
    words: Vec<Word<Memory>>,
    /// The kernel to run [default: the only one]
    #[arg(long, value_name = "K")]
    kernel: Option<String>,
    /// What runs it
    #[arg(long, value_enum, default_value = "emu")]
    device: DeviceKind,
    /// The number of work-items (not of workgroups)
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_extent)]
    grid: Sizes,
    /// The size of a workgroup
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_extent)]
    block: Sizes,
    /// Write the run's figures as JSON; - is standard output
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// Print each step of a work-item on the interpreter, or of its wave on the emulator [default: 0]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_sizes)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    trace: Option<Sizes>,
    /// Have a fault name the source's file and line; for LLVM's IR, those of its debug information
    #[arg(short = 'g', long)]
    debug_info: bool,
    /// Stop a kernel after this many wave instructions
    #[arg(long, value_name = "N", default_value_t = Device::DEFAULT_STEP_LIMIT)]
    step_limit: u64,
    #[command(flatten)]
    kernels: KernelFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum DeviceKind {
    /// The strict emulator, on the machine code
    Emu,
    /// The interpreter, on the IR
    Interp,
    /// A GPU, through HIP
    Gpu,
}

impl DeviceKind {
    /// `choose` gives the target where the user named none and the device has none of its own.
    pub fn open(self, target: Option<Target>, choose: impl FnOnce() -> Result<Target>) -> Result<Device> {
        match self {
            DeviceKind::Emu => target.map_or_else(choose, Ok).map(Device::emulator),
            DeviceKind::Interp => target.map_or_else(choose, Ok).map(Device::interpreter),
            DeviceKind::Gpu => {
                let device = Device::gpu(&GpuOptions::default())?;
                match target.filter(|target| !target.runs_on(device.target())) {
                    Some(target) => Err(Error::new(format!("the GPU is a {}, not a {target}", device.target()))),
                    None => Ok(device),
                }
            }
        }
    }
}

fn parse_extent(text: &str) -> Result<Sizes, String> {
    parse_sizes(text).and_then(|sizes| if sizes.contains(&0) { Err("a size is at least 1".into()) } else { Ok(sizes) })
}

impl Run {
    pub fn execute(self) -> Result<()> {
        self.check_call();
        let (device, library) = self.load(self.kernels.options("run"))?;
        device.set_step_limit(self.step_limit);
        let kernel = self.choose_kernel(&library)?;

        let upload = |word: &Word<Memory>| word.upload(&device, |memory| memory.upload(&device));
        let uploaded = self.words.iter().map(upload).collect::<Result<Vec<_>>>()?;
        let measurement = self.launch(&device, &kernel, &arguments(&self.words, &uploaded)?)?;

        let mut outputs = Vec::new();
        for (word, uploaded) in self.words.iter().zip(&uploaded) {
            if let Some((path, uploaded)) = word.memory().and_then(Memory::written).zip(uploaded.as_ref()) {
                outputs.push((path, uploaded.download()?));
            }
        }
        if let Some(path) = &self.stats {
            outputs.push((path, statistics(&device, &kernel, measurement).into_bytes()));
        }
        output::write(&outputs)
    }

    /// What the kernel prints goes where the trace does, in order.
    fn launch(&self, device: &Device, kernel: &Kernel, arguments: &[Arg]) -> Result<Measurement> {
        let report = Arc::new(Mutex::new(Report::new(self.written().any(is_standard_output))?));
        let shared = report.clone();
        device.set_output(move |stream, text| match stream {
            Stream::Out => lock(&shared).add_at_once(text),
            Stream::Err => remark(&String::from_utf8_lossy(text)),
        });
        let grid = Grid::new(&self.grid, &self.block);
        let measurement = match &self.trace {
            None => kernel.measure(grid, arguments),
            Some(item) => {
                let item = std::array::from_fn(|axis| item.get(axis).copied().unwrap_or(0));
                kernel.trace(grid, arguments, item, |line| lock(&report).add(format_args!("{line}\n")))
            }
        };
        let written = lock(&report).finish();
        measurement.and_then(|measurement| written.map(|()| measurement))
    }

    fn written(&self) -> impl Iterator<Item = &Path> {
        self.words.iter().filter_map(|word| word.memory()?.written()).chain(self.stats.as_deref())
    }

    fn check_call(&self) {
        self.input.protect("run", None, self.written());
        let mut files = Vec::new();
        for file in self.written().filter_map(replaced_file) {
            if files.contains(&file) {
                crate::command::wrong_call("run", format_args!("{} would be written twice", file.display()));
            }
            files.push(file);
        }
        let mut read = self.words.iter().filter_map(|word| word.memory()?.read());
        if let Some(input) = read.find(|input| self.stats.as_ref().is_some_and(|stats| is_same_file(stats, input))) {
            crate::command::wrong_call("run", format_args!("--stats would replace the input, {}", input.display()));
        }
    }

    fn load(&self, mut options: Options) -> Result<(Device, Library)> {
        match self.input.read()? {
            Some(bytes) if bytes.starts_with(b"\x7fELF") => {
                if options != Options::default() || !self.input.defines.is_empty() {
                    crate::command::wrong_call(
                        "run",
                        "a code object is compiled already, so it takes no -D and no kernel options",
                    );
                }
                let named = |error: Error| Error::new(format!("{}: {error}", self.input.name()));
                let code = CodeObject::from_bytes(bytes).map_err(named)?;
                let device = self.device.open(self.input.target, || Ok(code.target()))?;
                device.load(&code).map(|library| (device, library))
            }
            bytes => {
                let program = self.input.parse(bytes)?;
                self.input.protect("run", Some(&program), self.written());
                let device = self.device.open(self.input.target, || self.input.choose_target(&program))?;
                options.debug_info = self.debug_info;
                Jit::new(&device).load(&program, &options).map(|library| (device, library))
            }
        }
    }

    fn choose_kernel(&self, library: &Library) -> Result<Kernel> {
        match (&self.kernel, library.kernels()) {
            (Some(name), _) => library.kernel(name),
            (None, [only]) => library.kernel(&only.name),
            (None, []) => Err(Error::new(format!("{} has no kernel for this target", self.input.name()))),
            (None, several) => {
                let names: Vec<_> = several.iter().map(|kernel| kernel.name.as_str()).collect();
                Err(Error::new(format!("{} has {} kernels", self.input.name(), names.len()))
                    .with_help(format!("choose one with --kernel: {}", names.join(", "))))
            }
        }
    }
}

fn lock(report: &Mutex<Report>) -> MutexGuard<'_, Report> {
    report.lock().unwrap_or_else(PoisonError::into_inner)
}

fn statistics(device: &Device, kernel: &Kernel, measurement: Measurement) -> String {
    let figures = serde_json::json!({
        "kernel": kernel.info().name,
        "device": device.name(),
        "target": device.target().to_string(),
        "instructions": measurement.instructions,
        "cycles": measurement.cycles,
        "nanoseconds": measurement.time.as_nanos() as u64,
    });
    format!("{figures:#}\n")
}
