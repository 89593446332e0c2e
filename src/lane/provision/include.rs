//! `.worktreeinclude`: patterns, as in `.gitignore`, for the untracked files that a lane should have.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::tree::{self, Tree};
use super::{Site, files};

pub const FILE: &str = ".worktreeinclude";

/// The files and whole folders that the checkout's patterns name, at its top or in the project's root.
pub fn roots(site: &Site, tree: &Tree) -> Vec<String> {
    let mut roots = Vec::new();
    let mut folders = vec![String::new(), site.root()];
    folders.dedup();
    for folder in folders {
        let patterns = load(&site.checkout.join(&folder));
        if !patterns.is_empty() {
            Search { site, tree, patterns: &patterns, roots: &mut roots }.visit(&folder, false);
        }
    }
    roots.sort_by(|a, b| Path::new(a).cmp(Path::new(b)));
    roots.dedup_by(|inner, outer| Path::new(inner).starts_with(outer));
    roots
}

fn load(folder: &Path) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for line in files::text(&folder.join(FILE)).lines() {
        // As in git, a pattern that cannot be parsed matches nothing.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

struct Search<'a> {
    site: &'a Site,
    tree: &'a Tree,
    patterns: &'a Gitignore,
    roots: &'a mut Vec<String>,
}

impl Search<'_> {
    fn visit(&mut self, folder: &str, is_named: bool) {
        for entry in files::entries(&self.site.checkout.join(folder)) {
            let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else { continue };
            let path = tree::join(folder, &name);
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

/// A plain copy of these would still run the checkout's code, or hold other lanes. Files written for other tools often
/// name them.
fn is_provided_otherwise(folder: &Path) -> bool {
    ["node_modules", "__pycache__", ".grok/lanes"].iter().any(|name| folder.ends_with(name))
        || ["pyvenv.cfg", "CACHEDIR.TAG", ".rustc_info.json", ".git"].iter().any(|marker| folder.join(marker).exists())
}
