//! The installs for the folders where a copy of the checkout's `node_modules` cannot serve.

use std::collections::BTreeMap;
use std::path::Path;

use super::packages::{DEPENDENCY_KEYS, MANIFEST, PLUG_AND_PLAY, dependencies, install_root, lock_in, manager};
use crate::deps::{Install, SetupStep, Site, TrackedFiles, tracked};
use crate::fs as files;

/// The other keys of a manifest that decide what is installed.
const INSTALL_KEYS: [&str; 7] = ["overrides", "resolutions", "pnpm", "workspaces", "dependenciesMeta", "name", "bin"];

pub fn needed(site: &Site, tree: &TrackedFiles) -> Vec<Install> {
    let mut members = BTreeMap::<_, Vec<_>>::new();
    for folder in tree.folders_with(&[MANIFEST]) {
        let is_installed_alone = site.checkout.join(folder).join("node_modules/.package-lock.json").exists();
        let root = if is_installed_alone { folder } else { install_root(&site.lane, folder) };
        members.entry(root).or_default().push(folder);
    }
    members.into_iter().filter_map(|(root, members)| install(site, tree, root, &members)).collect()
}

fn install(site: &Site, tree: &TrackedFiles, root: &str, members: &[&str]) -> Option<Install> {
    let theirs = site.checkout.join(root);
    let has_copy = theirs.join("node_modules").exists() && !theirs.join(PLUG_AND_PLAY).exists();
    // Other folders, such as examples and fixtures, matter only if the user has installed them.
    if !has_copy && !site.prefix.starts_with(root) {
        return None;
    }
    let lock = lock_in(&site.lane.join(root));
    let manifest_in = |top: &Path, folder: &str| files::json(&top.join(folder).join(MANIFEST));
    let declares_otherwise = |folder: &&str| {
        let [theirs, ours] = [&site.checkout, &site.lane].map(|top| manifest_in(top, folder));
        DEPENDENCY_KEYS.iter().chain(&INSTALL_KEYS).any(|key| theirs[key] != ours[key])
    };
    // A lock file that git ignores is a copy of the checkout's, which an install may have rewritten.
    let mut others = lock.into_iter().chain(["pnpm-workspace.yaml"]).map(|name| tracked::join(root, name));
    let is_patched_otherwise = tree.below(&tracked::join(root, "patches")).iter().any(|patch| site.differs(patch));
    let has_dependencies = || {
        members.len() > 1 && lock.is_some()
            || members.iter().any(|folder| dependencies(&manifest_in(&site.lane, folder)).next().is_some())
    };
    let is_required = members.iter().any(declares_otherwise)
        || is_patched_otherwise
        || others.any(|it| tree.has_file(&it) && site.differs(&it));
    let is_wanted = if has_copy { is_required } else { (is_required || lock.is_some()) && has_dependencies() };
    let command = match manager(&site.lane, root) {
        "npm" if lock.is_none() => "npm install --no-audit --no-fund --no-package-lock".to_owned(),
        "npm" => "npm install --no-audit --no-fund".to_owned(),
        other => format!("{other} install"),
    };
    // Under `NODE_ENV=production` each package manager leaves out what the tests need.
    is_wanted.then(|| Install { step: SetupStep::new(root, command).with("NODE_ENV", "development"), is_required })
}

/// The command with which a person installs what a manifest or lock file of the checkout declares.
pub fn by_hand(top: &Path, file: &str) -> Option<(String, String)> {
    let root = install_root(top, tracked::folder(file));
    Some((root.to_owned(), format!("{} install", manager(top, root))))
}
