//! The lanes that version 0.1.0 made, which were linked worktrees of the user's repository.
//!
//! Each has a folder `.git/worktrees/grok-*` whose `commondir` file holds an absolute path. Once the repository is
//! moved, that path makes `git branch`, `git switch` and `git gc` fail. Mending the file is safe at any time. The
//! folder itself goes when the lane is next used or removed.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use bstr::ByteSlice;
use serde::Deserialize;

use super::slot::LaneRecord;
use crate::contract::RepoPath;
use crate::fs;
use crate::git::{Oid, Repo};

fn git_dir(record: &LaneRecord) -> PathBuf {
    record.checkout.common_dir.join("worktrees").join(&record.name)
}

pub fn index(record: &LaneRecord) -> PathBuf {
    git_dir(record).join("bridge-index")
}

/// Where someone may have moved `HEAD`, and whether that is on a branch. `None` for a lane of a later version.
pub fn head(record: &LaneRecord) -> Option<(Oid, bool)> {
    mend(&record.checkout.common_dir).ok()?;
    let repo = Repo::open(&git_dir(record)).ok()?;
    Some((repo.head().ok()??, !repo.raw().head_detached().ok()?))
}

pub fn is_locked(record: &LaneRecord) -> bool {
    git_dir(record).join("locked").exists()
}

/// Takes the lane out of the user's repository.
pub fn unregister(record: &LaneRecord) -> Result<()> {
    fs::remove(&git_dir(record))
}

/// Makes those paths relative, as git itself writes them. Returns how many it changed.
pub fn mend(common_dir: &Path) -> Result<usize> {
    let mut mended = 0;
    for entry in std::fs::read_dir(common_dir.join("worktrees")).into_iter().flatten().flatten() {
        let file = entry.path().join("commondir");
        let is_absolute = || std::fs::read(&file).is_ok_and(|path| path.to_path_lossy().is_absolute());
        if entry.file_name().as_encoded_bytes().starts_with(b"grok-") && is_absolute() {
            fs::replace(&file, "../..\n")?;
            mended += 1;
        }
    }
    Ok(mended)
}

/// The files that 0.1.0 had put in a lane, by folder and name. Each folder also has a stamp of its own.
#[derive(Deserialize)]
pub struct OldInventory(BTreeMap<RepoPath, (OldItems, Option<OldStamp>)>);

type OldItems = BTreeMap<Vec<u8>, OldItem>;

#[derive(Deserialize)]
enum OldItem {
    Folder,
    File((OldStamp, bool)),
}

/// Size, inode and mode, and the time of the last change.
type OldStamp = (u64, (u64, u32), Duration);

pub fn read_inventory(file: &Path) -> Option<OldInventory> {
    type OldCheckout = [Vec<u8>; 4];
    type OldWorktree = (PathBuf, PathBuf, OldCheckout, [Option<Vec<u8>>; 2], String);
    type OldFile = (PathBuf, OldCheckout, OldWorktree, Vec<(RepoPath, String, Option<OldWorktree>)>, OldInventory);
    postcard::from_bytes::<OldFile>(&std::fs::read(file).ok()?).ok().map(|(.., stat_cache)| stat_cache)
}

impl OldInventory {
    pub fn vouches_for(&self, path: &RepoPath, metadata: &Metadata) -> bool {
        match self.0.get(&path.parent()).and_then(|(items, _)| items.get(path.name())) {
            Some(OldItem::Folder) => metadata.is_dir(),
            Some(OldItem::File(((size, _, changed), _))) => {
                (*size, UNIX_EPOCH.checked_add(*changed)) == (metadata.len(), Some(fs::changed_at(metadata)))
            }
            None => false,
        }
    }
}
