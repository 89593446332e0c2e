//! The job store: one SQLite file that all of a user's bridge processes share, and a folder of files for each job.

mod baselines;
mod delivery;
mod files;
mod housekeeping;
mod inbox;
mod jobs;
mod moves;
mod rows;
mod schema;
mod sessions;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
pub use files::JobFiles;
pub use housekeeping::Fate;
pub use inbox::Message;
pub use jobs::{Document, Inserted, NewJob, Progress};
pub use rows::Job;
use rusqlite::Connection;
use rusqlite::config::DbConfig;
pub use sessions::Session;

use crate::contract::JobId;
use crate::process::create_private_dir;

pub struct Store {
    folder: PathBuf,
    connection: Mutex<Connection>,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let open = || -> Result<Connection> {
            create_private_dir(folder)?;
            let mut connection = Connection::open(folder.join("jobs.sqlite"))?;
            connection.busy_timeout(Duration::from_secs(60))?;
            // Most processes live for milliseconds. A checkpoint at each exit would cost them a sync, and a long
            // log would cost the next one its replay.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            schema::migrate(&mut connection, folder)?;
            connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 200")?;
            Ok(connection)
        };
        let connection = open().with_context(|| format!("cannot open the job store in {}", folder.display()))?;
        Ok(Self { folder: folder.to_owned(), connection: Mutex::new(connection) })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn files(&self, job: &JobId) -> JobFiles {
        JobFiles::new(self.folder.join("jobs").join(job.as_str()))
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn execute(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<usize> {
        Ok(self.connection().prepare_cached(sql)?.execute(parameters)?)
    }

    fn query<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl Fn(&rusqlite::Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.connection().prepare_cached(sql)?.query_and_then(parameters, read)?.collect()
    }
}

/// Milliseconds since 1970, as the store keeps all times.
pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
}

pub fn seconds_between(earlier: i64, later: i64) -> u64 {
    (later.saturating_sub(earlier) / 1000).try_into().unwrap_or_default()
}

/// Reads a text column through the type's own parser.
fn parsed<T: std::str::FromStr<Err: std::fmt::Display>>(row: &rusqlite::Row<'_>, column: &str) -> Result<T> {
    row.get_ref(column)?.as_str()?.parse().map_err(|error| anyhow::anyhow!("the store's `{column}`: {error}"))
}

fn from_json<T: serde::de::DeserializeOwned>(row: &rusqlite::Row<'_>, column: &str) -> Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).with_context(|| format!("cannot read the store's `{column}`"))
}
