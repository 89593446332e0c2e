//! The files that an index holds. Paths are text with forward slashes, from the top of the repository.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::site::Site;
use super::words::Words;
use crate::fs as files;
use crate::git::Git;

pub struct TrackedFiles {
    /// Sorted.
    paths: Vec<String>,
    /// For each path, a digest of its mode and content.
    versions: Vec<u64>,
    /// The manifests and lock files.
    declarations: Vec<String>,
    /// Untracked paths that the project has asked to be copied whole, so that no ecosystem need look after them.
    pub included: Vec<String>,
}

impl TrackedFiles {
    pub fn of_lane(site: &Site, is_declaration: fn(&str) -> bool) -> Result<Self> {
        Self::list(&site.git, &site.lane, is_declaration)
    }

    pub fn of_checkout(site: &Site, is_declaration: fn(&str) -> bool) -> Result<Self> {
        Self::list(&site.checkout_git, &site.checkout, is_declaration)
    }

    fn list(git: &Git, top: &Path, is_declaration: fn(&str) -> bool) -> Result<Self> {
        let listing = git.command(["ls-files", "-z", "--stage"]).run()?;
        let listing = String::from_utf8_lossy(&listing);
        let rows = listing.split_terminator('\0').filter_map(|row| row.split_once('\t'));
        let (paths, versions): (Vec<_>, _) =
            rows.map(|(version, path)| (path.to_owned(), files::digest(version))).unzip();
        // A sparse checkout lists files that it does not have.
        let declares = |path: &&String| is_declaration(path) && top.join(path).is_file();
        let declarations = paths.iter().filter(declares).cloned().collect();
        Ok(Self { paths, versions, declarations, included: Vec::new() })
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.paths.binary_search_by(|it| it.as_str().cmp(path)).is_ok()
    }

    /// Whether the path is tracked, or a folder with tracked files.
    pub fn has(&self, path: &str) -> bool {
        self.has_file(path) || !self.below(path).is_empty()
    }

    pub fn is_included(&self, path: &str) -> bool {
        self.included.iter().any(|root| Path::new(path).starts_with(root))
    }

    pub fn below(&self, folder: &str) -> &[String] {
        let prefix = join(folder, "");
        let rest = &self.paths[self.paths.partition_point(|path| *path < prefix)..];
        &rest[..rest.partition_point(|path| path.starts_with(&prefix))]
    }

    /// Each path, with a number that changes with the file.
    pub fn versions(&self) -> impl Iterator<Item = (&str, u64)> {
        self.paths.iter().map(String::as_str).zip(self.versions.iter().copied())
    }

    /// The manifests and lock files.
    pub fn declarations(&self) -> &[String] {
        &self.declarations
    }

    pub fn is_declaration(&self, path: &str) -> bool {
        self.declarations.binary_search_by(|it| it.as_str().cmp(path)).is_ok()
    }

    /// The folders that hold a manifest or lock file with one of these names, outer ones first.
    pub fn folders_with(&self, names: &[&str]) -> Vec<&str> {
        folders_of(self.declarations.iter().filter(|path| files::is_named(name(path), names)))
    }

    /// Every name and version that a manifest, a lock file or one of `others` mentions, whatever its format.
    pub fn mentions(&self, site: &Site, others: &[&str]) -> Words {
        let mut words = Words::default();
        let others: Vec<_> = others.iter().map(|name| join(&site.root(), name)).collect();
        self.declarations.iter().chain(&others).for_each(|path| words.add(&files::text(&site.lane.join(path))));
        words
    }
}

pub fn contents_digest<'a>(top: &Path, paths: impl IntoIterator<Item = &'a String>) -> u64 {
    paths.into_iter().map(|path| files::digest((path, fs::read(top.join(path)).ok()))).fold(0, u64::wrapping_add)
}

/// The folders that hold these files, each once and outer ones first.
pub fn folders_of<'a>(paths: impl IntoIterator<Item = &'a String>) -> Vec<&'a str> {
    let mut folders: Vec<_> = paths.into_iter().map(|path| folder(path)).collect();
    folders.sort_unstable();
    folders.dedup();
    folders
}

/// Whether a file is documentation, which no build that the tests need is made from.
pub fn is_prose(path: &str) -> bool {
    let is_among_code = || folder(path).split('/').any(|part| matches!(part, "src" | "test" | "tests" | "resources"));
    files::is_named(name(path), &["*.md", "*.rst", "*.adoc", "README*", "LICENSE*", "CHANGELOG*"]) && !is_among_code()
}

/// Whether a path ends in one of `patterns`, each a name or a folder and a name, in which `*` stands for any text.
pub fn is_named(path: &str, patterns: &[&str]) -> bool {
    let file = name(path);
    patterns.iter().filter(|pattern| files::may_match(file, pattern)).any(|pattern| match pattern.split_once('/') {
        Some((parent, pattern)) => files::is_named(file, &[pattern]) && name(folder(path)) == parent,
        None => files::is_named(file, &[pattern]),
    })
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// `path` and then each folder above it, ending with the top.
pub fn upward(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| folder(path)))
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
