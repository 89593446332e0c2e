//! What a job is judged by, and the work that is judged.

use crate::contract::{PathPattern, Reason, Scope, WorkerEnd};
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

impl Rules {
    pub(super) fn needs_tests(&self, changes: &[Change]) -> bool {
        let is_untested = |change: &Change| self.untested_paths.iter().any(|pattern| pattern.matches(&change.path));
        !self.test_commands.is_empty() && (changes.is_empty() || !changes.iter().all(is_untested))
    }

    #[cfg(test)]
    pub(super) fn with_command(command: &str, scope: Scope) -> Self {
        Self {
            scope,
            protected_paths: Vec::new(),
            untested_paths: Vec::new(),
            test_commands: vec![command.to_owned()],
            task_commands: Vec::new(),
            test_retries: 0,
            known_failures: Vec::new(),
            allow_test_changes: false,
        }
    }
}
