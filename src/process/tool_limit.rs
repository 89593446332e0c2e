//! A limit on the bridge's own tools while it works for a job. Git runs the user's filters, and a filter can hang.
//!
//! The limit holds for the whole process, which is a supervisor or a recovery. Elsewhere tools run without one.

use std::io;
use std::process::{Child, Output};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use super::{Cancel, platform};

/// How long a tool may still take once its job is stopping. Saving the job's work takes git, so this cannot be zero.
const TOOL_GRACE: Duration = Duration::from_secs(10);

static LIMIT: OnceLock<(Duration, Cancel)> = OnceLock::new();
static STUCK: OnceLock<String> = OnceLock::new();

/// From now on each tool has `each` to finish, and no more than [`TOOL_GRACE`] after `cancel`.
pub fn limit_tools(each: Duration, cancel: &Cancel) {
    LIMIT.get_or_init(|| (each.max(TOOL_GRACE), cancel.clone()));
}

/// What is to be said of the tool that ran past the limit, if one did.
pub fn stuck_tool() -> Option<&'static str> {
    STUCK.get().map(String::as_str)
}

/// Starts a tool and waits for its output, within the limit. Once one tool has been stuck, no other is started: it
/// would most likely meet the same filter.
pub fn run_tool(name: &str, start: impl FnOnce() -> io::Result<Child>) -> io::Result<Output> {
    let timed_out = |message: &str| Err(io::Error::new(io::ErrorKind::TimedOut, message));
    if let Some(stuck) = stuck_tool() {
        return timed_out(stuck);
    }
    let child = start()?;
    let Some((each, cancel)) = LIMIT.get() else { return child.wait_with_output() };

    let ((finished, events), kill) = (mpsc::channel(), platform::killer(&child));
    let cancelled = finished.clone();
    cancel.on_cancel(move || drop(cancelled.send(None)));
    std::thread::spawn(move || finished.send(Some(child.wait_with_output())));
    let mut event = events.recv_timeout(*each);
    if let Ok(None) = event {
        event = events.recv_timeout(TOOL_GRACE);
    }
    if let Ok(Some(output)) = event {
        return output;
    }
    // What the tool has started ends with this process, in `exit_with_own_tools`.
    kill();
    timed_out(STUCK.get_or_init(|| format!("{name} did not finish in time; a git filter may be hanging")))
}
