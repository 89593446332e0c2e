//! The checkout's ignored files that a lane gets: lock files, version files, instructions for assistants, and those
//! that `.worktreeinclude` names with patterns as in `.gitignore`. In the copies, a path into the checkout means the lane.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use crate::contract::PROJECT_FILE;
use crate::deps::{AuditFindings, CopyRules, Mirror, Provider, SealedFolder, Site, Situation, TrackedFiles, tracked};
use crate::ecosystem::{self, Byproduct, bytecode};
use crate::fs::{self as files, record};
use crate::secrets;

const FILE: &str = ".worktreeinclude";
/// Ignored files with these names are settings, which tests tend to read.
const SETTINGS: &[&str] = &[
    ".env*",
    "*.env",
    "*.json",
    "*.toml",
    "*.yaml",
    "*.yml",
    "*.ini",
    "*.cfg",
    "*.conf",
    "*.properties",
    "*.pem",
    "*.key",
];
const INSTRUCTIONS: &[&str] = &["AGENTS.md", "CLAUDE.md"];
const COPY_RULES: CopyRules =
    CopyRules { is_cache: |_, name| name == bytecode::FOLDER, is_rewritten: |_| true, ..CopyRules::PLAIN };

#[derive(Default, Serialize, Deserialize)]
struct IncludedFiles {
    named: Vec<Mirror>,
    locks: Vec<Mirror>,
    /// The search may cover all of the checkout, so it is made once in a job.
    #[serde(skip)]
    found: Option<Vec<String>>,
}

pub fn provider(saved: &[u8]) -> Box<dyn Provider> {
    Box::new(record::decode::<IncludedFiles>(saved))
}

impl Provider for IncludedFiles {
    fn saved(&self) -> Vec<u8> {
        record::encode(self)
    }

    fn choose(&mut self, site: &Site, tree: &TrackedFiles) -> Result<()> {
        let mut named = match self.found.take() {
            Some(found) => found,
            None => Mirror::ignored_in_checkout(site, &self.named, roots(site, tree)?)?,
        };
        self.found = Some(named.clone());
        named.retain(|root| !tree.has(root));
        let mut locks = Mirror::ignored_in_checkout(site, &self.locks, ignored_locks(site, tree))?;
        locks.retain(|lock| !named.iter().any(|root| Path::new(lock).starts_with(root)));
        Mirror::choose(site, tree, &mut self.named, named, COPY_RULES)?;
        Mirror::choose(site, tree, &mut self.locks, locks, COPY_RULES)
    }

    fn folders(&mut self) -> Vec<&mut dyn SealedFolder> {
        self.named.iter_mut().chain(&mut self.locks).map(|mirror| mirror as _).collect()
    }

    fn audit(&mut self, at: &Situation, findings: &mut AuditFindings) -> Result<()> {
        let altered = Mirror::put_back(at.site, &mut self.named, findings)?;
        findings.put_back.extend(altered);
        // Tools rewrite a lock file unasked, so putting one back is worth no warning.
        Mirror::put_back(at.site, &mut self.locks, findings).map(drop)
    }

    /// Only folders with tracked files are searched: the others are build output or dependencies.
    fn missing(&self, site: &Site, tree: &TrackedFiles) -> Option<(Vec<String>, &'static str)> {
        let root = site.root();
        let folders = BTreeSet::from_iter(tracked::folders_of(tree.below(&root)).into_iter().chain(["", &root]));
        // An ignored file of a kind that the project also tracks is likely to be generated source.
        let kinds: HashSet<_> = tree.below(&root).iter().filter_map(|path| Path::new(path).extension()).collect();
        let is_needed = |name: &String| {
            let is_source =
                || Path::new(name).extension().is_some_and(|kind| kinds.contains(kind)) && !tracked::is_prose(name);
            name != PROJECT_FILE
                && (files::is_named(name, SETTINGS) || name.starts_with('.') && name.ends_with("rc") || is_source())
        };
        let candidates = folders.into_iter().flat_map(|folder| {
            files::names(&site.checkout.join(folder)).filter(is_needed).map(move |name| tracked::join(folder, &name))
        });
        let mut absent: Vec<_> = candidates.filter(|path| !tree.has(path) && !site.lane.join(path).exists()).collect();
        absent.sort_by_key(|path| (!tracked::name(path).starts_with(".env"), path.clone()));
        Some((absent, "name in .worktreeinclude what the tests need, knowing that the worker can read it"))
    }
}

/// Lock files that the checkout has beside a manifest and that the tree lacks. Many libraries ignore theirs.
fn ignored_locks(site: &Site, tree: &TrackedFiles) -> Vec<String> {
    let candidates = ecosystem::manifests().flat_map(|manifest| {
        let folders = tree.folders_with(manifest.names).into_iter();
        folders.flat_map(|folder| manifest.locks.iter().map(move |lock| tracked::join(folder, lock)))
    });
    candidates.filter(|lock| !tree.has_file(lock) && site.checkout.join(lock).is_file()).collect()
}

/// The ignored version files and instructions beside a manifest, or in the project's root or a folder above it.
fn unasked(site: &Site, tree: &TrackedFiles) -> Result<Vec<String>> {
    let root = site.root();
    let folders = BTreeSet::from_iter(tracked::upward(&root).chain(tracked::folders_of(tree.declarations())));
    let names = || ecosystem::version_files().chain(INSTRUCTIONS.iter().copied());
    let paths = folders.into_iter().flat_map(|folder| names().map(move |name| tracked::join(folder, name)));
    let is_wanted = |path: &String| {
        !tree.has(path) && site.checkout.join(path).is_file() && !secrets::is_credential(&site.checkout, path.as_ref())
    };
    let found: Vec<_> = paths.filter(is_wanted).collect();
    if found.is_empty() {
        return Ok(found);
    }
    // One that is not ignored is missing from the tree because a job has deleted it, or because the base is older.
    let ignored = site.checkout_git.command(["check-ignore", "-z", "--stdin"]).input_records(&found).output()?;
    Ok(String::from_utf8_lossy(&ignored.stdout).split_terminator('\0').map(str::to_owned).collect())
}

/// The files and whole folders that the checkout's patterns name, at its top or in the project's root, and those that
/// are copied unasked.
fn roots(site: &Site, tree: &TrackedFiles) -> Result<Vec<String>> {
    let mut roots = unasked(site, tree)?;
    let mut folders = vec![String::new(), site.root()];
    folders.dedup();
    for folder in folders {
        let patterns = load(&site.checkout.join(&folder));
        if !patterns.is_empty() {
            IncludeSearch { site, tree, patterns: &patterns, roots: &mut roots }.visit(&folder, false);
        }
    }
    roots.sort_by(|a, b| Path::new(a).cmp(Path::new(b)));
    roots.dedup_by(|inner, outer| Path::new(inner).starts_with(outer));
    Ok(roots)
}

fn load(folder: &Path) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for line in files::text(&folder.join(FILE)).lines() {
        // As in git, a pattern that cannot be parsed matches nothing.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

struct IncludeSearch<'a> {
    site: &'a Site,
    tree: &'a TrackedFiles,
    patterns: &'a Gitignore,
    roots: &'a mut Vec<String>,
}

impl IncludeSearch<'_> {
    fn visit(&mut self, folder: &str, is_named: bool) {
        for entry in files::entries(&self.site.checkout.join(folder)) {
            let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else { continue };
            let path = tracked::join(folder, &name);
            if name == ".git" || self.tree.has_file(&path) {
                continue;
            }
            let is_folder = kind.is_dir() || kind.is_symlink() && entry.path().is_dir();
            let is_tracked = is_folder && self.tree.has(&path);
            if is_folder && !is_tracked && is_provided_otherwise(&entry.path()) {
                continue;
            }
            let verdict = self.patterns.matched(entry.path(), is_folder);
            let is_named = verdict.is_ignore() || is_named && !verdict.is_whitelist();
            if is_named && !is_tracked {
                self.roots.push(path);
            } else if kind.is_dir() {
                self.visit(&path, is_named);
            }
        }
    }
}

/// A plain copy of dependencies or of a build cache would still run the checkout's code. Files that were written for
/// other tools often name them.
fn is_provided_otherwise(folder: &Path) -> bool {
    let is_dependencies = matches!(ecosystem::folder_byproduct(folder), Some(Byproduct::Cache | Byproduct::Foreign));
    is_dependencies
        || folder.ends_with(bytecode::FOLDER)
        || folder.ends_with(".grok/lanes")
        || folder.join(".git").exists()
}
