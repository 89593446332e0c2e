//! Reading JSON into a type, with errors that name the field at fault.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Refusal, RefusalCode};

/// Reads a document that a person wrote. The error has its line and column.
pub fn from_text<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let mut reader = serde_json::Deserializer::from_str(without_bom(text));
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| error.to_string())?;
    reader.end().map_err(|error| error.to_string())?;
    Ok(value)
}

/// Reads a task, or the arguments of a tool.
pub fn from_arguments<T: DeserializeOwned>(arguments: Value) -> Result<T, Refusal> {
    serde_path_to_error::deserialize(arguments)
        .map_err(|error| unreadable(RefusalCode::TaskInvalid, error.to_string(), "Correct that field and call again."))
}

/// The refusal for a document that did not parse. A bad effort has one code wherever it is written.
pub fn unreadable(code: RefusalCode, message: String, hint: impl Into<String>) -> Refusal {
    let is_effort = message.contains(&format!("is not one of {}", super::Effort::NAMES.join(", ")));
    Refusal::new(if is_effort { RefusalCode::ReasoningEffortInvalid } else { code }, message, hint)
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
