//! Installed copies of the repository's own folders, which would pass any change to the original. pnpm and Yarn make
//! one for a `file:` dependency, and pnpm for a workspace package that is injected.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::packages::{DEPENDENCY_KEYS, MANIFEST, build_outputs};
use crate::contract::RepoPath;
use crate::deps::{Site, TrackedFiles, tracked};
use crate::fs as files;

/// Marks a copy that the bridge has filled. It is filled again for each run.
const FILLED: &str = ".filled-by-grok-delegate";

/// Gives each copy that is out of date the tracked files of its original, and links to what a build makes
/// there. Returns whether there was such a copy.
pub fn update(site: &Site, tree: &TrackedFiles) -> Result<bool> {
    let mut has_updated = false;
    for (original, copy) in copies(site, tree) {
        let manifest = files::json(&site.lane.join(&original).join(MANIFEST));
        let has_build = manifest["scripts"]["build"].is_string();
        let outputs = if has_build { build_outputs(tree, &original, &manifest) } else { Vec::new() };
        if outputs.is_empty() && !files::is_present(&copy.join(FILLED)) && !is_outdated(site, tree, &original, &copy)? {
            continue;
        }
        let entries = files::entries(&copy).filter(|entry| entry.file_name() != "node_modules");
        entries.map(|entry| entry.path()).try_for_each(|path| files::remove(&path))?;
        fs::write(copy.join(FILLED), "")?;
        for path in tree.below(&original).iter().chain(&outputs) {
            let (from, to) = (site.lane.join(path), copy.join(&path[tracked::join(&original, "").len()..]));
            let is_output = outputs.contains(path);
            if (is_output || from.is_file()) && !files::is_present(&to) && !files::leaves(&copy, &to) {
                fs::create_dir_all(to.parent().unwrap_or(&copy))?;
                if is_output { files::link(&from, &to) } else { files::copy(&from, &to) }?;
            }
        }
        has_updated = true;
    }
    Ok(has_updated)
}

/// The folders that some package has a copy of, each with that copy.
pub fn copies(site: &Site, tree: &TrackedFiles) -> BTreeSet<(String, PathBuf)> {
    let read = |folder| (folder, files::json(&site.lane.join(folder).join(MANIFEST)));
    let packages: Vec<_> = tree.folders_with(&[MANIFEST]).into_iter().map(read).collect();
    let by_name: HashMap<_, _> =
        packages.iter().filter_map(|(folder, it)| Some((it["name"].as_str()?, *folder))).collect();
    let found = packages.iter().flat_map(|(folder, manifest)| {
        let (package, by_name) = (site.lane.join(folder), &by_name);
        let dependencies = DEPENDENCY_KEYS.iter().filter_map(|key| manifest[key].as_object()).flatten();
        dependencies.filter_map(move |(name, source)| {
            let original = match source.as_str()?.split_once(':')? {
                ("file", path) => site.name_of(&files::normalize(&package.join(path)))?,
                ("workspace", _) => (*by_name.get(name.as_str())?).to_owned(),
                _ => return None,
            };
            let installed = |above: &Path| dunce::canonicalize(above.join("node_modules").join(name)).ok();
            let copy = package.ancestors().find_map(installed)?;
            let place = site.name_of(&copy)?;
            let is_copy = place.split('/').any(|part| part == "node_modules") && !tree.has(&place);
            (is_copy && tree.has_file(&tracked::join(&original, MANIFEST))).then_some((original, copy))
        })
    });
    found.collect()
}

/// Whether the copy holds a source file that the lane has changed or deleted. A new file counts only through those.
fn is_outdated(site: &Site, tree: &TrackedFiles, original: &str, copy: &Path) -> Result<bool> {
    let walk = WalkDir::new(copy).min_depth(1).into_iter().filter_entry(|entry| entry.file_name() != "node_modules");
    let mut untracked = Vec::new();
    for file in walk.flatten().filter(|entry| entry.file_type().is_file()) {
        let path = tracked::join(original, &RepoPath::from_relative(file.path().strip_prefix(copy)?).to_string());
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
    let theirs = TrackedFiles::of_checkout(site, |_| false)?;
    Ok(untracked.iter().any(|path| theirs.has_file(path) || !site.checkout.join(path).exists()))
}
