//! How results and progress look to a host.
//!
//! Results are text blocks only: where `structuredContent` is present, hosts either hide the text or show both.

use rmcp::model::{CallToolResult, ContentBlock};

use crate::bridge::JobRow;
use crate::receipt::{self, Bounded};

/// One line on what a job is doing.
pub(super) fn describe(row: &JobRow) -> String {
    let state = row.phase.map_or(row.status.into_str(), |phase| phase.into_str());
    let activity = row.activity.as_ref().map(|activity| format!(": {activity}")).unwrap_or_default();
    receipt::cleaned_text(&format!("{} {state}{activity}", row.job_id))
}

pub(super) fn blocks(result: Bounded) -> CallToolResult {
    CallToolResult::success([result.json].into_iter().chain(result.text).map(ContentBlock::text).collect())
}
