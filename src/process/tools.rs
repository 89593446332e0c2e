//! The programs that the bridge runs for itself, such as git.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::environment;

/// A program that the bridge runs for itself: not confined, with stdin closed.
pub fn tool(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null());
    for name in environment::GIT_LOCATION {
        command.env_remove(name);
    }
    command
}

/// Finds a program on this process's `PATH`, or checks a path to one.
pub fn find_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    which::which(name).ok()
}
