//! Rust: a target folder of the lane's own.
//!
//! Cargo judges the project's own crates by file times alone, and gives them the same names in every worktree. So their
//! builds are never taken from the checkout, nor from a worker. Crates from a registry are the slow part and never
//! change, so those are.

mod data;
mod target;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub use target::{before_tests, distrust_builds, seed};

use super::tree::{self, Tree};
use super::{Site, files};
use crate::ecosystem::UserFolders;

const MANIFEST: &str = "Cargo.toml";
const LOCK: &str = "Cargo.lock";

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
        let homes = folder
            .ancestors()
            .map(|folder| folder.join(".cargo"))
            .chain([crate::ecosystem::cargo_home(&UserFolders::of_user())]);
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
