//! Messages and cancellations, from any process to a job's supervisor.
//!
//! A message is accepted only while the inbox is open, and the supervisor empties the inbox after closing it. So an
//! accepted message is always seen.

use anyhow::Result;
use rusqlite::params;

use super::Store;
use super::rows::parsed;
use crate::contract::{JobId, SteerMode};

pub struct Message {
    pub mode: SteerMode,
    pub text: String,
}

impl Store {
    /// Stores the message if the job's inbox is open, and returns whether it was.
    pub fn post(&self, job: &JobId, message: &Message) -> Result<bool> {
        let sql = "INSERT INTO messages (job, mode, text) SELECT id, ?, ? FROM jobs WHERE id = ? AND takes_messages";
        Ok(self.execute(sql, [message.mode.into_str(), &message.text, job.as_str()])? > 0)
    }

    /// Oldest first.
    pub fn take_messages(&self, job: &JobId) -> Result<Vec<Message>> {
        let mut messages = self.query("DELETE FROM messages WHERE job = ? RETURNING *", [job.as_str()], |row| {
            Ok((
                row.get::<_, i64>("sequence")?,
                Message { mode: parsed(row, "mode").unwrap_or(SteerMode::FollowUp), text: row.get("text")? },
            ))
        })?;
        messages.sort_by_key(|(sequence, _)| *sequence);
        Ok(messages.into_iter().map(|(_, message)| message).collect())
    }

    pub fn set_takes_messages(&self, job: &JobId, is_open: bool) -> Result<()> {
        self.execute("UPDATE jobs SET takes_messages = ? WHERE id = ?", params![is_open, job.as_str()]).map(drop)
    }

    pub fn request_cancel(&self, job: &JobId) -> Result<()> {
        self.execute("UPDATE jobs SET cancel_requested = 1, takes_messages = 0 WHERE id = ?", [job.as_str()]).map(drop)
    }

    pub fn is_cancel_requested(&self, job: &JobId) -> Result<bool> {
        Ok(!self.select("id = ? AND cancel_requested", [job.as_str()])?.is_empty())
    }
}
