//! The files of one job.

use std::path::PathBuf;

use crate::contract::Part;

#[derive(Clone, Debug)]
pub struct JobFiles {
    pub folder: PathBuf,
}

impl JobFiles {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The supervisor holds this from before the job's row exists until the job has ended.
    pub fn lock(&self) -> PathBuf {
        self.folder.join("lock")
    }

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
