//! The only way to stdout and stderr.
//!
//! Text from a worker, a test or a file name must be cleaned before it is styled: `cleaned_result` does that for a
//! whole result, and [`one_line`] for one cell.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use console::style;
use serde::Serialize;
use serde_json::{Value, json};

use super::ExitStatus;
use crate::contract::printable::is_unsafe;
use crate::contract::{Refusal, RefusalCode};
use crate::receipt::{cleaned, cleaned_text};

static READER_HAS_GONE: AtomicBool = AtomicBool::new(false);

/// How results are shown.
#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `value` as a line of JSON, or else what `for_people` gives.
    pub fn result(self, value: &impl Serialize, for_people: impl FnOnce() -> String) -> Result<()> {
        if self.json { print_json(value) } else { print(&for_people()) }
    }

    pub fn refuse(self, refusal: &Refusal) -> ExitStatus {
        if !self.json || print_json(&json!({"error": refusal})).is_err() {
            let label = style(format!("error[{}]", refusal.code)).for_stderr().red().bold();
            note(format_args!("{label}: {}", cleaned_text(&refusal.message)));
            note(format_args!("{}: {}", style("hint").for_stderr().cyan().bold(), cleaned_text(&refusal.hint)));
        }
        if refusal.code == RefusalCode::Internal { ExitStatus::Failed } else { ExitStatus::Refused }
    }
}

/// A closed pipe is no error, and leaves the exit code alone: `run | head` must not turn a blocked job into a success.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => READER_HAS_GONE.store(true, Ordering::Relaxed),
        written => written.context("cannot write the result")?,
    }
    Ok(())
}

/// Whether stdout is a pipe that was closed, so that there is no point in making more output.
pub fn reader_has_gone() -> bool {
    READER_HAS_GONE.load(Ordering::Relaxed)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&(json_text(&cleaned(serde_json::to_value(value)?)) + "\n"))
}

/// JSON allows some control characters to stand unescaped, and a terminal would obey them.
pub fn json_text(value: &Value) -> String {
    let mut text = String::new();
    for character in value.to_string().chars() {
        if is_unsafe(character) {
            text += &format!("\\u{:04x}", u32::from(character));
        } else {
            text.push(character);
        }
    }
    text
}

/// A line on stderr. Nothing depends on its being read.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn one_line(text: &str) -> String {
    cleaned_text(text).split_whitespace().collect::<Vec<_>>().join(" ")
}
