//! `amdc selftest`.

use std::env::consts::{ARCH, OS};

use amdc::{Error, Result, Target};
use amdc_harness::Selftest as Suite;

use crate::input::{local_target, parse_target};
use crate::lists::table;
use crate::output::print;
use crate::run::DeviceKind;

#[derive(clap::Args)]
pub struct Selftest {
    /// What to check
    #[arg(long, value_enum, default_value = "emu")]
    device: DeviceKind,
    /// The GPU to emulate [default: this machine's, else gfx1100]
    #[arg(long, value_name = "T", value_parser = parse_target)]
    target: Option<Target>,
}

impl Selftest {
    #[inline(never)]
    pub fn execute(self) -> Result<()> {
        let device = self.device.open(self.target, || Ok(local_target()))?;
        // First, so that it is there even if the GPU hangs.
        let version = env!("CARGO_PKG_VERSION");
        print(format!("amdc {version} on {ARCH} {OS}\ndevice: {}\ntarget: {}\n\n", device.name(), device.target()))?;

        let suite = Suite::new(&device);
        let checks = suite.checks()?;
        let mut done = 0;
        let (mut tallies, mut failures) = (Vec::<(&str, usize, usize)>::new(), Vec::new());
        for group in checks.chunk_by(|a, b| a.group == b.group) {
            let before = failures.len();
            for check in group {
                let name =
                    format!("{}.ir:{} {}, wave{}", check.group, check.case.line, check.case.kernel, check.wave_size);
                show_progress(&progress_bar(done, checks.len(), &name));
                failures.extend(suite.run(check).err().map(|error| format!("FAILED {name}: {error}\n")));
                done += 1;
            }
            tallies.push((group[0].group, group.len(), failures.len() - before));
        }
        show_progress("");

        let row = |&(group, all, failed): &(&str, usize, usize)| {
            [group.into(), (all - failed).to_string(), failed.to_string()]
        };
        print(table(["kernels", "passed", "failed"], tallies.iter().map(row)) + "\n" + &failures.concat())?;
        if failures.is_empty() {
            return print(format!("All {} checks passed.\n", checks.len()));
        }
        Err(Error::new(format!("{} of {} checks failed", failures.len(), checks.len()))
            .with_help("please send this whole report to amdc's bug tracker, with your ROCm version"))
    }
}

fn progress_bar(done: usize, all: usize, current: &str) -> String {
    const WIDTH: usize = 30;
    format!("[{:WIDTH$}] {done}/{all} {current:.36}", "#".repeat(WIDTH * done / all))
}

/// Replaces the last line of standard error, if that is a terminal.
fn show_progress(line: &str) {
    if std::io::IsTerminal::is_terminal(&std::io::stderr()) {
        crate::output::remark(&format!("\r{line:79}\r"));
    }
}
