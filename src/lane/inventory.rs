//! What a lane's files looked like when they were last known to be right.
//!
//! Git's index holds much the same, but it knows nothing of ignored files or empty folders, its times are coarse,
//! and comparing it with a large tree takes twice as long.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::files;
use crate::contract::RepoPath;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Inventory {
    folders: BTreeMap<RepoPath, Folder>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Folder {
    items: Items,
    /// The folder's own stamp when it was last seen to hold just these names. Any new or lost name changes it.
    listed_at: Mutex<Option<Stamp>>,
}

type Items = BTreeMap<Vec<u8>, Item>;

#[derive(Debug, Serialize, Deserialize)]
enum Item {
    Folder,
    /// A file or a link.
    File {
        stamp: Stamp,
        /// It was noted so soon after a write that another write might leave the same stamp.
        is_recent: bool,
    },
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

impl Inventory {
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
            files::folders_above(path).iter().for_each(|folder| insert(folder, Item::Folder));
            insert(path, Item::File { stamp: Stamp::default(), is_recent: false });
        }
    }

    fn note_one(&mut self, top: &Path, path: &RepoPath) {
        let item = path.under(top).symlink_metadata().ok().map(|metadata| Item::of(&metadata));
        if matches!(item, Some(Item::Folder)) {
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
            if matches!(item, Item::Folder) {
                self.forget_folder(&path.join(name));
            }
        }
    }

    /// All files and folders, each folder before what it holds.
    pub fn paths(&self) -> impl Iterator<Item = RepoPath> {
        self.folders.iter().flat_map(|(folder, known)| known.items.keys().map(|name| folder.join(name)))
    }

    /// Compares the tree with the inventory, in path order.
    pub fn differences(&self, top: &Path) -> Result<Differences> {
        let (root, no_items) = (RepoPath::default(), Folder::default());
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
            if matches!(item, Item::Folder) {
                self.list_removed(&path, differences, visit);
            }
            differences.push((path, item.removal()));
        }
    }
}

fn compare(top: &Path, folder: &RepoPath, known: &Folder) -> io::Result<Differences> {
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
        Item::Folder => true,
        Item::File { stamp, is_recent } => !is_recent && stamp_of(name) == Some(*stamp),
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
        let known = items.get_key_value(name).filter(|(_, item)| matches!(item, Item::Folder) == is_folder);
        present.extend(known.map(|(name, _)| name));
        let difference = match known {
            None => Difference::Added,
            Some((_, Item::File { stamp, .. })) if *stamp != Stamp::of(&entry.metadata()?) => Difference::Changed,
            Some((_, Item::File { is_recent: true, .. })) => Difference::Unsure,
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

impl Item {
    fn of(metadata: &Metadata) -> Self {
        if metadata.is_dir() {
            return Self::Folder;
        }
        let stamp = Stamp::of(metadata);
        Self::File { stamp, is_recent: stamp.is_recent() }
    }

    fn removal(&self) -> Difference {
        if matches!(self, Self::Folder) { Difference::RemovedFolder } else { Difference::RemovedFile }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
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

    /// The inventory of a folder `a` with a file `b`, once a scan has found both settled.
    fn settled(top: &Path) -> Inventory {
        let (mut inventory, file) = (Inventory::default(), RepoPath::from("a/b"));
        fs::create_dir(top.join("a")).unwrap();
        fs::write(file.under(top), "1").unwrap();
        loop {
            inventory.note(top, [&file]);
            inventory.differences(top).unwrap();
            if inventory.folders.values().all(|folder| folder.listed_at.lock().unwrap().is_some()) {
                return inventory;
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
            let inventory = settled(top.path());
            assert_eq!(inventory.differences(top.path()).unwrap(), []);
            edit(top.path()).unwrap();
            for _ in 0..2 {
                assert_eq!(inventory.differences(top.path()).unwrap(), [(path.into(), difference)]);
            }
        }
    }
}
