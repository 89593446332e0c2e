//! What a resumed job takes over from the jobs before it.

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

use super::spec::listed;
use super::{Spec, Trail};
use crate::contract::{JobKind, Refusal, RepoPath, Scope, Task};
use crate::grok::Session;
use crate::store::{Job, Store};

/// Fills the fields that `task` leaves out from the job that it resumes.
pub(super) fn inherit(store: &Store, earlier: &Job, kind: JobKind, task: Task) -> Result<Task> {
    let has_branch = store.thread(&earlier.thread)?.iter().any(|job| job.branch.is_some());
    if kind.writes() {
        ensure!(
            has_branch || task.objective.is_some(),
            Refusal::task_invalid(format!("job {} left no branch to judge", earlier.id), "Give an `objective`.")
        );
        ensure!(
            !has_branch || task.base_ref.is_none(),
            Refusal::task_invalid("a resumed branch keeps its base", "Leave `base_ref` out, or start a new job.")
        );
    }
    let before: Spec = store.load(&earlier.id)?.context("the resumed job's task is missing from the store")?;
    let mut fields: Map<String, Value> = serde_json::from_value(serde_json::to_value(before.task)?)?;
    fields.retain(|field, _| match field.as_str() {
        "objective" | "correlation_id" => false,
        "base_ref" if has_branch => false,
        "model" | "reasoning_effort" | "max_turns" | "timeout_seconds" | "rules" => true,
        _ => before.kind == kind,
    });
    fields.extend(serde_json::from_value::<Map<_, _>>(serde_json::to_value(task)?)?);
    Ok(serde_json::from_value(fields.into())?)
}

/// The chain of resumes up to a job, read when its turn has come.
#[derive(Default)]
pub(super) struct History {
    pub session: Option<Session>,
    /// Of the last job that left a branch.
    pub work: Option<Trail>,
    /// Of the write jobs, this one included.
    tasks: Vec<Task>,
}

impl History {
    pub fn load(store: &Store, spec: &Spec) -> Result<Self> {
        let mut history = Self::default();
        for job in store.thread(&spec.thread)?.into_iter().take_while(|job| job.id != spec.id) {
            let trail: Trail = store.load(&job.id)?.unwrap_or_default();
            history.session = trail.sessions.last().cloned().or(history.session);
            if job.kind.writes() && trail.branch.is_some() {
                history.tasks.extend(store.load::<Spec>(&job.id)?.map(|spec| spec.task));
                history.work = Some(trail);
            }
        }
        history.tasks.push(spec.task.clone());
        Ok(history)
    }

    /// The whole branch is judged against the scopes of its tasks together, so a second job cannot clear the first
    /// one's stray file by naming no paths.
    pub fn scope(&self, prefix: &RepoPath) -> Result<Scope> {
        let together = |field: fn(&Task) -> &Option<Vec<String>>| {
            let mut entries: Vec<_> = self.tasks.iter().flat_map(|task| listed(field(task))).cloned().collect();
            entries.sort();
            entries.dedup();
            entries
        };
        let scope =
            Scope::new(prefix, &together(|task| &task.expected_artifacts), &together(|task| &task.allowed_paths))?;
        let names_none =
            |task: &Task| listed(&task.expected_artifacts).is_empty() && listed(&task.allowed_paths).is_empty();
        Ok(Scope { whole_project: self.tasks.first().is_some_and(names_none), ..scope })
    }
}
