//! What a worker is started with.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::GrokProgram;
use crate::contract::{Effort, JobKind};
use crate::fs::Relocation;
use crate::secrets::redact_known;
use crate::settings::{ApprovalMode, Transport};

/// A conversation that Grok has stored. It files them by directory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    pub directory: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub program: GrokProgram,
    /// It must exist when the worker starts, and hold the project when the turn runs.
    pub directory: PathBuf,
    /// A folder that the worker cannot write, and that is removed with the job.
    pub private_folder: PathBuf,
    pub relocation: Option<Relocation>,
    /// Words that go before each of the worker's shell commands. The files among them are made readable.
    pub shell_prefix: Vec<std::ffi::OsString>,
    pub kind: JobKind,
    pub transport: Transport,
    pub approval_mode: ApprovalMode,
    pub subagents: bool,
    /// A profile of Grok's own. The launcher must then be unconfined.
    pub sandbox: Option<String>,
    pub model: Option<String>,
    pub effort: Effort,
    /// Only a preset's effort may fall to the nearest that the model offers.
    pub effort_is_preset: bool,
    pub max_turns: u32,
    pub rules: Option<String>,
    /// `None` offers the usual tools of the job's kind.
    pub tools: Option<Vec<String>>,
    pub deny_tools: Vec<String>,
    /// From [`super::resolve_schema`].
    pub schema: Option<Value>,
    pub resume: Option<Session>,
}

impl Options {
    /// All text for the model goes through here, so that it holds no known secret and no path into the checkout.
    pub(super) fn for_model(&self, text: &str) -> String {
        let text = redact_known(text);
        self.relocation.as_ref().map_or_else(|| text.to_string(), |to| to.text(&text))
    }
}
