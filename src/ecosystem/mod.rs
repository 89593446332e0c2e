//! All that the bridge knows about languages and their tools. No other module names one.
//!
//! To add an ecosystem, write a module that declares an [`Ecosystem`], and add it to [`ALL`].

mod byproduct;
mod caches;
mod definition;
mod list;
mod lookup;
mod project_root;
mod testing;
#[cfg(test)]
mod tests;
mod toolchains;
mod user_files;

mod cargo;
mod cmake;
mod direnv;
mod dotnet;
mod go;
mod jvm;
mod make;
mod mise;
mod node;
mod others;
mod php;
mod python;
mod ruby;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub use byproduct::Byproduct;
pub use caches::UserFolders;
pub use definition::{Ecosystem, LaneValue, Manifest};
pub use list::ALL;
pub use lookup::*;
pub use make::recipe;
pub use others::RUNTIME_SOCKETS;
pub use python::bytecode;
pub use testing::{FileKind, Program, SettingsFormat, Shim};
pub use toolchains::{Toolchains, is_surely_installed, project_around};
pub use user_files::{Redirect, RegistryFile, UserFiles};

use crate::contract::{RepoPath, Scope};
use crate::deps::{LoadProvider, tracked};

pub fn manifests() -> impl Iterator<Item = &'static Manifest> {
    ALL.iter().flat_map(|ecosystem| ecosystem.manifests)
}

/// Whether `path` is a manifest or a lock file of the project's own.
pub fn is_declaration(path: &str) -> bool {
    static NAMES: LazyLock<Vec<&str>> =
        LazyLock::new(|| manifests().flat_map(|it| [it.names, it.locks].concat()).collect());
    tracked::is_named(path, &NAMES) && !path.split('/').any(|part| part == "node_modules")
}

/// Whether a tool wrote `path`, so that its diff is the least worth reading.
pub fn is_generated(path: &RepoPath) -> bool {
    let others = ["*.lock", "*.lockfile", "*-lock.json", "*.lock.json", "*.min.js", "*.min.css", "*.js.map"];
    manifest_of_lock(path).is_some() || crate::fs::is_named(&path.file_name(), &others)
}

/// Whether a variable only tells one lane from another.
pub fn is_lane_identity(variable: &OsStr) -> bool {
    let mut variables = ALL.iter().flat_map(|ecosystem| ecosystem.variables);
    variables.any(|(name, value)| variable == *name && matches!(value, LaneValue::LaneName | LaneValue::LastPort))
}

/// The commands with which a person installs what these changed files of a checkout declare.
pub fn install_commands(top: &Path, changed: &[String]) -> Vec<String> {
    let mut commands = Vec::new();
    for path in changed.iter().filter(|path| is_declaration(path) && top.join(path).is_file()) {
        let owner = ALL.iter().find(|ecosystem| ecosystem.manifests.iter().any(|manifest| manifest.covers(path)));
        let Some((folder, command)) = owner.and_then(|owner| owner.install_by_hand?(top, path)) else { continue };
        let command = if folder.is_empty() { command } else { format!("{command} (in {folder}/)") };
        commands.extend(Some(command).filter(|command| !commands.contains(command)));
    }
    commands
}

/// Each with the name under which its state is saved.
pub fn providers() -> impl Iterator<Item = (String, LoadProvider)> {
    ALL.iter()
        .flat_map(|it| it.providers.iter().enumerate().map(|(place, load)| (format!("{}-{place}", it.name), *load)))
}

/// Whether the tests of the project at `root` may fail for a dot-folder anywhere in its path. Express, for one, refuses
/// to send a file from below such a folder.
pub fn minds_dot_folders(root: &Path) -> bool {
    node::ECOSYSTEM.manifests.iter().flat_map(|manifest| manifest.names).any(|name| root.join(name).exists())
}

/// The first rule that matches counts.
pub fn folder_byproduct(path: &Path) -> Option<Byproduct> {
    ALL.iter().flat_map(|ecosystem| ecosystem.byproducts).find_map(|rule| rule.of_folder(path))
}

pub fn file_byproduct(path: &Path) -> Option<Byproduct> {
    ALL.iter().flat_map(|ecosystem| ecosystem.byproducts).find_map(|rule| rule.of_file(path))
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

pub fn user_files() -> impl Iterator<Item = &'static UserFiles> {
    ALL.iter().map(|ecosystem| &ecosystem.user_files)
}

/// The names of the files by which version managers choose a toolchain.
pub fn version_files() -> impl Iterator<Item = &'static str> {
    user_files().flat_map(|files| files.version_files).copied()
}

/// Where the tools that the user has keep their settings, data and toolchains.
pub fn tool_places(user: &UserFolders) -> Vec<PathBuf> {
    let tools: Vec<_> = user_files().flat_map(|files| files.tools).copied().collect();
    let places = user_files().flat_map(|files| files.places).flat_map(|place| user_files::expand(place, user));
    let named = user_files().flat_map(|files| files.registries).flat_map(|file| file.named_paths(user));
    places.chain(named).filter(|path| path.exists()).chain(user_files::named_after(&tools, user)).collect()
}
