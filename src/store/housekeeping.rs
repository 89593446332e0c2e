//! What `apply`, `keep` and `clean` know about a job.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use rusqlite::params;

use super::rows::parsed;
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
    /// The chains of resumes of one project, by their first job. Each is oldest first.
    pub fn threads(&self, root: &Path) -> Result<BTreeMap<JobId, Vec<Fate>>> {
        let mut threads = BTreeMap::<_, Vec<_>>::new();
        for fate in self.select_fates("root = ?", &root.to_string_lossy())? {
            threads.entry(fate.job.thread.clone()).or_default().push(fate);
        }
        Ok(threads)
    }

    pub fn has_job_unused_since(&self, root: &Path, time: i64) -> Result<bool> {
        let condition = "root = ? AND coalesce(used, ended) < ? AND NOT kept LIMIT 1";
        Ok(!self.select(condition, params![root.to_string_lossy(), time])?.is_empty())
    }

    /// The jobs of one chain of resumes, oldest first.
    pub fn fates_of_thread(&self, thread: &JobId) -> Result<Vec<Fate>> {
        self.select_fates("thread = ?", thread.as_str())
    }

    fn select_fates(&self, condition: &str, key: &str) -> Result<Vec<Fate>> {
        let fates = self.query(&format!("SELECT * FROM jobs WHERE {condition} ORDER BY sequence"), [key], |row| {
            let (used, is_kept, is_applied) = (row.get("used")?, row.get("kept")?, row.get("applied")?);
            Ok(Job::read(row).ok().map(|job| Fate { job, used, is_kept, is_applied }))
        });
        Ok(fates?.into_iter().flatten().collect())
    }

    pub fn mark_applied(&self, job: &JobId) -> Result<()> {
        self.execute("UPDATE jobs SET applied = 1, used = ? WHERE id = ?", params![now(), job.as_str()]).map(drop)
    }

    pub fn set_kept(&self, job: &JobId, is_kept: bool) -> Result<()> {
        self.execute("UPDATE jobs SET kept = ? WHERE id = ?", params![is_kept, job.as_str()]).map(drop)
    }

    /// Forgets a chain of resumes, unless a job of it is unfinished or kept by now. Returns the jobs that went.
    pub fn delete_thread(&self, thread: &JobId) -> Result<Vec<JobId>> {
        let sql = "DELETE FROM jobs WHERE thread = ?1
                   AND NOT EXISTS (SELECT 1 FROM jobs WHERE thread = ?1 AND (ended IS NULL OR kept)) RETURNING id";
        self.query(sql, [thread.as_str()], |row| parsed(row, "id"))
    }
}
