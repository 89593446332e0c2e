//! Confinement and reaping on Linux.

mod bubblewrap;
mod confine;
mod landlock;
mod reap;

use std::io;
use std::path::PathBuf;

pub(super) use confine::{PRIVATE_SYSTEM_FOLDERS, SYSTEM_FOLDERS, confined_command, enforcement, shared_temp_folders};
pub(super) use reap::spawn;
pub use reap::{adopt_orphans, reap};

/// The binary that this process runs, even after an update has replaced its file.
pub fn own_executable() -> io::Result<PathBuf> {
    Ok(PathBuf::from("/proc/self/exe"))
}
