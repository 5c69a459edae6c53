//! `amdc selftest`.

use std::env::consts::{ARCH, OS};
use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::{Error, Result, Target};
use amdc_harness::Selftest as Suite;
use clap::ValueEnum;

use crate::command::input::{local_target, parse_target};
use crate::command::lists::table;
use crate::command::output::print;
use crate::command::run::DeviceKind;

/// What the process that traps says just before it does, and after it if the launch has come to its end.
const LAUNCHING: &str = "launching a kernel that traps\n";
const WENT_ON: &str = "the kernel went on after its trap\n";
/// A wave that halts without telling the host would keep its launch waiting for ever.
const TRAP_PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Selftest {
    /// What to check
    #[arg(long, value_enum, default_value = "emu")]
    device: DeviceKind,
    /// The GPU to emulate [default: this machine's, else gfx1100]
    #[arg(long, value_name = "T", value_parser = parse_target)]
    target: Option<Target>,
    /// Only launch the kernel that traps. The self test runs this in a process of its own
    #[arg(long, hide = true)]
    only_trap: bool,
}

impl Selftest {
    pub fn execute(self) -> Result<()> {
        let device = self.device.open(self.target, || Ok(local_target()))?;
        let suite = Suite::new(&device);
        if self.only_trap {
            return suite.trap(|| print(LAUNCHING))?.map_or_else(|| print(WENT_ON), Err);
        }
        // First, so that it is there even if the GPU hangs.
        let version = env!("CARGO_PKG_VERSION");
        print(format!("amdc {version} on {ARCH} {OS}\ndevice: {}\ntarget: {}\n\n", device.name(), device.target()))?;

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

        // Last, as it may leave a GPU in need of a reset.
        let trap = self.trap_elsewhere(device.target()).map_err(|error| error.to_string()).and_then(judge_trap);
        print(match &trap {
            Ok(ending) => format!("A trap ended its launch, as it should: {ending}\n"),
            Err(why) => format!("FAILED trap: {why}\n"),
        })?;
        let (failed, all) = (failures.len() + usize::from(trap.is_err()), checks.len() + 1);
        if failed == 0 {
            return print(format!("All {all} checks passed.\n"));
        }
        Err(Error::new(format!("{failed} of {all} checks failed"))
            .with_help("please send this whole report to amdc's bug tracker, with your ROCm version"))
    }

    /// All that a process says which launches a trap, or nothing if it never ends. ROCm may abort such a process.
    fn trap_elsewhere(&self, target: Target) -> io::Result<Option<String>> {
        let device = self.device.to_possible_value().expect("every device has a name");
        let (mut output, input) = io::pipe()?;
        let mut child = Command::new(std::env::current_exe()?)
            .args(["selftest", "--only-trap", "--device", device.get_name(), "--target", &target.to_string()])
            .env("HSA_DISABLE_COREDUMP_ON_EXCEPTION", "1")
            .stdin(Stdio::null())
            .stdout(input.try_clone()?)
            .stderr(input)
            .spawn()?;
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            let mut said = Vec::new();
            sender.send(output.read_to_end(&mut said).map(|_| String::from_utf8_lossy(&said).into_owned())).ok();
        });
        let Ok(said) = receiver.recv_timeout(TRAP_PATIENCE) else { return child.kill().map(|()| None) };
        child.wait()?;
        said.map(Some)
    }
}

/// How the launch ended, or why that is wrong.
fn judge_trap(said: Option<String>) -> Result<String, String> {
    let said = said.ok_or_else(|| format!("the launch had not ended after {} seconds", TRAP_PATIENCE.as_secs()))?;
    let (_, ending) = said.split_once(LAUNCHING).ok_or_else(|| format!("it was never launched: {}", said.trim()))?;
    let first_line = ending.lines().find(|line| !line.is_empty()).unwrap_or("the process died without a word");
    let first_line = first_line.trim_start_matches("error: ").to_owned();
    // The emulator's word for a trap that a card would miss, and ROCm's for a handler that follows a wild pointer.
    let is_wrong = [WENT_ON, "hazard", "access"].iter().any(|sign| ending.contains(sign));
    if is_wrong { Err(first_line) } else { Ok(first_line) }
}

fn progress_bar(done: usize, all: usize, current: &str) -> String {
    const WIDTH: usize = 30;
    format!("[{:WIDTH$}] {done}/{all} {current:.36}", "#".repeat(WIDTH * done / all))
}

/// Replaces the last line of standard error, if that is a terminal.
fn show_progress(line: &str) {
    if std::io::IsTerminal::is_terminal(&std::io::stderr()) {
        crate::command::output::remark(&format!("\r{line:79}\r"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_trap_that_ends_its_launch_passes() {
        let after_launch = |ending: &str| judge_trap(Some([LAUNCHING, ending].concat()));
        assert_eq!(after_launch("error: the kernel has trapped\n  at 0x10\n"), Ok("the kernel has trapped".into()));
        assert!(after_launch(WENT_ON).is_err());
        assert!(after_launch("Memory access fault by GPU node-1\n").is_err());
        assert!(judge_trap(Some("error: HIP finds no AMD GPU\n".into())).is_err());
        assert!(judge_trap(None).is_err());
    }
}
