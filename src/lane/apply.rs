//! Putting a job's change into the user's working tree: three-way, uncommitted, and all or nothing.
//!
//! Files pass through a temporary index in both directions, so git applies its filters and line endings as it would
//! in a merge of its own. The user's index is only read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::files;
use super::index::Index;
use super::listing::{index_record, parse_index};
use super::merge::{Merged, Version, contains, merge};
use crate::contract::{Reason, Refusal, RefusalCode, RepoPath};
use crate::git::{Checkout, GitCommand, Oid, Repo};

/// The work to apply.
#[derive(Clone, Copy)]
pub struct Patch {
    pub base: Oid,
    pub commit: Oid,
    /// A commit of the same branch that was applied before. What the working tree has of it is not applied twice.
    pub applied_before: Option<Oid>,
}

type Versions = BTreeMap<RepoPath, Version>;

/// Returns the files that it wrote or deleted: none if the change was already there.
pub fn apply(checkout: &Checkout, patch: Patch) -> Result<Vec<RepoPath>> {
    let repo = &checkout.repo()?;
    let sides = sides_of(repo, patch)?;
    let tree = WorkingTree::new(checkout, sides.keys())?;
    let ours = tree.read()?;
    let (mut results, mut conflicts) = (Versions::new(), BTreeSet::new());
    for (path, [base, before, theirs]) in sides {
        let ours = ours.get(&path).copied().flatten();
        let ancestor = if contains(repo, base, ours, before) { before } else { base };
        match merge(repo, ancestor, ours, theirs)? {
            Merged::Clean(result) if result == ours => {}
            Merged::Clean(result) => drop(results.insert(path, result)),
            Merged::Conflict => drop(conflicts.insert(path)),
        }
    }
    conflicts.extend(results.keys().filter(|path| tree.is_blocked(path, &results)).cloned());
    if !conflicts.is_empty() {
        bail!(Refusal::new(
            RefusalCode::ApplyConflict,
            format!("nothing was applied, as the job's change conflicts with yours in: {}", Reason::list(&conflicts)),
            "Undo or stash your edits to those files, or run the task again on what you have now.",
        ));
    }
    tree.write(&results)?;
    Ok(results.into_keys().collect())
}

/// Whether the working tree has lost any of a change that was applied, as after `git restore`. Edits on top of the
/// change are no loss.
pub fn is_undone(checkout: &Checkout, base: Oid, commit: Oid) -> Result<bool> {
    let repo = checkout.repo()?;
    let changes = repo.changes(base, commit)?;
    let ours = WorkingTree::new(checkout, changes.iter().map(|change| &change.path))?.read()?;
    // Restoring a file also takes away the uncommitted work that a snapshot holds.
    let committed = repo.raw().find_commit(base)?.parent_id(0).unwrap_or(base);
    for change in &changes {
        let ours = ours.get(&change.path).copied().flatten();
        let is_lost = match merge(&repo, change.old, ours, change.new)? {
            Merged::Clean(result) => result != ours,
            Merged::Conflict => ours == repo.entry(committed, &change.path)?,
        };
        if is_lost {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Each file that the patch concerns: at the base, as applied before, and as it is to be.
fn sides_of(repo: &Repo, patch: Patch) -> Result<BTreeMap<RepoPath, [Version; 3]>> {
    let mut sides = BTreeMap::new();
    for (side, commit) in [(1, patch.applied_before), (2, Some(patch.commit))] {
        for change in repo.changes(patch.base, commit.unwrap_or(patch.base))? {
            sides.entry(change.path).or_insert([change.old; 3])[side] = change.new;
        }
    }
    Ok(sides)
}

/// Some paths of the user's working tree.
struct WorkingTree<'a> {
    checkout: &'a Checkout,
    paths: BTreeSet<RepoPath>,
    /// Those that are on the disk.
    present: BTreeSet<RepoPath>,
    index: Index,
    _folder: TempDir,
}

impl<'a> WorkingTree<'a> {
    fn new<'p>(checkout: &'a Checkout, paths: impl Iterator<Item = &'p RepoPath>) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let index = Index::new(checkout.git(), folder.path().join("index"));
        let paths = paths.cloned().collect();
        Ok(Self { checkout, present: present_among(&checkout.top, &paths), paths, index, _folder: folder })
    }

    /// The user's versions of these files, as git would commit them.
    fn read(&self) -> Result<Versions> {
        const LIST: [&str; 4] = ["ls-files", "-z", "--stage", "-t"];
        let list = |command: GitCommand| parse_index(&command.run()?);
        let is_file =
            |path: &RepoPath| self.present.contains(path) && !files::is_folder(&path.under(&self.checkout.top));
        // Git needs the index's version to keep a mode or line endings, and for a file outside a sparse checkout.
        let mut known = list(self.checkout.git().command(LIST))?;
        known.retain(|row| self.paths.contains(&row.path) && (row.is_sparse || is_file(&row.path)));
        self.set(known.iter().map(|row| (&row.path, Some(row.entry))))?;
        self.index.stage(&self.present.iter().filter(|path| is_file(path)).collect::<Vec<_>>(), &[])?;
        Ok(list(self.index.command(&LIST))?.into_iter().map(|row| (row.path, Some(row.entry))).collect())
    }

    fn set<'p>(&self, versions: impl Iterator<Item = (&'p RepoPath, Version)>) -> Result<()> {
        let records = versions.filter_map(|(path, version)| Some(index_record(path, version?)));
        self.index.command(&["update-index", "-z", "--index-info"]).input_records(records).run().map(drop)
    }

    /// Whether something of the user's stands where a new file or one of its folders must go.
    fn is_blocked(&self, path: &RepoPath, results: &Versions) -> bool {
        let top = &self.checkout.top;
        let stays = |path: &RepoPath| results.get(path) != Some(&None);
        if !stays(path) {
            return false;
        }
        if let Some(obstacle) = files::obstacle(top, path) {
            return stays(&obstacle);
        }
        let inside = WalkDir::new(path.under(top)).follow_root_links(false).min_depth(1).into_iter().flatten();
        let mut inner_files = inside.filter(|entry| !entry.file_type().is_dir());
        inner_files.any(|file| file.path().strip_prefix(top).is_ok_and(|path| stays(&RepoPath::from_relative(path))))
    }

    /// Prepares every file beside the tree first, so that all that is left to fail is renames, which can be undone.
    fn write(&self, results: &Versions) -> Result<()> {
        let top = &self.checkout.top;
        let staging = tempfile::Builder::new().prefix(".grok-apply-").tempdir_in(top)?;
        let (new, old) = (staging.path().join("new"), staging.path().join("old"));
        let written: Vec<_> = results.iter().filter(|(_, version)| version.is_some()).map(|(path, _)| path).collect();
        self.set(results.iter().map(|(path, version)| (path, *version)))?;
        let prefix = format!("--prefix={}/new/", staging.path().file_name().unwrap_or_default().display());
        self.index.for_paths(&["checkout-index", &prefix], &written)?;
        fs::create_dir(&old)?;

        // Deepest first, since a folder that becomes a file goes after what it holds.
        let replaced = results.keys().rev().filter(|path| self.present.contains(path));
        let outward = replaced.enumerate().map(|(number, path)| (path.under(top), old.join(number.to_string())));
        let moves: Vec<_> = outward.chain(written.iter().map(|path| (path.under(&new), path.under(top)))).collect();
        for (count, (from, to)) in moves.iter().enumerate() {
            let Err(error) = rename(from, to) else { continue };
            let (taken_out, put_in) = moves[..count].split_at(count.min(moves.len() - written.len()));
            let undone = move_back(put_in).and_then(|()| {
                written.iter().for_each(|path| files::prune(top, &path.parent()));
                move_back(taken_out)
            });
            if let Err(stuck) = undone {
                bail!("{error:#}; then {stuck:#}; your own versions are in {}", staging.keep().join("old").display());
            }
            return Err(error.context("nothing was applied"));
        }
        results.keys().for_each(|path| files::prune(top, &path.parent()));
        Ok(())
    }
}

/// Where letter case does not count, both ends of a rename from `a` to `A` seem to exist. The folder's listing tells.
fn present_among(top: &Path, paths: &BTreeSet<RepoPath>) -> BTreeSet<RepoPath> {
    let mut spellings = BTreeMap::<_, Vec<_>>::new();
    for path in paths.iter().filter(|path| files::exists(top, path)) {
        spellings.entry(path.to_text().to_lowercase()).or_default().push(path.clone());
    }
    let is_listed = |path: &RepoPath| {
        let mut entries = fs::read_dir(path.parent().under(top)).into_iter().flatten().flatten();
        entries.any(|entry| entry.file_name().as_encoded_bytes() == path.name())
    };
    for twins in spellings.values_mut().filter(|spellings| spellings.len() > 1) {
        twins.retain(|path| files::folders_above(path).iter().chain([path]).all(is_listed));
    }
    spellings.into_values().flatten().collect()
}

fn move_back(moves: &[(PathBuf, PathBuf)]) -> Result<()> {
    moves.iter().rev().try_for_each(|(from, to)| rename(to, from))
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    let renamed = to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(from, to));
    renamed.with_context(|| format!("cannot move {} to {}", from.display(), to.display()))
}
