//! What every host is told about the server.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::settings::{Home, Settings};

pub(super) const SERVER_NAME: &str = "grok-delegate";

/// Tools that run without a prompt: they work only in a project that the user opted in, and leave the checkout alone.
pub(super) const JOB_TOOLS: [&str; 12] = [
    "execute",
    "consult",
    "review",
    "poll",
    "steer",
    "cancel",
    "status",
    "economy",
    "session_begin",
    "session_next",
    "session_end",
    "collect",
];
/// Tools that the host goes on asking about, since opting in and upgrading are the user's decisions.
pub(super) const CONSENT_TOOLS: [&str; 2] = ["project", "update"];

pub struct Registration {
    pub(super) command: String,
    pub(super) user_home: PathBuf,
    /// Names of further variables that the server needs from the host's environment.
    pub(super) variables: Vec<String>,
}

impl Registration {
    pub fn new(binary: &Path, home: &Home, settings: &Settings) -> Result<Self> {
        let command = binary.to_str().with_context(|| format!("{} is not a UTF-8 path", binary.display()))?;
        let keys = Settings::keys().filter(|key| *key != "http_token").chain(["home"]);
        let variables = keys.map(Settings::variable).chain(settings.pass_env.iter().cloned()).collect();
        Ok(Self { command: command.to_owned(), user_home: home.user.clone(), variables })
    }

    pub fn this_binary(home: &Home, settings: &Settings) -> Result<Self> {
        Self::new(&dunce::canonicalize(env::current_exe()?)?, home, settings)
    }
}
