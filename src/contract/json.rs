//! Reading JSON into a type, with errors that name the field at fault.

use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use serde_path_to_error::Track;

use super::Refusal;

type FieldError = serde_path_to_error::Error<serde_json::Error>;

/// Reads a document that a person wrote. The error has the field at fault, and its line and column.
pub fn from_text<T: DeserializeOwned>(text: &str) -> Result<T, FieldError> {
    let (mut reader, mut track) = (serde_json::Deserializer::from_str(without_bom(text)), Track::new());
    let value = T::deserialize(serde_path_to_error::Deserializer::new(&mut reader, &mut track));
    value.and_then(|value| reader.end().map(|()| value)).map_err(|error| FieldError::new(track.path(), error))
}

/// Reads a task, or the arguments of a tool.
pub fn from_arguments<T: DeserializeOwned>(arguments: Value) -> Result<T, Refusal> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        Refusal::task_invalid(error.to_string(), "Correct that field and call again.").about(error.path())
    })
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

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
