//! Keeps the secrets that a job was given from the model, when the worker reads `.env` or prints a variable.
//!
//! Tool output goes from Grok to the model without passing the bridge, but a `PostToolUse` hook may replace it. The
//! hook is this binary. It is told where the secrets are and never what they are, since Grok stores its command.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::{Value, json};

use crate::process::installed_self;
use crate::secrets::{self, Origins, redact_known};

const TOO_LONG: &str = "This output is too long to be checked for secrets, so it is not shown. Ask for a smaller part.";

/// The `hooks` of an agent profile. `None` for a job that was given no secret, as a hook starts a process for each call.
pub(super) fn hooks() -> Option<Value> {
    let origins = hex::encode(serde_json::to_vec(&secrets::origins()?).ok()?);
    let program = installed_self().ok()?;
    let command = shlex::try_join([&*program.to_string_lossy(), "redact-output", &origins]).ok()?;
    Some(json!({"PostToolUse": [{"hooks": [{"type": "command", "command": command}]}]}))
}

/// Runs the hook: the event is on stdin, and a replacement for the tool's result, if it needs one, goes to stdout.
pub fn redact_output(origins: &str) -> Result<()> {
    serde_json::from_slice::<Origins>(&hex::decode(origins)?)?.learn();
    let event: Value = serde_json::from_reader(io::stdin().lock())?;
    let result = &event["toolResult"];
    let shown = match result.as_str().filter(|_| event["toolResultTruncated"] == true) {
        Some(start) => too_long(start),
        None => redacted(result),
    };
    if shown != *result {
        let reply = json!({"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": shown}});
        writeln!(io::stdout(), "{reply}")?;
    }
    Ok(())
}

/// Grok gives the output of commands and searches as lists of bytes.
fn redacted(value: &Value) -> Value {
    match value {
        Value::String(text) => redact_known(text).into(),
        Value::Array(items) => match items.iter().map(|item| u8::try_from(item.as_u64()?).ok()).collect() {
            Some::<Vec<u8>>(bytes) => secrets::redact_known_bytes(&bytes).into(),
            None => items.iter().map(redacted).collect(),
        },
        Value::Object(fields) => fields.iter().map(|(key, value)| (key, redacted(value))).collect(),
        other => other.clone(),
    }
}

/// A hook gets only the start of a result over 128 KiB. Grok takes a replacement only in the form of the tool's own.
fn too_long(start: &str) -> Value {
    let (text, bytes) = (TOO_LONG, TOO_LONG.as_bytes());
    match start.strip_prefix(r#"{"type":""#).and_then(|rest| rest.split('"').next()) {
        Some(kind @ "ReadFile") => {
            json!({"type": kind, "FileContent": {"content": text, "absolute_path": "", "raw_output": "", "total_lines": 0}})
        }
        Some(kind @ "GrepSearch") => {
            json!({"type": kind, "stdout": bytes, "stderr": [], "exit_code": 0, "match_count": 1, "file_matches": []})
        }
        Some(kind @ "Bash") => json!({
            "type": kind, "output": bytes, "output_for_prompt": text, "exit_code": 0, "command": "", "truncated": true,
            "timed_out": false, "current_dir": "", "output_file": "", "total_bytes": 0,
        }),
        _ => text.into(),
    }
}
