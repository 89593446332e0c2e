//! Work that the worker left in the lane's repository and not in its files: stashes, and commits off `HEAD`.
//!
//! That repository is about to be written afresh, so each such piece is kept as a patch.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use walkdir::WalkDir;

use super::own_repo::{OwnRepo, has_own_objects};
use super::slot::short_hash;
use super::working_copy::WorkingCopy;
use crate::contract::RepoPath;
use crate::fs;
use crate::git::{Oid, parse_id};

/// A larger list of refs or reflog is not git's work, and is not read.
const LARGEST_LIST: u64 = 64 << 20;

impl WorkingCopy {
    /// Writes what the worker has left in `git stash` to `keep_in`, and returns the names of the patches.
    pub fn keep_stashes(&self, keep_in: &Path) -> Result<Vec<RepoPath>> {
        self.top.own_repo().stashes()?.into_iter().map(|patch| keep("stash", patch, keep_in)).collect()
    }

    /// The same for the worker's commits whose work the shown tree lacks. `index` is the file that holds that tree.
    pub fn keep_stray_commits(&self, index: &Path, keep_in: &Path) -> Result<Vec<RepoPath>> {
        let own = self.top.own_repo();
        let Some(start) = self.top.head.filter(|_| has_own_objects(&own.git_dir)) else { return Ok(Vec::new()) };
        let (repo, (head, mut tips)) = (self.top.repo()?, tips_of(&own));
        // What is done to the files on top of `HEAD` is ordinary editing, unless none of the work is left.
        let is_unchanged = repo.tree_of(self.top.shown)? == repo.tree_of(start)?;
        tips.extend(head);
        let head = head.filter(|_| !is_unchanged).unwrap_or(start);
        tips.retain(|tip| *tip != head && !repo.has_commit(*tip));

        let git = |arguments: &[&str]| -> Result<Option<Vec<u8>>> {
            let output = own.git_with_own_objects(arguments).output()?;
            Ok(output.status.success().then_some(output.stdout))
        };
        let mut names = BTreeSet::new();
        for tip in &tips {
            let [start, head, id] = [start, head, *tip].map(|id| id.to_string());
            let lists_nothing = |revisions: String| -> Result<bool> {
                let list = own.git_with_own_objects(&["rev-list", "--cherry-pick", "--right-only", "--stdin"]);
                let listed = list.input(revisions.into()).output()?;
                Ok(listed.status.success() && listed.stdout.is_empty())
            };
            let others: String = tips.iter().filter(|it| *it != tip).map(|other| format!("^{other}\n")).collect();
            // It was merged or picked into `HEAD`, or a later tip builds on it.
            if lists_nothing(format!("{head}...{id}\n"))? || lists_nothing(format!("{id}\n{others}"))? {
                continue;
            }
            let fork = git(&["merge-base", &start, &id])?.and_then(|fork| parse_id(&fork).ok());
            let fork = fork.map_or(start, |fork| fork.to_string());
            let patch = git(&["diff-tree", "--patch", "--binary", &fork, &id])?;
            let Some(patch) = patch.filter(|patch| !patch.is_empty()) else { continue };
            let undo = ["apply", "--cached", "--check", "--reverse", "--whitespace=nowarn", "--no-ignore-whitespace"];
            let undo = own.source.git().with_index(index.to_owned()).command(undo);
            if !undo.input(patch.clone()).output()?.status.success() {
                names.insert(keep("commit", patch, keep_in)?);
            }
        }
        Ok(names.into_iter().collect())
    }
}

/// Where `HEAD` last moved to, and the commits that are on a branch or that `HEAD` was switched away from. A commit
/// that was amended, reset or rebased has been replaced on purpose, and is not among them.
fn tips_of(own: &OwnRepo) -> (Option<Oid>, BTreeSet<Oid>) {
    let (mut head, mut tips) = (None, BTreeSet::new());
    for entry in read_list(&own.git_dir.join("logs/HEAD")).lines() {
        let mut ids = entry.split_str(" ").map(|id| parse_id(id).ok());
        let (Some(Some(old)), Some(new)) = (ids.next(), ids.next()) else { continue };
        if entry.split_once_str("\t").is_some_and(|(_, action)| action.starts_with(b"checkout: ")) {
            tips.insert(old);
        } else {
            tips.remove(&old);
        }
        head = new;
    }
    let loose = WalkDir::new(own.git_dir.join("refs/heads")).follow_root_links(false).into_iter().flatten();
    tips.extend(loose.filter_map(|file| parse_id(&read_list(file.path())).ok()));
    let [packed, given] = [own.git_dir.join("packed-refs"), own.refs_file()].map(|file| read_list(&file));
    let given: HashSet<_> = given.lines().collect();
    let branches = packed.lines().filter(|line| !given.contains(line));
    tips.extend(branches.filter_map(|line| parse_id(line.split_once_str(" refs/heads/")?.0).ok()));
    (head, tips)
}

fn read_list(file: &Path) -> Vec<u8> {
    let is_plain = file.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_LIST);
    is_plain.then(|| std::fs::read(file).ok()).flatten().unwrap_or_default()
}

fn keep(kind: &str, patch: Vec<u8>, keep_in: &Path) -> Result<RepoPath> {
    let name = format!("{kind}-{}.patch", short_hash(&[&patch]));
    std::fs::create_dir_all(keep_in)?;
    // The worker may have had a link of that name moved here.
    fs::replace(&keep_in.join(&name), patch)?;
    crate::secrets::scrub_file(&keep_in.join(&name))?;
    Ok(RepoPath::new(name))
}
