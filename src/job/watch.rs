//! Waiting for jobs to end, without polling.
//!
//! A thread blocks on a job's lock, and cannot be called back. So all waiters of a process share one for each job.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::contract::JobId;
use crate::process::{Cancel, FileLock};
use crate::store::Store;

/// The locks on which a thread is blocked.
static WATCHED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
static CHANGED: Condvar = Condvar::new();

pub struct EndWatch(Cancel);

impl EndWatch {
    pub fn new(cancel: &Cancel) -> Self {
        cancel.on_cancel(|| {
            // With the mutex held, no waiter is between its check and its sleep.
            let _held = watched();
            CHANGED.notify_all();
        });
        Self(cancel.clone())
    }

    /// Returns when one of the jobs ends, on cancellation, or after `timeout`.
    pub fn until_one_ends<'a>(&self, store: &Store, jobs: impl IntoIterator<Item = &'a JobId>, timeout: Duration) {
        let locks: Vec<_> = jobs.into_iter().map(|job| store.files(job).lock()).collect();
        let mut held = watched();
        for lock in locks.clone().into_iter().filter(|lock| held.insert(lock.clone())) {
            std::thread::spawn(move || {
                drop(FileLock::share(&lock));
                watched().remove(&lock);
                CHANGED.notify_all();
            });
        }
        let goes_on = |held: &mut BTreeSet<_>| !self.0.is_cancelled() && locks.iter().all(|lock| held.contains(lock));
        drop(CHANGED.wait_timeout_while(held, timeout, goes_on));
    }
}

fn watched() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    WATCHED.lock().unwrap_or_else(PoisonError::into_inner)
}
