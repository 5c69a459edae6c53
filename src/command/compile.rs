//! `amdc compile`.

use std::borrow::Cow;
use std::fmt::Write;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::{CodeObject, Compiler, Error, Options, Program, Result};

use crate::command::input::{Input, KernelFlags};
use crate::command::lists::table;
use crate::command::output::{self, Report, is_standard_output, remark};

#[derive(clap::Args)]
pub struct Compile {
    #[command(flatten)]
    input: Input,
    /// Where to write; - is standard output [default: FILE as .hsaco; for text, standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_enum, default_value_t)]
    emit: Emit,
    /// Write a line table, and show the source in the assembly; the code stays the same
    #[arg(short = 'g', long)]
    debug_info: bool,
    /// Print each kernel's registers, spills, LDS, size and occupancy
    #[arg(long)]
    stats: bool,
    /// Print each kernel as it is after a pass
    #[arg(long, value_name = "PASS")]
    print_after: Option<String>,
    /// Print the time that each pass took
    #[arg(long)]
    time_passes: bool,
    /// Have the compiler check its machine IR and register allocation, which is slower
    #[arg(long)]
    validate: bool,
    /// Wait for each memory access at once, and leave out dual issue, clauses and short encodings
    #[arg(long)]
    cautious: bool,
    /// Compile the kernels on up to this many threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    #[command(flatten)]
    kernels: KernelFlags,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Emit {
    /// A loadable code object
    #[default]
    Obj,
    /// Assembly that llvm-mc takes
    Asm,
    /// The module in amdc's IR
    Ir,
    /// The module in LLVM's IR
    Llvm,
    /// The control flow for Graphviz, with divergent branches marked
    Dot,
}

impl Compile {
    pub fn execute(self) -> Result<()> {
        let (options, path) = (self.options(), self.output_path());
        let bytes = self.input.read()?;
        let start = Instant::now();
        let program = self.input.parse(bytes)?;
        let reading = start.elapsed();
        self.input.protect("compile", Some(&program), [&*path]);

        let wants_report = self.stats || self.time_passes || self.print_after.is_some();
        let needs_code = wants_report || !matches!(self.emit, Emit::Ir | Emit::Llvm);
        let target = (needs_code || self.emit == Emit::Llvm).then(|| self.input.choose_target(&program)).transpose()?;
        let code = target.filter(|_| needs_code).map(|target| self.compile(&program, target, &options)).transpose()?;
        let bytes: Cow<[u8]> = match (self.emit, &code, target) {
            (Emit::Obj, Some(code), _) => code.bytes().into(),
            (Emit::Asm, Some(code), _) => code.listing().unwrap_or_default().as_bytes().into(),
            (Emit::Dot, Some(code), _) => code.dot().unwrap_or_default().as_bytes().into(),
            (Emit::Llvm, _, Some(target)) => program.to_llvm(target)?.into_bytes().into(),
            _ => program.to_string().into_bytes().into(),
        };
        if let Some(code) = code.as_ref().filter(|_| wants_report) {
            let mut report = Report::new(is_standard_output(&path))?;
            report.add(self.report(code, reading));
            report.finish()?;
        }
        output::write(&[(&path, bytes)])
    }

    fn options(&self) -> Options {
        let mut options = self.kernels.options("compile");
        options.listing = self.emit == Emit::Asm;
        options.debug_info = self.debug_info;
        options.dot = self.emit == Emit::Dot;
        options.time_passes = self.time_passes;
        options.validate = self.validate;
        options.cautious = self.cautious;
        options.threads = self.threads.unwrap_or(usize::MAX);
        if let Some(pass) = &self.print_after {
            options.set("print-after", pass).unwrap_or_else(|error| crate::command::wrong_call("compile", error));
        }
        options
    }

    fn output_path(&self) -> PathBuf {
        let path = match (&self.output, self.input.library_module()) {
            (Some(path), _) => path.clone(),
            (None, _) if self.emit != Emit::Obj || self.input.is_standard_input() => "-".into(),
            (None, Some(module)) => format!("{module}.hsaco").into(),
            (None, None) => self.input.file.with_extension("hsaco"),
        };
        if self.emit == Emit::Obj && is_standard_output(&path) && std::io::stdout().is_terminal() {
            crate::command::wrong_call(
                "compile",
                "a code object is not for a terminal: name a file with -o, or use --emit asm",
            );
        }
        path
    }

    fn compile(&self, program: &Program, target: crate::Target, options: &Options) -> Result<CodeObject> {
        let code = Compiler::new().compile(program, target, options)?;
        for note in code.notes() {
            remark(&format!("note: {note}\n"));
        }
        if code.kernels().is_empty() && code.notes().is_empty() {
            let error = Error::new(format!("{} has no kernel to compile", self.input.name()))
                .with_help("a function is compiled only where a `kernel` (in LLVM's IR, an `amdgpu_kernel`) calls it");
            // A library of functions is a sound module. A file with nothing in it is a mistake.
            if amdc_api::internal::module(program).functions.is_empty() {
                return Err(error);
            }
            remark(&format!("note: {error}\n"));
        }
        Ok(code)
    }

    fn report(&self, code: &CodeObject, reading: Duration) -> String {
        let mut report = code.dump().unwrap_or_default().to_owned();
        if self.stats {
            report += &statistics(code);
        }
        if self.time_passes {
            let mut times = [&[("read", reading)], code.pass_times()].concat();
            let total = times.iter().map(|&(_, time)| time).sum();
            times.push(("total", total));
            for (pass, time) in times {
                let share = 100.0 * time.div_duration_f64(total);
                writeln!(report, "{pass:12}{:10.3} ms{share:6.1}%", time.as_secs_f64() * 1000.0).ok();
            }
        }
        report
    }
}

fn statistics(code: &CodeObject) -> String {
    let head = [
        "kernel",
        "wave",
        "sgprs",
        "vgprs",
        "agprs",
        "sgpr spills",
        "vgpr spills",
        "scratch",
        "lds",
        "code",
        "occupancy",
    ];
    let rows = code.kernels().iter().map(|kernel| {
        let [wave, sgprs, vgprs, agprs, sgpr_spills, vgpr_spills] =
            [kernel.wave_size, kernel.sgprs, kernel.vgprs, kernel.agprs, kernel.sgpr_spills, kernel.vgpr_spills]
                .map(|n| n.to_string());
        let [scratch, lds, size] =
            [kernel.scratch_bytes, kernel.local_bytes, kernel.code_bytes].map(|n| format!("{n} B"));
        let limit = kernel.occupancy_limit.map_or("the most".into(), |limit| format!("limited by {limit}"));
        let occupancy = format!("{} waves a SIMD, {limit}", kernel.occupancy);
        [
            kernel.name.escape_debug().to_string(),
            wave,
            sgprs,
            vgprs,
            agprs,
            sgpr_spills,
            vgpr_spills,
            scratch,
            lds,
            size,
            occupancy,
        ]
    });
    table(head, rows)
}
