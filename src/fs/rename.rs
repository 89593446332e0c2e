//! Renames that never destroy what is at the destination.
//!
//! Linux and macOS do each in one step. Other systems, and file systems such as NFS, take two.

use std::path::Path;
use std::{fs, io};

/// Makes each of two files take the other's place. There is a file at `target` at every moment.
pub fn exchange(draft: &Path, target: &Path) -> io::Result<()> {
    #[cfg(unix)]
    if let Some(outcome) = rename_with(draft, target, rustix::fs::RenameFlags::EXCHANGE) {
        return outcome;
    }
    let folder = tempfile::tempdir_in(draft.parent().unwrap_or(draft))?;
    let old = folder.path().join("old");
    fs::hard_link(target, &old).or_else(|_| fs::copy(target, &old).map(drop))?;
    fs::rename(draft, target)?;
    fs::rename(old, draft)
}

/// Moves a file to a path that must be free, and makes the folders on the way.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    #[cfg(unix)]
    if let Some(outcome) = rename_with(from, to, rustix::fs::RenameFlags::NOREPLACE) {
        return outcome;
    }
    if to.symlink_metadata().is_ok() { Err(io::ErrorKind::AlreadyExists.into()) } else { fs::rename(from, to) }
}

/// `None` if the file system does not know the flag.
#[cfg(unix)]
fn rename_with(from: &Path, to: &Path, flags: rustix::fs::RenameFlags) -> Option<io::Result<()>> {
    use rustix::fs::{CWD, renameat_with};
    use rustix::io::Errno;

    match renameat_with(CWD, from, CWD, to, flags) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => None,
        outcome => Some(outcome.map_err(io::Error::from)),
    }
}
