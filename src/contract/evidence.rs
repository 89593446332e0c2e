//! Facts that the worker and the lane hand to the verdict.

use serde::{Deserialize, Serialize};

use super::{Reason, RepoPath};

/// How the worker's turn ended.
#[derive(Clone, Debug, PartialEq)]
pub enum WorkerEnd {
    Finished,
    Cancelled,
    /// It did not finish: `TURNS_EXHAUSTED`, `TIMED_OUT`, `WORKER_ERROR`, `NOT_LOGGED_IN`, `QUOTA_EXHAUSTED`,
    /// `MODEL_UNKNOWN` or `SCHEMA_MISMATCH`.
    Stopped(Reason),
}

/// A file that a test run left different from the tree that it was given.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Written {
    pub path: RepoPath,
    /// The tree has the file, and the run altered or deleted it.
    pub tracked: bool,
}
