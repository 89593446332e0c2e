//! Folders of the repository that a package depends on as `file:`. npm links them, but pnpm and Yarn install a copy,
//! which would pass any change to the original.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::super::tree::{self, Tree};
use super::super::{Site, files};
use super::{DEPENDENCY_KEYS, MANIFEST};
use crate::contract::RepoPath;

/// Marks a copy that the bridge has filled. It is filled again for each run.
const FILLED: &str = ".filled-by-grok-delegate";

/// Gives each copy that is out of date the tracked files of its original, and no others. Says whether there was one.
pub fn update(site: &Site, tree: &Tree) -> Result<bool> {
    let mut has_updated = false;
    for (original, copy) in tree.folders_with(&[MANIFEST]).into_iter().flat_map(|folder| copies(site, tree, folder)) {
        if !files::is_present(&copy.join(FILLED)) && !is_outdated(site, tree, &original, &copy)? {
            continue;
        }
        let entries = files::entries(&copy).filter(|entry| entry.file_name() != "node_modules");
        entries.map(|entry| entry.path()).try_for_each(|path| files::remove(&path))?;
        fs::write(copy.join(FILLED), "")?;
        for path in tree.below(&original) {
            let (from, to) = (site.lane.join(path), copy.join(&path[tree::join(&original, "").len()..]));
            if from.is_file() && !files::is_present(&to) && !files::leaves(&copy, &to) {
                fs::create_dir_all(to.parent().unwrap_or(&copy))?;
                fs::copy(from, to)?;
            }
        }
        has_updated = true;
    }
    Ok(has_updated)
}

/// The folders that the package in `folder` has a copy of, each with that copy.
fn copies(site: &Site, tree: &Tree, folder: &str) -> Vec<(String, PathBuf)> {
    let package = site.lane.join(folder);
    let manifest = files::json(&package.join(MANIFEST));
    let dependencies = DEPENDENCY_KEYS.iter().filter_map(|key| manifest[key].as_object()).flatten();
    let found = dependencies.filter_map(|(name, source)| {
        let original = files::normalize(&package.join(source.as_str()?.strip_prefix("file:")?));
        let original = RepoPath::from_relative(original.strip_prefix(&site.lane).ok()?).to_string();
        let installed = |above: &Path| dunce::canonicalize(above.join("node_modules").join(name)).ok();
        let copy = package.ancestors().find_map(installed)?;
        let place = RepoPath::from_relative(copy.strip_prefix(&site.lane).ok()?).to_string();
        let is_copy = place.split('/').any(|part| part == "node_modules") && !tree.has(&place);
        (is_copy && tree.has_file(&tree::join(&original, MANIFEST))).then_some((original, copy))
    });
    found.collect()
}

/// Whether the copy holds a source file that the lane has changed or deleted. A new file counts only through those.
fn is_outdated(site: &Site, tree: &Tree, original: &str, copy: &Path) -> Result<bool> {
    let walk = WalkDir::new(copy).min_depth(1).into_iter().filter_entry(|entry| entry.file_name() != "node_modules");
    let mut untracked = Vec::new();
    for file in walk.flatten().filter(|entry| entry.file_type().is_file()) {
        let path = tree::join(original, &RepoPath::from_relative(file.path().strip_prefix(copy)?).to_string());
        if !tree.has_file(&path) {
            untracked.push(path);
        } else if fs::read(file.path()).ok() != fs::read(site.lane.join(&path)).ok() {
            return Ok(true);
        }
    }
    if untracked.is_empty() {
        return Ok(false);
    }
    // What the checkout has and does not track is build output.
    let theirs = Tree::of_checkout(site)?;
    Ok(untracked.iter().any(|path| theirs.has_file(path) || !site.checkout.join(path).exists()))
}
