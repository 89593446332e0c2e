//! Who has been given a job's result, and what that cost.

use std::path::Path;

use anyhow::Result;
use rusqlite::params;
use serde::Serialize;

use super::{Job, Store, now};
use crate::contract::JobId;

/// What a project's ended jobs spent, beside what hosts had to read.
#[derive(Debug, Serialize)]
pub struct Totals {
    pub jobs: i64,
    pub ok: i64,
    pub worker_tokens: i64,
    /// The sum over the jobs whose cost Grok reported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker_cost_usd: Option<f64>,
    pub jobs_of_unknown_cost: i64,
    pub bytes_returned_to_hosts: i64,
}

impl Store {
    /// The jobs that a conversation started and has no result for, oldest first.
    pub fn undelivered(&self, owner: &str) -> Result<Vec<Job>> {
        self.select("owner = ? AND delivered = 0 ORDER BY sequence", [owner])
    }

    /// Whether this call was the first, so that two hooks at once hand a result over only once.
    pub fn mark_delivered(&self, job: &JobId, owner: &str) -> Result<bool> {
        let sql = "UPDATE jobs SET delivered = 1 WHERE id = ? AND owner = ? AND delivered = 0";
        Ok(self.jot(sql, [job.as_str(), owner])? > 0)
    }

    pub fn set_owner(&self, job_or_session: &str, owner: &str) -> Result<()> {
        self.execute("UPDATE jobs SET owner = ? WHERE id = ?", [owner, job_or_session])?;
        self.execute("UPDATE sessions SET owner = ? WHERE id = ?", [owner, job_or_session]).map(drop)
    }

    /// Notes that someone has read an ended job's result.
    pub fn mark_used(&self, job: &JobId) -> Result<()> {
        self.jot("UPDATE jobs SET used = ? WHERE id = ? AND ended IS NOT NULL", params![now(), job.as_str()]).map(drop)
    }

    pub fn count_returned(&self, job: &JobId, bytes: usize) -> Result<()> {
        let sql = "UPDATE jobs SET returned_bytes = returned_bytes + ? WHERE id = ?";
        self.jot(sql, params![bytes as i64, job.as_str()]).map(drop)
    }

    pub fn totals(&self, root: &Path) -> Result<Totals> {
        let sql = "SELECT count(*), count(*) FILTER (WHERE status = 'ok'), total(tokens), round(sum(cost), 6),
                          count(*) FILTER (WHERE tokens > 0 AND cost IS NULL), total(returned_bytes)
                   FROM (SELECT *, progress ->> '$.usage.tokens' AS tokens, progress ->> '$.usage.cost_usd' AS cost
                         FROM jobs WHERE root = ? AND ended IS NOT NULL AND json_valid(progress))";
        self.with(|connection| {
            Ok(connection.query_row(sql, [root.to_string_lossy()], |row| {
                Ok(Totals {
                    jobs: row.get(0)?,
                    ok: row.get(1)?,
                    worker_tokens: row.get::<_, f64>(2)? as i64,
                    worker_cost_usd: row.get(3)?,
                    jobs_of_unknown_cost: row.get(4)?,
                    bytes_returned_to_hosts: row.get::<_, f64>(5)? as i64,
                })
            })?)
        })
    }
}
