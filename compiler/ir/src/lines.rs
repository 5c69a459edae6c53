//! From positions to the lines that a user wrote, for debug information.
//!
//! A text in our IR is its own origin, and a builder names its positions. A text that another compiler made, such as
//! LLVM's, is redirected line by line to the source that it was made from.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Location, Pos, SourceFile, Sources};

/// A place in a user's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    /// An index into [`Lines::files`].
    pub file: u32,
    /// The line, from 1.
    pub line: u32,
    /// The column in bytes, from 1; 0 if it is not known.
    pub column: u32,
}

#[derive(Clone, Debug)]
struct Text {
    source: SourceFile,
    /// The offset of each line.
    starts: Vec<u32>,
    /// By the lines' numbers. If there are any, the text is no origin itself.
    redirects: FxHashMap<u32, Origin>,
}

/// The origins of all positions in one [`Sources`].
#[derive(Clone, Debug, Default)]
pub struct Lines {
    /// Those of `texts` come first.
    files: Vec<Arc<str>>,
    numbers: FxHashMap<Arc<str>, u32>,
    texts: Vec<Text>,
    named: Vec<Origin>,
}

impl Lines {
    /// Indexes `sources`, in time proportional to their size.
    pub fn new(sources: &Sources) -> Lines {
        let mut lines = Lines::default();
        for source in &sources.files {
            let breaks = source.text().match_indices('\n').map(|(offset, _)| offset as u32 + 1);
            let starts = std::iter::once(0).chain(breaks).collect();
            lines.files.push(source.name().into());
            lines.texts.push(Text { source: source.clone(), starts, redirects: FxHashMap::default() });
        }
        for &(ref name, line, column) in &sources.named {
            let file = lines.number(name);
            lines.named.push(Origin { file, line, column });
        }
        lines
    }

    fn number(&mut self, name: &str) -> u32 {
        if let Some(&number) = self.numbers.get(name) {
            return number;
        }
        let (name, number) = (Arc::<str>::from(name), self.files.len() as u32);
        self.files.push(name.clone());
        self.numbers.insert(name, number);
        number
    }

    fn in_text(&self, pos: Pos) -> Option<Origin> {
        let file = self.texts.partition_point(|text| text.source.offset_of(pos).is_some()).checked_sub(1)?;
        let Text { source, starts, .. } = &self.texts[file];
        let offset = source.offset_of(pos)?;
        let line = starts.partition_point(|&start| start <= offset);
        Some(Origin { file: file as u32, line: line as u32, column: offset - starts[line - 1] + 1 })
    }

    /// Says where the whole line around `pos` came from. The lines of its text that are not redirected have no origin.
    pub fn redirect(&mut self, pos: Pos, file: &str, line: u32, column: u32) {
        if let Some(own) = self.in_text(pos) {
            let origin = Origin { file: self.number(file), line, column };
            self.texts[own.file as usize].redirects.insert(own.line, origin);
        }
    }

    /// Where the user wrote what stands at `pos`.
    pub fn origin(&self, pos: Pos) -> Option<Origin> {
        if let Some(number) = pos.named_number() {
            return self.named.get(number).copied();
        }
        let own = self.in_text(pos)?;
        let redirects = &self.texts[own.file as usize].redirects;
        if redirects.is_empty() { Some(own) } else { redirects.get(&own.line).copied() }
    }

    /// The names of the files. Not all need be the origin of anything.
    pub fn files(&self) -> &[Arc<str>] {
        &self.files
    }

    /// The line of `origin`, if its text is among the sources.
    pub fn text(&self, origin: Origin) -> Option<&str> {
        let Text { source, starts, .. } = self.texts.get(origin.file as usize)?;
        let start = *starts.get((origin.line as usize).checked_sub(1)?)?;
        source.text()[start as usize..].lines().next()
    }

    /// Spells out the origin of `pos`.
    pub fn locate(&self, pos: Pos) -> Option<Location> {
        let origin = self.origin(pos)?;
        let text = self.text(origin).unwrap_or_default();
        let lead = text.get(..origin.column.saturating_sub(1) as usize);
        let column = lead.map_or(origin.column, |lead| lead.chars().count() as u32 + 1);
        let file = self.files[origin.file as usize].to_string();
        Some(Location { file, line: origin.line, column, source_line: text.into() })
    }
}
