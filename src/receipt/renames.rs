//! Pairs deleted files with added ones, so that a move reads as a move.

use std::collections::HashMap;

use anyhow::Result;
use git2::{Delta, DiffFindOptions, Index, IndexEntry, IndexTime};

use crate::contract::RepoPath;
use crate::git::{Change, Entry, Repo};

/// Each deleted file is compared with each added one; past this many pairs only unedited moves are found.
const MOST_COMPARISONS: usize = 40_000;

pub(super) type FileVersion<'a> = (&'a RepoPath, Entry);

/// Where each moved file came from, by its new path.
pub(super) fn find<'a>(repo: &Repo, changes: &'a [Change]) -> HashMap<&'a RepoPath, FileVersion<'a>> {
    let only = |change: &'a Change, side: Option<Entry>, other: Option<Entry>| {
        side.filter(|entry| other.is_none() && !entry.is_symlink() && !entry.is_submodule())
            .map(|entry| (&change.path, entry))
    };
    let mut deleted = HashMap::<_, Vec<FileVersion>>::new();
    for side in changes.iter().rev().filter_map(|change| only(change, change.old, change.new)) {
        deleted.entry(side.1.id).or_default().push(side);
    }
    let (mut sources, mut added) = (HashMap::new(), Vec::new());
    for (path, entry) in changes.iter().filter_map(|change| only(change, change.new, change.old)) {
        match deleted.get_mut(&entry.id).and_then(Vec::pop) {
            Some(source) => drop(sources.insert(path, source)),
            None => added.push((path, entry)),
        }
    }
    let deleted: Vec<_> = deleted.into_values().flatten().collect();
    if (1..=MOST_COMPARISONS).contains(&(deleted.len() * added.len())) {
        // If libgit2 refuses a name, the moves are shown as deletions and additions, which is still right.
        sources.extend(similar_files(repo, &deleted, &added).unwrap_or_default());
    }
    sources
}

fn similar_files<'a>(
    repo: &Repo,
    deleted: &[FileVersion<'a>],
    added: &[FileVersion<'a>],
) -> Result<Vec<(&'a RepoPath, FileVersion<'a>)>> {
    let mut diff = repo.raw().diff_index_to_index(&index_of(repo, deleted)?, &index_of(repo, added)?, None)?;
    diff.find_similar(Some(DiffFindOptions::new().renames(true)))?;
    let named = |sides: &[FileVersion<'a>], file: git2::DiffFile| {
        sides.iter().copied().find(|(path, _)| Some(path.as_bytes()) == file.path_bytes())
    };
    let moves = diff.deltas().filter(|delta| delta.status() == Delta::Renamed);
    Ok(moves.filter_map(|delta| Some((named(added, delta.new_file())?.0, named(deleted, delta.old_file())?))).collect())
}

fn index_of(repo: &Repo, sides: &[FileVersion]) -> Result<Index> {
    let mut index = Index::new_ext(repo.raw().object_format())?;
    let never = IndexTime::new(0, 0);
    for (path, entry) in sides {
        index.add(&IndexEntry {
            path: path.as_bytes().to_vec(),
            id: entry.id,
            mode: entry.mode as u32,
            ctime: never,
            mtime: never,
            dev: 0,
            ino: 0,
            uid: 0,
            gid: 0,
            file_size: 0,
            flags: 0,
            flags_extended: 0,
        })?;
    }
    Ok(index)
}
