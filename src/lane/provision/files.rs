//! File operations that provisioning shares. It reads many files that may be absent or broken, and takes those as empty.

use std::fs::{self, DirEntry, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

pub use platform::{link, make_executable};

pub use crate::fs::{changed_at, identity, in_parallel, remove, replace};

/// For noticing changes only. Should the algorithm change with a new build, the lane is provisioned once more.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

pub fn names(folder: &Path) -> impl Iterator<Item = String> + use<> {
    entries(folder).filter_map(|entry| entry.file_name().into_string().ok())
}

pub fn text(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).trim_start_matches('\u{feff}').to_owned()
}

pub fn toml(path: &Path) -> toml::Table {
    text(path).parse().unwrap_or_default()
}

pub fn json(path: &Path) -> serde_json::Value {
    serde_json::from_str(&text(path)).unwrap_or_default()
}

pub fn modified(path: &Path) -> Option<SystemTime> {
    fs::symlink_metadata(path).and_then(|metadata| metadata.modified()).ok()
}

pub fn is_present(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

pub fn has_extension(path: impl AsRef<Path>, extensions: &[&str]) -> bool {
    path.as_ref().extension().is_some_and(|extension| extensions.iter().any(|it| extension == *it))
}

/// Whether a link among the folders above `path` leads out of `top`. The bridge is not confined, so it must not write
/// where a job's link points.
pub fn leaves(top: &Path, path: &Path) -> bool {
    let nearest = path.ancestors().skip(1).find_map(|folder| dunce::canonicalize(folder).ok());
    !nearest.is_some_and(|folder| folder.starts_with(top))
}

/// Resolves `..` without asking the file system.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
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
        let target = normalize(&at.with_file_name(target));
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
