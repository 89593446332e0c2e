//! Finding the repository that a folder belongs to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::command::Git;
use super::repo::Repo;
use crate::contract::{Refusal, RefusalCode, RepoPath};

/// The user's own working tree.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Checkout {
    pub top: PathBuf,
    /// Holds this working tree's `HEAD` and index.
    pub git_dir: PathBuf,
    /// Holds the objects and branches. It differs from `git_dir` when the checkout is itself a worktree.
    pub common_dir: PathBuf,
    /// The project root, from `top`.
    pub prefix: RepoPath,
}

impl Checkout {
    /// Refuses, with git's own words, a folder that is in no working tree.
    pub fn discover(root: &Path) -> Result<Self> {
        let output = crate::process::tool("git")
            .args(["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"])
            .arg("--show-prefix")
            .current_dir(root)
            .output()
            .with_context(|| format!("cannot run git in {}", root.display()))?;
        if !output.status.success() {
            bail!(Refusal::new(
                RefusalCode::NotARepository,
                format!("git finds no working tree at {}: {}", root.display(), output.stderr.trim().as_bstr()),
                "This job needs a git repository: run `git init` there, or follow git's advice.",
            ));
        }
        let lines: Vec<_> = output.stdout.lines().collect();
        let [top, git_dir, common_dir, prefix] = lines[..] else {
            bail!("cannot locate the repository at {}; git 2.36 or later is needed", root.display());
        };
        let path = |line: &[u8]| dunce::canonicalize(line.to_path_lossy());
        Ok(Self {
            top: path(top)?,
            git_dir: path(git_dir)?,
            common_dir: path(common_dir)?,
            prefix: RepoPath::new(prefix),
        })
    }

    pub fn root(&self) -> PathBuf {
        self.prefix.under(&self.top)
    }

    pub fn git(&self) -> Git {
        Git::new(&self.git_dir, &self.top)
    }

    pub fn repo(&self) -> Result<Repo> {
        Repo::open(&self.git_dir)
    }
}
