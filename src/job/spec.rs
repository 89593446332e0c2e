//! All that a job is to do, fixed and checked before anything is started or spent.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_with::As;

use crate::contract::json::known_fields;
use crate::contract::{JobId, JobKind, ProjectFile, Task, Warning};
use crate::git::{Checkout, Hex, Oid};
use crate::settings::Budget;
use crate::store::Document;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub id: JobId,
    pub kind: JobKind,
    pub root: PathBuf,
    /// The project's repository. Only a consult can run outside one.
    pub checkout: Option<Checkout>,
    /// The task, completed: inherited fields are filled in, paths are relative, and a named schema is expanded.
    #[serde(deserialize_with = "known_fields")]
    pub task: Task,
    #[serde(deserialize_with = "known_fields")]
    pub project: ProjectFile,
    pub budget: Budget,
    pub test_commands: Vec<String>,
    /// The commit that `base_ref` named at submission.
    #[serde(default, with = "As::<Option<Hex>>")]
    pub base: Option<Oid>,
    /// The first job of its chain of resumes.
    pub thread: JobId,
    pub reviewed: Option<JobId>,
    pub owner: Option<String>,
    pub warnings: Vec<Warning>,
}

impl Document for Spec {
    const NAME: &str = "spec";
}

impl Spec {
    pub fn repository(&self) -> Result<&Checkout> {
        self.checkout.as_ref().context("this job has no repository")
    }

    pub fn has_worker(&self) -> bool {
        self.task.objective.is_some() || !self.kind.writes()
    }

    pub(super) fn is_check(&self) -> bool {
        !self.has_worker() && self.task.resume.is_none()
    }

    /// One line, for lists, branch names and commits.
    pub(super) fn title(&self) -> String {
        let objective = self.task.objective.as_deref().map(str::trim).and_then(|objective| objective.lines().next());
        match (objective, &self.task.resume) {
            (Some(line), _) => format!("{:.72}", crate::receipt::cleaned_text(line)),
            _ if !self.kind.writes() => "Review the changes".to_owned(),
            (None, Some(earlier)) => format!("Judge {earlier} again"),
            (None, None) => "Check that the tests run".to_owned(),
        }
    }
}

pub(super) fn listed(field: &Option<Vec<String>>) -> &[String] {
    field.as_deref().unwrap_or_default()
}
