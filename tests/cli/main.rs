//! The `amdc` command, as a user calls it.

mod compile;
mod files;
#[cfg(unix)]
mod outputs;
mod run;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

const ADD: &str = "\
param times = 1

kernel add(out: ptr.global, input: ptr.global, n: i32) {
    i = global_id x
    store out[i], (load.i32 input[i]) * times + n
}
";

const FILL: &str = "\
define amdgpu_kernel void @fill(ptr addrspace(1) %out, i32 %n) {
  store i32 %n, ptr addrspace(1) %out
  ret void
}
";

/// An empty folder to call `amdc` in, but for `add.ir` and `fill.ll`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.write("add.ir", ADD);
        folder.write("fill.ll", FILL);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `line` is split at spaces; a `~` is a space within a word.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_amdc"));
        command.args(line.split_whitespace().map(|word| word.replace('~', " "))).current_dir(self.0.path());
        command.env("NO_COLOR", "1").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn call(&self, line: &str, input: &str) -> Output {
        let mut child = self.command(line).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap()
    }

    /// The standard output of a call that must succeed.
    fn succeeds(&self, line: &str) -> String {
        let output = self.call(line, "");
        assert!(output.status.success(), "amdc {line}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    fn fails(&self, line: &str, status: i32, message: &str) {
        let output = self.call(line, "");
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(status) && said.contains(message),
            "amdc {line}\n{}\n{said}",
            output.status
        );
    }
}

fn words(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}
