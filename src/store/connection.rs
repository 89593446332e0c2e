//! Opening the store and running statements, on a disk that may be full and a file that may be locked or damaged.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, Params, Row};
use sha2::{Digest, Sha256};

use super::job_files::JobFiles;
use super::schema;
use crate::contract::{JobId, Refusal, RefusalCode};
use crate::process::create_private_dir;

const DATABASE: &str = "jobs.sqlite";
/// Holds disk space that is given up when the disk is full, since ending a job and cleaning both have to write.
const RESERVE: &str = "reserve";
const RESERVE_BYTES: usize = 1 << 20;

/// How long a caller waits for another process's write, which normally takes milliseconds.
const PATIENCE: Duration = Duration::from_secs(10);
/// A supervisor's writes are a job's only record, and nobody waits for them.
const SUPERVISOR_PATIENCE: Duration = Duration::from_secs(60);
/// Bookkeeping must not keep a result from its reader.
const BOOKKEEPING_PATIENCE: Duration = Duration::from_millis(500);

pub struct Store {
    folder: PathBuf,
    connection: Mutex<Connection>,
    patience: Duration,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        Self::open_with(folder, PATIENCE)
    }

    pub fn open_for_supervisor(folder: &Path) -> Result<Self> {
        let store = Self::open_with(folder, SUPERVISOR_PATIENCE)?;
        let reserve = folder.join(RESERVE);
        if !reserve.metadata().is_ok_and(|it| it.len() == RESERVE_BYTES as u64) {
            // Random, as zeros take no space on a file system that compresses.
            let mut bytes = vec![0; RESERVE_BYTES];
            fastrand::Rng::new().fill(&mut bytes);
            let _ = fs::write(&reserve, bytes).or_else(|_| fs::remove_file(&reserve));
        }
        Ok(store)
    }

    fn open_with(folder: &Path, patience: Duration) -> Result<Self> {
        let connect = || -> Result<Connection> {
            create_private_dir(folder)?;
            let mut connection = Connection::open(folder.join(DATABASE))?;
            connection.busy_timeout(patience)?;
            // Most processes live for milliseconds. A checkpoint at each exit would cost them a sync, and a long
            // log would cost the next one its replay.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            schema::migrate(&mut connection, folder)?;
            connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 200")?;
            Ok(connection)
        };
        let connection = connect()
            .or_else(|error| if may_be_full(&error) && spend_reserve(folder) { connect() } else { Err(error) })
            .map_err(|error| explained(error, folder))
            .with_context(|| format!("cannot open the job store in {}", folder.display()))?;
        Ok(Self { folder: folder.to_owned(), connection: Mutex::new(connection), patience })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn files(&self, job: &JobId) -> JobFiles {
        JobFiles::new(&self.folder, job)
    }

    /// A path that is one project's own, for a lock or a stamp.
    pub fn project_file(&self, root: &Path) -> Result<PathBuf> {
        let folder = self.folder.join("locks");
        create_private_dir(&folder)?;
        Ok(folder.join(hex::encode(&Sha256::digest(root.as_os_str().as_encoded_bytes())[..8])))
    }

    /// Frees a little disk space, which the next job takes back. Returns whether there was any to free.
    pub fn spend_reserve(&self) -> bool {
        spend_reserve(&self.folder)
    }

    /// Reads all of the store, to find damage that no query has met yet.
    pub fn check(&self) -> Result<()> {
        let findings: Vec<String> = self.query("PRAGMA quick_check(1)", [], |row| Ok(row.get(0)?))?;
        ensure!(findings == ["ok"], damaged(&self.folder, &findings.concat()));
        Ok(())
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        work(&mut connection).map_err(|error| explained(error, &self.folder))
    }

    pub(super) fn execute(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        self.with(|connection| Ok(connection.prepare_cached(sql)?.execute(parameters)?))
    }

    /// Like [`Self::execute`], for a write that is not worth a wait.
    pub(super) fn jot(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        self.with(|connection| {
            connection.busy_timeout(BOOKKEEPING_PATIENCE)?;
            let changed = connection.execute(sql, parameters);
            connection.busy_timeout(self.patience)?;
            Ok(changed?)
        })
    }

    pub(super) fn query<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl Fn(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.with(|connection| connection.prepare_cached(sql)?.query_and_then(parameters, read)?.collect())
    }
}

fn spend_reserve(folder: &Path) -> bool {
    fs::remove_file(folder.join(RESERVE)).is_ok()
}

fn code_of(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}

/// SQLite reports a full disk as a plain I/O error when it cannot grow its shared memory.
fn may_be_full(error: &anyhow::Error) -> bool {
    matches!(code_of(error), Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure))
}

/// Turns the errors that a user can mend into refusals.
fn explained(error: anyhow::Error, folder: &Path) -> anyhow::Error {
    let refusal = |state: &str, hint: &str| {
        let message = format!("the job store in {} {state}: {error}", folder.display());
        Refusal::new(RefusalCode::StoreUnavailable, message, hint).into()
    };
    match code_of(&error) {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => damaged(folder, &error.to_string()).into(),
        Some(ErrorCode::DatabaseBusy) => {
            refusal("is locked", "Close the program that has jobs.sqlite open, such as a database browser.")
        }
        _ if may_be_full(&error) => {
            refusal("cannot be written", "If the disk is full, free some space; `grok-delegate clean` still works.")
        }
        _ => error,
    }
}

fn damaged(folder: &Path, cause: &str) -> Refusal {
    Refusal::new(
        RefusalCode::StoreUnavailable,
        format!("the job store in {} is damaged: {cause}", folder.display()),
        format!(
            "Move {DATABASE}, {DATABASE}-wal and {DATABASE}-shm out of that folder, and a new store is made. The \
             jobs' work stays on their grok/ branches."
        ),
    )
}
