//! Where a job's work is. It is stored at each step, so that recovery, `resume` and `apply` can find it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_with::As;

use crate::contract::{Reason, ReasonCode, Warning, WorkerEnd};
use crate::git::{Hex, Oid};
use crate::grok::Session;
use crate::store::Document;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trail {
    /// The lane's slot in the pool.
    pub lane: Option<PathBuf>,
    /// The job's `TMPDIR`.
    pub temp: Option<PathBuf>,
    /// The commit that the diff is against.
    #[serde(with = "As::<Option<Hex>>")]
    pub base: Option<Oid>,
    /// Warnings about the base. Every job that resumes the branch repeats them.
    pub base_warnings: Vec<Warning>,
    pub branch: Option<String>,
    /// Where the job last saw or put its branch.
    #[serde(with = "As::<Option<Hex>>")]
    pub commit: Option<Oid>,
    /// Reasons why the commit is unfinished, such as a worker that was stopped. Tests cannot show that, so these still
    /// block when the branch is judged again.
    pub incomplete: Vec<Reason>,
    /// The job's worker finished a turn, or changed something.
    pub has_worked: bool,
    /// Each conversation that Grok stored for the job; the last is the one to resume.
    pub sessions: Vec<Session>,
    /// The line that tells of a program which the tests need and cannot find.
    pub missing_tool: Option<String>,
}

impl Trail {
    /// A turn counts as cancelled until it is known to have ended otherwise.
    pub(super) fn note_turn(&mut self, end: &WorkerEnd, findings: &[Reason]) {
        let unfinished = match end {
            WorkerEnd::Finished => None,
            WorkerEnd::Cancelled => {
                Some(Reason::new(ReasonCode::WorkerError, "the worker was stopped before it finished"))
            }
            WorkerEnd::Stopped(reason) => Some(reason.clone()),
        };
        self.has_worked |= unfinished.is_none();
        let left_out = findings.iter().filter(|finding| finding.code == ReasonCode::UnexpectedFiles);
        self.incomplete = unfinished.into_iter().chain(left_out.cloned()).collect();
    }

    pub(super) fn note_session(&mut self, session: Session) {
        self.sessions.retain(|known| *known != session);
        self.sessions.push(session);
    }
}

impl Document for Trail {
    const NAME: &str = "trail";
}
