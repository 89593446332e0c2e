//! Reading other programs' files. One that is absent or broken reads as empty.

use std::fs::{self, DirEntry, File};
use std::io::Read;
use std::path::Path;
use std::time::SystemTime;

pub fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

pub fn names(folder: &Path) -> impl Iterator<Item = String> + use<> {
    entries(folder).filter_map(|entry| entry.file_name().into_string().ok())
}

pub fn text(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).trim_start_matches('\u{feff}').to_owned()
}

pub fn toml(path: &Path) -> toml::Table {
    text(path).parse().unwrap_or_default()
}

pub fn json(path: &Path) -> serde_json::Value {
    serde_json::from_str(&text(path)).unwrap_or_default()
}

pub fn modified(path: &Path) -> Option<SystemTime> {
    fs::symlink_metadata(path).and_then(|metadata| metadata.modified()).ok()
}

pub fn is_present(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

/// The first bytes of a regular file; none if it cannot be read.
pub fn opening(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    if path.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
        let _ = File::open(path).and_then(|file| file.take(64).read_to_end(&mut bytes));
    }
    bytes
}
