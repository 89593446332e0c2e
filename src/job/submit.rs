//! Handing a job to a supervisor: this same binary, detached, with the spec on its stdin.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::Spec;
use super::handover::{Order, SupervisorReply};
use crate::contract::JobId;
use crate::process::{self, Child, JOB_MARKER};
use crate::store::Store;

/// A snapshot can hang in a git filter, and the caller needs the job's id in order to cancel it.
const BASE_PATIENCE: Duration = Duration::from_secs(20);

pub fn submit(store: &Store, spec: &Spec) -> Result<JobId> {
    let mut supervisor = supervisor_command(store, spec)?.spawn().context("cannot start the job's supervisor")?;
    let pipes = supervisor.stdin.take().zip(supervisor.stdout.take());
    // A server outlives many supervisors, and each would stay behind as a zombie.
    std::thread::spawn(move || supervisor.wait());
    hand_over(store, spec, pipes)
}

/// For a job that a supervisor submits. While the child is held, it is not reaped with that supervisor's own job.
pub(super) fn submit_beside(store: &Store, spec: &Spec) -> Result<Child> {
    let mut supervisor = Child::spawn_supervisor(supervisor_command(store, spec)?)?;
    let (input, output, _) = supervisor.take_pipes();
    hand_over(store, spec, input.zip(output)).map(|_| supervisor)
}

fn supervisor_command(store: &Store, spec: &Spec) -> Result<Command> {
    let files = store.files(&spec.id);
    process::create_private_dir(&files.folder)?;
    let mut command = process::detached_self()?;
    command
        .arg("supervise")
        .current_dir(store.folder())
        // Its git children then carry the marker too, and recovery ends them before it touches the lane.
        .env(JOB_MARKER, spec.id.as_str())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(File::create(files.log())?);
    Ok(command)
}

fn hand_over(store: &Store, spec: &Spec, pipes: Option<(ChildStdin, ChildStdout)>) -> Result<JobId> {
    let (input, output) = pipes.context("no pipes to the supervisor")?;
    let files = store.files(&spec.id);
    let order = serde_json::to_string(&Order { version: env!("CARGO_PKG_VERSION").to_owned(), spec })?;
    let (sender, answers) = mpsc::channel();
    std::thread::spawn(move || {
        let mut line = String::new();
        let _ = writeln!(&input, "{order}").and_then(|()| BufReader::new(output).read_line(&mut line));
        sender.send(line)
    });
    let line = loop {
        match answers.recv_timeout(BASE_PATIENCE) {
            Err(RecvTimeoutError::Timeout) if store.job(&spec.id)?.is_none() => {}
            line => break line.unwrap_or_default(),
        }
    };
    let answer = serde_json::from_str::<SupervisorReply>(&line);
    // Once the row is written there is a job, even if its supervisor is slow to answer or has died.
    if answer.as_ref().is_ok_and(|answer| answer.as_ref() == Ok(&spec.id)) || store.job(&spec.id)?.is_some() {
        return Ok(spec.id.clone());
    }
    let log = fs::read_to_string(files.log()).unwrap_or_default();
    let _ = fs::remove_dir_all(&files.folder);
    match answer {
        Ok(answer) => Ok(answer?),
        Err(_) => bail!("the job's supervisor stopped before it took the job. {}", log.trim()),
    }
}
