//! What Grok can be asked without a session, and so without spending anything.

use std::time::Duration;

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde_json::{Value, json};

use super::child::Launch;
use super::connection::Connection;
use super::failure::Halt;
use super::handshake::is_logged_in;
use super::models::Catalog;
use super::update::text;
use super::watch::{self, TurnWatch};
use super::{GrokProgram, Model, Session, config};
use crate::process::Launcher;
use crate::settings::ApprovalMode;

/// Short enough for a host that waits for `status`.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, Serialize)]
pub struct Probe {
    pub version: String,
    /// Grok has a login or a key. Only a job shows whether the server accepts it.
    pub logged_in: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_model: Option<String>,
    pub models: Vec<Model>,
}

pub fn probe(program: &GrokProgram, launcher: &Launcher) -> Result<Probe> {
    visit(program, launcher, |initialized, _, _| {
        let meta = &initialized["_meta"];
        let Catalog { current, models } = Catalog::from_state(&meta["modelState"]);
        let logged_in = is_logged_in(&initialized);
        Ok(Probe { version: text(&meta["agentVersion"]), logged_in, default_model: current, models })
    })
}

/// Has Grok delete these transcripts. One that is already gone is no error.
pub fn delete_sessions(program: &GrokProgram, launcher: &Launcher, sessions: &[Session]) -> Result<()> {
    if sessions.is_empty() {
        return Ok(());
    }
    visit(program, launcher, |_, connection, watch| {
        for session in sessions {
            watch.restart_clock();
            let named = json!({"sessionId": session.id, "cwd": session.directory.to_string_lossy()});
            connection.require("_x.ai/session/delete", named, watch)?;
        }
        Ok(())
    })
}

/// Starts Grok in its own home, where it finds no project, and ends it again.
pub(super) fn visit<T>(
    program: &GrokProgram,
    launcher: &Launcher,
    ask: impl FnOnce(Value, &mut Connection, &mut TurnWatch) -> Result<T, Halt>,
) -> Result<T> {
    let launch = Launch {
        program,
        launcher,
        directory: &config::home()?,
        private_folder: None,
        sandbox: None,
        shell_prefix: &[],
    };
    let (sender, inputs) = watch::queue(launcher.cancel());
    let mut connection = Connection::start(&launch, ApprovalMode::Ask, sender)?;
    let mut ignore = |_| {};
    let mut watch = TurnWatch::new(inputs, launcher.cancel().clone(), PATIENCE, &mut ignore);
    let initialized = connection.wait_until_initialized(&mut watch);
    initialized.and_then(|initialized| ask(initialized, &mut connection, &mut watch)).map_err(|end| match end {
        Halt::Stopped(reason) => anyhow!(reason.detail),
        Halt::Cancelled => anyhow!("cancelled"),
    })
}
