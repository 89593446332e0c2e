//! Putting a job's change into the user's working tree: three-way, uncommitted, and all or nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::merge::{FileMerge, Version, contains, merge};
use super::permissions;
use super::user_files::{CheckoutFiles, Versions};
use super::write::{Staging, Swap, Swapped, swap_all};
use crate::contract::{Reason, Refusal, RefusalCode, RepoPath};
use crate::fs;
use crate::git::{Change, Checkout, Oid, Repo};

/// How often the merge is made again because a file was saved meanwhile.
const RETRIES: usize = 3;

/// The work to apply.
#[derive(Clone, Copy)]
pub struct Patch {
    pub base: Oid,
    pub commit: Oid,
    /// A commit of the same branch that was applied before. What the working tree has of it is not applied twice.
    pub applied_before: Option<Oid>,
}

/// Each file that the patch concerns: at the base, as applied before, and as it is to be.
type MergeSides = BTreeMap<RepoPath, [Version; 3]>;

/// Returns the files that it wrote or deleted: none if the change was already there. The caller sees to it that only
/// one runs in a checkout at a time. `is_interrupted` stops it for as long as no file has been touched.
pub fn apply(checkout: &Checkout, patch: Patch, is_interrupted: &dyn Fn() -> bool) -> Result<Vec<RepoPath>> {
    let (repo, top) = (&checkout.repo()?, &checkout.top);
    let sides = sides_of(repo, patch)?;
    let mut retries = 0..RETRIES;
    loop {
        let staging = Staging::create(top)?;
        let swaps = prepare(checkout, repo, &sides, &staging)?;
        let changed = swaps.iter().map(|swap| swap.path.clone()).collect();
        ensure!(!is_interrupted(), "nothing was applied");
        match swap_all(repo, top, &staging, swaps)? {
            Swapped::All => {
                // Also for the files that an interrupted run has deleted.
                let deleted = sides.iter().filter(|(_, [.., theirs])| theirs.is_none());
                deleted.for_each(|(path, _)| fs::prune(top, &path.parent()));
                return Ok(changed);
            }
            Swapped::Overtaken(_) if retries.next().is_some() => {}
            Swapped::Overtaken(path) => bail!(Refusal::new(
                RefusalCode::ApplyConflict,
                format!("nothing was applied, as {path} keeps changing"),
                "Stop the program that writes it, and apply the job again.",
            )),
        }
    }
}

/// Writes the merged files to the staging folder.
fn prepare(checkout: &Checkout, repo: &Repo, sides: &MergeSides, staging: &Staging) -> Result<Vec<Swap>> {
    let files = CheckoutFiles::new(checkout, staging.path(), sides.keys())?;
    // Taken before git reads the files, so that any later save shows as a difference.
    let seen: Versions =
        files.present.iter().map(|it| (it.clone(), repo.fingerprint(&it.under(&checkout.top)))).collect();
    let results = merge_all(repo, sides, &files)?;
    let [new, old] = ["new", "old"].map(|name| staging.path().join(name));
    files.check_out(&results, &new)?;
    keep_permissions(&checkout.top, &new, sides, &files.present)?;
    let swap = |(path, result): (RepoPath, Version)| {
        let staged_at = path.under(if result.is_some() { &new } else { &old });
        Swap { seen: seen.get(&path).copied().flatten(), staged: repo.fingerprint(&staged_at), staged_at, path }
    };
    Ok(results.into_iter().map(swap).collect())
}

/// Gives each file in `drafts` the permissions of the one that it replaces, or that it is under a new name.
fn keep_permissions(top: &Path, drafts: &Path, sides: &MergeSides, present: &BTreeSet<RepoPath>) -> Result<()> {
    let deleted = sides.iter().filter(|(path, [.., theirs])| theirs.is_none() && present.contains(*path));
    let old_names: HashMap<_, _> = deleted.filter_map(|(path, [base, ..])| Some(((*base)?, path))).collect();
    for (path, &[base, before, theirs]) in sides {
        let Some(theirs) = theirs else { continue };
        let Some(original) = present.get(path).or_else(|| old_names.get(&theirs).copied()) else { continue };
        let has_new_mode = base.into_iter().chain(before).any(|earlier| earlier.mode != theirs.mode);
        if fs::exists(drafts, path) {
            permissions::inherit(&path.under(drafts), &original.under(top), has_new_mode)
                .with_context(|| format!("nothing was applied, as {path} cannot keep its permissions"))?;
        }
    }
    Ok(())
}

/// The new version of each file that must change.
fn merge_all(repo: &Repo, sides: &MergeSides, files: &CheckoutFiles) -> Result<Versions> {
    let ours = files.read()?;
    let (mut results, mut conflicts) = (Versions::new(), BTreeSet::new());
    for (path, &[base, before, theirs]) in sides {
        let ours = ours.get(path).copied().flatten();
        let ancestor = if contains(repo, base, ours, before) { before } else { base };
        match merge(repo, ancestor, ours, theirs)? {
            FileMerge::Clean(result) if result == ours => {}
            FileMerge::Clean(result) => drop(results.insert(path.clone(), result)),
            FileMerge::Conflict => drop(conflicts.insert(path.clone())),
        }
    }
    conflicts.extend(results.keys().filter(|path| files.is_blocked(path, &results)).cloned());
    if !conflicts.is_empty() {
        bail!(Refusal::new(
            RefusalCode::ApplyConflict,
            format!("nothing was applied, as the job's change conflicts with yours in: {}", Reason::list(&conflicts)),
            "Undo or stash your edits to those files, or run the task again on what you have now.",
        ));
    }
    Ok(results)
}

/// Whether the working tree has lost any of a change that was applied, as after `git restore`. Edits on top of the
/// change are no loss.
pub fn is_undone(checkout: &Checkout, base: Oid, commit: Oid) -> Result<bool> {
    let repo = checkout.repo()?;
    let mut changes = repo.changes(base, commit)?;
    // This needs no write, so it works on a full disk. In a sparse checkout, a file that is absent may not be deleted.
    let is_sparse = checkout.git_dir.join("info/sparse-checkout").exists();
    changes.retain(|Change { path, new, .. }| {
        let (file, exists) = (path.under(&checkout.top), fs::exists(&checkout.top, path));
        match new {
            Some(_) => !exists || repo.fingerprint(&file) != *new,
            None => is_sparse || exists && !fs::is_folder(&file),
        }
    });
    if changes.is_empty() {
        return Ok(false);
    }
    let scratch = tempfile::tempdir()?;
    let ours = CheckoutFiles::new(checkout, scratch.path(), changes.iter().map(|change| &change.path))?.read()?;
    // If the base is a snapshot, `git restore` takes a file back to the snapshot's parent, which shows as a conflict.
    let committed = repo.raw().find_commit(base)?.parent_id(0).unwrap_or(base);
    for change in &changes {
        let ours = ours.get(&change.path).copied().flatten();
        let is_lost = match merge(&repo, change.old, ours, change.new)? {
            FileMerge::Clean(result) => result != ours,
            FileMerge::Conflict => ours == repo.entry(committed, &change.path)?,
        };
        if is_lost {
            return Ok(true);
        }
    }
    Ok(false)
}

fn sides_of(repo: &Repo, patch: Patch) -> Result<MergeSides> {
    let mut sides = BTreeMap::new();
    for (side, commit) in [(1, patch.applied_before), (2, Some(patch.commit))] {
        for change in repo.changes(patch.base, commit.unwrap_or(patch.base))? {
            sides.entry(change.path).or_insert([change.old; 3])[side] = change.new;
        }
    }
    Ok(sides)
}
