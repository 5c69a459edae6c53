//! Keeps the imports between the crate's parts one-way. A part is a module of `middle` or `machine`, or one beside them.

use std::collections::BTreeSet;
use std::path::Path;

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

/// What is left of `edges` once the parts that import nothing, or that nothing imports, are taken away one by one.
fn circles<'a>(edges: BTreeSet<(&'a str, &'a str)>) -> Vec<(&'a str, &'a str)> {
    let mut edges: Vec<_> = edges.into_iter().filter(|(from, to)| from != to).collect();
    let is_inner = |edges: &[(&str, &str)], (from, to): (&str, &str)| {
        edges.iter().any(|edge| edge.1 == from) && edges.iter().any(|edge| edge.0 == to)
    };
    while let Some(at) = edges.iter().position(|&edge| !is_inner(&edges, edge)) {
        edges.remove(at);
    }
    edges
}

#[test]
fn a_circle_is_found() {
    let edges = [("a", "b"), ("b", "c"), ("c", "b"), ("c", "d"), ("d", "d")];
    assert_eq!(circles(edges.into()), [("b", "c"), ("c", "b")]);
}

#[test]
fn no_parts_import_each_other() {
    let mut files = Vec::new();
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut files);
    let mut edges = BTreeSet::new();
    for (module, code) in &files {
        let module: Vec<&str> = module.iter().map(String::as_str).collect();
        assert!(module[0] != "middle" || !code.contains("machine::"), "{module:?} looks ahead to machine code");
        edges.extend(
            part(&module).into_iter().flat_map(|from| imports(&module, code).into_iter().map(move |to| (from, to))),
        );
    }
    assert!(edges.contains(&("rules", "rewrite")) && edges.contains(&("select", "shape")));
    assert_eq!(circles(edges), [], "these imports go round");
}

#[test]
fn imports_are_found_however_they_are_spelt() {
    let code = "use crate::{abi::{Mode, Needs}, middle::{dot, shape}}; fn f() { super::super::mask::g(super::h) }";
    let mut found = imports(&["machine", "select", "word"], code);
    found.dedup();
    assert_eq!(found, ["abi", "dot", "shape", "mask", "select"]);
}
