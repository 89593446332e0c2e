//! Confinement and reaping on macOS.

mod confine;
mod reap;

pub(super) use std::env::current_exe as own_executable;

pub(super) use confine::{check_confinement, confined_command};
pub(super) use reap::spawn;
pub use reap::{adopt_orphans, reap};
