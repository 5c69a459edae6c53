//! What `compile` and `run` share: the file, its parameters, the target and the kernels' options.

use std::path::{Path, PathBuf};

use crate::{Error, Options, Program, Result, Source, Target};
use amdc_api::internal;
use amdc_ir::Sources;

use crate::command::output::{is_same_file, remark};

#[derive(clap::Args)]
pub struct Input {
    /// A .ir or .ll file, - for standard input, or a library module such as std:blit; to run, also a code object
    #[arg(value_name = "FILE")]
    pub file: PathBuf,
    /// A GPU such as gfx906, or a target id such as gfx90a:xnack- [default: the file's, else this machine's GPU, else
    /// gfx1100]
    #[arg(long, value_name = "T", value_parser = parse_target)]
    pub target: Option<Target>,
    /// Set a parameter of the module
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = parse_define)]
    pub defines: Vec<(String, String)>,
}

// Each is a default, for the kernels that do not say otherwise.
#[derive(clap::Args)]
#[command(next_help_heading = "Defaults for kernels")]
pub struct KernelFlags {
    /// Lanes in a wave (32 from gfx10 only)
    #[arg(long, value_name = "32|64")]
    wave_size: Option<String>,
    /// Keep a workgroup on one compute unit (from gfx10)
    #[arg(long)]
    cumode: bool,
    /// Let a workgroup's waves run on several compute units (gfx90a, gfx942, gfx950)
    #[arg(long)]
    tgsplit: bool,
    /// Have the hardware load the first N arguments into registers (gfx90a, gfx942, gfx950)
    #[arg(long, value_name = "N")]
    preload: Option<String>,
    /// What becomes of f32 denormals
    #[arg(long, value_name = "keep|flush")]
    denormals: Option<String>,
    /// The only workgroup size that launches use
    #[arg(long, value_name = "X[,Y[,Z]]")]
    group_size: Option<String>,
    /// The most work-items in a workgroup
    #[arg(long, value_name = "N")]
    max_group_size: Option<String>,
    /// The most VGPRs to use; what does not fit is spilled
    #[arg(long, value_name = "N")]
    max_vgprs: Option<String>,
    /// The most VGPRs, and as many AGPRs again
    #[arg(long, value_name = "N")]
    registers_per_bank: Option<String>,
    /// How much of a shared register file is kept for AGPRs
    #[arg(long, value_name = "N")]
    min_agprs: Option<String>,
    /// The most AGPRs to use
    #[arg(long, value_name = "N")]
    max_agprs: Option<String>,
    /// Use few enough registers for a SIMD to hold this many waves
    #[arg(long, value_name = "N")]
    min_waves: Option<String>,
    /// Save no registers for the sake of more waves on a SIMD than this
    #[arg(long, value_name = "N")]
    max_waves: Option<String>,
    /// Promise that every launch has whole workgroups only
    #[arg(long)]
    whole_groups: bool,
    /// Bytes of stack for each work-item, where calls go to an unknown depth
    #[arg(long, value_name = "N")]
    stack_size: Option<String>,
    /// Let every float multiplication and addition fuse
    #[arg(long)]
    contract: bool,
}

impl KernelFlags {
    /// Ends the process if a value makes no sense.
    pub fn options(&self, subcommand: &str) -> Options {
        let switch = |on: bool| on.then_some("true");
        let settings = [
            ("wave-size", self.wave_size.as_deref()),
            ("cumode", switch(self.cumode)),
            ("tgsplit", switch(self.tgsplit)),
            ("preload", self.preload.as_deref()),
            ("denormals", self.denormals.as_deref()),
            ("group-size", self.group_size.as_deref()),
            ("max-group-size", self.max_group_size.as_deref()),
            ("max-vgprs", self.max_vgprs.as_deref()),
            ("registers-per-bank", self.registers_per_bank.as_deref()),
            ("min-agprs", self.min_agprs.as_deref()),
            ("max-agprs", self.max_agprs.as_deref()),
            ("min-waves", self.min_waves.as_deref()),
            ("max-waves", self.max_waves.as_deref()),
            ("whole-groups", switch(self.whole_groups)),
            ("stack-size", self.stack_size.as_deref()),
            ("contract", switch(self.contract)),
        ];
        let mut options = Options::default();
        for (name, value) in settings.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            options.set(name, value).unwrap_or_else(|error| crate::command::wrong_call(subcommand, error));
        }
        options
    }
}

pub fn parse_target(text: &str) -> Result<Target, String> {
    text.parse().map_err(|error: Error| error.to_string())
}

fn parse_define(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.into(), value.into())).ok_or("expected NAME=VALUE")
}

impl Input {
    pub fn is_standard_input(&self) -> bool {
        self.file == Path::new("-")
    }

    /// The name of the library module that it is.
    pub fn library_module(&self) -> Option<&str> {
        self.file.to_str()?.strip_prefix("std:")
    }

    /// Its bytes, unless it is a library module.
    pub fn read(&self) -> Result<Option<Vec<u8>>> {
        if self.is_standard_input() {
            internal::read_all(self.name().as_ref(), std::io::stdin(), Sources::MAX_BYTES).map(Some)
        } else if self.library_module().is_some() {
            Ok(None)
        } else {
            internal::read_file(&self.file, Sources::MAX_BYTES).map(Some)
        }
    }

    /// The program in what [`Input::read`] gave.
    pub fn parse(&self, bytes: Option<Vec<u8>>) -> Result<Program> {
        let source = match bytes {
            Some(bytes) => internal::from_file(&self.name(), bytes)?,
            None => Source::open(&self.file)?,
        };
        self.defines.iter().fold(source, |source, (name, value)| source.define(name, value)).parse()
    }

    /// Ends the process if one of `outputs` is the file itself, or one that `program` imports.
    pub fn protect<'a>(
        &self,
        subcommand: &str,
        program: Option<&Program>,
        outputs: impl IntoIterator<Item = &'a Path>,
    ) {
        let file = if self.is_standard_input() { Path::new("/dev/stdin") } else { &self.file };
        let file = self.library_module().is_none().then_some(file);
        let imports = program.map(internal::imported_files).unwrap_or_default();
        for output in outputs {
            let mut inputs = file.into_iter().chain(imports.iter().map(PathBuf::as_path));
            if let Some(input) = inputs.find(|input| is_same_file(output, input)) {
                let (output, input) = (output.display(), input.display());
                crate::command::wrong_call(
                    subcommand,
                    format_args!("writing {output} would replace the input, {input}"),
                );
            }
        }
    }

    pub fn name(&self) -> String {
        if self.is_standard_input() { "<stdin>".into() } else { self.file.display().to_string() }
    }

    /// The target that was asked for; else the best guess, which the user is told.
    pub fn choose_target(&self, program: &Program) -> Result<Target> {
        Ok(match (self.target, program.target()) {
            (Some(target), _) => target,
            (None, Ok(Some(target))) => announce(target, "which the file names"),
            (None, Ok(None)) => local_target(),
            (None, Err(error)) => return Err(error),
        })
    }
}

/// This machine's GPU or the default, of which the user is told.
pub fn local_target() -> Target {
    match Target::detect() {
        Some(target) => announce(target, "this machine's GPU"),
        None => announce(Target::default(), "the default, as no AMD GPU was found"),
    }
}

pub fn announce(target: Target, reason: &str) -> Target {
    remark(&format!("note: the target is {target}, {reason}; --target chooses another\n"));
    target
}
