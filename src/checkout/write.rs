//! Moving prepared files into the user's working tree: all of them or none, and never over an unseen edit.
//!
//! Each file changes in one rename, so a process that is killed leaves every file whole, in its old or its new form.
//! The file that a rename displaces is compared with the one that the merge saw. If they differ, someone has saved it
//! meanwhile, and all renames are undone.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::merge::Version;
use crate::contract::RepoPath;
use crate::fs;
use crate::git::Repo;

const STAGING: &str = ".grok-delegate-apply";

/// A folder in the working tree, and so on its file system, for the files on their way in and out.
pub struct Staging {
    /// A folder of its own, as the git of an `apply` that was killed may still be writing to an earlier one.
    own: TempDir,
    outer: PathBuf,
}

impl Staging {
    pub fn create(top: &Path) -> Result<Self> {
        let outer = top.join(STAGING);
        if !fs::is_folder(&outer) {
            std::fs::create_dir(&outer).with_context(|| format!("cannot create {}", outer.display()))?;
        }
        std::fs::write(outer.join(".gitignore"), "*\n")?;
        let mut builder = tempfile::Builder::new();
        // A private file is in here before it has its permissions.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        Ok(Self { own: builder.tempdir_in(&outer)?, outer })
    }

    pub fn path(&self) -> &Path {
        self.own.path()
    }
}

/// It also removes what an `apply` that was killed has left.
impl Drop for Staging {
    fn drop(&mut self) {
        if let Err(error) = fs::remove(&self.outer) {
            tracing::warn!("{error:#}");
        }
    }
}

/// A file of the working tree that trades places with one in the staging folder. Either may be absent.
pub struct Swap {
    pub path: RepoPath,
    /// The bytes and mode that the merge found at `path`.
    pub seen: Version,
    pub staged_at: PathBuf,
    pub staged: Version,
}

pub enum Swapped {
    All,
    /// None, since this file is no longer as it was seen.
    Overtaken(RepoPath),
}

pub fn swap_all(repo: &Repo, top: &Path, staging: &Staging, mut swaps: Vec<Swap>) -> Result<Swapped> {
    order(&mut swaps);
    let mut done = Vec::new();
    let outcome = swaps.iter().find_map(|swap| match swap.make(repo, top, &mut done) {
        Ok(true) => None,
        Ok(false) => Some(Ok(Swapped::Overtaken(swap.path.clone()))),
        Err(error) => Some(Err(error.context("nothing was applied"))),
    });
    let Some(outcome) = outcome else { return Ok(Swapped::All) };
    if let Err(stuck) = done.iter().rev().try_for_each(|swap| swap.undo(repo, top)) {
        let kept = top.join(format!("grok-delegate-kept{}", staging.path().file_name().unwrap_or_default().display()));
        std::fs::rename(staging.path(), &kept)?;
        bail!("the job is partly applied: {stuck:#}; the files that it replaced are in {}", kept.display());
    }
    outcome
}

/// Deletions come last, so that a renamed file is never under neither name. Those that make room for a file come first.
fn order(swaps: &mut [Swap]) {
    let folded = |path: &RepoPath| path.to_text().to_lowercase();
    let written = || swaps.iter().filter(|swap| swap.staged.is_some()).map(|swap| &swap.path);
    let files: HashSet<_> = written().map(folded).collect();
    let folders: HashSet<_> = written().flat_map(fs::folders_above).map(|folder| folded(&folder)).collect();
    let is_in_the_way = |path: &RepoPath| {
        folders.contains(&folded(path))
            || fs::folders_above(path).iter().chain([path]).any(|it| files.contains(&folded(it)))
    };
    swaps.sort_by_cached_key(|swap| match swap.staged {
        None if is_in_the_way(&swap.path) => 0,
        Some(_) => 1,
        None => 2,
    });
}

impl Swap {
    /// Returns whether the file was still as it was seen. Once it has moved, the swap is in `done`.
    fn make<'a>(&'a self, repo: &Repo, top: &Path, done: &mut Vec<&'a Self>) -> Result<bool> {
        let target = self.path.under(top);
        if fs::obstacle(top, &self.path).is_some() {
            return Ok(self.seen.or(self.staged).is_none());
        }
        if self.staged.is_some() && fs::is_folder(&target) {
            let inside = WalkDir::new(&target).contents_first(true).into_iter().flatten();
            // This fails for all but empty folders.
            inside.for_each(|entry| drop(std::fs::remove_dir(entry.path())));
            if target.exists() {
                return Ok(false);
            }
        }
        if repo.fingerprint(&target) != self.seen {
            return Ok(false);
        }
        trade(&self.staged_at, self.staged, &target, self.seen)?;
        done.push(self);
        Ok(repo.fingerprint(&self.staged_at) == self.seen)
    }

    /// A file that someone has saved since the swap stays as they saved it.
    fn undo(&self, repo: &Repo, top: &Path) -> Result<()> {
        let target = self.path.under(top);
        if repo.fingerprint(&target) == self.staged {
            trade(&self.staged_at, self.seen, &target, self.staged)?;
            fs::prune(top, &self.path.parent());
        }
        Ok(())
    }
}

fn trade(outside: &Path, incoming: Version, target: &Path, outgoing: Version) -> Result<()> {
    let traded = match (incoming, outgoing) {
        (Some(_), Some(_)) => fs::exchange(outside, target),
        (Some(_), None) => fs::rename_new(outside, target),
        (None, Some(_)) => fs::rename_new(target, outside),
        (None, None) => Ok(()),
    };
    traded.with_context(|| format!("cannot replace {}", target.display()))
}
