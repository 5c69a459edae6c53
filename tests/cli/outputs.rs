//! Outputs: never an input, never half written, and never lost in silence.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use crate::{ADD, Folder};

impl Folder {
    fn names(&self) -> Vec<String> {
        let entries = self.path("").read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

#[test]
fn a_kill_during_output_leaves_the_old_file_and_no_other() {
    let folder = Folder::new();
    folder.write("old", "good");
    for output in ["old", "new"] {
        // The limit on a file's size kills the process part of the way through.
        let script = format!("ulimit -c 0; ulimit -f 1; exec \"$0\" compile std:blit --emit ir -o {output}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_amdc")]).current_dir(folder.path(""));
        assert!(shell.status().unwrap().signal().is_some());
    }
    assert_eq!(folder.read("old"), b"good");
    assert_eq!(folder.names(), ["add.ir", "fill.ll", "old"]);
}

#[test]
fn a_dangling_link_stays_and_gets_its_file() {
    let folder = Folder::new();
    fs::create_dir(folder.path("sub")).unwrap();
    for (link, target) in [("first", "sub/second"), ("sub/second", "real"), ("loop", "loop"), ("lost", "no/file")] {
        symlink(target, folder.path(link)).unwrap();
    }
    folder.succeeds("compile add.ir --emit ir -o first");
    assert_eq!(folder.read("sub/real"), folder.succeeds("compile add.ir --emit ir").as_bytes());
    folder.fails("compile add.ir --emit ir -o loop", 1, "too many levels");
    folder.fails("compile add.ir --emit ir -o lost", 1, "cannot write lost");
    assert!(["first", "sub/second", "loop", "lost"].iter().all(|link| folder.path(link).is_symlink()));
}

#[test]
fn no_output_replaces_an_input() {
    let folder = Folder::new();
    folder.write("text.hsaco", ADD);
    folder.write("middle.ir", "import \"add.ir\"");
    folder.write("main.ir", "import \"middle.ir\"\nkernel k(p: ptr.global) { store p, i32(1) }");
    symlink("add.ir", folder.path("add.hsaco")).unwrap();
    let run = "run main.ir --kernel k --grid 1 --block 1";
    for line in [
        "compile text.hsaco",
        "compile add.ir",
        "compile add.hsaco -o ./add.ir",
        "compile main.ir -o add.hsaco",
        &format!("{run} out:./main.ir:4"),
        &format!("{run} inout:add.hsaco"),
        &format!("{run} out:result:4 --stats middle.ir"),
        &format!("{run} in:add.ir --stats add.hsaco"),
        &format!("{run} in:fill.ll --stats ./fill.ll"),
    ] {
        folder.fails(line, 2, "would replace the input");
    }
    folder.fails(&format!("{run} out:result:4 --stats ./result"), 2, "written twice");
    let mut piped = folder.command("compile - --emit ir -o add.ir");
    assert_eq!(piped.stdin(File::open(folder.path("add.ir")).unwrap()).status().unwrap().code(), Some(2));
    assert!(folder.read("add.ir") == ADD.as_bytes() && folder.read("text.hsaco") == ADD.as_bytes());
}

#[cfg(target_os = "linux")]
#[test]
fn a_failed_write_to_standard_output_is_a_failure() {
    let folder = Folder::new();
    for line in [
        "--help",
        "--version",
        "help run",
        "compile -h",
        "targets",
        "std std:half",
        "compile add.ir --emit ir",
        "compile add.ir --stats",
        "run fill.ll --grid 1 --block 1 out:-:4 i32:1",
        "run fill.ll --grid 1 --block 1 out:result:4 i32:1 --trace",
    ] {
        for stream in [File::create("/dev/full"), File::open("/dev/null")] {
            let output = folder.command(line).stdout(stream.unwrap()).output().unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.code() == Some(1) && said.contains("cannot write standard output"), "{line}: {said}");
        }
    }
    assert_eq!(folder.names(), ["add.ir", "fill.ll"]);
}
