//! A changed file as text.

use anyhow::Result;

use crate::contract::RepoPath;
use crate::git::{Change, Entry, Repo};

/// Larger files are data, and are taken from one side or the other as a whole.
const MAX_TEXT_BYTES: usize = 4 << 20;

/// An absent or oversized side is empty.
pub struct ChangedFile<'a> {
    pub change: &'a Change,
    /// From the project's root.
    pub path: RepoPath,
    pub old: String,
    pub new: String,
}

impl ChangedFile<'_> {
    pub fn is_new(&self) -> bool {
        self.change.old.is_none()
    }

    pub fn is_edited(&self) -> bool {
        self.change.old.is_some() && self.change.new.is_some()
    }

    /// An entry for another version of the file.
    pub fn write(&self, repo: &Repo, text: &str) -> Result<Option<Entry>> {
        let Change { old, new, .. } = *self.change;
        if let Some((entry, _)) =
            [(new, &self.new), (old, &self.old)].iter().find(|(it, side)| it.is_some() && *side == text)
        {
            return Ok(*entry);
        }
        let is_executable = old.or(new).is_some_and(|entry| entry.mode == 0o100_755);
        Ok(Some(Entry {
            id: repo.raw().blob(text.as_bytes())?,
            mode: if is_executable { 0o100_755 } else { 0o100_644 },
        }))
    }
}

pub fn text(repo: &Repo, entry: Option<Entry>) -> Result<String> {
    let Some(entry) = entry.filter(|entry| !entry.is_submodule() && !entry.is_tree()) else { return Ok(String::new()) };
    if repo.raw().odb()?.read_header(entry.id)?.0 > MAX_TEXT_BYTES {
        return Ok(String::new());
    }
    Ok(crate::contract::json::without_bom(&String::from_utf8_lossy(repo.blob(entry.id)?.content())).to_owned())
}
