//! Hand edits to the sources in cargo's and Go's caches.
//!
//! A job must be able to write those caches in order to download, and neither tool checks a package once it is
//! unpacked. An edit would pass the job's tests and then reach all of the user's projects.

use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::tree::Tree;
use super::{Findings, Site, cargo, files};
use crate::ecosystem::UserFolders;

/// Cargo writes this file last, and unpacks the crate again when it is gone.
const UNPACKED: &str = ".cargo-ok";
/// Some build scripts leave other files beside their sources.
const SOURCES: [&str; 9] = ["rs", "toml", "go", "mod", "c", "cc", "cpp", "h", "s"];

/// Discards each crate that was edited after `since`. Returns when each was unpacked: now, for those discarded.
pub fn audit_crates(
    site: &Site,
    tree: &Tree,
    since: SystemTime,
    findings: &mut Findings,
) -> Result<HashMap<String, SystemTime>> {
    let checked = files::in_parallel(&crates(site, tree), |(name, folder)| {
        let unpacked = files::changed_at(&fs::metadata(folder.join(UNPACKED)).ok()?);
        Some((name.clone(), folder.clone(), unpacked, edited_file(folder, since, unpacked)))
    });
    let mut times = HashMap::new();
    for (name, folder, mut unpacked, edited) in checked.into_iter().flatten() {
        if let Some(file) = edited {
            discard(&folder, &file, findings)?;
            unpacked = SystemTime::now();
        }
        let latest = times.entry(name).or_insert(unpacked);
        *latest = unpacked.max(*latest);
    }
    Ok(times)
}

/// Discards each module that was edited after `since`.
pub fn audit_go_modules(site: &Site, tree: &Tree, since: SystemTime, findings: &mut Findings) -> Result<()> {
    let edited = files::in_parallel(&go_modules(site, tree), |folder| {
        // Go ends by making the folder read-only. For an older module that time may be the edit's own.
        let metadata = fs::metadata(folder).ok()?;
        let is_new = metadata.created().is_ok_and(|created| created >= since);
        let unpacked = if is_new { files::changed_at(&metadata) } else { SystemTime::UNIX_EPOCH };
        Some((folder.clone(), edited_file(folder, since, unpacked)?))
    });
    edited.into_iter().flatten().try_for_each(|(folder, file)| discard(&folder, &file, findings))
}

/// The package's tool unpacks it again when it is next needed.
fn discard(package: &Path, edited: &Path, findings: &mut Findings) -> Result<()> {
    findings.edited.push(edited.display().to_string());
    files::remove(package)
}

fn edited_file(folder: &Path, since: SystemTime, unpacked: SystemTime) -> Option<PathBuf> {
    files::entries(folder).find_map(|entry| {
        if entry.file_type().ok()?.is_dir() {
            return edited_file(&entry.path(), since, unpacked);
        }
        let changed = files::has_extension(entry.file_name(), &SOURCES).then(|| entry.metadata().ok())??;
        Some(files::changed_at(&changed))
            .filter(|changed| *changed >= since && *changed > unpacked)
            .map(|_| entry.path())
    })
}

/// Each locked crate with the folders that it may be unpacked in.
fn crates(site: &Site, tree: &Tree) -> Vec<(String, PathBuf)> {
    let workspaces = cargo::workspaces(site, tree);
    if workspaces.is_empty() {
        return Vec::new();
    }
    let home = crate::ecosystem::cargo_home(&UserFolders::of_user());
    let folders_in = |path| files::entries(&home.join(path)).map(|entry| entry.path()).collect::<Vec<_>>();
    let (registries, repositories) = (folders_in("registry/src"), folders_in("git/checkouts"));
    let mut crates = Vec::new();
    for package in workspaces.iter().flat_map(|workspace| cargo::locked_packages(&site.lane.join(workspace))) {
        let Some(source) = &package.source else { continue };
        let (parents, name) = match source.rsplit_once('#') {
            Some((_, commit)) => (&repositories, commit.chars().take(7).collect()),
            None => (&registries, format!("{}-{}", package.name, package.version)),
        };
        if is_inside(Path::new(&name)) {
            crates.extend(parents.iter().map(|parent| (package.name.clone(), parent.join(&name))));
        }
    }
    crates
}

fn go_modules(site: &Site, tree: &Tree) -> Vec<PathBuf> {
    let mut modules = Vec::new();
    for folder in tree.folders_with(&["go.sum"]) {
        let cache = crate::ecosystem::go_modules(&UserFolders::of_user());
        let sums = files::text(&site.lane.join(folder).join("go.sum"));
        let listed = sums.lines().filter_map(|line| {
            let mut words = line.split_whitespace();
            Some(format!("{}@{}", words.next()?, words.next().filter(|version| !version.ends_with("/go.mod"))?))
        });
        let escape = |letter: char| {
            if letter.is_ascii_uppercase() { format!("!{}", letter.to_ascii_lowercase()) } else { letter.into() }
        };
        let escaped = listed.map(|module| module.chars().map(escape).collect::<String>());
        modules.extend(escaped.filter(|module| is_inside(Path::new(module))).map(|module| cache.join(module)));
    }
    modules
}

/// The names come from files that the job can write, and what they name may be removed.
fn is_inside(relative: &Path) -> bool {
    relative.file_name().is_some() && relative.components().all(|part| matches!(part, Component::Normal(_)))
}
