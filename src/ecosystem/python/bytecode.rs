//! Python's bytecode. It is reused after an edit that keeps a file's size and the second of its time, so a lane removes
//! it whenever the source changes.

use std::path::Path;

use bstr::ByteSlice;

use crate::contract::RepoPath;

/// The name of the folders that hold it.
pub const FOLDER: &str = "__pycache__";

/// Also true of the draft that an interrupted run leaves.
pub fn is_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    path.parent().is_some_and(|folder| folder.ends_with(FOLDER)) && name.contains_str(".pyc")
}

/// The folder for the bytecode of a source file, if it has any, and what the names there have before their first dot.
pub fn place_of(source: &RepoPath) -> Option<(RepoPath, String)> {
    let stem = source.file_name().strip_suffix(".py")?.split('.').next()?.to_owned();
    Some((source.parent().join(FOLDER), stem))
}
