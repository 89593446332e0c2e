//! What leaves the bridge: the diff, and results that are redacted, printable and within a budget.
//!
//! Branches, job files and the store keep the real bytes. All cleaning happens here, on the way out.

mod bound;
mod diff;
mod page;
mod renames;
mod trim;

pub use bound::{Bounded, answer, bound, bound_value};
pub use diff::{DiffSummary, write_diff};
pub use page::{Page, page};
use serde_json::Value;

use crate::contract::printable::printable;
use crate::secrets::{REDACTED, redact};

/// What an MCP response adds around its text blocks.
const ENVELOPE_BYTES: usize = 256;

/// Text without control sequences or secrets, in that order: a colour can stand in the middle of a token.
pub fn cleaned_text(text: &str) -> String {
    redact(&printable(text)).into_owned()
}

/// A value with every string in it cleaned.
pub fn cleaned(value: Value) -> Value {
    match value {
        Value::String(text) => cleaned_text(&text).into(),
        Value::Array(items) => items.into_iter().map(cleaned).collect(),
        Value::Object(fields) => fields.into_iter().map(|(key, value)| (cleaned_text(&key), cleaned(value))).collect(),
        other => other,
    }
}

/// Whether cleaning would redact any part of a value.
pub fn holds_secret(value: &Value) -> bool {
    let redactions = |value: &Value| value.to_string().matches(REDACTED).count();
    redactions(&cleaned(value.clone())) > redactions(value)
}

/// The size of a text block's content once it is escaped in the response.
fn wire_bytes(text: &str) -> usize {
    let escaped = |byte| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
        ..0x20 => 6,
        _ => 1,
    };
    text.bytes().map(escaped).sum()
}

#[cfg(test)]
mod tests;
