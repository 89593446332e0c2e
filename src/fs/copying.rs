//! Copies that keep their files' times, which build tools go by.

use std::fs::{self, File};
use std::io;
use std::path::Path;

pub use platform::{link, make_executable};
use walkdir::WalkDir;

use super::paths::at;

/// Copies a file, or a folder with all that it holds, to a new path.
pub fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let copied = at(to, entry.path().strip_prefix(from).map_err(io::Error::other)?);
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir(copied)?,
            kind if kind.is_file() => copy(entry.path(), &copied)?,
            kind if kind.is_symlink() => link(&fs::read_link(entry.path())?, &copied)?,
            _ => {}
        }
    }
    Ok(())
}

/// Clones or copies a file to a new path, with its mode and its time.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let modified = fs::metadata(from)?.modified()?;
    reflink_copy::reflink_or_copy(from, to)?;
    platform::open_for_times(to)?.set_modified(modified)
}

#[cfg(unix)]
mod platform {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    pub fn link(target: &Path, at: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, at)
    }

    pub fn make_executable(path: &Path) -> io::Result<()> {
        fs::set_permissions(path, fs::Permissions::from_mode(0o755))
    }

    pub fn open_for_times(path: &Path) -> io::Result<File> {
        File::open(path)
    }
}

#[cfg(windows)]
mod platform {
    use std::os::windows::fs::OpenOptionsExt;

    use super::*;

    /// A symbolic link needs a privilege that most users lack; a junction does not, and may dangle.
    pub fn link(target: &Path, at: &Path) -> io::Result<()> {
        let target = crate::fs::paths::normalize(&at.with_file_name(target));
        if target.is_file() { copy(&target, at) } else { junction::create(target, at) }
    }

    pub fn make_executable(_: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn open_for_times(path: &Path) -> io::Result<File> {
        const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
        File::options().access_mode(FILE_WRITE_ATTRIBUTES).open(path)
    }
}
