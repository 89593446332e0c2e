//! What a submitter and a supervisor say to each other: one line of JSON each way.

use std::io::{self, Write};
use std::sync::Once;

use serde::{Deserialize, Serialize};

use crate::contract::{JobId, Refusal};

/// The one line that the supervisor reads.
#[derive(Serialize, Deserialize)]
pub(super) struct Order<S> {
    /// The submitter's version. After an update, an old server may start a supervisor of the new version, which then
    /// refuses.
    pub version: String,
    pub spec: S,
}

/// The one line that a supervisor or a recovery answers. For a repeated `correlation_id`, the job is an earlier one.
pub(super) type SupervisorReply = Result<JobId, Refusal>;

/// Only the first answer is sent. A failed write is ignored, because the job goes on without its submitter.
pub(super) fn answer(answer: &SupervisorReply) {
    static ANSWERED: Once = Once::new();
    ANSWERED.call_once(|| drop(writeln!(io::stdout(), "{}", serde_json::json!(answer))));
}

/// Lets the submitter return. From here on, nothing that the user does in the checkout is part of the job.
pub(super) fn acknowledge(job: &JobId) {
    answer(&Ok(job.clone()));
}
