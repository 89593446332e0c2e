//! Registration with the hosts: the server, the skill and the collect hooks.
//!
//! A host is a list of files, each with two pure functions of its text, one that adds our part and one that takes it
//! out. Registering, removing, printing and checking are all made of those.

mod codex;
mod json;

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::files;
use crate::contract::{Refusal, RefusalCode, named_enum};
use crate::process::find_program;
use crate::settings::{Home, Settings};

const SERVER_NAME: &str = "grok-delegate";
const SKILL: &str = include_str!("../../../skills/grok-mcp/SKILL.md");

/// Tools that run without a prompt: they work only in a project that the user opted in, and leave the checkout alone.
const JOB_TOOLS: [&str; 12] = [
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
const CONSENT_TOOLS: [&str; 2] = ["project", "update"];

named_enum! {
    pub enum Host {
        Claude = "claude",
        Codex = "codex",
        Cursor = "cursor",
    }
}

/// What a host is told about the server.
pub struct Server {
    command: String,
    user_home: PathBuf,
    /// Names of further variables that the server needs from the host's environment.
    variables: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Absent,
    /// Registered, but `setup` would change something: another binary, an older skill, missing hooks.
    Outdated,
    Current,
    /// Registered beside the plugin, so that the host has each tool and hook twice.
    Doubled,
}

#[derive(Debug, Serialize)]
pub struct ChangedFile {
    pub path: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backup: Option<PathBuf>,
}

/// What to put in a file, for a person who edits it by hand.
#[derive(Debug, Serialize)]
pub struct Snippet {
    pub path: PathBuf,
    pub text: String,
}

struct Part {
    path: PathBuf,
    add: fn(&str, &Server) -> Result<String>,
    remove: fn(&str) -> Result<String>,
}

struct Edit {
    part: Part,
    old: String,
    new: String,
}

impl Server {
    pub fn new(binary: &Path, home: &Home, settings: &Settings) -> Result<Self> {
        let command = binary.to_str().with_context(|| format!("{} is not a UTF-8 path", binary.display()))?;
        let keys = Settings::keys().filter(|key| *key != "http_token").chain(["home"]);
        let variables = keys.map(Settings::variable).chain(settings.pass_env.iter().cloned()).collect();
        Ok(Self { command: command.to_owned(), user_home: home.user.clone(), variables })
    }

    pub fn this_binary(home: &Home, settings: &Settings) -> Result<Self> {
        Self::new(&dunce::canonicalize(env::current_exe()?)?, home, settings)
    }

    /// The `mcpServers` entry that Claude Desktop and most other clients read.
    pub fn generic_entry(&self) -> Result<String> {
        json::add_server("", self)
    }
}

impl Host {
    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Cursor => "Cursor",
        }
    }

    /// What the user does once the host is registered.
    pub fn next_step(self) -> &'static str {
        match self {
            Self::Codex => "Restart it, and trust the three new hooks when it asks (or under /hooks).",
            Self::Claude | Self::Cursor => "Restart it.",
        }
    }

    /// The hosts that have been run on this machine, or are on `PATH`.
    pub fn find_all(server: &Server) -> Vec<Self> {
        let is_present = |host: &Self| host.folder(server).is_dir() || find_program(host.as_str()).is_some();
        Self::ALL.iter().copied().filter(is_present).collect()
    }

    pub fn register(self, server: &Server) -> Result<Vec<ChangedFile>> {
        if self.has_plugin(server) {
            return Ok(Vec::new());
        }
        self.rewrite(server, |part, text| (part.add)(text, server))
    }

    pub fn remove(self, server: &Server) -> Result<Vec<ChangedFile>> {
        self.rewrite(server, |part, text| (part.remove)(text))
    }

    pub fn snippets(self, server: &Server) -> Result<Vec<Snippet>> {
        let snippet = |part: Part| Ok(Snippet { text: (part.add)("", server)?, path: part.path });
        self.parts(server).into_iter().map(snippet).collect()
    }

    pub fn standing(self, server: &Server) -> Result<Standing> {
        let is_absent = || self.plan(server, |part, text| (part.remove)(text)).map(|edits| edits.is_empty());
        Ok(if self.has_plugin(server) {
            if is_absent()? { Standing::Current } else { Standing::Doubled }
        } else if self.plan(server, |part, text| (part.add)(text, server))?.is_empty() {
            Standing::Current
        } else if is_absent()? {
            Standing::Absent
        } else {
            Standing::Outdated
        })
    }

    /// Whether the plugin already brings the server, skill and hooks, which registering would double.
    fn has_plugin(self, server: &Server) -> bool {
        let settings = self.folder(server).join("settings.json");
        self == Self::Claude && files::load(&settings).is_ok_and(|text| json::enables_plugin(&text))
    }

    fn rewrite(self, server: &Server, change: impl Fn(&Part, &str) -> Result<String>) -> Result<Vec<ChangedFile>> {
        let write = |Edit { part, old, new }| {
            let is_only_ours = old == (part.add)("", server)? && !part.path.is_symlink();
            let backup = if old.is_empty() || is_only_ours { None } else { Some(files::back_up(&part.path)?) };
            if is_only_ours || (new.is_empty() && !part.path.is_symlink()) {
                fs::remove_file(&part.path).with_context(|| format!("could not remove {}", part.path.display()))?;
            } else {
                files::replace(&part.path, &new)?;
            }
            Ok(ChangedFile { path: part.path, backup })
        };
        self.plan(server, change)?.into_iter().map(write).collect()
    }

    /// Works out every edit before any is made, so that one unreadable file leaves the whole host as it was.
    fn plan(self, server: &Server, change: impl Fn(&Part, &str) -> Result<String>) -> Result<Vec<Edit>> {
        let mut edits = Vec::new();
        for part in self.parts(server) {
            let refuse = |cause: anyhow::Error| self.unreadable(&part.path, &cause);
            let old = files::load(&part.path).map_err(|cause| refuse(cause.into()))?;
            let new = change(&part, &old).map_err(refuse)?;
            if new != old {
                edits.push(Edit { part, old, new });
            }
        }
        Ok(edits)
    }

    fn unreadable(self, path: &Path, cause: &anyhow::Error) -> Refusal {
        Refusal::new(
            RefusalCode::HostConfigInvalid,
            format!("{} was left alone: {cause}", path.display()),
            format!("Mend the file and try again, or edit it by hand from `grok-delegate setup {self} --print`."),
        )
    }

    fn parts(self, server: &Server) -> Vec<Part> {
        let folder = self.folder(server);
        let skill = Part {
            path: folder.join("skills").join("grok-mcp").join("SKILL.md"),
            add: |_, _| Ok(SKILL.to_owned()),
            remove: |_| Ok(String::new()),
        };
        match self {
            Self::Claude => {
                // Beside its folder, unless that was moved.
                let servers = self.moved_folder().as_ref().unwrap_or(&server.user_home).join(".claude.json");
                let settings = folder.join("settings.json");
                vec![
                    Part { path: servers, add: json::add_claude_server, remove: json::remove_server },
                    Part { path: settings, add: json::add_claude_settings, remove: json::remove_claude_settings },
                    skill,
                ]
            }
            Self::Codex => vec![
                Part { path: folder.join("config.toml"), add: codex::add_server, remove: codex::remove_server },
                Part { path: folder.join("hooks.json"), add: json::add_hooks, remove: json::remove_hooks },
                skill,
            ],
            // Cursor's hooks run commands and cannot call a tool.
            Self::Cursor => {
                vec![Part { path: folder.join("mcp.json"), add: json::add_server, remove: json::remove_server }, skill]
            }
        }
    }

    fn folder(self, server: &Server) -> PathBuf {
        self.moved_folder().unwrap_or_else(|| server.user_home.join(format!(".{self}")))
    }

    fn moved_folder(self) -> Option<PathBuf> {
        let variable = match self {
            Self::Claude => "CLAUDE_CONFIG_DIR",
            Self::Codex => "CODEX_HOME",
            Self::Cursor => return None,
        };
        env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from)
    }
}
