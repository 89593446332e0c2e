//! A repository's workspaces, and where the user's settings put their builds.

use std::env;
use std::path::{Path, PathBuf};

use super::home;
use super::lock::LOCK;
use crate::deps::{Site, TrackedFiles};
use crate::ecosystem::caches::UserFolders;
use crate::fs as files;

pub const MANIFEST: &str = "Cargo.toml";

/// The `[build]` tables that apply in the checkout, nearest first, each with the folder that its paths start from.
pub struct BuildSettings(Vec<(PathBuf, toml::Value)>);

impl BuildSettings {
    pub fn of(site: &Site) -> Self {
        let folder = site.checkout.join(&site.prefix);
        let homes =
            folder.ancestors().map(|folder| folder.join(".cargo")).chain([home::of_user(&UserFolders::of_user())]);
        let tables = homes.filter(|home| home.is_dir()).filter_map(|home| {
            let build =
                ["config", "config.toml"].iter().find_map(|name| files::toml(&home.join(name)).remove("build"))?;
            Some((home.parent()?.to_owned(), build))
        });
        Self(tables.collect())
    }

    pub fn path(&self, variable: &str, key: &str) -> Option<PathBuf> {
        let names = [variable.to_owned(), format!("CARGO_BUILD_{}", key.to_uppercase().replace('-', "_"))];
        let set = names.iter().filter_map(env::var_os).find(|value| !value.is_empty()).map(PathBuf::from);
        set.or_else(|| self.0.iter().find_map(|(base, build)| Some(base.join(build.get(key)?.as_str()?))))
    }

    /// Where the user has moved cargo's intermediate files to, if anywhere.
    pub fn moved_target(&self) -> Option<PathBuf> {
        self.path("CARGO_BUILD_BUILD_DIR", "build-dir").or_else(|| self.path("CARGO_TARGET_DIR", "target-dir"))
    }

    /// Cargo's default, `target` in the workspace, is private already and is where scripts look.
    pub fn lane_target(&self, site: &Site) -> Option<PathBuf> {
        self.moved_target().map(|_| site.private.join("target"))
    }
}

/// The outermost manifests, and inner ones that have a lock file of their own.
pub fn workspaces<'a>(site: &Site, tree: &'a TrackedFiles) -> Vec<&'a str> {
    let all = tree.folders_with(&[MANIFEST]);
    let is_outermost = |folder: &str| !all.iter().any(|outer| *outer != folder && Path::new(folder).starts_with(outer));
    let has_lock = |folder: &str| [&site.lane, &site.checkout].iter().any(|top| top.join(folder).join(LOCK).exists());
    all.iter().copied().filter(|folder| has_lock(folder) || is_outermost(folder)).collect()
}
