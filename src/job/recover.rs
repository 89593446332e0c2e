//! Ending a job however it went: by its supervisor, or by whoever next finds that supervisor dead.

use std::fs;

use anyhow::Result;

use super::history::History;
use super::{Spec, Trail, branch};
use crate::contract::{JobId, Reason, ReasonCode, Receipt, Status};
use crate::git::Checkout;
use crate::grok;
use crate::lane::{Commit, Lane};
use crate::process::{self, FileLock};
use crate::store::{Job, Store};

pub(super) enum Ending {
    /// The receipt is complete.
    Judged,
    Cancelled,
    Failed(Reason),
}

/// Whether a process holds the job's lock. If that cannot be told, the job is left alone.
pub fn is_supervised(store: &Store, job: &JobId) -> bool {
    FileLock::is_held(&store.files(job).lock()).unwrap_or(true)
}

/// The unfinished jobs of all projects, oldest first, once the dead ones have been wound up.
pub fn living(store: &Store) -> Result<Vec<Job>> {
    let mut jobs = store.unfinished()?.into_iter().map(|job| settle(store, job)).collect::<Result<Vec<_>>>()?;
    jobs.retain(|job| !job.status.has_ended());
    Ok(jobs)
}

/// The job as it truly stands: one whose supervisor has died is wound up first.
pub fn settle(store: &Store, job: Job) -> Result<Job> {
    if job.status.has_ended() || is_supervised(store, &job.id) {
        return Ok(job);
    }
    let files = store.files(&job.id);
    process::create_private_dir(&files.folder)?;
    let _lock = FileLock::acquire(&files.lock())?;
    // It may have ended just after its row was read, or another process may have got here first.
    let job = store.job(&job.id)?.unwrap_or(job);
    let Some(spec) = store.load::<Spec>(&job.id)?.filter(|_| !job.status.has_ended()) else { return Ok(job) };

    let mut warnings = spec.warnings.clone();
    let mut trail: Trail = store.load(&job.id)?.unwrap_or_default();
    warnings.extend(trail.base_warnings.iter().cloned());
    store.set_takes_messages(&job.id, false)?;
    warnings.extend(store.take_messages(&job.id)?.iter().map(|message| grok::undelivered(&message.text)));
    let receipt = Receipt { job_id: job.id.clone(), warnings, usage: job.progress.usage.clone(), ..Receipt::default() };
    let phase = job.progress.phase.map_or("queued", |phase| phase.as_str());
    let reason = Reason::new(ReasonCode::Interrupted, format!("the job's supervisor died while it was {phase}"));
    store.finish(&wind_up(store, &spec, &mut trail, receipt, Ending::Failed(reason)))?;
    Ok(store.job(&job.id)?.unwrap_or(job))
}

/// Ends the job's processes, saves any work that is not yet on its branch, and completes the receipt.
pub(super) fn wind_up(store: &Store, spec: &Spec, trail: &mut Trail, mut receipt: Receipt, ending: Ending) -> Receipt {
    process::reap(&spec.id);
    if let Some(temp) = &trail.temp {
        let _ = fs::remove_dir_all(temp);
    }
    (receipt.status, receipt.reasons) = match ending {
        Ending::Judged => return receipt,
        Ending::Cancelled => (Status::Cancelled, Vec::new()),
        Ending::Failed(reason) => (Status::Failed, vec![reason]),
    };
    receipt.next = None;
    if spec.kind.writes() {
        let saved = save_lane(store, spec, trail, &mut receipt);
        let repo = spec.repository().and_then(Checkout::repo);
        let described = repo.and_then(|repo| branch::describe(&repo, &store.files(&spec.id), trail, &[], &mut receipt));
        if let Err(error) = saved.and(described) {
            receipt
                .reasons
                .push(Reason::new(ReasonCode::Interrupted, format!("the work could not be saved: {error:#}")));
        }
    }
    let can_go_on = trail.branch.is_some() || receipt.usage.as_ref().is_some_and(|usage| usage.turns > 0);
    receipt.hint = can_go_on.then(|| format!("To go on from here, send a task with `resume`: \"{}\".", spec.id));
    receipt
}

/// Commits the lane only if the worker had it: at other times it shows the base, a control tree or tests' leavings.
fn save_lane(store: &Store, spec: &Spec, trail: &mut Trail, receipt: &mut Receipt) -> Result<()> {
    let Some(mut lane) = trail.lane.as_ref().map(|root| Lane::reopen(root, &spec.id)).transpose()?.flatten() else {
        return Ok(());
    };
    let path = lane.path().to_string_lossy().into_owned();
    if lane.is_with_worker() {
        // If the commit fails, this is where the work stays.
        receipt.worktree_path = Some(path.clone());
        let checkout = spec.repository()?;
        let scope = History::load(store, spec)?.scope(&checkout.prefix)?;
        let (message, files) = (branch::commit_message(spec), store.files(&spec.id));
        let work = lane.commit(&Commit { message: &message, scope: &scope, keep_in: &files.folder, setup: None })?;
        receipt.reasons.extend(work.findings);
        receipt.warnings.extend(work.warnings);
        branch::publish(store, spec, &checkout.repo()?, trail, work.commit)?;
    }
    receipt.worktree_path = trail.commit.as_ref().map(|_| path);
    lane.release()
}
