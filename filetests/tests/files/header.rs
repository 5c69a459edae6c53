//! The comment lines by which a file says how it is tested.

use std::fmt;

use amdc::{Error, Options, Result, Target};
use amdc_harness::Case;

use crate::count::Count;

const MAIN_TARGETS: &str = "gfx803 gfx906 gfx90a gfx942 gfx1030 gfx1100 gfx1201 gfx1030/64 gfx1100/64 gfx1201/64";

/// A target, perhaps with a wave size that is not its default: `gfx1100/64`.
#[derive(Clone, Copy, PartialEq)]
pub struct Machine {
    pub target: Target,
    wave_size: Option<u32>,
}

impl Machine {
    pub fn parse(text: &str) -> Result<Machine> {
        let (target, wave_size) = text.strip_suffix("/64").map_or((text, None), |target| (target, Some(64)));
        Ok(Machine { target: target.parse()?, wave_size })
    }

    fn list(text: &str) -> Result<Vec<Machine>> {
        if text.trim() == "all" {
            let sizes = |target: Target| [None, Some(64)].into_iter().take(target.wave_sizes().len());
            return Ok(Target::all()
                .flat_map(|target| sizes(target).map(move |wave_size| Machine { target, wave_size }))
                .collect());
        }
        text.split_whitespace().map(Machine::parse).collect()
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.target, if self.wave_size.is_some() { "/64" } else { "" })
    }
}

pub enum Snapshot {
    /// The module as it was read.
    Ir,
    /// The kernels after a pass.
    After(String, Machine),
    Asm(Machine),
    Llvm(Machine),
    /// The error that reading or compiling must end in.
    Error(Machine),
}

#[derive(Default)]
pub struct Header {
    pub machines: Vec<Machine>,
    pub snapshots: Vec<Snapshot>,
    pub counts: Vec<Count>,
    pub cases: Vec<Case>,
    /// Only the emulators run the cases.
    pub without_interpreter: bool,
    options: Options,
}

impl Header {
    pub fn read(text: &str) -> Result<Header> {
        let machines = Machine::list(&std::env::var("FILETEST_TARGETS").unwrap_or(MAIN_TARGETS.into()))?;
        let mut header = Header { machines, cases: Case::all_in(text)?, ..Header::default() };
        for (line, number) in text.lines().zip(1..) {
            let Some((key, rest)) = line.strip_prefix("; ").and_then(|line| line.split_once(':')) else { continue };
            header.add(key, rest).map_err(|error| Error::new(format!("line {number}: {error}")))?;
        }
        let mut run_lines = text.lines().filter(|line| line.starts_with("; run:") || line.starts_with(";   "));
        if header.without_interpreter && run_lines.any(|line| line.contains('?')) {
            return Err(Error::new("without the interpreter, no result can be `?`"));
        }
        Ok(header)
    }

    fn add(&mut self, key: &str, rest: &str) -> Result<()> {
        let settings = rest.split_whitespace().map(|word| word.split_once('=').unwrap_or((word, "true")));
        match key {
            "targets" => self.machines = Machine::list(rest)?,
            "options" => settings.into_iter().try_for_each(|(name, value)| self.options.set(name, value))?,
            "snapshot" => self.add_snapshots(rest)?,
            "count" | "count-in-loops" => self.counts.push(Count::parse(rest, key != "count")?),
            "interpreter" if rest.trim() == "no" => self.without_interpreter = true,
            "run" | "kernels" | "define" => {}
            _ if rest.starts_with("//") => {}
            // A misspelt line must not pass for a comment.
            _ if key.bytes().all(|letter| letter.is_ascii_lowercase() || letter == b'-') => {
                return Err(Error::new(format!("`{key}:` is no header line; a comment's first word has a capital")));
            }
            _ => {}
        }
        Ok(())
    }

    fn add_snapshots(&mut self, text: &str) -> Result<()> {
        let words: Vec<_> = text.split_whitespace().collect();
        let (make, targets): (&dyn Fn(Machine) -> Snapshot, _) = match &words[..] {
            ["ir"] => (&|_| Snapshot::Ir, &[][..]),
            ["after", pass, targets @ ..] => (&|machine| Snapshot::After((*pass).into(), machine), targets),
            ["asm", targets @ ..] => (&Snapshot::Asm, targets),
            ["llvm", targets @ ..] => (&Snapshot::Llvm, targets),
            ["error", targets @ ..] => (&Snapshot::Error, targets),
            _ => return Err(Error::new("a snapshot is of `ir`, `after PASS`, `asm`, `llvm` or `error`")),
        };
        for target in if targets.is_empty() { &["gfx1100"] } else { targets } {
            self.snapshots.push(make(Machine::parse(target)?));
        }
        Ok(())
    }

    /// The file's options on `machine`, with validation and the listing on.
    pub fn options(&self, machine: Machine) -> Options {
        let mut options = self.options.clone();
        options.kernel.wave_size = machine.wave_size.or(options.kernel.wave_size);
        (options.validate, options.listing) = (true, true);
        options
    }
}
