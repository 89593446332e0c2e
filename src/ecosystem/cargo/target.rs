//! The builds in a target folder: which to take from the checkout's, and which to have made again.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::lock::{LockedCrate, locked_packages};
use super::workspace::{BuildSettings, workspaces};
use crate::deps::{Site, TrackedFiles};
use crate::fs as files;

const PROFILE: &str = "debug";
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

/// Builds are filed by name, so a crate that shares its name with one of the project's own counts as that.
fn foreign_names(packages: Vec<LockedCrate>) -> HashSet<String> {
    let (foreign, own): (Vec<_>, Vec<_>) = packages.into_iter().partition(|package| package.source.is_some());
    foreign.into_iter().map(|package| package.name).filter(|name| own.iter().all(|it| it.name != *name)).collect()
}

/// One build of one crate.
struct BuildUnit {
    package: String,
    hash: String,
    /// Without this folder cargo builds the unit again.
    fingerprint: PathBuf,
}

impl BuildUnit {
    fn built_at(&self) -> Option<SystemTime> {
        files::entries(&self.fingerprint).filter_map(|file| Some(files::changed_at(&file.metadata().ok()?))).max()
    }
}

fn units(profile: &Path) -> Vec<BuildUnit> {
    let flat = files::names(&profile.join(".fingerprint")).filter_map(|name| {
        let (package, hash) = name.rsplit_once('-')?;
        Some(BuildUnit {
            package: package.into(),
            hash: hash.into(),
            fingerprint: profile.join(".fingerprint").join(&name),
        })
    });
    let mut units: Vec<_> = flat.collect();
    // Cargo's newer layout keeps all of a unit in `build/<package>/<hash>`.
    for package in files::names(&profile.join("build")) {
        let folder = profile.join("build").join(&package);
        let unit = |hash: String| BuildUnit {
            package: package.clone(),
            fingerprint: folder.join(&hash).join("fingerprint"),
            hash,
        };
        units.extend(files::names(&folder).map(unit).filter(|unit| unit.fingerprint.is_dir()));
    }
    units
}

/// Fills a new target folder with the checkout's builds of registry crates. Whatever is left out, cargo builds.
pub fn seed(site: &Site, tree: &TrackedFiles) {
    for workspace in workspaces(site, tree) {
        let (theirs, ours) = (site.checkout.join(workspace), site.lane.join(workspace));
        let config = BuildSettings::of(site);
        let from = theirs.join(config.moved_target().unwrap_or_else(|| "target".into())).join(PROFILE);
        let target = config.lane_target(site).unwrap_or_else(|| ours.join("target"));
        if files::is_present(&target) || !from.is_dir() {
            continue;
        }
        if let Err(error) = copy_units(&from, &target, &foreign_names(locked_packages(&theirs))) {
            tracing::debug!("{} was not seeded: {error}", target.display());
        }
    }
}

fn copy_units(from: &Path, target: &Path, packages: &HashSet<String>) -> io::Result<()> {
    // A build that is running has half-written files.
    let lock = File::open(from.join(".cargo-lock"))?;
    lock.try_lock_shared()?;
    let units: Vec<_> = units(from).into_iter().filter(|unit| packages.contains(&unit.package)).collect();
    let hashes: HashSet<_> = units.iter().map(|unit| unit.hash.as_str()).collect();
    let is_of_unit = |name: &String| name.split(['-', '.']).any(|part| hashes.contains(part));
    let outputs = ["deps", "build"]
        .map(|it| from.join(it))
        .into_iter()
        .flat_map(|folder| files::names(&folder).filter(is_of_unit).map(move |name| folder.join(name)));
    let nested = units.iter().filter_map(|unit| unit.fingerprint.parent()).filter(|it| !it.ends_with(".fingerprint"));
    let outputs: Vec<_> = outputs.chain(nested.map(Path::to_owned)).collect();
    let fingerprints: Vec<_> =
        units.iter().map(|it| it.fingerprint.clone()).filter(|it| !it.ends_with("fingerprint")).collect();

    fs::create_dir_all(target)?;
    fs::write(target.join("CACHEDIR.TAG"), CACHE_TAG)?;
    let copy =
        |path: &PathBuf| files::copy_tree(path, &target.join(PROFILE).join(path.strip_prefix(from).unwrap_or(path)));
    // Fingerprints go last, so that an interrupted copy vouches for nothing.
    [outputs, fingerprints].iter().try_for_each(|paths| files::in_parallel(paths, copy).into_iter().collect())
}

/// Undoes what a worker, whose turn began at `since`, did to the target folders:
///
/// - Its builds of the project's own crates are made again. After `sed -i.bak`, a build and `mv`, the source is older
///   than a binary that was made from other text.
/// - A registry crate is built again if it has been `unpacked` anew, which is how an edit to it is undone.
/// - Files that it put beside the profiles' folders are removed, as no commit holds them.
pub fn distrust_builds(
    site: &Site,
    targets: &[String],
    locked: Vec<LockedCrate>,
    since: SystemTime,
    unpacked: &HashMap<String, SystemTime>,
) -> Result<()> {
    let foreign = foreign_names(locked);
    let is_suspect = |unit: &BuildUnit| match unpacked.get(&unit.package) {
        _ if !foreign.contains(&unit.package) => unit.built_at() >= Some(since),
        Some(unpacked) => unit.built_at() < Some(*unpacked),
        None => false,
    };
    for target in folders(site, targets) {
        let (profiles, strays) = explore(&target);
        let suspects = profiles.iter().flat_map(|profile| units(profile)).filter(is_suspect).map(|it| it.fingerprint);
        let is_new = |file: &PathBuf| file.symlink_metadata().is_ok_and(|it| files::changed_at(&it) >= since);
        remove_within(&target, suspects.chain(strays.into_iter().filter(is_new)))?;
    }
    Ok(())
}

/// Removes what the tests could run though the tree may no longer build it, and the builds of these crates.
pub fn remove_stale(site: &Site, targets: &[String], crates: &HashSet<String>) -> Result<()> {
    for target in folders(site, targets) {
        for profile in explore(&target).0 {
            remove_products(&target, &profile)?;
            let stale = units(&profile).into_iter().filter(|unit| crates.contains(&unit.package));
            remove_within(&target, stale.map(|unit| unit.fingerprint))?;
        }
    }
    Ok(())
}

/// Removes the programs and libraries that cargo has linked into a profile's folder, and the tests' own folder. Cargo links those that
/// the tree still has again at no cost, but never removes the others.
fn remove_products(target: &Path, profile: &Path) -> Result<()> {
    let shown = files::entries(profile).chain(files::entries(&profile.join("examples")));
    let products = shown.map(|entry| entry.path()).filter(|path| is_product(path));
    remove_within(target, products.chain([profile.with_file_name("tmp")]))
}

/// Build scripts put other files there, and do not run again when those are gone.
fn is_product(file: &Path) -> bool {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let is_hash = |part: &str| part.len() == 16 && part.bytes().all(|digit| digit.is_ascii_hexdigit());
    let is_cargos_own = stem.starts_with('.') || stem.rsplit('-').next().is_some_and(is_hash);
    let is_program = file.extension().is_none_or(|extension| extension == "exe");
    !is_cargos_own && file.is_file() && (is_program || file.with_extension("d").exists())
}

/// The lane's target folders, but none that a link leads to.
fn folders(site: &Site, targets: &[String]) -> Vec<PathBuf> {
    let all = targets.iter().map(|target| site.lane.join(target)).chain([site.private.join("target")]);
    all.filter(|target| target.is_dir() && dunce::canonicalize(target).is_ok_and(|real| real == *target)).collect()
}

/// The folders of the profiles, at any depth, and the files outside them that are not cargo's.
fn explore(target: &Path) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let (mut profiles, mut strays, mut pending) = (Vec::new(), Vec::new(), vec![target.to_owned()]);
    while let Some(folder) = pending.pop() {
        for entry in files::entries(&folder) {
            let path = entry.path();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let is_profile =
                    [".cargo-lock", ".fingerprint", "incremental"].iter().any(|mark| path.join(mark).exists());
                if is_profile { profiles.push(path) } else { pending.push(path) }
            } else if !["CACHEDIR.TAG", ".rustc_info.json"].iter().any(|name| path.ends_with(name)) {
                strays.push(path);
            }
        }
    }
    (profiles, strays)
}

fn remove_within(target: &Path, paths: impl Iterator<Item = PathBuf>) -> Result<()> {
    paths.filter(|path| !files::leaves(target, path)).try_for_each(|path| files::remove(&path))
}
