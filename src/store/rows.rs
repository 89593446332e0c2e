//! Reading jobs.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::Store;
use crate::contract::{JobId, JobKind, Phase, Status, Usage};

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobProgress {
    pub phase: Option<Phase>,
    pub activity: Option<String>,
    pub waiting_for: Option<String>,
    pub usage: Option<Usage>,
}

/// One row of the `jobs` table. The job's task and receipt are larger, and are stored apart as documents.
#[derive(Clone, Debug)]
pub struct Job {
    /// Its place in the order of submission.
    pub sequence: i64,
    pub id: JobId,
    pub root: PathBuf,
    pub kind: JobKind,
    pub status: Status,
    pub title: String,
    /// The first job of its chain of resumes.
    pub thread: JobId,
    pub branch: Option<String>,
    pub progress: JobProgress,
    pub created: i64,
    /// When it last showed a sign of life.
    pub active: i64,
    pub ended: Option<i64>,
}

impl Job {
    /// A kind or a status that only a newer binary knows is read as the one that promises least.
    pub(super) fn read(row: &Row<'_>) -> Result<Self> {
        let ended: Option<i64> = row.get("ended")?;
        Ok(Self {
            sequence: row.get("sequence")?,
            id: parsed(row, "id")?,
            root: parsed(row, "root")?,
            kind: parsed(row, "kind").unwrap_or(JobKind::Execute),
            status: parsed(row, "status").unwrap_or(if ended.is_some() { Status::Failed } else { Status::Running }),
            title: row.get("title")?,
            thread: parsed(row, "thread")?,
            branch: row.get("branch")?,
            progress: serde_json::from_slice(row.get_ref("progress")?.as_bytes()?).unwrap_or_default(),
            created: row.get("created")?,
            active: row.get("active")?,
            ended,
        })
    }
}

impl Store {
    /// Leaves out a row that is too damaged to read, so that it fails no other.
    pub(super) fn select(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<Job>> {
        let sql = format!("SELECT * FROM jobs WHERE {condition}");
        Ok(self.query(&sql, parameters, |row| Ok(Job::read(row).ok()))?.into_iter().flatten().collect())
    }

    pub fn job(&self, id: &JobId) -> Result<Option<Job>> {
        Ok(self.select("id = ?", [id.as_str()])?.pop())
    }

    /// A store that cannot be read gives `true`, because the job's lane may hold the only copy of its work.
    pub fn is_unfinished(&self, id: &JobId) -> bool {
        self.job(id).map_or(true, |job| job.is_some_and(|job| job.ended.is_none()))
    }

    /// The unfinished jobs of all projects, oldest first.
    pub fn unfinished(&self) -> Result<Vec<Job>> {
        self.select("ended IS NULL ORDER BY sequence", [])
    }

    /// Newest first.
    pub fn latest_ended(&self, root: &Path, limit: usize) -> Result<Vec<Job>> {
        let parameters = params![root.to_string_lossy(), i64::try_from(limit).unwrap_or(i64::MAX)];
        self.select("root = ? AND ended IS NOT NULL ORDER BY sequence DESC LIMIT ?", parameters)
    }

    /// A chain of resumes, oldest first.
    pub fn thread(&self, thread: &JobId) -> Result<Vec<Job>> {
        self.select("thread = ? ORDER BY sequence", [thread.as_str()])
    }
}

/// Reads a text column through the type's own parser.
pub(super) fn parsed<T: std::str::FromStr<Err: std::fmt::Display>>(row: &Row<'_>, column: &str) -> Result<T> {
    row.get_ref(column)?.as_str()?.parse().map_err(|error| anyhow::anyhow!("the store's `{column}`: {error}"))
}
