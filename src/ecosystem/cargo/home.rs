//! Cargo's home folder: the user's, and the lane's own, which shares its downloads. See [`crate::deps::unpacked`].
//!
//! A build holds the path of its crate's sources, so the builds that are taken from the checkout are valid only with
//! the user's home. A wrapper on the job's `PATH` therefore uses that home, read-only, until a crate is needed that is
//! not unpacked there. From then on the lane keeps to its own, since each switch rebuilds everything.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;

use super::lock::LockedCrate;
use crate::deps::{AuditFindings, Site, unpacked};
use crate::ecosystem::caches::{UserFolders, made_for, variable, within};
use crate::fs as files;
use crate::process::find_program;

const DOWNLOADS: [&str; 3] = ["registry/index", "registry/cache", "git/db"];
/// Without these, cargo goes on unlocked, and two jobs write the same download at once.
const LOCKS: [&str; 2] = [".package-cache", ".package-cache-mutate"];
const SETTINGS: [&str; 2] = ["config", "config.toml"];
/// Cargo writes this file last, and unpacks the crate again when it is gone.
const UNPACKED: &str = ".cargo-ok";
/// Some build scripts leave other files beside their sources.
const SOURCES: [&str; 7] = ["rs", "toml", "c", "cc", "cpp", "h", "s"];

pub fn of_user(user: &UserFolders) -> PathBuf {
    variable("CARGO_HOME").unwrap_or_else(|| user.home.join(".cargo"))
}

pub fn of_lane(site: &Site) -> PathBuf {
    site.private.join("cargo")
}

pub fn wrapper_folder(site: &Site) -> PathBuf {
    site.records.join("cargo")
}

pub fn caches(user: &UserFolders) -> Vec<PathBuf> {
    let folders = made_for(&["cargo"], within(&of_user(user), &DOWNLOADS));
    let locks = within(&of_user(user), &LOCKS);
    locks.iter().for_each(|lock| drop(File::create_new(lock)));
    [folders, locks].concat()
}

/// Gives the lane's home the user's downloads, programs and settings, in place of any that a job has written.
pub fn furnish(site: &Site) -> Result<()> {
    let (theirs, ours) = (of_user(&UserFolders::of_user()), of_lane(site));
    if !files::is_folder(&ours) {
        files::remove(&ours)?;
    }
    let shared = DOWNLOADS.into_iter().chain(LOCKS).chain(["bin", "credentials", "credentials.toml"]);
    unpacked::link_downloads(&ours, &Vec::from_iter(shared.map(|name| (name, theirs.join(name)))))?;
    // Cargo also looks for settings above the project, and would read these twice.
    let is_found_anyway = site.lane.ancestors().any(|folder| folder.join(".cargo") == theirs);
    for name in SETTINGS {
        files::remove(&ours.join(name))?;
        if !is_found_anyway && theirs.join(name).is_file() {
            fs::create_dir_all(&ours)?;
            fs::write(ours.join(name), without_tokens(files::toml(&theirs.join(name))).to_string())?;
        }
    }
    Ok(())
}

fn without_tokens(table: toml::Table) -> toml::Table {
    let kept = table.into_iter().filter(|(key, value)| key != "token" || !value.is_str());
    kept.map(|(key, value)| match value {
        toml::Value::Table(inner) => (key, without_tokens(inner).into()),
        other => (key, other),
    })
    .collect()
}

pub fn write_wrapper(site: &Site) -> Result<()> {
    let Some(cargo) = find_program("cargo").filter(|_| cfg!(unix)) else { return Ok(()) };
    let settings = [
        ("cargo", cargo),
        ("users_home", of_user(&UserFolders::of_user())),
        ("own_home", of_lane(site)),
        ("has_switched", site.private.join("cargo-has-switched")),
    ];
    let assign = |(name, path): &(&str, PathBuf)| Ok(format!("{name}={}", shlex::try_quote(&path.to_string_lossy())?));
    let settings = settings.iter().map(assign).collect::<Result<Vec<_>>>()?.join("\n");
    let (wrapper, script) =
        (wrapper_folder(site).join("cargo"), include_str!("cargo.sh").replace("# @SETTINGS@", &settings));
    if files::text(&wrapper) != script {
        fs::create_dir_all(wrapper_folder(site))?;
        files::replace(&wrapper, script)?;
        files::make_executable(&wrapper)?;
    }
    Ok(())
}

/// Discards each crate in the lane's home that was edited after `since`. Returns when each was unpacked, which is now
/// for those that were discarded.
pub fn discard_edited(
    site: &Site,
    locked: &[LockedCrate],
    since: SystemTime,
    findings: &mut AuditFindings,
) -> Result<HashMap<String, SystemTime>> {
    let home = of_lane(site);
    let folders_in = |path| files::entries(&home.join(path)).map(|entry| entry.path()).collect::<Vec<_>>();
    let (registries, repositories) = (folders_in("registry/src"), folders_in("git/checkouts"));
    let mut crates = Vec::new();
    for LockedCrate { name, version, source } in locked {
        let (parents, folder) = match source.as_ref().map(|source| source.rsplit_once('#')) {
            None => continue,
            Some(Some((_, commit))) => (&repositories, commit.chars().take(7).collect()),
            Some(None) => (&registries, format!("{name}-{version}")),
        };
        crates.extend(parents.iter().filter_map(|parent| Some((name, unpacked::package_folder(parent, &folder)?))));
    }
    let checked = files::in_parallel(&crates, |(name, folder)| {
        let unpacked = files::changed_at(&fs::metadata(folder.join(UNPACKED)).ok()?);
        Some((*name, folder.clone(), unpacked, unpacked::edited_file(folder, &SOURCES, since, unpacked)))
    });
    let mut times = HashMap::new();
    for (name, folder, mut unpacked, edited) in checked.into_iter().flatten() {
        if let Some(file) = edited {
            unpacked::discard(&home, &folder, &file, findings)?;
            unpacked = SystemTime::now();
        }
        let latest = times.entry(name.clone()).or_insert(unpacked);
        *latest = unpacked.max(*latest);
    }
    Ok(times)
}
