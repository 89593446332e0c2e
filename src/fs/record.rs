//! Records that are only a cache. One that is lost, damaged or from another release reads as empty, and the work that
//! it stood for is done again.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The encoding does not describe itself, so a record of another release could be misread without an error.
const HEADER: &str = concat!("grok-delegate ", env!("CARGO_PKG_VERSION"), "\n");

pub fn load<T: DeserializeOwned + Default>(file: &Path) -> T {
    decode(std::fs::read(file).unwrap_or_default().strip_prefix(HEADER.as_bytes()).unwrap_or_default())
}

pub fn save(file: &Path, value: &impl Serialize) -> Result<()> {
    super::tree::replace(file, postcard::to_extend(value, Vec::from(HEADER))?)
}

/// For a part of a record whose type only its owner knows.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).unwrap_or_default()
}

pub fn decode<T: DeserializeOwned + Default>(bytes: &[u8]) -> T {
    postcard::from_bytes(bytes).unwrap_or_default()
}

/// For noticing changes only. It is not proof against forgery, and may differ between releases.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
