//! Changes to files that belong to the user: backed up, replaced in one step, and otherwise kept as they were.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use tempfile::NamedTempFile;
use toml_edit::{DocumentMut, TomlError};

use crate::fs::replace_file;
use crate::settings::line_at;

/// The file's text, which is empty if there is no such file.
pub fn load(path: &Path) -> io::Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => read,
    }
}

/// Replaces the file's text. A link stays a link and permissions stay; a new file is private, as a host may
/// later put credentials in it.
pub fn replace(path: &Path, text: &str) -> Result<()> {
    let write = || -> Result<()> {
        let path = if path.is_symlink() { dunce::canonicalize(path)? } else { path.to_owned() };
        let folder = path.parent().context("it has no folder")?;
        fs::create_dir_all(folder)?;
        if !path.exists() {
            NamedTempFile::new_in(folder)?.persist(&path)?;
        }
        Ok(replace_file(&path, text.as_bytes())?)
    };
    write().with_context(|| format!("could not write {}", path.display()))
}

/// Copies the file to the first free `NAME.grok-delegate-N.bak`, so that no earlier backup is lost.
pub fn back_up(path: &Path) -> Result<PathBuf> {
    let mut names = (1..).map(|number: u32| path.with_added_extension(format!("grok-delegate-{number}.bak")));
    let backup = names.find(|name| !name.exists()).context("no name is free for a backup")?;
    fs::copy(path, &backup).with_context(|| format!("could not back up {}", path.display()))?;
    Ok(backup)
}

/// Applies `change` to TOML text, keeping its comments, byte order mark and line endings.
pub fn edit_toml(text: &str, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<String> {
    let body = text.trim_start_matches('\u{feff}');
    // The message alone, since the error's own rendering quotes the line, which may hold a credential.
    let unreadable = |error: TomlError| anyhow!("line {}: {}", line_at(body, error.span()), error.message());
    let mut document: DocumentMut = body.parse().map_err(unreadable)?;
    let before = document.to_string();
    change(&mut document)?;
    let mut after = document.to_string();
    if after == before {
        return Ok(text.to_owned());
    }
    if body.contains("\r\n") {
        after = after.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    Ok(format!("{}{after}", &text[..text.len() - body.len()]))
}
