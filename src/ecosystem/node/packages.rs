//! Reading `package.json`, and telling which package manager a folder uses.

use std::path::Path;

use serde_json::Value;

use crate::deps::{TrackedFiles, tracked};
use crate::fs as files;

pub const MANIFEST: &str = "package.json";
/// Yarn's replacement for `node_modules`. Its paths are relative to where it was made, so a copy would not work.
pub const PLUG_AND_PLAY: &str = ".pnp.cjs";
pub const DEPENDENCY_KEYS: [&str; 4] = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
/// In the order in which they count, should a folder have several.
pub const LOCKS: &[&str] =
    &["pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb", "package-lock.json", "npm-shrinkwrap.json"];
const ENTRY_KEYS: [&str; 5] = ["main", "module", "exports", "types", "bin"];

pub fn lock_in(folder: &Path) -> Option<&'static str> {
    LOCKS.iter().copied().find(|lock| folder.join(lock).exists())
}

/// The package manager of the nearest lock file or pnpm workspace in the tree at `top`.
pub fn manager(top: &Path, folder: &str) -> &'static str {
    let marker_in =
        |folder: &Path| lock_in(folder).or_else(|| folder.join("pnpm-workspace.yaml").exists().then_some("pnpm"));
    let marker = tracked::upward(folder).find_map(|folder| marker_in(&top.join(folder))).unwrap_or_default();
    ["pnpm", "yarn", "bun"].into_iter().find(|manager| marker.starts_with(manager)).unwrap_or("npm")
}

/// The folder in which the package in `folder` is installed: the nearest with a lock file or a workspace, else its own.
pub fn install_root<'a>(top: &Path, folder: &'a str) -> &'a str {
    let is_root = |folder: &&str| {
        let folder = top.join(folder);
        lock_in(&folder).is_some()
            || folder.join("pnpm-workspace.yaml").exists()
            || !files::json(&folder.join(MANIFEST))["workspaces"].is_null()
    };
    tracked::upward(folder).find(is_root).unwrap_or(folder)
}

pub fn dependencies(manifest: &Value) -> impl Iterator<Item = &str> {
    DEPENDENCY_KEYS
        .iter()
        .filter_map(|key| manifest[key].as_object())
        .flat_map(|names| names.keys().map(String::as_str))
}

/// What a package's build makes: the outermost untracked folder, or else the file, of each untracked entry point.
pub fn build_outputs(tree: &TrackedFiles, folder: &str, manifest: &Value) -> Vec<String> {
    let mut entries = Vec::new();
    ENTRY_KEYS.iter().for_each(|key| collect_strings(&manifest[key], &mut entries));
    let untracked = entries.into_iter().filter_map(|entry| {
        let names = entry.split('/').filter(|name| !matches!(*name, "" | "."));
        let mut path = folder.to_owned();
        for name in names.take_while(|name| !name.contains('*') && !matches!(*name, ".." | "node_modules" | ".git")) {
            path = tracked::join(&path, name);
            if !tree.has(&path) {
                return (!tree.has_file(&format!("{path}.js"))).then_some(path);
            }
        }
        None
    });
    let mut outputs: Vec<_> = untracked.collect();
    outputs.sort_unstable();
    outputs.dedup();
    outputs
}

fn collect_strings<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
    match value {
        Value::String(string) => strings.push(string),
        Value::Array(values) => values.iter().for_each(|value| collect_strings(value, strings)),
        Value::Object(values) => values.values().for_each(|value| collect_strings(value, strings)),
        _ => {}
    }
}
