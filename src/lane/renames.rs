//! Finding tracked files that were renamed to where a new file would not be committed.
//!
//! Without this, the commit would hold only the deletion of a file that is large, or whose new path git ignores.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::working_copy::{Tracked, WorkingCopy};
use crate::contract::RepoPath;
use crate::git::Oid;

#[derive(Clone, Copy)]
struct KnownFile<'a> {
    path: &'a RepoPath,
    /// `None` for an empty file, since all of those are alike.
    blob: Option<Oid>,
}

/// What a file keeps through a rename, by which it can be found again.
type RenameSign = fn(&KnownFile) -> Option<Vec<u8>>;

/// Those of `left_out` that have the content or the name of a deleted file. A deleted file that lives on among
/// `created` does not count, so a build's copy of it stays out.
pub fn renamed_among<'a>(
    copy: &WorkingCopy,
    left_out: &[&'a RepoPath],
    created: &[&'a RepoPath],
    deleted: &[&'a RepoPath],
) -> Result<HashSet<RepoPath>> {
    let (mut tracked, mut gone, mut renamed) = (Tracked::default(), Vec::new(), HashSet::new());
    if left_out.is_empty() || deleted.is_empty() {
        return Ok(renamed);
    }
    for &path in deleted {
        gone.push(KnownFile { path, blob: tracked.entry(copy, path)?.map(|entry| entry.id) });
    }
    let mut on_disk = |paths: &[&'a RepoPath]| -> Result<Vec<KnownFile<'a>>> {
        let mut files = Vec::new();
        for &path in paths {
            let has_content = path.under(&copy.path).symlink_metadata().is_ok_and(|it| it.len() > 0);
            let entry = tracked.fingerprint(copy, path)?;
            files.extend(entry.map(|entry| KnownFile { path, blob: has_content.then_some(entry.id) }));
        }
        Ok(files)
    };
    let (left_out, mut created) = (on_disk(left_out)?, on_disk(created)?);

    let signs: [RenameSign; 2] = [|file| Some(file.blob?.as_bytes().to_vec()), |file| Some(file.path.name().to_vec())];
    for sign in signs {
        let mut missing = HashMap::<_, Vec<_>>::new();
        gone.drain(..).for_each(|file| missing.entry(sign(&file)).or_default().push(file));
        created.retain(|file| sign(file).and_then(|sign| missing.get_mut(&Some(sign))?.pop()).is_none());
        let is_missing = |sign| missing.get(&Some(sign)).is_some_and(|files| !files.is_empty());
        renamed.extend(left_out.iter().filter(|file| sign(file).is_some_and(is_missing)).map(|it| it.path.clone()));
        gone.extend(missing.into_values().flatten());
    }
    Ok(renamed)
}
