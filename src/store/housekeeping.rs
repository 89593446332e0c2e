//! What `apply`, `keep` and `clean` know about a job.

use std::path::Path;

use anyhow::Result;
use rusqlite::params;

use super::{Job, Store, now};
use crate::contract::JobId;

/// A job, and what has become of its result.
#[derive(Clone, Debug)]
pub struct Fate {
    pub job: Job,
    /// When its result was last read; `None` if never.
    pub used: Option<i64>,
    pub is_kept: bool,
    pub is_applied: bool,
}

impl Store {
    /// Of one project, oldest first.
    pub fn fates(&self, root: &Path) -> Result<Vec<Fate>> {
        self.select_fates("root = ?", &root.to_string_lossy())
    }

    /// Of one chain of resumes, oldest first.
    pub fn fates_of_thread(&self, thread: &JobId) -> Result<Vec<Fate>> {
        self.select_fates("thread = ?", thread.as_str())
    }

    fn select_fates(&self, condition: &str, key: &str) -> Result<Vec<Fate>> {
        self.query(&format!("SELECT * FROM jobs WHERE {condition} ORDER BY sequence"), [key], |row| {
            let (used, is_kept, is_applied) = (row.get("used")?, row.get("kept")?, row.get("applied")?);
            Ok(Fate { job: Job::read(row)?, used, is_kept, is_applied })
        })
    }

    pub fn mark_applied(&self, job: &JobId) -> Result<()> {
        self.execute("UPDATE jobs SET applied = 1, used = ? WHERE id = ?", params![now(), job.as_str()]).map(drop)
    }

    pub fn set_kept(&self, job: &JobId, is_kept: bool) -> Result<()> {
        self.execute("UPDATE jobs SET kept = ? WHERE id = ?", params![is_kept, job.as_str()]).map(drop)
    }

    /// Forgets a chain of resumes, unless a job of it is unfinished or kept by now. Returns whether it did.
    pub fn delete_thread(&self, thread: &JobId) -> Result<bool> {
        let sql = "DELETE FROM jobs WHERE thread = ?1
                   AND NOT EXISTS (SELECT 1 FROM jobs WHERE thread = ?1 AND (ended IS NULL OR kept))";
        Ok(self.execute(sql, [thread.as_str()])? > 0)
    }
}
