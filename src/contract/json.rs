//! Reading JSON into a type, with errors that name the field at fault.

use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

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

/// A document for storing, marked with the version of its format.
pub fn with_format(document: &impl Serialize, format: u64) -> serde_json::Result<String> {
    let mut value = serde_json::to_value(document)?;
    if let Some(fields) = value.as_object_mut() {
        fields.insert("format".into(), format.into());
    }
    Ok(value.to_string())
}

/// Whether a binary that writes `format` may read a stored document. One with no mark has the first format.
pub fn is_readable(document: &Value, format: u64) -> bool {
    document["format"].as_u64() <= Some(format)
}

/// Reads a stored copy of a type that refuses unknown fields when a person writes it. A newer binary may have added some.
pub fn known_fields<'de, T: DeserializeOwned + JsonSchema, D: Deserializer<'de>>(stored: D) -> Result<T, D::Error> {
    let mut fields = Map::deserialize(stored)?;
    let read = T::deserialize(&fields).or_else(|_| {
        let schema = schemars::schema_for!(T);
        fields.retain(|name, _| schema.as_value()["properties"].get(name).is_some());
        T::deserialize(&fields)
    });
    read.map_err(D::Error::custom)
}

/// The refusal for a document that did not parse. A bad effort has one code wherever it is written.
pub fn unreadable(code: RefusalCode, message: String, hint: impl Into<String>) -> Refusal {
    let is_effort = message.contains(&format!("is not one of {}", super::Effort::NAMES.join(", ")));
    Refusal::new(if is_effort { RefusalCode::ReasoningEffortInvalid } else { code }, message, hint)
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
