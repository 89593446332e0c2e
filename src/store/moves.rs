//! Changing the path under which a project's jobs are kept.

use std::path::Path;

use anyhow::Result;
use rusqlite::{TransactionBehavior, params};
use serde_json::json;

use super::{Job, Store};
use crate::contract::JobId;

impl Store {
    /// The jobs of other roots that have one of these ids or branches, oldest first.
    pub fn jobs_elsewhere(&self, root: &Path, ids: &[JobId], branches: &[String]) -> Result<Vec<Job>> {
        let condition =
            "root != ? AND (id IN (SELECT value FROM json_each(?)) OR branch IN (SELECT value FROM json_each(?)))
                         ORDER BY sequence";
        self.select(condition, params![root.to_string_lossy(), json!(ids).to_string(), json!(branches).to_string()])
    }

    /// Their guided sessions go with them.
    pub fn move_jobs(&self, jobs: &[Job], root: &Path) -> Result<()> {
        self.with(|connection| {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for job in jobs {
            let values = params![root.to_string_lossy(), job.id.as_str()];
            transaction.execute(
                "UPDATE sessions SET task = json_set(task, '$.project_root', ?1)
                 WHERE (correlation_id, task ->> 'project_root') = (SELECT correlation_id, root FROM jobs WHERE id = ?2)",
                values,
            )?;
            transaction.execute("UPDATE jobs SET root = ?1 WHERE id = ?2", values)?;
        }
        Ok(transaction.commit()?)
})
    }
}
