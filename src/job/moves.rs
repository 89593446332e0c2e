//! Following a repository that has been moved or renamed.
//!
//! The store knows a project by its path. The repository knows its jobs by their pins and branches, which a clone does
//! not get. So jobs have moved here if this repository has their refs, and the one at their own path has none of them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::spec::Spec;
use crate::git::{Checkout, Pin, Repo};
use crate::lane;
use crate::store::{Job, Store, Stored};

/// Gives the project at `root` the jobs and lanes that it had at an earlier path.
pub fn follow_moves(store: &Store, root: &Path) -> Result<()> {
    let Ok(repo) = Repo::discover(root) else { return Ok(()) };
    lane::mend_linked(repo.raw().commondir())?;
    let mut elsewhere = BTreeMap::<_, Vec<_>>::new();
    for job in store.jobs_elsewhere(root, &repo.pinned_jobs()?, &repo.job_branches()?)? {
        elsewhere.entry(job.root.clone()).or_default().push(job);
    }
    for (old_root, jobs) in elsewhere {
        let Some(newest) = jobs.last() else { continue };
        let Some(old) = store.load::<Spec>(&newest.id)?.and_then(|spec| spec.checkout) else { continue };
        let old_repo = old.repo().ok().filter(|_| old_root.exists());
        // A job that ends with no commit loses its pin, but not in a copy that was made while it ran.
        let has_work = jobs.iter().any(|job| job.branch.is_some());
        if old_repo.as_ref().is_some_and(|repo| !has_work || jobs.iter().any(|job| has_ref_of(repo, job))) {
            continue;
        }
        let checkout = Checkout::discover(root)?;
        if checkout.prefix != old.prefix {
            continue;
        }
        let mut moved: Vec<_> = store.threads(&old_root)?.into_values().flatten().map(|fate| fate.job).collect();
        if old_repo.is_some() {
            // Another repository has taken the old path, and may have jobs and lanes of its own.
            moved.retain(|job| jobs.iter().any(|ours| ours.thread == job.thread));
        } else {
            lane::follow_move(store.folder(), &old_root, &checkout, |job| store.is_unfinished(job))?;
        }
        // The rows come last, so that a move which is interrupted is found again.
        for job in &moved {
            if let Stored::Read(spec) = store.read::<Spec>(&job.id)? {
                store.save(&job.id, &Spec { root: root.to_owned(), checkout: Some(checkout.clone()), ..spec })?;
            }
        }
        store.move_jobs(&moved, root)?;
    }
    Ok(())
}

fn has_ref_of(repo: &Repo, job: &Job) -> bool {
    repo.pinned(Pin::Job(&job.id)).or_else(|| repo.branch_tip(job.branch.as_ref()?)).is_some()
}
