//! Grok's home folder, and the few keys of its configuration that decide how it must be started.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use crate::contract::limits;
use crate::process::create_private_dir;
use crate::settings::{Sandbox, Settings, read_text};

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn home_path() -> Option<PathBuf> {
    let named = variable("GROK_HOME").and_then(|home| std::path::absolute(home).ok());
    named.or_else(|| Some(std::env::home_dir()?.join(".grok")))
}

/// Where Grok keeps its login and sessions. It is created here, since a confined Grok cannot do that.
pub fn home() -> Result<PathBuf> {
    let home = home_path().context("there is no home folder")?;
    create_private_dir(&home).with_context(|| format!("cannot create {}", home.display()))?;
    Ok(home)
}

/// The profile of Grok's own that a write job's worker runs under. None can run inside the bridge's confinement, and
/// only the bridge's settings take a worker out of that.
pub fn own_sandbox(settings: &Settings) -> Option<String> {
    match &settings.sandbox {
        Sandbox::Grok(profile) => Some(profile.clone()),
        Sandbox::Workspace => None,
        Sandbox::Off => match chosen_in_grok()? {
            Sandbox::Grok(profile) => Some(profile),
            Sandbox::Workspace => Some("workspace".to_owned()),
            Sandbox::Off => None,
        },
    }
}

/// A profile that the user has chosen in Grok, and in whose place the bridge's confinement holds.
pub fn unused_sandbox(settings: &Settings) -> Option<String> {
    match chosen_in_grok()? {
        Sandbox::Grok(profile) if settings.sandbox == Sandbox::Workspace => Some(profile),
        _ => None,
    }
}

fn chosen_in_grok() -> Option<Sandbox> {
    variable("GROK_SANDBOX").or_else(|| GrokConfig::load().sandbox_profile()).map(Sandbox::from)
}

/// Grok's configuration files, lowest rank first. One that cannot be read is left for Grok to complain about.
pub(super) struct GrokConfig {
    layers: Vec<Value>,
    /// The user's own `GROK_CONFIG`, which the bridge's must extend and not replace.
    pub overlay: Map<String, Value>,
}

impl GrokConfig {
    pub fn load() -> Self {
        let (system, home) = (Path::new("/etc/grok"), home_path().unwrap_or_default());
        let files = [
            system.join("managed_config.toml"),
            home.join("managed_config.toml"),
            home.join("config.toml"),
            home.join("requirements.toml"),
            system.join("requirements.toml"),
        ];
        let inline = variable("GROK_CONFIG").and_then(|text| serde_json::from_str(&text).ok());
        let overlay =
            inline.or_else(|| serde_json::from_value(load_file(variable("GROK_CONFIG_PATH")?.as_ref())?).ok());
        Self { layers: files.iter().filter_map(|path| load_file(path)).collect(), overlay: overlay.unwrap_or_default() }
    }

    fn sandbox_profile(&self) -> Option<String> {
        self.layers.iter().rev().find_map(|layer| layer["sandbox"]["profile"].as_str()).map(str::to_owned)
    }

    /// The names of the variables that hold the keys of the user's custom models.
    pub fn key_variables(&self) -> Vec<String> {
        let models = self.layers.iter().filter_map(|layer| layer["model"].as_object()).flat_map(Map::values);
        models.flat_map(|model| names(&model["env_key"])).collect()
    }

    /// The patterns of the variables that the user keeps from Grok's shell.
    pub fn hidden_from_shell(&self) -> Vec<String> {
        let policies = self.layers.iter().map(|layer| &layer["shell_environment_policy"]);
        let policies = policies.chain(self.overlay.get("shell_environment_policy"));
        policies.flat_map(|policy| names(&policy["exclude"])).collect()
    }

    /// The programs and scripts that the user's own MCP servers are started with, among other words.
    pub fn server_paths(&self) -> Vec<PathBuf> {
        let servers = self.layers.iter().filter_map(|layer| layer["mcp_servers"].as_object()).flat_map(Map::values);
        servers
            .flat_map(|server| [names(&server["command"]), names(&server["args"])])
            .flatten()
            .map(Into::into)
            .collect()
    }

    pub fn has_token_provider(&self) -> bool {
        let is_set =
            |layer: &Value| ["auth", "grok_com_config"].iter().any(|it| layer[it]["auth_provider_command"].is_string());
        variable("GROK_AUTH_PROVIDER_COMMAND").is_some() || self.layers.iter().any(is_set)
    }

    pub fn sets_up_sign_in(&self) -> bool {
        self.layers.iter().any(|layer| layer.get("auth").or_else(|| layer.get("grok_com_config")).is_some())
    }
}

fn load_file(path: &Path) -> Option<Value> {
    let text = read_text(path, limits::SETTINGS_BYTES).ok()??;
    if path.extension().is_some_and(|extension| extension == "json") {
        serde_json::from_str(&text).ok()
    } else {
        toml::from_str(&text).ok()
    }
}

/// Reads one name or a list of them.
fn names(value: &Value) -> Vec<String> {
    let list = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    list.iter().filter_map(Value::as_str).map(str::to_owned).collect()
}
