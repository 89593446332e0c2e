//! Reads a fan-out file: JSON Lines, one job a line.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::task::{read_file, read_stdin};
use crate::contract::{JobKind, Refusal, Task, json, limits};

const MOST_BYTES: usize = 64 << 20;
const MOST_JOBS: usize = 10_000;
const HINT: &str = r#"Write one JSON object a line, such as {"label": "a", "prompt": "What does a.py do?"}."#;

pub struct FanoutJob {
    /// Counted from 1, blank lines included, as an editor does.
    pub line: usize,
    pub label: String,
    pub kind: JobKind,
    pub task: Task,
}

#[derive(Deserialize)]
struct FanoutLine {
    label: Option<Value>,
    kind: Option<JobKind>,
    prompt: Option<String>,
    prompt_file: Option<String>,
    #[serde(flatten)]
    task: Map<String, Value>,
}

/// `-` is stdin. Paths in the file are relative to its folder.
pub fn read(path: &Path) -> Result<Vec<FanoutJob>, Refusal> {
    let text = if path == "-" { read_stdin(MOST_BYTES)? } else { read_file(path, MOST_BYTES)? };
    let folder = path.parent().unwrap_or(path);
    // Files that were joined have a BOM at the start of each.
    let lines = (1..).zip(text.lines().map(json::without_bom)).filter(|(_, line)| !line.trim().is_empty());
    match lines.clone().count() {
        0 => Err(Refusal::task_invalid(format!("{} has no jobs", path.display()), HINT)),
        1..=MOST_JOBS => lines.map(|(line, text)| parse(line, text, folder).map_err(|it| at_line(line, it))).collect(),
        _ => Err(Refusal::task_invalid(format!("the file is past the limit of {MOST_JOBS} jobs"), "Split it.")),
    }
}

pub fn at_line(line: usize, refusal: Refusal) -> Refusal {
    let (message, hint) =
        (format!("line {line}: {}", refusal.message), format!("{} No job was started.", refusal.hint));
    Refusal::new(refusal.code, message, hint)
}

fn parse(line: usize, text: &str, folder: &Path) -> Result<FanoutJob, Refusal> {
    let unreadable = |cause: String| Refusal::task_invalid(cause.replace(" at line 1 column ", " at column "), HINT);
    if !text.trim_start().starts_with('{') {
        return Err(unreadable(format!("it starts with `{:.12}`, and is no JSON object", text.trim())));
    }
    let fields: FanoutLine = json::from_text(text).map_err(|error| unreadable(error.to_string()))?;
    let mut task: Task = json::from_arguments(fields.task.into())?;
    let from_file = fields.prompt_file.map(|path| read_file(&folder.join(path), limits::TEXT_BYTES)).transpose()?;
    let mut prompts = [fields.prompt, from_file, task.objective].into_iter().flatten();
    task.objective = prompts.next();
    if prompts.next().is_some() {
        return Err(Refusal::task_invalid("it has more than one of prompt, prompt_file and objective", "Keep one."));
    }
    task.project_root = task.project_root.map(|root| folder.join(root));
    let label = match fields.label {
        Some(Value::String(label)) => label,
        Some(other) => other.to_string(),
        None => line.to_string(),
    };
    Ok(FanoutJob { line, label, kind: fields.kind.unwrap_or(JobKind::Consult), task })
}
