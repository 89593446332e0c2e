//! Rebuilding a lane's saved state when it is lost, damaged, or in another version's format.
//!
//! That state is only a cache. A tracked file is compared with the commit that the lane shows. An untracked one is the
//! bridge's if it has not been written since the bridge last left the lane.

use std::collections::HashSet;
use std::fs::Metadata;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::linked;
use super::slot::{LaneRecord, Slot};
use super::working_copy::{Tracked, WorkingCopy};
use crate::contract::RepoPath;
use crate::ecosystem::{self, Byproduct};
use crate::fs::{self, TreeState};

/// The lane as the bridge last left it.
pub fn load_or_rebuild(slot: &Slot, record: &LaneRecord, provided: &HashSet<RepoPath>) -> Result<WorkingCopy> {
    if let Some(copy) = WorkingCopy::load(slot, record) {
        return Ok(copy);
    }
    let commit = record.shown_commit().context("nothing tells which commit the lane shows")?;
    let mut copy = WorkingCopy::new(slot, record)?;
    let paths = copy.assume_shown(commit, &linked::index(record))?;
    let mut tracked = Tracked::default();
    let (intact, other): (Vec<_>, Vec<_>) =
        paths.iter().partition(|path| tracked.is_identical(&copy, path).unwrap_or_default());
    copy.note(intact);
    copy.stat_cache.expect(other);
    note_untouched(&mut copy.stat_cache, slot, record, provided);
    // There is no telling whether all that the set-up commands made is still there.
    copy.needs_setup = true;
    Ok(copy)
}

/// Adds the files that the bridge made and that no one has written since. Caches and dependencies are not listed.
pub fn note_untouched(stat_cache: &mut TreeState, slot: &Slot, record: &LaneRecord, provided: &HashSet<RepoPath>) {
    let listed = linked::read_inventory(&slot.working_copy_file());
    let is_untouched = |path: &RepoPath, metadata: &Metadata| match &listed {
        Some(listed) => listed.vouches_for(path, metadata),
        None => fs::changed_at(metadata) < record.settled_at.unwrap_or(record.used_at),
    };
    let (known, mut untouched) = (stat_cache.paths().collect::<HashSet<_>>(), Vec::new());
    let walk = WalkDir::new(&record.path).min_depth(1).into_iter().filter_entry(|entry| {
        let path = RepoPath::from_relative(entry.path().strip_prefix(&record.path).unwrap_or(entry.path()));
        if known.contains(&path) {
            return true;
        }
        let is_ours = path.name() != b".git"
            && !provided.contains(&path)
            && entry.path().symlink_metadata().is_ok_and(|metadata| is_untouched(&path, &metadata))
            && ecosystem::folder_byproduct(entry.path()) != Some(Byproduct::Cache);
        untouched.extend(is_ours.then_some(path));
        is_ours
    });
    walk.for_each(drop);
    stat_cache.note(&record.path, &untouched);
}
