//! Why a call was turned down, and what to do next.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantNames)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum RefusalCode {
    NoRoots,
    RootNotGranted,
    ProjectNotEnabled,
    ProjectConfigInvalid,
    SettingsInvalid,
    ReasoningEffortInvalid,
    TaskInvalid,
    NotARepository,
    NoTestCommand,
    GrokNotFound,
    SandboxUnavailable,
    QueueFull,
    JobUnknown,
    JobNotEnded,
    SteerRefused,
    SessionUnknown,
    InsideJob,
    RestartNeeded,
    StoreUnavailable,
    // Applying and cleaning.
    JobNotOk,
    NothingToApply,
    ApplyConflict,
    PlanChanged,
    // Installing and updating.
    HostConfigInvalid,
    NoUpdateSource,
    RemoteUnreachable,
    UpdateRefused,
    /// A fault that the caller did not cause, such as a full disk.
    Internal,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    pub code: RefusalCode,
    pub message: String,
    /// The next step.
    pub hint: String,
}

impl Refusal {
    pub fn new(code: RefusalCode, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into() }
    }

    pub fn task_invalid(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(RefusalCode::TaskInvalid, message, hint)
    }

    /// Names the field that could not be read. A bad effort has the same code in a task, a project file and the settings.
    #[must_use]
    pub fn about(self, field: impl fmt::Display) -> Self {
        let is_effort = field.to_string().rsplit('.').next() == Some("reasoning_effort");
        Self { code: if is_effort { RefusalCode::ReasoningEffortInvalid } else { self.code }, ..self }
    }

    pub fn job_unknown(id: impl fmt::Display) -> Self {
        Self::new(
            RefusalCode::JobUnknown,
            format!("there is no job `{id}` in this project"),
            "List the jobs with grok_agent_poll and no id, or with `grok-delegate jobs`.",
        )
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        error.downcast().unwrap_or_else(|error| {
            Self::new(RefusalCode::Internal, format!("{error:#}"), "Run `grok-delegate doctor`, then try again.")
        })
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}
