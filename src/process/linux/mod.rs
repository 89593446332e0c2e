//! Confinement and reaping on Linux.

mod confine;
mod reap;

use std::io;
use std::path::PathBuf;

pub(super) use confine::{check_confinement, confined_command};
pub(super) use reap::spawn;
pub use reap::{adopt_orphans, reap};

/// The binary that this process runs, even after an update has replaced its file.
pub fn own_executable() -> io::Result<PathBuf> {
    Ok(PathBuf::from("/proc/self/exe"))
}
