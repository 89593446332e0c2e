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
mod own_binary;
mod owned;
mod real_paths;
mod shell;
mod tool_limit;
mod tools;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use cancel::{Cancel, Meanwhile};
pub use capped_log::CappedLog;
pub use confinement::{Access, Confinement, Enforcement, PathRules};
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
pub use own_binary::{detached_self, installed_self, restart_as_orphan};
pub use platform::{Doorbell, contain_own_tools, create_private_dir, exit_with_own_tools};
pub use real_paths::{RealPaths, real_path};
pub use shell::{Exit, Finished};
pub use system::{adopt_orphans, reap};
pub use tool_limit::{limit_tools, run_tool, stuck_tool};
pub use tools::{find_program, tool};
#[cfg(unix)]
use unix as platform;
#[cfg(windows)]
use {windows as platform, windows as system};
