//! Rust: a target folder of the lane's own.
//!
//! Cargo judges the project's own crates by file times alone, and gives them the same names in every worktree. So their
//! builds are never taken from the checkout, nor from a worker. Crates from a registry are the slow part and never
//! change, so those are.

use std::collections::HashSet;
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::inventory::{Kind, Scan, Side, at};
use super::tree::{self, Tree};
use super::{Site, files};
use crate::process::caches::Places;

const MANIFEST: &str = "Cargo.toml";
const LOCK: &str = "Cargo.lock";
const PROFILE: &str = "debug";
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

pub fn environment(site: &Site) -> Vec<(&'static str, OsString)> {
    let config = Config::of(&site.checkout.join(&site.prefix));
    let mut variables = Vec::new();
    if let Some(target) = config.lane_target(site) {
        variables.extend(["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name, target.clone().into())));
    }
    // The user's server would write the lane's files from outside the confinement. The seeded target serves instead.
    for (name, key) in [("RUSTC_WRAPPER", "rustc-wrapper"), ("RUSTC_WORKSPACE_WRAPPER", "rustc-workspace-wrapper")] {
        if config.path(name, key).is_some_and(|wrapper| wrapper.file_stem().is_some_and(|it| it == "sccache")) {
            variables.push((name, OsString::new()));
        }
    }
    variables
}

/// The `[build]` tables that apply in a folder, nearest first, each with the folder that its paths start from.
struct Config(Vec<(PathBuf, toml::Value)>);

impl Config {
    fn of(folder: &Path) -> Self {
        let homes = folder.ancestors().map(|folder| folder.join(".cargo")).chain([Places::of_user().cargo_home()]);
        let tables = homes.filter(|home| home.is_dir()).filter_map(|home| {
            let build =
                ["config", "config.toml"].iter().find_map(|name| files::toml(&home.join(name)).remove("build"))?;
            Some((home.parent()?.to_owned(), build))
        });
        Self(tables.collect())
    }

    fn path(&self, variable: &str, key: &str) -> Option<PathBuf> {
        let names = [variable.to_owned(), format!("CARGO_BUILD_{}", key.to_uppercase().replace('-', "_"))];
        let set = names.iter().filter_map(env::var_os).find(|value| !value.is_empty()).map(PathBuf::from);
        set.or_else(|| self.0.iter().find_map(|(base, build)| Some(base.join(build.get(key)?.as_str()?))))
    }

    /// Where the user has moved cargo's intermediate files to, if anywhere.
    fn moved_target(&self) -> Option<PathBuf> {
        self.path("CARGO_BUILD_BUILD_DIR", "build-dir").or_else(|| self.path("CARGO_TARGET_DIR", "target-dir"))
    }

    /// Cargo's default, `target` in the workspace, is private already and is where scripts look.
    fn lane_target(&self, site: &Site) -> Option<PathBuf> {
        self.moved_target().map(|_| site.private.join("target"))
    }
}

/// The outermost manifests, and inner ones that have a lock file of their own.
pub fn workspaces<'a>(site: &Site, tree: &'a Tree) -> Vec<&'a str> {
    let all = tree.folders_with(&[MANIFEST]);
    let is_outermost = |folder: &str| !all.iter().any(|outer| *outer != folder && Path::new(folder).starts_with(outer));
    let has_lock = |folder: &str| [&site.lane, &site.checkout].iter().any(|top| top.join(folder).join(LOCK).exists());
    all.iter().copied().filter(|folder| has_lock(folder) || is_outermost(folder)).collect()
}

pub fn targets(site: &Site, tree: &Tree) -> Vec<String> {
    let targets = workspaces(site, tree).into_iter().map(|workspace| tree::join(workspace, "target"));
    targets.filter(|target| !tree.has(target)).collect()
}

pub struct Locked {
    pub name: String,
    pub version: String,
    /// Absent for the project's own crates.
    pub source: Option<String>,
}

pub fn locked_packages(workspace: &Path) -> Vec<Locked> {
    let packages = files::toml(&workspace.join(LOCK)).remove("package");
    let locked = packages.iter().filter_map(toml::Value::as_array).flatten().filter_map(|package| {
        let field = |key| Some(package.get(key)?.as_str()?.to_owned());
        Some(Locked { name: field("name")?, version: field("version")?, source: field("source") })
    });
    locked.collect()
}

/// Builds are filed by name, so a crate that shares its name with one of the project's own counts as that.
fn foreign_names(packages: Vec<Locked>) -> HashSet<String> {
    let (foreign, own): (Vec<_>, Vec<_>) = packages.into_iter().partition(|package| package.source.is_some());
    foreign.into_iter().map(|package| package.name).filter(|name| own.iter().all(|it| it.name != *name)).collect()
}

/// One build of one crate.
struct Unit {
    package: String,
    hash: String,
    /// Without this folder cargo builds the unit again.
    fingerprint: PathBuf,
}

fn units(profile: &Path) -> Vec<Unit> {
    let flat = files::names(&profile.join(".fingerprint")).filter_map(|name| {
        let (package, hash) = name.rsplit_once('-')?;
        Some(Unit { package: package.into(), hash: hash.into(), fingerprint: profile.join(".fingerprint").join(&name) })
    });
    let mut units: Vec<_> = flat.collect();
    // Cargo's newer layout keeps all of a unit in `build/<package>/<hash>`.
    for package in files::names(&profile.join("build")) {
        let folder = profile.join("build").join(&package);
        let unit =
            |hash: String| Unit { package: package.clone(), fingerprint: folder.join(&hash).join("fingerprint"), hash };
        units.extend(files::names(&folder).map(unit).filter(|unit| unit.fingerprint.is_dir()));
    }
    units
}

/// Fills a new target folder with the checkout's builds of registry crates. Whatever is left out, cargo builds.
pub fn seed(site: &Site, tree: &Tree) {
    for workspace in workspaces(site, tree) {
        let (theirs, ours) = (site.checkout.join(workspace), site.lane.join(workspace));
        let config = Config::of(&site.checkout.join(&site.prefix));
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
    let copy = |path: &PathBuf| copy_tree(path, &target.join(PROFILE).join(path.strip_prefix(from).unwrap_or(path)));
    // Fingerprints go last, so that an interrupted copy vouches for nothing.
    [outputs, fingerprints].iter().try_for_each(|paths| files::in_parallel(paths, copy).into_iter().collect())
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    for (path, entry) in Scan::of(from, Side::Checkout).sorted() {
        match entry.kind {
            Kind::Folder => fs::create_dir(at(to, &path))?,
            Kind::File => files::copy(&at(from, &path), &at(to, &path))?,
            Kind::Link => files::link(&fs::read_link(at(from, &path))?, &at(to, &path))?,
        }
    }
    Ok(())
}

/// Makes cargo build again what a worker built of the project's own crates, and all builds of `edited` ones. After
/// `sed -i.bak`, a build and `mv`, the source is older than a binary that was made from other text.
pub fn distrust_builds(
    site: &Site,
    tree: &Tree,
    targets: &[String],
    since: SystemTime,
    edited: &[String],
) -> Result<()> {
    let locked = workspaces(site, tree).into_iter().flat_map(|workspace| locked_packages(&site.lane.join(workspace)));
    let foreign = foreign_names(locked.collect());
    let is_recent = |unit: &Unit| {
        files::entries(&unit.fingerprint).any(|file| file.metadata().is_ok_and(|it| files::changed_at(&it) >= since))
    };
    let children = |folder: &Path| {
        files::entries(folder).filter(|it| it.file_type().is_ok_and(|it| it.is_dir())).map(|it| it.path())
    };
    for target in targets.iter().map(|target| site.lane.join(target)).chain([site.private.join("target")]) {
        // A profile's folder lies in the target folder, or in a platform's folder there.
        let profiles = children(&target).flat_map(|folder| children(&folder).chain([folder]));
        for unit in profiles.flat_map(|profile| units(&profile)) {
            let is_suspect = edited.contains(&unit.package) || !foreign.contains(&unit.package) && is_recent(&unit);
            if is_suspect && [&site.lane, &site.private].iter().any(|top| !files::leaves(top, &unit.fingerprint)) {
                files::remove(&unit.fingerprint)?;
            }
        }
    }
    Ok(())
}
