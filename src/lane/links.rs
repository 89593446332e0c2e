//! Tracked links whose target is an absolute path into the checkout.
//!
//! On the lane's disk such a link leads into the lane, so that tests which follow it run the job's code. In every
//! commit it leads into the checkout.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::contract::RepoPath;
use crate::fs::{self, Relocation};

/// Returns the links that it has changed.
pub fn point_at_lane<'a>(to: &Relocation, paths: impl IntoIterator<Item = &'a RepoPath>) -> Result<Vec<&'a RepoPath>> {
    retarget(&to.lane, paths, |target| to.path(target))
}

pub fn point_at_checkout(from: &Relocation, paths: &[&RepoPath]) -> Result<()> {
    let original = |target: &Path| Some(fs::at(&from.checkout, target.strip_prefix(&from.lane).ok()?));
    retarget(&from.lane, paths.iter().copied(), original).map(drop)
}

fn retarget<'a>(
    lane: &Path,
    paths: impl IntoIterator<Item = &'a RepoPath>,
    new_target: impl Fn(&Path) -> Option<PathBuf>,
) -> Result<Vec<&'a RepoPath>> {
    let mut changed = Vec::new();
    for path in paths {
        let link = path.under(lane);
        let target = link.read_link().ok().and_then(|target| new_target(&target));
        if let Some(target) = target.filter(|_| fs::obstacle(lane, path).is_none()) {
            fs::remove(&link)?;
            fs::symlink(&target, &link)?;
            changed.push(path);
        }
    }
    Ok(changed)
}
