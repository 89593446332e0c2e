//! The places that provisioning works in.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::contract::RepoPath;
use crate::fs::{self as files, Relocation};
use crate::git::Git;

/// A lane and the checkout that it serves. All paths are canonical.
#[derive(Clone, Debug)]
pub struct Site {
    pub checkout: PathBuf,
    pub lane: PathBuf,
    /// The project root, below both.
    pub prefix: PathBuf,
    /// The lane's own folder outside its working tree, which jobs may write.
    pub private: PathBuf,
    /// The lane's own folder that jobs may not write.
    pub records: PathBuf,
    /// For the lane's working tree.
    pub git: Git,
    pub checkout_git: Git,
}

impl Site {
    /// The project root as git names it.
    pub fn root(&self) -> String {
        RepoPath::from_relative(&self.prefix).to_string()
    }

    /// The checkout's folders from the project root up to the top.
    pub fn folders_upward(&self) -> impl Iterator<Item = PathBuf> {
        self.prefix.ancestors().map(|folder| files::at(&self.checkout, folder))
    }

    pub fn relocation(&self) -> Relocation {
        Relocation { checkout: self.checkout.clone(), lane: self.lane.clone() }
    }

    /// A path in the lane as git names it.
    pub fn name_of(&self, path: &Path) -> Option<String> {
        Some(RepoPath::from_relative(path.strip_prefix(&self.lane).ok()?).to_string())
    }

    /// Whether a file has other content in the lane than in the checkout, or exists in only one of them.
    pub fn differs(&self, path: &str) -> bool {
        std::fs::read(self.checkout.join(path)).ok() != std::fs::read(self.lane.join(path)).ok()
    }

    /// Removes a path of the lane, unless a link on the way to it leads elsewhere.
    pub fn remove(&self, path: &str) -> Result<()> {
        let path = self.lane.join(path);
        if files::leaves(&self.lane, &path) { Ok(()) } else { files::remove(&path) }
    }
}
