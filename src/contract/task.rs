//! What a host asks for.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::{DeserializeFromStr, skip_serializing_none};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use super::{JobId, Refusal, limits, not_one_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeFromStr, JsonSchema)]
#[derive(Display, IntoStaticStr, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", const_into_str, ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = not_one_of::<Self>)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum JobKind {
    Execute,
    Consult,
    Review,
}

impl JobKind {
    pub fn writes(self) -> bool {
        self == Self::Execute
    }
}

/// Reasoning effort, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, DeserializeFromStr, JsonSchema)]
#[derive(Display, IntoStaticStr, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", const_into_str, ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = not_one_of::<Self>)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, description = "")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

/// When a message reaches the worker: in its running turn, or after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeFromStr, JsonSchema)]
#[derive(Display, IntoStaticStr, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", const_into_str, ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = not_one_of::<Self>)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, description = "")]
pub enum SteerMode {
    Steer,
    FollowUp,
}

/// One piece of work for Grok.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// What to do, in full: Grok sees none of your conversation. Required, except to judge a resumed branch again.
    pub objective: Option<String>,
    /// Paths, folders or globs that must each change. With no paths at all, the whole project may.
    pub expected_artifacts: Option<Vec<String>>,
    /// Paths that may change too.
    pub allowed_paths: Option<Vec<String>>,
    /// Run beside the project file's. Default: detected. [] if there are no tests.
    pub test_commands: Option<Vec<String>>,
    /// Set when existing tests are meant to be rewritten or removed.
    pub allow_test_changes: Option<bool>,
    /// A commit to start from. Default: the checkout, uncommitted work included.
    pub base_ref: Option<String>,
    /// A JSON Schema for the answer, or answer, verdict, findings or plan.
    #[schemars(extend("type" = ["string", "object"]))]
    pub schema: Option<Value>,
    /// An ended job to continue; absent fields are inherited.
    pub resume: Option<JobId>,
    /// Default: the first root.
    pub project_root: Option<PathBuf>,
    /// Names the branch; sent again while that job runs, returns it.
    pub correlation_id: Option<String>,
    pub model: Option<String>,
    pub reasoning_effort: Option<Effort>,
    pub max_turns: Option<NonZeroU32>,
    pub timeout_seconds: Option<NonZeroU64>,
    /// Added to Grok's system prompt.
    pub rules: Option<String>,
    /// The only Grok tools to offer.
    pub tools: Option<Vec<String>>,
    pub deny_tools: Option<Vec<String>>,
}

impl Task {
    /// The fields that only a write job takes. A review takes `base_ref` too.
    pub const WRITE_FIELDS: &[&str] =
        &["expected_artifacts", "allowed_paths", "test_commands", "allow_test_changes", "base_ref"];

    /// Whether a job of `kind` takes the field of this name.
    pub fn takes(kind: JobKind, field: &str) -> bool {
        match field {
            "schema" => !kind.writes(),
            "base_ref" => kind != JobKind::Consult,
            _ => kind.writes() || !Self::WRITE_FIELDS.contains(&field),
        }
    }

    /// Refuses what no project could accept: a field of another kind of job, or input past a limit.
    pub fn validate(&self, kind: JobKind) -> Result<(), Refusal> {
        let fields = serde_json::to_value(self).unwrap_or_default();
        for (field, value) in fields.as_object().into_iter().flatten() {
            if !Self::takes(kind, field) {
                return Err(Refusal::task_invalid(format!("{kind} takes no `{field}`"), "Leave that field out."));
            }
            check_size(field, value)?;
        }
        let stands_alone = match kind {
            JobKind::Execute => self.resume.is_some(),
            JobKind::Consult => false,
            JobKind::Review => true,
        };
        if self.objective.as_ref().map_or(!stands_alone, |objective| objective.trim().is_empty()) {
            return Err(Refusal::task_invalid("the task has no objective", "Say in `objective` what Grok should do."));
        }
        if self.test_commands.iter().flatten().any(|command| command.trim().is_empty()) {
            return Err(Refusal::task_invalid("a test command is blank", "Remove it; `[]` says there are no tests."));
        }
        Ok(())
    }
}

fn check_size(field: &str, value: &Value) -> Result<(), Refusal> {
    let past = |limit: String| {
        let hint = "Shorten it; long material can go in a file of the project that the objective names.";
        Err(Refusal::task_invalid(format!("`{field}` is past the limit of {limit}"), hint))
    };
    let is_prose = matches!(field, "objective" | "rules" | "schema");
    let bytes = if is_prose { limits::TEXT_BYTES } else { limits::ENTRY_BYTES };
    match value {
        Value::String(text) if text.len() > bytes => past(format!("{bytes} bytes")),
        Value::String(text) if !is_prose && text.contains('\0') => {
            Err(Refusal::task_invalid(format!("`{field}` holds a NUL character"), "Remove it."))
        }
        Value::Object(_) if value.to_string().len() > bytes => past(format!("{bytes} bytes")),
        Value::Array(list) if list.len() > limits::LIST_ENTRIES => past(format!("{} entries", limits::LIST_ENTRIES)),
        Value::Array(list) => list.iter().try_for_each(|entry| check_size(field, entry)),
        _ => Ok(()),
    }
}
