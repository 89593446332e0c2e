//! The JSON documents that are kept with a job. Binaries of several versions share them, as a server outlives an update.
//!
//! A reader skips the fields that it does not know. A change that an older reader must not skip raises the document's
//! `format`, and that reader then leaves the job alone.

use anyhow::{Result, bail};
use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::connection::Store;
use crate::contract::{JobId, Receipt, Refusal, RefusalCode, json};

pub trait Document: Serialize + DeserializeOwned {
    const NAME: &str;
    const FORMAT: u64 = 1;
}

impl Document for Receipt {
    const NAME: &str = "receipt";
}

pub enum Stored<T> {
    Read(T),
    Absent,
    /// Its format is a later version's.
    Newer(Refusal),
    Damaged(Refusal),
}

impl Store {
    pub fn save(&self, job: &JobId, document: &impl Document) -> Result<()> {
        self.with(|connection| write_document(connection, job, document))
    }

    /// Refuses a document that cannot be read.
    pub fn load<T: Document>(&self, job: &JobId) -> Result<Option<T>> {
        match self.read(job)? {
            Stored::Read(document) => Ok(Some(document)),
            Stored::Absent => Ok(None),
            Stored::Newer(refusal) | Stored::Damaged(refusal) => bail!(refusal),
        }
    }

    pub fn read<T: Document>(&self, job: &JobId) -> Result<Stored<T>> {
        let sql = "SELECT CAST(json AS BLOB) FROM documents WHERE job = ? AND name = ?";
        let mut found = self.query(sql, [job.as_str(), T::NAME], |row| Ok(parse(job, row.get_ref(0)?.as_blob()?)))?;
        Ok(found.pop().unwrap_or(Stored::Absent))
    }
}

fn parse<T: Document>(job: &JobId, text: &[u8]) -> Stored<T> {
    let value = serde_json::from_slice::<Value>(text);
    if value.as_ref().is_ok_and(|value| !json::is_readable(value, T::FORMAT)) {
        let message = format!("the {} of job {job} is from a newer grok-delegate than this one", T::NAME);
        let hint = "Restart the host, or run `grok-delegate update`.";
        return Stored::Newer(Refusal::new(RefusalCode::RestartNeeded, message, hint));
    }
    value.and_then(serde_json::from_value).map(Stored::Read).unwrap_or_else(|error| {
        Stored::Damaged(Refusal::new(
            RefusalCode::StoreUnavailable,
            format!("the {} of job {job} cannot be read: {error}", T::NAME),
            format!("Its work, if it made any, is on a grok/ branch. `grok-delegate clean {job}` discards the job."),
        ))
    })
}

pub(super) fn write_document<T: Document>(connection: &Connection, job: &JobId, document: &T) -> Result<()> {
    let values = [job.as_str(), T::NAME, &json::with_format(document, T::FORMAT)?];
    connection.execute("INSERT OR REPLACE INTO documents (job, name, json) VALUES (?, ?, ?)", values)?;
    Ok(())
}
