//! Acting on a supervisor's death, which a process cannot do for itself when it is killed.
//!
//! The guard is a shell that reads a pipe from the supervisor, so it needs next to no memory. The pipe closes when the
//! supervisor ends, however it ends. Unless the last line was `done`, the guard then becomes this binary, and passes
//! that line on: the ids of the supervisor's children, each of which leads a session.

use std::io::{self, Write};
use std::process::{ChildStdin, Stdio};
use std::sync::{Mutex, PoisonError};

use super::environment::JOB_MARKER;
use super::platform;

/// The outer shell exits at once, so the guard is no child of the supervisor and is not reaped with the job.
const SCRIPT: &str = r#"exec 3<&0; (last=; while read -r line; do last=$line; done <&3
[ "$last" = done ] || exec "$BRIDGE" "$@" $last 3<&-) &"#;

static PIPE: Mutex<Option<ChildStdin>> = Mutex::new(None);
/// The children that the guard is not told of.
static SPARED: Mutex<Vec<u32>> = Mutex::new(Vec::new());

/// Has this binary run with `arguments` if this process dies. Call it before [`super::adopt_orphans`].
pub fn post_guard(arguments: &[&str]) -> io::Result<()> {
    // There the system itself ends a job's processes with their supervisor.
    if cfg!(windows) {
        return Ok(());
    }
    let binary = super::installed_self()?;
    let mut command = std::process::Command::new("/bin/sh");
    command.args(["-c", SCRIPT, "guard"]).args(arguments).env("BRIDGE", binary).env_remove(JOB_MARKER);
    platform::detach(&mut command);
    let mut shell = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    *PIPE.lock().unwrap_or_else(PoisonError::into_inner) = shell.stdin.take();
    shell.wait().map(drop)
}

/// Lets the guard go, once the job has ended.
pub fn dismiss_guard() {
    tell("done");
}

pub(super) fn spare(id: u32) {
    SPARED.lock().unwrap_or_else(PoisonError::into_inner).push(id);
}

pub(super) fn report_children(ids: &[u32]) {
    let spared = SPARED.lock().unwrap_or_else(PoisonError::into_inner);
    tell(&ids.iter().filter(|id| !spared.contains(id)).map(|id| format!("{id} ")).collect::<String>());
}

fn tell(line: &str) {
    if let Some(pipe) = &mut *PIPE.lock().unwrap_or_else(PoisonError::into_inner) {
        // If someone has killed the guard, whoever next reads a dead job still winds it up.
        let _ = pipe.write_all(format!("{line}\n").as_bytes());
    }
}
