//! Reading the small text files that people write.

use std::io::{self, Read};
use std::path::Path;

use crate::contract::{json, limits};

/// Reads a file that a person wrote, without its BOM. `None` if there is no such file.
pub fn read_text(path: &Path, limit: u64) -> io::Result<Option<String>> {
    let file = match std::fs::File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    let mut bytes = Vec::new();
    if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("it is larger than the limit of {limit} bytes")));
    }
    let text = String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8; save it as UTF-8"))?;
    Ok(Some(json::without_bom(&text).to_owned()))
}

pub(super) fn read_settings_file(path: &Path) -> io::Result<Option<String>> {
    read_text(path, limits::SETTINGS_BYTES)
}

/// The number of the line on which a parser's error starts.
pub fn line_at(text: &str, span: Option<std::ops::Range<usize>>) -> usize {
    text.get(..span.map_or(0, |span| span.start)).unwrap_or_default().split('\n').count()
}
