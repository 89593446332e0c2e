//! What a folder holds, known from file metadata alone, so that 50,000 files are checked without reading any.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::files::{self, digest};

/// Folders at the top of a `node_modules` in which tools keep caches of their own.
const TOOL_CACHES: [&str; 6] = [".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".pnpm-store"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    File,
    Folder,
    Link,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    /// Changes when a file is written, and when a folder is replaced by another.
    stamp: u64,
}

/// Whose files are listed.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    /// The root may be a link. Change times are left out: they move whenever pnpm links a file into another project.
    Checkout,
    /// Change times count, since a worker can set every other time back.
    Lane,
}

/// Entries by their path below the root, whose own path is empty. A folder sorts before what it holds.
pub type Inventory = BTreeMap<OsString, Entry>;

/// An unsorted listing, which is all that it takes to see that nothing has changed.
pub struct Scan(Vec<(OsString, Entry)>);

impl Scan {
    pub fn of(root: &Path, side: Side) -> Self {
        let metadata = if side == Side::Checkout { fs::metadata(root) } else { fs::symlink_metadata(root) };
        let Some(top) = metadata.ok().and_then(|metadata| Entry::of(&metadata, side)) else { return Self(Vec::new()) };
        let mut entries = vec![(OsString::new(), top)];
        let mut listed = 0;
        while listed < entries.len() {
            let folders: Vec<_> = entries[listed..].iter().filter(|(_, entry)| entry.kind == Kind::Folder).collect();
            let children = files::in_parallel(&folders, |(folder, _)| list(root, folder, side));
            listed = entries.len();
            entries.extend(children.into_iter().flatten());
        }
        Self(entries)
    }

    /// Zero if the root does not exist.
    pub fn digest(&self) -> u64 {
        self.0.iter().map(digest).fold(0, u64::wrapping_add)
    }

    pub fn sorted(self) -> Inventory {
        self.0.into_iter().collect()
    }
}

fn list(root: &Path, folder: &OsStr, side: Side) -> Vec<(OsString, Entry)> {
    let path = at(root, folder);
    let holds_tool_caches = path.ends_with("node_modules");
    let is_cache =
        |name: &OsStr| name == "__pycache__" || holds_tool_caches && TOOL_CACHES.iter().any(|it| name == *it);
    let entries = files::entries(&path).filter_map(|child| {
        let name = Some(child.file_name()).filter(|name| !is_cache(name))?;
        Some((Path::new(folder).join(name).into_os_string(), Entry::of(&child.metadata().ok()?, side)?))
    });
    entries.collect()
}

impl Entry {
    fn of(metadata: &Metadata, side: Side) -> Option<Self> {
        if metadata.is_dir() {
            return Some(Self {
                kind: Kind::Folder,
                stamp: digest((files::identity(metadata), metadata.created().ok())),
            });
        }
        let kind = if metadata.is_symlink() { Kind::Link } else { metadata.is_file().then_some(Kind::File)? };
        let changed = (side == Side::Lane).then(|| files::changed_at(metadata));
        Some(Self {
            kind,
            stamp: digest((files::identity(metadata), metadata.len(), metadata.modified().ok(), changed)),
        })
    }
}

/// Equal to the digest of the scan that it came from.
pub fn digest_of(inventory: &Inventory) -> u64 {
    inventory.iter().map(digest).fold(0, u64::wrapping_add)
}

/// The full path of an entry.
pub fn at(root: &Path, entry: &OsStr) -> PathBuf {
    if entry.is_empty() { root.to_owned() } else { root.join(entry) }
}

/// A file or link that was added, written or removed.
pub struct Difference<'a> {
    pub path: &'a Path,
    pub before: Option<Kind>,
    pub after: Option<Kind>,
}

pub fn differences<'a>(before: &'a Inventory, after: &'a Inventory) -> impl Iterator<Item = Difference<'a>> {
    let written = after.iter().filter(|(path, entry)| before.get(*path) != Some(entry)).map(|(path, _)| path);
    let removed = before.keys().filter(|path| !after.contains_key(*path));
    let kind = |inventory: &Inventory, path| inventory.get::<OsString>(path).map(|entry| entry.kind);
    written
        .chain(removed)
        .map(move |path| Difference { path: Path::new(path), before: kind(before, path), after: kind(after, path) })
        .filter(|difference| difference.after.or(difference.before) != Some(Kind::Folder))
}
