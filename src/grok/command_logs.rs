//! A limit on what the worker's commands print.
//!
//! Grok writes all of a command's output to `sessions/DIRECTORY/SESSION/terminal/`, and cuts the file only once the
//! command has ended. It reports no size meanwhile, so the files are looked at.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use walkdir::WalkDir;

use crate::fs;

pub(super) const LOG_BYTES: u64 = 64 << 20;
pub(super) const CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// The logs of a turn's sessions.
pub(super) struct CommandLogs {
    /// By id, each with its folder once that has been found.
    sessions: BTreeMap<String, Option<PathBuf>>,
    started: SystemTime,
    checked: Instant,
}

impl CommandLogs {
    pub fn new() -> Self {
        Self { sessions: BTreeMap::new(), started: SystemTime::now(), checked: Instant::now() }
    }

    /// A command may go on in the background, so a session is watched from its first tool call to the end of the turn.
    pub fn watch(&mut self, session: &str) {
        self.sessions.entry(session.to_owned()).or_default();
    }

    pub fn is_watching(&self) -> bool {
        !self.sessions.is_empty()
    }

    /// Deletes the logs that have grown past the limit in this turn, and returns whether there was one.
    pub fn remove_floods(&mut self) -> bool {
        if self.checked.elapsed() < CHECK_INTERVAL {
            return false;
        }
        self.checked = Instant::now();
        let mut has_flood = false;
        for (id, folder) in &mut self.sessions {
            *folder = folder.take().or_else(|| session_folder(id));
            let Some(folder) = folder.as_ref().filter(|folder| fs::is_folder(folder)) else { continue };
            let logs = WalkDir::new(folder.join("terminal")).follow_root_links(false).max_depth(1);
            for log in logs.into_iter().flatten() {
                let Ok(metadata) = log.metadata() else { continue };
                if metadata.len() > LOG_BYTES && metadata.modified().is_ok_and(|at| at >= self.started) {
                    has_flood = true;
                    // The turn stops even if the file stays.
                    let _ = std::fs::remove_file(log.path());
                }
            }
        }
        has_flood
    }
}

/// Where Grok has stored a session, whatever its working directory.
pub(super) fn session_folder(id: &str) -> Option<PathBuf> {
    let folders = super::config::home_path()?.join("sessions").read_dir().ok()?;
    let name = std::path::Path::new(id).file_name()?;
    folders.flatten().map(|folder| folder.path().join(name)).find(|session| session.is_dir())
}
