//! Taking turns across all of the user's bridge processes.
//!
//! A job starts when fewer than the limit of its class were submitted before it and are alive. That keeps the
//! order and the limit with no state but the rows themselves.

use std::time::Duration;

use anyhow::{Context, Result};

use super::context::Run;
use super::{EndWatch, recover};
use crate::contract::Phase;
use crate::process;

const READ_JOBS_PER_WRITE_JOB: usize = 4;

pub(super) fn wait_for_turn(run: &Run, mut before_waiting: impl FnMut() -> Result<()>) -> Result<()> {
    let writes = run.spec.kind.writes();
    let limit = usize::from(run.settings.concurrency.get()) * if writes { 1 } else { READ_JOBS_PER_WRITE_JOB };
    let mut watch = None;
    loop {
        run.require_not_cancelled()?;
        let mut earlier = Vec::new();
        for job in run.store.unfinished()?.into_iter().take_while(|job| job.id != run.spec.id) {
            if run.store.files(&job.id).is_supervised() {
                earlier.push(job);
            } else if job.thread == run.spec.thread {
                // This job goes on from that one's work, which must first be on the branch.
                recover::settle(&run.store, job)?;
            }
        }
        let same_class: Vec<_> = earlier.iter().filter(|job| job.kind.writes() == writes).take(limit).collect();
        let (blockers, cause) = match earlier.iter().rfind(|job| job.thread == run.spec.thread) {
            Some(job) => (vec![job], format!("job {} of the same conversation", job.id)),
            None if same_class.len() == limit => (same_class, format!("one of {limit} earlier jobs")),
            None => break,
        };
        let watch = watch.get_or_insert_with(|| {
            run.journal.phase(Phase::Queued);
            EndWatch::new(&run.cancel)
        });
        run.journal.waiting(format!("waiting for {cause}"));
        before_waiting()?;
        watch.until_one_ends(&run.store, blockers.iter().map(|job| &job.id), Duration::MAX);
    }
    // Only now, so that a queued job costs no second process.
    process::post_guard(&[recover::COMMAND, run.spec.id.as_str()]).context("cannot start the job's guard")?;
    process::adopt_orphans()?;
    run.journal.phase(Phase::Preparing);
    Ok(())
}
