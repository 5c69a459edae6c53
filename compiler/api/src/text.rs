//! From files as people save them to the text that the readers take: UTF-8, with `\n` and no byte-order mark.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use amdc_ir::Sources;

use crate::{Error, Result};

/// The most that is read of a file of data, such as a buffer's.
pub const MAX_FILE_BYTES: usize = u32::MAX as usize;

/// The bytes of a file, of which there may be at most `limit`.
pub fn read_file(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let file = File::open(path).map_err(|error| cannot_read(path, error))?;
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    if size > limit as u64 {
        return Err(too_large(path, limit));
    }
    read_into(Vec::with_capacity(size as usize + 1), path, file, limit)
}

/// The bytes of a stream that errors call `name`, of which there may be at most `limit`.
pub fn read_all(name: &Path, stream: impl Read, limit: usize) -> Result<Vec<u8>> {
    read_into(Vec::new(), name, stream, limit)
}

fn read_into(mut bytes: Vec<u8>, name: &Path, stream: impl Read, limit: usize) -> Result<Vec<u8>> {
    stream.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(|error| cannot_read(name, error))?;
    if bytes.len() > limit { Err(too_large(name, limit)) } else { Ok(bytes) }
}

fn cannot_read(path: &Path, error: std::io::Error) -> Error {
    Error::new(format!("cannot read {}: {error}", path.display()))
}

fn too_large(path: &Path, limit: usize) -> Error {
    Error::new(format!("{} is too large: the most is {} MiB", path.display(), limit.div_ceil(1 << 20)))
}

/// The text in `bytes`, or what they are instead.
pub fn decode(name: &str, bytes: Vec<u8>) -> Result<String> {
    let refuse = |what: &str, cure: &str| Err(Error::new(format!("{name} is {what}")).with_help(cure));
    let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        let (units, odd) = units.as_chunks();
        let text = String::from_utf16(&units.iter().copied().map(unit).collect::<Vec<_>>()).ok();
        let text = text.filter(|text| odd.is_empty() && !text.starts_with('\0'));
        text.map_or_else(|| refuse("UTF-32, or damaged UTF-16", "save it as UTF-8"), Ok)
    };
    amdc_llvm::refuse_bitcode(name, &bytes).map_err(|error| Error::located(&error, &Sources::default()))?;
    match &bytes[..] {
        [0x7f, b'E', b'L', b'F', ..] => refuse("an ELF file, not a program's text", "`amdc run` takes a code object"),
        [0xff, 0xfe, units @ ..] => utf16(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => utf16(units, u16::from_be_bytes),
        [start @ .., _] if start.iter().take(256).any(|&byte| byte == 0) => refuse(
            "binary, or UTF-16 without a byte-order mark: it has a NUL before its end",
            "a program is text: save it as UTF-8, or give a length that stops at the NUL",
        ),
        _ => String::from_utf8(bytes).or_else(|error| legacy_comments(name, error.as_bytes())),
    }
}

/// Bytes of another encoding do no harm in a comment. Anywhere else they would change the program.
fn legacy_comments(name: &str, bytes: &[u8]) -> Result<String> {
    let (mut text, mut in_comment, mut in_quotes, mut first_fault) = (String::new(), false, false, None);
    for chunk in bytes.utf8_chunks() {
        for letter in chunk.valid().bytes() {
            match letter {
                b'\n' | b'\r' => (in_comment, in_quotes) = (false, false),
                b'"' => in_quotes = !in_quotes,
                b';' => in_comment |= !in_quotes,
                _ => {}
            }
        }
        text += chunk.valid();
        if !chunk.invalid().is_empty() {
            first_fault = first_fault.or((!in_comment).then_some(text.len()));
            text.push(char::REPLACEMENT_CHARACTER);
        }
    }
    let Some(offset) = first_fault else { return Ok(text) };
    let mut sources = Sources::default();
    let error = match sources.add(name, text) {
        Ok(file) => amdc_ir::Error::new(file.pos(offset), "this is not UTF-8").with_help("save the file as UTF-8"),
        Err(error) => error,
    };
    Err(Error::located(&error, &sources))
}

/// Takes out a byte-order mark, carriage returns, and the NUL that ends a C string.
pub fn normalise(mut text: String) -> String {
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if text.ends_with('\0') {
        text.pop();
    }
    if memchr::memchr(b'\r', text.as_bytes()).is_some() { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}
