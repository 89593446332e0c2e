//! What a folder looked like at one moment. Its digest is at hand; the full state is read only when that differs.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::site::Site;
use crate::fs::{self as files, TreeState, record};

/// The default is the seal of a folder that does not exist.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Seal(pub u64);

impl Seal {
    pub fn is_of(self, state: &TreeState) -> bool {
        self.0 == state.digest()
    }

    pub fn state(self, site: &Site) -> TreeState {
        record::load(&self.file(site))
    }

    /// Becomes the seal of `state`. Returns whether that is a change.
    pub fn set(&mut self, site: &Site, state: &TreeState) -> Result<bool> {
        let new = Self(state.digest());
        if new == *self {
            return Ok(false);
        }
        record::save(&new.file(site), state)?;
        std::mem::replace(self, new).discard(site)?;
        Ok(true)
    }

    pub fn discard(self, site: &Site) -> Result<()> {
        files::remove(&self.file(site))
    }

    fn file(self, site: &Site) -> PathBuf {
        site.records.join(format!("seal-{:016x}", self.0))
    }
}
