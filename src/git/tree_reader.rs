//! Reading a tree's entries, and files on the disk in the same terms.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use git2::{ObjectType, Oid};

use super::entry::Entry;
use super::repo::Repo;
use crate::contract::RepoPath;

/// Looks up many paths in one tree, reading each folder once.
pub struct TreeReader {
    repo: Repo,
    root: Oid,
    folders: HashMap<Oid, HashMap<Vec<u8>, Entry>>,
}

impl TreeReader {
    pub fn new(repo: Repo, commit_or_tree: Oid) -> Result<Self> {
        Ok(Self { root: repo.tree_of(commit_or_tree)?, repo, folders: HashMap::new() })
    }

    pub fn entry(&mut self, path: &RepoPath) -> Result<Option<Entry>> {
        let mut entry = Some(Entry { id: self.root, mode: git2::FileMode::Tree.into() });
        for name in path.as_bytes().split_str("/").filter(|name| !name.is_empty()) {
            let Some(Entry { id, .. }) = entry.filter(|entry| entry.is_tree()) else { return Ok(None) };
            if !self.folders.contains_key(&id) {
                let tree = self.repo.raw().find_tree(id)?;
                self.folders
                    .insert(id, tree.iter().map(|item| (item.name_bytes().into(), Entry::from(&item))).collect());
            }
            entry = self.folders[&id].get(name).copied();
        }
        Ok(entry)
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }
}

impl Repo {
    /// What git would record for a file or link if no filter touched it.
    pub fn fingerprint(&self, file: &Path) -> Option<Entry> {
        let (metadata, format) = (file.symlink_metadata().ok()?, self.raw().object_format());
        let (id, mode) = if metadata.is_symlink() {
            let target = fs::read_link(file).ok()?;
            (
                Oid::hash_object_ext(ObjectType::Blob, target.as_os_str().as_encoded_bytes(), format),
                git2::FileMode::Link,
            )
        } else if metadata.is_file() {
            (Oid::hash_file_ext(ObjectType::Blob, file, format), file_mode(&metadata))
        } else {
            return None;
        };
        Some(Entry { id: id.ok()?, mode: mode.into() })
    }
}

#[cfg(unix)]
fn file_mode(metadata: &fs::Metadata) -> git2::FileMode {
    use std::os::unix::fs::MetadataExt;
    if metadata.mode() & 0o100 == 0 { git2::FileMode::Blob } else { git2::FileMode::BlobExecutable }
}

#[cfg(windows)]
fn file_mode(_: &fs::Metadata) -> git2::FileMode {
    git2::FileMode::Blob
}
