//! What each tool takes. The doc comments are what a model reads, and every byte counts against `tools/list`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::DeserializeFromStr;
use strum::{EnumString, VariantNames};

use crate::contract::{HostBudget, JobId, JobKind, Part, Preset, SteerMode, Task, not_one_of};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StartCall {
    #[serde(default)]
    pub task: Task,
    /// The job whose change to review.
    pub job_id: Option<JobId>,
    /// Default: as long as this host allows. 0 returns at once.
    pub wait_seconds: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PollCall {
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
pub struct SteerCall {
    pub job_id: String,
    pub message: String,
    /// steer (default): into the running turn. follow_up: after it.
    pub mode: Option<SteerMode>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OneJobCall {
    pub job_id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BareCall {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectCall {
    pub project_root: Option<PathBuf>,
    pub preset: Option<Preset>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EconomyCall {
    pub project_root: Option<PathBuf>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateCall {
    pub confirm: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub struct SessionBeginCall {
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
pub struct SessionCall {
    /// Default: the latest.
    pub session_id: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeFromStr, JsonSchema, EnumString, VariantNames)]
#[strum(serialize_all = "PascalCase", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = not_one_of::<Self>)]
#[schemars(inline)]
pub enum HookEvent {
    PostToolUse,
    UserPromptSubmit,
    Stop,
}

#[derive(Deserialize, JsonSchema)]
pub struct CollectCall {
    pub event: HookEvent,
    pub session: Option<String>,
    #[schemars(extend("type" = ["boolean", "string"]))]
    pub stop_hook_active: Option<Value>,
}
