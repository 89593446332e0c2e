//! Where a job's work is. It is stored at each step, so that recovery, `resume` and `apply` can find it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::contract::Warning;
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
    pub base: Option<String>,
    /// What was said of the base, which holds for each job on the branch.
    pub base_warnings: Vec<Warning>,
    pub branch: Option<String>,
    /// Where the job last saw or put its branch.
    pub commit: Option<String>,
    /// Each conversation that Grok stored for the job; the last is the one to resume.
    pub sessions: Vec<Session>,
}

impl Trail {
    pub(super) fn note_session(&mut self, session: Session) {
        self.sessions.retain(|known| *known != session);
        self.sessions.push(session);
    }
}

impl Document for Trail {
    const NAME: &str = "trail";
}
