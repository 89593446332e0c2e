//! What a resumed job takes over from the jobs before it.

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

use super::spec::listed;
use super::{Spec, Trail};
use crate::contract::{JobId, JobKind, Refusal, RepoPath, Scope, Status, Task};
use crate::git::Oid;
use crate::grok::Session;
use crate::store::{Job, Store};

/// The task fields that are inherited from the resumed job, whatever its kind. All other fields come from the chain's
/// last job of the same kind as the new one.
const SHARED_FIELDS: &[&str] = &["model", "reasoning_effort", "max_turns", "timeout_seconds", "rules", "deny_tools"];

/// Fills what a task leaves out from the job that it resumes. For a review, that includes the job under review.
pub(super) fn inherit(store: &Store, earlier: &Job, kind: JobKind, task: Task) -> Result<(Task, Option<JobId>)> {
    let thread = store.thread(&earlier.thread)?;
    let has_branch = thread.iter().any(|job| job.branch.is_some());
    let spec_of = |job: &Job| store.load::<Spec>(&job.id)?.context("the resumed job's task is missing from the store");
    let resumed = spec_of(earlier)?;
    if kind.writes() {
        let refuse = |message: String, hint: &str| Refusal::task_invalid(message, hint);
        let is_idle = resumed.kind.writes() && came_to_nothing(&resumed, &store.load(&earlier.id)?.unwrap_or_default());
        ensure!(
            has_branch || task.objective.is_some(),
            refuse(format!("job {} left no branch to judge", earlier.id), "Give an `objective`.")
        );
        // Judging the branch again could give `ok`, which would wrongly suggest that the stopped job's objective was
        // met.
        ensure!(
            !is_idle || task.objective.is_some(),
            refuse(
                format!("job {} stopped before it had done anything", earlier.id),
                "Give its `objective` again. To have the branch judged as it is, resume the job before it."
            )
        );
        ensure!(
            !has_branch || task.base_ref.is_none(),
            refuse("a resumed branch keeps its base".into(), "Leave `base_ref` out, or start a new job.")
        );
    }
    let alike = thread.iter().rfind(|job| job.kind == kind && job.sequence <= earlier.sequence);
    let (alike, reviewed) = alike.map(spec_of).transpose()?.map(|spec| (spec.task, spec.reviewed)).unwrap_or_default();
    let reviewed = reviewed.filter(|_| task.base_ref.is_none());

    let fields_of = |task: Task| serde_json::from_value::<Map<String, Value>>(serde_json::to_value(task)?);
    let mut fields = fields_of(alike)?;
    fields.retain(|field, _| match field.as_str() {
        "objective" | "correlation_id" => false,
        "base_ref" => !(kind.writes() && has_branch),
        _ => true,
    });
    fields.extend(fields_of(resumed.task)?.into_iter().filter(|(field, _)| SHARED_FIELDS.contains(&field.as_str())));
    fields.extend(fields_of(task)?);
    Ok((serde_json::from_value(fields.into())?, reviewed))
}

/// Whether a job's worker never did anything, as when the job was cancelled in the queue. Such a job is left out when
/// the branch is judged.
fn came_to_nothing(spec: &Spec, trail: &Trail) -> bool {
    spec.has_worker() && !trail.has_worked
}

/// What the earlier jobs in a chain of resumes have left. It is read once the job leaves the queue, when they have all
/// ended.
#[derive(Default)]
pub(super) struct History {
    pub session: Option<Session>,
    pub work: Option<InheritedBranch>,
    /// The last write job that was `ok`, and its commit.
    accepted: Option<(JobId, Oid)>,
    /// The tasks of the chain's write jobs, including this job's.
    tasks: Vec<Task>,
}

/// The branch that the earlier jobs in the chain have made.
#[derive(Clone)]
pub(super) struct InheritedBranch {
    /// The trail of the last job that worked on the branch or judged it.
    pub trail: Trail,
    /// The job that made its first commit.
    pub founder: JobId,
}

impl History {
    pub fn load(store: &Store, spec: &Spec) -> Result<Self> {
        let mut history = Self::default();
        for job in store.thread(&spec.thread)?.into_iter().take_while(|job| job.id != spec.id) {
            let trail: Trail = store.load(&job.id)?.unwrap_or_default();
            history.session = trail.sessions.last().cloned().or(history.session);
            let earlier = store.load::<Spec>(&job.id)?;
            let Some(earlier) = earlier.filter(|it| trail.branch.is_some() && !came_to_nothing(it, &trail)) else {
                continue;
            };
            if job.status == Status::Ok {
                history.accepted = trail.commit.map(|commit| (job.id.clone(), commit));
            }
            history.tasks.push(earlier.task);
            history.work = Some(InheritedBranch { trail, founder: history.work.map_or(job.id, |work| work.founder) });
        }
        history.tasks.push(spec.task.clone());
        Ok(history)
    }

    /// The earlier job that was `ok` with the very commit at which `trail` stands.
    pub fn accepted_before(&self, trail: &Trail) -> Option<&JobId> {
        self.accepted.as_ref().filter(|(_, commit)| trail.commit == Some(*commit)).map(|(job, _)| job)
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
