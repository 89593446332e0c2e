//! The store's format. Its version is the number of migrations applied; a released migration is never edited.

use std::path::Path;

use anyhow::{Result, bail};
use rusqlite::Connection;

use crate::contract::{Refusal, RefusalCode};
use crate::process::FileLock;

const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];

pub(super) fn migrate(connection: &mut Connection, folder: &Path) -> Result<()> {
    if pending(connection)?.is_empty() {
        return Ok(());
    }
    // SQLite does not wait for its own lock when it switches to WAL.
    let _lock = FileLock::acquire(&folder.join("migration.lock"))?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    let transaction = connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
    for migration in pending(&transaction)? {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
    Ok(transaction.commit()?)
}

fn pending(connection: &Connection) -> Result<&'static [&'static str]> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let Some(pending) = MIGRATIONS.get(version as usize..) else {
        bail!(Refusal::new(
            RefusalCode::RestartNeeded,
            format!("the job store has format {version}, from a newer grok-delegate than this one"),
            "Restart the host, or run `grok-delegate update`.",
        ));
    };
    Ok(pending)
}
