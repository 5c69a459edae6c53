//! Says which line of the source each instruction comes from: in a table, and in a listing.

use std::fmt::Write;

use amdc_ir::{Lines, Origin, Pos};
use amdc_isa::code_object::{LineRow, LineTable};
use rustc_hash::FxHashMap;

/// A listing shows this many characters of a line.
const SHOWN: usize = 120;

/// Follows the positions of a kernel's instructions.
pub struct Tracker<'a> {
    lines: &'a Lines,
    /// What has no position belongs with what is before it, and at the start with the kernel itself.
    kernel: Pos,
    last: Option<(Pos, Option<Origin>)>,
}

impl<'a> Tracker<'a> {
    pub fn new(lines: &'a Lines, kernel: Pos) -> Self {
        Tracker { lines, kernel, last: None }
    }

    /// The origin of the next instruction, or that it has none, unless that is as it was for the last.
    fn change(&mut self, pos: Pos) -> Option<Option<Origin>> {
        if self.last.is_some_and(|(last, _)| pos == last || pos == Pos::NONE) {
            return None;
        }
        let origin = self.lines.origin(if pos == Pos::NONE { self.kernel } else { pos });
        let last = self.last.replace((pos, origin));
        last.is_none_or(|(_, last)| last != origin).then_some(origin)
    }

    /// Adds a row if the instruction at this offset of the text needs one.
    pub fn note(&mut self, pos: Pos, offset: usize, rows: &mut Vec<LineRow>) {
        if let Some(origin) = self.change(pos) {
            let Origin { file, line, column } = origin.unwrap_or(Origin { file: 0, line: 0, column: 0 });
            rows.push(LineRow { address: offset as u64, file, line, column });
        }
    }

    /// Writes the directives that go before the next instruction, and its line if that is new. `declared` has the
    /// files that the listing has named, with their numbers there.
    pub fn show(&mut self, pos: Pos, declared: &mut FxHashMap<u32, usize>, out: &mut String) {
        let previous = self.last.and_then(|(_, origin)| origin);
        let Some(origin) = self.change(pos) else { return };
        let Some(Origin { file, line, column }) = origin.or(previous.map(|last| Origin { line: 0, column: 0, ..last }))
        else {
            return;
        };
        // Writing to a string cannot fail.
        let name = &self.lines.files()[file as usize];
        let next = declared.len() + 1;
        let number = *declared.entry(file).or_insert_with(|| {
            writeln!(out, "\t.file {next} \"{}\"", escaped(name)).ok();
            next
        });
        write!(out, "\t.loc {number} {line} {column}").ok();
        if let Some(origin) = origin.filter(|_| previous.is_none_or(|last| (last.file, last.line) != (file, line))) {
            let text = self.lines.text(origin).unwrap_or_default().trim();
            let shown =
                |text: &str| text.chars().take(SHOWN).map(|c| if c.is_control() { ' ' } else { c }).collect::<String>();
            let comment = format!(" ; {}:{line}: {}", shown(name), shown(text));
            *out += comment.trim_end_matches([' ', ':']);
        }
        out.push('\n');
    }
}

/// A file's name as the assembler reads it between quotes.
fn escaped(name: &str) -> String {
    let byte = |byte: u8| match byte {
        b'"' | b'\\' | ..b' ' | b'~'.. => format!("\\{byte:03o}"),
        _ => char::from(byte).into(),
    };
    LineTable::spelling(name).bytes().map(byte).collect()
}
