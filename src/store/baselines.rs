//! Test results at a base, kept so that a red suite is run there only once.

use anyhow::Result;
use rusqlite::params;

use super::{Store, now};

/// A key cannot cover all that a run depends on, such as a database server or a program installed since.
const LIFETIME: i64 = 3600 * 1000;

impl Store {
    pub fn baseline(&self, key: &str) -> Result<Option<String>> {
        let sql = "SELECT value FROM baselines WHERE key = ? AND created > ?";
        Ok(self.query(sql, params![key, now() - LIFETIME], |row| Ok(row.get(0)?))?.pop())
    }

    pub fn save_baseline(&self, key: &str, value: &str) -> Result<()> {
        self.execute("DELETE FROM baselines WHERE created <= ?", [now() - LIFETIME])?;
        self.execute("INSERT OR REPLACE INTO baselines VALUES (?, ?, ?)", params![key, value, now()]).map(drop)
    }
}
