//! A project's opt-in.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::Bridge;
use crate::contract::{JobKind, PROJECT_FILE, Preset, ProjectFile, Refusal, RefusalCode, Task};
use crate::job;
use crate::settings::{Budget, project};

const PRESET_MENU: &str = "Ask the user for a preset: cheap (low effort, 12 turns), standard (high, 24) or max \
    (xhigh, 40). Set it with grok_agent_project, or with `grok-delegate init --preset NAME`.";

#[skip_serializing_none]
#[derive(Debug, Serialize)]
pub struct ProjectState {
    pub project_root: PathBuf,
    pub enabled: bool,
    pub preset: Option<Preset>,
    /// What a task with no commands of its own would run.
    pub test_commands: Vec<String>,
    pub budget: Option<Budget>,
    pub hint: Option<&'static str>,
}

impl Bridge {
    /// Reads the opt-in, or writes it if a preset is given.
    pub fn project(&self, root: Option<&Path>, preset: Option<Preset>) -> Result<ProjectState> {
        let root = self.root(root)?;
        let file = match preset {
            Some(preset) => Some(project::write_preset(&root, preset)?),
            None => project::load(&root)?,
        };
        let enabled = file.as_ref().filter(|file| file.preset != Preset::Off);
        Ok(ProjectState {
            enabled: enabled.is_some(),
            preset: file.as_ref().map(|file| file.preset),
            test_commands: job::test_commands(&root, &file.clone().unwrap_or_default(), &Task::default()),
            budget: enabled.map(|file| Budget::resolve(&Task::default(), file, &self.settings).0),
            hint: enabled.is_none().then_some(PRESET_MENU),
            project_root: root,
        })
    }

    pub(super) fn require_opt_in(&self, root: &Path, kind: JobKind) -> Result<ProjectFile> {
        let state = match project::load(root)? {
            Some(file) if file.preset != Preset::Off => return Ok(file),
            None if self.settings.read_jobs_anywhere && !kind.writes() => return Ok(ProjectFile::default()),
            Some(_) => "has the preset `off`",
            None => "does not exist",
        };
        let message = format!("this project has not opted in: {} {state}", root.join(PROJECT_FILE).display());
        bail!(Refusal::new(RefusalCode::ProjectNotEnabled, message, PRESET_MENU))
    }
}
