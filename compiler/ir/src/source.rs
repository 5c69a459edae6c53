//! Source texts, and positions in them that fit in 32 bits.

use std::sync::Arc;

use crate::{Error, Result};

/// A place in one of the [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pos(u32);

impl Pos {
    /// No place.
    pub const NONE: Pos = Pos(0);

    /// The place `bytes` further on in the same text. One that is in no text stays.
    pub fn after(self, bytes: usize) -> Pos {
        let moved = (self.0 as usize).saturating_add(bytes);
        if self == Pos::NONE || moved >= FIRST_NAMED as usize { self } else { Pos(moved as u32) }
    }

    /// Its index among the positions that a front end named.
    pub(crate) fn named_number(self) -> Option<usize> {
        self.0.checked_sub(FIRST_NAMED).map(|number| number as usize)
    }
}

/// A text that has been added to [`Sources`].
#[derive(Clone, Debug)]
pub struct SourceFile {
    name: Arc<str>,
    text: Arc<String>,
    start: u32,
}

impl SourceFile {
    /// Its name, as errors show it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The position of the byte at `offset`.
    pub fn pos(&self, offset: usize) -> Pos {
        Pos(self.start + offset.min(self.text.len()) as u32)
    }

    /// How far `pos` is from its start, unless it is before that.
    pub(crate) fn offset_of(&self, pos: Pos) -> Option<u32> {
        pos.0.checked_sub(self.start)
    }
}

/// A position spelled out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The file's name.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column in characters, from 1.
    pub column: u32,
    /// The text of that line; empty if the position came from a front end.
    pub source_line: String,
}

/// A place in a text that is not at hand.
pub fn location(file: &str, line: u32, column: u32) -> Location {
    Location { file: file.into(), line, column, source_line: String::new() }
}

/// Every text that a module was read from, and every position that a front end named.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub(crate) files: Vec<SourceFile>,
    pub(crate) named: Vec<(Arc<str>, u32, u32)>,
}

/// Positions from here on index `Sources::named`.
const FIRST_NAMED: u32 = 1 << 31;

impl Sources {
    /// The most text that one module may be read from, imports included.
    pub const MAX_BYTES: usize = 256 << 20;

    /// Adds a text.
    pub fn add(&mut self, name: &str, text: String) -> Result<SourceFile> {
        let start = self.files.last().map_or(1, |last| last.start + last.text.len() as u32 + 1);
        if start as usize + text.len() > Sources::MAX_BYTES {
            return Err(Error::new(Pos::NONE, format!("{name} is too large: a program has at most 256 MiB of text")));
        }
        let file = SourceFile { name: name.into(), text: Arc::new(text), start };
        self.files.push(file.clone());
        Ok(file)
    }

    /// A position in a front end's own source, whose text is not here.
    pub fn name_position(&mut self, file: &str, line: u32, column: u32) -> Pos {
        let same_file = self.named.last().map(|last| &last.0).filter(|last| ***last == *file).cloned();
        self.named.push((same_file.unwrap_or_else(|| file.into()), line, column));
        Pos(FIRST_NAMED | (self.named.len() - 1) as u32)
    }

    /// Spells out `pos`.
    pub fn locate(&self, pos: Pos) -> Option<Location> {
        if let Some(number) = pos.named_number() {
            let (file, line, column) = self.named.get(number)?;
            return Some(location(file, *line, *column));
        }
        let file = self.files.iter().rfind(|file| file.start <= pos.0)?;
        let (before, after) = file.text.split_at(file.text.floor_char_boundary((pos.0 - file.start) as usize));
        let lead = &before[before.rfind('\n').map_or(0, |end| end + 1)..];
        Some(Location {
            file: file.name.to_string(),
            line: before.matches('\n').count() as u32 + 1,
            column: lead.chars().count() as u32 + 1,
            source_line: format!("{lead}{}", after.lines().next().unwrap_or_default()),
        })
    }
}
