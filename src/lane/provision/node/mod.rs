//! Node: a private `node_modules` beside each `package.json`.

pub mod audit;
pub mod builds;
pub mod copies;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::steps::Step;
use super::tree::{self, Tree};
use super::{Site, files};
use crate::ecosystem::UserFolders;

const MANIFEST: &str = "package.json";
/// Yarn's replacement for `node_modules`. Its paths are relative to where it was made, so a copy would not work.
pub const PLUG_AND_PLAY: &str = ".pnp.cjs";
const DEPENDENCY_KEYS: [&str; 4] = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
const MANAGERS: [(&str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
    ("npm-shrinkwrap.json", "npm"),
];
/// How many folders of the project's root are searched for a pnpm project.
const MAX_SUBFOLDERS: usize = 64;

/// Where a `node_modules` belongs. One that git tracks is source like any other.
pub fn roots(tree: &Tree) -> Vec<String> {
    let roots = tree.folders_with(&[MANIFEST]).into_iter().map(|folder| tree::join(folder, "node_modules"));
    roots.filter(|root| !tree.has(root)).collect()
}

/// pnpm's settings, for projects that use it: npm warns about each on every run.
pub fn environment(site: &Site) -> Vec<(String, OsString)> {
    let project = site.checkout.join(&site.prefix);
    let subfolders = files::entries(&project).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut folders = site.folders_upward().chain(subfolders.take(MAX_SUBFOLDERS).map(|entry| entry.path()));
    let uses_pnpm =
        |folder: &PathBuf| ["pnpm-lock.yaml", "pnpm-workspace.yaml"].iter().any(|it| folder.join(it).exists());
    let Some(workspace) = folders.find(uses_pnpm) else { return Vec::new() };

    // Left to itself, pnpm tries a write beside its store, which is denied, and then picks another store.
    let store =
        pnpm_store(&workspace).unwrap_or_else(|| crate::ecosystem::node::caches::pnpm_store(&UserFolders::of_user()));
    let settings: [(_, OsString); 3] = [
        ("frozen_lockfile", "false".into()),
        ("package_import_method", "clone-or-copy".into()),
        ("store_dir", store.into()),
    ];
    // pnpm 11 renamed the prefix.
    let under = |prefix| settings.iter().map(move |(name, value)| (format!("{prefix}_config_{name}"), value.clone()));
    under("npm").chain(under("pnpm")).collect()
}

/// The store that a `node_modules` was installed from, without its version folder. pnpm refuses to add from another.
fn pnpm_store(workspace: &Path) -> Option<PathBuf> {
    let state = files::text(&workspace.join("node_modules/.modules.yaml"));
    let value = state.lines().find_map(|line| line.trim_start_matches([' ', '"']).strip_prefix("storeDir"))?;
    let store = value.trim_start_matches(['"', ':', ' ']).trim_end_matches([',', '"']).replace("\\\\", "\\");
    Some(Path::new(&store).parent()?.to_owned())
}

/// Installs for the folders where a copy of the checkout's `node_modules` cannot serve.
pub fn installs(site: &Site, tree: &Tree) -> Vec<Step> {
    let folders = tree.folders_with(&[MANIFEST]).into_iter().filter(|folder| needs_install(site, folder));
    folders.map(|folder| Step::new(folder, format!("{} install", manager(site, folder)))).collect()
}

/// True if the checkout has no `node_modules` there, or the job starts from a commit with other dependencies.
fn needs_install(site: &Site, folder: &str) -> bool {
    let (theirs, ours) = (site.checkout.join(folder), site.lane.join(folder));
    let is_installed = theirs.join("node_modules").exists() && !theirs.join(PLUG_AND_PLAY).exists();
    // Other folders, such as examples and fixtures, matter only if the user has installed them.
    let serves_project = site.prefix.starts_with(folder);
    let dependencies_in = |folder: &Path| DEPENDENCY_KEYS.map(|key| files::json(&folder.join(MANIFEST))[key].take());
    match MANAGERS.iter().map(|(lock, _)| lock).find(|lock| ours.join(lock).exists()) {
        Some(lock) if is_installed => fs::read(theirs.join(lock)).ok() != fs::read(ours.join(lock)).ok(),
        Some(lock) => {
            let text = files::text(&ours.join(lock));
            serves_project && ["integrity", "checksum:", "sha512-"].iter().any(|hash| text.contains(hash))
        }
        None => is_installed && serves_project && dependencies_in(&theirs) != dependencies_in(&ours),
    }
}

/// The package manager of the nearest lock file.
fn manager(site: &Site, folder: &str) -> &'static str {
    let locked = |folder: &Path| MANAGERS.iter().find(|(lock, _)| site.lane.join(folder).join(lock).exists());
    Path::new(folder).ancestors().find_map(locked).map_or("npm", |(_, manager)| manager)
}

pub fn dependencies(manifest: &Value) -> impl Iterator<Item = &str> {
    DEPENDENCY_KEYS
        .iter()
        .filter_map(|key| manifest[key].as_object())
        .flat_map(|names| names.keys().map(String::as_str))
}
