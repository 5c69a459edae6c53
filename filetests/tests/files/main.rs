//! Runs each file under `cases/` as a test. `filetests/README.md` says what a file can ask for.

mod count;
mod header;
mod judges;
mod quality;
mod suite;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use libtest_mimic::{Arguments, Trial};

/// The quality table's kernels, what earlier releases wrote, the examples and the self test's kernels are filetests too.
const FOLDERS: [(&str, &str); 5] = [
    ("cases", ""),
    ("quality", "quality/"),
    ("stored", "stored/"),
    ("../examples", "examples/"),
    ("../runtime/harness/selftest", "selftest/"),
];

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut files = Vec::new();
    for path in entries.map(|entry| entry.expect("the folder can be read").path()) {
        if path.is_dir() {
            files.extend(files_in(&path));
        } else if path.extension().is_some_and(|extension| extension == "ir" || extension == "ll") {
            files.push(path);
        }
    }
    files.sort();
    files
}

fn main() -> ExitCode {
    let (mut trials, exhibits) = (Vec::new(), Arc::new(Mutex::new(Vec::new())));
    for (folder, prefix) in FOLDERS {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
        for path in files_in(&folder) {
            let name = format!("{prefix}{}", path.strip_prefix(&folder).expect("it was found there").display());
            let exhibits = exhibits.clone();
            trials.push(Trial::test(name.clone(), move || Ok(suite::check(&name, &path, &exhibits)?)));
        }
    }
    trials.push(Trial::test("quality/table", || Ok(quality::check().map_err(|error| error.report())?)));
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    let objections = judges::objections(&exhibits.lock().expect("nothing panics under the lock"));
    for objection in &objections {
        eprintln!("FAILED with LLVM's tools: {objection}\n");
    }
    if objections.is_empty() { conclusion.exit_code() } else { ExitCode::FAILURE }
}
