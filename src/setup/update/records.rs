//! The small files that installs, checks and upgrades leave for each other.

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::contract::json;
use crate::fs::replace_file;
use crate::process::create_private_dir;
use crate::settings::Home;

const FORMAT: u64 = 1;

#[derive(Clone)]
pub struct Records(PathBuf);

impl Records {
    pub fn new(home: &Home) -> Self {
        Self(home.state.join("update"))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// The path, with its folder made.
    pub fn prepare(&self, name: &str) -> io::Result<PathBuf> {
        create_private_dir(&self.0).map(|()| self.path(name))
    }

    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let record: Value = serde_json::from_slice(&std::fs::read(self.path(name)).ok()?).ok()?;
        json::is_readable(&record, FORMAT).then(|| serde_json::from_value(record).ok())?
    }

    pub fn save(&self, name: &str, record: &impl Serialize) -> Result<()> {
        Ok(replace_file(&self.prepare(name)?, json::with_format(record, FORMAT)?.as_bytes())?)
    }
}
