//! The one place that starts, confines and reaps a process.
//!
//! A job's processes (worker, set-up, tests) start from a [`Launcher`]. The bridge's own tools, such as git, start
//! from [`tool`].

mod cancel;
mod capped_log;
mod confinement;
mod deadline;
mod environment;
mod guard;
mod launcher;
mod lock;
mod shell;
mod tool_limit;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

pub use cancel::{Cancel, Meanwhile};
pub use capped_log::CappedLog;
pub use confinement::Confinement;
pub use deadline::output_within;
pub use environment::{JOB_MARKER, enclosing_job};
pub use guard::{dismiss_guard, post_guard};
pub use launcher::{Child, Launcher};
#[cfg(target_os = "linux")]
use linux as system;
pub use lock::FileLock;
#[cfg(target_os = "macos")]
use macos as system;
pub use platform::{Doorbell, contain_own_tools, create_private_dir, exit_with_own_tools};
pub use shell::{Exit, Finished};
pub use system::{adopt_orphans, reap};
pub use tool_limit::{limit_tools, run_tool, stuck_tool};
#[cfg(unix)]
use unix as platform;
#[cfg(windows)]
use {windows as platform, windows as system};

/// A program that the bridge runs for itself: not confined, with stdin closed.
pub fn tool(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null());
    for name in environment::GIT_LOCATION {
        command.env_remove(name);
    }
    command
}

/// This same binary, to be started in a session of its own so that it outlives its host.
pub fn detached_self() -> std::io::Result<Command> {
    let mut command = tool(system::own_executable()?);
    platform::detach(&mut command);
    // What a person sees in a list of processes.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::arg0(&mut command, env!("CARGO_PKG_NAME"));
    Ok(command)
}

/// Finds a program on this process's `PATH`, or checks a path to one.
pub fn find_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    which::which(name).ok()
}
