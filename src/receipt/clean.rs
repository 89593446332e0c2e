//! Makes text fit to show: without control sequences, and without secrets.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::contract::printable::printable;
use crate::secrets::{REDACTED, redact};

/// Control sequences go first, since a colour can stand in the middle of a token.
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

/// A result, such as a receipt, with every string in it cleaned.
pub fn cleaned_result<T: Serialize + DeserializeOwned>(result: &T) -> Result<T> {
    Ok(serde_json::from_value(cleaned(serde_json::to_value(result)?))?)
}

/// Whether cleaning would redact any part of a value.
pub fn holds_secret(value: &Value) -> bool {
    let redactions = |value: &Value| value.to_string().matches(REDACTED).count();
    redactions(&cleaned(value.clone())) > redactions(value)
}
