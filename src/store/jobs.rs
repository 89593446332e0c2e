//! Recording a job, from its submission to its receipt.

use std::path::Path;

use anyhow::{Result, bail};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Store, from_json, now};
use crate::contract::{JobId, JobKind, Phase, Receipt, Refusal, RefusalCode, Status, Usage, limits};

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

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    pub phase: Option<Phase>,
    pub activity: Option<String>,
    pub waiting_for: Option<String>,
    pub usage: Option<Usage>,
}

/// A JSON document that is kept with a job.
pub trait Document: Serialize + DeserializeOwned {
    const NAME: &str;
}

impl Document for Receipt {
    const NAME: &str = "receipt";
}

impl Store {
    pub fn insert(&self, job: &NewJob<'_>, spec: &impl Document) -> Result<Inserted> {
        let mut connection = self.connection();
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let root = job.root.to_string_lossy();
        let twin = "SELECT id FROM jobs WHERE ended IS NULL AND correlation_id = ? AND root = ? AND kind = ?";
        let twin_keys = params![job.correlation_id, root, job.kind.as_str()];
        if let Some(id) = transaction.query_row(twin, twin_keys, |row| row.get::<_, String>(0)).optional()? {
            return Ok(Inserted::Existing(id.parse()?));
        }
        let depth: u32 =
            transaction.query_row("SELECT count(*) FROM jobs WHERE ended IS NULL", [], |row| row.get(0))?;
        if depth as usize >= limits::QUEUE_DEPTH {
            let message = format!("{depth} jobs are unfinished, which is the limit");
            bail!(Refusal::new(RefusalCode::QueueFull, message, "Wait for some of them, or cancel some."));
        }
        transaction.execute(
            "INSERT INTO jobs (id, root, kind, status, title, correlation_id, thread, owner, takes_messages, created, active)
             VALUES (?1, ?2, ?3, 'queued', ?4, ?5, ?6, ?7, ?8, ?9, ?9)",
            params![
                job.id.as_str(),
                root,
                job.kind.as_str(),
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

    pub fn set_progress(&self, job: &JobId, progress: &Progress) -> Result<()> {
        let status = if progress.phase == Some(Phase::Queued) { Status::Queued } else { Status::Running };
        let values = params![status.as_str(), serde_json::to_string(progress)?, now(), job.as_str()];
        self.execute("UPDATE jobs SET status = ?, progress = ?, active = ? WHERE id = ? AND ended IS NULL", values)?;
        Ok(())
    }

    /// Ends the job.
    pub fn finish(&self, receipt: &Receipt) -> Result<()> {
        let progress = serde_json::to_string(&Progress { usage: receipt.usage.clone(), ..Progress::default() })?;
        let mut connection = self.connection();
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute(
            "UPDATE jobs SET status = ?1, branch = ?2, progress = ?3, active = ?4, ended = ?4, takes_messages = 0
             WHERE id = ?5",
            params![receipt.status.as_str(), receipt.branch, progress, now(), receipt.job_id.as_str()],
        )?;
        write_document(&transaction, &receipt.job_id, receipt)?;
        Ok(transaction.commit()?)
    }

    pub fn save(&self, job: &JobId, document: &impl Document) -> Result<()> {
        write_document(&self.connection(), job, document)
    }

    pub fn load<T: Document>(&self, job: &JobId) -> Result<Option<T>> {
        let sql = "SELECT json FROM documents WHERE job = ? AND name = ?";
        Ok(self.query(sql, [job.as_str(), T::NAME], |row| from_json(row, "json"))?.pop())
    }
}

fn write_document<T: Document>(connection: &Connection, job: &JobId, document: &T) -> Result<()> {
    let values = [job.as_str(), T::NAME, &serde_json::to_string(document)?];
    connection.execute("INSERT OR REPLACE INTO documents (job, name, json) VALUES (?, ?, ?)", values)?;
    Ok(())
}
