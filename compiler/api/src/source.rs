//! A program's text, its parameters, and where its imports come from.

use std::cell::RefCell;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use amdc_intrinsics::Library;
use amdc_ir::{Import, Pos, Resolver, SourceFile, Sources};

use crate::{Error, Program, Result, stack, text};

/// Text in amdc's IR or in LLVM's, whichever it is, with values for its compile-time parameters.
///
/// It may import the standard library. Only one that comes from a file may import other files.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    text: String,
    parameters: Vec<(String, String)>,
    imports_files: bool,
}

impl Source {
    /// A text that errors call `name`.
    pub fn new(name: &str, text: impl Into<String>) -> Source {
        Source { name: name.into(), text: text::normalise(text.into()), parameters: Vec::new(), imports_files: false }
    }

    /// The contents of a file: UTF-8, or UTF-16 with a byte-order mark. It may end with a NUL, as a C string does.
    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Result<Source> {
        Ok(Source::new(name, text::decode(name, bytes)?))
    }

    /// A file, or a module of the standard library such as `std:half`.
    pub fn open(path: impl AsRef<Path>) -> Result<Source> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        if !name.starts_with("std:") {
            return from_file(&name, text::read_file(path, Sources::MAX_BYTES)?);
        }
        let module =
            Library.resolve("", &name).map_err(|why| Error::new(format!("there is no {name}")).with_help(why))?;
        Ok(Source::new(&name, module.text))
    }

    /// Sets a parameter, as `-D name=value` does.
    pub fn define(mut self, name: &str, value: impl Display) -> Source {
        self.parameters.push((name.into(), value.to_string()));
        self
    }

    /// Reads and verifies it, with what it imports.
    pub fn parse(self) -> Result<Program> {
        stack::with_room(|| self.read())
    }

    fn read(self) -> Result<Program> {
        let Source { name, text, parameters, imports_files } = self;
        let (mut sources, files) = (Sources::default(), Files::default());
        let mut llvm_text = None;
        let module = sources.add(&name, text).and_then(|file| match parameters.first() {
            _ if !is_llvm(&file) => {
                let resolver: &dyn Resolver = if imports_files { &files } else { &Library };
                amdc_ir::parse(&mut sources, &file, &parameters, resolver)
            }
            None => amdc_llvm::import(&mut sources, llvm_text.insert(file), &Library),
            Some((parameter, _)) => Err(amdc_ir::Error::new(
                Pos::NONE,
                format!("{name} is LLVM's IR, so it has no parameter `{parameter}`"),
            )),
        });
        Program::new(
            module.and_then(|module| amdc_ir::verify(&module).map(|()| module)),
            sources,
            files.read.into_inner(),
            llvm_text,
        )
    }
}

/// The source in the bytes of the file at the path `name`.
pub fn from_file(name: &str, bytes: Vec<u8>) -> Result<Source> {
    Ok(Source { imports_files: true, ..Source::from_bytes(name, bytes)? })
}

/// Goes by the first word, as no declaration starts alike in both languages; and failing that, by the name.
fn is_llvm(file: &SourceFile) -> bool {
    let mut lines = file.text().lines().map(str::trim_start);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with(';')).unwrap_or_default();
    let mut words = first.split(|letter: char| letter.is_whitespace() || letter == '=').filter(|word| !word.is_empty());
    match (words.next().unwrap_or_default(), words.next()) {
        ("define" | "declare" | "source_filename" | "attributes" | "module", _) => true,
        ("target", second) => matches!(second, Some("triple" | "datalayout")),
        ("kernel" | "func" | "import" | "param" | "version", _) => false,
        _ => first.starts_with(['@', '%', '!', '$']) || file.name().ends_with(".ll"),
    }
}

/// The standard library, and files by their path from the importer's folder.
#[derive(Default)]
struct Files {
    read: RefCell<Vec<PathBuf>>,
}

impl Resolver for Files {
    fn resolve(&self, importer: &str, path: &str) -> Result<Import, String> {
        if path.starts_with("std:") {
            return Library.resolve(importer, path);
        }
        let path = Path::new(importer).with_file_name(path);
        // One file has one name, however it is reached.
        let whole = path.canonicalize().map_err(|error| format!("{}: {error}", path.display()))?;
        let here = std::env::current_dir().unwrap_or_else(|_| PathBuf::new());
        let name = whole.strip_prefix(here).unwrap_or(&whole).display().to_string();
        let source = text::read_file(&whole, Sources::MAX_BYTES).and_then(|bytes| Source::from_bytes(&name, bytes));
        self.read.borrow_mut().push(whole);
        source.map(|source| Import { name, text: source.text }).map_err(|error| error.to_string())
    }

    fn standard_modules(&self) -> Vec<String> {
        Library.standard_modules()
    }
}
