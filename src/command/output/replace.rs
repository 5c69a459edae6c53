//! Replacing a file in one step, so that however the process ends, its path holds the old contents or the new.
//!
//! The new contents are written to a file without a name, which vanishes with the process. It needs a temporary name
//! only for the moment before it is renamed over an old file, or where the system has no such files. Signals wait
//! meanwhile, and what a `SIGKILL` leaves then is in plain sight.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use super::place::folder_of;

/// Complete contents that are ready to take a path.
pub struct Replacement {
    path: PathBuf,
    file: File,
    temporary_name: Option<TempPath>,
}

impl Replacement {
    pub fn prepare(path: PathBuf, bytes: &[u8]) -> io::Result<Replacement> {
        let permissions = path.metadata().ok().map(|old| old.permissions());
        if permissions.as_ref().is_some_and(|old| old.readonly()) {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
        }
        let (mut file, temporary_name) = match unnamed::create(folder_of(&path)) {
            Some(file) => (file, None),
            None => {
                let (file, name) = temporary_beside(&path, |name| File::create_new(name))?.into_parts();
                (file, Some(name))
            }
        };
        permissions.map_or(Ok(()), |old| file.set_permissions(old))?;
        file.write_all(bytes)?;
        Ok(Replacement { path, file, temporary_name })
    }

    pub fn commit(self) -> io::Result<()> {
        let link = |name: &Path| unnamed::link(&self.file, name);
        let name = match self.temporary_name {
            Some(name) => name,
            None => match link(&self.path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    temporary_beside(&self.path, link)?.into_temp_path()
                }
                result => return result,
            },
        };
        Ok(name.persist(&self.path)?)
    }
}

fn temporary_beside<T>(path: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix("amdc-").suffix(".tmp").make_in(folder_of(path), make)
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        in_proc(&file).exists().then_some(file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, in_proc(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    /// Linking from the descriptor itself takes a privilege.
    fn in_proc(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn create(_folder: &Path) -> Option<File> {
        None
    }

    pub fn link(_file: &File, _name: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// While it lives, the signals that can wait do.
pub struct HeldSignals {
    #[cfg(unix)]
    before: libc::sigset_t,
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "it calls C")]
mod signals {
    use super::HeldSignals;

    impl HeldSignals {
        pub fn new() -> HeldSignals {
            // SAFETY: a set of signals is plain bits, and the calls write only to these two.
            unsafe {
                let [mut all, mut before] = std::mem::zeroed::<[libc::sigset_t; 2]>();
                libc::sigfillset(&mut all);
                libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
                HeldSignals { before }
            }
        }
    }

    impl Drop for HeldSignals {
        fn drop(&mut self) {
            // SAFETY: it only reads the set.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.before, std::ptr::null_mut()) };
        }
    }
}

#[cfg(not(unix))]
impl HeldSignals {
    pub fn new() -> HeldSignals {
        HeldSignals {}
    }
}
