//! Keeps the user's login valid while a worker runs.
//!
//! A renewal spends the old token, so a Grok that is ended halfway, or that cannot save the new token, logs the user
//! out. A worker therefore never renews. A Grok of its own does, which runs no model, is not confined and is left to
//! finish. The worker rereads the login by itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use chrono::DateTime;
use serde::Deserialize;

use super::GrokProgram;
use super::config::{self, GrokConfig, variable};
use crate::contract::limits;
use crate::process::{Cancel, Child, tool};
use crate::settings::read_text;

/// A token is renewed this many seconds before it expires, or halfway through its life if that is later.
const MARGIN_SECONDS: i64 = 600;
/// The clock is read again this often, since a sleeping machine stops timers and not the calendar.
const LOOK_AGAIN: Duration = Duration::from_secs(10);
/// A renewal that takes longer than this hangs.
const PATIENCE: Duration = Duration::from_secs(60);

/// How many seconds before a token expires Grok takes it for expired.
pub(super) const EARLY_EXPIRY: &str = "GROK_AUTH_EARLY_INVALIDATION_SECS";

pub(super) fn file(home: &Path) -> PathBuf {
    variable("GROK_AUTH_PATH").map_or_else(|| home.join("auth.json"), PathBuf::from)
}

/// Renews the login whenever it is due, until this is dropped.
pub(super) struct LoginKeeper {
    _stop: mpsc::Sender<()>,
}

impl LoginKeeper {
    /// Returns once the login is fresh. Cancelling ends the wait, and not the renewal.
    pub fn start(program: &GrokProgram, home: &Path, config: &GrokConfig, cancel: &Cancel) -> Result<Self> {
        let login = Login { program: program.clone(), home: home.to_owned() };
        let (stop, stopped) = mpsc::channel();
        let term = login.term();
        // A command that provides tokens may need the user's credentials, which a worker cannot read.
        let awaits_first_token = config.has_token_provider() && !file(home).exists();
        if awaits_first_token || term.is_some_and(|term| term.due_in().is_zero()) {
            let login = login.clone();
            cancel.meanwhile(move || login.renew()).wait()?;
        }
        if term.is_some() || awaits_first_token {
            thread::spawn(move || login.keep_fresh(&stopped));
        }
        Ok(Self { _stop: stop })
    }
}

/// Renews a login that the server has refused before its time, and says whether there is a new token.
pub fn renew_login(program: &GrokProgram, cancel: &Cancel) -> Result<bool> {
    let login = Login { program: program.clone(), home: config::home()? };
    let Some(old) = login.term() else { return Ok(false) };
    let renewal = cancel.meanwhile(move || {
        login.renew_within(old.end - now());
        login.term().is_some_and(|new| new.end != old.end)
    });
    // The turn has ended already, and a cancelled job keeps that ending.
    Ok(renewal.wait().unwrap_or(false))
}

#[derive(Clone)]
struct Login {
    program: GrokProgram,
    home: PathBuf,
}

/// All that the bridge takes from an entry of the login file.
#[derive(Deserialize)]
struct StoredTimes {
    create_time: Option<String>,
    expires_at: Option<String>,
}

/// A token's life, in seconds since 1970.
#[derive(Clone, Copy)]
struct Term {
    start: i64,
    end: i64,
}

impl Term {
    fn margin(self) -> i64 {
        ((self.end - self.start) / 2).clamp(0, MARGIN_SECONDS)
    }

    fn due_in(self) -> Duration {
        Duration::from_secs((self.end - self.margin() - now()).try_into().unwrap_or_default())
    }
}

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs().cast_signed())
}

impl Login {
    /// That of the newest token, as the file also keeps those of accounts that are no longer used.
    fn term(&self) -> Option<Term> {
        let text = read_text(&file(&self.home), limits::SETTINGS_BYTES).ok()??;
        let entries: BTreeMap<String, StoredTimes> = serde_json::from_str(&text).ok()?;
        let seconds = |time: Option<String>| Some(DateTime::parse_from_rfc3339(&time?).ok()?.timestamp());
        let term = |it: StoredTimes| Some(Term { start: seconds(it.create_time)?, end: seconds(it.expires_at)? });
        entries.into_values().filter_map(term).max_by_key(|term| term.start)
    }

    fn keep_fresh(&self, stopped: &mpsc::Receiver<()>) {
        let due_in = || self.term().map(Term::due_in);
        // One that is due already has just failed to be renewed.
        let pause = || due_in().filter(|wait| !wait.is_zero()).map_or(LOOK_AGAIN, |wait| wait.min(LOOK_AGAIN));
        while stopped.recv_timeout(pause()) == Err(RecvTimeoutError::Timeout) {
            if due_in().is_some_and(|wait| wait.is_zero()) {
                self.renew();
            }
        }
    }

    fn renew(&self) {
        self.renew_within(self.term().map_or(0, Term::margin));
    }

    /// Before Grok lists its models it renews a token that has at most `seconds` left, under a lock of its own. If that
    /// fails, the worker reports it.
    fn renew_within(&self, seconds: i64) {
        let (program, leading) = self.program.words();
        let mut command = tool(program);
        command.args(leading).args(["--sandbox=off", "models"]).current_dir(&self.home);
        command.env("GROK_HOME", &self.home).env("GROK_DISABLE_AUTOUPDATER", "1");
        command.env(EARLY_EXPIRY, (seconds.max(0) + 1).to_string());
        command.stdout(Stdio::null()).stderr(Stdio::null());
        match Child::spawn_independent(command) {
            Ok(child) => {
                let (exited, exit) = mpsc::channel();
                let wait = child.exit_watcher();
                thread::spawn(move || {
                    wait();
                    exited.send(())
                });
                let _ = exit.recv_timeout(PATIENCE);
            }
            Err(error) => tracing::warn!("cannot start Grok to renew its login: {error}"),
        }
    }
}
