//! The files that the lane's index holds, and the manifests and lock files among them.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::words::Words;
use super::{Site, files};
use crate::git::Git;

/// Manifests, each with the lock files that may lie beside it.
const ECOSYSTEMS: [(&[&str], &[&str]); 7] = [
    (
        &["package.json"],
        &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"],
    ),
    (&["pyproject.toml", "setup.py", "setup.cfg", "Pipfile"], &["uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"]),
    (&["Cargo.toml"], &["Cargo.lock"]),
    (&["go.mod"], &["go.sum"]),
    (&["Gemfile"], &["Gemfile.lock"]),
    (&["composer.json"], &["composer.lock"]),
    (&["mix.exs"], &["mix.lock"]),
];

pub struct Tree {
    /// Sorted, with forward slashes.
    paths: Vec<String>,
    /// Manifests, lock files and requirements.
    declarations: Vec<String>,
}

impl Tree {
    pub fn load(site: &Site) -> Result<Self> {
        let paths = list(&site.git)?;
        let declares = |path: &&String| is_manifest(name(path)) || is_lock(path);
        // A sparse checkout lists files that it does not have.
        let is_own = |path: &&String| !path.split('/').any(|it| it == "node_modules") && site.lane.join(path).is_file();
        let declarations = paths.iter().filter(declares).filter(is_own).cloned().collect();
        Ok(Self { paths, declarations })
    }

    /// The paths that the checkout tracks, with no declarations.
    pub fn of_checkout(site: &Site) -> Result<Self> {
        Ok(Self { paths: list(&site.checkout_git)?, declarations: Vec::new() })
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.paths.binary_search_by(|it| it.as_str().cmp(path)).is_ok()
    }

    /// Whether the path is tracked, or a folder with tracked files.
    pub fn has(&self, path: &str) -> bool {
        self.has_file(path) || !self.below(path).is_empty()
    }

    pub fn below(&self, folder: &str) -> &[String] {
        let prefix = join(folder, "");
        let rest = &self.paths[self.paths.partition_point(|path| *path < prefix)..];
        &rest[..rest.partition_point(|path| path.starts_with(&prefix))]
    }

    /// The folders that hold a manifest or lock file with one of these names, outer ones first.
    pub fn folders_with(&self, names: &[&str]) -> Vec<&str> {
        let named = self.declarations.iter().filter(|path| names.contains(&name(path)));
        let mut folders: Vec<_> = named.map(|path| folder(path)).collect();
        folders.sort_unstable();
        folders.dedup();
        folders
    }

    /// Lock files that the checkout has beside a manifest and git ignores, as many libraries do.
    pub fn ignored_locks(&self, site: &Site) -> Vec<String> {
        let candidates = ECOSYSTEMS.iter().flat_map(|(manifests, locks)| {
            self.folders_with(manifests).into_iter().flat_map(|folder| locks.iter().map(move |lock| join(folder, lock)))
        });
        candidates.filter(|lock| !self.has_file(lock) && site.checkout.join(lock).is_file()).collect()
    }

    /// Changes with any manifest or lock file.
    pub fn manifests_digest(&self, site: &Site) -> u64 {
        contents_digest(&site.lane, &self.declarations)
    }

    /// Changes with the lock files, or with the manifests of an ecosystem that has none.
    pub fn locks_digest(&self, site: &Site) -> u64 {
        let is_locked = |manifest: &str| {
            ECOSYSTEMS
                .iter()
                .any(|(manifests, locks)| manifests.contains(&manifest) && !self.folders_with(locks).is_empty())
        };
        contents_digest(&site.lane, self.declarations.iter().filter(|path| !is_locked(name(path))))
    }

    /// Every name and version that a manifest or lock file mentions, whatever its format.
    pub fn mentions(&self, site: &Site) -> Words {
        let mut words = Words::default();
        let others = ["tox.ini", "pytest.ini", "pnpm-workspace.yaml"].map(|name| join(&site.root(), name));
        self.declarations.iter().chain(&others).for_each(|path| words.add(&files::text(&site.lane.join(path))));
        words
    }
}

fn list(git: &Git) -> Result<Vec<String>> {
    let listing = git.command(["ls-files", "-z"]).run()?;
    Ok(String::from_utf8_lossy(&listing).split_terminator('\0').map(str::to_owned).collect())
}

pub fn contents_digest<'a>(top: &Path, paths: impl IntoIterator<Item = &'a String>) -> u64 {
    paths.into_iter().map(|path| files::digest((path, fs::read(top.join(path)).ok()))).fold(0, u64::wrapping_add)
}

fn is_manifest(name: &str) -> bool {
    ECOSYSTEMS.iter().any(|(manifests, _)| manifests.contains(&name))
}

fn is_lock(path: &str) -> bool {
    let file = name(path);
    let is_requirements = || file.contains("requirements") || name(folder(path)) == "requirements";
    ECOSYSTEMS.iter().any(|(_, locks)| locks.contains(&file)) || file.ends_with(".txt") && is_requirements()
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
