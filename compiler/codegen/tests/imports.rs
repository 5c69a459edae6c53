//! Keeps the imports between the crate's parts one-way. A part is a module of `middle` or `machine`, or one beside them.

use std::path::Path;

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

const STAGES: [&str; 2] = ["middle", "machine"];

/// Each source file but the tests: the path of its module, and its text without comments.
fn sources(folder: &Path, module: &[String], found: &mut Vec<(Vec<String>, String)>) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let inner = [module, &[name.to_owned()]].concat();
        if name == "tests" || name == "lib" {
            continue;
        } else if path.is_dir() {
            sources(&path, &inner, found);
        } else {
            let text = std::fs::read_to_string(&path).unwrap();
            let code = text.lines().filter_map(|line| line.split("//").next()).collect::<Vec<_>>().join("\n");
            found.push((if name == "mod" { module.to_vec() } else { inner }, code));
        }
    }
}

fn part<'a>(path: &[&'a str]) -> Option<&'a str> {
    path.iter().copied().find(|name| !STAGES.contains(name))
}

/// The parts that `code` in `module` names by paths that start with `crate` or `super`.
fn imports<'a>(module: &[&'a str], code: &'a str) -> Vec<&'a str> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let mut found = Vec::new();
    for (start, _) in code.match_indices("crate::").chain(code.match_indices("super::")) {
        if code[..start].ends_with(':') {
            continue;
        }
        // The path so far, and its length at each open brace.
        let (mut path, mut braces) = (module.to_vec(), Vec::new());
        for token in code[start..].split_inclusive(|c| !is_name(c)) {
            match token.trim_end_matches(|c| !is_name(c)) {
                "crate" => path.clear(),
                "super" => _ = path.pop(),
                "" => {}
                name => {
                    path.push(name);
                    found.extend(part(&path));
                }
            }
            match (token.chars().last(), braces.last()) {
                (Some(':'), _) => {}
                (Some('{'), _) => braces.push(path.len()),
                (Some(','), Some(&length)) => path.truncate(length),
                (Some('}'), Some(_)) => _ = braces.pop(),
                (_, Some(_)) => {}
                (_, None) => break,
            }
        }
    }
    found
}

#[test]
fn no_parts_import_each_other() {
    let mut files = Vec::new();
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut files);
    let mut graph: DiGraphMap<&str, ()> = DiGraphMap::new();
    for (module, code) in &files {
        let module: Vec<&str> = module.iter().map(String::as_str).collect();
        assert!(module[0] != "middle" || !code.contains("machine::"), "{module:?} looks ahead to machine code");
        graph.extend(
            part(&module).into_iter().flat_map(|from| imports(&module, code).into_iter().map(move |to| (from, to))),
        );
    }
    assert!(graph.contains_edge("rules", "rewrite") && graph.contains_edge("select", "shape"));
    let circles: Vec<_> = kosaraju_scc(&graph).into_iter().filter(|parts| parts.len() > 1).collect();
    assert!(circles.is_empty(), "these import each other: {circles:?}");
}

#[test]
fn imports_are_found_however_they_are_spelt() {
    let code = "use crate::{abi::{Mode, Needs}, middle::{dot, shape}}; fn f() { super::super::mask::g(super::h) }";
    let mut found = imports(&["machine", "select", "word"], code);
    found.dedup();
    assert_eq!(found, ["abi", "dot", "shape", "mask", "select"]);
}
