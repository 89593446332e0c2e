//! Shorter forms of a result.
//!
//! One number, the scale, sets the length of every field, and a field's weight says how much it matters. At scale 100,
//! test output (weight 12) keeps 1,200 bytes and the list of files (weight 2) keeps 200.

use std::collections::HashSet;

use serde_json::Value;

use super::page::PageWindow;
use crate::contract::{Outcome, Reason, Receipt, TestRow, Usage, Warning};

// The weights, in bytes for each step of the scale.
const ANSWER: usize = 16;
const TEST_OUTPUT: usize = 12;
const NEW_FAILURES: usize = 4;
const REASON: usize = 4;
const PROSE: usize = 2;
const FILES: usize = 2;
const OLD_FAILURES: usize = 1;

/// A name or a hint is useless once cut, so it keeps this much at any scale.
const LEAST_NAME: usize = 240;
const DETAILS_NOTE: &str = "details: poll part=receipt";

pub(super) fn trim_receipt(receipt: &Receipt, answer: &PageWindow, scale: usize) -> Receipt {
    let mut cutter = Cutter { scale, has_cut: false };
    let mut trimmed = Receipt {
        job_id: receipt.job_id.clone(),
        reasons: cutter.reasons(&receipt.reasons),
        warnings: cutter.warnings(&receipt.warnings),
        activity: cutter.name(&receipt.activity),
        quiet_because: cutter.name(&receipt.quiet_because),
        branch: cutter.name(&receipt.branch),
        base: receipt.base.clone(),
        commit: receipt.commit.clone(),
        worktree_path: cutter.name(&receipt.worktree_path),
        changed_files: leading(&receipt.changed_files, FILES * scale),
        diffstat: receipt.diffstat.clone(),
        tests: cutter.tests(&receipt.tests),
        agent_reported: receipt.agent_reported.as_ref().map(|text| cutter.text(text, PROSE)),
        answer: None,
        structured: None,
        usage: receipt.usage.clone().map(|usage| Usage { model: cutter.name(&usage.model), ..usage }),
        sandbox: cutter.name(&receipt.sandbox),
        omitted: receipt.omitted.clone(),
        hint: cutter.name(&receipt.hint),
        next: cutter.name(&receipt.next),
        ..*receipt
    };
    trim_answer(receipt, answer, ANSWER * scale, &mut trimmed);
    let files = receipt.changed_files.len() - trimmed.changed_files.len();
    let output = |receipt: &Receipt| receipt.tests.iter().flat_map(|row| &row.output).map(String::len).sum::<usize>();
    let notes = [
        (files > 0).then(|| format!("{files} changed files: poll part=files")),
        (output(&trimmed) != output(receipt)).then(|| "test output: poll part=tests".into()),
        cutter.has_cut.then(|| DETAILS_NOTE.into()),
    ];
    trimmed.omitted.extend(notes.into_iter().flatten());
    trimmed
}

/// Half of a structured answer would not fit its schema, so one that is too long is paged as text.
fn trim_answer(receipt: &Receipt, answer: &PageWindow, bytes: usize, trimmed: &mut Receipt) {
    if receipt.structured.as_ref().is_some_and(|value| value.to_string().len() <= bytes) {
        trimmed.structured = receipt.structured.clone();
    } else if receipt.structured.is_some() || receipt.answer.is_some() {
        let page = answer.take(bytes);
        let note = |offset| format!("{} bytes of answer: poll part=answer offset={offset}", page.total_bytes - offset);
        trimmed.omitted.extend(page.next_offset.map(note));
        trimmed.answer = Some(page.text);
    }
}

/// The verdict alone, for a budget that holds nothing else.
pub(super) fn last_resort(receipt: &Receipt) -> Receipt {
    let mut reasons = Cutter { scale: 0, has_cut: false }.reasons(&receipt.reasons);
    reasons.truncate(8);
    let omitted = vec![DETAILS_NOTE.into()];
    Receipt { job_id: receipt.job_id.clone(), status: receipt.status, reasons, omitted, ..Receipt::default() }
}

/// Cuts the fields that only `part=receipt` gives in full, and remembers whether it did.
struct Cutter {
    scale: usize,
    has_cut: bool,
}

impl Cutter {
    /// The first reason of each code always stays.
    fn reasons(&mut self, all: &[Reason]) -> Vec<Reason> {
        let mut seen = HashSet::new();
        let kept = self.rows(all, |reason| seen.insert(reason.code));
        kept.into_iter().map(|reason| Reason::new(reason.code, self.text(&reason.detail, REASON))).collect()
    }

    fn warnings(&mut self, all: &[Warning]) -> Vec<Warning> {
        let mut seen = HashSet::new();
        let kept = self.rows(all, |warning| seen.insert(warning.code));
        kept.into_iter().map(|warning| Warning::new(warning.code, self.text(&warning.detail, PROSE))).collect()
    }

    fn tests(&mut self, all: &[TestRow]) -> Vec<TestRow> {
        let mut red_places = 0..1 + self.scale / 20;
        let kept = self.rows(all, |row| row.outcome != Outcome::Passed && red_places.next().is_some());
        kept.into_iter().map(|row| self.test(row)).collect()
    }

    fn test(&mut self, row: &TestRow) -> TestRow {
        TestRow {
            command: self.cut(&row.command, 60 + PROSE * self.scale),
            new_failures: row.new_failures.as_ref().map(|names| self.names(names, NEW_FAILURES)),
            old_failures: row.old_failures.as_ref().map(|names| self.names(names, OLD_FAILURES)),
            output: row.output.as_ref().map(|output| without_middle(output, TEST_OUTPUT * self.scale)),
            ..*row
        }
    }

    fn rows<'a, T>(&mut self, all: &'a [T], mut must_stay: impl FnMut(&T) -> bool) -> Vec<&'a T> {
        let mut spare_places = 0..self.scale / 10;
        let kept: Vec<_> = all.iter().filter(|row| must_stay(row) || spare_places.next().is_some()).collect();
        self.has_cut |= kept.len() < all.len();
        kept
    }

    /// A list that was cut says so itself: an empty `new_failures` would mean that nothing new is red.
    fn names(&mut self, all: &[String], weight: usize) -> Vec<String> {
        let mut kept = leading(all, weight * self.scale);
        if kept.len() < all.len() {
            self.has_cut = true;
            kept.push(format!("… {} more", all.len() - kept.len()));
        }
        kept
    }

    fn name(&mut self, name: &Option<String>) -> Option<String> {
        name.as_ref().map(|name| self.cut(name, LEAST_NAME + REASON * self.scale))
    }

    fn text(&mut self, text: &str, weight: usize) -> String {
        self.cut(text, weight * self.scale)
    }

    fn cut(&mut self, text: &str, bytes: usize) -> String {
        self.has_cut |= text.len() > bytes;
        beginning(text, bytes)
    }
}

/// Shortens the strings and lists of a result of any shape, and says so under `omitted`.
pub(super) fn trim_value(value: &Value, scale: usize) -> Value {
    fn trim(value: &Value, scale: usize, name: &str, notes: &mut Vec<String>) -> Value {
        match value {
            Value::String(text) if text.len() > 64 + scale => {
                notes.push(format!("the end of {name}"));
                beginning(text, 64 + scale).into()
            }
            Value::Array(items) => {
                let kept = &items[..items.len().min(scale / 2)];
                notes.extend((kept.len() < items.len()).then(|| format!("{} more {name}", items.len() - kept.len())));
                kept.iter().map(|item| trim(item, scale, name, notes)).collect()
            }
            Value::Object(fields) => fields.iter().map(|(key, value)| (key, trim(value, scale, key, notes))).collect(),
            other => other.clone(),
        }
    }
    let mut notes = Vec::new();
    let mut trimmed = trim(value, scale, "the result", &mut notes);
    notes.sort();
    notes.dedup();
    if let Value::Object(fields) = &mut trimmed {
        fields.insert("omitted".into(), notes.into());
    }
    trimmed
}

fn leading(names: &[String], mut bytes: usize) -> Vec<String> {
    let fitting = names.iter().map_while(|name| {
        bytes = bytes.checked_sub(name.len() + 1)?;
        Some(name.clone())
    });
    fitting.collect()
}

fn beginning(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

/// A runner puts the first failure at the start and its summary at the end.
fn without_middle(text: &str, bytes: usize) -> String {
    if text.len() <= bytes + 8 {
        return text.into();
    }
    let (head, tail) = (text.floor_char_boundary(bytes * 2 / 3), text.ceil_char_boundary(text.len() - bytes / 3));
    format!("{}\n…\n{}", &text[..head], &text[tail..])
}
