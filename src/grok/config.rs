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

pub(super) fn home_path() -> Option<PathBuf> {
    let named = variable("GROK_HOME").and_then(|home| std::path::absolute(home).ok());
    named.or_else(|| Some(std::env::home_dir()?.join(".grok")))
}

/// Where Grok keeps its login and sessions. It is created here, since only a folder that exists can be made writable.
pub fn home() -> Result<PathBuf> {
    let home = home_path().context("there is no home folder")?;
    create_private_dir(&home).with_context(|| format!("cannot create {}", home.display()))?;
    Ok(home)
}

/// The sandbox profile of Grok's own that the user has chosen, if any. It cannot run inside the bridge's confinement.
pub fn own_sandbox(settings: &Settings) -> Option<String> {
    if let Sandbox::Grok(profile) = &settings.sandbox {
        return Some(profile.clone());
    }
    let named = variable("GROK_SANDBOX").or_else(|| Config::load().sandbox_profile())?;
    match Sandbox::from(named) {
        Sandbox::Grok(profile) => Some(profile),
        // The bridge's confinement does the same, without bubblewrap and with the package caches writable.
        Sandbox::Workspace => (settings.sandbox == Sandbox::Off).then(|| "workspace".to_owned()),
        Sandbox::Off => None,
    }
}

/// Grok's configuration files, lowest rank first. One that cannot be read is left for Grok to complain about.
pub(super) struct Config {
    layers: Vec<Value>,
    /// The user's own `GROK_CONFIG`, which the bridge's must extend and not replace.
    pub overlay: Map<String, Value>,
}

impl Config {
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
