//! All that the bridge knows about languages and their tools. No other module names one.
//!
//! To add an ecosystem, write a module that declares an [`Ecosystem`], and add it to [`ALL`].

mod byproduct;
mod caches;
mod definition;

mod cargo;
mod cmake;
mod dotnet;
mod go;
mod jvm;
mod make;
pub mod node;
mod others;
mod php;
pub mod python;
mod ruby;

use std::path::{Path, PathBuf};

pub use caches::UserFolders;
pub use cargo::home as cargo_home;
pub use definition::{Ecosystem, LaneValue, Manifest};
pub use go::module_cache as go_modules;

use crate::contract::{RepoPath, Scope};

pub const ALL: &[&Ecosystem] = &[
    &cargo::ECOSYSTEM,
    &python::ECOSYSTEM,
    &node::ECOSYSTEM,
    &go::ECOSYSTEM,
    &jvm::ECOSYSTEM,
    &dotnet::ECOSYSTEM,
    &ruby::ECOSYSTEM,
    &php::ECOSYSTEM,
    &cmake::ECOSYSTEM,
    &make::ECOSYSTEM,
    &others::ECOSYSTEM,
];

pub fn manifests() -> impl Iterator<Item = &'static Manifest> {
    ALL.iter().flat_map(|ecosystem| ecosystem.manifests)
}

/// The manifest that `path` follows, if it is a lock file.
pub fn manifest_of_lock(path: &RepoPath) -> Option<&'static Manifest> {
    let name = path.file_name();
    manifests().find(|manifest| manifest.locks.contains(&&*name))
}

/// Whether `path` is a lock file that is out of scope, as is the manifest beside it.
pub fn is_stray_lock(scope: &Scope, path: &RepoPath) -> bool {
    let is_allowed = |name: &&str| scope.allows(&path.parent().join(name));
    manifest_of_lock(path).is_some_and(|manifest| !scope.allows(path) && !manifest.names.iter().any(is_allowed))
}

/// The package caches that a confined process may write.
pub fn package_caches(home: &Path) -> Vec<PathBuf> {
    let user = UserFolders::new(home);
    ALL.iter().flat_map(|ecosystem| (ecosystem.caches)(&user)).collect()
}
