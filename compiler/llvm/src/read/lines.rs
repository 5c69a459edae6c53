//! Source lines: the `!dbg` of each instruction, read in a pass of its own and only on request.

use amdc_ir::{Lines, Result, SourceFile};
use memchr::memmem;
use rustc_hash::FxHashMap;

use super::comments;
use super::cursor::{Cursor, Name, unescape};
use super::outline::Outline;

/// Notes in `lines` where each instruction of the LLVM IR in `file` stood in the program that it was compiled from.
///
/// Code that was inlined from a library, such as HIP's headers, stands at the call of it in the user's own code.
pub fn add_lines(file: &SourceFile, lines: &mut Lines) -> Result<()> {
    let text = comments::without_block_comments(file)?;
    let whole = Cursor::new(file, &text);
    let mut nodes = Nodes { places: Outline::of(whole)?.metadata, ..Nodes::default() };
    let (finder, mut offset, mut switch) = (memmem::Finder::new(b" !dbg !"), 0, 0);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        // The attachments of a `switch` follow its cases.
        let start = if line.trim_ascii_start().starts_with(b"]") { switch } else { offset };
        if line.trim_ascii_start().starts_with(b"switch ") {
            switch = offset;
        }
        let name = finder.find_iter(line).last().and_then(|at| Cursor::new(file, &line[at + 6..]).name(b'!').ok());
        if let Some(Place { file: source, line, column }) = name.and_then(|name| nodes.place(name)) {
            lines.redirect(file.pos(start), &nodes.files[source].path, line, column);
        }
        offset += line.len();
    }
    Ok(())
}

/// The most text that is read of a node. A function's mangled name may be long, and stands before its file.
const NODE_BYTES: usize = 64 << 10;

/// The fields that matter of a `DILocation`, a scope, a compile unit or a `DIFile`.
#[derive(Default)]
struct Fields<'a> {
    line: u32,
    column: u32,
    file: Option<Name<'a>>,
    scope: Option<Name<'a>>,
    inlined_at: Option<Name<'a>>,
    filename: &'a [u8],
    directory: &'a [u8],
}

impl<'a> Fields<'a> {
    /// Reads as far as the node is well formed.
    fn of(mut text: Cursor<'a>) -> Fields<'a> {
        let mut fields = Fields::default();
        text.eat_word(b"distinct");
        let mut more = text.eat(b'!') && !text.word().is_empty() && text.eat(b'(');
        while more {
            let key = text.word();
            more = text.eat(b':') && fields.read(key, &mut text).is_ok() && text.eat(b',');
        }
        fields
    }

    fn read(&mut self, key: &[u8], text: &mut Cursor<'a>) -> Result<()> {
        match (key, text.peek()) {
            (b"line", _) => self.line = text.number()?.try_into().unwrap_or(0),
            (b"column", _) => self.column = text.number()?.try_into().unwrap_or(0),
            (b"file", b'!') => self.file = Some(text.name(b'!')?),
            (b"scope", b'!') => self.scope = Some(text.name(b'!')?),
            (b"inlinedAt", b'!') => self.inlined_at = Some(text.name(b'!')?),
            (b"filename", _) => self.filename = text.string()?,
            (b"directory", _) => self.directory = text.string()?,
            (_, b'"') => _ = text.string()?,
            _ => {
                text.eat(b'!');
                text.skip_attribute()?;
                while text.eat(b'|') {
                    text.word();
                }
            }
        }
        Ok(())
    }
}

struct File {
    path: String,
    /// Files in one folder have the same number.
    folder: usize,
}

#[derive(Clone, Copy)]
struct Place {
    file: usize,
    line: u32,
    column: u32,
}

#[derive(Default)]
struct Nodes<'a> {
    places: FxHashMap<Name<'a>, Cursor<'a>>,
    files: Vec<File>,
    folders: FxHashMap<String, usize>,
    /// The place in `files` for each scope and file that has been read.
    file_of: FxHashMap<Name<'a>, Option<usize>>,
    known: FxHashMap<Name<'a>, Option<Place>>,
}

impl<'a> Nodes<'a> {
    fn fields(&self, name: Name<'a>) -> Fields<'a> {
        self.places.get(&name).map(|place| Fields::of(place.limited(NODE_BYTES))).unwrap_or_default()
    }

    /// The file of a scope, or the file that is called `name`.
    fn file(&mut self, name: Name<'a>) -> Option<usize> {
        if let Some(&known) = self.file_of.get(&name) {
            return known;
        }
        let own = self.fields(name).file.unwrap_or(name);
        let file = self.file_of.get(&own).copied().unwrap_or_else(|| self.add_file(own));
        self.file_of.extend([(own, file), (name, file)]);
        file
    }

    fn add_file(&mut self, name: Name<'a>) -> Option<usize> {
        let Fields { filename: filename @ [_, ..], directory, .. } = self.fields(name) else { return None };
        let [filename, directory] =
            [filename, directory].map(|text| String::from_utf8_lossy(&unescape(text)).into_owned());
        let path: std::path::PathBuf = std::path::Path::new(&directory).join(filename).components().collect();
        let next = self.folders.len();
        let folder = *self.folders.entry(path.parent()?.to_string_lossy().into_owned()).or_insert(next);
        self.files.push(File { path: path.to_string_lossy().into_owned(), folder });
        Some(self.files.len() - 1)
    }

    /// The innermost of a location and the calls that it was inlined at which has a line, and lies beside the outermost.
    fn place(&mut self, name: Name<'a>) -> Option<Place> {
        let (mut unknown, mut next) = (Vec::new(), Some(name));
        while let Some(name) = next.filter(|name| !self.known.contains_key(name)) {
            // This ends a cycle too.
            self.known.insert(name, None);
            let fields = self.fields(name);
            next = fields.inlined_at;
            unknown.push((name, fields));
        }
        let mut outer = next.and_then(|name| self.known[&name]);
        for (name, Fields { line, column, file, scope, .. }) in unknown.into_iter().rev() {
            if let Some(file) = file.or(scope).and_then(|name| self.file(name)) {
                let is_beside = |outer: Place| self.files[outer.file].folder == self.files[file].folder;
                if outer.is_none_or(|outer| is_beside(outer) && line > 0) {
                    outer = Some(Place { file, line, column });
                }
            }
            self.known.insert(name, outer);
        }
        outer.filter(|place| place.line > 0)
    }
}
