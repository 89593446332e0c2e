//! The one record of what a tree of files looked like. It is taken from metadata alone, so 50,000 files are checked
//! without reading any.
//!
//! A lane keeps one for its working tree, and updates it path by path. Git's index holds much the same, but it knows
//! nothing of ignored files or empty folders, its times are coarse, and comparing it with a large tree takes twice as
//! long. Dependency folders are scanned whole.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::lenient::entries;
use super::paths::at;
use super::record::digest;
use super::tree as files;
use crate::contract::RepoPath;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TreeState {
    folders: BTreeMap<RepoPath, FolderState>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct FolderState {
    items: Items,
    /// The folder's own stamp when it was last seen to hold just these names. Any new or lost name changes it.
    listed_at: Mutex<Option<Stamp>>,
}

type Items = BTreeMap<Vec<u8>, FolderItem>;

#[derive(Debug, Serialize, Deserialize)]
enum FolderItem {
    Folder,
    /// A file or, outside a scan, a link.
    File {
        stamp: Stamp,
        /// It was noted so soon after a write that another write might leave the same stamp.
        is_recent: bool,
    },
    /// What a scan found at this name. The root itself has the empty name.
    Scanned(FileState),
}

#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct FileState {
    pub kind: EntryKind,
    /// Changes when a file is written, and when a folder is replaced by another.
    stamp: Stamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum EntryKind {
    File,
    Folder,
    Link,
}

/// Which of a file's times tells that it has changed.
#[derive(Clone, Copy, PartialEq)]
pub enum Clock {
    /// For the user's files. Their change time also moves whenever a package manager links one into another project.
    /// The root may be a link.
    Modified,
    /// For files that a job can write. It can set every other time back.
    Changed,
}

/// A file or link that was added, written or removed.
pub struct FileChange {
    pub path: PathBuf,
    pub before: Option<EntryKind>,
    pub after: Option<EntryKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    /// A folder is not listed further. A file that became a folder, or the reverse, is removed and added.
    Added,
    Changed,
    /// It looks the same, but only its content can tell.
    Unsure,
    RemovedFile,
    /// What it held is listed too.
    RemovedFolder,
}

type Differences = Vec<(RepoPath, Difference)>;

impl TreeState {
    /// Records `path` and the folders above it as they are now, or forgets those that are gone.
    pub fn note<'a>(&mut self, top: &Path, paths: impl IntoIterator<Item = &'a RepoPath>) {
        let mut checked = HashSet::new();
        for path in paths {
            let is_reachable = files::folders_above(path).into_iter().all(|folder| {
                if checked.insert(folder.clone()) {
                    self.note_one(top, &folder);
                }
                self.folders.contains_key(&folder)
            });
            if is_reachable && !path.is_top() {
                self.note_one(top, path);
            }
        }
    }

    /// Records files that should exist, in a way that makes each count as changed or removed.
    pub fn expect<'a>(&mut self, paths: impl IntoIterator<Item = &'a RepoPath>) {
        let mut insert = |path: &RepoPath, item| {
            self.folders.entry(path.parent()).or_default().items.insert(path.name().to_vec(), item);
        };
        for path in paths {
            files::folders_above(path).iter().for_each(|folder| insert(folder, FolderItem::Folder));
            insert(path, FolderItem::File { stamp: Stamp::default(), is_recent: false });
        }
    }

    fn note_one(&mut self, top: &Path, path: &RepoPath) {
        let item = path.under(top).symlink_metadata().ok().map(|metadata| FolderItem::of(&metadata));
        if matches!(item, Some(FolderItem::Folder)) {
            self.folders.entry(path.clone()).or_default();
        } else {
            self.forget_folder(path);
        }
        let (parent, name) = (self.folders.entry(path.parent()).or_default(), path.name().to_vec());
        parent.listed_at = Mutex::default();
        match item {
            Some(item) => parent.items.insert(name, item),
            None => parent.items.remove(&name),
        };
    }

    fn forget_folder(&mut self, path: &RepoPath) {
        for (name, item) in self.folders.remove(path).into_iter().flat_map(|folder| folder.items) {
            if matches!(item, FolderItem::Folder) {
                self.forget_folder(&path.join(name));
            }
        }
    }

    /// All files and folders, each folder before what it holds.
    pub fn paths(&self) -> impl Iterator<Item = RepoPath> {
        self.folders.iter().flat_map(|(folder, known)| known.items.keys().map(|name| folder.join(name)))
    }

    /// Compares the tree with the state, in path order.
    pub fn differences(&self, top: &Path) -> Result<Differences> {
        let (root, no_items) = (RepoPath::default(), FolderState::default());
        let unlisted_root = (!self.folders.contains_key(&root)).then_some((&root, &no_items));
        let folders: Vec<_> = self.folders.iter().chain(unlisted_root).collect();
        // The time goes to the system's `stat`, which scales with the cores.
        let compared = files::in_parallel(&folders, |&(path, items)| (path, compare(top, path, items)));
        let mut compared = BTreeMap::from_iter(compared);

        // A folder that is gone may have been read through a link that took its place, so its result is not used.
        let mut differences = Differences::new();
        while let Some((path, result)) = compared.pop_first() {
            for (path, difference) in result.with_context(|| format!("cannot read {}", path.under(top).display()))? {
                if difference == Difference::RemovedFolder {
                    self.list_removed(&path, &mut differences, &mut |folder| drop(compared.remove(folder)));
                }
                differences.push((path, difference));
            }
        }
        differences.sort();
        Ok(differences)
    }

    fn list_removed(&self, folder: &RepoPath, differences: &mut Differences, visit: &mut dyn FnMut(&RepoPath)) {
        visit(folder);
        for (name, item) in self.folders.get(folder).into_iter().flat_map(|folder| &folder.items) {
            let path = folder.join(name);
            if matches!(item, FolderItem::Folder) {
                self.list_removed(&path, differences, visit);
            }
            differences.push((path, item.removal()));
        }
    }
}

impl TreeState {
    /// Takes in all of `root`, which may be a file or absent, but for the names that `is_skipped` picks in a folder.
    pub fn scan(root: &Path, clock: Clock, is_skipped: fn(&Path, &str) -> bool) -> Self {
        let mut state = Self::default();
        let metadata = if clock == Clock::Modified { root.metadata() } else { root.symlink_metadata() };
        let Some(top) = metadata.ok().and_then(|metadata| FileState::of(&metadata, clock)) else { return state };
        let mut level = Vec::from_iter((top.kind == EntryKind::Folder).then(RepoPath::default));
        while !level.is_empty() {
            let listed = files::in_parallel(&level, |folder| {
                let path = at(root, folder.to_path());
                let items = entries(&path).filter_map(|entry| {
                    let name = Some(entry.file_name()).filter(|name| !is_skipped(&path, &name.to_string_lossy()))?;
                    Some((
                        name.into_encoded_bytes(),
                        FolderItem::Scanned(FileState::of(&entry.metadata().ok()?, clock)?),
                    ))
                });
                (folder.clone(), FolderState { items: items.collect(), ..FolderState::default() })
            });
            let inner = listed.iter().flat_map(|(folder, known)| known.items.iter().map(move |item| (folder, item)));
            level =
                inner.filter(|(_, (_, item))| item.is_folder()).map(|(folder, (name, _))| folder.join(name)).collect();
            state.folders.extend(listed);
        }
        state.insert(Path::new(""), top);
        state
    }

    /// Zero for the scan of something that does not exist.
    pub fn digest(&self) -> u64 {
        let items = self.folders.iter().flat_map(|(folder, known)| known.items.iter().map(move |item| (folder, item)));
        items.map(|(folder, (name, item))| digest((folder, name, item.scanned()))).fold(0, u64::wrapping_add)
    }

    pub fn is_empty(&self) -> bool {
        self.folders.is_empty()
    }

    pub fn get(&self, path: impl AsRef<Path>) -> Option<FileState> {
        let path = RepoPath::from_relative(path.as_ref());
        self.folders.get(&path.parent())?.items.get(path.name())?.scanned()
    }

    pub fn insert(&mut self, path: &Path, state: FileState) {
        let path = RepoPath::from_relative(path);
        self.folders.entry(path.parent()).or_default().items.insert(path.name().to_vec(), FolderItem::Scanned(state));
    }

    /// What a scan found, by its path below the root. A folder comes before what it holds.
    pub fn entries(&self) -> impl Iterator<Item = (PathBuf, FileState)> {
        self.folders.iter().flat_map(|(folder, known)| {
            known
                .items
                .iter()
                .filter_map(|(name, item)| Some((folder.join(name).to_path().into_owned(), item.scanned()?)))
        })
    }

    /// The files and links in which a later scan differs.
    pub fn changes_to<'a>(&'a self, later: &'a Self) -> impl Iterator<Item = FileChange> + 'a {
        let written = later.entries().filter(|(path, state)| self.get(path) != Some(*state));
        let removed = self.entries().filter(|(path, _)| later.get(path).is_none());
        let changes = written.chain(removed).map(|(path, _)| {
            let [before, after] = [&*self, later].map(|tree| tree.get(&path).map(|state| state.kind));
            FileChange { path, before, after }
        });
        changes.filter(|change| change.after.or(change.before) != Some(EntryKind::Folder))
    }
}

impl FileState {
    /// `None` for a socket, a pipe or a device.
    fn of(metadata: &Metadata, clock: Clock) -> Option<Self> {
        let since_1970 = |time: io::Result<SystemTime>| time.ok()?.duration_since(UNIX_EPOCH).ok();
        let mut stamp = Stamp::of(metadata);
        if metadata.is_dir() {
            (stamp.size, stamp.changed) = (0, since_1970(metadata.created()).unwrap_or_default());
            return Some(Self { kind: EntryKind::Folder, stamp });
        }
        if clock == Clock::Modified {
            stamp.changed = since_1970(metadata.modified()).unwrap_or_default();
        }
        let kind =
            if metadata.is_symlink() { EntryKind::Link } else { metadata.is_file().then_some(EntryKind::File)? };
        Some(Self { kind, stamp })
    }
}

fn compare(top: &Path, folder: &RepoPath, known: &FolderState) -> io::Result<Differences> {
    let path = folder.under(top);
    let mut listed_at = known.listed_at.lock().unwrap_or_else(PoisonError::into_inner);
    // Taken before the listing, so that a name which appears meanwhile leaves it out of date.
    let stamp = path.symlink_metadata().ok().map(|metadata| Stamp::of(&metadata)).filter(|stamp| !stamp.is_recent());
    if stamp.is_some() && stamp == *listed_at && files_are_untouched(&path, &known.items) {
        return Ok(Differences::new());
    }
    let differences = match compare_entries(&path, folder, &known.items) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied && files::obstacle(top, folder).is_none() => {
            files::unlock(&path);
            compare_entries(&path, folder, &known.items)
        }
        compared => compared,
    }?;
    *listed_at = stamp.filter(|_| differences.is_empty());
    Ok(differences)
}

/// Spares the listing of a folder, which is a third of a scan. `false` also if that cannot be told.
#[cfg(target_os = "linux")]
fn files_are_untouched(path: &Path, items: &Items) -> bool {
    use rustix::fs::{AtFlags, StatxFlags, statx};

    let Ok(folder) = fs::File::open(path) else { return false };
    let stamp_of = |name: &[u8]| {
        let status = statx(&folder, name, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::BASIC_STATS).ok()?;
        let changed = Duration::new(status.stx_ctime.tv_sec.unsigned_abs(), status.stx_ctime.tv_nsec);
        Some(Stamp { size: status.stx_size, identity: (status.stx_ino, status.stx_mode.into()), changed })
    };
    items.iter().all(|(name, item)| match item {
        FolderItem::Folder => true,
        FolderItem::Scanned(_) => false,
        FolderItem::File { stamp, is_recent } => !is_recent && stamp_of(name) == Some(*stamp),
    })
}

#[cfg(not(target_os = "linux"))]
fn files_are_untouched(_: &Path, _: &Items) -> bool {
    false
}

fn compare_entries(path: &Path, folder: &RepoPath, items: &Items) -> io::Result<Differences> {
    let (mut differences, mut present) = (Differences::new(), Vec::with_capacity(items.len()));
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let name = entry.file_name();
        let name = name.as_encoded_bytes();
        let is_folder = entry.file_type()?.is_dir();
        let known = items.get_key_value(name).filter(|(_, item)| matches!(item, FolderItem::Folder) == is_folder);
        present.extend(known.map(|(name, _)| name));
        let difference = match known {
            None => Difference::Added,
            Some((_, FolderItem::File { stamp, .. })) if *stamp != Stamp::of(&entry.metadata()?) => Difference::Changed,
            Some((_, FolderItem::File { is_recent: true, .. })) => Difference::Unsure,
            Some(_) => continue,
        };
        differences.push((folder.join(name), difference));
    }
    if present.len() != items.len() {
        let present: HashSet<_> = present.into_iter().collect();
        let missing = items.iter().filter(|(name, _)| !present.contains(name));
        differences.extend(missing.map(|(name, item)| (folder.join(name), item.removal())));
    }
    Ok(differences)
}

impl FolderItem {
    fn of(metadata: &Metadata) -> Self {
        if metadata.is_dir() {
            return Self::Folder;
        }
        let stamp = Stamp::of(metadata);
        Self::File { stamp, is_recent: stamp.is_recent() }
    }

    fn scanned(&self) -> Option<FileState> {
        if let Self::Scanned(state) = self { Some(*state) } else { None }
    }

    fn is_folder(&self) -> bool {
        self.scanned().is_some_and(|state| state.kind == EntryKind::Folder)
    }

    fn removal(&self) -> Difference {
        if matches!(self, Self::Folder) { Difference::RemovedFolder } else { Difference::RemovedFile }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
struct Stamp {
    size: u64,
    identity: (u64, u32),
    /// Since 1970.
    changed: Duration,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        let changed = files::changed_at(metadata).duration_since(UNIX_EPOCH).unwrap_or_default();
        Self { size: metadata.len(), identity: files::identity(metadata), changed }
    }

    /// File times advance in ticks of the kernel's clock, and in whole seconds on some file systems.
    fn is_recent(self) -> bool {
        let tick = Duration::from_millis(if self.changed.subsec_nanos() == 0 { 2_000 } else { 20 });
        UNIX_EPOCH + self.changed + tick > SystemTime::now()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The state of a folder `a` with a file `b`, once a scan has found both settled.
    fn settled(top: &Path) -> TreeState {
        let (mut state, file) = (TreeState::default(), RepoPath::from("a/b"));
        fs::create_dir(top.join("a")).unwrap();
        fs::write(file.under(top), "1").unwrap();
        loop {
            state.note(top, [&file]);
            state.differences(top).unwrap();
            if state.folders.values().all(|folder| folder.listed_at.lock().unwrap().is_some()) {
                return state;
            }
        }
    }

    #[test]
    fn a_folder_that_need_not_be_listed_hides_no_change() {
        type Edit = fn(&Path) -> io::Result<()>;
        let cases: [(Edit, _, _); 3] = [
            (|top| fs::write(top.join("a/b"), "2"), "a/b", Difference::Changed),
            (|top| fs::write(top.join("a/c"), ""), "a/c", Difference::Added),
            (|top| fs::remove_file(top.join("a/b")), "a/b", Difference::RemovedFile),
        ];
        for (edit, path, difference) in cases {
            let top = tempfile::tempdir().unwrap();
            let state = settled(top.path());
            assert_eq!(state.differences(top.path()).unwrap(), []);
            edit(top.path()).unwrap();
            for _ in 0..2 {
                assert_eq!(state.differences(top.path()).unwrap(), [(path.into(), difference)]);
            }
        }
    }
}
