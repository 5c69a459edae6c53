//! Writing results, to streams and to files. A failure to write one is an error.

mod place;
mod replace;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use crate::{Error, Result};

use self::place::Place;
#[cfg(feature = "runtime")]
pub use self::place::replaced_file;
pub use self::place::{is_same_file, is_standard_output};
use self::replace::{HeldSignals, Replacement};

/// Writes each output. Streams come first, and no file changes until the new contents of all are complete.
pub fn write(outputs: &[(&Path, impl AsRef<[u8]>)]) -> Result<()> {
    let mut files = Vec::new();
    for (path, bytes) in outputs {
        let failed = move |error| cannot_write(path.display(), error);
        match Place::of(path).map_err(failed)? {
            Place::StandardOutput => print(bytes)?,
            Place::Stream => pour(File::options().append(true).open(path), bytes.as_ref()).map_err(failed)?,
            Place::File(file) => files.push((file, bytes, failed)),
        }
    }
    let _held = HeldSignals::new();
    let mut replacements = Vec::new();
    for (file, bytes, failed) in files {
        replacements.push((Replacement::prepare(file, bytes.as_ref()).map_err(failed)?, failed));
    }
    replacements.into_iter().try_for_each(|(replacement, failed)| replacement.commit().map_err(failed))
}

/// Writes to standard output.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    pour(standard_output(), bytes.as_ref()).map_err(|error| cannot_write("standard output", error))
}

/// Writes to standard output, with the colours only if that is a terminal that wants them.
pub fn print_styled(text: impl Display) -> Result<()> {
    pour(standard_output().map(anstream::AutoStream::auto), text.to_string().as_bytes())
        .map_err(|error| cannot_write("standard output", error))
}

/// Writes a note to standard error. A note that is lost is no failure.
pub fn remark(text: &str) {
    io::stderr().write_all(text.as_bytes()).ok();
}

/// Text that was asked for beside the outputs. It goes to standard output, unless one of them does.
pub struct Report {
    stream: BufWriter<Box<dyn Write + Send>>,
    name: &'static str,
    result: io::Result<()>,
}

impl Report {
    pub fn new(standard_output_is_taken: bool) -> Result<Report> {
        let name = if standard_output_is_taken { "standard error" } else { "standard output" };
        let stream: Box<dyn Write + Send> = match standard_output_is_taken {
            true => Box::new(io::stderr()),
            false => Box::new(standard_output().map_err(|error| cannot_write(name, error))?),
        };
        Ok(Report { stream: BufWriter::new(stream), name, result: Ok(()) })
    }

    /// A failure is kept for [`Report::finish`].
    pub fn add(&mut self, text: impl Display) {
        if self.result.is_ok() {
            self.result = write!(self.stream, "{text}");
        }
    }

    /// For a kernel's text, which must show even if the kernel never ends.
    #[cfg(feature = "runtime")]
    pub fn add_at_once(&mut self, text: &[u8]) {
        if self.result.is_ok() {
            self.result = self.stream.write_all(text).and_then(|()| self.stream.flush());
        }
    }

    pub fn finish(&mut self) -> Result<()> {
        unless_reader_left(std::mem::replace(&mut self.result, Ok(())).and_then(|()| self.stream.flush()))
            .map_err(|error| cannot_write(self.name, error))
    }
}

/// As a file, since `Stdout` reports success where the descriptor is not open for writing.
#[cfg(unix)]
fn standard_output() -> io::Result<File> {
    std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned().map(File::from)
}

#[cfg(not(unix))]
fn standard_output() -> io::Result<io::Stdout> {
    Ok(io::stdout())
}

fn pour(stream: io::Result<impl Write>, bytes: &[u8]) -> io::Result<()> {
    let mut stream = stream?;
    unless_reader_left(stream.write_all(bytes).and_then(|()| stream.flush()))
}

/// A reader that has left, as `head` does, has had all that it wanted.
fn unless_reader_left(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

fn cannot_write(name: impl Display, error: io::Error) -> Error {
    Error::new(format!("cannot write {name}: {error}"))
}
