//! Packages that a tool unpacks once and never checks again.
//!
//! An edit to one in the user's cache would pass a job's tests and then reach all of the user's projects. So a job may
//! write only the downloaded archives there, and its tools unpack them into a folder of the lane's own. The bridge
//! looks for edits in that folder alone.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::provider::AuditFindings;
use crate::fs as files;

/// Makes `top` a real folder with these links to the user's files in it, whatever a job has left in their place.
pub fn link_downloads(top: &Path, links: &[(&str, PathBuf)]) -> Result<()> {
    for (name, target) in links.iter().filter(|(_, target)| target.exists()) {
        let link = top.join(name);
        let folders: Vec<_> = link.ancestors().skip(1).take_while(|folder| folder.starts_with(top)).collect();
        for folder in folders.into_iter().rev().filter(|folder| !files::is_folder(folder)) {
            files::remove(folder)?;
            fs::create_dir(folder)?;
        }
        if !fs::read_link(&link).is_ok_and(|current| current == *target) {
            files::remove(&link)?;
            files::link(target, &link)?;
        }
    }
    Ok(())
}

/// The folder of a package below `top`. `name` comes from a file that the job can write, so it may try to leave `top`.
pub fn package_folder(top: &Path, name: &str) -> Option<PathBuf> {
    let is_plain = !name.is_empty() && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    is_plain.then(|| top.join(name))
}

/// A file with one of these extensions that changed at `since` or later, and after the package was `unpacked`.
pub fn edited_file(folder: &Path, sources: &[&str], since: SystemTime, unpacked: SystemTime) -> Option<PathBuf> {
    files::entries(folder).find_map(|entry| {
        if entry.file_type().ok()?.is_dir() {
            return edited_file(&entry.path(), sources, since, unpacked);
        }
        let metadata = files::has_extension(entry.file_name(), sources).then(|| entry.metadata().ok())??;
        let changed = files::changed_at(&metadata);
        (changed >= since && changed > unpacked).then(|| entry.path())
    })
}

/// Reports an edit and removes its package, which the tool unpacks again when it is next needed.
pub fn discard(top: &Path, package: &Path, edited: &Path, findings: &mut AuditFindings) -> Result<()> {
    findings.edited.push(edited.strip_prefix(top).unwrap_or(edited).display().to_string());
    // If a link leads to the package, it is the link that goes: what lies behind it is not the lane's.
    let link = package.ancestors().take_while(|folder| folder.starts_with(top)).filter(|it| it.is_symlink()).last();
    files::remove(link.unwrap_or(package))
}
