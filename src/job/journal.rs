//! What a running job is doing: the latest in the store, for waiters, and all of it in the `events` part.

use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::Result;

use crate::contract::{JobId, Part, Phase, Usage};
use crate::secrets::redact_known;
use crate::store::{JobProgress, Store};

pub(super) struct Journal {
    store: Arc<Store>,
    job: JobId,
    events: File,
    started: Instant,
    progress: Mutex<JobProgress>,
}

impl Journal {
    pub fn new(store: &Arc<Store>, job: &JobId) -> Result<Self> {
        let events = File::create(store.files(job).part(Part::Events))?;
        Ok(Self { store: store.clone(), job: job.clone(), events, started: Instant::now(), progress: Mutex::default() })
    }

    pub fn phase(&self, phase: Phase) {
        self.log(phase.into_str());
        self.update(|progress| {
            *progress = JobProgress { phase: Some(phase), usage: progress.usage.take(), ..JobProgress::default() }
        });
    }

    pub fn activity(&self, activity: String) {
        let activity = redact_known(&activity).into_owned();
        self.log(&activity);
        self.update(|progress| (progress.activity, progress.waiting_for) = (Some(activity), None));
    }

    pub fn waiting(&self, cause: String) {
        self.update(|progress| progress.waiting_for = Some(redact_known(&cause).into_owned()));
    }

    pub fn usage(&self, usage: Usage) {
        self.update(|progress| progress.usage = Some(usage));
    }

    pub fn sign_of_life(&self) {
        self.update(|_| {});
    }

    pub fn log(&self, event: &str) {
        let line = format!("{:9.3}s {}\n", self.started.elapsed().as_secs_f64(), event.replace('\n', " "));
        let _ = (&self.events).write_all(line.as_bytes());
    }

    /// A failure to store the progress is only logged, because the job itself can go on.
    fn update(&self, change: impl FnOnce(&mut JobProgress)) {
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut progress);
        if let Err(error) = self.store.set_progress(&self.job, &progress) {
            tracing::warn!("cannot store the job's progress: {error:#}");
        }
    }
}
