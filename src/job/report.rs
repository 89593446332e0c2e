//! A job's receipt as it stands now.

use anyhow::{Context, Result};

use super::Trail;
use crate::contract::{Phase, Receipt, Status};
use crate::lane;
use crate::store::{self, Job, Store};

pub fn receipt(store: &Store, job: &Job) -> Result<Receipt> {
    if !job.status.has_ended() {
        return Ok(so_far(job));
    }
    let mut receipt: Receipt = store.load(&job.id)?.context("the job's receipt is missing from the store")?;
    if receipt.worktree_path.is_some() {
        let lane = store.load::<Trail>(&job.id)?.and_then(|trail| trail.lane);
        receipt.worktree_path.take_if(|_| !lane.is_some_and(|lane| lane::shows(&lane, &job.id)));
    }
    Ok(receipt)
}

fn so_far(job: &Job) -> Receipt {
    let progress = job.progress.clone();
    Receipt {
        job_id: job.id.clone(),
        status: job.status,
        phase: progress.phase.or((job.status == Status::Queued).then_some(Phase::Queued)),
        activity: progress.activity,
        quiet_seconds: Some(store::seconds_between(job.active, store::now())),
        quiet_because: progress.waiting_for,
        usage: progress.usage,
        hint: Some("The job goes on. Wait for it with grok_agent_poll, or `grok-delegate show --wait`.".to_owned()),
        ..Receipt::default()
    }
}
