//! Writing results. A file is replaced whole or not at all.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use amdc::{Error, Result};
use tempfile::NamedTempFile;

/// Files that are ready to take their places.
#[derive(Default)]
pub struct Outputs {
    staged: Vec<(NamedTempFile, PathBuf)>,
}

impl Outputs {
    /// Prepares `path` to hold `bytes`. What is no ordinary file, and so cannot be replaced, gets them at once.
    pub fn stage(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        if is_standard_output(path) {
            return print(bytes);
        }
        // Most outputs are new or ordinary files, and then this one look tells all.
        let entry = fs::symlink_metadata(path).ok();
        let is_link = entry.as_ref().is_some_and(Metadata::is_symlink);
        let old = if is_link { fs::metadata(path).ok() } else { entry };
        let result = if names_a_stream(path) || old.as_ref().is_some_and(|old| !old.is_file()) {
            File::options().append(true).open(path).and_then(|file| pour(file, bytes))
        } else {
            // A link stays a link, and the file behind it changes.
            let behind = is_link.then(|| fs::canonicalize(path).ok()).flatten();
            stage_file(behind.unwrap_or_else(|| path.into()), old, bytes).map(|staged| self.staged.push(staged))
        };
        result.map_err(|error| cannot_write(path, &error))
    }

    /// Puts every file in its place.
    pub fn commit(self) -> Result<()> {
        self.staged.into_iter().try_for_each(|(file, path)| {
            if exchange(file.path(), &path) {
                return Ok(());
            }
            file.persist(&path).map(drop).map_err(|error| cannot_write(&path, &error.error))
        })
    }
}

/// Swaps two files in one step, after which dropping the staged one removes the old contents. Renaming over a file would
/// make ext4 write the new one out at once, which takes a tenth of a small compile.
#[cfg(target_os = "linux")]
fn exchange(staged: &Path, path: &Path) -> bool {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    renameat_with(CWD, staged, CWD, path, RenameFlags::EXCHANGE).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn exchange(_staged: &Path, _path: &Path) -> bool {
    false
}

fn stage_file(path: PathBuf, old: Option<Metadata>, bytes: &[u8]) -> io::Result<(NamedTempFile, PathBuf)> {
    let create = |path: &Path| File::options().write(true).create_new(true).open(path);
    let mut file = tempfile::Builder::new().prefix(".amdc-").make_in(path.parent().unwrap_or(&path), create)?;
    if let Some(old) = old {
        if old.permissions().readonly() {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
        }
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file_mut().write_all(bytes)?;
    Ok((file, path))
}

pub fn is_standard_output(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/fd/1"].iter().any(|name| path == Path::new(name))
}

/// Whether `path` is a device, a pipe or an open descriptor.
#[cfg(feature = "runtime")]
pub fn is_stream(path: &Path) -> bool {
    names_a_stream(path) || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
}

fn names_a_stream(path: &Path) -> bool {
    ["/dev/stderr", "/dev/fd", "/proc"].iter().any(|prefix| path.starts_with(prefix))
}

/// Writes to standard output.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    pour(io::stdout().lock(), bytes.as_ref()).map_err(|error| cannot_write(Path::new("standard output"), &error))
}

/// Writes to standard error, whose failure could be reported nowhere.
pub fn remark(text: &str) {
    io::stderr().write_all(text.as_bytes()).ok();
}

/// A reader that has left, as `head` does, has had all that it wanted.
fn pour(mut stream: impl Write, bytes: &[u8]) -> io::Result<()> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> Error {
    Error::new(format!("cannot write {}: {error}", path.display()))
}
