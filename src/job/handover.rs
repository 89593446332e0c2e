//! What a submitter and a supervisor say to each other: one line of JSON each way.

use std::io::{self, Write};
use std::sync::Once;

use serde::{Deserialize, Serialize};

use crate::contract::{JobId, Refusal};

/// The one line that the supervisor reads.
#[derive(Serialize, Deserialize)]
pub(super) struct Order<S> {
    /// On some systems, an update gives an old server a new supervisor.
    pub version: String,
    pub spec: S,
}

/// The one line that a supervisor or a recovery answers. For a repeated `correlation_id`, the job is an earlier one.
pub(super) type Answer = Result<JobId, Refusal>;

/// The submitter may have gone; the job does not depend on it.
pub(super) fn answer(answer: &Answer) {
    static ANSWERED: Once = Once::new();
    ANSWERED.call_once(|| drop(writeln!(io::stdout(), "{}", serde_json::json!(answer))));
}

/// Lets the submitter return. From here on, nothing that the user does in the checkout is part of the job.
pub(super) fn acknowledge(job: &JobId) {
    answer(&Ok(job.clone()));
}
