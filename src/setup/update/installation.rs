//! The record of what was installed, and from where. It is the only thing that tells an upgrade where to look.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Records, UpdateSource, binary};
use crate::settings::Home;
use crate::setup::user_file;

const RECORD: &str = "installation.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Installation {
    pub binary: PathBuf,
    pub source: UpdateSource,
    pub revision: String,
}

impl Installation {
    /// Installs the running binary into `folder`, and says whether that changed anything.
    pub fn create(home: &Home, folder: &Path, source: UpdateSource, revision: String) -> Result<(Self, bool)> {
        fs::create_dir_all(folder)?;
        let new = Self { binary: dunce::canonicalize(folder)?.join(binary::file_name()), source, revision };
        let (records, running) = (Records::new(home), std::env::current_exe()?);
        if records.load(RECORD).as_ref() == Some(&new) && new.is_in_place(&running) {
            return Ok((new, false));
        }
        new.put_in_place(&running, &records)?;
        Ok((new, true))
    }

    /// `None` for a binary that neither an installer nor `cargo install --git` put there.
    pub(super) fn of(binary: &Path, records: &Records) -> Option<Self> {
        records.load::<Self>(RECORD).filter(|record| record.binary == binary).or_else(|| Self::by_cargo(binary))
    }

    pub(super) fn put_in_place(&self, new_binary: &Path, records: &Records) -> Result<()> {
        binary::swap_in(new_binary, &self.binary)?;
        records.save(RECORD, self)
    }

    /// Two builds of one commit differ in their bytes, so those are compared only where there may be local edits.
    fn is_in_place(&self, running: &Path) -> bool {
        match self.source {
            UpdateSource::Repository { checkout: None, .. } => binary::require_working(&self.binary).is_ok(),
            _ => fs::read(&self.binary).is_ok_and(|there| fs::read(running).is_ok_and(|new| new == there)),
        }
    }

    /// Cargo lists what it installed as `NAME VERSION (git+URL#COMMIT)`. A `?` marks a pinned tag, branch or commit.
    fn by_cargo(binary: &Path) -> Option<Self> {
        let list: toml::Table = user_file::load(&binary.parent()?.with_file_name(".crates.toml")).ok()?.parse().ok()?;
        let package = list.get("v1")?.as_table()?.keys().find(|package| package.starts_with("grok-delegate "))?;
        let (url, commit) = package.split_once("(git+")?.1.strip_suffix(')')?.rsplit_once('#')?;
        let source = UpdateSource::Repository { url: url.to_owned(), checkout: None };
        (!url.contains('?')).then(|| Self { binary: binary.to_owned(), source, revision: commit.to_owned() })
    }
}

/// Writes `sandbox = "off"` into the user's settings.
pub fn turn_sandbox_off(home: &Home) -> Result<()> {
    let path = home.settings_file();
    let old = user_file::load(&path)?;
    let new = user_file::edit_toml(&old, |settings| {
        if settings.get("sandbox").and_then(|sandbox| sandbox.as_str()) != Some("off") {
            settings["sandbox"] = toml_edit::value("off");
        }
        Ok(())
    })?;
    if new == old { Ok(()) } else { user_file::replace(&path, &new) }
}
