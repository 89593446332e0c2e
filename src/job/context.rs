//! What the steps of a running job share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};

use super::journal::Journal;
use super::mailbox::Mailbox;
use super::spec::Spec;
use super::trail::Trail;
use crate::process::Cancel;
use crate::settings::{Home, Settings};
use crate::store::{JobFiles, Store};

/// What every step of a running job needs.
pub(super) struct Run {
    pub spec: Spec,
    pub home: Home,
    pub settings: Settings,
    pub store: Arc<Store>,
    pub files: JobFiles,
    pub cancel: Cancel,
    pub journal: Journal,
    pub mailbox: Arc<Mailbox>,
    pub trail: Mutex<Trail>,
}

impl Run {
    pub fn trail(&self) -> MutexGuard<'_, Trail> {
        self.trail.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn record(&self, change: impl FnOnce(&mut Trail)) -> Result<()> {
        let mut trail = self.trail();
        change(&mut trail);
        self.store.save(&self.spec.id, &*trail)
    }

    pub fn require_not_cancelled(&self) -> Result<()> {
        ensure!(!self.cancel.is_cancelled(), "the job was cancelled");
        Ok(())
    }
}
