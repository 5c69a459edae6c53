//! The C API: its header, its example, and its answers to misuse.

use amdc_filetests::tools;

use crate::{libraries, project, shared_library_flags};

#[test]
fn the_header_is_what_the_source_generates() {
    let config = cbindgen::Config::from_file(project("runtime/capi/cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(project("runtime/capi/src/lib.rs")).generate();
    let (path, mut generated) = (project("runtime/capi/include/amdc.h"), Vec::new());
    bindings.unwrap().write(&mut generated);
    if std::env::var_os("UPDATE_HEADER").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    assert!(std::fs::read(path).unwrap() == generated, "amdc.h is stale: run this test with UPDATE_HEADER=1");
}

fn build_and_run(source: &str, link: &[String]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("program").display().to_string();
    let (source, include) = (project(source), project("runtime/capi/include"));
    let mut flags =
        vec!["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-I", &include, "-o", &program, &source];
    flags.extend(link.iter().map(String::as_str));
    tools::run("cc", &flags, b"");
    String::from_utf8(tools::run(&program, &[], b"")).unwrap()
}

#[test]
fn the_example_runs_with_either_library() {
    if !tools::available(&["cc"]) {
        return;
    }
    let archive = [libraries().join("libamdc_capi.a").display().to_string(), "-lm".into()];
    for link in [&shared_library_flags()[..], &archive] {
        let output = build_and_run("examples/c/saxpy.c", link);
        assert!(output.ends_with("  a: 4 bytes at offset 16\ny = 1, 4, ... 298\n"), "{output}");
    }
}

#[test]
fn each_releases_functions_and_layouts_are_kept() {
    if tools::available(&["cc"]) {
        for release in ["0.1", "0.2"] {
            assert_eq!(build_and_run(&format!("filetests/stored/{release}/api.c"), &shared_library_flags()), "");
        }
    }
}

#[test]
fn misuse_is_an_error() {
    if tools::available(&["cc"]) {
        assert_eq!(build_and_run("tests/embedding/tests/it/misuse.c", &shared_library_flags()), "");
    }
}
