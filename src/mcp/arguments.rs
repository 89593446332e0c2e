//! What each tool takes. The doc comments are what a model reads, and every byte counts against `tools/list`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::contract::{HostBudget, JobId, JobKind, Part, Preset, SteerMode, Task, named_enum};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Start {
    #[serde(default)]
    pub task: Task,
    /// The job whose change to review.
    pub job_id: Option<JobId>,
    /// Default: as long as this host allows. 0 returns at once.
    pub wait_seconds: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Poll {
    pub job_id: Option<String>,
    pub job_ids: Option<Vec<String>>,
    pub wait_seconds: Option<f64>,
    /// Page this instead of the receipt.
    pub part: Option<Part>,
    /// The last page's next_offset.
    pub offset: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Steer {
    pub job_id: String,
    pub message: String,
    /// steer (default): into the running turn. follow_up: after it.
    pub mode: Option<SteerMode>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OneJob {
    pub job_id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Project {
    pub project_root: Option<PathBuf>,
    pub preset: Option<Preset>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Economy {
    pub project_root: Option<PathBuf>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Update {
    pub confirm: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub struct SessionBegin {
    pub goal: String,
    /// How large receipts are.
    pub host_budget: Option<HostBudget>,
    /// Default: execute.
    pub intent: Option<JobKind>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub task: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Session {
    /// Default: the latest.
    pub session_id: Option<String>,
}

named_enum! {
    pub enum HookEvent {
        PostToolUse = "PostToolUse",
        UserPromptSubmit = "UserPromptSubmit",
        Stop = "Stop",
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Collect {
    pub event: HookEvent,
    pub session: Option<String>,
    #[schemars(extend("type" = ["boolean", "string"]))]
    pub stop_hook_active: Option<Value>,
}
