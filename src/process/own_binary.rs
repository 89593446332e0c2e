//! Starting this binary again, as a supervisor or a recovery.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::{platform, system, tool};

/// This same binary, to be started in a session of its own so that it outlives its host.
pub fn detached_self() -> std::io::Result<Command> {
    let mut command = tool(system::own_executable()?);
    platform::detach(&mut command);
    // This is the name that a person sees in a list of processes.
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
