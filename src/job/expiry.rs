//! Whether a job's work has landed, and forgetting old jobs whose work has. Branches are left to `clean`.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::Serialize;

use super::trail::Trail;
use crate::checkout::{is_merged, is_undone};
use crate::contract::JobId;
use crate::git::{Checkout, Oid, Pin, Repo};
use crate::lane;
use crate::store::{self, Fate, Store};

const LIFETIME: Duration = Duration::from_hours(30 * 24);
/// Old jobs that have not landed stay for good, and asking git about them after every job would be a waste.
const INTERVAL: Duration = Duration::from_hours(24);

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum BranchState {
    Applied,
    Merged,
    Unapplied,
}

impl BranchState {
    /// The state of the work from `base` to `tip`, in a chain of resumes. Work that git cannot judge is unapplied.
    pub fn of(checkout: &Checkout, repo: &Repo, thread: &[Fate], trails: &[Trail], base: Oid, tip: Oid) -> Self {
        let is_at_tip = |trail: &Trail| trail.commit == Some(tip);
        let was_applied = thread.iter().zip(trails).any(|(fate, trail)| fate.is_applied && is_at_tip(trail));
        let judge = || -> Result<Self> {
            Ok(if is_merged(repo, base, tip)? {
                Self::Merged
            } else if was_applied && !is_undone(checkout, base, tip)? {
                Self::Applied
            } else {
                Self::Unapplied
            })
        };
        judge().unwrap_or(Self::Unapplied)
    }
}

/// The trail of each job in a chain of resumes.
pub fn trails_of(store: &Store, thread: &[Fate]) -> Result<Vec<Trail>> {
    thread.iter().map(|fate| Ok(store.load(&fate.job.id)?.unwrap_or_default())).collect()
}

/// Deletes the records, files and pins of these chains of resumes, apart from any that is unfinished or kept by now.
/// Returns the jobs that went.
pub fn forget<'a>(store: &Store, root: &Path, threads: impl Iterator<Item = &'a JobId>) -> Result<HashSet<JobId>> {
    let mut gone = HashSet::new();
    for thread in threads {
        for job in store.delete_thread(thread)? {
            crate::fs::remove(&store.files(&job).folder)?;
            gone.insert(job);
        }
    }
    // Consults can have run outside a repository.
    Repo::discover(root).map_or(Ok(()), |repo| repo.unpin(gone.iter().map(Pin::Job)))?;
    Ok(gone)
}

pub(super) fn expire_old_jobs(store: &Store, root: &Path, checkout: Option<&Checkout>) -> Result<()> {
    let stamp = store.project_file(root)?.with_extension("expired");
    let is_recent = stamp.metadata().and_then(|it| it.modified()).is_ok_and(|at| at + INTERVAL > SystemTime::now());
    let oldest_kept = store::now() - LIFETIME.as_millis() as i64;
    if is_recent || !store.has_job_unused_since(root, oldest_kept)? {
        return Ok(());
    }
    fs::write(stamp, "")?;
    let is_old = |Fate { job, used, is_kept, .. }: &Fate| {
        let has_kept_files = store.files(&job.id).folder.join(lane::KEPT).exists();
        job.ended.is_some_and(|ended| used.unwrap_or(ended) < oldest_kept) && !is_kept && !has_kept_files
    };
    let mut threads = store.threads(root)?;
    threads.retain(|_, thread| thread.iter().all(is_old) && has_landed(store, checkout, thread).unwrap_or(false));
    forget(store, root, threads.keys()).map(drop)
}

/// A result with no commit, such as an answer, has landed once it has been read.
fn has_landed(store: &Store, checkout: Option<&Checkout>, thread: &[Fate]) -> Result<bool> {
    let trails = trails_of(store, thread)?;
    if thread.iter().zip(&trails).any(|(fate, trail)| fate.used.is_none() && trail.commit.is_none()) {
        return Ok(false);
    }
    let work = trails.iter().filter_map(|it| it.branch.as_ref().zip(it.base.zip(it.commit)));
    for (branch, (base, commit)) in work.collect::<BTreeMap<_, _>>() {
        let Some(checkout) = checkout else { return Ok(false) };
        let repo = checkout.repo()?;
        // The job's own commit counts too, as its branch may have been deleted or moved off it.
        let is_landed = |tip| BranchState::of(checkout, &repo, thread, &trails, base, tip) != BranchState::Unapplied;
        if !is_landed(commit) || !repo.branch_tip(branch).is_none_or(is_landed) {
            return Ok(false);
        }
    }
    Ok(true)
}
