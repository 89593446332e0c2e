//! Why a job is not `ok`, and what else its reader should know.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::VariantNames)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum ReasonCode {
    TestsFailed,
    TestsCannotRun,
    TestsTimedOut,
    NoTestsRan,
    TestsWeakened,
    UnexpectedFiles,
    ProtectedFiles,
    ArtifactMissing,
    WrittenByTests,
    DependenciesEdited,
    TurnsExhausted,
    TimedOut,
    WorkerError,
    NotLoggedIn,
    QuotaExhausted,
    ModelUnknown,
    SetupFailed,
    SchemaMismatch,
    Interrupted,
    // A newer version stored the reason. Its own code opens the detail.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display, strum::VariantNames)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum WarningCode {
    // From the settings.
    TurnsClamped,
    // From the repair loop.
    EarlierRound,
    // From the worker.
    EffortAdjusted,
    ToolRefused,
    ShellFailed,
    MessageUndelivered,
    ConversationLost,
    // From the lane.
    SnapshotBase,
    LeftOutOfSnapshot,
    IgnoredFilesMoved,
    LaneEditsSaved,
    // From provisioning.
    Provisioning,
    // From the verdict.
    NotTested,
    Flaky,
    KnownFailures,
    TestsChanged,
    WrittenByTests,
    VariablesWithheld,
    // A newer version stored the warning. Its own code opens the detail.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Reason {
    pub code: ReasonCode,
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Warning {
    pub code: WarningCode,
    pub detail: String,
}

impl Reason {
    pub fn new(code: ReasonCode, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into() }
    }

    /// What blocked an attempt that a repair round then replaced. It may name files that were kept.
    pub fn of_earlier_round(&self) -> Warning {
        Warning::new(WarningCode::EarlierRound, self.to_string())
    }

    /// Lists names for a detail: the first ten, then how many more there are.
    pub fn list(names: impl IntoIterator<Item = impl Display>) -> String {
        let mut names = names.into_iter();
        let shown = names.by_ref().take(10).map(|name| name.to_string()).collect::<Vec<_>>().join(", ");
        match names.count() {
            0 => shown,
            more => format!("{shown} and {more} more"),
        }
    }
}

impl Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.code, self.detail)
    }
}

impl Warning {
    pub fn new(code: WarningCode, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into() }
    }
}

impl<'de> Deserialize<'de> for Reason {
    fn deserialize<D: Deserializer<'de>>(stored: D) -> Result<Self, D::Error> {
        code_and_detail(stored, ReasonCode::Unknown).map(|(code, detail)| Self { code, detail })
    }
}

impl<'de> Deserialize<'de> for Warning {
    fn deserialize<D: Deserializer<'de>>(stored: D) -> Result<Self, D::Error> {
        code_and_detail(stored, WarningCode::Unknown).map(|(code, detail)| Self { code, detail })
    }
}

/// A code that this binary does not know moves into the detail.
fn code_and_detail<'de, C: DeserializeOwned, D: Deserializer<'de>>(
    stored: D,
    unknown: C,
) -> Result<(C, String), D::Error> {
    #[derive(Deserialize)]
    struct AnyCode {
        code: String,
        detail: String,
    }
    let AnyCode { code, detail } = AnyCode::deserialize(stored)?;
    Ok(match serde_json::from_value(code.as_str().into()) {
        Ok(known) => (known, detail),
        Err(_) => (unknown, format!("{code}: {detail}")),
    })
}
