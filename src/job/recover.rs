//! Winding up a job whose supervisor has died.
//!
//! That takes git and the project's filters, so it runs in a process of its own, in which git has a time limit. The
//! supervisor's guard starts that process. If the guard died too, whoever next reads the job or its project does.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::ending::{Ending, wind_up};
use super::handover::{SupervisorReply, answer};
use super::spec::Spec;
use super::trail::Trail;
use crate::contract::{JobId, Reason, ReasonCode, Receipt, Status};
use crate::grok;
use crate::process::{self, Cancel, FileLock, JOB_MARKER};
use crate::settings::Home;
use crate::store::{Job, Store, Stored};

/// The hidden command that runs [`recover`].
pub(super) const COMMAND: &str = "recover";

/// The job as it truly stands: one whose supervisor has died is wound up first.
pub fn settle(store: &Store, job: Job) -> Result<Job> {
    if job.status.has_ended() || store.files(&job.id).is_supervised() {
        return Ok(job);
    }
    // It may have ended just after its row was read.
    let reread = || store.job(&job.id).map(|job| job.filter(|job| job.status.has_ended()));
    if let Some(ended) = reread()? {
        return Ok(ended);
    }
    let mut recovery = process::detached_self()?;
    recovery.args([COMMAND, job.id.as_str()]).current_dir(store.folder()).env_remove(JOB_MARKER).stderr(Stdio::null());
    let said = recovery.output().context("cannot start to wind up a dead job")?.stdout;
    if let Ok(Err(refusal)) = serde_json::from_slice::<SupervisorReply>(&said) {
        bail!(refusal);
    }
    reread()?.with_context(|| format!("job {} has died, and could not be wound up", job.id))
}

/// Like [`settle`], for one job among many. A dead job that cannot be wound up counts as failed, and fails no other.
pub fn settle_or_fail(store: &Store, job: Job) -> Job {
    settle(store, job.clone()).unwrap_or_else(|error| {
        tracing::debug!("{error:#}");
        Job { status: Status::Failed, ..job }
    })
}

/// The recovery process. `sessions` are those that the supervisor's children led when it died.
pub fn recover(id: &JobId, sessions: &[u32]) {
    answer(&end_dead_job(id, sessions).map(|()| id.clone()).map_err(Into::into));
    process::exit_with_own_tools();
}

fn end_dead_job(id: &JobId, sessions: &[u32]) -> Result<()> {
    process::contain_own_tools()?;
    process::limit_tools(Duration::ZERO, &Cancel::default());
    let state = Home::locate()?.state;
    let files = crate::store::JobFiles::new(&state, id);
    // Shared, so that the job still reads as dead and its readers wait here for the outcome.
    let _supervisor_has_gone = FileLock::share(&files.lock())?;
    // Before the store is opened, which may fail on a disk that these very processes are filling.
    process::reap(id, sessions);

    let store = Store::open(&state)?;
    process::create_private_dir(&files.folder)?;
    let _turn = FileLock::acquire(&files.recovery_lock())?;
    let Some(job) = store.job(id)?.filter(|job| !job.status.has_ended()) else { return Ok(()) };
    store.finish(&interrupted(&store, &job)?)
}

fn interrupted(store: &Store, job: &Job) -> Result<Receipt> {
    let phase = job.progress.phase.map_or("queued", |phase| phase.into_str());
    let reason = Reason::new(ReasonCode::Interrupted, format!("the job's supervisor died while it was {phase}"));
    let mut receipt = Receipt { job_id: job.id.clone(), usage: job.progress.usage.clone(), ..Receipt::default() };
    let (spec, mut trail) = match (store.read::<Spec>(&job.id)?, store.read::<Trail>(&job.id)?) {
        (Stored::Newer(refusal), _) | (_, Stored::Newer(refusal)) => bail!(refusal),
        (Stored::Read(spec), Stored::Read(trail)) => (spec, trail),
        (Stored::Read(spec), Stored::Absent) => (spec, Trail::default()),
        // The next job in its lane saves whatever is there.
        _ => return Ok(Receipt { status: Status::Failed, reasons: vec![reason], ..receipt }),
    };
    receipt.warnings = [&spec.warnings[..], &trail.base_warnings].concat();
    // On a full disk these fail, and the job must end all the same.
    let messages = store.set_takes_messages(&job.id, false).and_then(|()| store.take_messages(&job.id));
    receipt.warnings.extend(messages.iter().flatten().map(|message| grok::undelivered(&message.text)));
    Ok(wind_up(store, &spec, &mut trail, receipt, Ending::Failed(reason)))
}
