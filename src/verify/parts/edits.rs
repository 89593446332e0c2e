//! What a job did to the things that check it.

use crate::contract::RepoPath;

#[derive(Clone, Debug, Default)]
pub struct Edits {
    /// Some test was added, changed or deleted, in a file of its own or inside a source file.
    pub changes_tests: bool,
    /// The files whose changes call for a control trial.
    pub controlled: Vec<RepoPath>,
    /// Those of them that decide how tests run.
    pub runners: Vec<RepoPath>,
    /// Those of the runners that are product code which may detect, patch or end the test run.
    pub meddlers: Vec<RepoPath>,
    /// The existing tests that did more than grow.
    pub rewritten: Vec<RepoPath>,
    /// Source files whose tests did not live on as they were, and have no place to be put back in.
    pub lost: Vec<RepoPath>,
    /// Runners that would now pass whatever the tests say.
    pub muffled: Vec<RepoPath>,
    /// Build files and scripts that do less than they did.
    pub shortened: Vec<RepoPath>,
    /// Build files that still do all that they did.
    pub grown: Vec<RepoPath>,
    /// Scripts that the commands run and that the job itself wrote.
    pub invented: Vec<RepoPath>,
    /// New tests that stay in the control, because a command could not start without them. From the project's root.
    pub named_tests: Vec<String>,
    /// The files that skip more tests, on every platform, than they did.
    pub skips: Vec<RepoPath>,
}
