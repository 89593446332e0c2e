//! Putting a job's change into the working tree. Only a person at a terminal does this.

use anyhow::{Result, bail};
use serde::Serialize;

use super::Bridge;
use crate::checkout::{self, Patch};
use crate::contract::{JobId, Refusal, RefusalCode, Status};
use crate::git::{Checkout, Oid, Repo};
use crate::job::Trail;
use crate::process::FileLock;
use crate::store::Job;

#[derive(Debug, Serialize)]
pub struct Applied {
    pub job_id: JobId,
    /// Empty if the working tree had the change already.
    pub changed_files: Vec<String>,
    /// The commands that install the dependencies which the change declares.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub install: Vec<String>,
}

impl Bridge {
    /// Applies the commit that was judged, wherever its branch has been moved since.
    pub fn apply(&self, id: &JobId, force: bool, is_interrupted: &dyn Fn() -> bool) -> Result<Applied> {
        let job = self.job(id)?;
        let trail: Trail = self.store.load(id)?.unwrap_or_default();
        let (base, commit) = require_work(&job, &trail, force)?;
        let checkout = Checkout::discover(&job.root)?;
        let repo = checkout.repo()?;
        if !repo.has_commit(base) || !repo.has_commit(commit) {
            bail!(Refusal::new(
                RefusalCode::NothingToApply,
                format!("the branch of job {id} was deleted, and git no longer has its commit"),
                "Run the task again.",
            ));
        }
        let _turn = FileLock::acquire(&self.store.project_file(&checkout.top)?.with_extension("apply"))?;
        let applied_before = self.applied_before(&job, &repo)?;
        let changed = checkout::apply(&checkout, Patch { base, commit, applied_before }, is_interrupted)?;
        self.note(self.store.mark_applied(id));
        let changed_files: Vec<_> = changed.iter().map(ToString::to_string).collect();
        let install = crate::ecosystem::install_commands(&checkout.top, &changed_files);
        Ok(Applied { job_id: job.id, changed_files, install })
    }

    /// The commit of the last job before this one, in its chain of resumes, that was applied.
    fn applied_before(&self, job: &Job, repo: &Repo) -> Result<Option<Oid>> {
        let mut fates = self.store.fates_of_thread(&job.thread)?.into_iter();
        let Some(earlier) = fates.rfind(|fate| fate.is_applied && fate.job.sequence < job.sequence) else {
            return Ok(None);
        };
        let commit = self.store.load::<Trail>(&earlier.job.id)?.and_then(|trail| trail.commit);
        Ok(commit.filter(|commit| repo.has_commit(*commit)))
    }
}

/// The job's base and commit.
fn require_work(job: &Job, trail: &Trail, force: bool) -> Result<(Oid, Oid), Refusal> {
    let (id, status) = (&job.id, job.status);
    if !status.has_ended() {
        let hint = format!("Wait for it with `grok-delegate show {id} --wait`.");
        return Err(Refusal::new(RefusalCode::JobNotEnded, format!("job {id} is still {status}"), hint));
    }
    let Some(work) = trail.base.zip(trail.commit) else {
        let hint = format!("See why with `grok-delegate show {id}`.");
        return Err(Refusal::new(RefusalCode::NothingToApply, format!("job {id} changed nothing"), hint));
    };
    if status != Status::Ok && !force {
        let hint = format!("See why with `grok-delegate show {id}`. To apply it all the same, add --force.");
        return Err(Refusal::new(RefusalCode::JobNotOk, format!("job {id} is {status}, not ok"), hint));
    }
    Ok(work)
}
