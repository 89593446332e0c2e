//! The user's settings. All that widens what a job may do is here, out of a cloned repository's reach.

use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;

use serde::{Deserialize, Deserializer};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, IntoStaticStr, VariantNames};
use toml::{Table, Value};

use super::Home;
use super::text_file::{line_at, read_settings_file};
use crate::contract::{Effort, Refusal, RefusalCode, limits, not_one_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, DeserializeFromStr, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = not_one_of::<Self>)]
pub enum Transport {
    Acp,
    Print,
}

/// Which of Grok's tool calls go ahead. Nobody is there to ask, so one that would need approval is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, DeserializeFromStr, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = not_one_of::<Self>)]
pub enum ApprovalMode {
    All,
    Auto,
    Ask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, DeserializeFromStr, Display, IntoStaticStr, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", const_into_str, ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = not_one_of::<Self>)]
pub enum LogLevel {
    Off,
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "String")]
pub enum Sandbox {
    /// The bridge's own confinement.
    Workspace,
    Off,
    /// A write job's worker runs under this profile of Grok's instead.
    Grok(String),
}

impl From<String> for Sandbox {
    fn from(name: String) -> Self {
        match name.trim().to_ascii_lowercase().as_str() {
            "workspace" | "" => Self::Workspace,
            "off" | "none" => Self::Off,
            built_in @ ("strict" | "devbox" | "read-only") => Self::Grok(built_in.to_owned()),
            _ => Self::Grok(name),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    pub allowed_roots: Vec<PathBuf>,
    pub mcp_roots: bool,
    pub trust_host_roots: bool,
    /// A relative path is taken from the project root.
    pub lanes_parent: Option<PathBuf>,
    pub model: Option<String>,
    pub reasoning_effort: Option<Effort>,
    pub max_turns: Option<NonZeroU32>,
    pub economy: bool,
    /// Write jobs at once; four times as many read jobs may run.
    pub concurrency: NonZeroU16,
    pub bin: Option<PathBuf>,
    /// Words that go before the worker's command.
    #[serde(deserialize_with = "command_words")]
    pub wrap: Vec<String>,
    pub sandbox: Sandbox,
    pub readable_paths: Vec<PathBuf>,
    pub writable_paths: Vec<PathBuf>,
    pub pass_env: Vec<String>,
    pub transport: Transport,
    pub approval_mode: ApprovalMode,
    pub subagents: bool,
    pub base_trial_after_seconds: u64,
    pub max_turns_cap: NonZeroU32,
    pub read_jobs_anywhere: bool,
    pub http_token: Option<String>,
    pub log: LogLevel,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            allowed_roots: Vec::new(),
            mcp_roots: true,
            trust_host_roots: false,
            lanes_parent: None,
            model: None,
            reasoning_effort: None,
            max_turns: None,
            economy: false,
            concurrency: const { NonZeroU16::new(4).unwrap() },
            bin: None,
            wrap: Vec::new(),
            sandbox: Sandbox::Workspace,
            readable_paths: Vec::new(),
            writable_paths: Vec::new(),
            pass_env: Vec::new(),
            transport: Transport::Acp,
            approval_mode: ApprovalMode::All,
            subagents: false,
            base_trial_after_seconds: 10,
            max_turns_cap: const { NonZeroU32::new(60).unwrap() },
            read_jobs_anywhere: false,
            http_token: None,
            log: LogLevel::Warn,
        }
    }
}

/// Reads the text of a key's variable.
type VariableParser = fn(&str) -> Value;

const KEYS: &[(&str, VariableParser)] = &[
    ("allowed_roots", list),
    ("mcp_roots", switch),
    ("trust_host_roots", switch),
    ("lanes_parent", text),
    ("model", text),
    ("reasoning_effort", text),
    ("max_turns", number),
    ("economy", switch),
    ("concurrency", number),
    ("bin", text),
    ("wrap", text),
    ("sandbox", text),
    ("readable_paths", list),
    ("writable_paths", list),
    ("pass_env", list),
    ("transport", text),
    ("approval_mode", text),
    ("subagents", switch),
    ("base_trial_after_seconds", number),
    ("max_turns_cap", number),
    ("read_jobs_anywhere", switch),
    ("http_token", text),
    ("log", text),
];

impl Settings {
    pub fn keys() -> impl Iterator<Item = &'static str> {
        KEYS.iter().map(|(key, _)| *key)
    }

    /// The variable that overrides a key.
    pub fn variable(key: &str) -> String {
        format!("GROK_DELEGATE_{}", key.to_ascii_uppercase())
    }

    pub fn load(home: &Home) -> Result<Self, Refusal> {
        let path = home.settings_file();
        let text = read_settings_file(&path).map_err(|error| invalid(path.display(), error))?;
        Self::read(home, &text.unwrap_or_default(), |name| std::env::var(name).ok())
    }

    fn read(home: &Home, text: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self, Refusal> {
        // The message alone, since toml's own rendering quotes the line, which may hold `http_token`.
        let in_file = |error: toml::de::Error| {
            let line = line_at(text, error.span());
            invalid(format_args!("{} line {line}", home.settings_file().display()), error.message())
        };
        serde_path_to_error::deserialize::<_, Self>(toml::Deserializer::parse(text).map_err(in_file)?)
            .map_err(|error| in_file(error.inner().clone()).about(error.path()))?;
        let mut table: Table = text.parse().map_err(in_file)?;
        for (key, read) in KEYS {
            let name = Self::variable(key);
            let Some(value) = variable(&name).filter(|value| !value.trim().is_empty()) else { continue };
            let overridden = Table::from_iter([((*key).to_owned(), read(value.trim()))]);
            overridden.clone().try_into::<Self>().map_err(|error| invalid(name, error.message()).about(key))?;
            table.extend(overridden);
        }
        table.try_into::<Self>().map_err(in_file)?.with_whole_paths(home)
    }

    fn with_whole_paths(mut self, home: &Home) -> Result<Self, Refusal> {
        for (key, paths) in [
            ("allowed_roots", &mut self.allowed_roots),
            ("readable_paths", &mut self.readable_paths),
            ("writable_paths", &mut self.writable_paths),
        ] {
            *paths = paths.iter().map(|path| home.require_absolute(key, path)).collect::<Result<_, _>>()?;
        }
        self.lanes_parent = self.lanes_parent.map(|path| home.expand(&path));
        self.bin = self.bin.map(|path| home.expand(&path));
        Ok(self)
    }

    /// The most bytes that one MCP result may have.
    pub fn result_bytes(&self) -> usize {
        if self.economy { limits::ECONOMY_RESULT_BYTES } else { limits::RESULT_BYTES }
    }
}

fn invalid(place: impl std::fmt::Display, cause: impl std::fmt::Display) -> Refusal {
    Refusal::new(RefusalCode::SettingsInvalid, format!("{place}: {cause}"), "Correct that setting and try again.")
}

fn text(value: &str) -> Value {
    value.into()
}

fn list(value: &str) -> Value {
    value.split(';').map(str::trim).filter(|entry| !entry.is_empty()).collect::<Vec<_>>().into()
}

fn number(value: &str) -> Value {
    value.parse().map_or_else(|_| text(value), Value::Integer)
}

fn switch(value: &str) -> Value {
    match value.to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => true.into(),
        "0" | "false" | "no" | "off" => false.into(),
        _ => text(value),
    }
}

/// A list of words, or one string. The string is a list if it has a `;`, as variables' lists do, else shell words.
fn command_words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    use serde::de::Error;
    match Value::deserialize(deserializer)? {
        Value::String(line) if line.contains(';') => list(&line).try_into().map_err(Error::custom),
        Value::String(line) => shlex::split(&line).ok_or_else(|| Error::custom("a quote is not closed")),
        words => words.try_into().map_err(Error::custom),
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    fn read(text: &str, variables: &[(&str, &str)]) -> Result<Settings, Refusal> {
        let home = Home { user: "/home/u".into(), state: "/state".into() };
        Settings::read(&home, text, |name| variables.iter().find(|(key, _)| *key == name).map(|(_, v)| (*v).to_owned()))
    }

    #[test]
    fn a_variable_overrides_the_file_unless_it_is_empty() {
        let variables = [
            ("GROK_DELEGATE_ALLOWED_ROOTS", "~/a; /b;"),
            ("GROK_DELEGATE_MODEL", ""),
            ("GROK_DELEGATE_ECONOMY", "1"),
            ("GROK_DELEGATE_WRAP", "nice -n 5"),
        ];
        let settings = read("allowed_roots = ['/c']\r\n\r\nmodel = 'm'\r\nsandbox = 'OFF'", &variables).unwrap();
        assert_eq!(settings.allowed_roots, [PathBuf::from("/home/u/a"), PathBuf::from("/b")]);
        assert_eq!((settings.model.as_deref(), settings.economy, settings.sandbox), (Some("m"), true, Sandbox::Off));
        assert_eq!(settings.wrap, ["nice", "-n", "5"]);
    }

    #[test]
    fn an_error_names_its_place_and_quotes_no_token() {
        let refusal = read("\nhttp_token = 'hunter2", &[]).unwrap_err();
        assert!(refusal.message.contains("line 2") && !refusal.message.contains("hunter2"), "{refusal}");
        let refusal = read("", &[("GROK_DELEGATE_REASONING_EFFORT", "lots")]).unwrap_err();
        assert_eq!(refusal.code, RefusalCode::ReasoningEffortInvalid);
        assert!(refusal.message.starts_with("GROK_DELEGATE_REASONING_EFFORT"), "{refusal}");
    }

    #[test]
    fn every_key_has_a_variable() {
        let expected = Settings::keys().map(|key| format!("`{key}`")).collect::<Vec<_>>().join(", ");
        assert!(read("nonsense = 1", &[]).unwrap_err().message.ends_with(&expected));
    }
}
