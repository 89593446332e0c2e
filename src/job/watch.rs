//! Waiting for jobs to end, without polling: a thread blocks on each one's lock.

use std::collections::HashSet;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use crate::contract::JobId;
use crate::process::{Cancel, FileLock};
use crate::store::Store;

pub struct Watch {
    watched: HashSet<JobId>,
    /// Carries the job whose lock came free, or `None` on cancellation.
    sender: Sender<Option<JobId>>,
    woken: Receiver<Option<JobId>>,
}

impl Watch {
    pub fn new(cancel: &Cancel) -> Self {
        let (sender, woken) = mpsc::channel();
        let cancelled = sender.clone();
        cancel.on_cancel(move || drop(cancelled.send(None)));
        Self { watched: HashSet::new(), sender, woken }
    }

    /// Returns when a job that was ever passed here ends, on cancellation, or after `timeout`.
    pub fn until_one_ends<'a>(&mut self, store: &Store, jobs: impl IntoIterator<Item = &'a JobId>, timeout: Duration) {
        for job in jobs.into_iter().filter(|job| self.watched.insert((*job).clone())) {
            let (job, lock, sender) = (job.clone(), store.files(job).lock(), self.sender.clone());
            std::thread::spawn(move || {
                let _ = FileLock::wait_until_free(&lock);
                let _ = sender.send(Some(job));
            });
        }
        // Whoever winds up a dead job takes its lock again, so the job may need watching once more.
        if let Ok(Some(job)) = self.woken.recv_timeout(timeout) {
            self.watched.remove(&job);
        }
    }
}
