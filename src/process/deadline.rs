//! Running one of the bridge's own tools that may never answer, such as git on a network.

use std::io::{self, Read, Seek};
use std::process::{Command, Output};
use std::sync::mpsc;
use std::time::Duration;

use super::{Child, platform};

/// Like [`Command::output`], but fails after `timeout`. The tool has no terminal, so it cannot ask for a password.
pub fn output_within(mut command: Command, timeout: Duration) -> io::Result<Output> {
    // Files, since a helper that the tool leaves running could hold a pipe open.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    platform::detach(&mut command);
    let mut child = Child::spawn(command)?;
    let ((exiting, exited), wait) = (mpsc::channel(), child.exit_watcher());
    std::thread::spawn(move || {
        wait();
        exiting.send(())
    });
    if exited.recv_timeout(timeout).is_err() {
        child.terminate();
        return Err(io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {} seconds", timeout.as_secs())));
    }
    Ok(Output { status: child.finish()?, stdout: read_all(stdout)?, stderr: read_all(stderr)? })
}

fn read_all(mut file: std::fs::File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    fn shell(script: &str, seconds: u64) -> io::Result<Output> {
        let mut command = crate::process::tool("sh");
        command.args(["-c", script]);
        output_within(command, Duration::from_secs(seconds))
    }

    #[test]
    fn a_tool_gives_its_output_or_is_stopped() {
        let output = shell("echo out; echo err >&2; exit 3", 60).unwrap();
        assert_eq!((output.status.code(), output.stdout, output.stderr), (Some(3), b"out\n".into(), b"err\n".into()));
        assert_eq!(shell("sleep 600", 0).unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
