//! Registration with the hosts: the server, the skill and the collect hooks.
//!
//! A host is a list of files, each with two pure functions of its text, one that adds our part and one that takes it
//! out. Registering, removing, printing and checking are all made of those.

mod codex;
mod json;
mod registration;

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use registration::Registration;
use serde::Serialize;
use strum::{Display, EnumString, IntoStaticStr, VariantArray, VariantNames};

use super::user_file;
use crate::contract::{Refusal, RefusalCode, not_one_of};
use crate::process::find_program;

const SKILL: &str = include_str!("../../../skills/grok-mcp/SKILL.md");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[derive(Display, IntoStaticStr, EnumString, VariantNames, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str, ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = not_one_of::<Self>)]
#[serde(rename_all = "snake_case")]
pub enum Host {
    Claude,
    Codex,
    Cursor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostStanding {
    Absent,
    /// Registered, but `setup` would change something: another binary, an older skill, missing hooks.
    Outdated,
    Current,
    /// Registered beside the plugin, so that the host has each tool and hook twice.
    Doubled,
}

#[derive(Debug, Serialize)]
pub struct ChangedHostFile {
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

struct HostFile {
    path: PathBuf,
    add: fn(&str, &Registration) -> Result<String>,
    remove: fn(&str) -> Result<String>,
}

struct HostFileEdit {
    file: HostFile,
    old: String,
    new: String,
}

/// The `mcpServers` entry that Claude Desktop and most other clients read.
pub fn generic_entry(server: &Registration) -> Result<String> {
    json::add_server("", server)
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
    pub fn find_all(server: &Registration) -> Vec<Self> {
        let is_present = |host: &Self| host.folder(server).is_dir() || find_program(host.into_str()).is_some();
        <Self as VariantArray>::VARIANTS.iter().copied().filter(is_present).collect()
    }

    pub fn register(self, server: &Registration) -> Result<Vec<ChangedHostFile>> {
        if self.has_plugin(server) {
            return Ok(Vec::new());
        }
        self.rewrite(server, |file, text| (file.add)(text, server))
    }

    pub fn remove(self, server: &Registration) -> Result<Vec<ChangedHostFile>> {
        self.rewrite(server, |file, text| (file.remove)(text))
    }

    pub fn snippets(self, server: &Registration) -> Result<Vec<Snippet>> {
        let snippet = |file: HostFile| Ok(Snippet { text: (file.add)("", server)?, path: file.path });
        self.files(server).into_iter().map(snippet).collect()
    }

    pub fn standing(self, server: &Registration) -> Result<HostStanding> {
        let is_absent = || self.plan(server, |file, text| (file.remove)(text)).map(|edits| edits.is_empty());
        Ok(if self.has_plugin(server) {
            if is_absent()? { HostStanding::Current } else { HostStanding::Doubled }
        } else if self.plan(server, |file, text| (file.add)(text, server))?.is_empty() {
            HostStanding::Current
        } else if is_absent()? {
            HostStanding::Absent
        } else {
            HostStanding::Outdated
        })
    }

    /// Whether the plugin already brings the server, skill and hooks, which registering would double.
    fn has_plugin(self, server: &Registration) -> bool {
        let settings = self.folder(server).join("settings.json");
        self == Self::Claude && user_file::load(&settings).is_ok_and(|text| json::enables_plugin(&text))
    }

    fn rewrite(
        self,
        server: &Registration,
        change: impl Fn(&HostFile, &str) -> Result<String>,
    ) -> Result<Vec<ChangedHostFile>> {
        let write = |HostFileEdit { file, old, new }| {
            let is_only_ours = old == (file.add)("", server)? && !file.path.is_symlink();
            let backup = if old.is_empty() || is_only_ours { None } else { Some(user_file::back_up(&file.path)?) };
            if is_only_ours || (new.is_empty() && !file.path.is_symlink()) {
                fs::remove_file(&file.path).with_context(|| format!("could not remove {}", file.path.display()))?;
            } else {
                user_file::replace(&file.path, &new)?;
            }
            Ok(ChangedHostFile { path: file.path, backup })
        };
        self.plan(server, change)?.into_iter().map(write).collect()
    }

    /// Works out every edit before any is made, so that one unreadable file leaves the whole host as it was.
    fn plan(
        self,
        server: &Registration,
        change: impl Fn(&HostFile, &str) -> Result<String>,
    ) -> Result<Vec<HostFileEdit>> {
        let mut edits = Vec::new();
        for file in self.files(server) {
            let refuse = |cause: anyhow::Error| self.unreadable(&file.path, &cause);
            let old = user_file::load(&file.path).map_err(|cause| refuse(cause.into()))?;
            let new = change(&file, &old).map_err(refuse)?;
            if new != old {
                edits.push(HostFileEdit { file, old, new });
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

    fn files(self, server: &Registration) -> Vec<HostFile> {
        let folder = self.folder(server);
        let skill = HostFile {
            path: folder.join("skills").join("grok-mcp").join("SKILL.md"),
            add: |_, _| Ok(SKILL.to_owned()),
            remove: |_| Ok(String::new()),
        };
        match self {
            Self::Claude => {
                // This file lies in the home folder, or in Claude Code's own folder if a variable has moved that.
                let servers = self.moved_folder().as_ref().unwrap_or(&server.user_home).join(".claude.json");
                let settings = folder.join("settings.json");
                vec![
                    HostFile { path: servers, add: json::add_claude_server, remove: json::remove_server },
                    HostFile { path: settings, add: json::add_claude_settings, remove: json::remove_claude_settings },
                    skill,
                ]
            }
            Self::Codex => vec![
                HostFile { path: folder.join("config.toml"), add: codex::add_server, remove: codex::remove_server },
                HostFile { path: folder.join("hooks.json"), add: json::add_hooks, remove: json::remove_hooks },
                skill,
            ],
            // Cursor's hooks run commands and cannot call a tool.
            Self::Cursor => {
                vec![
                    HostFile { path: folder.join("mcp.json"), add: json::add_server, remove: json::remove_server },
                    skill,
                ]
            }
        }
    }

    fn folder(self, server: &Registration) -> PathBuf {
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
