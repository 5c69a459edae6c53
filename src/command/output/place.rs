//! Where an output's path leads.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

pub enum Place {
    StandardOutput,
    /// A device, a pipe or an open descriptor, which cannot be replaced.
    Stream,
    /// An ordinary file, which need not exist yet. A link stays a link, so this is the path behind the last.
    File(PathBuf),
}

impl Place {
    pub fn of(path: &Path) -> io::Result<Place> {
        if path == Path::new("-") {
            return Ok(Place::StandardOutput);
        }
        let mut path = path.to_owned();
        for _ in 0..=MOST_LINKS {
            if ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == Path::new(name)) {
                return Ok(Place::StandardOutput);
            }
            if ["/dev/stderr", "/dev/fd", "/proc"].iter().any(|prefix| path.starts_with(prefix)) {
                return Ok(Place::Stream);
            }
            match fs::symlink_metadata(&path) {
                Ok(entry) if entry.is_symlink() => path = folder_of(&path).join(fs::read_link(&path)?),
                Ok(entry) if !entry.is_file() => return Ok(Place::Stream),
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => return Ok(Place::File(path)),
            }
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn is_standard_output(path: &Path) -> bool {
    matches!(Place::of(path), Ok(Place::StandardOutput))
}

/// The file that writing to `path` would make or replace, by one name however it is reached.
#[cfg(feature = "runtime")]
pub fn replaced_file(path: &Path) -> Option<PathBuf> {
    let Ok(Place::File(file)) = Place::of(path) else { return None };
    Some(folder_of(&file).canonicalize().ok()?.join(file.file_name()?))
}

/// Whether `output` leads to the ordinary file that `input` does.
pub fn is_same_file(output: &Path, input: &Path) -> bool {
    let output = if output == Path::new("-") { Path::new("/dev/stdout") } else { output };
    identity(output).is_some_and(|output| identity(input) == Some(output))
}

#[cfg(unix)]
fn identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().filter(fs::Metadata::is_file).map(|file| (file.dev(), file.ino()))
}

#[cfg(not(unix))]
fn identity(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|path| path.is_file())
}
