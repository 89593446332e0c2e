//! File operations on trees that others have written to. None follows a link.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::SystemTime;

use anyhow::{Context, Result};
pub use platform::{changed_at, identity, symlink};
use walkdir::WalkDir;

use crate::contract::RepoPath;

/// Below this many items a thread costs more than it saves.
const ITEMS_PER_THREAD: usize = 8;
const MAX_THREADS: usize = 8;

pub fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

/// Whether the tree at `top` has anything at `path`, without passing through a link.
pub fn exists(top: &Path, path: &RepoPath) -> bool {
    path.under(top).symlink_metadata().is_ok() && obstacle(top, path).is_none()
}

/// The first part of the way to `path` that is a file or a link, so that `path` cannot exist in this tree.
pub fn obstacle(top: &Path, path: &RepoPath) -> Option<RepoPath> {
    let is_obstacle = |folder: &RepoPath| folder.under(top).symlink_metadata().is_ok_and(|found| !found.is_dir());
    folders_above(path).into_iter().find(is_obstacle)
}

/// The folders on the way to `path`, outermost first, without the top.
pub fn folders_above(path: &RepoPath) -> Vec<RepoPath> {
    let parents = std::iter::successors(Some(path.parent()), |folder| Some(folder.parent()));
    let mut folders: Vec<_> = parents.take_while(|folder| !folder.is_top()).collect();
    folders.reverse();
    folders
}

/// Removes a file, a link or a folder, even a read-only one. It need not exist.
pub fn remove(path: &Path) -> Result<()> {
    let Ok(metadata) = path.symlink_metadata() else { return Ok(()) };
    // On Windows a link to a folder is not a file, and `remove_dir_all` removes only the link.
    let is_folder_like = metadata.is_dir() || cfg!(windows) && metadata.is_symlink() && fs::remove_file(path).is_err();
    let attempt = || match if is_folder_like { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    };
    let removed = attempt().or_else(|_| {
        path.parent().into_iter().for_each(unlock);
        unlock_all(path);
        attempt()
    });
    removed.with_context(|| format!("cannot remove {}", path.display()))
}

/// Empties `folder`, but leaves it and the way to `spared` in place: a job's confinement and its working directory are
/// tied to those folders, and not to their names.
pub fn empty(folder: &Path, spared: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if spared.starts_with(&path) && is_folder(&path) { empty(&path, spared)? } else { remove(&path)? }
    }
    Ok(())
}

/// Whether there is no file anywhere under `folder`, or it is no folder at all.
pub fn is_empty(folder: &Path) -> bool {
    // A lane in use has this file, which saves a descent.
    let has_files = || {
        folder.join(".git").symlink_metadata().is_ok_and(|pointer| !pointer.is_dir())
            || WalkDir::new(folder).into_iter().flatten().any(|entry| !entry.file_type().is_dir())
    };
    !is_folder(folder) || !has_files()
}

/// Removes `folder` and then the folders above it, for as long as they are empty.
pub fn prune(top: &Path, folder: &RepoPath) {
    if obstacle(top, folder).is_none() {
        let mut folder = folder.clone();
        while !folder.is_top() && fs::remove_dir(folder.under(top)).is_ok() {
            folder = folder.parent();
        }
    }
}

/// Moves a file or folder to the same place under `to`. What is already there is kept too.
pub fn move_out(top: &Path, path: &RepoPath, to: &Path) -> Result<()> {
    let is_free = |root: &Path| obstacle(root, path).is_none() && path.under(root).symlink_metadata().is_err();
    let (mut root, mut round) = (to.to_owned(), 1);
    while !is_free(&root) {
        round += 1;
        root = to.join(format!("again-{round}"));
    }
    let (from, to) = (path.under(top), path.under(&root));
    fs::create_dir_all(path.parent().under(&root))?;
    if fs::rename(&from, &to).is_err() {
        unlock_all(&from);
        copy_all(&from, &to).with_context(|| format!("cannot move {} to {}", from.display(), to.display()))?;
        remove(&from)?;
    }
    Ok(())
}

fn copy_all(from: &Path, to: &Path) -> io::Result<()> {
    let kind = from.symlink_metadata()?.file_type();
    if kind.is_dir() {
        fs::create_dir(to)?;
        for entry in fs::read_dir(from)? {
            let entry = entry?;
            copy_all(&entry.path(), &to.join(entry.file_name()))?;
        }
    } else if kind.is_symlink() {
        symlink(&fs::read_link(from)?, to)?;
    } else if kind.is_file() {
        fs::copy(from, to)?;
    }
    Ok(())
}

/// Copies a git index. Git compares its time with those of the files to find edits made in the same second.
pub fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = File::open(from)?;
    let mut copy = File::create(to)?;
    io::copy(&mut source, &mut copy)?;
    copy.set_modified(source.metadata()?.modified()?)
}

/// Writes a file so that a reader sees all of it or the one before.
pub fn replace(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace_file(path, bytes.as_ref()).with_context(|| format!("cannot write {}", path.display()))
}

/// Replaces a file by rename, so that no reader sees half of it. It keeps its permissions.
pub fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
    if let Ok(existing) = path.metadata() {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.write_all(content)?;
    draft.persist(path).map(drop).map_err(io::Error::from)
}

/// Dates a file now. Build tools trust times, and a file that was moved or copied back keeps an old one.
pub fn freshen(path: &Path) -> Result<()> {
    if path.symlink_metadata()?.is_file() {
        unlock(path);
        let file = File::options().append(true).open(path);
        file.and_then(|file| file.set_modified(SystemTime::now()))
            .with_context(|| format!("cannot touch {}", path.display()))?;
    }
    Ok(())
}

/// The bytes in all the files under `path`.
pub fn size(path: &Path) -> u64 {
    let entries = WalkDir::new(path).follow_root_links(false).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).filter(|file| file.is_file()).map(|file| file.len()).sum()
}

fn unlock_all(path: &Path) {
    unlock(path);
    if is_folder(path) {
        fs::read_dir(path).into_iter().flatten().flatten().for_each(|entry| unlock_all(&entry.path()));
    }
}

/// Gives the owner back the right to read and change a file or folder.
pub fn unlock(path: &Path) {
    let Some(metadata) = path.symlink_metadata().ok().filter(|metadata| !metadata.is_symlink()) else { return };
    let unlocked = platform::unlocked(&metadata);
    if unlocked != metadata.permissions() {
        // Whatever needed the right fails next, and says why.
        let _ = fs::set_permissions(path, unlocked);
    }
}

/// The results come in no particular order.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if items.len() < 2 * ITEMS_PER_THREAD {
        return items.iter().map(work).collect();
    }
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let next = AtomicUsize::new(0);
    let drain =
        || std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed))).map(&work).collect::<Vec<_>>();
    thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads.min(items.len() / ITEMS_PER_THREAD)).map(|_| scope.spawn(drain)).collect();
        let mut results = drain();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    })
}

#[cfg(unix)]
mod platform {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::time::Duration;

    use super::*;

    pub fn identity(metadata: &Metadata) -> (u64, u32) {
        (metadata.ino(), metadata.mode())
    }

    /// The inode's change time, which no program can set back.
    pub fn changed_at(metadata: &Metadata) -> SystemTime {
        let seconds = Duration::from_secs(metadata.ctime().unsigned_abs());
        SystemTime::UNIX_EPOCH + seconds + Duration::from_nanos(metadata.ctime_nsec().unsigned_abs())
    }

    pub fn unlocked(metadata: &Metadata) -> fs::Permissions {
        fs::Permissions::from_mode(metadata.mode() | if metadata.is_dir() { 0o700 } else { 0o600 })
    }

    pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, link)
    }
}

#[cfg(windows)]
mod platform {
    use std::os::windows::fs::{MetadataExt, symlink_dir, symlink_file};

    use super::*;

    pub fn identity(metadata: &Metadata) -> (u64, u32) {
        (metadata.creation_time(), 0)
    }

    pub fn changed_at(metadata: &Metadata) -> SystemTime {
        metadata.modified().ok().max(metadata.created().ok()).unwrap_or(SystemTime::UNIX_EPOCH)
    }

    #[allow(clippy::permissions_set_readonly_false)]
    pub fn unlocked(metadata: &Metadata) -> fs::Permissions {
        let mut permissions = metadata.permissions();
        permissions.set_readonly(false);
        permissions
    }

    pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
        if target.is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }
    }
}
