//! A job's result. Empty fields are left out, since the host pays for every byte.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::{DeserializeFromStr, apply, skip_serializing_none};
use strum::{Display, EnumString, IntoStaticStr, VariantArray, VariantNames};

use super::{JobId, Reason, Warning, not_one_of};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[derive(Display, IntoStaticStr, EnumString, VariantNames, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Status {
    #[default]
    Queued,
    Running,
    Ok,
    NoChanges,
    Blocked,
    Failed,
    Cancelled,
}

impl Status {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

/// What an unfinished job is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, description = "")]
pub enum Phase {
    Queued,
    Preparing,
    Working,
    Testing,
}

/// What can be paged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeFromStr, JsonSchema)]
#[derive(Display, IntoStaticStr, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", const_into_str, ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = not_one_of::<Self>)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, description = "")]
pub enum Part {
    Diff,
    Tests,
    Answer,
    Files,
    Events,
    Receipt,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Outcome {
    Passed,
    Failed,
    #[default]
    NotRun,
}

/// How large the receipts of a guided session are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeFromStr, JsonSchema)]
#[derive(Display, IntoStaticStr, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", const_into_str, ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = not_one_of::<Self>)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, description = "")]
pub enum HostBudget {
    Tiny,
    Small,
    Normal,
}

impl HostBudget {
    pub fn bytes(self) -> usize {
        match self {
            Self::Tiny => 1536,
            Self::Small => 3072,
            Self::Normal => super::limits::RESULT_BYTES,
        }
    }
}

/// The result of a job, or how far an unfinished one has come.
#[apply(Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")])]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    pub job_id: JobId,
    pub status: Status,
    /// Every reason why the job is not `ok`.
    pub reasons: Vec<Reason>,
    pub warnings: Vec<Warning>,
    pub phase: Option<Phase>,
    /// The last thing that an unfinished job did.
    pub activity: Option<String>,
    /// Seconds since that activity.
    pub quiet_seconds: Option<u64>,
    /// What the job is waiting for.
    pub quiet_because: Option<String>,
    pub branch: Option<String>,
    /// The commit that the diff is against.
    pub base: Option<String>,
    pub commit: Option<String>,
    /// Present while the lane still shows this job.
    pub worktree_path: Option<String>,
    /// From the top of the repository.
    pub changed_files: Vec<String>,
    pub diffstat: Option<String>,
    /// Only runs that the bridge made itself.
    pub tests: Vec<TestRow>,
    /// How often the work went back to the worker.
    pub repair_rounds: Option<u8>,
    /// The worker's own last words. Nothing checks them.
    pub agent_reported: Option<String>,
    pub answer: Option<String>,
    /// The answer, validated against the task's schema.
    pub structured: Option<Value>,
    pub usage: Option<Usage>,
    /// The confinement that was in force.
    pub sandbox: Option<String>,
    /// What did not fit in this result, and the `part` that pages it.
    pub omitted: Vec<String>,
    pub hint: Option<String>,
    /// The command that takes the work.
    pub next: Option<String>,
}

/// One test command, as the bridge ran it.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestRow {
    pub command: String,
    pub outcome: Outcome,
    pub passed: Option<u64>,
    pub failed: Option<u64>,
    pub skipped: Option<u64>,
    pub exit_code: Option<i32>,
    pub seconds: Option<f64>,
    /// No results could be read from the run, so its exit code is all that is known.
    pub exit_code_only: Option<bool>,
    /// Red now and not at the base. Present, like `old_failures`, whenever names could be read.
    pub new_failures: Option<Vec<String>>,
    /// Red at the base too.
    pub old_failures: Option<Vec<String>>,
    /// The failing part of the output.
    pub output: Option<String>,
}

/// What the worker spent.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// As Grok applied it, not as it was asked for.
    pub model: Option<String>,
    pub effort: Option<String>,
    pub turns: u64,
    pub tool_calls: u64,
    pub tokens: u64,
    /// Absent when any part of it is unknown.
    pub cost_usd: Option<f64>,
    pub seconds: f64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, later: Self) {
        self.cost_usd = match (self.turns, later.turns) {
            (0, _) => later.cost_usd,
            (_, 0) => self.cost_usd,
            _ => self.cost_usd.zip(later.cost_usd).map(|(earlier, later)| rounded(earlier + later, 1e10)),
        };
        self.model = later.model.or(self.model.take());
        self.effort = later.effort.or(self.effort.take());
        self.turns = self.turns.saturating_add(later.turns);
        self.tool_calls = self.tool_calls.saturating_add(later.tool_calls);
        self.tokens = self.tokens.saturating_add(later.tokens);
        self.seconds = rounded(self.seconds + later.seconds, 10.0);
    }
}

fn rounded(value: f64, steps: f64) -> f64 {
    (value * steps).round() / steps
}
