//! Turning a task into a spec, or refusing it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::history::inherit;
use super::spec::{Spec, listed};
use crate::contract::{JobId, JobKind, ProjectFile, Refusal, RefusalCode, Scope, Task};
use crate::git::{Checkout, Oid};
use crate::lane::Pool;
use crate::process::Confinement;
use crate::settings::{Budget, Home, Sandbox, Settings};
use crate::store::{Job, Store};
use crate::{ecosystem, grok};

/// A task that has passed the gate.
pub struct GatedTask<'a> {
    pub home: &'a Home,
    pub settings: &'a Settings,
    pub store: &'a Store,
    pub root: PathBuf,
    pub project: ProjectFile,
    pub kind: JobKind,
    pub task: Task,
    pub resumed: Option<Job>,
    pub reviewed: Option<Job>,
    pub owner: Option<String>,
}

impl Spec {
    /// A write job with neither an objective nor a job to resume only runs the tests, as `init --check` does.
    pub fn new(request: GatedTask<'_>) -> Result<Self> {
        let GatedTask { home, settings, store, root, project, kind, task, resumed, reviewed, owner } = request;
        if let Some(job) = resumed.iter().chain(&reviewed).find(|job| !job.status.has_ended()) {
            let hint = "Wait for it with grok_agent_poll; to redirect it now, use grok_agent_steer.";
            bail!(Refusal::new(RefusalCode::JobNotEnded, format!("job {} is still {}", job.id, job.status), hint));
        }
        let (mut task, reviewed_before) = match &resumed {
            Some(earlier) => inherit(store, earlier, kind, task)?,
            None => (task, None),
        };
        make_paths_relative(&mut task, &root);
        let schema = task.schema.take().or_else(|| (kind == JobKind::Review).then(|| Value::from("findings")));
        task.schema = schema.as_ref().map(grok::resolve_schema).transpose()?;

        let checkout = Checkout::discover(&root);
        let checkout = if kind == JobKind::Consult { checkout.ok() } else { Some(checkout?) };
        let base = checkout.as_ref().zip(task.base_ref.as_deref()).map(resolve_base).transpose()?;
        let (budget, clamped) = Budget::resolve(&task, &project, settings);
        let id = JobId::random();
        let spec = Self {
            test_commands: if kind.writes() { test_commands(&root, &project, &task) } else { Vec::new() },
            thread: resumed.map_or_else(|| id.clone(), |earlier| earlier.thread),
            reviewed: reviewed.map(|job| job.id).or(reviewed_before),
            warnings: clamped.into_iter().collect(),
            id,
            kind,
            root,
            checkout,
            task,
            project,
            budget,
            base,
            owner,
        };
        spec.require_feasible(home, settings)?;
        Ok(spec)
    }

    fn require_feasible(&self, home: &Home, settings: &Settings) -> Result<()> {
        let task = &self.task;
        if let Some(checkout) = self.checkout.as_ref().filter(|_| self.kind.writes()) {
            Scope::new(&checkout.prefix, listed(&task.expected_artifacts), listed(&task.allowed_paths))?;
            Pool::new(checkout, home, settings.lanes_parent.as_deref())?;
            ensure!(!self.test_commands.is_empty() || task.test_commands.is_some(), no_test_command(&self.root));
        }
        if self.has_worker() {
            grok::validate_tools(task.tools.as_deref(), listed(&task.deny_tools), self.kind, settings.subagents)?;
            grok::locate(settings)?;
        }
        if settings.sandbox != Sandbox::Off {
            Confinement::require_available()?;
        }
        Ok(())
    }
}

/// The project file's commands and the task's; where neither has any, those that the project's files suggest.
pub fn test_commands(root: &Path, project: &ProjectFile, task: &Task) -> Vec<String> {
    let mut commands = project.test_commands.clone();
    for command in listed(&task.test_commands) {
        if !commands.contains(command) {
            commands.push(command.clone());
        }
    }
    if commands.is_empty() { ecosystem::detect_test_commands(root) } else { commands }
}

/// Hosts often give absolute paths in the checkout, and the job works in a lane.
fn make_paths_relative(task: &mut Task, root: &Path) {
    for entry in [&mut task.expected_artifacts, &mut task.allowed_paths].into_iter().flatten().flatten() {
        if let Ok(relative) = Path::new(entry).strip_prefix(root) {
            *entry = Path::new(".").join(relative).to_string_lossy().into_owned();
        }
    }
}

fn resolve_base((checkout, revision): (&Checkout, &str)) -> Result<Oid> {
    let unknown = || {
        let hint = "Name a branch, tag or commit of this repository, or leave `base_ref` out.";
        Refusal::task_invalid(format!("`base_ref` {revision:?} names no commit"), hint)
    };
    Ok(checkout.repo()?.resolve(revision.trim()).ok_or_else(unknown)?)
}

fn no_test_command(root: &Path) -> Refusal {
    Refusal::new(
        RefusalCode::NoTestCommand,
        format!("no test command is set, and none was detected in {}", root.display()),
        "Pass `test_commands` (`--test`), or set it in .grok-mcp.json. If there are no tests, pass [] (`--no-tests`).",
    )
}
