//! Which folders a caller may work in. Membership is equality of canonical paths: no children, no siblings.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::contract::{PROJECT_FILE, Reason, Refusal, RefusalCode};
use crate::settings::Settings;

/// What a host said about where it works.
#[derive(Clone, Debug)]
pub enum DeclaredRoots {
    Folders(Vec<PathBuf>),
    /// The host has no way to declare roots.
    Unsupported,
    Unanswered,
    /// The host is on another machine, so only `allowed_roots` count.
    Remote,
}

#[derive(Debug, Serialize)]
pub struct Roots {
    /// The host's own come first, as the first is the default project.
    allowed: Vec<PathBuf>,
    host_root: Option<PathBuf>,
    host_root_trusted: bool,
    /// The explanation to give if no root is granted.
    #[serde(skip)]
    cause: &'static str,
    #[serde(skip)]
    is_terminal: bool,
}

impl Roots {
    /// The nearest folder that has a project file or is the top of a repository; failing both, `directory`.
    pub(super) fn around(directory: &Path) -> Result<Self> {
        let directory =
            dunce::canonicalize(directory).with_context(|| format!("cannot open {}", directory.display()))?;
        let is_project = |folder: &&Path| [PROJECT_FILE, ".git"].iter().any(|name| folder.join(name).exists());
        let root = directory.ancestors().find(is_project).unwrap_or(&directory).to_owned();
        Ok(Self { allowed: vec![root], host_root: None, host_root_trusted: false, cause: "", is_terminal: true })
    }

    pub(super) fn granted(declared: DeclaredRoots, settings: &Settings) -> Self {
        let cause = match &declared {
            DeclaredRoots::Remote => "over HTTP only `allowed_roots` count",
            _ if !settings.mcp_roots => "`mcp_roots = false` refuses the host's roots",
            DeclaredRoots::Folders(folders) if folders.is_empty() => "the host's list of roots is empty",
            DeclaredRoots::Folders(_) => "none of the host's roots is a folder on this machine",
            DeclaredRoots::Unsupported => "this host does not declare roots",
            DeclaredRoots::Unanswered => "the host did not answer the request for its roots",
        };
        let variable = std::env::var_os("CLAUDE_PROJECT_DIR").filter(|_| !matches!(declared, DeclaredRoots::Remote));
        let from_variable = real_folders(variable.map(PathBuf::from).as_slice());
        let from_host =
            if let DeclaredRoots::Folders(folders) = declared { real_folders(&folders) } else { Vec::new() };
        let from_settings = real_folders(&settings.allowed_roots);

        let mut allowed = Vec::new();
        let sources =
            [(settings.mcp_roots, &from_host), (settings.trust_host_roots, &from_variable), (true, &from_settings)];
        for root in sources.into_iter().filter(|(counts, _)| *counts).flat_map(|(_, roots)| roots) {
            if !allowed.contains(root) {
                allowed.push(root.clone());
            }
        }
        let host_root = from_host.into_iter().chain(from_variable).next();
        let host_root_trusted = host_root.as_ref().is_some_and(|root| allowed.contains(root));
        Self { allowed, host_root, host_root_trusted, cause, is_terminal: false }
    }

    /// Grants one more root, that of a job which the caller has shown to be its own.
    pub(super) fn admit(&mut self, root: &Path) {
        self.allowed.push(root.to_owned());
    }

    pub(super) fn all(&self) -> &[PathBuf] {
        &self.allowed
    }

    pub(super) fn require(&self, requested: Option<&Path>) -> Result<PathBuf, Refusal> {
        let first = self.allowed.first().ok_or_else(|| {
            Refusal::new(
                RefusalCode::NoRoots,
                format!("no root is granted: {}, and `allowed_roots` names no existing folder", self.cause),
                "Ask the user to add the project to `allowed_roots` in ~/.config/grok-delegate/config.toml.",
            )
        })?;
        // At a terminal, the requested folder is where the search for the root began.
        let Some(requested) = requested.filter(|_| !self.is_terminal) else { return Ok(first.clone()) };
        dunce::canonicalize(first.join(requested)).ok().filter(|root| self.allowed.contains(root)).ok_or_else(|| {
            let granted = Reason::list(self.allowed.iter().map(|root| root.display()));
            Refusal::new(
                RefusalCode::RootNotGranted,
                format!("{} is not a granted root; granted: {granted}", requested.display()),
                "Name a granted root exactly (narrow the work with `allowed_paths`), or ask the user to add this \
                 folder to `allowed_roots` in ~/.config/grok-delegate/config.toml.",
            )
        })
    }
}

fn real_folders(paths: &[PathBuf]) -> Vec<PathBuf> {
    paths.iter().filter_map(|path| dunce::canonicalize(path).ok()).filter(|path| path.is_dir()).collect()
}
