//! Reading jobs.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::{Row, params};

use super::{Progress, Store, from_json, parsed};
use crate::contract::{JobId, JobKind, Status};

/// The small facts about a job. Its task and receipt are documents.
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
    pub progress: Progress,
    pub created: i64,
    /// When it last showed a sign of life.
    pub active: i64,
    pub ended: Option<i64>,
}

impl Job {
    pub(super) fn read(row: &Row<'_>) -> Result<Self> {
        Ok(Self {
            sequence: row.get("sequence")?,
            id: parsed(row, "id")?,
            root: parsed(row, "root")?,
            kind: parsed(row, "kind")?,
            status: parsed(row, "status")?,
            title: row.get("title")?,
            thread: parsed(row, "thread")?,
            branch: row.get("branch")?,
            progress: from_json(row, "progress")?,
            created: row.get("created")?,
            active: row.get("active")?,
            ended: row.get("ended")?,
        })
    }
}

impl Store {
    pub(super) fn select(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<Job>> {
        self.query(&format!("SELECT * FROM jobs WHERE {condition}"), parameters, Job::read)
    }

    pub fn job(&self, id: &JobId) -> Result<Option<Job>> {
        Ok(self.select("id = ?", [id.as_str()])?.pop())
    }

    /// Also if the store cannot say, since the job's lane may hold the only copy of its work.
    pub fn is_unfinished(&self, id: &JobId) -> bool {
        self.job(id).map_or(true, |job| job.is_some_and(|job| job.ended.is_none()))
    }

    /// Of all projects, oldest first.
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
