//! The files at a project's root, from which its test command is detected.

use std::path::{Path, PathBuf};

use crate::settings::read_text;

const MANIFEST_BYTES: u64 = 4 << 20;

pub struct ProjectRoot<'a> {
    pub directory: &'a Path,
    pub find_program: fn(&str) -> Option<PathBuf>,
    pub names: Vec<String>,
}

impl<'a> ProjectRoot<'a> {
    pub fn at(directory: &'a Path, find_program: fn(&str) -> Option<PathBuf>) -> Self {
        let entries = directory.read_dir().into_iter().flatten().flatten();
        let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        Self { directory, find_program, names }
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|present| present == name)
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    /// A workspace keeps its lock file at the top of the repository, which may lie above the project.
    pub fn has_here_or_above(&self, name: &str) -> bool {
        let top = self.directory.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
        self.directory.ancestors().take(top + 1).any(|folder| folder.join(name).exists())
    }

    /// Empty for a file that is missing or cannot be read.
    pub fn text(&self, name: impl AsRef<Path>) -> String {
        read_text(&self.directory.join(name), MANIFEST_BYTES).ok().flatten().unwrap_or_default()
    }
}
