//! Confinement and reaping on macOS.

mod confine;
mod reap;

pub(super) use std::env::current_exe as own_executable;

pub(super) use confine::{PRIVATE_SYSTEM_FOLDERS, SYSTEM_FOLDERS, confined_command, enforcement, shared_temp_folders};
pub(super) use reap::spawn;
pub use reap::{adopt_orphans, reap};
