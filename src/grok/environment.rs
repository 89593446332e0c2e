//! The variables that Grok is started with, beyond those of the job's other processes.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use super::config::{GrokConfig, variable};
use super::login;
use crate::process::Launcher;

const SWITCHED_OFF: &[&str] = &[
    // Lanes share paths, so one job would remember another.
    "GROK_MEMORY",
    // They belong to the host, and one of the servers is this bridge.
    "GROK_CLAUDE_HOOKS_ENABLED",
    "GROK_CLAUDE_MCPS_ENABLED",
    "GROK_CODEX_HOOKS_ENABLED",
    "GROK_CODEX_MCPS_ENABLED",
    "GROK_CURSOR_HOOKS_ENABLED",
    "GROK_CURSOR_MCPS_ENABLED",
    // The connectors of the account on grok.com act in the user's name: they send mail, for one.
    "GROK_MANAGED_MCPS_ENABLED",
    // Model calls that only decorate Grok's own interface, and that its usage figures leave out.
    "GROK_PROMPT_SUGGESTIONS",
    "GROK_SESSION_RECAP",
    "GROK_TITLE_REFRESH",
    "GROK_TURN_SUMMARY",
    // It would bring back the secrets that the user's shell profile exports.
    "GROK_LOGIN_ENV",
    // It would start the retries of a failing model call over when they are used up.
    "GROK_TURN_TRANSIENT_RETRY",
    // The tool is denied, and the model would still be told of it.
    "GROK_WORKFLOWS",
];

/// With Grok's backoff this gives up on a failing server after about two minutes.
const MODEL_ATTEMPTS: &str = "8";

/// `scratch` is a private folder that lasts as long as the process.
pub(super) fn apply(
    command: &mut Command,
    launcher: &Launcher,
    home: &Path,
    scratch: &Path,
    config: GrokConfig,
) -> Result<()> {
    command.envs(SWITCHED_OFF.iter().map(|name| (name, "0")));
    command.env("GROK_HOME", home).env("GROK_DISABLE_AUTOUPDATER", "1");
    // The bridge has the login renewed well before it expires.
    command.env(login::EARLY_EXPIRY, "0");
    command.env("GROK_MAX_RETRIES", variable("GROK_MAX_RETRIES").as_deref().unwrap_or(MODEL_ATTEMPTS));

    let keys = own_keys(launcher, &config);
    command.envs(keys.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    if has_only_an_api_key(home, &config) {
        // Grok sleeps 200 ms at start while it retries a missing login file. It also changes that file's mode.
        let no_login = scratch.join("no-login.json");
        fs::write(&no_login, "{}")?;
        command.env("GROK_AUTH_PATH", no_login);
    }
    command.env("GROK_CONFIG", overlay(config, keys).to_string());
    Ok(())
}

/// The withheld variables that Grok itself needs.
fn own_keys(launcher: &Launcher, config: &GrokConfig) -> Vec<String> {
    let of_custom_models = config.key_variables();
    let is_own = |name: &&String| {
        name.starts_with("XAI_") || name.starts_with("GROK_") || name.to_ascii_uppercase().ends_with("_PROXY")
    };
    launcher.withheld().iter().filter(is_own).cloned().chain(of_custom_models).collect()
}

/// Asked at every start, so that a login is used from the moment it exists.
fn has_only_an_api_key(home: &Path, config: &GrokConfig) -> bool {
    let other_ways = ["GROK_AUTH", "GROK_AUTH_PATH", "GROK_AUTH_PROVIDER_COMMAND", "GROK_DISABLE_API_KEY_AUTH"];
    variable("XAI_API_KEY").is_some()
        && other_ways.iter().all(|name| variable(name).is_none())
        && !config.sets_up_sign_in()
        && home.join("auth.json").symlink_metadata().is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound)
}

/// Keeps Grok's keys from its shell. A list in the overlay replaces the user's, so theirs is repeated.
fn overlay(config: GrokConfig, keys: Vec<String>) -> Value {
    let hidden = [config.hidden_from_shell(), keys, vec!["GROK_AUTH".into(), "GROK_AUTH_PATH".into()]].concat();
    let mut overlay = config.overlay;
    let mut policy = overlay.get("shell_environment_policy").and_then(Value::as_object).cloned().unwrap_or_default();
    policy.insert("exclude".into(), json!(hidden));
    overlay.insert("shell_environment_policy".into(), policy.into());
    if let Some(models) = overlay.entry("models").or_insert(json!({})).as_object_mut() {
        // Grok would try only twice after HTTP 429. With this, `GROK_MAX_RETRIES` is the limit, as for other errors.
        models.entry("rate_limit_retry_threshold").or_insert(json!(100));
    }
    overlay.into()
}
