//! Trying the base's tests while the worker thinks, so that a slow suite is not waited for twice.
//!
//! The trial is a job of its own, like that of `init --check`, with its own lane and its own processes. It leaves its
//! results in the cache of trials, and its record is deleted when it has served.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;

use super::context::Run;
use super::expiry::forget;
use super::mailbox;
use super::spec::Spec;
use super::submit::submit_beside;
use super::trail::Trail;
use super::watch::EndWatch;
use crate::contract::{JobId, Outcome, Phase, Reason, ReasonCode, Task, TestRow};
use crate::git::Oid;
use crate::process::Cancel;
use crate::store::Store;

/// A quicker suite is not worth a second lane.
const QUICK_SECONDS: f64 = 3.0;
/// The worker's own test runs wait for the trial, and Grok gives a command two minutes.
const LONGEST_TURN_SECONDS: u64 = 90;

pub(super) struct BaseAhead {
    /// Dropping it tells the thread that the worker is done.
    worker_is_busy: Sender<()>,
    give_up: Cancel,
    thread: JoinHandle<Result<Option<String>>>,
    trial: JobId,
    store: Arc<Store>,
}

impl BaseAhead {
    /// `stop_worker` is raised if a project's first job turns out to lack a tool that its tests need.
    pub fn start(run: &Run, base: Oid, stop_worker: &Cancel) -> Result<Option<Self>> {
        let seconds = fs::read_to_string(seconds_file(run)?).ok().and_then(|text| text.parse::<f64>().ok());
        let mut spec = trial_of(&run.spec, base);
        if !spec.project.parallel_tests {
            spec.budget.test_timeout_seconds = spec.budget.test_timeout_seconds.min(LONGEST_TURN_SECONDS);
        }
        if seconds.is_some_and(|seconds| seconds < QUICK_SECONDS || seconds > spec.budget.test_timeout_seconds as f64) {
            return Ok(None);
        }
        let stop_worker = (seconds.is_none() && run.spec.task.resume.is_none()).then(|| stop_worker.clone());
        let give_up = run.cancel.child();
        let (store, cancel, trial) = (run.store.clone(), give_up.clone(), spec.id.clone());
        let head_start = Duration::from_secs(run.settings.base_trial_after_seconds);
        let (worker_is_busy, worker_is_done) = mpsc::channel();
        let thread = thread::spawn(move || match worker_is_done.recv_timeout(head_start) {
            Err(RecvTimeoutError::Timeout) => see_through(&store, &spec, &cancel, stop_worker),
            _ => Ok(None),
        });
        Ok(Some(Self { worker_is_busy, give_up, thread, trial, store: run.store.clone() }))
    }

    /// Waits for a trial whose tests have begun, and gives up any other. Returns why the worker was stopped, if it was.
    pub fn finish(self, is_needed: bool) -> Option<Reason> {
        drop(self.worker_is_busy);
        let job = self.store.job(&self.trial).ok().flatten();
        if !is_needed || job.is_none_or(|job| job.progress.phase != Some(Phase::Testing)) {
            self.give_up.cancel();
        }
        let outcome = self.thread.join().ok()?;
        let line = outcome.inspect_err(|error| tracing::warn!("the base was not tried ahead: {error:#}")).ok()??;
        let detail = format!("the worker was stopped early, since the tests cannot start at the base: {line}");
        Some(Reason::new(ReasonCode::TestsCannotRun, detail))
    }
}

/// Notes how long a trial of the base would take, going by these runs. Where no test is named, none is needed.
pub(super) fn note_seconds(run: &Run, rows: &[TestRow]) {
    if !rows.is_empty() && rows.iter().all(|row| row.outcome != Outcome::NotRun) {
        let names_tests = rows.iter().any(|row| row.exit_code_only.is_none());
        let seconds = if names_tests { rows.iter().filter_map(|row| row.seconds).sum() } else { 0.0 };
        let _ = seconds_file(run).map(|file| fs::write(file, seconds.to_string()));
    }
}

fn seconds_file(run: &Run) -> Result<PathBuf> {
    Ok(run.store.project_file(&run.spec.root)?.with_extension("seconds"))
}

fn trial_of(job: &Spec, base: Oid) -> Spec {
    let id = JobId::random();
    let task = Task { test_commands: job.task.test_commands.clone(), ..Task::default() };
    Spec { thread: id.clone(), id, task, base: Some(base), owner: None, warnings: Vec::new(), ..job.clone() }
}

/// Returns the line that tells of a missing tool, if the worker was stopped for it.
fn see_through(store: &Store, spec: &Spec, cancel: &Cancel, stop_worker: Option<Cancel>) -> Result<Option<String>> {
    let mut supervisor = submit_beside(store, spec)?;
    EndWatch::new(cancel).until_one_ends(store, [&spec.id], Duration::MAX);
    if cancel.is_cancelled() {
        mailbox::cancel(store, &spec.id)?;
    }
    supervisor.exit_watcher()();
    supervisor.finish()?;
    let missing_tool = store.load::<Trail>(&spec.id)?.and_then(|trail| trail.missing_tool);
    forget(store, &spec.root, [&spec.id].into_iter())?;
    Ok(missing_tool.zip(stop_worker).map(|(line, stop_worker)| {
        stop_worker.cancel();
        line
    }))
}
