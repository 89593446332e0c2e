//! What every confinement starts from: this system's own files, and its way of enforcing the rules.

use std::path::PathBuf;

use super::{Access, Confinement, Enforcement, system};
use crate::contract::{Refusal, RefusalCode};

impl Confinement {
    /// The system's own files are readable, and nothing is writable.
    pub fn of_system() -> Self {
        let mut confinement = Self::default();
        confinement.set(Access::Read, system::SYSTEM_FOLDERS.iter().map(PathBuf::from));
        confinement.set(Access::Hidden, system::PRIVATE_SYSTEM_FOLDERS.iter().map(PathBuf::from));
        confinement
    }

    /// Refuses where this system has no way to confine a process.
    pub fn require_available() -> Result<Enforcement, Refusal> {
        system::enforcement().map_err(|cause| {
            Refusal::new(
                RefusalCode::SandboxUnavailable,
                format!("jobs cannot be confined here: {cause}"),
                "To run them unconfined, the user sets `sandbox = \"off\"` in ~/.config/grok-delegate/config.toml.",
            )
        })
    }

    /// The user's temp folder, then those that a program may use whatever `TMPDIR` says.
    pub fn temp_folders() -> Vec<PathBuf> {
        [std::env::temp_dir()].into_iter().chain(system::shared_temp_folders()).collect()
    }
}
