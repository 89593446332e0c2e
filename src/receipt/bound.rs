//! Fits a result into its budget: the verdict and failures first, then the start of the diff.

use std::fs::File;
use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::clean::{cleaned, cleaned_result};
use super::page::PageWindow;
use super::trim::{last_resort, trim_receipt, trim_value};
use super::wire::{ENVELOPE_BYTES, wire_bytes};
use crate::contract::{Part, Receipt};

/// Kept free for saying where the diff goes on.
const DIFF_NOTE_BYTES: usize = 90;
/// A shorter start of a diff would be all headings, so none is given.
const LEAST_DIFF_BYTES: usize = 120;

/// The two text blocks of an MCP result.
#[derive(Debug)]
pub struct Bounded {
    pub json: String,
    pub text: Option<String>,
}

/// The text that `part=answer` pages.
pub fn answer(receipt: &Receipt) -> String {
    // Cleaned first, as escaping would hide a secret from redaction.
    let structured = || receipt.structured.clone().map(|value| cleaned(value).to_string());
    receipt.answer.clone().or_else(structured).or_else(|| receipt.agent_reported.clone()).unwrap_or_default()
}

/// A receipt and its diff as an MCP result of at most `budget` bytes, which must be 1,024 or more.
pub fn bound(receipt: &Receipt, diff: Option<&Path>, budget: usize) -> Result<Bounded> {
    let room = budget.saturating_sub(ENVELOPE_BYTES);
    let answer = PageWindow::read(Cursor::new(answer(receipt)), Part::Answer, 0, room)?;
    let receipt = cleaned_result(receipt)?;
    let Some(diff) = diff else {
        return Ok(Bounded { json: serde_json::to_string(&fit(&receipt, &answer, room, room))?, text: None });
    };

    let diff = PageWindow::read(File::open(diff).context("cannot read the job's diff")?, Part::Diff, 0, room)?;
    // The receipt leaves the diff this share of the room, or less if the diff is short. The diff gets what is then left.
    let has_failures = receipt.tests.iter().any(|row| row.output.is_some());
    let share = if has_failures { room / 3 } else { room * 3 / 5 };
    let room = room.saturating_sub(DIFF_NOTE_BYTES);
    let mut receipt = fit(&receipt, &answer, room - wire_bytes(&diff.fill(room).text).min(share).min(room), room);

    let left = room.saturating_sub(size(&receipt));
    let page = diff.fill(left);
    let shows = wire_bytes(&page.text) <= left && (page.next_offset.is_none() || left >= LEAST_DIFF_BYTES);
    if let Some(offset) = if shows { page.next_offset } else { Some(0) } {
        receipt
            .omitted
            .insert(0, format!("{} bytes of diff: poll part=diff offset={offset}", page.total_bytes - offset));
    }
    let text = (shows && !page.text.is_empty()).then_some(page.text);
    Ok(Bounded { json: serde_json::to_string(&receipt)?, text })
}

/// Any other result, such as a refusal or a list of jobs, as one line of JSON for a result of at most `budget` bytes.
pub fn bound_value(value: Value, budget: usize) -> String {
    let room = budget.saturating_sub(ENVELOPE_BYTES);
    let value = cleaned(value);
    let fits = |json: &String| wire_bytes(json) <= room;
    Some(value.to_string())
        .filter(fits)
        .or_else(|| largest(room, |scale| Some(trim_value(&value, scale).to_string()).filter(fits)))
        .unwrap_or_else(|| r#"{"omitted":["all of it: the result is too large"]}"#.into())
}

/// The fullest form of `receipt` that fits in `wanted` bytes. If none does, the shortest form may take all of `room`.
fn fit(receipt: &Receipt, answer: &PageWindow, wanted: usize, room: usize) -> Receipt {
    if size(receipt) <= wanted {
        return receipt.clone();
    }
    let within = |scale, bytes| Some(trim_receipt(receipt, answer, scale)).filter(|trimmed| size(trimmed) <= bytes);
    largest(wanted, |scale| within(scale, wanted)).or_else(|| within(0, room)).unwrap_or_else(|| last_resort(receipt))
}

/// What `attempt` gives for the largest scale up to `most` at which it succeeds.
fn largest<T>(most: usize, attempt: impl Fn(usize) -> Option<T>) -> Option<T> {
    let (mut best, mut scales) = (None, 0..most + 1);
    while !scales.is_empty() {
        let scale = scales.start.midpoint(scales.end - 1);
        match attempt(scale) {
            Some(result) => (best, scales.start) = (Some(result), scale + 1),
            None => scales.end = scale,
        }
    }
    best
}

fn size(receipt: &Receipt) -> usize {
    serde_json::to_string(receipt).map_or(usize::MAX, |json| wire_bytes(&json))
}
