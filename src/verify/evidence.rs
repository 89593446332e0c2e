//! What a job is judged by, and what is known about it.

use std::path::Path;

use super::edits::Edits;
use super::suite::Suite;
use crate::contract::{PathPattern, Reason, RepoPath, Scope, WorkerEnd};
use crate::git::{Change, Oid};

/// What the task and the project file demand. Fixed before the worker starts.
#[derive(Clone, Debug)]
pub struct Rules {
    pub scope: Scope,
    pub protected_paths: Vec<PathPattern>,
    pub untested_paths: Vec<PathPattern>,
    pub test_commands: Vec<String>,
    /// Those of them that the task asked for.
    pub task_commands: Vec<String>,
    pub test_retries: u8,
    pub known_failures: Vec<String>,
    pub allow_test_changes: bool,
}

/// The work as it was committed.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// The base's tree.
    pub base: Oid,
    pub tree: Oid,
    /// From `base` to `tree`.
    pub changes: Vec<Change>,
    /// `None` when a branch is judged again without a worker.
    pub worker: Option<WorkerEnd>,
    /// What the lane holds against the work.
    pub findings: Vec<Reason>,
    /// The names of the variables that the tests did not get.
    pub withheld: Vec<String>,
}

/// An attempt, and the test runs that the bridge made for it.
#[derive(Clone, Debug)]
pub struct Evidence {
    pub attempt: Attempt,
    /// New links out of the repository, unasked for: the tests would read what the commit does not hold.
    pub(super) outward_links: Vec<RepoPath>,
    pub(super) edits: Edits,
    /// The last run on the job's own tree.
    pub(super) work: Option<Suite>,
    /// What failed in the runs before it.
    pub(super) flaky: Vec<String>,
    pub(super) baseline: Option<Suite>,
    /// The new code under the tests and the runner of the base.
    pub(super) control: Option<Suite>,
    /// The new code and the new tests under the runner of the base.
    pub(super) runner_control: Option<Suite>,
}

impl Rules {
    pub(super) fn needs_tests(&self, changes: &[Change]) -> bool {
        let is_untested = |change: &Change| self.untested_paths.iter().any(|pattern| pattern.matches(&change.path));
        !self.test_commands.is_empty() && (changes.is_empty() || !changes.iter().all(is_untested))
    }
}

impl Evidence {
    /// The evidence before any test has run.
    pub fn untested(attempt: Attempt) -> Self {
        Self {
            attempt,
            outward_links: Vec::new(),
            edits: Edits::default(),
            work: None,
            flaky: Vec::new(),
            baseline: None,
            control: None,
            runner_control: None,
        }
    }

    /// Each command that ran on the job's own tree, with the file that holds its output.
    pub fn logs(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.work.iter().flat_map(|suite| &suite.runs).map(|run| (run.command.as_str(), run.log.as_path()))
    }
}
