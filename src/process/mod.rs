//! The one place that starts, confines and reaps a process.
//!
//! A job's processes (worker, set-up, tests) start from a [`Launcher`]. The bridge's own tools, such as git, start
//! from [`tool`].

mod baseline;
mod cancel;
mod capped_log;
mod confinement;
mod deadline;
mod environment;
mod guard;
mod launcher;
mod lock;
mod nested;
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
pub use confinement::{Access, Confinement, Enforcement, PathRules, real_path};
pub use deadline::output_within;
pub use environment::{JOB_MARKER, enclosing_job};
pub use guard::{dismiss_guard, post_guard};
pub use launcher::{Child, Launcher};
#[cfg(target_os = "linux")]
use linux as system;
pub use lock::FileLock;
#[cfg(target_os = "macos")]
use macos as system;
pub use nested::{nested_command, run_nested};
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

/// On Windows, starts this process anew and says that this one should exit. A host that ends its server with
/// `taskkill /T` ends all descendants too, but does not find one whose parent has gone.
pub fn restart_as_orphan() -> std::io::Result<bool> {
    const RESTARTED: &str = "GROK_DELEGATE_RESTARTED";
    if !cfg!(windows) || std::env::var_os(RESTARTED).is_some() {
        return Ok(false);
    }
    let mut command = detached_self()?;
    command.args(std::env::args_os().skip(1)).env(RESTARTED, "1").stdin(Stdio::inherit());
    command.spawn().map(|_| true)
}

/// The path by which another program can start this binary, or the one that has replaced it.
pub fn installed_self() -> std::io::Result<PathBuf> {
    let binary = std::env::current_exe()?;
    // Linux adds this to the name of a binary that an update has replaced.
    Ok(binary.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or(binary.clone(), Into::into))
}

/// Finds a program on this process's `PATH`, or checks a path to one.
pub fn find_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    which::which(name).ok()
}
