//! Three-way merges of single files, and what they tell about whether a branch's work has landed.

use anyhow::Result;
use git2::MergeFileInput;

use crate::git::{Change, Entry, Oid, Repo};

/// How far back from the user's branches a squashed merge is looked for.
const MOST_COMMITS: usize = 2_000;
const MAIN_BRANCHES: [&str; 3] = ["refs/heads/main", "refs/heads/master", "refs/remotes/origin/HEAD"];

/// A file as one side has it; `None` if that side has no such file.
pub type Version = Option<Entry>;

#[derive(Debug, PartialEq)]
pub enum FileMerge {
    Clean(Version),
    Conflict,
}

/// Merges the changes that `ours` and `theirs` each made to `ancestor`.
pub fn merge(repo: &Repo, ancestor: Version, ours: Version, theirs: Version) -> Result<FileMerge> {
    if let Some(version) = pick(ancestor, ours, theirs) {
        return Ok(FileMerge::Clean(version));
    }
    let is_file = |entry: &Entry| !entry.is_symlink() && !entry.is_submodule() && !entry.is_tree();
    let [Some(ancestor), Some(ours), Some(theirs)] = [ancestor, ours, theirs].map(|side| side.filter(is_file)) else {
        return Ok(FileMerge::Conflict);
    };
    let id = match pick(ancestor.id, ours.id, theirs.id) {
        Some(id) => Some(id),
        None => merge_lines(repo, [ancestor.id, ours.id, theirs.id])?,
    };
    let merged = id.zip(pick(ancestor.mode, ours.mode, theirs.mode));
    Ok(merged.map_or(FileMerge::Conflict, |(id, mode)| FileMerge::Clean(Some(Entry { id, mode }))))
}

/// Whether `ours` already has the change from `ancestor` to `theirs`.
pub fn contains(repo: &Repo, ancestor: Version, ours: Version, theirs: Version) -> bool {
    merge(repo, ancestor, ours, theirs).is_ok_and(|merged| merged == FileMerge::Clean(ours))
}

/// The side that changed, unless both did in different ways.
fn pick<T: PartialEq>(ancestor: T, ours: T, theirs: T) -> Option<T> {
    if ours == ancestor { Some(theirs) } else { (theirs == ancestor || theirs == ours).then_some(ours) }
}

fn merge_lines(repo: &Repo, ids: [Oid; 3]) -> Result<Option<Oid>> {
    let blobs = [repo.blob(ids[0])?, repo.blob(ids[1])?, repo.blob(ids[2])?];
    if blobs.iter().any(git2::Blob::is_binary) {
        return Ok(None);
    }
    let [ancestor, ours, theirs] = blobs.each_ref().map(|blob| {
        let mut input = MergeFileInput::new();
        input.content(blob.content());
        input
    });
    let result = git2::merge_file(&ancestor, &ours, &theirs, None)?;
    Ok(result.is_automergeable().then(|| repo.raw().blob(result.content())).transpose()?)
}

/// Whether the work from `base` to `tip` is in the history of the current or the main branch: merged, rebased or
/// squashed.
pub fn is_merged(repo: &Repo, base: Oid, tip: Oid) -> Result<bool> {
    let mut history = repo.raw().revwalk()?;
    // A detached `HEAD` does not count: the user may only be looking at the job's commit.
    let current = (!repo.raw().head_detached()?).then_some("HEAD");
    for target in current.into_iter().chain(MAIN_BRANCHES).filter_map(|name| repo.resolve(name)) {
        if target == tip || repo.raw().graph_descendant_of(target, tip)? {
            return Ok(true);
        }
        history.push(target)?;
    }
    history.hide(base)?;
    let changes = repo.changes(base, tip)?;
    let holds = |commit: Oid, change: &Change| {
        let version = repo.entry(commit, &change.path).map(|entry| entry.filter(|entry| !entry.is_tree()));
        version.is_ok_and(|version| contains(repo, change.old, version, change.new))
    };
    let holds_all = |commit: Oid| changes.iter().all(|change| holds(commit, change));
    // Some commit must have brought the change in. Otherwise a job that reverts a feature branch's edit would count as
    // merged into a main branch that never had the edit.
    let brings_it_in =
        |commit: Oid| !repo.raw().find_commit(commit).and_then(|it| it.parent_id(0)).is_ok_and(holds_all);
    Ok(history.take(MOST_COMMITS).flatten().any(|commit| holds_all(commit) && brings_it_in(commit)))
}
