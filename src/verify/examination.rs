//! All that is known about an attempt.

use std::path::Path;

use super::known::Excuses;
use super::parts::Edits;
use super::rules::{Attempt, Rules};
use super::trial::Trial;
use crate::contract::RepoPath;

/// An attempt, and the trials that the bridge made for it.
#[derive(Clone, Debug)]
pub struct Examination {
    pub attempt: Attempt,
    /// New links out of the repository, unasked for: the tests would read what the commit does not hold.
    pub(super) outward_links: Vec<RepoPath>,
    pub(super) edits: Edits,
    /// The last trial of the job's own tree.
    pub(super) work: Option<Trial>,
    /// What failed in a trial and passed when that was repeated.
    pub(super) flaky: Vec<String>,
    pub(super) base: Option<Trial>,
    pub(super) control: Option<Trial>,
    pub(super) runner_control: Option<Trial>,
}

impl Examination {
    pub fn untested(attempt: Attempt) -> Self {
        Self {
            attempt,
            outward_links: Vec::new(),
            edits: Edits::default(),
            work: None,
            flaky: Vec::new(),
            base: None,
            control: None,
            runner_control: None,
        }
    }

    /// Each command that ran on the job's own tree, with the file that holds its output.
    pub fn logs(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.work.iter().flat_map(|trial| &trial.runs).map(|run| (run.command.as_str(), run.log.as_path()))
    }

    pub(super) fn excuses<'a>(&'a self, rules: &'a Rules) -> Excuses<'a> {
        Excuses { known_failures: &rules.known_failures, new_tests: &[] }
    }
}
