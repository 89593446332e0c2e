//! An index file of the bridge's own, and the git commands that move files between it and a working tree.

use std::path::PathBuf;

use anyhow::Result;

use super::command::{Git, GitCommand};
use super::id::parse_id;
use crate::contract::RepoPath;
use git2::Oid;

/// Settings of the user's that would hide an edit, refuse one, or write beside the index.
const CONFIG: &[&str] = &[
    "core.checkStat=default",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "core.trustctime=true",
    "core.untrackedCache=false",
    "index.sparse=false",
    "sparse.expectFilesOutsideOfPatterns=false",
    "checkout.workers=0",
    // Where the content is not to be had, the checkout holds a pointer too.
    "lfs.skipDownloadErrors=true",
];

pub struct Index {
    pub git: Git,
    pub file: PathBuf,
    /// The tree whose `.gitattributes` count, in the place of the working tree's.
    pub attributes: Option<Oid>,
}

impl Index {
    pub fn new(git: Git, file: PathBuf) -> Self {
        Self { git: git.with_index(file.clone()), file, attributes: None }
    }

    pub fn command(&self, arguments: &[&str]) -> GitCommand {
        let config = CONFIG.iter().flat_map(|setting| ["-c", setting]);
        let command = self.git.command(config.chain(arguments.iter().copied()));
        match self.attributes {
            Some(tree) => command.env("GIT_ATTR_SOURCE", tree.to_string()),
            None => command,
        }
    }

    /// Records the working tree's version of `present`, through git's filters, and drops `absent`.
    pub fn stage(&self, present: &[&RepoPath], absent: &[&RepoPath]) -> Result<()> {
        // A plain `--remove` looks at the disk, where a link or a name in another letter case may stand in.
        self.for_paths(&["update-index", "--force-remove"], absent)?;
        self.for_paths(&["update-index", "--add", "--remove", "--replace"], present)
    }

    /// Runs a command that takes `--stdin` on `paths`, if there are any.
    pub fn for_paths(&self, arguments: &[&str], paths: &[&RepoPath]) -> Result<()> {
        if !paths.is_empty() {
            self.command(arguments).arg("-z").arg("--stdin").input_records(paths).run()?;
        }
        Ok(())
    }

    /// Returns the tree's id. A partial clone lacks some of the files, and need not fetch them for this.
    pub fn write_tree(&self) -> Result<Oid> {
        parse_id(&self.command(&["write-tree", "--missing-ok"]).run()?)
    }
}
