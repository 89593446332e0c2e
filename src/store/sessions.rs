//! Sessions of the guided loop.

use anyhow::Result;
use rusqlite::params;

use super::rows::parsed;
use super::{Job, Store, now};
use crate::contract::json::known_fields;
use crate::contract::{HostBudget, JobId, JobKind, Task};

const LINK: &str = "sessions.correlation_id = jobs.correlation_id AND sessions.created <= jobs.created
    AND sessions.task ->> 'project_root' = jobs.root";

pub struct GuidedSession {
    pub id: String,
    pub intent: JobKind,
    pub host_budget: HostBudget,
    pub task: Task,
}

impl Store {
    pub fn insert_session(&self, session: &GuidedSession, owner: &str) -> Result<()> {
        let task = serde_json::to_string(&session.task)?;
        let values = params![session.id, owner, session.intent.into_str(), session.host_budget.into_str(), task, now()];
        self.execute("INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?)", values).map(drop)
    }

    pub fn session(&self, id: &str) -> Result<Option<GuidedSession>> {
        self.select_session("id = ?", id)
    }

    pub fn latest_session(&self, owner: &str) -> Result<Option<GuidedSession>> {
        self.select_session("owner = ? ORDER BY created DESC, rowid DESC LIMIT 1", owner)
    }

    /// The latest job that a session's card has started.
    pub fn job_of_session(&self, id: &str) -> Result<Option<Job>> {
        let condition = format!(
            "EXISTS (SELECT 1 FROM sessions WHERE sessions.id = ?1 AND {LINK})
            AND correlation_id = (SELECT correlation_id FROM sessions WHERE id = ?1) ORDER BY sequence DESC LIMIT 1"
        );
        Ok(self.select(&condition, [id])?.pop())
    }

    pub fn session_of_job(&self, job: &JobId) -> Result<Option<GuidedSession>> {
        let condition = format!("id = (SELECT sessions.id FROM jobs, sessions WHERE jobs.id = ? AND {LINK})");
        self.select_session(&condition, job.as_str())
    }

    fn select_session(&self, condition: &str, key: &str) -> Result<Option<GuidedSession>> {
        let mut found = self.query(&format!("SELECT * FROM sessions WHERE {condition}"), [key], |row| {
            Ok(GuidedSession {
                id: row.get("id")?,
                intent: parsed(row, "intent")?,
                host_budget: parsed(row, "host_budget").unwrap_or(HostBudget::Normal),
                task: known_fields(&mut serde_json::Deserializer::from_str(row.get_ref("task")?.as_str()?))?,
            })
        })?;
        Ok(found.pop())
    }
}
