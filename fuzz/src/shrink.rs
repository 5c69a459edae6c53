//! Cuts a failing program down, line by line, while it stays valid and fails in the same way.
//!
//! It relies on how the generator writes: a value is called `vN_TYPE` and may be replaced by any other of its type, and
//! a line that ends in [`KEEP`] goes only with the braces around it, since without it the program would have a race.

use crate::{Case, Judge};

pub(crate) const KEEP: &str = " ; keep";

fn is_value(word: &str) -> bool {
    word.strip_prefix('v')
        .and_then(|rest| rest.split_once('_'))
        .is_some_and(|(number, _)| number.parse::<u32>().is_ok())
}

fn values(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| is_value(word))
}

fn type_of(value: &str) -> &str {
    value.split_once('_').map_or("", |(_, ty)| ty)
}

/// The line that closes the braces that this one opens, or itself.
fn end_of(lines: &[String], start: usize) -> usize {
    let mut depth = 0;
    let closes = |line: &String| {
        depth += line.matches('{').count() as i32 - line.matches('}').count() as i32;
        depth <= 0
    };
    start + lines[start..].iter().position(closes).unwrap_or(0)
}

/// Simpler programs that differ at line `at`, the boldest first.
fn candidates(lines: &[String], at: usize) -> Vec<Vec<String>> {
    let (line, end) = (&lines[at], end_of(lines, at));
    let replaced = |new: &[String]| [&lines[..at], new, &lines[end + 1..]].concat();
    let mut found = Vec::new();
    if !line.ends_with(KEEP) {
        found.push(replaced(&[]));
    }
    if end > at {
        let middle =
            (at + 1..end).find(|&i| lines[i].trim() == "} else {" && lines[i].find('}') == lines[end].find('}'));
        let arms = middle.map_or([at + 1..end, end..end], |middle| [at + 1..middle, middle + 1..end]);
        if !lines[at + 1].ends_with(KEEP) {
            found.extend(arms.map(|arm| replaced(&lines[arm])));
        }
    } else if let Some((name, right)) = line.trim().split_once(" = ").filter(|(name, _)| is_value(name)) {
        let renamed = |other: &str| replaced(&[]).iter().map(|line| line.replace(name, other)).collect();
        let earlier = lines[..at].iter().flat_map(|line| values(line));
        let mut others: Vec<_> =
            values(right).chain(earlier).filter(|other| type_of(other) == type_of(name) && *other != name).collect();
        others.dedup();
        found.extend(others.into_iter().take(3).map(renamed));
        let (indent, ty) = (&line[..line.len() - line.trim_start().len()], type_of(name));
        let constants = if ty.starts_with("bool") { ["false", "true"] } else { ["0", "1"] };
        let simple = constants.map(|constant| format!("{ty}({constant})"));
        if !simple.iter().any(|simple| simple == right) {
            found.extend(simple.iter().map(|simple| replaced(&[format!("{indent}{name} = {simple}")])));
            let load = format!("load.{ty} (ptr_add input, (zext.i64 (and item, 7)) * 32)");
            if values(right).next().is_some() {
                found.push(replaced(&[format!("{indent}{name} = {load}")]));
            }
        }
    } else if let Some((_, targets)) = line.split_once("brif ").or(line.split_once("switch ")) {
        let labels = targets.split(|c: char| !c.is_alphanumeric()).filter(|word| word.starts_with("block"));
        found.extend(labels.map(|label| replaced(&[format!("    jump {label}")])));
    }
    found
}

/// A smaller case that fails with the same kind of failure. `progress` is called before each attempt.
pub fn shrink(judge: &mut Judge, mut case: Case, kind: &str, progress: impl Fn()) -> Case {
    let mut lines: Vec<String> = case.text.lines().map(str::to_owned).collect();
    let mut fails = |lines: &[String]| {
        progress();
        case.text = lines.join("\n") + "\n";
        judge.check(&case).is_err_and(|failure| failure.kind == kind)
    };
    // Most of a large program is beside the point, so first try to drop runs of lines.
    for run in [64, 16, 4] {
        for end in (run..lines.len()).rev().step_by(run) {
            let shorter = [&lines[..end - run], &lines[end..]].concat();
            if !lines[end - run..end].iter().any(|line| line.ends_with(KEEP)) && fails(&shorter) {
                lines = shorter;
            }
        }
    }
    loop {
        let before = lines.clone();
        for at in (0..lines.len()).rev() {
            if let Some(simpler) = candidates(&lines, at).into_iter().find(|candidate| fails(candidate)) {
                lines = simpler;
            }
        }
        if lines == before {
            case.text = lines.join("\n") + "\n";
            break;
        }
    }
    for index in (0..case.arguments.len()).rev() {
        let shorter = without_parameter(&case, index);
        case =
            shorter.filter(|shorter| judge.check(shorter).is_err_and(|failure| failure.kind == kind)).unwrap_or(case);
    }
    case
}

fn without_parameter(case: &Case, index: usize) -> Option<Case> {
    let (list, _) = case.text.split_once("kernel test(")?.1.split_once(')')?;
    let (mut parameters, mut arguments) = (list.split(", ").collect::<Vec<_>>(), case.arguments.clone());
    parameters.remove(index);
    arguments.remove(index);
    let text = case.text.replace(&format!("test({list})"), &format!("test({})", parameters.join(", ")));
    Some(Case { text, arguments, ..*case })
}
