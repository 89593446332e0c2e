//! What `run`, `ask` and `review` share: the flags that every job takes, and the way from flags to a receipt.

use std::io::Read;
use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::follow::{Interrupt, follow};
use super::output::{Output, note};
use super::{ExitStatus, show};
use crate::bridge::Bridge;
use crate::contract::{JobId, JobKind, Refusal, Task, json, limits};
use crate::settings::read_text;

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every job")]
pub struct JobFlags {
    /// Continue an ended job, with its conversation and settings
    #[arg(long, value_name = "JOB")]
    resume: Option<String>,
    /// Use this model; `models` lists them
    #[arg(long)]
    model: Option<String>,
    /// Set the reasoning effort, such as low, medium, high or xhigh
    #[arg(long, value_name = "LEVEL")]
    effort: Option<String>,
    /// Stop the worker after this many model calls in a round
    #[arg(long, value_name = "N")]
    max_turns: Option<u32>,
    /// Stop the worker after this long; queueing and tests do not count
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
    /// Start from this task, given as JSON, as @FILE or as - for stdin; flags override its fields
    #[arg(long, value_name = "JSON")]
    task: Option<String>,
    /// Print the job's id and return at once
    #[arg(long)]
    detach: bool,
}

/// One job, as a command's own arguments describe it.
pub struct JobRequest {
    pub kind: JobKind,
    /// `-` stands for stdin.
    pub objective: Option<String>,
    /// Further task fields; a null is one that was not given.
    pub fields: Value,
    pub review_of: Option<JobId>,
}

pub fn run(request: JobRequest, flags: JobFlags, output: Output) -> Result<ExitStatus> {
    let (bridge, task) = bridge_for(flags.task(&request)?)?;
    let interrupt = Interrupt::catch()?;
    let id = bridge.submit(request.kind, task, request.review_of.as_ref())?;
    if flags.detach && !interrupt.has_come() {
        output.result(&bridge.receipt(&id)?, || format!("{id}\n"))?;
        note(format_args!("Started. Follow it with: grok-delegate show --wait {id}"));
        return Ok(ExitStatus::Ok);
    }
    follow(&bridge, &id, Some(&interrupt))?;
    show::receipt(&bridge, &id, output)
}

/// At a terminal, a task's `project_root` only says where the search for the project starts.
pub fn bridge_for(mut task: Task) -> Result<(Bridge, Task)> {
    let bridge = task.project_root.take().map_or_else(Bridge::here, |root| Bridge::at_terminal(&root))?;
    Ok((bridge, task))
}

impl JobFlags {
    /// Goes by way of JSON, so that a bad flag is refused just as a bad field is over MCP.
    fn task(&self, request: &JobRequest) -> Result<Task, Refusal> {
        let mut task = self.task.as_deref().map_or_else(|| Ok(Map::new()), read_object)?;
        let shared = json!({
            "objective": request.objective.as_deref().map(text_or_stdin).transpose()?,
            "resume": self.resume,
            "model": self.model,
            "reasoning_effort": self.effort,
            "max_turns": self.max_turns,
            "timeout_seconds": self.timeout,
        });
        let given = [&shared, &request.fields].into_iter().filter_map(Value::as_object).flatten();
        task.extend(given.filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.clone(), value.clone())));
        json::from_arguments(task.into())
    }
}

/// A JSON object, given inline, as `@FILE` or as `-`.
pub fn read_object(argument: &str) -> Result<Map<String, Value>, Refusal> {
    let text = match argument.strip_prefix('@') {
        Some(path) => read_file(Path::new(path), limits::FRAME_BYTES)?,
        None => text_or_stdin(argument)?,
    };
    let hint = "Give a JSON object, or @ and the name of a file that holds one.";
    json::from_text(&text).map_err(|cause| Refusal::task_invalid(format!("cannot read the JSON: {cause}"), hint))
}

pub fn text_or_stdin(argument: &str) -> Result<String, Refusal> {
    if argument == "-" { read_stdin(limits::FRAME_BYTES) } else { Ok(argument.to_owned()) }
}

pub fn read_file(path: &Path, limit: usize) -> Result<String, Refusal> {
    let text = read_text(path, limit as u64).and_then(|text| text.ok_or(std::io::ErrorKind::NotFound.into()));
    text.map_err(|cause| Refusal::task_invalid(format!("cannot read {}: {cause}", path.display()), "Check that file."))
}

pub fn read_stdin(limit: usize) -> Result<String, Refusal> {
    let mut text = String::new();
    let unreadable = |cause| Refusal::task_invalid(format!("cannot read stdin: {cause}"), "Send less, as UTF-8 text.");
    std::io::stdin().take(limit as u64 + 1).read_to_string(&mut text).map_err(|cause| unreadable(cause.to_string()))?;
    if text.len() > limit {
        return Err(unreadable(format!("it is larger than the limit of {limit} bytes")));
    }
    Ok(json::without_bom(&text).to_owned())
}
