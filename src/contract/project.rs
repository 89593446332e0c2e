//! The file with which a project opts in.

use std::num::{NonZeroU32, NonZeroU64};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, skip_serializing_none};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use super::{Effort, not_one_of};

pub const PROJECT_FILE: &str = ".grok-mcp.json";

/// How much a job may spend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, DeserializeFromStr, JsonSchema)]
#[derive(Display, IntoStaticStr, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", const_into_str, ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = not_one_of::<Self>)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, description = "")]
pub enum Preset {
    Off,
    Cheap,
    #[default]
    Standard,
    Max,
}

/// `.grok-mcp.json`. Nothing in it can widen what a job may do, since a cloned repository brings its own.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ProjectFile {
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    /// The budget that the keys below override. `off` refuses jobs.
    pub preset: Preset,
    pub model: Option<String>,
    pub reasoning_effort: Option<Effort>,
    /// Model calls per round.
    pub max_turns: Option<NonZeroU32>,
    /// The worker's time, across all rounds. Queueing and tests do not count.
    pub timeout_seconds: Option<NonZeroU64>,
    /// How often a blocked attempt goes back to the worker.
    pub repair_rounds: Option<u8>,
    /// Run by bash after every write job. Default: detected.
    pub test_commands: Vec<String>,
    /// For each run of a command. Default: 1800.
    pub test_timeout_seconds: Option<NonZeroU64>,
    /// Lets several jobs of this project run their tests at once.
    pub parallel_tests: bool,
    /// Further runs of a red command. A pass on retry warns `FLAKY`.
    pub test_retries: u8,
    /// Names of tests whose failure does not block.
    pub known_failures: Vec<String>,
    /// A change wholly inside these needs no tests.
    pub untested_paths: Vec<String>,
    /// Run in a lane before the worker, whenever they or the lock files have changed.
    pub setup_commands: Vec<String>,
    /// No job may change these.
    pub protected_paths: Vec<String>,
    /// For people; the bridge does not read it.
    pub note: Option<String>,
}
