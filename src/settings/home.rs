//! Where the bridge keeps things.
//!
//! Paths follow the home folder and not `XDG_*`: Codex drops those variables, and all hosts must see the same jobs.

use std::path::{Path, PathBuf};

use crate::contract::{Refusal, RefusalCode};

#[derive(Clone, Debug)]
pub struct Home {
    /// The user's home folder.
    pub user: PathBuf,
    /// The job store, job files and lanes. It need not exist yet.
    pub state: PathBuf,
}

impl Home {
    pub fn locate() -> Result<Self, Refusal> {
        let user = std::env::home_dir().filter(|home| home.is_absolute()).ok_or_else(|| {
            Refusal::new(RefusalCode::SettingsInvalid, "there is no home folder", "Set HOME to an absolute path.")
        })?;
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let default = match variable("LOCALAPPDATA") {
            Some(local) if cfg!(windows) => local.join("grok-delegate"),
            _ => user.join(".local/state/grok-delegate"),
        };
        let mut home = Self { user, state: default };
        if let Some(state) = variable("GROK_DELEGATE_HOME") {
            home.state = home.require_absolute("GROK_DELEGATE_HOME", &state)?;
        }
        Ok(home)
    }

    pub fn settings_file(&self) -> PathBuf {
        self.user.join(".config/grok-delegate/config.toml")
    }

    /// Replaces a leading `~`, which no shell has done for a settings file or a host's configuration.
    pub fn expand(&self, path: &Path) -> PathBuf {
        path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| self.user.join(rest))
    }

    /// A relative path would mean something else in each host, as each starts the server in another folder.
    pub(super) fn require_absolute(&self, setting: &str, path: &Path) -> Result<PathBuf, Refusal> {
        Some(self.expand(path)).filter(|path| path.is_absolute()).ok_or_else(|| {
            let message = format!("{setting} holds the relative path {}", path.display());
            Refusal::new(RefusalCode::SettingsInvalid, message, "Write the whole path, or start it with `~/`.")
        })
    }
}
