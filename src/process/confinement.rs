//! Where a job's processes may write. They may read anywhere.

use std::path::{Path, PathBuf};

use super::system;
use crate::contract::{Refusal, RefusalCode};

#[derive(Clone, Debug)]
pub struct Confinement {
    protected: Vec<PathBuf>,
    writable: Vec<PathBuf>,
}

impl Confinement {
    /// Nothing is writable yet, and no folder that contains a `protected` one ever will be.
    pub fn new(protected: impl IntoIterator<Item = PathBuf>) -> Self {
        Self { protected: protected.into_iter().collect(), writable: Vec::new() }
    }

    /// Refuses where this system has no way to confine a process.
    pub fn require_available() -> Result<(), Refusal> {
        system::check_confinement().map_err(|cause| {
            Refusal::new(
                RefusalCode::SandboxUnavailable,
                format!("jobs cannot be confined here: {cause}"),
                "To run them unconfined, the user sets `sandbox = \"off\"` in ~/.config/grok-delegate/config.toml.",
            )
        })
    }

    pub fn grant(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.writable.extend(paths);
    }

    /// The user's temp folder, then those that a program may use whatever `TMPDIR` says.
    pub fn temp_folders() -> Vec<PathBuf> {
        let shared = ["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from);
        [std::env::temp_dir()].into_iter().chain(shared).collect()
    }

    /// The grants that hold, with links resolved. It is asked at each start, as a path must exist to be granted.
    pub fn writable(&self) -> Vec<PathBuf> {
        let real = |paths: &[PathBuf]| paths.iter().filter_map(|path| dunce::canonicalize(path).ok()).collect();
        let (protected, mut writable): (Vec<_>, Vec<_>) = (real(&self.protected), real(&self.writable));
        writable.retain(|path| !protected.iter().any(|folder: &PathBuf| Path::starts_with(folder, path)));
        writable
    }
}
