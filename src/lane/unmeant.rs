//! Undoing what the worker's edit tool changes unasked: bytes that are not UTF-8, and mixed line endings.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::working_copy::{Tracked, WorkingCopy};
use super::{encoding, line_endings};
use crate::contract::RepoPath;

/// Larger files are data, and are not read into memory.
const LARGEST_TEXT: u64 = 64 << 20;

impl WorkingCopy {
    /// Puts back the bytes that an edit changed by accident. Moves out and returns the files in which it cannot.
    pub(super) fn restore_unmeant(
        &self,
        written: &[&RepoPath],
        deleted: &[&RepoPath],
        keep_in: &Path,
    ) -> Result<Vec<RepoPath>> {
        let (mut tracked, mut garbled, mut lossy_versions) = (Tracked::default(), Vec::new(), HashMap::new());
        let repo = self.top.repo()?;
        let if_mixed = |tracked: &mut Tracked, path: &RepoPath| {
            let blob = repo.blob(tracked.entry(self, path).ok()??.id).ok()?;
            (!blob.is_binary() && line_endings::are_mixed(blob.content())).then(|| blob.content().to_vec())
        };
        let mixed_and_deleted = LazyCell::new(|| {
            let mut tracked = Tracked::default();
            deleted.iter().filter_map(|path| Some((path.name(), if_mixed(&mut tracked, path)?))).collect::<Vec<_>>()
        });
        for &path in written {
            let file = path.under(&self.path);
            let Some(edited) = read_text(&file) else { continue };
            let is_tracked = tracked.entry(self, path)?.is_some_and(|entry| !entry.is_tree());
            let mut restored = None;
            if edited.contains_str("\r\n") {
                let before = if is_tracked {
                    if_mixed(&mut tracked, path)
                } else {
                    let alike = mixed_and_deleted.iter().filter(|(_, it)| line_endings::is_version_of(it, &edited));
                    alike.max_by_key(|(name, _)| *name == path.name()).map(|(_, before)| before.clone())
                };
                restored = before.and_then(|before| line_endings::restore(&before, &edited));
            }
            if edited.contains_str(encoding::REPLACEMENT) {
                let before = self.lossy_origin(path, is_tracked, deleted, &mut lossy_versions)?;
                restored = encoding::restore(&before, restored.as_ref().unwrap_or(&edited));
                garbled.extend(restored.is_none().then(|| path.clone()));
            }
            if let Some(restored) = restored.filter(|restored| *restored != edited) {
                std::fs::write(&file, restored)?;
            }
        }
        self.move_out(&garbled, keep_in)?;
        Ok(garbled)
    }

    /// The earlier text that explains a U+FFFD in `path`: its own, or else that of the deleted files of the same name,
    /// of the same kind, or of any name. `versions` keeps each file from being read twice.
    fn lossy_origin<'a>(
        &self,
        path: &'a RepoPath,
        is_tracked: bool,
        deleted: &[&'a RepoPath],
        versions: &mut HashMap<&'a RepoPath, Option<Vec<u8>>>,
    ) -> Result<Vec<u8>> {
        let those = |is_alike: &dyn Fn(&RepoPath) -> bool| deleted.iter().copied().filter(|it| is_alike(it)).collect();
        let groups: [Vec<&RepoPath>; 4] = [
            Vec::from_iter(is_tracked.then_some(path)),
            those(&|other| other.name() == path.name()),
            those(&|other| other.to_path().extension() == path.to_path().extension()),
            deleted.to_vec(),
        ];
        for group in groups {
            for &origin in &group {
                if !versions.contains_key(origin) {
                    let bytes = self.top.read_shown(origin)?;
                    let is_text = origin == path || !bytes.contains(&0);
                    let is_lossy = !bytes.is_utf8() || bytes.contains_str(encoding::REPLACEMENT);
                    versions.insert(origin, (is_text && is_lossy).then_some(bytes));
                }
            }
            let texts: Vec<_> = group.iter().filter_map(|origin| versions.get(origin)?.as_deref()).collect();
            if !texts.is_empty() {
                return Ok(texts.join(&b'\n'));
            }
        }
        Ok(Vec::new())
    }
}

/// `None` for binary data, which holds the bytes of U+FFFD or of a CRLF by chance.
fn read_text(file: &Path) -> Option<Vec<u8>> {
    file.symlink_metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= LARGEST_TEXT)?;
    std::fs::read(file).ok().filter(|bytes| bytes.is_utf8() || !bytes.contains(&0))
}
