//! The files of one job.

use std::path::{Path, PathBuf};

use crate::contract::{JobId, Part};
use crate::process::FileLock;

#[derive(Clone, Debug)]
pub struct JobFiles {
    pub folder: PathBuf,
}

impl JobFiles {
    pub fn new(state: &Path, job: &JobId) -> Self {
        Self { folder: state.join("jobs").join(job.as_str()) }
    }

    /// The supervisor holds this from before the job's row exists until the job has ended.
    pub fn lock(&self) -> PathBuf {
        self.folder.join("lock")
    }

    /// Whether a supervisor holds the lock. If that cannot be told, the job is taken to be alive.
    pub fn is_supervised(&self) -> bool {
        FileLock::is_held(&self.lock()).unwrap_or(true)
    }

    /// Held by the process that winds up the job after its supervisor's death.
    pub fn recovery_lock(&self) -> PathBuf {
        self.folder.join("recovery.lock")
    }

    /// Cancels the job without a write to the store, which may be full or locked.
    pub fn cancel_bell(&self) -> PathBuf {
        self.folder.join("cancel")
    }

    /// Tells the supervisor that the store has news for it.
    pub fn doorbell(&self) -> PathBuf {
        self.folder.join("doorbell")
    }

    /// The supervisor's stderr.
    pub fn log(&self) -> PathBuf {
        self.folder.join("supervisor.log")
    }

    /// Only the diff, the tests' output and the events have files; the other parts are read from the receipt.
    pub fn part(&self, part: Part) -> PathBuf {
        self.folder.join(format!("{part}.txt"))
    }
}
