//! `; count: TARGETS KERNEL PATTERNS N...`: how many instructions of a kind a kernel has.

use amdc::{Error, Result};

use crate::header::Machine;

pub struct Count {
    pub machines: Vec<Machine>,
    kernel: String,
    /// Patterns, between bars, and how many instructions match one of them.
    expected: Vec<(String, usize)>,
    in_loops: bool,
}

impl Count {
    pub fn parse(text: &str, in_loops: bool) -> Result<Count> {
        let form = || Error::new("a count is TARGET... KERNEL, and then pairs of PATTERN[|PATTERN]... and a number");
        let words: Vec<_> = text.split_whitespace().collect();
        let first_number = words.iter().position(|word| word.parse::<usize>().is_ok());
        let (names, pairs) = words.split_at(first_number.and_then(|at| at.checked_sub(1)).ok_or_else(form)?);
        let (kernel, targets) = names.split_last().filter(|(_, targets)| !targets.is_empty()).ok_or_else(form)?;
        let machines = targets.iter().map(|target| Machine::parse(target)).collect::<Result<_>>()?;
        let pair = |pair: &[&str]| Some((pair[0].to_owned(), pair.get(1)?.parse().ok()?));
        let expected = pairs.chunks(2).map(pair).collect::<Option<_>>().ok_or_else(form)?;
        Ok(Count { machines, kernel: (*kernel).into(), expected, in_loops })
    }

    pub fn check(&self, listing: &str) -> Result<()> {
        let kernel = &self.kernel;
        let lines = kernel_lines(listing, kernel);
        let counted: Vec<_> = (0..lines.len()).filter(|&index| !self.in_loops || is_in_loop(&lines, index)).collect();
        if counted.is_empty() {
            return Err(Error::new(format!("there is no kernel `{kernel}`, or it has no loop to count in")));
        }
        for (patterns, expected) in &self.expected {
            let matches = |index: &&usize| patterns.split('|').any(|pattern| begins_like(lines[**index], pattern));
            let found = counted.iter().filter(matches).count();
            if found != *expected {
                let code = lines.join("\n");
                return Err(Error::new(format!("`{kernel}` has {found} of {patterns}, not {expected}:\n{code}")));
            }
        }
        Ok(())
    }
}

/// Whether the line starts with `pattern`, in which `*` stands for any text.
fn begins_like(line: &str, pattern: &str) -> bool {
    let mut parts = pattern.split('*');
    let rest = parts.next().and_then(|start| line.strip_prefix(start));
    rest.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

/// How many instructions a kernel has. A dual-issue pair is one.
pub fn instructions(listing: &str, kernel: &str) -> usize {
    let is_instruction = |line: &&str| !line.is_empty() && !line.ends_with(':') && !line.starts_with('.');
    kernel_lines(listing, kernel).into_iter().filter(is_instruction).count()
}

/// A kernel's labels and instructions, without comments.
fn kernel_lines<'a>(listing: &'a str, kernel: &str) -> Vec<&'a str> {
    let lines = listing.lines().map(|line| line.split(';').next().unwrap_or_default().trim());
    let body = lines.skip_while(|line| line.strip_suffix(':') != Some(kernel)).skip(1);
    body.take_while(|line| !line.starts_with(".size")).collect()
}

/// Whether a branch at or after the line leads to a label before it.
fn is_in_loop(lines: &[&str], index: usize) -> bool {
    let branches = lines[index..].iter().filter(|line| line.starts_with("s_cbranch") || line.starts_with("s_branch"));
    let mut labels = branches.filter_map(|branch| branch.split_whitespace().next_back());
    labels.any(|label| lines[..index].iter().any(|line| line.strip_suffix(':') == Some(label)))
}

/// The labels and instructions of a listing, which is what a snapshot shows.
pub fn without_directives(listing: &str) -> String {
    let code = listing.lines().take_while(|line| line.trim() != ".amdgpu_metadata");
    let is_label = |line: &str| line.ends_with(':') || line.starts_with(".L");
    let is_code =
        |line: &&str| !line.trim().is_empty() && (is_label(line) || !line.trim_start().starts_with(['.', ';']));
    code.filter(is_code).flat_map(|line| [line, "\n"]).collect()
}
