//! Recording a job, from its submission to its receipt.

use std::path::Path;

use anyhow::{Result, bail};
use rusqlite::{Connection, TransactionBehavior, params};

use super::documents::write_document;
use super::{Document, JobProgress, Store, now};
use crate::contract::{JobId, JobKind, Phase, Receipt, Refusal, RefusalCode, Status, limits};

pub struct NewJob<'a> {
    pub id: &'a JobId,
    pub root: &'a Path,
    pub kind: JobKind,
    pub title: &'a str,
    pub correlation_id: Option<&'a str>,
    pub thread: &'a JobId,
    pub owner: Option<&'a str>,
    pub takes_messages: bool,
}

pub enum Inserted {
    New,
    /// An unfinished job of the project has the same `correlation_id`.
    Existing(JobId),
}

impl Store {
    pub fn insert(&self, job: &NewJob<'_>, spec: &impl Document) -> Result<Inserted> {
        self.with(|connection| self.insert_in(connection, job, spec))
    }

    fn insert_in(&self, connection: &mut Connection, job: &NewJob<'_>, spec: &impl Document) -> Result<Inserted> {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let root = job.root.to_string_lossy();
        let unfinished = |condition: &str, keys: &[&dyn rusqlite::ToSql]| -> Result<Vec<JobId>> {
            let mut statement = transaction.prepare(&format!("SELECT id FROM jobs WHERE ended IS NULL {condition}"))?;
            let ids = statement.query_map(keys, |row| row.get::<_, String>(0))?;
            Ok(ids.filter_map(|id| id.ok()?.parse().ok()).collect())
        };
        // A dead job neither answers to its `correlation_id` nor fills the queue.
        let is_alive = |id: &JobId| self.files(id).is_supervised();
        let twin_keys = params![job.correlation_id, root, job.kind.into_str()];
        let twins = unfinished("AND correlation_id = ? AND root = ? AND kind = ?", twin_keys)?;
        if let Some(twin) = twins.into_iter().find(is_alive) {
            return Ok(Inserted::Existing(twin));
        }
        let queue = unfinished("", &[])?;
        if queue.len() >= limits::QUEUE_DEPTH && queue.into_iter().filter(is_alive).count() >= limits::QUEUE_DEPTH {
            let message = format!("{} jobs are unfinished, which is the limit", limits::QUEUE_DEPTH);
            bail!(Refusal::new(RefusalCode::QueueFull, message, "Wait for some of them, or cancel some."));
        }
        transaction.execute(
            "INSERT INTO jobs (id, root, kind, status, title, correlation_id, thread, owner, takes_messages, created, active)
             VALUES (?1, ?2, ?3, 'queued', ?4, ?5, ?6, ?7, ?8, ?9, ?9)",
            params![
                job.id.as_str(),
                root,
                job.kind.into_str(),
                job.title,
                job.correlation_id,
                job.thread.as_str(),
                job.owner,
                job.takes_messages,
                now()
            ],
        )?;
        write_document(&transaction, job.id, spec)?;
        transaction.commit()?;
        Ok(Inserted::New)
    }

    pub fn set_progress(&self, job: &JobId, progress: &JobProgress) -> Result<()> {
        let status = if progress.phase == Some(Phase::Queued) { Status::Queued } else { Status::Running };
        let values = params![status.into_str(), serde_json::to_string(progress)?, now(), job.as_str()];
        self.execute("UPDATE jobs SET status = ?, progress = ?, active = ? WHERE id = ? AND ended IS NULL", values)?;
        Ok(())
    }

    /// Ends the job, even on a disk that has filled up meanwhile.
    pub fn finish(&self, receipt: &Receipt) -> Result<()> {
        let finish = || self.with(|connection| finish_in(connection, receipt));
        finish().or_else(|error| if self.spend_reserve() { finish() } else { Err(error) })
    }
}

fn finish_in(connection: &mut Connection, receipt: &Receipt) -> Result<()> {
    let progress = serde_json::to_string(&JobProgress { usage: receipt.usage.clone(), ..JobProgress::default() })?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.execute(
        "UPDATE jobs SET status = ?1, branch = ?2, progress = ?3, active = ?4, ended = ?4, takes_messages = 0
         WHERE id = ?5",
        params![receipt.status.into_str(), receipt.branch, progress, now(), receipt.job_id.as_str()],
    )?;
    write_document(&transaction, &receipt.job_id, receipt)?;
    Ok(transaction.commit()?)
}
